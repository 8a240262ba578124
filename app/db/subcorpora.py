"""Subcorpora that have been saved under a name."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from app.db.base import Base, CreatedAt, IntPrimaryKey, declare_foreign_key


class Subcorpus(Base):
    """A saved condition on metadata, which also matches documents that are imported later."""

    __tablename__ = "subcorpora"
    __table_args__ = (sa.UniqueConstraint("corpus_id", "name"),)

    id: Mapped[IntPrimaryKey]
    corpus_id: Mapped[int] = declare_foreign_key("corpora.id")
    name: Mapped[str]
    definition: Mapped[str]
    created_at: Mapped[CreatedAt]
