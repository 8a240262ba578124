"""Krenn's (2000) and Bartsch & Evert's (2014) designs.

    python -m benchmarks.papers DATA_DIRECTORY

It needs the corpora de-bundestag, en-oanc and en-eltec.
"""

from app.annotation.evaluation.designs import PRESETS
from app.annotation.evaluation.findings import ExperimentFindings
from benchmarks.experiment_setup import ExperimentRunner, print_table
from benchmarks.interval_coverage import read_krenn_table


def print_figures(findings: ExperimentFindings, measures: list[str], attribute_name: str) -> None:
    """Print each list's coverage, and the `attribute_name` of its result for each of `measures`."""
    values = {
        (result.source, result.measure): getattr(result, attribute_name)
        for result in findings.outcomes
    }
    print(findings.summary, end="\n\n")
    print_table(
        ["List", "Candidates", "Judged", "Coverage", "Baseline", *measures],
        [
            [result.source.name, result.candidates, result.judged, result.coverage, result.baseline]
            + [values.get((source, measure)) for measure in measures]
            for source, result in enumerate(findings.coverage)
        ],
    )


def print_n_best_table(findings: ExperimentFindings) -> None:
    print_table(
        ["List", "n", *findings.n_best[0].true, "χ², all", "χ², two best", "Paired p"],
        [
            [
                findings.coverage[row.source].source.name,
                row.n,
                *row.true.values(),
                row.chi_squared,
                row.best_chi_squared,
                row.paired_p,
            ]
            for row in findings.n_best
        ],
    )


def main() -> None:
    runner = ExperimentRunner(__doc__, ["table", "bundestag", "english"])
    gold = runner.ensure_gold_standard("Krenn", scheme="krenn", directed=True)
    rows = read_krenn_table(runner.data_directory)[0]
    list_id = runner.import_table("Krenn", rows, gold, "b.fvg=support verb", "b.figur=figurative")
    measures = [*PRESETS["krenn"]["measures"], "t_score", "delta_p"]
    if "table" in runner.selected_parts:
        for label in (None, "support verb", "figurative"):
            design = {"preset": "krenn", "lists": [list_id], "thresholds": [30], "label": label}
            name = f"Krenn {label or 'any class'}"
            print_n_best_table(runner.run_experiment(name, gold, **design))
            results = runner.run_experiment(name, gold, **design, measures=measures)
            print_figures(results, measures, "reachable_average_precision")
    if "bundestag" in runner.selected_parts:
        results = runner.run_experiment(
            "Krenn on de-bundestag",
            gold,
            preset="krenn",
            corpora=["de-bundestag"],
            contexts=["pp_verb_sentence", "pp_verb"],
            measures=measures,
            n_best=[500],
        )
        print_figures(results, measures, "reachable_average_precision")
        print_n_best_table(results)
    if "english" in runner.selected_parts:
        measures = [*PRESETS["bartsch_evert"]["measures"], "delta_p"]
        results = runner.run_experiment(
            "Bartsch and Evert",
            runner.import_syntagnet()[0],
            preset="bartsch_evert",
            corpora=["en-oanc", "en-eltec"],
            measures=measures,
            node_pos="NOUN",
        )
        print_figures(results, measures, "average_precision")


if __name__ == "__main__":
    main()
