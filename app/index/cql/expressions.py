"""Comparisons between tokens' attributes, and between numbers such as positions and lengths."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.corpus import CorpusIndex
from app.index.cql import syntax as s
from app.index.cql.lempos import LEMPOS_LETTERS
from app.index.cql.matchers import LabelPositions
from app.index.cql.syntax import DOCUMENT_NAMES, QuerySyntaxError
from app.index.cql.values import LOWERCASE, get_series

Evaluator = Callable[[LabelPositions], Array]
"""A value for each match. A number is NaN where it depends on an absent token's attribute."""

_COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": lambda left, right: (left < right) | (left > right),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "distance": lambda first, second: second - first,
    "dist": lambda first, second: second - first,
    "distabs": lambda first, second: abs(second - first),
}
_USAGE = (
    "The functions are used so: f(a.lemma) > 9, strlen(word) > 12, distance(a, b) < 4, "
    "distabs(a, b) = 2, add(a, 2) = b, sub, mul, lbound(s), rbound(s), lbound_of(s, a) = a, "
    "rbound_of(s, a) = a, int(match.text_year) > 1990"
)


class ExpressionCompiler:
    """Compiles comparisons to vectorised evaluators.

    `split_name` returns the label and attribute of a name such as `a.lemma`, `a` or `word`.
    """

    def __init__(
        self,
        index: CorpusIndex,
        get_attribute: Callable[[str, int], Attribute],
        split_name: Callable[[str, int], tuple[str, str]],
    ) -> None:
        self._index, self._get_attribute, self._split_name = index, get_attribute, split_name

    def compile_numeric_condition(self, test: s.NumericCondition) -> Evaluator:
        """Return an evaluator that compares the two numeric operands of `test` for each match."""
        if test.operator not in _COMPARISONS:
            raise QuerySyntaxError(
                test.query_offset, f"{test.operator} does not compare numbers. {_USAGE}"
            )
        left, right = (
            self._compile_number(side, test.query_offset) for side in (test.left, test.right)
        )
        compare = _COMPARISONS[test.operator]
        return lambda label_positions: compare(left(label_positions), right(label_positions))

    def compile_agreement(self, test: s.AgreementCondition) -> tuple[list[str], Evaluator]:
        """Return the labels that must be present, and an evaluator for the equality `test`."""
        (left, left_name), (right, right_name) = (
            self._split_name(name, test.query_offset) for name in (test.left, test.right)
        )
        labels, names = [left, right], (left_name, right_name)
        if names == ("", ""):
            return [], lambda label_positions: label_positions[left] == label_positions[right]
        if set(names) == {"head", ""}:
            child, head = labels if left_name else labels[::-1]
            return labels, partial(self._is_head, child, head)
        if left_name.startswith("lempos") and right_name.startswith("lempos"):
            names = left_name.replace("lempos", "lemma"), right_name.replace("lempos", "lemma")
            letters, upos = np.unique(LEMPOS_LETTERS, return_inverse=True)[1], self._index.upos
            same_lemma = self._compile_text_equality(labels, names, test)
            return (
                labels,
                lambda label_positions: (
                    same_lemma(label_positions)
                    & (
                        letters[upos[label_positions[left]]]
                        == letters[upos[label_positions[right]]]
                    )
                ),
            )
        return labels, self._compile_text_equality(labels, names, test)

    def _is_head(self, child: str, head: str, label_positions: LabelPositions) -> Array:
        head_offsets = self._index.heads[label_positions[child]]
        return (label_positions[child] + head_offsets == label_positions[head]) & (  # type: ignore[no-any-return]
            head_offsets != 0
        )

    def _compile_text_equality(
        self, labels: list[str], names: tuple[str, str], test: s.AgreementCondition
    ) -> Evaluator:
        left, right = (self._get_attribute(name, test.query_offset) for name in names)
        flags = [test.flags.strip("%l") + LOWERCASE * name.endswith("lc") for name in names]
        if left is right and flags[0] == flags[1] in ("", LOWERCASE):
            left_keys = right_keys = left.caseless_ranks if flags[0] else np.arange(len(left))
        else:
            texts = pl.concat([get_series(left, flags[0]), get_series(right, flags[1])])
            texts = self._index.folding.fold_series_case(texts) if "c" in test.flags else texts
            left_keys, right_keys = np.split(texts.rank("dense").to_numpy(), [len(left)])
        return lambda label_positions: (
            left_keys[left.get_terms(label_positions[labels[0]])]
            == right_keys[right.get_terms(label_positions[labels[1]])]
        )

    def _compile_number(self, operand: s.Operand, query_offset: int) -> Evaluator:
        match operand:
            case float():
                return lambda label_positions: np.broadcast_to(
                    operand, len(next(iter(label_positions.values())))
                )
            case str():
                label, name = self._split_name(operand, query_offset)
                if not name:
                    return lambda label_positions: label_positions[label].astype(np.float64)
            case s.FunctionCall(function, [first, second]) if function in _ARITHMETIC:
                left, right = (
                    self._compile_number(first, query_offset),
                    self._compile_number(second, query_offset),
                )
                return lambda label_positions: _ARITHMETIC[function](
                    left(label_positions), right(label_positions)
                )
            case s.FunctionCall("f" | "strlen" as function, [str(argument)]):
                return self._compile_lookup(function, argument, query_offset)
            case s.FunctionCall(
                "lbound_of" | "rbound_of" as function, [str(structure), str(argument)]
            ):
                return self._compile_boundary(function, structure, argument, query_offset)
            case s.FunctionCall(function):
                raise QuerySyntaxError(
                    query_offset, f"{function}() is not supported in this form. {_USAGE}"
                )
        raise QuerySyntaxError(query_offset, f"{operand} is not a number. {_USAGE}")

    def _compile_lookup(self, function: str, argument: str, query_offset: int) -> Evaluator:
        label, name = self._split_name(argument, query_offset)
        attribute = self._get_attribute(name, query_offset)
        if function == "strlen":
            values, missing_value = attribute.series.str.len_chars().to_numpy(), np.nan
        else:
            values, missing_value = attribute.frequencies, 0.0
            if name.endswith("lc"):
                values = np.bincount(attribute.caseless_ranks, values)[attribute.caseless_ranks]
        return lambda label_positions: np.where(
            label_positions[label] < 0,
            missing_value,
            values[attribute.get_terms(label_positions[label])],
        )

    def _compile_boundary(
        self, function: str, structure: str, argument: str, query_offset: int
    ) -> Evaluator:
        label, name = self._split_name(argument, query_offset)
        if name or structure not in ("s", *DOCUMENT_NAMES):
            raise QuerySyntaxError(
                query_offset, f"{function} takes s, doc or text, and a label. {_USAGE}"
            )
        index = self._index
        spans = index.sentence_spans if structure == "s" else index.document_spans

        def evaluate_boundary(label_positions: LabelPositions) -> Array:
            boundaries = spans.get_bounds(np.maximum(label_positions[label], 0))[
                function == "rbound_of"
            ]
            return np.where(label_positions[label] < 0, np.nan, boundaries)

        return evaluate_boundary
