"""Writes the edges that `links` reads, and their marginals."""

from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np

from app.index.arrays import CHUNK_SIZE, Array, ArrayStore
from app.index.candidates import Label
from app.index.layers import Layer
from app.index.links import LinkContext, sum_sparse_counts
from app.nlp.packing import encode_keys
from app.nlp.relations.matcher import RelationMatches
from app.runtime.compiled import compile_kernel
from app.runtime.parallel import map_in_threads


@dataclass(frozen=True)
class EdgeBatch:
    """A batch's edges, sorted by source token. `label_ids` index `labels`."""

    labels: list[Label]
    ends: Array
    label_ids: Array
    collocate_offsets: Array
    marker_offsets: Array


def build_relation_edges(
    token_count: int, matches: RelationMatches, rows: Array, symmetric: Collection[str]
) -> EdgeBatch:
    """Return two edges for each of the `rows` of `matches`. `symmetric` relations get no slot."""
    label_codes, first_rows = encode_keys(matches.label_ids[rows])
    labels = [
        Label(name, None if name in symmetric else slot, word or None, fused if word else None)
        for word, fused, name in matches.labels[matches.label_ids[rows[first_rows]]].iter_rows()
        for slot in ("head", "dependent")
    ]
    endpoints = matches.heads[rows], matches.dependents[rows]
    return EdgeBatch(
        labels, *_sort_edges_by_source(token_count, *endpoints, label_codes, matches.markers[rows])
    )


def build_dependency_edges(token_count: int, heads: Array, dependents: Array) -> EdgeBatch:
    """Return two unlabelled edges for each pair of `heads` and `dependents`."""
    label_codes, markers = np.zeros(len(heads), np.uint32), np.full_like(heads, -1)
    return EdgeBatch(
        [Label()] * 2, *_sort_edges_by_source(token_count, heads, dependents, label_codes, markers)
    )


class LinkWriter:
    """Appends the edges of consecutive token batches to the arrays with the prefix `name`."""

    def __init__(self, arrays: ArrayStore, name: str) -> None:
        self._arrays, self.name = arrays, name
        self._label_ids: dict[Label, int] = {}
        self._edge_count = 0
        arrays.append_values(f"{name}-starts", np.zeros(1, np.uint32))

    def append_edges(self, edges: EdgeBatch) -> None:
        """Write the next batch's `edges`, converting its label ids to corpus-wide ones."""
        for label in sorted(set(edges.labels) - self._label_ids.keys(), key=_get_label_sort_key):
            self._label_ids[label] = len(self._label_ids)
        label_ids = np.array([self._label_ids[label] for label in edges.labels], np.uint16)
        for suffix, values in {
            "labels": label_ids.take(edges.label_ids),
            "collocate_steps": edges.collocate_offsets,
            "marker_steps": edges.marker_offsets,
            "starts": edges.ends + np.uint32(self._edge_count),
        }.items():
            self._arrays.append_values(f"{self.name}-{suffix}", values)
        self._edge_count += len(edges.label_ids)

    def write_marginals(
        self, index: ArrayStore, layers: Iterable[str], token_count: int
    ) -> list[tuple[Any, ...]]:
        """Write the marginals for the layers in `index`; return the labels for the manifest."""
        arrays, name, labels = self._arrays, self.name, list(self._label_ids)
        frequencies = np.zeros(len(labels), np.int64)
        for chunk in arrays.iter_chunks(f"{name}-labels"):
            frequencies += np.bincount(chunk, minlength=len(labels))
        arrays.append_values(f"{name}-label_frequencies", frequencies)

        def count_chunk_roles(layer: str, first: int) -> tuple[Array, Array]:
            positions = np.arange(first, min(first + CHUNK_SIZE, token_count), dtype=np.int32)
            # Mapped separately for each chunk, to bound resident memory.
            return LinkContext(arrays, name, labels).count_roles(Layer(index, layer), positions)

        for layer in layers:
            chunk_starts = range(0, token_count if self._edge_count else 0, CHUNK_SIZE)
            roles, f2 = sum_sparse_counts(
                map_in_threads(partial(count_chunk_roles, layer), chunk_starts)
            )
            arrays.append_values(f"{name}-{layer}-roles", roles)
            arrays.append_values(f"{name}-{layer}-f2", f2)
        return [astuple(label) for label in labels]


def _get_label_sort_key(label: Label) -> tuple[Any, ...]:
    return label.node_slot == "dependent", label.relation, label.preposition or "", label.fused


@compile_kernel
def _sort_edges_by_source(
    token_count: int, heads: Array, dependents: Array, label_codes: Array, markers: Array
) -> tuple[Array, Array, Array, Array]:
    """Counting-sort the edges. Return each token's end index, the label ids and both offsets."""
    next_edges = np.zeros(token_count + 1, np.uint32)
    for row in range(len(heads)):
        next_edges[heads[row] + 1] += 1
        next_edges[dependents[row] + 1] += 1
    for token in range(token_count):
        next_edges[token + 1] += next_edges[token]
    label_ids = np.empty(2 * len(heads), np.int32)
    offsets, marker_offsets = np.empty(len(label_ids), np.int16), np.empty(len(label_ids), np.int16)
    for slot, (sources, targets) in enumerate(((heads, dependents), (dependents, heads))):
        for row, source in enumerate(sources):
            edge = next_edges[source]
            next_edges[source] += 1
            label_ids[edge], offsets[edge] = 2 * label_codes[row] + slot, targets[row] - source
            marker_offsets[edge] = 0 if markers[row] < 0 else markers[row] - source
    return next_edges[:-1], label_ids, offsets, marker_offsets
