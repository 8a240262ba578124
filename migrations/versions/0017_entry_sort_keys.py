"""An entry's sort key follows the alphabet of its dictionary's language."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    connection = op.get_bind()
    entries = connection.execute(
        sa.text(
            "SELECT entries.id, headword, sort_key, language FROM entries "
            "JOIN dictionaries ON dictionaries.id = dictionary_id"
        )
    ).all()
    if not entries:
        return
    # Entries are looked up by this key, so it must be the one that the application computes.
    # The import loads Polars, and every command reads this file.
    from app.index.folding import get_folding

    changes = [
        {"id": entry.id, "key": key}
        for entry in entries
        if (key := get_folding(entry.language).make_sort_key(entry.headword).encode())
        != entry.sort_key
    ]
    if changes:
        connection.execute(sa.text("UPDATE entries SET sort_key = :key WHERE id = :id"), changes)
