"""`learned` scores and their reasons for a saved list."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from app.counting.measures import TrainingInfo, is_learned
from app.gold.extraction import ExtractionSettings
from app.gold.lists import LoadedCandidateList
from app.index.arrays import Array
from app.ranker.background_training import WaitPolicy, get_trainer
from app.ranker.candidate_features import CorpusSource
from app.ranker.corpus_features import prepare_feature_tables
from app.ranker.training import RankingDataset, TrainedModel
from app.stats.learning.reasons import explain_scores

WaitForTraining = Annotated[
    bool, Field(description="Whether `learned` waits until the newest judgements are learned.")
]


def build_list_dataset(candidate_list: LoadedCandidateList) -> RankingDataset:
    """Return the list's candidates, with their corpus if it is still available."""
    corpus, extraction = (
        candidate_list.open_source_corpus(),
        ExtractionSettings.model_construct(**candidate_list.info.settings),
    )
    return RankingDataset(
        candidate_list.candidate_table, CorpusSource(corpus, extraction) if corpus else None
    )


class LearnedList:
    """A list with the latest models of those `measures` that are learned.

    `candidate_table` can be ranked by `resolve_measure(measure)`.
    """

    def __init__(
        self, candidate_list: LoadedCandidateList, measures: Iterable[str], wait_policy: WaitPolicy
    ) -> None:
        self.models: dict[str, TrainedModel] = {}
        for name in filter(is_learned, dict.fromkeys(measures)):
            dataset = build_list_dataset(candidate_list)
            if dataset.source and wait_policy != "never":
                # Done in this thread, which can report progress, and not in the training thread.
                prepare_feature_tables(dataset.source.corpus.index, dataset.source.layer)
            trainer = get_trainer(candidate_list.app_context, dataset, candidate_list.gold, name)
            self.dataset, self.models[name] = (
                trainer.dataset,
                trainer.get_latest_model(candidate_list.gold.version, wait_policy),
            )
        self.candidate_table = candidate_list.candidate_table.with_learned_scores(
            {name: model.scores for name, model in self.models.items() if model.scores}
        )

    def resolve_measure(self, measure: str) -> str:
        """Return `measure`, or the base measure if it is learned and has no model yet."""
        is_ready = measure not in self.models or measure in self.candidate_table.learned_scores
        return measure if is_ready else self.dataset.base_measure

    @property
    def trainings(self) -> list[TrainingInfo]:
        return [model.training for model in self.models.values()]

    @property
    def training(self) -> TrainingInfo | None:
        """The training status of the first learned measure, which is current only if all are."""
        trainings = self.trainings
        is_current = all(training.current for training in trainings)
        return trainings[0].model_copy(update={"current": is_current}) if trainings else None

    def explain_rows(self, rows: Array) -> list[str] | list[None]:
        """Return the reason for each row's score by the first trained model, or None if none."""
        for model in self.models.values():
            if model.cross_fitted:
                grouped_features = self.dataset.grouped_features.take_rows(rows)
                return explain_scores(
                    model.cross_fitted, grouped_features.features, grouped_features.groups
                )
        return [None] * len(rows)
