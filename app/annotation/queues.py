"""Annotation queues, which define the order in which annotators get a list's candidates."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.fields import MeasureName
from app.core.results import DelimitedList, Natural, RequestModel, ResultModel, Text
from app.counting.measures import MEASURE_CATALOGUE, is_learned, parse_learned_class
from app.db.base import get_utc_now
from app.db.judging import AnnotationQueue, CandidateLease
from app.gold.lists import LoadedCandidateList, describe_list, open_list
from app.gold.rankings import (
    DEFAULT_COMPARED_MEASURES,
    CandidateTable,
    RankingSpec,
    RankingStrategy,
)
from app.gold.standards import find_gold
from app.ranker.lists import LearnedList
from app.runtime.errors import NotFoundError, validate_choice
from app.stats.learning.active import RANDOM_FRACTION
from app.stats.queues import (
    ServingOrder,
    build_pooled_order,
    build_random_order,
    build_ranked_order,
)


class QueueSettings(RequestModel):
    kind: Literal["random", "pooled", "ranking", "active"] = Field(
        "random",
        description="A random sample, the `depth` best by each of `measures` in random order, "
        "the ranking by `measure` from the top, or the likeliest by what has been learned so far.",
    )
    measures: Annotated[list[MeasureName], DelimitedList] = Field(
        DEFAULT_COMPARED_MEASURES, min_length=1, max_length=30
    )
    measure: MeasureName = "log_likelihood"
    strategy: RankingStrategy = "plain"
    threshold: Natural = 10
    depth: Annotated[Natural, Field(ge=1)] = 100
    label: Text | None = Field(None, description="The class that an active queue looks for.")
    random_share: float = Field(
        RANDOM_FRACTION, ge=0, le=1, description="The fraction of random draws in an active queue."
    )
    overlap: float = Field(0.1, ge=0, le=1, description="The fraction that two annotators judge.")

    @property
    def ranking_specs(self) -> list[RankingSpec]:
        if self.kind in ("random", "active"):
            learned_measure = f"learned:{self.label}" if self.label else "learned"
            return [RankingSpec(learned_measure)] if self.kind == "active" else []
        measures = self.measures if self.kind == "pooled" else [self.measure]
        return [RankingSpec(measure, self.strategy, self.threshold) for measure in measures]

    @property
    def description(self) -> str:
        labels = ", ".join(ranking_spec.label for ranking_spec in self.ranking_specs)
        class_clause = f" of the class {self.label}" if self.label else ""
        return {
            "random": "A random sample",
            "pooled": f"The {self.depth:,} best of {labels}",
            "ranking": f"From the top by {labels}",
            "active": f"The likeliest{class_clause} first, and {self.random_share:.0%} at random",
        }[self.kind]


class QueueName(RequestModel):
    name: Annotated[Text, Field(max_length=80)] | None = None


class NewQueue(QueueSettings, QueueName):
    pass


class QueueInfo(ResultModel):
    id: int
    list_id: int
    name: str | None
    settings: QueueSettings
    begun: bool
    created_at: datetime


def create_queue(app_context: AppContext, user: User, list_id: int, request: NewQueue) -> QueueInfo:
    require_permission(user, "curate")
    gold = find_gold(app_context, user, describe_list(app_context, user, list_id).gold_id)
    for measure in (
        request.measure,
        *request.measures,
        *(ranking_spec.measure for ranking_spec in request.ranking_specs),
    ):
        if label := parse_learned_class(validate_choice("measure", measure, MEASURE_CATALOGUE)):
            validate_choice("class", label, gold.positive_names)
    row = AnnotationQueue(
        list_id=list_id, name=request.name, settings=request.model_dump(exclude={"name"})
    )
    with app_context.database.write() as session:
        session.add(row)
    return QueueInfo.model_validate(row)


def list_queues(app_context: AppContext, user: User, list_id: int) -> list[QueueInfo]:
    """Return the list's queues that are not deleted, oldest first."""
    describe_list(app_context, user, list_id)
    return read_queues(app_context, AnnotationQueue.list_id == list_id, ~AnnotationQueue.deleted)


def rename_queue(
    app_context: AppContext, user: User, queue_id: int, request: QueueName
) -> QueueInfo:
    require_permission(user, "curate")
    queue = find_queue(app_context, user, queue_id)
    with app_context.database.write() as session:
        session.execute(sa.update(AnnotationQueue).filter_by(id=queue.id).values(name=request.name))
    return queue.model_copy(update={"name": request.name})


