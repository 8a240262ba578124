"""Creates, finds, updates and deletes gold standards."""

from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import LongText, RequestModel, ResultModel, Text, validate_name
from app.db.bulk import delete_in_batches
from app.db.judging import CandidateList, GoldStandard, Judgement
from app.gold.schemes import SCHEMES, LabelClass, LabelClasses
from app.runtime.errors import ConflictError, NotFoundError


class GoldChanges(RequestModel):
    guidelines: LongText | None = None
    classes: LabelClasses | None = Field(None, description="Every class in use must stay.")


class NewGold(GoldChanges):
    name: Text
    scheme: Literal["true_false", "krenn"] = Field("true_false", description="Unless `classes`.")
    directed: Annotated[
        bool, Field(description="Whether a judgement holds only with its own node as node.")
    ] = False


class GoldInfo(ResultModel):
    id: int = Field(exclude=True)
    key: str = Field(exclude=True)
    corpus_id: int | None = Field(exclude=True)
    name: str
    guidelines: str
    classes: list[LabelClass]
    directed: bool
    version: int = Field(description="Incremented by every change.")
    created_at: datetime

    @property
    def class_names(self) -> list[str]:
        return [label_class.name for label_class in self.classes]

    @property
    def positive_names(self) -> list[str]:
        return [label_class.name for label_class in self.classes if label_class.positive]

    def is_visible_to(self, user: User) -> bool:
        sees_corpus = self.corpus_id is None or user.can_see("corpus", self.corpus_id)
        return sees_corpus and user.can_see("gold", self.id)


class GoldList(ResultModel):
    total: int
    items: list[GoldInfo]


def create_gold(app_context: AppContext, user: User, request: NewGold) -> GoldInfo:
    require_permission(user, "curate")
    with app_context.database.write() as session:
        return insert_gold(session, request)


def insert_gold(session: Session, request: NewGold, corpus_id: int | None = None) -> GoldInfo:
    """Insert a gold standard within `session`. Raises `ConflictError` if its name is in use."""
    row = GoldStandard(
        name=validate_name("a gold standard", request.name),
        guidelines=request.guidelines or "",
        classes=[
            label_class.model_dump() for label_class in request.classes or SCHEMES[request.scheme]
        ],
        directed=request.directed,
        corpus_id=corpus_id,
    )
    session.add(row)
    try:
        session.flush()
    except sa.exc.IntegrityError:
        raise ConflictError(f"There is a gold standard {request.name!r} already.") from None
    return GoldInfo.model_validate(row)


def find_unused_gold_name(session: Session, preferred_name: str) -> str:
    """Return `preferred_name`, with a numeric suffix if a gold standard already has that name."""
    existing_names = set(session.scalars(sa.select(GoldStandard.name)))
    names = (
        preferred_name if suffix == 1 else f"{preferred_name[:74]} {suffix}"
        for suffix in range(1, len(existing_names) + 2)
    )
    return next(name for name in names if name not in existing_names)


def list_gold(app_context: AppContext, user: User) -> GoldList:
    """Return the gold standards that `user` can see, sorted by name."""
    require_permission(user, "read")
    items = [gold for gold in read_gold(app_context) if gold.is_visible_to(user)]
    return GoldList(total=len(items), items=sorted(items, key=lambda gold: gold.name.casefold()))


def find_gold(app_context: AppContext, user: User, name_or_id: str | int) -> GoldInfo:
    """Return a gold standard by name or id. Raises `NotFoundError` unless `user` can see it."""
    require_permission(user, "read")
    column = GoldStandard.id if isinstance(name_or_id, int) else GoldStandard.name
    for gold in read_gold(app_context, column == name_or_id) if "\0" not in str(name_or_id) else ():
        if gold.is_visible_to(user):
            return gold
    names = ", ".join(gold.name for gold in list_gold(app_context, user).items)
    hint = f"Choose from: {names}." if names else "Make one first."
    raise NotFoundError(f"There is no gold standard {name_or_id!r}. {hint}")


def read_gold(app_context: AppContext, *conditions: sa.ColumnElement[bool]) -> list[GoldInfo]:
    """Return the gold standards that match `conditions`, with no access check."""
    with app_context.database.engine.connect() as connection:
        rows = connection.execute(sa.select(GoldStandard.__table__).where(*conditions))
        return [GoldInfo.model_validate(row) for row in rows]


def update_gold(app_context: AppContext, user: User, name: str, changes: GoldChanges) -> GoldInfo:
    """Replace guidelines or classes. Raises `ConflictError` if a removed class has judgements."""
    require_permission(user, "curate")
    gold = find_gold(app_context, user, name)
    with app_context.database.write() as session:
        row = session.get_one(GoldStandard, gold.id, with_for_update=True)
        if changes.classes:
            class_names = [label_class.name for label_class in changes.classes]
            used_labels = sa.select(Judgement.label).filter_by(gold_id=gold.id)
            if label := session.scalar(
                used_labels.where(Judgement.label.not_in(class_names)).limit(1)
            ):
                raise ConflictError(f"The class {label!r} has judgements, so it must stay.")
            row.classes = [label_class.model_dump() for label_class in changes.classes]
        if changes.guidelines is not None:
            row.guidelines = changes.guidelines
        row.version += 1
    return GoldInfo.model_validate(row)


def delete_gold(app_context: AppContext, user: User, name: str) -> None:
    """Delete a gold standard with its judgements and experiments.

    Raises `ConflictError` if a candidate list still uses it.
    """
    require_permission(user, "administer")
    gold = find_gold(app_context, user, name)
    with app_context.database.read() as session:
        if list_name := session.scalar(sa.select(CandidateList.name).filter_by(gold_id=gold.id)):
            raise ConflictError(
                f"The list {list_name!r} is judged in {name!r}. Delete the list first."
            )
    delete_in_batches(
        app_context.database, Judgement, Judgement.gold_id == gold.id, batch_size=2000
    )
    with app_context.database.write() as session:
        session.execute(sa.delete(GoldStandard).filter_by(id=gold.id))
