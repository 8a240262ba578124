"""Creates gold standards, lists and experiments through the use cases that the pages call."""

import argparse
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from app.annotation.evaluation import experiments
from app.annotation.evaluation.findings import ExperimentFindings
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.gold import import_export, imports, lists, standards
from app.gold.table_parsing import TableFile
from app.runtime.settings import Settings
from app.worker.runners import run_job


class ExperimentRunner:
    """Parses the command line and runs experiments in `FIRTHIAN_HOME`, where they remain."""

    def __init__(self, description: str | None, parts: Sequence[str] = ()) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path)
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
        arguments = parser.parse_args()
        self.data_directory, self.selected_parts = arguments.data, arguments.only
        self.app_context = AppContext(Settings())

    def ensure_gold_standard(self, name: str, **settings: Any) -> str:
        """Create the gold standard `name` with `settings` unless it exists, and return `name`."""
        if name not in [
            gold.name for gold in standards.list_gold(self.app_context, OPERATOR).items
        ]:
            standards.create_gold(
                self.app_context, OPERATOR, standards.NewGold(name=name, **settings)
            )
        return name

    def import_syntagnet(self) -> tuple[str, pl.DataFrame]:
        """Import SyntagNet as an undirected gold standard, closed for its headwords.

        Return its name and its pairs.
        """
        pairs = pl.read_csv(
            self.data_directory / "gold" / "syntagnet.tsv", separator="\t", quote_char=None
        )
        gold = self.ensure_gold_standard("SyntagNet")
        imports.import_judgements(
            self.app_context,
            OPERATOR,
            gold,
            _to_table_file(pairs),
            import_export.GoldImportOptions(),
        )
        return gold, pairs

    def import_table(self, name: str, rows: pl.DataFrame, gold: str, *labels: str) -> int:
        """Import `rows` as a list, with `labels` columns as Krenn's judgements; return its id."""
        options = lists.TableImportOptions(
            name=name, gold=gold, labels=labels, annotator="Brigitte Krenn"
        )
        return lists.import_list(self.app_context, OPERATOR, _to_table_file(rows), options).id

    def run_experiment(self, name: str, gold: str, **design: Any) -> ExperimentFindings:
        """Create an experiment with `design`, run its job in-process, and return the results."""
        new_experiment = experiments.NewExperiment(name=name, gold=gold, **design)
        experiment = experiments.create_experiment(self.app_context, OPERATOR, new_experiment)
        run_job(self.app_context, experiment.job_id)
        return experiments.get_experiment_report(
            self.app_context, OPERATOR, experiment.id, experiments.ExperimentQuery()
        ).findings


def _to_table_file(rows: pl.DataFrame) -> TableFile:
    return TableFile("table.csv", io.BytesIO(rows.write_csv().encode()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, with three decimals for floats and a dash for None."""

    def format_cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}"
        return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)

    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(format_cell, row)), "|")
    print(flush=True)
