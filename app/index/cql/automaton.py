"""A pattern as a position automaton (Glushkov 1961): one state for each token in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate

import numpy as np

from app.index.arrays import Array
from app.index.cql import syntax as s
from app.index.cql.limits import MAX_STATES, QueryBudget
from app.index.positions import filter_positions
from app.index.span_index import SpanIndex
from app.runtime.compiled import compile_kernel
from app.runtime.errors import InvalidInputError

AT_SENTENCE_START, AT_SENTENCE_END = 1, 2
"""Guards: the match must begin its sentence, or must end it."""

_MAX_THREADS = 4_096
_STEPS_PER_CALL = 5_000_000
_ROWS_PER_CALL = 1 << 18


@dataclass(slots=True)
class _AutomatonFragment:
    """A subpattern's first and last (state, guard) pairs, and the guards that leave it empty."""

    empty: set[int]
    first: list[tuple[int, int]]
    last: list[tuple[int, int]]


class PositionAutomaton:
    def __init__(self, pattern: s.Pattern) -> None:
        self.tokens: list[s.TokenPattern] = []
        self.follow: list[set[int]] = []
        self._element_count = 0
        fragment = self._add_pattern(pattern)
        # No sentence is empty, so `<s> []* </s>` always has a token.
        if fragment.empty - {AT_SENTENCE_START | AT_SENTENCE_END}:
            raise InvalidInputError(
                "This query can match no token at all, so it would match everywhere. Give it a "
                'token that must be there, as in: "take" []* "place". For every token, try: []'
            )
        self.first = [
            (state, guard) for state, guard in fragment.first if not guard & AT_SENTENCE_END
        ]
        self.last = [
            (state, guard) for state, guard in fragment.last if not guard & AT_SENTENCE_START
        ]
        reachable_states = {state for state, _ in self.first}
        for state, targets in enumerate(self.follow):
            reachable_states |= targets if state in reachable_states else set()
        if reachable_states.isdisjoint(state for state, _ in self.last):
            raise InvalidInputError("Matches stay within a sentence. Put <s> first and </s> last.")

    @property
    def is_chain(self) -> bool:
        """Whether each match has one token for each state, in order."""
        last = len(self.tokens) - 1
        return (
            [state for state, _ in self.first + self.last] == [0, last]
            and not self.follow[last]
            and all(self.follow[state] == {state + 1} for state in range(last))
        )

    def _add_pattern(self, pattern: s.Pattern) -> _AutomatonFragment:
        self._element_count += 1
        if len(self.tokens) >= MAX_STATES or self._element_count > 10 * MAX_STATES:
            raise InvalidInputError(
                f"With its repetitions written out, this query has more than {MAX_STATES} tokens. "
                "Use smaller ranges, or * for a gap of any length."
            )
        if isinstance(pattern, s.TokenPattern):
            ends = [(len(self.tokens), 0)]
            self.tokens.append(pattern)
            self.follow.append(set())
            return _AutomatonFragment(set(), ends, ends)
        if isinstance(pattern, s.SentenceBoundary):
            return _AutomatonFragment(
                {AT_SENTENCE_END if pattern.closing else AT_SENTENCE_START}, [], []
            )
        if isinstance(pattern, s.RepeatPattern):
            return self._add_repeat(pattern)
        fragment, *parts = map(self._add_pattern, pattern.parts)
        for part in parts:
            if isinstance(pattern, s.SequencePattern):
                fragment = self._concatenate_fragments(fragment, part)
            else:
                fragment = _AutomatonFragment(
                    fragment.empty | part.empty,
                    fragment.first + part.first,
                    fragment.last + part.last,
                )
        return fragment

    def _add_repeat(self, repeat: s.RepeatPattern) -> _AutomatonFragment:
        copy_count = max(repeat.min_count, 1) if repeat.max_count is None else repeat.max_count
        parts = [self._add_pattern(repeat.part) for _ in range(copy_count)]
        if repeat.max_count is None:
            self._add_transitions(parts[-1], parts[-1])
        # Nested from the right, x(x(x)?)?, so that a gap has one path for each length.
        fragment = _AutomatonFragment({0}, [], [])
        for copy_index in reversed(range(copy_count)):
            fragment = self._concatenate_fragments(parts[copy_index], fragment)
            if copy_index >= repeat.min_count:
                fragment.empty.add(0)
        return fragment

    def _concatenate_fragments(
        self, left: _AutomatonFragment, right: _AutomatonFragment
    ) -> _AutomatonFragment:
        self._add_transitions(left, right)
        first = {
            (state, guard | empty_guard)
            for state, guard in right.first
            for empty_guard in left.empty
        }
        last = {
            (state, guard | empty_guard)
            for state, guard in left.last
            for empty_guard in right.empty
        }
        empty = {
            left_guard | right_guard for left_guard in left.empty for right_guard in right.empty
        }
        return _AutomatonFragment(empty, left.first + sorted(first), right.last + sorted(last))

    def _add_transitions(self, left: _AutomatonFragment, right: _AutomatonFragment) -> None:
        """Add transitions from the last states of `left` to the first states of `right`.

        Guarded states are skipped, because a match never crosses a sentence boundary.
        """
        targets = [state for state, guard in right.first if not guard]
        for state, guard in left.last:
            if not guard:
                self.follow[state].update(targets)


