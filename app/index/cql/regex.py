"""Translates the regular expressions of CQP and Manatee (PCRE) into those of Polars (Rust).

The two dialects give different meanings to the same text, such as `\\<`, `[[:alpha:]]` and `a*+`.
Letter case is expanded here too, because Rust's `(?i)` knows no language.
"""

import re
from collections.abc import Iterator

from app.index.folding import Folding

_WORD = r"\p{L}\p{M}\p{N}_"
_BLANK = r"\t\p{Zs}"
_VERTICAL_SPACE = r"\n-\r\x85\u2028\u2029"
_POSIX_CLASSES = {
    "alpha": r"\p{L}",
    "upper": r"\p{Lu}",
    "lower": r"\p{Ll}",
    "digit": r"\d",
    "alnum": r"\p{L}\p{N}",
    "word": _WORD,
    "punct": r"\p{P}[:punct:]",
    "space": r"\s",
    "blank": _BLANK,
    "cntrl": r"\p{Cc}",
    "graph": r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}",
    "print": r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Zs}",
    "xdigit": "[:xdigit:]",
    "ascii": "[:ascii:]",
}
_ESCAPED_CLASSES = {"w": _WORD, "d": r"\d", "s": r"\s", "h": _BLANK, "v": _VERTICAL_SPACE}
_ESCAPED_CHARACTERS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPES_OUTSIDE_CLASSES = {
    r"\b": r"\b",
    r"\B": r"\B",
    r"\A": "^",
    r"\Z": "$",
    r"\z": "$",
    r"\N": r"[^\n]",
    r"\R": f"[{_VERTICAL_SPACE}]",
    r"\X": r"(?:\P{M}\p{M}*)",
}

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\E|(\\.)", re.DOTALL)
_ESCAPE = (
    r"\\(?:[pP](?:\{[^}]*\}|.)|x\{[0-9a-fA-F]{1,6}\}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}"
    r"|0[0-7]{0,2}|.)"
)
_POSIX_CLASS = r"\[:\^?\w+:\]"
_CLASS_ITEM = re.compile(rf"{_POSIX_CLASS}|{_ESCAPE}|.", re.DOTALL)
_QUANTIFIER = r"(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})"
_LOOKAROUND_HINT = 'Join tests instead, as in: [word="un.*" & word!="under.*"]'
_UNSUPPORTED = {
    r"\(\?<?[=!]": f"look-around is not supported. {_LOOKAROUND_HINT}",
    r"\\[1-9gk]|\(\?P=": "back-references are not supported. List the alternatives, as in: aa|ee",
    rf"{_QUANTIFIER}\+": "possessive quantifiers are not supported. Leave out the last +",
    r"\(\?>": "atomic groups are not supported. Use a plain group",
    r"\(\?(?:[R0-9&(+]|-[0-9]|P>)": "recursion and conditional groups are not supported",
    r"\{,[0-9]+\}": "a range needs its minimum, as in: a{0,3}",
    _POSIX_CLASS: "a POSIX class needs two pairs of brackets, as in: [[:alpha:]]",
}
_TOKEN = re.compile(
    rf"""(?P<unsupported>{"|".join(_UNSUPPORTED)})
    |(?P<comment>\(\?\#[^)]*\))
    |(?P<flags>\(\?[a-zA-Z]*(?:-[a-zA-Z]*)?[:)])
    |(?P<group>\((?:\?P?<\w+>|\?'\w+'|\?\|)?)
    |(?P<class>\[\^?+\]?+(?:{_POSIX_CLASS}|\\.|[^\]\\])*+\])
    |(?P<operator>{_QUANTIFIER}|[.|^$)\[]|\\\Z)
    |(?P<atom>{_ESCAPE}|.)""",
    re.DOTALL | re.VERBOSE,
)


class RegexError(ValueError):
    """The pattern is malformed, or uses a construct that linear-time matching rules out."""


def translate_regex(pattern: str, folding: Folding, *, ignore_case: bool = False) -> str:
    """Return `pattern` in Rust's syntax, without anchors.

    Raises `RegexError` for unsupported or unbalanced syntax; Rust reports the remaining errors.
    """
    output: list[str] = []
    outer_flags: list[bool] = []
    for token in _TOKEN.finditer(_expand_quoted(pattern)):
        text, variants = token[0], folding.case_variants if ignore_case else {}
        match token.lastgroup:
            case "unsupported":
                raise RegexError(next(m for p, m in _UNSUPPORTED.items() if re.fullmatch(p, text)))
            case "flags" | "group":
                if not text.endswith(")"):
                    outer_flags.append(ignore_case)
                    output.append("(?:")
                if token.lastgroup == "flags":
                    ignore_case = _read_case_flag(text[2:-1], ignore_case)
            case "class":
                output.append(_translate_class(text[1:-1], variants))
            case "operator":
                if text == "[":
                    raise RegexError("unclosed character class")
                if text == ")":
                    if not outer_flags:
                        raise RegexError("unopened group")
                    ignore_case = outer_flags.pop()
                elif text[0] in "*+?{" and output[-1:] in ([], ["(?:"], ["|"]):
                    raise RegexError(f"{text} has nothing to repeat")
                output.append(text)
            case "atom":
                output.append(_translate_atom(text, variants))
    if outer_flags:
        raise RegexError("unclosed group")
    return "".join(output)


