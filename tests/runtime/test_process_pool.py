"""The process pool's guarantees: isolation of failures, process reuse and clean shutdown."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import Context
from functools import partial
from operator import call

import psutil
import pytest

from app.runtime.errors import InvalidInputError, validate_choice
from app.runtime.process_pool import ProcessDiedError, ProcessPool
from app.runtime.progress import progress_callback, report_progress
from tests.polling import wait_until

PARENT_PROGRAM = """
import functools, operator, os, time
from app.runtime.process_pool import ProcessPool

pool = ProcessPool(operator.call)
print(pool.run_task(os.getpid), flush=True)
pool.run_task(functools.partial(time.sleep, 600))
"""


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_process_is_reused_up_to_its_task_limit_and_has_exited_by_then():
    with closing(ProcessPool(call, max_tasks_per_process=2, niceness=3)) as pool:
        first_pid = pool.run_task(os.getpid)
        assert psutil.Process(first_pid).nice() == min(os.nice(0) + 3, 19)
        assert pool.run_task(os.getpid) == first_pid
        assert not psutil.pid_exists(first_pid)
        second_pid = pool.run_task(os.getpid)
    assert second_pid != first_pid and not psutil.pid_exists(second_pid)


def test_progress_and_exceptions_reach_the_caller():
    fractions, context = [], Context()
    context.run(progress_callback.set, fractions.append)
    with closing(ProcessPool(call)) as pool:
        context.run(pool.run_task, partial(report_progress, 0.25))
        assert fractions == [0.25]
        assert pool.run_task(partial(float, 1)) == 1
        with pytest.raises(InvalidInputError, match="Unknown colour"):
            pool.run_task(partial(validate_choice, "colour", "red", ["blue"]))


def test_a_killed_process_fails_only_its_own_task():
    with closing(ProcessPool(call, max_processes=1)) as pool, ThreadPoolExecutor(2) as executor:
        killed = executor.submit(pool.run_task, partial(signal.raise_signal, signal.SIGKILL))
        other = executor.submit(pool.run_task, partial(abs, -1))
        assert isinstance(killed.exception(), ProcessDiedError)
        assert other.result() == 1


def test_closing_fails_running_and_later_tasks():
    with ThreadPoolExecutor(1) as executor, closing(ProcessPool(call)) as pool:
        pid = pool.run_task(os.getpid)
        running = executor.submit(pool.run_task, partial(time.sleep, 600))
        wait_until(running.running)
    assert isinstance(running.exception(), ProcessDiedError) and not psutil.pid_exists(pid)
    with pytest.raises(ProcessDiedError, match="closed"):
        pool.run_task(os.getpid)


def test_a_process_exits_when_its_parent_is_killed_and_leaks_no_semaphore():
    with subprocess.Popen(
        [sys.executable, "-c", PARENT_PROGRAM], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        child_pid = int(parent.stdout.readline())
        parent.kill()
        wait_until(lambda: not is_running(child_pid))
        assert parent.stderr.read() == b""
