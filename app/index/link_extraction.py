"""Finds the syntactic links in an index whose columns are written, and writes them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from app.index.arrays import Array, ArrayStore, MappedStrings
from app.index.corpus import ATTRIBUTES, LAYERS
from app.index.layers import NO_TERM
from app.index.link_writer import (
    EdgeBatch,
    LinkWriter,
    build_dependency_edges,
    build_relation_edges,
)
from app.nlp.packing import ColumnLexicon, EncodedTokens
from app.nlp.relations.matcher import Relation, match_relations
from app.runtime.parallel import map_in_threads

BATCH_TOKENS = 200_000
RELATIONS_STAGE = "Finding relations"

TokenProgressCallback = Callable[[str, int], None]
"""Receives the stage's name and the number of tokens that it has processed."""


def ignore_progress(stage: str, token_count: int) -> None:
    pass


def write_links(
    arrays: ArrayStore,
    index: ArrayStore,
    names: Sequence[str],
    language: str,
    relations: Sequence[Relation],
    report: TokenProgressCallback,
) -> dict[str, list[tuple[Any, ...]]]:
    """Write `relations` instances as `names[0]`, and direct dependencies as `names[1]`, if any.

    Tokens are read from `index` and edges written to `arrays`. Return the labels by name, for the
    manifest.
    """
    token_reader = _IndexTokenReader(index)
    writers = [LinkWriter(arrays, name) for name in names]
    starts = index["sentence_starts"]
    batch_sentences = np.searchsorted(
        starts, np.arange(0, starts[-1], BATCH_TOKENS, dtype=starts.dtype)
    )
    batches = list(pairwise(sorted({*starts[batch_sentences].tolist(), int(starts[-1])})))
    report(RELATIONS_STAGE, 0)
    batch_edges = map_in_threads(
        partial(_extract_edges, token_reader, language, relations), batches
    )
    for (_, stop), edges in zip(batches, batch_edges, strict=True):
        for writer, edge_batch in zip(writers, edges, strict=False):
            writer.append_edges(edge_batch)
        report(RELATIONS_STAGE, stop)
    return {
        writer.name: writer.write_marginals(index, LAYERS, int(starts[-1])) for writer in writers
    }


class _IndexTokenReader:
    """Reads the index's columns in the form that the grammar takes."""

    def __init__(self, index: ArrayStore) -> None:
        self._index = index
        lemma = "annotated_lemma" if "annotated_lemma-column" in index else "lemma"
        self._layers = {"word": "form", "lemma": lemma, "joined": "lemma"}
        texts = {name: MappedStrings(index, name).to_series() for name in ATTRIBUTES}
        texts["written"] = texts["written"].replace("", None).str.slice(1)
        for name in ("word", "lemma"):
            texts[name] = MappedStrings(index, f"{self._layers[name]}-texts").to_series()
        self._lexicons = {name: ColumnLexicon(values) for name, values in texts.items()}

    def read_range(self, first: int, stop: int) -> EncodedTokens:
        """Return the tokens in [`first`, `stop`), remapped each time to bound resident memory."""
        columns = {name: self._index[name][first:stop] for name in (*ATTRIBUTES, "upos", "head")}
        for name, layer in self._layers.items():
            column = self._index[f"{layer}-column"][first:stop]
            columns[name] = column >> 1
        return EncodedTokens(
            columns | {"sentence_start": (column & 1).astype(bool)}, self._lexicons
        )


def _extract_edges(
    token_reader: _IndexTokenReader,
    language: str,
    relations: Sequence[Relation],
    batch: tuple[int, int],
) -> tuple[EdgeBatch, EdgeBatch]:
    """Return the relation edges and the dependency edges of the token range `batch`."""
    tokens = token_reader.read_range(*batch)
    joined, lemmas = tokens.columns["joined"], tokens.columns["lemma"]

    def select_distinct_lemma_rows(heads: Array, dependents: Array) -> Array:
        """Return the rows whose head and dependent have different lemmas."""
        head_lemmas, dependent_lemmas = joined[heads], joined[dependents]
        differ = head_lemmas != dependent_lemmas
        particles = np.flatnonzero((head_lemmas == NO_TERM) | (dependent_lemmas == NO_TERM))
        differ[particles] = lemmas[heads[particles]] != lemmas[dependents[particles]]
        return np.flatnonzero(differ)

    matches = match_relations(tokens, relations, language)
    symmetric = [relation.name for relation in relations if relation.symmetric]
    dependents = np.flatnonzero(tokens.columns["head"])
    heads = dependents + tokens.columns["head"][dependents]
    link_rows = select_distinct_lemma_rows(heads, dependents)
    return (
        build_relation_edges(
            len(tokens),
            matches,
            select_distinct_lemma_rows(matches.heads, matches.dependents),
            symmetric,
        ),
        build_dependency_edges(len(tokens), heads[link_rows], dependents[link_rows]),
    )
