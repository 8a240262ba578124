"""Proposes headwords from a corpus: frequent words with many significant collocations."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from app.collocations.sketches import count_headword
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, PartOfSpeech
from app.core.results import TabularResult
from app.corpora.corpus_view import Provenance
from app.corpora.headwords import Headword
from app.db.dictionaries import StoredEntry
from app.dictionaries.draft_collocations import (
    ENTRY_LAYER,
    MIN_FREQUENCY,
    filter_significant_candidates,
    select_significant_rows,
)
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.projects import find_dictionary, open_source_corpus
from app.dictionaries.suggestions import SourceCorpusQuery
from app.index.corpus import CorpusIndex
from app.index.derived_tables import DerivedTables
from app.index.function_words import get_match_mask
from app.index.pair_counts import iter_pair_counts
from app.nlp.tokens import UPOS
from app.runtime.progress import report_progress

_WORD_PATTERN = r"^\pL[\pL\pM'’ -]*[\pL\pM]$|^\p{Lo}$"


class ProposalQuery(SourceCorpusQuery):
    pos: Annotated[list[PartOfSpeech], CommaSeparated] = Field(
        [], description="By default nouns, verbs and adjectives."
    )
    limit: Annotated[int, Field(ge=1, le=5000)] = 100


class HeadwordProposal(Headword):
    collocations: int = Field(description="Pairs with f ≥ 3 and G² ≥ 10.83.")
    score: float = Field(description="The geometric mean of frequency and collocations.")


class HeadwordProposals(Provenance, TabularResult):
    total: int
    items: list[HeadwordProposal]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (item.model_dump() | {"corpus": self.corpus} for item in self.items)


def propose_headwords(
    app_context: AppContext, user: User, dictionary_name: str, query: ProposalQuery
) -> HeadwordProposals:
    """Return the best `query.limit` of twice as many most frequent words not in the dictionary.

    The score is the geometric mean of a word's frequency and its number of significant
    collocations.
    """
    dictionary = find_dictionary(app_context, user, dictionary_name)
    corpus = open_source_corpus(app_context, user, dictionary, query.corpus, query)
    statement = sa.select(StoredEntry.headword, StoredEntry.pos).filter_by(
        dictionary_id=dictionary.id
    )
    with app_context.database.read() as session:
        rows = session.execute(statement).all()
    resolver = LemmaResolver.from_corpus(corpus)
    existing_headwords = {(resolver.resolve_headword(word, pos or None), pos) for word, pos in rows}
    layer = corpus.index.get_layer(ENTRY_LAYER)
    pos_ids = [UPOS.index(pos) for pos in query.pos or ("NOUN", "VERB", "ADJ")]
    is_eligible = np.isin(layer.upos, pos_ids) & get_match_mask(
        corpus.index.full_corpus.get_layer(ENTRY_LAYER), _WORD_PATTERN
    )
    terms = np.flatnonzero(is_eligible & (layer.frequencies >= MIN_FREQUENCY))
    terms = terms[np.argsort(-layer.frequencies[terms], stable=True)]
    words = ((term, layer.texts[term], UPOS[layer.upos[term]]) for term in map(int, terms))
    build_counts = partial(_count_significant_pairs, corpus.index)
    key, stage = ("richness", corpus.index.cache_key), "Counting every word's collocations"
    collocation_counts = corpus.index.derived_tables.get_list_tables(
        key, stage, build_counts, in_subprocess=True
    )["collocations"]
    items = []
    new_words = (item for item in words if existing_headwords.isdisjoint([item[1:], (item[1], "")]))
    for term, word, pos in islice(new_words, 2 * query.limit):
        collocation_count, f = int(collocation_counts[term]), int(layer.frequencies[term])
        if (
            collocation_count := collocation_count
            if collocation_count >= 0
            else len(select_significant_rows(count_headword(corpus, word, pos)))
        ):
            score = (f * collocation_count) ** 0.5
            items.append(
                HeadwordProposal(
                    word=word, pos=pos, frequency=f, collocations=collocation_count, score=score
                )
            )
    items = sorted(items, key=lambda item: -item.score)[: query.limit]
    return HeadwordProposals(**corpus.provenance_fields, total=len(items), items=items)


def _count_significant_pairs(index: CorpusIndex) -> DerivedTables:
    """Return each term's number of significant pairs, or -1 if it is in no relation."""
    layer, links = index.get_layer(ENTRY_LAYER), index.links["syntactic"]
    counts = np.full(len(layer), -1, np.int32)
    for fraction, pair_counts in iter_pair_counts(lambda: index, np.ones(len(links.labels), bool)):
        report_progress(fraction)
        nodes, candidates = links.build_candidates(layer, *pair_counts)
        # Each batch contains all pairs of its nodes.
        counts[nodes] = 0
        np.add.at(counts, nodes[filter_significant_candidates(layer, candidates)], 1)
    return {"collocations": counts}
