"""Thread, subprocess and allocator utilities for code that releases the GIL."""

import ctypes
import multiprocessing
import os
import platform
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from loky import cpu_count

THREAD_COUNT: int = min(cpu_count(), 3)
"""Each thread holds one item's arrays, so more threads would cost too much memory."""

_M_ARENA_MAX = -8


def limit_malloc_arenas() -> None:
    """Limit glibc to one malloc arena, so that any thread can reuse memory that another freed."""
    # Polars's allocator would leave freed pages resident for another second.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "muzzy_decay_ms:0")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def trim_malloc_heap() -> None:
    """Release the free pages of glibc's heap to the operating system, which `free` does not."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def exit_with_parent() -> None:
    """Make this subprocess ignore SIGINT and exit when its parent ends, even by SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait_for_parent_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent_exit, daemon=True).start()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int = THREAD_COUNT
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items` in order, computing up to `thread_count` ahead."""
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items, buffersize=thread_count)
