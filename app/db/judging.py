"""Gold standards and their judgements, candidate lists, queues and experiments."""

from datetime import datetime
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, CreatedAt, IntPrimaryKey, declare_foreign_key


def _declare_set_null_key(target: str) -> Any:
    """Return a column that references `target` with ON DELETE SET NULL."""
    return mapped_column(sa.ForeignKey(target, ondelete="SET NULL"))


def _declare_cache_key() -> Any:
    """Return a UUID column that identifies a row in caches. SQLite reuses a deleted row's id."""
    return mapped_column(default=lambda: uuid4().hex)


class GoldStandard(Base):
    __tablename__ = "gold_standards"

    id: Mapped[IntPrimaryKey]
    key: Mapped[str] = _declare_cache_key()
    name: Mapped[str] = mapped_column(unique=True)
    guidelines: Mapped[str]
    classes: Mapped[list[Any]]
    directed: Mapped[bool]
    corpus_id: Mapped[int | None] = _declare_set_null_key("corpora.id")
    """The corpus that it was created for. A user must see that corpus to see this gold standard."""
    version: Mapped[int] = mapped_column(default=0)
    """Incremented, under the row's lock, by each transaction that adds judgements."""
    created_at: Mapped[CreatedAt]


class WorkingGold(Base):
    """The gold standard that receives the judgements made in a corpus's sketches and lists."""

    __tablename__ = "working_gold_standards"

    corpus_id: Mapped[int] = declare_foreign_key("corpora.id", primary_key=True)
    gold_id: Mapped[int] = declare_foreign_key("gold_standards.id")


class GoldImportRecord(Base):
    """One imported file, whose judgements can be undone together."""

    __tablename__ = "gold_imports"

    id: Mapped[IntPrimaryKey]
    gold_id: Mapped[int] = declare_foreign_key("gold_standards.id")
    file_name: Mapped[str]
    user_name: Mapped[str]
    row_count: Mapped[int]
    undone: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]


class Judgement(Base):
    """An append-only log. An undo is a row whose `undoes` is the id of the undone row."""

    __tablename__ = "judgements"
    __table_args__ = (sa.Index("ix_judgements_gold_id", "gold_id", "version"),)

    id: Mapped[IntPrimaryKey]
    gold_id: Mapped[int] = declare_foreign_key("gold_standards.id")
    version: Mapped[int]
    action: Mapped[str]
    """judge, skip, settle, withdraw or undo."""
    undoes: Mapped[int | None]
    annotator: Mapped[str]
    origin: Mapped[str]
    """user, import or model."""
    draw: Mapped[str]
    """How the pair was selected: a queue's kind, `picked`, `imported` or `dictionary`."""
    corpus: Mapped[str | None]
    node: Mapped[str]
    node_pos: Mapped[str | None]
    collocate: Mapped[str]
    collocate_pos: Mapped[str | None]
    relation: Mapped[str | None]
    node_slot: Mapped[str | None]
    preposition: Mapped[str | None]
    fused: Mapped[bool | None]
    label: Mapped[str | None]
    reason: Mapped[str | None]
    note: Mapped[str | None]
    import_id: Mapped[int | None]
    polarity_only: Mapped[bool] = mapped_column(default=False)
    """True if the annotator accepted or rejected the pair without choosing the class in `label`."""
    created_at: Mapped[CreatedAt]


class CandidateList(Base):
    """A snapshot of candidates, so that samples of it stay valid when the corpus changes."""

    __tablename__ = "candidate_lists"

    id: Mapped[IntPrimaryKey]
    key: Mapped[str] = _declare_cache_key()
    name: Mapped[str]
    corpus_id: Mapped[int | None] = _declare_set_null_key("corpora.id")
    gold_id: Mapped[int] = declare_foreign_key("gold_standards.id")
    job_id: Mapped[int | None] = _declare_set_null_key("jobs.id")
    settings: Mapped[dict[str, Any]]
    origin: Mapped[dict[str, Any]] = mapped_column(default=dict)
    corrections: Mapped[list[Any]] = mapped_column(default=list)
    """The corpus's lemma corrections at extraction, which are applied to judgements too."""
    candidates: Mapped[int | None]
    """Null until all the parts are stored."""
    unfiltered: Mapped[int] = mapped_column(sa.BigInteger, default=0)
    created_at: Mapped[CreatedAt]


class CandidateListPart(Base):
    __tablename__ = "candidate_list_parts"

    list_id: Mapped[int] = declare_foreign_key("candidate_lists.id", primary_key=True)
    number: Mapped[IntPrimaryKey]
    data: Mapped[bytes]
    """A Parquet file of candidates."""


class AnnotationQueue(Base):
    __tablename__ = "queues"

    id: Mapped[IntPrimaryKey]
    list_id: Mapped[int] = declare_foreign_key("candidate_lists.id", index=True)
    settings: Mapped[dict[str, Any]]
    name: Mapped[str | None]
    begun: Mapped[bool] = mapped_column(default=False)
    deleted: Mapped[bool] = mapped_column(default=False)
    """The row is retained, because its settings define the sample that was drawn from it."""
    created_at: Mapped[CreatedAt]


class CandidateLease(Base):
    """Reserves a candidate that an annotator's page shows or has prefetched."""

    __tablename__ = "leases"

    queue_id: Mapped[int] = declare_foreign_key("queues.id", primary_key=True)
    annotator: Mapped[str] = mapped_column(primary_key=True)
    row: Mapped[IntPrimaryKey]
    expires_at: Mapped[datetime]
    drawn: Mapped[bool] = mapped_column(default=False)
    """Whether an active queue selected it by a random draw."""


class Experiment(Base):
    __tablename__ = "experiments"

    id: Mapped[IntPrimaryKey]
    name: Mapped[str]
    gold_id: Mapped[int] = declare_foreign_key("gold_standards.id")
    job_id: Mapped[int | None] = _declare_set_null_key("jobs.id")
    corpus_ids: Mapped[list[Any]]
    """A user must see all these corpora to see the experiment."""
    design: Mapped[dict[str, Any]]
    findings: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    created_at: Mapped[CreatedAt]
