"""Project Gutenberg's plain text editions, without their header and licence."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import BinaryIO

from app.formats.blocks import ReaderOptions, TextChunk
from app.formats.characters import iter_text_lines, iter_utf8_chunks, normalize_field
from app.formats.plain_text import RawDocument, build_text_chunks

_START_MARKER = re.compile(r"(?i)\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{,300}\*{3}")
_END_MARKER = re.compile(r"(?i)\s*(?:\*{3} ?)?END OF (?:THE |THIS )?PROJECT GUTENBERG")
_FIELD = re.compile(r"(?m)^(Title|Author): +(\S.*)")
_ILLUSTRATION = re.compile(r"^\s*\[Illustration(?:\]|:([^][]*)\]?)")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether a text file's `sample` has Project Gutenberg's start marker."""
    return suffix in ("", ".txt") and bool(_START_MARKER.search(sample[:20_000]))


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return the text between the markers as raw text chunks, with header title and author."""
    header = sample[: next(_START_MARKER.finditer(sample)).end()]
    metadata = {key.lower(): normalize_field(value) for key, value in _FIELD.findall(header)}
    lines = iter_text_lines(iter_utf8_chunks(file, options.encoding))
    for _ in range(header.count("\n") + 1):
        next(lines)
    body = takewhile(lambda line: not _END_MARKER.match(line), lines)
    chunks = (_ILLUSTRATION.sub(r"\1", line).encode() for line in body)
    return build_text_chunks([RawDocument(name, metadata, chunks)], is_wrapped=True)
