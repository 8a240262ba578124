"""Extracts the regular files from compressed files and archives.

Members are copied to anonymous temporary files, so their names are never used as paths.
"""

import bz2
import errno
import gzip
import hashlib
import io
import lzma
import math
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO, cast

MAX_DEPTH = 4
MAX_BYTES = 200 * 10**9
# Corpora have compression ratios of 5 to 50. Small files may have any ratio.
MAX_COMPRESSION_RATIO = 500
ALWAYS_ALLOWED_BYTES = 10**9
HEAD_BYTES = 40 << 20
MAX_HEADER_BYTES = 1 << 20

new_digest = hashlib.sha256

_COPY_BYTES = 1 << 20
_RANDOM_ACCESS_SIGNATURES = (b"PK\3\4", b"%PDF")
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# zipfile raises RuntimeError for a compression method that it does not know.
_CORRUPTION_ERRORS = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class ArchiveMember:
    """A regular file. `file` is seekable, and valid until the next member is yielded."""

    name: str
    file: BinaryIO
    digest: str


@dataclass(frozen=True)
class UnreadableMember:
    """An archive or member that cannot be extracted. `cause` is the message for the user."""

    name: str
    cause: str


class _ExpansionLimitError(Exception):
    pass


class _HeaderLimitedFile:
    """A file that limits the total bytes read inside `limit_reads`.

    tarfile holds a member's extended headers and sparse map in memory, whatever size they claim.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.remaining_bytes = math.inf

    @contextmanager
    def limit_reads(self) -> Iterator[None]:
        self.remaining_bytes = MAX_HEADER_BYTES
        yield
        self.remaining_bytes = math.inf

    def read(self, size: int) -> bytes:
        self.remaining_bytes -= size
        if size < 0 or self.remaining_bytes < 0:
            raise tarfile.ReadError("oversized member header")
        return self.file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


def _iter_tar_entries(file: BinaryIO) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """Yield each entry with its archive, in memory bounded by `MAX_HEADER_BYTES`."""
    limited_file = _HeaderLimitedFile(file)
    with limited_file.limit_reads():
        archive = tarfile.TarFile(
            fileobj=cast(BinaryIO, limited_file), errors="replace", stream=True
        )
    while True:
        with limited_file.limit_reads():
            entry = archive.next()
        if entry is None:
            break
        # Global pax headers accumulate from entry to entry.
        if sum(map(len, chain(*archive.pax_headers.items()))) > MAX_HEADER_BYTES:
            raise tarfile.ReadError("oversized global header")
        yield archive, entry
    # tarfile treats a missing or corrupt header as the end of the archive.
    if file.tell() < archive.offset + tarfile.BLOCKSIZE:
        raise tarfile.ReadError("unexpected end of file")


def is_system_file(name: str) -> bool:
    """Return whether the path `name` is operating system metadata, such as `.DS_Store`."""
    return any(
        part in ("__macosx", ".ds_store", "thumbs.db", "desktop.ini") or part.startswith("._")
        for part in re.split(r"[/\\]", name.lower())
    )


def iter_archive_members(
    name: str, file: BinaryIO, *, allow_truncation: bool = False, digest: str | None = None
) -> Iterator[ArchiveMember | UnreadableMember]:
    """Recursively yield the regular files of archive `file` in stored order, or else `file`.

    With `allow_truncation`, for previews, sequentially read members may be truncated at
    `HEAD_BYTES`, and digests are invalid. `digest` is the SHA-256 of `file`, if it is known.
    """
    if is_system_file(name):
        return
    max_bytes = min(
        MAX_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION_RATIO * file.seek(0, io.SEEK_END))
    )
    is_empty = True
    try:
        for member in _ArchiveExtractor(max_bytes, allow_truncation).iter_members(
            name, file, 0, digest
        ):
            is_empty = False
            yield member
    except _ExpansionLimitError:
        yield UnreadableMember(
            name,
            f"It expands to more than {max_bytes / 10**9:.0f} GB, the limit for an archive of its "
            "size. Unpack it and import the files.",
        )
    else:
        if is_empty:
            yield UnreadableMember(name, "The archive holds no files.")


class _ArchiveExtractor:
    """Traverses one upload, and counts the bytes expanded at every depth against one limit."""

    def __init__(self, max_bytes: int, allow_truncation: bool) -> None:
        self.remaining_bytes, self.allow_truncation = max_bytes, allow_truncation

    def iter_members(
        self, name: str, file: BinaryIO, depth: int, known_digest: str | None = None
    ) -> Iterator[ArchiveMember | UnreadableMember]:
        """Detect the container format of `file` at nesting level `depth`, and yield its members."""
        file.seek(0)
        header = file.read(tarfile.BLOCKSIZE)
        file.seek(0)
        decompress = next(
            (opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, header)), None
        )
        suffix = PurePosixPath(name).suffix.lower()
        # Word and EPUB files are zips too, but their parts are not the user's files.
        is_zip = suffix == ".zip" or (not suffix and header.startswith(b"PK\3\4"))
        if not (decompress or is_zip or _is_tar(header) or suffix == ".tar"):
            digest = new_digest()
            while not (self.allow_truncation or known_digest) and (data := file.read(_COPY_BYTES)):
                digest.update(data)
            file.seek(0)
            yield ArchiveMember(name, file, known_digest or digest.hexdigest())
        elif depth == MAX_DEPTH:
            yield UnreadableMember(
                name, f"Archives nest more than {MAX_DEPTH} deep. Unpack it first."
            )
        else:
            try:
                if decompress:
                    with decompress(file) as stream:
                        yield from self._iter_decompressed_members(name, stream, depth)
                elif is_zip:
                    yield from self._iter_zip_members(name, file, depth)
                else:
                    yield from self._iter_tar_members(name, file, depth)
            except _CORRUPTION_ERRORS as error:
                yield _report_corruption(name, error)

    def _iter_decompressed_members(
        self, name: str, stream: BinaryIO, depth: int
    ) -> Iterator[ArchiveMember | UnreadableMember]:
        is_tar = _is_tar(stream.read(tarfile.BLOCKSIZE))
        stream.seek(0)
        yield from (self._iter_tar_members if is_tar else self._iter_spooled_members)(
            name, stream, depth
        )

    def _iter_zip_members(
        self, name: str, file: BinaryIO, depth: int
    ) -> Iterator[ArchiveMember | UnreadableMember]:
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                path = _join_member_path(name, entry.filename)
                is_symlink = entry.external_attr >> 28 == 0o12
                if entry.filename.endswith(("/", "\\")) or is_symlink or is_system_file(path):
                    continue
                if error_message := _check_path_traversal(entry.filename) or _check_zip_entry(
                    entry
                ):
                    yield UnreadableMember(path, error_message)
                    continue
                try:
                    with archive.open(entry) as stream:
                        yield from self._iter_spooled_members(path, stream, depth)
                except _CORRUPTION_ERRORS as error:
                    yield _report_corruption(path, error)

    def _iter_tar_members(
        self, name: str, file: BinaryIO, depth: int
    ) -> Iterator[ArchiveMember | UnreadableMember]:
        for archive, entry in _iter_tar_entries(file):
            self._count_expanded_bytes(entry.offset_data - entry.offset)
            path = _join_member_path(name, entry.name)
            if not entry.isfile() or is_system_file(path):
                self._count_expanded_bytes(entry.size)
            elif error_message := _check_path_traversal(entry.name):
                self._count_expanded_bytes(entry.size)
                yield UnreadableMember(path, error_message)
            else:
                yield from self._iter_spooled_members(
                    path, cast(BinaryIO, archive.extractfile(entry)), depth
                )
        # Reading to the end also makes gzip verify its checksum.
        while padding := file.read(_COPY_BYTES):
            self._count_expanded_bytes(len(padding))
            if padding.strip(b"\0"):
                raise tarfile.ReadError("bad member header")

    def _iter_spooled_members(
        self, name: str, stream: IO[bytes], depth: int
    ) -> Iterator[ArchiveMember | UnreadableMember]:
        """Copy `stream` to a seekable temporary file, and yield the members of the copy."""
        with tempfile.SpooledTemporaryFile(16 * _COPY_BYTES) as copy:
            signature = b""
            while data := stream.read(_COPY_BYTES):
                self._count_expanded_bytes(len(data))
                signature = signature or data[:4]
                copy.write(data)
                if (
                    self.allow_truncation
                    and copy.tell() >= HEAD_BYTES
                    and signature not in _RANDOM_ACCESS_SIGNATURES
                ):
                    break
            yield from self.iter_members(name, cast(BinaryIO, copy), depth + 1)

    def _count_expanded_bytes(self, size: int) -> None:
        """Subtract `size` from `remaining_bytes`, and raise `_ExpansionLimitError` below 0."""
        self.remaining_bytes -= size
        if self.remaining_bytes < 0:
            raise _ExpansionLimitError


def _is_tar(header: bytes) -> bool:
    return header[257:263] == b"ustar\0" or header[257:265] == b"ustar  \0"


def _join_member_path(archive: str, member: str) -> str:
    """Return the path `archive/member`, without empty, `.` and `..` components in `member`."""
    return "/".join(
        [archive, *(part for part in re.split(r"[/\\]", member) if part not in ("", ".", ".."))]
    )


def _check_path_traversal(member: str) -> str | None:
    """Return an error message if the path `member` is absolute or contains `..`, else None."""
    if re.search(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.[/\\]", member):
        return "Its path leads out of the archive. Pack it again from its parent directory."
    return None


def _check_zip_entry(entry: zipfile.ZipInfo) -> str | None:
    """Return an error message if `entry` is encrypted or neither stored nor deflated, else None."""
    if entry.flag_bits & 1:
        return "It is encrypted. Pack it again without a password."
    # zipfile expands the other methods in memory, without a bound.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "Its compression is unusual for a zip. Pack it again with Deflate, or as tar.xz."
    return None


def _report_corruption(name: str, error: Exception) -> UnreadableMember:
    """Convert `error` to an `UnreadableMember`. ENOSPC and EDQUOT are re-raised."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return UnreadableMember(name, f"It cannot be unpacked ({error}). Pack or download it again.")
