"""Builds the ranker's features for saved lists and for a node's counted candidates."""

import tempfile
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from app.corpora.corpus_view import CorpusView
from app.counting.candidate_frames import build_label_columns, build_word_columns, find_row_indices
from app.counting.node_counts import NodeCounts
from app.counting.pairs import hash_texts
from app.gold.extraction import ExtractionSettings, find_most_frequent_lemmas
from app.gold.rankings import CandidateTable
from app.index.arrays import Array
from app.index.candidates import CooccurrenceContext, Label, LabelTable
from app.index.corpus import CorpusIndex
from app.index.evidence import CandidatePairs
from app.index.layers import NO_TERM, Layer
from app.index.thesaurus import get_thesaurus
from app.ranker.corpus_features import extract_corpus_features
from app.runtime.progress import report_progress
from app.stats.learning.features import FeatureMatrix, concatenate_features, extract_table_features
from app.stats.sampling_hashes import HashArray, combine_hashes

FEATURE_BATCH_ROWS = 30_000

_LABEL_COLUMNS = list(Label.__annotations__)
_ROLES = ("node", "collocate")


@dataclass(frozen=True)
class CorpusSource:
    """The corpus that candidates come from, and the settings that extracted them."""

    corpus: CorpusView
    extraction: ExtractionSettings

    @property
    def layer(self) -> str:
        """The name of the layer in which both words of a pair are looked up."""
        extraction = self.extraction
        return extraction.layer if extraction.node_layer in (None, extraction.layer) else "lemma"


@dataclass(frozen=True)
class GroupedFeatures:
    """Candidates' features, with the cross-validation group of each.

    One judgement can cover all candidates with the same two lemmas, in either order and in any
    relation. They share a group, so that none is scored by a model that saw another's label.
    """

    features: FeatureMatrix
    groups: HashArray

    def take_rows(self, rows: Array) -> GroupedFeatures:
        return GroupedFeatures(self.features.take_rows(rows), self.groups[rows])


class LocatedCandidates(NamedTuple):
    """Candidates as term ids of a corpus index."""

    corpus_index: CorpusIndex
    layer: Layer
    context: CooccurrenceContext
    pairs: CandidatePairs


def build_table_features(
    candidate_table: CandidateTable, source: CorpusSource | None
) -> GroupedFeatures:
    """Return the features of every candidate. Without `source`, they come from the table alone."""
    groups = _hash_unordered_pairs(*_get_lemma_columns(candidate_table.frame))
    if source is None:
        signatures = candidate_table.signatures.take_rows(np.arange(len(candidate_table)))
        return GroupedFeatures(
            extract_table_features(signatures, *_format_pair_words(candidate_table.frame)), groups
        )

    def build_batch_features(rows: Array) -> FeatureMatrix:
        return extract_corpus_features(
            *locate_table_candidates(candidate_table.take_rows(rows), source),
            candidate_table.signatures.take_rows(rows),
        )

    if len(candidate_table) <= FEATURE_BATCH_ROWS:
        return GroupedFeatures(build_batch_features(np.arange(len(candidate_table))), groups)
    # The values of a long list go to a mapped file, which the system need not keep in memory.
    with tempfile.TemporaryFile(dir=source.corpus.app_context.settings.home) as file:
        batches = []
        for start in range(0, len(candidate_table), FEATURE_BATCH_ROWS):
            report_progress(0.8 * start / len(candidate_table))
            batch = build_batch_features(
                np.arange(start, min(start + FEATURE_BATCH_ROWS, len(candidate_table)))
            )
            batch.values.tofile(file)
            batches.append(replace(batch, values=np.empty(0, np.float32)))
        values = np.asarray(np.memmap(file, np.float32, "r")).reshape(len(candidate_table), -1)
    return GroupedFeatures(replace(concatenate_features(batches), values=values), groups)


def locate_table_candidates(
    candidate_table: CandidateTable, source: CorpusSource
) -> LocatedCandidates:
    """Look up the words and labels of `candidate_table` in the corpus of `source`."""
    frame, index, extraction = candidate_table.frame, source.corpus.index, source.extraction
    layer, is_mixed = (
        index.get_layer(source.layer),
        extraction.node_layer not in (None, extraction.layer),
    )
    words = _get_lemma_columns(frame) if is_mixed else [frame[role] for role in _ROLES]
    context = source.corpus.get_context(extraction.context, extraction.relation)
    label_frame = pl.DataFrame(build_label_columns(context.labels, np.arange(len(context.labels))))
    label_indices = find_row_indices(frame.select(_LABEL_COLUMNS), label_frame)
    nodes, collocates = (
        _find_term_ids(layer, texts, frame[f"{role}_pos"])
        for role, texts in zip(_ROLES, words, strict=True)
    )
    # The list may predate this revision. A pair whose label no longer exists gets no evidence.
    nodes = np.where(label_indices < 0, NO_TERM, nodes)
    pairs = CandidatePairs(
        nodes,
        label_indices,
        collocates,
        _get_reversed_mask(source.corpus, context.labels)[label_indices],
    )
    return LocatedCandidates(index, layer, context, pairs)


