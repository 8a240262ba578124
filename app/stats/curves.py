"""Precision and recall of a ranking, as far as the judgements support them.

Call `build_ranking` once for each list and measure, and `build_labelling` once for each refresh and
class. Pass both to `evaluate_ranking`, after `Ranking.restrict_rows` for a frequency band.
"""

from dataclasses import dataclass

import numpy as np

from app.stats.average_precision import select_judged_rows, sum_precisions
from app.stats.estimation import IntervalEstimate, RankedStrata, estimate_precision, estimate_recall
from app.stats.labelling import FALSE, Labelling
from app.stats.ranking import Ranking
from app.stats.signatures import Floats, Integers


@dataclass(frozen=True, eq=False)
class PrecisionRecallCurve:
    """One point for each n-best list. Plot precision against `n` or against `recall.value`."""

    n: Integers
    precision: IntervalEstimate
    recall: IntervalEstimate | None
    """Against the true candidates in the list. None unless all of the list is supported."""
    gold_recall: Floats | None
    """The share of the whole gold standard's true pairs found. None without `gold_size`."""
    judged_share: Floats
    """Where this is 1, precision is exact."""
    min_precision: Floats
    """If every unjudged candidate were false."""
    max_precision: Floats
    """If every unjudged candidate were true."""


@dataclass(frozen=True, eq=False)
class RankingEvaluation:
    """A figure is None where it is undefined, or where the judgements do not support it."""

    curve: PrecisionRecallCurve
    candidates: int
    judged: int
    true: int
    baseline: float | None
    """The precision of the whole list."""
    average_precision: float | None
    """Exact if `judged == candidates`, and otherwise estimated from the samples."""
    mean_average_precision: float | None
    """The mean over the `headwords` that are fully judged, and have true and false candidates."""
    headwords: int
    judged_average_precision: float | None
    """As if unjudged candidates were not in the list. It reflects how the others were picked."""
    judged_mean_average_precision: float | None
    coverage: float | None
    """The share of the whole gold standard's true pairs that are in the list."""
    gold_average_precision: float | None
    """For a fully judged list: a true pair that it lacks counts with precision 0."""


def evaluate_ranking(
    ranking: Ranking, labelling: Labelling, gold_size: int | None = None, n: Integers | None = None
) -> RankingEvaluation:
    """Evaluate one ranking, at a cost that depends on the judgements and not on the list.

    gold_size: the number of true pairs in the gold standard, including those not in the list.
    n: the sizes of the n-best lists, cut to the list's length. By default, every number with two
        significant digits, the end of the fully judged prefix, and the whole list.
    """
    n = _choose_list_sizes(ranking, labelling) if n is None else np.minimum(n, len(ranking))
    n = n[n > 0]
    strata = RankedStrata(ranking, labelling)
    top_counts, total_counts = strata.count_top_rows(n), strata.total_counts
    true_counts, judged_counts = top_counts.true.sum(axis=0), top_counts.judged.sum(axis=0)
    curve = PrecisionRecallCurve(
        n=n,
        precision=estimate_precision(top_counts),
        recall=estimate_recall(top_counts, total_counts),
        gold_recall=true_counts / gold_size if gold_size else None,
        judged_share=judged_counts / n,
        min_precision=true_counts / n,
        max_precision=(true_counts + n - judged_counts) / n,
    )

    steps, truth, headwords = select_judged_rows(ranking, labelling)
    true_count = int(truth.sum())
    precision_sum = float(sum_precisions(steps, truth, np.zeros_like(steps))[0].sum())
    sums, counts = sum_precisions(steps, truth, headwords)
    scored_headwords = np.flatnonzero(counts)
    headword_precisions = sums[scored_headwords] / counts[scored_headwords]
    # With no false candidate any order is perfect, and a sample finishes mostly such headwords.
    complete_precisions = headword_precisions[
        labelling.finished[scored_headwords]
        & (np.bincount(headwords)[scored_headwords] > counts[scored_headwords])
    ]
    is_supported, is_complete = (
        len(ranking) and total_counts.supported[0],
        len(steps) == len(ranking),
    )
    return RankingEvaluation(
        curve=curve,
        candidates=len(ranking),
        judged=len(steps),
        true=true_count,
        baseline=float(estimate_precision(total_counts).value[0]) if is_supported else None,
        average_precision=strata.estimate_average_precision(),
        mean_average_precision=float(complete_precisions.mean())
        if len(complete_precisions)
        else None,
        headwords=len(complete_precisions),
        judged_average_precision=precision_sum / true_count if true_count else None,
        judged_mean_average_precision=float(headword_precisions.mean()) if true_count else None,
        coverage=true_count / gold_size if gold_size else None,
        gold_average_precision=precision_sum / gold_size if gold_size and is_complete else None,
    )


def _choose_list_sizes(ranking: Ranking, labelling: Labelling) -> Integers:
    """Return each n with two significant digits, the fully judged prefix, and the list's length."""
    grid = np.outer(10 ** np.arange(8), np.arange(1, 100)).ravel()
    unjudged = labelling.states[ranking.order[: len(labelling.rows) + 1]] < FALSE
    prefix = np.flatnonzero(unjudged)[:1]
    return np.unique(np.concatenate([grid[grid < len(ranking)], prefix, [len(ranking)]]))


def estimate_average_precision(ranking: Ranking, labelling: Labelling) -> float | None:
    """Return the `average_precision` of `evaluate_ranking` without computing the curve."""
    return RankedStrata(ranking, labelling).estimate_average_precision()
