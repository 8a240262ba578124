"""Sets of token positions, held as ascending arrays of 32-bit integers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from app.index.arrays import Array
from app.runtime.compiled import compile_kernel
from app.runtime.parallel import map_in_threads

NO_POSITIONS = np.empty(0, np.int32)
POSITIONS_PER_CHUNK = 1 << 16
"""Large enough to justify a thread, and small enough that the data read stays in the CPU cache."""


def split_into_chunks(positions: Array) -> list[Array]:
    """Split `positions` into one or more chunks of at most `POSITIONS_PER_CHUNK`."""
    return np.array_split(positions, len(positions) // POSITIONS_PER_CHUNK + 1)


def map_chunks[Item, Done](
    function: Callable[[Item], Done], items: Sequence[Item]
) -> Iterator[Done]:
    """Like `map`, but in threads if there are several `items`."""
    return map_in_threads(function, items) if len(items) > 1 else map(function, items)


def merge_unique_positions(*arrays: Array) -> Array:
    """Return the distinct positions of all `arrays`, ascending. The inputs need not be sorted."""
    positions = np.concatenate([NO_POSITIONS, *arrays], dtype=np.int32)
    positions.sort()
    return _deduplicate_sorted(positions)


@compile_kernel
def _deduplicate_sorted(positions: Array) -> Array:
    """Remove duplicates from the sorted `positions` in place, and return the shortened view."""
    size = min(1, len(positions))
    for position in positions:
        if position != positions[size - 1]:
            positions[size] = position
            size += 1
    return positions[:size]


@compile_kernel
def union_positions(left: Array, right: Array) -> Array:
    """Return the union of two position sets, fastest if similar, as for a word and its lemma."""
    positions = np.empty(len(left) + len(right), np.int32)
    row = size = np.uint32(0)
    step = np.uint32(1)
    for position in left:
        while row < len(right) and right[row] < position:
            positions[size] = right[row]
            row, size = row + step, size + step
        if row < len(right) and right[row] == position:
            row += step
        positions[size] = position
        size += step
    for position in right[row:]:
        positions[size] = position
        size += step
    return positions[:size]


@compile_kernel
def get_membership_mask(queries: Array, positions: Array) -> Array:
    """Return whether each of `queries` is in `positions`, in linear time if nearly ascending."""
    mask = np.zeros(len(queries), np.bool_)
    row = 0
    for i in range(len(queries) if len(positions) else 0):
        while row + 1 < len(positions) and positions[row] < queries[i]:
            row += 1
        while row and positions[row] > queries[i]:
            row -= 1
        mask[i] = positions[row] == queries[i]
    return mask


@compile_kernel
def filter_positions(positions: Array, mask: Array) -> Array:
    """Return `positions[mask]`, without the branch that makes numpy slow on an irregular mask."""
    result = np.empty(len(positions) + 1, np.int32)
    size = np.uint32(0)
    for i in range(len(positions)):
        result[size] = positions[i]
        size += np.uint32(mask[i])
    return result[:size]


@compile_kernel
def expand_spans(firsts: Array, lasts: Array) -> Array:
    """Return the distinct positions in the inclusive spans from `firsts` to `lasts`.

    `firsts` must be ascending. A span may be empty.
    """
    size = next_position = 0
    for i in range(len(firsts)):
        if lasts[i] >= max(firsts[i], next_position):
            size += lasts[i] + 1 - max(firsts[i], next_position)
            next_position = lasts[i] + 1
    positions = np.empty(size, np.int32)
    size = next_position = 0
    for i in range(len(firsts)):
        for position in range(max(firsts[i], next_position), lasts[i] + 1):
            positions[size] = position
            size += 1
            next_position = position + 1
    return positions
