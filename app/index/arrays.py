"""A directory of flat, memory-mapped arrays, with a manifest of their checksums."""

import json
import mmap
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.runtime.parallel import map_in_threads

Array = NDArray[Any]

MANIFEST = "manifest.json"
CHUNK_SIZE = 1 << 21

_VERIFICATION_FILE = "checked.json"


class CorruptIndexError(Exception):
    """The directory is missing, incomplete or modified, and must be rebuilt."""


def read_file_stamps(directory: Path) -> dict[str, list[int]]:
    """Return each file's size, mtime and ctime by name, or {} if `directory` is unreadable.

    Any write changes the ctime, which no program can reset.
    """
    try:
        with os.scandir(directory) as entries:
            file_stats = {
                entry.name: entry.stat() for entry in entries if entry.name != _VERIFICATION_FILE
            }
    except OSError:
        return {}
    return {
        name: [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        for name, stat in file_stats.items()
    }


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while data := file.read(1 << 20):
            checksum = zlib.crc32(data, checksum)
    return checksum


def _get_boot_time() -> float:
    return time.time() - time.monotonic()


class ArrayStore:
    """Named arrays, one file each, whose suffix is the element type. Reading is thread-safe."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._paths = {path.stem: path for path in directory.glob("*") if path.suffix != ".json"}

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    def __getitem__(self, name: str) -> Array:
        path = self._paths[name]
        dtype = np.dtype(path.suffix[1:])
        if not path.stat().st_size:
            return np.frombuffer(b"", dtype)
        with path.open("rb") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype)

    def iter_chunks(self, name: str) -> Iterator[Array]:
        """Yield the array `name` in chunks, each mapped separately to bound resident memory."""
        for start in range(0, len(self[name]), CHUNK_SIZE):
            yield self[name][start : start + CHUNK_SIZE]

    def append_values(self, name: str, values: Array) -> None:
        """Append `values` to the array `name`, creating it if necessary."""
        with self._register_path(name, values.dtype).open("ab") as file:
            file.write(np.ascontiguousarray(values).data)

    def widen_dtype(self, name: str, dtype: np.dtype[Any]) -> None:
        """Rewrite the array `name` with `dtype`, if it exists and has another one."""
        if name in self and self._paths[name].suffix != f".{dtype.name}":
            old_values = self[name]
            self.remove_array(name)
            for start in range(0, len(old_values), CHUNK_SIZE):
                self.append_values(name, old_values[start : start + CHUNK_SIZE].astype(dtype))

    def remove_array(self, name: str) -> None:
        self._paths.pop(name).unlink()

    def write_manifest(self, metadata: dict[str, Any]) -> None:
        """Mark the directory as complete by writing `metadata` and every file's checksum."""
        (self.directory / MANIFEST).write_text(json.dumps(self._build_manifest(metadata)))
        self._record_verification(read_file_stamps(self.directory))

    def verify_manifest(self) -> dict[str, Any]:
        """Return `write_manifest`'s metadata, or raise `CorruptIndexError` if a file changed.

        Checksums are recomputed if a file's stamps changed or the machine rebooted since the last
        verification: a power failure loses data without changing the files' times.
        """
        file_stamps = read_file_stamps(self.directory)
        try:
            manifest = json.loads((self.directory / MANIFEST).read_bytes())
            if not self._is_verified(file_stamps):
                if manifest != self._build_manifest(manifest["facts"]):
                    raise CorruptIndexError(self.directory)
                self._record_verification(file_stamps)
            return dict(manifest["facts"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise CorruptIndexError(self.directory) from error

    def _build_manifest(self, metadata: dict[str, Any]) -> dict[str, Any]:
        paths = self._paths.values()
        checksums = dict(
            zip(
                (path.name for path in paths), map_in_threads(_compute_checksum, paths), strict=True
            )
        )
        return {
            "facts": metadata,
            "sums": checksums | {MANIFEST: zlib.crc32(json.dumps(metadata).encode())},
        }

    def _record_verification(self, file_stamps: dict[str, list[int]]) -> None:
        with suppress(OSError):
            (self.directory / _VERIFICATION_FILE).write_text(
                json.dumps([_get_boot_time(), file_stamps])
            )

    def _is_verified(self, file_stamps: dict[str, list[int]]) -> bool:
        with suppress(OSError, ValueError, TypeError):
            boot_time, verified_stamps = json.loads(
                (self.directory / _VERIFICATION_FILE).read_bytes()
            )
            return bool(verified_stamps == file_stamps and abs(boot_time - _get_boot_time()) < 10)
        return False

    def _register_path(self, name: str, dtype: np.dtype[Any]) -> Path:
        return self._paths.setdefault(name, self.directory / f"{name}.{dtype.name}")


class MappedStrings:
    """A memory-mapped list of strings without line breaks."""

    def __init__(self, arrays: ArrayStore, name: str) -> None:
        self._bytes = arrays[f"{name}-bytes"].data
        self._starts = arrays[f"{name}-starts"].data

    @staticmethod
    def write_series(arrays: ArrayStore, name: str, strings: pl.Series) -> None:
        """Store `strings` in `arrays` under `name`, as UTF-8 bytes and start offsets."""
        lines = strings + "\n"
        ends = np.cumsum(lines.str.len_bytes().to_numpy(), dtype=np.int64)
        arrays.append_values(
            f"{name}-bytes", np.frombuffer(lines.str.join().item().encode(), np.uint8)
        )
        arrays.append_values(f"{name}-starts", np.concatenate([[0], ends]))

    @property
    def buffers(self) -> tuple[Array, Array]:
        """For kernels: the UTF-8 bytes, with a line break after each string, and their starts."""
        return np.asarray(self._bytes), np.asarray(self._starts)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> str:
        return str(self._bytes[self._starts[index] : self._starts[index + 1] - 1], "utf-8")

    def to_series(self, first: int = 0, stop: int = 2**62) -> pl.Series:
        """Return the strings from index `first` up to but excluding `stop`."""
        stop = min(stop, len(self))
        text = str(self._bytes[self._starts[first] : self._starts[stop]], "utf-8")
        return pl.Series([text]).str.split("\n").item().head(stop - first)  # type: ignore[no-any-return]
