"""Background jobs: queueing, running, progress, cancellation and retry."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import Permission, User, require_permission
from app.core.app_context import AppContext
from app.core.results import ResultModel, TabularResult
from app.core.urls import build_api_url
from app.db.base import get_utc_now
from app.db.corpora import Corpus, Revision
from app.db.imports import SourceFile
from app.db.jobs import UNFINISHED_STATES
from app.db.jobs import Job as Job
from app.runtime.errors import ConflictError, NotFoundError

WAITING_STAGE = "Waiting for a worker"
LAST_STAGE = "Tidying up"
"""In this stage the job's changes are already published, so it cannot be cancelled."""

_SELECT_JOBS = (
    sa.select(Job, Corpus.name)
    .outerjoin(Corpus)
    .where(Job.state != "receiving", Corpus.deleted.is_not(True))
)
_MAX_LISTED_JOBS = 50
_MAX_BRIEF_SKIPPED_FILES = 20
_CONTROL_PERMISSIONS: dict[str, Permission] = {"import": "administer", "delete": "administer"}


class SkippedFile(ResultModel):
    name: str
    state: str = Field(
        description="`failed`, `duplicate` if the corpus has it already, or `metadata` for a "
        "table with rows that describe no file."
    )
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.name}{f', line {self.line}' if self.line else ''}: {self.cause}"


class EncodingUsage(ResultModel):
    encoding: str
    file_count: int
    first_file: str = Field(description="The first of these files, by name.")

    def __str__(self) -> str:
        others = f" and {self.file_count - 1:,} more" if self.file_count > 1 else ""
        return f"{self.encoding} ({self.first_file}{others})"


class DuplicateCounts(ResultModel):
    """The duplicates excluded from counting. `sentences` are those within counted documents."""

    documents: int = 0
    sentences: int = 0
    tokens: int = 0

    def __str__(self) -> str:
        parts = [f"{n:,} {name[: -1 if n == 1 else None]}" for name, n in self if n]
        return f"{' and '.join(parts[:-1])} ({parts[-1]})" if parts else ""


class JobInfo(ResultModel):
    id: int
    kind: str
    corpus: str | None
    state: str = Field(description="held (for a preview), queued, running, done, failed, cancelled")
    stage: str
    progress: float = Field(description="Of this stage, from 0 to 1.")
    tokens_per_second: int | None
    seconds_left: int | None = Field(description="In this stage, at its rate so far.")
    error: str | None
    created_at: datetime
    finished_at: datetime | None
    result: str | None = Field(description="The URL of the job's result.")
    summary: str | None = Field(description="What a drafting job did, and what it left empty.")
    imported: int = Field(description="The number of files that an import added.")
    updated_documents: int = Field(description="Those whose metadata an import changed.")
    encodings: list[EncodingUsage] = Field(description="Of the text files that an import read.")
    unmapped_tags: dict[str, int] = Field(
        description="The token counts of an import's most frequent tags that have no mapping."
    )
    set_aside: DuplicateCounts
    skipped_total: int
    skipped: list[SkippedFile] = Field(description="The first few, in a list or before the end.")
    can_cancel: bool
    can_retry: bool

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED_STATES

    @property
    def rate_text(self) -> str:
        """The throughput and remaining time, as in "52,000 tokens/s, about 3 min left"."""
        rate, seconds_left = self.tokens_per_second, self.seconds_left
        parts = [f"{rate:,} tokens/s"] if rate else []
        if seconds_left:
            unit, unit_seconds = (
                ("s", 1)
                if seconds_left < 90
                else ("min", 60)
                if seconds_left < 7200
                else ("h", 3600)
            )
            parts.append(f"about {seconds_left / unit_seconds:.0f} {unit} left")
        return ", ".join(parts)


class JobList(TabularResult):
    total: int
    items: list[JobInfo]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (
            item.model_dump(exclude={"encodings", "skipped", "set_aside", "unmapped_tags"})
            for item in self.items
        )


def queue_job(session: Session, kind: str, corpus_id: int | None = None, **parameters: Any) -> int:
    """Insert a queued job of `kind` and return its id.

    In `parameters`, `result` is the URL that `JobInfo` gives for the job's result. `about` lists
    resources such as `("gold", 3)`; only users who can see all of them see the job.
    """
    job = Job(
        kind=kind, corpus_id=corpus_id, parameters=parameters, state="queued", stage=WAITING_STAGE
    )
    session.add(job)
    session.flush()
    return job.id


