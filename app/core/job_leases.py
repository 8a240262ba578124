"""Job leases: only one run of one step may write for a job, and none once it is cancelled.

A worker that is presumed dead may still be running. Each of its write transactions is fenced by a
check of the job's row.
"""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.app_context import AppContext
from app.db.base import get_utc_now
from app.db.corpora import Corpus
from app.db.database import Database
from app.db.jobs import UNFINISHED_STATES, Job
from app.runtime.errors import ConflictError


class LeaseLostError(ConflictError):
    """The job was cancelled, or another run has taken it over."""


class TransientError(Exception):
    """A retryable failure: a lost database connection, ENOSPC or EDQUOT."""


def to_transient_error(error: BaseException) -> TransientError | None:
    """Return a `TransientError` for `error` if it is retryable, and otherwise None."""
    cause = getattr(error, "orig", error)
    # Bulk inserts use the driver itself, and every driver has a class of this name.
    is_database_unavailable = any(
        error_type.__name__ == "OperationalError" for error_type in type(cause).__mro__
    )
    if isinstance(cause, sqlite3.OperationalError):
        is_database_unavailable = (
            getattr(cause, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_ERROR
        )
    is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if is_database_unavailable or is_disk_full or isinstance(error, TransientError):
        return TransientError(str(cause).partition("\n")[0])
    return None


class _FencedDatabase(Database):
    def __init__(self, database: Database, conditions: tuple[Any, ...]) -> None:
        vars(self).update(vars(database))
        self._fence_query = sa.select(Job.id).where(*conditions).with_for_update(key_share=True)

    @contextmanager
    def write(self, lock_name: str | None = None) -> Iterator[Session]:
        with super().write(lock_name) as session:
            if session.scalar(self._fence_query) is None:
                raise LeaseLostError("The job was stopped.")
            yield session


def guard_writes_by_lease(app_context: AppContext, *conditions: Any) -> AppContext:
    """Return a copy of `app_context` whose writes need a job that meets `conditions`.

    Its write transactions otherwise raise `LeaseLostError`.
    """
    fenced_context = copy(app_context)
    fenced_context.database = _FencedDatabase(app_context.database, conditions)
    return fenced_context


def acquire_job_lease(
    app_context: AppContext, job_id: int, workflow_key: str | None
) -> tuple[AppContext, Job]:
    """Mark the job as running under a new fencing token; return a fenced context and the job.

    Raises `LeaseLostError` if the job has ended, if `workflow_key` is given and is not its current
    key, or if it is queued while another job of its corpus is running.
    """
    with app_context.database.write() as session:
        job_corpus_id = sa.select(Job.corpus_id).filter_by(id=job_id).scalar_subquery()
        corpus_lock = (
            sa.select(Corpus.id).filter_by(id=job_corpus_id).with_for_update(key_share=True)
        )
        corpus_id = session.scalar(corpus_lock)
        job = session.get(Job, job_id, with_for_update={"key_share": True})
        has_running_job = sa.exists().where(Job.corpus_id == corpus_id, Job.state == "running")
        if (
            job is None
            or job.state not in UNFINISHED_STATES
            or workflow_key not in (None, job.key)
            or (job.state == "queued" and corpus_id and session.scalar(sa.select(has_running_job)))
        ):
            raise LeaseLostError("The job was stopped.")
        job.state, job.turn, job.since = "running", uuid4().hex, job.since or get_utc_now()
    lease_conditions = (Job.id == job_id, Job.turn == job.turn, Job.state == "running")
    return guard_writes_by_lease(app_context, *lease_conditions), job
