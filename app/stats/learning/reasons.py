"""Short textual explanations of learned scores."""

import numpy as np

from app.stats.learning.features import FeatureMatrix
from app.stats.learning.lexicon import Float32Array
from app.stats.learning.ranker import CrossFittedRanker, Ranker
from app.stats.measures import MEASURES
from app.stats.sampling_hashes import HashArray
from app.stats.signatures import Floats

# A feature is called high or low only this many standard deviations from the list's middle, and
# a cause is named only if it moves the log odds this far.
NOTABLE_VALUE = 0.5
NOTABLE_EFFECT = 0.1
MAX_CAUSES = 2


def explain_scores(
    learned: CrossFittedRanker, features: FeatureMatrix, groups: HashArray
) -> list[str]:
    """Return for each candidate the main causes that put its score above or below the average.

    They are the largest terms of the linear model; the trees' part of the score is not explained. A
    judged row's reason comes from the ranker that scores it, which never saw its label.
    """
    texts = [""] * len(features)
    for ranker, rows in learned.assign_rankers(groups):
        fold_features = features.take_rows(rows)
        values = ranker.ensemble.scale.scale_values(fold_features.values)
        for row, effects in enumerate(_compute_effects(ranker, fold_features, values)):
            texts[rows[row]] = _format_reason(ranker, fold_features, row, values[row], effects)
    return texts


def _compute_effects(ranker: Ranker, features: FeatureMatrix, values: Float32Array) -> Floats:
    """Return the effects on the log odds: a column per feature, then one per role's word."""
    mixture, linear = ranker.ensemble.mixture, ranker.ensemble.linear
    terms = np.zeros((len(values), values.shape[1] + len(features.roles)))
    if linear:
        words = linear.compute_word_effects(features.roles) - linear.mean_effects
        terms = np.hstack([values * linear.weights, words])
    # The measures are so alike that single weights mean little. Their sum is put down to the
    # measure that fits best alone.
    total = terms[:, : len(MEASURES)].sum(axis=1)
    terms[:, : len(MEASURES)] = 0
    best = mixture.weights.argmax()
    terms[:, best] = total if linear else values[:, best]
    return terms


def _format_reason(
    ranker: Ranker, features: FeatureMatrix, row: int, values: Float32Array, effects: Floats
) -> str:
    """Describe up to `MAX_CAUSES` of the largest `effects` that have the sign of their sum."""
    is_favoured = bool(effects.sum() >= 0)
    strengths = effects if is_favoured else -effects
    causes: dict[str, str] = {}
    for term in np.argsort(-strengths, kind="stable").tolist():
        if strengths[term] < NOTABLE_EFFECT or len(causes) == MAX_CAUSES:
            break
        if term >= len(values):
            role = list(features.roles)[term - len(values)]
            # The absence of a preposition is a value too, but has no name.
            if _quote_word(features, role, row) != "“”":
                causes.setdefault(
                    role, _describe_judged_pairs(ranker, features, role, row, is_favoured)
                )
            continue
        value, description = values[term], features.descriptions[term]
        if abs(value) < NOTABLE_VALUE or (term < len(MEASURES) and (value > 0) != is_favoured):
            continue
        text = description.high if value > 0 else description.low
        subject = f"{_quote_word(features, description.role, row)} " if description.role else ""
        causes.setdefault(description.role or text, subject + text)
    return "; ".join(causes.values()) or "nothing stands out"


def _describe_judged_pairs(
    ranker: Ranker, features: FeatureMatrix, role: str, row: int, is_favoured: bool
) -> str:
    """Say in how many accepted (or rejected) pairs the word of `row` in `role` occurs."""
    word = _quote_word(features, role, row)
    count = int(ranker.label_counts[role][int(is_favoured), features.roles[role].codes[row]])
    verdict = "accepted" if is_favoured else "rejected"
    if not count:
        return f"{word} is like words in {verdict} pairs"
    return f"{word} is in {count:,} {verdict} pair{'' if count == 1 else 's'}"


def _quote_word(features: FeatureMatrix, name: str, row: int) -> str:
    role = features.roles[name]
    return f"“{role.names[int(role.codes[row])]}”"
