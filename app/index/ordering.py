"""Sorts concordance lines partially, up to the end of the requested page."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.candidates import Instances
from app.index.corpus import CorpusIndex
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch

RowSortKey = Callable[[Array | slice], Array]
"""Maps rows of the hits to numbers, which are sorted in ascending order."""

MAX_COMPARED_TOKENS = 4
"""How many tokens of a side are compared. Lines that are equal in these stay in text order."""

_MAX_SURPLUS_ROWS = 100


def select_first_rows(row_count: int, keys: Sequence[RowSortKey], count: int) -> Array:
    """Return the first `count` (0: all) of `row_count` rows, stably sorted by `keys`.

    Each successive key is computed only for the rows that are still tied at the cutoff.
    """
    count = min(count or row_count, row_count)
    if not keys:
        return np.arange(count)
    selected_rows: list[Array] = []
    tied_rows: Array | None = None
    remaining_count = count
    for key in keys:
        if (
            row_count if tied_rows is None else len(tied_rows)
        ) <= remaining_count + _MAX_SURPLUS_ROWS:
            break
        lower_rows, cutoff_rows = _partition_rows(
            key(slice(None) if tied_rows is None else tied_rows), remaining_count
        )
        selected_rows.append(lower_rows if tied_rows is None else tied_rows[lower_rows])
        tied_rows = cutoff_rows if tied_rows is None else tied_rows[cutoff_rows]
        remaining_count -= len(lower_rows)
    remaining_rows = (
        np.arange(row_count)
        if tied_rows is None
        else tied_rows[: remaining_count + _MAX_SURPLUS_ROWS]
    )
    rows = np.concatenate([*selected_rows, remaining_rows])
    return rows[np.lexsort([key(rows) for key in reversed(keys)])[:count]]


def build_context_keys(
    index: CorpusIndex, attribute: Attribute, hits: Instances, side: str
) -> list[RowSortKey]:
    """Return keys that sort `hits` alphabetically by `side`: left, node, right or collocate.

    Tokens are compared outwards from the node, ignoring letter case and diacritics. A shorter
    context comes first.
    """
    if side == "collocate":
        collocates = hits.collocates
        return [lambda rows: attribute.alphabetical_ranks[attribute.get_terms(collocates[rows])]]
    firsts = np.ascontiguousarray(hits.nodes, np.int32)
    lasts = np.ascontiguousarray(hits.ends, np.int32)
    boundary_column = index.layers["form"].column

    def get_ranks(distance: int, rows: Array | slice) -> Array:
        return _gather_token_ranks(
            attribute.codes,
            attribute.shift,
            attribute.alphabetical_ranks,
            boundary_column,
            firsts[rows],
            lasts[rows],
            distance,
            side == "node",
        )

    if side == "node":
        return [
            partial(get_ranks, offset)
            for offset in range(1 if hits.ends is hits.nodes else 2 * MAX_COMPARED_TOKENS)
        ]
    return [
        partial(get_ranks, offset if side == "right" else -offset)
        for offset in range(1, MAX_COMPARED_TOKENS + 1)
    ]


def build_document_keys(index: CorpusIndex, ranks: Array, hits: Instances) -> list[RowSortKey]:
    """Return keys that sort `hits` by `ranks`, which has a number for each document."""
    return [lambda rows: ranks[index.locate_documents(hits.nodes[rows])]]


def build_random_keys(hits: Instances, seed: int) -> list[RowSortKey]:
    """Return keys that shuffle `hits` by position and `seed`, so that samples are nested."""
    return [lambda rows: _hash_positions(np.ascontiguousarray(hits.nodes[rows], np.int32), seed)]


def sample_hits(hits: Instances, size: int, seed: int) -> Instances:
    """Return a simple random sample of at most `size` `hits`, in text order."""
    if size >= len(hits):
        return hits
    lower_rows, cutoff_rows = _partition_rows(build_random_keys(hits, seed)[0](slice(None)), size)
    return hits.take_rows(
        np.sort(np.concatenate([lower_rows, cutoff_rows[: size - len(lower_rows)]]))
    )


def _partition_rows(values: Array, rank: int) -> tuple[Array, Array]:
    """Return the rows below the `rank`-th smallest of `values`, and the rows equal to it."""
    cutoff = np.partition(values, rank - 1)[rank - 1]
    rows = np.flatnonzero(values <= cutoff)
    lower_rows = values[rows] < cutoff
    return rows[lower_rows], rows[~lower_rows]


@compile_kernel
def _gather_token_ranks(
    codes: Array,
    shift: int,
    ranks: Array,
    boundary_column: Array,
    firsts: Array,
    lasts: Array,
    distance: int,
    inside: bool,
) -> Array:
    """Return the rank of the token `distance` before, after or `inside` each hit; 0 if absent."""
    result = np.empty(len(firsts), np.int32)
    for i in range(len(firsts)):
        prefetch_position = firsts[min(i + PREFETCH_DISTANCE, len(firsts) - 1)] + distance
        prefetch(codes, prefetch_position)
        prefetch(boundary_column, prefetch_position)
        origin = lasts[i] if distance > 0 and not inside else firsts[i]
        position = min(max(origin + distance, 0), len(boundary_column) - 2)
        absent = np.int32(position != origin + distance or (inside and position > lasts[i]))
        for between in range(min(origin, position), max(origin, position)):
            absent |= boundary_column[np.uint32(between + 1)] & 1
        result[i] = ranks[np.uint32(codes[np.uint32(position)] >> shift)] * (1 - absent)
    return result


@compile_kernel
def _hash_positions(positions: Array, seed: int) -> Array:
    """Return a 31-bit SplitMix64 hash (Steele, Lea and Flood 2014) of `seed` and each position."""
    hashes = np.empty(len(positions), np.int32)
    for i in range(len(positions)):
        z = np.uint64((seed << 32) + positions[i] + 1) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        hashes[i] = z >> np.uint64(33)
    return hashes