def describe_job(app_context: AppContext, user: User, job_id: int) -> JobInfo:
    """Return the state and progress of a job. Raises `NotFoundError` if `user` cannot see it."""
    require_permission(user, "read")
    with app_context.database.read() as session:
        row = session.execute(_SELECT_JOBS.where(Job.id == job_id)).first()
        if row is None or not _can_see_job(user, row.Job):
            raise NotFoundError(f"There is no job {job_id}.")
        return _build_job_info(
            session, user, row.Job, row.name, brief=row.Job.state in UNFINISHED_STATES
        )


def list_jobs(app_context: AppContext, user: User, corpus: str | None = None) -> JobList:
    """Return the latest jobs visible to `user`, newest first, optionally of one `corpus`."""
    require_permission(user, "read")
    statement = _SELECT_JOBS if corpus is None else _SELECT_JOBS.where(Corpus.name == corpus)
    with app_context.database.read() as session:
        rows = session.execute(statement.order_by(Job.id.desc()).limit(20 * _MAX_LISTED_JOBS)).all()
        visible_rows = islice(
            (row for row in rows if _can_see_job(user, row.Job)), _MAX_LISTED_JOBS
        )
        items = [
            _build_job_info(session, user, row.Job, row.name, brief=True) for row in visible_rows
        ]
    return JobList(total=len(items), items=items)


def cancel_job(app_context: AppContext, user: User, job_id: int) -> JobInfo:
    """Cancel a job without publishing its changes. An import keeps parsed blocks for a retry."""
    values = {"state": "cancelled", "stage": "", "finished_at": get_utc_now()}
    return _change_job_state(
        app_context, user, job_id, _can_cancel, values, "It is too late to cancel"
    )


def retry_job(app_context: AppContext, user: User, job_id: int) -> JobInfo:
    """Requeue a failed or cancelled job under a new workflow key."""
    values = {"state": "queued", "stage": WAITING_STAGE, "key": uuid4().hex}
    values |= dict.fromkeys(("error", "finished_at", "since"))  # type: ignore[arg-type]
    return _change_job_state(
        app_context, user, job_id, _can_retry, values, "It is not possible to retry"
    )


def _change_job_state(
    app_context: AppContext,
    user: User,
    job_id: int,
    is_allowed: Callable[[Job], bool],
    values: dict[str, Any],
    error_prefix: str,
) -> JobInfo:
    """Update the job with `values` if `is_allowed(job)`, and otherwise raise `ConflictError`."""
    require_permission(user, "curate")
    require_permission(
        user, _CONTROL_PERMISSIONS.get(describe_job(app_context, user, job_id).kind, "curate")
    )
    with app_context.database.write() as session:
        job = session.get(Job, job_id, with_for_update={"key_share": True})
        if job is None or not is_allowed(job):
            raise ConflictError(
                f"{error_prefix} job {job_id}, which is {job.state if job else 'gone'}."
            )
        session.execute(sa.update(Job).filter_by(id=job_id).values(values))
    return describe_job(app_context, user, job_id)


def _can_cancel(job: Job) -> bool:
    return (
        job.state in ("held", *UNFINISHED_STATES)
        and job.stage != LAST_STAGE
        and job.kind != "delete"
    )


def _can_retry(job: Job) -> bool:
    has_target = job.kind != "import" or job.corpus_id is not None
    return job.state in ("failed", "cancelled") and has_target


def _can_see_job(user: User, job: Job) -> bool:
    resources = [("corpus", job.corpus_id)] if job.corpus_id else job.parameters.get("about")
    if resources is None:
        return user.has_permission(_CONTROL_PERMISSIONS.get(job.kind, "judge"))
    return all(user.can_see(*resource) for resource in resources)


