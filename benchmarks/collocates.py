"""The 50 best L5/R5 collocates by logDice, timed beside CQP, Manatee and a DuckDB self-join.

    python -m benchmarks.collocates CORPUS DIRECTORY --user NAME [--cpu] [--seed N] [--draws N]

CORPUS is a corpus of this installation. The peers' indexes of it are made, or found, under
DIRECTORY. Lemmas are drawn at random from frequency bands. A time is the minimum of several warm
runs, from the lemma's text to its collocates' texts, and no engine caches a result. The benchmark
also starts a server, signs in as the user with the password on standard input, and times the API
and the page.
"""

import argparse
import random
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb
import numpy as np
import polars as pl

from app.cli.terminal import open_app_context
from app.core.access import OPERATOR
from app.corpora.corpus_view import CorpusView, open_corpus
from app.counting.node_counts import NodeCounts
from app.index.corpus import CorpusIndex
from app.stats.measures import compute_scores
from app.stats.ranking import select_n_best
from benchmarks.peers import Cqp, Manatee, Stopwatch, open_peers
from benchmarks.serving import start_server_session

SPAN, COLLOCATE_LIMIT = 5, 50
CONTEXT = f"L{SPAN}R{SPAN}"
FREQUENCY_BANDS = {
    "1,000 to 5,000": (1_000, 5_000),
    "5,000 to 50,000": (5_000, 50_000),
    "50,000 or more": (50_000, 2**31),
}

# An equality join on each offset is several times as fast as a join on a range of positions.
SELF_JOIN_SQL = f"""
    WITH hits AS (SELECT position, sentence FROM tokens WHERE lemma = $node),
    windows AS (
        SELECT DISTINCT position + step AS position, sentence
        FROM hits, range(-{SPAN}, {SPAN + 1}) steps(step)
    ),
    pairs AS (
        SELECT lemma, count(*) AS f FROM windows JOIN tokens USING (position, sentence)
        WHERE lemma NOT IN (0, $node) GROUP BY lemma
    )
    SELECT lemma FROM pairs JOIN lexicon USING (lemma)
    ORDER BY 14 + log2(2 * least(f, $hits) / ($hits + f2)) DESC, lemma LIMIT {COLLOCATE_LIMIT}
"""


def find_top_collocates(corpus: CorpusView, lemma: str) -> list[str]:
    """Return the `COLLOCATE_LIMIT` best window collocates of `lemma` by logDice, from Firthian."""
    node_counts = NodeCounts.from_corpus(corpus, lemma, None, CONTEXT, "lemma")
    terms = node_counts.candidates.collocates[
        select_n_best(compute_scores("log_dice", node_counts.signatures), COLLOCATE_LIMIT)
    ]
    return [node_counts.layer.texts[term] for term in terms.tolist()]


class DuckDbBaseline:
    """An in-memory DuckDB self-join, with integer lemma ids and a table of marginal frequencies."""

    def __init__(self, index: CorpusIndex) -> None:
        self._layer, self._database = index.get_layer("lemma"), duckdb.connect()
        column = self._layer.column[:-1]
        tables = {
            "tokens": {
                "position": np.arange(len(column), dtype=np.int32),
                "sentence": np.cumsum(column & 1, dtype=np.int32),
                "lemma": column >> 1,
            },
            "lexicon": {"lemma": np.arange(len(self._layer)), "f2": self._layer.frequencies},
        }
        for name, columns in tables.items():
            self._database.register("given", pl.DataFrame(columns).__arrow_c_stream__())
            self._database.execute(f"CREATE TABLE {name} AS FROM given")

    def query_top_collocates(self, lemma: str) -> list[str]:
        """Return `lemma`'s `COLLOCATE_LIMIT` best window collocates by logDice, from DuckDB."""
        node = int(self._layer.find_terms(lemma)[0])
        parameters = {"node": node, "hits": int(self._layer.frequencies[node])}
        rows = self._database.execute(SELF_JOIN_SQL, parameters).fetchall()
        return [self._layer.texts[term] for (term,) in rows]


def time_peer_collocates(stopwatch: Stopwatch, peer: Cqp | Manatee, lemma: str) -> float:
    """Return the seconds that `peer` needs for the collocates of `lemma`, by its fastest method."""
    variants = [{"grouped": True}, {"grouped": False}] if isinstance(peer, Cqp) else [{}]
    return min(
        stopwatch(partial(peer.rank_collocates, lemma, SPAN, COLLOCATE_LIMIT, **variant))
        for variant in variants
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--user", required=True)
    parser.add_argument("--cpu", action="store_true", help="Measure CPU time, not wall time.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--draws", type=int, default=8)
    options, password = parser.parse_args(), sys.stdin.readline().rstrip("\n")
    corpus = open_corpus(open_app_context(), OPERATOR, options.corpus)
    index, layer, rng = corpus.index, corpus.index.get_layer("lemma"), random.Random(options.seed)
    peers, database = open_peers(index, options.directory), DuckDbBaseline(index)
    is_alphabetic = layer.series.str.contains("^[a-z]+$").to_numpy()
    column_names = ["Engine", "API", "Page", "DuckDB", *(peer.name for peer in peers)]
    column_names += ["Engine ratio", "least", "API ratio", "Page ratio", "DuckDB ratio", "least"]
    print(f"{index.token_count:,} tokens, seed {options.seed}. Geometric means, in ms.\n")
    print(f"| Hits | {' | '.join(column_names)} |\n|---|{'---:|' * len(column_names)}")
    with start_server_session(options.user, password) as (client, _):
        stopwatch = Stopwatch(cpu=options.cpu)

        def request_collocates(prefix: str, lemma: str) -> None:
            parameters = {
                "node": lemma,
                "context": CONTEXT,
                "layer": "lemma",
                "measure": "log_dice",
            }
            url = f"{prefix}/corpora/{options.corpus}/collocates"
            client.get(url, params=parameters, follow_redirects=True).raise_for_status()

        for band, (low, high) in FREQUENCY_BANDS.items():
            terms = np.flatnonzero(
                is_alphabetic & (layer.frequencies >= low) & (layer.frequencies < high)
            )
            rows = []
            for term in rng.sample(terms.tolist(), min(options.draws, len(terms))):
                lemma = layer.texts[term]
                assert find_top_collocates(corpus, lemma) == database.query_top_collocates(lemma), (
                    lemma
                )
                tasks = [
                    partial(find_top_collocates, corpus),
                    partial(request_collocates, "/api/v1"),
                    partial(request_collocates, ""),
                ]
                rows.append(
                    [
                        stopwatch(partial(task, lemma))
                        for task in [*tasks, database.query_top_collocates]
                    ]
                    + [time_peer_collocates(stopwatch, peer, lemma) for peer in peers]
                )
            times = np.array(rows).T
            best_peer_times = times[4:].min(axis=0) if peers else times[0]
            engine, api, page = best_peer_times / times[:3]
            duckdb_ratios = times[3] / times[0]
            ratios = [engine, [min(engine)], api, page, duckdb_ratios, [min(duckdb_ratios)]]
            cells = [f"{1000 * geometric_mean(values):.2f}" for values in times]
            cells += [f"{geometric_mean(values):.1f}" for values in ratios]
            print(f"| {band} | {' | '.join(cells)} |", flush=True)
    for peer in peers:
        peer.close()


if __name__ == "__main__":
    main()
