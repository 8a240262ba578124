"""Encoding detection, decoding, splitting into chunks, and Unicode normalization."""

import codecs
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import filterfalse, islice
from typing import BinaryIO

import chardet
import numpy as np

from app.formats.blocks import InvalidFileError

MAX_TOKEN_CHARACTERS = 255
MAX_TEXT_CHUNK_BYTES = 32_000_000
_READ_CHARACTERS = 256_000
_NO_BOUNDARY_MESSAGE = (
    f"No sentence ends in the {MAX_TEXT_CHUNK_BYTES // 10**6} MB from here on. "
    "Mark the sentences, with one token a line."
)
_SAMPLE_BLOCK_BYTES = 1024
_SAMPLE_BLOCK_COUNT = 16
# Mac and DOS code pages and the rarer ISO ones often outscore windows-1252 on short texts.
_ENCODING_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_RARE_ENCODINGS = ["shift_jis_2004", "johab", *(f"iso8859-{n}" for n in (3, 4, 10, 14, 15, 16))]
_WESTERN_LANGUAGES = "af ca da de en es eu fi fo fr ga gl is it nb nl nn no pt sv".split()
_NON_WESTERN_ENCODINGS = [
    *(f"windows-{n}" for n in (1250, 1251, *range(1253, 1259))),
    *(f"iso8859-{n}" for n in (2, 5, 6, 7, 8, 9, 13)),
    "koi8-r",
    "koi8-u",
]
# The sample is only part of the file, so a subset's name is replaced with its superset's.
_SUPERSETS = {"ascii": "utf-8", "utf-8-sig": "utf-8", "iso-8859-1": "windows-1252"}
_BYTE_ORDER_MARK_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")

