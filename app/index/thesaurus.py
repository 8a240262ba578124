"""Distributional similarity: two words are similar if they are typical of the same contexts.

A context is a relation with a collocate (Lin 1998) or, in a corpus without relations, a word up to
two positions to the left or right. Similarity is the dot product of two terms' context vectors. It
is computed on demand, through an inverted index from contexts to terms.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from app.index.arrays import CHUNK_SIZE, Array
from app.index.candidates import Label
from app.index.corpus import CorpusIndex
from app.index.derived_tables import DerivedTables
from app.index.layers import NO_TERM, Layer, partition_terms
from app.index.pair_counts import iter_pair_counts
from app.runtime.compiled import compile_kernel
from app.runtime.parallel import map_in_threads
from app.runtime.progress import report_progress

CONTEXTS_PER_TERM = 500
NEIGHBOURS = 10
MINIMUM_FREQUENCY = 3
"""Rarer terms have vectors, but are never returned as neighbours."""
MIN_SHARED_CONTEXTS = 2
DAMPING = 20
"""A vector of k contexts has the squared length k / (k + DAMPING). A plain cosine would make any
rare word that is only ever *made* a close neighbour of *decision*."""
SIDE_LABELS = [Label("before"), Label("after")]

_COUNTING_FRACTION = 0.5
"""The fraction of a build's time that is spent counting pairs."""


@dataclass(frozen=True)
class SimilarTerm:
    """`contexts` are the shared (label, collocate term) pairs that contribute most to `score`."""

    term: int
    score: float
    shared_count: int
    contexts: list[tuple[Label, int]]


def get_thesaurus(index: CorpusIndex, layer: str = "lemma_pos") -> ThesaurusIndex:
    """Return the thesaurus of `layer`, built on first use. A subcorpus uses the full corpus's."""
    return ThesaurusIndex(index.full_corpus, index.full_corpus.get_layer(layer))


def find_similar_terms(
    index: CorpusIndex, term: int, limit: int, layer: str = "lemma_pos", max_contexts: int = 8
) -> list[SimilarTerm]:
    """Return the `limit` (0: all) most similar terms with `term`'s part of speech, best first."""
    return get_thesaurus(index, layer).find_similar(term, limit, max_contexts)


def get_context_vectors(
    index: CorpusIndex, terms: Array, layer: str = "lemma_pos"
) -> sparse.csr_array:
    """Return a sparse row for each of `terms`. `vectors @ vectors.T` holds their similarities."""
    return get_thesaurus(index, layer).vectors[terms]


