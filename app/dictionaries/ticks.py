"""Ticking a candidate adds it to its headword's entry and records a positive judgement."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sqlalchemy.orm import undefer

from app.concordance.hits import CandidateHitQuery, find_candidate_instances
from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.fields import MeasureName
from app.core.results import Natural, RequestModel, ResultModel, Text
from app.corpora.catalog import CorpusInfo
from app.corpora.corpus_view import CorpusView
from app.corpora.revisions import read_corrections
from app.counting.pairs import PairRequest
from app.db.dictionaries import StoredEntry
from app.dictionaries.content import CollocationKey, DictionaryEntry, EntryCollocation
from app.dictionaries.draft_collocations import (
    ENTRY_LAYER,
    build_collocation_keys,
    build_collocations,
)
from app.dictionaries.headword_lists import (
    HeadwordListItem,
    get_or_create_entry,
    open_resolver,
    select_entries,
)
from app.dictionaries.history import BaseVersion, EntryEdit, build_entry, open_entry_edit
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.placement import insert_collocations, preload_thesaurus
from app.dictionaries.projects import (
    DictionaryInfo,
    find_dictionary,
    find_source_corpus,
    open_source_corpus,
)
from app.gold import judgements
from app.gold.inline_judgements import InlineJudgement, find_working_gold, judge_corpus_pair
from app.index.arrays import Array
from app.index.layers import Layer
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts
from app.runtime.errors import NotFoundError


class TickRequest(CandidateHitQuery):
    """A candidate, identified by the parameters of its `lines` URL."""

    corpus: Text | None = Field(None, description="By default the dictionary's own.")
    measure: MeasureName | None = Field(None, description="Whose score the entry keeps.")
    entry: Natural | None = Field(None, description="Selects among several entries of the node.")


class TickQuery(RequestModel):
    node: Annotated[list[Text], Field(max_length=1000)]
    corpus: Text | None = Field(None, description="Whose lemma corrections apply to the pairs.")


class TickedCollocation(ResultModel):
    entry: int
    version: int
    part: str
    pair: PairRequest


class TickList(ResultModel):
    total: int
    items: list[TickedCollocation]


@dataclass(frozen=True)
class _TickTarget:
    """A candidate resolved in its corpus, and the entry that it belongs to."""

    corpus: CorpusView
    resolver: LemmaResolver
    pair: PairRequest
    collocation: EntryCollocation
    dictionary: DictionaryInfo
    entry_id: int

    def find_part_ids(self, edit: EntryEdit) -> list[str]:
        """Return the ids of the entry's parts for this collocation, removed or not."""
        key, stored_keys = (
            CollocationKey.from_candidate(self.collocation),
            edit.parts.get_collocation_keys().items(),
        )
        return [
            part_id
            for part_id, stored_key in stored_keys
            if self.resolver.resolve_key(stored_key) == key
        ]

    def add_collocation_part(self, edit: EntryEdit) -> None:
        insert_collocations(edit.parts, self.corpus, self.pair.node, [self.collocation])
        edit.record_source_corpus(self.corpus)


def tick_collocation(
    app_context: AppContext, user: User, dictionary_name: str, request: TickRequest
) -> TickedCollocation:
    """Add the candidate to its entry, creating the entry if needed, and judge it positive.

    A removed collocation is restored with its edits. An existing positive judgement is not
    replaced.
    """
    target = _find_target(app_context, user, dictionary_name, request)
    corpus, pair = target.corpus, target.pair
    with open_entry_edit(app_context, user, target.dictionary, target.entry_id) as edit:
        edit.summary = f"Ticked “{target.collocation.form}”"
        if not _restore_collocation(edit, target.find_part_ids(edit)):
            target.add_collocation_part(edit)
    if not _find_positive_judgement(app_context, user, corpus.info, pair):
        judge_corpus_pair(
            app_context, user, corpus.info.name, InlineJudgement(**dict(pair), accepted=True)
        )
    part_ids = target.find_part_ids(edit)
    return next(
        ticked
        for ticked in _list_ticked_collocations(edit.entry, target.resolver)
        if ticked.part in part_ids
    )


def discard_suggestion(
    app_context: AppContext, user: User, dictionary_name: str, request: TickRequest
) -> DictionaryEntry:
    """Store the candidate as a removed part, which is neither suggested nor drafted again."""
    target = _find_target(app_context, user, dictionary_name, request)
    with open_entry_edit(app_context, user, target.dictionary, target.entry_id) as edit:
        if not target.find_part_ids(edit):
            target.add_collocation_part(edit)
            [part_id] = target.find_part_ids(edit)
            edit.parts.fields_by_id[part_id]["removed"] = True
            edit.summary = f"Dismissed “{target.collocation.form}”"
    return edit.entry


