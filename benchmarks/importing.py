"""The import of vertical files until they can be queried, timed beside CWB and Manatee.

    python -m benchmarks.importing DIRECTORY FILE... [--columns word,tag,lemma] [--alone] [--keep]

Each file goes into a new home under DIRECTORY by `firthian import`, start-up and all. Memory is the
largest resident size that any one process reached, mapped files included, and the largest without
them. --alone leaves the peers out, and --keep the homes in place, each with a corpus `grown`.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.peers import iter_installed_peers


def measure_subprocesses(task: Callable[[], object]) -> tuple[float, str]:
    """Run `task`. Return its wall seconds, and table cells of its subprocesses' time and memory."""
    peak_rss = peak_private_bytes = 0
    finished = threading.Event()

    def sample_memory() -> None:
        nonlocal peak_rss, peak_private_bytes
        while not finished.wait(0.2):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    memory = process.memory_info()
                    peak_rss, peak_private_bytes = (
                        max(peak_rss, memory.rss),
                        max(peak_private_bytes, memory.rss - memory.shared),
                    )

    def get_child_cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    threading.Thread(target=sample_memory, daemon=True).start()
    start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
    task()
    elapsed_seconds = time.perf_counter() - start_time
    finished.set()
    return (
        elapsed_seconds,
        f"{elapsed_seconds:.1f} | {get_child_cpu_seconds() - start_cpu_seconds:.1f} | "
        f"{peak_rss >> 20:,} | {peak_private_bytes >> 20:,}",
    )


def run_firthian_import(columns: tuple[str, ...], file: Path, home: Path) -> None:
    """Import `file` into `home` with `firthian import`, and print when each stage began."""
    command = ["import", "grown", file, "--language", "en", "--columns", ",".join(columns)]
    start_time, stage_start_times = time.perf_counter(), {}
    with subprocess.Popen(
        [sys.executable, "-m", "app.cli", *command],
        env=os.environ | {"FIRTHIAN_HOME": str(home)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stderr:
            stage_start_times.setdefault(line.partition(":")[0], time.perf_counter() - start_time)
    if process.returncode:
        sys.exit(line)
    print(
        *(
            f"{stage} at {stage_seconds:.1f} s;"
            for stage, stage_seconds in stage_start_times.items()
        ),
        file=sys.stderr,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--columns", type=lambda text: tuple(text.split(",")))
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--keep", action="store_true")
    options = parser.parse_args()
    columns, directory = options.columns or ("word", "tag", "lemma"), options.directory.resolve()
    engines = {"Firthian": partial(run_firthian_import, columns)}
    for peer in [] if options.alone else iter_installed_peers():
        engines[peer.name] = partial(peer.encode_corpus, columns=columns)

    # Kernels are compiled once after an installation, as the peers' sources are.
    (warmup_home := directory / "first").mkdir(parents=True)
    with options.files[0].open("rb") as lines:
        file_prefix = b"".join(islice(lines, 5000))
    (warmup_home / "start.vrt").write_bytes(file_prefix[: file_prefix.rfind(b"</s>") + 5])
    run_firthian_import(columns, warmup_home / "start.vrt", warmup_home)
    shutil.rmtree(warmup_home)

    print("| File | Engine | Seconds | CPU seconds | Peak MB | Unmapped MB | Disk MB | Ratio |")
    print("|---|---|---:|---:|---:|---:|---:|---:|")
    for file in options.files:
        times = []
        for name, engine in engines.items():
            (home := directory / f"{file.stem}-{name.lower()}").mkdir()
            elapsed_seconds, cells = measure_subprocesses(partial(engine, file.resolve(), home))
            times.append(elapsed_seconds)
            disk_bytes = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
            ratio = elapsed_seconds / times[0]
            print(
                f"| {file.name} | {name} | {cells} | {disk_bytes >> 20:,} | {ratio:.2f} |",
                flush=True,
            )
            if not options.keep:
                shutil.rmtree(home)


if __name__ == "__main__":
    main()
