"""Counts the frequent n-grams of a corpus in two sequential passes.

Most n-grams are rare. The first pass increments a shared counter chosen by each n-gram's hash. The
second counts exactly only those whose counter reached the minimum frequency.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.corpus import CorpusIndex
from app.index.cql.conditions import resolve_attribute
from app.index.derived_tables import DerivedTables
from app.index.surface_forms import AttributeNormalizer
from app.nlp.tokens import UPOS
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch
from app.runtime.errors import InvalidInputError
from app.runtime.parallel import map_in_threads
from app.runtime.progress import report_progress

MAX_NGRAMS = 2_000_000
BATCH_TOKENS = 1 << 17
MAX_COUNTERS = 1 << 28
"""Each counter is one byte. If more are needed, the n-grams are processed in several rounds."""

_PUNCTUATION, _MAX_COUNTER_VALUE = UPOS.index("PUNCT"), 255
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# The columns of the table of n-grams. The words' keys follow.
_F, _FIRST, _DIGEST, _WORDS = range(4)


def build_normalizer(index: CorpusIndex, attribute: str) -> AttributeNormalizer:
    """Return the normalizer for the name `attribute`, which ignores letter case only for `lc`."""
    return AttributeNormalizer(resolve_attribute(index, attribute), attribute == "lc")


def build_ngram_table(
    index: CorpusIndex, attribute: str, n: int, min_frequency: int
) -> DerivedTables:
    """Return the columns word, f and first (position), by descending frequency and then by word."""
    normalizer = build_normalizer(index, attribute)
    firsts, f = count_ngrams(index, normalizer, n, min_frequency)
    # One column per offset takes a fraction of the memory that grouping the words would.
    words = [
        pl.lit(normalizer.format_spans(firsts + offset, firsts + offset)) for offset in range(n)
    ]
    texts = pl.select(pl.concat_str(words, separator=" ")).to_series()
    order = texts.arg_sort().to_numpy()
    order = order[np.argsort(-f[order], stable=True)]
    return {"word": texts[order], "f": f[order], "first": firsts[order]}


def count_ngrams(
    index: CorpusIndex, normalizer: AttributeNormalizer, n: int, min_frequency: int
) -> tuple[Array, Array]:
    """Return the first position and frequency of each n-gram that reaches `min_frequency`.

    No n-gram contains punctuation or crosses a sentence boundary. Raises `InvalidInputError` if
    there are more than `MAX_NGRAMS`.
    """
    codes, keys, counter_threshold = (
        normalizer.attribute.codes,
        normalizer.keys,
        min(min_frequency, _MAX_COUNTER_VALUE),
    )
    counter_count = max(8 * index.token_count // counter_threshold, 2)
    round_count, frequent_rows = -(-counter_count // MAX_COUNTERS), np.empty((0, 2), np.int32)
    selection = index.selection
    ranges = np.array(
        [selection.starts, selection.stops] if selection else [[0], [index.token_count]], np.int64
    )
    starts = range(0, index.full_corpus.token_count, BATCH_TOKENS)

    def iter_hashed_batches(round_index: int, pass_index: int) -> Iterator[tuple[Array, Array]]:
        def hash_batch(first: int) -> tuple[Array, Array]:
            batch_ranges = ranges.clip(first, first + BATCH_TOKENS)
            return _hash_ngrams(codes, keys, index.upos, batch_ranges, n, round_index, round_count)

        for batch_index, batch in enumerate(map_in_threads(hash_batch, starts, 1)):
            report_progress(
                (2 * round_index + pass_index + batch_index / len(starts)) / (2 * round_count)
            )
            yield batch

    for round_index in range(round_count):
        counters = np.zeros(1 << ((counter_count // round_count).bit_length() - 1), np.uint8)
        for _, hashes in iter_hashed_batches(round_index, 0):
            _increment_counters(counters, hashes)
        table, used_slots, frequent_count = (
            np.zeros((1, _WORDS + n), np.int32),
            0,
            len(frequent_rows),
        )
        for firsts, hashes in iter_hashed_batches(round_index, 1):
            while 3 * (used_slots + len(firsts)) > 2 * len(table):
                table = _grow_table(table)
            new_count, newly_frequent = _insert_ngrams(
                table, counters, counter_threshold, min_frequency, codes, keys, firsts, hashes
            )
            used_slots, frequent_count = used_slots + new_count, frequent_count + newly_frequent
            if frequent_count > MAX_NGRAMS:
                raise InvalidInputError(
                    f"More than the limit of {MAX_NGRAMS:,} n-grams occur {min_frequency} times "
                    "or more. Raise the minimum frequency."
                )
        frequent_rows = np.concatenate(
            [frequent_rows, table[table[:, _F] >= min_frequency, :_DIGEST]]
        )
    return frequent_rows[:, _FIRST].copy(), frequent_rows[:, _F].copy()


@compile_kernel
def _hash_ngrams(
    column: Array,
    keys: Array,
    upos: Array,
    ranges: Array,
    n: int,
    round_index: int,
    round_count: int,
) -> tuple[Array, Array]:
    """Return the start and hash of each n-gram of `round_index` that ends in `ranges`."""
    size = (ranges[1] - ranges[0]).sum() + 1
    firsts, hashes, row = np.empty(size, np.int32), np.empty(size, np.uint64), np.uint32(0)
    for range_index in np.flatnonzero(ranges[1] > ranges[0]):
        start = max(ranges[0, range_index] - n + 1, 0)
        entries, pos_codes = (
            column[start : ranges[1, range_index]],
            upos[start : ranges[1, range_index]],
        )
        words = np.empty(len(entries), np.uint64)
        for position in range(len(entries)):
            words[position] = keys[np.uint32(entries[position] >> 1)]
        mixed = np.zeros(len(entries), np.uint64)
        for offset in range(n):
            shifted_hashes = mixed[offset:]
            for position in range(len(shifted_hashes)):
                shifted_hashes[position] = (
                    shifted_hashes[position] + words[position] + np.uint64(1)
                ) * _HASH_MULTIPLIER
                shifted_hashes[position] ^= shifted_hashes[position] >> np.uint64(32)
        valid_length = 0
        for position in range(len(entries)):
            valid_length = (valid_length * (~entries[position] & 1) + 1) * (
                pos_codes[position] != _PUNCTUATION
            )
            firsts[row], hashes[row] = start + position - n + 1, mixed[position]
            partition = (mixed[position] >> np.uint64(32)) * np.uint64(round_count) >> np.uint64(32)
            row += np.uint32((valid_length >= n) & (partition == np.uint64(round_index)))
    return firsts[:row], hashes[:row]


@compile_kernel
def _increment_counters(counters: Array, hashes: Array) -> None:
    """Increment the saturating one-byte counter of each of `hashes`."""
    mask = np.uint64(len(counters) - 1)
    for row in range(len(hashes)):
        prefetch(counters, hashes[min(row + 4 * PREFETCH_DISTANCE, len(hashes) - 1)] & mask)
        counters[hashes[row] & mask] += counters[hashes[row] & mask] < _MAX_COUNTER_VALUE


@compile_kernel
def _insert_ngrams(
    table: Array,
    counters: Array,
    counter_threshold: int,
    min_frequency: int,
    column: Array,
    keys: Array,
    firsts: Array,
    hashes: Array,
) -> tuple[int, int]:
    """Count in the hash `table` the n-grams whose counter is at least `counter_threshold`.

    Return how many are new to the table, and how many reached `min_frequency` in this call.
    """
    rows, size, mask = np.empty(len(hashes) + 1, np.int32), 0, np.uint64(len(counters) - 1)
    for row in range(len(hashes)):
        prefetch(counters, hashes[min(row + 4 * PREFETCH_DISTANCE, len(hashes) - 1)] & mask)
        rows[size] = row
        size += counters[hashes[row] & mask] >= counter_threshold
    digests = (hashes[rows[:size]] >> np.uint64(8)).astype(np.int32)
    cells, width, slot_mask = table.ravel(), table.shape[1], len(table) - 1
    new_count = frequent_count = 0
    for candidate_index in range(size):
        prefetch(
            cells,
            (digests[min(candidate_index + 2 * PREFETCH_DISTANCE, size - 1)] & slot_mask) * width,
        )
        first, digest = firsts[rows[candidate_index]], digests[candidate_index]
        slot = digest & slot_mask
        while table[slot, _F]:
            is_equal = table[slot, _DIGEST] == digest
            for offset in range(width - _WORDS if is_equal else 0):
                is_equal &= table[slot, _WORDS + offset] == keys[column[first + offset] >> 1]
            if is_equal:
                break
            slot = (slot + 1) & slot_mask
        if not table[slot, _F]:
            table[slot, _FIRST], table[slot, _DIGEST], new_count = first, digest, new_count + 1
            for offset in range(width - _WORDS):
                table[slot, _WORDS + offset] = keys[column[first + offset] >> 1]
        table[slot, _F] += 1
        frequent_count += table[slot, _F] == min_frequency
    return new_count, frequent_count


@compile_kernel
def _grow_table(table: Array) -> Array:
    """Return the hash `table` rehashed into twice as many slots."""
    larger = np.zeros((2 * len(table), table.shape[1]), np.int32)
    for row in np.flatnonzero(table[:, _F]):
        slot = table[row, _DIGEST] & (len(larger) - 1)
        while larger[slot, _F]:
            slot = (slot + 1) & (len(larger) - 1)
        for column in range(table.shape[1]):
            larger[slot, column] = table[row, column]
    return larger
