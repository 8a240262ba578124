"""The jobs that run as one step, by kind."""

from collections.abc import Callable
from functools import partial

from app.core.app_context import AppContext
from app.core.job_leases import acquire_job_lease
from app.core.jobs import LAST_STAGE, Job, finish_job, update_job
from app.dictionaries.removed_sources import flag_entries

# An import needs none of these modules.
lazy from app.annotation.evaluation import experiments
lazy from app.corpora import publishing
lazy from app.corpora.management import deletion
lazy from app.dictionaries import drafts
lazy from app.gold import lists

RUNNERS: dict[str, Callable[[], Callable[[AppContext, Job], None]]] = {
    "delete": lambda: deletion.delete_corpus_rows,
    "draft": lambda: drafts.run_drafting_job,
    "experiment": lambda: experiments.run_experiment,
    "list": lambda: lists.run_list_job,
    "recount": lambda: partial(publishing.publish_revision, before_erasure=flag_entries),
}
"""For each job kind, a function that loads its runner.

After a crash a runner is rerun from its start. Once its job is cancelled, its next transaction
raises `LeaseLostError`.
"""


def run_job(app_context: AppContext, job_id: int, workflow_key: str | None = None) -> None:
    """Lease a single-step job, call the runner for its kind, and mark the job as done."""
    app_context, job = acquire_job_lease(app_context, job_id, workflow_key)
    if job.stage != LAST_STAGE:
        update_job(app_context, job_id, stage="Starting", done=0)
    RUNNERS[job.kind]()(app_context, job)
    finish_job(app_context, job_id)
