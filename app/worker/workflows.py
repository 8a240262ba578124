"""Each kind of job as a durable workflow. Only ids pass between steps."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Concatenate

from dbos import DBOS, WorkflowHandle
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_delay

from app.admin import maintenance
from app.core.app_context import AppContext
from app.core.job_leases import TransientError, to_transient_error
from app.corpora.imports import import_steps
from app.dictionaries.removed_sources import flag_entries
from app.runtime.errors import FirthianError
from app.worker.parsers import BatchParser
from app.worker.runners import RUNNERS, run_job

VERSION = "3"
"""Increment this when a workflow's steps change in name, number or order."""

BATCH_QUEUE = "batches"
MAX_QUEUED_BATCHES = 32
"""The limit for each job, so that a small import need not wait for a large one."""

POLL_SECONDS = 0.1
RETRY_TIMEOUT_SECONDS = 600
"""How long a step retries after a lost database connection or a full disk."""

log = logging.getLogger(__name__)

Workflow = Callable[[int, str], None]
WorkflowLookup = Callable[[str], Workflow | None]

durable_workflow = DBOS.workflow(max_recovery_attempts=25)
_retried_step = DBOS.step(
    retries_allowed=True,
    max_attempts=4,
    should_retry=lambda error: not isinstance(error, FirthianError | TransientError),
)


def register_workflows(app_context: AppContext) -> WorkflowLookup:
    """Register the DBOS workflows; return a function from a job kind to its workflow or None."""
    batch_parser = BatchParser(app_context.settings)

    def register_step[**P, Result](
        function: Callable[Concatenate[int, P], Result],
    ) -> Callable[Concatenate[int, P], Result]:
        """Make `function`, whose first parameter is a job's id, a DBOS step with retries."""

        @wraps(function)
        def run_step(job_id: int, /, *arguments: P.args, **options: P.kwargs) -> Result:
            step = partial(function, job_id, *arguments, **options)
            return retry_transient_errors(app_context, job_id, step)

        return _retried_step(run_step)

    @register_step
    def unpack_uploads_step(job_id: int, key: str) -> list[int]:
        return import_steps.unpack_uploads(app_context, job_id, key)

    @register_step
    def annotate_batch_step(job_id: int, batch: int, key: str) -> None:
        if import_steps.needs_pipeline(app_context, job_id, batch):
            batch_parser.annotate_in_subprocess(job_id, batch, key)
        else:
            import_steps.annotate_batch(app_context, job_id, batch, key)

    @register_step
    def publish_revision_step(job_id: int, key: str) -> None:
        import_steps.publish_import(app_context, job_id, flag_entries, key)

    @durable_workflow
    def import_batch(job_id: int, batch: int, key: str) -> None:
        annotate_batch_step(job_id, batch, key)

    @durable_workflow
    def import_files(job_id: int, key: str) -> None:
        """Unpack an import job's uploads, annotate their batches through the queue, and publish."""
        handles: deque[WorkflowHandle[None]] = deque()
        for batch in unpack_uploads_step(job_id, key):
            handles.append(DBOS.enqueue_workflow(BATCH_QUEUE, import_batch, job_id, batch, key))
            if len(handles) >= MAX_QUEUED_BATCHES:
                _wait_for_oldest_batch(handles)
        while handles:
            _wait_for_oldest_batch(handles)
        publish_revision_step(job_id, key)

    @register_step
    def run_job_step(job_id: int, key: str) -> None:
        run_job(app_context, job_id, key)

    @durable_workflow
    def run_single_step_job(job_id: int, key: str) -> None:
        run_job_step(job_id, key)

    def get_workflow(kind: str) -> Workflow | None:
        """Return the workflow that runs jobs of `kind`, or None if the kind is unknown."""
        return (
            import_files if kind == "import" else run_single_step_job if kind in RUNNERS else None
        )

    return get_workflow


def retry_transient_errors[Result](
    app_context: AppContext, job_id: int, step: Callable[[], Result]
) -> Result:
    """Return the result of `step`, retrying it after each transient error.

    Raises `TransientError` once `RETRY_TIMEOUT_SECONDS` have passed since the first failure.
    """

    def attempt_step() -> Result:
        try:
            return step()
        except Exception as error:
            if transient_error := to_transient_error(error):
                raise transient_error from error
            raise

    def start_timeout(state: RetryCallState) -> None:
        # The first attempt alone may have taken longer than the timeout.
        if state.attempt_number == 1 and state.outcome_timestamp is not None:
            state.start_time = state.outcome_timestamp

    def record_failure(state: RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, TransientError)
        log.warning(f"Job {job_id} will retry after a transient error: {error}")
        with suppress(Exception):
            maintenance.record_job_error(app_context, job_id, error)

    return Retrying(
        retry=retry_if_exception_type(TransientError),
        after=start_timeout,
        stop=stop_after_delay(RETRY_TIMEOUT_SECONDS),
        wait=lambda state: min(1 + (state.seconds_since_start or 0) / 4, 30),
        before_sleep=record_failure,
        reraise=True,
    )(attempt_step)


def _wait_for_oldest_batch(handles: deque[WorkflowHandle[None]]) -> None:
    """Remove the first of `handles` and wait for its result.

    Polling takes CPU time from parsing, so it is slower while many batches remain.
    """
    poll_seconds = POLL_SECONDS * min(1 + len(handles) // 4, 5)
    handles.popleft().get_result(polling_interval_sec=poll_seconds)
