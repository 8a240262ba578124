"""Corpus deletion: the corpus is hidden at once, and a job deletes its rows in batches.

Its own row remains, emptied and renamed. Its id is therefore never reused, and data derived from a
members-only corpus stays restricted.
"""

import sqlalchemy as sa

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import JobInfo, describe_job, queue_job, update_job
from app.corpora.catalog import describe_corpus
from app.corpora.publishing import discard_revisions, lock_corpus
from app.db.accounts import Audience
from app.db.bulk import delete_with_dependents
from app.db.corpora import Corpus, Correction
from app.db.jobs import UNFINISHED_STATES, Job
from app.db.schema import Base


def delete_corpus(app_context: AppContext, user: User, name: str) -> JobInfo:
    """Mark the corpus `name` as deleted, and return the job that deletes its data."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    with app_context.database.write() as session:
        corpus = lock_corpus(session, info)
        # Valid corpus names have no parentheses, so this name cannot collide.
        corpus.name, corpus.deleted = f"{corpus.name} (deleted, {corpus.id})", True
        corpus.grammar, corpus.description = None, ""
        audience = sa.select(Audience.circle).filter_by(corpus_id=corpus.id)
        if session.scalar(audience) != "members":
            session.execute(sa.delete(Audience).filter_by(corpus_id=corpus.id))
            for column in _list_nullable_references():
                unlinked = sa.update(column.table).where(column == corpus.id)
                session.execute(unlinked.values({column: None}))
        job_id = queue_job(session, "delete", corpus=corpus.id, result=None)
    return describe_job(app_context, user, job_id)


def delete_corpus_rows(app_context: AppContext, job: Job) -> None:
    """Cancel a deleted corpus's unfinished jobs, and delete its revisions, jobs and corrections."""
    corpus_id = job.parameters["corpus"]
    unfinished = sa.update(Job).where(Job.corpus_id == corpus_id, Job.state.in_(UNFINISHED_STATES))
    with app_context.database.write() as session:
        session.execute(unfinished.values(state="cancelled"))
        session.execute(sa.update(Corpus).filter_by(id=corpus_id).values(revision_id=None))
    update_job(app_context, job.id, stage="Deleting the counts", done=0, total=2)
    discard_revisions(app_context, corpus_id)
    update_job(app_context, job.id, stage="Deleting the texts", done=1)
    for model in (Job, Correction):
        delete_with_dependents(app_context.database, model.__table__, model.corpus_id == corpus_id)


def _list_nullable_references() -> list[sa.Column[int]]:
    """Return the foreign key columns that reference a corpus with ON DELETE SET NULL."""
    return [
        key.parent
        for table in Base.metadata.tables.values()
        for key in table.foreign_keys
        if key.column.table is Corpus.__table__ and key.ondelete == "SET NULL"
    ]
