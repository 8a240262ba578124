"""Reads the raw rows of delimited text and of workbooks, without header detection."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import BinaryIO

from app.formats.blocks import InvalidFileError
from app.formats.characters import (
    MAX_TEXT_CHUNK_BYTES,
    iter_text_lines,
    iter_utf8_chunks,
    read_sample,
    reject_binary_file,
    resolve_encoding,
)
from app.formats.workbooks import read_workbook

MAX_COLUMNS = 16_384

# The line at which a row begins, and its stripped cells, of which at least one is filled.
SheetRow = tuple[int, list[str]]

csv.field_size_limit(MAX_TEXT_CHUNK_BYTES)


def normalize_column_name(name: str) -> str:
    """Return `name` case-folded and without white space, `_` and `-`, for comparison."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def is_workbook(file: BinaryIO) -> bool:
    """Return whether `file` starts with the zip signature, as xlsx files do."""
    file.seek(0)
    return file.read(4) == b"PK\3\4"


def read_sheets(
    file: BinaryIO, encoding: str | None, expected_columns: Collection[str] = ()
) -> Iterator[Iterator[SheetRow]]:
    """Yield a row iterator for each visible sheet of a workbook, or one for delimited text.

    `expected_columns` are header names that help to detect the separator.
    """
    if not is_workbook(file):
        encoding = resolve_encoding(file, encoding)
        reject_binary_file(file, encoding, "Save the table as CSV or xlsx.")
        yield _iter_delimited_rows(
            file, encoding, {normalize_column_name(name) for name in expected_columns}
        )
        return
    yield from read_workbook(file)


def _iter_delimited_rows(
    file: BinaryIO, encoding: str | None, expected_columns: set[str]
) -> Iterator[SheetRow]:
    """Yield the line number and cells of each non-empty row of a CSV or TSV `file`."""
    sample = read_sample(file, encoding)
    declaration = re.match(r'(?i)"?sep=([,;\t|])"?[,;\t]*\n', sample)
    separator = declaration[1] if declaration else _detect_separator(sample, expected_columns)
    is_quoted = separator != "\t" or _has_quoted_cells(
        iter_text_lines(iter_utf8_chunks(file, encoding))
    )
    reader = csv.reader(
        # A comment's quotation marks quote nothing.
        _clear_leading_comments(
            iter_text_lines(iter_utf8_chunks(file, encoding)), separator, bool(declaration)
        ),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                raise InvalidFileError(f"A table has at most {MAX_COLUMNS:,} columns.", line)
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidFileError(
            "A quotation mark opens a cell in this row, but none ends the cell. "
            'Put the whole cell in quotation marks, and write "" for one inside it.',
            line,
        ) from None


def _clear_leading_comments(
    lines: Iterator[str], separator: str, has_sep_line: bool
) -> Iterator[str]:
    """Yield `lines` with the `sep=` line and leading comments blanked. `#` may be a column name."""
    for line in lines:
        if has_sep_line or not line.strip() or re.match(rf"#(?:[# ]|[^{separator}]*$)", line):
            has_sep_line = False
            yield "\n"
        else:
            yield line
            break
    yield from lines


def _detect_separator(sample: str, expected_columns: set[str]) -> str:
    """Return the separator that reveals `expected_columns`, then gives most rows of equal width."""

    def score_separator(separator: str) -> tuple[int, int]:
        lines = _clear_leading_comments(io.StringIO(sample), separator, False)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = list(islice((row for row in reader if "".join(row).strip()), 200))
        header_rows = [
            row
            for row in rows[:30]
            if expected_columns.intersection(map(normalize_column_name, row))
        ]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # A few commas in a list of words make no columns.
        is_tabular = widths.total() * 2 >= len(rows) or any(len(row) > 1 for row in header_rows)
        return bool(header_rows), max(widths.values(), default=0) if is_tabular else 0

    return max("\t;,", key=score_separator)


def _has_quoted_cells(lines: Iterable[str]) -> bool:
    """Return whether tab-separated `lines` use spreadsheets' CSV quoting, not literal quotes."""
    try:
        for row in csv.reader(lines, delimiter="\t", strict=True):
            row_text = "".join(row)
            if "\n" in row_text and any(
                cell[:1] == "\n" or ("\t" in cell and "\n" in cell) for cell in row
            ):
                return False
    except csv.Error:
        return False
    return True
