"""Resource limits for one query."""

import threading
import time
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType

from app.runtime.errors import ConflictError, InvalidInputError

MAX_HITS = 25_000_000
MAX_STATES = 250
"""Tokens in a query once its repetitions are written out."""
MAX_PATTERN_SECONDS = 2.0
"""For all of a query's regular expressions."""
MIN_STEPS, STEPS_PER_TOKEN = 100_000_000, 12
"""A step tests or advances over one token. Steps, unlike seconds, do not vary with the load."""

_SLOW_THRESHOLD_STEPS, _SLOW_THRESHOLD_SECONDS, _LOCK_TIMEOUT_SECONDS = 30_000_000, 0.3, 10
_slow_query_lock = threading.Lock()


class QueryBudget:
    """Tracks the steps and regex time of one query, across its threads.

    Above a threshold the query must hold a process-wide lock, so only one slow query runs at a
    time.
    """

    def __init__(self, token_count: int) -> None:
        self._max_steps = max(MIN_STEPS, STEPS_PER_TOKEN * token_count)
        self._steps, self._seconds, self._lock = 0, 0.0, threading.Lock()
        self._holds_slow_lock: bool | None = None
        self._thread_lock = threading.Lock()
        self._cpu_at_start = time.process_time()

    def __enter__(self) -> QueryBudget:
        return self

    def __exit__(self, error_type: object, error: object, traceback: TracebackType | None) -> None:
        with self._lock:
            # A thread that outlives a failed query must not acquire the lock afterwards.
            was_locked, self._holds_slow_lock = self._holds_slow_lock, False
        if was_locked:
            _slow_query_lock.release()

    def throttle_threads(self) -> AbstractContextManager[object]:
        """Return a context manager for each block, which limits a slow query to one thread."""
        return self._thread_lock if self._holds_slow_lock else nullcontext()

    def consume_steps(self, steps: int) -> None:
        """Add `steps` to the total. Raises `InvalidInputError` above the step limit."""
        with self._lock:
            self._steps += steps
        if self._steps > self._max_steps:
            raise InvalidInputError(
                f"This query needs more than the limit of {self._max_steps:,} steps. Name a word "
                "or a lemma in it, or bound its gaps: []{0,5} in place of []*."
            )
        if self._steps > _SLOW_THRESHOLD_STEPS:
            self.acquire_slow_query_lock()

    def consume_regex_time(self, start_time: float) -> None:
        """Add the time since `start_time`, a `perf_counter` value, and enforce the regex limit."""
        # Cap at CPU time, so that load from other processes is not charged to the query.
        cpu_seconds = time.process_time() - self._cpu_at_start
        self._seconds = min(self._seconds + time.perf_counter() - start_time, cpu_seconds)
        if self._seconds > MAX_PATTERN_SECONDS:
            raise InvalidInputError(
                "The regular expressions of this query need more than the limit of "
                f"{MAX_PATTERN_SECONDS:g} seconds. Use fewer of them, or fewer repetitions."
            )
        if self._seconds > _SLOW_THRESHOLD_SECONDS:
            self.acquire_slow_query_lock()

    def acquire_slow_query_lock(self) -> None:
        """Acquire the slow-query lock unless it is held. Raises `ConflictError` on timeout."""
        with self._lock:
            if self._holds_slow_lock is None:
                self._holds_slow_lock = _slow_query_lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS)
        if not self._holds_slow_lock:
            raise ConflictError(
                "Other slow queries are running. Try again soon, or narrow this one."
            )
