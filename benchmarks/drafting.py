"""The rate at which one job drafts a headword list, for lists of growing length.

    python -m benchmarks.drafting CORPUS [--headwords 1000]

CORPUS is a corpus of this installation, on which no worker may be running. The headwords are those
that the corpus proposes, shuffled, so that each list is like the others. Every run has a dictionary
of its own, which is deleted afterwards. An untimed first run loads the kernels and the thesaurus.
"""

import argparse
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.dictionaries import drafts, headword_lists, projects, proposals
from app.dictionaries.exports import exporters
from app.dictionaries.suggestions import SourceCorpusQuery
from app.runtime.settings import Settings
from app.worker.runners import run_job


@contextmanager
def print_elapsed_time(label: str, headword_count: int) -> Iterator[None]:
    """Print the wall and CPU time of the `with` block, and the headwords per second of each."""
    wall_seconds, cpu_seconds = time.perf_counter(), time.process_time()
    yield
    wall_seconds, cpu_seconds = (
        time.perf_counter() - wall_seconds,
        time.process_time() - cpu_seconds,
    )
    print(
        f"{label:<18}{headword_count:>9,}{wall_seconds:>9.1f}"
        f"{headword_count / wall_seconds:>10.1f}{cpu_seconds:>9.1f}"
        f"{headword_count / cpu_seconds:>11.1f}",
        flush=True,
    )


@contextmanager
def create_temporary_dictionary(app_context: AppContext, corpus: str) -> Iterator[str]:
    """Yield the name of a new dictionary on `corpus`, and delete the dictionary afterwards."""
    settings = projects.DictionarySettings(name=f"benchmark-{uuid4().hex}", corpus=corpus)
    projects.create_dictionary(app_context, OPERATOR, settings)
    try:
        yield settings.name
    finally:
        projects.delete_dictionary(app_context, OPERATOR, settings.name)


def enqueue_drafting_job(app_context: AppContext, dictionary_name: str, words: list[str]) -> int:
    """Add `words` as headwords of `dictionary_name`, and return the id of their drafting job."""
    new_headwords = headword_lists.NewHeadwords(headwords=words)
    headword_lists.add_headwords(app_context, OPERATOR, dictionary_name, new_headwords)
    return drafts.queue_drafting_job(app_context, OPERATOR, dictionary_name, SourceCorpusQuery()).id


def time_exports(app_context: AppContext, dictionary_name: str, entry_count: int) -> None:
    """Print the time to read `dictionary_name` and to write it in each export format."""
    with print_elapsed_time("read for export", entry_count):
        edition = exporters.load_dictionary_edition(
            app_context, OPERATOR, dictionary_name, projects.EntryFilter()
        )
    for format_name, item in exporters.FORMATS.items():
        with print_elapsed_time(format_name, entry_count):
            item.write(edition)
    collocations = [item for entry in edition.entries for item in entry.list_collocations()]
    print(
        f"{len(collocations):,} collocations, "
        f"{sum(len(item.examples) for item in collocations):,} examples"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--headwords", type=int, default=1000)
    parser.add_argument("--exports", action="store_true", help="Time the exports too.")
    arguments, app_context = parser.parse_args(), AppContext(Settings())
    with create_temporary_dictionary(app_context, arguments.corpus) as dictionary_name:
        query = proposals.ProposalQuery(limit=arguments.headwords)
        proposed_headwords = proposals.propose_headwords(
            app_context, OPERATOR, dictionary_name, query
        ).items
        words = [f"{proposal.word}, {proposal.pos}" for proposal in proposed_headwords]
        random.Random(0).shuffle(words)
        run_job(app_context, enqueue_drafting_job(app_context, dictionary_name, words[-10:]))
    print(f"{'':<18}headwords   wall s  per wall s  CPU s  per CPU s")
    for headword_count in (len(words) // 4, len(words) // 2, len(words)):
        with create_temporary_dictionary(app_context, arguments.corpus) as dictionary_name:
            job_id = enqueue_drafting_job(app_context, dictionary_name, words[:headword_count])
            with print_elapsed_time("drafting job", headword_count):
                run_job(app_context, job_id)
            if arguments.exports and headword_count == len(words):
                time_exports(app_context, dictionary_name, headword_count)


if __name__ == "__main__":
    main()
