"""Twenty annotators and readers at work on SQLite, while a large corpus is imported and deleted.

    python -m benchmarks.team WORKING LARGE...

WORKING is the English CoNLL-U file that they work on, and LARGE the files of the import. Each user
pauses for a second between steps, on average. The run fails if any request does.
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2 as httpx
import numpy as np

from app.corpora.imports.uploads import open_input_files
from benchmarks.installation import (
    Installation,
    delete_corpus,
    upload_files,
    wait_for_job,
    wait_until,
)

USER_COUNT = 20
IDLE_SECONDS = 15
STALL_SECONDS = 1
WORKING_CORPUS_PATH = "/corpora/working"
VIEWS = ("sketch?node={}", "collocates?node={}&context=L5R5", "concordance?query={}")
WORDS = ("time", "make", "people", "take", "good", "work", "day", "use", "know", "new", "place")


class UserSimulation:
    """Simulated annotators and readers, with their latencies by phase and request kind."""

    def __init__(self, queue, label):
        self.phase, self.stop_event = "warming up", threading.Event()
        self.latencies, self.failures = defaultdict(list), []
        self._queue_path, self._label = queue, label

    def run_user_loop(self, client, role, seed):
        """Call `run_user_step` at random intervals until `stop_event`, recording HTTP errors."""
        rng = random.Random(seed)
        while not self.stop_event.wait(rng.uniform(0, 2)):
            try:
                self.run_user_step(client, role, rng.choice(VIEWS).format(rng.choice(WORDS)))
            except httpx.HTTPError as error:
                self.failures.append(error)

    def run_user_step(self, client, role, view):
        """Request `view` if `role` is "reader"; otherwise fetch and judge the next candidate."""
        if role == "reader":
            self._send_timed_request(client, "read", "GET", f"{WORKING_CORPUS_PATH}/{view}")
        else:
            (card,) = self._send_timed_request(client, "next", "POST", f"{self._queue_path}/next")[
                "items"
            ]
            answer = {"row": card["row"], "label": self._label}
            self._send_timed_request(
                client, "judge", "POST", f"{self._queue_path}/judgements", json=answer
            )

    def _send_timed_request(self, client, kind, *request, **body):
        times, start_time = self.latencies[self.phase, kind], time.perf_counter()
        response = client.request(*request, **body)
        times.append(time.perf_counter() - start_time)
        return response.raise_for_status().json()

    def print_latencies(self):
        print(f"phase   request  count  median     99%  longest  over {STALL_SECONDS} s")
        for phase in ("idle", "import", "delete"):
            for kind in ("next", "judge", "read"):
                if times := self.latencies[phase, kind]:
                    cells = (
                        f"{latency:4.0f} ms"
                        for latency in 1e3 * np.percentile(times, (50, 99, 100))
                    )
                    stall_count = sum(latency > STALL_SECONDS for latency in times)
                    print(f"{phase:7} {kind:7} {len(times):6}", *cells, f"{stall_count:7}")
        print(f"Failed requests: {len(self.failures)}", *self.failures[:5], sep="\n")


def create_simulation(admin, working_path):
    """Import `working_path`, create a list and a queue on it; return their users' simulation."""

    def post_json(path, **body):
        return admin.post(path, json=body).raise_for_status().json()

    wait_for_job(
        admin, upload_files(admin, "working", {working_path.name: working_path.read_bytes()})
    )
    created_list = post_json(
        "/lists", name="list", corpus="working", context="L5R5", min_frequency=2
    )
    list_path = f"/lists/{created_list['id']}"
    wait_until(lambda: admin.get(list_path).json()["candidates"], "the list")
    label = admin.get(f"/gold/{created_list['gold']}").json()["classes"][0]["name"]
    return UserSimulation(f"/queues/{post_json(f'{list_path}/queues')['id']}", label)


def run_benchmark(installation, working_path, files):
    """Import and delete `files` under load, print latencies; return whether no request failed."""
    _, admin = installation.start_server("web")
    simulation = create_simulation(admin, working_path)
    roles = ["annotator", "reader"] * (USER_COUNT // 2)
    clients = [installation.create_client(admin.base_url, role) for role in roles]
    # The first use of a view compiles its kernels.
    for client, role in zip(clients[:2], roles, strict=False):
        for view in VIEWS:
            simulation.run_user_step(client, role, view.format(WORDS[0]))
    with ThreadPoolExecutor(USER_COUNT) as executor:
        users = executor.map(simulation.run_user_loop, clients, roles, range(USER_COUNT))
        try:
            simulation.phase = "idle"
            time.sleep(IDLE_SECONDS)
            simulation.phase, start_time = "import", time.monotonic()
            wait_for_job(admin, upload_files(admin, "large", files))
            tokens = admin.get("/corpora/large").json()["tokens"]
            print(f"Imported {tokens:,} tokens in {time.monotonic() - start_time:.0f} s.")
            simulation.phase, start_time = "delete", time.monotonic()
            delete_corpus(admin, "large")
            print(f"Deleted them in {time.monotonic() - start_time:.0f} s.")
        finally:
            simulation.stop_event.set()
        list(users)
    simulation.print_latencies()
    return not simulation.failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("working", type=Path)
    parser.add_argument("large", nargs="+", type=Path)
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="for the services")
    arguments = parser.parse_args()
    files = {name: file.read() for name, file in open_input_files(arguments.large)}
    with (
        tempfile.TemporaryDirectory() as directory,
        Installation(Path(directory), arguments.log, postgres=False) as installation,
    ):
        passed = run_benchmark(installation, arguments.working, files)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
