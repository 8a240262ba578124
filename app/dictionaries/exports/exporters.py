"""The table of export formats, and the use cases that load and export entries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from pydantic import AfterValidator, Field
from sqlalchemy.orm import undefer

from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import RequestModel, Text
from app.core.spreadsheets import XLSX_MEDIA_TYPE
from app.db.dictionaries import StoredEntry
from app.dictionaries.exports.dmlex import serialize_dmlex_json, serialize_dmlex_xml
from app.dictionaries.exports.edition import DictionaryEdition
from app.dictionaries.exports.ontolex import serialize_ontolex
from app.dictionaries.exports.tei import serialize_tei_lex0
from app.dictionaries.exports.workbook import serialize_xlsx
from app.dictionaries.history import build_entry, read_entry
from app.dictionaries.projects import ALPHABETICAL_ORDER, EntryFilter, find_dictionary
from app.runtime.errors import validate_choice


@dataclass(frozen=True)
class EntryExporter:
    label: str
    suffix: str
    media_type: str
    write: Callable[[DictionaryEdition], bytes]


FORMATS = {
    "dmlex-json": EntryExporter(
        "DMLex JSON", "dmlex.json", "application/json", serialize_dmlex_json
    ),
    "dmlex-xml": EntryExporter("DMLex XML", "dmlex.xml", "application/xml", serialize_dmlex_xml),
    "tei-lex0": EntryExporter("TEI Lex-0", "tei.xml", "application/tei+xml", serialize_tei_lex0),
    "ontolex": EntryExporter("OntoLex-FrAC", "ttl", "text/turtle", serialize_ontolex),
    "xlsx": EntryExporter("Excel", "xlsx", XLSX_MEDIA_TYPE, serialize_xlsx),
}


class EntryExportOptions(RequestModel):
    format: Annotated[
        Text, AfterValidator(lambda name: validate_choice("format", name, FORMATS))
    ] = Field("dmlex-json", description=", ".join(FORMATS))


class DictionaryExportQuery(EntryFilter, EntryExportOptions):
    pass


class ExportedEntryFile(NamedTuple):
    name: str
    media_type: str
    data: bytes


def load_dictionary_edition(
    app_context: AppContext, user: User, dictionary_name: str, entry_filter: EntryFilter
) -> DictionaryEdition:
    """Return the entries matching `entry_filter`, alphabetically and without withheld examples."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    statement = (
        sa.select(StoredEntry)
        .where(*entry_filter.build_conditions(dictionary))
        .order_by(*ALPHABETICAL_ORDER)
    )
    statement = statement.options(undefer(StoredEntry.parts)).execution_options(yield_per=100)
    with app_context.database.read() as session:
        entries = [build_entry(row).drop_withheld_examples() for row in session.scalars(statement)]
    return DictionaryEdition(dictionary_name, dictionary.language, entries)


def load_entry_edition(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    version: int | None = None,
) -> DictionaryEdition:
    """Return an edition of one entry at `version` (default: latest), without withheld examples."""
    language = find_dictionary(app_context, user, dictionary_name).language
    entry = read_entry(app_context, user, dictionary_name, entry_id, version)
    return DictionaryEdition(dictionary_name, language, [entry.drop_withheld_examples()])


def export_edition(edition: DictionaryEdition, options: EntryExportOptions) -> ExportedEntryFile:
    """Serialize `edition` in `options.format`, and return the file's name, media type and bytes."""
    exporter = FORMATS[options.format]
    stem = edition.entries[0].headword if len(edition.entries) == 1 else edition.title
    return ExportedEntryFile(
        f"{stem}.{exporter.suffix}", exporter.media_type, exporter.write(edition)
    )
