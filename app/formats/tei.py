"""Reads the running text of TEI and BNC XML. Each `TEI` or `bncDoc` element is a document."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO

from app.formats import bnc, tei_header, tei_words, vertical
from app.formats.blocks import ReaderOptions, TextChunk
from app.formats.characters import iter_utf8_chunks
from app.formats.markup import XmlEvent, build_element, iter_xml_events
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.reflow import unwrap_paragraph
from app.formats.structures import format_document_tag
from app.formats.tei_readings import INTERRUPTING_ELEMENTS, drop_paratext, select_readings

_ROOT = re.compile(r"<(?:\w+:)?(?:TEI|teiCorpus|TEI\.2|teiCorpus\.2|bncDoc)[\s>]")
# The Spoken BNC2014 has tagged words in a bare `text` element.
_BARE_TEXT = re.compile(
    r"\s*(?:<\?[^>]*>\s*)?<text[\s>](?s:.){,5000}?<w [^<>]*\bpos=[^<>]*>[^<\n]+</w>"
)
_TOKEN_LINE = re.compile(r"\S+\t\S")
_DOCUMENT_ELEMENTS = ("TEI", "TEI.2", "bncDoc")
_TEXT_ELEMENTS = ("text", *bnc.TEXT_MODES)
_BLOCK_ELEMENTS = set(
    """
    p ab head lg u sp item cell div div1 div2 div3 front body back trailer opener closer salute
    signed dateline byline epigraph argument postscript addrLine figure post text div4 div5 div6
    div7 list row writing
    """.split()
)
# These start and end at a word's edge.
_PHRASE_ELEMENTS = INTERRUPTING_ELEMENTS | set("q quote said cit bibl cl phr milestone".split())
# These may be followed by a suffix, but two that touch are separate words.
_WORD_LEVEL_ELEMENTS = frozenset(
    """
    w pc seg name persName forename surname roleName addName nameLink genName placeName orgName
    settlement country region rs title term foreign mentioned soCalled date time num measure
    """.split()
)
_SUBWORD_TYPE = re.compile(
    r"(?i)morph|syll|fix|stem|root|char|letter|init|caps?$|phon|graph(?:eme)?$"
)
_MAX_SUBWORD_CHARACTERS = 2
# Stands where markup separates words. XML cannot contain it.
_BOUNDARY = "\1"
_BOUNDARY_BETWEEN_WORDS = re.compile(r"(?<=[\w.,;:!?…)\]”»])\x01+(?=[\w(\[“„«])")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether the file is TEI or BNC XML, and not a vertical file with TEI tags."""
    has_root = sample.lstrip().startswith("<") and (
        _ROOT.search(sample) or _BARE_TEXT.match(sample)
    )
    if not (suffix == ".tei" or has_root):
        return False
    # TreeTagger passes a text's markup through, around its token lines.
    lines = [line for line in sample.split("\n") if line.strip()[:1] not in ("", "<")]
    return sum(bool(_TOKEN_LINE.match(line)) for line in lines) <= len(lines) / 2


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return a TEI `file` as vertical chunks if most words are tagged, else as raw text chunks."""

    def iter_documents() -> Iterator[tuple[str, dict[str, str], Iterator[XmlEvent]]]:
        events = iter_xml_events(iter_utf8_chunks(file, options.encoding))
        events = drop_paratext(select_readings(events))
        for (_, title, metadata), document_events in groupby(
            _iter_text_events(name, events), lambda pair: pair[0]
        ):
            yield title, metadata, (event for _, event in document_events)

    def generate_lines() -> Iterator[bytes]:
        for title, metadata, events in iter_documents():
            yield format_document_tag(title, metadata).encode()
            yield from tei_words.iter_vertical_lines(events, _BLOCK_ELEMENTS, annotations["spaced"])
            yield b"</doc>\n"

    annotations = tei_words.detect_annotations(
        event for _, _, events in iter_documents() for event in events
    )
    if not annotations["tagged"]:
        texts = (
            RawDocument(title, metadata, _iter_paragraphs(events, options.language))
            for title, metadata, events in iter_documents()
        )
        return build_text_chunks(texts, is_wrapped=False)
    columns = tei_words.COLUMNS + ["head", "deprel"] * annotations["parsed"]
    has_glue = annotations["joined"] or annotations["spaced"]
    layout = {"columns": columns, "scheme": None, "glue": has_glue, "documents": ["doc"]}
    return vertical.build_vertical_chunks(name, generate_lines(), layout | {"converted": True})


def _iter_text_events(
    name: str, events: Iterator[XmlEvent]
) -> Iterator[tuple[tuple[int, str, dict[str, str]], XmlEvent]]:
    """Yield each event inside a text element, with its document's number, name and metadata."""
    path: list[str] = []
    document_number = text_depth = 0
    metadata: dict[str, str] = {}
    document = (document_number, name, metadata)
    for event in events:
        event_type, value, attributes = event
        if event_type == "start":
            if value in _DOCUMENT_ELEMENTS or (value == "text" and not path):
                document_number += 1
                document_id = attributes.get("xml:id") or attributes.get("id")
                metadata = {"id": document_id} if document_id else {}
                document = (
                    document_number,
                    (document_id or f"{name}:{document_number}") if path else name,
                    metadata,
                )
            elif value == "teiHeader":
                header = build_element(event, events)
                if path and path[-1] in _DOCUMENT_ELEMENTS:
                    metadata |= tei_header.extract_metadata(header)
                    metadata |= bnc.extract_classification(header) if path[-1] == "bncDoc" else {}
                continue
            elif value in bnc.TEXT_MODES:
                metadata["mode"] = bnc.TEXT_MODES[value]
                metadata |= {"text_type": attributes["type"]} if attributes.get("type") else {}
            path.append(value)
            text_depth += value in _TEXT_ELEMENTS
        elif event_type == "end":
            text_depth -= path.pop() in _TEXT_ELEMENTS
        if text_depth:
            yield document, event


