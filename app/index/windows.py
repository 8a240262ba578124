"""Positional co-occurrence: windows and sentences (Evert 2008: surface and textual).

One kernel serves both, since a sentence is an unbounded window in which a term counts once. It both
counts and finds instances, so that a count and its concordance cannot disagree.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Candidates, Instances, Label, LabelTable, broadcast_constant
from app.index.layers import NO_TERM, Layer, NodeTokens
from app.index.links import sum_sparse_counts
from app.index.positions import POSITIONS_PER_CHUNK, map_chunks
from app.nlp.tokens import MAX_SENTENCE_TOKENS
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch
from app.runtime.parallel import THREAD_COUNT

_EMPTY_BUFFER = np.empty((0, 2), np.int32)
_MAX_POOLED_COUNTERS = 4


@dataclass(frozen=True)
class WindowContext:
    """The union of the node's windows, clipped to sentences, without the node's own tokens."""

    left: int
    right: int
    labels: LabelTable = field(default_factory=lambda: LabelTable([Label()]))

    once_per_sentence = False

    def count_candidates(self, layer: Layer, node: NodeTokens) -> Candidates:
        """Return the collocates of `node` in `layer`, with their frequency signatures."""
        scan = partial(self._scan_hits, layer, node, -1, _EMPTY_BUFFER)
        (terms, f, token_count, sentence_count), *other_results = map_chunks(
            scan, split_at_sentences(layer, node.positions, THREAD_COUNT)
        )
        for chunk_result in other_results:
            terms, f = sum_sparse_counts([(terms, f), chunk_result[:2]])
            token_count, sentence_count = (
                token_count + chunk_result[2],
                sentence_count + chunk_result[3],
            )
        f1, f2, n = self._compute_marginals(layer, node, token_count, sentence_count)
        row_count = len(terms)
        return Candidates(
            broadcast_constant(0, row_count),
            terms,
            f,
            broadcast_constant(f1, row_count),
            f2[terms],
            broadcast_constant(n, row_count),
        )

    def find_instances(
        self, layer: Layer, node: NodeTokens, label: int, collocate: int
    ) -> Instances:
        """Return the f instances of `collocate` in the windows of `node`. `label` is ignored."""
        instance_buffer = np.empty((layer.frequencies[collocate], 2), np.int32)
        terms, f, _, _ = self._scan_hits(layer, node, collocate, instance_buffer, node.positions)
        return Instances.from_positions(*instance_buffer[: f[terms == collocate].sum()].T)

    def _compute_marginals(
        self, layer: Layer, node: NodeTokens, token_count: int, sentence_count: int
    ) -> tuple[int, Array, int]:
        """Return f1, the f2 of every term, and n."""
        hit_count = len(node.positions)
        return token_count - hit_count, layer.frequencies, layer.token_count - hit_count

    def _scan_hits(
        self, layer: Layer, node: NodeTokens, target_term: int, instance_buffer: Array, hits: Array
    ) -> tuple[Array, Array, int, int]:
        """Return the collocates of `hits`, their f, and the scanned position and window counts."""
        try:
            counters = layer.counter_pool.pop()
        except IndexError:
            counters = np.zeros((3, len(layer) + 1), np.int32)
        counts, last_window, seen_terms = counters
        distinct_count, token_count, sentence_count = _scan_windows(
            layer.column,
            hits,
            self.left,
            self.right,
            self.once_per_sentence,
            counts,
            last_window,
            seen_terms,
            target_term,
            instance_buffer,
        )
        seen_terms[:distinct_count].sort()
        terms, f = _drain_counters(seen_terms[:distinct_count], node.terms, counts, last_window)
        if len(layer.counter_pool) < _MAX_POOLED_COUNTERS:
            layer.counter_pool.append(counters)
        return terms, f, token_count, sentence_count


@dataclass(frozen=True)
class SentenceContext(WindowContext):
    """Counts the sentences that contain both words, out of `sentence_count`."""

    left: int = MAX_SENTENCE_TOKENS
    right: int = MAX_SENTENCE_TOKENS
    sentence_count: int = 0

    once_per_sentence = True

    def _compute_marginals(
        self, layer: Layer, node: NodeTokens, token_count: int, sentence_count: int
    ) -> tuple[int, Array, int]:
        return sentence_count, layer.sentence_frequencies, self.sentence_count


def split_at_sentences(layer: Layer, hits: Array, max_chunks: int = 1 << 20) -> list[Array]:
    """Split `hits` into at most `max_chunks` chunks that share no sentence, and so no window."""
    split_indices = _find_split_indices(
        layer.column, hits, min(len(hits) // POSITIONS_PER_CHUNK + 1, max_chunks)
    )
    return np.split(hits, split_indices) if len(split_indices) else [hits]


@compile_kernel
def _find_split_indices(column: Array, hits: Array, chunk_count: int) -> Array:
    """Return the indices that split `hits` about evenly at sentence boundaries."""
    split_indices = np.empty(chunk_count - 1, np.int64)
    for chunk in range(1, chunk_count):
        start = hits[len(hits) * chunk // chunk_count]
        while not column[start] & 1:
            start -= 1
        split_indices[chunk - 1] = np.searchsorted(hits, start)
    return split_indices


@compile_kernel
def prefetch_context(column: Array, hit: int, is_sentence: bool) -> None:
    """Prefetch the entries of `column` in the window, or the sentence, of `hit`."""
    if is_sentence:
        for offset in range(-32, 33, 16):
            prefetch(column, hit + offset)
    else:
        prefetch(column, hit - 5)
        prefetch(column, hit + 5)


@compile_kernel
def _scan_windows(
    column: Array,
    hits: Array,
    left: int,
    right: int,
    once_per_sentence: bool,
    counts: Array,
    last_window: Array,
    seen_terms: Array,
    target_term: int,
    instance_buffer: Array,
) -> tuple[int, int, int]:
    """Count terms around `hits`, each position once. Record `target_term` in `instance_buffer`.

    Return the numbers of distinct terms (listed in `seen_terms`), of positions and of windows
    scanned.
    """
    distinct_count = token_count = window_count = scanned_until = 0
    for hit_index, hit in enumerate(hits):
        prefetch_context(
            column, hits[min(hit_index + PREFETCH_DISTANCE, len(hits) - 1)], once_per_sentence
        )
        if once_per_sentence and hit < scanned_until:
            continue
        start = max(hit, scanned_until)
        min_start = max(hit - left, scanned_until)
        while start > min_start and not column[start] & 1:
            start -= 1
        stop = max(hit + 1, scanned_until)
        while stop <= hit + right and not column[stop] & 1:
            stop += 1
        scanned_until = stop
        token_count += stop - start
        window_count += 1
        for position in range(start, stop):
            term = np.uint32(column[np.uint32(position)] >> 1)
            count, is_new = counts[term], True
            if once_per_sentence:
                is_new = last_window[term] != window_count
                last_window[term] = window_count
            if term == target_term and is_new:
                instance_buffer[count, 0], instance_buffer[count, 1] = hit, position
            seen_terms[np.uint32(distinct_count)] = term
            distinct_count += count == 0
            counts[term] = count + is_new
    return distinct_count, token_count, window_count


@compile_kernel
def _drain_counters(
    seen_terms: Array, node_terms: Array, counts: Array, last_window: Array
) -> tuple[Array, Array]:
    """Return the collocates and their counts, and zero the counters for the next scan."""
    counts[NO_TERM] = 0
    counts[node_terms] = 0
    terms, f = np.empty(len(seen_terms), np.int64), np.empty(len(seen_terms), np.int64)
    row_count = 0
    for term in seen_terms:
        terms[row_count], f[row_count] = term, counts[term]
        row_count += counts[term] > 0
        counts[term] = last_window[term] = 0
    return terms[:row_count], f[:row_count]
