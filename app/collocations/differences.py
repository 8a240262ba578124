"""Sketch difference: two words in the same texts, or one word in two corpora or subcorpora.

A collocate's rate with each side is its pair frequency over that side's node frequency. It leans
to one side if its rate there is at least twice the other, and G² finds that significant.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import CollocateItem, describe_candidates
from app.collocations.evidence_thresholds import get_min_frequency
from app.collocations.panels import (
    MAX_MAIN_PANELS,
    PanelHeading,
    assign_panel_indices,
    build_panel_heading,
    compute_panel_weight,
)
from app.collocations.selection import select_candidates
from app.collocations.sketches import FALLBACK_CONTEXT
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import PartOfSpeech
from app.core.results import Limit, Natural, ResultModel, TabularResult, Text
from app.corpora.corpus_view import (
    CorpusQuery,
    CorpusView,
    NodeQuery,
    Provenance,
    SubcorpusName,
    open_corpus,
)
from app.corpora.headwords import Headword, suggest_headwords
from app.counting.candidate_frames import COUNT_COLUMNS, build_candidate_frame, find_row_indices
from app.counting.node_counts import resolve_pos_filter
from app.index.arrays import Array
from app.index.candidates import Label
from app.ranker.scoring import ScoredCounts
from app.runtime.errors import InvalidInputError
from app.stats.measures import compute_scores
from app.stats.signatures import Signatures

Leaning = Literal["first", "both", "second"]

CRITICAL_LOG_LIKELIHOOD = 3.84
"""G² at p = 0.05."""

_LEANINGS: dict[int, Leaning] = {1: "first", 0: "both", -1: "second"}


class DifferenceQuery(NodeQuery):
    """The second side's fields default to the first's, but `other_corpus` has no subcorpus."""

    other: Text | None = Field(None, description="The second word.")
    other_pos: PartOfSpeech | None = None
    other_corpus: Text | None = None
    other_subcorpus: SubcorpusName | None = Field(None, description="`*` is the whole corpus.")
    min_frequency: Natural | None = Field(None, description="With at least one of the sides.")
    limit: Limit = Field(5, description="Rows for each leaning in a panel; 0 gives all.")
    minor: bool = Field(False, description="Give the minor panels too. A limit of 0 does so.")
    names: bool = Field(False, description="List names, numbers and pronouns too.")
    rejected: bool = Field(False, description="List what the team has rejected too.")


class DifferenceSide(Provenance):
    name: str = Field(description="What sets this side apart from the other.")
    node: str
    pos: str | None
    node_frequency: int
    suggestions: list[Headword] = Field(description="Near matches, if the node does not occur.")


class CollocateContrast(ResultModel):
    collocate: str
    pos: str | None
    leaning: Leaning
    log_ratio: float = Field(
        description="Of the first rate to the second. A count of 0 counts as 0.5, and never wins."
    )
    log_likelihood: float
    first: CollocateItem | None
    second: CollocateItem | None

    @property
    def item(self) -> CollocateItem:
        """The item of the side to which the collocate leans."""
        sides = (self.first, self.second) if self.log_ratio >= 0 else (self.second, self.first)
        return next(filter(None, sides))


class ContrastPanel(PanelHeading):
    items: list[CollocateContrast] = Field(
        description="From the first side's collocates to the second's."
    )


class SketchDifference(TabularResult):
    first: DifferenceSide
    second: DifferenceSide
    min_frequency: int
    panels: list[ContrastPanel]
    minor_panels: int = Field(description="How many are left out.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = {
            f"{name}_{field}": getattr(side, field)
            for name, side in (("first", self.first), ("second", self.second))
            for field in ("node", *Provenance.model_fields, "pos")
        }
        for panel in self.panels:
            for row in panel.items:
                cells = {"panel": panel.heading} | row.model_dump(exclude={"first", "second"})
                for name, item in (("first", row.first), ("second", row.second)):
                    cells |= {f"{name}_f": item.f if item else 0}
                    cells |= {f"{name}_log_dice": item and item.score}
                yield cells | provenance


class _ContrastTable(NamedTuple):
    """The pairs that either side's sketch could show."""

    rows: Array
    """Shape (2, pair count): the index into each side's candidates, or -1."""
    f: Array
    """The sum of both sides' frequencies."""
    priority: Array
    log_ratio: Array
    log_likelihood: Array
    leaning: Array
    """A key of `_LEANINGS`."""


