"""Tables for users, their credentials and rate limits, and the visibility of resources."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, CreatedAt, IntPrimaryKey, declare_foreign_key


class Account(Base):
    __tablename__ = "users"

    id: Mapped[IntPrimaryKey]
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]
    created_at: Mapped[CreatedAt]
    disabled_at: Mapped[datetime | None]
    """Users are disabled and never deleted, because judgements and entries name their authors."""


class Secret(Base):
    """A session, an API token or a one-time link. Only its SHA-256 digest is stored."""

    __tablename__ = "secrets"

    id: Mapped[IntPrimaryKey]
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    user_id: Mapped[int | None] = declare_foreign_key("users.id")
    label: Mapped[str] = mapped_column(default="")
    created_at: Mapped[CreatedAt]
    expires_at: Mapped[datetime | None]


class LoginAttempt(Base):
    """A recent password attempt that has not succeeded, recorded for rate limiting."""

    __tablename__ = "guesses"

    id: Mapped[IntPrimaryKey]
    name: Mapped[str]
    """A digest of the user name, because users sometimes type their password into that field."""
    client: Mapped[str]
    created_at: Mapped[CreatedAt]


class TextQuota(Base):
    """The corpus text that a client has read since `created_at`, the start of its window."""

    __tablename__ = "text_quotas"

    client: Mapped[str] = mapped_column(primary_key=True)
    """A digest of the user's id, or of a visitor's IP address."""
    character_count: Mapped[int]
    created_at: Mapped[CreatedAt]


class Audience(Base):
    """The visibility of one corpus or gold standard. Without a row, the whole team sees it."""

    __tablename__ = "audiences"

    id: Mapped[IntPrimaryKey]
    corpus_id: Mapped[int | None] = declare_foreign_key("corpora.id", unique=True)
    gold_id: Mapped[int | None] = declare_foreign_key("gold_standards.id", unique=True)
    circle: Mapped[str]
    """`members` or `public`."""


class AudienceMember(Base):
    __tablename__ = "members"

    audience_id: Mapped[int] = declare_foreign_key("audiences.id", primary_key=True)
    user_id: Mapped[int] = declare_foreign_key("users.id", primary_key=True)
