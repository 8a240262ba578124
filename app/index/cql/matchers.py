"""Finds a query's hits in whole sentences. Hits come in text order, at most one for each start."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.cql.automaton import (
    AT_SENTENCE_END,
    AT_SENTENCE_START,
    AutomatonRunner,
    PositionAutomaton,
)
from app.index.cql.limits import QueryBudget
from app.index.cql.syntax import TARGET
from app.index.cql.token_sets import AllTokensSet, SearchScope, SentenceBoundarySet, TokenSet
from app.index.positions import NO_POSITIONS, filter_positions
from app.index.span_index import SpanIndex
from app.runtime.compiled import compile_kernel

LabelPositions = dict[str, Array]
"""Each label's position in each match; -1 where its token was optional and is absent."""
MatchFilter = Callable[[LabelPositions, QueryBudget], Array]

TYPICAL_SENTENCE_LENGTH = 25
ALL_SPANS = "all"
"""An internal strategy that keeps every span, for `within` and `containing` to choose from."""
MAX_DIRECT_GAP = 8
MIN_ANCHORS_TO_PREFILTER = 500
"""Below this anchor count, running the automaton is faster than filtering by a second token."""


class QueryMatcher(Protocol):
    cost: int
    """The estimated number of positions that a search of the whole corpus reads."""

    def find_hits(self, scope: SearchScope) -> Instances:
        """Return the hits in `scope`, in text order."""
        ...


class FixedLengthMatcher:
    """Matches a fixed-length pattern: lists its rarest token, then tests the other offsets."""

    def __init__(
        self,
        sentences: SpanIndex,
        automaton: PositionAutomaton,
        sets: list[TokenSet],
        match_filter: MatchFilter | None,
    ) -> None:
        self._sentences, self._match_filter, self._length = sentences, match_filter, len(sets)
        self._labels = {token.label: i for i, token in enumerate(automaton.tokens) if token.label}
        steps = list(enumerate(sets))
        if automaton.first[0][1] & AT_SENTENCE_START:
            steps.append((0, SentenceBoundarySet(sentences, closing=False)))
        if automaton.last[0][1] & AT_SENTENCE_END:
            steps.append((len(sets) - 1, SentenceBoundarySet(sentences, closing=True)))
        self._steps = sorted(steps, key=lambda step: step[1].cost)
        self.cost = self._steps[0][1].cost

    def find_hits(self, scope: SearchScope) -> Instances:
        (offset, rarest), *other_steps = self._steps
        starts = ends = rarest.list_members(scope)
        if self._length > 1:
            starts = _shift_and_clip(starts, offset, scope.first, scope.stop - self._length)
        for offset, tokens in other_steps:
            if not isinstance(tokens, AllTokensSet):
                starts = ends = tokens.filter_positions(starts + offset, scope.budget) - offset
        if self._length > 1:
            starts, ends = _filter_within_sentence(
                starts, self._length, self._sentences.get_bounds(starts)[1]
            )
        target = self._labels.get(TARGET)
        hits = Instances.from_positions(starts, None if target is None else starts + target, ends)
        if self._match_filter is None:
            return hits
        label_positions = {label: starts + offset for label, offset in self._labels.items()}
        return hits.take_rows(
            self._match_filter(label_positions | {"match": starts, "matchend": ends}, scope.budget)
        )


