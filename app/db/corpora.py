"""Corpora, their token blocks, and the revisions that are made of those blocks."""

from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, BigCount, CreatedAt, IntPrimaryKey, declare_foreign_key


class Corpus(Base):
    __tablename__ = "corpora"

    id: Mapped[IntPrimaryKey]
    name: Mapped[str] = mapped_column(unique=True)
    language: Mapped[str]
    pipeline: Mapped[str | None]
    defaults: Mapped[dict[str, Any]] = mapped_column(default=dict)
    revision_id: Mapped[int | None]
    """The last complete revision. Changing this one value publishes an import."""
    created_at: Mapped[CreatedAt]
    description: Mapped[str] = mapped_column(server_default="")
    repeats: Mapped[str] = mapped_column(server_default="raw")
    """Which files are deduplicated: raw text, all files, or none."""
    deleted: Mapped[bool] = mapped_column(server_default=sa.false())
    """The corpus is hidden from all users, and a job is deleting its rows."""
    grammar: Mapped[str | None] = mapped_column(deferred=True)
    """Null for the default grammar."""
    tag_mapping: Mapped[dict[str, Any]] = mapped_column(server_default="{}", deferred=True)
    """The admin's table from tag to UPOS, which overrides the detected tagset."""
    metadata_version: Mapped[int] = mapped_column(server_default="0")
    """Incremented when documents' metadata is edited, to invalidate each process's cache."""


class Correction(Base):
    """Maps `lemma` to `corrected` for counting. A null `pos` matches every part of speech."""

    __tablename__ = "corrections"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[IntPrimaryKey]
    corpus_id: Mapped[int] = declare_foreign_key("corpora.id", index=True)
    lemma: Mapped[str]
    pos: Mapped[str | None]
    corrected: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[CreatedAt]


class StoredBlock(Base):
    """The tokens of one chunk of one source file. Only the erasure of a document changes it."""

    __tablename__ = "blocks"
    __table_args__ = (sa.UniqueConstraint("job_id", "piece"),)

    id: Mapped[IntPrimaryKey]
    job_id: Mapped[int] = declare_foreign_key("jobs.id")
    source: Mapped[int]
    piece: Mapped[int]
    tokens: Mapped[int]
    data: Mapped[bytes] = mapped_column(deferred=True)
    types: Mapped[bytes] = mapped_column(deferred=True, nullable=True)
    """`data` and `types` are the Parquet files of a `PackedTokens`. Neither is ever null."""
    unmapped_tags: Mapped[dict[str, Any]] = mapped_column(server_default="{}", deferred=True)
    """The token count of each tag that was stored as X for lack of a mapping."""
    outdated: Mapped[bool] = mapped_column(server_default=sa.false())
    """An earlier release stored it with unmapped tags or unresolved lemmas."""


class StoredDocument(Base):
    __tablename__ = "documents"

    id: Mapped[IntPrimaryKey]
    block_id: Mapped[int] = declare_foreign_key("blocks.id", index=True)
    start: Mapped[int]
    name: Mapped[str]
    attributes: Mapped[dict[str, Any]]
    removed: Mapped[bool] = mapped_column(server_default=sa.false())
    erased: Mapped[bool] = mapped_column(server_default=sa.false())
    """Its tokens are overwritten with a placeholder, and `name` and `attributes` are empty."""


class Revision(Base):
    """A corpus version with every input of its counts: the sole source of index and count rows."""

    __tablename__ = "revisions"

    id: Mapped[IntPrimaryKey]
    key: Mapped[str] = mapped_column(unique=True, default=lambda: uuid4().hex[:12])
    corpus_id: Mapped[int] = declare_foreign_key("corpora.id")
    blocks: Mapped[list[Any]] = mapped_column(deferred=True)
    """Block ids, in text order."""
    tokens: Mapped[BigCount] = mapped_column(default=0)
    sentences: Mapped[BigCount] = mapped_column(default=0)
    documents: Mapped[BigCount] = mapped_column(default=0)
    parsed: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]
    has_relations: Mapped[bool] = mapped_column(server_default=sa.false())
    set_aside: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """The numbers of documents, sentences and tokens that were excluded as duplicates."""
    corrections: Mapped[list[Any]] = mapped_column(server_default="[]", deferred=True)
    """Triples of a lemma, its part of speech or null, and the corrected lemma."""
    grammar: Mapped[str | None] = mapped_column(deferred=True)
    tag_mapping: Mapped[dict[str, Any] | None] = mapped_column(server_default="{}", deferred=True)
    """Null in a revision that counts outdated blocks as they are stored."""
    omitted: Mapped[bytes | None] = mapped_column(deferred=True)
    """A Parquet file of the excluded token ranges: `block`, `start`, `stop`."""
