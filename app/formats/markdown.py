"""Markdown, which is rendered to HTML. Code blocks are dropped, and front matter is metadata."""

import re
from collections.abc import Iterator
from typing import BinaryIO

lazy from markdown_it import MarkdownIt

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import iter_utf8_chunks, normalize_characters, normalize_field
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.webpages import extract_page_text

MAX_MARKDOWN_BYTES = 10_000_000

_SUFFIXES = (".md", ".markdown", ".mdown", ".rmd", ".qmd")
_FRONT_MATTER = re.compile(r"(?s)\s*(---|\+\+\+)[ \t]*\n(?=[\w-]+ *[:=])(.*?)\n\1[ \t]*\n")
_FIELD = re.compile(r"""(?m)^([\w-]+) *[:=][ \t]*(["']?)(.+)\2[ \t]*$""")
_FOOTNOTE_LABEL = re.compile(r"(?m)^\[\^[\w-]+\]:|\[\^[\w-]+\]")
_TASK_MARKER = re.compile(r"(?<=[-*+] )\[[ xX]\] ")
_CODE_BLOCK = re.compile(r"<pre><code[^<>]*>[^<]*</code></pre>")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` is that of a Markdown file."""
    return suffix in _SUFFIXES


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return the rendered text of a Markdown `file` as raw text chunks, with its front matter."""
    if file.seek(0, 2) > MAX_MARKDOWN_BYTES:
        raise InvalidFileError(
            f"A Markdown file may have {MAX_MARKDOWN_BYTES // 10**6} MB at most. Split it."
        )
    source = normalize_characters(
        b"".join(iter_utf8_chunks(file, options.encoding)).decode()
    ).replace("\xa0", " ")
    metadata = {}
    if front_matter := _FRONT_MATTER.match(source):
        fields = _FIELD.findall(front_matter[2])
        metadata = {
            key: normalize_field(value)
            for key, _, value in fields
            if normalize_field(value).strip("|>-")
        }
        source = source[front_matter.end() :]
    source = _TASK_MARKER.sub("", _FOOTNOTE_LABEL.sub("", source))
    # The parser drops whatever nests deeper than its limit.
    renderer = MarkdownIt("commonmark", {"maxNesting": 40}).enable(["table", "strikethrough"])
    html = _CODE_BLOCK.sub("", renderer.render(source))
    _, lines = extract_page_text([f"<article>{html}".encode()], options.language)
    return build_text_chunks([RawDocument(name, metadata, lines)], is_wrapped=False)
