"""Which measure should be the default? `python -m benchmarks.default_measure DATA_DIRECTORY`

It needs the corpus en-oanc. A sketch ranks within one headword, so the figure is the mean average
precision per headword. Headwords with an even CRC-32 choose the measure; the others test it.
"""

from collections.abc import Iterator
from statistics import mean
from zlib import crc32

import polars as pl

from app.annotation.evaluation.findings import ExperimentFindings
from app.corpora.catalog import DEFAULT_MEASURE
from app.stats.measures import MEASURES
from benchmarks.experiment_setup import ExperimentRunner, print_table
from benchmarks.interval_coverage import read_krenn_table

# The relations in which SyntagNet has pairs, with the word classes of head and dependent.
RELATIONS = {
    "object": ("VERB", "NOUN"),
    "subject": ("VERB", "NOUN"),
    "pp_verb": ("VERB", "NOUN"),
    "noun_modifier": ("NOUN", "NOUN"),
    "pp_noun": ("NOUN", "NOUN"),
    "and_or": ("NOUN", "NOUN"),
}
EXPERIMENT_DESIGN = {"measures": list(MEASURES), "thresholds": [3], "n_best": [100]}


def select_half(words: pl.Series, half: int) -> list[str]:
    """Return the distinct `words` whose CRC-32 has the parity `half` (0 or 1)."""
    return [word for word in words.unique() if crc32(word.encode()) % 2 == half]


def select_headwords(pairs: pl.DataFrame, pos: str, half: int) -> list[str]:
    """Return the words of `pairs` with part of speech `pos` whose CRC-32 has the parity `half`."""
    return select_half(
        pairs.filter(pos1=pos)["word1"].append(pairs.filter(pos2=pos)["word2"]), half
    )


def iter_window_results(
    runner: ExperimentRunner, half: int
) -> Iterator[tuple[str, ExperimentFindings]]:
    """Yield the name and results of an L5R5 experiment for verbs and one for nouns.

    Every word can be a collocate, as in the list that a user gets.
    """
    gold, pairs = runner.import_syntagnet()
    for pos in ("VERB", "NOUN"):
        yield (
            f"L5R5, {pos}",
            runner.run_experiment(
                f"L5R5 {pos} {half}",
                gold,
                corpora=["en-oanc"],
                contexts=["L5R5"],
                headwords=select_headwords(pairs, pos, half),
                node_pos=pos,
                **EXPERIMENT_DESIGN,
            ),
        )


def iter_relation_results(
    runner: ExperimentRunner, half: int
) -> Iterator[tuple[str, ExperimentFindings]]:
    """Yield an experiment's name and results for each relation and slot, then Krenn's table."""
    gold, pairs = runner.import_syntagnet()
    for relation, (head, dependent) in RELATIONS.items():
        pos_by_slot = {"head": (head, dependent), "dependent": (dependent, head)}
        for slot, (node_pos, collocate_pos) in list(pos_by_slot.items())[
            : 1 if relation == "and_or" else 2
        ]:
            yield (
                f"{relation}, {slot}",
                runner.run_experiment(
                    f"{relation} {slot} {half}",
                    gold,
                    corpora=["en-oanc"],
                    contexts=[relation],
                    headwords=select_headwords(pairs, node_pos, half),
                    node_pos=node_pos,
                    collocate_pos=[collocate_pos],
                    node_slot=slot,
                    **EXPERIMENT_DESIGN,
                ),
            )
    table = read_krenn_table(runner.data_directory)[0].select(
        "l1", "l2", "f", "f1", "f2", "N", "b.TP"
    )
    swapped_table = table.rename({"l1": "l2", "l2": "l1", "f1": "f2", "f2": "f1"})
    for slot, rows in {"head": swapped_table, "dependent": table}.items():
        name = runner.ensure_gold_standard(f"Krenn {slot} {half}", directed=True)
        rows = rows.filter(pl.col("l1").is_in(select_half(rows["l1"], half)))
        list_id = runner.import_table(name, rows, name, "b.TP")
        yield (
            f"Krenn, {slot}",
            runner.run_experiment(name, name, lists=[list_id], **EXPERIMENT_DESIGN),
        )


def main() -> None:
    runner = ExperimentRunner(__doc__)
    selection_scores, test_scores = (
        {
            task: {result.measure: result.mean_average_precision for result in findings.outcomes}
            for tasks in (iter_relation_results, iter_window_results)
            for task, findings in tasks(runner, split)
        }
        for split in (0, 1)
    )

    def compute_means(split: dict[str, dict[str, float]], measure: str) -> list[float]:
        """Return the mean of both context types, equally weighted; of relations; and of windows."""
        context_means = [
            mean(result[measure] for task, result in split.items() if ("L5R5" in task) == is_window)
            for is_window in (False, True)
        ]
        return [mean(context_means), *context_means]

    ranked = sorted(MEASURES, key=lambda measure: -compute_means(selection_scores, measure)[0])
    print_table(
        ["Measure", "Choosing half", "Testing half", "Its relations", "Its windows"],
        [
            [
                f"`{name}`",
                compute_means(selection_scores, name)[0],
                *compute_means(test_scores, name),
            ]
            for name in ranked
        ],
    )
    displayed_measures = list(
        dict.fromkeys([DEFAULT_MEASURE, "log_dice", "t_score", "delta_p", "delta_p_reverse"])
    )
    print_table(
        ["Testing half", *displayed_measures],
        [
            [task, *(figures[name] for name in displayed_measures)]
            for task, figures in test_scores.items()
        ],
    )


if __name__ == "__main__":
    main()
