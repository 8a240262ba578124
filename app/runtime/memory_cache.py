"""A thread-safe cache in memory."""

import threading
from collections.abc import Callable, Hashable

from cachetools import LRUCache, cached


class MemoryCache[Value]:
    """Evicts the least recently used values above `max_size`, the total of `get_size(value)`."""

    def __init__(self, max_size: int, get_size: Callable[[Value], int] | None = None) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(max_size, get_size)
        self._condition = threading.Condition()
        memoize = cached(self._values, lambda key, build: key, condition=self._condition)
        self._get_or_build = memoize(lambda key, build: build())

    def get_or_build(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Return the value of `key`. On a miss, one thread calls `build` while the others wait."""
        return self._get_or_build(key, build)  # type: ignore[no-any-return]

    def get(self, key: Hashable) -> Value | None:
        with self._condition:
            return self._values.get(key)

    def __setitem__(self, key: Hashable, value: Value) -> None:
        with self._condition:
            self._values[key] = value
