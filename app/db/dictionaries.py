"""Dictionary projects, their entries, and every change to an entry."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, CreatedAt, IntPrimaryKey, declare_foreign_key


class Dictionary(Base):
    __tablename__ = "dictionaries"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[IntPrimaryKey]
    name: Mapped[str] = mapped_column(unique=True)
    language: Mapped[str]
    corpus_id: Mapped[int | None] = mapped_column(sa.ForeignKey("corpora.id", ondelete="SET NULL"))
    """The corpus that drafts are generated from. Null once that corpus is deleted."""
    created_at: Mapped[CreatedAt]


class QuotedCorpus(Base):
    """A corpus that a dictionary cites. A user must see it in order to see the dictionary."""

    __tablename__ = "quoted_corpora"

    dictionary_id: Mapped[int] = declare_foreign_key("dictionaries.id", primary_key=True)
    corpus_id: Mapped[int] = declare_foreign_key("corpora.id", primary_key=True)


class StoredEntry(Base):
    """`parts` is the whole entry. Columns `status` to `collocations` copy it for listings."""

    __tablename__ = "entries"
    __table_args__ = (
        sa.UniqueConstraint("dictionary_id", "sort_key", "headword", "pos"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[IntPrimaryKey]
    dictionary_id: Mapped[int] = declare_foreign_key("dictionaries.id")
    sort_key: Mapped[bytes]
    """The headword's collation key. Bytes sort identically in both databases, in any collation."""
    headword: Mapped[str]
    pos: Mapped[str]
    status: Mapped[str]
    assignee: Mapped[str]
    automatic: Mapped[bool] = mapped_column(default=False)
    collocations: Mapped[int] = mapped_column(default=0)
    flagged: Mapped[bool] = mapped_column(server_default=sa.false())
    """It has an example in `removed_sources` that no lexicographer has kept."""
    removed_sources: Mapped[list[Any]] = mapped_column(server_default="[]")
    """The part ids of the examples, in any version, whose document has been removed."""
    version: Mapped[int] = mapped_column(default=0)
    updated_at: Mapped[CreatedAt]
    finished_at: Mapped[datetime | None]
    parts: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    passed_over: Mapped[list[Any]] = mapped_column(deferred=True, default=list)
    """The collocations that were strong in the corpus when the entry was last finished."""


class EntryChange(Base):
    __tablename__ = "entry_changes"

    entry_id: Mapped[int] = declare_foreign_key("entries.id", primary_key=True)
    version: Mapped[IntPrimaryKey]
    author: Mapped[str]
    kind: Mapped[str]
    """edit, undo or redo."""
    summary: Mapped[str]
    created_at: Mapped[CreatedAt]
    difference: Mapped[dict[str, Any]] = mapped_column(deferred=True)
