"""Tables derived by a pass over a corpus: built once, stored beside its index, memory-mapped.

Servers, workers and commands on one machine share them.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import scipy

from app.index.arrays import MANIFEST, ArrayStore, CorruptIndexError, MappedStrings
from app.index.cache import DirectoryCache
from app.runtime.errors import StaleRevisionError
from app.runtime.progress import report_progress, stage_callback
from app.runtime.tasks import TaskRunner

MIN_LARGE_CORPUS_TOKENS = 1_000_000
"""With fewer tokens, any table is built within a second or two, and in little memory."""
MAX_CACHED_LISTS = 60

DerivedTables = dict[str, Any]
"""Arrays and sparse matrices by name. A series of texts is read back as `MappedStrings`."""
TableBuilder = Callable[[], DerivedTables]

_CSR_COMPONENTS = ("data", "indices", "indptr")


def should_share_task(token_count: int) -> bool:
    """Return whether a pass over `token_count` tokens should be a task that others can await.

    It should not on the main thread, which belongs to a standalone command.
    """
    return (
        token_count >= MIN_LARGE_CORPUS_TOKENS
        and threading.current_thread() is not threading.main_thread()
    )


class DerivedTableCache(DirectoryCache):
    """A thread-safe disk cache of the tables that are derived from one index.

    Without a `task_runner`, every table is built in the calling thread.
    """

    def __init__(
        self, index_directory: Path, token_count: int, task_runner: TaskRunner | None
    ) -> None:
        super().__init__()
        self._index_directory, self._token_count = index_directory, token_count
        self._task_runner = task_runner
        self.is_large = token_count >= MIN_LARGE_CORPUS_TOKENS

    def get_path(self, key: str) -> Path:
        return Path(f"{self._index_directory}.{key}")

    def get_tables(
        self, name: str, stage: str, build_tables: TableBuilder, *, in_subprocess: bool = False
    ) -> DerivedTables:
        """Return the tables cached as `name`, calling `build_tables` on a cache miss.

        `stage` is the progress message. Set `in_subprocess` for a build that needs much time or
        memory; `build_tables` must then be picklable. Raises `StaleRevisionError` if the index is
        deleted meanwhile.
        """
        if (cached_tables := self.get_if_current(name)) is not None:
            return cached_tables  # type: ignore[no-any-return]
        is_built = (self.get_path(name) / MANIFEST).exists()
        task_runner = self._task_runner
        if task_runner is None or not should_share_task(self._token_count):
            if self.is_large and in_subprocess and not is_built:
                stage_callback.get()(stage)
            return self._load_tables(name, partial(_write_tables, build_tables))

        def write_directory(directory: Path) -> None:
            write_tables = partial(_write_tables, build_tables, directory)
            if in_subprocess:
                task_runner.process_pool.run_task(write_tables)
            else:
                write_tables()

        def load_with_concurrency_limit() -> DerivedTables:
            # The limit is acquired before the directory lock, which a running build may need.
            limit = task_runner.get_concurrency_limit(in_subprocess=in_subprocess)
            with nullcontext() if is_built else limit:
                return self._load_tables(name, write_directory)

        return task_runner.run_task(self.get_path(name), stage, load_with_concurrency_limit)

    def get_list_tables(
        self, key: object, stage: str, build_tables: TableBuilder, *, in_subprocess: bool = False
    ) -> DerivedTables:
        """Like `get_tables`, for a user-requested list identified by `repr(key)`.

        Only the newest `MAX_CACHED_LISTS` lists are retained.
        """
        name = f"list-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"
        if not self.is_open(name):
            self._evict_old_lists()
        return self.get_tables(name, stage, build_tables, in_subprocess=in_subprocess)

    def _load_tables(self, name: str, build: Callable[[Path], None]) -> DerivedTables:
        try:
            return self.get_or_build(name, build, _read_tables)
        except (CorruptIndexError, FileNotFoundError) as error:
            raise StaleRevisionError("The corpus has just changed. Ask again.") from error

    def _evict_old_lists(self) -> None:
        modified_times = {}
        for path in self._index_directory.parent.glob(
            f"{self._index_directory.name}.list-{'?' * 24}"
        ):
            with suppress(OSError):
                modified_times[path.suffix[1:]] = path.stat().st_mtime
        for name in sorted(modified_times, key=modified_times.__getitem__)[: 1 - MAX_CACHED_LISTS]:
            self.delete_directory(name)


def _write_tables(build_tables: TableBuilder, directory: Path) -> None:
    tables, arrays, shapes = build_tables(), ArrayStore(directory), {}
    report_progress(1)
    for name, table in tables.items():
        shapes[name] = table.shape
        if isinstance(table, pl.Series):
            MappedStrings.write_series(arrays, name, table)
        elif hasattr(table, "indptr"):
            for component in _CSR_COMPONENTS:
                arrays.append_values(f"{name}-{component}", getattr(table, component))
        else:
            arrays.append_values(name, table.ravel())
    arrays.write_manifest(shapes)


def _read_tables(directory: Path) -> DerivedTables:
    arrays = ArrayStore(directory)

    def read_table(name: str, shape: list[int]) -> Any:
        if f"{name}-indptr" in arrays:
            components = tuple(arrays[f"{name}-{component}"] for component in _CSR_COMPONENTS)
            return scipy.sparse.csr_array(components, shape)
        return arrays[name].reshape(shape) if name in arrays else MappedStrings(arrays, name)

    return {name: read_table(name, shape) for name, shape in arrays.verify_manifest().items()}
