"""Key collocations: pairs that are relatively more frequent in a corpus than in a reference."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import ContextName, PartOfSpeech
from app.core.results import ResultModel, Text
from app.corpora.corpus_view import CorpusView, open_corpus
from app.counting.candidate_frames import find_row_indices
from app.counting.node_counts import NodeCounts
from app.index.arrays import Array
from app.index.corpus import CorpusIndex
from app.index.derived_tables import DerivedTables
from app.index.layers import NO_TERM
from app.index.pair_counts import iter_pair_counts
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError, validate_choice
from app.runtime.progress import report_progress
from app.wordlists.keywords import (
    KeynessListing,
    KeynessQuery,
    KeynessStatistics,
    build_keyness_fields,
    open_reference,
    rank_by_keyness,
)
from app.wordlists.words import find_matching_rows

_LAYER = "lemma_pos"
_COLUMNS = ("node", "label", "collocate", "f")


class KeyCollocationQuery(KeynessQuery):
    node: Text | None = Field(None, description="Without one, all pairs in all relations.")
    pos: PartOfSpeech | None = None
    context: ContextName = Field("syntactic", description="Any other needs a node.")
    relation: Text | None = None


class KeyCollocationPair(ResultModel):
    pair: str = Field(description="The two words in the relation's order.")
    node: str
    pos: str | None
    collocate: str
    collocate_pos: str
    relation: str | None
    node_slot: str | None
    preposition: str | None
    fused: bool | None


class KeyCollocation(KeynessStatistics, KeyCollocationPair):
    pass


class KeyCollocationList(KeynessListing):
    items: list[KeyCollocation]


def find_key_collocations(
    app_context: AppContext, user: User, name: str, query: KeyCollocationQuery
) -> KeyCollocationList:
    """Return the pairs of the corpus `name` ranked by keyness against the query's reference."""
    corpus = open_corpus(app_context, user, name, query)
    reference = open_reference(corpus, query)
    if query.context != "syntactic" and (query.relation or not query.node):
        raise InvalidInputError(
            f"The context {query.context} needs a headword, and takes no relation."
        )
    relation = query.relation and validate_choice("relation", query.relation, corpus.relations)
    if relation and relation not in list_relations(corpus):
        raise InvalidInputError(
            f"The relation {relation!r} has no key collocations, since sketches leave it out. "
            f"Choose from: {', '.join(list_relations(corpus))}."
        )
    pairs = (_count_node_pairs if query.node else _load_all_pairs)(corpus, reference, query)
    layer, labels = corpus.index.get_layer(_LAYER), corpus.index.get_context(query.context).labels
    matches_pattern = np.zeros(len(layer), bool)
    matches_pattern[
        find_matching_rows(len(layer), layer.texts.to_series, layer.folding, query.pattern)
    ] = True
    mask = (matches_pattern & (layer.upos != UPOS.index("PUNCT")))[pairs["collocate"]]
    if relation:
        mask &= labels.get_mask(relation=relation)[pairs["label"]]
    test_count = int(pairs["tests"][0])
    total, rows, get_statistics = rank_by_keyness(
        pairs, np.flatnonzero(mask), test_count, corpus, reference, query
    )

    def build_item(row: int, statistics: dict[str, Any]) -> KeyCollocation:
        node, label, collocate = (pairs[name][row] for name in _COLUMNS[:3])
        pair = vars(labels[label]) | {
            "node": query.node or layer.texts[node],
            "pos": query.pos if query.node else UPOS[layer.upos[node]],
            "collocate": layer.texts[collocate],
            "collocate_pos": UPOS[layer.upos[collocate]],
        }
        lines_url, reference_url = (
            side.build_api_url("lines", **pair, context=query.context, revision=side.revision)
            for side in (corpus, reference)
        )
        pair_text = _format_pair(corpus, pair)
        return KeyCollocation(
            **pair, **statistics, pair=pair_text, lines=lines_url, reference_lines=reference_url
        )

    fields = build_keyness_fields(corpus, reference, query, total)
    return KeyCollocationList.from_rows(
        rows,
        lambda batch_rows: list(
            map(build_item, batch_rows, get_statistics(batch_rows), strict=False)
        ),
        **fields,
    )


def list_relations(corpus: CorpusView) -> list[str]:
    """Return the names of the relations whose pairs can be compared."""
    return [name for name, relation in corpus.relations.items() if relation.in_sketch]


def _count_node_pairs(
    corpus: CorpusView, reference: CorpusView, query: KeyCollocationQuery
) -> DerivedTables:
    def iter_pairs(side: CorpusView) -> Iterator[Array]:
        candidates = NodeCounts.from_corpus(
            side, str(query.node), query.pos, query.context, _LAYER
        ).candidates
        yield np.array(
            [np.zeros(len(candidates)), candidates.labels, candidates.collocates, candidates.f],
            np.int32,
        )

    return _join_pair_counts(
        corpus.index,
        iter_pairs(corpus),
        reference.index,
        iter_pairs(reference),
        query.context,
        query.min_frequency,
    )


