"""Generated queries, counted by Firthian, CQP and Manatee over the same tokens.

    python -m benchmarks.differential CORPUS DIRECTORY [--queries N] [--seed N]

CORPUS is a corpus of this installation, of up to a few million tokens. The peers' indexes of it are
made under DIRECTORY. Firthian gets each query exactly as the peer does. Manatee returns
every span of a query with gaps, so its spans are reduced by CQP's standard strategy first. Each
disagreement is printed.
"""

import argparse
import random
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.corpora.corpus_view import open_corpus
from app.index.corpus import CorpusIndex
from app.index.cql.lempos import LEMPOS_LETTERS
from app.index.metadata import DocumentMetadata
from app.index.search import find_hits
from app.runtime.errors import InvalidInputError
from app.runtime.settings import Settings
from benchmarks.peers import (
    COLUMNS,
    Cqp,
    Manatee,
    iter_installed_peers,
    read_token_columns,
    write_tokens,
)
from benchmarks.query_generator import QUERY_CLASSES, QueryGenerator, adapt_to_cqp

HEADINGS = ("Queries", "With hits", "Equal", "Peer refuses", "Peers disagree", "Different")


def read_tokens(index: CorpusIndex) -> pl.DataFrame:
    """Return all tokens with `lc` and `lempos` columns, which peers store and Firthian derives."""
    tokens = read_token_columns(
        index, np.arange(index.token_count, dtype=np.int32), (*COLUMNS, "feats")
    )
    return tokens.with_columns(
        lc=pl.col("word").str.to_lowercase(),
        lempos=pl.col("lemma") + "-" + pl.Series(LEMPOS_LETTERS[index.upos]),
        feats="|" + pl.col("feats") + "|",
    )


def open_peers(index: CorpusIndex, tokens: pl.DataFrame, directory: Path) -> list[Cqp | Manatee]:
    """Index `tokens` under `directory` with each installed peer, and return the opened peers."""
    directory.mkdir(parents=True, exist_ok=True)
    vertical, peers = directory / "corpus.vrt", []
    headings = pl.Series(
        [f'<doc n="{sequence_number}">\n' for sequence_number in range(len(index.document_ids))]
    )
    with vertical.open("wb") as file:
        write_tokens(file, index, np.arange(index.token_count, dtype=np.int32), tokens, headings)
    for peer in iter_installed_peers():
        shutil.rmtree(directory / peer.name, ignore_errors=True)
        peer.encode_corpus(vertical, directory / peer.name, tuple(tokens.columns), ("n",))
        peers.append(peer(directory / peer.name))
    return peers


def count_with_peer(peer: Cqp | Manatee, query: str) -> int | str:
    try:
        return (
            peer.count_hits(query) if isinstance(peer, Cqp) else peer.count_standard_matches(query)
        )
    except RuntimeError as error:
        return f"refused: {error}"


def count_with_firthian(index: CorpusIndex, metadata: DocumentMetadata, query: str) -> int | str:
    try:
        return len(find_hits(index, query, lambda: metadata))
    except InvalidInputError as error:
        return f"refused: {error}"


def classify_outcome(actual: int | str, expected: int | str, *, is_confirmed: bool) -> str:
    """Return the table heading for Firthian's count `actual` against a peer's count `expected`.

    A string is an error message. `is_confirmed` means that some peer gave Firthian's count.
    """
    if isinstance(expected, str):
        return "Peer refuses"
    if actual == expected:
        return "Equal"
    return "Peers disagree" if is_confirmed else "Different"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--queries", type=int, default=200, help="For each class and each peer.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    index = open_corpus(AppContext(Settings()), OPERATOR, options.corpus).index
    tokens = read_tokens(index)
    metadata = DocumentMetadata(
        [{"n": str(sequence_number)} for sequence_number in range(len(index.document_ids))]
    )
    peers = open_peers(index, tokens, options.directory.resolve())
    if not peers:
        sys.exit("Neither CQP nor Manatee is installed.")
    print(f"{index.token_count:,} tokens, seed {options.seed}")

    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for name, (generate, peer_names) in QUERY_CLASSES.items():
        seen_queries: set[str] = set()
        for sequence_number in range(options.queries):
            seed, results = f"{options.seed} {name} {sequence_number}", {}
            for peer in (peer for peer in peers if peer.name in peer_names):
                query = generate(QueryGenerator(tokens, seed, is_cqp=isinstance(peer, Cqp)))
                query = adapt_to_cqp(query) if isinstance(peer, Cqp) else query
                if f"{peer.name} {query}" not in seen_queries:
                    seen_queries.add(f"{peer.name} {query}")
                    actual = count_with_firthian(index, metadata, query)
                    results[peer.name] = query, actual, count_with_peer(peer, query)
            confirmed = {actual for _, actual, expected in results.values() if actual == expected}
            for peer_name, (query, actual, expected) in results.items():
                outcome = classify_outcome(actual, expected, is_confirmed=actual in confirmed)
                if outcome not in ("Equal", "Peer refuses"):
                    print(f"{outcome}\t{query}\tFirthian {actual}\t{peer_name} {expected}")
                totals[name, peer_name].update(["Queries", outcome] + ["With hits"] * (actual != 0))
    for peer in peers:
        peer_totals = [counts for (_, name), counts in totals.items() if name == peer.name]
        totals["all", peer.name] = sum(peer_totals, Counter())
        peer.close()
    print(f"\n| Class | Peer | {' | '.join(HEADINGS)} |\n|---|---|{'---:|' * len(HEADINGS)}")
    for (name, peer_name), counts in totals.items():
        print(f"| {name} | {peer_name} | {' | '.join(f'{counts[key]:,}' for key in HEADINGS)} |")


if __name__ == "__main__":
    main()
