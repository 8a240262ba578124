"""Groups and counts the distinct texts of token spans: a query's hits, or a corpus's words."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.corpus import CorpusIndex
from app.index.layers import NO_TERM
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch
from app.runtime.progress import report_progress


@dataclass(frozen=True)
class AttributeNormalizer:
    """Compares and formats an attribute's values, exactly or ignoring letter case."""

    attribute: Attribute
    ignore_case: bool = False

    @property
    def keys(self) -> Array:
        """An integer for each value, equal for values that compare as equal."""
        if self.ignore_case:
            return self.attribute.caseless_ranks
        keys = np.arange(len(self.attribute), dtype=np.int32)
        # Read-only like mapped arrays, so that numba compiles one signature for both.
        keys.flags.writeable = False
        return keys

    def decode_terms(self, terms: Array) -> pl.Series:
        """Return the texts of `terms`, in lower case if `ignore_case`."""
        words = self.attribute.series.gather(terms)
        return self.attribute.folding.to_lowercase_series(words) if self.ignore_case else words

    def format_spans(self, firsts: Array, lasts: Array) -> pl.Series:
        """Return the values of each inclusive span from `firsts` to `lasts`, joined by spaces."""
        lengths = lasts - firsts + 1
        spans = np.repeat(np.arange(len(firsts)), lengths)
        positions = np.arange(len(spans)) + (firsts - np.cumsum(lengths) + lengths)[spans]
        words = self.decode_terms(self.attribute.get_terms(positions))
        if len(words) == len(firsts):
            return words
        grouped = pl.DataFrame({"span": spans, "word": words}).group_by("span", maintain_order=True)
        return grouped.agg(pl.col("word").str.join(" "))["word"]

    def group_spans(self, firsts: Array, lasts: Array) -> tuple[Array, Array]:
        """Group the spans by text. Return each span's group id, and each group's first row."""
        firsts, lasts = (np.ascontiguousarray(positions, np.int32) for positions in (firsts, lasts))
        if len(firsts) > len(self.attribute) // 50 and np.array_equal(firsts, lasts):
            return _group_tokens(self.attribute.codes, self.attribute.shift, self.keys, firsts)
        return _group_spans_by_hash(
            self.attribute.codes, self.attribute.shift, self.keys, firsts, lasts
        )


def count_word_frequencies(
    index: CorpusIndex, normalizer: AttributeNormalizer, pos_mask: Array
) -> Array:
    """Return three arrays: each word's representative term, frequency and document frequency.

    Only tokens with a part of speech in `pos_mask` count. Words are sorted by descending frequency,
    then by text.
    """
    layer, starts = normalizer.attribute, index.document_spans.starts
    counts = np.zeros((len(layer) + 1, 4), np.int32)
    for step, documents in enumerate(np.array_split(np.flatnonzero(index.document_sizes), 10)):
        report_progress(step / 10)
        _count_words(counts, layer.codes, normalizer.keys, index.upos, pos_mask, starts, documents)
    counts[0] = counts[normalizer.keys[NO_TERM]] = 0
    rows = counts[counts[:, 1] > 0, :3]
    ranks = layer.caseless_ranks if normalizer.ignore_case else layer.bytewise_ranks
    return rows[np.lexsort((ranks[rows[:, 0]], -rows[:, 1]))].T


@compile_kernel
def _count_words(
    counts: Array,
    column: Array,
    keys: Array,
    upos: Array,
    pos_mask: Array,
    starts: Array,
    documents: Array,
) -> None:
    """Update each key's row of `counts`: term, token count, document count, last document + 1."""
    for document in documents:
        for position in range(starts[document], starts[document + 1]):
            term = np.uint32(column[position] >> 1)
            key = np.uint32(keys[term] * pos_mask[upos[position]])
            counts[key, 0] = term
            counts[key, 1] += 1
            counts[key, 2] += counts[key, 3] != document + 1
            counts[key, 3] = document + 1


@compile_kernel
def _group_spans_by_hash(
    codes: Array, shift: int, keys: Array, firsts: Array, lasts: Array
) -> tuple[Array, Array]:
    """Return each span's group id and each group's first row, by open-addressing hashing."""
    group_ids, rows = np.empty(len(firsts), np.int32), np.empty(len(firsts), np.int32)
    digests = np.empty(len(firsts), np.uint32)
    table, group_count = np.full(1024, -1, np.int32), 0
    for i in range(len(firsts)):
        mixed = np.uint64(0)
        for position in range(firsts[i], lasts[i] + 1):
            key = np.uint64(keys[codes[position] >> shift] + 1)
            mixed = (mixed ^ mixed >> np.uint64(29) ^ key) * np.uint64(0x9E3779B97F4A7C15)
        digest = np.uint32(mixed >> np.uint64(32))
        slot = np.int64(digest) & (len(table) - 1)
        group_id = table[slot]
        while group_id >= 0:
            row = rows[group_id]
            is_equal = (
                digests[group_id] == digest and lasts[row] - firsts[row] == lasts[i] - firsts[i]
            )
            for offset in range(lasts[i] - firsts[i] + 1 if is_equal else 0):
                term, other_term = (
                    codes[firsts[i] + offset] >> shift,
                    codes[firsts[row] + offset] >> shift,
                )
                is_equal &= keys[term] == keys[other_term]
            if is_equal:
                break
            slot = (slot + 1) & (len(table) - 1)
            group_id = table[slot]
        if group_id < 0:
            table[slot], rows[group_count], digests[group_count], group_id = (
                group_count,
                i,
                digest,
                group_count,
            )
            group_count += 1
            if 2 * group_count > len(table):
                table = _rebuild_hash_table(digests[:group_count], 4 * len(table))
        group_ids[i] = group_id
    return group_ids, rows[:group_count]


@compile_kernel
def _group_tokens(codes: Array, shift: int, keys: Array, positions: Array) -> tuple[Array, Array]:
    """Like `_group_spans_by_hash`, for spans of one token, which need no hashing."""
    group_ids, rows = np.empty(len(positions), np.int32), np.empty(len(keys), np.int32)
    for i in range(len(positions)):
        prefetch(codes, positions[min(i + 4 * PREFETCH_DISTANCE, len(positions) - 1)])
        group_ids[i] = codes[np.uint32(positions[i])] >> shift
    group_by_key, group_count = np.full(len(keys) + 1, -1, np.int32), 0
    for i in range(len(positions)):
        key = np.uint32(keys[np.uint32(group_ids[i])])
        if group_by_key[key] < 0:
            group_by_key[key], rows[group_count] = group_count, i
            group_count += 1
        group_ids[i] = group_by_key[key]
    return group_ids, rows[:group_count]


@compile_kernel
def _rebuild_hash_table(digests: Array, slot_count: int) -> Array:
    """Return a hash table of the indices of `digests`. `slot_count` must be a power of two."""
    table = np.full(slot_count, -1, np.int32)
    for group_id, digest in enumerate(digests):
        slot = np.int64(digest) & (slot_count - 1)
        while table[slot] >= 0:
            slot = (slot + 1) & (slot_count - 1)
        table[slot] = group_id
    return table
