"""A pool of subprocesses, for work that would hold the GIL or retain memory in this process.

The standard pools would leak semaphores, with a warning, whenever a worker stops, and one killed
process would fail all of their tasks. Only objects that Firthian itself created are pickled.
"""

import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from app.runtime.errors import ConflictError
from app.runtime.parallel import exit_with_parent
from app.runtime.progress import progress_callback, report_progress


class ProcessDiedError(ConflictError):
    """A pool process ended before it had finished its task."""


@dataclass(eq=False)
class _Child:
    process: BaseProcess
    pipe: Connection
    task_count: int = 0

    def exchange_task(self, task: object) -> tuple[str, Any]:
        """Send `task` and forward its progress. Return ("result", value) or ("error", error)."""
        self.task_count += 1
        try:
            self.pipe.send(task)
            while isinstance(message := self.pipe.recv(), float):
                report_progress(message)
        except EOFError, ConnectionError:
            raise ProcessDiedError(
                "The process that was counting this was stopped. Try again."
            ) from None
        return message  # type: ignore[no-any-return]


class ProcessPool[Task, Result]:
    """Calls the picklable `handler` on tasks, in processes that start on demand. Thread-safe.

    Each process has its own copy of `handler`, and exits with its parent. It is stopped after
    `max_tasks_per_process` tasks or after an error. `niceness` lowers its scheduling priority.
    """

    def __init__(
        self,
        handler: Callable[[Task], Result],
        *,
        max_processes: int = sys.maxsize,
        max_tasks_per_process: int = sys.maxsize,
        niceness: int = 0,
    ) -> None:
        self._handler, self._niceness = handler, niceness
        self._max_tasks_per_process = max_tasks_per_process
        self._process_slots, self._lock = threading.Semaphore(max_processes), threading.Lock()
        self._children: set[_Child] = set()
        self._idle_children: list[_Child] = []
        self._is_closed = False

    def run_task(self, task: Task) -> Result:
        """Return `handler(task)` from a free process, forwarding its progress and its exception.

        Raises `ProcessDiedError` if the process is killed or the pool is closed.
        """
        with self._process_slots:
            child, is_reusable = self._acquire_child(), False
            try:
                kind, value = child.exchange_task(task)
                is_reusable = kind == "result" and child.task_count < self._max_tasks_per_process
            finally:
                self._release_child(child, is_reusable=is_reusable)
        if kind == "error":
            raise value
        return value  # type: ignore[no-any-return]

    def close(self) -> None:
        """Kill every process, which fails the running tasks, and refuse new tasks."""
        with self._lock:
            self._is_closed = True
            idle_children, self._idle_children = self._idle_children, []
            for child in self._children:
                child.process.kill()
        for child in idle_children:
            self._release_child(child, is_reusable=False)

    def _acquire_child(self) -> _Child:
        with self._lock:
            if self._is_closed:
                raise ProcessDiedError("The process pool is closed.")
            if self._idle_children:
                return self._idle_children.pop()
            context = multiprocessing.get_context("spawn")
            parent_pipe, child_pipe = context.Pipe()
            process = context.Process(
                target=_serve_tasks, args=(self._handler, self._niceness, child_pipe), daemon=True
            )
            with child_pipe:
                process.start()
            self._children.add(child := _Child(process, parent_pipe))
            return child

    def _release_child(self, child: _Child, *, is_reusable: bool) -> None:
        """Make `child` idle if `is_reusable`. Otherwise kill it, and wait for it to exit."""
        with self._lock:
            if is_reusable and not self._is_closed:
                self._idle_children.append(child)
                return
            self._children.remove(child)
        child.process.kill()
        child.process.join()
        child.pipe.close()


def _serve_tasks(handler: Callable[[Any], Any], niceness: int, pipe: Connection) -> None:
    """Reply to each task on `pipe` with its progress and then its outcome, until `pipe` closes."""
    # The parent holds the locks on the files that this process writes.
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(niceness)
    progress_callback.set(pipe.send)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_call_handler(handler, pipe.recv_bytes()))


def _call_handler(handler: Callable[[Any], Any], pickled_task: bytes) -> tuple[str, Any]:
    try:
        # Unpickling may fail too, since it reopens indexes.
        return "result", handler(pickle.loads(pickled_task))
    except Exception as error:
        return "error", error
