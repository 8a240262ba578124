"""A layer: one term per token, with the lexicon and the postings that go with it.

Terms are numbered from 1 by falling frequency, so common ones share cache lines when counted.
The column holds `term << 1 | starts a sentence`, and ends with one extra sentence start, so a
kernel reads a window from one array and needs no bounds check.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from app.index.arrays import CHUNK_SIZE, Array, ArrayStore, MappedStrings
from app.index.attributes import Attribute
from app.index.folding import Folding, get_folding
from app.index.spellings import SpellingIndex
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel

NO_TERM = 0
"""Held by a particle that was joined to its verb: it keeps its position and is no collocate."""

MAX_POSTINGS_PER_PASS = 50_000_000
"""The approximate number of postings sorted in one pass over a column, to bound memory."""


@dataclass(frozen=True)
class NodeTokens:
    """The ascending positions of a node's tokens, and their terms."""

    positions: Array
    terms: Array


class Layer(Attribute):
    shift = 1
    texts: MappedStrings

    def __init__(self, arrays: ArrayStore, name: str) -> None:
        super().__init__(arrays[f"{name}-column"], MappedStrings(arrays, f"{name}-texts"))
        self.name, self.column, self.token_count = name, self.codes, len(self.codes) - 1
        self.folding = read_folding(arrays)
        self.upos = arrays[f"{name}-upos"]
        """Each term's part of speech; the most frequent one if the layer merges them."""
        self.frequencies = arrays[f"{name}-frequencies"]
        self.sentence_frequencies = arrays[f"{name}-sentence_frequencies"]
        self.postings = arrays[f"{name}-postings"]
        self.posting_starts = arrays[f"{name}-posting_starts"]
        self.counter_pool: list[Array] = []
        """Zeroed counters for window scans. Page faults in new ones take longer than a scan."""
        self.spellings = SpellingIndex(
            MappedStrings(arrays, f"{name}-folded"), arrays[f"{name}-folded_terms"]
        )

    @cached_property
    def posting_lists(self) -> tuple[Array, Array]:
        return self.postings, self.posting_starts

    @cached_property
    def common_spellings(self) -> list[str]:
        """The folded texts of the most frequent terms, in term order, for finding near matches."""
        return self.folding.fold_series(self.series.head(60_000)).to_list()

    def find_terms(self, text: str) -> Array:
        """Return the terms that equal `text` after NFC normalisation, most frequent first."""
        return np.array(self.find_codes(unicodedata.normalize("NFC", text)), int)

    def find_codes(self, text: str) -> list[int]:
        return [term for term in self.find_folded(text).tolist() if self.texts[term] == text]

    def find_folded(self, text: str, *, prefix: bool = False) -> Array:
        """Return the ascending terms that, folded, equal `text` or with `prefix` start with it."""
        return self.spellings.find_terms(self.folding.fold_text(text), prefix=prefix)

    def find_positions(self, terms: Array) -> Array:
        """Return the ascending token positions of `terms`."""
        return gather_postings(self.postings, self.posting_starts, terms, 0, len(self.postings))


def read_folding(arrays: ArrayStore) -> Folding:
    return get_folding(MappedStrings(arrays, "language")[0])


def gather_postings(postings: Array, starts: Array, terms: Array, first: int, stop: int) -> Array:
    """Return the ascending positions of `terms`, from `first` up to but excluding `stop`."""
    positions = _concatenate_postings(
        postings, starts, np.ascontiguousarray(terms, np.int64), first, stop
    )
    if len(terms) > 1:
        positions.sort()
    return positions


def write_layer(
    arrays: ArrayStore, name: str, source: str, texts: pl.Series, *, by_pos: bool
) -> None:
    """Write the layer `name` from the array `source`, whose codes index `texts`.

    An empty text becomes `NO_TERM`. With `by_pos`, each part of speech of a text is a separate
    term.
    """
    counts = np.zeros((len(texts), len(UPOS)), np.int32)
    for codes, upos in zip(arrays.iter_chunks(source), arrays.iter_chunks("upos"), strict=True):
        _count_code_pos_pairs(codes, upos, counts)
    pos: Array
    frequency: Array
    if by_pos:
        code, pos = np.nonzero(counts)
        frequency = counts[code, pos]
    else:
        code = np.flatnonzero(counts.any(axis=1))
        pos, frequency = counts.argmax(axis=1)[code], counts.sum(axis=1)[code]
    lexicon = (
        pl.DataFrame({"code": code, "upos": pos, "frequency": frequency, "text": texts[code]})
        .filter(pl.col("text") != "")
        .sort("frequency", "text", "upos", descending=[True, False, False])
    )
    frequencies = np.concatenate(
        [[counts.sum() - int(lexicon["frequency"].sum())], lexicon["frequency"]]
    )
    code, pos = lexicon["code"].to_numpy(), lexicon["upos"].to_numpy()
    terms = np.arange(1, len(frequencies), dtype=np.int32)

    term_table = counts
    term_table[:] = NO_TERM
    if by_pos:
        term_table[code, pos] = terms
    else:
        term_table[code] = terms[:, None]
    for codes, upos, starts in zip(
        *map(arrays.iter_chunks, (source, "upos", "sentence_start")), strict=True
    ):
        arrays.append_values(f"{name}-column", _encode_column(codes, upos, starts, term_table))
    arrays.append_values(f"{name}-column", np.array([NO_TERM << 1 | 1], np.int32))

    arrays.append_values(f"{name}-frequencies", frequencies.astype(np.int32))
    arrays.append_values(f"{name}-upos", np.concatenate([[UPOS.index("X")], pos]).astype(np.uint8))
    MappedStrings.write_series(
        arrays, f"{name}-texts", pl.concat([pl.Series("text", [""]), lexicon["text"]])
    )
    folded = read_folding(arrays).fold_series(lexicon["text"])
    order = folded.arg_sort()
    MappedStrings.write_series(arrays, f"{name}-folded", folded[order])
    arrays.append_values(f"{name}-folded_terms", terms[order.to_numpy()])
    _write_postings(arrays, name, frequencies)


