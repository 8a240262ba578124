"""The evidence that a pair needs to appear in a sketch if no minimum frequency is given."""

import numpy as np

from app.index.arrays import Array
from app.ranker.scoring import ScoredCounts

MIN_OBSERVED_EXPECTED_RATIO = 3
"""The minimum ratio of a pair's observed frequency to its expected frequency."""
LOG_LIKELIHOOD_PER_STEP = 10
"""The G² required for each step of the threshold above 1."""
MIN_SAMPLE_SIZE = 5000
"""For a lower n, neither the ratio nor G² is required."""
MISPARSE_RATIO = 8
"""A pair counts as a parse error if its words are this many times as frequent in another pair."""


def compute_default_threshold(node_frequency: int) -> int:
    """Return the default minimum pair frequency, which grows from 1 to 6 with `node_frequency`."""
    return (
        1
        if node_frequency < 60
        else 2
        if node_frequency < 400
        else 3
        if node_frequency < 2000
        else 4
        if node_frequency < 8000
        else 6
    )


def get_min_frequency(node_counts: ScoredCounts) -> int:
    """Return the node's `compute_default_threshold`, or the corpus's default if that is higher."""
    hit_count = len(node_counts.node.positions)
    return max(compute_default_threshold(hit_count), node_counts.corpus.info.defaults.min_frequency)


def get_evidence_mask(node_counts: ScoredCounts) -> Array:
    """Return a mask of the candidates to list by default: accepted ones, and attested ones."""
    mask = compute_attested_mask(
        node_counts, compute_default_threshold(len(node_counts.node.positions))
    )
    mask &= node_counts.candidates.f >= get_min_frequency(node_counts)
    return np.asarray(mask | (node_counts.verdicts > 0))


def compute_attested_mask(node_counts: ScoredCounts, threshold: int) -> Array:
    """Return a mask of the candidates with enough frequency and association for `threshold`.

    A `threshold` of 1 sets no minimum for f or G², only for the observed/expected ratio. A
    relation's own `threshold` multiplies that ratio and each step above 1.
    """
    candidates, labels = node_counts.candidates, node_counts.context.labels
    factors, is_plain_directed = np.ones(len(labels)), np.zeros(len(labels), bool)
    if threshold > 1 and node_counts.context_name == "syntactic":
        relations = node_counts.corpus.relations
        factors = labels.map_field("relation", lambda name: relations[name].threshold, float)
        is_plain_directed = labels.map_field("relation", lambda name: not relations[name].symmetric)
        is_plain_directed &= labels.get_mask(preposition=None)
    rows = np.flatnonzero(candidates.f >= 1 + (threshold - 1) * factors[candidates.labels])
    signatures, factor = node_counts.signatures.take_rows(rows), factors[candidates.labels[rows]]
    is_significant = candidates.f[rows] >= MIN_OBSERVED_EXPECTED_RATIO * factor * signatures.e11
    is_significant &= node_counts.compute_scores(
        "log_likelihood", rows
    ) >= LOG_LIKELIHOOD_PER_STEP * factor * (threshold - 1)
    is_attested = np.zeros(len(candidates), bool)
    is_attested[rows] = is_significant | (candidates.n[rows] < MIN_SAMPLE_SIZE)
    is_attested[
        _find_misparsed_rows(node_counts, rows[is_plain_directed[candidates.labels[rows]]])
    ] = False
    return is_attested


def _find_misparsed_rows(node_counts: ScoredCounts, rows: Array) -> Array:
    """Return the `rows` whose collocate lemma is `MISPARSE_RATIO` times as frequent in another.

    Examples are *Ziel* as the subject of *erreichen*, and *room temperature* with *room* as a verb.
    """
    f, terms = node_counts.candidates.f[rows], node_counts.candidates.collocates[rows]
    if node_counts.layer.name == "lemma_pos":
        layers = node_counts.corpus.index.full_corpus.layers
        postings, starts = layers["lemma_pos"].posting_lists
        terms = layers["lemma"].get_terms(postings[starts[terms]])
    lemma_indices = np.unique(terms, return_inverse=True)[1]
    max_frequencies = np.zeros(len(rows), np.int64)
    np.maximum.at(max_frequencies, lemma_indices, f)
    return np.asarray(rows[f * MISPARSE_RATIO <= max_frequencies[lemma_indices]])
