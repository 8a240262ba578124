"""Maps token positions to consecutive spans of the corpus: its sentences or its documents."""

import numpy as np

from app.index.arrays import Array
from app.index.derived_tables import DerivedTableCache
from app.index.positions import expand_spans
from app.runtime.compiled import compile_kernel

UNBOUNDED_DISTANCE = 1 << 16
"""A distance that reaches the boundary of any sentence."""


class SpanIndex:
    def __init__(self, starts: Array, shift: int, table_cache: DerivedTableCache) -> None:
        """`starts` ends with the number of tokens. A typical length is about `1 << shift`."""
        self.starts, self._shift, self._table_cache = starts, shift, table_cache

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def _lookup_table(self) -> Array:
        """The span id every `1 << shift` positions, from which a short scan finds any other."""

        def build_tables() -> dict[str, Array]:
            return {"numbers": _build_lookup_table(self.starts, self._shift)}

        name = f"directory-{len(self)}-{self._shift}"
        return self._table_cache.get_tables(name, "Indexing the sentences", build_tables)["numbers"]  # type: ignore[no-any-return]

    def locate_spans(self, positions: Array) -> Array:
        """Return the index, in corpus order, of the span at each of `positions`."""
        positions = np.ascontiguousarray(positions, np.int32)
        return _look_up_spans(self.starts, self._lookup_table, self._shift, positions)

    def get_bounds(self, positions: Array) -> tuple[Array, Array]:
        """Return the first and last position (inclusive) of the span at each of `positions`."""
        return _gather_bounds(self.starts, self.locate_spans(positions))

    def expand_windows(self, firsts: Array, lasts: Array, left: int, right: int) -> Array:
        """Return positions from `firsts + left` to `lasts + right`, within each first's span."""
        span_firsts, span_lasts = self.get_bounds(firsts)
        return expand_spans(
            np.maximum(firsts + left, span_firsts), np.minimum(lasts + right, span_lasts)
        )

    def expand_to_spans(self, positions: Array) -> Array:
        """Return every position of the spans that contain the ascending `positions`."""
        return expand_spans(*self.get_bounds(positions))


@compile_kernel
def _build_lookup_table(starts: Array, shift: int) -> Array:
    """Return the span id at each multiple of `1 << shift`."""
    step = 1 << shift
    span_ids = np.zeros((starts[-1] + step - 1) // step + 1, np.int32)
    for start in starts[1:]:
        span_ids[(start + step - 1) >> shift] += 1
    for slot in range(1, len(span_ids)):
        span_ids[slot] += span_ids[slot - 1]
    return span_ids


@compile_kernel
def _look_up_spans(starts: Array, lookup_table: Array, shift: int, positions: Array) -> Array:
    """Return the span id of each of `positions`, scanning forward from its `lookup_table` entry."""
    span_ids = np.empty(len(positions), np.int32)
    for i in range(len(positions)):
        position = positions[i]
        span_id = np.uint32(lookup_table[np.uint32(position >> shift)])
        span_id += np.uint32(starts[span_id + np.uint32(1)] <= position)
        while starts[span_id + np.uint32(1)] <= position:
            span_id += np.uint32(1)
        span_ids[i] = span_id
    return span_ids


@compile_kernel
def _gather_bounds(starts: Array, span_ids: Array) -> tuple[Array, Array]:
    """Return the first and last position (inclusive) of each of `span_ids`."""
    firsts, lasts = np.empty_like(span_ids), np.empty_like(span_ids)
    for i in range(len(span_ids)):
        firsts[i], lasts[i] = starts[np.uint32(span_ids[i])], starts[np.uint32(span_ids[i] + 1)] - 1
    return firsts, lasts
