"""The sentence files of the Leipzig Corpora Collection: a number, a tab and a sentence a line.

They are read as tables with no header, since a spreadsheet saves them with its own separators
and quotation marks.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, takewhile
from typing import BinaryIO

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.sheets import read_sheets

# The word lists and indexes that come with the sentences.
AUXILIARY_FILE_NAME = re.compile(
    r"(?i)_\d+[KM]-(?:words|sources|inv_\w+|co_[ns]|meta|import)\.(?:txt|sql)$"
)
_COMMENT_MARKS = ("#", "```")
_NUMBER = re.compile(r"\d+(?:(?:\.\d+)?[eE]\+\d+|\.0)?")
# Prose, too, has lines that begin with "1990, ".
_LINE = re.compile(rf'\s*"?{_NUMBER.pattern}"?(?:\t|[,;](?!\s))')


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `sample` is mostly rows of a number and a sentence, with no header row."""
    lines = [line for line in sample.split("\n", 200)[:200] if line.strip()]
    lines = [line for line in lines if not line.startswith(_COMMENT_MARKS)]
    if suffix in (".vrt", ".vert") or sum(bool(_LINE.match(line)) for line in lines) < 0.75 * len(
        lines
    ):
        return False
    try:
        rows = list(
            _read_nonempty_cells(io.BytesIO("\n".join(lines).encode(errors="replace")), "utf-8")
        )
    except InvalidFileError:
        return False
    sentences = [row[1] for row in rows if _is_numbered(row) and len(row) == 2]
    preamble_rows = takewhile(lambda row: not _is_numbered(row), rows)
    has_header = any(len(row) > 1 and row[-1].count(" ") < 3 for row in preamble_rows)
    return (
        len(sentences) >= 0.75 * len(rows)
        and sum(" " in sentence or len(sentence) > 20 for sentence in sentences) > len(rows) / 2
        and not has_header
    )


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return the sentences of `file` as raw text chunks, without numbers, comments and preamble."""
    rows = dropwhile(_is_preamble, _read_nonempty_cells(file, options.encoding))
    lines = (
        f"{' '.join(row[1:] if len(row) > 1 or _is_numbered(row) else row)}\n".encode()
        for row in rows
        if not row[0].startswith(_COMMENT_MARKS)
    )
    return build_text_chunks([RawDocument(name, {}, lines)], is_wrapped=False)


def _read_nonempty_cells(file: BinaryIO, encoding: str | None) -> Iterator[list[str]]:
    rows = chain.from_iterable(read_sheets(file, encoding))
    return (list(filter(None, cells)) for _, cells in rows)


def _is_preamble(row: list[str]) -> bool:
    """Return whether a leading `row` is a title rather than a sentence without a number."""
    return not _is_numbered(row) and not row[-1].endswith((".", "!", "?"))


def _is_numbered(row: list[str]) -> bool:
    return bool(_NUMBER.fullmatch(row[0]))
