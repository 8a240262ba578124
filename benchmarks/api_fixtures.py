"""Benchmark fixtures in a corpus, created through the REST API and deleted afterwards."""

import csv
import io
import os
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2 as httpx

from benchmarks.installation import ManagedProcess, wait_until
from benchmarks.serving import SUBCORPUS_PARAMETER

JUDGEMENT_COUNT, ENTRY_COUNT, FINISHED_ENTRY_COUNT = 1000, 30, 10


class ApiFixtures(ExitStack):
    """A subcorpus, a verb-object list, a gold standard, a queue, an experiment and a dictionary.

    The gold standard has random labels and temporarily replaces the corpus's. The dictionary holds
    drafts, some of them marked as finished.
    """

    def __init__(self, client: httpx.Client, corpus: str, directory: Path, rng: random.Random):
        super().__init__()
        self._client, self._corpus, self._directory, self._rng = client, corpus, directory, rng
        self.name = f"benchmark-{os.urandom(3).hex()}"
        self.template_values: dict = {"corpus": corpus, "name": self.name}
        self.job_seconds: dict[str, float] = {}
        """The running time of each job, by description."""

    def call_api(self, method: str, path: str, **options):
        """Return the JSON response for `path`. Raises `RuntimeError` unless it is 2xx."""
        response = self._client.request(method, f"/api/v1{path}", **options)
        if not response.is_success:
            raise RuntimeError(f"{method} {path}: {response.text}")
        return response.json() if response.content else None

    def create_fixtures(self, headwords: list[str]) -> None:
        """Create all fixtures with a temporary worker, drafting `headwords[:ENTRY_COUNT]`."""
        worker = ManagedProcess(
            [sys.executable, "-m", "app.cli", "worker"], self._directory / "log"
        )
        worker.ensure_running()
        try:
            subcorpora = f"/corpora/{self._corpus}/subcorpora"
            self._create_resource(
                subcorpora, self.name, definition=SUBCORPUS_PARAMETER.removeprefix("subcorpus=")
            )
            self._create_dictionary(headwords[:ENTRY_COUNT])
            self._create_annotation_fixtures()
        finally:
            worker.kill_process_tree()

    def draw_template_values(self) -> dict:
        """Return one request's placeholder values, with a random entry and candidate row."""
        entry_id = self._rng.choice(list(self._part_ids))
        entry_path = f"/dictionaries/{self.name}/entries/{entry_id}"
        return self.template_values | {
            "entry": entry_id,
            "part": self._part_ids[entry_id],
            "version": lambda: self.call_api("GET", entry_path)["version"],
            "row": self._rng.randrange(self.template_values["candidates"]),
        }

    def _create_resource(self, path: str, key: str | None = None, **body) -> dict:
        """POST `body` to `path`, and schedule the DELETE of the new resource by `key` or its id."""
        resource = self.call_api("POST", path, json={"name": self.name, **body})
        self.callback(self.call_api, "DELETE", f"{path}/{key or resource['id']}")
        return resource

    def _time_job(self, description: str, job_id: int) -> None:
        """Wait for job `job_id` to succeed, and record its running time under `description`."""

        def get_job() -> dict:
            return self.call_api("GET", f"/jobs/{job_id}")

        wait_until(lambda: get_job()["state"] != "queued", description)
        start = time.monotonic()
        wait_until(lambda: get_job()["state"] != "running", description)
        if get_job()["state"] != "done":
            raise RuntimeError(f"The job did not succeed: {get_job()}")
        self.job_seconds[description], self.template_values["job"] = (
            time.monotonic() - start,
            job_id,
        )

    def _create_dictionary(self, headwords: list[str]) -> None:
        self._create_resource("/dictionaries", self.name, corpus=self._corpus)
        dictionary_path = f"/dictionaries/{self.name}"
        headword_lines = [f"{word}, noun" for word in headwords]
        self.call_api("POST", f"{dictionary_path}/headwords", json={"headwords": headword_lines})
        self._time_job(
            f"Drafting {len(headword_lines)} entries",
            self.call_api("POST", f"{dictionary_path}/drafts")["id"],
        )
        self._part_ids = {}
        for entry in self.call_api("GET", f"{dictionary_path}/entries")["items"]:
            parameters = {"node": entry["headword"]}
            if ticks := self.call_api("GET", f"{dictionary_path}/ticks", params=parameters)[
                "items"
            ]:
                self._part_ids[entry["id"]] = ticks[0]["part"]
        for entry in list(self._part_ids)[:FINISHED_ENTRY_COUNT]:
            version = self.call_api("GET", f"{dictionary_path}/entries/{entry}")["version"]
            changes = {"status": "finished", "version": version}
            self.call_api("PATCH", f"{dictionary_path}/entries/{entry}", json=changes)

    def _create_annotation_fixtures(self) -> None:
        corpus_gold_path = f"/corpora/{self._corpus}/gold"
        previous_gold = self._client.get(f"/api/v1{corpus_gold_path}")
        if previous_gold.is_success and previous_gold.json():
            self.callback(
                self.call_api, "PUT", corpus_gold_path, json={"gold": previous_gold.json()["name"]}
            )
        self._create_resource("/gold", self.name)
        self.call_api("PUT", corpus_gold_path, json={"gold": self.name})
        created_list = self._create_resource(
            "/lists", corpus=self._corpus, gold=self.name, relation="object"
        )
        self._time_job("Making the candidate list", created_list["job_id"])
        list_path = f"/lists/{created_list['id']}"
        table = self._write_random_labels(
            f"{list_path}/candidates?format=csv&limit={JUDGEMENT_COUNT}"
        )
        self.call_api("POST", f"/gold/{self.name}/imports", files={"file": table.read_bytes()})
        experiment = self._create_resource(
            "/experiments", gold=self.name, lists=[created_list["id"]]
        )
        self._time_job("An experiment on that list", experiment["job_id"])
        self.template_values |= {
            "list": created_list["id"],
            "candidates": self.call_api("GET", list_path)["candidates"],
            "queue": self.call_api("POST", f"{list_path}/queues", json={})["id"],
            "experiment": experiment["id"],
            "table": table,
        }

    def _write_random_labels(self, path: str) -> Path:
        """Download the CSV at `path`, add a random `label` column, and return the local path."""
        text = self._client.get(f"/api/v1{path}").raise_for_status().content.decode("utf-8-sig")
        rows = [
            row | {"label": self._rng.choice(["true", "false"])}
            for row in csv.DictReader(io.StringIO(text))
        ]
        table_path = self._directory / "labels.csv"
        with table_path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return table_path
