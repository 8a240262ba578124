"""One-time links, which create the first admin, set a password, or sign in the demo user."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.admin.accounts.credentials import (
    ClientInfo,
    Credentials,
    add_account,
    find_account,
    hash_password,
    set_password,
    start_session,
)
from app.admin.accounts.user_admin import IS_ACTIVE_ADMIN
from app.core.app_context import AppContext
from app.core.secrets import IS_UNEXPIRED, hash_secret, issue_secret
from app.db.accounts import Account, Secret
from app.runtime.errors import UnauthenticatedError


@dataclass(frozen=True)
class PasswordPrompt:
    name: str | None
    """None for the first admin, who chooses a name too."""


def issue_setup_link(app_context: AppContext) -> str | None:
    """Return the secret of a link that creates the first admin, or None if an admin can sign in."""
    with app_context.database.write(lock_name="users") as session:
        return None if _has_admin(session) else issue_secret(session, "link", None)[1]


def issue_sign_in_link(app_context: AppContext, name: str) -> str:
    """Return the secret of a link that signs in `name`, creating a passwordless admin if needed."""
    with app_context.database.write(lock_name="users") as session:
        account = find_account(session, name) or add_account(session, name, "admin")
        return issue_secret(session, "link", account.id)[1]


def open_link(app_context: AppContext, secret: str, client: ClientInfo) -> str | PasswordPrompt:
    """Consume a sign-in link and return a session's secret, or return a `PasswordPrompt`.

    A link that prompts for a password stays valid, because mail scanners open links.
    """
    with app_context.database.write(lock_name="users") as session:
        link, account = _find_valid_link(session, secret)
        if link.kind == "invitation" or account is None:
            return PasswordPrompt(account.name if account else None)
        session.delete(link)
        return start_session(session, account, client)


def accept_password_link(
    app_context: AppContext, secret: str, credentials: Credentials, client: ClientInfo
) -> str:
    """Set the password in `credentials`, invalidate the link, and return a session's secret."""
    with app_context.database.read() as session:
        _find_valid_link(session, secret)
    password_hash = hash_password(credentials.password)
    with app_context.database.write(lock_name="users") as session:
        account = _find_valid_link(session, secret)[1] or add_account(
            session, credentials.name, "admin"
        )
        set_password(session, account, password_hash)
        return start_session(session, account, client)


def _find_valid_link(session: Session, secret: str) -> tuple[Secret, Account | None]:
    row = session.execute(
        sa.select(Secret, Account)
        .outerjoin(Account)
        .where(
            Secret.digest == hash_secret(secret),
            Secret.kind.in_(("link", "invitation")),
            IS_UNEXPIRED,
        )
    ).first()
    if row is None or (row.Account is None and _has_admin(session)):
        raise UnauthenticatedError(
            "This link has been used or has expired. Sign in, or get a new one."
        )
    return row.Secret, row.Account


def _has_admin(session: Session) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(IS_ACTIVE_ADMIN))))
