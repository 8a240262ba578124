"""CQL and sorted first pages, timed beside CQP and Manatee over the same tokens.

    python -m benchmarks.concordance CORPUS DIRECTORY [--cpu] [--seed N] [--queries FILE]

CORPUS is a corpus of this installation. The peers' indexes of it are made, or found, under
DIRECTORY. Words are drawn at random from frequency bands. A time is the minimum of several warm
runs, from the query's text to all its hits, or to the text of twenty sorted lines. No engine caches
a result. With --queries, the last column of each line of FILE is put to CQP, and its count printed.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.corpora.corpus_view import open_corpus
from app.index.corpus import CorpusIndex
from app.index.ordering import MAX_COMPARED_TOKENS, build_context_keys, select_first_rows
from app.index.passages import render_passages
from app.index.search import find_hits
from app.nlp.tokens import UPOS
from app.runtime.settings import Settings
from benchmarks.peers import Cqp, Manatee, Stopwatch, open_peers

PAGE_SIZE = 20
FREQUENCY_BANDS = {"rare": (100, 1_000), "middling": (1_000, 10_000), "common": (10_000, 10**9)}

# <n>, <v> and <a> stand for a noun, a verb and an adjective, each drawn from every band in turn.
QUERY_TEMPLATES = {
    "word": ['[lemma="<n>"]', '[word="<a>"%c]'],
    "regular expression": ['[word="<v>.*"]', '[word=".*<n>"]', '[word="(un|in)?<a>(ly|ness)?"]'],
    "tests joined": ['[lemma="<v>" & tag="VB[DN]"]', '[lemma="<n>" | lemma="<v>" | word="<a>"]'],
    "phrase": ['"the" [lemma="<n>"] "of"', '[lemma="<v>"] "a"'],
    "word and tag": ['[upos="ADJ"] [lemma="<n>"]', '[lemma="<a>"] [tag="NNS?"]'],
    "gap": ['[lemma="<v>"] []{0,3} [lemma="<n>"]', '[lemma="<v>"] []* "because"'],
    "repetition": ['[upos="DET"]? [upos="ADJ"]{0,2} [lemma="<n>"]', '[upos="ADV"]+ [lemma="<a>"]'],
    "alternatives": ['[lemma="<v>"] ("out" "of" | "into") [upos="DET"]'],
    "anchor": ['<s> [] [lemma="<v>"]'],
    "labels": ['1:[lemma="<a>"] "and" 2:[] :: 1.tag = 2.tag'],
    "meet": ['(meet [lemma="<n>"] [upos="ADJ"] -3 3)'],
    "tags alone": [
        '[upos="ADJ"] [upos="NOUN"]',
        '[tag="UH"]',
        '[tag="JJS"] [tag="NNS"]',
        '[upos="DET"] [upos="ADJ"]+ [upos="NOUN"]',
        '[tag="MD"] [upos="ADV"]? [tag="VB"] [tag="VBN"]',
    ],
}


def iter_template_queries(
    template: str, index: CorpusIndex, rng: random.Random, draw_count: int
) -> Iterator[str]:
    """Yield `draw_count` queries per frequency band, filling `template` with random lemmas.

    A template without placeholders is yielded once.
    """
    if not any(placeholder in template for placeholder in ("<n>", "<v>", "<a>")):
        yield template
        return
    layer = index.get_layer("lemma_pos")
    is_alphabetic = layer.series.str.contains("^[a-z]+$").to_numpy()
    for low, high in FREQUENCY_BANDS.values():
        is_in_band = is_alphabetic & (layer.frequencies >= low) & (layer.frequencies < high)
        for _ in range(draw_count):
            query = template
            for placeholder, pos in {"<n>": "NOUN", "<v>": "VERB", "<a>": "ADJ"}.items():
                terms = (is_in_band & (layer.upos == UPOS.index(pos))).nonzero()[0].tolist()
                query = query.replace(placeholder, layer.texts[rng.choice(terms)])
            yield query


def translate_query(peer: Cqp | Manatee, query: str) -> str:
    """Return `query` in the CQL dialect of `peer`.

    `within s` costs time, so it is added only where a match could cross a sentence boundary.
    """
    is_single_token = query.startswith("(meet") or re.fullmatch(r'\[("[^"]*"|[^]"])*\]', query)
    if isinstance(peer, Cqp):
        query = (
            query.replace("1:", "a:").replace("2:", "b:").replace("1.", "a.").replace("2.", "b.")
        )
        return (
            f"MU{query}"
            if query.startswith("(meet")
            else query + " within s" * (not is_single_token)
        )
    if "%c" in query:
        query = query.replace('="', '="(?i)').replace("%c", "")
    query = query.replace("::", "&")
    return query + " within <s/>" * (not is_single_token)


def build_sorted_page(index: CorpusIndex, query: str, side: str) -> list:
    """Return the first `PAGE_SIZE` lines of `query`, sorted by the context on `side`."""
    hits, words = find_hits(index, query), index.get_layer("form")
    rows = select_first_rows(len(hits), build_context_keys(index, words, hits, side), PAGE_SIZE)
    return list(render_passages(index, words, hits.take_rows(rows), context_tokens=10))


def print_timings(
    title: str, timings: dict[str, list[list[float]]], engine_names: list[str]
) -> None:
    """Print geometric means in ms, and the mean ratio to the faster peer on each query."""
    print(
        f"\n| {title} | Queries | {' | '.join(engine_names)} | Ratio "
        f"|\n|---|{'---:|' * (len(engine_names) + 2)}"
    )
    for name, rows in {
        **timings,
        "all": [row for group_rows in timings.values() for row in group_rows],
    }.items():
        means = [f"{1000 * geometric_mean(column):.2f}" for column in zip(*rows, strict=True)]
        ratio = geometric_mean(min(row[1:], default=row[0]) / row[0] for row in rows)
        print(f"| {name} | {len(rows)} | {' | '.join(means)} | {ratio:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cpu", action="store_true", help="Measure CPU time, not wall time.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--draws", type=int, default=2, help="From each band, for each query.")
    parser.add_argument("--queries", type=Path)
    options = parser.parse_args()
    index = open_corpus(AppContext(Settings()), OPERATOR, options.corpus).index
    peers, rng = open_peers(index, options.directory), random.Random(options.seed)
    cqp = next((peer for peer in peers if isinstance(peer, Cqp)), None)
    if options.queries:
        for line in options.queries.read_text().splitlines() if cqp else []:
            query = line.split("\t")[-1]
            print(cqp.count_hits(query), query, sep="\t")
        return
    iter_queries = partial(iter_template_queries, index=index, rng=rng, draw_count=options.draws)
    stopwatch = Stopwatch(cpu=options.cpu)
    engine_names = ["Firthian", *(peer.name for peer in peers)]
    print(f"{index.token_count:,} tokens, seed {options.seed}")

    timings = defaultdict(list)
    for name, templates in QUERY_TEMPLATES.items():
        for query in chain.from_iterable(map(iter_queries, templates)):
            # CQP's numeric meet crosses sentence edges; all else must agree.
            if cqp and name != "meet":
                assert cqp.count_hits(translate_query(cqp, query)) == len(
                    find_hits(index, query)
                ), query
            tasks = [partial(peer.count_hits, translate_query(peer, query)) for peer in peers]
            timings[name].append([*map(stopwatch, [partial(find_hits, index, query), *tasks])])
    print_timings("CQL", timings, engine_names)

    timings = defaultdict(list)
    for side in ("left", "right"):
        for template in ('[lemma="<n>"]', '[lemma="<v>"]', '[upos="ADJ"] [lemma="<n>"]'):
            for query_index, query in enumerate(iter_queries(template)):
                tasks = [
                    partial(
                        peer.get_sorted_page,
                        translate_query(peer, query),
                        side,
                        MAX_COMPARED_TOKENS,
                        PAGE_SIZE,
                    )
                    for peer in peers
                ]
                row = [*map(stopwatch, [partial(build_sorted_page, index, query, side), *tasks])]
                timings[list(FREQUENCY_BANDS)[query_index // options.draws]].append(row)
    print_timings("Sorted first page", timings, engine_names)
    for peer in peers:
        peer.close()


if __name__ == "__main__":
    main()
