"""Syntactic co-occurrence: labelled relation instances, and unlabelled dependency links.

Each instance is stored as two edges, one from either end, grouped by source token. An edge holds
its label and the offsets to the collocate and to the preposition, if any.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property

import numpy as np

from app.index.arrays import Array, ArrayStore
from app.index.candidates import Candidates, Instances, Label, LabelTable
from app.index.edges import NodeEdges, read_edges
from app.index.layers import NO_TERM, Layer, NodeTokens
from app.index.positions import NO_POSITIONS, map_chunks, merge_unique_positions, split_into_chunks
from app.index.subcorpora import DocumentSelection
from app.runtime.compiled import compile_kernel
from app.runtime.parallel import map_in_threads

MAX_TOKENS_FOR_CACHED_EDGES = 1 << 20
"""The edges of a node with more tokens would take too much memory, and are read for each use."""

_SLOTS = [None, "head", "dependent"]


def _assign_role_ids(labels: LabelTable) -> Array:
    """Return the role ids of each label's node and collocate, with shape (2, labels).

    A role is what a marginal counts; ids follow first appearance. The preposition and the dependent
    are one unit.
    """
    node_slots = labels.map_field("node_slot", _SLOTS.index, int)
    slots = np.array([node_slots, np.array([0, 2, 1])[node_slots]])
    relations, prepositions, fused = (
        labels.get_column(name)[0] for name in ("relation", "preposition", "fused")
    )
    units = (prepositions * 3 + fused) * (slots == _SLOTS.index("dependent"))
    keys = (units * len(labels) + relations) * 3 + slots
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse].reshape(keys.shape)


def sum_sparse_counts(partial_counts: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Return the sum of `partial_counts`, each a pair of ascending keys and their counts."""
    keys, counts = np.empty(0, np.int64), np.empty(0, np.int64)
    for addend in partial_counts:
        keys, counts = _merge_sorted_counts(keys, counts, *addend)
    return keys, counts


