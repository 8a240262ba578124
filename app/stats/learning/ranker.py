"""Cross-fitted training, in which no judged candidate is scored by a model that saw its label."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import call

import numpy as np
from scipy import sparse, special
from threadpoolctl import ThreadpoolController

from app.runtime.errors import validate_choice
from app.stats.learning.features import FeatureMatrix
from app.stats.learning.models import (
    FeatureScaler,
    LinearModel,
    MeasureMixture,
    TreeModel,
    count_minority_class,
    fit_logistic_regression,
)
from app.stats.measures import MEASURES
from app.stats.sampling_hashes import HashArray, derive_tie_breakers
from app.stats.signatures import Booleans, Floats, Integers

FOLDS = 5
BLOCK_ROWS = 20_000
SCALING_ROWS = 3_000
MAX_CLASS_ROWS = 8_000
"""An ensemble is fitted on at most this many rows of each class, sampled by hash."""
# Sizes of the smaller class: from which trees are grown, and at which the linear model and the
# trees are expected to deserve half of their full weight.
TREE_MINIMUM = 10
LINEAR_HALF_TRUST = 8
TREE_HALF_TRUST = 20
BLEND_SPREAD = 0.15
MAX_PSEUDO_NEGATIVES = 200

_EXCLUDED_FOLDS = [*(frozenset({fold}) for fold in range(FOLDS)), frozenset[int]()]
# On data this small more threads only spin, and take cores from the annotators' requests.
_THREADS = ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The three models fitted on one set of judgements. A simpler one replaces a missing one.

    `shift` undoes the change in the log odds that came from subsampling one class.
    """

    scale: FeatureScaler
    mixture: MeasureMixture
    linear: LinearModel | None
    trees: TreeModel | None
    shift: float

    @classmethod
    def from_labels(
        cls, judged: FeatureMatrix, labels: Booleans, scale: FeatureScaler, measure: str
    ) -> Ensemble:
        """Fit each model for which `labels` has enough rows of the smaller class."""
        false, true = np.flatnonzero(~labels), np.flatnonzero(labels)
        shift = np.log(max(len(true), MAX_CLASS_ROWS) / max(len(false), MAX_CLASS_ROWS))
        rows = np.concatenate([false[:MAX_CLASS_ROWS], true[:MAX_CLASS_ROWS]])
        judged, labels, minority_count = (
            judged.take_rows(rows),
            labels[rows],
            count_minority_class(labels),
        )
        values = scale.scale_values(judged.values)
        mixture = MeasureMixture.from_labels(values, labels, measure)
        linear = (
            LinearModel.from_labels(values, judged.roles, labels, mixture)
            if minority_count
            else None
        )
        trees = (
            TreeModel.from_labels(values, judged.roles, labels)
            if minority_count >= TREE_MINIMUM
            else None
        )
        return cls(scale, mixture, linear, trees, shift)

    def predict_log_odds(self, features: FeatureMatrix, rows: Integers) -> Floats:
        """Return the log odds of `rows`, with one column per model."""
        log_odds = np.empty((len(rows), 3))
        for start in range(0, len(rows), BLOCK_ROWS):
            block = features.take_rows(rows[start : start + BLOCK_ROWS])
            values = self.scale.scale_values(block.values)
            mixture = self.mixture.predict_log_odds(values)
            linear = self.linear.predict_log_odds(values, block.roles) if self.linear else mixture
            trees = self.trees.predict_log_odds(values, block.roles) if self.trees else linear
            log_odds[start : start + BLOCK_ROWS] = np.column_stack([mixture, linear, trees])
        return log_odds + self.shift


FittedEnsemble = tuple[Ensemble, Floats]
"""An ensemble, and the intercept and weights of its blend."""
FitExecutor = Callable[[Callable[[], list[FittedEnsemble]]], list[FittedEnsemble]]


@dataclass(frozen=True, eq=False)
class Ranker:
    """An ensemble with the weights that blend and calibrate it, fitted on held-out predictions.

    `label_counts` has for each role the numbers of rejected and accepted pairs of every word.
    """

    ensemble: Ensemble
    intercept: float
    weights: Floats
    label_counts: dict[str, sparse.csr_array]

    def predict_probabilities(self, features: FeatureMatrix, rows: Integers) -> Floats:
        """Return the probability that each of `rows` is a true collocation."""
        with _THREADS.limit(limits=1):
            log_odds = (
                self.ensemble.predict_log_odds(features, rows) @ self.weights + self.intercept
            )
        return np.asarray(special.expit(log_odds))


