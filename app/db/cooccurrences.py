"""A revision's syntactic counts, for SQL queries by users. Tables hold ids; the view has words."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from app.db.base import Base, BigCount, IntPrimaryKey, declare_foreign_key

_WITHOUT_ROWID = ({"sqlite_with_rowid": False},)


class CountedTerm(Base):
    __tablename__ = "counted_terms"
    __table_args__ = _WITHOUT_ROWID

    revision_id: Mapped[int] = declare_foreign_key("revisions.id", primary_key=True)
    number: Mapped[IntPrimaryKey]
    lemma: Mapped[str]
    pos: Mapped[str]


class CountedLabel(Base):
    __tablename__ = "counted_labels"
    __table_args__ = _WITHOUT_ROWID

    revision_id: Mapped[int] = declare_foreign_key("revisions.id", primary_key=True)
    number: Mapped[IntPrimaryKey]
    relation: Mapped[str]
    preposition: Mapped[str | None]
    fused: Mapped[bool | None]
    n: Mapped[BigCount]


class CountedPair(Base):
    """A pair's counts, with the relation's base word as the node.

    It has no foreign keys, because checking them would take longer than the inserts.
    """

    __tablename__ = "counted_pairs"
    __table_args__ = _WITHOUT_ROWID

    revision_id: Mapped[IntPrimaryKey]
    node: Mapped[IntPrimaryKey]
    label: Mapped[IntPrimaryKey]
    collocate: Mapped[IntPrimaryKey]
    f: Mapped[int]
    f1: Mapped[int]
    f2: Mapped[int]


COOCCURRENCES = sa.table(
    "cooccurrences",
    *map(sa.column, ("revision_id", "relation", "node", "node_pos", "preposition")),
    sa.column("fused", sa.Boolean),
    *map(sa.column, ("collocate", "collocate_pos", "f", "f1", "f2", "n")),
)
"""The view that joins the three tables."""

sa.event.listen(Base.metadata, "before_drop", sa.DDL(f"DROP VIEW {COOCCURRENCES.name}"))  # type: ignore[no-untyped-call]
