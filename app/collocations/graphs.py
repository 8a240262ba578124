"""The collocation graph: a word, its strongest collocates, and theirs."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import CollocateItem, describe_selections, get_optional_fields
from app.collocations.evidence_thresholds import get_evidence_mask
from app.collocations.selection import CandidateSelection, select_candidates
from app.collocations.sketches import count_headword
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import MeasureName
from app.core.results import Natural, ResultModel, TabularResult
from app.corpora.corpus_view import CorpusView, NodeQuery, Provenance, open_corpus
from app.corpora.headwords import Headword, build_headword, suggest_headwords
from app.counting.node_counts import resolve_pos_filter
from app.index.positions import map_chunks
from app.stats.ranking import select_n_best

MAX_BRANCHES = 2
"""The maximum number of words that each collocate adds to the outer ring."""
MAX_LINKS = 8
"""A collocate has edges to those of its top `MAX_LINKS` collocates that are in the graph."""
_MAX_CANDIDATES = 200
_RADII = ((0, 0), (25, 27), (44, 47))
_ASPECT_RATIO = 1.75


class GraphQuery(NodeQuery):
    """Without `pos`, the word's most frequent part of speech is used."""

    measure: MeasureName | None = None
    min_frequency: Natural | None = Field(None, description="By default it grows with each word's.")
    limit: Annotated[int, Field(ge=1, le=24, description="Words in the inner ring.")] = 14


class GraphVertex(Headword):
    ring: int = Field(description="0 for the node, 1 for its collocates and 2 for theirs.")
    x: float = Field(50, description="In per cent of the picture, from the left.")
    y: float = Field(50, description="From the top.")


class GraphEdge(ResultModel):
    source: int = Field(description="An index into `words`, as is the target.")
    target: int
    item: CollocateItem = Field(description="The target as a collocate of the source.")
    width: float = Field(1, description="From 1 to 4, by the rank of its score in the graph.")


