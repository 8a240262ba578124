"""Users' tables: gold standards, candidates, word lists, metadata and texts."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, islice, zip_longest
from typing import BinaryIO

import numpy as np
import polars as pl

from app.formats.annotated import normalize_series
from app.formats.archives import UnreadableMember, iter_archive_members
from app.formats.blocks import InvalidFileError, validate_encoding
from app.formats.characters import normalize_characters, normalize_field, resolve_encoding
from app.formats.formulas import ESCAPED_FORMULA
from app.formats.sheets import SheetRow, is_workbook, normalize_column_name, read_sheets
from app.formats.workbooks import MergedCell

MAX_CELLS = 30_000_000
MAX_TABLE_BYTES = 500_000_000
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30

_TOTAL_LABEL = re.compile(r"(?:Total|TOTAL|Grand [Tt]otal|Sum|Summe|Gesamt):?")
_GROUPED_INTEGER = re.compile(r"([1-9]\d{0,2}([.,'’_\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
_DECIMAL = re.compile(r"\+?\d{1,30}(?:[.,](\d{0,30}))?(?:([eE])\+?(\d{1,2}))?")


@dataclass(frozen=True)
class ParsedTable:
    """A table of strings, with "" for an empty cell. `lines` has each row's line in the file."""

    frame: pl.DataFrame
    lines: list[int]
    encoding: str | None = None
    """The given encoding, or the one detected for delimited text."""

    def find_column(self, *names: str) -> str | None:
        """Return the column that matches the first possible of `names`, or None."""
        return find_column(self.frame.columns, *names)


@dataclass(frozen=True)
class StreamedSheet:
    """A sheet's column names and a lazy iterator of its rows, each with one cell per column."""

    columns: list[str]
    rows: Iterator[SheetRow]


def find_column(columns: Sequence[str], *names: str) -> str | None:
    """Return the column matching the first possible of `names`, ignoring case, spaces, _ and -."""
    for name in names:
        matches = [
            column
            for column in columns
            if normalize_column_name(column) == normalize_column_name(name)
        ]
        if matches:
            return name if name in matches else matches[0]
    return None


def read_table(
    name: str,
    file: BinaryIO,
    *,
    expected_columns: Collection[str] = (),
    encoding: str | None = None,
    language: str | None = None,
    default_columns: Sequence[str] = (),
) -> ParsedTable:
    """Read CSV, TSV, xlsx or a UCS data set, compressed or not.

    `expected_columns` help to find the header, and the sheet of a workbook. With `default_columns`,
    a file whose first row has no expected name has no header, and its columns take those names.
    Raises `InvalidFileError` if the table is empty, malformed or too large.
    """
    validate_encoding(encoding)
    tables: list[ParsedTable] = []
    # A workbook is a zip, and must not be extracted.
    may_be_archive = not is_workbook(file) or name.lower().endswith(".zip")
    for member in iter_archive_members(name if may_be_archive else "table.xlsx", file):
        if isinstance(member, UnreadableMember):
            raise InvalidFileError(member.cause)
        if tables:
            raise InvalidFileError("The archive holds several files. Give the table alone.")
        if member.file.seek(0, 2) > MAX_TABLE_BYTES:
            raise InvalidFileError(
                f"A table may have {MAX_TABLE_BYTES // 10**6} MB at most. Split it."
            )
        if not is_workbook(member.file):
            encoding = resolve_encoding(member.file, encoding, language)
        sheets = list(iter_sheets(member.file, encoding, expected_columns, default_columns))
        if not sheets:
            break
        tables.append(
            _load_sheet(
                max(
                    sheets, key=lambda sheet: _count_expected_names(sheet.columns, expected_columns)
                )
            )
        )
    if not tables:
        raise InvalidFileError("The table is empty.")
    return replace(tables[0], encoding=encoding)


