"""Hides what judgements reveal of a restricted corpus from users who see only the gold standard."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from app.core.access import User
from app.core.app_context import AppContext
from app.db.corpora import Corpus


def redact_judgements(
    app_context: AppContext, user: User, rows: Iterable[Mapping[Any, Any]]
) -> list[dict[str, Any]]:
    """Return `rows` with null `corpus`, `reason` and `note` where `user` cannot see the corpus.

    A judgement stores its corpus's name, so a deleted corpus is matched by its former name.
    """
    barred_ids = [subject_id for kind, subject_id in user.barred if kind == "corpus"]
    with app_context.database.engine.connect() as connection:
        names = connection.scalars(sa.select(Corpus.name).where(Corpus.id.in_(barred_ids)))
        hidden_names = {name.partition(" (")[0] for name in names}
    null_columns = dict.fromkeys(("corpus", "reason", "note"))
    return [{**row, **(null_columns if row["corpus"] in hidden_names else {})} for row in rows]
