"""Disabled users, password guesses, and who sees what."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "guesses",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("client", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_guesses")),
    )
    op.create_table(
        "audiences",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("corpus_id", sa.Integer(), nullable=True),
        sa.Column("gold_id", sa.Integer(), nullable=True),
        sa.Column("circle", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpora.id"], name=op.f("fk_audiences_corpus_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["gold_id"],
            ["gold_standards.id"],
            name=op.f("fk_audiences_gold_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audiences")),
        sa.UniqueConstraint("corpus_id", name=op.f("uq_audiences_corpus_id")),
        sa.UniqueConstraint("gold_id", name=op.f("uq_audiences_gold_id")),
    )
    op.create_table(
        "members",
        sa.Column("audience_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["audience_id"],
            ["audiences.id"],
            name=op.f("fk_members_audience_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_members_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audience_id", "user_id", name=op.f("pk_members")),
    )
    op.add_column("users", sa.Column("disabled_at", sa.DateTime(), nullable=True))
