"""Server memory (no mapped files) per kind of view, and a concurrent fast page's latency.

    python -m benchmarks.serving CORPUS --user NAME

It serves this installation, and signs in as the user with the password on standard input.
The corpus should be English, and have several documents. Lists that earlier runs left beside its
index are used again, unless the directories named `*.list-*` under `index` are deleted first.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import quote

import httpx2 as httpx
import numpy as np
import psutil

from benchmarks.installation import TIMEOUT_SECONDS, ManagedProcess, find_free_port, wait_until

SUBCORPUS_PARAMETER = 'subcorpus=name=".*[a-m]..?\\.[a-z]*"'
VIEWS = (
    "sketch?node=time",
    "sketch?node=be",
    f"sketch?node=make&{SUBCORPUS_PARAMETER}",
    "collocates?node=the&context=L5R5",
    "collocates?node=be&context=sentence&layer=form",
    "thesaurus?node=house",
    "concordance?query=the&sort=right",
    'concordance?query=[upos="ADJ"][upos="NOUN"]&sort=left',
    'concordance?query=[word=".*e.*ing"%25cd]',
    "concordance/frequencies?query=take&by=lemma@R1",
    "concordance/distribution?query=of",
    "concordance/collocates?query=in order to",
    "concordance?query=a:[] []* b:[] :: a.word = b.word",
    'concordance?query=[word="(.*[aeiou].*){6}"%25cd][]{0,9}[upos="NOUN"]&sort=right',
    'concordance/frequencies?query=[upos="NOUN"]&by=word',
    "sketch?node=take&grouped=true&examples=1",
    "evidence?node=time&pos=NOUN&collocate=spend",
    "collocates?node=make&measure=learned",
    "sketch?node=way&measure=learned",
    "draft?node=time&pos=NOUN",
    "words",
    "words?limit=0&format=csv",
    "words?layer=lowercase&pattern=.*ing",
    "ngrams?n=3",
    "ngrams?n=2&min_frequency=5&containing=time",
    "ngrams?n=6&min_frequency=1",
    f"keywords?{SUBCORPUS_PARAMETER}",
    f"key-collocations?{SUBCORPUS_PARAMETER}",
    f"key-collocations?{SUBCORPUS_PARAMETER}&measure=log_likelihood&min_frequency=2",
    f"key-collocations?{SUBCORPUS_PARAMETER}&node=time",
)
FAST_VIEW = "sketch?node=decision&pos=NOUN"
LOAD_TEST_VIEWS = (
    "sketch?node={}",
    "sketch?node={}&" + SUBCORPUS_PARAMETER,
    "collocates?node={}&context=L5R5",
    "collocates?node={}&measure=learned",
    "thesaurus?node={}",
    "concordance?query={}&sort=right",
    "draft?node={}",
    f"keywords?{SUBCORPUS_PARAMETER}",
    f"key-collocations?{SUBCORPUS_PARAMETER}",
)
USER_COUNT, LOAD_TEST_SECONDS, MAX_PAUSE_SECONDS = 20, 30, 4


def _is_idle(process: psutil.Process) -> bool:
    """Return whether `process` and its children use under 0.03 CPU seconds in the next 2 s."""

    def get_cpu_seconds() -> float:
        with suppress(psutil.NoSuchProcess):
            return sum(sum(member.cpu_times()[:4]) for member in (process, *process.children()))
        return np.nan

    before = get_cpu_seconds()
    time.sleep(2)
    return abs(get_cpu_seconds() - before) < 0.03


@contextmanager
def start_server_session(user: str, password: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Start a server, await its warm-up, and yield a client signed in as `user` and the process."""
    port = find_free_port()
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", timeout=TIMEOUT_SECONDS, trust_env=False
    )
    with client, tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "app.cli", "serve", "--no-worker", "--port", str(port)]
        server = ManagedProcess(command, Path(directory) / "log")
        server.ensure_running()
        try:
            wait_until(lambda: client.get("/healthz").is_success, "the server")
            client.post("/sign-in", data={"name": user, "password": password})
            client.get("/api/v1/me").raise_for_status()
            wait_until(partial(_is_idle, server._process), "the warm-up")
            yield client, server._process
        finally:
            server.kill_process_tree()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--user", required=True)
    options = parser.parse_args()
    with start_server_session(options.user, sys.stdin.readline().rstrip("\n")) as (client, server):

        def get_view(view: str) -> httpx.Response:
            prefix = "/api/v1" * (view.startswith("draft") or "format=" in view)
            return client.get(f"{prefix}/corpora/{options.corpus}/{view}", follow_redirects=True)

        print(
            "| View | Status | Seconds | Peak MB | MB afterwards | Largest child | Quick page, ms |"
        )
        print("|---|---:|---:|---:|---:|---:|---:|")
        _profile_request("At the start", server, get_view, lambda: time.sleep(1) or "")
        for view in VIEWS:
            _profile_request(
                f"`{view}`", server, get_view, lambda view=view: get_view(view).status_code
            )
        _profile_request(
            f"{USER_COUNT} users",
            server,
            get_view,
            partial(_run_concurrent_users, client, options.corpus, get_view),
        )


