"""Suggests strong collocations that an entry lacks, or that are new since it was finished."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import undefer

from app.collocations.sketches import count_headword
from app.core.access import User
from app.core.app_context import AppContext
from app.core.paging import PageQuery
from app.core.results import ResultModel, TabularResult, Text
from app.corpora.corpus_view import CorpusQuery, CorpusView, Provenance
from app.db.dictionaries import StoredEntry
from app.dictionaries.content import CollocationKey, DictionaryEntry, EntryCollocation
from app.dictionaries.draft_collocations import (
    build_collocation_keys,
    find_new_collocations,
    select_accepted_rows,
    select_significant_rows,
)
from app.dictionaries.history import get_entry_row
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.part_table import EntryPartTable
from app.dictionaries.projects import (
    ALPHABETICAL_ORDER,
    DictionaryInfo,
    EmptyAsNone,
    EntryFilter,
    find_dictionary,
    open_source_corpus,
)
from app.ranker.scoring import ScoredCounts
from app.runtime.errors import ConflictError


class SourceCorpusQuery(CorpusQuery):
    corpus: Text | None = Field(None, description="By default the dictionary's own.")


class SuggestionQuery(SourceCorpusQuery, PageQuery):
    limit: Annotated[int, Field(ge=1, le=1000, description="Finished entries to look at.")] = 50


class EntrySuggestions(ResultModel):
    entry: int
    headword: str
    lemma: str = Field(description="The headword as this corpus counts it.")
    pos: EmptyAsNone
    finished_at: datetime | None
    collocations: list[EntryCollocation]


class SuggestionList(Provenance, TabularResult):
    total: int = Field(description="The entries that could be looked at.")
    items: list[EntrySuggestions] = Field(description="Those looked at that have something new.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        for item in self.items:
            headword_columns = {"headword": item.headword, "headword_pos": item.pos}
            for collocation in item.collocations:
                evidence = dict(collocation.evidence or {})
                yield (
                    headword_columns
                    | {"form": collocation.form}
                    | CollocationKey.from_candidate(collocation)._asdict()
                    | evidence
                )


def compute_suggestion_baseline(
    app_context: AppContext, user: User, dictionary: DictionaryInfo, entry: DictionaryEntry
) -> list[CollocationKey]:
    """Return keys of the entry's significant or accepted collocations in the dictionary corpus.

    Return [] if that corpus is deleted or empty.
    """
    try:
        corpus = open_source_corpus(app_context, user, dictionary)
    except ConflictError:
        return []
    lemma = LemmaResolver.from_corpus(corpus).resolve_headword(entry.headword, entry.pos)
    return _list_eligible_keys(count_headword(corpus, lemma, entry.pos))


def _list_eligible_keys(node_counts: ScoredCounts) -> list[CollocationKey]:
    return build_collocation_keys(
        node_counts,
        np.union1d(select_significant_rows(node_counts), select_accepted_rows(node_counts)),
    )


def find_entry_suggestions(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    query: SourceCorpusQuery,
) -> SuggestionList:
    """Return the strong collocations that one entry lacks, excluding its baseline once finished."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    with app_context.database.read() as session:
        row = get_entry_row(session, dictionary, entry_id)
    return _build_suggestions(
        open_source_corpus(app_context, user, dictionary, query.corpus, query), [row], 1
    )


def find_dictionary_suggestions(
    app_context: AppContext, user: User, dictionary_name: str, query: SuggestionQuery
) -> SuggestionList:
    """Return the suggestions for one page of the dictionary's finished entries."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    conditions = EntryFilter(status="finished").build_conditions(dictionary)
    statement = (
        sa.select(StoredEntry)
        .where(*conditions)
        .order_by(*ALPHABETICAL_ORDER)
        .options(undefer("*"))
    )
    with app_context.database.read() as session:
        total = session.scalars(sa.select(sa.func.count()).where(*conditions)).one()
        rows = session.scalars(query.paginate(statement)).all()
    return _build_suggestions(
        open_source_corpus(app_context, user, dictionary, query.corpus, query), rows, total
    )


def _build_suggestions(
    corpus: CorpusView, rows: Iterable[StoredEntry], total: int
) -> SuggestionList:
    """Return each entry's draft collocations, except present, removed and baseline ones."""
    items, resolver = [], LemmaResolver.from_corpus(corpus)
    for row in rows:
        baseline_keys = {resolver.resolve_key(CollocationKey._make(key)) for key in row.passed_over}
        lemma = resolver.resolve_headword(row.headword, row.pos or None)
        node_counts = count_headword(corpus, lemma, row.pos or None)
        if baseline_keys and baseline_keys.issuperset(_list_eligible_keys(node_counts)):
            continue
        if new_collocations := find_new_collocations(
            node_counts, EntryPartTable(row.parts, row.version), baseline_keys, example_count=1
        ):
            items.append(
                EntrySuggestions(
                    entry=row.id,
                    headword=row.headword,
                    lemma=lemma,
                    pos=row.pos,
                    finished_at=row.finished_at,
                    collocations=new_collocations,
                )
            )
    return SuggestionList(**corpus.provenance_fields, total=total, items=items)
