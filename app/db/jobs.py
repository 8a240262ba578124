"""Tables for background jobs and for workers' heartbeats."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, BigCount, CreatedAt, IntPrimaryKey, declare_foreign_key

UNFINISHED_STATES = ("queued", "running")


class Job(Base):
    __tablename__ = "jobs"

    id: Mapped[IntPrimaryKey]
    key: Mapped[str] = mapped_column(default=lambda: uuid4().hex)
    """The workflow id in the durable execution engine, which must never be reused."""
    kind: Mapped[str]
    corpus_id: Mapped[int | None] = declare_foreign_key("corpora.id")
    parameters: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(index=True)
    """receiving, held, queued, running, done, failed or cancelled."""
    stage: Mapped[str] = mapped_column(default="")
    done: Mapped[BigCount] = mapped_column(default=0)
    total: Mapped[BigCount] = mapped_column(default=0)
    error: Mapped[str | None]
    created_at: Mapped[CreatedAt]
    finished_at: Mapped[datetime | None]
    turn: Mapped[str | None]
    """The fencing token of the only run of a step that may write for the job."""
    since: Mapped[datetime | None]
    """When `done` and `tokens` were last reset to 0."""
    tokens: Mapped[BigCount] = mapped_column(server_default="0")
    batches: Mapped[int | None]
    """An import's number of batches, once all its files are split into chunks."""
    set_aside: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    unmapped_tags: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """The token counts of an import's most frequent tags that have no mapping."""
    updated_documents: Mapped[int] = mapped_column(server_default="0")
    """The number of existing documents whose metadata an import changed."""


class Heartbeat(Base):
    __tablename__ = "heartbeats"

    worker: Mapped[str] = mapped_column(primary_key=True)
    valid_until: Mapped[datetime]
