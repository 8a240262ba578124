"""Trains a model on a gold standard's judgements. Models are never stored."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.corpora.catalog import DEFAULT_MEASURE
from app.counting.measures import TrainingInfo
from app.gold.extraction import extract_candidates
from app.gold.judgement_log import JudgementLog
from app.gold.matching import match_verdicts
from app.gold.rankings import CandidateTable, LearnedScores
from app.gold.standards import GoldInfo
from app.index.arrays import Array
from app.ranker.candidate_features import CorpusSource, GroupedFeatures, build_table_features
from app.runtime.progress import report_progress
from app.stats.learning.features import concatenate_features
from app.stats.learning.ranker import (
    SCALING_ROWS,
    CrossFittedRanker,
    FitExecutor,
    train_cross_fitted,
)
from app.stats.measures import MEASURES
from app.stats.ranking import build_ranking, select_n_best

MAX_RANKED_CANDIDATES = 3_000_000
MAX_TRAINING_JUDGEMENTS = 200_000
MAX_EXTRA_CANDIDATES = 1_000_000
"""Limits the candidates of judged headwords outside the list. The latest headwords come first."""
_HEADWORDS_PER_BATCH = 50


@dataclass(frozen=True)
class TrainedModel:
    """A training result. `cross_fitted` is None without candidates, and `scores` without a list."""

    training: TrainingInfo
    cross_fitted: CrossFittedRanker | None = None
    scores: LearnedScores | None = None


@dataclass(frozen=True)
class RankingDataset:
    """The candidates to rank: `candidate_table`, or without one, those of any node in `source`."""

    candidate_table: CandidateTable | None
    source: CorpusSource | None

    @property
    def base_measure(self) -> str:
        """The measure that a model starts from: the corpus's default, unless that is learned."""
        default_measure = self.source and self.source.corpus.info.defaults.measure
        return default_measure if default_measure in MEASURES else DEFAULT_MEASURE

    @property
    def cache_key(self) -> Hashable:
        """Identifies everything that a model depends on, other than the judgements."""
        candidate_table, source = self.candidate_table, self.source
        extraction_key = source and source.extraction.model_dump_json(
            include={"context", "layer", "relation"}
        )
        return (
            candidate_table and candidate_table.key,
            source and repr(source.corpus.provenance_fields),
            extraction_key,
            self.base_measure,
        )

    def build_untrained_status(self, gold: GoldInfo | None) -> TrainingInfo:
        """Return the training status of a model of `gold` that has seen no judgement."""
        return TrainingInfo(
            gold=gold and gold.name,
            gold_version=None,
            judged=0,
            true=0,
            classes=gold.positive_names if gold else [],
            measure=self.base_measure,
        )

    @cached_property
    def grouped_features(self) -> GroupedFeatures:
        assert self.candidate_table is not None
        return build_table_features(self.candidate_table, self.source)

    def build_row_features(self, rows: Array) -> GroupedFeatures:
        """Return the features of `rows`. Only a list without a corpus needs all rows for that."""
        assert self.candidate_table is not None
        if self.source is None:
            return self.grouped_features.take_rows(rows)
        return build_table_features(self.candidate_table.take_rows(rows), self.source)


def train_model(
    dataset: RankingDataset, judgement_log: JudgementLog, label: str | None, run: FitExecutor
) -> TrainedModel:
    """Train on the list's judgements, and on those of other headwords in its corpus.

    `label` is the positive class, or None for any true one. `run` executes the fitting.
    """
    candidate_table, parts = dataset.candidate_table, []
    if candidate_table is not None:
        rows, states = _select_training_rows(candidate_table, judgement_log, label)
        parts.append(
            (dataset.grouped_features.take_rows(rows), candidate_table.hashes[rows], states)
        )
    if extra_examples := _collect_other_headword_examples(dataset, judgement_log, label):
        parts.append(
            (
                build_table_features(extra_examples[0], dataset.source),
                extra_examples[0].hashes,
                extra_examples[1],
            )
        )
    training = dataset.build_untrained_status(judgement_log.gold)
    training.gold_version = judgement_log.gold.version
    if not parts:
        return TrainedModel(training)
    grouped_features, hashes, state_arrays = zip(*parts, strict=True)
    states = np.concatenate(state_arrays)
    rows = np.flatnonzero(states >= 0)
    training.judged, training.true = len(rows), int((states > 0).sum())
    report_progress(0.8)
    cross_fitted = train_cross_fitted(
        concatenate_features([part.features for part in grouped_features]),
        np.concatenate(hashes),
        rows,
        states[rows] > 0,
        dataset.base_measure,
        np.concatenate([part.groups for part in grouped_features]),
        run,
    )
    scores = (
        None
        if candidate_table is None
        else _score_candidates(cross_fitted, dataset.grouped_features, candidate_table)
    )
    return TrainedModel(training, cross_fitted, scores)


