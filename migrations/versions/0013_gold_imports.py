"""Revertible imports of judgements, judgements with no class, and named or deleted queues."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "gold_imports",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "gold_id",
            sa.Integer(),
            sa.ForeignKey("gold_standards.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.add_column("judgements", sa.Column("import_id", sa.Integer()))
    op.add_column("queues", sa.Column("name", sa.Text()))
    for table, name in [("judgements", "polarity_only"), ("queues", "deleted")]:
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
