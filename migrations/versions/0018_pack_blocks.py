"""Convert the blocks that hold a whole token table to the packed format.

`blocks.types` stays nullable. SQLite would have to recreate the table to add the constraint, and
dropping the old table would cascade to `documents`.
"""

import io

import sqlalchemy as sa
from alembic import op
lazy import polars as pl

revision = "0018"
down_revision = "0017"

_TYPE_COLUMNS = ("word", "lemma", "tag", "feats", "deprel", "written", "upos")
_TOKEN_COLUMNS = ("head", "sentence_start", "space_after")


def upgrade() -> None:
    connection = op.get_bind()
    # Only the ids are loaded together, so memory is bounded by the largest block.
    block_ids = connection.scalars(sa.text("SELECT id FROM blocks WHERE types IS NULL ORDER BY id"))
    for block_id in block_ids.all():
        key = {"id": block_id}
        table = connection.scalar(sa.text("SELECT data FROM blocks WHERE id = :id"), key)
        connection.execute(
            sa.text("UPDATE blocks SET data = :data, types = :types WHERE id = :id"),
            key | _pack_table(pl.read_parquet(table)),
        )


def _pack_table(table: pl.DataFrame) -> dict[str, bytes]:
    """Return the columns `data` and `types`, with types numbered in order of first appearance."""
    types = table.select(_TYPE_COLUMNS).unique(maintain_order=True)
    tokens = table.join(
        types.with_row_index("type"), on=_TYPE_COLUMNS, nulls_equal=True, maintain_order="left"
    )
    return {
        "data": _serialize_table(tokens.select("type", *_TOKEN_COLUMNS)),
        "types": _serialize_table(types),
    }


def _serialize_table(table: pl.DataFrame) -> bytes:
    table.write_parquet(file := io.BytesIO(), compression_level=1, statistics=False)
    return file.getvalue()
