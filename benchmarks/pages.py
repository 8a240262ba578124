"""Times pages, endpoints and commands, alone and with 20 users, and names those that it leaves out.

    python -m benchmarks.pages CORPUS --user ADMIN [--seed N] [--draws N] [--only TEXT...]

It serves this installation, and signs in as the admin with the password on standard input. The
corpus should be English and parsed. Each request takes one of 300 draws of words, whose ranks among
the 3,000 most frequent of their class are log-uniform, so frequent words are drawn often.
A candidate list, judgements and a dictionary are made for the run, and removed after it.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import takewhile
from pathlib import Path

import httpx2 as httpx
import numpy as np
import typer

from app.cli.main import cli
from app.core.urls import API_PREFIX
from app.web.routers import API_ROUTERS, PAGE_ROUTERS
from benchmarks.api_fixtures import ApiFixtures
from benchmarks.request_cases import (
    COMMANDS,
    CORPUS_VIEWS,
    EXPORTS,
    HIGH_FREQUENCY_VIEWS,
    INTERACTIVE_VIEWS,
    RequestCase,
)
from benchmarks.serving import start_server_session

USER_COUNT, LOAD_TEST_SECONDS, MAX_PAUSE_SECONDS = 20, 25, 4
WORD_DRAW_COUNT = 300
VIEW_BUDGET_SECONDS = 2
"""The total time after which a view gets no more requests, for its page and its API separately."""

ROUTES_BY_PREFIX = {
    prefix: [route for router in routers for route in router.routes]
    for prefix, routers in (("", PAGE_ROUTERS), (API_PREFIX, API_ROUTERS))
}
"""The page routes and the API routes, by URL prefix."""


def find_matching_routes(case: RequestCase) -> dict:
    """Return the page route and the API route that match `case`, if any, by URL prefix."""
    path = case.path.partition("?")[0]
    return {
        prefix: route
        for prefix, prefix_routes in ROUTES_BY_PREFIX.items()
        for route in reversed(prefix_routes)
        if case.method in route.methods and route.path_regex.match(path)
        if prefix or "format=" not in case.path
    }


def build_word_sampler(fixtures: ApiFixtures, rng: random.Random) -> Callable[[], dict]:
    """Return a function that draws random words and a position for a request's placeholders."""
    corpus_path = f"/corpora/{fixtures.template_values['corpus']}"

    def fetch_items(view: str, **query: object) -> list[dict]:
        return fixtures.call_api("GET", f"{corpus_path}/{view}", params=query)["items"]

    nouns, verbs = (
        [
            row["word"]
            for row in fetch_items("words", word_pos=pos, limit=3000)
            if row["word"].isalpha()
        ]
        for pos in ("NOUN", "VERB")
    )
    token_count, partners = fixtures.call_api("GET", corpus_path)["tokens"], {}

    def draw_words() -> dict:
        noun, other, verb = (
            words[int(len(words) ** rng.random()) - 1] for words in (nouns, nouns, verbs)
        )
        if noun not in partners:
            partners[noun] = fetch_items(
                "collocates", node=noun, pos="NOUN", relation="object", limit=1
            )
        if not partners[noun] or noun == other:
            return draw_words()
        return {
            "noun": noun,
            "other": other,
            "verb": verb,
            "partner": partners[noun][0]["collocate"],
            "prefix": noun[:3],
            "position": rng.randrange(token_count),
        }

    return draw_words


def time_request(
    client: httpx.Client, case: RequestCase, prefix: str, template_values: dict
) -> float:
    """Return the milliseconds until the final response to `case`, including polls after a 202."""
    path, body = (
        prefix + case.path.format(**template_values),
        case.body and case.body(template_values),
    )
    start_time = time.perf_counter()
    while (response := client.request(case.method, path, json=body)).status_code == 202:
        time.sleep(0.05)
    if response.has_redirect_location:
        response = client.get(response.headers["location"], follow_redirects=True)
    response.raise_for_status()
    return (time.perf_counter() - start_time) * 1000


def time_view(
    client: httpx.Client, name: str, case: RequestCase, draw_values: Callable, draw_count: int
) -> None:
    """Print a table row with the first, median and 95th-percentile latency of `case`."""
    matching_routes = find_matching_routes(case)
    cells = [f"{time_request(client, case, min(matching_routes), draw_values()):,.0f}"]
    for prefix in ROUTES_BY_PREFIX:
        times: list[float] = []
        while (
            prefix in matching_routes
            and len(times) < draw_count
            and sum(times) < VIEW_BUDGET_SECONDS * 1000
        ):
            times.append(time_request(client, case, prefix, draw_values()))
        cells += [
            f"{np.percentile(times, percentile):,.0f}" if times else "" for percentile in (50, 95)
        ]
    print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)


