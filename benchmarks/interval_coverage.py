"""Coverage of the 95% intervals: `python -m benchmarks.interval_coverage DATA_DIRECTORY`.

Simulated annotators answer from Brigitte Krenn's labels of 5,102 German PP-verb candidates. Each
trial draws new sampling hashes.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from app.stats.curves import evaluate_ranking
from app.stats.estimation import IntervalEstimate
from app.stats.labelling import Labelling, build_labelling
from app.stats.measures import compute_scores
from app.stats.queues import build_pooled_order, build_random_order, build_ranked_order
from app.stats.ranking import Ranking, build_ranking
from app.stats.signatures import Booleans, Floats, Integers, Signatures

MEASURES = ("log_likelihood", "frequency", "mi", "t_score", "delta_p")
POOL_DEPTH = 500
SKIP_RATE = 0.03


@dataclass(frozen=True)
class SamplingDesign:
    """The number of judgements from each source. `picked` takes only true rows, the worst case."""

    picked: int = 0
    ranking: int = 0
    pooled: int = 0
    random: int = 0
    skips: bool = False


DESIGNS = {
    "Random, 200": SamplingDesign(random=200),
    "Random, 1,000": SamplingDesign(random=1000),
    "Pooled, 200": SamplingDesign(pooled=200),
    "Pooled, 700": SamplingDesign(pooled=700),
    "Ranking, 500": SamplingDesign(ranking=500),
    "Ranking, 500, with skips": SamplingDesign(ranking=500, skips=True),
    "Ranking, 300; random, 500": SamplingDesign(ranking=300, random=500),
    "Pooled, 400; random, 400": SamplingDesign(pooled=400, random=400),
    "Picked, 150; random, 500": SamplingDesign(picked=150, random=500),
    "All four, 900, with skips": SamplingDesign(100, 200, 300, 300, skips=True),
    "Picked, 300": SamplingDesign(picked=300),
}


def read_krenn_table(data_directory: Path) -> tuple[pl.DataFrame, Signatures, Integers]:
    """Return Krenn's table, its signatures, and each row's headword index."""
    table = pl.read_csv(
        data_directory / "gold" / "krenn_pp_verb.ds",
        separator="\t",
        quote_char=None,
        infer_schema_length=None,
    )
    signatures = Signatures(*(table[name].to_numpy() for name in ("f", "f1", "f2", "N")))
    return table, signatures, table["l1"].rank("dense").to_numpy() - 1


def simulate_judgements(
    design: SamplingDesign,
    rankings: list[Ranking],
    headwords: Integers,
    truth: Booleans,
    rng: np.random.Generator,
) -> Labelling:
    """Return the labelling that results from judging rows by `design`, with labels from `truth`."""
    served_rows = rng.choice(np.flatnonzero(truth), design.picked, replace=False)
    plan = [
        (build_ranked_order(rankings[0]), design.ranking),
        (build_pooled_order(rankings, POOL_DEPTH), design.pooled),
        (build_random_order(rankings[0].hashes), design.random),
    ]
    for queue, count in plan:
        served_rows = np.concatenate([served_rows, queue.get_next_rows(served_rows, count)])
    is_skipped = rng.random(len(served_rows)) < SKIP_RATE * design.skips
    judged_rows, used_queues = served_rows[~is_skipped], [queue for queue, count in plan if count]
    return build_labelling(
        headwords, judged_rows, truth[judged_rows], used_queues, served_rows[is_skipped]
    )


def simulate_coverage(
    data_directory: Path, design: SamplingDesign, trial_count: int, seed: int
) -> dict[str, float]:
    """Return the mean coverage, interval width and AP error of `design`, by figure name.

    Means are over all trials, measures and points. Exact points do not count towards coverage.
    """
    table, signatures, headwords = read_krenn_table(data_directory)
    truth = table["b.TP"].to_numpy() == 1
    scores = [compute_scores(name, signatures) for name in MEASURES]
    full_labelling = build_labelling(headwords, np.arange(len(truth)), truth)
    rng = np.random.default_rng(seed)
    observations: dict[str, list[float]] = defaultdict(list)

    def record_coverage(
        name: str, interval: IntervalEstimate, actual: Floats, point_mask: Booleans
    ) -> None:
        is_covered = (interval.low - 1e-9 <= actual) & (actual <= interval.high + 1e-9)
        observations[f"{name} coverage"].extend(is_covered[point_mask])
        observations[f"{name} width"].extend((interval.high - interval.low)[point_mask])

    for _ in range(trial_count):
        hashes = rng.integers(2**64, size=len(truth), dtype=np.uint64)
        rankings = [build_ranking(column, hashes) for column in scores]
        labelling = simulate_judgements(design, rankings, headwords, truth, rng)
        for ranking in rankings:
            result = evaluate_ranking(ranking, labelling)
            curve, true_counts = result.curve, np.cumsum(truth[ranking.order])[result.curve.n - 1]
            is_exact = curve.judged_share == 1
            has_interval = ~is_exact & ~np.isnan(curve.precision.value)
            observations["exact"].extend(is_exact)
            observations["with a band"].extend(has_interval)
            record_coverage("precision", curve.precision, true_counts / curve.n, has_interval)
            if curve.recall is not None:
                record_coverage(
                    "recall", curve.recall, true_counts / truth.sum(), curve.n < len(truth)
                )
            if result.average_precision is not None:
                actual = evaluate_ranking(ranking, full_labelling).average_precision
                observations["AP bias"].append(result.average_precision - actual)
                observations["AP error"].append(abs(result.average_precision - actual))
    return {name: float(np.mean(values)) for name, values in observations.items() if values}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2000)
    arguments = parser.parse_args()
    columns = {
        "exact": ".0%",
        "with a band": ".0%",
        "precision coverage": ".1%",
        "precision width": ".2f",
        "recall coverage": ".1%",
        "recall width": ".2f",
        "AP bias": "+.3f",
        "AP error": ".3f",
    }
    print("| Judgements |", " | ".join(name[0].upper() + name[1:] for name in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, design in DESIGNS.items():
        means = simulate_coverage(arguments.data, design, arguments.trials, arguments.seed)
        cells = (format(means[key], spec) if key in means else "–" for key, spec in columns.items())
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
