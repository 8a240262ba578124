"""A block may keep its distinct words apart from its tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("blocks", sa.Column("types", sa.LargeBinary(), nullable=True))
