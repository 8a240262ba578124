"""Tag mapping tables, and a recount of the corpora with unmapped tags or unresolved lemmas."""

from datetime import UTC, datetime
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_ANNOTATED_BLOCKS = """
    SELECT blocks.id, jobs.corpus_id FROM blocks JOIN jobs ON jobs.id = blocks.job_id
    JOIN sources ON sources.job_id = blocks.job_id AND sources.number = blocks.source
    WHERE sources.pre_annotated
"""
_UNRESOLVED_LEMMA = r"(?i)\||^(@\w+@|<[\w-]+>|\[(number|url)\]|--|__undef__)$"


def upgrade() -> None:
    for table, name in (
        ("corpora", "tag_mapping"),
        ("blocks", "unmapped_tags"),
        ("jobs", "unmapped_tags"),
    ):
        op.add_column(table, sa.Column(name, sa.JSON, server_default="{}", nullable=False))
    op.add_column("revisions", sa.Column("tag_mapping", sa.JSON, server_default="{}"))
    op.add_column(
        "blocks", sa.Column("outdated", sa.Boolean, server_default=sa.false(), nullable=False)
    )
    connection, corpus_ids = op.get_bind(), set()
    for block_id, corpus_id in connection.execute(sa.text(_ANNOTATED_BLOCKS)).all():
        key = {"id": block_id}
        files = connection.execute(sa.text("SELECT data, types FROM blocks WHERE id = :id"), key)
        if _is_outdated(*files.one()):
            connection.execute(sa.text("UPDATE blocks SET outdated = TRUE WHERE id = :id"), key)
            corpus_ids.add(corpus_id)
    for corpus_id in sorted(corpus_ids):
        _queue_recount(connection, corpus_id)


def _is_outdated(data: bytes, packed_types: bytes | None) -> bool:
    """Whether a block has an unresolved lemma, or over 5% tagged tokens whose UPOS is X."""
    import polars as pl

    types = pl.read_parquet(packed_types or data, columns=["word", "lemma", "tag", "upos"])
    if (types["lemma"].str.contains(_UNRESOLVED_LEMMA) & (types["lemma"] != types["word"])).any():
        return True
    is_unmapped = (types["upos"] == "X") & (types["tag"] != "")
    if packed_types and is_unmapped.any():
        is_unmapped = is_unmapped[pl.read_parquet(data, columns=["type"])["type"]]
    return is_unmapped.sum() > 0.05 * len(is_unmapped)


def _queue_recount(connection: sa.Connection, corpus_id: int) -> None:
    key = {"id": corpus_id}
    update = sa.text("UPDATE revisions SET tag_mapping = NULL WHERE corpus_id = :id")
    jobs = sa.Table("jobs", sa.MetaData(), autoload_with=connection)
    recount = {"corpus_id": corpus_id, "kind": "recount", "state": "queued"}
    is_queued = connection.scalar(sa.select(jobs.c.id).filter_by(**recount))
    is_deleted = connection.scalar(sa.text("SELECT deleted FROM corpora WHERE id = :id"), key)
    if connection.execute(update, key).rowcount and not is_queued and not is_deleted:
        recount |= {"key": uuid4().hex, "parameters": {}, "stage": "Waiting for a worker"}
        recount |= {"done": 0, "total": 0, "created_at": datetime.now(UTC).replace(tzinfo=None)}
        connection.execute(jobs.insert().values(recount))
