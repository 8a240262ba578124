"""The rows of an Excel workbook, as the sheets display them."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO, Self

from lxml import etree
lazy import openpyxl

from app.formats.blocks import InvalidFileError
from app.formats.office import open_package, translate_read_errors

_MAX_ROWS = 1_048_576
_MAX_MERGED_RANGES = 2_000_000
_FORMAT_NAME = "an xlsx workbook"
_ESCAPED_CONTROL = re.compile(r"_x000D_\n?|_x00([01][0-9A-F])_")


class MergedCell(str):
    """A cell that a merged range covers, with the range's `value` and `first_row`.

    As a string it is `value` in the range's first column and empty in the others, so that a title
    across the columns does not pass for a header.
    """

    value: str
    first_row: int

    def __new__(cls, value: str, first_row: int, *, in_first_column: bool) -> Self:
        cell = super().__new__(cls, value if in_first_column else "")
        cell.value, cell.first_row = value, first_row
        return cell


@dataclass
class _SheetScan:
    """What openpyxl's streaming reader omits. Rows and columns count from 1."""

    merged_ranges: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)
    """By first row: the first column, the last column and the last row."""
    uncached_cell: str | None = None
    """The reference of the first formula cell that has no cached value."""


def read_workbook(file: BinaryIO) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """For each visible sheet, yield the number and the cells of its non-empty rows."""
    with translate_read_errors(_FORMAT_NAME):
        file = open_package(file, streamed_prefix="xl/worksheets/sheet")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with zipfile.ZipFile(file) as package:
            parts = (name for name in package.namelist() if name.endswith("/workbook.xml"))
            settings = b"".join(map(package.read, parts))
    needs_recalculation = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', settings))
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield _read_sheet(sheet, needs_recalculation)


def _read_sheet(sheet: Any, needs_recalculation: bool) -> Iterator[tuple[int, list[str]]]:
    with translate_read_errors(_FORMAT_NAME), sheet._get_source() as source:
        scan = _scan_sheet(source, needs_recalculation)
    if scan.uncached_cell is not None:
        row_match = re.search(r"\d+", scan.uncached_cell)
        raise InvalidFileError(
            f"The formula in cell {scan.uncached_cell} of sheet {sheet.title!r} has no cached "
            "value. Open the workbook in Excel or LibreOffice, recalculate it and save it again.",
            int(row_match[0]) if row_match else None,
        )
    # By column: the last row of the range that covers it, and the covered cell.
    merged_cells: dict[int, tuple[int, MergedCell]] = {}
    column_count = 0
    for row_number, cells in _read_rows(sheet):
        if not any(cells):
            continue
        column_count = max(column_count, len(cells))
        merged_cells = {
            column: entry for column, entry in merged_cells.items() if entry[0] >= row_number
        }
        if merged_cells or row_number in scan.merged_ranges:
            cells += [""] * (column_count - len(cells))
        for column, (_, cell) in merged_cells.items():
            cells[column - 1] = cell
        for first_column, last_column, last_row in scan.merged_ranges.get(row_number, ()):
            if first_column <= column_count and first_column not in merged_cells:
                value = cells[first_column - 1]
                merged_cells[first_column] = (
                    last_row,
                    MergedCell(value, row_number, in_first_column=True),
                )
                for column in range(first_column + 1, min(last_column, column_count) + 1):
                    cells[column - 1] = cell = MergedCell(value, row_number, in_first_column=False)
                    merged_cells[column] = last_row, cell
        yield row_number, cells


def _scan_sheet(source: BinaryIO, needs_recalculation: bool) -> _SheetScan:
    scan = _SheetScan()
    range_count = 0
    tags = ("{*}row", "{*}c", "{*}mergeCell")
    for _, element in etree.iterparse(source, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag.endswith("c"):
            has_formula = len(element) > 0 and element[0].tag.endswith("}f")
            if has_formula and not _has_cached_value(element, needs_recalculation):
                return _SheetScan(uncached_cell=element.get("r", "?"))
        elif reference := element.get("ref"):
            if (range_count := range_count + 1) > _MAX_MERGED_RANGES:
                raise InvalidFileError(
                    f"A sheet may have {_MAX_MERGED_RANGES:,} merged ranges at most."
                )
            first_column, first_row, last_column, last_row = openpyxl.utils.range_boundaries(
                reference
            )
            if first_column and first_row:
                bounds = first_column, last_column, last_row
                scan.merged_ranges.setdefault(first_row, []).append(bounds)
        element.clear()
        if element.getprevious() is not None:
            del element.getparent()[0]
    return scan


def _has_cached_value(cell: Any, needs_recalculation: bool) -> bool:
    """Return whether a formula `cell` has a result. XlsxWriter caches 0 for every formula.

    An empty string is a valid result.
    """
    value = cell.findtext("{*}v")
    if cell.get("t") in ("str", "inlineStr"):
        return value is not None or cell.find("{*}is") is not None
    return bool(value) and not (needs_recalculation and value == "0")


def _read_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # The size that a sheet states for itself is often wrong.
    sheet.reset_dimensions()
    rows = enumerate(islice(sheet.iter_rows(values_only=True), _MAX_ROWS), 1)
    while True:
        with translate_read_errors(_FORMAT_NAME):
            batch = [
                (row_number, list(map(_format_cell, row))) for row_number, row in islice(rows, 200)
            ]
        if not batch:
            return
        yield from batch


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1] or "A", 16)), value).strip()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0")