# Controls, the soft hyphen, zero-width characters and direction marks.
INVISIBLE_CHARACTER = (
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
# ZWNJ and ZWJ are orthographic in the scripts from U+0600 on, and in emoji.
_NOT_ORTHOGRAPHIC_JOINER = r"(?<![\u0600-\u1cff\u2600-\U0001ffff][\u200c\u200d])"
_ANSI_COLOUR_CODE = r"(?:(?<=\x1b)\[[0-9;]*m)?"
_REMOVED_SEQUENCE = re.compile(INVISIBLE_CHARACTER + _NOT_ORTHOGRAPHIC_JOINER + _ANSI_COLOUR_CODE)

# A lone surrogate marks the error position, since a decoder's offsets give no line number.
codecs.register_error("firthian", lambda error: ("\udcff", error.end))


def normalize_characters(text: str) -> str:
    """Return `text` in NFC, without invisible characters and ANSI colour codes."""
    return unicodedata.normalize("NFC", _REMOVED_SEQUENCE.sub("", text))


def normalize_field(text: str) -> str:
    """Return a name or metadata value with normalized characters and collapsed white space.

    Lone surrogates, which cannot be stored, become `?`.
    """
    if not (text.isascii() and text.isprintable()):
        text = normalize_characters(text.encode(errors="replace").decode())
    return " ".join(text.split())


def count_lines(data: bytes | memoryview) -> int:
    """Return the number of LF bytes in `data`. `bytes.count` is several times slower."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def resolve_encoding(file: BinaryIO, override: str | None, language: str | None = None) -> str:
    """Return the encoding of a byte order mark, else `override`, else the detected encoding.

    `language` excludes the single-byte code pages of other regions, for the sake of short files.
    """
    file.seek(0)
    sample = file.read(_SAMPLE_BLOCK_BYTES)
    if not override:
        # ASCII blocks hold no evidence.
        blocks = iter(partial(file.read, _SAMPLE_BLOCK_BYTES), b"")
        evidence = filterfalse(
            bytes.isascii, islice(blocks, MAX_TEXT_CHUNK_BYTES // _SAMPLE_BLOCK_BYTES)
        )
        sample += b"".join(islice(evidence, _SAMPLE_BLOCK_COUNT))
    result = chardet.detect(
        sample,
        encoding_era=_ENCODING_ERAS,
        exclude_encodings=_RARE_ENCODINGS
        + _NON_WESTERN_ENCODINGS * (language in _WESTERN_LANGUAGES),
        prefer_superset=False,
    )
    detected = (result["encoding"] or "utf-8").lower()
    if override and detected not in _BYTE_ORDER_MARK_ENCODINGS:
        return override
    return _SUPERSETS.get(detected, detected)


def read_sample(file: BinaryIO, encoding: str | None) -> str:
    """Return the decoded start of `file` with LF line ends, replacing undecodable bytes."""
    file.seek(0)
    text = file.read(_READ_CHARACTERS).decode(encoding or "utf-8", errors="replace")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def iter_utf8_chunks(file: BinaryIO, encoding: str | None) -> Iterator[bytes]:
    """Yield `file` in chunks of UTF-8 with LF line ends and no byte order marks.

    `encoding` is the result of `resolve_encoding`, or None for UTF-8. Raises `InvalidFileError`
    with the line number if the bytes are not valid in it.
    """
    encoding = encoding or "utf-8"
    file.seek(0)
    reader = io.TextIOWrapper(file, encoding, errors="firthian")
    line = 1
    try:
        while text := reader.read(_READ_CHARACTERS):
            chunk = text.replace("\ufeff", "").encode()
            line += count_lines(chunk)
            yield chunk
    except UnicodeError as error:
        if isinstance(error, UnicodeEncodeError):
            line += error.object.count("\n", 0, error.start)
        raise InvalidFileError(
            f"The text is not valid {encoding}. Save it as UTF-8, or name its encoding with the "
            "encoding option, such as windows-1252.",
            line,
        ) from None
    finally:
        # The caller owns `file`, which the wrapper would close unless detached.
        if not file.closed:
            reader.detach()


def reject_binary_file(file: BinaryIO, encoding: str | None, hint: str) -> None:
    """Raise `InvalidFileError` with `hint` if `file` starts with over 1% control characters."""
    sample = read_sample(file, encoding)[:4096]
    # Text may have a stray control character.
    if len(re.findall(r"[\0-\10]", sample)) > 1 + len(sample) / 100:
        raise InvalidFileError(
            f"This is a binary file, or text in another encoding than {encoding}. {hint}"
        )


def iter_text_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield each decoded line of the UTF-8 `chunks`, with its line end."""
    error_message = f"This line is longer than {MAX_TEXT_CHUNK_BYTES // 10**6} MB. Break it up."
    for _, data in split_at_boundaries(
        chunks, _READ_CHARACTERS, lambda data: data.rfind(b"\n") + 1, error_message
    ):
        yield from io.StringIO(data.decode())


def split_at_boundaries(
    chunks: Iterable[bytes],
    target_bytes: int,
    find_boundary: Callable[[bytes], int],
    error_message: str = _NO_BOUNDARY_MESSAGE,
) -> Iterator[tuple[int, bytes]]:
    """Regroup `chunks` into parts of about `target_bytes`; yield each one's first line and data.

    `find_boundary` returns a split offset near the end of its argument, or 0 to double the window.
    Raises `InvalidFileError` with `error_message` if `MAX_TEXT_CHUNK_BYTES` hold no boundary.
    """
    buffer, line, window_bytes = bytearray(), 1, target_bytes
    for chunk in chunks:
        buffer += chunk
        while len(buffer) > window_bytes:
            data = bytes(memoryview(buffer)[:window_bytes])
            if end := find_boundary(data):
                yield line, (data := data[:end])
                line += count_lines(data)
                del buffer[:end]
                window_bytes = target_bytes
            elif window_bytes < MAX_TEXT_CHUNK_BYTES:
                window_bytes = min(2 * window_bytes, MAX_TEXT_CHUNK_BYTES)
            else:
                raise InvalidFileError(error_message, line)
    if buffer:
        yield line, bytes(buffer)