def _iter_paragraphs(events: Iterable[XmlEvent], language: str) -> Iterator[bytes]:
    """Yield the text of each block element in `events` as one UTF-8 line."""
    parts: list[str] = []
    # For each open `seg`, the index in `parts` of its start, or None if it is part of a word.
    segment_starts: list[int | None] = []
    # The word-level element that ended last, until text follows.
    previous_element = ""
    word_depth = 0
    for event_type, value, attributes in events:
        if event_type == "text":
            parts.append(value)
            previous_element = ""
            continue
        is_subword = False
        if value in _BLOCK_ELEMENTS:
            if parts:
                yield _format_paragraph(parts, language)
                parts, segment_starts = [], [None] * len(segment_starts)
        elif value in ("lb", "pb", "cb") or (value == "milestone" and "break" in attributes):
            # Editions put a page's end inside a word without saying so.
            break_value = attributes.get("break", "yes" if value == "lb" else "")
            parts.append(
                {"yes": "\n", "no": "\0"}.get(break_value, "") if event_type == "start" else ""
            )
        elif value in ("l", "s", "space", "label"):
            parts.append(" ")
        elif value == "w":
            word_depth += 1 if event_type == "start" else -1
            parts.append(" " if event_type == "start" and previous_element == "w" else "")
        elif value == "seg" and event_type == "start":
            is_subword = word_depth > 0 or _is_subword(attributes)
            segment_starts.append(None if is_subword else len(parts))
            parts.append("")
        elif value == "seg":
            start = segment_starts.pop()
            is_subword = start is None
            # A letter or two that touch plain text are an initial or an ending.
            if (
                start is not None
                and len("".join(parts[start : start + 50])) > _MAX_SUBWORD_CHARACTERS
            ):
                parts[start] = _BOUNDARY
                parts.append(_BOUNDARY)
        elif value in _PHRASE_ELEMENTS and not word_depth:
            parts.append(_BOUNDARY)
        if value in _WORD_LEVEL_ELEMENTS and not is_subword:
            if event_type == "end":
                previous_element = value
            elif previous_element:
                parts.append(_BOUNDARY)
    yield _format_paragraph(parts, language)


def _is_subword(attributes: dict[str, str]) -> bool:
    """Return whether a `seg`'s `attributes` mark it as a morpheme, a syllable or a drop capital."""
    names = ("type", "subtype", "function", "rend", "rendition")
    return any(_SUBWORD_TYPE.search(attributes.get(name, "")) for name in names)


def _format_paragraph(parts: list[str], language: str) -> bytes:
    """Join `parts` into one UTF-8 line, resolving word boundary marks and broken words."""
    text = "".join(parts)
    if _BOUNDARY in text:
        text = _BOUNDARY_BETWEEN_WORDS.sub(" ", text).replace(_BOUNDARY, "")
    if re.search("[\0¬\xad]", text):
        text = re.sub(r"[-¬\xad]?(?<!\s)\s*\0[\s\0]*|[¬\xad]\n\s*", "", text)
    return f"{unwrap_paragraph(text, language)}\n".encode()
