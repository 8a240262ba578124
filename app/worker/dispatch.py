"""The worker's main loop: starts queued jobs, records failures and recovers dead workers' jobs."""

import hashlib
import itertools
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NoReturn

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID
from dbos import error as dbos_errors
from filelock import BaseFileLock, FileLock, Timeout

from app.admin import maintenance
from app.core import jobs
from app.core.app_context import AppContext
from app.core.job_leases import LeaseLostError, TransientError, to_transient_error
from app.corpora.imports.uploads import sanitize_text
from app.runtime.errors import FirthianError
from app.runtime.parallel import limit_malloc_arenas
from app.runtime.settings import Settings
from app.worker import workflows

HEARTBEAT_SECONDS = 5
CLEANUP_INTERVAL_SECONDS = 3600
LONG_JOB_SECONDS, LONG_JOB_POLL_SECONDS = 5, 0.5
"""When every job is older than `LONG_JOB_SECONDS`, the worker polls less often to save CPU time."""

log = logging.getLogger(__name__)


def run_worker(
    settings: Settings, *stop_signals: signal.Signals, on_ready: Callable[[], None] = lambda: None
) -> NoReturn:
    """Run jobs until one of `stop_signals` arrives, then exit the process (status 1 on error).

    `on_ready` is called once, after the first dispatch of queued jobs.
    """
    # Parse processes inherit this. Each has one core, so more BLAS threads would only compete.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    limit_malloc_arenas()
    app_context = AppContext(settings)
    worker_name, _name_lock = _acquire_worker_name(settings)
    stop_event = threading.Event()
    for stop_signal in stop_signals:
        signal.signal(stop_signal, lambda *_: stop_event.set())
    get_workflow = workflows.register_workflows(app_context)
    maintenance.record_heartbeat(app_context, worker_name)
    exit_status = 1
    try:
        engine_failed = _launch_dbos(app_context, worker_name)
        _dispatch_jobs(app_context, get_workflow)
        on_ready()
        app_context.task_runner.start_periodic_task(
            partial(_delete_expired_records, app_context), CLEANUP_INTERVAL_SECONDS
        )
        _run_dispatch_loop(app_context, worker_name, get_workflow, stop_event, engine_failed)
        exit_status = 0
    except Exception as error:
        log.error(f"The worker cannot run: {to_transient_error(error) or error}")
    finally:
        with suppress(Exception):
            maintenance.record_heartbeat(app_context, worker_name, timedelta(0))
        # Steps are safe to interrupt. A normal exit would wait for them, or fail their jobs.
        os._exit(exit_status)


def _run_dispatch_loop(
    app_context: AppContext,
    worker_name: str,
    get_workflow: workflows.WorkflowLookup,
    stop_event: threading.Event,
    engine_failed: threading.Event,
) -> None:
    """Dispatch jobs, record heartbeats and recover workflows until `stop_event` is set.

    An error is retried, and raised only once the loop has failed for longer than the retry timeout.
    """
    next_heartbeat, last_success_time, poll_seconds = 0.0, time.monotonic(), workflows.POLL_SECONDS
    while not stop_event.wait(poll_seconds):
        try:
            if time.monotonic() > next_heartbeat:
                maintenance.record_heartbeat(app_context, worker_name)
                # A workflow whose progress could not be written has ended but is still pending.
                restarted_workers = [worker_name] if engine_failed.is_set() else []
                engine_failed.clear()
                DBOS.recover_workflows(
                    restarted_workers + maintenance.list_dead_workers(app_context)
                )
                next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
            has_only_long_jobs = _dispatch_jobs(app_context, get_workflow) > LONG_JOB_SECONDS
            poll_seconds = LONG_JOB_POLL_SECONDS if has_only_long_jobs else workflows.POLL_SECONDS
            last_success_time = time.monotonic()
        except Exception as error:
            if time.monotonic() - last_success_time > workflows.RETRY_TIMEOUT_SECONDS:
                raise
            cause = to_transient_error(error) or repr(error)
            log.error(f"The worker cannot dispatch jobs, and will retry: {cause}")
            stop_event.wait(HEARTBEAT_SECONDS)


def _delete_expired_records(app_context: AppContext) -> None:
    try:
        maintenance.delete_expired_records(app_context)
    except Exception as error:
        log.error(f"Abandoned uploads could not be deleted: {to_transient_error(error) or error}")