@dataclass(frozen=True, eq=False)
class CrossFittedRanker:
    """One ranker per fold for the judged candidates, and a last one for all others.

    Judged candidates are recognised by their groups, so they are held out in any list.
    """

    rankers: tuple[Ranker, ...]
    judged: HashArray

    def assign_rankers(self, groups: HashArray) -> list[tuple[Ranker, Integers]]:
        """Return each ranker that `groups` need, with the rows whose labels it has not seen."""
        folds = np.where(np.isin(groups, self.judged), _assign_folds(groups), FOLDS)
        return [(self.rankers[fold], np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    def predict_probabilities(self, features: FeatureMatrix, groups: HashArray) -> Floats:
        """Return the probability that each candidate is true, from a ranker blind to its label."""
        probabilities = np.empty(len(features))
        for ranker, rows in self.assign_rankers(groups):
            probabilities[rows] = ranker.predict_probabilities(features, rows)
        return probabilities


def train_cross_fitted(
    features: FeatureMatrix,
    hashes: HashArray,
    rows: Integers,
    labels: Booleans,
    measure: str,
    groups: HashArray | None = None,
    run: FitExecutor = call,
) -> CrossFittedRanker:
    """Train on the judged `rows`. Until both classes have been seen, the order is `measure`'s.

    `groups` has a hash for every row of the list, by default `hashes`. Rows that share one are held
    out together. Folds follow from it, never from the labels, and do not change as judgements
    arrive. `run` executes the fitting, which it may do in another process.
    """
    groups = hashes if groups is None else groups
    training = _NestedCrossValidation(
        features.prune_lexicons(), hashes, rows, labels, measure, groups
    )
    fits = zip(_EXCLUDED_FOLDS, run(training.fit_all_folds), strict=True)
    rankers = tuple(
        training.build_ranker(features, excluded_folds, fit) for excluded_folds, fit in fits
    )
    return CrossFittedRanker(rankers, np.unique(groups[training.rows]))


def train_single_ranker(
    features: FeatureMatrix, hashes: HashArray, rows: Integers, labels: Booleans, measure: str
) -> Ranker:
    """Train only the last ranker of `train_cross_fitted`, in about a third of the time.

    It has seen every label, so it must score no judged row.
    """
    training = _NestedCrossValidation(features, hashes, rows, labels, measure, hashes)
    with _THREADS.limit(limits=1):
        return training.build_ranker(features, frozenset(), training.fit_blend(frozenset()))


class _NestedCrossValidation:
    """Nested cross-validation whose inner folds are the outer ones, to share ensembles.

    Every row has a fold, judged or not. Features are scaled on a sample of the included folds.
    """

    def __init__(
        self,
        features: FeatureMatrix,
        hashes: HashArray,
        rows: Integers,
        labels: Booleans,
        measure: str,
        groups: HashArray,
    ) -> None:
        rows = np.asarray(rows, dtype=np.intp)
        # The order in which judgements arrived must not matter.
        order = np.argsort(hashes[rows], kind="stable")
        self.rows, self.labels = rows[order], np.asarray(labels, dtype=np.bool_)[order]
        self.folds = _assign_folds(groups)
        hash_order = np.argsort(hashes, kind="stable")
        self.sample, self.pseudo_negatives = (
            hash_order[:SCALING_ROWS],
            _sample_pseudo_negatives(hash_order, rows),
        )
        self.features, self.measure = features, validate_choice("measure", measure, MEASURES)
        self.ensembles: dict[frozenset[int], Ensemble] = {}

    def get_included_mask(self, rows: Integers, excluded_folds: frozenset[int]) -> Booleans:
        return ~np.isin(self.folds[rows], list(excluded_folds))

    def fit_ensemble(self, excluded_folds: frozenset[int]) -> Ensemble:
        """Return the cached ensemble that is fitted without `excluded_folds`."""
        if excluded_folds not in self.ensembles:
            scale = FeatureScaler.from_values(
                self.features.values[
                    self.sample[self.get_included_mask(self.sample, excluded_folds)]
                ]
            )
            is_included = self.get_included_mask(self.rows, excluded_folds)
            judged = self.features.take_rows(self.rows[is_included])
            self.ensembles[excluded_folds] = Ensemble.from_labels(
                judged, self.labels[is_included], scale, self.measure
            )
        return self.ensembles[excluded_folds]

    def fit_all_folds(self) -> list[FittedEnsemble]:
        with _THREADS.limit(limits=1):
            return [self.fit_blend(excluded_folds) for excluded_folds in _EXCLUDED_FOLDS]

    def fit_blend(self, excluded_folds: frozenset[int]) -> FittedEnsemble:
        """Return the ensemble without `excluded_folds`, and a blend fit on held-out predictions."""
        is_included = self.get_included_mask(self.rows, excluded_folds)
        rows, labels = self.rows[is_included], self.labels[is_included]
        blend = np.array([0.0, 1.0, 0.0, 0.0])
        if minority_count := count_minority_class(labels):
            calibration_rows = np.append(
                rows,
                self.pseudo_negatives[
                    self.get_included_mask(self.pseudo_negatives, excluded_folds)
                ],
            )
            held_out = np.empty((len(calibration_rows), 3))
            for fold in np.unique(self.folds[calibration_rows]).tolist():
                is_in_fold = self.folds[calibration_rows] == fold
                held_out[is_in_fold] = self.fit_ensemble(excluded_folds | {fold}).predict_log_odds(
                    self.features, calibration_rows[is_in_fold]
                )
            blend = _fit_stacking_weights(
                held_out, np.pad(labels, (0, len(calibration_rows) - len(rows))), minority_count
            )
        return self.fit_ensemble(excluded_folds), blend

    def build_ranker(
        self, features: FeatureMatrix, excluded_folds: frozenset[int], fit: FittedEnsemble
    ) -> Ranker:
        is_included, (ensemble, blend) = self.get_included_mask(self.rows, excluded_folds), fit
        rows, labels = self.rows[is_included], self.labels[is_included]
        label_counts = {
            name: sparse.csr_array(
                (np.ones(len(rows), np.int32), (labels.astype(np.intp), role.codes[rows])),
                shape=(2, len(role.lexicon)),
            )
            for name, role in features.roles.items()
        }
        return Ranker(ensemble, blend[0], blend[1:], label_counts)


def _assign_folds(groups: HashArray) -> Integers:
    return (derive_tie_breakers(groups) % np.uint64(FOLDS)).astype(np.intp)


def _sample_pseudo_negatives(hash_order: Integers, judged: Integers) -> Integers:
    """Return random unjudged rows, which calibration treats as false and no model is fitted on.

    Judgements from the top of a ranking lack the low-scoring majority of the list, whose
    probabilities would come out too high. There is one such row for every two judgements beyond the
    random sample, which is taken to end where less than 90% of the rows so far are judged.
    """
    is_judged = np.isin(hash_order, judged)
    dense_prefix_ends = np.flatnonzero(
        np.cumsum(is_judged) >= 0.9 * np.arange(1, len(is_judged) + 1)
    )
    nonrandom_count = len(judged) - is_judged[: dense_prefix_ends.max(initial=-1) + 1].sum()
    return hash_order[~is_judged][: min(nonrandom_count // 2, MAX_PSEUDO_NEGATIVES)]


def _fit_stacking_weights(held_out: Floats, labels: Booleans, minority_count: int) -> Floats:
    """Fit stacking weights (Wolpert 1992), with a prior that trusts each model as labels grow."""
    model_trust, tree_trust = (
        minority_count / (minority_count + LINEAR_HALF_TRUST),
        minority_count / (minority_count + TREE_HALF_TRUST) / 2,
    )
    prior = np.array([0, 1 - model_trust, model_trust * (1 - tree_trust), model_trust * tree_trust])
    spread, min_weights = np.array([1.0, *[BLEND_SPREAD] * 3]), np.array([prior[1], 1e-3, 1e-3])
    return fit_logistic_regression(held_out, labels, prior, spread, min_weights)
