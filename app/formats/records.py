"""Tables and JSON Lines in which each record is a document: a text, and the rest its metadata."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import (
    MAX_TEXT_CHUNK_BYTES,
    iter_text_lines,
    iter_utf8_chunks,
    normalize_field,
)
from app.formats.formulas import ESCAPED_FORMULA
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.sheets import normalize_column_name
from app.formats.tables import find_column, iter_sheets, normalize_metadata_value
from app.formats.workbooks import MergedCell

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")
TEXT_COLUMNS = ("text", "full text", "content", "body", "sentence", "utterance", "transcript")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|N/A|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL)!)")
_SAMPLE_RECORDS = 200
_MIN_PROSE_WORDS = 4

# The line at which a record begins, and its fields.
Record = tuple[int, dict[str, str]]


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` or `sample` indicates JSON records or a table of texts."""
    if suffix in (".csv", ".xlsx", ".xlsm", *_JSON_SUFFIXES) or _JSON.match(sample):
        return True
    # A vertical file has tabs too, but no cell with several words.
    rows = [line.split("\t") for line in sample.split("\n", 100)[:100] if line.strip()]
    prose_row_count = sum(
        len(row) > 1 and any(cell.strip().count(" ") > 1 for cell in row) for row in rows
    )
    names = {normalize_column_name(name) for name in get_text_column_names(options)}
    has_text_header = any(
        len(row) > 1 and names & {normalize_column_name(cell.strip('"')) for cell in row}
        for row in rows[:5]
    )
    if suffix in TABLE_SUFFIXES:
        has_single_text_header = any(
            len(row) == 1 and normalize_column_name(row[0]) in names for row in rows[:5]
        )
        return prose_row_count > len(rows) / 4 or (
            (has_text_header or has_single_text_header)
            and not options.columns
            and "<s" not in sample
        )
    return suffix in ("", ".txt") and has_text_header and prose_row_count > len(rows) / 4


def get_text_column_names(options: ReaderOptions) -> Sequence[str]:
    """Return the accepted names of the text column: `options.text_column`, or `TEXT_COLUMNS`."""
    return [options.text_column] if options.text_column else TEXT_COLUMNS


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Yield raw text chunks with one document for each record of a JSON or table `file`."""
    is_json = _JSON.match(sample) or re.search(r"(?i)\.(nd)?jsonl?(\.(gz|bz2|xz))*$", name)
    record_groups = (
        [_iter_json_records(file, sample, options)]
        if is_json
        else _iter_sheet_records(file, options)
    )
    selected_columns: list[str] = []
    for chunk in build_text_chunks(
        _iter_documents(name, record_groups, options, selected_columns), is_wrapped=True
    ):
        chunk.context["text_column"] = selected_columns[0]
        yield chunk


def _iter_sheet_records(file: BinaryIO, options: ReaderOptions) -> Iterator[Iterator[Record]]:
    """Yield a record iterator per sheet. Raises `InvalidFileError` if one has no header."""
    for sheet in iter_sheets(file, options.encoding, get_text_column_names(options)):
        if any(len(name.split()) > 7 for name in sheet.columns) and not find_column(
            sheet.columns, *get_text_column_names(options)
        ):
            raise InvalidFileError(
                "The table has no header. Put a row of column names above it.", 1
            )
        yield (
            (line, dict(zip(sheet.columns, map(_unescape_formula, cells), strict=True)))
            for line, cells in sheet.rows
        )


def _unescape_formula(cell: str) -> str:
    """Remove the leading apostrophe that keeps a spreadsheet from evaluating `cell`."""
    return re.sub(ESCAPED_FORMULA, r"\1", cell) if cell[:1] == "'" else cell


def _iter_json_records(file: BinaryIO, sample: str, options: ReaderOptions) -> Iterator[Record]:
    """Yield the flattened records of JSON Lines, or of one JSON array or object."""
    chunks = iter_utf8_chunks(file, options.encoding)
    # An array, or one object over several lines, has to be read whole.
    if re.match(r"\s*(?:\[|\{[ \t]*\n)", sample):
        if file.seek(0, 2) > MAX_TEXT_CHUNK_BYTES:
            max_megabytes = MAX_TEXT_CHUNK_BYTES // 10**6
            raise InvalidFileError(
                f"JSON may have {max_megabytes} MB at most. Save it as JSON Lines."
            )
        parsed_json = _parse_json(b"".join(chunks).decode(), 1)
        for record_number, record in enumerate(
            parsed_json if isinstance(parsed_json, list) else [parsed_json], 1
        ):
            yield record_number, _flatten_record(record, None)
        return
    for line, text in enumerate(iter_text_lines(chunks), 1):
        if not text.isspace():
            yield line, _flatten_record(_parse_json(text.rstrip(), line), line)


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _parse_json(text: str, line: int) -> Any:
    """Parse `text`, keeping numbers as strings. `line` is its first line, for error messages."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg} (character {error.colno})."
        raise InvalidFileError(message, line + error.lineno - 1) from None
    except RecursionError:
        raise InvalidFileError("The JSON nests too deeply.", line) from None