def delete_queue(app_context: AppContext, user: User, queue_id: int) -> None:
    """Close the queue. Its judgements remain, and still count as a sample."""
    require_permission(user, "curate")
    queue = find_queue(app_context, user, queue_id)
    with app_context.database.write() as session:
        session.execute(sa.update(AnnotationQueue).filter_by(id=queue.id).values(deleted=True))
        expire_leases(session, CandidateLease.queue_id == queue.id)


def expire_leases(session: Session, *conditions: sa.ColumnElement[bool]) -> None:
    """Expire the matching leases without deleting them.

    An unjudged candidate with no lease would truncate the sample.
    """
    session.execute(sa.update(CandidateLease).where(*conditions).values(expires_at=get_utc_now()))


def read_queues(app_context: AppContext, *conditions: sa.ColumnElement[bool]) -> list[QueueInfo]:
    """Return the queues that match `conditions`, oldest first, with no access check."""
    query = sa.select(AnnotationQueue.__table__).where(*conditions).order_by(AnnotationQueue.id)
    with app_context.database.engine.connect() as connection:
        return [QueueInfo.model_validate(row) for row in connection.execute(query)]


def find_queue(app_context: AppContext, user: User, queue_id: int) -> QueueInfo:
    """Return the queue. Raises `NotFoundError` if it is deleted or `user` cannot see its list."""
    queue = _read_queue(app_context, queue_id)
    describe_list(app_context, user, queue.list_id)
    return queue


def open_queue(
    app_context: AppContext, user: User, queue_id: int
) -> tuple[QueueInfo, LoadedCandidateList]:
    """Return the queue and its loaded candidate list."""
    queue = _read_queue(app_context, queue_id)
    return queue, open_list(app_context, user, queue.list_id)


def _read_queue(app_context: AppContext, queue_id: int) -> QueueInfo:
    for queue in read_queues(app_context, AnnotationQueue.id == queue_id, ~AnnotationQueue.deleted):
        return queue
    raise NotFoundError(f"There is no queue {queue_id}. It may have been deleted.")


def read_leased_rows(candidate_list: LoadedCandidateList) -> list[int]:
    """Return the list's rows that have a lease, including an expired one."""
    query = (
        sa.select(CandidateLease.row)
        .join(AnnotationQueue)
        .filter_by(list_id=candidate_list.info.id)
    )
    with candidate_list.app_context.database.engine.connect() as connection:
        return list(connection.scalars(query))


def get_serving_order(
    candidate_list: LoadedCandidateList, settings: QueueSettings, wait: bool
) -> ServingOrder:
    """Return the order in which the queue serves candidates.

    A learned measure uses the latest model, and waits for training only if `wait` is set.
    """
    measures = [ranking_spec.measure for ranking_spec in settings.ranking_specs]
    if not any(map(is_learned, measures)):
        return get_sampling_order(candidate_list.candidate_table, settings)
    learned_list = LearnedList(candidate_list, measures, "fully" if wait else "never")
    ranking_specs = [
        replace(ranking_spec, measure=learned_list.resolve_measure(ranking_spec.measure))
        for ranking_spec in settings.ranking_specs
    ]
    return _build_serving_order(learned_list.candidate_table, settings, ranking_specs)


def get_sampling_order(candidate_table: CandidateTable, settings: QueueSettings) -> ServingOrder:
    """Return the part of a queue's order that no judgement changes; only it can be a sample."""
    key = settings.model_dump_json(exclude={"overlap"})
    if key not in candidate_table.sampling_orders:
        if settings.kind in ("random", "active"):
            candidate_table.sampling_orders[key] = build_random_order(candidate_table.hashes)
        else:
            fixed_specs = [
                ranking_spec
                for ranking_spec in settings.ranking_specs
                if not is_learned(ranking_spec.measure)
            ]
            candidate_table.sampling_orders[key] = _build_serving_order(
                candidate_table, settings, fixed_specs
            )
    return candidate_table.sampling_orders[key]


def _build_serving_order(
    candidate_table: CandidateTable, settings: QueueSettings, ranking_specs: list[RankingSpec]
) -> ServingOrder:
    rankings = [candidate_table.get_ranking(ranking_spec) for ranking_spec in ranking_specs]
    if not rankings:
        return ServingOrder(np.empty(0, np.intp), None)
    if settings.kind == "pooled":
        return build_pooled_order(rankings, settings.depth)
    return build_ranked_order(rankings[0])
