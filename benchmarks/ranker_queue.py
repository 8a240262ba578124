"""The active queue on Krenn's table, from no judgements: `python -m benchmarks.ranker_queue DATA`.

The untouched half's figure counts only the decisions and the collocations of that half.
"""

import numpy as np

from app.stats.learning.active import estimate_remaining, select_next_batch
from app.stats.learning.ranker import train_single_ranker
from app.stats.queues import build_random_order, build_ranked_order
from app.stats.ranking import build_ranking
from benchmarks.ranker import (
    KrennDataset,
    ResultRows,
    build_argument_parser,
    draw_hashes,
    print_means,
)

BATCH_SIZE = 20
TARGET_RECALL = 0.8
CHECKPOINTS = (100, 300, 600)


def simulate_active_queue(krenn: KrennDataset, seed: int, estimates: list) -> ResultRows:
    """Yield the decisions needed for `TARGET_RECALL` by the active queue and by fixed rankings.

    Retrains after every `BATCH_SIZE` decisions, and appends to `estimates` at each checkpoint.
    """
    truth, all_rows, halves = krenn.truth, krenn.all_rows, (krenn.all_rows >= 0, krenn.is_held_out)
    hashes = draw_hashes(seed, len(all_rows))
    queue, judged_rows, is_random_draw = build_random_order(hashes), all_rows[:0], truth[:0]
    while any(
        (truth & half)[judged_rows].sum() < TARGET_RECALL * truth[half].sum() for half in halves
    ):
        ranker = train_single_ranker(
            krenn.features, hashes, judged_rows, truth[judged_rows], krenn.measure
        )
        probabilities = ranker.predict_probabilities(krenn.features, all_rows)
        if len(judged_rows) in CHECKPOINTS:
            remaining_estimate, actual = (
                estimate_remaining(len(all_rows), truth[judged_rows], is_random_draw),
                np.delete(truth, judged_rows).sum(),
            )
            figures = [
                actual,
                np.delete(probabilities, judged_rows).sum(),
                remaining_estimate.low,
                remaining_estimate.high,
            ]
            estimates.append(
                (
                    str(len(judged_rows)),
                    [*figures, remaining_estimate.low <= actual <= remaining_estimate.high],
                )
            )
        batch = select_next_batch(
            build_ranked_order(build_ranking(probabilities, hashes)), queue, judged_rows, BATCH_SIZE
        )
        judged_rows, is_random_draw = (
            np.append(judged_rows, batch.rows),
            np.append(is_random_draw, batch.drawn),
        )

    def count_decisions_needed(order: np.ndarray) -> list[int]:
        return [
            np.searchsorted(np.cumsum(truth[order[half[order]]]), TARGET_RECALL * truth[half].sum())
            + 1
            for half in halves
        ]

    measure_counts = {
        name: count_decisions_needed(build_ranking(scores, hashes).order)
        for name, scores in krenn.scores.items()
    }
    yield "Active queue", count_decisions_needed(judged_rows)
    yield "Best measure's list", np.min(list(measure_counts.values()), axis=0)
    yield "Log-likelihood's list", measure_counts["log_likelihood"]


def main() -> None:
    options, estimates = build_argument_parser(__doc__).parse_args(), []
    krenn = KrennDataset(options.data, options.measure)
    print_means(
        ["Decisions to find 80%", "Whole table", "Untouched half"],
        (
            row
            for seed in range(options.seeds)
            for row in simulate_active_queue(krenn, seed, estimates)
        ),
    )
    print_means(
        ["Decisions", "Remaining", "Expected", "Interval from", "to", "Share that held"], estimates
    )


if __name__ == "__main__":
    main()
