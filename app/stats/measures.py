"""Association measures. Formulas follow Evert (2008) unless another source is named.

Every score is finite: a quotient with a zero denominator is 0, and log2(0) is −64, which puts a
pair that never occurs below every pair that does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from app.runtime.errors import validate_choice
from app.stats.hypergeometric import compute_upper_tail
from app.stats.signatures import Floats, Signatures, divide_or_zero

ALPHA = 0.05

Scorer = Callable[[Signatures], Floats]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    summary: str
    formula: str
    function: Scorer


MEASURES: dict[str, Measure] = {}


def compute_scores(name: str, signatures: Signatures) -> Floats:
    """Return each signature's score by the measure `name`; higher is more strongly associated."""
    return MEASURES[validate_choice("measure", name, MEASURES)].function(signatures)


def _register_measure(
    name: str, label: str, formula: str, summary: str
) -> Callable[[Scorer], Scorer]:
    """Return a decorator that adds a scoring function to `MEASURES` under `name`."""

    def register_function(function: Scorer) -> Scorer:
        MEASURES[name] = Measure(name, label, summary, formula, function)
        return function

    return register_function


def _compute_log2(values: Floats) -> Floats:
    return np.log2(np.maximum(values, 2.0**-64))


@_register_measure(
    "frequency",
    "Frequency",
    "O₁₁",
    "Favours the commonest pairs, whether or not the words attract.",
)
def score_frequency(table: Signatures) -> Floats:
    return table.f.astype(np.float64)


@_register_measure(
    "mi", "MI", "log₂(O₁₁ / E₁₁)", "Favours rare, exclusive pairs such as names and terms."
)
def score_mi(table: Signatures) -> Floats:
    # One division of whole numbers, so that equal ratios tie exactly.
    return _compute_log2(divide_or_zero(table.o11 * table.size, table.r1 * table.c1))


@_register_measure(
    "mi2",
    "MI²",
    "log₂(O₁₁² / E₁₁)",
    "Favours exclusive pairs, with less bias to rare ones than MI.",
)
def score_mi2(table: Signatures) -> Floats:
    return _compute_log2(divide_or_zero(table.o11**2, table.r1 * table.c1) * table.size)


@_register_measure(
    "mi3", "MI³", "log₂(O₁₁³ / E₁₁)", "Favours pairs that are both frequent and exclusive."
)
def score_mi3(table: Signatures) -> Floats:
    return _compute_log2(divide_or_zero(table.o11**2 * table.o11, table.r1 * table.c1) * table.size)


@_register_measure(
    "local_mi",
    "Local MI",
    "O₁₁ · log₂(O₁₁ / E₁₁)",
    "Favours frequent pairs that occur well above chance.",
)
def score_local_mi(table: Signatures) -> Floats:
    return table.o11 * score_mi(table) + 0.0  # Adding zero turns −0.0 into 0.0.


@_register_measure(
    "dice",
    "Dice",
    "2 · O₁₁ / (R₁ + C₁); in a window R₁ is the node's frequency, which also caps O₁₁",
    "Favours pairs whose words mostly occur with each other.",
)
def score_dice(table: Signatures) -> Floats:
    if table.node_frequency is None:
        return divide_or_zero(2 * table.o11, table.f1 + table.c1)
    return divide_or_zero(
        2.0 * np.minimum(table.f, table.node_frequency), table.node_frequency + table.c1
    )


@_register_measure(
    "log_dice",
    "logDice",
    f"14 + log₂ Dice, where Dice = {MEASURES['dice'].formula}",
    "Favours typical partners, on a scale up to 14 that does not depend on the corpus's size.",
)
def score_log_dice(table: Signatures) -> Floats:
    """Rychlý (2008)."""
    return 14 + _compute_log2(score_dice(table))


@_register_measure(
    "t_score", "t-score", "(O₁₁ − E₁₁) / √O₁₁", "Favours frequent, well-attested everyday pairs."
)
def score_t_score(table: Signatures) -> Floats:
    return (table.o11 - table.e11) / np.sqrt(np.maximum(table.o11, 1))


@_register_measure(
    "z_score",
    "z-score",
    "(O₁₁ − E₁₁) / √E₁₁",
    "Favours surprising pairs, and overrates rare words.",
)
def score_z_score(table: Signatures) -> Floats:
    return divide_or_zero(table.o11 - table.e11, np.sqrt(table.e11))


@_register_measure(
    "chi_squared",
    "χ²",
    "± Σ (Oᵢⱼ − Eᵢⱼ)² / Eᵢⱼ, negative if O₁₁ < E₁₁",
    "Favours pairs far from chance, and overrates rare words.",
)
def score_chi_squared(table: Signatures) -> Floats:
    cross = table.o11 * table.o22 - table.o12 * table.o21
    return divide_or_zero(
        table.size * cross * np.abs(cross), (table.r1 * table.r2) * (table.c1 * table.c2)
    )


