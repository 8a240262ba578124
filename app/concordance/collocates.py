"""The collocates of a query's hits."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.concordance.frequencies import HitAnalysis
from app.concordance.hits import SearchHitQuery, validate_surface_context
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, ContextName, LayerName, MeasureName, PartOfSpeech
from app.core.paging import PageQuery
from app.core.results import Natural, ResultModel
from app.corpora.catalog import DEFAULT_MEASURE
from app.corpora.corpus_view import open_corpus
from app.counting.measures import is_learned
from app.counting.node_counts import resolve_pos_filter
from app.index.candidates import broadcast_constant
from app.index.corpus import parse_window_span
from app.index.layers import NodeTokens
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts
from app.stats.measures import compute_scores
from app.stats.ranking import select_n_best
from app.stats.signatures import Signatures


class HitCollocateQuery(SearchHitQuery, PageQuery):
    context: ContextName = Field("L5R5", description="sentence, or a window such as L5R5.")
    layer: LayerName = "lemma_pos"
    measure: MeasureName = DEFAULT_MEASURE
    min_frequency: Natural = 2
    collocate_pos: Annotated[list[PartOfSpeech], CommaSeparated] = []  # noqa: RUF012
    punctuation: bool = False


class HitCollocate(ResultModel):
    collocate: str
    pos: str | None
    f: int
    f1: int
    f2: int
    n: int
    node_frequency: int | None = Field(description="Only in a window, where Dice uses it for f1.")
    score: float
    lines: str = Field(description="The URL of exactly the f instances.")


class HitCollocates(HitAnalysis):
    context: str
    layer: str
    measure: str
    candidates: int = Field(description="Before any filter.")
    total: int
    items: list[HitCollocate]

    @property
    def span(self) -> tuple[int, int] | None:
        return parse_window_span(self.context)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        settings = self.model_dump(include={"context", "layer", "measure"}) | self.provenance
        return (item.model_dump(exclude={"lines"}) | settings for item in self.items)


def find_hit_collocates(
    app_context: AppContext, user: User, name: str, query: HitCollocateQuery
) -> HitCollocates:
    """Return a ranked page of the collocates of `query`'s hits, in a window or the sentence."""
    hits = query.resolve_hits(open_corpus(app_context, user, name, query))
    index, context = hits.corpus.index, validate_surface_context(query.context)
    layer = index.get_layer(query.layer)
    candidates = index.build_hit_context(hits.instances, context).count_candidates(layer)
    node_frequency = len(hits.instances) if parse_window_span(context) else None
    signatures = Signatures(
        candidates.f,
        candidates.f1,
        candidates.f2,
        candidates.n,
        None if node_frequency is None else broadcast_constant(node_frequency, len(candidates)),
    )
    is_included_pos = np.isin(
        UPOS, resolve_pos_filter(query.collocate_pos, punctuation=query.punctuation)
    )
    rows = np.flatnonzero(
        is_included_pos[layer.upos[candidates.collocates]] & (candidates.f >= query.min_frequency)
    )
    if is_learned(query.measure):
        # The first token of each hit stands for it.
        start_positions = np.unique(hits.instances.nodes)
        node = NodeTokens(start_positions, np.unique(layer.get_terms(start_positions)))
        node_counts = ScoredCounts(
            hits.corpus, "", None, layer, node, context, index.get_context(context), candidates
        )
        scores = node_counts.compute_scores(query.measure, rows)
    else:
        scores = compute_scores(query.measure, signatures.take_rows(rows))
    page_indices = select_n_best(scores, query.stop)[query.page_slice]
    items = []
    for row, value in zip(rows[page_indices].tolist(), scores[page_indices].tolist(), strict=True):
        term = candidates.collocates[row]
        word, pos = layer.texts[term], UPOS[layer.upos[term]] if layer.name == "lemma_pos" else None
        items.append(
            HitCollocate(
                collocate=word,
                pos=pos,
                **{name: getattr(candidates, name)[row] for name in ("f", "f1", "f2", "n")},
                node_frequency=node_frequency,
                score=value,
                lines=hits.build_lines_url(f"near {context} {layer.name} {pos or '_'} {word}"),
            )
        )
    return HitCollocates(
        **HitAnalysis.build_fields(hits),
        context=context,
        layer=layer.name,
        measure=query.measure,
        candidates=len(candidates),
        total=len(rows),
        items=items,
    )
