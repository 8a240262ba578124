"""Erasure of removed documents, flags on the entries that quote them, and editable metadata."""

from datetime import UTC, datetime
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_COLUMNS = (
    ("documents", "erased", sa.Boolean, sa.false()),
    ("entries", "removed_sources", sa.JSON, "[]"),
    ("entries", "flagged", sa.Boolean, sa.false()),
    ("corpora", "metadata_version", sa.Integer, "0"),
    ("jobs", "updated_documents", sa.Integer, "0"),
)
_CORPORA_WITH_REMOVALS = """
    SELECT id FROM corpora WHERE NOT deleted AND id IN (
        SELECT corpus_id FROM jobs JOIN sources ON sources.job_id = jobs.id
        WHERE sources.state = 'removed'
        UNION
        SELECT corpus_id FROM jobs JOIN blocks ON blocks.job_id = jobs.id
        JOIN documents ON documents.block_id = blocks.id WHERE documents.removed
    )
"""
_RAW_TEXT_IMPORTS = """
    SELECT DISTINCT jobs.id, corpus_id, CAST(parameters ->> 'pipeline' AS TEXT), sources.state
    FROM jobs JOIN sources ON sources.job_id = jobs.id
    WHERE jobs.state = 'done' AND NOT sources.pre_annotated ORDER BY jobs.id
"""


def upgrade() -> None:
    for table, name, column_type, default in _COLUMNS:
        op.add_column(table, sa.Column(name, column_type, server_default=default, nullable=False))
    _queue_erasures(op.get_bind())
    _revert_failed_pipelines(op.get_bind())


def _queue_erasures(connection: sa.Connection) -> None:
    """A recount erases the documents that earlier releases only marked as removed."""
    jobs = sa.Table("jobs", sa.MetaData(), autoload_with=connection)
    recount = {"kind": "recount", "parameters": {"erase": True}, "done": 0, "total": 0}
    recount |= {"state": "queued", "stage": "Waiting for a worker"}
    recount |= {"created_at": datetime.now(UTC).replace(tzinfo=None)}
    for corpus_id in connection.scalars(sa.text(_CORPORA_WITH_REMOVALS)).all():
        connection.execute(jobs.insert().values(key=uuid4().hex, corpus_id=corpus_id, **recount))


def _revert_failed_pipelines(connection: sa.Connection) -> None:
    """Replace a stored pipeline that only ever failed with the last one that parsed a file."""
    imports = connection.execute(sa.text(_RAW_TEXT_IMPORTS)).all()
    succeeded = [row[1:3] for row in imports if row.state in ("imported", "removed")]
    failed = {row[1:3] for row in imports if row.state == "failed"} - set(succeeded)
    last_pipelines = dict(succeeded)
    for corpus_id, pipeline in failed:
        connection.execute(
            sa.text("UPDATE corpora SET pipeline = :last WHERE id = :id AND pipeline = :failed"),
            {"id": corpus_id, "failed": pipeline, "last": last_pipelines.get(corpus_id)},
        )