def _write_postings(arrays: ArrayStore, name: str, frequencies: Array) -> None:
    starts = np.concatenate([[0], np.cumsum(frequencies)])
    arrays.append_values(f"{name}-posting_starts", starts)
    tokens = int(starts[-1])
    for first, last in partition_terms(starts, MAX_POSTINGS_PER_PASS, NO_TERM):
        postings = np.empty(starts[last] - starts[first] + 1, np.int32)
        state = np.zeros((last - first + 1, 3), np.int32)
        state[:, 0] = starts[first : last + 1] - starts[first]
        sentence, chunks = 0, arrays.iter_chunks(f"{name}-column")
        for chunk_start, column in zip(range(0, tokens, CHUNK_SIZE), chunks, strict=False):
            sentence = _distribute_postings(
                column[: tokens - chunk_start], chunk_start, sentence, first, state, postings
            )
        arrays.append_values(f"{name}-postings", postings[:-1])
        arrays.append_values(f"{name}-sentence_frequencies", state[:-1, 1])


def partition_terms(
    starts: Array, tokens_per_range: int, first: int = NO_TERM + 1
) -> list[tuple[int, int]]:
    """Split the terms from `first` on into half-open ranges of about `tokens_per_range` tokens.

    `starts` holds each term's posting offset. A single term may exceed that size.
    """
    boundaries = np.searchsorted(
        starts, np.arange(starts[first] + tokens_per_range, starts[-1], tokens_per_range)
    )
    return list(pairwise(sorted({first, *boundaries.tolist(), len(starts) - 1})))


@compile_kernel
def _concatenate_postings(
    postings: Array, starts: Array, terms: Array, first: int, stop: int
) -> Array:
    """Concatenate the postings of `terms` that lie in [`first`, `stop`), without sorting them."""
    runs = np.empty((len(terms), 2), np.int64)
    for i, term in enumerate(terms):
        run = postings[starts[term] : starts[term + 1]]
        runs[i, 0] = starts[term] + np.searchsorted(run, first)
        runs[i, 1] = starts[term] + np.searchsorted(run, stop)
    positions = np.empty((runs[:, 1] - runs[:, 0]).sum(), np.int32)
    size = 0
    for low, high in runs:
        source, target = postings[low:high], positions[size:]
        for i in range(high - low):
            target[i] = source[i]
        size += high - low
    return positions


@compile_kernel
def _count_code_pos_pairs(codes: Array, upos: Array, counts: Array) -> None:
    """Increment `counts[code, upos]` for each token."""
    for i in range(len(codes)):
        counts[codes[i], upos[i]] += 1


@compile_kernel
def _encode_column(codes: Array, upos: Array, is_sentence_start: Array, term_table: Array) -> Array:
    """Return `term << 1 | is_sentence_start` for each token."""
    column = np.empty(len(codes), np.int32)
    for i in range(len(codes)):
        column[i] = term_table[codes[i], upos[i]] << 1 | is_sentence_start[i]
    return column


@compile_kernel
def _distribute_postings(
    column: Array, chunk_start: int, sentence: int, first_term: int, state: Array, postings: Array
) -> int:
    """Counting-sort one chunk for a range of terms. Return the updated `sentence` counter.

    A row of `state` holds a term's next posting offset, sentence count and last sentence. Other
    terms go to its last row and the last posting, which is faster than a branch.
    """
    discard_row = np.uint32(len(state) - 1)
    for i in range(len(column)):
        term = min(np.uint32((column[i] >> 1) - first_term), discard_row)
        sentence += column[i] & 1
        postings[np.uint32(state[term, 0])] = chunk_start + i
        state[term, 0] += term != discard_row
        state[term, 1] += state[term, 2] != sentence
        state[term, 2] = sentence
    return sentence
