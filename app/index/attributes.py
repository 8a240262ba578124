"""A token attribute: one code per token, and the text that each code stands for."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import polars as pl

from app.index.arrays import Array, MappedStrings
from app.index.derived_tables import DerivedTableCache, DerivedTables
from app.index.folding import get_folding
from app.runtime.compiled import compile_kernel


class InMemoryStrings(tuple[str, ...]):
    """A short list of strings with the read interface of `MappedStrings`."""

    def to_series(self) -> pl.Series:
        return pl.Series(list(self), dtype=pl.String)


class Attribute:
    shift = 0
    """How many low bits of a code hold something other than the value."""
    table_location: tuple[DerivedTableCache, str] | None = None
    """The cache for derived tables and their name prefix. If None, they are held in memory."""
    folding = get_folding()
    """The rules for letter case and diacritics: in an index, those of its language."""

    def __init__(self, codes: Array, texts: MappedStrings | InMemoryStrings) -> None:
        self.codes, self.texts = codes, texts

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def match_masks(self) -> dict[str, Array]:
        """The results of `get_match_mask`, by pattern."""
        return {}

    @cached_property
    def series(self) -> pl.Series:
        """The text of every value, for vectorised operations."""
        return self.texts.to_series()

    @cached_property
    def unaccented_series(self) -> pl.Series:
        """The texts without diacritics."""
        return self.folding.strip_series_diacritics(self.series)

    @cached_property
    def lowercase_series(self) -> pl.Series:
        return self.folding.to_lowercase_series(self.series)

    @property
    def alphabetical_ranks(self) -> Array:
        """Each value's 1-based rank in alphabetical order, ignoring letter case and diacritics."""
        return self._get_derived_tables("orders", _build_rank_tables)["alphabetical"]  # type: ignore[no-any-return]

    @property
    def caseless_ranks(self) -> Array:
        """Each value's 1-based rank, equal for values that differ only in letter case."""
        return self._get_derived_tables("orders", _build_rank_tables)["caseless"]  # type: ignore[no-any-return]

    @property
    def bytewise_ranks(self) -> Array:
        """Each value's 1-based rank in code point order."""
        return self._get_derived_tables("orders", _build_rank_tables)["bytewise"]  # type: ignore[no-any-return]

    @cached_property
    def frequencies(self) -> Array:
        return self._get_derived_tables("counts", _build_frequency_table)["frequencies"].copy()  # type: ignore[no-any-return]

    @property
    def posting_lists(self) -> tuple[Array, Array]:
        """The postings and each value's start offset. This base class has only rare values'."""
        tables = self._get_derived_tables("postings", _build_posting_tables)
        return tables["postings"], tables["starts"]

    def _get_derived_tables(
        self, table_name: str, build: Callable[[Attribute], DerivedTables]
    ) -> DerivedTables:
        """Return the tables cached as `table_name`, calling `build` on a cache miss."""
        if self.table_location:
            table_cache, prefix = self.table_location
            return table_cache.get_tables(
                f"{prefix}-{table_name}", "Indexing the words", partial(build, self)
            )
        if table_name not in self._tables:
            self._tables[table_name] = tables = build(self)
            # Read-only like mapped arrays, so that numba compiles one signature for both.
            for table in tables.values():
                table.flags.writeable = False
        return self._tables[table_name]

    @cached_property
    def _tables(self) -> dict[str, DerivedTables]:
        return {}

    @property
    def max_posted_frequency(self) -> int:
        """The highest frequency with postings. Above it, a column scan is about as fast."""
        return len(self.codes) // 200

    @cached_property
    def _codes_by_text(self) -> dict[str, list[int]]:
        return _group_rows(self.series)

    def find_codes(self, text: str) -> list[int]:
        """Return the codes of the values that equal `text` exactly."""
        return self._codes_by_text.get(text, [])

    @cached_property
    def _codes_by_folded_text(self) -> dict[str, list[int]]:
        return _group_rows(self.folding.fold_series(self.series))

    def find_folded(self, text: str) -> Array:
        """Return the codes of the values that equal `text`, ignoring letter case and diacritics."""
        return np.array(self._codes_by_folded_text.get(self.folding.fold_text(text), []), np.int64)

    def get_terms(self, positions: Array) -> Array:
        """Return the value code (term id) of the token at each of `positions`."""
        return self.codes[positions] >> self.shift


def _group_rows(texts: pl.Series) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        rows.setdefault(text, []).append(row)
    return rows


def _build_rank_tables(attribute: Attribute) -> DerivedTables:
    texts = attribute.texts.to_series()
    sort_keys = {
        "alphabetical": pl.lit(attribute.folding.make_sort_keys(texts)),
        "caseless": pl.lit(attribute.folding.to_lowercase_series(texts)),
        "bytewise": pl.lit(texts),
    }
    return {
        name: pl.select(sort_key.rank("dense").cast(pl.Int32)).to_series().to_numpy()
        for name, sort_key in sort_keys.items()
    }


def _build_frequency_table(attribute: Attribute) -> DerivedTables:
    return {"frequencies": _count_codes(attribute.codes, len(attribute))}


def _build_posting_tables(attribute: Attribute) -> DerivedTables:
    frequencies = _build_frequency_table(attribute)["frequencies"]
    starts = np.cumsum(
        [0, *np.where(frequencies <= attribute.max_posted_frequency, frequencies, 0)]
    )
    return {"postings": _fill_postings(attribute.codes, starts), "starts": starts}


@compile_kernel
def _fill_postings(codes: Array, starts: Array) -> Array:
    """Return token positions grouped by code, for the codes with a non-empty range in `starts`."""
    postings, next_offsets = np.empty(starts[-1], np.int32), starts.copy()
    has_postings = starts[1:] > starts[:-1]
    for position, code in enumerate(codes):
        if has_postings[code]:
            postings[next_offsets[code]] = position
            next_offsets[code] += 1
    return postings


@compile_kernel
def _count_codes(codes: Array, value_count: int) -> Array:
    """Return the frequency of each code from 0 to `value_count` − 1."""
    counts = np.zeros(value_count, np.int32)
    for code in codes:
        counts[code] += 1
    return counts