class AutomatonRunner:
    """An automaton as arrays. `tests` gives each state's row in the truth table, or -1."""

    def __init__(self, automaton: PositionAutomaton, tests: list[int], labels: list[str]) -> None:
        entries = [
            {state for state, guard in automaton.first if guard <= satisfied_guard}
            for satisfied_guard in (0, AT_SENTENCE_START)
        ]
        follow = [sorted(targets) for targets in automaton.follow + entries]
        self._starts = np.array([0, *accumulate(map(len, follow))])
        self._targets = np.array([state for targets in follow for state in targets], np.int64)
        accepts = [0] * len(tests)
        for state, guard in automaton.last:
            accepts[state] = max(accepts[state], 1 if guard else 2)
        registers = [
            labels.index(token.label) if token.label in labels else -1 for token in automaton.tokens
        ]
        self._states = np.array([tests, accepts, registers], np.int64)
        self._column_count = 2 + len(labels)
        self._opening_tests = {tests[state] for state, _ in automaton.first}

    def iter_matches(
        self,
        region: Array,
        sentences: SpanIndex,
        truth_table: Array,
        all_matches: bool,
        budget: QueryBudget,
    ) -> Iterator[Array]:
        """Yield batches of (first position, last position, label positions) rows in `region`.

        Each start gives its shortest match or, with `all_matches`, all of them, shortest first. The
        matches of one start are in the same batch.
        """
        origins = np.arange(len(region), dtype=np.int32)
        if -1 not in self._opening_tests:
            origins = filter_positions(
                origins, reduce(np.logical_or, [truth_table[i] for i in self._opening_tests])
            )
        starts = (origins, *sentences.get_bounds(region.take(origins)))
        row, capacity = 0, min(len(origins), _ROWS_PER_CALL) + 16
        while row < len(origins):
            matches = np.empty((capacity, self._column_count), np.int32)
            next_row, count, steps = _simulate_automaton(
                self._starts,
                self._targets,
                self._states,
                region,
                *starts,
                truth_table,
                all_matches,
                row,
                matches,
            )
            budget.consume_steps(steps)
            if next_row < 0 or (next_row == row and capacity > 16 * _ROWS_PER_CALL):
                raise InvalidInputError(
                    "The labels of this query can be placed in too many ways. "
                    "Bound its gaps: []{0,5} in place of []*."
                )
            row, capacity = next_row, capacity * 4 if next_row == row else capacity
            yield matches[:count]


@compile_kernel
def _simulate_automaton(
    starts: Array,
    targets: Array,
    states: Array,
    region: Array,
    origins: Array,
    sentence_starts: Array,
    sentence_ends: Array,
    truth_table: Array,
    all_matches: bool,
    first_origin: int,
    matches: Array,
) -> tuple[int, int, int]:
    """Run the NFA from each of `origins[first_origin:]`, and write rows to `matches`.

    Return the origin to resume from (-1 if there are too many threads), the match count and the
    step count. A thread is a state plus the label positions so far; equal threads are merged.
    """
    tests, accepts, registers = states[0], states[1], states[2]
    label_count = matches.shape[1] - 2
    capacity = _MAX_THREADS if label_count else len(tests) + 1
    threads = np.empty((2, capacity, 1 + label_count), np.int32)
    visited = np.full(len(tests), -1, np.int64)
    match_count = steps = generation = 0
    for origin in range(first_origin, len(origins)):
        if steps > _STEPS_PER_CALL:
            return origin, match_count, steps
        threads[0, 0, 0] = len(tests) + (region[origins[origin]] == sentence_starts[origin])
        for label in range(label_count):
            threads[0, 0, 1 + label] = -1
        thread_count, buffer_index, row, initial_count = (
            1,
            0,
            np.int64(origins[origin]),
            match_count,
        )
        while thread_count:
            position, next_thread_count = region[row], 0
            generation += 1
            for thread in range(thread_count):
                source = threads[buffer_index, thread, 0]
                for edge in range(starts[source], starts[source + 1]):
                    state = targets[edge]
                    steps += 1
                    if tests[state] >= 0 and not truth_table[tests[state], row]:
                        continue
                    is_duplicate = visited[state] == generation
                    if label_count:
                        if next_thread_count == capacity or steps > 20 * _STEPS_PER_CALL:
                            return -1, 0, steps
                        for label in range(label_count):
                            previous_position = threads[buffer_index, thread, 1 + label]
                            is_labelled = registers[state] == label
                            threads[1 - buffer_index, next_thread_count, 1 + label] = (
                                position if is_labelled else previous_position
                            )
                        threads[1 - buffer_index, next_thread_count, 0] = state
                        steps += next_thread_count * is_duplicate
                        is_duplicate = is_duplicate and _is_duplicate_thread(
                            threads[1 - buffer_index], next_thread_count
                        )
                    if is_duplicate:
                        continue
                    visited[state] = generation
                    threads[1 - buffer_index, next_thread_count, 0] = state
                    if accepts[state] + (position == sentence_ends[origin]) > 1 and (
                        all_matches or match_count == initial_count
                    ):
                        if match_count == len(matches):
                            return origin, initial_count, steps
                        matches[match_count, 0], matches[match_count, 1] = (
                            region[origins[origin]],
                            position,
                        )
                        for label in range(label_count):
                            matches[match_count, 2 + label] = threads[
                                1 - buffer_index, next_thread_count, 1 + label
                            ]
                        match_count += 1
                    next_thread_count += 1
            row += 1
            if (match_count > initial_count and not all_matches) or position == sentence_ends[
                origin
            ]:
                break
            if row == len(region) or region[row] != position + 1:
                break
            thread_count, buffer_index = next_thread_count, 1 - buffer_index
    return len(origins), match_count, steps


@compile_kernel
def _is_duplicate_thread(threads: Array, newest: int) -> bool:
    """Return whether the row `newest` of `threads` equals an earlier row."""
    for thread in range(newest):
        is_equal = True
        for column in range(threads.shape[1]):
            is_equal &= threads[thread, column] == threads[newest, column]
        if is_equal:
            return True
    return False
