"""Compiles a query's conditions to token sets and document masks of one corpus."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from difflib import get_close_matches
from functools import partial, reduce

import numpy as np

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.corpus import CorpusIndex
from app.index.cql import syntax as s
from app.index.cql import token_sets as sets
from app.index.cql.expressions import Evaluator, ExpressionCompiler
from app.index.cql.lempos import match_lempos
from app.index.cql.limits import QueryBudget
from app.index.cql.syntax import CURRENT_LABEL, METADATA_NAME, Condition, QuerySyntaxError
from app.index.cql.token_sets import TokenLink, TokenSet
from app.index.cql.values import LOWERCASE, find_matching_values
from app.index.metadata import DocumentMetadata, MetadataField, normalize_field_name
from app.index.positions import filter_positions, get_membership_mask, merge_unique_positions
from app.nlp.relations.matcher import RELATIONS
from app.nlp.typography import normalize_lemma
from app.runtime.errors import InvalidInputError

ATTRIBUTE_NAMES = ("word", "lemma", "upos", "tag", "deprel", "feats", "headword", "written")
LINK_NAMES = ("head", "child", *RELATIONS)

_OUTSIDE_CLASS = re.compile(r"(\[[^\]]*\]?)|[^\[]+")

_ALIASES = {
    "form": "word",
    "lc": "word",
    "word_lc": "word",
    "lemma_lc": "lemma",
    "pos": "tag",
    "xpos": "tag",
}


def resolve_attribute(index: CorpusIndex, name: str, query_offset: int = 0) -> Attribute:
    """Return the token attribute with the CQL `name` or alias, or raise `QuerySyntaxError`."""
    match _ALIASES.get(name, name):
        case "word":
            return index.layers["form"]
        case "lemma":
            return index.annotated_lemmas
        case "headword":
            return index.layers["lemma"]
        case canonical_name if canonical_name in ATTRIBUTE_NAMES:
            return index.attributes[canonical_name]
    raise QuerySyntaxError(query_offset, format_unknown_name("attribute", name, ATTRIBUTE_NAMES))


def is_attribute(name: str) -> bool:
    return _ALIASES.get(name, name) in (*ATTRIBUTE_NAMES, "lempos", "lempos_lc")


def to_numeric_condition(test: s.ValueCondition | s.RangeCondition) -> s.NumericCondition:
    """Convert `test` to a comparison of a label's position, such as `a < 500` or `a < b`."""
    symbol, text = (
        ("=", test.pattern) if isinstance(test, s.ValueCondition) else (test.operator, test.limit)
    )
    is_number = re.fullmatch(r"[-+]?[0-9]+", text)
    return s.NumericCondition(
        test.name, symbol, float(text) if is_number else text, test.query_offset
    )


def find_field(metadata: DocumentMetadata, name: str, query_offset: int = 0) -> MetadataField:
    """Return the metadata field `name`, or raise `QuerySyntaxError`."""
    if normalize_field_name(name) not in metadata.fields:
        raise QuerySyntaxError(
            query_offset, format_unknown_name("metadata field", name, metadata.fields)
        )
    return metadata.fields[normalize_field_name(name)]


def _match_range(field: MetadataField, bound: s.RangeCondition) -> Array:
    try:
        return field.compare_values(bound.operator, bound.limit)
    except InvalidInputError as error:
        raise QuerySyntaxError(bound.query_offset, str(error)) from None


def build_unquoted_value_error(test: s.AgreementCondition) -> QuerySyntaxError:
    return QuerySyntaxError(
        test.query_offset, f'A value needs quotes. Try: {test.left}="{test.right}"'
    )


def format_unknown_name(category: str, name: str, choices: Collection[str]) -> str:
    """Return the error message for a `name` that is not in `choices`, with the closest match."""
    if not choices:
        return f"Unknown {category} {name!r}. There are none."
    close_matches = get_close_matches(name.lower(), choices, 1)
    suggestion = f" Did you mean {close_matches[0]}?" if close_matches else ""
    return f"Unknown {category} {name!r}.{suggestion} Choose from: {', '.join(choices)}."


