"""Tables for the stages of an import: uploads, the files in them, and those files' chunks."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, IntPrimaryKey, declare_foreign_key


class Upload(Base):
    __tablename__ = "uploads"

    job_id: Mapped[int] = declare_foreign_key("jobs.id", primary_key=True)
    number: Mapped[IntPrimaryKey]
    name: Mapped[str]
    attributes: Mapped[dict[str, Any]]
    """Metadata for every document in the upload."""
    digest: Mapped[str | None]


class UploadChunk(Base):
    __tablename__ = "upload_chunks"

    job_id: Mapped[int] = declare_foreign_key("jobs.id", primary_key=True)
    upload: Mapped[IntPrimaryKey]
    number: Mapped[IntPrimaryKey]
    data: Mapped[bytes]
    """One Zstandard frame."""


class SourceFile(Base):
    """One file of an upload, after unpacking."""

    __tablename__ = "sources"

    job_id: Mapped[int] = declare_foreign_key("jobs.id", primary_key=True)
    number: Mapped[IntPrimaryKey]
    upload: Mapped[int]
    name: Mapped[str]
    digest: Mapped[str | None]
    state: Mapped[str]
    """pending, imported, metadata, duplicate, failed or removed."""
    line: Mapped[int | None]
    cause: Mapped[str | None]
    encoding: Mapped[str | None]
    """The character encoding that it was decoded with. None for a binary format."""
    pre_annotated: Mapped[bool] = mapped_column(server_default=sa.false())
    attributes: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """Metadata from its directory names and from an accompanying metadata table."""


class PendingChunk(Base):
    """An unprocessed chunk of a source file. The transaction that stores its block deletes it."""

    __tablename__ = "pieces"

    job_id: Mapped[int] = declare_foreign_key("jobs.id", primary_key=True)
    batch: Mapped[IntPrimaryKey]
    number: Mapped[IntPrimaryKey]
    source: Mapped[int]
    format: Mapped[str]
    first_line: Mapped[int]
    context: Mapped[dict[str, Any]]
    data: Mapped[bytes]
