"""Groups a word's collocates into panels: one for each relation, node slot and preposition."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import (
    CollocateItem,
    describe_selection,
)
from app.collocations.evidence_thresholds import get_evidence_mask
from app.collocations.selection import CandidateSelection, select_candidates
from app.concordance.concordances import read_lines
from app.core.fields import MeasureName
from app.core.results import Limit, Natural, RequestModel, ResultModel
from app.core.urls import append_parameters
from app.counting.node_counts import resolve_pos_filter
from app.index.arrays import Array
from app.index.candidates import Instances, Label
from app.index.examples import select_good_examples
from app.index.pairs import PairInstances
from app.index.passages import attach_partners
from app.index.semantic_clusters import cluster_terms
from app.ranker.scoring import ScoredCounts

MAX_MAIN_PANELS = 12
MIN_RELATIVE_WEIGHT = 0.025
"""After the first `MIN_MAIN_PANELS`, a panel below this fraction of the top weight is minor."""
MIN_MAIN_PANELS = 4
PREVIEW_SIZE = 4


class PanelOptions(RequestModel):
    measure: MeasureName | None = None
    min_frequency: Natural | None = Field(None, description="By default it grows with the node's.")
    limit: Limit = 12
    minor: bool = Field(False, description="Fill the minor panels too. A limit of 0 does so.")
    names: bool = Field(False, description="List names, numbers and pronouns too.")
    rejected: bool = Field(False, description="List what the team has rejected too.")
    grouped: bool = Field(False, description="Group each panel's collocates by meaning.")
    examples: Annotated[int, Field(ge=0, le=10, description="Good examples for each item.")] = 0


class PanelHeading(ResultModel):
    heading: str
    around: tuple[str, str, str] = Field(exclude=True)
    """The heading, split into the text before the node, the node, and the text after it."""
    relation: str | None
    node_slot: str | None
    preposition: str | None


class SketchPanel(PanelHeading):
    context: str
    instances: int
    total: int = Field(description="The collocates that pass the threshold and are not hidden.")
    names: int = Field(description="How many names, numbers and pronouns are hidden.")
    rejected: int = Field(description="How many rejected pairs are hidden.")
    items: list[CollocateItem] = Field(description="Empty in a minor panel.")
    preview: list[str] = Field(description="The first few collocates.")
    collocates: str = Field(description="The URL of the whole list.")


@dataclass(frozen=True)
class _PanelRows:
    """A panel's candidates, as indices into a `CandidateSelection`."""

    key: Label
    indices: Array
    visible_indices: Array
    """The indices that are not hidden, best first."""
    weight: float


def get_panel_key(label: Label) -> Label:
    """Return `label` without `fused`, which does not distinguish panels."""
    return Label(label.relation, label.node_slot, label.preposition)


def assign_panel_indices(
    node_counts: ScoredCounts, rows: Array, panel_indices: dict[Label, int]
) -> Array:
    """Return the panel index of each candidate at `rows`, adding new panels to `panel_indices`."""
    labels, inverse = np.unique(node_counts.candidates.labels[rows], return_inverse=True)
    keys = (get_panel_key(node_counts.context.labels[label]) for label in labels.tolist())
    return np.array([panel_indices.setdefault(key, len(panel_indices)) for key in keys], int)[
        inverse
    ]


def build_panel_heading(
    node_counts: ScoredCounts, key: Label, node: str, preposition: str | None
) -> PanelHeading:
    """Return the heading of the panel `key` for the word `node`."""
    if key.relation is None:
        before, after = "words near ", ""
    else:
        slot: Any = key.node_slot
        text = node_counts.corpus.relations[key.relation].format_heading(slot, "\0", preposition)
        before, _, after = text.partition("\0")
    return PanelHeading(
        heading=before + node + after,
        around=(before, node, after),
        relation=key.relation,
        node_slot=key.node_slot,
        preposition=key.preposition,
    )


def compute_panel_weight(node_counts: ScoredCounts, key: Label, f: Array) -> float:
    """Return the sum of frequencies `f`, discounted by the relation's position in the grammar."""
    relation_index = list(node_counts.corpus.relations).index(key.relation) if key.relation else 0
    return float(f.sum()) / (1 + relation_index / 4)


