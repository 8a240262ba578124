"""Chooses how to match a query, so that the search starts from its rarest term."""

from copy import copy
from dataclasses import dataclass, replace

from app.index.arrays import Array
from app.index.cql import syntax as s
from app.index.cql.automaton import PositionAutomaton
from app.index.cql.conditions import ConditionCompiler, build_union
from app.index.cql.labels import GlobalConditionCompiler, is_global, iter_conjuncts
from app.index.cql.limits import MAX_STATES, QueryBudget
from app.index.cql.matchers import (
    ALL_SPANS,
    MAX_DIRECT_GAP,
    AutomatonMatcher,
    ContainmentMatcher,
    FixedLengthMatcher,
    GapMatcher,
    LabelPositions,
    MatchAnchor,
    MatchFilter,
    QueryMatcher,
    SentenceMatcher,
    StartFilterMatcher,
    StrategyMatcher,
)
from app.index.cql.syntax import TARGET, QuerySyntaxError
from app.index.cql.token_sets import DocumentTokenSet, SentenceBoundarySet, TokenSet
from app.index.span_index import UNBOUNDED_DISTANCE


def plan_query(query: s.Query, compiler: ConditionCompiler, strategy: str) -> QueryMatcher:
    """Return the matcher that executes `query` under the matching `strategy`."""
    sentences = compiler.index.sentence_spans
    if isinstance(query, s.StructureQuery):
        if query.is_document:
            raise QuerySyntaxError(
                query.query_offset, 'A hit cannot be a document. Try: "word" within <doc …/>'
            )
        return SentenceMatcher(sentences)
    if not isinstance(query, s.NestedQuery):
        constrained_query = (
            query if isinstance(query, s.ConstrainedQuery) else s.ConstrainedQuery(query)
        )
        return _PatternPlanner(constrained_query, compiler).build_matcher(strategy)
    other = query.other
    if not (query.within and isinstance(other, s.StructureQuery)):
        return _plan_nesting(query, compiler, strategy)
    matcher = plan_query(query.query, compiler, strategy)
    if other.condition is None and not query.negated:
        if other.is_document and not isinstance(query.query, s.TokenPattern | s.StructureQuery):
            raise QuerySyntaxError(
                other.query_offset, "Matches stay within one sentence. Try: within s"
            )
        return matcher
    document_mask = compiler.match_documents(other.condition) != query.negated
    return StartFilterMatcher(
        matcher, DocumentTokenSet(compiler.index.document_spans, document_mask)
    )


def _plan_nesting(query: s.NestedQuery, compiler: ConditionCompiler, strategy: str) -> QueryMatcher:
    """Plan `within` or `containing`. As in Manatee, every span of either side counts.

    `strategy` applies to the result.
    """
    # Where the shortest span from a start is not within another, no longer one is.
    needs_shortest = query.within and not query.negated and strategy not in ("longest", ALL_SPANS)
    matcher = plan_query(query.query, compiler, "traditional" if needs_shortest else ALL_SPANS)
    other = plan_query(query.other, compiler, "longest" if query.within else "traditional")
    nesting = ContainmentMatcher(
        compiler.index.sentence_spans, matcher, other, query.within, query.negated
    )
    if strategy == ALL_SPANS or isinstance(matcher, FixedLengthMatcher | SentenceMatcher):
        return nesting
    return StrategyMatcher(nesting, strategy)


def _expand_label_references(pattern: s.Pattern) -> s.Pattern:
    """Unroll `[tag=a.tag]{1,3}`, so that each token with a label reference has one state."""
    match pattern:
        case s.SequencePattern(parts) | s.ChoicePattern(parts):
            return replace(pattern, parts=[_expand_label_references(part) for part in parts])
        case s.RepeatPattern(s.TokenPattern(test, None) as token, min_count, int(max_count)) if (
            1 < max_count <= MAX_STATES and is_global(test)
        ):
            tail: list[s.Pattern] = []
            for _ in range(max_count - min_count):
                tail = [s.RepeatPattern(s.SequencePattern([copy(token), *tail]), 0, 1)]
            return s.SequencePattern([*(copy(token) for _ in range(min_count)), *tail])
    return pattern


