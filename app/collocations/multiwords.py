"""Multiword sketches: the collocates of a pair's two words, in that pair's instances alone.

f and f1 come from those instances, and f2 and n from all the texts.
"""

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import CollocateItem, describe_selection, get_optional_fields
from app.collocations.collocation_details import PairQuery, find_candidate
from app.collocations.evidence_thresholds import compute_attested_mask, compute_default_threshold
from app.collocations.panels import PanelOptions, SketchPanel, build_panels
from app.collocations.phrases import PairReading, find_pairs
from app.concordance.concordances import LinesQuery, find_candidate_instances
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import PartOfSpeech, Slot
from app.core.results import Limit, ResultModel, TabularResult, Text
from app.corpora.corpus_view import CorpusView, Provenance, open_corpus
from app.index.candidates import Instances, Label
from app.index.layers import Layer
from app.index.passages import attach_partners
from app.ranker.scoring import ScoredCounts

_OTHER_SLOT = {"head": "dependent", "dependent": "head", None: None}


class MultiwordQuery(PanelOptions, PairQuery):
    layer: Literal["lemma_pos"] = "lemma_pos"
    context: Literal["syntactic"] = "syntactic"
    limit: Limit = 8


class MultiwordLinesQuery(LinesQuery):
    """The lines of a candidate whose node is also paired with `partner`. See an item's `lines`."""

    partner: Text
    partner_pos: PartOfSpeech | None = None
    partner_relation: Text | None = None
    partner_node_slot: Annotated[Slot | None, Field(description="The node's.")] = None
    partner_preposition: Text | None = None
    partner_fused: bool | None = None

    def find_instances(self, corpus: CorpusView) -> tuple[Instances, Layer]:
        label = {field.name: getattr(self, f"partner_{field.name}") for field in fields(Label)}
        pair = label | {"collocate": self.partner, "collocate_pos": self.partner_pos}
        pairs = find_candidate_instances(corpus, self.model_copy(update=pair))
        instances, layer = super().find_instances(corpus)
        return attach_partners(instances, pairs), layer


class MultiwordMember(ResultModel):
    """One word of the pair."""

    node: str
    pos: str | None
    candidates: int
    panels: list[SketchPanel]
    minor_panels: list[SketchPanel]


class MultiwordSketch(Provenance, TabularResult):
    node: str
    pos: str | None
    item: CollocateItem
    measure: str
    min_frequency: int
    members: list[MultiwordMember]
    readings: list[PairReading] = Field(
        description="The pairs that `typed` can be, likeliest first."
    )
    options: PanelOptions = Field(exclude=True)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include=set(Provenance.model_fields)) | {
            "pair": self.item.citation
        }
        return (
            provenance
            | {"node": member.node, "panel": panel.heading}
            | item.to_row(self.options.examples)
            for member in self.members
            for panel in member.panels
            for item in panel.items
        )

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        fields = get_optional_fields([self.measure], grouped=self.options.grouped)
        return super().build_placeholder_rows(**fields)


def build_multiword_sketch(
    app_context: AppContext, user: User, name: str, query: MultiwordQuery
) -> MultiwordSketch:
    """Return the collocate panels of both words of `query`'s pair, within the pair's instances."""
    corpus = open_corpus(app_context, user, name, query)
    query = query.apply_corrections(corpus)
    measure = query.measure or corpus.info.defaults.measure
    pair = find_candidate(corpus, query)
    (item,) = describe_selection(pair, [measure])
    instances, pair_counts = pair.get_instances(0), pair.node_counts
    min_frequency = (
        compute_default_threshold(2 * item.f)
        if query.min_frequency is None
        else query.min_frequency
    )
    # A pair has too few instances for a sketch's thresholds, so the evidence threshold is 1.
    options = query.model_copy(update={"min_frequency": min_frequency})
    has_min_frequency = query.min_frequency is not None
    pair_words = [
        (query.node, query.pos, instances.nodes, item.node_slot),
        (item.collocate, item.pos, instances.collocates, _OTHER_SLOT[item.node_slot]),
    ]
    members = []
    for (word, pos, positions, slot), (partner, partner_pos, partner_positions, _) in zip(
        pair_words, reversed(pair_words), strict=True
    ):
        node_counts = ScoredCounts.from_corpus(
            corpus, word, pos, query.context, query.layer, query.relation, positions=positions
        )
        is_excluded = np.isin(
            node_counts.candidates.collocates, pair_counts.layer.get_terms(partner_positions[:1])
        )
        # Other words in the partner's slot are parallel to it and do not extend the pair.
        is_excluded |= node_counts.get_label_mask(
            relation=item.relation, node_slot=slot, preposition=item.preposition
        )
        pairs = Instances(positions, partner_positions, instances.markers, positions)
        panels, minor_panels = build_panels(
            node_counts,
            options,
            measure,
            min_frequency,
            ~is_excluded & (has_min_frequency | compute_attested_mask(node_counts, 1)),
            pairs,
            view="multiword-lines",
            partner=partner,
            partner_pos=partner_pos,
            partner_relation=item.relation,
            partner_node_slot=slot,
            partner_preposition=item.preposition,
            partner_fused=item.fused,
        )
        members.append(
            MultiwordMember(
                node=word,
                pos=pos,
                candidates=len(node_counts.candidates),
                panels=panels,
                minor_panels=minor_panels,
            )
        )
    return MultiwordSketch(
        **corpus.provenance_fields,
        node=query.node,
        pos=query.pos,
        item=item,
        measure=measure,
        min_frequency=min_frequency,
        members=members,
        options=query,
        readings=find_pairs(corpus, query.typed) if query.typed else [],
    )
