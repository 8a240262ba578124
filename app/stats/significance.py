"""Two-sided significance tests between rankings.

A test returns None where it is undefined, or where it would need a missing label. To compare on
judged candidates only, restrict the rankings to them first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from app.stats.average_precision import select_judged_rows, sum_precisions
from app.stats.labelling import FALSE, TRUE, Labelling
from app.stats.ranking import Ranking
from app.stats.sampling_hashes import HashArray
from app.stats.signatures import Booleans, Floats, Integers

LabelledRanking = tuple[Ranking, Labelling]

MINIMUM_HEADWORDS = 5


@dataclass(frozen=True, eq=False)
class NBestList:
    """An n-best list. `hashes` identify its candidates across corpora and contexts."""

    hashes: HashArray
    states: Integers

    @property
    def true(self) -> int:
        return int((self.states == TRUE).sum())

    @property
    def false(self) -> int:
        return int((self.states == FALSE).sum())

    @property
    def unjudged(self) -> int:
        return int((self.states < FALSE).sum())

    def subtract_list(self, other: NBestList) -> NBestList:
        """Return the candidates that are not in `other`."""
        is_exclusive = ~np.isin(self.hashes, other.hashes)
        return NBestList(self.hashes[is_exclusive], self.states[is_exclusive])


@dataclass(frozen=True)
class ChiSquared:
    statistic: float
    degrees_of_freedom: int
    p: float


@dataclass(frozen=True)
class DifferenceTestResult:
    """The true and false candidates that only the first list has, and only the second."""

    first: tuple[int, int]
    second: tuple[int, int]
    p: float


@dataclass(frozen=True)
class AveragePrecisionDifference:
    """Two average precisions, and the 95% interval of `first - second`."""

    first: float
    second: float
    low: float
    high: float
    p: float
    headwords: int


def build_n_best_list(ranking: Ranking, labelling: Labelling, n: int) -> NBestList:
    """Return the best `n` candidates of `ranking` with their states in `labelling`."""
    rows = ranking.order[:n]
    return NBestList(ranking.hashes[rows], labelling.states[rows])


def run_k_sample_test(lists: Sequence[NBestList]) -> ChiSquared | None:
    """Run Krenn's (2000) χ² test on the true and false positives of k independent `lists`."""
    return _run_chi_squared_test(lists, yates=False)


def run_two_list_test(first: NBestList, second: NBestList) -> ChiSquared | None:
    """Run Krenn's χ² test on two lists, with Yates' correction. Overlap makes it conservative."""
    return _run_chi_squared_test([first, second], yates=True)


def _run_chi_squared_test(lists: Sequence[NBestList], yates: bool) -> ChiSquared | None:
    if len(lists) < 2 or any(n_best_list.unjudged for n_best_list in lists):
        return None
    table = np.array([(n_best_list.true, n_best_list.false) for n_best_list in lists])
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return None
    result = scipy.stats.chi2_contingency(table, correction=yates)
    return ChiSquared(float(result.statistic), int(result.dof), float(result.pvalue))


def run_difference_test(first: NBestList, second: NBestList) -> DifferenceTestResult | None:
    """Run Evert's (2004) paired test: Fisher's exact test on the candidates in just one list.

    Shared candidates do not affect the result, and need not be judged.
    """
    only_first, only_second = first.subtract_list(second), second.subtract_list(first)
    if only_first.unjudged or only_second.unjudged:
        return None
    table = (only_first.true, only_first.false), (only_second.true, only_second.false)
    return DifferenceTestResult(
        first=table[0], second=table[1], p=float(scipy.stats.fisher_exact(table).pvalue)
    )


def run_average_precision_test(
    first: LabelledRanking,
    second: LabelledRanking,
    gold: Integers | None = None,
    per_headword: bool = False,
) -> AveragePrecisionDifference | None:
    """Test whether the difference in average precision would hold for other headwords.

    The lists may differ, but must number their headwords alike. Only judged candidates count.
    This is a paired t-test on each headword's influence on the two figures (the infinitesimal
    jackknife): the variance that resampling headwords gives, without drawing any samples.

    gold: for each headword, its number of true pairs in the whole gold standard. With it, a pair
        that a list lacks counts with precision 0, so that low coverage is not rewarded.
    per_headword: compare the means per headword. Without `gold`, these are taken over the
        headwords that have a true candidate in both lists.
    """
    lists = [select_judged_rows(*first), select_judged_rows(*second)]
    size = max(len(first[1].finished), len(second[1].finished), 0 if gold is None else len(gold))
    true_counts = [
        np.bincount(headwords[truth], minlength=size)
        if gold is None
        else _pad_with_zeros(gold, size)
        for _, truth, headwords in lists
    ]
    is_included = (np.minimum if per_headword else np.maximum)(true_counts[0], true_counts[1]) > 0
    # Headwords with only false candidates add to the variance, but little to its reliability.
    headword_count = int(is_included.sum())
    if headword_count < MINIMUM_HEADWORDS or not (true_counts[0].any() and true_counts[1].any()):
        return None
    (first_value, first_influence), (second_value, second_influence) = (
        _compute_mean_influence(*rows, true_count, is_included)
        if per_headword
        else _compute_influence(*rows, true_count)
        for rows, true_count in zip(lists, true_counts, strict=True)
    )
    standard_error = float(
        np.linalg.norm(first_influence - second_influence)
        * np.sqrt(headword_count / (headword_count - 1))
    )
    p = 2 * scipy.stats.t.sf(
        abs(first_value - second_value) / max(standard_error, 1e-12), headword_count - 1
    )
    margin = float(scipy.stats.t.isf(0.025, headword_count - 1)) * standard_error
    return AveragePrecisionDifference(
        first_value,
        second_value,
        first_value - second_value - margin,
        first_value - second_value + margin,
        float(p),
        headword_count,
    )


def _pad_with_zeros(values: Floats | Integers, size: int) -> Floats:
    return np.pad(values.astype(float), (0, size - len(values)))


def _compute_mean_influence(
    steps: Integers,
    truth: Booleans,
    headwords: Integers,
    true_counts: Floats | Integers,
    units: Booleans,
) -> tuple[float, Floats]:
    """Return the mean average precision of `units`, and its derivative by each one's weight."""
    precisions = (
        _pad_with_zeros(sum_precisions(steps, truth, headwords)[0], len(true_counts))[units]
        / true_counts[units]
    )
    return float(precisions.mean()), (precisions - precisions.mean()) / len(precisions)


def _compute_influence(
    steps: Integers, truth: Booleans, headwords: Integers, true_counts: Floats | Integers
) -> tuple[float, Floats]:
    """Return the average precision, and its derivative by each headword's weight."""
    hits, row_counts = np.bincount(steps, truth), np.maximum(np.cumsum(np.bincount(steps)), 1)
    precision = np.cumsum(hits) / row_counts
    value = float(hits @ precision / true_counts.sum())
    # A row changes the precision at each hit from its own step down.
    gain, loss = (
        np.cumsum(x[::-1])[::-1] for x in (hits / row_counts, hits * precision / row_counts)
    )
    effects = truth * (precision + gain)[steps] - loss[steps]
    return value, (
        np.bincount(headwords, effects, len(true_counts)) - value * true_counts
    ) / true_counts.sum()
