"""Converts the rules of grammar.lark to the nodes of the abstract syntax tree."""

import re
from dataclasses import dataclass, replace
from typing import Any

import lark

from app.index.cql import syntax as s
from app.index.cql.literals import escape_regex
from app.index.cql.regex import restrict_to_set_member
from app.index.cql.syntax import (
    CURRENT_LABEL,
    DOCUMENT_NAMES,
    METADATA_NAME,
    TARGET,
    Condition,
    Pattern,
    Query,
    QuerySyntaxError,
)
from app.index.span_index import UNBOUNDED_DISTANCE

STRATEGIES = ("standard", "shortest", "longest", "traditional")
_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


def _get_offset(token: lark.Token) -> int:
    return token.start_pos or 0


def _to_pattern(part: Any) -> Pattern:
    if isinstance(part, s.StructureQuery) and not part.is_document and part.condition is None:
        return s.SequencePattern(
            [
                s.SentenceBoundary(False),
                s.RepeatPattern(s.TokenPattern(None), 1, None),
                s.SentenceBoundary(True),
            ]
        )
    if not isinstance(part, Pattern):
        raise QuerySyntaxError(
            getattr(part, "query_offset", 0),
            "within, containing, global conditions and <doc> apply to a whole query. Put them "
            'last, as in: "a" "b" within <doc genre="news"/>',
        )
    return part


def _is_document(name: lark.Token) -> bool:
    if name != "s" and name not in DOCUMENT_NAMES:
        raise QuerySyntaxError(
            _get_offset(name), f"Unknown structure {str(name)!r}. Choose from: s, doc, text."
        )
    return name != "s"


def _build_boundary_condition(
    structure: str, label: str, closing: bool, query_offset: int
) -> Condition:
    """Return the condition that `label` is the first, or with `closing` last, of `structure`."""
    boundary = s.FunctionCall("rbound_of" if closing else "lbound_of", [structure, label])
    return s.NumericCondition(boundary, "=", label, query_offset)


@dataclass(slots=True)
class _DocumentTag:
    """`<doc>`, `<doc genre="news">` or `</doc>`: an anchor in a sequence, or a scope."""

    closing: bool
    condition: Condition | None
    query_offset: int

    def make_condition(self) -> Condition:
        boundary = _build_boundary_condition(
            "doc", "matchend" if self.closing else "match", self.closing, self.query_offset
        )
        return s.And([boundary, _rewrite_metadata_names(self.condition)])


def _rewrite_metadata_names(test: Condition | None) -> Condition | None:
    """Rewrite the metadata condition `test` to refer to the document of the match."""
    match test:
        case s.And(parts) | s.Or(parts):
            return replace(test, parts=[_rewrite_metadata_names(part) for part in parts])
        case s.Not(part):
            return replace(test, part=_rewrite_metadata_names(part))
        case s.AgreementCondition(name, text, flags, query_offset):
            return _rewrite_metadata_names(s.ValueCondition(name, text, flags + "l", query_offset))
        case s.ValueCondition() | s.RangeCondition():
            return replace(test, name=f"match.doc.{test.name}")
    return test


def _to_scope(part: Any) -> Any:
    """Convert the operand of `within`, where a start tag denotes its whole structure."""
    if isinstance(part, _DocumentTag) and not part.closing:
        return s.StructureQuery(True, part.condition, part.query_offset)
    return (
        s.StructureQuery(False, None, 0)
        if part == s.SentenceBoundary(closing=False)
        else _require_query(part)
    )


def _require_query(part: Any) -> Any:
    if isinstance(part, _DocumentTag):
        raise QuerySyntaxError(
            part.query_offset, "A document's tag needs a token beside it. Try: <doc> []"
        )
    return part


def _add_constraints(query: Query, condition: Condition | None, max_length: int | None) -> Query:
    if isinstance(query, s.NestedQuery):
        return replace(query, query=_add_constraints(query.query, condition, max_length))
    if not isinstance(query, s.ConstrainedQuery):
        return s.ConstrainedQuery(_to_pattern(query), condition, max_length)
    conditions = [constraint for constraint in (query.condition, condition) if constraint]
    lengths = [
        constraint for constraint in (query.max_length, max_length) if constraint is not None
    ]
    conjunction = s.And([*conditions]) if conditions else None
    return s.ConstrainedQuery(query.pattern, conjunction, min(lengths, default=None))


