"""Parses CQL text into an abstract syntax tree, and suggests corrections of syntax errors."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import lark

from app.index.cql.syntax import Condition, Query, QuerySyntaxError
from app.index.cql.transformer import SyntaxTransformer
from app.index.cql.unsupported import check_supported

_EXAMPLES = {
    "start": '[lemma="take"] []{0,3} [upos="NOUN"]',
    "documents": 'genre="news|blog" & year>=1990',
}


def parse_query(text: str) -> tuple[Query, str]:
    """Return the syntax tree of `text` and its matching strategy, or raise `QuerySyntaxError`."""
    try:
        return _parse_rule(text, "start")  # type: ignore[no-any-return]
    except QuerySyntaxError:
        check_supported(text)
        raise


def parse_condition(text: str) -> Condition:
    """Parse `text` as a condition on document metadata."""
    return _parse_rule(text, "documents")  # type: ignore[no-any-return]


def _parse_rule(text: str, start: str) -> Any:
    try:
        return _load_parser().parse(text, start)
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        query_offset = len(text) if at_end else error.pos_in_stream or 0
        for message, corrected_text in _iter_corrections(text, query_offset):
            if _is_parsable(corrected_text, start):
                raise QuerySyntaxError(query_offset, f"{message} Try: {corrected_text}") from None
        message = "It ends too early." if at_end else f"{text[query_offset]!r} cannot stand here."
        raise QuerySyntaxError(query_offset, f"{message} An example: {_EXAMPLES[start]}") from None


def _iter_corrections(text: str, query_offset: int) -> Iterator[tuple[str, str]]:
    """Yield (message, corrected text) for likely mistakes at `query_offset`."""
    before, after = text[:query_offset].rstrip(), text[query_offset:]
    closed = re.sub(r'(="[^"\]]*)(\](?=\s*(\[|$)))', r'\1"\2', text)
    yield "A closing quote is missing.", closed
    yield "A test needs square brackets.", f"[{text}]"
    yield "Repeat a token by a range such as {1,3}.", re.sub(r"(?<=\d)(-|\.\.)(?=\d+\})", ",", text)
    yield "A flag is %c, %d, %cd or %l.", before + re.sub(r"^%\w*", "%c", after)
    yield "A word needs quotes.", text[:query_offset] + re.sub(r'^[^\s"\[\]()]+', r'"\g<0>"', after)
    for symbol, word in (("&", r"and\b|,"), ("|", r"or\b")):
        remainder = re.sub(rf"^(?i:{word})\s*", "", after)
        yield "Tests are joined by & or |.", f"{before} {symbol} {remainder}"
    for symbol in "])}>":
        yield f"A closing {symbol} is missing.", before + symbol + text[len(before) :]
    for ending in ('"', '"]'):
        yield "A closing quote is missing.", text + ending
    yield "A value needs quotes.", re.sub(r'=\s*([^\s"\[\]&=]+)', r'="\1"', text)
    yield (
        "A test names its attribute.",
        re.sub(r'\[\s*"?([^\s="\[\]]+)"?\s*\]', r'[word="\1"]', text),
    )
    yield "A test needs =.", f"{before}={after.removeprefix(':')}"
    yield f"{after[:1]!r} is one too many.", text[:query_offset] + after[1:]


def _is_parsable(text: str, start: str) -> bool:
    try:
        _load_parser().parse(text, start)
    except lark.UnexpectedInput, QuerySyntaxError:
        return False
    return True


@cache
def _load_parser() -> lark.Lark:
    return lark.Lark.open(
        "grammar.lark",
        __file__,
        parser="lalr",
        start=list(_EXAMPLES),
        transformer=SyntaxTransformer(),
    )
