"""Stratified estimates of how many candidates in an n-best list are true, with 95% intervals.

Arrays have one row per stratum and one column per n.
"""

from dataclasses import dataclass

import numpy as np

from app.stats.labelling import Labelling, is_sample_sufficient
from app.stats.ranking import Ranking
from app.stats.signatures import Booleans, Floats, Integers, divide_or_zero

Z = 1.959963984540054


@dataclass(frozen=True, eq=False)
class IntervalEstimate:
    """An estimate and its 95% interval at each n. All three are NaN where nothing supports them."""

    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class StratumCounts:
    """Counts of rows within each stratum and n-best list."""

    members: Floats
    judged: Floats
    true: Floats
    sampled: Floats
    sampled_true: Floats

    @property
    def unjudged(self) -> Floats:
        return self.members - self.judged

    @property
    def supported(self) -> Booleans:
        """For each n, whether every stratum's sample suffices to estimate its unjudged rows."""
        return np.asarray(is_sample_sufficient(self.sampled, self.unjudged).all(axis=0))


class RankedStrata:
    """The strata of a labelling, as sorted ranks in one ranking.

    The cost depends on the judged rows and the queues' frames, not on the list's length.
    """

    def __init__(self, ranking: Ranking, labelling: Labelling) -> None:
        strata = labelling.strata
        self._members = [
            ranking.get_sorted_ranks(s.members) for s in strata if s.members is not None
        ]
        self._judged_ranks = [
            [
                ranking.get_sorted_ranks(rows)
                for rows in (s.judged, s.true, s.sampled, s.sampled_true)
            ]
            for s in strata
        ]
        self._ranking, self._strata = ranking, strata
        self.total_counts = self.count_top_rows(np.array([len(ranking)]))

    def count_top_rows(self, n: Integers) -> StratumCounts:
        """Count each stratum's members and judgements among the best `n` rows, for each `n`."""
        members = [np.searchsorted(ranks, n, side="right") for ranks in self._members]
        members.append(n - sum(members))
        judged_counts = [
            [np.searchsorted(ranks, n, side="right") for ranks in s] for s in self._judged_ranks
        ]
        return StratumCounts(
            np.array(members, dtype=float), *np.array(judged_counts, dtype=float).swapaxes(0, 1)
        )

    def estimate_average_precision(self) -> float | None:
        """Return the weighted mean of the estimated precision at each true row of the sample.

        As in Yilmaz and Aslam's (2006) inferred AP, the row counts as one certain hit and only the
        others are estimated; otherwise it would inflate its own precision. Return None if the
        samples are too small or have no true row.
        """
        total_counts, total, weight_sum = self.total_counts, 0.0, 0.0
        if not total_counts.supported[0]:
            return None
        for index, stratum in enumerate(self._strata):
            is_census = total_counts.unjudged[index, 0] == 0
            steps = self._ranking.steps[stratum.true if is_census else stratum.sampled_true]
            steps = np.sort(steps[steps <= len(self._ranking)])
            top_counts, stratum_indicator = (
                self.count_top_rows(steps),
                np.eye(len(self._strata))[:, [index]],
            )
            other_sample_sizes = top_counts.sampled - stratum_indicator
            rate = np.where(
                other_sample_sizes > 0,
                divide_or_zero(top_counts.sampled_true - stratum_indicator, other_sample_sizes),
                divide_or_zero(
                    total_counts.sampled_true - stratum_indicator,
                    total_counts.sampled - stratum_indicator,
                ),
            )
            hits = np.clip(
                stratum_indicator + (top_counts.members - stratum_indicator) * rate,
                *_get_true_count_bounds(top_counts),
            ).sum(axis=0)
            weight = (
                1.0
                if is_census
                else total_counts.members[index, 0] / total_counts.sampled[index, 0]
            )
            total += weight * (hits / steps).sum()
            weight_sum += weight * len(steps)
        return float(total / weight_sum) if weight_sum else None


def estimate_precision(top_counts: StratumCounts) -> IntervalEstimate:
    """Estimate precision at each n, using for each stratum the sample within that n-best list."""
    hits, n = (
        _estimate_true_count(
            top_counts.sampled_true, top_counts, *_get_true_count_bounds(top_counts)
        ),
        top_counts.members.sum(axis=0),
    )
    return IntervalEstimate(
        value=np.where(top_counts.supported, hits.value / n, np.nan),
        low=np.where(top_counts.supported, hits.low / n, np.nan),
        high=np.where(top_counts.supported, hits.high / n, np.nan),
    )


def estimate_recall(
    top_counts: StratumCounts, total_counts: StratumCounts
) -> IntervalEstimate | None:
    """Estimate recall at each n, or return None if samples are too small or have no true row.

    The true rows above and below rank n are both scaled up with the weights of whole strata, so
    that recall never falls as n grows.
    """
    if not (total_counts.supported[0] and total_counts.true.any()):
        return None
    above = _estimate_true_count(
        top_counts.sampled_true, total_counts, *_get_true_count_bounds(top_counts)
    )
    min_counts, max_counts = (
        total - part
        for total, part in zip(
            _get_true_count_bounds(total_counts), _get_true_count_bounds(top_counts), strict=True
        )
    )
    below = _estimate_true_count(
        total_counts.sampled_true - top_counts.sampled_true, total_counts, min_counts, max_counts
    )
    value = above.value / (above.value + below.value)
    low = np.minimum(_compute_min_fraction(above, below), value)
    high = np.maximum(1 - _compute_min_fraction(below, above), value)
    exact = (above.low == above.high) & (below.low == below.high)
    return IntervalEstimate(value, np.where(exact, value, low), np.where(exact, value, high))


def _get_true_count_bounds(counts: StratumCounts) -> tuple[Floats, Floats]:
    """Return the number of true rows if every unjudged row were false, and if all were true."""
    return counts.true, counts.true + counts.unjudged


def _estimate_true_count(
    hits: Floats, base: StratumCounts, min_counts: Floats, max_counts: Floats
) -> IntervalEstimate:
    """Scale `hits` in the sample of `base` up to its members, and sum over the strata.

    Each stratum has Wilson's interval with the finite population correction, cut to what the known
    labels allow. The distances to the limits add in quadrature (Zou and Donner's MOVER, 2008).
    """
    proportion = divide_or_zero(hits, np.broadcast_to(base.sampled, hits.shape))
    spread = Z**2 * divide_or_zero(base.members - base.sampled, base.sampled * (base.members - 1))
    centre = (proportion + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * proportion * (1 - proportion) + spread**2 / 4) / (1 + spread)
    value, low, high = (
        np.clip(base.members * x, min_counts, max_counts)
        for x in (proportion, centre - margin, centre + margin)
    )
    total = value.sum(axis=0)
    down, up = (np.linalg.norm(limit - value, axis=0) for limit in (low, high))
    # The true count is a whole number.
    return IntervalEstimate(
        total, np.minimum(np.rint(total - down), total), np.maximum(np.rint(total + up), total)
    )


def _compute_min_fraction(part: IntervalEstimate, rest: IntervalEstimate) -> Floats:
    """The lower limit of part / (part + rest), from MOVER's limit for the ratio part / rest."""
    product = part.value * rest.value
    near = part.low * (2 * part.value - part.low)
    far = rest.high * (2 * rest.value - rest.high)
    return divide_or_zero(near, near + product + np.sqrt(np.maximum(product**2 - near * far, 0)))
