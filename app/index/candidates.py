"""The results of every context: candidates with their signatures, and their instances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from app.index.arrays import Array
from app.index.layers import Layer, NodeTokens


@dataclass(frozen=True)
class Candidates:
    """Parallel arrays, a row per candidate, ordered by label and then by collocate term."""

    labels: Array
    collocates: Array
    f: Array
    f1: Array
    f2: Array
    n: Array

    def __len__(self) -> int:
        return len(self.f)

    def take_rows(self, rows: Array) -> Candidates:
        return Candidates(
            labels=self.labels[rows],
            collocates=self.collocates[rows],
            f=self.f[rows],
            f1=self.f1[rows],
            f2=self.f2[rows],
            n=self.n[rows],
        )


@dataclass(frozen=True)
class Instances:
    """Token positions, one row per concordance line. -1 means that there is no such token."""

    nodes: Array
    collocates: Array
    markers: Array
    ends: Array
    """The node's last token. It differs from the first in a query's hit of several words."""

    @staticmethod
    def from_positions(
        nodes: Array, collocates: Array | None = None, ends: Array | None = None
    ) -> Instances:
        """Build instances without markers. `collocates` defaults to -1, and `ends` to `nodes`."""
        absent = broadcast_constant(-1, len(nodes))
        collocates = absent if collocates is None else collocates
        return Instances(nodes, collocates, absent, nodes if ends is None else ends)

    def __len__(self) -> int:
        return len(self.nodes)

    def take_rows(self, rows: Array | slice) -> Instances:
        return Instances(
            self.nodes[rows], self.collocates[rows], self.markers[rows], self.ends[rows]
        )


@dataclass(frozen=True)
class Label:
    """How a collocate relates to its node. Only the syntactic context fills this in.

    The field names are public: they are also URL parameters, JSON keys and column names.
    """

    relation: str | None = None
    node_slot: str | None = None
    preposition: str | None = None
    fused: bool | None = None


class LabelTable(list[Label]):
    """The immutable list of a context's labels, queried by column.

    With prepositions, a large corpus has tens of thousands of labels.
    """

    def get_column(self, field: str) -> tuple[Array, list[Any]]:
        """Return each label's code for `field`, and the value of each code."""
        return self._columns[field]

    def map_field(self, field: str, function: Callable[[Any], Any], dtype: type = bool) -> Array:
        """Return `function` of each label's value in `field`, called once per distinct value."""
        codes, values = self.get_column(field)
        return np.array([function(value) for value in values], dtype).take(codes)

    def get_mask(self, **expected: Any) -> Array:
        """Return a boolean mask of the labels that have all the `expected` field values."""
        mask = np.ones(len(self), bool)
        for field, value in expected.items():
            codes, values = self.get_column(field)
            mask &= codes == (values.index(value) if value in values else -1)
        return mask

    def find_label_id(self, label: Label) -> int | None:
        """Return the index of `label`, or None if it is absent."""
        return next(iter(np.flatnonzero(self.get_mask(**vars(label))).tolist()), None)

    @cached_property
    def _columns(self) -> dict[str, tuple[Array, list[Any]]]:
        columns = {}
        for field in Label.__annotations__:
            values = list(map(attrgetter(field), self))
            codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
            columns[field] = np.fromiter(map(codes.get, values), np.intp), list(codes)
        return columns


class CooccurrenceContext(Protocol):
    """A way for two tokens to co-occur. Implementations are thread-safe."""

    @property
    def labels(self) -> LabelTable:
        """The labels that the ids in `Candidates.labels` refer to."""

    def count_candidates(self, layer: Layer, node: NodeTokens) -> Candidates:
        """Return the collocates of `node` in `layer`, with their frequency signatures."""
        ...

    def find_instances(
        self, layer: Layer, node: NodeTokens, label: int, collocate: int
    ) -> Instances:
        """Return the f instances of the candidate (`label` id, `collocate`), in text order."""


def broadcast_constant(value: int, length: int) -> Array:
    """Return a read-only array that repeats `value` `length` times, in constant memory."""
    return np.ndarray(length, np.int64, np.array([value], np.int64).tobytes(), strides=(0,))