@dataclass(frozen=True)
class MatchAnchor:
    """A token set with a member in every match, at most `before` and `after` from its ends."""

    tokens: TokenSet
    before: int
    after: int
    second: TokenSet | None = None
    """Another token that each match has: after this one if `second_follows`, else before it."""
    second_follows: bool = False

    @property
    def cost(self) -> int:
        width = min(TYPICAL_SENTENCE_LENGTH, self.before + self.after + 1)
        return self.tokens.cost + self.tokens.size * width

    def find_positions(self, sentences: SpanIndex, scope: SearchScope) -> Array:
        """Return the anchor positions in `scope`, filtered by `second` where that is cheaper."""
        positions = self.tokens.list_members(scope)
        if (
            not self.second
            or self.tokens.size < MIN_ANCHORS_TO_PREFILTER
            or self.second.cost > 2 * self.cost
        ):
            return positions
        max_distance = min(TYPICAL_SENTENCE_LENGTH, self.before + self.after)
        if self.second.size * max_distance > sentences.starts[-1] / 2:
            # The second token is too frequent to eliminate many anchors.
            return positions
        sentence_starts, sentence_ends = sentences.get_bounds(positions)
        if self.second_follows:
            window = positions + 1, np.minimum(positions + self.after, sentence_ends)
        else:
            window = np.maximum(positions - self.before, sentence_starts), positions - 1
        second_positions = self.second.list_members(scope)
        return filter_positions(
            positions, mark_containing(*window, second_positions, second_positions)
        )


