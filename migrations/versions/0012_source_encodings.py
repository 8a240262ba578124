"""A source records the character encoding that it was decoded with."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("sources", sa.Column("encoding", sa.Text(), nullable=True))
