"""Extracts literal strings from a regular expression, for lookup in the lexicon.

Each function returns None or "" for syntax that it does not support.
"""

import re

MAX_EXPANSIONS = 200

_LETTER = r"(?:[^\\.+*?()|\[\]{}^$]|\\\W)"
_LITERAL_PATTERN = re.compile(r"[^\\.+*?()|\[\]{}^$]*")
_PATTERN_ELEMENT = re.compile(
    rf"((?:{_LETTER}(?!\?))+|{_LETTER}|\[\w+\]|\)|\((?!\?)|\|)(\??)|.", re.DOTALL
)
_LITERAL_PREFIX = re.compile(rf"(?:{_LETTER}(?![*?{{]))+")
_NO_LITERAL_PREFIX = re.compile(r"\||\(\?#|\\[QE]")
_LITERAL_SUFFIX = re.compile(r"[^\\|]*[.*+?)\]}]([\w'’-]+)")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def escape_regex(text: str) -> str:
    return re.sub(r"""[\\.+*?()|\[\]{}^$"]""", r"\\\g<0>", text)


def _unescape_literal(literal: str) -> str:
    return _ESCAPE.sub(r"\1", literal) if "\\" in literal else literal


def expand_pattern(pattern: str) -> list[str] | None:
    """Return all strings that a pattern such as `colou?r(s|ed)?` matches.

    Return None if its syntax is unsupported or a concatenation exceeds `MAX_EXPANSIONS` strings.
    """
    if _LITERAL_PATTERN.fullmatch(pattern):
        return [pattern]
    # For each open group: its completed alternatives, and the prefixes of the current one.
    stack: list[tuple[list[str], list[str]]] = []
    alternatives, prefixes = list[str](), [""]
    for element, optional in _PATTERN_ELEMENT.findall(pattern):
        if not element or (optional and element in "(|") or (element == ")" and not stack):
            return None
        if element == "(":
            stack.append((alternatives, prefixes))
            alternatives, prefixes = [], [""]
        elif element == "|":
            alternatives, prefixes = alternatives + prefixes, [""]
        else:
            options = list(element[1:-1]) if element[0] == "[" else [_unescape_literal(element)]
            if element == ")":
                options, (alternatives, prefixes) = alternatives + prefixes, stack.pop()
            options += [""] * len(optional)
            if len(prefixes) > 1 and len(prefixes) * len(options) > MAX_EXPANSIONS:
                return None
            prefixes = [prefix + option for prefix in prefixes for option in options]
    return None if stack else alternatives + prefixes


def split_literal_prefix(pattern: str) -> tuple[str, str]:
    """Return the literal prefix of every match of `pattern`, and the rest of the pattern."""
    match = None if _NO_LITERAL_PREFIX.search(pattern) else _LITERAL_PREFIX.match(pattern)
    return (_unescape_literal(match[0]), pattern[match.end() :]) if match else ("", pattern)


def split_literal_suffix(pattern: str) -> tuple[str, str]:
    """Return the literal suffix of every match of `pattern`, and the rest of the pattern."""
    match = None if "(?" in pattern else _LITERAL_SUFFIX.fullmatch(pattern)
    return (match[1], pattern[: match.start(1)]) if match else ("", pattern)
