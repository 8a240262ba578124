"""Finds the instances of many candidates of one node in one pass, and their document dispersion."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Candidates, CooccurrenceContext, Instances
from app.index.corpus import CorpusIndex
from app.index.edges import NodeEdges
from app.index.layers import Layer, NodeTokens
from app.index.links import LinkContext
from app.index.positions import map_chunks
from app.index.windows import WindowContext, prefetch_context, split_at_sentences
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch

DOMINANT_DOCUMENT_FRACTION = 0.75
"""The fraction of a pair's instances at which one document dominates it."""

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class PairInstances:
    """Instances grouped by pair, each group in text order. `starts` ends with their total count."""

    instances: Instances
    starts: Array

    @staticmethod
    def from_groups(groups: Sequence[Instances]) -> PairInstances:
        """Build from one `Instances` per pair."""
        instances = Instances(
            nodes=np.concatenate([group.nodes for group in groups]),
            collocates=np.concatenate([group.collocates for group in groups]),
            markers=np.concatenate([group.markers for group in groups]),
            ends=np.concatenate([group.ends for group in groups]),
        )
        starts = np.cumsum([0, *map(len, groups)])
        return PairInstances(instances, starts)

    @staticmethod
    def concatenate_pairs(parts: Sequence[PairInstances]) -> PairInstances:
        """Return the pairs of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        instances = PairInstances.from_groups([part.instances for part in parts]).instances
        return PairInstances(instances, np.cumsum(sizes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, pair: int) -> Instances:
        return self.instances.take_rows(slice(self.starts[pair], self.starts[pair + 1]))

    @property
    def pair_indices(self) -> Array:
        """The index of each instance's pair."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take_pairs(self, pairs: Array, max_instances: int = 2**31) -> PairInstances:
        """Return the `pairs` at these indices, each evenly sampled to at most `max_instances`."""
        sizes = np.diff(self.starts)[pairs]
        sample_sizes = np.minimum(sizes, max_instances)
        starts = np.concatenate([[0], np.cumsum(sample_sizes)])
        rows = _sample_evenly(self.starts[pairs], sizes, starts)
        return PairInstances(self.instances.take_rows(rows), starts)


def find_pair_instances(
    context: CooccurrenceContext,
    layer: Layer,
    node: NodeTokens,
    pairs: Candidates,
    cached_edges: list[NodeEdges] | None = None,
) -> PairInstances:
    """Return the instances of `pairs`, which must be distinct candidates of `node`.

    `cached_edges` is the result of `LinkContext.preload_edges`.
    """
    starts = np.concatenate([[0], np.cumsum(pairs.f)])
    if not len(pairs):
        row_chunks: Iterable[Array] = []
    elif isinstance(context, LinkContext):
        keys = pairs.labels * len(layer) + pairs.collocates
        table, pair_has_marker = (
            _build_hash_table(keys),
            ~context.labels.get_mask(preposition=None)[pairs.labels],
        )
        row_chunks = context.map_edges(
            layer,
            node,
            cached_edges,
            lambda edges: _select_edge_instances(
                table, keys, pair_has_marker, context._marker_offsets, *edges
            ),
        )
    else:
        assert isinstance(context, WindowContext)
        pair_by_term = np.zeros(len(layer), np.int32)
        pair_by_term[pairs.collocates] = np.arange(1, len(pairs) + 1)
        select_rows = partial(
            _select_window_instances,
            context.left,
            context.right,
            context.once_per_sentence,
            layer.column,
            pair_by_term,
            starts,
        )
        row_chunks = map_chunks(select_rows, split_at_sentences(layer, node.positions))
    columns, next_indices = np.empty((3, starts[-1]), np.int32), starts[:-1].copy()
    for rows in row_chunks:
        _distribute_by_pair(rows, next_indices, columns)
    nodes, collocates, markers = columns
    return PairInstances(Instances(nodes, collocates, markers, nodes), starts)


def compute_dispersion(index: CorpusIndex, pairs: PairInstances) -> tuple[Array, Array]:
    """Return each pair's document count, and whether a single document dominates it.

    A document that is half the corpus or more dominates only if it has all the instances. In a
    corpus of one document, no pair is flagged.
    """
    document_counts, top_counts, top_documents = _count_pair_documents(
        index.locate_documents(pairs.instances.nodes), pairs.starts
    )
    bounds = index.document_spans.starts
    top_document_sizes = bounds[top_documents + 1] - bounds[top_documents]
    is_dominated = (top_counts >= DOMINANT_DOCUMENT_FRACTION * np.diff(pairs.starts)) & (
        top_document_sizes < index.token_count / 2
    )
    return document_counts, (is_dominated | (document_counts == 1)) & (
        top_document_sizes < index.token_count
    )