class ThesaurusIndex:
    """Thread-safe. `vectors` and `pairs` have a row for every term of the layer.

    A vector holds the square roots of the term's weights, and has a norm of at most 1. `pairs`
    counts how often each other term is in any of the term's contexts, and `totals` sums its rows.
    """

    def __init__(self, index: CorpusIndex, layer: Layer) -> None:
        self._index, self._layer, self._upos = index, layer.name, layer.upos
        self._labels = index.links["syntactic"].labels or SIDE_LABELS
        tables = self._get_tables("thesaurus", "Building the thesaurus", _build_vector_tables)
        self.vectors: sparse.csr_array = tables["vectors"]
        self.pairs: sparse.csr_array = tables["pairs"]
        self.totals: Array = tables["totals"]
        self._keys, self._inverted_index = tables["keys"], tables["holders"]

    def _get_tables(
        self, name: str, stage: str, build: Callable[[CorpusIndex, str], DerivedTables]
    ) -> DerivedTables:
        build_for_layer = partial(build, self._index, self._layer)
        return self._index.derived_tables.get_tables(
            f"{name}-{self._layer}", stage, build_for_layer, in_subprocess=True
        )

    def find_similar(self, term: int, limit: int, max_contexts: int) -> list[SimilarTerm]:
        """Return the `limit` (0: all) terms nearest to `term`, each with up to `max_contexts`."""
        eligible_count = self._inverted_index.shape[1]
        (terms,), (scores,) = self._search_nearest(
            np.array([term]), min(limit or eligible_count, eligible_count)
        )
        terms = terms[terms != NO_TERM]
        products = self.vectors[terms].multiply(self.vectors[[term]]).tocsr()
        similar_terms = []
        for row, other_term in enumerate(terms.tolist()):
            span = slice(*products.indptr[row : row + 2])
            best = np.argsort(-products.data[span], kind="stable")
            keys = self._keys[products.indices[span][best[:max_contexts]]].tolist()
            top_contexts = [
                (self._labels[key // len(self._upos)], key % len(self._upos)) for key in keys
            ]
            similar_terms.append(
                SimilarTerm(other_term, float(scores[row]), len(best), top_contexts)
            )
        return similar_terms

    def get_neighbours(self, terms: Array) -> tuple[Array, Array]:
        """Return the nearest terms to each of `terms` and scores, padded with `NO_TERM` and 0."""
        tables = self._get_tables(
            "neighbours", "Finding each word's neighbours", _build_neighbour_tables
        )
        return tables["terms"][terms], tables["scores"][terms]

    def _search_nearest(self, terms: Array, limit: int) -> tuple[Array, Array]:
        vectors, inverted_index = self.vectors, self._inverted_index
        return _find_top_neighbours(
            terms.astype(np.int64),
            limit,
            self._upos,
            vectors.indptr,
            vectors.indices,
            vectors.data,
            inverted_index.indptr,
            inverted_index.indices,
            inverted_index.data,
        )


def _build_vector_tables(index: CorpusIndex, layer_name: str) -> DerivedTables:
    """Return the context vectors of a layer, their inverted index, and the pair counts."""
    layer = index.layers[layer_name]
    term_count = len(layer)
    batches = (
        _iter_relation_contexts(index, layer)
        if index.links["syntactic"].labels
        else _iter_window_contexts(layer)
    )
    empty = (np.empty(0, dtype) for dtype in (np.int32, np.int64, np.float32))
    terms, keys, f = map(np.concatenate, zip(empty, *batches, strict=True))
    f, terms = f.astype(np.float32, copy=False), terms.astype(np.int32, copy=False)
    pairs = sparse.csr_array(
        (f, (terms, (keys % term_count).astype(np.int32))), (term_count, term_count)
    )
    totals = np.bincount(terms, f, term_count)
    report_progress(0.6)
    keys, columns = _encode_keys(keys)
    report_progress(0.7)
    weights = _compute_context_weights(terms, columns, f)
    report_progress(0.8)
    is_retained = _select_top_weights(terms, weights)
    terms, columns, weights = terms[is_retained], columns[is_retained], weights[is_retained]
    sizes = np.bincount(terms)[terms]
    weights = np.sqrt(weights / np.bincount(terms, weights)[terms] * sizes / (sizes + DAMPING))
    vectors = sparse.csr_array(
        (weights.astype(np.float32), (terms, columns)), (term_count, len(keys))
    )
    report_progress(0.9)
    # Terms are numbered by falling frequency, so the eligible ones come first.
    inverted_index = vectors[
        : 1 + np.count_nonzero(layer.frequencies[1:] >= MINIMUM_FREQUENCY)
    ].T.tocsr()
    return {
        "keys": keys,
        "pairs": pairs,
        "totals": totals,
        "vectors": vectors,
        "holders": inverted_index,
    }


def _encode_keys(keys: Array) -> tuple[Array, Array]:
    """Like `np.unique` with `return_inverse`, but by hashing, which is several times faster."""
    key_series = pl.Series(keys)
    distinct_keys = key_series.unique().sort()
    inverse = key_series.replace_strict(
        distinct_keys, np.arange(len(distinct_keys), dtype=np.int32)
    )
    return distinct_keys.to_numpy(), inverse.cast(pl.Int32).to_numpy()


def _build_neighbour_tables(index: CorpusIndex, layer: str) -> DerivedTables:
    thesaurus_index, stride = get_thesaurus(index, layer), 50
    term_count = len(thesaurus_index.totals)
    terms, scores = (
        np.zeros((term_count, NEIGHBOURS), np.int32),
        np.zeros((term_count, NEIGHBOURS), np.float32),
    )
    # Strided batches, so that each is about the same amount of work.
    results = map_in_threads(
        lambda first: thesaurus_index._search_nearest(
            np.arange(first, term_count, stride), NEIGHBOURS
        ),
        range(stride),
    )
    for first, nearest in enumerate(results):
        terms[first::stride], scores[first::stride] = nearest
        report_progress(first / stride)
    return {"terms": terms, "scores": scores}


def _iter_relation_contexts(
    index: CorpusIndex, layer: Layer
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield batches of ascending terms, contexts (`label * len(layer) + collocate`) and counts."""
    label_mask = np.ones(len(index.links["syntactic"].labels), bool)
    for progress, (keys, f) in iter_pair_counts(lambda: index, label_mask, layer=layer.name):
        report_progress(progress * _COUNTING_FRACTION)
        terms, contexts = np.divmod(keys, len(label_mask) * len(layer))
        collocates = contexts % len(layer)
        rows = (collocates != terms) & (collocates != NO_TERM)
        yield terms[rows].astype(np.int32), contexts[rows], f[rows].astype(np.float32)


def _iter_window_contexts(layer: Layer) -> Iterator[tuple[Array, Array, Array]]:
    """Yield batches of terms, ±2-token contexts (`side * len(layer) + collocate`) and counts."""
    term_count, starts = len(layer), layer.posting_starts
    for first, last in partition_terms(starts, CHUNK_SIZE // 4):
        report_progress(starts[first] / starts[-1] * _COUNTING_FRACTION)
        keys = []
        for side, step in enumerate((-1, 1)):
            positions = layer.postings[starts[first] : starts[last]]
            terms = layer.get_terms(positions).astype(np.int64)
            for _ in range(2):
                inside = layer.column[positions + side] & 1 == 0
                positions, terms = positions[inside] + step, terms[inside]
                collocates = layer.get_terms(positions)
                keys.append(
                    ((terms * 2 + side) * term_count + collocates)[
                        (collocates != NO_TERM) & (collocates != terms)
                    ]
                )
        distinct_keys, f = np.unique(np.concatenate(keys), return_counts=True)
        yield *np.divmod(distinct_keys, 2 * term_count), f


def _compute_context_weights(terms: Array, contexts: Array, f: Array) -> Array:
    """Return MI × log(1 + f), offsetting MI's bias to rare contexts; 0 if only one term has it."""
    expected = np.bincount(terms, f)[terms] * np.bincount(contexts, f)[contexts] / f.sum()
    weights = np.log(f / expected) * np.log1p(f) * (np.bincount(contexts) > 1)[contexts]
    return np.asarray(weights, np.float32)


def _select_top_weights(terms: Array, weights: Array) -> Array:
    """Return a mask of the positive `weights` among their term's `CONTEXTS_PER_TERM` highest."""
    is_retained = weights > 0
    ends = np.cumsum(sizes := np.bincount(terms))
    for term in np.flatnonzero(sizes > CONTEXTS_PER_TERM):
        span = slice(ends[term] - sizes[term], ends[term])
        is_retained[span] &= weights[span] >= np.sort(weights[span])[-CONTEXTS_PER_TERM]
    return is_retained


@compile_kernel
def _find_top_neighbours(
    terms: Array,
    limit: int,
    upos: Array,
    starts: Array,
    contexts: Array,
    weights: Array,
    posting_starts: Array,
    posting_terms: Array,
    posting_weights: Array,
) -> tuple[Array, Array]:
    """Return the `limit` best neighbours of each of `terms`, and their scores, zero-padded.

    `starts`, `contexts` and `weights` are the CSR vectors; the `posting_` arrays are their
    transpose.
    """
    best_terms = np.zeros((len(terms), limit), np.int32)
    best_scores = np.zeros((len(terms), limit), np.float32)
    scores, shared_counts = np.zeros(len(upos), np.float32), np.zeros(len(upos), np.int32)
    touched = np.empty(len(upos) + 1, np.int32)
    for row, term in enumerate(terms):
        count = 0
        for entry in range(starts[term], starts[term + 1]):
            context, weight = contexts[entry], weights[entry]
            for posting in range(posting_starts[context], posting_starts[context + 1]):
                other_term = np.uint32(posting_terms[np.uint32(posting)])
                touched[np.uint32(count)] = other_term
                count += shared_counts[other_term] == 0
                shared_counts[other_term] += 1
                scores[other_term] += weight * posting_weights[np.uint32(posting)]
        filled = 0
        for other_term in touched[:count]:
            score, has_min_shared = (
                scores[other_term],
                shared_counts[other_term] >= MIN_SHARED_CONTEXTS,
            )
            scores[other_term] = shared_counts[other_term] = 0
            if not has_min_shared or other_term == term or upos[other_term] != upos[term]:
                continue
            rank = filled
            while rank and score > best_scores[row, rank - 1]:
                if rank < limit:
                    best_terms[row, rank] = best_terms[row, rank - 1]
                    best_scores[row, rank] = best_scores[row, rank - 1]
                rank -= 1
            if rank < limit:
                best_terms[row, rank], best_scores[row, rank] = other_term, score
                filled = min(filled + 1, limit)
    return best_terms, best_scores
