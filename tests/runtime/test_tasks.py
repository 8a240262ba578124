"""Shared and periodic tasks, and the components and threads that an `AppContext` owns."""

import threading
from contextlib import closing
from functools import partial
from operator import call

import pytest

from app.core.app_context import AppContext
from app.core.job_leases import guard_writes_by_lease
from app.ranker.background_training import TrainerRegistry
from app.runtime.errors import ConflictError
from app.runtime.process_pool import ProcessPool
from app.runtime.tasks import TaskRunner
from tests.fixtures.app_context import sqlite_only


@pytest.fixture
def task_runner():
    with closing(TaskRunner(ProcessPool(call), max_running_tasks=1)) as runner:
        yield runner


def test_callers_with_one_key_share_a_task_and_the_limit_refuses_another(task_runner):
    resume_event = threading.Event()
    task = task_runner.start_task("a", partial(resume_event.wait, 60))
    assert task_runner.start_task("a", list) is task
    with pytest.raises(ConflictError, match="Many other"):
        task_runner.start_task("b", list)
    resume_event.set()
    assert task.result() is True
    assert task_runner.run_task("a", "Listing", list) == []


def test_a_nested_task_does_not_count_against_the_limit(task_runner):
    run_inner_task = partial(task_runner.run_task, "inner", "Listing", list)
    assert task_runner.run_task("outer", "Listing", run_inner_task) == []


def test_a_failure_is_cached_for_the_next_caller(task_runner):
    for function in (lambda: 1 / 0, list):
        with pytest.raises(ZeroDivisionError):
            task_runner.run_task("a", "Dividing", function)


def test_a_periodic_task_repeats_after_an_exception(task_runner, caplog):
    divisors, finished = iter([0]), threading.Event()
    task_runner.start_periodic_task(lambda: 1 / next(divisors, 1) and finished.set(), 0.001)
    assert finished.wait(60)
    assert caplog.text.count("The periodic task") == 1


@sqlite_only
def test_copies_of_a_context_share_its_components_and_other_contexts_do_not(app_context):
    component = guard_writes_by_lease(app_context).get_component(list)
    assert app_context.get_component(list) is component
    with closing(AppContext(app_context.settings)) as other_context:
        assert other_context.get_component(list) is not component


@sqlite_only
def test_closing_a_context_stops_its_threads(app_context):
    threads_before = set(threading.enumerate())
    app_context.task_runner.start_periodic_task(list, 3600)
    app_context.get_component(TrainerRegistry)
    assert len(set(threading.enumerate()) - threads_before) == 2
    app_context.close()
    assert not set(threading.enumerate()) - threads_before
    with pytest.raises(ConflictError, match="closed"):
        app_context.task_runner.start_task("a", list)
