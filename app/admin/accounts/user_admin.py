"""User administration: invitations, role changes, disabling accounts and password resets."""

import logging
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.admin.accounts.credentials import add_account, find_account, hash_password, set_password
from app.core.access import OPERATOR, ROLES, User, require_permission
from app.core.app_context import AppContext
from app.core.results import RequestModel, ResultModel, Text
from app.core.secrets import issue_secret, revoke_secrets
from app.core.urls import build_url
from app.db.accounts import Account, Secret
from app.db.base import get_utc_now
from app.runtime.errors import ConflictError, NotFoundError, validate_choice

IS_ACTIVE_ADMIN = sa.and_(
    Account.role == "admin", Account.password_hash.is_not(None), Account.disabled_at.is_(None)
)

log = logging.getLogger(__name__)


class Invitee(RequestModel):
    name: Text
    role: Text = Field("reader", examples=list(ROLES))


class UserChange(RequestModel):
    role: Text | None = Field(None, examples=list(ROLES))
    disabled: bool | None = Field(None, description="Disabling ends all sessions and tokens.")


class AccountInfo(ResultModel):
    id: int
    name: str
    role: str
    state: str = Field(description="active, disabled, or invited until a password is chosen.")


class Invitation(ResultModel):
    name: str
    link: str = Field(description="The page on which the user chooses a password. It works once.")
    expires_at: datetime | None


def list_users(app_context: AppContext, user: User) -> list[AccountInfo]:
    require_permission(user, "administer")
    with app_context.database.read() as session:
        return list_accounts(session)


def find_user(app_context: AppContext, user: User, name: str) -> User:
    """Return the user `name`. Raises an error if the account is missing or disabled."""
    require_permission(user, "administer")
    with app_context.database.read() as session:
        return User.model_validate(_require_enabled(require_account(session, name)))


def invite_user(app_context: AppContext, user: User, invitee: Invitee) -> Invitation:
    """Create an account without a password, and return a one-time link to set one."""
    require_permission(user, "administer")
    with app_context.database.write(lock_name="users") as session:
        invitation = _issue_invitation(session, add_account(session, invitee.name, invitee.role))
    log.info("user invited", extra={"account": invitation.name, "role": invitee.role})
    return invitation


def change_user(app_context: AppContext, user: User, name: str, change: UserChange) -> AccountInfo:
    """Change the role of the user `name`, or disable or enable the account."""
    require_permission(user, "administer")
    with app_context.database.write(lock_name="users") as session:
        account = require_account(session, name)
        role = validate_choice("role", change.role or account.role, ROLES)
        if role != "admin" or change.disabled:
            _require_other_admin(session, account)
        account.role = role
        if change.disabled is not None:
            account.disabled_at = get_utc_now() if change.disabled else None
        if change.disabled:
            revoke_secrets(session, Secret.user_id == account.id)
    account_info = _describe_account(account)
    log.info(
        "user changed",
        extra={"account": account_info.name, "role": role, "state": account_info.state},
    )
    return account_info


def reset_password(app_context: AppContext, user: User, name: str) -> Invitation:
    """Clear the password of `name`, revoke all sessions, tokens and links; return a new link."""
    require_permission(user, "administer")
    with app_context.database.write(lock_name="users") as session:
        account = _require_enabled(require_account(session, name))
        # A CLI operator can always issue another link.
        if user is not OPERATOR:
            _require_other_admin(session, account)
        account.password_hash = None
        revoke_secrets(session, Secret.user_id == account.id)
        invitation = _issue_invitation(session, account)
    log.info("password reset", extra={"account": account.name})
    return invitation


def assign_password(app_context: AppContext, user: User, name: str, password: str) -> None:
    """Set the password of the user `name` as an admin, without the current one."""
    require_permission(user, "administer")
    password_hash = hash_password(password)
    with app_context.database.write(lock_name="users") as session:
        set_password(session, _require_enabled(require_account(session, name)), password_hash)


def list_accounts(session: Session) -> list[AccountInfo]:
    """Return all accounts by name, with disabled ones last."""
    accounts = map(_describe_account, session.scalars(sa.select(Account)))
    return sorted(
        accounts, key=lambda account: (account.state == "disabled", account.name.casefold())
    )


def require_account(session: Session, name: str) -> Account:
    """Return the account `name`, or raise `NotFoundError`."""
    if (account := find_account(session, name)) is None:
        raise NotFoundError(f"There is no user {name[:100]!r}.")
    return account


def _require_enabled(account: Account) -> Account:
    if account.disabled_at:
        raise ConflictError(f"The user {account.name!r} is disabled. Enable them first.")
    return account


def _require_other_admin(session: Session, account: Account) -> None:
    """Raise `ConflictError` if `account` is an admin and no other admin can sign in."""
    has_other_admin = sa.exists().where(IS_ACTIVE_ADMIN, Account.id != account.id)
    if account.role == "admin" and not session.scalar(sa.select(has_other_admin)):
        raise ConflictError(
            f"No admin but {account.name!r} can sign in. Make another user an admin first."
        )


def _issue_invitation(session: Session, account: Account) -> Invitation:
    row, secret = issue_secret(session, "invitation", account.id)
    return Invitation(name=account.name, link=build_url("links", secret), expires_at=row.expires_at)


def _describe_account(account: Account) -> AccountInfo:
    state = "disabled" if account.disabled_at else "active" if account.password_hash else "invited"
    return AccountInfo(id=account.id, name=account.name, role=account.role, state=state)
