"""Background threads: slow tasks that concurrent callers share, and periodic tasks."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakSet

from cachetools import TTLCache

from app.runtime.errors import ConflictError
from app.runtime.process_pool import ProcessPool
from app.runtime.progress import TaskPendingError, progress_callback, wait_timeout

MAX_RUNNING_TASKS = 12
FAILURE_TTL_SECONDS = 5
"""How long a task's exception is cached for callers that poll again."""

_current_runner: ContextVar[TaskRunner | None] = ContextVar("current_runner", default=None)


class SharedTask[Result](Future[Result]):
    """A future with its `time.monotonic` start time and its completed `fraction` (0 to 1)."""

    def __init__(self) -> None:
        super().__init__()
        self.start_time, self.fraction = time.monotonic(), 0.0

    def wait_for_result(self, stage: str) -> Result:
        """Return the result, or raise `TaskPendingError` with `stage` after `wait_timeout`."""
        if not wait([self], wait_timeout.get()).done:
            raise TaskPendingError(stage, self.fraction)
        return self.result()


class TaskRunner:
    """Owns background threads, and the `process_pool` that they use, until `close`."""

    def __init__(
        self,
        process_pool: ProcessPool[Callable[[], Any], Any],
        max_running_tasks: int = MAX_RUNNING_TASKS,
    ) -> None:
        self.process_pool, self._max_running_tasks = process_pool, max_running_tasks
        self._running_tasks: dict[Hashable, SharedTask[Any]] = {}
        self._failed_tasks = TTLCache[Hashable, SharedTask[Any]](100, FAILURE_TTL_SECONDS)
        self._threads: WeakSet[threading.Thread] = WeakSet()
        self._lock, self._stop_event = threading.Lock(), threading.Event()
        self._in_process_lock, self._subprocess_slots = threading.RLock(), threading.Semaphore(2)

    def run_task[T](self, key: Hashable, stage: str, function: Callable[[], T]) -> T:
        """Return the result of `start_task`, or raise `TaskPendingError` after `wait_timeout`.

        `function` must cache its own result, so that a repeated call returns at once. A call from
        within a task runs `function` directly.
        """
        if _current_runner.get() is self:
            return function()
        return self.start_task(key, function).wait_for_result(stage)

    def start_task[T](self, key: Hashable, function: Callable[[], T]) -> SharedTask[T]:
        """Return the running or recently failed task with `key`, or start `function` as that task.

        Raises `ConflictError` if `max_running_tasks` others are running or the runner is closed.
        """
        with self._lock:
            if not (task := self._running_tasks.get(key) or self._failed_tasks.get(key)):
                if len(self._running_tasks) >= self._max_running_tasks:
                    raise ConflictError("Many other lists are being counted. Try again soon.")
                task = SharedTask()
                self._start_thread(partial(self._execute_task, key, task, function))
                self._running_tasks[key] = task
            return task

    def start_periodic_task(self, function: Callable[[], None], interval_seconds: float) -> None:
        """Call `function` now, and `interval_seconds` after each call. Exceptions are logged."""

        def repeat_until_stopped() -> None:
            while not self._stop_event.is_set():
                try:
                    function()
                except Exception:
                    logging.getLogger(__name__).exception("The periodic task %r failed", function)
                self._stop_event.wait(interval_seconds)

        with self._lock:
            self._start_thread(repeat_until_stopped)

    def get_concurrency_limit(self, *, in_subprocess: bool) -> AbstractContextManager[object]:
        """Return the lock that bounds memory use: two builds in subprocesses, one in this one."""
        return self._subprocess_slots if in_subprocess else self._in_process_lock

    def close(self) -> None:
        """Stop the periodic tasks, kill the subprocesses, and wait for every thread to end."""
        with self._lock:
            self._stop_event.set()
        self.process_pool.close()
        for thread in list(self._threads):
            thread.join()

    def _start_thread(self, function: Callable[[], None]) -> None:
        if self._stop_event.is_set():
            raise ConflictError("The task runner is closed.")
        thread = threading.Thread(target=function, daemon=True)
        thread.start()
        self._threads.add(thread)

    def _execute_task[T](
        self, key: Hashable, task: SharedTask[T], function: Callable[[], T]
    ) -> None:
        _current_runner.set(self)
        progress_callback.set(partial(setattr, task, "fraction"))
        # The key is released before the waiters wake, so that they can start the task again.
        try:
            result = function()
        except BaseException as error:
            with self._lock:
                self._failed_tasks[key] = self._running_tasks.pop(key)
            task.set_exception(error)
        else:
            with self._lock:
                del self._running_tasks[key]
            task.set_result(result)