@dataclass(frozen=True)
class _PatternExtent:
    """A pattern's maximum length, and its cheapest anchor if it cannot be empty."""

    length: int
    anchor: MatchAnchor | None


class _PatternPlanner:
    def __init__(self, query: s.ConstrainedQuery, compiler: ConditionCompiler) -> None:
        query = replace(query, pattern=_expand_label_references(query.pattern))
        self._query, self._compiler, self._automaton = (
            query,
            compiler,
            PositionAutomaton(query.pattern),
        )
        self._sets: dict[int, TokenSet] = {}
        self._deferred_conditions: list[tuple[str, s.Condition]] = []
        for token in self._automaton.tokens:
            if id(token) not in self._sets:
                self._sets[id(token)] = compiler.compile_token_set(
                    self._extract_local_condition(token)
                )

    def _extract_local_condition(self, token: s.TokenPattern) -> s.Condition | None:
        """Return the conjuncts of `token.test` that need no other token, and defer the others."""
        if not is_global(token.test):
            return token.test
        states = [i for i, state_token in enumerate(self._automaton.tokens) if state_token is token]
        if len(states) > 1 or self._is_in_loop(states[0]):
            raise QuerySyntaxError(
                0,
                "A token under * or +, or in a repeated group, cannot refer to a label. "
                "Give it a range such as {1,5}.",
            )
        token.label = token.label or f" {states[0]}"
        parts = list(iter_conjuncts(token.test))
        self._deferred_conditions += [(token.label, part) for part in parts if is_global(part)]
        local = [part for part in parts if not is_global(part)]
        return s.And([*local]) if local else None

    def _is_in_loop(self, state: int) -> bool:
        follow = self._automaton.follow
        return any(target <= state for targets in follow[state:] for target in targets)

    def build_matcher(self, strategy: str) -> QueryMatcher:
        """Return the most specialised matcher that supports the pattern under `strategy`."""
        automaton, sentences = self._automaton, self._compiler.index.sentence_spans
        sets = [self._sets[id(token)] for token in automaton.tokens]
        match_filter, labels = self._compile_filter()
        if automaton.is_chain:
            return FixedLengthMatcher(sentences, automaton, sets, match_filter)
        # Only a pattern such as `<s> []* </s>` has no token that must be there.
        anchor = self._compute_extent(self._query.pattern).anchor or MatchAnchor(
            self._compiler.compile_token_set(None), 0, 0
        )
        if (max_length := self._query.max_length) is not None:
            max_distance = max(max_length - 1, 0)
            anchor = replace(
                anchor,
                before=min(anchor.before, max_distance),
                after=min(anchor.after, max_distance),
            )
        match self._query.pattern:
            case s.SequencePattern(
                [
                    s.TokenPattern(),
                    s.RepeatPattern(s.TokenPattern(None), min_count, int(max_count)),
                    s.TokenPattern(),
                ]
            ) if (
                not (match_filter or labels or anchor.before or strategy == ALL_SPANS)
                and max_count <= MAX_DIRECT_GAP
            ):
                return GapMatcher(
                    sentences, anchor, sets[-1], range(min_count + 1, max_count + 2), strategy
                )
        return AutomatonMatcher(sentences, automaton, sets, anchor, labels, match_filter, strategy)

    def _compile_filter(self) -> tuple[MatchFilter | None, list[str]]:
        """Return the filter for the global conditions, or None, and the labels to track."""
        query, labels = self._query, {token.label or "" for token in self._automaton.tokens} - {""}
        if not (query.condition or self._deferred_conditions or query.max_length is not None):
            return None, sorted(labels & {TARGET})
        aliases = {token.alias: TARGET for token in self._automaton.tokens if token.alias}
        global_compiler = GlobalConditionCompiler(self._compiler, sorted(labels), aliases)
        global_filter = query.condition and global_compiler.compile_filter(query.condition)
        deferred_filters = [
            (label, global_compiler.compile_filter(test, label))
            for label, test in self._deferred_conditions
        ]
        max_length = UNBOUNDED_DISTANCE if query.max_length is None else query.max_length

        def filter_matches(label_positions: LabelPositions, budget: QueryBudget) -> Array:
            mask: Array = label_positions["matchend"] - label_positions["match"] < max_length
            if global_filter:
                mask &= global_filter(label_positions, budget)
            for label, label_filter in deferred_filters:
                mask &= (label_positions[label] < 0) | label_filter(label_positions, budget)
            return mask

        return filter_matches, sorted(
            labels
            & {TARGET, *global_compiler.used_labels, *(label for label, _ in deferred_filters)}
        )

    def _compute_extent(self, pattern: s.Pattern) -> _PatternExtent:
        match pattern:
            case s.TokenPattern():
                return _PatternExtent(1, MatchAnchor(self._sets[id(pattern)], 0, 0))
            case s.SentenceBoundary() | s.RepeatPattern(_, _, 0):
                return _PatternExtent(0, None)
            case s.RepeatPattern(part, min_count, max_count):
                part_extent = self._compute_extent(part)
                length = min(
                    UNBOUNDED_DISTANCE, part_extent.length * (max_count or UNBOUNDED_DISTANCE)
                )
                if not (min_count and part_extent.anchor):
                    return _PatternExtent(length, None)
                return _PatternExtent(
                    length,
                    MatchAnchor(part_extent.anchor.tokens, part_extent.anchor.before, length - 1),
                )
            case s.SequencePattern(parts):
                return self._compute_sequence_extent(parts)
        extents = [self._compute_extent(part) for part in pattern.parts]
        length = max(extent.length for extent in extents)
        anchors = [extent.anchor for extent in extents if extent.anchor]
        if len(anchors) < len(extents):
            return _PatternExtent(length, None)
        before, after = (
            max(anchor.before for anchor in anchors),
            max(anchor.after for anchor in anchors),
        )
        return _PatternExtent(
            length, MatchAnchor(build_union([anchor.tokens for anchor in anchors]), before, after)
        )

    def _compute_sequence_extent(self, parts: list[s.Pattern]) -> _PatternExtent:
        extents = [self._compute_extent(part) for part in parts]
        length, before, anchors = sum(extent.length for extent in extents), 0, []
        for extent in extents:
            if anchor := extent.anchor:
                after = length - before - extent.length + anchor.after
                anchors.append(
                    MatchAnchor(
                        anchor.tokens,
                        min(UNBOUNDED_DISTANCE, before + anchor.before),
                        min(UNBOUNDED_DISTANCE, after),
                    )
                )
            before += extent.length
        if len(anchors) > 1:
            best, second, *_ = sorted(range(len(anchors)), key=lambda index: anchors[index].cost)
            tokens = anchors[second].tokens
            anchors[best] = replace(anchors[best], second=tokens, second_follows=second > best)
        if anchors:
            sentences, max_distance = (
                self._compiler.index.sentence_spans,
                min(UNBOUNDED_DISTANCE, length - 1),
            )
            if parts[0] == s.SentenceBoundary(closing=False):
                anchors.append(
                    MatchAnchor(SentenceBoundarySet(sentences, closing=False), 0, max_distance)
                )
            if parts[-1] == s.SentenceBoundary(closing=True):
                anchors.append(
                    MatchAnchor(SentenceBoundarySet(sentences, closing=True), max_distance, 0)
                )
        return _PatternExtent(
            min(UNBOUNDED_DISTANCE, length),
            min(anchors, key=lambda candidate: candidate.cost, default=None),
        )
