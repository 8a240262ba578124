"""Views of a subset of a corpus's documents, with the same interface as the full corpus.

Positions and term ids stay those of the full corpus, so windows and links are read from the same
columns. Only the marginals differ, and each is counted on first use.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from app.index.arrays import CHUNK_SIZE, Array
from app.index.derived_tables import DerivedTableCache, DerivedTables
from app.index.layers import Layer
from app.index.positions import expand_spans, filter_positions
from app.index.span_index import SpanIndex
from app.runtime.compiled import compile_kernel
from app.runtime.progress import report_progress


class DocumentSelection:
    """The selected documents, as a mask in corpus order and as ranges of positions."""

    def __init__(
        self, documents: SpanIndex, document_mask: Array, table_cache: DerivedTableCache
    ) -> None:
        self.document_mask, self._documents, self._table_cache = (
            document_mask,
            documents,
            table_cache,
        )
        self.digest = hashlib.sha256(document_mask.tobytes()).hexdigest()
        boundaries = documents.starts[
            np.flatnonzero(np.diff(document_mask, prepend=False, append=False))
        ]
        self.starts, self.stops = boundaries[::2].copy(), boundaries[1::2].copy()
        self.token_count = int((self.stops - self.starts).sum())

    def contains_positions(self, positions: Array) -> Array:
        """Return a mask of the `positions` that lie in a selected document."""
        return self.document_mask.take(self._documents.locate_spans(positions))

    def iter_position_chunks(self) -> Iterator[Array]:
        """Yield every selected position in chunks of bounded size, and report progress."""
        size, corpus_size = CHUNK_SIZE // 2, int(self._documents.starts[-1])
        for first in range(0, corpus_size, size):
            report_progress(first / corpus_size)
            yield expand_spans(
                np.maximum(self.starts, first), np.minimum(self.stops, first + size) - 1
            )

    def get_marginals(
        self, key: object, count_marginals: Callable[[], DerivedTables]
    ) -> DerivedTables:
        """Return the result of `count_marginals`, cached on disk by this selection and `key`."""
        return self._table_cache.get_list_tables(
            (self.digest, key), "Counting the subcorpus", count_marginals
        )


class SubcorpusLayer(Layer):
    """Terms keep the whole corpus's order of frequency, and some have a frequency of 0."""

    def __init__(self, full_layer: Layer, selection: DocumentSelection) -> None:
        self._full_layer, self._selection = full_layer, selection
        self.name, self.texts, self.upos = full_layer.name, full_layer.texts, full_layer.upos
        self.column = self.codes = full_layer.column
        self.folding, self.counter_pool = full_layer.folding, full_layer.counter_pool
        self.token_count, self.table_location = selection.token_count, full_layer.table_location

    @property
    def frequencies(self) -> Array:
        return self._get_frequency_tables()["tokens"]  # type: ignore[no-any-return]

    @property
    def sentence_frequencies(self) -> Array:  # type: ignore[override]
        return self._get_frequency_tables()["sentences"]  # type: ignore[no-any-return]

    def _get_frequency_tables(self) -> DerivedTables:
        def count_frequencies() -> DerivedTables:
            counts = _count_terms_in_ranges(
                self.column, self._selection.starts, self._selection.stops, len(self)
            )
            return {"tokens": counts[:, 0], "sentences": counts[:, 1]}

        return self._selection.get_marginals(self.name, count_frequencies)

    @property
    def posting_starts(self) -> Array:  # type: ignore[override]
        return np.concatenate([[0], np.cumsum(self.frequencies)])

    @cached_property
    def postings(self) -> Array:  # type: ignore[override]
        return self.get_postings_range(0, len(self))

    @cached_property
    def series(self) -> pl.Series:
        return self._full_layer.series

    @cached_property
    def common_spellings(self) -> list[str]:
        return self._full_layer.common_spellings

    def find_folded(self, text: str, *, prefix: bool = False) -> Array:
        terms = self._full_layer.find_folded(text, prefix=prefix)
        return terms[self.frequencies[terms] > 0]

    def find_positions(self, terms: Array) -> Array:
        return self._filter_to_selection(self._full_layer.find_positions(terms))

    def get_postings_range(self, first_term: int, stop_term: int) -> Array:
        """Return the subcorpus's postings of the terms in [`first_term`, `stop_term`)."""
        starts = self._full_layer.posting_starts
        postings = self._full_layer.postings[starts[first_term] : starts[stop_term]]
        chunks = np.array_split(postings, len(postings) // CHUNK_SIZE + 1)
        return np.concatenate([self._filter_to_selection(chunk.copy()) for chunk in chunks])

    def _filter_to_selection(self, positions: Array) -> Array:
        return filter_positions(positions, self._selection.contains_positions(positions))


@compile_kernel
def _count_terms_in_ranges(column: Array, starts: Array, stops: Array, term_count: int) -> Array:
    """Return a row per term: its token count, its sentence count and its last sentence's number."""
    counts = np.zeros((term_count, 3), np.int32)
    sentence = 0
    for run in range(len(starts)):
        for entry in column[starts[run] : stops[run]]:
            term = np.uint32(entry >> 1)
            sentence += entry & 1
            counts[term, 0] += 1
            counts[term, 1] += counts[term, 2] != sentence
            counts[term, 2] = sentence
    return counts
