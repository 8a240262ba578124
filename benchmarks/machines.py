"""Two workers and two web processes, each with a home of its own, that share only Postgres.

    python -m benchmarks.machines PATH...            # one worker dies for good during an import
    python -m benchmarks.machines PATH... --speed    # two workers against one, on plain text

The files are English. Each worker has one parse process, so `--speed` needs two idle cores.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import sqlalchemy as sa

from app.admin.health import read_health_snapshot
from app.corpora.imports.import_steps import PARSING_STAGE
from app.corpora.imports.uploads import open_input_files
from app.db.jobs import Job
from benchmarks.installation import Installation, upload_files, wait_for_job, wait_until

ROUND_COUNT = 3
_PENDING_WORKFLOWS_SQL = sa.text(
    "SELECT name, executor_id FROM dbos.workflow_status WHERE status = 'PENDING' ORDER BY name"
)


def wait_for_workers(installation, worker_count):
    wait_until(
        lambda: len(read_health_snapshot(installation.app_context).workers) == worker_count,
        "the workers",
    )


def check_failover(installation, files):
    """Kill an import's coordinating worker; return whether the other builds the same corpus."""
    clients = [installation.start_server(home, "--no-worker")[1] for home in ("web-1", "web-2")]
    workers = {}
    for worker_count in (1, 2):
        service = installation.start_firthian(f"worker-{worker_count}", "worker")
        wait_for_workers(installation, worker_count)
        (name,) = set(read_health_snapshot(installation.app_context).workers) - set(workers)
        workers[name] = service

    def list_pending_workflows():
        with installation.app_context.database.read() as session:
            return session.execute(_PENDING_WORKFLOWS_SQL).all()

    def find_coordinating_worker():
        """Return the worker that runs the main workflow once both run a batch, else False."""
        actual = list_pending_workflows()
        busy_workers = {worker for name, worker in actual if name.endswith("import_batch")}
        return len(busy_workers) == 2 and next(
            worker for name, worker in actual if name.endswith("import_files")
        )

    wait_for_job(clients[0], upload_files(clients[0], "undisturbed-corpus", files))
    expected = [
        installation.compute_corpus_digest(client, "undisturbed-corpus") for client in clients
    ]
    print(f"Two web processes give the same answers: {expected[0] == expected[1]}", flush=True)
    job_path = upload_files(clients[0], "disturbed-corpus", files)
    installation.remove_service(
        workers[wait_until(find_coordinating_worker, "both workers to take a batch")]
    )
    kill_time = time.monotonic()
    wait_for_job(clients[1], job_path)
    print(f"The other worker finished {time.monotonic() - kill_time:.0f} s after the kill.")
    actual = [installation.compute_corpus_digest(client, "disturbed-corpus") for client in clients]
    print(f"Counts equal those of the undisturbed import, on both: {actual == expected}")
    return actual == expected and expected[0] == expected[1]


def time_parsing_stage(installation, client, corpus, files):
    """Import `files` as `corpus`, and return the duration of the job's parsing stage in seconds."""
    job_path = upload_files(client, corpus, files)
    stage_query = sa.select(Job.stage).filter_by(id=int(job_path.rpartition("/")[2]))

    def is_parsing():
        with installation.app_context.database.read() as session:
            return session.scalar(stage_query) == PARSING_STAGE

    wait_until(is_parsing, "parsing to begin")
    start_time = time.monotonic()
    wait_until(lambda: not is_parsing(), "parsing to end")
    seconds = time.monotonic() - start_time
    wait_for_job(client, job_path)
    return seconds


def benchmark_two_workers(installation, files):
    """Print the median parsing time with one worker and with two, each after a warm-up import."""
    _, client = installation.start_server("web", "--no-worker")
    medians = []
    for worker_count in (1, 2):
        installation.start_firthian(f"worker-{worker_count}", "worker")
        wait_for_workers(installation, worker_count)
        _, *times = (
            time_parsing_stage(installation, client, f"corpus-{worker_count}-{round}", files)
            for round in range(1 + ROUND_COUNT)
        )
        medians.append(statistics.median(times))
        print(
            f"Workers: {worker_count}. Parsing took",
            *(f"{seconds:.1f} s" for seconds in times),
            flush=True,
        )
    print(f"Two workers parse {medians[0] / medians[1]:.2f} times as fast as one.")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="for the services")
    arguments = parser.parse_args()
    files = {name: file.read() for name, file in open_input_files(arguments.paths)}
    with (
        tempfile.TemporaryDirectory() as directory,
        Installation(Path(directory), arguments.log, postgres=True) as installation,
    ):
        passed = (benchmark_two_workers if arguments.speed else check_failover)(installation, files)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