def _build_job_info(
    session: Session, user: User, job: Job, corpus: str | None, brief: bool
) -> JobInfo:
    belongs_to_job = SourceFile.job_id == job.id
    imported_count = sa.func.count().filter(SourceFile.state.in_(("imported", "removed")))
    imported, skipped_count = session.execute(
        sa.select(imported_count, sa.func.count(SourceFile.cause)).where(belongs_to_job)
    ).one()
    skipped = sa.select(SourceFile).where(belongs_to_job, SourceFile.cause.is_not(None))
    skipped = skipped.order_by(SourceFile.state == "duplicate", SourceFile.number)
    seconds = (
        (get_utc_now() - job.since).total_seconds() if job.since and job.state == "running" else 0
    )
    has_rate = seconds >= 1 and 0 < job.done < job.total
    can_control = user.has_permission(_CONTROL_PERMISSIONS.get(job.kind, "curate"))
    return JobInfo(
        **{name: getattr(job, name) for name in JobInfo.model_fields if hasattr(job, name)},
        corpus=corpus,
        result=job.parameters.get("result", corpus and build_api_url("corpora", corpus)),
        progress=1 if job.state == "done" else min(job.done / (job.total or 1), 1),
        tokens_per_second=round(job.tokens / seconds) if has_rate and job.tokens else None,
        seconds_left=round(seconds * (job.total - job.done) / job.done) if has_rate else None,
        summary=job.parameters.get("summary"),
        imported=imported,
        encodings=_count_encodings(session, job.id) if job.state == "done" else [],
        skipped_total=skipped_count,
        skipped=session.scalars(skipped.limit(_MAX_BRIEF_SKIPPED_FILES if brief else None)).all()
        if skipped_count
        else [],
        can_cancel=can_control and _can_cancel(job),
        can_retry=can_control and _can_retry(job),
    )


def _count_encodings(session: Session, job_id: int) -> list[EncodingUsage]:
    rows = session.execute(
        sa.select(SourceFile.encoding, sa.func.count(), sa.func.min(SourceFile.name))
        .where(SourceFile.job_id == job_id, SourceFile.encoding.is_not(None))
        .where(SourceFile.state.in_(("imported", "removed", "metadata")))
        .group_by(SourceFile.encoding)
        .order_by(sa.func.count().desc(), SourceFile.encoding)
    )
    return [
        EncodingUsage(encoding=encoding, file_count=file_count, first_file=first_file)
        for encoding, file_count, first_file in rows
    ]


def list_runnable_jobs(app_context: AppContext) -> list[Job]:
    """Return the unfinished jobs that may run now. The jobs of one corpus run sequentially."""
    with app_context.database.read() as session:
        jobs = session.scalars(
            sa.select(Job)
            .outerjoin(Corpus)
            .where(Job.state.in_(UNFINISHED_STATES), Corpus.deleted.is_not(True))
            .order_by(Job.state.desc(), Job.id)
        )
        first_jobs: dict[object, Job] = {}
        for job in jobs:
            first_jobs.setdefault(job.corpus_id or job.key, job)
    return list(first_jobs.values())


def find_upgrade_jobs(app_context: AppContext) -> list[int]:
    """Return ids of unfinished recounts that migrations queued to map tags or erase documents."""
    with app_context.database.read() as session:
        job_ids = session.scalars(
            sa.select(Job.id)
            .join(Corpus)
            .outerjoin(Revision, Revision.id == Corpus.revision_id)
            .where(Job.kind == "recount", Job.state.in_(UNFINISHED_STATES), ~Corpus.deleted)
            .where(
                (Revision.id.is_not(None) & Revision.tag_mapping.is_(None))
                | Job.parameters["erase"].as_boolean()
            )
        )
        return list(job_ids)


def update_job(app_context: AppContext, job_id: int, **values: Any) -> None:
    """Set columns of the job to `values`. Setting `done` to 0 restarts the rate measurement."""
    if values.get("done") == 0:
        values |= {"since": get_utc_now(), "tokens": 0}
    with app_context.database.write() as session:
        session.execute(sa.update(Job).where(Job.id == job_id).values(**values))


def create_progress_reporter(
    app_context: AppContext, job_id: int, token_count: int
) -> Callable[[str, int], None]:
    """Return a callback `(stage, done)` that stores the job's progress out of `token_count`.

    It writes at most every 0.5 s, unless `done` is 0.
    """
    last_update_time = 0.0

    def report_progress(stage: str, done: int) -> None:
        nonlocal last_update_time
        if not done or time.monotonic() - last_update_time > 0.5:
            update_job(app_context, job_id, stage=stage, done=done, tokens=done, total=token_count)
            last_update_time = time.monotonic()

    return report_progress


def finish_job(
    app_context: AppContext, job_id: int, error: str | None = None, workflow_key: str | None = None
) -> None:
    """Mark an unfinished job as done, or as failed with `error`.

    Do nothing if `workflow_key` is given and is not the job's current key.
    """
    state = "done" if error is None else "failed"
    with app_context.database.write() as session:
        session.execute(
            sa.update(Job)
            .where(
                Job.id == job_id,
                Job.state.in_(UNFINISHED_STATES),
                Job.key == (workflow_key or Job.key),
            )
            .values(state=state, stage="", error=error, finished_at=get_utc_now())
        )
