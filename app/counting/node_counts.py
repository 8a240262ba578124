"""A node's candidates in one context: their counts, signatures and instances."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.corpora.corpus_view import CorpusView
from app.counting.measures import MEASURE_CATALOGUE
from app.index.arrays import Array
from app.index.candidates import Candidates, CooccurrenceContext, broadcast_constant
from app.index.corpus import parse_window_span
from app.index.edges import NodeEdges
from app.index.layers import Layer, NodeTokens
from app.index.links import LinkContext
from app.index.pairs import PairInstances, find_pair_instances
from app.index.positions import merge_unique_positions
from app.nlp.tokens import UPOS
from app.runtime.errors import validate_choice
from app.stats.measures import compute_scores
from app.stats.signatures import Floats, Signatures


@dataclass(frozen=True)
class NodeCounts:
    """The candidates of one node in one context.

    A `rows` argument holds indices into `candidates`. A score does not depend on the other rows.
    """

    corpus: CorpusView
    word: str
    pos: str | None
    layer: Layer
    node: NodeTokens
    context_name: str
    context: CooccurrenceContext
    candidates: Candidates
    edges: list[NodeEdges] | None = None
    """The edges read for counting, cached for `find_pair_instances`."""

    @classmethod
    def from_corpus(
        cls,
        corpus: CorpusView,
        word: str,
        pos: str | None,
        context_name: str,
        layer_name: str,
        relation: str | None = None,
        positions: Array | None = None,
    ) -> Self:
        """Count the collocates of `word` in the named context, on the named layer.

        `positions`, if given, restricts the node to those tokens.
        """
        layer = corpus.index.get_layer(layer_name)
        context = corpus.get_context(context_name, relation)
        node = corpus.index.find_node(layer, word, pos)
        if positions is not None:
            node = NodeTokens(merge_unique_positions(positions), node.terms)
        if isinstance(context, LinkContext):
            edges = context.preload_edges(layer, node)
            candidates = context.count_candidates(layer, node, edges)
        else:
            edges, candidates = None, context.count_candidates(layer, node)
        return cls(
            corpus=corpus,
            word=word,
            pos=pos,
            layer=layer,
            node=node,
            context_name=context_name,
            context=context,
            candidates=candidates,
            edges=edges,
        )

    @cached_property
    def signatures(self) -> Signatures:
        candidates, node_frequencies = self.candidates, None
        if parse_window_span(self.context_name):
            node_frequencies = broadcast_constant(len(self.node.positions), len(candidates))
        return Signatures(
            candidates.f, candidates.f1, candidates.f2, candidates.n, node_frequencies
        )

    def find_pair_instances(self, rows: Array) -> PairInstances:
        """Return the corpus instances of the candidates at `rows`."""
        candidates = self.candidates.take_rows(rows)
        return find_pair_instances(self.context, self.layer, self.node, candidates, self.edges)

    def compute_scores(self, measure: str, rows: Array) -> Floats:
        """Return the scores of the candidates at `rows` under the association `measure`."""
        return compute_scores(
            validate_choice("measure", measure, MEASURE_CATALOGUE), self.signatures.take_rows(rows)
        )

    def get_label_mask(self, **expected: Any) -> Array:
        """Return a mask of candidates whose label has the `expected` values. None matches any."""
        constraints = {name: value for name, value in expected.items() if value is not None}
        return self.context.labels.get_mask(**constraints).take(self.candidates.labels)

    def get_pos_mask(self, parts_of_speech: Collection[str]) -> Array:
        """Return a mask of the candidates whose collocate has one of `parts_of_speech`."""
        is_included = np.array([pos in parts_of_speech for pos in UPOS])
        return is_included[self.layer.upos[self.candidates.collocates]]


def resolve_pos_filter(
    requested: Sequence[str] = (), *, punctuation: bool = False
) -> Sequence[str]:
    """Return `requested` or, if empty, all parts of speech, with PUNCT only if `punctuation`."""
    return requested or [pos for pos in UPOS if punctuation or pos != "PUNCT"]
