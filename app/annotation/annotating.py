"""Leases a queue's candidates to annotators, and records their answers."""

from contextlib import AbstractContextManager
from datetime import timedelta

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.annotation.candidates import AnnotationCard, build_cards
from app.annotation.queues import (
    QueueInfo,
    expire_leases,
    find_queue,
    get_sampling_order,
    get_serving_order,
    open_queue,
)
from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import LongText, Natural, RequestModel, ResultModel, Text
from app.counting.pairs import PAIR_SCHEMA
from app.db.base import get_utc_now
from app.db.judging import AnnotationQueue, CandidateLease, Judgement
from app.gold.judgement_log import JudgementLog, load_judgement_log
from app.gold.judgements import JudgementInfo, record_judgement, undo_judgement
from app.gold.lists import LoadedCandidateList
from app.gold.matching import CandidateLabels, match_verdicts
from app.gold.standards import find_gold
from app.index.arrays import Array
from app.ranker.lists import LearnedList, WaitForTraining
from app.stats.learning.active import ServingBatch, select_next_batch
from app.stats.queues import ServingOrder
from app.stats.sampling_hashes import get_overlap_mask

LEASE_DURATION = timedelta(minutes=20)
"""How long a served candidate is reserved for its annotator."""

REVEALED_MEASURES = ("frequency", "log_dice", "log_likelihood", "mi")


class NextCandidatesRequest(RequestModel):
    count: int = Field(1, ge=0, le=50)
    have: list[Natural] = Field(
        [], max_length=200, description="Rows that you hold already. Their leases are renewed."
    )
    skipped: bool = Field(False, description="Take only candidates that you have skipped.")
    wait: WaitForTraining = False


class LeasedCandidates(ResultModel):
    items: list[AnnotationCard]
    judged: int = Field(description="The list's candidates that you have judged.")
    left: int = Field(description="Candidates still available to you, including `items`.")
    skipped: int = Field(description="Those that you have skipped and that still need a label.")
    leased: int = Field(description="Those that are leased to other annotators.")
    lost: list[int] = Field(description="The rows of `have` that others have judged or now hold.")


class AnswerUndo(RequestModel):
    row: Natural
    judgement: Natural = Field(description="The `id` of your answer for `row`.")


class QueueAnswer(RequestModel):
    row: Natural
    label: Text | None = Field(None, description="A class. Null skips the candidate.")
    reason: Text | None = None
    note: LongText | None = None


class RevealedCandidate(ResultModel):
    scores: dict[str, float]
    reason: str | None = Field(description="For the learned score, if the queue uses one.")
    labels: list[tuple[str, str]] = Field(description="Each annotator's name and class.")


def lease_next_candidates(
    app_context: AppContext, user: User, queue_id: int, request: NextCandidatesRequest
) -> LeasedCandidates:
    """Lease the queue's next `request.count` candidates to `user`, and return them as cards.

    Cards have no scores or labels. With a fixed order, a repeated request returns the same
    candidates. A candidate that `user` has skipped once is served again when no other is available.
    """
    require_permission(user, "judge")
    queue, candidate_list = open_queue(app_context, user, queue_id)
    order = get_serving_order(candidate_list, queue.settings, request.wait)
    # Matched before the lock, so that only a newer version is matched while it is held.
    labels = match_verdicts(
        candidate_list.candidate_table.pairs, load_judgement_log(app_context, candidate_list.gold)
    )
    held_rows = np.array(request.have, int)
    with _lock_leases(candidate_list) as session:
        session.execute(sa.update(AnnotationQueue).filter_by(id=queue.id).values(begun=True))
        # Leases are read first: `record_answer` replaces one with a judgement in one transaction.
        leased_rows = _read_other_leases(session, user, queue)
        gold = find_gold(app_context, user, candidate_list.gold.id)
        if gold.version > labels.judgement_log.gold.version:
            labels = match_verdicts(
                candidate_list.candidate_table.pairs, load_judgement_log(app_context, gold)
            )
        row_states = _get_row_states(candidate_list, queue, labels, user, leased_rows)
        queue_states = row_states
        if len(order.rows) < len(candidate_list.candidate_table):
            queue_states = row_states.filter(np.isin(row_states["row"].to_numpy(), order.rows))
        is_open, skip_count = ~pl.col("judged") & ~pl.col("complete"), pl.col("skip_count")
        is_available = is_open & ~pl.col("taken")
        unavailable_rows = row_states.filter(~is_available | (skip_count > 0))["row"].to_numpy()
        batch = _select_batch(
            candidate_list, queue, order, np.append(unavailable_rows, held_rows), request.count
        )
        is_revisit = request.skipped or not len(batch.rows)
        if is_revisit:
            is_due = skip_count > 0 if request.skipped else skip_count == 1
            rows = np.setdiff1d(queue_states.filter(is_available, is_due)["row"], held_rows)[
                : request.count
            ]
            batch = ServingBatch(rows, np.zeros(len(rows), bool))
        lost_rows = np.intersect1d(row_states.filter(~pl.col("judged"), "taken")["row"], held_rows)
        is_retained = CandidateLease.row.in_(np.setdiff1d(held_rows, lost_rows).tolist())
        renewal = sa.update(CandidateLease).where(*_select_own_leases(user, queue), is_retained)
        session.execute(renewal.values(expires_at=get_utc_now() + LEASE_DURATION))
        _lease_batch(session, user, queue, batch)
    return LeasedCandidates(
        items=[
            card.model_copy(update={"skipped": is_revisit})
            for card in build_cards(candidate_list, batch.rows)
        ],
        judged=row_states["judged"].sum(),
        left=len(order.rows) - len(queue_states.filter(~is_available | (skip_count > 1))),
        skipped=len(queue_states.filter(is_available, skip_count > 0)),
        leased=len(queue_states.filter(is_open, "taken")),
        lost=lost_rows.tolist(),
    )


