"""The lemma corrections under which a list was counted."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "candidate_lists", sa.Column("corrections", sa.JSON(), nullable=False, server_default="[]")
    )
