"""Extracts the candidates of many nodes, or of a whole corpus, into one table."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Annotated

import numpy as np
import polars as pl
import scipy
from pydantic import Field

from app.core.fields import ContextName, LayerName, PartOfSpeech, Slot
from app.core.results import DelimitedList, Natural, RequestModel, Text
from app.corpora.corpus_view import CorpusView
from app.corpora.revisions import read_corrections
from app.counting.candidate_frames import COUNT_COLUMNS, build_candidate_frame, build_word_columns
from app.counting.node_counts import resolve_pos_filter
from app.counting.pairs import PAIR_SCHEMA
from app.gold.rankings import CandidateTable
from app.index.arrays import Array
from app.index.candidates import Candidates, CooccurrenceContext, Label
from app.index.corpus import LAYERS, CorpusIndex, parse_window_span
from app.index.layers import NO_TERM, Layer, NodeTokens
from app.index.links import LinkContext
from app.index.pair_counts import iter_pair_counts
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError, validate_choice

MAX_CANDIDATES = 10_000_000

WordListField = Annotated[list[Text], DelimitedList, Field(max_length=200_000)]
ExtractionProgressCallback = Callable[[int, int], None]


class VocabularyFilter(RequestModel):
    """The words that are allowed as a candidate's node and collocate."""

    headwords: WordListField = Field(
        [], description="Empty takes every word, and each relation's base."
    )
    node_pos: PartOfSpeech | None = None
    collocates: WordListField = Field([], description="Empty allows every word.")
    collocate_pos: Annotated[list[PartOfSpeech], DelimitedList] = Field([], max_length=len(UPOS))
    node_slot: Slot | None = None


class ExtractionSettings(VocabularyFilter):
    context: ContextName = "syntactic"
    relation: Text | None = Field(None, description="`pp_verb_sentence` is Krenn's extraction.")
    layer: LayerName = "lemma_pos"
    node_layer: LayerName | None = Field(None, description="If it is not the collocates' `layer`.")
    min_frequency: Natural = 3


def validate_extraction(corpus: CorpusView, extraction: ExtractionSettings) -> None:
    """Raise `InvalidInputError` if a layer or relation is unknown, or does not fit the context."""
    is_linked = parse_window_span(extraction.context) is None and extraction.context != "sentence"
    for layer in (extraction.layer, extraction.node_layer or extraction.layer):
        validate_choice("layer", layer, LAYERS)
    if extraction.relation:
        validate_choice("relation", extraction.relation, corpus.relations)
    if (extraction.relation or extraction.node_slot) and extraction.context != "syntactic":
        raise InvalidInputError(
            f"A relation needs the context syntactic, not {extraction.context}."
        )
    if extraction.node_layer not in (None, extraction.layer) and not is_linked:
        raise InvalidInputError(
            "In windows and sentences both words are counted in the same layer."
        )


def extract_candidates(
    corpus: CorpusView, extraction: ExtractionSettings, report_progress: ExtractionProgressCallback
) -> CandidateTable:
    """Count the candidates in `corpus` that match `extraction`, and return them as a table.

    `report_progress` receives the numbers of finished and of all nodes. Raises `InvalidInputError`
    if there are more than `MAX_CANDIDATES`.
    """
    validate_extraction(corpus, extraction)
    index = corpus.index
    layers = {
        "node": index.get_layer(extraction.node_layer or extraction.layer),
        "collocate": index.get_layer(extraction.layer),
    }
    node_mask = _get_term_mask(
        layers["node"], extraction.headwords, [extraction.node_pos] if extraction.node_pos else []
    )
    collocate_mask = _get_term_mask(
        layers["collocate"], extraction.collocates, extraction.collocate_pos
    )
    context = corpus.get_context(extraction.context, extraction.relation)
    label_mask = np.array(
        [_is_label_selected(corpus, extraction, label) for label in context.labels], bool
    )

    term_batches, batches, unfiltered_count, candidate_count = [], [], 0, 0
    counted_batches = _iter_candidate_batches(
        index, context, label_mask, layers["node"], layers["collocate"], node_mask, report_progress
    )
    for terms, candidates in counted_batches:
        mask = node_mask[terms] & label_mask[candidates.labels]
        unfiltered_count += int(mask.sum())
        mask &= collocate_mask[candidates.collocates] & (candidates.f >= extraction.min_frequency)
        term_batches.append(terms[mask])
        batches.append(candidates.take_rows(mask))
        if (candidate_count := candidate_count + len(batches[-1])) > MAX_CANDIDATES:
            raise InvalidInputError(
                f"There are more than {MAX_CANDIDATES:,} candidates. Raise the minimum frequency, "
                "or name the headwords."
            )
    empty = np.empty(0, int)
    terms = np.concatenate([empty, *term_batches])
    candidates = Candidates(
        **{
            field.name: np.concatenate([empty, *(getattr(batch, field.name) for batch in batches)])
            for field in fields(Candidates)
        }
    )
    frame = build_candidate_frame(layers["collocate"], context.labels, candidates)
    frame = frame.with_columns(**build_word_columns("node", layers["node"], terms)).select(
        *PAIR_SCHEMA, *COUNT_COLUMNS
    )
    if parse_window_span(extraction.context):
        frame = frame.with_columns(node_frequency=pl.Series(layers["node"].frequencies[terms]))
    for (role, layer), role_terms in zip(
        layers.items(), (terms, candidates.collocates), strict=True
    ):
        if layer.name == "form":
            frame = frame.with_columns(
                find_most_frequent_lemmas(layer, index.get_layer("lemma"), role_terms).alias(
                    f"{role}_lemma"
                )
            )
    return CandidateTable(
        frame, unfiltered_count, read_corrections(corpus.app_context, corpus.info.id)
    )


