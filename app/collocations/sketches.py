"""The word sketch: a word's best collocates in each grammatical relation."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from app.collocations.collocate_items import get_optional_fields
from app.collocations.evidence_thresholds import get_min_frequency
from app.collocations.panels import PanelOptions, SketchPanel, build_panels
from app.collocations.phrases import split_preposition
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import Slot
from app.core.results import TabularResult, Text
from app.corpora.corpus_view import CorpusView, NodeQuery, Provenance, open_corpus
from app.corpora.headwords import Headword, find_particle_verbs, list_readings, suggest_headwords
from app.counting.measures import TrainingInfo
from app.ranker.scoring import ScoredCounts

FALLBACK_CONTEXT = "L5R5"
"""The context for a word that is in no relation, so that every word has a sketch."""


class SketchQuery(PanelOptions, NodeQuery):
    """A node such as `zur Verfügung` or `depend on` sets the preposition and the slot."""

    preposition: Text | None = Field(None, description="Only the panels of this preposition.")
    node_slot: Slot | None = None


class WordSketch(Provenance, TabularResult):
    node: str
    pos: str | None
    node_frequency: int
    per_million: float
    measure: str
    learned: TrainingInfo | None = Field(description="Null unless the measure is learned.")
    min_frequency: int
    candidates: int = Field(description="The node's candidates in the context, before any filter.")
    panels: list[SketchPanel] = Field(description="The most important first.")
    minor_panels: list[SketchPanel]
    particle_verbs: list[Headword]
    readings: list[Headword] = Field(description="Other words that the search can stand for.")
    suggestions: list[Headword] = Field(description="Near matches, if the node does not occur.")
    options: PanelOptions = Field(exclude=True)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include={*Provenance.model_fields, "node"}) | {
            "node_pos": self.pos
        }
        settings = self.model_dump(include={"measure", "min_frequency"})
        return (
            provenance
            | {"panel": panel.heading}
            | item.to_row(self.options.examples)
            | {"context": panel.context}
            | settings
            for panel in self.panels
            for item in panel.items
        )

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        fields = get_optional_fields([self.measure], grouped=self.options.grouped)
        return super().build_placeholder_rows(**fields)


def build_sketch(app_context: AppContext, user: User, name: str, query: SketchQuery) -> WordSketch:
    """Return the word sketch of `query.node` in the corpus `name`."""
    corpus = open_corpus(app_context, user, name, query)
    query = split_preposition(corpus, query)
    measure = query.measure or corpus.info.defaults.measure
    node_counts = ScoredCounts.from_corpus(corpus, query.node, query.pos, "syntactic", "lemma_pos")
    node_frequency = len(node_counts.node.positions)
    threshold = (
        get_min_frequency(node_counts) if query.min_frequency is None else query.min_frequency
    )
    filtered = query.preposition or query.node_slot
    mask = not filtered or node_counts.get_label_mask(
        preposition=query.preposition, node_slot=query.node_slot
    )
    panels, minor_panels = build_panels(node_counts, query, measure, threshold, mask)
    if not (panels or minor_panels or filtered):
        node_counts = ScoredCounts.from_corpus(
            corpus, query.node, query.pos, FALLBACK_CONTEXT, "lemma_pos"
        )
        panels, minor_panels = build_panels(node_counts, query, measure, threshold)
        if not panels and query.min_frequency is None:
            # No collocate of a word as frequent as "the" reaches the observed/expected ratio.
            query = query.model_copy(update={"min_frequency": threshold})
            panels, minor_panels = build_panels(node_counts, query, measure, threshold)
    verbs = (
        find_particle_verbs(corpus, query.node, threshold) if query.pos in (None, "VERB") else []
    )
    return WordSketch(
        **corpus.provenance_fields,
        node=query.node,
        pos=query.pos,
        node_frequency=node_frequency,
        per_million=node_frequency * 1e6 / corpus.index.token_count,
        measure=measure,
        learned=node_counts.get_training_info(measure),
        min_frequency=threshold,
        candidates=len(node_counts.candidates),
        options=query,
        panels=panels,
        minor_panels=minor_panels,
        particle_verbs=verbs,
        readings=[word for word in list_readings(corpus, query) if word not in verbs],
        suggestions=[]
        if node_frequency
        else suggest_headwords(corpus.index, node_counts.layer, query.node),
    )


def count_headword(corpus: CorpusView, word: str, pos: str | None) -> ScoredCounts:
    """Count the candidates of `word` in relations, or in `FALLBACK_CONTEXT` if it has none."""
    node_counts = ScoredCounts.from_corpus(corpus, word, pos, "syntactic", "lemma_pos")
    return (
        node_counts
        if len(node_counts.candidates)
        else ScoredCounts.from_corpus(corpus, word, pos, FALLBACK_CONTEXT, "lemma_pos")
    )