def compute_cross_validated_scores(
    candidate_table: CandidateTable, grouped_features: GroupedFeatures, truth: Array, measure: str
) -> LearnedScores:
    """Return held-out scores for a list whose every row has a label in `truth`."""
    rows = _sample_by_hash(
        candidate_table, np.arange(len(candidate_table)), MAX_TRAINING_JUDGEMENTS
    )
    cross_fitted = train_cross_fitted(
        grouped_features.features,
        candidate_table.hashes,
        rows,
        truth[rows],
        measure,
        grouped_features.groups,
    )
    return _score_candidates(cross_fitted, grouped_features, candidate_table)


def _score_candidates(
    cross_fitted: CrossFittedRanker,
    grouped_features: GroupedFeatures,
    candidate_table: CandidateTable,
) -> LearnedScores:
    probabilities = cross_fitted.predict_probabilities(
        grouped_features.features, grouped_features.groups
    )
    return LearnedScores(probabilities, build_ranking(probabilities, candidate_table.hashes))


def _sample_by_hash(candidate_table: CandidateTable, rows: Array, count: int) -> Array:
    """Return the `count` of `rows` with the lowest hashes, a reproducible random sample."""
    return rows[select_n_best(-candidate_table.hashes[rows].astype(np.float64), count)]


def _select_training_rows(
    candidate_table: CandidateTable, judgement_log: JudgementLog, label: str | None
) -> tuple[Array, Array]:
    """Return the judged rows and a random sample, with states: 1 true, 0 false, -1 unjudged."""
    judged_rows, truth, _ = match_verdicts(candidate_table.pairs, judgement_log).get_binary_labels(
        label
    )
    states = np.full(len(candidate_table), -1, np.int8)
    states[judged_rows] = truth
    sample = _sample_by_hash(candidate_table, np.arange(len(candidate_table)), SCALING_ROWS)
    rows = np.union1d(
        _sample_by_hash(candidate_table, judged_rows, MAX_TRAINING_JUDGEMENTS), sample
    )
    return rows, states[rows]


def _collect_other_headword_examples(
    dataset: RankingDataset, judgement_log: JudgementLog, label: str | None
) -> tuple[CandidateTable, Array] | None:
    """Return training rows and states for judged headwords outside the list, or None."""
    source, candidate_table = dataset.source, dataset.candidate_table
    if source is None or (candidate_table is not None and not source.extraction.headwords):
        return None
    decided = judgement_log.verdicts.drop_nulls("positive").sort("id", descending=True)
    words = decided["node"].unique(maintain_order=True)
    if candidate_table is not None:
        words = words.filter(~words.is_in(candidate_table.frame["node"].unique().implode()))
    frames, states, candidate_count = [], [], 0
    for start in range(0, len(words), _HEADWORDS_PER_BATCH):
        batch_settings = {"headwords": words[start : start + _HEADWORDS_PER_BATCH].to_list()}
        extracted = extract_candidates(
            source.corpus, source.extraction.model_copy(update=batch_settings), lambda *_: None
        )
        if len(extracted.frame):
            rows, row_states = _select_training_rows(
                CandidateTable(extracted.frame, extracted.unfiltered_count), judgement_log, label
            )
            frames.append(extracted.frame[rows])
            states.append(row_states)
        if (candidate_count := candidate_count + len(extracted.frame)) > MAX_EXTRA_CANDIDATES:
            break
    return (
        (CandidateTable(pl.concat(frames), candidate_count), np.concatenate(states))
        if frames
        else None
    )
