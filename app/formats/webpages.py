"""Extracts the visible text of HTML, without navigation and other boilerplate."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from lxml import etree

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import MAX_TEXT_CHUNK_BYTES, iter_utf8_chunks, normalize_field
from app.formats.markup import MAX_NESTING
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.reflow import split_paragraphs

MAX_PAGE_BYTES = 4 * MAX_TEXT_CHUNK_BYTES

_START = re.compile(r"(?is)\s*(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|head|body)[\s>]")
_EXCLUDED_ELEMENTS = set(
    """
    title script style noscript template svg math iframe nav aside menu dialog button select
    textarea del rt rp
    """.split()
)
_HIDING_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all")
_EXCLUDED_ROLES = {"navigation", "banner", "contentinfo", "search", "complementary", "doc-noteref"}
_BLOCK_ELEMENTS = set(
    """
    p div h1 h2 h3 h4 h5 h6 li ul ol dt dd td th tr table caption blockquote pre hr section article
    main header footer figure figcaption address summary details center form body
    """.split()
)
_METADATA = {
    "author": "author",
    "dc.creator": "author",
    "date": "date",
    "dc.date": "date",
    "article:published_time": "date",
    "og:url": "url",
}


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` or the start of `sample` indicates HTML."""
    if suffix in (".html", ".htm", ".xhtml"):
        return True
    # In a vertical file, `head` and `body` are structures.
    return bool(_START.match(sample[:4000]) and re.search(r"(?i)<(!doctype )?html", sample[:4000]))


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return the visible text of an HTML `file` as raw text chunks, with its metadata."""
    if file.seek(0, 2) > MAX_PAGE_BYTES:
        raise InvalidFileError(
            f"A web page may have {MAX_PAGE_BYTES // 10**6} MB at most. Split it."
        )
    metadata, lines = extract_page_text(iter_utf8_chunks(file, options.encoding), options.language)
    return build_text_chunks([RawDocument(name, metadata, lines)], is_wrapped=False)


def extract_page_text(chunks: Iterable[bytes], language: str) -> tuple[dict[str, str], list[bytes]]:
    """Return the metadata of an HTML page in UTF-8, and a line for each of its paragraphs."""
    page = _HtmlTextTarget(language)
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    # lxml requires at least one call to `feed`.
    parser.feed(b" ")
    for chunk in chunks:
        parser.feed(chunk)
    parser.close()
    return page.metadata, page.lines


class _HtmlTextTarget:
    """An lxml parser target that collects a page's `metadata` and paragraph `lines`."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.metadata: dict[str, str] = {}
        self.lines: list[bytes] = []
        self.parts: list[str] = []
        # Each open element's name, and whether it is left out.
        self.path = [("", False)]
        self.pre_depth = self.article_depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self.path) > 10 * MAX_NESTING:
            raise InvalidFileError(f"Elements nest over {10 * MAX_NESTING:,} deep.")
        if tag == "meta":
            key = _METADATA.get(attributes.get("name", attributes.get("property", "")).lower())
            if key and (value := normalize_field(attributes.get("content", ""))):
                self.metadata.setdefault(key, value)
        is_excluded = (
            self.path[-1][1]
            or tag in _EXCLUDED_ELEMENTS
            or (tag in ("header", "footer") and not self.article_depth)
            or "hidden" in attributes
            or attributes.get("role") in _EXCLUDED_ROLES
            or bool(_HIDING_STYLE.search(attributes.get("style", "")))
        )
        self.path.append((tag, is_excluded))
        if tag == "br" and not is_excluded:
            self.parts.append("\n")
        self._handle_element_boundary(tag, 1)

    def end(self, tag: str) -> None:
        if len(self.path) > 1:
            self._handle_element_boundary(self.path.pop()[0], -1)

    def _handle_element_boundary(self, tag: str, depth_change: int) -> None:
        """Update the depths at a start (+1) or end (-1) of `tag`. A block ends the paragraph."""
        self.pre_depth += depth_change * (tag == "pre")
        self.article_depth += depth_change * (tag in ("article", "main", "section"))
        if tag in _BLOCK_ELEMENTS:
            self.close()

    def data(self, text: str) -> None:
        tag, is_excluded = self.path[-1]
        if tag == "title" and not self.path[-2][1]:
            self.metadata["title"] = self.metadata.get("title", "") + text
        elif not is_excluded:
            self.parts.append(text if self.pre_depth else text.replace("\n", " "))

    def close(self) -> None:
        if title := normalize_field(self.metadata.pop("title", "")):
            self.metadata["title"] = title
        if text := "".join(self.parts).strip():
            # A line break may part two paragraphs, or two lines of one.
            self.lines += [f"{line}\n".encode() for line in split_paragraphs(text, self.language)]
        self.parts = []