class AutomatonMatcher:
    """Matches a pattern with gaps or alternatives by running its automaton around each anchor."""

    def __init__(
        self,
        sentences: SpanIndex,
        automaton: PositionAutomaton,
        sets: list[TokenSet],
        anchor: MatchAnchor,
        labels: list[str],
        match_filter: MatchFilter | None,
        strategy: str,
    ) -> None:
        self._sentences, self._anchor, self._labels = sentences, anchor, labels
        self._match_filter, self._strategy = match_filter, strategy
        self._sets = [
            token_set
            for token_set in dict.fromkeys(sets)
            if not isinstance(token_set, AllTokensSet)
        ]
        tests = [
            self._sets.index(token_set) if token_set in self._sets else -1 for token_set in sets
        ]
        self._runner = AutomatonRunner(automaton, tests, labels)
        self.cost = anchor.cost * (1 + len(self._sets) // 8)

    def find_hits(self, scope: SearchScope) -> Instances:
        anchor, budget, longest = self._anchor, scope.budget, self._strategy == "longest"
        anchors = anchor.find_positions(self._sentences, scope)
        region = self._sentences.expand_windows(anchors, anchors, -anchor.before, anchor.after)
        truth_table = np.empty((len(self._sets), len(region)), bool)
        for row, tokens in enumerate(self._sets):
            truth_table[row] = tokens.contains_positions(region, budget)
        all_matches = longest or self._match_filter is not None or self._strategy == ALL_SPANS
        batches = [np.empty((0, 2 + len(self._labels)), np.int32)]
        for rows in self._runner.iter_matches(
            region, self._sentences, truth_table, all_matches, budget
        ):
            if self._match_filter:
                label_positions = dict(
                    zip(["match", "matchend", *self._labels], rows.T, strict=True)
                )
                rows = rows[self._match_filter(label_positions, budget)]
            if all_matches and self._strategy != ALL_SPANS:
                rows = rows[_mark_one_per_start(rows[:, 0], longest)]
            batches.append(rows)
        rows = _apply_strategy(np.concatenate(batches), self._strategy)
        targets = rows[:, 2 + self._labels.index(TARGET)] if TARGET in self._labels else None
        return Instances.from_positions(rows[:, 0].copy(), targets, rows[:, 1].copy())


class GapMatcher:
    """Matches `A []{m,n} B`, where A is rarer, by testing B at each possible distance."""

    def __init__(
        self,
        sentences: SpanIndex,
        anchor: MatchAnchor,
        last: TokenSet,
        distances: range,
        strategy: str,
    ) -> None:
        self._sentences, self._first, self._last = sentences, anchor.tokens, last
        self._distances, self._strategy, self.cost = distances, strategy, anchor.cost

    def find_hits(self, scope: SearchScope) -> Instances:
        starts = self._first.list_members(scope)
        sentence_ends, ends = (
            self._sentences.get_bounds(starts)[1],
            np.full(len(starts), -1, np.int32),
        )
        # The distance that is tried last prevails.
        for distance in self._distances[:: 1 if self._strategy == "longest" else -1]:
            positions = _shift_and_clip(starts, -distance, scope.first, scope.stop - 1)
            _update_ends(
                ends,
                sentence_ends,
                positions,
                self._last.contains_positions(positions, scope.budget),
            )
        mask = ends >= 0
        rows = np.stack([filter_positions(starts, mask), filter_positions(ends, mask)], axis=1)
        rows = _apply_strategy(rows, self._strategy)
        return Instances.from_positions(rows[:, 0].copy(), None, rows[:, 1].copy())


class StrategyMatcher:
    """Applies a matching strategy to the spans that pass `within` or `containing`."""

    def __init__(self, matcher: QueryMatcher, strategy: str) -> None:
        self._matcher, self._strategy, self.cost = matcher, strategy, matcher.cost

    def find_hits(self, scope: SearchScope) -> Instances:
        hits, strategy = self._matcher.find_hits(scope), self._strategy
        hits = hits.take_rows(_mark_one_per_start(hits.nodes, strategy == "longest"))
        if strategy == "traditional":
            return hits
        rows = np.stack([hits.nodes, hits.ends], axis=1)
        return hits.take_rows(
            _resolve_overlaps(rows, strategy == "shortest", strategy == "longest")
        )


def _mark_one_per_start(starts: Array, longest: bool) -> Array:
    """Return a mask of the first or, with `longest`, the last row of each start."""
    return (np.diff(starts, append=-1) if longest else np.diff(starts, prepend=-1)) != 0  # type: ignore[no-any-return]


def _apply_strategy(rows: Array, strategy: str) -> Array:
    if strategy in ("traditional", ALL_SPANS):
        return rows
    return rows.compress(
        _resolve_overlaps(rows, strategy == "shortest", strategy == "longest"), axis=0
    )


class SentenceMatcher:
    """Matches whole sentences: `<s/>`."""

    def __init__(self, sentences: SpanIndex) -> None:
        self._sentences, self._sentence_starts = (
            sentences,
            SentenceBoundarySet(sentences, closing=False),
        )
        self.cost = len(sentences)

    def find_hits(self, scope: SearchScope) -> Instances:
        starts = self._sentence_starts.list_members(scope)
        return Instances.from_positions(starts, None, self._sentences.get_bounds(starts)[1])


class StartFilterMatcher:
    """The hits whose first token is in a set."""

    def __init__(self, matcher: QueryMatcher, tokens: TokenSet) -> None:
        self._matcher, self._tokens, self.cost = matcher, tokens, matcher.cost

    def find_hits(self, scope: SearchScope) -> Instances:
        hits = self._matcher.find_hits(scope)
        return hits.take_rows(self._tokens.contains_positions(hits.nodes, scope.budget))


class ContainmentMatcher:
    """Matches `within` and `containing`. The cheaper side runs first and may restrict the other."""

    def __init__(
        self,
        sentences: SpanIndex,
        matcher: QueryMatcher,
        other: QueryMatcher,
        within: bool,
        negated: bool,
    ) -> None:
        self._sentences, self._within, self._negated = sentences, within, negated
        self._swapped = other.cost < matcher.cost and not negated
        self._first, self._second = (other, matcher) if self._swapped else (matcher, other)
        restricted_cost = self._first.cost * TYPICAL_SENTENCE_LENGTH
        self._restricts_scope = restricted_cost < self._second.cost
        self.cost = self._first.cost + min(restricted_cost, self._second.cost)

    def find_hits(self, scope: SearchScope) -> Instances:
        first_hits = self._first.find_hits(scope)
        if self._restricts_scope:
            scope = SearchScope(
                scope.first,
                scope.stop,
                scope.budget,
                self._sentences.expand_to_spans(first_hits.nodes),
            )
        second_hits = self._second.find_hits(scope)
        hits, other_hits = (second_hits, first_hits) if self._swapped else (first_hits, second_hits)
        test_containment = _mark_contained if self._within else mark_containing
        return hits.take_rows(
            test_containment(hits.nodes, hits.ends, other_hits.nodes, other_hits.ends)
            != self._negated
        )


def concat_hits(parts: list[Instances]) -> Instances:
    """Concatenate the hits in `parts`."""
    if len(parts) == 1:
        return parts[0]
    nodes = np.concatenate([NO_POSITIONS, *(part.nodes for part in parts)])
    is_single_token = all(part.ends is part.nodes for part in parts)
    ends = None if is_single_token else np.concatenate([part.ends for part in parts])
    has_targets = any(len(part) and part.collocates.strides[0] for part in parts)
    targets = np.concatenate([part.collocates for part in parts]) if has_targets else None
    return Instances.from_positions(nodes, targets, ends)


@compile_kernel
def _shift_and_clip(positions: Array, offset: int, low: int, high: int) -> Array:
    """Return the values of `positions` − `offset` that lie from `low` to `high`, inclusive."""
    first = np.searchsorted(positions, low + offset)
    return positions[first : np.searchsorted(positions, high + offset + 1)] - np.int32(offset)


@compile_kernel
def _update_ends(ends: Array, sentence_ends: Array, positions: Array, is_match: Array) -> None:
    """Set `ends[i]` to `positions[i]` where `is_match[i]` and it is within the sentence."""
    for i in range(len(positions)):
        ends[i] += (positions[i] - ends[i]) * (is_match[i] & (positions[i] <= sentence_ends[i]))


@compile_kernel
def _filter_within_sentence(
    starts: Array, length: int, sentence_ends: Array
) -> tuple[Array, Array]:
    """Return the starts and ends of the spans of `length` tokens that end within their sentence."""
    valid_starts = np.empty(len(starts) + 1, np.int32)
    count = 0
    for i in range(len(starts)):
        valid_starts[count] = starts[i]
        count += starts[i] + length - 1 <= sentence_ends[i]
    return valid_starts[:count], valid_starts[:count] + np.int32(length - 1)


@compile_kernel
def _resolve_overlaps(rows: Array, shortest: bool, longest: bool) -> Array:
    """Return a mask of the (start, end) `rows` that CQP's matching strategy keeps.

    By default, the first match with each end is kept. `longest` drops each match that lies within
    another, and `shortest` each that contains another.
    """
    keep_mask = np.zeros(len(rows), np.bool_)
    if shortest:
        min_end = 1 << 40
        for i in range(len(rows) - 1, -1, -1):
            keep_mask[i] = rows[i, 1] < min_end
            min_end = min(min_end, rows[i, 1])
        return keep_mask
    seen_ends = np.full(1 << 15, -1, np.int32) if len(rows) else np.empty(0, np.int32)
    max_end = -1
    for i in range(len(rows)):
        end = rows[i, 1]
        # No sentence is longer than the table, so ends that share a slot cannot overlap.
        keep_mask[i] = end > max_end if longest else seen_ends[end & 0x7FFF] != end
        seen_ends[end & 0x7FFF] = end
        max_end = max(max_end, end)
    return keep_mask


@compile_kernel
def _mark_contained(starts: Array, ends: Array, other_starts: Array, other_ends: Array) -> Array:
    """Return a mask of the spans that lie within another span. Both start arrays must ascend."""
    mask = np.empty(len(starts), np.bool_)
    row, max_end = 0, -1
    for i in range(len(starts)):
        while row < len(other_starts) and other_starts[row] <= starts[i]:
            max_end = max(max_end, other_ends[row])
            row += 1
        mask[i] = max_end >= ends[i]
    return mask


@compile_kernel
def mark_containing(starts: Array, ends: Array, other_starts: Array, other_ends: Array) -> Array:
    """Return a mask of the spans that contain another span. Both start arrays must ascend."""
    mask = np.empty(len(starts), np.bool_)
    row, min_end = len(other_starts) - 1, 1 << 40
    for i in range(len(starts) - 1, -1, -1):
        while row >= 0 and other_starts[row] >= starts[i]:
            min_end = min(min_end, other_ends[row])
            row -= 1
        mask[i] = min_end <= ends[i]
    return mask
