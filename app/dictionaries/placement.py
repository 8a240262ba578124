"""Inserts new collocations into their relation's section, grouped by similar meaning."""

from collections.abc import Sequence

import numpy as np

from app.corpora.corpus_view import CorpusView
from app.dictionaries.content import CollocationKey, EntryCollocation, EntryGroup, EntrySection
from app.dictionaries.draft_collocations import ENTRY_LAYER
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.part_table import ROOT_ID, EntryPartTable
from app.index.layers import NO_TERM, Layer
from app.index.semantic_clusters import cluster_terms
from app.index.thesaurus import get_thesaurus
from app.nlp.tokens import UPOS


def insert_collocations(
    parts: EntryPartTable,
    corpus: CorpusView,
    headword: str,
    collocations: Sequence[EntryCollocation],
) -> None:
    """Add `collocations` to the first sense of `parts`, without moving existing parts."""
    sections: dict[tuple[str | None, str | None], list[EntryCollocation]] = {}
    for collocation in collocations:
        sections.setdefault((collocation.relation, collocation.node_slot), []).append(collocation)
    for (relation, slot), members in sections.items():
        heading = f"words near {headword}"
        if relation:
            heading = corpus.relations[relation].format_heading(slot, headword)  # type: ignore[arg-type]
        new_section = EntrySection(heading=heading, relation=relation, node_slot=slot)
        section_id = get_or_create_section(
            parts, parts.list_child_ids(ROOT_ID)[0], new_section, list(corpus.relations)
        )
        _add_to_meaning_groups(parts, corpus, section_id, members)


def get_or_create_section(
    parts: EntryPartTable, sense_id: str, section: EntrySection, relation_order: Sequence[str] = ()
) -> str:
    """Return the id of the sense's section that matches `section`.

    If there is none, insert `section` at its position in `relation_order`.
    """
    sections = {part_id: parts.fields_by_id[part_id] for part_id in parts.list_child_ids(sense_id)}
    for part_id, part_fields in sections.items():
        is_same_relation = (part_fields["relation"], part_fields["node_slot"]) == (
            section.relation,
            section.node_slot,
        )
        if is_same_relation and (section.relation or part_fields["heading"] == section.heading):
            return part_id
    ranks: dict[str | None, int] = {name: rank for rank, name in enumerate(relation_order)}
    section_rank = ranks.get(section.relation, len(relation_order))
    later_ids = (
        part_id
        for part_id, part_fields in sections.items()
        if ranks.get(part_fields["relation"], len(relation_order)) > section_rank
    )
    return parts.add_part(section, sense_id, next(later_ids, None))


def preload_thesaurus(corpus: CorpusView) -> None:
    """Load or build the thesaurus, which can take seconds, before a write transaction needs it."""
    get_thesaurus(corpus.index.full_corpus)


def _add_to_meaning_groups(
    parts: EntryPartTable, corpus: CorpusView, section_id: str, collocations: list[EntryCollocation]
) -> None:
    """Add each collocation to the first group with a similar word and the same preposition.

    A collocation with no such group starts a new one.
    """
    keys, layer = parts.get_collocation_keys(), corpus.index.get_layer(ENTRY_LAYER)
    existing_members = [
        (group_id, keys[part_id])
        for group_id in parts.list_child_ids(section_id)
        for part_id in parts.list_child_ids(group_id)
    ]
    all_keys = [key for _, key in existing_members] + [
        CollocationKey.from_candidate(collocation) for collocation in collocations
    ]
    if existing_members:
        all_keys = list(map(LemmaResolver.from_corpus(corpus).resolve_key, all_keys))
    terms = [_find_collocate_term(layer, key) for key in all_keys]
    cluster_ids = cluster_terms(corpus.index, np.array(terms))
    meanings = [
        (cluster_ids[index] or -index, key.preposition) for index, key in enumerate(all_keys)
    ]
    group_ids = {
        meanings[index]: group_id
        for index, (group_id, _) in reversed(list(enumerate(existing_members)))
    }
    for meaning, collocation in zip(meanings[len(existing_members) :], collocations, strict=True):
        if meaning not in group_ids:
            group_ids[meaning] = parts.add_part(EntryGroup(), section_id)
        parts.add_part(collocation, group_ids[meaning])


def _find_collocate_term(layer: Layer, key: CollocationKey) -> int:
    """Return the term id of the key's collocate, or NO_TERM if `layer` lacks it."""
    terms = layer.find_terms(key.collocate).tolist()
    return next((term for term in terms if UPOS[layer.upos[term]] == key.pos), NO_TERM)
