"""Size limits and error handling for OOXML packages, parts of which libraries load into memory."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from app.formats.blocks import InvalidFileError
from app.formats.characters import split_at_boundaries

MAX_PART_BYTES = 2_000_000_000
MAX_LOADED_BYTES = 300_000_000
MAX_LOADED_TAGS = 4_000_000
_READ_BYTES = 1 << 20
_MAX_COMPRESSION_RATIO = 200
_ALWAYS_ALLOWED_BYTES = 20_000_000
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"


@contextmanager
def translate_read_errors(format_name: str) -> Iterator[None]:
    """Convert any exception in the block to an `InvalidFileError` that names `format_name`.

    The libraries raise exceptions of every class for a corrupt file. `UserWarning` is suppressed.
    """
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except InvalidFileError:
        raise
    except Exception as error:
        raise InvalidFileError(
            f"It cannot be read as {format_name} ({str(error)[:100]}). "
            "Open it and save it again, with no password."
        ) from error


def open_package(file: BinaryIO, streamed_prefix: str | None = None) -> BinaryIO:
    """Check the size limits, and return the package as Transitional OOXML, which libraries read."""
    _validate_package(file, streamed_prefix)
    with zipfile.ZipFile(file) as package:
        if "_rels/.rels" in package.namelist() and b"purl.oclc.org" in package.read("_rels/.rels"):
            file = _convert_strict_package(package)
    file.seek(0)
    return file


def _convert_strict_package(package: zipfile.ZipFile) -> BinaryIO:
    """Return `package` as Transitional OOXML. For text and cell values, only namespaces differ."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as converted:
        for name in dict.fromkeys(package.namelist()):
            with package.open(name) as source, converted.open(name, "w") as target:
                chunks = iter(partial(source.read, _READ_BYTES), b"")
                for _, data in split_at_boundaries(
                    chunks, _READ_BYTES, lambda data: data.rfind(b"<") + 1 or len(data)
                ):
                    target.write(_STRICT_NAMESPACE.sub(_TRANSITIONAL_NAMESPACE, data))
    return file


def _validate_package(file: BinaryIO, streamed_prefix: str | None) -> None:
    """Raise `InvalidFileError` if the package exceeds a size limit or has a DOCTYPE.

    Parts whose name starts with `streamed_prefix` are exempt from the limits on loaded parts.
    """
    size_error = InvalidFileError(
        "It unpacks to more than can be read. Split it, or save it as text."
    )
    max_bytes = min(
        MAX_PART_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO * file.seek(0, 2))
    )
    with zipfile.ZipFile(file) as package:
        parts = package.infolist()
        loaded_parts = {
            part
            for part in parts
            if not (streamed_prefix and part.filename.startswith(streamed_prefix))
        }
        if (
            sum(part.file_size for part in parts) > max_bytes
            or sum(part.file_size for part in loaded_parts) > MAX_LOADED_BYTES
            or any(part.compress_type > zipfile.ZIP_DEFLATED for part in parts)
        ):
            raise size_error
        tag_count = 0
        for part in parts:
            with package.open(part) as stream:
                data = stream.read(_READ_BYTES)
                is_xml = part.filename.endswith((".xml", ".rels"))
                if is_xml and b"<!DOCTYPE" in data.replace(b"\0", b""):
                    raise InvalidFileError("It declares XML entities, which Office never does.")
                while data and part in loaded_parts:
                    tag_count += data.count(b"<") - data.count(b"</")
                    data = stream.read(_READ_BYTES)
        if tag_count > MAX_LOADED_TAGS:
            raise size_error
