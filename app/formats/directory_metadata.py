"""Derives the metadata fields `folder` and `subfolder` from the paths of a corpus's files."""

from collections.abc import Sequence
from itertools import groupby, takewhile
from statistics import mode

from app.formats.file_index import PathParts, split_path

DIRECTORY_FIELDS = ("folder", "subfolder")


class DirectoryLayout:
    """The root directories of a corpus's files, so that later imports get consistent fields."""

    def __init__(self, existing_files: Sequence[tuple[str, str | None]] = ()) -> None:
        """`existing_files` has the name and the `folder` value of each file in the corpus."""
        self._directories = [_split_directory(name) for name, _ in existing_files]
        splits = [
            (directory[:level], directory[level:])
            for directory, (_, top_directory) in zip(self._directories, existing_files, strict=True)
            if top_directory in directory
            for level in [directory.index(top_directory)]
        ]
        self._roots = {root for root, _ in splits}
        self._top_directories = {relative_parts[0] for _, relative_parts in splits}
        self._depth = mode(len(relative_parts) for _, relative_parts in splits) if splits else 0

    def infer_directory_fields(self, names: Sequence[str]) -> list[dict[str, str]]:
        """Return for each of `names` its first two directories below the root, as metadata.

        If no file has a `folder` yet, the root is the common prefix of all files.
        """
        directories = [_split_directory(name) for name in names]
        if self._roots:
            levels = self._find_root_levels(directories)
        else:
            levels = [_count_common_parts(directories + self._directories)] * len(directories)
        return [
            dict(zip(DIRECTORY_FIELDS, directory[level:], strict=False))
            for directory, level in zip(directories, levels, strict=True)
        ]

    def _find_root_levels(self, directories: list[PathParts]) -> list[int]:
        """Return the number of leading components that form the root of each of `directories`."""
        levels = [
            next((level for level in range(len(path), 0, -1) if path[:level] in self._roots), None)
            for path in directories
        ]
        unrooted = [path for path, level in zip(directories, levels, strict=True) if level is None]
        common_length = _count_common_parts(unrooted)
        # A new root ends above a known top directory, or else leaves the usual number of levels.
        known_levels = [
            level
            for path in unrooted
            for level, part in enumerate(path[: common_length + 1])
            if part in self._top_directories
        ]
        extra_depth = max(map(len, unrooted), default=0) - self._depth
        new_level = min(known_levels, default=max(min(common_length, extra_depth), 0))
        return [new_level if level is None else level for level in levels]


def _split_directory(name: str) -> PathParts:
    # corpus.zip mostly holds a directory called corpus.
    return tuple(part for part, _ in groupby(split_path(name)[:-1]))


def _count_common_parts(directories: list[PathParts]) -> int:
    """Return the number of leading parts that all non-empty `directories` have in common."""
    levels = zip(*filter(None, directories), strict=False)
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, levels)))
