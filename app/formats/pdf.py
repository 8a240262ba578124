"""The text layer of a PDF, without page numbers and running heads."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import normalize_field
from app.formats.plain_text import RawDocument, build_text_chunks

MAX_PDF_BYTES = 400_000_000
TIMEOUT_SECONDS = 300
# PDFium joins the lines around a hyphen, and replaces it with one of these characters.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]\n?")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` or the signature in `sample` indicates a PDF."""
    return suffix == ".pdf" or sample.startswith("%PDF-")


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Extract the text layer of `file` in a subprocess, and return it as raw text chunks."""
    if file.seek(0, 2) > MAX_PDF_BYTES:
        raise InvalidFileError(f"A PDF may have {MAX_PDF_BYTES // 10**6} MB at most. Split it.")
    file.seek(0)
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdfium.py"))]
    try:
        process = subprocess.run(
            command, input=file.read(), capture_output=True, timeout=TIMEOUT_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise InvalidFileError(
            "The PDF is damaged, or needs more memory or time than is allowed. Save it as text."
        ) from None
    extraction = json.loads(process.stdout)
    if "error" in extraction:
        raise InvalidFileError(f"{extraction['error']} Save it again as a PDF, with no password.")
    pages = [_split_page_lines(page) for page in extraction["pages"]]
    if not any(pages):
        raise InvalidFileError(
            "The PDF has no text layer. If it is a scan, run text recognition (OCR)."
        )
    metadata = {
        key: normalize_field(value)
        for key, value in extraction["metadata"].items()
        if normalize_field(value)
    }
    chunks = (f"{line}\n".encode(errors="replace") for line in _iter_body_lines(pages))
    return build_text_chunks([RawDocument(name, metadata, chunks)], is_wrapped=True)


def _split_page_lines(page: str) -> list[str]:
    text = _LINE_END_HYPHEN.sub("-\n", page.replace("\r\n", "\n"))
    return [line.strip() for line in text.splitlines() if line.strip()]


def _iter_body_lines(pages: list[list[str]]) -> Iterator[str]:
    """Yield the lines of `pages` without page numbers, running headers and footers.

    These are among a page's first or last two lines, and are a number or recur except for digits.
    """

    def mask_numbers(line: str) -> str:
        return re.sub(r"\d+", "0", line)

    pattern_counts = Counter(
        pattern for page in pages for pattern in set(map(mask_numbers, page[:2] + page[-2:]))
    )

    def is_header_or_footer(line: str) -> bool:
        # A short sentence, such as "Yes.", may well end three pages of a book.
        min_count = len(pages) / 3 if re.search(r"""[.!?]["'”’]?$""", line) else 0
        return (
            pattern_counts[mask_numbers(line)] >= max(3, min_count)
            or mask_numbers(line).strip("-–[] ") == "0"
        )

    for page in pages:
        start, end = 0, len(page)
        while start < min(2, end) and is_header_or_footer(page[start]):
            start += 1
        while end > max(start, len(page) - 2) and is_header_or_footer(page[end - 1]):
            end -= 1
        yield from page[start:end]