def has_alternation(pattern: str) -> bool:
    """Return whether `pattern` has a | outside every group."""
    depth = 0
    for token in _TOKEN.findall(_expand_quoted(pattern)):
        text = "".join(token)
        if text == "|" and not depth:
            return True
        depth += (text[0] == "(") - (text[0] in "()" and text[-1] == ")")
    return False


def restrict_to_set_member(pattern: str) -> str:
    """Rewrite each wildcard in `pattern` so that it cannot match the | between set members."""
    return _TOKEN.sub(
        lambda token: "[^|]" if token[0] == "." else token[0], _expand_quoted(pattern)
    )


def _expand_quoted(pattern: str) -> str:
    return _QUOTED.sub(lambda match: match[2] or re.escape(match[1] or ""), pattern)


def _read_case_flag(flags: str, ignore_case: bool) -> bool:
    # The other flags concern line breaks and greediness, which cannot change a whole-value match.
    if unknown := flags.strip("-imsuU"):
        raise RegexError(f"the flag (?{unknown}) is not supported")
    enabled, _, disabled = flags.partition("-")
    return "i" not in disabled and (ignore_case or "i" in enabled)


def _translate_atom(text: str, variants: dict[str, str]) -> str:
    if text in _ESCAPES_OUTSIDE_CLASSES:
        return _ESCAPES_OUTSIDE_CLASSES[text]
    if named_class := _read_named_class(text):
        return named_class
    character = _read_character(text)
    return f"[{variants[character]}]" if character in variants else _escape_character(character)


def _translate_class(body: str, variants: dict[str, str]) -> str:
    members = _translate_members(_CLASS_ITEM.findall(body.removeprefix("^")), variants)
    return f"[{'^' * body.startswith('^')}{''.join(members)}]"


def _translate_members(items: list[str], variants: dict[str, str]) -> Iterator[str]:
    while items:
        item = items.pop(0)
        if named_class := _read_named_class(item):
            yield named_class
            continue
        first = last = "\b" if item == r"\b" else _read_character(item)
        if len(items) > 1 and items[0] == "-" and not _read_named_class(items[1]):
            last, items = _read_character(items[1]), items[2:]
        if first == last:
            yield variants.get(first, _escape_character(first))
        else:
            yield f"{_escape_character(first)}-{_escape_character(last)}"
            groups = {group for member, group in variants.items() if first <= member <= last}
            yield from sorted(groups)


def _read_named_class(text: str) -> str | None:
    r"""Return the class for `\w`, `\p{Lu}` or `[:alpha:]`, or None for a single character."""
    if text.startswith("[:"):
        if (name := text.strip("[:^]")) not in _POSIX_CLASSES:
            raise RegexError(f"unknown POSIX class {text}")
        negated, members = "^" in text, _POSIX_CLASSES[name]
    elif text[:2] in (r"\p", r"\P"):
        negated = (text[1] == "P") != ("^" in text)
        members = rf"\p{{{text[2:].strip('{^}').replace('L&', 'LC')}}}"
    elif text[0] == "\\" and text[1:].lower() in _ESCAPED_CLASSES:
        negated, members = text[1].isupper(), _ESCAPED_CLASSES[text[1].lower()]
    else:
        return None
    return f"[{'^' * negated}{members}]"


def _read_character(text: str) -> str:
    if len(text) == 1 or not (text[1].isascii() and text[1].isalnum()):
        return text[-1]
    if text[1] == "0":
        return chr(int(text[1:], 8))
    if len(text) > 2 and (code_point := int(text[2:].strip("{}"), 16)) <= 0x10FFFF:
        return chr(code_point)
    if text[1] not in _ESCAPED_CHARACTERS:
        raise RegexError(f"the escape {text} is not supported")
    return _ESCAPED_CHARACTERS[text[1]]


def _escape_character(character: str) -> str:
    return character if character.isalnum() else rf"\x{{{ord(character):x}}}"
