"""Visibility of corpora and gold standards: to the team, to members only, or to the public."""

import logging
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.admin.accounts.user_admin import AccountInfo, list_accounts, require_account
from app.core.access import ResourceKind, User, require_permission
from app.core.app_context import AppContext
from app.core.results import RequestModel, ResultModel, Text
from app.corpora.catalog import describe_corpus
from app.db.accounts import Account, Audience, AudienceMember
from app.db.corpora import Corpus
from app.db.judging import GoldStandard
from app.gold.standards import find_gold
from app.runtime.errors import ConflictError, InvalidInputError

Visibility = Literal["team", "members", "public"]

_SELECT_PUBLIC_CORPORA = sa.select(Corpus.id, Corpus.name).join(Audience).filter_by(circle="public")

log = logging.getLogger(__name__)


class AccessChange(RequestModel):
    audience: Visibility = Field(description="Only a corpus can be public. Admins see everything.")
    members: list[Text] = Field([], max_length=10_000, description="Users' names.")


class AccessInfo(ResultModel):
    name: str
    audience: str
    members: list[str]
    users: list[AccountInfo] = Field(description="Everyone who could be made a member.")
    closed_by: str | None = Field(
        description="Of a gold standard: its corpus, if that is for members only. Nobody else "
        "sees the gold standard. Once the corpus is deleted, an admin's change here admits others."
    )
    corpus_deleted: bool


def create_anonymous_user(
    app_context: AppContext, corpus: str | None, ip_address: str = ""
) -> User | None:
    """Return an anonymous user who sees only public corpora.

    Return None if `corpus` is not public, or if it is None and no corpus is public.
    """
    with app_context.database.engine.connect() as connection:
        public_ids = {
            row.name: row.id
            for row in connection.execute(_SELECT_PUBLIC_CORPORA.where(~Corpus.deleted))
        }
    if not (corpus in public_ids if corpus else public_ids):
        return None
    visible_resources = frozenset(("corpus", corpus_id) for corpus_id in public_ids.values())
    return User(
        id=None,
        name="visitor",
        role="visitor",
        confined_to=visible_resources,
        ip_address=ip_address,
    )


def describe_access(
    app_context: AppContext, user: User, kind: ResourceKind, name: str
) -> AccessInfo:
    """Return the visibility and members of the corpus or gold standard `name`."""
    resource_filter = _resolve_resource_filter(app_context, user, kind, name)
    with app_context.database.read() as session:
        audience = session.scalar(sa.select(Audience).filter_by(**resource_filter))
        member_ids, users = _read_member_ids(session, audience), list_accounts(session)
        restricting_corpus, corpus_audience = _find_restricting_corpus(session, resource_filter)
        if restricting_corpus and restricting_corpus.deleted:
            corpus_member_ids = _read_member_ids(session, corpus_audience)
            member_ids = member_ids & corpus_member_ids if audience else corpus_member_ids
            audience = corpus_audience
        corpus = (
            session.get(Corpus, resource_filter["corpus_id"])
            if kind == "corpus"
            else restricting_corpus
        )
        return AccessInfo(
            name=name,
            audience=audience.circle if audience else "team",
            members=sorted(account.name for account in users if account.id in member_ids),
            users=users,
            closed_by=restricting_corpus.name if restricting_corpus else None,
            corpus_deleted=bool(corpus and corpus.deleted),
        )


