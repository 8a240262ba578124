"""Periodic worker tasks: heartbeats, requeueing, and deleting abandoned imports."""

from datetime import timedelta
from uuid import uuid4

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.core.job_leases import TransientError
from app.core.jobs import LAST_STAGE
from app.corpora.imports.uploads import discard_upload
from app.db.base import get_utc_now
from app.db.imports import SourceFile
from app.db.jobs import Heartbeat, Job

HEARTBEAT_LIFETIME = timedelta(seconds=30)
UPLOAD_LIFETIME = timedelta(days=1)
IMPORT_LIFETIME = timedelta(days=7)
"""How long an import that is held, failed or cancelled keeps its files."""


def record_heartbeat(
    app_context: AppContext, worker: str, lifetime: timedelta = HEARTBEAT_LIFETIME
) -> None:
    """Mark `worker` as alive for `lifetime` from now."""
    with app_context.database.write() as session:
        session.merge(Heartbeat(worker=worker, valid_until=get_utc_now() + lifetime))


def list_dead_workers(app_context: AppContext) -> list[str]:
    """Return the names of the workers whose heartbeat has expired."""
    with app_context.database.read() as session:
        statement = sa.select(Heartbeat.worker).where(Heartbeat.valid_until < get_utc_now())
        return list(session.scalars(statement))


def record_job_error(app_context: AppContext, job_id: int, error: TransientError) -> None:
    """Show the transient `error` as the stage of a running job, unless it is in its last stage."""
    running = sa.update(Job).filter_by(id=job_id, state="running").where(Job.stage != LAST_STAGE)
    with app_context.database.write() as session:
        session.execute(running.values(stage=f"Waiting to go on: {error}"))


def requeue_job(app_context: AppContext, job: Job) -> None:
    """Give `job` a new workflow key, so that it is redispatched and resumes from stored state."""
    with app_context.database.write() as session:
        session.execute(sa.update(Job).filter_by(id=job.id, key=job.key).values(key=uuid4().hex))


def delete_expired_records(app_context: AppContext) -> None:
    """Delete interrupted uploads, imports that were never resumed, and long-expired heartbeats."""
    last_activity = sa.func.coalesce(Job.finished_at, Job.created_at)
    is_interrupted = (Job.state == "receiving") & (last_activity < get_utc_now() - UPLOAD_LIFETIME)
    is_abandoned = Job.state.in_(("held", "failed", "cancelled")) & (
        last_activity < get_utc_now() - IMPORT_LIFETIME
    )
    is_published = sa.exists().where(SourceFile.job_id == Job.id, SourceFile.state == "imported")
    with app_context.database.write() as session:
        session.execute(
            sa.delete(Heartbeat).where(Heartbeat.valid_until < get_utc_now() - IMPORT_LIFETIME)
        )
        # In the state "receiving", a job is hidden from users and cannot be retried.
        job_ids = session.scalars(
            sa.update(Job)
            .where(Job.kind == "import", is_interrupted | is_abandoned, ~is_published)
            .values(state="receiving")
            .returning(Job.id)
        ).all()
    for job_id in job_ids:
        discard_upload(app_context, job_id)