def sum_by_key(keys: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the distinct `keys`, their summed `weights`, and each input's index among them."""
    unique, inverse = np.unique(keys, return_inverse=True)
    return unique, np.bincount(inverse, weights).astype(np.int64), inverse


class LinkContext:
    """A co-occurrence context that is backed by stored edges."""

    def __init__(self, arrays: ArrayStore, name: str, labels: list[Label]) -> None:
        self.labels = LabelTable(labels)
        self._starts = arrays[f"{name}-starts"]
        self._labels = arrays[f"{name}-labels"]
        self._collocate_offsets = arrays[f"{name}-collocate_steps"]
        self._marker_offsets = arrays[f"{name}-marker_steps"]
        self._marginals: dict[str, tuple[Array, Array]] = {}
        self._node_roles, self._collocate_roles = _assign_role_ids(self.labels)
        self._label_frequencies = arrays[f"{name}-label_frequencies"]
        self._selection: DocumentSelection | None = None
        self._name = arrays.directory.name, name

    def with_marginals(self, arrays: ArrayStore, name: str, layers: Iterable[str]) -> LinkContext:
        """Load the f2 tables of `layers` from `arrays`, and return self."""
        for layer in layers:
            self._marginals[layer] = arrays[f"{name}-{layer}-roles"], arrays[f"{name}-{layer}-f2"]
        return self

    def restrict_to_documents(self, selection: DocumentSelection) -> LinkContext:
        """Return a view of these links whose marginals count only the documents in `selection`."""
        view = copy(self)
        view._selection = selection
        vars(view).pop("sample_sizes", None)
        return view

    def find_partners(self, relation: str, positions: Array) -> Array:
        """Return the distinct, ascending positions that `relation` links to any of `positions`."""
        label_mask = self.labels.get_mask(relation=relation)
        return merge_unique_positions(
            _collect_partners(
                self._starts, self._labels, self._collocate_offsets, label_mask, positions
            )
        )

    def preload_edges(self, layer: Layer, node: NodeTokens) -> list[NodeEdges] | None:
        """Return `node`'s edges for reuse as `cached_edges`, or None if it has too many tokens."""
        if len(node.positions) > MAX_TOKENS_FOR_CACHED_EDGES:
            return None
        return list(self.map_edges(layer, node, None, lambda edges: edges))

    def map_edges[Done](
        self,
        layer: Layer,
        node: NodeTokens,
        cached_edges: list[NodeEdges] | None,
        function: Callable[[NodeEdges], Done],
    ) -> Iterator[Done]:
        """Apply `function` to each chunk of the edges of `node`, in text order."""
        if cached_edges is not None:
            return map_chunks(function, cached_edges)
        return map_chunks(
            lambda chunk: function(self.load_edges(layer, chunk)), split_into_chunks(node.positions)
        )

    def load_edges(self, layer: Layer, positions: Array) -> NodeEdges:
        """Return the edges that start at `positions`, with their collocates' terms in `layer`."""
        arrays = self._starts, self._labels, self._collocate_offsets, layer.column
        return NodeEdges(*read_edges(*arrays, len(layer), positions))

    def count_candidates(
        self, layer: Layer, node: NodeTokens, cached_edges: list[NodeEdges] | None = None
    ) -> Candidates:
        """Return the collocates of `node` in `layer` by label, with their frequency signatures."""
        partial_counts = self.map_edges(
            layer, node, cached_edges, lambda edges: np.unique(edges.keys, return_counts=True)
        )
        keys, f = sum_sparse_counts(partial_counts)
        labels, collocates = np.divmod(keys, len(layer))
        roles = self._node_roles[labels]
        f1 = np.bincount(roles, f).astype(np.int64)[roles]
        rows = np.flatnonzero((collocates != NO_TERM) & ~np.isin(collocates, node.terms))
        return self._complete_signatures(layer, labels[rows], collocates[rows], f[rows], f1[rows])

    def find_instances(
        self, layer: Layer, node: NodeTokens, label: int, collocate: int
    ) -> Instances:
        """Return the f instances of the candidate (`label` id, `collocate`), in text order."""

        def filter_edges(edges: NodeEdges) -> tuple[Array, Array, Array]:
            rows = np.flatnonzero(edges.keys == label * len(layer) + collocate)
            nodes, offsets = edges.sources[rows], self._marker_offsets[edges.edge_ids[rows]]
            return nodes, nodes + edges.offsets[rows], np.where(offsets, nodes + offsets, -1)

        columns = zip(
            [NO_POSITIONS] * 3, *self.map_edges(layer, node, None, filter_edges), strict=True
        )
        nodes, collocates, markers = map(np.concatenate, columns)
        return Instances(nodes, collocates, markers, nodes)

    def count_roles(self, layer: Layer, positions: Array) -> tuple[Array, Array]:
        """Count the edges from `positions` by key `role * len(layer) + term`, keys ascending."""
        keys = _collect_role_keys(
            self._starts, self._labels, self._node_roles, layer.column, len(layer), positions
        )
        if len(self.labels) == 1:
            counts = np.bincount(keys)
            return np.flatnonzero(counts), counts[counts > 0]
        return np.unique(keys, return_counts=True)

    def count_pairs(
        self, layer: Layer, ranges: Array, node_terms: range, label_mask: Array
    ) -> tuple[Array, Array]:
        """Return ascending keys and counts of `node_terms` pairs with a label in `label_mask`.

        `ranges` has a row of start positions and a row of stops. See `decode_pair_keys`.
        """
        keys = _collect_pair_keys(
            self._starts,
            self._labels,
            self._collocate_offsets,
            layer.column,
            len(layer),
            ranges,
            node_terms.start,
            node_terms.stop,
            label_mask,
        )
        return np.unique(keys, return_counts=True)

    @cached_property
    def sample_sizes(self) -> Array:
        """The sample size n for each label: the edge count of its relation and node slot."""
        label_frequencies = self._label_frequencies
        if selection := self._selection:
            label_frequencies = _count_labels(
                self._starts, self._labels, len(self.labels), selection.starts, selection.stops
            )
        slot_keys = (
            self.labels.get_column("relation")[0] * 3 + self.labels.get_column("node_slot")[0]
        )
        _, sizes, inverse = sum_by_key(slot_keys, label_frequencies)
        return sizes[inverse]

    def _get_f2_table(self, layer: Layer) -> tuple[Array, Array]:
        """Return the full corpus's (role, term) keys, and their frequencies in the selection."""
        roles, f2 = self._marginals[layer.name]
        if (selection := self._selection) is None:
            return roles, f2

        def count_subcorpus_f2() -> dict[str, Array]:
            subcorpus_f2 = np.zeros(len(roles), np.int64)
            for keys, counts in map_in_threads(
                lambda positions: self.count_roles(layer, positions),
                selection.iter_position_chunks(),
            ):
                subcorpus_f2[np.searchsorted(roles, keys)] += counts
            return {"f2": subcorpus_f2}

        return roles, selection.get_marginals((self._name, layer.name), count_subcorpus_f2)["f2"]

    def _encode_role_keys(self, layer: Layer, labels: Array, collocates: Array) -> Array:
        return self._collocate_roles[labels] * len(layer) + collocates  # type: ignore[no-any-return]

    def _complete_signatures(
        self, layer: Layer, labels: Array, collocates: Array, f: Array, f1: Array
    ) -> Candidates:
        """Return the candidates with f2 and n added to their `f` and `f1`."""
        roles, f2 = self._get_f2_table(layer)
        f2 = f2[np.searchsorted(roles, self._encode_role_keys(layer, labels, collocates))]
        return Candidates(labels, collocates, f, f1, f2, self.sample_sizes[labels])

    def decode_pair_keys(self, layer: Layer, keys: Array) -> tuple[Array, Array, Array]:
        """Return the node term, label id and collocate term of the `keys` from `count_pairs`."""
        node_label_keys, collocates = np.divmod(keys, len(layer))
        return *np.divmod(node_label_keys, max(len(self.labels), 1)), collocates

    def build_candidates(self, layer: Layer, keys: Array, f: Array) -> tuple[Array, Candidates]:
        """Return the node terms and candidates of `count_pairs` output, complete for its nodes."""
        label_count = max(len(self.labels), 1)
        nodes, labels, collocates = self.decode_pair_keys(layer, keys)
        _, f1, inverse = sum_by_key(nodes * 2 * label_count + self._node_roles[labels], f)
        rows = (collocates != NO_TERM) & (collocates != nodes)
        candidates = self._complete_signatures(layer, labels, collocates, f, f1[inverse])
        return nodes[rows], candidates.take_rows(rows)


@compile_kernel
def _merge_sorted_counts(
    keys: Array, counts: Array, other_keys: Array, other_counts: Array
) -> tuple[Array, Array]:
    """Merge two arrays of ascending keys with their counts, summing the counts of equal keys."""
    size = len(keys) + len(other_keys)
    merged, sums = np.empty(size, np.int64), np.empty(size, np.int64)
    index = row = 0
    for other_index, key in enumerate(other_keys):
        while index < len(keys) and keys[index] < key:
            merged[row], sums[row] = keys[index], counts[index]
            index, row = index + 1, row + 1
        merged[row], sums[row] = key, other_counts[other_index]
        if index < len(keys) and keys[index] == key:
            sums[row] += counts[index]
            index += 1
        row += 1
    for remaining_index in range(index, len(keys)):
        merged[row], sums[row] = keys[remaining_index], counts[remaining_index]
        row += 1
    return merged[:row], sums[:row]


@compile_kernel
def _collect_role_keys(
    starts: Array, labels: Array, roles: Array, column: Array, term_count: int, positions: Array
) -> Array:
    """Return `role * term_count + term` for each edge that starts at `positions`.

    A loop over each token's few edges would be mispredicted. So a token marks its first edge's row,
    where the next overwrites it if it has none, and a second loop fills the rows between.
    """
    edge_count = np.int64(0)
    for position in positions:
        edge_count += np.int64(starts[np.uint32(position + 1)] - starts[np.uint32(position)])
    keys, row = np.full(edge_count + 1, -1, np.int64), np.int64(0)
    for position in positions:
        first = np.int64(starts[np.uint32(position)])
        keys[np.uintp(row)] = first << 31 | column[np.uint32(position)] >> 1
        row += np.int64(starts[np.uint32(position + 1)]) - first
    packed_edge = 0
    for edge_row in range(edge_count):
        packed_edge = max(keys[edge_row], packed_edge + (1 << 31) if keys[edge_row] < 0 else 0)
        keys[edge_row] = roles[labels[np.uintp(packed_edge >> 31)]] * term_count + (
            packed_edge & 0x7FFFFFFF
        )
    return keys[:edge_count]


@compile_kernel
def _collect_pair_keys(
    starts: Array,
    labels: Array,
    offsets: Array,
    column: Array,
    term_count: int,
    ranges: Array,
    first_term: int,
    stop_term: int,
    label_mask: Array,
) -> Array:
    """Return `(node * label_count + label) * term_count + collocate` per edge in `label_mask`."""
    keys = np.empty(np.int64((starts[ranges[1]] - starts[ranges[0]]).sum()) + 1, np.int64)
    row = 0
    for range_index in range(ranges.shape[1]):
        for position in range(ranges[0, range_index], ranges[1, range_index]):
            node = np.int64(column[position] >> 1)
            if first_term <= node < stop_term:
                for edge in range(np.int64(starts[position]), np.int64(starts[position + 1])):
                    collocate = column[position + offsets[edge]] >> 1
                    keys[row] = (node * len(label_mask) + labels[edge]) * term_count + collocate
                    row += label_mask[labels[edge]]
    return keys[:row]


@compile_kernel
def _count_labels(
    starts: Array, labels: Array, label_count: int, firsts: Array, stops: Array
) -> Array:
    """Return the edge count of each label in the token ranges from `firsts` to `stops`."""
    counts = np.zeros(label_count, np.int64)
    for run in range(len(firsts)):
        for label in labels[starts[firsts[run]] : starts[stops[run]]]:
            counts[label] += 1
    return counts


@compile_kernel
def _collect_partners(
    starts: Array, labels: Array, offsets: Array, label_mask: Array, positions: Array
) -> Array:
    """Return the target of each edge from `positions` whose label is in `label_mask`."""
    targets = [
        position + offsets[edge]
        for position in positions
        for edge in range(np.int64(starts[position]), np.int64(starts[position + 1]))
        if label_mask[labels[edge]]
    ]
    return np.array(targets, np.int32)