def iter_sheets(
    file: BinaryIO,
    encoding: str | None,
    expected_columns: Collection[str],
    default_columns: Sequence[str] = (),
) -> Iterator[StreamedSheet]:
    """Yield each non-empty sheet of `file`, with its detected header and the rows below it."""
    is_ragged = is_workbook(file)
    for rows in read_sheets(file, encoding, expected_columns):
        if not (first_rows := list(islice(rows, _SAMPLE_ROWS))):
            continue
        index = _find_header_row(first_rows, expected_columns, bool(default_columns))
        line, header = first_rows[index]
        if default_columns and not _count_expected_names(header, expected_columns):
            width = max(_measure_row_width(cells) for _, cells in first_rows[index:])
            names, header = [*default_columns, *[""] * width][:width], []
        else:
            index += 1
            # A header may be merged over several rows, of which the lowest names a column.
            while index < len(first_rows) and _is_merged_with_row(first_rows[index][1], line):
                header = [
                    lower or upper
                    for lower, upper in zip_longest(first_rows[index][1], header, fillvalue="")
                ]
                index += 1
            width = max(
                [
                    len(header),
                    *(_measure_row_width(cells) for _, cells in first_rows[index:] if is_ragged),
                ]
            )
            names = [
                re.sub(ESCAPED_FORMULA, r"\1", " ".join(normalize_characters(cell).split()))
                for cell in header
            ]
            names += [""] * (width - len(names))
        body = _iter_data_rows(chain(first_rows[index:], rows), header, width, is_ragged)
        yield StreamedSheet(_deduplicate_columns(names, expected_columns, line), body)


def _count_expected_names(cells: Sequence[str], expected_columns: Collection[str]) -> int:
    return len(
        set(map(normalize_column_name, cells)) & set(map(normalize_column_name, expected_columns))
    )


def _is_merged_with_row(cells: list[str], line: int) -> bool:
    """Return whether one of `cells` belongs to a merged range that starts at or above `line`."""
    return any(isinstance(cell, MergedCell) and cell.first_row <= line for cell in cells)


def _measure_row_width(cells: list[str]) -> int:
    """Return the 1-based number of the last non-empty cell."""
    return max(column_number for column_number, cell in enumerate(cells, 1) if cell)


def _find_header_row(
    first_rows: list[SheetRow], expected_columns: Collection[str], is_optional: bool
) -> int:
    """Return the index of the row with the most expected names, or else the first of full width."""
    row_widths = [_measure_row_width(cells) for _, cells in first_rows]
    width_counts = Counter(row_widths)
    width = max(width_counts, key=lambda row_width: (width_counts[row_width], row_width))
    full_rows = (
        index
        for index, (_, cells) in enumerate(first_rows[:_MAX_TITLE_ROWS])
        if row_widths[index] >= width and 2 * sum(map(bool, cells)) >= width
    )
    first_full_index = next(full_rows, 0)
    match_counts = [
        _count_expected_names(cells, expected_columns) for _, cells in first_rows[:_MAX_TITLE_ROWS]
    ]
    best_index = match_counts.index(max(match_counts))
    # Further down, a single match is data, unless a blank line separates it from a title.
    is_separated = (
        best_index <= first_full_index
        or first_rows[best_index][0] > first_rows[best_index - 1][0] + 1
    )
    is_certain = (
        is_separated or match_counts[best_index] > 1 or (not is_optional and best_index < 5)
    )
    return best_index if match_counts[best_index] and is_certain else first_full_index


def _deduplicate_columns(
    names: list[str], expected_columns: Collection[str], line: int
) -> list[str]:
    """Return `names` with blank and repeated ones numbered. A repeated expected name raises."""
    unique_names: dict[str, None] = {}
    for column_number, name in enumerate(names, 1):
        if name in unique_names and _count_expected_names([name], expected_columns):
            raise InvalidFileError(f"Two columns are called {name!r}. Rename or remove one.", line)
        name = name or f"column {column_number}"
        while name in unique_names:
            name += f" ({column_number})"
        unique_names[name] = None
    return list(unique_names)


def _iter_data_rows(
    rows: Iterator[SheetRow], header: list[str], width: int, is_ragged: bool
) -> Iterator[SheetRow]:
    """Yield `rows` padded to `width`, without repeats of `header`.

    Extra cells are dropped if `is_ragged`, and are otherwise an error unless empty.
    """
    for line, cells in rows:
        # Files that were joined repeat their header. In a list of words, it is one of them.
        if cells == header and width > 1:
            continue
        if len(cells) != width:
            if not is_ragged and any(cells[width:]):
                raise InvalidFileError(
                    f"This row has {_measure_row_width(cells)} cells, but the table has "
                    f"{width} columns. "
                    "Put quotation marks around a cell that holds the separator.",
                    line,
                )
            cells = cells[:width] + [""] * (width - len(cells))
        yield line, cells