def _run_concurrent_users(
    client: httpx.Client, corpus: str, get_view: Callable[[str], httpx.Response]
) -> int:
    """Request random views as `USER_COUNT` concurrent users, and return the highest HTTP status."""
    nouns = client.get(f"/api/v1/corpora/{corpus}/words?word_pos=NOUN&limit=3000").json()["items"]

    def simulate_user(seed: int) -> int:
        rng, deadline, status = random.Random(seed), time.monotonic() + LOAD_TEST_SECONDS, 0
        while time.sleep(rng.uniform(0, MAX_PAUSE_SECONDS)) or time.monotonic() < deadline:
            word = quote(nouns[int(len(nouns) ** rng.random()) - 1]["word"])
            status = max(status, get_view(rng.choice(LOAD_TEST_VIEWS).format(word)).status_code)
        return status

    with ThreadPoolExecutor(USER_COUNT) as executor:
        return max(executor.map(simulate_user, range(USER_COUNT)))


def _get_private_megabytes(process: psutil.Process) -> int:
    """Return the resident memory of `process` without mapped files, or 0 if it has exited."""
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_info()
        return (memory.rss - memory.shared) >> 20
    return 0


def _profile_request(
    name: str, server: psutil.Process, get_view: Callable[[str], httpx.Response], function: Callable
) -> None:
    """Call `function`, and print a table row with its duration and the memory of `server`.

    The row also has the 95th-percentile latency of `FAST_VIEW`, requested every 0.1 s meanwhile.
    """

    def time_fast_pages() -> list[float]:
        times = []
        while not wait([result_future], 0.1).done:
            times.append(get_view(FAST_VIEW).raise_for_status().elapsed.total_seconds() * 1000)
        return times

    start, peak_megabytes, peak_child_megabytes = (
        time.monotonic(),
        _get_private_megabytes(server),
        0,
    )
    with ThreadPoolExecutor(2) as executor:
        result_future = executor.submit(function)
        latency_future = executor.submit(time_fast_pages)
        for iteration in count():
            if wait([result_future], 0.005).done:
                break
            peak_megabytes = max(peak_megabytes, _get_private_megabytes(server))
            if iteration % 20 == 0:
                peak_child_megabytes = max(
                    [peak_child_megabytes, *map(_get_private_megabytes, server.children())]
                )
        seconds = time.monotonic() - start
    fast_page_latency = (
        f"{np.percentile(latency_future.result(), 95):.0f}" if latency_future.result() else ""
    )
    cells = (
        name,
        result_future.result(),
        f"{seconds:.2f}",
        peak_megabytes,
        _get_private_megabytes(server),
        peak_child_megabytes or "",
        fast_page_latency,
    )
    print("|", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
