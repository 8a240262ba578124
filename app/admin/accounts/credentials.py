"""One user's account: its password, its sessions and its API tokens."""

import logging
import threading
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated

import argon2
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import ROLES, User, require_permission
from app.core.app_context import AppContext
from app.core.results import RequestModel, ResultModel, Text, validate_name
from app.core.secrets import IS_UNEXPIRED, SecretKind, issue_secret, revoke_secrets
from app.core.throttle import clear_password_attempts, record_password_attempt
from app.db.accounts import Account, Secret
from app.runtime.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    UnauthenticatedError,
    validate_choice,
)

MIN_PASSWORD_LENGTH = 8

log = logging.getLogger(__name__)

_hasher = argon2.PasswordHasher()
_hash_semaphore = threading.Semaphore(4)
"""Limits concurrent Argon2 hashes, each of which takes 64 MB."""

Password = Annotated[str, Field(max_length=1000, repr=False)]


@dataclass(frozen=True)
class ClientInfo:
    """The IP address and browser from which a request came."""

    ip_address: str = ""
    browser: str = ""

    def __str__(self) -> str:
        return " at ".join(filter(None, (self.browser, self.ip_address)))


LOCAL_CLIENT = ClientInfo()


class Credentials(RequestModel):
    name: Text
    password: Password


class NewUser(Credentials):
    role: Text = Field("reader", examples=list(ROLES))


class PasswordChange(RequestModel):
    current_password: Password = Field("", description="Not needed while there is none.")
    new_password: Password


class NewToken(RequestModel):
    label: Text = ""


class SecretInfo(ResultModel):
    """A session or an API token."""

    id: int
    label: str
    created_at: datetime
    expires_at: datetime | None
    current: bool = Field(False, description="Whether this request came with it.")


class IssuedToken(SecretInfo):
    token: str = Field(description="Shown only this once.")


def add_user(app_context: AppContext, user: User, new_user: NewUser) -> User:
    """Create an account with the name, role and password in `new_user`."""
    require_permission(user, "administer")
    password_hash = hash_password(new_user.password)
    with app_context.database.write(lock_name="users") as session:
        account = add_account(session, new_user.name, new_user.role)
        set_password(session, account, password_hash)
    log.info("user added", extra={"account": account.name, "role": account.role})
    return User.model_validate(account)


def sign_in_user(
    app_context: AppContext, credentials: Credentials, client: ClientInfo = LOCAL_CLIENT
) -> str:
    """Verify `credentials`, subject to throttling, and return a new session's secret."""
    record_password_attempt(app_context, credentials.name, client.ip_address)
    with app_context.database.read() as session:
        account = find_account(session, credentials.name)
    password_hash = account.password_hash if account else None
    if _verify_password(password_hash, credentials.password) and account:
        with app_context.database.write(lock_name="users") as session:
            # Re-read the account, which an admin may have changed during password verification.
            account = session.get_one(Account, account.id)
            if account.disabled_at:
                raise UnauthenticatedError("This account is disabled. Ask an admin.")
            if account.password_hash == password_hash:
                clear_password_attempts(session, credentials.name, client.ip_address)
                return start_session(session, account, client)
    log.warning("sign-in failed", extra={"client": client.ip_address})
    raise UnauthenticatedError("The name or the password is wrong.")


def change_password(
    app_context: AppContext, user: User, change: PasswordChange, client: ClientInfo = LOCAL_CLIENT
) -> None:
    """Verify the current password, set the new one, and revoke the user's other sessions."""
    new_hash = hash_password(change.new_password)
    record_password_attempt(app_context, user.name, client.ip_address)
    with app_context.database.read() as session:
        old_hash = session.get_one(Account, user.id).password_hash
    is_verified = old_hash is None or _verify_password(old_hash, change.current_password)
    with app_context.database.write(lock_name="users") as session:
        account = session.get_one(Account, user.id)
        if not is_verified or account.password_hash != old_hash:
            raise InvalidInputError("The current password is wrong.")
        set_password(session, account, new_hash, current_secret_id=user.secret_id)
    log.info("password changed")


