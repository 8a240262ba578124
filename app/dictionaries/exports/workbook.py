"""An Excel workbook with a sheet each for entries, senses, collocations and examples."""

import io
from collections.abc import Iterator
from typing import Any

from app.core.spreadsheets import Sheet, write_workbook
from app.dictionaries.content import (
    CollocationEvidence,
    CollocationKey,
    DictionaryEntry,
    EntrySource,
)
from app.dictionaries.exports.edition import DictionaryEdition

_COLUMN_WIDTHS = {"form": 28, "collocation": 28, "section": 30, "example": 80, "definition": 50}
_DEFAULT_COLUMN_WIDTH = 14
_SHEET_NAMES = ("Collocations", "Examples", "Senses", "Entries")


def serialize_xlsx(edition: DictionaryEdition) -> bytes:
    headers: dict[str, list[str]] = {}
    rows: dict[str, list[list[Any]]] = {name: [] for name in _SHEET_NAMES}
    for entry in edition.entries:
        for name, row in _iter_sheet_rows(entry):
            headers.setdefault(name, list(row))
            rows[name].append(
                [", ".join(value) if isinstance(value, list) else value for value in row.values()]
            )
    sheets = {}
    for name in _SHEET_NAMES:
        header = headers.get(name, [])
        widths = [_COLUMN_WIDTHS.get(column, _DEFAULT_COLUMN_WIDTH) for column in header]
        sheets[name] = Sheet(header, rows[name], widths, frozen_column_count=1)
    write_workbook(file := io.BytesIO(), sheets, edition.title)
    return file.getvalue()


def _iter_sheet_rows(entry: DictionaryEntry) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (sheet name, row) for the entry and each of its senses, collocations and examples."""
    headword_columns = {"headword": entry.headword, "pos": entry.pos}
    status_columns = _get_attributes(entry, "status", "automatic")
    yield (
        "Entries",
        headword_columns
        | status_columns
        | _get_attributes(entry, "form", "assignee", "labels", "note", "version"),
    )
    for number, sense in enumerate(entry.senses, 1):
        sense_columns = headword_columns | {"sense": number}
        yield (
            "Senses",
            sense_columns | _get_attributes(sense, "indicator", "definition", "labels", "note"),
        )
        for section, group, collocation in sense.iter_collocations():
            collocation_columns = sense_columns | {"collocation": collocation.form}
            group_columns = {
                "section": section.heading,
                "group": section.groups.index(group) + 1,
                "group_label": group.label,
            }
            key_columns = {
                f"collocate_{field}" if field == "pos" else field: getattr(collocation, field)
                for field in CollocationKey._fields
            }
            evidence_columns = {
                name: getattr(collocation.evidence, name, None)
                for name in CollocationEvidence.model_fields
            }
            note_columns = _get_attributes(collocation, "labels", "note")
            yield (
                "Collocations",
                collocation_columns
                | group_columns
                | note_columns
                | key_columns
                | evidence_columns
                | status_columns,
            )
            for example in collocation.examples:
                source = example.source
                example_columns = {"example": example.text, "source": source.reference}
                source_columns = _get_attributes(source, *EntrySource.model_fields, "position")
                yield (
                    "Examples",
                    collocation_columns
                    | example_columns
                    | source_columns
                    | {"adapted": example.adapted},
                )


def _get_attributes(part: object, *names: str) -> dict[str, Any]:
    return {name: getattr(part, name) for name in names}