def untick_collocation(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    base_version: BaseVersion,
) -> DictionaryEntry:
    """Remove a collocation, and retract the judgement that the user's tick recorded."""
    entry, collocation = _remove_collocation(
        app_context, user, dictionary_name, entry_id, part_id, base_version, "Unticked"
    )
    if corpus := find_source_corpus(app_context, user, dictionary_name, collocation):
        # It may have been ticked in a window, where it had no relation, or before a correction.
        keys = (
            CollocationKey.from_candidate(collocation),
            CollocationKey(collocation.collocate, collocation.pos, None, None, None, None),
        )
        resolvers = LemmaResolver(), LemmaResolver(read_corrections(app_context, corpus.id))
        for pair in {_resolve_pair(resolver, entry, key) for resolver in resolvers for key in keys}:
            judgement = _find_positive_judgement(app_context, user, corpus, pair)
            if judgement and judgement.draw == "picked":
                judgements.undo_judgement(app_context, user, judgement.id)
    return entry


def reject_collocation(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    base_version: BaseVersion,
) -> DictionaryEntry:
    """Remove a collocation, and record a negative judgement of it."""
    entry, collocation = _remove_collocation(
        app_context, user, dictionary_name, entry_id, part_id, base_version, "Rejected"
    )
    if corpus := find_source_corpus(app_context, user, dictionary_name, collocation):
        resolver = LemmaResolver(read_corrections(app_context, corpus.id))
        pair = _resolve_pair(resolver, entry, CollocationKey.from_candidate(collocation))
        judge_corpus_pair(
            app_context, user, corpus.name, InlineJudgement(**dict(pair), accepted=False)
        )
    return entry


def list_ticks(
    app_context: AppContext, user: User, dictionary_name: str, query: TickQuery
) -> TickList:
    """Return the corpus-derived collocations in the entries of the headwords in `query.node`."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    resolver = open_resolver(app_context, user, dictionary, query.corpus)
    statement = select_entries(dictionary, resolver, query.node).options(undefer(StoredEntry.parts))
    with app_context.database.read() as session:
        entries = map(build_entry, session.scalars(statement))
        ticks = [
            ticked for entry in entries for ticked in _list_ticked_collocations(entry, resolver)
        ]
    items = [ticked for ticked in ticks if ticked.pair.node in query.node]
    return TickList(total=len(items), items=items)


def _find_target(
    app_context: AppContext, user: User, dictionary_name: str, request: TickRequest
) -> _TickTarget:
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    corpus = open_source_corpus(app_context, user, dictionary, request.corpus, request)
    pair, collocation = _find_collocation(corpus, request)
    resolver, headword = (
        LemmaResolver.from_corpus(corpus),
        HeadwordListItem(pair.node, pair.node_pos),
    )
    entry_id = get_or_create_entry(app_context, dictionary, resolver, headword, request.entry)
    return _TickTarget(corpus, resolver, pair, collocation, dictionary, entry_id)


def _find_collocation(
    corpus: CorpusView, request: TickRequest
) -> tuple[PairRequest, EntryCollocation]:
    """Return the pair to judge and collocation to store. A form maps to its most frequent lemma."""
    instances, layer = (
        find_candidate_instances(corpus, request),
        corpus.index.get_layer(ENTRY_LAYER),
    )
    not_found_error = NotFoundError(
        f"{request.node!r} and {request.collocate!r} are no such pair of lemmas here."
    )
    if not len(instances):
        raise not_found_error
    word, pos = _find_most_frequent_lemma(layer, instances.nodes)
    collocate, collocate_pos = _find_most_frequent_lemma(layer, instances.collocates)
    key = CollocationKey(
        collocate,
        collocate_pos,
        request.relation,
        request.node_slot,
        request.preposition,
        request.fused,
    )
    node_counts = ScoredCounts.from_corpus(
        corpus, word, pos, request.context, ENTRY_LAYER, request.relation
    )
    if (row := _find_collocate_rows(node_counts, key).get(key)) is None:
        raise not_found_error
    pair = _build_pair(word, pos, key)
    if key.relation is None and corpus.info.has_relations:
        node_counts, row = _find_dominant_relation(node_counts, row, key)
    [collocation] = build_collocations(node_counts, np.array([row]), request.measure)
    preload_thesaurus(corpus)
    return pair, collocation


def _remove_collocation(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    base_version: BaseVersion,
    summary_verb: str,
) -> tuple[DictionaryEntry, EntryCollocation]:
    """Mark a collocation as removed, and return the updated entry and the collocation."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    with open_entry_edit(app_context, user, dictionary, entry_id, base_version.version) as edit:
        part_fields = edit.get_active_part(part_id, "collocation")
        part_fields["removed"], edit.summary = (
            True,
            f"{summary_verb} {edit.parts.describe_part(part_id)}",
        )
    return edit.entry, EntryCollocation.model_validate(part_fields)


