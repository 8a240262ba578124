"""Windows and sentences around a query's hits, which may be several words long.

Every token of a hit belongs to the node, and is left out of the windows, of f2 and of n. The same
word elsewhere is a collocate like any other: *tea* in "strong tea or weak tea".
"""

from dataclasses import dataclass

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Candidates, Instances, broadcast_constant
from app.index.layers import NO_TERM, Layer, NodeTokens
from app.index.positions import (
    NO_POSITIONS,
    expand_spans,
    filter_positions,
    get_membership_mask,
    merge_unique_positions,
)
from app.index.span_index import UNBOUNDED_DISTANCE, SpanIndex
from app.index.windows import WindowContext
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch


@dataclass(frozen=True)
class HitContext:
    """A window of `span` tokens on either side of the hits; with no span, their sentences."""

    sentences: SpanIndex
    hits: Instances
    span: tuple[int, int] | None
    sentence_count: int

    def count_candidates(self, layer: Layer) -> Candidates:
        """Return the collocates of the hits in `layer`, with their frequency signatures."""
        if self.span:
            node_positions = expand_spans(self.hits.nodes, self.hits.ends)
            node_counts = _count_term_units(
                layer.column, node_positions, node_positions, len(layer)
            )
            # A node without terms has its own tokens among its collocates.
            window_candidates = WindowContext(*self.span).count_candidates(
                layer, NodeTokens(node_positions, NO_POSITIONS.astype(int))
            )
            f, f2 = -node_counts, layer.frequencies - node_counts
            f[window_candidates.collocates] += window_candidates.f
            f1, n = (
                window_candidates.f1[0] if len(window_candidates) else 0,
                layer.token_count - len(node_positions),
            )
        else:
            context_positions = self._find_context_positions()
            locate, sentence_positions = (
                self.sentences.locate_spans,
                self.sentences.expand_to_spans(self.hits.nodes),
            )
            f = _count_term_units(
                layer.column, context_positions, locate(context_positions), len(layer)
            )
            f2 = (
                layer.sentence_frequencies
                - _count_term_units(
                    layer.column, sentence_positions, locate(sentence_positions), len(layer)
                )
                + f
            )
            f1, n = len(merge_unique_positions(locate(self.hits.nodes))), self.sentence_count
        f[NO_TERM] = 0
        terms = np.flatnonzero(f)
        row_count = len(terms)
        return Candidates(
            broadcast_constant(0, row_count),
            terms,
            f[terms],
            broadcast_constant(f1, row_count),
            f2[terms],
            broadcast_constant(n, row_count),
        )

    def find_instances(self, layer: Layer, collocate: int) -> Instances:
        """Return the f instances of `collocate`, each with the first hit whose context has it."""
        context_positions = self._find_context_positions()
        collocate_positions = context_positions[layer.get_terms(context_positions) == collocate]
        if not self.span:
            collocate_positions = collocate_positions[
                np.unique(self.sentences.locate_spans(collocate_positions), return_index=True)[1]
            ]
        right = self.span[1] if self.span else UNBOUNDED_DISTANCE
        window_ends = np.minimum(
            self.hits.ends + right, self.sentences.get_bounds(self.hits.nodes)[1]
        )
        hits = self.hits.take_rows(
            np.searchsorted(np.maximum.accumulate(window_ends), collocate_positions)
        )
        return Instances.from_positions(hits.nodes, collocate_positions, hits.ends)

    def _find_context_positions(self) -> Array:
        """Return the positions in the windows or sentences, excluding the hits' tokens."""
        left, right = self.span or (UNBOUNDED_DISTANCE, UNBOUNDED_DISTANCE)
        node_positions = expand_spans(self.hits.nodes, self.hits.ends)
        window_positions = self.sentences.expand_windows(
            self.hits.nodes, self.hits.ends, -left, right
        )
        return filter_positions(
            window_positions, ~get_membership_mask(window_positions, node_positions)
        )


@compile_kernel
def _count_term_units(column: Array, positions: Array, units: Array, term_count: int) -> Array:
    """Return in how many `units` each term occurs. A position's unit is itself or its sentence."""
    counts, last_unit = np.zeros(term_count, np.int64), np.zeros(term_count, np.int32)
    for i in range(len(positions)):
        prefetch(column, positions[min(i + 4 * PREFETCH_DISTANCE, len(positions) - 1)])
        term = np.uint32(column[np.uint32(positions[i])] >> 1)
        counts[term] += last_unit[term] != units[i] + 1
        last_unit[term] = units[i] + 1
    return counts
