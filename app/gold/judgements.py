"""Records, undoes and lists individual judgements."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.paging import PageQuery
from app.core.results import LongText, ResultModel, TabularResult, Text
from app.counting.pairs import PAIR_SCHEMA, PairRequest
from app.db.judging import Judgement
from app.gold.judgement_log import append_judgements
from app.gold.redaction import redact_judgements
from app.gold.standards import GoldInfo, find_gold
from app.runtime.errors import NotFoundError


class NewJudgement(PairRequest):
    label: Text = Field(description="One of the gold standard's classes.")
    reason: Text | None = None
    note: LongText | None = None


class PairInfo(ResultModel):
    node: str
    node_pos: str | None
    collocate: str
    collocate_pos: str | None
    relation: str | None
    node_slot: str | None
    preposition: str | None
    fused: bool | None

    @property
    def pair(self) -> dict[str, Any]:
        return self.model_dump(include=set(PAIR_SCHEMA))

    @property
    def display_text(self) -> str:
        """The two words, with the preposition before its noun. A + stands for a fused article."""
        words = [self.node, self.collocate][:: -1 if self.node_slot == "head" else 1]
        preposition = self.preposition and self.preposition + ("+" if self.fused else "")
        return " ".join(filter(None, (preposition, words[0], "·", words[1])))


class JudgementInfo(PairInfo):
    id: int
    action: str = Field(description="judge, skip, settle, withdraw or undo.")
    undoes: int | None
    label: str | None
    reason: str | None
    note: str | None
    annotator: str
    origin: str = Field(description="user, import or model.")
    draw: str = Field(description="The kind of queue, or picked, imported or dictionary.")
    corpus: str | None
    created_at: datetime


class JudgementHistoryQuery(PageQuery):
    word: Text | None = None
    annotator: Text | None = None


class JudgementHistory(TabularResult):
    gold: str
    total: int
    items: list[JudgementInfo]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return ({"gold": self.gold} | item.model_dump(mode="json") for item in self.items)


def record_judgement(session: Session, user: User, gold: GoldInfo, **columns: Any) -> JudgementInfo:
    """Append one judgement by `user` to `gold`, and return it. Its `action` defaults to `judge`."""
    defaults = {"action": "judge", "annotator": user.name, "origin": "user"}
    [judgement_id] = append_judgements(session, gold, [defaults | columns])
    return JudgementInfo.model_validate(session.get_one(Judgement, judgement_id))


def judge_pair(
    app_context: AppContext,
    user: User,
    gold_name: str,
    request: NewJudgement,
    *,
    settle: bool = False,
) -> JudgementInfo:
    """Record a judgement outside any queue. With `settle`, it overrides every annotator's."""
    require_permission(user, "curate" if settle else "judge")
    gold = find_gold(app_context, user, gold_name)
    with app_context.database.write() as session:
        action = "settle" if settle else "judge"
        return record_judgement(
            session, user, gold, **request.model_dump(), action=action, draw="picked"
        )


def undo_judgement(app_context: AppContext, user: User, judgement_id: int) -> JudgementInfo:
    """Undo a judgement, so that its annotator's previous one for the pair is current again.

    Undoing another user's or an imported judgement requires the `curate` permission.
    """
    require_permission(user, "judge")
    with app_context.database.read() as session:
        original = session.get(Judgement, judgement_id)
    if original is None or original.undoes is not None:
        raise NotFoundError(f"There is no judgement {judgement_id} to undo.")
    gold = find_gold(app_context, user, original.gold_id)
    if (original.origin, original.annotator) != ("user", user.name):
        require_permission(user, "curate")
    copied_columns = {
        column: getattr(original, column) for column in (*PAIR_SCHEMA, "draw", "corpus")
    }
    with app_context.database.write() as session:
        undo_record = record_judgement(
            session, user, gold, **copied_columns, action="undo", undoes=original.id
        )
    return JudgementInfo(**redact_judgements(app_context, user, [undo_record.model_dump()])[0])


def list_judgements(
    app_context: AppContext, user: User, gold_name: str, query: JudgementHistoryQuery
) -> JudgementHistory:
    """Return one page of the gold standard's judgement log, newest first."""
    gold = find_gold(app_context, user, gold_name)
    conditions = [Judgement.gold_id == gold.id]
    if query.word:
        conditions.append((Judgement.node == query.word) | (Judgement.collocate == query.word))
    if query.annotator:
        conditions.append(Judgement.annotator == query.annotator)
    selection = sa.select(Judgement.__table__).where(*conditions)
    page = query.paginate(selection.order_by(Judgement.version.desc(), Judgement.id.desc()))
    with app_context.database.read() as session:
        total = session.scalars(sa.select(sa.func.count()).where(*conditions)).one()
        rows = session.execute(page)
        items = redact_judgements(app_context, user, rows.mappings().all())
    return JudgementHistory(gold=gold.name, total=total, items=items)
