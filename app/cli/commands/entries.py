"""Commands that draft entries and export dictionaries."""

import sys
from typing import Annotated

import typer

from app.cli.terminal import CorpusArgument, PosOption, WordArgument, open_app_context, print_status
from app.runtime.errors import InvalidInputError
lazy from app.core.access import OPERATOR
lazy from app.corpora.corpus_view import NodeQuery
lazy from app.dictionaries.drafts import build_unsaved_draft
lazy from app.dictionaries.exports.edition import DictionaryEdition
lazy from app.dictionaries.exports.exporters import (
    EntryExportOptions,
    export_edition,
    load_dictionary_edition,
)
lazy from app.dictionaries.projects import EntryFilter

commands = typer.Typer()

ExportFormatOption = Annotated[
    str, typer.Option("--format", help="dmlex-json, dmlex-xml, tei-lex0, ontolex or xlsx.")
]


@commands.command("draft")
def print_draft(
    corpus: CorpusArgument,
    word: WordArgument,
    pos: PosOption = None,
    form: ExportFormatOption = "dmlex-json",
) -> None:
    """Draft a word's dictionary entry from the corpus's ranking. Nothing is saved."""

    query = NodeQuery.from_optional(node=word, pos=pos)
    edition = build_unsaved_draft(open_app_context(), OPERATOR, corpus, query)
    _write_export(edition, form)
    if not edition.entries[0].list_collocations():
        print_status(
            "No collocation is strong enough for a draft. `firthian sketch` shows weaker ones."
        )


@commands.command("export-dictionary")
def run_dictionary_export(
    dictionary: Annotated[str, typer.Argument(help="The dictionary's name.", show_default=False)],
    status: Annotated[str | None, typer.Option(help="Only such entries, as: finished.")] = None,
    form: ExportFormatOption = "dmlex-json",
) -> None:
    """Write a dictionary's entries to standard output."""

    entry_filter = EntryFilter.from_optional(status=status)
    _write_export(
        load_dictionary_edition(open_app_context(), OPERATOR, dictionary, entry_filter), form
    )


def _write_export(edition: DictionaryEdition, export_format: str) -> None:
    """Write `edition` to stdout in `export_format`. XLSX is refused on a terminal."""

    if export_format == "xlsx" and sys.stdout.isatty():
        raise InvalidInputError(
            "The xlsx format is binary. Redirect it to a file with: > entries.xlsx"
        )
    sys.stdout.buffer.write(export_edition(edition, EntryExportOptions(format=export_format)).data)