def _load_sheet(sheet: StreamedSheet) -> ParsedTable:
    """Read all rows of `sheet` into a table, normalizing the cells and dropping a row of totals."""
    schema = dict.fromkeys(map(str, range(len(sheet.columns))), pl.String)
    frames = [pl.DataFrame(schema=schema)]
    lines: list[int] = []
    while batch := list(islice(sheet.rows, 1 + 200_000 // len(schema))):
        lines += [line for line, _ in batch]
        if len(lines) * len(schema) > MAX_CELLS:
            raise InvalidFileError(
                f"A table may have {MAX_CELLS:,} cells at most. Split it.", lines[-1]
            )
        frames.append(pl.DataFrame([cells for _, cells in batch], schema, orient="row"))
    columns = {
        name: normalize_series(cells).str.replace(ESCAPED_FORMULA, "${1}").str.strip_chars()
        for name, cells in zip(sheet.columns, pl.concat(frames, rechunk=True), strict=True)
    }
    frame = pl.DataFrame(columns)
    return (
        ParsedTable(frame[:-1], lines[:-1]) if _has_total_row(frame) else ParsedTable(frame, lines)
    )


def _has_total_row(frame: pl.DataFrame) -> bool:
    """Return whether the last row is labelled as a total and holds the sum of a column."""
    if len(frame) < 3 or not _TOTAL_LABEL.fullmatch(frame.item(-1, 0)):
        return False
    numbers = (cells.str.replace_all(r"\D", "").cast(pl.Float64, strict=False) for cells in frame)
    return any(column[-1] and column[-1] == column[:-1].sum() for column in numbers)


def normalize_metadata_value(cell: str) -> str:
    """Return `cell` normalized. A year that pandas wrote as a float, 1990.0, becomes 1990."""
    return cell[:4] if cell[4:] == ".0" and cell[:4].isdigit() else normalize_field(cell)


def parse_count_column(table: ParsedTable, column: str) -> np.ndarray:
    """Parse `column` as int64 counts, written as 1234, 1,234, 1.234, 1 234, 1234.0 or 1e+05.

    Raises `InvalidFileError` with the line of the first invalid or ambiguous cell.
    """
    cells = table.frame.get_column(column)
    numbers = cells.cast(pl.Int64, strict=False)
    unparsed_cells = (
        cells.filter(numbers.is_null() | (numbers < 0)).unique(maintain_order=True).to_list()
    )
    # 5.000 is five thousand beside a 7 or a 1.234, but ambiguous if every cell has that form.
    is_ambiguous = cells.str.contains(r"^\d+[.,]000$").all()
    values = {}
    for cell in unparsed_cells:
        try:
            values[cell] = _parse_count(cell, is_ambiguous)
        except ValueError as error:
            cell_description = repr(cell[:60]) if cell else "empty"
            line = table.lines[cells.index_of(cell) or 0]
            raise InvalidFileError(
                f"The cell in column {column!r} is {cell_description}. {error}", line
            ) from None
    if values:
        numbers = numbers.fill_null(cells.replace_strict(values, default=0, return_dtype=pl.Int64))
    return numbers.to_numpy()


def _parse_count(cell: str, is_ambiguous: bool) -> int:
    """Parse `cell` as a non-negative integer, or raise `ValueError` with a message for the user."""
    value = None
    if grouped_match := _GROUPED_INTEGER.fullmatch(cell):
        if is_ambiguous:
            raise ValueError("That may be thousands or decimals. Write it with digits only.")
        value = Decimal(re.sub(r"\D", "", grouped_match[1]))
    elif decimal_match := _DECIMAL.fullmatch(cell):
        decimals, exponent_letter, exponent = decimal_match.groups()
        # R writes 1e+05 only where that is exact. A spreadsheet rounds to 5.08E+06 to fit the
        # column.
        if exponent_letter == "E" and len(decimals or "") < int(exponent):
            raise ValueError("A spreadsheet has rounded it. Format the column as a number.")
        value = Decimal(cell.replace(",", "."))
    if value is None or value != int(value) or value >= 2**63:
        raise ValueError("It must be a count: a whole number, 0 or more.")
    return int(value)