class ConditionCompiler:
    """Compiles conditions to token sets and document masks over the whole corpus."""

    def __init__(
        self, index: CorpusIndex, metadata: Callable[[], DocumentMetadata], budget: QueryBudget
    ):
        self.index, self._metadata, self._budget = index, metadata, budget

    def compile_token_set(self, test: Condition | None) -> TokenSet:
        """Return the set of tokens that satisfy `test`. None matches every token."""
        match test:
            case s.ValueCondition() | s.RangeCondition():
                return self._compile_value_condition(test)
            case None:
                return sets.AllTokensSet(self.index.token_count)
            case s.And(parts):
                return sets.IntersectionSet([self.compile_token_set(part) for part in parts])
            case s.Or(parts):
                return build_union([self.compile_token_set(part) for part in parts])
            case s.Not(part):
                return sets.ComplementSet(self.compile_token_set(part), self.index.token_count)
            case s.LinkCondition(name, inner, query_offset):
                return sets.LinkedTokenSet(
                    self._resolve_link(name, query_offset), self.compile_token_set(inner)
                )
            case s.AgreementCondition() if "." not in test.right and not is_attribute(test.right):
                raise build_unquoted_value_error(test)
            case s.AgreementCondition():
                return self._build_computed_set(self._expressions.compile_agreement(test)[1])
            case s.NumericCondition():
                return self._build_computed_set(self._expressions.compile_numeric_condition(test))
            case s.ProximityCondition(inner, left, right):
                around = self.index.sentence_spans.expand_windows
                window = TokenLink(
                    lambda positions: around(positions, positions, left, right),
                    lambda positions: around(positions, positions, -right, -left),
                    min(right - left + 1, 25),
                )
                return sets.LinkedTokenSet(window, self.compile_token_set(inner))

    def make_expressions(
        self, split_name: Callable[[str, int], tuple[str, str]]
    ) -> ExpressionCompiler:
        return ExpressionCompiler(self.index, partial(resolve_attribute, self.index), split_name)

    @property
    def _expressions(self) -> ExpressionCompiler:
        return self.make_expressions(_split_local_name)

    def _build_computed_set(self, evaluate: Evaluator) -> TokenSet:
        return sets.PredicateSet(
            lambda positions: evaluate({CURRENT_LABEL: positions}), self.index.token_count
        )

    def match_documents(self, test: Condition | None) -> Array:
        """Return a boolean mask of the documents whose metadata satisfies `test`."""
        match test:
            case None:
                return np.ones(len(self.index.document_ids), bool)
            case s.And(parts):
                return reduce(np.logical_and, map(self.match_documents, parts))
            case s.Or(parts):
                return reduce(np.logical_or, map(self.match_documents, parts))
            case s.Not(part):
                return ~self.match_documents(part)
            case s.AgreementCondition(name, text, flags, query_offset):
                return self.match_documents(s.ValueCondition(name, text, flags + "l", query_offset))
            case s.ValueCondition() | s.RangeCondition():
                field = find_field(self._metadata(), test.name, test.query_offset)
                if isinstance(test, s.RangeCondition):
                    return _match_range(field, test).take(field.codes)
                return np.isin(field.codes, find_matching_values(field, test, self._budget))
        raise QuerySyntaxError(
            getattr(test, "query_offset", 0), 'Test metadata like this: genre="news"'
        )

    def _compile_value_condition(self, test: s.ValueCondition | s.RangeCondition) -> TokenSet:
        if test.name == CURRENT_LABEL:
            return self.compile_token_set(to_numeric_condition(test))
        name = test.name.removeprefix(f"{CURRENT_LABEL}.")
        if field := METADATA_NAME.fullmatch(name):
            document_mask = self.match_documents(replace(test, name=field[1]))
            return sets.DocumentTokenSet(self.index.document_spans, document_mask)
        if "." in name:
            link, _, linked_name = name.partition(".")
            return self.compile_token_set(
                s.LinkCondition(link, replace(test, name=linked_name), test.query_offset)
            )
        if isinstance(test, s.RangeCondition):
            raise QuerySyntaxError(
                test.query_offset,
                f"{test.operator} is not supported for a token's attribute. "
                "It compares metadata, as in doc.year>=1990. Use = here.",
            )
        if name.endswith("lc"):
            test = replace(test, flags=test.flags + LOWERCASE)
        if name.startswith(("lem", "headword")):
            # Imports normalise the typography of lemmas. Character classes are left as typed.
            pattern = _OUTSIDE_CLASS.sub(
                lambda match: match[1] or normalize_lemma(match[0]), test.pattern
            )
            if pattern != test.pattern:
                tests = test, replace(test, pattern=pattern)
                return build_union([self._match_attribute(name, variant) for variant in tests])
        return self._match_attribute(name, test)

    def _match_attribute(self, name: str, test: s.ValueCondition) -> TokenSet:
        if name in ("lempos", "lempos_lc"):
            return build_union(list(match_lempos(self.index, test, self._budget)))
        attribute = resolve_attribute(self.index, name, test.query_offset)
        return sets.AttributeValueSet(
            attribute, find_matching_values(attribute, test, self._budget)
        )

    def _resolve_link(self, name: str, query_offset: int) -> TokenLink:
        if name in RELATIONS:
            partners = partial(self.index.links["syntactic"].find_partners, name)
            return TokenLink(partners, partners, 1)
        if name not in LINK_NAMES:
            raise QuerySyntaxError(query_offset, format_unknown_name("link", name, LINK_NAMES))
        if name == "head":
            return TokenLink(self._find_heads, self._find_children, 4)
        return TokenLink(self._find_children, self._find_heads, 1)

    def _find_heads(self, positions: Array) -> Array:
        head_offsets = self.index.heads[positions]
        return merge_unique_positions(filter_positions(positions + head_offsets, head_offsets != 0))

    def _find_children(self, positions: Array) -> Array:
        sentence_positions = self.index.sentence_spans.expand_to_spans(positions)
        self._budget.consume_steps(2 * len(sentence_positions))
        head_offsets = self.index.heads[sentence_positions]
        return filter_positions(
            sentence_positions,
            get_membership_mask(sentence_positions + head_offsets, positions) & (head_offsets != 0),
        )


def _split_local_name(name: str, query_offset: int) -> tuple[str, str]:
    attribute = name.removeprefix(CURRENT_LABEL).removeprefix(".")
    if "." in attribute:
        raise QuerySyntaxError(
            query_offset, "Compare tokens after ::, as in: a:[] b:[] :: a.lemma = b.lemma"
        )
    return CURRENT_LABEL, attribute


def build_union(parts: list[TokenSet]) -> TokenSet:
    """Return the union of `parts`, merging sets on the same attribute into a single lookup."""
    values: dict[Attribute, list[Array]] = {}
    merged: list[TokenSet] = []
    for part in parts:
        if not isinstance(part, sets.AttributeValueSet):
            merged.append(part)
        elif part.size:
            values.setdefault(part.attribute, []).append(part.values)
    merged += [
        sets.AttributeValueSet(attribute, np.unique(np.concatenate(value_arrays)))
        for attribute, value_arrays in values.items()
    ]
    return merged[0] if len(merged) == 1 else sets.UnionSet(merged)
