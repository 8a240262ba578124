"""Retrains recently used models in the background, while requests read the latest finished one."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import call
from typing import Literal

from cachetools import LRUCache

from app.core.app_context import AppContext
from app.counting.measures import parse_learned_class
from app.db.judging import GoldStandard
from app.gold.judgement_log import load_judgement_log
from app.gold.standards import GoldInfo, read_gold
from app.ranker.training import MAX_RANKED_CANDIDATES, RankingDataset, TrainedModel, train_model
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError, validate_choice
from app.runtime.process_pool import ProcessDiedError, ProcessPool
from app.runtime.tasks import SharedTask, TaskRunner
from app.stats.learning.ranker import FitExecutor

WaitPolicy = Literal["never", "briefly", "fully"]
"""How long a request waits for a model trained on the newest judgements."""
WAIT_BRIEFLY: WaitPolicy = "briefly"
"""No timeout for the first model; for a later one, `_BRIEF_WAIT_SECONDS` from training's start."""

_BRIEF_WAIT_SECONDS = 0.5
_POLL_SECONDS = 2
_IDLE_SECONDS = 15 * 60
"""A model that has not been read for this long stays cached, but is no longer retrained."""
_MAX_CONCURRENT_TRAININGS = 2


@dataclass(eq=False)
class BackgroundTrainer:
    """Trains the model of one dataset, gold standard and class, with at most one run at a time."""

    app_context: AppContext
    registry: TrainerRegistry
    dataset: RankingDataset
    gold: GoldInfo
    label: str | None
    last_read_time: float = field(default_factory=time.monotonic)
    _latest_model: TrainedModel | None = None
    _failure: Exception | None = None

    def get_latest_model(self, gold_version: int, wait_policy: WaitPolicy) -> TrainedModel:
        """Return the latest model, and start retraining if it predates `gold_version`.

        `wait_policy` sets how long to wait for that. An outdated model has `training.current`
        False, and is untrained if none has finished. A wait with no timeout raises the training's
        error.
        """
        if not _is_up_to_date(self._latest_model, gold_version):
            if wait_policy == "fully" or (wait_policy == "briefly" and not self._latest_model):
                self._wait_for_model(gold_version)
            else:
                self._wait_with_timeout(gold_version, wait_policy)
        model = self._latest_model
        if model and _is_up_to_date(model, gold_version):
            return model
        model = model or TrainedModel(self.dataset.build_untrained_status(self.gold))
        return replace(model, training=model.training.model_copy(update={"current": False}))

    def retrain_unless_failed(self) -> SharedTask[Exception | None] | None:
        """Return a task that trains on any newer judgements, or None if the last run failed."""
        # A closed task runner raises ConflictError.
        with suppress(ConflictError):
            if not self._failure:
                return self._start_training()
        return None

    def _wait_for_model(self, gold_version: int) -> None:
        """Wait for a model of `gold_version`, or raise the training's error.

        On a large corpus, raises `TaskPendingError` at the request's timeout.
        """
        source = self.dataset.source
        is_slow = source and source.corpus.index.derived_tables.is_large and not self._failure
        # A run that is already in progress may have read older judgements.
        for _ in range(2):
            task = self._start_training()
            failure = (
                task.wait_for_result("Learning from the judgements") if is_slow else task.result()
            )
            if _is_up_to_date(self._latest_model, gold_version):
                return
            if failure:
                raise failure

    def _wait_with_timeout(self, gold_version: int, wait_policy: WaitPolicy) -> None:
        """Start training, and wait for a model of `gold_version` as long as `wait_policy` says."""
        task = self._start_training()
        # Measured from training's start, so that a slow run does not delay every request.
        deadline = task.start_time + (_BRIEF_WAIT_SECONDS if wait_policy == "briefly" else 0)
        if not wait([task], deadline - time.monotonic()).done:
            task.add_done_callback(lambda _: self._retrain_if_outdated(gold_version))
        elif next_task := self._retrain_if_outdated(gold_version):
            wait([next_task], deadline - time.monotonic())

    def _retrain_if_outdated(self, gold_version: int) -> SharedTask[Exception | None] | None:
        is_outdated = not _is_up_to_date(self._latest_model, gold_version)
        return self.retrain_unless_failed() if is_outdated else None

    def _start_training(self) -> SharedTask[Exception | None]:
        return self.registry.task_runner.start_task(self, self._update_model)

    def _update_model(self) -> Exception | None:
        """Train a model if the gold standard has changed. Store and return the error, if any."""
        failure: Exception | None = None
        try:
            with self.registry.training_slots:
                gold_standards = read_gold(self.app_context, GoldStandard.key == self.gold.key)
                if not gold_standards:
                    failure = NotFoundError(
                        f"The gold standard {self.gold.name!r} has been deleted."
                    )
                elif not _is_up_to_date(self._latest_model, gold_standards[0].version):
                    # A command needs only the first model, so a subprocess would cost it time.
                    run_fit: FitExecutor = self.registry.run_fit if self._latest_model else call
                    judgement_log = load_judgement_log(self.app_context, gold_standards[0])
                    self._latest_model = train_model(
                        self.dataset, judgement_log, self.label, run_fit
                    )
        except Exception as error:
            logging.getLogger(__name__).exception("Learning from %r failed", self.gold.name)
            failure = error
        self._failure = failure
        return failure


