"""The abstract syntax tree of a query. `query_offset` is a character offset in its text."""

import re
from dataclasses import dataclass

from app.runtime.errors import InvalidInputError

DOCUMENT_NAMES = ("doc", "text")
METADATA_NAME = re.compile(rf"(?:{'|'.join(DOCUMENT_NAMES)})[._](.+)")
TARGET = "target"
CURRENT_LABEL = "_"
"""CQP's label for the token that is being tested."""


class QuerySyntaxError(InvalidInputError):
    """An error at the character offset `query_offset` of a query."""

    def __init__(self, query_offset: int, message: str) -> None:
        super().__init__(message)
        self.query_offset = query_offset


@dataclass(slots=True)
class ValueCondition:
    """`name="pattern"%flags`. The name may start with a label: `a.lemma`."""

    name: str
    pattern: str
    flags: str = ""
    query_offset: int = 0


@dataclass(slots=True)
class RangeCondition:
    """A comparison of a metadata field with a limit: `year >= 1990`."""

    name: str
    operator: str
    limit: str
    query_offset: int


@dataclass(slots=True)
class AgreementCondition:
    """`a.lemma = b.lemma`, or `a.head = b`."""

    left: str
    right: str
    flags: str
    query_offset: int


@dataclass(slots=True)
class LinkCondition:
    """`head=[...]`: some token that is linked to this one in the named way passes the test."""

    name: str
    test: Condition | None
    query_offset: int


@dataclass(slots=True)
class ProximityCondition:
    """Some token from `left` to `right` positions away, in the same sentence, passes the test."""

    test: Condition | None
    left: int
    right: int


@dataclass(slots=True)
class FunctionCall:
    """`distance(a, b)`."""

    function: str
    arguments: list[Operand]


Operand = float | str | FunctionCall
"""A string is a label, which stands for its position, or an attribute such as `a.lemma`."""


@dataclass(slots=True)
class NumericCondition:
    """`f(a.lemma) > 100`, `distance(a, b) < 3` or `a < 500`."""

    left: Operand
    operator: str
    right: Operand
    query_offset: int


@dataclass(slots=True)
class Not:
    part: Condition | None


@dataclass(slots=True)
class Mismatch(Not):
    """`a.word != "x"`. Unlike `!(a.word = "x")`, it is false where the label is absent."""


@dataclass(slots=True)
class And:
    parts: list[Condition | None]


@dataclass(slots=True)
class Or:
    parts: list[Condition | None]


Condition = (
    ValueCondition
    | RangeCondition
    | AgreementCondition
    | LinkCondition
    | ProximityCondition
    | NumericCondition
    | Not
    | And
    | Or
)
"""Where a condition may be None, None is true of every token."""


@dataclass(slots=True)
class TokenPattern:
    test: Condition | None
    label: str | None = None
    alias: str | None = None
    """The second name of `@a:[]`, whose label is the target's."""


@dataclass(slots=True)
class SentenceBoundary:
    """`<s>` or `</s>`."""

    closing: bool


@dataclass(slots=True)
class SequencePattern:
    parts: list[Pattern]


@dataclass(slots=True)
class ChoicePattern:
    parts: list[Pattern]


@dataclass(slots=True)
class RepeatPattern:
    part: Pattern
    min_count: int
    max_count: int | None


Pattern = TokenPattern | SentenceBoundary | SequencePattern | ChoicePattern | RepeatPattern


@dataclass(slots=True)
class ConstrainedQuery:
    """A pattern with a global condition on its labels, and a maximum length in tokens."""

    pattern: Pattern
    condition: Condition | None = None
    max_length: int | None = None


@dataclass(slots=True)
class StructureQuery:
    """`<s/>` or `<doc genre="news"/>`."""

    is_document: bool
    condition: Condition | None
    query_offset: int


@dataclass(slots=True)
class NestedQuery:
    """The hits of `query` that lie within, or contain, a hit of `other`."""

    query: Query
    other: Query
    within: bool
    negated: bool


Query = Pattern | ConstrainedQuery | StructureQuery | NestedQuery