def build_sketch_difference(
    app_context: AppContext, user: User, name: str, query: DifferenceQuery
) -> SketchDifference:
    """Compare the collocates of the two sides of `query`, with one panel for each relation."""
    side_counts = _count_sides(app_context, user, name, query)
    node_frequencies = [len(node_counts.node.positions) for node_counts in side_counts]
    min_frequency = query.min_frequency
    if min_frequency is None:
        min_frequency = min(map(get_min_frequency, side_counts))
    panel_rows: list[tuple[Label, Array]] = []
    if all(node_frequencies):
        table = _build_contrast_table(
            side_counts,
            [_compute_priorities(node_counts, min_frequency, query) for node_counts in side_counts],
        )
        panel_rows = _select_panel_rows(side_counts, table, query.limit)
    visible_panels = panel_rows if query.minor or not query.limit else panel_rows[:MAX_MAIN_PANELS]
    first, second = _describe_sides(side_counts)
    node = first.node if first.node == second.node else f"{first.node}/{second.node}"
    panels = []
    if visible_panels:
        contrasts = _iter_contrasts(
            side_counts, table, np.concatenate([rows for _, rows in visible_panels])
        )
        for key, rows in visible_panels:
            # Two corpora may have different grammars.
            heading_counts = side_counts[key.relation not in side_counts[0].corpus.relations]
            heading = build_panel_heading(heading_counts, key, node, key.preposition)
            panels.append(ContrastPanel(**vars(heading), items=list(islice(contrasts, len(rows)))))
    return SketchDifference(
        first=first,
        second=second,
        min_frequency=min_frequency,
        panels=panels,
        minor_panels=len(panel_rows) - len(visible_panels),
    )


def has_two_sides(name: str, query: DifferenceQuery) -> bool:
    """Return whether the sides of `query` differ in corpus, subcorpus, word or part of speech."""
    return len(set(_resolve_sides(name, query))) == 2


def open_second_side(corpus: CorpusView, query: DifferenceQuery) -> CorpusView:
    """Open the texts that `query` compares with `corpus`."""
    name, subcorpus, _, _ = _resolve_sides(corpus.info.name, query)[1]
    return open_corpus(corpus.app_context, corpus.user, name, CorpusQuery(subcorpus=subcorpus))


def _resolve_sides(
    name: str, query: DifferenceQuery
) -> list[tuple[str, str | None, str, str | None]]:
    """Return each side's corpus, subcorpus, word and part of speech."""
    corpus = query.other_corpus or name
    subcorpus = query.other_subcorpus or (query.subcorpus if corpus == name else None)
    word, pos = query.other or query.node, query.other_pos or query.pos
    return [
        (name, query.subcorpus, query.node, query.pos),
        (corpus, None if subcorpus == "*" else subcorpus, word, pos),
    ]


def _count_sides(
    app_context: AppContext, user: User, name: str, query: DifferenceQuery
) -> list[ScoredCounts]:
    """Count both sides in relations or, if those give nothing to compare, `FALLBACK_CONTEXT`."""
    if not has_two_sides(name, query):
        raise InvalidInputError("Both sides are the same. Give another word, corpus or subcorpus.")
    _, _, word, pos = _resolve_sides(name, query)[1]
    corpus = open_corpus(app_context, user, name, query)
    second_corpus = open_second_side(corpus, query)

    def count_in_context(context_name: str) -> list[ScoredCounts]:
        return [
            ScoredCounts.from_corpus(corpus, query.node, query.pos, context_name, "lemma_pos"),
            ScoredCounts.from_corpus(second_corpus, word, pos, context_name, "lemma_pos"),
        ]

    side_counts = count_in_context("syntactic")
    if not all(node_counts.context.labels for node_counts in side_counts) or not any(
        len(node_counts.candidates) for node_counts in side_counts
    ):
        return count_in_context(FALLBACK_CONTEXT)
    return side_counts


def _describe_sides(side_counts: list[ScoredCounts]) -> list[DifferenceSide]:
    attributes = [
        (side.word, side.pos, side.corpus.info.name, side.corpus.subcorpus or "whole corpus")
        for side in side_counts
    ]
    differences = [
        first_value != second_value for first_value, second_value in zip(*attributes, strict=True)
    ]
    differences[1] &= not differences[0]
    return [
        DifferenceSide(
            **node_counts.corpus.provenance_fields,
            node=node_counts.word,
            pos=node_counts.pos,
            name=", ".join(
                str(attribute)
                for attribute, is_different in zip(side_attributes, differences, strict=True)
                if is_different
            ),
            node_frequency=(node_frequency := len(node_counts.node.positions)),
            suggestions=[]
            if node_frequency
            else suggest_headwords(node_counts.corpus.index, node_counts.layer, node_counts.word),
        )
        for node_counts, side_attributes in zip(side_counts, attributes, strict=True)
    ]


def _compute_priorities(
    node_counts: ScoredCounts, min_frequency: int, query: DifferenceQuery
) -> Array:
    """Return each candidate's logDice, less 100 if from one document, or -inf if hidden.

    A final -inf is appended for the row index -1.
    """
    candidates = node_counts.candidates
    rows = np.flatnonzero(
        node_counts.get_pos_mask(resolve_pos_filter()) & (candidates.f >= min_frequency)
    )
    selection = select_candidates(node_counts, rows)
    is_visible = ~np.logical_or(
        *selection.get_hidden_masks(names=query.names, rejected=query.rejected)
    )
    priorities = np.full(len(candidates) + 1, -np.inf)
    priorities[rows[is_visible]] = (
        node_counts.compute_scores("log_dice", rows) - 100 * selection.single_document_mask
    )[is_visible]
    return priorities


