"""Whether an active queue drew a candidate by lot."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "leases", sa.Column("drawn", sa.Boolean(), nullable=False, server_default=sa.false())
    )