def change_access(
    app_context: AppContext, user: User, kind: ResourceKind, name: str, change: AccessChange
) -> AccessInfo:
    """Set the visibility and members of the resource `name`. A non-admin `user` stays a member."""
    resource_filter = _resolve_resource_filter(app_context, user, kind, name)
    if change.audience == "public" and (
        kind != "corpus" or name in _read_deleted_corpora(app_context)
    ):
        raise InvalidInputError(
            "Only a corpus can be opened to the public. Choose team or members."
        )
    with app_context.database.write(lock_name="audiences") as session:
        member_ids = {
            require_account(session, member_name).id for member_name in set(change.members)
        }
        if user.id and not user.has_permission("administer"):
            member_ids.add(user.id)
        _grant_corpus_access(session, user, resource_filter, change.audience, member_ids)
        session.execute(sa.delete(Audience).filter_by(**resource_filter))
        if change.audience != "team":
            session.add(audience := Audience(**resource_filter, circle=change.audience))
            session.flush()
            if change.audience == "members":
                session.add_all(
                    AudienceMember(audience_id=audience.id, user_id=member_id)
                    for member_id in member_ids
                )
    log.info("access changed", extra={kind: name, "audience": change.audience})
    return describe_access(app_context, user, kind, name)


def list_restricted_deleted_corpora(app_context: AppContext, user: User) -> list[str]:
    """Return the names of deleted corpora whose audience still governs their derived data."""
    require_permission(user, "administer")
    return sorted(
        _read_deleted_corpora(app_context, sa.exists().where(Audience.corpus_id == Corpus.id))
    )


def _read_deleted_corpora(app_context: AppContext, *conditions: Any) -> dict[str, int]:
    statement = sa.select(Corpus.name, Corpus.id).where(Corpus.deleted, *conditions)
    with app_context.database.engine.connect() as connection:
        return {row.name: row.id for row in connection.execute(statement)}


def _read_member_ids(session: Session, audience: Audience | None) -> set[int]:
    statement = sa.select(AudienceMember.user_id).filter_by(audience_id=audience and audience.id)
    return set(session.scalars(statement))


def _find_restricting_corpus(
    session: Session, resource_filter: dict[str, int]
) -> tuple[Corpus, Audience] | tuple[None, None]:
    """Return the members-only corpus of `resource_filter`'s gold standard, and its audience."""
    row = session.execute(
        sa.select(Corpus, Audience)
        .join(Audience, (Audience.corpus_id == Corpus.id) & (Audience.circle == "members"))
        .join(GoldStandard, GoldStandard.corpus_id == Corpus.id)
        .where(GoldStandard.id == resource_filter.get("gold_id"))
    ).first()
    return (row[0], row[1]) if row else (None, None)


def _grant_corpus_access(
    session: Session,
    user: User,
    resource_filter: dict[str, int],
    visibility: Visibility,
    member_ids: set[int],
) -> None:
    """Extend a deleted corpus's audience to its gold standard's new one, if `user` is an admin.

    Otherwise raise `ConflictError` where the corpus's audience would override the change.
    """
    corpus, audience = _find_restricting_corpus(session, resource_filter)
    if corpus is None or audience is None:
        return
    new_ids = member_ids - _read_member_ids(session, audience) if visibility == "members" else set()
    non_admins = sa.select(Account.name).where(Account.id.in_(new_ids), Account.role != "admin")
    if corpus.deleted and user.has_permission("administer"):
        if visibility == "team":
            session.execute(sa.delete(Audience).filter_by(id=audience.id))
        session.add_all(
            AudienceMember(audience_id=audience.id, user_id=user_id) for user_id in new_ids
        )
    elif (names := sorted(session.scalars(non_admins))) or (
        corpus.deleted and visibility == "team"
    ):
        raise ConflictError(
            f"Only members of the corpus {corpus.name!r} can see this gold standard. An admin must "
            f"first give {', '.join(names) or 'the team'} access to that corpus."
        )


def _resolve_resource_filter(
    app_context: AppContext, user: User, kind: ResourceKind, name: str
) -> dict[str, int]:
    """Return the `Audience` column and id of the resource, if `user` may change its visibility."""
    if kind == "corpus":
        require_permission(user, "administer")
        deleted_id = _read_deleted_corpora(app_context).get(name)
        return {"corpus_id": deleted_id or describe_corpus(app_context, user, name).id}
    require_permission(user, "curate")
    return {"gold_id": find_gold(app_context, user, name).id}