def record_answer(
    app_context: AppContext, user: User, queue_id: int, answer: QueueAnswer
) -> JudgementInfo:
    """Commit `answer` as a judgement, or as a skip if it has no label, and end its lease."""
    require_permission(user, "judge")
    queue, candidate_list = open_queue(app_context, user, queue_id)
    pair = candidate_list.candidate_table.frame.select(*PAIR_SCHEMA).row(
        candidate_list.candidate_table.validate_row(answer.row).item(), named=True
    )
    with app_context.database.write() as session:
        delete_leases = sa.delete(CandidateLease).where(
            _select_list_leases(queue),
            CandidateLease.row == answer.row,
            (CandidateLease.annotator == user.name) | (CandidateLease.expires_at < get_utc_now()),
        )
        is_drawn = any(session.scalars(delete_leases.returning(CandidateLease.drawn)).all())
        return record_judgement(
            session,
            user,
            candidate_list.gold,
            **pair,
            **answer.model_dump(exclude={"row"}),
            action="judge" if answer.label else "skip",
            corpus=candidate_list.info.origin.get("corpus"),
            draw="random" if is_drawn else queue.settings.kind,
        )


def undo_answer(
    app_context: AppContext, user: User, queue_id: int, request: AnswerUndo
) -> JudgementInfo:
    """Undo a judgement. Its candidate is leased first, so that no other annotator receives it."""
    require_permission(user, "judge")
    queue, candidate_list = open_queue(app_context, user, queue_id)
    rows = candidate_list.candidate_table.validate_row(request.row)
    with _lock_leases(candidate_list) as session:
        draw_query = sa.select(Judgement.draw).filter_by(
            id=request.judgement, gold_id=candidate_list.gold.id
        )
        is_drawn = queue.settings.kind == "active" and session.scalar(draw_query) == "random"
        _lease_batch(session, user, queue, ServingBatch(rows, np.array([is_drawn])))
    return undo_judgement(app_context, user, request.judgement)


def release_leases(app_context: AppContext, user: User, queue_id: int) -> None:
    """Expire the leases that `user` holds in the queue."""
    require_permission(user, "judge")
    queue = find_queue(app_context, user, queue_id)
    with app_context.database.write() as session:
        expire_leases(session, *_select_own_leases(user, queue))


def reveal_candidate(
    app_context: AppContext, user: User, queue_id: int, row: int
) -> RevealedCandidate:
    """Return the scores of the candidate `row`, and each annotator's current label for it."""
    queue, candidate_list = open_queue(app_context, user, queue_id)
    rows = candidate_list.candidate_table.validate_row(row)
    learned_list = LearnedList(
        candidate_list, [order.measure for order in queue.settings.ranking_specs], "never"
    )
    labels = match_verdicts(
        candidate_list.candidate_table.pairs, load_judgement_log(app_context, candidate_list.gold)
    )
    pairs = labels.verdicts["pair"].filter(labels.rows == row).implode()
    judgements = labels.judgement_log.current_judgements.filter(
        pl.col("pair").is_in(pairs)
    ).drop_nulls("label")
    return RevealedCandidate(
        scores={
            measure: learned_list.candidate_table.get_scores(measure, rows)[0]
            for measure in (*learned_list.candidate_table.learned_scores, *REVEALED_MEASURES)
        },
        reason=learned_list.explain_rows(rows)[0],
        labels=judgements.select("annotator", "label").rows(),
    )


def _select_batch(
    candidate_list: LoadedCandidateList,
    queue: QueueInfo,
    order: ServingOrder,
    excluded_rows: Array,
    count: int,
) -> ServingBatch:
    """Return the next `count` rows of `order`, mixed with random draws if the queue is active."""
    if queue.settings.kind == "active":
        random_order = get_sampling_order(candidate_list.candidate_table, queue.settings)
        return select_next_batch(
            order, random_order, excluded_rows, count, queue.settings.random_share
        )
    rows = order.get_next_rows(excluded_rows, count)
    return ServingBatch(rows, np.zeros(len(rows), bool))


