"""Lists in order of score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.stats.sampling_hashes import HashArray, derive_tie_breakers
from app.stats.signatures import Booleans, Floats, Integers


def select_n_best(scores: Floats, limit: int) -> Integers:
    """Return the indices of the `limit` (0: all) highest `scores`, in stable descending order."""
    if not 0 < limit < len(scores):
        return np.argsort(-scores, kind="stable")
    cutoff = np.partition(scores, -limit)[-limit]
    above = np.flatnonzero(scores > cutoff)
    tied = np.flatnonzero(scores == cutoff)[: limit - len(above)]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])


@dataclass(frozen=True, eq=False)
class Ranking:
    """A candidate list in one order, at 12 bytes a row. See `build_ranking`.

    `order` lists the rows, best first. The other arrays are indexed by row: `ranks` counts from 1,
    and `steps` is the last rank in the row's tie. A row that `restrict_rows` excluded has a rank
    and a step beyond the end of the list.
    """

    order: Integers
    ranks: Integers
    steps: Integers
    hashes: HashArray

    def __len__(self) -> int:
        return len(self.order)

    def restrict_rows(self, mask: Booleans) -> Ranking:
        """Return the ranking of the rows where `mask` is true. Rows keep their indices."""
        order = self.order[mask[self.order]]
        return _from_order(order, self.steps[order], self.hashes)

    def get_sorted_ranks(self, rows: Integers) -> Integers:
        """Return the ranks of `rows` in ascending order, without those of excluded rows."""
        ranks = np.sort(self.ranks[rows])
        return ranks[: np.searchsorted(ranks, len(self), side="right")]


def _from_order(order: Integers, keys: Floats | Integers, hashes: HashArray) -> Ranking:
    """Build a ranking from `order`. Adjacent rows tie if their `keys` are equal."""
    ends = np.append(np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(order))
    ranks, steps = np.full((2, len(hashes)), len(order) + 1, dtype=np.int32)
    ranks[order] = np.arange(1, len(order) + 1)
    steps[order] = np.repeat(ends, np.diff(ends, prepend=0))
    return Ranking(order.astype(np.int32), ranks, steps, hashes)


def build_ranking(scores: Floats, hashes: HashArray) -> Ranking:
    """Rank rows by descending `scores`. `hashes` break ties, so the input order does not matter."""
    shuffled = np.argsort(derive_tie_breakers(hashes))
    order = shuffled[select_n_best(scores[shuffled], 0)]
    return _from_order(order, scores[order], hashes)


def rank_frequent_first(ranking: Ranking, frequencies: Integers, threshold: int) -> Ranking:
    """Apply Krenn's (2000) first strategy: rows with f ≥ `threshold` first, in `ranking` order.

    The rarer rows follow, so that recall and average precision cover the same list as before.
    """
    is_rare = frequencies[ranking.order] < threshold
    order = np.concatenate([ranking.order[~is_rare], ranking.order[is_rare]])
    steps = ranking.steps[order]
    return _from_order(
        order, np.where(frequencies[order] < threshold, -steps, steps), ranking.hashes
    )


def merge_rankings(rankings: Sequence[Ranking]) -> Ranking:
    """Apply Krenn's second strategy to rankings of the same rows by a measure and by frequency.

    Rows are ordered by their best rank, so each union of n-best lists is a prefix.
    """
    first = rankings[0]
    best_ranks = np.minimum.reduce([ranking.ranks for ranking in rankings])
    order = first.order[np.argsort(best_ranks[first.order], kind="stable")]
    return _from_order(order, best_ranks[order], first.hashes)