def locate_node_candidates(node_counts: NodeCounts, rows: Array) -> LocatedCandidates:
    """Return the candidates `rows` of `node_counts` as pairs of term ids."""
    candidates, terms = node_counts.candidates.take_rows(rows), node_counts.node.terms
    # Without a part of speech the node is several terms: each row takes the likeliest.
    cooccurrence_counts = get_thesaurus(node_counts.corpus.index, node_counts.layer.name).pairs[
        terms
    ]
    nodes = terms[cooccurrence_counts[:, candidates.collocates].toarray().argmax(axis=0)]
    is_reversed = _get_reversed_mask(node_counts.corpus, node_counts.context.labels)[
        candidates.labels
    ]
    pairs = CandidatePairs(
        nodes, candidates.labels, candidates.collocates, is_reversed, node_counts.node.positions
    )
    return LocatedCandidates(
        node_counts.corpus.index, node_counts.layer, node_counts.context, pairs
    )


def build_node_features(
    node_counts: NodeCounts, rows: Array, *, with_evidence: bool = True
) -> GroupedFeatures:
    """Return the features of the candidates `rows` of `node_counts`.

    Without `with_evidence`, the features that need a pair's instances are unknown.
    """
    index, layer, context, pairs = locate_node_candidates(node_counts, rows)
    signatures = node_counts.signatures.take_rows(rows)
    features = extract_corpus_features(
        index, layer, context, pairs, signatures, with_evidence=with_evidence
    )
    lemmas = (
        find_most_frequent_lemmas(layer, index.get_layer("lemma"), terms)
        if layer.name == "form"
        else layer.series.gather(terms)
        for terms in (pairs.nodes, pairs.collocates)
    )
    return GroupedFeatures(features, _hash_unordered_pairs(*lemmas))


def _get_lemma_columns(frame: pl.DataFrame) -> list[pl.Series]:
    return [frame.get_column(f"{role}_lemma", default=frame[role]) for role in _ROLES]


def _hash_unordered_pairs(nodes: pl.Series, collocates: pl.Series) -> HashArray:
    word_hashes = hash_texts(nodes), hash_texts(collocates)
    return combine_hashes(np.minimum(*word_hashes), np.maximum(*word_hashes))


def _format_pair_words(frame: pl.DataFrame) -> tuple[list[str], list[str], list[str] | None]:
    """Return the nodes and collocates, each noun with its preposition, and the kinds of pair.

    The kinds are None if all pairs have the same relation, slot and parts of speech.
    """
    prefix = pl.col("preposition") + pl.when("fused").then(pl.lit("+ ")).otherwise(pl.lit(" "))
    is_head = pl.col("node_slot").eq_missing("head")
    nodes, collocates, kinds = frame.select(
        node=pl.when(~is_head).then(prefix).fill_null("") + pl.col("node"),
        collocate=pl.when(is_head).then(prefix).fill_null("") + pl.col("collocate"),
        kind=pl.concat_str(
            "relation", "node_slot", "node_pos", "collocate_pos", separator=" ", ignore_nulls=True
        ),
    )
    return nodes.to_list(), collocates.to_list(), kinds.to_list() if kinds.n_unique() > 1 else None


def _find_term_ids(layer: Layer, texts: pl.Series, pos_tags: pl.Series) -> Array:
    """Return the term id of each of `texts` in `layer`, or `NO_TERM`."""
    matching_terms = np.flatnonzero(layer.series.is_in(texts.unique().implode()))
    term_frame = pl.DataFrame(build_word_columns("word", layer, matching_terms))
    query_frame = pl.DataFrame({"word": texts, "word_pos": pos_tags})
    rows = find_row_indices(
        query_frame if layer.name == "lemma_pos" else query_frame.select("word"), term_frame
    )
    return np.append(matching_terms, NO_TERM)[rows]


def _get_reversed_mask(corpus: CorpusView, labels: LabelTable) -> Array:
    """Return for each label, and last for an unknown one, whether the collocate is the base."""
    is_base_head = labels.map_field(
        "relation", lambda name: name and corpus.relations[name].base == "head"
    )
    heads, dependents = (labels.get_mask(node_slot=slot) for slot in ("head", "dependent"))
    return np.append(np.where(is_base_head, dependents, heads), False)