def _lock_leases(candidate_list: LoadedCandidateList) -> AbstractContextManager[Session]:
    """Return a transaction that excludes all others that lease this list's rows, in any queue."""
    return candidate_list.app_context.database.write(lock_name=f"leases {candidate_list.info.key}")


def _select_list_leases(queue: QueueInfo) -> sa.ColumnElement[bool]:
    return CandidateLease.queue_id.in_(
        sa.select(AnnotationQueue.id).filter_by(list_id=queue.list_id)
    )


def _select_own_leases(user: User, queue: QueueInfo) -> list[sa.ColumnElement[bool]]:
    return [CandidateLease.queue_id == queue.id, CandidateLease.annotator == user.name]


def _read_other_leases(session: Session, user: User, queue: QueueInfo) -> Array:
    """Return the list's leased rows, each once per annotator other than `user` who holds it."""
    leases = sa.select(CandidateLease.row, CandidateLease.annotator).where(
        _select_list_leases(queue),
        CandidateLease.annotator != user.name,
        CandidateLease.expires_at > get_utc_now(),
    )
    return np.array(session.scalars(leases.distinct()).all(), int)


def _lease_batch(session: Session, user: User, queue: QueueInfo, batch: ServingBatch) -> None:
    rows, expires_at = batch.rows.tolist(), get_utc_now() + LEASE_DURATION
    session.execute(
        sa.delete(CandidateLease).where(
            *_select_own_leases(user, queue), CandidateLease.row.in_(rows)
        )
    )
    session.add_all(
        CandidateLease(
            queue_id=queue.id, annotator=user.name, row=row, expires_at=expires_at, drawn=is_drawn
        )
        for row, is_drawn in zip(rows, batch.drawn.tolist(), strict=True)
    )


def _get_row_states(
    candidate_list: LoadedCandidateList,
    queue: QueueInfo,
    labels: CandidateLabels,
    user: User,
    leased_rows: Array,
) -> pl.DataFrame:
    """Return the annotation state of each `row` that has a verdict or a lease.

    `judged`: `user` has labelled it. `skip_count`: how often `user` has skipped it, or 0 if no skip
    is current. `complete`: it needs no more labels. `taken`: the same, counting each lease as a
    label. Agreement is measured between humans, so a model's label does not count where two labels
    are needed.
    """
    judgement_log = labels.judgement_log
    current_judgements = judgement_log.current_judgements.filter(
        pl.col("pair").is_in(labels.verdicts["pair"].implode())
    )
    votes = current_judgements.group_by("pair").agg(
        # A settled pair needs no second annotator.
        vote_count=pl.col("label").count() + (pl.col("action") == "settle").sum(),
        model_count=pl.col("label").filter(pl.col("origin") == "model").count(),
        judged=(_is_by_user(user) & (pl.col("action") != "skip")).any(),
    )
    verdicts = labels.verdicts.select("pair", row=pl.Series(labels.rows, dtype=pl.Int64))
    verdicts = verdicts.join(votes, "pair").join(_count_skips(labels, user), "row", "left")
    unlisted = pl.DataFrame({"row": labels.unlisted_rows}).with_columns(
        vote_count=pl.lit(2, pl.UInt32)
    )
    leases = pl.DataFrame({"row": leased_rows}).group_by("row").len("lease_count")
    rows = pl.concat([verdicts.drop("pair"), unlisted], how="diagonal")
    rows = rows.join(leases, "row", "full", coalesce=True).fill_null(0).fill_null(False)
    is_in_overlap = pl.Series(
        get_overlap_mask(
            candidate_list.candidate_table.hashes[rows["row"].to_numpy()], queue.settings.overlap
        )
    )
    vote_count = pl.col("vote_count") - pl.col("model_count") * is_in_overlap
    return rows.select(
        "row",
        "judged",
        "skip_count",
        complete=vote_count > is_in_overlap,
        taken=vote_count + pl.col("lease_count") > is_in_overlap,
    )


def _count_skips(labels: CandidateLabels, user: User) -> pl.DataFrame:
    """Return `row` and `skip_count` of the candidates on which `user`'s last action is a skip.

    They are matched separately from `labels`, in which any applicable label outranks a skip.
    """
    history, is_skip = labels.judgement_log.history, pl.col("action") == "skip"
    undone_ids = history["undoes"].drop_nulls().implode()
    user_judgements = history.filter(_is_by_user(user), ~pl.col("id").is_in(undone_ids))
    counts = user_judgements.filter(is_skip).group_by("pair").len("skip_count")
    user_judgements = user_judgements.filter(pl.col("pair").is_in(counts["pair"].implode()))
    skips = match_verdicts(labels.pairs, JudgementLog(labels.judgement_log.gold, user_judgements))
    rows = skips.verdicts.with_columns(row=pl.Series(skips.rows, dtype=pl.Int64)).filter(is_skip)
    return rows.join(counts, "pair").select("row", "skip_count")


def _is_by_user(user: User) -> pl.Expr:
    return (pl.col("annotator") == user.name) & (pl.col("origin") != "model")