def _flatten_record(record: Any, line: int | None, prefix: str = "") -> dict[str, str]:
    """Return `record` as string fields with dotted keys, such as `user.name`.

    A list of strings is joined by line breaks. Other lists are serialized as JSON.
    """
    if not isinstance(record, dict):
        raise InvalidFileError('Each record must be an object, such as {"text": "…"}.', line)
    fields = {}
    for key, value in record.items():
        if isinstance(value, str):
            fields[prefix + key] = value
        elif isinstance(value, dict) and prefix.count(".") < 5:
            fields |= _flatten_record(value, line, f"{prefix}{key}.")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            fields[prefix + key] = "\n".join(value)
        else:
            fields[prefix + key] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return fields


def _iter_documents(
    name: str,
    record_groups: Iterable[Iterator[Record]],
    options: ReaderOptions,
    selected_columns: list[str],
) -> Iterator[RawDocument]:
    """Yield a document per record, and append each sheet's text column to `selected_columns`.

    A sheet with no text column, such as a legend, is skipped. If all are, the first error is
    raised.
    """
    errors: list[InvalidFileError] = []
    for records in record_groups:
        if not (sample_records := list(islice(records, _SAMPLE_RECORDS))):
            continue
        try:
            column = _select_text_column(
                [fields for _, fields in sample_records], options, allow_guess=not selected_columns
            )
        except InvalidFileError as error:
            errors.append(error)
            continue
        selected_columns.append(column)
        name_prefix = name if len(selected_columns) == 1 else f"{name}:{len(selected_columns)}"
        id_column = find_column(
            list(sample_records[0][1]), "id", "doc id", "document id", "text id"
        )
        for line, fields in chain(sample_records, records):
            if (text := fields.pop(column, None)) is None:
                raise InvalidFileError(
                    f"This record has no {column!r}. Add it, or remove the record.", line
                )
            if isinstance(text, MergedCell):
                text = text.value
            if _SPREADSHEET_ERROR.fullmatch(text):
                raise InvalidFileError(
                    f"The cell in column {column!r} holds the error {text}. Correct it.", line
                )
            metadata = {
                normalize_field(key): normalized_value
                for key, value in fields.items()
                if (normalized_value := normalize_metadata_value(value))
            }
            title = metadata.get(id_column or "") or f"{name_prefix}:{line}"
            yield RawDocument(
                title, metadata, [text.replace("\r\n", "\n").encode(errors="replace")]
            )
    if errors and not selected_columns:
        raise errors[0]


def _select_text_column(
    records: list[dict[str, str]], options: ReaderOptions, allow_guess: bool
) -> str:
    """Return `options.text_column`, `text`, or else the only plausible text column of `records`.

    With `allow_guess`, a column of prose qualifies under any name. Raises `InvalidFileError` if
    there is none or several.
    """
    columns = list(dict.fromkeys(chain.from_iterable(records)))
    word_counts = dict.fromkeys(columns, 0)
    for record in records:
        for column, value in record.items():
            word_counts[column] += len(value.split())
    named_column = find_column(columns, options.text_column or "text")
    # In some tables, `text` holds the name of the text.
    if named_column and (
        options.text_column
        or word_counts[named_column] * _MIN_PROSE_WORDS >= max(word_counts.values())
    ):
        return named_column
    prose_columns = [
        column for column in columns if word_counts[column] >= _MIN_PROSE_WORDS * len(records)
    ]
    conventional_columns = [
        column for column in prose_columns or columns if find_column([column], *TEXT_COLUMNS)
    ]
    for candidates in (
        () if options.text_column else (conventional_columns, prose_columns if allow_guess else [])
    ):
        if len(candidates) == 1:
            return candidates[0]
    column_list = ", ".join(repr(column[:40]) for column in columns[:30])
    if options.text_column:
        raise InvalidFileError(
            f"There is no column {options.text_column!r}. The columns are {column_list}."
        )
    raise InvalidFileError(
        f"It is not clear which column holds the text. Name one of {column_list} with the text "
        "column option."
    )