class CollocationGraph(Provenance, TabularResult):
    node: str
    pos: str | None
    node_frequency: int
    measure: str
    words: list[GraphVertex]
    edges: list[GraphEdge]
    suggestions: list[Headword] = Field(description="Near matches, if the node does not occur.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include=set(Provenance.model_fields))
        for edge in self.edges:
            source = self.words[edge.source]
            yield provenance | {"node": source.word, "node_pos": source.pos} | edge.item.to_row()

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        return super().build_placeholder_rows(**get_optional_fields([self.measure]))


def build_collocation_graph(
    app_context: AppContext, user: User, name: str, query: GraphQuery
) -> CollocationGraph:
    """Return the laid-out graph of `query.node`, its strongest collocates, and theirs."""
    corpus = open_corpus(app_context, user, name, query)
    layer, measure = (
        corpus.index.get_layer("lemma_pos"),
        query.measure or corpus.info.defaults.measure,
    )
    centre_terms = corpus.index.find_node(layer, query.node, query.pos).terms[:1].tolist()
    words = [GraphVertex(**vars(build_headword(layer, term)), ring=0) for term in centre_terms]
    edges = _expand_graph(corpus, words, dict.fromkeys(centre_terms, 0), measure, query)
    _assign_coordinates(words, edges)
    return CollocationGraph(
        **corpus.provenance_fields,
        node=query.node,
        pos=words[0].pos if words else query.pos,
        node_frequency=words[0].frequency if words else 0,
        measure=measure,
        words=words,
        edges=edges,
        suggestions=[] if words else suggest_headwords(corpus.index, layer, query.node),
    )


def _expand_graph(
    corpus: CorpusView,
    words: list[GraphVertex],
    vertex_indices: dict[int, int],
    measure: str,
    query: GraphQuery,
) -> list[GraphEdge]:
    """Append both rings to `words`, record their terms in `vertex_indices`; return the edges."""
    layer = corpus.index.get_layer("lemma_pos")
    endpoints: dict[frozenset[int], tuple[int, int]] = {}
    edge_selections = []
    for ring, (max_new_vertices, collocate_limit) in enumerate(
        [(query.limit, query.limit), (MAX_BRANCHES, MAX_LINKS)]
    ):
        sources = [index for index, word in enumerate(words) if word.ring == ring]
        find = partial(_find_top_collocates, corpus, measure, query.min_frequency, collocate_limit)
        selections = map_chunks(find, [words[index] for index in sources])
        for source, selection in zip(sources, selections, strict=True):
            max_vertex_count, edge_rows = len(words) + max_new_vertices, []
            for row, term in enumerate(
                selection.node_counts.candidates.collocates[selection.rows].tolist()
            ):
                if term not in vertex_indices and len(words) < max_vertex_count:
                    vertex_indices[term] = len(words)
                    words.append(GraphVertex(**vars(build_headword(layer, term)), ring=ring + 1))
                if (
                    term in vertex_indices
                    and (link := frozenset((source, vertex_indices[term]))) not in endpoints
                ):
                    endpoints[link] = source, vertex_indices[term]
                    edge_rows.append(row)
            edge_selections.append(selection.take_rows(np.array(edge_rows, int)))
    items = chain.from_iterable(describe_selections(edge_selections, [measure]))
    return [
        GraphEdge(source=source, target=target, item=item)
        for (source, target), item in zip(endpoints.values(), items, strict=True)
    ]


def _find_top_collocates(
    corpus: CorpusView, measure: str, threshold: int | None, limit: int, word: Headword
) -> CandidateSelection:
    """Return the `limit` best distinct collocates of `word`, without those that a sketch hides."""
    node_counts = count_headword(corpus, word.word, word.pos)
    candidates = node_counts.candidates
    is_frequent = get_evidence_mask(node_counts) if threshold is None else candidates.f >= threshold
    rows = np.flatnonzero(node_counts.get_pos_mask(resolve_pos_filter()) & is_frequent)
    scores = node_counts.compute_scores(measure, rows)
    best_indices = select_n_best(scores, _MAX_CANDIDATES)
    selection = select_candidates(node_counts, rows[best_indices])
    order = selection.rank_by_scores(scores[best_indices])
    order = order[~selection.noise_mask[order]]
    _, first_indices = np.unique(candidates.collocates[selection.rows[order]], return_index=True)
    return selection.take_rows(order[np.sort(first_indices)[:limit]])


def _assign_coordinates(words: list[GraphVertex], edges: list[GraphEdge]) -> None:
    """Set the coordinates of `words` on two evenly spaced rings, and the widths of `edges`.

    The inner ring is sorted by part of speech, and each outer word is near its parent.
    """
    inner = [vertex_index for vertex_index, word in enumerate(words) if word.ring == 1]
    inner.sort(key=lambda vertex_index: words[vertex_index].pos or "")
    parent_indices = {edge.target: edge.source for edge in reversed(edges)}
    angles = np.linspace(0, 2 * np.pi, 361)
    arc = np.cumsum(np.hypot(_ASPECT_RATIO * np.cos(angles), np.sin(angles)))

    def set_position(word: GraphVertex, fraction: float) -> None:
        angle = np.interp(fraction % 1 * arc[-1], arc, angles)
        radius_x, radius_y = _RADII[word.ring]
        # At the top and bottom, long adjacent labels would overlap.
        radius_y += 3 * (word.ring == 1 and abs(np.sin(angle)) < 0.1)
        word.x, word.y = (
            50 + np.array([radius_x * np.sin(angle), -radius_y * np.cos(angle)])
        ).round(1)

    for rank, edge in enumerate(sorted(edges, key=lambda edge: edge.item.score)):
        edge.width = round(1 + 3 * rank / len(edges), 1)
    for ring_index, vertex_index in enumerate(inner):
        set_position(words[vertex_index], ring_index / len(inner))
        outer = [
            index
            for index, word in enumerate(words)
            if word.ring == 2 and parent_indices[index] == vertex_index
        ]
        for branch, outer_index in enumerate(outer):
            set_position(
                words[outer_index],
                (ring_index + (branch - (len(outer) - 1) / 2) / MAX_BRANCHES) / len(inner),
            )
