"""Three models of the log odds that a candidate is true, from the plainest to the most flexible.

Each sees the labels of the rows that it is fitted on, and no others. `values` are scaled.
"""

# `dataclass` would evaluate the annotations, and so load the lazy imports.
from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, sparse, special
from threadpoolctl import ThreadpoolController
lazy from sklearn.ensemble import HistGradientBoostingClassifier
lazy from sklearn.linear_model import LogisticRegression

from app.stats.learning.features import WordRole
from app.stats.learning.lexicon import Float32Array
from app.stats.measures import MEASURES
from app.stats.signatures import Booleans, Floats, divide_or_zero

# scikit-learn takes 60 MB and a second to load, so it waits until there are judgements to fit.

RoleMapping = Mapping[str, WordRole]

PRIOR_LOG_ODDS = -2.0
# Standard deviations of the normal priors on the log odds. A word's is 1.
FEATURE_SPREAD = 0.25
PLAIN_SPREAD = 1.0
PLAIN_HALF_TRUST = 4
MIN_SLOPE = 0.6
"""The lower bound of the base measure's weight, which a few atypical judgements must not cancel."""

TREE_DIMENSIONS = 12
TREE_PARAMETERS = {
    "max_iter": 40,
    "learning_rate": 0.2,
    "max_leaf_nodes": 12,
    "min_samples_leaf": 10,
    "l2_regularization": 5,
    "max_features": 0.3,
    "max_bins": 63,
}


def count_minority_class(labels: Booleans) -> int:
    """Return the size of the smaller class, which limits what can be learned."""
    return int(min(labels.sum(), (~labels).sum()))


def fit_logistic_regression(
    columns: Floats, labels: Booleans, prior: Floats, prior_deviations: Floats, min_weights: Floats
) -> Floats:
    """Fit a logistic regression with normal priors. Return the intercept, then column weights.

    scikit-learn's regression takes neither bounds nor priors that are centred away from 0.
    """
    design = np.column_stack([np.ones(len(labels)), columns])

    def compute_loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        log_odds, shift = design @ weights, (weights - prior) / prior_deviations
        loss = np.logaddexp(0, np.where(labels, -log_odds, log_odds)).sum() + shift @ shift / 2
        return float(loss), design.T @ (special.expit(log_odds) - labels) + shift / prior_deviations

    bounds = [(None, None)] + [(weight, None) for weight in min_weights]
    return np.asarray(
        optimize.minimize(compute_loss_and_gradient, prior, jac=True, bounds=bounds).x
    )


@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """asinh(x / median |x|), standardised. It compresses long tails and keeps a feature's order."""

    unit: Float32Array
    centre: Float32Array
    spread: Float32Array

    @classmethod
    def from_values(cls, raw: Float32Array) -> FeatureScaler:
        moments = np.repeat(np.array([[1], [0], [1]], np.float32), raw.shape[1], axis=1)
        for feature, column in enumerate(raw.T):
            finite_values = column[np.isfinite(column)]
            if finite_values.any():
                unit = np.median(np.abs(finite_values[finite_values != 0]))
                compressed = np.arcsinh(finite_values / unit)
                moments[:, feature] = unit, compressed.mean(), max(compressed.std(), 0.01)
        return cls(*moments)

    def scale_values(self, raw: Float32Array) -> Float32Array:
        """Return the scaled `raw` values. An unknown value becomes the mean, 0."""
        values = (np.arcsinh(raw / self.unit) - self.centre) / self.spread
        return np.where(np.isfinite(values), values, np.float32(0))


@dataclass(frozen=True, eq=False)
class MeasureMixture:
    """An average of the measures that starts as one of them and moves to the one that fits best.

    A measure whose correlation with n labels is r > 0 has the likelihood (1 − r²)^(−n/2).
    """

    intercept: float
    weights: Floats

    @classmethod
    def from_labels(cls, values: Float32Array, labels: Booleans, measure: str) -> MeasureMixture:
        """Fit the mixture to `labels`, with `measure` as the prior."""
        scores = _compress_negative_scores(values)
        mixture_weights = np.array([name == measure for name in MEASURES], dtype=np.float64)
        if minority_count := count_minority_class(labels):
            centred, outcome = scores - scores.mean(axis=0), labels - labels.mean()
            lengths = np.linalg.norm(centred, axis=0) * np.linalg.norm(outcome)
            r = divide_or_zero(outcome @ centred, lengths).clip(0, 0.999)
            log_likelihoods = np.log(mixture_weights + 1 / len(mixture_weights)) - len(
                labels
            ) / 2 * np.log1p(-(r**2))
            mixture_weights += (
                minority_count
                / (minority_count + PLAIN_HALF_TRUST)
                * (special.softmax(log_likelihoods) - mixture_weights)
            )
        prior, spread = np.array([PRIOR_LOG_ODDS, 1]), np.array([3, 0.5])
        intercept, slope = fit_logistic_regression(
            (scores @ mixture_weights)[:, None], labels, prior, spread, np.array([MIN_SLOPE])
        )
        return cls(intercept, slope * mixture_weights)

    def predict_log_odds(self, values: Float32Array) -> Floats:
        return _compress_negative_scores(values) @ self.weights + self.intercept


