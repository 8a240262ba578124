"""Sets of tokens, such as the adjectives, or the words whose head is *make*.

A set can list its members and test positions for membership. A query lists its rarest set and tests
the others. Positions are ascending and distinct throughout.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.cql.limits import QueryBudget
from app.index.layers import Layer, gather_postings
from app.index.positions import NO_POSITIONS, filter_positions, get_membership_mask, union_positions
from app.index.span_index import SpanIndex
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch


@dataclass(frozen=True, slots=True)
class SearchScope:
    """Whole sentences to search: the positions [`first`, `stop`), or `subset` if it is given."""

    first: int
    stop: int
    budget: QueryBudget
    subset: Array | None = None

    def list_positions(self) -> Array:
        return (
            np.arange(self.first, self.stop, dtype=np.int32) if self.subset is None else self.subset
        )


class TokenSet(ABC):
    size: int
    """The estimated number of members in the corpus."""
    cost: int
    """The estimated number of steps to list the members."""

    @abstractmethod
    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        """Return a boolean mask of the `positions` that are members."""
        ...

    def list_members(self, scope: SearchScope) -> Array:
        """Return the positions of the members in `scope`."""
        return (
            self._list_range_members(scope)
            if scope.subset is None
            else self.filter_positions(scope.subset, scope.budget)
        )

    def filter_positions(self, positions: Array, budget: QueryBudget) -> Array:
        """Return the `positions` that are members."""
        return filter_positions(positions, self.contains_positions(positions, budget))

    def _list_range_members(self, scope: SearchScope) -> Array:
        return self.filter_positions(scope.list_positions(), scope.budget)


class AllTokensSet(TokenSet):
    def __init__(self, token_count: int) -> None:
        self.size = self.cost = token_count

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return np.ones(len(positions), bool)

    def filter_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return positions


class AttributeValueSet(TokenSet):
    """The tokens whose `attribute` has one of the value ids `values`."""

    def __init__(self, attribute: Attribute, values: Array) -> None:
        self.attribute, self.values = attribute, values
        self.size = _sum_frequencies(attribute.frequencies, values)
        token_count = len(attribute.codes)
        if isinstance(attribute, Layer):
            # Merging costs more per posting than scanning the column costs per token.
            self._uses_postings = len(values) == 1 or self.size < token_count / 6
        else:
            self._uses_postings = self.size <= attribute.max_posted_frequency
        self.cost = (
            self.size if self._uses_postings or not self.size else self.size + token_count // 16
        )

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        budget.consume_steps(len(positions))
        return _match_codes(self.attribute.codes, self.attribute.shift, self.values, positions)

    def _list_range_members(self, scope: SearchScope) -> Array:
        attribute, first, stop = self.attribute, scope.first, scope.stop
        if not self.size:
            return NO_POSITIONS
        if self._uses_postings:
            selected = gather_postings(*attribute.posting_lists, self.values, first, stop)
            scope.budget.consume_steps(len(selected) + len(self.values))
            return selected
        scope.budget.consume_steps((stop - first) // 2)
        codes = attribute.codes[first:stop]
        if attribute.shift or len(self.values) > 8:
            return _scan_codes(codes, attribute.shift, self.values, first, self.size)
        selected = reduce(np.logical_or, [codes == value for value in self.values.tolist()])
        return np.add(np.flatnonzero(selected), first, dtype=np.int32)


class PredicateSet(TokenSet):
    """The tokens that pass a test which no index can list, such as `word=lemma`."""

    def __init__(self, test: Callable[[Array], Array], token_count: int) -> None:
        self._test, self.size, self.cost = test, token_count, 2 * token_count

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        budget.consume_steps(2 * len(positions))
        return self._test(positions)


class DocumentTokenSet(TokenSet):
    """The tokens of the documents that `document_mask` selects."""

    def __init__(self, documents: SpanIndex, document_mask: Array) -> None:
        self._documents, self._document_mask = documents, document_mask
        self.size = int(np.diff(documents.starts)[document_mask].sum())
        self.cost = int(documents.starts[-1])

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        budget.consume_steps(len(positions))
        return self._document_mask.take(self._documents.locate_spans(positions))


class SentenceBoundarySet(TokenSet):
    """The first token of each sentence, or with `closing` the last."""

    def __init__(self, sentences: SpanIndex, closing: bool) -> None:
        self._sentences, self._closing = sentences, closing
        self.size = self.cost = len(sentences)

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return self._sentences.get_bounds(positions)[self._closing] == positions  # type: ignore[no-any-return]

    def _list_range_members(self, scope: SearchScope) -> Array:
        starts = self._sentences.starts
        low, high = starts.searchsorted(np.array([scope.first, scope.stop], np.int32))
        return starts[low + 1 : high + 1] - 1 if self._closing else starts[low:high].copy()


class ComplementSet(TokenSet):
    def __init__(self, part: TokenSet, token_count: int) -> None:
        self._part = part
        self.size, self.cost = max(token_count - part.size, token_count // 2), token_count

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return ~self._part.contains_positions(positions, budget)


class IntersectionSet(TokenSet):
    def __init__(self, parts: list[TokenSet]) -> None:
        self._first, *other_parts = sorted(parts, key=lambda part: part.cost)
        self._other_parts = sorted(other_parts, key=lambda part: part.size)
        self.size, self.cost = min(part.size for part in parts), self._first.cost

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return get_membership_mask(positions, self.filter_positions(positions, budget))

    def filter_positions(self, positions: Array, budget: QueryBudget) -> Array:
        return self._filter_by_other_parts(self._first.filter_positions(positions, budget), budget)

    def _list_range_members(self, scope: SearchScope) -> Array:
        return self._filter_by_other_parts(self._first.list_members(scope), scope.budget)

    def _filter_by_other_parts(self, positions: Array, budget: QueryBudget) -> Array:
        for part in self._other_parts:
            positions = part.filter_positions(positions, budget)
        return positions


class UnionSet(TokenSet):
    def __init__(self, parts: list[TokenSet]) -> None:
        self._parts = parts
        self.size = sum(part.size for part in parts)
        self.cost = sum(part.cost for part in parts)

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        mask = np.zeros(len(positions), bool)
        for part in self._parts:
            mask |= part.contains_positions(positions, budget)
        return mask

    def _list_range_members(self, scope: SearchScope) -> Array:
        return reduce(
            union_positions, (part.list_members(scope) for part in self._parts), NO_POSITIONS
        )


@dataclass(frozen=True)
class TokenLink:
    """A relation between tokens of one sentence, as a mapping of sets and its converse."""

    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]
    fan_out: int
    """The estimated number of tokens read per input position."""


class LinkedTokenSet(TokenSet):
    """The tokens from which `link` leads to a member of `other`."""

    def __init__(self, link: TokenLink, other: TokenSet) -> None:
        self._link, self._other = link, other
        self.size = other.size * link.fan_out
        self.cost = other.cost + self.size

    def contains_positions(self, positions: Array, budget: QueryBudget) -> Array:
        linked_members = self._other.filter_positions(
            self._follow_link(self._link.forward, positions, budget), budget
        )
        return get_membership_mask(
            positions, self._follow_link(self._link.backward, linked_members, budget)
        )

    def _list_range_members(self, scope: SearchScope) -> Array:
        return self._follow_link(self._link.backward, self._other.list_members(scope), scope.budget)

    def _follow_link(
        self, mapping: Callable[[Array], Array], positions: Array, budget: QueryBudget
    ) -> Array:
        targets = mapping(positions)
        budget.consume_steps(2 * len(positions) + len(targets))
        return targets


@compile_kernel
def _sum_frequencies(frequencies: Array, values: Array) -> int:
    """Return the sum of `frequencies` at the indices `values`."""
    total = 0
    for value in values:
        total += frequencies[value]
    return total


@compile_kernel
def _build_membership_table(values: Array) -> Array:
    """Return a table that is true at each of the sorted `values`.

    Its last entry is false, and represents all greater values.
    """
    table = np.zeros(values[-1] + 2 if len(values) else 1, np.bool_)
    for value in values:
        table[value] = True
    return table


@compile_kernel
def _match_codes(codes: Array, shift: int, values: Array, positions: Array) -> Array:
    """Return a mask of the `positions` at which `codes >> shift` is in `values`."""
    table = _build_membership_table(values)
    mask = np.empty(len(positions), np.bool_)
    for i in range(len(positions)):
        prefetch(codes, positions[min(i + 2 * PREFETCH_DISTANCE, len(positions) - 1)])
        mask[i] = table[np.uint32(min(codes[np.uint32(positions[i])] >> shift, len(table) - 1))]
    return mask


@compile_kernel
def _scan_codes(
    codes: Array, shift: int, values: Array, first_position: int, max_count: int
) -> Array:
    """Return `first_position` plus each index at which `codes >> shift` is in `values`."""
    table = _build_membership_table(values)
    positions = np.empty(min(max_count, len(codes)) + 1, np.int32)
    count = np.uint32(0)
    for i in range(len(codes)):
        positions[count] = first_position + i
        count += np.uint32(table[np.uint32(min(codes[i] >> shift, len(table) - 1))])
    return positions[:count]