def _get_term_mask(layer: Layer, words: list[str], parts_of_speech: list[str]) -> Array:
    """Return a mask of the terms that match `words` (empty: any) and `parts_of_speech`.

    A word that does not occur as typed matches its most frequent case variant.
    """
    allowed = np.isin(layer.upos, [UPOS.index(pos) for pos in resolve_pos_filter(parts_of_speech)])
    allowed[NO_TERM] = False
    if words:
        fold_case = layer.folding.fold_case
        is_listed = layer.series.is_in(words).to_numpy().copy()
        for word in set(words) - set(layer.series.filter(is_listed)):
            variants = (layer.texts[term] for term in layer.find_folded(word))
            key = fold_case(word)
            if spelling := next(
                (variant for variant in variants if fold_case(variant) == key), None
            ):
                is_listed[layer.find_terms(spelling)] = True
        allowed &= is_listed
    return allowed


def _is_label_selected(corpus: CorpusView, extraction: ExtractionSettings, label: Label) -> bool:
    if label.relation is None:
        return True
    slot = extraction.node_slot or (
        None if extraction.headwords else corpus.relations[label.relation].base
    )
    matches_slot = None in (slot, label.node_slot) or slot == label.node_slot
    return matches_slot and extraction.relation in (None, label.relation)


def _iter_candidate_batches(
    index: CorpusIndex,
    context: CooccurrenceContext,
    label_mask: Array,
    node_layer: Layer,
    layer: Layer,
    node_mask: Array,
    report_progress: ExtractionProgressCallback,
) -> Iterator[tuple[Array, Candidates]]:
    """Yield batches of candidates, each with the node term of every candidate."""
    terms = np.flatnonzero(node_mask & (node_layer.frequencies > 0))
    if isinstance(context, LinkContext) and node_layer is layer and len(terms) > len(layer) / 20:
        for fraction, pair_counts in iter_pair_counts(
            lambda: index, label_mask, layer=layer.name, links=context
        ):
            report_progress(int(fraction * len(terms)), len(terms))
            yield context.build_candidates(layer, *pair_counts)
        return
    for node_index, term in enumerate(terms[:, None]):
        if node_index % 2000 == 0:
            report_progress(node_index, len(terms))
        # Links within one lemma are not in the index, so no term of another layer is the node.
        candidates = context.count_candidates(
            layer,
            NodeTokens(node_layer.find_positions(term), term if node_layer is layer else term[:0]),
        )
        yield term.repeat(len(candidates)), candidates


def find_most_frequent_lemmas(forms: Layer, lemmas: Layer, terms: Array) -> pl.Series:
    """Return for each form in `terms` the most frequent lemma in a sample of 25 of its tokens."""
    distinct, inverse = np.unique(terms, return_inverse=True)
    starts, ends = forms.posting_starts[distinct], forms.posting_starts[distinct + 1]
    sample = forms.postings[np.linspace(starts, ends - 1, 25, axis=1).astype(np.int64)]
    modal_lemmas = (
        scipy.stats.mode(lemmas.get_terms(sample), axis=1).mode if len(terms) else distinct
    )
    return lemmas.series.gather(modal_lemmas[inverse].astype(np.int64))
