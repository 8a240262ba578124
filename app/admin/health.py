"""The state of the whole installation, for monitoring."""

from dataclasses import dataclass

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.db.base import get_utc_now
from app.db.corpora import Corpus, Revision
from app.db.jobs import Heartbeat, Job


@dataclass(frozen=True)
class HealthSnapshot:
    workers: list[str]
    """The names of live workers. Each starts with its host name."""
    jobs: dict[str, int]
    tokens: int


def read_health_snapshot(app_context: AppContext) -> HealthSnapshot:
    """Return the live workers, the job count for each state, and the total size of all corpora."""
    live_workers = sa.select(Heartbeat.worker).where(Heartbeat.valid_until > get_utc_now())
    states = sa.select(Job.state, sa.func.count()).group_by(Job.state)
    sizes = sa.select(Revision.tokens).join(Corpus, Corpus.revision_id == Revision.id)
    with app_context.database.read() as session:
        job_counts = dict(session.execute(states).all())
        return HealthSnapshot(
            workers=list(session.scalars(live_workers)),
            jobs=dict.fromkeys(("queued", "running", "done", "failed"), 0) | job_counts,
            tokens=sum(session.scalars(sizes)),
        )
