"""Running text with tags such as `<text id="a">`, which mark documents and give their metadata."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import itemgetter
from typing import BinaryIO

from app.formats.blocks import ReaderOptions, TextChunk
from app.formats.characters import iter_utf8_chunks, normalize_field, split_at_boundaries
from app.formats.plain_text import (
    PARAGRAPH_SEPARATOR,
    TEXT_CHUNK_BYTES,
    RawDocument,
    build_text_chunks,
)
from app.formats.structures import (
    DOCUMENT_TAGS,
    INLINE_TAGS,
    SENTENCE_TAGS,
    OpenStructures,
    decode_entities,
    extract_document_metadata,
)

_BLOCKS = (
    *SENTENCE_TAGS,
    *("p", "paragraph", "div", "body", "content", "section", "chapter", "head", "headline"),
    *("h1", "h2", "h3", "h4", "li", "item", "u", "turn", "lg", "corpus"),
)
_HEADERS = "header|teiheader|meta|metadata"
_XML_SUFFIXES = (".xml", ".sgml")
_XML_ELEMENTS = {
    *DOCUMENT_TAGS,
    *_BLOCKS,
    *INLINE_TAGS,
    *_HEADERS.split("|"),
    "title",
    "author",
    "br",
}

_NAME = r"[A-Za-z][\w:.-]*+"
_ATTRIBUTES = r"""\s++[\w:.-]++\s*(?==)(?:="[^"<\n]*+"|[^<>])*?"""
_TAG = re.compile(
    rf"<(?P<closing>/?)(?P<name>{_NAME})(?P<attributes>(?:{_ATTRIBUTES})?)\s*(?P<empty>/?)>"
)
_DECLARATION = re.compile(r"<!--[^<]*?-->|<!\[CDATA\[|\]\]>|<[?!][^<>]*>")
# <level>B1</level>, <level=B1> or <level: B1>
_FIELD = re.compile(
    r"\s*+<(?P<key>[A-Za-z][\w.-]*+)"
    r"(?:>(?P<content>[^<>\n]{,500})</(?P=key)>|(?: ?=|: )(?P<value>[^<>\n]{,500})>)"
)
_HEADER = re.compile(rf"(?is)\s*+<({_HEADERS})>((?:(?!<\1>).){{,20000}}?)</\1>")
_DOCUMENT_START = re.compile(rf"(?i)<(?:{'|'.join(DOCUMENT_TAGS)})[\s>]".encode())


@dataclass(eq=False)
class _TaggedDocument:
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    has_text: bool = False


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `sample` is running text with document tags or header fields."""
    sample = _DECLARATION.sub("", sample).lstrip()
    tags = list(_TAG.finditer(sample))
    names = {tag["name"].lower() for tag in tags}
    if suffix in _XML_SUFFIXES:
        # In other XML, it is not known which elements hold the text.
        return names <= _XML_ELEMENTS and not names.isdisjoint(DOCUMENT_TAGS)
    if _HEADER.match(sample) or ((match := _FIELD.match(sample)) and match["value"]):
        return True
    for tag in tags:
        name, start = tag["name"].lower(), tag.start()
        if start == 0 and (tag["attributes"] or name in (*DOCUMENT_TAGS, *_BLOCKS, "title")):
            return True
        if name in DOCUMENT_TAGS and tag["attributes"] and sample[start - 1] == "\n":
            return True
    return False


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return `file` as raw text chunks, with documents and metadata taken from its tags."""
    parser = _StructureParser(_find_document_tags(sample))
    chunks = split_at_boundaries(
        iter_utf8_chunks(file, options.encoding), TEXT_CHUNK_BYTES, _find_boundary
    )
    segments = chain.from_iterable(parser.iter_segments(data.decode()) for _, data in chunks)
    return build_text_chunks(_group_documents(name, segments), is_wrapped=True)


def _find_document_tags(sample: str) -> set[str]:
    """Return `DOCUMENT_TAGS` and, if none has attributes in `sample`, the first tag that has."""
    tags = [(tag["name"].lower(), tag["attributes"]) for tag in _TAG.finditer(sample)]
    if any(name in DOCUMENT_TAGS and attributes for name, attributes in tags):
        return {*DOCUMENT_TAGS}
    excluded = ("corpus", "p", *SENTENCE_TAGS, *INLINE_TAGS)
    return {
        *DOCUMENT_TAGS,
        *[name for name, attributes in tags if attributes and name not in excluded][:1],
    }