def _match_candidates(first: ScoredCounts, second: ScoredCounts) -> Array:
    """Return for each candidate of `first` the row of `second` with the same words, or -1."""
    if first.corpus.revision == second.corpus.revision:
        first_keys, second_keys = (
            side.candidates.labels * len(side.layer) + side.candidates.collocates
            for side in (first, second)
        )
        rows = np.searchsorted(second_keys, first_keys)
        return np.where(np.append(second_keys, -1)[rows] == first_keys, rows, -1)
    left, right = (
        build_candidate_frame(side.layer, side.context.labels, side.candidates).drop(COUNT_COLUMNS)
        for side in (first, second)
    )
    return find_row_indices(left, right)


def _build_contrast_table(
    side_counts: list[ScoredCounts], side_priorities: list[Array]
) -> _ContrastTable:
    """Align both sides' candidates, and compute each pair's log ratio, G² and leaning."""
    matched_rows = _match_candidates(side_counts[0], side_counts[1])
    second_only_rows = np.flatnonzero(side_priorities[1] > -np.inf)
    second_only_rows = second_only_rows[~np.isin(second_only_rows, matched_rows)]
    rows = np.concatenate(
        [
            [np.arange(len(matched_rows)), matched_rows],
            [second_only_rows * 0 - 1, second_only_rows],
        ],
        axis=1,
    )
    priority = np.maximum(side_priorities[0][rows[0]], side_priorities[1][rows[1]])
    rows, priority = rows[:, priority > -np.inf], priority[priority > -np.inf]
    f, other_f = (
        np.append(node_counts.candidates.f, 0)[side_values]
        for node_counts, side_values in zip(side_counts, rows, strict=True)
    )
    node_frequency, other_node_frequency = (
        np.maximum(len(node_counts.node.positions), side_values)
        for node_counts, side_values in zip(side_counts, (f, other_f), strict=True)
    )
    signatures = Signatures(f, node_frequency, f + other_f, node_frequency + other_node_frequency)
    log_likelihood = abs(compute_scores("log_likelihood", signatures))
    log_ratio = np.log2(
        np.maximum(f, 0.5) / node_frequency / (np.maximum(other_f, 0.5) / other_node_frequency)
    )
    # Smoothing 0 to 0.5 must not favour the side on which the collocate never occurs.
    log_ratio[((f == 0) & (log_ratio > 0)) | ((other_f == 0) & (log_ratio < 0))] = 0
    leaning = np.sign(log_ratio).astype(int) * (
        (abs(log_ratio) >= 1) & (log_likelihood >= CRITICAL_LOG_LIKELIHOOD)
    )
    # Prefer shared collocates to those that are too rare to lean either way.
    priority += 20 * ((leaning == 0) & (rows >= 0).all(axis=0))
    return _ContrastTable(rows, f + other_f, priority, log_ratio, log_likelihood, leaning)


def _select_panel_rows(
    side_counts: list[ScoredCounts], table: _ContrastTable, limit: int
) -> list[tuple[Label, Array]]:
    """Return each panel's label and best `limit` rows per leaning, by descending panel weight."""
    panel_indices: dict[Label, int] = {}
    panels = np.zeros(len(table.f), int)
    for node_counts, rows in zip(side_counts, table.rows, strict=True):
        panels[rows >= 0] = assign_panel_indices(node_counts, rows[rows >= 0], panel_indices)
    groups = 3 * panels + table.leaning
    order = np.lexsort((-table.priority, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    best_rows = np.sort(order[ranks < (limit or len(order))])
    best_rows = best_rows[np.lexsort((-table.log_ratio[best_rows], -table.leaning[best_rows]))]
    keys, rows_by_panel = list(panel_indices), defaultdict(list)
    for row, panel in zip(best_rows.tolist(), panels[best_rows].tolist(), strict=True):
        rows_by_panel[panel].append(row)
    return sorted(
        ((keys[panel], np.array(panel_rows)) for panel, panel_rows in rows_by_panel.items()),
        key=lambda entry: -compute_panel_weight(side_counts[0], entry[0], table.f[entry[1]]),
    )


def _iter_contrasts(
    side_counts: list[ScoredCounts], table: _ContrastTable, table_rows: Array
) -> Iterator[CollocateContrast]:
    rows = table.rows[:, table_rows]
    sides = [
        iter(describe_candidates(node_counts, side_rows[side_rows >= 0], ["log_dice"]))
        for node_counts, side_rows in zip(side_counts, rows, strict=True)
    ]
    for table_row, present in zip(table_rows.tolist(), (rows >= 0).T.tolist(), strict=True):
        first_item, second_item = (
            next(side) if is_present else None
            for side, is_present in zip(sides, present, strict=True)
        )
        item = next(filter(None, (first_item, second_item)))
        yield CollocateContrast(
            collocate=item.collocate,
            pos=item.pos,
            first=first_item,
            second=second_item,
            leaning=_LEANINGS[table.leaning[table_row]],
            log_ratio=table.log_ratio[table_row],
            log_likelihood=table.log_likelihood[table_row],
        )
