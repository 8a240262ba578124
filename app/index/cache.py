"""Caches each revision's index on local disk, and rebuilds it if it is corrupt."""

import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from app.index.arrays import CorruptIndexError, read_file_stamps

FORMAT = 4
"""Increment on any change to the files' contents; older directories are then rebuilt."""

RECHECK_SECONDS = 0.1
"""The minimum interval between checks of an open directory for modified files."""

DirectoryBuilder = Callable[[Path], None]


@dataclass
class _OpenDirectory:
    value: Any
    stamps: dict[str, list[int]]
    checked_at: float


class DirectoryCache:
    """Directories that are built on first use. Safe across threads and processes.

    `read` opens a directory, and raises `CorruptIndexError` unless it is as `build` wrote it.
    """

    def __init__(self) -> None:
        self._open_directories: dict[str, _OpenDirectory] = {}

    def get_path(self, key: str) -> Path:
        raise NotImplementedError

    def get_or_build[Opened](
        self, key: str, build: DirectoryBuilder, read: Callable[[Path], Opened]
    ) -> Opened:
        """Return `read`'s cached result for `key`, calling `build` if it is missing or corrupt."""
        if (value := self.get_if_current(key)) is None:
            value, file_stamps = self.load_uncached(
                key, build, lambda directory: (read(directory), read_file_stamps(directory))
            )
            self._open_directories[key] = _OpenDirectory(value, file_stamps, time.monotonic())
        return value  # type: ignore[no-any-return]

    def get_if_current(self, key: str) -> Any:
        """Return the open value for `key`, or None if it is not open or its files have changed."""
        entry, now = self._open_directories.get(key), time.monotonic()
        if entry and now - entry.checked_at >= RECHECK_SECONDS:
            if read_file_stamps(self.get_path(key)) != entry.stamps:
                return None
            entry.checked_at = now
        return entry and entry.value

    def load_uncached[Opened](
        self, key: str, build: DirectoryBuilder, read: Callable[[Path], Opened]
    ) -> Opened:
        """Like `get_or_build`, but return a private mapping that is unmapped with the result."""
        directory = self.get_path(key)
        with FileLock(f"{directory}.lock"):
            try:
                return read(directory)
            except CorruptIndexError:
                # Derived directories may have been computed from the corrupt data.
                for stale_directory in (
                    directory,
                    *filter(Path.is_dir, directory.parent.glob(f"{directory.name}.*")),
                ):
                    _remove_path(stale_directory)
            try:
                directory.mkdir()
                build(directory)
            except BaseException:
                _remove_path(directory)
                raise
            return read(directory)

    def is_open(self, key: str) -> bool:
        return key in self._open_directories

    def delete_directory(self, key: str) -> None:
        """Delete the directory and lock file of `key`. Existing memory maps stay valid."""
        self._open_directories.pop(key, None)
        _remove_path(self.get_path(key))
        _remove_path(Path(f"{self.get_path(key)}.lock"))


class IndexCache(DirectoryCache):
    """Keys are `<revision>` for an index and `<revision>.<name>` for data derived from it."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory

    def get_path(self, key: str) -> Path:
        revision, dot, suffix = key.partition(".")
        return self._directory / f"{revision}-{FORMAT}{dot}{suffix}"

    def prune_revisions(self, get_live_keys: Callable[[], Collection[str]]) -> None:
        """Delete the indexes whose keys `get_live_keys` does not return. Memory maps stay valid."""
        # List first, so that a revision created concurrently is not deleted.
        paths, open_keys = list(self._directory.glob("*")), list(self._open_directories)
        live_keys = set(get_live_keys())
        for key in open_keys:
            if key.partition(".")[0] not in live_keys:
                self._open_directories.pop(key, None)
        names = {self.get_path(key).name for key in live_keys}
        for path in paths:
            if path.name.partition(".")[0] not in names:
                _remove_path(path)


def _remove_path(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