def _load_all_pairs(
    corpus: CorpusView, reference: CorpusView, query: KeyCollocationQuery
) -> DerivedTables:
    key = "pairs", corpus.index.cache_key, reference.index.cache_key, query.min_frequency
    bases = [
        {name: relation.base for name, relation in side.relations.items()}
        for side in (corpus, reference)
    ]
    build = partial(_count_all_pairs, corpus.index, reference.index, bases, query.min_frequency)
    return corpus.index.derived_tables.get_list_tables(
        key, "Counting the pairs on both sides", build, in_subprocess=True
    )


def _count_all_pairs(
    index: CorpusIndex, reference: CorpusIndex, bases: list[dict[str, Any]], min_frequency: int
) -> DerivedTables:
    def iter_pairs(side: int, side_index: CorpusIndex) -> Iterator[Array]:
        layer, links = side_index.get_layer(_LAYER), side_index.links["syntactic"]
        slots = [(label.node_slot, bases[side][str(label.relation)]) for label in links.labels]
        is_base = np.array([slot in (None, base) for slot, base in slots], bool)
        directed = np.array([slot is not None for slot, _ in slots], bool)
        for fraction, (keys, f) in iter_pair_counts(lambda: side_index, is_base):
            report_progress((side + fraction) / 2)
            nodes, labels, collocates = links.decode_pair_keys(layer, keys)
            rows = directed[labels] | (
                layer.alphabetical_ranks[nodes] <= layer.alphabetical_ranks[collocates]
            )
            rows &= (collocates != NO_TERM) & (collocates != nodes)
            yield np.array([nodes, labels, collocates, f], np.int32).compress(rows, axis=1)

    return _join_pair_counts(
        index, iter_pairs(0, index), reference, iter_pairs(1, reference), "syntactic", min_frequency
    )


def _join_pair_counts(
    index: CorpusIndex,
    focus_chunks: Iterator[Array],
    reference: CorpusIndex,
    reference_chunks: Iterator[Array],
    context: str,
    min_frequency: int,
) -> DerivedTables:
    """Return the focus pairs with f ≥ `min_frequency`, by descending f, with `reference_f`.

    Each chunk of either side has one row for each name in `_COLUMNS`.
    """
    test_count, chunks = 0, [np.empty((len(_COLUMNS), 0), np.int32)]
    for chunk in focus_chunks:
        test_count += chunk.shape[1]
        chunks.append(chunk.compress(chunk[-1] >= min_frequency, axis=1))
    pairs = np.hstack(chunks)
    # One extra id stands for the words and labels that the reference lacks.
    term_count, label_count = (
        len(reference.get_layer(_LAYER)) + 1,
        len(reference.get_context(context).labels) + 1,
    )
    shape = term_count, label_count, term_count
    focus_keys = np.ravel_multi_index(
        _map_to_reference_ids(index, reference, context, pairs), shape
    )
    order = np.argsort(focus_keys)
    focus_keys, reference_f = (
        np.append(focus_keys[order], np.prod(shape)),
        np.zeros(len(order), np.int32),
    )
    for chunk in reference_chunks:
        keys = np.ravel_multi_index(tuple(chunk[:-1]), shape)
        indices = np.searchsorted(focus_keys, keys)
        is_shared = focus_keys[indices] == keys
        reference_f[order[indices[is_shared]]] = chunk[-1, is_shared]
    order = np.argsort(-pairs[-1], stable=True)
    tables = dict(zip(_COLUMNS, pairs[:, order], strict=True))
    return tables | {"reference_f": reference_f[order], "tests": np.array([test_count])}


def _map_to_reference_ids(
    index: CorpusIndex, reference: CorpusIndex, context: str, pairs: Array
) -> tuple[Array, Array, Array]:
    """Return the ids in `reference` of the nodes, labels and collocates in `pairs`."""
    nodes, labels, collocates, _ = pairs
    if index.cache_key[0] == reference.cache_key[0]:
        return nodes, labels, collocates
    reference_label_ids = {
        label: label_id for label_id, label in enumerate(reference.get_context(context).labels)
    }
    label_ids = [
        reference_label_ids.get(label, len(reference_label_ids))
        for label in index.get_context(context).labels
    ]
    used_terms, inverse = np.unique([nodes, collocates], return_inverse=True)
    focus_terms, reference_terms = (
        pl.DataFrame({"text": layer.series, "pos": layer.upos})
        for layer in (index.get_layer(_LAYER), reference.get_layer(_LAYER))
    )
    reference_rows = find_row_indices(focus_terms[used_terms], reference_terms)
    nodes, collocates = np.where(reference_rows < 0, len(reference_terms), reference_rows)[inverse]
    return nodes, np.array(label_ids, int)[labels], collocates


def _format_pair(corpus: CorpusView, row: dict[str, Any]) -> str:
    if not row["node_slot"]:
        return f"{row['node']} + {row['collocate']}"
    words = {"head": row["collocate"], "dependent": row["collocate"], row["node_slot"]: row["node"]}
    words["dependent"] = " ".join(filter(None, (row["preposition"], words["dependent"])))
    first = words.pop(corpus.relations[row["relation"]].first)
    return " ".join([first, *words.values()])
