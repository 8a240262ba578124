"""What an import costs in disk, CPU time and memory: python -m benchmarks.sizing PATH...

The files are English, and go into a new SQLite home with one parse process. Memory is the peak
without mapped files. A tiny file shows what starting up costs.
"""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def measure_import(home, paths):
    """Import `paths` into `home`, print CPU time, memory and disk use; return the exit status."""
    command = [sys.executable, "-m", "app.cli", "import", "sized", *paths, "--language", "en"]
    environment = {
        "FIRTHIAN_HOME": str(home),
        "FIRTHIAN_DATABASE_URL": "",
        "FIRTHIAN_PROCESSES": "1",
    }
    import_process, cpu_seconds, peak_bytes = (
        psutil.Popen(command, env=os.environ | environment),
        {},
        {},
    )
    while import_process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for member in (import_process, *import_process.children(recursive=True)):
                memory, cpu_seconds[member.pid] = member.memory_info(), sum(member.cpu_times()[:2])
                peak_bytes[member.pid] = max(
                    peak_bytes.get(member.pid, 0), memory.rss - memory.shared
                )
        time.sleep(0.5)
    print("In the order of their start: the command, a tracker, the worker and any parse process.")
    for pid, peak in peak_bytes.items():
        print(f"{cpu_seconds[pid]:8.1f} CPU seconds {peak / 1e6:8,.0f} MB")
    for name, pattern in {"Database": "firthian.sqlite", "Index": "index/*/*"}.items():
        print(f"{name}: {sum(file.stat().st_size for file in home.glob(pattern)):,} bytes")
    return import_process.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(measure_import(Path(directory), sys.argv[1:]))