def _find_boundary(data: bytes) -> int:
    """Return a split offset, before a document if possible, so that no header is divided."""
    starts = [match.start() for match in _DOCUMENT_START.finditer(data, 1)]
    return starts[-1] if starts else data.rfind(b"\n") + 1 or data.rfind(b" ") + 1


def _group_documents(
    file_name: str, segments: Iterable[tuple[_TaggedDocument, str]]
) -> Iterator[RawDocument]:
    for document_number, (document, group) in enumerate(groupby(segments, itemgetter(0)), 1):
        name = document.name or (
            file_name if document_number == 1 else f"{file_name}:{document_number}"
        )
        yield RawDocument(name, document.metadata, (text.encode() for _, text in group))


class _StructureParser:
    """Divides consecutive chunks of a file into text segments, each with its document."""

    def __init__(self, document_tags: set[str]) -> None:
        self._document_tags = document_tags
        self._open_structures: OpenStructures = []
        self._document = _TaggedDocument()

    def iter_segments(self, chunk: str) -> Iterator[tuple[_TaggedDocument, str]]:
        """Yield each text segment of `chunk` with its document, replacing or removing the tags."""
        chunk = _DECLARATION.sub("", chunk)
        position = 0
        while True:
            if not self._document.has_text:
                position = self._read_header(chunk, position)
            tag = _TAG.search(chunk, position)
            text = chunk[position : tag.start() if tag else None]
            self._document.has_text |= bool(text.strip())
            if self._document.has_text:
                yield self._document, text
            if tag is None:
                return
            position = tag.end()
            replacement = self._handle_tag(tag)
            if self._document.has_text:
                yield self._document, replacement

    def _read_header(self, chunk: str, position: int) -> int:
        """Store the metadata fields that start at `position`, and return their end."""
        while True:
            if match := _HEADER.match(chunk, position):
                fields = list(_FIELD.finditer(" ".join(match[2].split())))
            elif (match := _FIELD.match(chunk, position)) and _is_metadata_field(match):
                fields = [match]
            else:
                return position
            for entry in fields:
                if value := normalize_field(
                    decode_entities(entry["content"] or entry["value"] or "")
                ).strip('"'):
                    self._document.metadata.setdefault(entry["key"], value)
            position = match.end()

    def _handle_tag(self, tag: re.Match[str]) -> str:
        """Update the current document, and return the text that replaces `tag`."""
        name, attributes = tag["name"].lower(), " ".join(tag["attributes"].split())
        if name in ("br", "lb", "l"):
            return "\n"
        is_document = name in self._document_tags
        if not is_document and name not in _BLOCKS:
            return " " if tag["empty"] else ""
        names = [open_name for open_name, _ in self._open_structures]
        if name in names and not (tag["empty"] and not is_document):
            # A start tag also ends an unclosed structure of the same name.
            del self._open_structures[names.index(name) :]
        elif is_document and (tag["closing"] or not attributes) and self._document_tags & {*names}:
            # As in <doc id="1"><text>, a bare tag inside a document marks its body.
            return PARAGRAPH_SEPARATOR
        if not tag["closing"] and (is_document or (attributes and not tag["empty"])):
            self._open_structures.append((name, attributes))
        if is_document:
            previous = self._document
            self._document = _TaggedDocument(
                *extract_document_metadata(self._open_structures, self._document_tags)
            )
            if not names and not previous.has_text:
                self._document.metadata = previous.metadata | self._document.metadata
        return PARAGRAPH_SEPARATOR


def _is_metadata_field(match: re.Match[str]) -> bool:
    key = match["key"].lower()
    ends_line = match.string[match.end() : match.end() + 20].lstrip(" \t")[:1] in ("\n", "<")
    holds_text = key in (*DOCUMENT_TAGS, *_BLOCKS, *INLINE_TAGS) and key not in (
        "date",
        "name",
        "speaker",
    )
    is_sentence = (match["content"] or "").endswith((".", "!", "?")) and key != "title"
    return ends_line and (match["value"] is not None or not (holds_text or is_sentence))
