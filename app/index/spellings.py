"""Prefix and suffix search in a lexicon's folded texts."""

from functools import cached_property

import numpy as np

from app.index.arrays import Array, MappedStrings
from app.runtime.compiled import compile_kernel

_SUFFIX_BYTES = 7
"""The number of final bytes that are compared, which fit in one 64-bit integer."""


class SpellingIndex:
    def __init__(self, texts: MappedStrings, terms: Array) -> None:
        """`texts` must be in bytewise order, and `terms` gives the term of each."""
        self._bytes, self._starts = texts.buffers
        self._terms = terms

    def find_terms(self, text: str, *, prefix: bool) -> Array:
        """Return the ascending terms that equal `text` or, with `prefix`, begin with it."""
        key = np.frombuffer(text.encode(errors="replace"), np.uint8)
        return _search_sorted_texts(self._bytes, self._starts, self._terms, key, prefix)

    def find_suffix_candidates(self, text: str) -> Array:
        """Return a superset of the terms ending in `text`, comparing only `_SUFFIX_BYTES` bytes."""
        suffix_keys, terms = self._suffix_index
        key = text.encode()[::-1][:_SUFFIX_BYTES]
        bounds = [int.from_bytes(key.ljust(_SUFFIX_BYTES, padding)) for padding in (b"\0", b"\xff")]
        first, stop = suffix_keys.searchsorted([bounds[0], bounds[1] + 1])
        return np.sort(terms[first:stop])

    @cached_property
    def _suffix_index(self) -> tuple[Array, Array]:
        suffix_keys = _pack_suffixes(self._bytes, self._starts)
        order = np.argsort(suffix_keys)
        return suffix_keys[order], self._terms[order].astype(np.int64)


@compile_kernel
def _search_sorted_texts(
    texts: Array, starts: Array, terms: Array, key: Array, prefix: bool
) -> Array:
    """Binary-search for the ascending terms whose bytes equal `key` or have it as `prefix`."""
    bounds = np.empty(2, np.int64)
    for bound_index in range(2):
        low, high = 0, len(terms)
        while low < high:
            middle = (low + high) // 2
            text = texts[starts[middle] : starts[middle + 1] - 1]
            comparison = 0 if prefix and len(text) > len(key) else len(text) - len(key)
            for i in range(min(len(text), len(key))):
                if text[i] != key[i]:
                    comparison = 1 if text[i] > key[i] else -1
                    break
            low, high = (middle + 1, high) if comparison < bound_index else (low, middle)
        bounds[bound_index] = low
    return np.sort(terms[bounds[0] : bounds[1]].astype(np.int64))


@compile_kernel
def _pack_suffixes(texts: Array, starts: Array) -> Array:
    """Return each text's last `_SUFFIX_BYTES` bytes, reversed and packed into an integer."""
    suffix_keys = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(suffix_keys)):
        for offset in range(min(_SUFFIX_BYTES, starts[row + 1] - starts[row] - 1)):
            suffix_keys[row] |= np.int64(texts[starts[row + 1] - 2 - offset]) << 8 * (
                _SUFFIX_BYTES - 1 - offset
            )
    return suffix_keys
