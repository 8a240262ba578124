"""Runs a worker in a supervised subprocess, for commands that need one."""

import gc
import math
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from app.runtime.errors import FirthianError
from app.runtime.parallel import exit_with_parent
lazy from app.runtime.settings import Settings
lazy from app.worker.dispatch import run_worker

RESTART_DELAY_SECONDS = 2
START_TIMEOUT_SECONDS = 300
"""Measured from the end of the worker's imports, whose duration is unbounded on a busy machine."""
MAX_FAILED_STARTS = 2


@contextmanager
def supervise_worker(settings: Settings) -> Iterator[Callable[[], None]]:
    """Run a worker subprocess for the duration of the `with` block, restarting it if it exits.

    Yields a function that raises `FirthianError` after `MAX_FAILED_STARTS` failed starts in a row.
    """
    stop_event, startup_failed = threading.Event(), threading.Event()
    context = multiprocessing.get_context("spawn")

    def check_startup() -> None:
        if startup_failed.is_set():
            raise FirthianError(
                "The worker cannot start; see the messages above. The job is kept, and goes on "
                "when a worker runs: `firthian worker`."
            )

    def run_worker_once() -> bool:
        """Run one worker until it exits or is stopped, and return whether it became ready."""
        parent_pipe, child_pipe = context.Pipe(duplex=False)
        process = context.Process(target=_run_worker_subprocess, args=(settings, child_pipe))
        with parent_pipe, child_pipe:
            process.start()
            deadline, is_ready = math.inf, False
            while process.is_alive() and not stop_event.wait(0.2):
                if parent_pipe.poll() and not (is_ready := parent_pipe.recv()):
                    deadline = time.monotonic() + START_TIMEOUT_SECONDS
                if is_ready:
                    startup_failed.clear()
                elif time.monotonic() > deadline:
                    print(
                        f"The worker did not start in {START_TIMEOUT_SECONDS} s.", file=sys.stderr
                    )
                    break
            process.terminate()
            process.join(5)
            process.kill()
            process.join()
            return is_ready

    def restart_until_stopped() -> None:
        failed_start_count = 0
        while True:
            try:
                failed_start_count = 0 if run_worker_once() else failed_start_count + 1
            except OSError as error:
                print(f"Error: {error}", file=sys.stderr)
                failed_start_count += 1
            if failed_start_count >= MAX_FAILED_STARTS:
                startup_failed.set()
            if stop_event.wait(RESTART_DELAY_SECONDS):
                return

    supervisor = threading.Thread(target=restart_until_stopped)
    supervisor.start()
    try:
        yield check_startup
    finally:
        stop_event.set()
        supervisor.join()


def _run_worker_subprocess(settings: Settings, ready_pipe: Connection) -> None:
    """Run the worker. Send False on `ready_pipe` after the imports, and True once it is ready."""
    exit_with_parent()
    # Garbage collection would take a fifth of the libraries' import time.
    gc.disable()
    # Reading the name resolves its lazy import.
    run_imported_worker = run_worker
    gc.freeze()
    gc.enable()
    ready_pipe.send(False)
    try:
        run_imported_worker(settings, signal.SIGTERM, on_ready=lambda: ready_pipe.send(True))
    except (FirthianError, OSError) as error:
        sys.exit(f"The worker cannot run: {error}")