def _compress_negative_scores(values: Float32Array) -> Floats:
    """Return the measures' columns with values below −0.5 compressed: repulsion says little."""
    scores = values[:, : len(MEASURES)].astype(np.float64)
    return np.asarray(np.maximum(scores, -0.5) + np.minimum(scores + 0.5, 0) / 10)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Ridge logistic regression on the features, the words and the plain model's score.

    A word's effect is the sum of its own, its contexts' and its vector's, so that a word that
    was never judged borrows from similar ones.
    """

    intercept: float
    weights: Floats
    word_weights: dict[str, sparse.csr_array]
    mean_effects: Floats
    """Each role's mean effect on the judged rows."""

    @classmethod
    def from_labels(
        cls, values: Float32Array, roles: RoleMapping, labels: Booleans, mixture: MeasureMixture
    ) -> LinearModel:
        """Fit the regression to `labels`, with the weights of `mixture` as one more feature."""

        # Judgements from the top of one ranking vary little; the floor keeps that from
        # inflating a feature's weight.
        factors = np.diag(FEATURE_SPREAD / np.maximum(values.std(axis=0), 1))
        mixture_direction = np.zeros(len(factors))
        mixture_direction[: len(MEASURES)] = mixture.weights / mixture.weights.sum() * PLAIN_SPREAD
        factors, centre = np.column_stack([factors, mixture_direction]), values.mean(axis=0)
        dense = sparse.csr_array(((values - centre) @ factors).astype(np.float32))
        blocks = [dense, *(role.lexicon.build_design_matrix(role.codes) for role in roles.values())]
        design = sparse.hstack(blocks, format="csr")
        used_columns = np.flatnonzero(np.bincount(design.indices))
        model = LogisticRegression(tol=1e-3, max_iter=500).fit(design[:, used_columns], labels)
        solution = np.zeros(design.shape[1])
        solution[used_columns] = model.coef_[0]
        dense_weights, *role_weights = np.split(
            solution, np.cumsum([block.shape[1] for block in blocks])[:-1]
        )
        weights = factors @ dense_weights
        by_role = {
            name: sparse.csr_array(w[None]) for name, w in zip(roles, role_weights, strict=True)
        }
        mean_effects = np.array(
            [(block @ w).mean() for block, w in zip(blocks[1:], role_weights, strict=True)]
        )
        return cls(float(model.intercept_[0] - centre @ weights), weights, by_role, mean_effects)

    def compute_word_effects(self, roles: RoleMapping) -> Floats:
        """Return each candidate's words' contributions to the log odds, one column per role."""
        effects = []
        for name, role in roles.items():
            words, word_indices = np.unique(role.codes, return_inverse=True)
            weights = self.word_weights[name].astype(np.float32).toarray()[0]
            effects.append((role.lexicon.build_design_matrix(words) @ weights)[word_indices])
        return np.column_stack(effects)

    def predict_log_odds(self, values: Float32Array, roles: RoleMapping) -> Floats:
        words = self.compute_word_effects(roles).sum(axis=1)
        return np.asarray(values @ self.weights + words + self.intercept)


@dataclass(frozen=True, eq=False)
class TreeModel:
    """Boosted trees over the features and the words' leading dimensions, for interactions."""

    model: HistGradientBoostingClassifier

    @classmethod
    def from_labels(cls, values: Float32Array, roles: RoleMapping, labels: Booleans) -> TreeModel:

        model = HistGradientBoostingClassifier(
            **TREE_PARAMETERS, early_stopping=False, random_state=0
        )
        with _get_openmp_controller().limit(limits=1):
            return cls(model.fit(_append_word_vectors(values, roles), labels))

    def predict_log_odds(self, values: Float32Array, roles: RoleMapping) -> Floats:
        with _get_openmp_controller().limit(limits=1):
            return np.asarray(self.model.decision_function(_append_word_vectors(values, roles)))


@cache
def _get_openmp_controller() -> ThreadpoolController:
    """Create the controller on first use, since it knows only the libraries loaded before it."""
    return ThreadpoolController().select(user_api="openmp")


def _append_word_vectors(values: Float32Array, roles: RoleMapping) -> Float32Array:
    vectors = [role.lexicon.vectors[role.codes, :TREE_DIMENSIONS] for role in roles.values()]
    return np.hstack([values, *vectors])
