"""Passages as columns of spaCy's token attributes, and values that are computed once per type."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc

Column = NDArray[np.uint64]

LEXICAL_ATTRIBUTES = ["ORTH", "NORM", "LOWER", "SPACY", "IS_SPACE"]
PREDICTED_ATTRIBUTES = ["TAG", "POS", "MORPH", "LEMMA", "DEP"]
# Embedding a word takes about 10 kB of working memory.
_MAX_CHUNK_ROWS = 1_000


class PassageBatch:
    """The tokens of several passages, as one array per spaCy attribute."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.docs = docs
        lengths = [len(doc) for doc in docs]
        self.passage_boundaries = np.cumsum([0, *lengths])
        self.passage_ids = np.repeat(np.arange(len(docs)), lengths)
        self.columns = {
            name: np.zeros(self.passage_boundaries[-1], np.uint64) for name in PREDICTED_ATTRIBUTES
        }
        self.read_columns(LEXICAL_ATTRIBUTES)
        self.encoded = np.empty((0, 0), np.float32)

    def read_columns(self, names: list[str]) -> None:
        """Copy the attributes `names` from `docs` into `columns`."""
        table = np.concatenate([doc.to_array([*names]) for doc in self.docs])
        self.columns.update(zip(names, table.T.copy(), strict=True))


class RowMemoizer:
    """Memoises a vectorised function: `compute` receives only rows that are not yet cached.

    A row is identified by a 64-bit hash, as a string is in spaCy.
    """

    def __init__(self, compute: Callable[..., NDArray[Any]]) -> None:
        self.compute = compute
        self.index_by_hash: dict[int, int] = {}
        self.values: NDArray[Any] = np.empty(0)

    def __call__(self, *columns: Column) -> NDArray[Any]:
        keys = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            keys = (keys ^ (keys >> 32) ^ column) * np.uint64(0x9E3779B97F4A7C15)
        distinct, first_rows, codes = np.unique(keys, return_index=True, return_inverse=True)
        indices = np.array([self.index_by_hash.get(key, -1) for key in distinct.tolist()])
        if (is_new := indices < 0).any():
            chunks = np.array_split(first_rows[is_new], is_new.sum() // _MAX_CHUNK_ROWS + 1)
            values = np.concatenate(
                [self.compute(*(column[rows] for column in columns)) for rows in chunks]
            )
            start, end = len(self.index_by_hash), len(self.index_by_hash) + len(values)
            if end > len(self.values):
                resized_values = np.empty((2 * end, *values.shape[1:]), values.dtype)
                if start:
                    resized_values[:start] = self.values[:start]
                self.values = resized_values
            self.values[start:end] = values
            indices[is_new] = np.arange(start, end)
            self.index_by_hash.update(
                zip(distinct[is_new].tolist(), range(start, end), strict=True)
            )
        return self.values.take(indices[codes], axis=0)
