"""The learned ranker on Krenn's table: `python -m benchmarks.ranker DATA_DIRECTORY`.

The rows whose verb has an even CRC-32 served to choose the ranker's configuration. The others
did not, and are reported beside the whole table. Each seed draws new hashes, and so new folds.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from app.corpora.catalog import DEFAULT_MEASURE
from app.stats.learning.features import extract_table_features
from app.stats.learning.ranker import train_cross_fitted, train_single_ranker
from app.stats.measures import MEASURES, compute_scores
from app.stats.sampling_hashes import HashArray
from app.stats.signatures import Booleans, Floats
from benchmarks.interval_coverage import read_krenn_table

BUDGETS = (0, 10, 20, 50, 100, 300, 1000)

ResultRows = Iterator[tuple[str, list[float]]]


def has_odd_checksum(words: Iterable[str]) -> Booleans:
    """Return a mask of the `words` with an odd CRC-32, which form the held-out half."""
    return np.array([zlib.crc32(word.encode()) % 2 == 1 for word in words])


def draw_hashes(seed: int, size: int) -> HashArray:
    return np.random.default_rng(seed).integers(0, 2**64, size, dtype=np.uint64)


def print_means(columns: list[str], result_rows: Iterable[tuple[str, list[float]]]) -> None:
    """Print a Markdown table with the mean of the `result_rows` of each name."""
    by_name = defaultdict(list)
    for name, values in result_rows:
        by_name[name].append(values)
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name, values in by_name.items():
        cells = (f"{x:,.0f}" if x >= 100 else f"{x:.3f}" for x in np.mean(values, axis=0))
        print(f"| {name} |", " | ".join(cells), "|")
    print(flush=True)


class KrennDataset:
    def __init__(self, data_directory: Path, measure: str) -> None:
        self.table, signatures, _ = read_krenn_table(data_directory)
        nodes, verbs = self.table["l1"].to_list(), self.table["l2"].to_list()
        self.features = extract_table_features(signatures, nodes, verbs)
        self.scores = {name: compute_scores(name, signatures) for name in MEASURES}
        self.truth = self.table["b.TP"].to_numpy() > 0
        self.all_rows, self.is_held_out, self.measure = (
            np.arange(len(verbs)),
            has_odd_checksum(verbs),
            measure,
        )

    def compare_with_best_measure(
        self, truth: Booleans, probabilities: Floats, row_mask: Booleans
    ) -> list[float]:
        """Return `probabilities`' and the best measure's AP on `row_mask` and its held-out half."""
        figures = []
        for rows in (row_mask, row_mask & self.is_held_out):
            best_measure_ap = max(
                average_precision_score(truth[rows], scores[rows])
                for scores in self.scores.values()
            )
            figures += [average_precision_score(truth[rows], probabilities[rows]), best_measure_ap]
        return figures

    def iter_precision_results(self, seed: int) -> ResultRows:
        """Yield the name and AP figures of each cross-validated task and each judgement budget."""
        hashes, all_mask = draw_hashes(seed, len(self.all_rows)), self.all_rows >= 0
        verbs = draw_hashes(seed, len(self.all_rows))[self.features.roles["collocate"].codes]
        for name, truth, groups in (
            ("All collocations", self.truth, hashes),
            ("Support-verb constructions", self.table["b.fvg"].to_numpy() > 0, hashes),
            ("Figurative expressions", self.table["b.figur"].to_numpy() > 0, hashes),
            ("All, verbs held out", self.truth, verbs),
            ("Shuffled labels", np.random.default_rng(seed).permutation(self.truth), hashes),
        ):
            learned = train_cross_fitted(
                self.features, hashes, self.all_rows, truth, self.measure, groups
            )
            probabilities = learned.predict_probabilities(self.features, groups)
            yield name, self.compare_with_best_measure(truth, probabilities, all_mask)
            if name == "All collocations":
                errors = [
                    compute_calibration_error(truth[rows_mask], probabilities[rows_mask])
                    for rows_mask in (all_mask, self.is_held_out)
                ]
                yield "Calibration error", [errors[0], np.nan, errors[1], np.nan]
        for budget in BUDGETS:
            rows = np.argsort(hashes)[:budget]
            ranker = train_single_ranker(
                self.features, hashes, rows, self.truth[rows], self.measure
            )
            probabilities = ranker.predict_probabilities(self.features, self.all_rows)
            is_unjudged = ~np.isin(self.all_rows, rows)
            yield (
                f"{budget:,} random judgements",
                self.compare_with_best_measure(self.truth, probabilities, is_unjudged),
            )


def compute_calibration_error(truth: Booleans, probabilities: Floats) -> float:
    """Return the expected calibration error of `probabilities`, in ten bins of equal width."""
    return np.abs(np.bincount((probabilities * 10).astype(int), probabilities - truth)).sum() / len(
        truth
    )


def build_argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--measure", default=DEFAULT_MEASURE, help="the measure to start from")
    return parser


def main() -> None:
    options = build_argument_parser(__doc__).parse_args()
    krenn = KrennDataset(options.data, options.measure)
    print_means(
        ["Average precision", "Learned", "Best measure", "Untouched half: learned", "Best measure"],
        (row for seed in range(options.seeds) for row in krenn.iter_precision_results(seed)),
    )


if __name__ == "__main__":
    main()