def _apply_negation(condition: Condition, operator: lark.Token) -> Condition:
    if operator.lstrip("!")[0] in "<>":
        raise QuerySyntaxError(_get_offset(operator), "A link is tested by = or !=.")
    return s.Mismatch(condition) if operator[0] in "!n" else condition


def _build_comparison(
    name: lark.Token, operator: lark.Token, pattern: str, flags: str
) -> Condition:
    if operator.lstrip("!")[0] in "<>":
        bound = s.RangeCondition(str(name), operator.lstrip("!"), pattern, _get_offset(name))
        return s.Mismatch(bound) if operator[0] == "!" else bound
    if operator.endswith("=="):
        pattern, flags = re.sub(r'\\([\\"])', r"\1", pattern), flags + "l"
    elif operator.endswith(("contains", "matches")):
        value = escape_regex(pattern) if "l" in flags else restrict_to_set_member(pattern)
        flags, is_any = flags.replace("l", ""), operator.endswith("contains")
        pattern = rf"(.*\|)?({value})(\|.*)?" if is_any else rf"\|?({value})(\|({value}))*\|?"
    return _apply_negation(s.ValueCondition(str(name), pattern, flags, _get_offset(name)), operator)


def _unquote_string(string: str) -> str:
    quote, text = string[0], string[1:-1]
    if quote not in text:
        return text
    return re.sub(rf"(\\.)|{quote}({quote})", r"\1\2", text)


def _to_operand(part: lark.Token | s.FunctionCall) -> s.Operand:
    if isinstance(part, s.FunctionCall):
        return part
    return float(part) if part.type == "NUMBER" else str(part)


def _parse_integer(number: str) -> int:
    return int(float(number))