@compile_kernel
def _sample_evenly(firsts: Array, sizes: Array, starts: Array) -> Array:
    """Return evenly spaced rows of each group. `starts` holds the groups' offsets in the output."""
    rows = np.empty(starts[-1], np.int64)
    for group in range(len(firsts)):
        sample_size = starts[group + 1] - starts[group]
        for step in range(sample_size):
            offset = step if sample_size == sizes[group] else step * sizes[group] // sample_size
            rows[starts[group] + step] = firsts[group] + offset
    return rows


@compile_kernel
def _build_hash_table(keys: Array) -> Array:
    """Return an open-addressing hash table of the indices of `keys`, with -1 in empty slots."""
    size = 64
    while size < 8 * len(keys):
        size *= 2
    table = np.full(size, -1, np.int32)
    for index, key in enumerate(keys):
        slot = key * _HASH_MULTIPLIER >> 32 & size - 1
        while table[slot] >= 0:
            slot = slot + 1 & size - 1
        table[slot] = index
    return table


@compile_kernel
def _select_edge_instances(
    table: Array,
    pair_keys: Array,
    pair_has_marker: Array,
    marker_offsets: Array,
    keys: Array,
    sources: Array,
    offsets: Array,
    edge_ids: Array,
) -> Array:
    """Return a row (pair, node, collocate, marker) for each edge whose key is in `pair_keys`."""
    rows, size, mask = np.empty((len(keys), 4), np.int32), 0, len(table) - 1
    for edge, key in enumerate(keys):
        slot = key * _HASH_MULTIPLIER >> 32 & mask
        while (table[slot] >= 0) & (pair_keys[table[slot]] != key):
            slot = slot + 1 & mask
        rows[size, 0], rows[size, 1] = table[slot], edge
        size += table[slot] >= 0
    for row in range(size):
        prefetch_row = min(row + 4 * PREFETCH_DISTANCE, size - 1)
        # A pair without a preposition has no marker; it reads edge 0 and discards the value.
        prefetch(
            marker_offsets, edge_ids[rows[prefetch_row, 1]] * pair_has_marker[rows[prefetch_row, 0]]
        )
        edge, has_marker = rows[row, 1], pair_has_marker[rows[row, 0]]
        node, marker_offset = (
            sources[edge],
            marker_offsets[edge_ids[edge] * has_marker] * has_marker,
        )
        rows[row, 1], rows[row, 2] = node, node + offsets[edge]
        rows[row, 3] = node + marker_offset if marker_offset else -1
    return rows[:size]


@compile_kernel
def _select_window_instances(
    left: int,
    right: int,
    once_per_sentence: bool,
    column: Array,
    pair_by_term: Array,
    starts: Array,
    hits: Array,
) -> Array:
    """Return a row (pair, node, collocate, -1) for each instance in the windows of `hits`.

    `pair_by_term` holds a term's pair index plus 1, or 0 if it has none.
    """
    rows = np.empty((min(starts[-1], len(hits) * (left + right)) + 1, 4), np.int32)
    last_node = np.full(len(starts), -1, np.int32)
    size = scanned_until = 0
    for hit_index, node in enumerate(hits):
        prefetch_context(
            column, hits[min(hit_index + PREFETCH_DISTANCE, len(hits) - 1)], once_per_sentence
        )
        start, stop = max(node, scanned_until), max(node + 1, scanned_until)
        while start > max(node - left, scanned_until) and not column[start] & 1:
            start -= 1
        while stop <= node + right and not column[stop] & 1:
            stop += 1
        scanned_until = stop
        for position in range(start, stop):
            pair = pair_by_term[np.uint32(column[np.uint32(position)] >> 1)]
            if pair:
                rows[size, 0], rows[size, 1], rows[size, 2], rows[size, 3] = (
                    pair - 1,
                    node,
                    position,
                    -1,
                )
                size += not once_per_sentence or last_node[pair] != node
                last_node[pair] = node
    return rows[:size]


@compile_kernel
def _distribute_by_pair(rows: Array, next_indices: Array, columns: Array) -> None:
    """Copy each of `rows` into `columns` at its pair's next index, and advance `next_indices`."""
    for row in range(len(rows)):
        index = next_indices[rows[row, 0]]
        columns[0, index], columns[1, index], columns[2, index] = (
            rows[row, 1],
            rows[row, 2],
            rows[row, 3],
        )
        next_indices[rows[row, 0]] += 1


@compile_kernel
def _count_pair_documents(documents: Array, starts: Array) -> Array:
    """Return each pair's document count, its top document's instance count, and that document."""
    statistics = np.zeros((3, len(starts) - 1), np.int32)
    for pair in range(len(starts) - 1):
        run_length, current = 0, -1
        for document in documents[starts[pair] : starts[pair + 1]]:
            if document != current:
                run_length, current = 0, document
                statistics[0, pair] += 1
            run_length += 1
            if run_length > statistics[1, pair]:
                statistics[1, pair], statistics[2, pair] = run_length, document
    return statistics
