"""Rate limits on password attempts, stored in the database so that all web processes share them."""

import logging
import math
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.app_context import AppContext
from app.core.secrets import hash_secret
from app.db.accounts import LoginAttempt
from app.db.base import get_utc_now
from app.runtime.errors import FirthianError

ATTEMPT_WINDOW = timedelta(minutes=15)
MAX_ATTEMPTS = 10
"""The limit for one name from one client, so that other clients do not lock out the owner."""
MAX_AGGREGATE_ATTEMPTS = 100
"""The limit for one name from all clients, and for all names from one client."""

log = logging.getLogger(__name__)


class RateLimitError(FirthianError):
    """A rate limit is exceeded until `reset_at`."""

    def __init__(self, cause: str, reset_at: datetime) -> None:
        self.retry_after_seconds = math.ceil((reset_at - get_utc_now()).total_seconds())
        super().__init__(f"{cause} Try again in {math.ceil(self.retry_after_seconds / 60)} min.")


def record_password_attempt(app_context: AppContext, name: str, client: str) -> None:
    """Record an attempt for `name` from `client`, or raise `RateLimitError` at a limit.

    Call it before verifying the password, so that concurrent attempts all count.
    """
    same_name, same_client = (
        LoginAttempt.name == _hash_user_name(name),
        LoginAttempt.client == client,
    )
    limits = [
        (same_name & same_client, MAX_ATTEMPTS),
        (same_name, MAX_AGGREGATE_ATTEMPTS),
        (same_client, MAX_AGGREGATE_ATTEMPTS),
    ]
    with app_context.database.write(lock_name="guesses") as session:
        session.execute(
            sa.delete(LoginAttempt).where(LoginAttempt.created_at < get_utc_now() - ATTEMPT_WINDOW)
        )
        latest = (
            sa.select(LoginAttempt.created_at).order_by(LoginAttempt.created_at.desc()).limit(1)
        )
        blocking_times = [
            session.scalar(latest.where(condition).offset(max_attempts - 1))
            for condition, max_attempts in limits
        ]
        if since := max(filter(None, blocking_times), default=None):
            log.warning("sign-in throttled", extra={"client": client})
            raise RateLimitError("Too many wrong passwords.", since + ATTEMPT_WINDOW)
        session.add(LoginAttempt(name=_hash_user_name(name), client=client))


def clear_password_attempts(session: Session, name: str, client: str | None = None) -> None:
    """Delete the attempts for `name` from `client`, or from all clients if it is None."""
    conditions = [] if client is None else [LoginAttempt.client == client]
    session.execute(
        sa.delete(LoginAttempt).where(LoginAttempt.name == _hash_user_name(name), *conditions)
    )


def _hash_user_name(name: str) -> str:
    return hash_secret(name.lower())
