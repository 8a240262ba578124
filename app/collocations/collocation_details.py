"""One collocation: its citation form, the profile of its forms, and good examples."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import CollocateItem, describe_selection
from app.collocations.selection import CandidateSelection, select_candidates
from app.concordance.concordances import ConcordanceLine, read_lines
from app.concordance.hits import PairQuery as PairQuery
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import MeasureName
from app.core.results import ResultModel, TabularResult
from app.corpora.corpus_view import CorpusView, Provenance, open_corpus
from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.corpus import CorpusIndex
from app.index.examples import MAX_DIVERSE_EXAMPLES, select_good_examples
from app.index.function_words import find_function_words
from app.index.passages import render_plain_text
from app.index.surface_forms import AttributeNormalizer
from app.index.usage import TRAITS, get_usage_flags
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts
from app.runtime.errors import NotFoundError

MAX_SURFACE_FORMS, MAX_WORD_FORMS = 8, 5
MAX_SURFACE_FORM_TOKENS = 7

_NOUNS, _VERB = [UPOS.index("NOUN"), UPOS.index("PROPN")], UPOS.index("VERB")
_TRAIT_POS_CODES = {"plural": _NOUNS, "bare": _NOUNS, "definite": _NOUNS, "passive": [_VERB]}


class CollocationQuery(PairQuery):
    measure: MeasureName | None = None
    examples: Annotated[int, Field(ge=1, le=MAX_DIVERSE_EXAMPLES)] = 6


class FormFrequency(ResultModel):
    text: str
    f: int
    share: float = Field(description="Of the pair's instances.")


class TraitFrequency(FormFrequency):
    word: str
    usual: float = Field(description="The share among all the word's tokens.")


class CollocationProfile(ResultModel):
    wordings: list[FormFrequency] = Field(description="From the pair's first word to its last.")
    node_forms: list[FormFrequency]
    collocate_forms: list[FormFrequency]
    traits: list[TraitFrequency]


class CollocationDetail(Provenance, TabularResult):
    node: str
    pos: str | None
    candidates: int
    item: CollocateItem
    profile: CollocationProfile
    examples: list[ConcordanceLine]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include={*Provenance.model_fields, "node"})
        pair = provenance | self.item.model_dump(include={"collocate", "relation", "citation"})
        return (
            pair | {"example": example.text, "document": example.document.name}
            for example in self.examples
        )


def find_candidate(corpus: CorpusView, query: PairQuery) -> CandidateSelection:
    """Return a selection of the most frequent candidate that matches `query`.

    Raises `NotFoundError` if none matches.
    """
    query = query.apply_corrections(corpus)
    node_counts = ScoredCounts.from_corpus(
        corpus, query.node, query.pos, query.context, query.layer, query.relation
    )
    candidates, layer = node_counts.candidates, node_counts.layer
    terms = corpus.index.find_node(layer, query.collocate, query.collocate_pos).terms
    rows = np.flatnonzero(
        np.isin(candidates.collocates, terms) & node_counts.get_label_mask(**vars(query.label))
    )
    if not len(rows):
        raise NotFoundError(
            f"{query.node!r} and {query.collocate!r} do not occur together in this way. "
            "Choose a pair from the word's sketch."
        )
    return select_candidates(node_counts, rows[[candidates.f[rows].argmax()]])


def describe_collocation(
    app_context: AppContext, user: User, name: str, query: CollocationQuery
) -> CollocationDetail:
    """Return the scores, form profile and examples of the pair that `query` identifies."""
    corpus = open_corpus(app_context, user, name, query)
    selection = find_candidate(corpus, query)
    instances, node_counts = selection.get_instances(0), selection.node_counts
    example_instances = select_good_examples(corpus.index, instances, query.examples)
    return CollocationDetail(
        **corpus.provenance_fields,
        node=node_counts.word,
        pos=query.pos,
        candidates=len(node_counts.candidates),
        item=describe_selection(selection, [query.measure or corpus.info.defaults.measure])[0],
        profile=build_profile(corpus.index, instances),
        examples=read_lines(app_context, corpus, node_counts.layer, example_instances),
    )


def build_profile(index: CorpusIndex, instances: Instances) -> CollocationProfile:
    """Return the surface forms, word forms and traits of a pair's non-empty `instances`."""
    nodes, collocates = instances.nodes, instances.collocates
    starts, ends = np.minimum(nodes, collocates), np.maximum(nodes, collocates)
    function_words = find_function_words(index, starts, ends)
    for positions in (function_words.determiner, function_words.possessor, instances.markers):
        starts = np.where(positions >= 0, np.minimum(starts, positions), starts)
    is_short = ends - starts < MAX_SURFACE_FORM_TOKENS
    return CollocationProfile(
        wordings=_count_forms(
            index, starts[is_short], ends[is_short], len(nodes), MAX_SURFACE_FORMS
        ),
        node_forms=_count_forms(index, nodes, nodes, len(nodes), MAX_WORD_FORMS),
        collocate_forms=_count_forms(index, collocates, collocates, len(nodes), MAX_WORD_FORMS),
        traits=[*_iter_traits(index, nodes), *_iter_traits(index, collocates)],
    )


def _count_forms(
    index: CorpusIndex, starts: Array, ends: Array, total: int, limit: int
) -> list[FormFrequency]:
    """Return the `limit` most frequent forms of the spans, with their fractions of `total`."""
    # The first span of a group represents it, so sentence-initial spans are sorted last.
    order = np.argsort(index.layers["form"].column[starts] & 1, stable=True)
    starts, ends = starts[order], ends[order]
    group_ids, rows = AttributeNormalizer(index.layers["form"], ignore_case=True).group_spans(
        starts, ends
    )
    counts, forms = np.bincount(group_ids), []
    for group_id in np.argsort(-counts, stable=True)[:limit]:
        start, end, f = (
            int(starts[rows[group_id]]),
            int(ends[rows[group_id]]),
            int(counts[group_id]),
        )
        text = render_plain_text(index, start, end)
        text = text or index.layers["form"].texts[index.layers["form"].column[start] >> 1]
        forms.append(FormFrequency(text=text, f=f, share=f / total))
    return forms


def _iter_traits(index: CorpusIndex, positions: Array) -> Iterable[TraitFrequency]:
    """Yield the frequency at `positions` of each trait applicable to the word, such as plural."""
    layer = index.layers["lemma_pos"]
    usage_table, term = get_usage_flags(index, layer), int(layer.get_terms(positions[:1])[0])
    for trait, pos_codes in _TRAIT_POS_CODES.items():
        bit = TRAITS.index(trait)
        if usage_table.is_annotated[bit] and layer.upos[term] in pos_codes:
            f = np.count_nonzero(usage_table.flags[positions] >> bit & 1)
            yield TraitFrequency(
                text=trait,
                f=f,
                share=f / len(positions),
                word=layer.texts[term],
                usual=usage_table.term_rates[term, bit],
            )
