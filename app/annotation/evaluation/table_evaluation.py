"""Evaluates every measure on a labelled table, without storing anything."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field

from app.core.results import QueryModel, TabularResult, Text
from app.corpora.catalog import DEFAULT_MEASURE
from app.counting.measures import MEASURE_CATALOGUE
from app.gold.rankings import CandidateTable, RankingSpec
from app.gold.schemes import SCHEMES
from app.gold.table_parsing import TableFile, open_table_file, read_labels, read_signatures
from app.ranker.candidate_features import build_table_features
from app.ranker.training import compute_cross_validated_scores
from app.runtime.errors import InvalidInputError
from app.stats.curves import evaluate_ranking
from app.stats.labelling import build_labelling


class TableEvaluationQuery(QueryModel):
    gold: Text = Field(description="The column that says whether a row is a true collocation.")
    encoding: Text | None = None


class TableEvaluation(TabularResult):
    """Rows with an empty label are left out. `learned` is cross-validated."""

    table: str
    gold: str
    candidates: int
    judged: int
    true: int
    baseline: float
    average_precision: dict[str, float]
    mean_average_precision: dict[str, float | None] = Field(
        description="Per node with true and false pairs."
    )

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        origin = self.model_dump(exclude={"average_precision", "mean_average_precision"})
        for name, value in sorted(self.average_precision.items(), key=lambda item: -item[1]):
            mean = self.mean_average_precision[name]
            figures = {"average_precision": value, "mean_average_precision": mean}
            yield {"measure": name} | figures | origin


def evaluate_table(table_file: TableFile, query: TableEvaluationQuery) -> TableEvaluation:
    """Return each measure's average precision on `table_file`, labelled by column `query.gold`."""
    with open_table_file(table_file, query.encoding, query.gold) as table:
        frame = read_signatures(table)
        labels = read_labels(table, [f"{query.gold}=true"], SCHEMES["true_false"])
    truth = (labels.drop_nulls() == "true").to_numpy()
    if not truth.any():
        raise InvalidInputError(
            f"No row of {table_file.name} is marked true in the column {query.gold!r}."
        )
    full_table, rows = CandidateTable(frame, len(frame)), labels.is_not_null().arg_true().to_numpy()
    judged_table, grouped_features = (
        full_table.take_rows(rows),
        build_table_features(full_table, None).take_rows(rows),
    )
    judged_table = judged_table.with_learned_scores(
        {
            "learned": compute_cross_validated_scores(
                judged_table, grouped_features, truth, DEFAULT_MEASURE
            )
        }
    )
    labelling = build_labelling(judged_table.headwords, np.arange(len(judged_table)), truth)
    evaluations = {
        name: evaluate_ranking(judged_table.compute_ranking(RankingSpec(name)), labelling)
        for name in MEASURE_CATALOGUE
    }
    return TableEvaluation(
        table=table_file.name,
        gold=query.gold,
        candidates=len(frame),
        judged=len(judged_table),
        true=truth.sum(),
        baseline=truth.mean(),
        average_precision={
            name: evaluation.average_precision for name, evaluation in evaluations.items()
        },
        mean_average_precision={
            name: evaluation.mean_average_precision for name, evaluation in evaluations.items()
        },
    )
