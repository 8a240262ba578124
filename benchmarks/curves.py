"""Annotating a large list, over REST: `python -m benchmarks.curves DATA_DIRECTORY`.

The list is Krenn's table, resampled and jittered to a million candidates. Each refresh follows a
new judgement. Firthian's time includes reading that judgement, the bands and the JSON. pandas and
scikit-learn start with the scores and the labels in memory.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from fastapi.testclient import TestClient
from sklearn.metrics import average_precision_score, precision_recall_curve

from app.admin.accounts import credentials
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.counting.pairs import PAIR_SCHEMA
from app.gold.judgement_log import append_judgements
from app.gold.lists import TableImportOptions, import_list, open_list
from app.gold.rankings import DEFAULT_COMPARED_MEASURES
from app.gold.table_parsing import TableFile
from app.runtime.settings import Settings
from app.stats.queues import build_random_order
from app.stats.signatures import Booleans, Integers
from app.web.application import create_application
from benchmarks.interval_coverage import read_krenn_table


def measure_median_seconds(function: Callable[[], object], repeat_count: int) -> float:
    """Return the median wall time of `repeat_count` calls of `function`."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return median(times)


def compute_baseline_curves(
    table: pd.DataFrame, labels: pd.Series, n: Integers
) -> dict[str, tuple]:
    """Return each measure's AP, PR curve, n-best precision and judged fraction, using pandas.

    The last two need each candidate's rank, hence the sorts.
    """
    label = labels.reindex(table.index).to_numpy()
    judged_scores, results = table.loc[labels.index], {}
    for name in table:
        ranked_labels = label[table[name].sort_values(ascending=False).index]
        true_counts, judged_counts = (
            np.cumsum(ranked_labels == 1)[n - 1],
            np.cumsum(~np.isnan(ranked_labels))[n - 1],
        )
        results[name] = (
            average_precision_score(labels, judged_scores[name]),
            precision_recall_curve(labels, judged_scores[name]),
            true_counts / np.maximum(judged_counts, 1),
            judged_counts / n,
        )
    return results


def compute_judged_curves(table: pd.DataFrame, labels: pd.Series) -> list[tuple]:
    """Return each measure's AP and PR curve on judged rows: no n-best lists or sample weights."""
    judged_scores = table.loc[labels.index]
    return [
        (average_precision_score(labels, scores), precision_recall_curve(labels, scores))
        for _, scores in judged_scores.items()
    ]


def generate_large_table(data_directory: Path, row_count: int) -> tuple[TableFile, Booleans]:
    """Return a CSV table of `row_count` rows resampled from Krenn's, and each row's true label."""
    rng = np.random.default_rng(0)
    krenn, source, _ = read_krenn_table(data_directory)
    source_rows = rng.integers(len(krenn), size=row_count)
    source_signatures = source.take_rows(source_rows)
    f = 1 + rng.binomial(source_signatures.f, 0.1)
    f1, f2 = (
        f + rng.poisson(marginal - source_signatures.f)
        for marginal in (source_signatures.f1, source_signatures.f2)
    )
    words = dict(zip(("l1", "l2"), np.divmod(np.arange(row_count), 50), strict=True))
    words["l2"] += words["l1"] % 100 * 50
    table = pl.DataFrame(words | {"f": f, "f1": f1, "f2": f2, "N": source_signatures.n})
    table = table.with_columns(l1=pl.format("n{}", "l1"), l2=pl.format("v{}", "l2"))
    file = TableFile("table.csv", io.BytesIO(table.write_csv().encode()))
    return file, krenn["b.TP"].to_numpy()[source_rows] == 1


def benchmark_annotation(
    app_context: AppContext, file: TableFile, truth: Booleans, judgement_count: int
) -> None:
    """Import `file` with `judgement_count` judgements, and print each annotation step's time."""
    new_user = credentials.NewUser(name="ada", password="a benchmark", role="admin")
    user = credentials.add_user(app_context, OPERATOR, new_user)
    token = credentials.issue_token(app_context, user, credentials.NewToken()).token
    headers = {"authorization": f"Bearer {token}"}
    api = TestClient(create_application(app_context), "http://testserver/api/v1", headers=headers)

    def call_api(path: str, body: dict | None = None) -> dict:
        return (
            api.request("GET" if body is None else "POST", path, json=body)
            .raise_for_status()
            .json()
        )

    import_seconds = measure_median_seconds(
        lambda: import_list(app_context, user, file, TableImportOptions(name="large")), 1
    )
    candidate_list = open_list(app_context, user, 1)
    judged_rows = (
        build_random_order(candidate_list.candidate_table.hashes).rows[:judgement_count].tolist()
    )
    label = np.where(truth, "true", "false")
    rows = candidate_list.candidate_table.frame[judged_rows].select(
        *PAIR_SCHEMA, label=label[judged_rows]
    )
    common_fields = {"action": "judge", "annotator": "ada", "origin": "user", "draw": "random"}
    with app_context.database.write() as session:
        append_judgements(
            session, candidate_list.gold, [common_fields | row for row in rows.to_dicts()]
        )
    call_api("/lists/1/queues", {})
    first_chart_seconds = measure_median_seconds(lambda: call_api("/lists/1/evaluation"), 1)

    next_times, answer_times, refresh_times, responses = [], [], [], {}
    for _ in range(15):
        next_times.append(
            measure_median_seconds(lambda: responses.update(call_api("/queues/1/next", {})), 1)
        )
        judged_rows.append(row := responses["items"][0]["row"])
        answer = {"row": row, "label": label[row]}
        answer_times.append(
            measure_median_seconds(partial(call_api, "/queues/1/judgements", answer), 1)
        )
        refresh_times.append(
            measure_median_seconds(lambda: responses.update(call_api("/lists/1/evaluation")), 1)
        )

    table = pd.DataFrame(
        {
            name: candidate_list.candidate_table.get_scores(name)
            for name in DEFAULT_COMPARED_MEASURES
        }
    )
    labels = pd.Series(truth[judged_rows].astype(float), index=judged_rows)
    n = np.array(responses["series"][0]["curve"]["n"])
    baseline = compute_baseline_curves(table, labels, n)
    for series in responses["series"]:
        if series["measure"] in baseline:
            np.testing.assert_allclose(
                series["judged_average_precision"], baseline[series["measure"]][0]
            )
    timings = {
        "Importing the table": import_seconds,
        "First charts, with the rankings": first_chart_seconds,
        "Next candidate": median(next_times),
        "Saving an answer": median(answer_times),
        "Refresh, Firthian": median(refresh_times),
        "Refresh, pandas and scikit-learn": measure_median_seconds(
            lambda: compute_baseline_curves(table, labels, n), 3
        ),
        "The same without n-best curves": measure_median_seconds(
            lambda: compute_judged_curves(table, labels), 3
        ),
    }
    print(
        f"{len(table):,} candidates, {responses['judged']:,} judgements, "
        f"{len(responses['series'])} measures"
    )
    for name, duration in timings.items():
        print(f"{name:34}{duration * 1000:9.1f} ms")
    speedup = timings["Refresh, pandas and scikit-learn"] / timings["Refresh, Firthian"]
    print(f"Firthian refreshes {speedup:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--candidates", type=int, default=1_000_000)
    parser.add_argument("--judgements", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        app_context = AppContext(Settings(home=Path(home), database_url=None))
        benchmark_annotation(
            app_context,
            *generate_large_table(arguments.data, arguments.candidates),
            arguments.judgements,
        )


if __name__ == "__main__":
    main()