@_register_measure(
    "log_likelihood",
    "Log-likelihood",
    "± 2 Σ Oᵢⱼ · ln(Oᵢⱼ / Eᵢⱼ), negative if O₁₁ < E₁₁",
    "Favours pairs with much evidence of attraction, which are mostly frequent ones.",
)
def score_log_likelihood(table: Signatures) -> Floats:
    """Dunning's (1993) G²."""
    excess = table.o11 - table.e11

    def compute_cell_term(observed: Floats, expected: Floats, difference: Floats) -> Floats:
        # O22 / E22 is so near 1 in a large corpus that a plain logarithm would lose digits.
        relative = np.where(observed > 0, divide_or_zero(difference, expected), 0)
        return observed * np.log1p(relative)

    diagonal = compute_cell_term(table.o11, table.e11, excess) + compute_cell_term(
        table.o22, table.e22, excess
    )
    off_diagonal = compute_cell_term(table.o12, table.e12, -excess) + compute_cell_term(
        table.o21, table.e21, -excess
    )
    return np.copysign(2 * (diagonal + off_diagonal), excess)


@_register_measure(
    "relative_entropy",
    "Relative entropy",
    "± Σ (Oᵢⱼ / N) · log₂(Oᵢⱼ / Eᵢⱼ), negative if O₁₁ < E₁₁",
    "Favours the same pairs as log-likelihood, on a scale of bits per observation.",
)
def score_relative_entropy(table: Signatures) -> Floats:
    """Krenn's (2000) I."""
    return divide_or_zero(score_log_likelihood(table), 2 * np.log(2) * table.size)


@_register_measure(
    "fisher",
    "Fisher",
    "−log₁₀ P(X ≥ O₁₁), where X is hypergeometric with the table's marginals",
    "Favours pairs least likely to be due to chance, and is exact for rare ones.",
)
def score_fisher(table: Signatures) -> Floats:
    return compute_upper_tail(
        table.o11, table.o12, table.o21, table.o22, score_log_likelihood(table)
    )


@_register_measure(
    "odds_ratio",
    "Log odds ratio",
    "log₂((O₁₁ + ½)(O₂₂ + ½) / ((O₁₂ + ½)(O₂₁ + ½)))",
    "Favours pairs in which one word hardly occurs without the other, however rare.",
)
def score_odds_ratio(table: Signatures) -> Floats:
    return np.log2((table.o11 + 0.5) * (table.o22 + 0.5) / ((table.o12 + 0.5) * (table.o21 + 0.5)))


@_register_measure(
    "min_sensitivity",
    "Minimum sensitivity",
    "min(O₁₁ / R₁, O₁₁ / C₁)",
    "Favours pairs in which each word predicts the other.",
)
def score_min_sensitivity(table: Signatures) -> Floats:
    return divide_or_zero(table.o11, np.maximum(table.r1, table.c1))


@_register_measure(
    "delta_p", "ΔP", "O₁₁ / R₁ − O₂₁ / R₂", "Favours collocates that the node predicts."
)
def score_delta_p(table: Signatures) -> Floats:
    """Gries (2013): P(collocate | node) − P(collocate | no node)."""
    return divide_or_zero(table.o11 * table.o22 - table.o12 * table.o21, table.r1 * table.r2)


@_register_measure(
    "delta_p_reverse",
    "ΔP reverse",
    "O₁₁ / C₁ − O₁₂ / C₂",
    "Favours collocates that predict the node.",
)
def score_delta_p_reverse(table: Signatures) -> Floats:
    return divide_or_zero(table.o11 * table.o22 - table.o12 * table.o21, table.c1 * table.c2)


@_register_measure(
    "log_ratio",
    "Log ratio",
    "log₂((O₁₁ / R₁) / (O₂₁ / R₂)), with ½ for O₂₁ = 0",
    "Favours collocates that are many times commoner with the node than elsewhere, however rare.",
)
def score_log_ratio(table: Signatures) -> Floats:
    """Hardie (2014)."""
    return _compute_log2(
        divide_or_zero(table.o11 * table.r2, np.maximum(table.o21, 0.5) * table.r1)
    )


@_register_measure(
    "conservative_log_ratio",
    "Conservative log ratio",
    "The value nearest 0 in the 95% confidence interval of log₂((O₁₁ / R₁) / (O₂₁ / R₂)), "
    "Bonferroni-corrected for the number of candidates",
    "Favours strong attraction that is also well attested; doubtful pairs score 0.",
)
def score_conservative_log_ratio(table: Signatures) -> Floats:
    """Evert's (2022) LRC, from the exact binomial interval of O11 given O11 + O21."""
    alpha = ALPHA / 2 / max(table.tests or 0, 1)
    # Repulsion is attraction with the table's rows swapped.
    is_attracted = table.o11 >= table.e11
    first_count, second_count = (
        np.where(is_attracted, table.o11, table.o21),
        np.where(is_attracted, table.o21, table.o11),
    )
    first_total, second_total = (
        np.where(is_attracted, table.r1, table.r2),
        np.where(is_attracted, table.r2, table.r1),
    )
    # Inverting the beta function is slow: do it only where the interval leaves out 0,
    # and once for each pair of counts.
    tail = scipy.special.betainc(
        np.maximum(first_count, 1), second_count + 1, divide_or_zero(first_total, table.size)
    )
    rows = np.flatnonzero((first_count > 0) & (tail < alpha))
    counts, inverse = np.unique(first_count[rows] + 1j * second_count[rows], return_inverse=True)
    proportion = scipy.special.betaincinv(counts.real, counts.imag + 1, alpha)[inverse]
    bound = _compute_log2(
        proportion / (1 - proportion) * divide_or_zero(second_total[rows], first_total[rows])
    )
    scores = np.zeros(len(table))
    scores[rows] = np.where(is_attracted[rows], bound, -bound)
    return scores
