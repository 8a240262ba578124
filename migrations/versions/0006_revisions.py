"""Grammars, corrections and omissions of revisions, and jobs that can be stopped."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "corrections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("corpus_id", sa.Integer(), nullable=False),
        sa.Column("lemma", sa.Text(), nullable=False),
        sa.Column("pos", sa.Text(), nullable=True),
        sa.Column("corrected", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpora.id"], name=op.f("fk_corrections_corpus_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corrections")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_corrections_corpus_id"), "corrections", ["corpus_id"], unique=False)
    op.add_column("corpora", sa.Column("description", sa.Text(), server_default="", nullable=False))
    op.add_column("corpora", sa.Column("repeats", sa.Text(), server_default="raw", nullable=False))
    op.add_column(
        "corpora", sa.Column("deleted", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("corpora", sa.Column("grammar", sa.Text(), nullable=True))
    op.add_column(
        "documents", sa.Column("removed", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("jobs", sa.Column("turn", sa.Text(), nullable=True))
    op.add_column("jobs", sa.Column("since", sa.DateTime(), nullable=True))
    op.add_column("jobs", sa.Column("tokens", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("jobs", sa.Column("batches", sa.Integer(), nullable=True))
    op.add_column("jobs", sa.Column("set_aside", sa.JSON(), server_default="{}", nullable=False))
    op.add_column(
        "revisions",
        sa.Column("has_relations", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "revisions", sa.Column("set_aside", sa.JSON(), server_default="{}", nullable=False)
    )
    op.add_column(
        "revisions", sa.Column("corrections", sa.JSON(), server_default="[]", nullable=False)
    )
    op.add_column("revisions", sa.Column("grammar", sa.Text(), nullable=True))
    op.add_column("revisions", sa.Column("omitted", sa.LargeBinary(), nullable=True))
    op.add_column(
        "sources",
        sa.Column("pre_annotated", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "sources", sa.Column("attributes", sa.JSON(), server_default="{}", nullable=False)
    )