class SyntaxTransformer(lark.Transformer[lark.Token, Any]):
    """Builds the syntax tree. Lark calls each method for the grammar rule of the same name."""

    def start(self, parts: list[Any]) -> tuple[Query, str]:
        strategy = parts[0].strip("(?) ") if parts[0] else "standard"
        if strategy not in STRATEGIES:
            choices = ", ".join(f"(?{name})" for name in STRATEGIES)
            raise QuerySyntaxError(0, f"Unknown strategy {strategy!r}. Choose from: {choices}.")
        return _require_query(parts[1]), strategy

    def constrained(self, parts: list[Any]) -> Query:
        return _add_constraints(_require_query(parts[0]), parts[1], None)

    def nested(self, parts: list[Any]) -> Query:
        query, keyword, other = parts
        negated = keyword[0] in "!n"
        query, within = _require_query(query), keyword.type == "WITHIN"
        if isinstance(other, s.Not):
            if not (within and isinstance(other.part, s.StructureQuery)):
                raise QuerySyntaxError(
                    _get_offset(keyword),
                    "The complement operator ! is not supported. Write !within or !containing.",
                )
            other, negated = other.part, not negated
        if not isinstance(other, int):
            return s.NestedQuery(query, _to_scope(other), within, negated)
        if within and not negated:
            return _add_constraints(query, None, other)
        # A hit of exactly this length neither contains a longer span nor exceeds the length.
        length = other + within
        return s.NestedQuery(
            query, s.RepeatPattern(s.TokenPattern(None), length, length), False, negated != within
        )

    def complement_scope(self, parts: list[Any]) -> s.Not:
        return s.Not(_to_scope(parts[0]))

    def named_scope(self, parts: list[Any]) -> s.StructureQuery:
        return self.structure([parts[0], None])

    def length_scope(self, parts: list[Any]) -> int:
        if parts[1:] not in ([], ["word"], ["words"]):
            raise QuerySyntaxError(
                _get_offset(parts[1]), "Matches stay within one sentence. Try: within s"
            )
        # CQP counts the words after the first token, and Sketch Engine, which has no unit, all.
        return _parse_integer(parts[0]) + len(parts[1:])

    def choice(self, parts: list[Any]) -> Pattern:
        if all(isinstance(part, s.TokenPattern) and not part.label for part in parts):
            return s.TokenPattern(s.Or([part.test for part in parts]))
        return s.ChoicePattern([_to_pattern(part) for part in parts])

    def sequence(self, parts: list[Any]) -> Query:
        if not (tags := [part for part in parts if isinstance(part, _DocumentTag)]):
            return s.SequencePattern([_to_pattern(part) for part in parts])
        edges = [
            s.SentenceBoundary(part.closing) if isinstance(part, _DocumentTag) else part
            for part in parts
        ]
        sequence = s.SequencePattern([_to_pattern(part) for part in edges])
        return s.ConstrainedQuery(sequence, s.And([tag.make_condition() for tag in tags]))

    def repeat(self, parts: list[Any]) -> s.RepeatPattern:
        part, quantifier = parts
        if quantifier in _QUANTIFIERS:
            return s.RepeatPattern(_to_pattern(part), *_QUANTIFIERS[quantifier])
        bounds = [bound.strip() for bound in quantifier[1:-1].split(",")]
        min_count, max_count = int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
        if max_count is not None and max_count < min_count:
            raise QuerySyntaxError(
                _get_offset(quantifier), f"The range is reversed. Try: {{{max_count},{min_count}}}"
            )
        return s.RepeatPattern(_to_pattern(part), min_count, max_count)

    def labelled(self, parts: list[Any]) -> s.TokenPattern:
        label, token = parts
        if label.type == "TARGET" and isinstance(token, s.TokenPattern) and token.label != TARGET:
            return s.TokenPattern(token.test, TARGET, token.label)
        if not isinstance(token, s.TokenPattern) or token.label:
            raise QuerySyntaxError(
                _get_offset(label), 'One label names one token, as in: a:[upos="NOUN"]'
            )
        return s.TokenPattern(token.test, label[:-1])

    def opening(self, parts: list[Any]) -> s.SentenceBoundary | _DocumentTag:
        name, condition = parts
        if not condition and METADATA_NAME.fullmatch(name):
            return _DocumentTag(False, None, _get_offset(name))
        if self.structure(parts).is_document:
            return _DocumentTag(False, condition, _get_offset(name))
        return s.SentenceBoundary(closing=False)

    def annotated_opening(self, parts: list[Any]) -> _DocumentTag:
        """CQP's `<text_genre="news">`."""
        name, *operators, string, flags = parts
        if not (field := METADATA_NAME.fullmatch(name)):
            raise QuerySyntaxError(
                _get_offset(name), 'Only documents have metadata. Try: <text_genre="news">'
            )
        operator = operators[0] if operators else name.update(value="=")
        test = self.value_test([name.update(value=field[1]), operator, string, flags])
        return _DocumentTag(False, test, _get_offset(name))

    def closing(self, parts: list[Any]) -> s.SentenceBoundary | _DocumentTag:
        if METADATA_NAME.fullmatch(parts[0]) or _is_document(parts[0]):
            return _DocumentTag(True, None, _get_offset(parts[0]))
        return s.SentenceBoundary(closing=True)

    def structure(self, parts: list[Any]) -> s.StructureQuery:
        name, condition = parts
        if condition and not _is_document(name):
            raise QuerySyntaxError(
                _get_offset(name), 'Only documents have metadata. Try: <doc genre="news"/>'
            )
        return s.StructureQuery(_is_document(name), condition, _get_offset(name))

    def bracketed(self, parts: list[Any]) -> s.TokenPattern:
        return s.TokenPattern(parts[0])

    def bare(self, parts: list[Any]) -> s.TokenPattern:
        return s.TokenPattern(
            s.ValueCondition(
                "word", _unquote_string(parts[0]), (parts[1] or "%")[1:], _get_offset(parts[0])
            )
        )

    def meet(self, parts: list[Any]) -> s.TokenPattern:
        token, negation, other, window = parts
        near = s.ProximityCondition(other.test, *window)
        return s.TokenPattern(s.And([token.test, s.Not(near) if negation else near]))

    def union(self, parts: list[Any]) -> s.TokenPattern:
        return s.TokenPattern(s.Or([part.test for part in parts]))

    def window(self, parts: list[Any]) -> tuple[int, int]:
        if not parts:
            return 1, 1
        if len(parts) == 1:
            if parts[0] != "s":
                raise QuerySyntaxError(
                    _get_offset(parts[0]), "The window is s, or two offsets such as -3 3."
                )
            return -UNBOUNDED_DISTANCE, UNBOUNDED_DISTANCE
        left, right = (
            max(-UNBOUNDED_DISTANCE, min(UNBOUNDED_DISTANCE, _parse_integer(part)))
            for part in parts
        )
        if left > right:
            raise QuerySyntaxError(
                _get_offset(parts[0]), f"The window is reversed. Try: {right} {left}"
            )
        return left, right

    def condition(self, parts: list[Any]) -> s.Or:
        """`a -> b` is `!a | b`. It binds less tightly than `|`, and groups to the left."""
        alternatives: list[Condition | None] = []
        for part in parts:
            if isinstance(part, lark.Token):
                alternatives = [s.Not(s.Or(alternatives))]
            else:
                alternatives.append(part)
        return s.Or(alternatives)

    def conjunction(self, parts: list[Any]) -> s.And:
        return s.And(parts)

    def negated(self, parts: list[Any]) -> s.Not:
        return s.Not(parts[0])

    def value_test(self, parts: list[Any]) -> Condition:
        name, operator, string, flags = parts
        return _build_comparison(name, operator, _unquote_string(string), (flags or "%")[1:])

    def number_test(self, parts: list[Any]) -> Condition:
        return _build_comparison(parts[0], parts[1], str(parts[2]), "l")

    def agreement(self, parts: list[Any]) -> Condition:
        left, operator, right, flags = parts
        if operator.lstrip("!")[0] in "<>":
            return _build_comparison(left, operator, str(right), "")
        return _apply_negation(
            s.AgreementCondition(str(left), str(right), flags or "", _get_offset(left)), operator
        )

    def link_test(self, parts: list[Any]) -> Condition:
        return _apply_negation(
            s.LinkCondition(str(parts[0]), parts[2], _get_offset(parts[0])), parts[1]
        )

    def call(self, parts: list[Any]) -> s.FunctionCall:
        return s.FunctionCall(str(parts[0]), [_to_operand(part) for part in parts[1:]])

    def measurement(self, parts: list[Any]) -> Condition:
        left, operator, right = _to_operand(parts[0]), parts[1], _to_operand(parts[2])
        symbol = {"!<=": ">", "!>=": "<"}.get(operator, str(operator))
        match left, right:
            case s.FunctionCall("int", [str(name)]), float() if METADATA_NAME.search(name):
                lower_bound, upper_bound = (
                    s.RangeCondition(name, sign, parts[2], _get_offset(operator))
                    for sign in (">=", "<=")
                )
                if symbol[0] in "<>":
                    return replace(lower_bound, operator=symbol)
                if symbol == "!=":
                    return s.Or([replace(lower_bound, operator=sign) for sign in "<>"])
                return s.And([lower_bound, upper_bound])
        return s.NumericCondition(left, symbol, right, _get_offset(operator))

    def call_test(self, parts: list[Any]) -> Condition:
        match parts[0]:
            case s.FunctionCall("lbound" | "rbound" as function, [str(structure)]):
                return _build_boundary_condition(structure, CURRENT_LABEL, function == "rbound", 0)
        return s.NumericCondition(parts[0], "!=", 0.0, 0)

    def presence(self, parts: list[Any]) -> Condition:
        """A label alone is true where its token is present. Every token is in `s` and in `doc`."""
        if parts[0] in ("s", *DOCUMENT_NAMES):
            return s.And([None])
        return s.NumericCondition(str(parts[0]), ">=", 0.0, _get_offset(parts[0]))

    def position_test(self, parts: list[Any]) -> s.And:
        numbers, query_offset = (
            [float(number) for number in parts[0][1:].split("-")],
            _get_offset(parts[0]),
        )
        return s.And(
            [
                s.NumericCondition(CURRENT_LABEL, ">=", numbers[0], query_offset),
                s.NumericCondition(CURRENT_LABEL, "<=", numbers[-1], query_offset),
            ]
        )
