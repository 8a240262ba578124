"""Raw text, which a pipeline parses: a plain file, or the text of another format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from typing import BinaryIO

import polars as pl

from app.formats.blocks import (
    AnnotatedBlock,
    DocumentStart,
    InvalidFileError,
    ReaderOptions,
    TextChunk,
)
from app.formats.characters import (
    MAX_TOKEN_CHARACTERS,
    iter_utf8_chunks,
    normalize_characters,
    split_at_boundaries,
)
from app.formats.reflow import split_paragraphs
from app.formats.structures import ENTITY_PATTERN, decode_entities
from app.nlp.packing import PackedTokens
from app.nlp.typography import normalize_typography
from app.runtime.errors import InvalidInputError
lazy from app.nlp.parser import parse_texts

TEXT_CHUNK_BYTES = 200_000
# The maximum size of one parser input, and so of a sentence.
PASSAGE_BYTES = 10_000
# In wrapped text, a paragraph boundary that is certain.
PARAGRAPH_SEPARATOR = "\u2029"

_SENTENCE_END = r"""(?:[a-z]{4}|[^\x00-\x7f]{2}|[)\]])[.!?]["')]?"""
# Split points, best first. Four letters before a full stop exclude most abbreviations.
_BOUNDARIES = [
    re.compile(pattern.encode())
    for pattern in (
        r"""[.!?]["')]?[ \t]*\n[ \t]*\n(?!\s*[a-z])""",
        _SENTENCE_END + r"[ \t]*\n(?!\s*[a-z])",
        _SENTENCE_END + r"\s(?!\s*[a-z])|。",
        r"[.!?;]\s",
        r"[^-]\n",
        r"\s",
    )
]
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_TOKEN_CHARACTERS + 1},}}")
# Chinese and Japanese have no spaces, so their runs are broken at punctuation.
_RUN_PART = re.compile(rf".{{,{MAX_TOKEN_CHARACTERS - 1}}}[。，、]|.{{1,{MAX_TOKEN_CHARACTERS}}}")

