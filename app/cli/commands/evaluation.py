"""The command that evaluates measures on a labelled table."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import FormatOption, print_result
lazy from app.annotation.evaluation.table_evaluation import TableEvaluationQuery, evaluate_table
lazy from app.gold.table_parsing import TableFile

commands = typer.Typer()


@commands.command("evaluate")
def print_table_evaluation(
    table: Annotated[Path, typer.Argument(help="With the columns l1, l2, f, f1, f2 and N.")],
    gold: Annotated[str, typer.Option(help="The column that marks true collocations.")],
    encoding: Annotated[str | None, typer.Option(help="Detected unless given.")] = None,
    form: FormatOption = "table",
) -> None:
    """Give each measure's average precision on a table of candidates."""

    with table.open("rb") as file:
        query = TableEvaluationQuery.from_optional(gold=gold, encoding=encoding)
        result = evaluate_table(TableFile(table.name, file), query)
    metric_columns = ["average_precision", "mean_average_precision", "baseline"]
    print_result(result, form, {"measure": "left"} | dict.fromkeys(metric_columns, "right"))
