"""Finds the files that a metadata row names, in time independent of the number of files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

type PathParts = tuple[str, ...]
type _Groups = dict[tuple[str | None, PathParts], list[int]]

_ARCHIVE_SUFFIX = re.compile(r"(?i)(?:\.(?:zip|tar|tgz|gz|bz2|xz))+$")
_PATH_ANCHOR = "/"
"""Marks the start or the end of a whole path in a key. No path part can equal it."""


def split_path(name: str) -> PathParts:
    """Return the components of the path `name` in NFC, without archive suffixes."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return tuple(_ARCHIVE_SUFFIX.sub("", part) for part in parts if part not in ("", ".")) or ("",)


class FileIndex:
    """Indexes names by every suffix of their path, case-folded, with and without the extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_suffix: dict[PathParts, list[tuple[int, PathParts]]] = defaultdict(list)
        self._groups: dict[PathParts, _Groups] = {}
        for index, (*directory, filename) in enumerate(map(split_path, names)):
            for last in {filename, re.sub(r"\.\w+$", "", filename)}:
                path = (*directory, last)
                folded = (_PATH_ANCHOR, *map(str.casefold, path))
                for start in range(len(folded)):
                    self._by_suffix[folded[start:]].append((index, path))

    def find_matches(self, name: str, table_name: str) -> list[int]:
        """Return the indexes of the files that share the longest path suffix with `name`.

        Ties go to the same letter case, and then to the files nearest to `table_name`.
        """
        path, directory = split_path(name), split_path(table_name)[:-1]
        folded = tuple(map(str.casefold, path))
        # `b/x.txt` is not `a/x.txt`, but a table may give more of the path than the upload has.
        suffixes = [folded[start:] for start in range(max(len(folded) - 1, 1))]
        suffix = next(
            filter(self._by_suffix.__contains__, [*suffixes, (_PATH_ANCHOR, folded[-1])]), None
        )
        if suffix is None:
            return []
        if len(files := self._by_suffix[suffix]) == 1:
            return [files[0][0]]
        groups = self._group_files(suffix)
        prefixes = _list_prefixes(directory)
        keys = ((last, prefix) for last in (path[-1], None) for prefix in prefixes)
        return next(groups[key] for key in keys if key in groups)

    def _group_files(self, suffix: PathParts) -> _Groups:
        """Group the files with `suffix` by exact last part (None for any) and directory prefix."""
        if suffix not in self._groups:
            groups = self._groups[suffix] = defaultdict(list)
            for index, path in self._by_suffix[suffix]:
                for prefix in _list_prefixes(path[:-1]):
                    groups[path[-1], prefix].append(index)
                    groups[None, prefix].append(index)
        return self._groups[suffix]


def _list_prefixes(directory: PathParts) -> list[PathParts]:
    """Return the prefixes of `directory`, longest first, after the key for its direct children."""
    return [(*directory, _PATH_ANCHOR)[:length] for length in range(len(directory) + 1, -1, -1)]