def _acquire_worker_name(settings: Settings) -> tuple[str, BaseFileLock]:
    """Return a name that is unique among live workers, and the file lock that reserves it.

    The name uses the lowest free slot, so a restarted worker gets the same name again.
    """
    home_hash = hashlib.sha256(bytes(settings.home.resolve())).hexdigest()[:8]
    for slot in itertools.count():
        lock = FileLock(settings.home / "workers" / f"{slot}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        return f"{socket.gethostname()}-{home_hash}-{slot}", lock
    raise AssertionError


def _launch_dbos(app_context: AppContext, worker_name: str) -> threading.Event:
    """Launch DBOS with `worker_name` as its executor id, and register the batch queue.

    Return an event that is set when DBOS gets a SQLite write error that it does not retry.
    """
    url, engine_failed = app_context.database.url, threading.Event()
    if app_context.database.is_sqlite:
        # A separate file, so that DBOS's polling never holds the main database's write lock.
        url = url.set(database=f"{url.database}.jobs")

        @sa.event.listens_for(sa.Engine, "handle_error")
        def flag_engine_failure(context: sa.ExceptionContext) -> None:
            error, engine = context.original_exception, context.engine
            if (
                engine
                and engine.url == url
                and to_transient_error(error)
                and "locked" not in str(error)
            ):
                engine_failed.set()

    logging.getLogger("dbos").addFilter(_is_unexpected_record)
    DBOS(
        config={
            "name": "firthian",
            "system_database_url": url.render_as_string(hide_password=False),
            "application_version": workflows.VERSION,
            "executor_id": worker_name,
            "log_level": "ERROR",
        }
    )
    with FileLock(app_context.settings.home / "workers" / "launch.lock"):
        DBOS.launch()
    DBOS.register_queue(
        workflows.BATCH_QUEUE,
        worker_concurrency=app_context.settings.processes + 1,
        polling_interval_sec=workflows.POLL_SECONDS,
    )
    return engine_failed


def _is_unexpected_record(record: logging.LogRecord) -> bool:
    """Return False for a record of a `FirthianError`, which the job's state already reports."""
    return not (record.exc_info and isinstance(record.exc_info[1], FirthianError))


def _dispatch_jobs(app_context: AppContext, get_workflow: workflows.WorkflowLookup) -> float:
    """Start missing workflows for runnable jobs; fail or requeue jobs whose workflow failed.

    Return the age in seconds of the newest runnable job, or 0 if there is none.
    """
    runnable_jobs = jobs.list_runnable_jobs(app_context)
    for job in runnable_jobs:
        # After an upgrade the job restarts under a new workflow id; its steps are idempotent.
        workflow_id = f"{job.key}-{workflows.VERSION}"
        status = DBOS.get_workflow_status(workflow_id)
        if (workflow := get_workflow(job.kind)) is None:
            jobs.finish_job(
                app_context, job.id, f"This worker knows no job of the kind {job.kind}."
            )
        elif status is None:
            with SetWorkflowID(workflow_id):
                DBOS.start_workflow(workflow, job.id, job.key)
        elif status.status in ("ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"):
            error = status.error
            if isinstance(error, dbos_errors.DBOSMaxStepRetriesExceeded):
                error = error.errors[-1]
            # The job's lease was lost, or a transient error occurred in DBOS and not in a step.
            if isinstance(error, LeaseLostError) or (
                error and type(error) is not TransientError and to_transient_error(error)
            ):
                maintenance.requeue_job(app_context, job)
            else:
                jobs.finish_job(
                    app_context, job.id, sanitize_text(_format_job_error(error)), job.key
                )
    return min(
        ((datetime.now(UTC) - job.created_at).total_seconds() for job in runnable_jobs), default=0
    )


def _format_job_error(error: BaseException | None) -> str:
    """Return a failed job's message. `error` is None if it ran out of recovery attempts."""
    if error is None:
        return "The worker died too many times on this job. It may be short of memory."
    if isinstance(error, TransientError):
        return f"The job could not continue: {error}. Fix the cause, then retry the job."
    return str(error) if isinstance(error, FirthianError) else f"{type(error).__name__}: {error}"
