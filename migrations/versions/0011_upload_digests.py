"""An upload keeps its digest, which spares an import one pass over it."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("uploads", sa.Column("digest", sa.Text(), nullable=True))