def build_panels(
    node_counts: ScoredCounts,
    options: PanelOptions,
    measure: str,
    threshold: int,
    mask: Array | bool = True,
    pairs: Instances | None = None,
    **url_parameters: Any,
) -> tuple[list[SketchPanel], list[SketchPanel]]:
    """Return the main panels and the minor panels, each by descending weight.

    Only the candidates in `mask` appear. `url_parameters` are passed to `describe_selection`. In a
    multiword sketch, `pairs` are the instances whose collocates the examples mark as partners.
    """
    candidates = node_counts.candidates
    mask = mask & node_counts.get_pos_mask(resolve_pos_filter())
    mask &= (
        get_evidence_mask(node_counts)
        if options.min_frequency is None
        else candidates.f >= threshold
    )
    selection = select_candidates(node_counts, np.flatnonzero(mask))
    names, rejected = selection.get_hidden_masks(names=options.names, rejected=options.rejected)
    drafts = sorted(
        _iter_panel_rows(selection, measure, ~(names | rejected)),
        key=lambda panel_rows: -panel_rows.weight,
    )
    main_drafts = [
        draft
        for rank, draft in enumerate(drafts[:MAX_MAIN_PANELS])
        if draft.weight
        and (rank < MIN_MAIN_PANELS or draft.weight >= MIN_RELATIVE_WEIGHT * drafts[0].weight)
    ]
    if options.minor or not options.limit:
        main_drafts = [draft for draft in drafts if draft.weight]
    visible_indices = [draft.visible_indices[: options.limit or None] for draft in main_drafts]
    items = iter(
        _build_panel_items(selection, visible_indices, options, measure, pairs, url_parameters)
    )
    label_frequencies = np.bincount(candidates.labels, candidates.f)
    instance_counts: dict[Label, int] = {}
    for label_id in np.flatnonzero(label_frequencies).tolist():
        key = get_panel_key(node_counts.context.labels[label_id])
        instance_counts[key] = instance_counts.get(key, 0) + int(label_frequencies[label_id])
    list_url = node_counts.corpus.build_api_url(
        "collocates",
        node=node_counts.word,
        pos=node_counts.pos,
        context=node_counts.context_name,
        layer=node_counts.layer.name,
        measure=measure,
        min_frequency=options.min_frequency,
        tidy="true",
        names="true" if options.names else None,
        rejected="true" if options.rejected else None,
    )
    panels = []
    for rank, draft in enumerate(drafts):
        panel_items = (
            list(islice(items, len(visible_indices[rank]))) if rank < len(main_drafts) else []
        )
        preposition = draft.key.preposition
        if panel_items and panel_items[0].unit and draft.key.node_slot == "dependent":
            preposition = panel_items[0].unit.removesuffix(f" {node_counts.word}")
        preview_terms = candidates.collocates[
            selection.rows[draft.visible_indices[:PREVIEW_SIZE]]
        ].tolist()
        panels.append(
            SketchPanel(
                **vars(build_panel_heading(node_counts, draft.key, node_counts.word, preposition)),
                context=node_counts.context_name,
                instances=instance_counts[draft.key],
                total=len(draft.visible_indices),
                names=np.count_nonzero(names[draft.indices]),
                rejected=np.count_nonzero(rejected[draft.indices]),
                items=sorted(panel_items, key=lambda item: item.group or len(panel_items)),
                preview=[node_counts.layer.texts[term] for term in preview_terms],
                collocates=append_parameters(list_url, **vars(draft.key)),
            )
        )
    return panels[: len(main_drafts)], panels[len(main_drafts) :]


def _iter_panel_rows(
    selection: CandidateSelection, measure: str, is_visible: Array
) -> Iterator[_PanelRows]:
    node_counts = selection.node_counts
    candidates = node_counts.candidates.take_rows(selection.rows)
    panel_indices: dict[Label, int] = {}
    panels = assign_panel_indices(node_counts, selection.rows, panel_indices)
    order = selection.rank_by_scores(node_counts.compute_scores(measure, selection.rows))
    order = order[np.argsort(panels[order], stable=True)]
    for key, members in zip(
        panel_indices, np.split(order, np.cumsum(np.bincount(panels))), strict=False
    ):
        visible_indices = members[is_visible[members]]
        yield _PanelRows(
            key,
            members,
            visible_indices,
            compute_panel_weight(node_counts, key, candidates.f[visible_indices[:10]]),
        )


def _build_panel_items(
    selection: CandidateSelection,
    visible_indices: list[Array],
    options: PanelOptions,
    measure: str,
    pairs: Instances | None,
    url_parameters: dict[str, Any],
) -> list[CollocateItem]:
    """Return the items of all panels in one batch, which is much faster than one for each panel."""
    if not visible_indices:
        return []
    selection, node_counts = (
        selection.take_rows(np.concatenate(visible_indices)),
        selection.node_counts,
    )
    corpus, candidates = node_counts.corpus, node_counts.candidates.take_rows(selection.rows)
    items = describe_selection(selection, [measure], **url_parameters)
    if options.grouped:
        terms_by_panel = np.split(
            candidates.collocates, np.cumsum([len(indices) for indices in visible_indices])
        )
        groups = [group for terms in terms_by_panel for group in cluster_terms(corpus.index, terms)]
        for item, group in zip(items, groups, strict=True):
            item.group = group
    if options.examples:
        example_instances = PairInstances.from_groups(
            [
                select_good_examples(corpus.index, selection.get_instances(index), options.examples)
                for index in range(len(items))
            ]
        )
        marked = (
            example_instances.instances
            if pairs is None
            else attach_partners(example_instances.instances, pairs)
        )
        examples = read_lines(corpus.app_context, corpus, node_counts.layer, marked)
        for item, start, stop in zip(
            items, example_instances.starts, example_instances.starts[1:], strict=False
        ):
            item.examples = examples[start:stop]
    return items
