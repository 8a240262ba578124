"""spaCy's attribute ruler, with each pattern matched against whole columns."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import IDS
from spacy.strings import StringStore

from app.nlp.inference.affine import UnsupportedPipelineError
from app.nlp.inference.batch import (
    LEXICAL_ATTRIBUTES,
    PREDICTED_ATTRIBUTES,
    Column,
    PassageBatch,
    RowMemoizer,
)

ColumnPredicate = Callable[[Column], NDArray[np.bool_]]


def build_attribute_ruler_step(component: Any) -> Callable[[PassageBatch], None]:
    """Return a batch step equivalent to the spaCy attribute ruler `component`.

    Raises `UnsupportedPipelineError` for a rule with an unsupported attribute or operator.
    """
    rules = []
    for rule, attributes in zip(component.patterns, component.attrs, strict=True):
        values = {
            name: attributes[IDS[name]] for name in PREDICTED_ATTRIBUTES if IDS[name] in attributes
        }
        if len(values) < len(attributes):
            raise UnsupportedPipelineError(rule)
        for pattern in rule["patterns"]:
            tests = [
                (offset, name, _compile_predicate(name, expected, component.vocab.strings))
                for offset, token in enumerate(pattern)
                for name, expected in token.items()
            ]
            rules.append((tests, len(pattern), rule["index"] % len(pattern), values))

    def apply_rules(batch: PassageBatch) -> None:
        # Every pattern sees the tokens as they were, and a later rule overrides an earlier one.
        original_columns = {name: column.copy() for name, column in batch.columns.items()}
        passage_ids = batch.passage_ids
        spans = {
            length: np.flatnonzero(
                passage_ids[length - 1 :] == passage_ids[: len(passage_ids) - length + 1]
            )
            for length in {rule[1] for rule in rules}
            if length <= len(passage_ids)
        }
        for tests, length, index, values in rules:
            starts = spans.get(length, passage_ids[:0])
            for offset, name, test in tests:
                if len(starts):
                    starts = starts[test(original_columns[name][offset:][starts])]
            for name, value in values.items():
                batch.columns[name][starts + index] = value

    return apply_rules


def _compile_predicate(name: str, expected: Any, strings: StringStore) -> ColumnPredicate:
    if name in (*LEXICAL_ATTRIBUTES, *PREDICTED_ATTRIBUTES) and name != "MORPH":
        match expected:
            case bool() | str():
                key = np.uint64(strings.add(expected) if isinstance(expected, str) else expected)
                return lambda column: column == key
            case {"IN": members} | {"NOT_IN": members} if len(expected) == 1:
                keys = np.array([strings.add(member) for member in members], np.uint64)
                return lambda column: np.isin(column, keys, invert="NOT_IN" in expected)
            case {"REGEX": str(pattern)} if len(expected) == 1:
                search = re.compile(pattern).search
                return RowMemoizer(
                    lambda new_keys: np.array(
                        [bool(search(strings[string_key])) for string_key in new_keys.tolist()]
                    )
                )
    raise UnsupportedPipelineError(name, expected)
