"""Injects faults at random times of an import, which must end with a fault-free import's counts.

Usage: `python -m benchmarks.faults FILE... [--postgres] [--disk DIRECTORY] [--moments N] [--faults
NAMES]`

The files are English CoNLL-U. Each trial uploads them as a new corpus, while a client posts
judgements. `--disk` is an empty file system of 1 to 8 GB, such as a tmpfs, which the fault `disk`
fills. Killed processes are restarted, as by a service manager. No job is retried manually.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import httpx2 as httpx
import sqlalchemy as sa

from app.db.corpora import Corpus
from app.db.jobs import Job
from app.db.judging import Judgement
from benchmarks.installation import (
    Installation,
    delete_corpus,
    upload_files,
    wait_for_job,
    wait_until,
)

FAULTS = ("worker", "server", "postgres", "disk")
DISK_FULL_SECONDS = 3
MAX_DISK_BYTES = 8 << 30
REFERENCE_CORPUS = "undisturbed-corpus"


@contextmanager
def fill_file_system(directory):
    """Allocate all free space of the file system at `directory` during the `with` block."""
    filler_path = directory / "filler"
    with filler_path.open("wb", buffering=0) as file:
        size, step = 0, 1 << 30
        while step:
            try:
                os.posix_fallocate(file.fileno(), size, step)
                size += step
            except OSError:
                step //= 2
    try:
        yield
    finally:
        filler_path.unlink()


@contextmanager
def post_judgements_in_background(client):
    """Post judgements during the `with` block. Yield the growing set of acknowledged notes."""
    acknowledged, stop_event = set(), threading.Event()

    def post_judgements():
        pair = {"node": "time", "node_pos": "NOUN", "collocate": "take", "collocate_pos": "VERB"}
        for sequence_number in count():
            if stop_event.wait(0.3):
                return
            body = pair | {"accepted": sequence_number % 2 == 0, "note": str(sequence_number)}
            with suppress(httpx.HTTPError):
                client.post(f"/corpora/{REFERENCE_CORPUS}/judgements", json=body).raise_for_status()
                acknowledged.add(body["note"])

    (thread := threading.Thread(target=post_judgements)).start()
    try:
        yield acknowledged
    finally:
        stop_event.set()
        thread.join()


def get_job_stage(installation, corpus):
    """Return the stage of the latest job on `corpus`, or "Uploading" if it has none yet."""
    latest_job_query = sa.select(Job).join(Corpus).filter_by(name=corpus).order_by(Job.id.desc())
    with installation.app_context.database.read() as session:
        job = session.scalar(latest_job_query.limit(1))
    return "Uploading" if job is None else job.stage


def import_with_fault(installation, client, corpus, files, delay_seconds, inject_fault):
    """Import `files` as `corpus`, and call `inject_fault` after `delay_seconds`.

    Return the job's stage at that time ("" if it had ended) and the seconds from then to its end.
    """
    with ThreadPoolExecutor() as executor:
        import_future = executor.submit(
            lambda: wait_for_job(client, upload_files(client, corpus, files))
        )
        time.sleep(delay_seconds)
        if stage := get_job_stage(installation, corpus):
            inject_fault()
        fault_time = time.monotonic()
        wait_until(
            lambda: installation.restart_dead_services() or import_future.done(), "the import"
        )
        import_future.result()
    return stage, time.monotonic() - fault_time


def run_fault_trials(installation, files, faults, trial_count, seed):
    """Run and print `trial_count` trials per fault; count the mismatches and lost judgements."""
    # The worker that `serve` embeds is killed with the server.
    has_embedded_worker = "worker" not in faults
    server, client = installation.start_server(
        "web", *([] if has_embedded_worker else ["--no-worker"])
    )
    worker = None if has_embedded_worker else installation.start_firthian("worker", "worker")

    def fill_disk_temporarily():
        with fill_file_system(installation.directory):
            time.sleep(DISK_FULL_SECONDS)

    services = {"worker": worker, "server": server, "postgres": installation.postgres}
    wait_for_job(client, upload_files(client, REFERENCE_CORPUS, files))
    start_time = time.monotonic()
    wait_for_job(client, upload_files(client, "timed-corpus", files))
    import_seconds, expected_counts = (
        time.monotonic() - start_time,
        installation.compute_corpus_digest(client, REFERENCE_CORPUS),
    )
    print(
        f"Undisturbed: {import_seconds:.1f} s, {expected_counts[0]:,} count rows. Seed {seed}.",
        flush=True,
    )
    rng, corpus_names, mismatch_count = (
        random.Random(seed),
        (f"trial-{n}-corpus" for n in count()),
        0,
    )
    with post_judgements_in_background(client) as acknowledged:
        for fault in faults:
            inject_fault = fill_disk_temporarily if fault == "disk" else services[fault].kill
            stages, recovery_times, match_count = Counter(), [], 0
            while stages.total() < trial_count:
                corpus, delay = next(corpus_names), rng.uniform(0, import_seconds)
                stage, recovery_seconds = import_with_fault(
                    installation, client, corpus, files, delay, inject_fault
                )
                if stage:
                    is_equal = (
                        wait_until(
                            partial(installation.compute_corpus_digest, client, corpus), "counts"
                        )
                        == expected_counts
                    )
                    stages[stage] += 1
                    recovery_times.append(recovery_seconds)
                    match_count += is_equal
                    print(f"  {fault} at {delay:.1f} s, {stage}: equal {is_equal}", flush=True)
                else:
                    import_seconds = delay
                # Otherwise the trials' corpora would fill the disk.
                delete_corpus(client, corpus)
            mismatch_count += trial_count - match_count
            print(
                f"{fault}: {match_count} of {trial_count} equal; "
                f"done {max(recovery_times):.0f} s later at most; {dict(stages)}"
            )
    with installation.app_context.database.read() as session:
        lost_notes = acknowledged - set(session.scalars(sa.select(Judgement.note)))
    print(f"Judgements: {len(acknowledged):,} acknowledged, {len(lost_notes)} of them lost.")
    return mismatch_count + len(lost_notes) + (not acknowledged)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--disk", type=Path)
    parser.add_argument("--faults", nargs="+", choices=FAULTS)
    parser.add_argument("--moments", type=int, default=20, help="for each fault")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="for the services")
    arguments = parser.parse_args()
    prerequisites = {"postgres": arguments.postgres, "disk": arguments.disk}
    faults = arguments.faults or [fault for fault in FAULTS if prerequisites.get(fault, True)]
    if unavailable_faults := [fault for fault in faults if not prerequisites.get(fault, True)]:
        parser.error(f"That fault needs --{unavailable_faults[0]}.")
    if arguments.disk and not (
        arguments.disk.is_mount() and shutil.disk_usage(arguments.disk).total <= MAX_DISK_BYTES
    ):
        parser.error("--disk will be filled up, so it must be a small file system of its own.")
    files = {path.name: path.read_bytes() for path in arguments.files}
    with (
        tempfile.TemporaryDirectory(dir=arguments.disk) as directory,
        Installation(Path(directory), arguments.log, postgres=arguments.postgres) as installation,
    ):
        failure_count = run_fault_trials(
            installation, files, faults, arguments.moments, arguments.seed
        )
    sys.exit(bool(failure_count))


if __name__ == "__main__":
    main()
