"""The orders in which annotators are given candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.stats.ranking import Ranking
from app.stats.sampling_hashes import HashArray
from app.stats.signatures import Integers


@dataclass(frozen=True, eq=False)
class ServingOrder:
    """A list's `rows` in the order in which annotators get them.

    With `hashes` (of the whole list), the rows are in order of hash, so any prefix is a random
    sample of them. Without, a prefix is a census of itself and says nothing about the rest.
    """

    rows: Integers
    hashes: HashArray | None

    def get_next_rows(self, excluded_rows: Integers, count: int) -> Integers:
        """Return the first `count` rows not in `excluded_rows`, at a length-independent cost."""
        head = self.rows[: len(excluded_rows) + count]
        return head[~np.isin(head, excluded_rows)][:count]


def build_random_order(hashes: HashArray, frame: Integers | None = None) -> ServingOrder:
    """Return the rows in `frame` (default: all) in order of hash, a growing random sample.

    `frame` must be chosen without regard to the labels of its rows.
    """
    rows = np.arange(len(hashes)) if frame is None else np.unique(frame)
    return ServingOrder(rows[np.argsort(hashes[rows], kind="stable")], hashes)


def build_pooled_order(rankings: Sequence[Ranking], depth: int) -> ServingOrder:
    """Return the union of each ranking's best `depth` rows, in random order."""
    pooled_rows = np.concatenate([ranking.order[:depth] for ranking in rankings])
    return build_random_order(rankings[0].hashes, pooled_rows)


def build_ranked_order(ranking: Ranking) -> ServingOrder:
    """Return the rows of `ranking`, best first."""
    return ServingOrder(ranking.order, None)
