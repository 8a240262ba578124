"""External metadata of corpus files, from their directories and from metadata tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, TypedDict

from app.formats.blocks import InvalidFileError, ReaderOptions
from app.formats.directory_metadata import DirectoryLayout
from app.formats.file_index import FileIndex
from app.formats.readers import get_format_suffix
from app.formats.records import TABLE_SUFFIXES, get_text_column_names
from app.formats.tables import find_column, iter_sheets, normalize_metadata_value, read_table

_FILE_COLUMNS = ("path", "file path", "file name", "file", "datei", "dateiname")
_ID_COLUMNS = ("id", "doc id", "document id", "text id", "document", "doc", "name")
_MISSING_VALUES = ("", "NA", "N/A", "#N/A", "NULL")
_DOCUMENT_LIST_COLUMNS = {"corpus", "id", "name", "file", "tokens"}
"""The fixed columns of a downloaded list of documents."""

type MetadataRow = tuple[int, str, dict[str, str]]


@dataclass(frozen=True)
class MetadataTable:
    """Each row's line, the file that it names, and its metadata. A missing value is ""."""

    name: str
    rows: list[MetadataRow]
    is_document_list: bool = False
    """It is a downloaded list of documents, and each row names `file/document`."""


class DeferredRows(TypedDict):
    """A table's rows that may name a file or a document which the corpus has already."""

    rows: list[MetadataRow]
    unused: list[tuple[int, str]]
    """The line and key of each row that names several new files, or one named above."""
    row_count: int
    is_document_list: bool


@dataclass(frozen=True)
class ResolvedFileMetadata:
    """Metadata for each file, and the deferred rows of each table, both in order."""

    metadata: list[dict[str, str]]
    deferred: list[DeferredRows]


def read_metadata_table(name: str, file: BinaryIO, options: ReaderOptions) -> MetadataTable | None:
    """Parse `file` as a metadata table, or return None if it is not one.

    A metadata table has a column of file names and no text column, or `meta` or `metadata` in its
    `name`. Raises `InvalidFileError` if it is malformed.
    """
    has_metadata_name = bool(
        re.search(r"(?i)(?<![a-z])meta(?:_?dat(?:a|en))?(?![a-z])[^/]*$", name)
    )
    is_table = get_format_suffix(name) in TABLE_SUFFIXES
    if not (is_table or (has_metadata_name and get_format_suffix(name) == ".txt")):
        return None
    key_columns = (*_FILE_COLUMNS, *(_ID_COLUMNS if has_metadata_name else ()))
    try:
        sheet = next(
            iter_sheets(file, options.encoding, (*key_columns, *get_text_column_names(options))),
            None,
        )
    except InvalidFileError:
        # The corpus reader reports the error, if it applies there too.
        return None
    columns = sheet.columns if sheet else []
    has_file_column = len(columns) > 1 and bool(find_column(columns, *_FILE_COLUMNS))
    has_text = bool(find_column(columns, *get_text_column_names(options)))
    if not (
        (has_file_column and has_metadata_name)
        or (columns and is_table and not has_text and (has_file_column or has_metadata_name))
    ):
        return None
    table = read_table(
        "table",
        file,
        expected_columns=key_columns,
        encoding=options.encoding,
        language=options.language,
    )
    key_column = table.find_column(*key_columns) or table.frame.columns[0]
    rows = zip(table.lines, table.frame.iter_rows(named=True), strict=True)
    if _DOCUMENT_LIST_COLUMNS.issubset(table.frame.columns):
        return MetadataTable(
            name, [_read_document_row(line, cells) for line, cells in rows], is_document_list=True
        )
    return MetadataTable(name, [_read_file_row(line, cells, key_column) for line, cells in rows])


def _read_file_row(line: int, cells: dict[str, str], key_column: str) -> MetadataRow:
    name = cells.pop(key_column)
    values = {
        key: "" if cell in _MISSING_VALUES else normalize_metadata_value(cell)
        for key, cell in cells.items()
    }
    return line, name, values


def _read_document_row(line: int, cells: dict[str, str]) -> MetadataRow:
    values = {
        column.removeprefix("metadata."): normalize_metadata_value(cell)
        for column, cell in cells.items()
        if column not in _DOCUMENT_LIST_COLUMNS and column != "download_url"
    }
    return line, f"{cells['file']}/{cells['name']}", values


def resolve_file_metadata(
    names: Sequence[str],
    tables: Sequence[MetadataTable] = (),
    layout: DirectoryLayout | None = None,
    stored_names: Mapping[int, str] | None = None,
) -> ResolvedFileMetadata:
    """Return the metadata of each file in `names`, from its directories and `tables` rows.

    A row matches a file by any path suffix, case-insensitively, with or without the extension.
    `stored_names` has, by index in `names`, the corpus's name for each file that it has already.
    """
    resolved = ResolvedFileMetadata((layout or DirectoryLayout()).infer_directory_fields(names), [])
    index = FileIndex(names if tables else [])
    for table in tables:
        matched_indexes: set[int] = set()
        deferred = DeferredRows(
            rows=[], unused=[], row_count=len(table.rows), is_document_list=table.is_document_list
        )
        resolved.deferred.append(deferred)
        for line, key, values in table.rows:
            matches = [] if table.is_document_list else index.find_matches(key, table.name)
            if not matches:
                deferred["rows"].append((line, key, values))
            elif len(matches) > 1 or matches[0] in matched_indexes:
                deferred["unused"].append((line, key))
            else:
                matched_indexes.add(match := matches[0])
                resolved.metadata[match] |= {
                    field_name: value for field_name, value in values.items() if value
                }
                if stored_names and match in stored_names:
                    deferred["rows"].append((line, stored_names[match], values))
    return resolved


def format_unused_rows(unused: Sequence[tuple[int, str]], row_count: int) -> str | None:
    """Return a warning listing the first ten `unused` (line, key) pairs, or None if it is empty."""
    if not unused:
        return None
    examples = ", ".join(f"line {line} ({key[:60]!r})" for line, key in unused[:10])
    return (
        f"{len(unused):,} of {row_count:,} rows were not used, since they name no file, several, "
        f"or one named above: {examples}."
        + (" If the table holds texts, name its text column." if len(unused) == row_count else "")
    )