def _is_up_to_date(model: TrainedModel | None, gold_version: int) -> bool:
    return model is not None and (model.training.gold_version or 0) >= gold_version


class TrainerRegistry:
    """The cached trainers of one `AppContext`, and the threads and processes that they train in."""

    def __init__(self) -> None:
        self.trainers: LRUCache[tuple[Hashable, str, str], BackgroundTrainer] = LRUCache(
            4 * MAX_RANKED_CANDIDATES,
            lambda trainer: max(
                len(trainer.dataset.candidate_table or ()), MAX_RANKED_CANDIDATES // 6
            ),
        )
        self.lock = threading.Lock()
        self.training_slots = threading.Semaphore(_MAX_CONCURRENT_TRAININGS)
        self.task_runner = TaskRunner(ProcessPool(call), max_running_tasks=sys.maxsize)
        # Other processes write judgements too, so the database must be polled.
        self.task_runner.start_periodic_task(self._retrain_recent_models, _POLL_SECONDS)

    def run_fit[T](self, fit: Callable[[], T]) -> T:
        """Call `fit` in a subprocess, outside the GIL of requests, or here if that one fails."""
        try:
            return self.task_runner.process_pool.run_task(fit)  # type: ignore[no-any-return]
        except ProcessDiedError, OSError:
            return fit()

    def close(self) -> None:
        self.task_runner.close()

    def _retrain_recent_models(self) -> None:
        with self.lock:
            trainers = list(self.trainers.values())
        for trainer in trainers:
            if time.monotonic() - trainer.last_read_time < _IDLE_SECONDS:
                trainer.retrain_unless_failed()


def get_trainer(
    app_context: AppContext, dataset: RankingDataset, gold: GoldInfo, measure: str
) -> BackgroundTrainer:
    """Return the cached or a new trainer for `dataset`, `gold` and the learned `measure`.

    Trainers of one dataset share its features. Raises `InvalidInputError` if the measure's class is
    unknown or the list has too many candidates.
    """
    if label := parse_learned_class(measure):
        validate_choice("class", label, gold.positive_names)
    if (candidate_count := len(dataset.candidate_table or ())) > MAX_RANKED_CANDIDATES:
        raise InvalidInputError(
            f"This list has {candidate_count:,} candidates, and `learned` ranks at most "
            f"{MAX_RANKED_CANDIDATES:,}. "
            "Create one with a higher minimum frequency, or specify the headwords."
        )
    registry, dataset_key = app_context.get_component(TrainerRegistry), dataset.cache_key
    cache_key = (dataset_key, gold.key, measure)
    with registry.lock:
        trainers = registry.trainers
        dataset = next(
            (trainers[key].dataset for key in trainers if key[0] == dataset_key), dataset
        )
        trainers[cache_key] = trainer = trainers.get(cache_key) or BackgroundTrainer(
            app_context, registry, dataset, gold, label
        )
        trainer.last_read_time = time.monotonic()
    return trainer
