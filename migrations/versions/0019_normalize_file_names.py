"""Convert the names of source files to NFC. Files from macOS were stored with NFD names."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    connection = op.get_bind()
    query = sa.text("SELECT job_id, number, name FROM sources").execution_options(yield_per=5_000)
    changes = [
        {"job_id": job_id, "number": number, "name": unicodedata.normalize("NFC", name)}
        for job_id, number, name in connection.execute(query)
        if not unicodedata.is_normalized("NFC", name)
    ]
    if changes:
        connection.execute(
            sa.text("UPDATE sources SET name = :name WHERE job_id = :job_id AND number = :number"),
            changes,
        )
