"""Issues, revokes and authenticates sessions, API tokens and one-time links."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.access import User
from app.core.app_context import AppContext
from app.db.accounts import Account, Audience, AudienceMember, Secret
from app.db.base import get_utc_now

SecretKind = Literal["session", "token", "link", "invitation"]

LIFETIMES: dict[SecretKind, timedelta] = {
    "session": timedelta(days=30),
    "link": timedelta(days=1),
    "invitation": timedelta(days=7),
}

IS_UNEXPIRED = sa.or_(
    Secret.expires_at.is_(None), Secret.expires_at > sa.bindparam("now", callable_=get_utc_now)
)
_IS_MEMBER = sa.exists().where(
    AudienceMember.audience_id == Audience.id, AudienceMember.user_id == Account.id
)
_DENIES_ACCESS = sa.and_(Audience.circle == "members", Account.role != "admin", ~_IS_MEMBER)
_SELECT_SECRET_OWNER = (
    sa.select(Account.id, Account.name, Account.role, Secret.id.label("secret"))
    .add_columns(Audience.corpus_id, Audience.gold_id)
    .join_from(Secret, Account)
    .outerjoin(Audience, _DENIES_ACCESS)
    .where(Secret.digest == sa.bindparam("digest"), Secret.kind == sa.bindparam("kind"))
    .where(IS_UNEXPIRED, Account.disabled_at.is_(None))
)


def authenticate_secret(app_context: AppContext, kind: SecretKind, secret: str) -> User | None:
    """Return the enabled user who owns the unexpired `secret` of `kind`, or None.

    Every request calls this, so it is one query, with a row for each resource denied to the user.
    """
    with app_context.database.engine.connect() as connection:
        rows = connection.execute(
            _SELECT_SECRET_OWNER, {"digest": hash_secret(secret), "kind": kind}
        ).all()
    if not rows:
        return None
    denied_resources = frozenset(
        ("corpus", row.corpus_id) if row.corpus_id else ("gold", row.gold_id)
        for row in rows
        if row.corpus_id or row.gold_id
    )
    first_row = rows[0]
    return User(
        id=first_row.id,
        name=first_row.name,
        role=first_row.role,
        barred=denied_resources,
        secret_id=first_row.secret,
    )


def issue_secret(
    session: Session, kind: SecretKind, user_id: int | None, label: str = ""
) -> tuple[Secret, str]:
    """Create a secret of `kind`, and return its stored row and its plaintext."""
    revoke_secrets(session, Secret.expires_at < get_utc_now())
    secret = secrets.token_hex(24)
    expiry = get_utc_now() + LIFETIMES[kind] if kind in LIFETIMES else None
    row = Secret(
        digest=hash_secret(secret), kind=kind, user_id=user_id, label=label, expires_at=expiry
    )
    session.add(row)
    session.flush()
    return row, secret


def revoke_secrets(session: Session, *conditions: Any) -> int:
    """Delete the secrets that meet `conditions`, and return their number."""
    return session.connection().execute(sa.delete(Secret).where(*conditions)).rowcount


def hash_secret(secret: str) -> str:
    """Return the SHA-256 hex digest of `secret`, whose 192 random bits make a salt unnecessary."""
    return hashlib.sha256(secret.encode()).hexdigest()
