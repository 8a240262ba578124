"""Writes tabular results as CSV, TSV and XLSX."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO

lazy import xlsxwriter

from app.core.results import TabularResult
from app.formats.formulas import FORMULA_START

MAX_SHEET_ROWS = 1_048_576
URL_COLUMN = "download_url"
XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_FORMULA = re.compile(FORMULA_START)
_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WORKBOOK_OPTIONS = {
    "constant_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "use_zip64": True,
}


@dataclass(frozen=True)
class Sheet:
    """A table in a workbook. Its header and first `frozen_column_count` columns do not scroll."""

    header: Sequence[str]
    rows: Iterable[Iterable[Any]]
    column_widths: Sequence[int] = ()
    frozen_column_count: int = 0


def sanitize_xml_text(text: str) -> str:
    """Replace each code point that XML forbids with U+FFFD, which preserves offsets."""
    return _INVALID_XML_CHARACTERS.sub("\ufffd", text)


def escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to a `cell` that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return f"'{cell}" if is_formula else cell


def tabulate_result(
    result: TabularResult, url: str | None
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the header, and each row's cells in its order. A missing key gives an empty cell.

    `url`, if given, is the request for this file, and fills the last column.
    """
    rows = iter(result.iter_rows())
    buffered = list(islice(rows, 1 if result.is_streamed else None))
    columns = list(dict.fromkeys(chain.from_iterable(buffered or result.build_placeholder_rows())))
    source = {URL_COLUMN: url} if url else {}
    cells = ([*map(row.get, columns), *source.values()] for row in chain(buffered, rows))
    return [*columns, *source], cells


def to_csv(result: TabularResult, url: str | None = None, delimiter: str = ",") -> Iterator[str]:
    """Yield `result` as chunks of delimited text, with a byte order mark and escaped formulas."""
    # Excel reads UTF-8 only after a byte order mark.
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer, delimiter=delimiter)
    header, rows = tabulate_result(result, url)
    for row in chain([header], rows):
        writer.writerow(map(escape_formula, row))
        if buffer.tell() > 1 << 16:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def to_xlsx(result: TabularResult, url: str | None = None) -> Iterator[bytes]:
    """Yield `result` as chunks of an XLSX file."""
    with tempfile.TemporaryFile() as file:
        write_workbook(file, {"Sheet": Sheet(*tabulate_result(result, url))})
        file.seek(0)
        yield from iter(partial(file.read, 1 << 20), b"")


def write_workbook(file: BinaryIO, sheets: Mapping[str, Sheet], title: str = "") -> None:
    """Write `sheets`, keyed by name, to `file` as XLSX. No string becomes a formula or a link.

    Rows beyond `MAX_SHEET_ROWS` continue on numbered worksheets: `Sheet`, `Sheet1`, `Sheet2`.
    """
    with (
        tempfile.TemporaryDirectory() as directory,
        xlsxwriter.Workbook(file, _WORKBOOK_OPTIONS | {"tmpdir": directory}) as workbook,
    ):
        workbook.set_properties({"title": title})
        header_format = workbook.add_format({"bold": True})
        for name, sheet in sheets.items():
            for number, rows in enumerate(_split_rows(iter(sheet.rows))):
                worksheet = workbook.add_worksheet(f"{name}{number or ''}")
                _write_worksheet(worksheet, sheet, rows, header_format)


def _split_rows[Row](rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
    """Yield the rows of each worksheet, of which there is at least one. Consume them in order."""
    yield islice(rows, MAX_SHEET_ROWS - 1)
    for first_row in rows:
        yield chain([first_row], islice(rows, MAX_SHEET_ROWS - 2))


def _write_worksheet(
    worksheet: Any, sheet: Sheet, rows: Iterable[Iterable[Any]], header_format: Any
) -> None:
    worksheet.freeze_panes(1, sheet.frozen_column_count)
    for column_index, width in enumerate(sheet.column_widths):
        worksheet.set_column(column_index, column_index, width)
    for row_index, row in enumerate(chain([sheet.header], rows)):
        cell_format = None if row_index else header_format
        # `write_row` would drop the rest of the row after a string that Excel's limit truncates.
        for column_index, value in enumerate(row):
            worksheet.write(row_index, column_index, _to_cell_value(value), cell_format)


def _to_cell_value(value: Any) -> Any:
    if isinstance(value, (str, datetime, list, dict)):
        # Excel has no time zones and no lists, so these are written as in CSV. Its line break
        # is LF.
        return sanitize_xml_text(str(value)).replace("\r\n", "\n")
    return None if isinstance(value, float) and not math.isfinite(value) else value


WRITERS: dict[str, tuple[str, Callable[[TabularResult, str | None], Iterator[str | bytes]]]] = {
    "csv": ("text/csv", to_csv),
    "tsv": ("text/tab-separated-values", partial(to_csv, delimiter="\t")),
    "xlsx": (XLSX_MEDIA_TYPE, to_xlsx),
}
"""Each format's media type and writer."""
