"""A node's collocates, ranked, for any context, layer, measure and threshold."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import (
    CollocateItem,
    describe_candidates,
    describe_selection,
    get_optional_fields,
)
from app.collocations.evidence_thresholds import get_evidence_mask, get_min_frequency
from app.collocations.phrases import split_preposition
from app.collocations.selection import select_candidates
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, ContextName, LayerName, MeasureName, PartOfSpeech, Slot
from app.core.paging import PageQuery
from app.core.results import Finite, Natural, ResultModel, TabularResult, Text
from app.corpora.catalog import CorpusInfo
from app.corpora.corpus_view import CorpusView, NodeQuery, Provenance, open_corpus
from app.corpora.headwords import Headword, suggest_headwords
from app.counting.measures import TrainingInfo
from app.counting.node_counts import resolve_pos_filter
from app.index.corpus import parse_window_span
from app.ranker.scoring import ScoredCounts
from app.runtime.errors import InvalidInputError, validate_choice
from app.stats.ranking import select_n_best


class CollocateQuery(NodeQuery, PageQuery):
    """Context, layer, measure and pair frequency default to the corpus's own settings."""

    context: ContextName | None = None
    relation: Text | None = None
    node_slot: Slot | None = None
    preposition: Text | None = None
    layer: LayerName | None = None
    measure: MeasureName | None = None
    beside: Annotated[list[MeasureName], CommaSeparated] = Field(
        [], max_length=30, description="More measures to give in `scores`."
    )
    min_frequency: Natural | None = None
    min_collocate_frequency: Natural = Field(0, description="In the texts, not with the node.")
    min_score: Finite | None = None
    collocate_pos: Annotated[list[PartOfSpeech], CommaSeparated] = []  # noqa: RUF012
    punctuation: bool = False
    tidy: bool = Field(
        False,
        description="As in a sketch: no names, numbers, pronouns or rejected pairs, pairs from one "
        "document last, and a default threshold that grows with the node's frequency.",
    )
    names: bool = Field(False, description="Keep names, numbers and pronouns in a tidy list.")
    rejected: bool = Field(False, description="Keep what the team has rejected in a tidy list.")


class CollocateListSettings(ResultModel):
    context: str
    relation: str | None
    layer: str
    measure: str
    min_frequency: int
    min_collocate_frequency: int
    min_score: float | None
    tidy: bool

    @property
    def span(self) -> tuple[int, int] | None:
        return parse_window_span(self.context)


class CollocateList(Provenance, TabularResult):
    node: str
    pos: str | None
    node_frequency: int
    settings: CollocateListSettings
    learned: TrainingInfo | None = Field(description="Null unless a measure is learned.")
    candidates: int = Field(description="The node's candidates in the context, before any filter.")
    total: int
    names: int = Field(0, description="How many names, numbers and pronouns are hidden.")
    rejected: int = Field(0, description="How many rejected pairs are hidden.")
    items: list[CollocateItem]
    suggestions: list[Headword] = Field(description="Near matches, if the node does not occur.")
    note: str | None = Field(None, description="Why the corpus has no pairs in this context.")
    beside: list[str] = Field(exclude=True)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include={*Provenance.model_fields, "node"}) | {
            "node_pos": self.pos
        }
        settings = self.settings.model_dump(exclude={"relation"})
        return (provenance | item.to_row() | settings for item in self.items)

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        fields = get_optional_fields([self.settings.measure, *self.beside])
        return super().build_placeholder_rows(**fields)


def find_collocates(
    app_context: AppContext, user: User, name: str, query: CollocateQuery
) -> CollocateList:
    """Return a ranked page of the collocates of `query.node` in the corpus `name`."""
    corpus = open_corpus(app_context, user, name, query)
    if query.context in (None, "syntactic"):
        query = split_preposition(corpus, query)
    settings = _resolve_settings(corpus, query)
    node_counts = ScoredCounts.from_corpus(
        corpus, query.node, query.pos, settings.context, settings.layer, query.relation
    )
    node_frequency = len(node_counts.node.positions)
    if query.tidy and query.min_frequency is None:
        settings.min_frequency = get_min_frequency(node_counts)
    return CollocateList(
        **corpus.provenance_fields,
        node=query.node,
        pos=query.pos,
        node_frequency=node_frequency,
        settings=settings,
        beside=query.beside,
        learned=node_counts.get_training_info(settings.measure, *query.beside),
        candidates=len(node_counts.candidates),
        **_rank_candidates(node_counts, query, settings),
        suggestions=[]
        if node_frequency
        else suggest_headwords(corpus.index, node_counts.layer, query.node),
        note=_explain_missing_relations(corpus.info, settings.context),
    )


def _explain_missing_relations(corpus: CorpusInfo, context: str) -> str | None:
    if context == "dependency" and not corpus.parsed:
        return "This corpus is not parsed, so it has no direct links. Choose another context."
    if context == "syntactic" and not corpus.has_relations:
        return "This corpus has no grammatical relations. Choose a window, such as L5R5."
    return None


def _resolve_settings(corpus: CorpusView, query: CollocateQuery) -> CollocateListSettings:
    """Validate the query's settings, and fill unset ones from the corpus's defaults."""
    values = query.model_dump(include=set(CollocateListSettings.model_fields))
    if query.relation:
        validate_choice("relation", query.relation, corpus.relations)
    if query.relation or query.node_slot or query.preposition:
        if query.context not in (None, "syntactic"):
            raise InvalidInputError(
                f"A relation needs the context syntactic, not {query.context}. Leave one out."
            )
        values["context"] = "syntactic"
    defaults = corpus.info.defaults.model_dump()
    return CollocateListSettings(
        **values | {k: v for k, v in defaults.items() if values[k] is None}
    )


def _rank_candidates(
    node_counts: ScoredCounts, query: CollocateQuery, settings: CollocateListSettings
) -> dict[str, Any]:
    """Filter and rank the candidates; return the page's items and the listed and hidden counts."""
    candidates = node_counts.candidates
    mask = node_counts.get_pos_mask(
        resolve_pos_filter(query.collocate_pos, punctuation=query.punctuation)
    )
    if query.tidy and query.min_frequency is None:
        mask &= get_evidence_mask(node_counts)
    else:
        mask &= candidates.f >= settings.min_frequency
    if query.min_collocate_frequency:
        mask &= (
            node_counts.layer.frequencies[candidates.collocates] >= query.min_collocate_frequency
        )
    if settings.context == "syntactic":
        mask &= node_counts.get_label_mask(
            relation=query.relation, node_slot=query.node_slot, preposition=query.preposition
        )
    rows = np.flatnonzero(mask)
    scores = node_counts.compute_scores(settings.measure, rows)
    if query.min_score is not None:
        rows, scores = rows[scores >= query.min_score], scores[scores >= query.min_score]
    measures = [settings.measure, *query.beside]
    if not query.tidy:
        page = rows[select_n_best(scores, query.stop)[query.page_slice]]
        return {"total": len(rows), "items": describe_candidates(node_counts, page, measures)}
    selection = select_candidates(node_counts, rows)
    names, rejected = selection.get_hidden_masks(
        names=query.names or bool(query.collocate_pos), rejected=query.rejected
    )
    order = selection.rank_by_scores(scores)
    order = order[~(names | rejected)[order]]
    items = describe_selection(selection.take_rows(order[query.page_slice]), measures)
    return {"total": len(order), "names": names.sum(), "rejected": rejected.sum(), "items": items}
