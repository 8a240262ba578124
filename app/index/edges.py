"""The edges that start from some tokens, read from the index's arrays."""

from typing import NamedTuple

import numpy as np

from app.index.arrays import Array
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch


class NodeEdges(NamedTuple):
    """A row per edge, in the order of the tokens."""

    keys: Array
    """`label * term_count + collocate`"""
    sources: Array
    offsets: Array
    """The collocate's position minus the source's."""
    edge_ids: Array
    """Indices into the stored edge arrays."""


@compile_kernel
def read_edges(
    starts: Array,
    labels: Array,
    stored_offsets: Array,
    column: Array,
    term_count: int,
    positions: Array,
) -> tuple[Array, Array, Array, Array]:
    """Return the fields of `NodeEdges` for the edges that start at `positions`.

    Memory latency dominates, so each array has a separate branch-free loop whose reads overlap.
    """
    first_edges, edge_counts = (
        np.empty(len(positions), np.uint32),
        np.empty(len(positions), np.uint32),
    )
    for i in range(len(positions)):
        prefetch(starts, positions[min(i + 4 * PREFETCH_DISTANCE, len(positions) - 1)])
        first_edges[i] = starts[np.uint32(positions[i])]
        edge_counts[i] = starts[np.uint32(positions[i] + 1)] - first_edges[i]
    total_edges = int(np.int64(edge_counts.sum()))
    sources, edge_ids = np.empty(total_edges + 4, np.int32), np.empty(total_edges + 4, np.uint32)
    row = np.uint32(0)
    for i in range(len(positions)):
        # Few tokens have more than four edges. The next token overwrites any surplus rows.
        for edge in range(4):
            sources[row + edge], edge_ids[row + edge] = positions[i], first_edges[i] + edge
        for edge in range(4, np.int64(edge_counts[i])):
            sources[row + edge], edge_ids[row + edge] = positions[i], first_edges[i] + edge
        row += edge_counts[i]
    keys, offsets = np.empty(total_edges, np.int64), np.empty(total_edges, np.int16)
    for i in range(total_edges):
        prefetch_index = edge_ids[min(i + 4 * PREFETCH_DISTANCE, total_edges - 1)]
        prefetch(labels, prefetch_index)
        prefetch(stored_offsets, prefetch_index)
        keys[i], offsets[i] = labels[edge_ids[i]] * term_count, stored_offsets[edge_ids[i]]
    for i in range(total_edges):
        prefetch_index = min(i + 4 * PREFETCH_DISTANCE, total_edges - 1)
        prefetch(column, sources[prefetch_index] + offsets[prefetch_index])
        keys[i] += column[np.uint32(sources[i] + offsets[i])] >> 1
    return keys, sources[:total_edges], offsets, edge_ids[:total_edges]