def simulate_user(
    client: httpx.Client, cases: list[RequestCase], template_values: list[dict], seed: int
) -> list[float]:
    """Send random `cases` with pauses, and return each latency in ms, or NaN for a 409 response."""
    rng, deadline, times = random.Random(seed), time.monotonic() + LOAD_TEST_SECONDS, []
    while time.sleep(rng.uniform(0, MAX_PAUSE_SECONDS)) or time.monotonic() < deadline:
        case = rng.choice(cases)
        try:
            times.append(
                time_request(
                    client, case, min(find_matching_routes(case)), rng.choice(template_values)
                )
            )
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 409:
                raise
            times.append(np.nan)
    return times


def time_concurrent_users(
    client: httpx.Client, description: str, cases: dict[str, RequestCase], draw_values: Callable
) -> None:
    """Print the latency of `cases` under `USER_COUNT` concurrent users."""
    template_values = [draw_values() for _ in range(200)]
    with ThreadPoolExecutor(USER_COUNT) as executor:
        user_times = executor.map(
            partial(simulate_user, client, list(cases.values()), template_values), range(USER_COUNT)
        )
        times = np.concatenate(list(user_times))
    median, percentile_95 = np.nanpercentile(times, [50, 95])
    print(
        f"\n{USER_COUNT} users on {description}, {len(times)} requests: median {median:.0f} ms, "
        f"95% {percentile_95:.0f} ms, {np.isnan(times).sum()} refused",
        flush=True,
    )


def get_command_name(command: str) -> str:
    """Return the words of the `command` template before its first placeholder."""
    return " ".join(takewhile(lambda word: "{" not in word, command.split()))


def time_commands(commands: list[str], template_values: dict) -> None:
    print("\n| Command | Seconds |\n|---|---:|")
    for command in commands:
        start, arguments = (
            time.perf_counter(),
            [argument.format(**template_values) for argument in command.split()],
        )
        subprocess.run(
            [sys.executable, "-m", "app.cli", *arguments], check=True, capture_output=True
        )
        print(f"| `{get_command_name(command)}` | {time.perf_counter() - start:.2f} |", flush=True)


def iter_command_names(group: object, *names: str) -> Iterator[str]:
    """Yield the full name of each command under the Click `group`, prefixed with `names`."""
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        yield from (
            iter_command_names(command, *names, name) if is_group else [" ".join([*names, name])]
        )


def print_untimed_items() -> None:
    """Print the GET routes and the commands that the benchmark does not time."""
    cases = (INTERACTIVE_VIEWS | EXPORTS).values()
    timed_routes = [route for item in cases for route in find_matching_routes(item).values()]
    untimed_paths = [
        prefix + route.path
        for prefix, prefix_routes in ROUTES_BY_PREFIX.items()
        for route in prefix_routes
        if "GET" in route.methods and not any(route is item for item in timed_routes)
    ]
    print("\nGET routes that are not timed:", ", ".join(untimed_paths))
    untimed_commands = set(iter_command_names(typer.main.get_command(cli))) - set(
        map(get_command_name, COMMANDS)
    )
    print("Commands that are not timed:", ", ".join(sorted(untimed_commands)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--user", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--only", nargs="+", help="Those with this in their name; or `users`.")
    options = parser.parse_args()
    rng = random.Random(options.seed)

    def is_selected(name: str) -> bool:
        return any(part in name for part in options.only or [""])

    with (
        start_server_session(options.user, sys.stdin.readline().rstrip("\n")) as (client, _),
        tempfile.TemporaryDirectory() as directory,
        ApiFixtures(client, options.corpus, Path(directory), rng) as fixtures,
    ):
        client.headers["origin"] = str(client.base_url).rstrip("/")
        draw_words = build_word_sampler(fixtures, rng)
        words = [draw_words() for _ in range(WORD_DRAW_COUNT)]
        fixtures.create_fixtures(list(dict.fromkeys(item["noun"] for item in words)))

        def draw_values() -> dict:
            return rng.choice(words) | fixtures.draw_template_values()

        print("| View, in ms | First | Page, median | Page, 95% | REST, median | REST, 95% |")
        print("|---|---:|---:|---:|---:|---:|")
        for cases, draw_count in (
            (INTERACTIVE_VIEWS | EXPORTS, options.draws),
            (HIGH_FREQUENCY_VIEWS, 3),
        ):
            for name in filter(is_selected, cases):
                time_view(client, name, cases[name], draw_values, draw_count)
        if is_selected("users"):
            time_concurrent_users(client, "the corpus's views", CORPUS_VIEWS, draw_values)
            time_concurrent_users(client, "all but the exports", INTERACTIVE_VIEWS, draw_values)
        time_commands(
            [item for item in COMMANDS if is_selected(get_command_name(item))], draw_values()
        )
        print(f"\nThe list has {fixtures.template_values['candidates']:,} candidates.")
        for job, seconds in fixtures.job_seconds.items():
            print(f"{job}: {seconds:.1f} s")
    print_untimed_items()


if __name__ == "__main__":
    main()