def _find_collocate_rows(
    node_counts: ScoredCounts, key: CollocationKey
) -> dict[CollocationKey, int]:
    """Map the keys of the collocate of `key`, in any relation, to their candidate rows."""
    rows = np.flatnonzero(
        np.isin(node_counts.candidates.collocates, node_counts.layer.find_terms(key.collocate))
    )
    keyed_rows = zip(build_collocation_keys(node_counts, rows), rows.tolist(), strict=True)
    return {row_key: row for row_key, row in keyed_rows if row_key.pos == key.pos}


def _find_dominant_relation(
    window_counts: ScoredCounts, row: int, key: CollocationKey
) -> tuple[ScoredCounts, int]:
    """Return the counts and row of the pair's most frequent relation, for a citation form.

    Return `window_counts` and `row` if no relation covers a third of the pair's instances.
    """
    syntactic_counts = ScoredCounts.from_corpus(
        window_counts.corpus, window_counts.word, window_counts.pos, "syntactic", ENTRY_LAYER
    )
    f = syntactic_counts.candidates.f
    best_row = max(
        _find_collocate_rows(syntactic_counts, key).values(),
        key=lambda index: int(f[index]),
        default=None,
    )
    if best_row is None or 3 * f[best_row] < window_counts.candidates.f[row]:
        return window_counts, row
    return syntactic_counts, best_row


def _find_positive_judgement(
    app_context: AppContext, user: User, corpus: CorpusInfo, pair: PairRequest
) -> judgements.JudgementInfo | None:
    """Return the user's latest judgement of `pair` if it is positive, else None.

    A tick must not replace the class of such a judgement.
    """
    if (gold := find_working_gold(app_context, user, corpus)) is None:
        return None
    query = judgements.JudgementHistoryQuery(word=pair.node, annotator=user.name, limit=0)
    user_judgements = judgements.list_judgements(app_context, user, gold.name, query).items
    latest = next(
        (judgement for judgement in user_judgements if judgement.pair == dict(pair)), None
    )
    return (
        latest
        if latest and latest.action == "judge" and latest.label in gold.positive_names
        else None
    )


def _restore_collocation(edit: EntryEdit, part_ids: list[str]) -> bool:
    """Restore the last of `part_ids` that has a visible parent, if all of them are removed.

    Return whether any of them is now visible.
    """
    parts = edit.parts
    if all(map(parts.is_removed, part_ids)):
        for part_id in [
            part_id
            for part_id in part_ids
            if not parts.is_removed(parts.fields_by_id[part_id]["parent"])
        ][-1:]:
            parts.fields_by_id[part_id]["removed"] = False
    return not all(map(parts.is_removed, part_ids))


def _find_most_frequent_lemma(layer: Layer, positions: Array) -> tuple[str, str]:
    """Return the most frequent (lemma, UPOS tag) at `positions`."""
    terms, counts = np.unique(layer.get_terms(positions), return_counts=True)
    term = int(terms[counts.argmax()])
    return layer.texts[term], UPOS[layer.upos[term]]


def _build_pair(word: str, pos: str | None, key: CollocationKey) -> PairRequest:
    fields: dict[str, Any] = key._asdict()
    return PairRequest(node=word, node_pos=pos, collocate_pos=fields.pop("pos"), **fields)


def _resolve_pair(
    resolver: LemmaResolver, entry: DictionaryEntry, key: CollocationKey
) -> PairRequest:
    lemma = resolver.resolve_headword(entry.headword, entry.pos)
    return _build_pair(lemma, entry.pos, resolver.resolve_key(key))


def _list_ticked_collocations(
    entry: DictionaryEntry, resolver: LemmaResolver
) -> list[TickedCollocation]:
    return [
        TickedCollocation(
            entry=entry.id,
            version=entry.version,
            part=collocation.id,
            pair=_resolve_pair(resolver, entry, CollocationKey.from_candidate(collocation)),
        )
        for collocation in entry.list_collocations()
        if collocation.evidence
    ]
