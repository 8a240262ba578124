"""Imports every model, so that `Base.metadata` is complete for migrations and backups."""

from app.db import (  # noqa: F401
    accounts,
    cooccurrences,
    corpora,
    dictionaries,
    imports,
    jobs,
    judging,
    subcorpora,
)
from app.db.base import Base

__all__ = ["Base"]