# Delimiters pair up within a paragraph. Those in snake_case, URLs and 2*3*4 are not emphasis.
_EMPHASES = [
    re.compile(
        rf"{mark}(?<![^\s(\[\"'“‘„«»‹—–*_-]{mark})(?<!{mark}{mark})({mark}{{,2}}+)(?![\s,;:)]|[\"'’”][\s,.])"
        rf"((?:[^{mark}\n]|\n(?![ \t]*\n)){{1,2000}}+)(?<=\S){mark}\1(?![^\W_]|{mark})"
    )
    for mark in ("_", r"\*", "_")
]
_CODE_FENCE = re.compile(r"(?m)^```\w*$")
_HTML_ATTRIBUTES = r"(?: +[\w-]+=[^<>\n]*| *)/?"
_HTML_INLINE_TAG = re.compile(rf"(?i)</?(?:[abiu]|em|strong|span|font|su[bp]){_HTML_ATTRIBUTES}>")
_HTML_BLOCK_TAG = re.compile(rf"(?i)</?(?:p|div|h[1-6]|[ou]l|li|blockquote){_HTML_ATTRIBUTES}>")
_HTML_LINE_BREAK = re.compile(r"(?i)<br ?/?>\n?")
_LINK = re.compile(r"!?\[([^][]*)\]\((?:https?://|mailto:|[./#])(?:[^()\s]|\([^()\s]*\))*\)")
_HEADING = re.compile(r"(?m)^#{1,6} (?![a-z]) *(.{1,120}?)(?: #+)?$")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return True: plain text is the fallback for any file."""
    return True


@dataclass(frozen=True)
class RawDocument:
    """A document's unparsed text. `chunks` yields UTF-8 and may be lazy."""

    name: str
    metadata: dict[str, str]
    chunks: Iterable[bytes]


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return a plain text `file` as the raw text chunks of one document."""
    return build_text_chunks(
        [RawDocument(name, {}, iter_utf8_chunks(file, options.encoding))], is_wrapped=True
    )


def build_text_chunks(documents: Iterable[RawDocument], *, is_wrapped: bool) -> Iterator[TextChunk]:
    """Yield `documents` in chunks of about `TEXT_CHUNK_BYTES`, splitting or combining them.

    Unless `is_wrapped`, each line is a paragraph. A chunk's `context["parts"]` has the byte size of
    each document part in it, with the name and metadata of documents that begin there. Raises
    `InvalidFileError` if there is no text.
    """
    data = bytearray()
    parts: list[tuple[int, str | None, dict[str, str]]] = []
    first_line = context_size = 0
    for document in documents:
        is_continuation = False
        for line, part in split_at_boundaries(
            document.chunks, TEXT_CHUNK_BYTES, _find_boundary if is_wrapped else _find_line_boundary
        ):
            if _is_blank(part.decode(), is_wrapped=is_wrapped):
                continue
            if parts and (
                is_continuation or len(data) + len(part) + context_size // 10 > TEXT_CHUNK_BYTES
            ):
                yield TextChunk(
                    "text", first_line, bytes(data), {"wrapped": is_wrapped, "parts": parts}
                )
                data, parts, context_size = bytearray(), [], 0
            if not parts:
                first_line = line
            parts.append(
                (len(part), None, {})
                if is_continuation
                else (len(part), document.name, document.metadata)
            )
            context_size += len(repr(parts[-1]))
            data += part
            is_continuation = True
    if not parts:
        raise InvalidFileError("The file has no text.")
    yield TextChunk("text", first_line, bytes(data), {"wrapped": is_wrapped, "parts": parts})


def _is_blank(text: str, *, is_wrapped: bool) -> bool:
    """Return whether `text` yields no passage. Text that starts with a letter is not normalized."""
    if text.lstrip()[:1].isalpha():
        return False
    return not normalize_characters(_strip_inline_markup(text) if is_wrapped else text).strip()


def _find_line_boundary(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or _find_boundary(data)


def _find_boundary(data: bytes) -> int:
    """Return the best split offset in the second half of `data`, by the order of `_BOUNDARIES`."""
    for pattern in _BOUNDARIES:
        if ends := [match.end() for match in pattern.finditer(data, len(data) // 2)]:
            return ends[-1]
    # Before the last character, which may be incomplete.
    return len(data.rstrip(bytes(range(0x80, 0xC0)))) - 1


def parse_chunks(chunks: Sequence[TextChunk], options: ReaderOptions) -> list[AnnotatedBlock]:
    """Parse raw text `chunks` with `options.pipeline`, and return one token block for each."""
    # Only the processes that parse pay for loading spaCy.

    if options.pipeline is None:
        raise InvalidInputError(
            "Plain text needs a pipeline. Name one, or give the corpus's language."
        )
    texts = [text for chunk in chunks for text in iter_passages(chunk, options.language)]
    tables = iter(parse_texts(texts, options.pipeline, options.language))
    blocks = []
    for chunk in chunks:
        parts = chunk.context["parts"]
        chunk_tables = list(islice(tables, len(parts)))
        starts = accumulate([0, *map(len, chunk_tables[:-1])])
        documents = [
            DocumentStart(start, name, metadata)
            for start, (_, name, metadata) in zip(starts, parts, strict=True)
            if name is not None
        ]
        blocks.append(
            AnnotatedBlock(
                PackedTokens.from_table(pl.concat(chunk_tables, rechunk=True)), documents
            )
        )
    return blocks


def iter_passages(chunk: TextChunk, language: str) -> Iterator[list[str]]:
    """Yield for each document part in `chunk` its normalized passages, the inputs of the parser."""
    start = 0
    for size, _, _ in chunk.context["parts"]:
        text = chunk.data[start : start + size].decode()
        start += size
        if chunk.context["wrapped"]:
            sections = normalize_typography(_strip_inline_markup(text)).split(PARAGRAPH_SEPARATOR)
            yield list(
                _split_paragraphs(
                    chain.from_iterable(split_paragraphs(section, language) for section in sections)
                )
            )
        else:
            lines = normalize_characters(normalize_typography(text)).split("\n")
            yield list(_split_paragraphs(" ".join(line.split()) for line in lines))


def _strip_inline_markup(text: str) -> str:
    """Remove the Markdown and HTML that typed and scraped text commonly has."""
    text = _HTML_LINE_BREAK.sub("\n", _HTML_INLINE_TAG.sub("", _CODE_FENCE.sub("", text)))
    text = _HTML_BLOCK_TAG.sub(PARAGRAPH_SEPARATOR, text)
    text = _LINK.sub(r"\1", _HEADING.sub(rf"{PARAGRAPH_SEPARATOR}\1{PARAGRAPH_SEPARATOR}", text))
    for emphasis in _EMPHASES:
        text = emphasis.sub(r"\2", text)
    return re.sub(ENTITY_PATTERN, lambda entity: decode_entities(entity[0]), text)


def _split_paragraphs(paragraphs: Iterable[str]) -> Iterator[str]:
    """Yield `paragraphs` as passages of at most `PASSAGE_BYTES`, with overlong tokens split."""
    for paragraph in paragraphs:
        spaced = _LONG_RUN.sub(lambda run: " ".join(_RUN_PART.findall(run[0])), paragraph)
        for _, data in split_at_boundaries([spaced.encode()], PASSAGE_BYTES, _find_boundary):
            if passage := data.decode().strip():
                yield passage
