"""An annotator's waits during retraining: `python -m benchmarks.ranker_latency DATA_DIRECTORY`.

The list is Krenn's table, made twenty times as long by numbering copies of its PPs. Each round
answers one candidate and fetches the next through the REST API, as the annotation screen does.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

from app.admin.accounts import credentials
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.runtime.settings import Settings
from app.web.application import create_application
from benchmarks.interval_coverage import read_krenn_table

CANDIDATE_COUNT, JUDGEMENT_COUNT = 100_000, 5_000
PAUSE_SECONDS = 0.2


def build_large_table(data_directory: Path) -> pl.DataFrame:
    """Return `CANDIDATE_COUNT` rows from copies of Krenn's table, with `JUDGEMENT_COUNT` labels."""
    table = read_krenn_table(data_directory)[0].select("l1", "l2", "f", "f1", "f2", "N", "b.TP")
    copies = [table.with_columns(pl.col("l1") + str(copy_index)) for copy_index in range(20)]
    table = pl.concat(copies).sample(CANDIDATE_COUNT, shuffle=True, seed=0)
    return table.with_columns(
        label=pl.when(pl.int_range(CANDIDATE_COUNT) < JUDGEMENT_COUNT).then("b.TP")
    )


def time_annotation_rounds(api: TestClient, kind: str, truth: pl.Series, round_count: int) -> None:
    """Judge `round_count` candidates in a new queue of `kind`, and print latency percentiles."""
    queue_id = api.post("/lists/1/queues", json={"kind": kind}).json()["id"]
    latencies, (card,) = [], api.post(f"/queues/{queue_id}/next").json()["items"]
    for _ in range(round_count):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        answer = {"row": card["row"], "label": str(bool(truth[card["row"]])).lower()}
        api.post(f"/queues/{queue_id}/judgements", json=answer).raise_for_status()
        (card,) = api.post(f"/queues/{queue_id}/next").json()["items"]
        latencies.append(time.perf_counter() - start)
    figures = (f"{latency * 1000:.0f} ms" for latency in np.percentile(latencies, [50, 95, 100]))
    print(f"| {kind} |", " | ".join(figures), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=150)
    options = parser.parse_args()
    table = build_large_table(options.data)
    with tempfile.TemporaryDirectory() as home:
        app_context = AppContext(Settings(home=Path(home), database_url=None))
        new_user = credentials.NewUser(
            name="lead", password="for this benchmark", role="lexicographer"
        )
        user = credentials.add_user(app_context, OPERATOR, new_user)
        token = credentials.issue_token(app_context, user, credentials.NewToken()).token
        headers = {"authorization": f"Bearer {token}"}
        with TestClient(
            create_application(app_context), "http://test/api/v1", headers=headers
        ) as api:
            file = {"file": ("long.csv", table.write_csv())}
            api.post("/list-imports", data={"name": "long", "labels": "label"}, files=file)
            print("| Queue | Median | 95th percentile | Longest |\n|---|---|---|---|")
            for kind in ("random", "active"):
                time_annotation_rounds(api, kind, table["b.TP"], options.rounds)
            ranking_path = "/lists/1/candidates?measure=learned"
            first, *_ = api.get(ranking_path).json()["items"]
            start = time.perf_counter()
            answer = {"row": first["row"], "label": "true"}
            api.post("/queues/1/judgements", json=answer).raise_for_status()
            judged_count = api.get(ranking_path).json()["learned"]["judged"]
            seconds = time.perf_counter() - start
            print(f"\nRetraining on {judged_count:,} and rescoring: {seconds:.1f} s")


if __name__ == "__main__":
    main()
