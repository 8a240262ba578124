"""Active learning: the next rows to judge, and an estimate of the true rows that remain."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from app.runtime.errors import InvalidInputError
from app.stats.queues import ServingOrder
from app.stats.signatures import Booleans, Integers

RANDOM_FRACTION = 0.05
GRID_SIZE = 2000


@dataclass(frozen=True, eq=False)
class ServingBatch:
    """Rows in serving order. `drawn` marks random ones, and must be stored with the judgement."""

    rows: Integers
    drawn: Booleans


def select_next_batch(
    ranked_order: ServingOrder,
    random_order: ServingOrder,
    excluded_rows: Integers,
    count: int,
    random_fraction: float = RANDOM_FRACTION,
) -> ServingBatch:
    """Return the next `count` rows of `ranked_order`, `random_fraction` from `random_order`.

    Random draws are spaced by the number of `excluded_rows`, so the fraction holds for batches of
    any size.
    """
    if not 0 <= random_fraction <= 1:
        raise InvalidInputError(
            f"The random share is {random_fraction}. Choose a number from 0 to 1."
        )
    excluded_rows = np.unique(np.asarray(excluded_rows, dtype=np.intp))
    count = min(count, len(random_order.rows) - len(excluded_rows))
    drawn = (
        np.diff(np.floor((len(excluded_rows) + np.arange(count + 1)) * random_fraction + 1e-9)) > 0
    )
    sources = [
        iter(queue.get_next_rows(excluded_rows, count).tolist())
        for queue in (ranked_order, random_order)
    ]
    rows: list[int] = []
    for is_random in drawn.tolist():
        rows.append(next(row for row in sources[is_random] if row not in rows))
    return ServingBatch(np.array(rows, dtype=np.intp), drawn)


@dataclass(frozen=True)
class RemainingEstimate:
    """The number of true candidates among the unjudged, with its 95% interval."""

    estimate: int
    low: int
    high: int


def estimate_remaining(size: int, labels: Booleans, drawn: Booleans) -> RemainingEstimate | None:
    """Estimate the true rows among the unjudged of a list of `size` rows.

    `labels` are the judgements, oldest first, and `drawn` marks the random draws. Return None if
    there is none.

    A random draw is uniform over the rows then unjudged. If R true rows remain now, it was true
    with probability (R + true rows found from then on) / (rows then unjudged). The product over the
    draws is R's likelihood, whatever chose the other rows, and does not depend on the model. Under
    Jeffreys' prior, the result is R's median and its central interval.
    """
    labels, draw_indices = np.asarray(labels, dtype=np.bool_), np.flatnonzero(drawn)
    unjudged = size - len(labels)
    if not unjudged:
        return RemainingEstimate(0, 0, 0)
    if not len(draw_indices):
        return None
    # Whole numbers, closest together near 0 and `unjudged`, where the prior is steepest.
    grid = np.unique(np.rint(unjudged * np.sin(np.linspace(0, np.pi / 2, GRID_SIZE)) ** 2))
    edges = np.concatenate([[0], (grid[1:] + grid[:-1]) / 2, [unjudged]])
    log_posterior = np.log(np.diff(np.arcsin(np.sqrt(edges / unjudged))))
    later_true_counts = np.cumsum(labels[::-1])[::-1]
    for draw_index in draw_indices:
        true_counts = grid + later_true_counts[draw_index]
        log_posterior += np.log(
            true_counts if labels[draw_index] else size - draw_index - true_counts
        )
    cumulative = np.cumsum(special.softmax(log_posterior))
    estimate, low, high = (
        grid[np.searchsorted(cumulative, [0.5, 0.025, 0.975])].astype(int).tolist()
    )
    return RemainingEstimate(estimate, low if labels[draw_indices].any() else 0, high)