def issue_token(app_context: AppContext, user: User, new_token: NewToken) -> IssuedToken:
    """Create an API token for `user`. Only its digest is stored."""
    with app_context.database.write() as session:
        row, secret = issue_secret(session, "token", user.id, new_token.label)
    log.info("token made", extra={"account": user.name, "token_id": row.id})
    return IssuedToken(**dict(SecretInfo.model_validate(row)), token=secret)


def list_secrets(app_context: AppContext, user: User, kind: SecretKind) -> list[SecretInfo]:
    """Return the user's unexpired secrets of `kind`, such as sessions or API tokens."""
    statement = sa.select(Secret).filter_by(user_id=user.id, kind=kind).where(IS_UNEXPIRED)
    with app_context.database.read() as session:
        return [
            SecretInfo.model_validate(row).model_copy(update={"current": row.id == user.secret_id})
            for row in session.scalars(statement.order_by(Secret.id))
        ]


def revoke_secret(
    app_context: AppContext, user: User, kind: SecretKind, secret_id: int | None
) -> None:
    """Revoke the user's secret `secret_id`. Raises `NotFoundError` if they have none of `kind`."""
    with app_context.database.write() as session:
        if not revoke_secrets(
            session, Secret.user_id == user.id, Secret.kind == kind, Secret.id == secret_id
        ):
            raise NotFoundError(f"You have no {kind} {secret_id}.")
    log.info(f"{kind} revoked", extra={f"{kind}_id": secret_id})


def find_account(session: Session, name: str) -> Account | None:
    """Return the account called `name`, ignoring case, or None.

    Names are compared in Python because SQLite and PostgreSQL fold case differently.
    """
    rows = session.execute(sa.select(Account.id, Account.name))
    account_ids = [row.id for row in rows if row.name.lower() == name.lower()]
    return session.get_one(Account, account_ids[0]) if account_ids else None


def add_account(session: Session, name: str, role: str) -> Account:
    """Insert an account without a password. Raises `ConflictError` if `name` is taken."""
    account = Account(name=validate_name("a user", name), role=validate_choice("role", role, ROLES))
    if existing_account := find_account(session, account.name):
        raise ConflictError(f"There is a user {existing_account.name!r} already.")
    session.add(account)
    session.flush()
    return account


def start_session(session: Session, account: Account, client: ClientInfo) -> str:
    """Create a session for `account` and return its secret."""
    log.info("signed in", extra={"account": account.name, "client": client.ip_address})
    return issue_secret(session, "session", account.id, str(client))[1]


def set_password(
    session: Session, account: Account, password_hash: str, current_secret_id: int | None = None
) -> None:
    """Store `password_hash`; revoke the account's links and sessions but `current_secret_id`."""
    account.password_hash = password_hash
    revoke_secrets(
        session,
        Secret.user_id == account.id,
        Secret.kind != "token",
        Secret.id != current_secret_id,
    )
    clear_password_attempts(session, account.name)
    if account.role == "admin":
        # Links without a user are the setup links that create the first admin.
        revoke_secrets(session, Secret.user_id.is_(None))


def hash_password(password: str) -> str:
    """Return the Argon2 hash of `password`. Raises `InvalidInputError` if it is too short."""
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InvalidInputError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    with _hash_semaphore:
        return _hasher.hash(_normalize_password(password))


def _verify_password(password_hash: str | None, password: str) -> bool:
    try:
        with _hash_semaphore:
            _hasher.verify(password_hash or _get_dummy_hash(), _normalize_password(password))
    except argon2.exceptions.VerificationError:
        return False
    return password_hash is not None


def _normalize_password(password: str) -> str:
    """Return `password` in NFC, since keyboards encode letters such as umlauts differently."""
    return unicodedata.normalize("NFC", password)


@cache
def _get_dummy_hash() -> str:
    """Return a hash to verify for an unknown user, so that timing does not reveal user names."""
    return _hasher.hash("")
