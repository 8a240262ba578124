"""Global conditions, which compare labelled tokens."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from app.index.arrays import Array
from app.index.cql import syntax as s
from app.index.cql.conditions import (
    LINK_NAMES,
    ConditionCompiler,
    build_unquoted_value_error,
    format_unknown_name,
    is_attribute,
    to_numeric_condition,
)
from app.index.cql.limits import QueryBudget
from app.index.cql.matchers import LabelPositions, MatchFilter
from app.index.cql.syntax import CURRENT_LABEL, DOCUMENT_NAMES, Condition, QuerySyntaxError


def iter_conjuncts(test: Condition | None) -> Iterator[Condition]:
    """Yield the operands of `test`, with nested conjunctions flattened."""
    if isinstance(test, s.And):
        for part in test.parts:
            yield from iter_conjuncts(part)
    elif test is not None:
        yield test


def is_global(test: Condition | s.Operand | None) -> bool:
    """Return whether a token's `test` refers to other tokens, as `[word=a.word]` does."""
    match test:
        case s.ValueCondition(name) | s.RangeCondition(name) | s.LinkCondition(name):
            return "." in name and name.partition(".")[0] not in (
                *LINK_NAMES,
                *DOCUMENT_NAMES,
                CURRENT_LABEL,
            )
        case s.And(parts) | s.Or(parts) | s.FunctionCall(_, parts):
            return any(map(is_global, parts))
        case s.Not(part):
            return is_global(part)
        case s.AgreementCondition(left, right):
            return left == "head" or any(
                is_global(s.ValueCondition(name, "")) for name in (left, right)
            )
        case s.NumericCondition(left, _, right):
            return is_global(left) or is_global(right)
        case str():
            name = test.removeprefix(f"{CURRENT_LABEL}.")
            return not (is_attribute(name) or name in (CURRENT_LABEL, "s", *DOCUMENT_NAMES))
    return False


class GlobalConditionCompiler:
    """Compiles global conditions to filters on matches.

    As in CQP, an absent label has the position -1, and a comparison of its attributes is false,
    which `!` makes true.
    """

    def __init__(
        self, compiler: ConditionCompiler, labels: Collection[str], aliases: Mapping[str, str]
    ) -> None:
        self._compiler = compiler
        self._labels = {label: label for label in (*labels, "match", "matchend")} | dict(aliases)
        self.used_labels: set[str] = set()

    def compile_filter(
        self, test: Condition | None, current_label: str | None = None
    ) -> MatchFilter:
        """Return a filter for `test`. A bare attribute refers to `current_label`."""
        match test:
            case None:
                return lambda label_positions, _: np.ones(len(label_positions["match"]), bool)
            case s.And(parts) | s.Or(parts):
                filters = [self.compile_filter(part, current_label) for part in parts]
                reduce = np.all if isinstance(test, s.And) else np.any
                return lambda label_positions, budget: reduce(
                    [match_filter(label_positions, budget) for match_filter in filters], 0
                )
            case s.Mismatch(part):
                return self._compile_comparison(part, current_label, negated=True)
            case s.Not(part):
                inner_filter = self.compile_filter(part, current_label)
                return lambda label_positions, budget: ~inner_filter(label_positions, budget)
        return self._compile_comparison(test, current_label, negated=False)

    def _compile_comparison(
        self, test: Condition | None, current_label: str | None, negated: bool
    ) -> MatchFilter:
        expressions = self._compiler.make_expressions(
            lambda name, query_offset: self._split_name(name, current_label, query_offset)
        )
        labels: list[str] = []
        match test:
            case s.ValueCondition() | s.RangeCondition() if test.name in (
                *self._labels,
                CURRENT_LABEL,
            ):
                evaluate = expressions.compile_numeric_condition(to_numeric_condition(test))
            case s.ValueCondition() | s.RangeCondition() | s.LinkCondition():
                return self._compile_membership(test, current_label, negated)
            case s.AgreementCondition(_, right):
                if not (
                    "." in right or right in (*self._labels, CURRENT_LABEL) or is_attribute(right)
                ):
                    raise build_unquoted_value_error(test)
                labels, evaluate = expressions.compile_agreement(test)
            case s.NumericCondition(str(name)) if (
                current_label and name.isalpha() and name not in self._labels
            ):
                raise QuerySyntaxError(
                    test.query_offset, f'A test names its attribute. Try: [word="{name}"]'
                )
            case s.NumericCondition():
                evaluate = expressions.compile_numeric_condition(test)
            case _:
                raise QuerySyntaxError(0, "meet cannot be combined with labels in one token.")

        def evaluate_comparison(label_positions: LabelPositions, budget: QueryBudget) -> Array:
            mask: Array = evaluate(label_positions) != negated
            budget.consume_steps(2 * len(mask))
            for label in labels:
                mask &= label_positions[label] >= 0
            return mask

        return evaluate_comparison

    def _split_name(
        self, name: str, current_label: str | None, query_offset: int
    ) -> tuple[str, str]:
        label, _, attribute = name.partition(".")
        if label in self._labels:
            self.used_labels.add(self._labels[label])
            return self._labels[label], attribute
        if current_label and not is_global(s.ValueCondition(name, "")):
            return self._split_name(
                f"{current_label}.{attribute if label == CURRENT_LABEL else name}",
                None,
                query_offset,
            )
        visible_labels = [label for label in self._labels if not label.startswith(" ")]
        raise QuerySyntaxError(
            query_offset,
            format_unknown_name("label", label, visible_labels) + " Name a token like this: a:[]",
        )

    def _compile_membership(
        self,
        test: s.ValueCondition | s.RangeCondition | s.LinkCondition,
        current_label: str | None,
        negated: bool,
    ) -> MatchFilter:
        label, name = self._split_name(test.name, current_label, test.query_offset)
        tokens = self._compiler.compile_token_set(replace(test, name=name))

        def evaluate_membership(label_positions: LabelPositions, budget: QueryBudget) -> Array:
            positions, rows = np.unique(np.maximum(label_positions[label], 0), return_inverse=True)
            budget.consume_steps(10 * len(rows))
            mask: Array = tokens.contains_positions(positions, budget)[rows] != negated
            return mask & (label_positions[label] >= 0)

        return evaluate_membership
