"""TEI whose words are tagged, turned into the lines of a vertical file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from itertools import islice

from app.formats.characters import normalize_field
from app.formats.markup import XmlEvent
from app.formats.structures import CONTINUATION_MARK, WRITTEN_COLUMN
from app.formats.tei_readings import INTERRUPTING_ELEMENTS
from app.nlp.tokens import MAX_SENTENCE_TOKENS

COLUMNS = ["word", "lemma", "upos", "tag", "feats", WRITTEN_COLUMN]
_TOKEN_ELEMENTS = ("w", "pc", "c")
_ANNOTATION_ATTRIBUTES = {"lemma", "hw", "pos", "c5", "msd"}
_UNTAGGED = re.compile(r"\w+(?:['’-]\w+)*|\S")


@dataclass(slots=True)
class _TeiToken:
    name: str
    attributes: dict[str, str]
    text: str = ""
    words: list[_TeiToken] = field(default_factory=list)


def detect_annotations(events: Iterable[XmlEvent]) -> dict[str, bool]:
    """Return the flags `tagged`, `joined`, `parsed` and `spaced` for the first 10,000 `events`.

    They say whether most words are tagged, any has a `join` attribute, any has a dependency link,
    and tokens include the space that follows them, as in the BNC.
    """
    tagged_count = untagged_count = spaced_count = depth = 0
    has_join = has_parse = False
    for event_type, value, attributes in islice(events, 10_000):
        if value in _TOKEN_ELEMENTS and event_type != "text":
            depth += 1 if event_type == "start" else -1
            tagged_count += bool(_ANNOTATION_ATTRIBUTES & attributes.keys())
            untagged_count += (
                event_type == "start"
                and value == "w"
                and not _ANNOTATION_ATTRIBUTES & attributes.keys()
            )
            has_join |= "join" in attributes
        elif event_type == "text" and not depth:
            untagged_count += len(value.split())
        elif event_type == "text":
            spaced_count += value.endswith(" ") and not value[0].isspace()
        has_parse |= attributes.get("ana", "").startswith("ud-syn:")
    has_trailing_spaces = spaced_count > 0.3 * tagged_count and not has_join
    return {
        "tagged": tagged_count > untagged_count,
        "joined": has_join,
        "parsed": has_parse,
        "spaced": has_trailing_spaces,
    }


def iter_vertical_lines(
    events: Iterable[XmlEvent], block_elements: set[str], has_trailing_spaces: bool
) -> Iterator[bytes]:
    """Convert `events` to vertical lines. Text outside any token becomes untagged tokens.

    `has_trailing_spaces` is the `spaced` flag of `detect_annotations`.
    """
    # Tokens are buffered until the dependency links at the end of their sentence.
    pending_tokens: list[_TeiToken] = []
    links: dict[str, tuple[str, str]] = {}
    open_tokens: list[_TeiToken] = []
    sentence_depth = 0
    for event_type, value, attributes in events:
        if (
            has_trailing_spaces
            and pending_tokens
            and not open_tokens
            and _is_separator(event_type, value)
        ):
            pending_tokens[-1].attributes.pop("join", None)
        if event_type == "text":
            if open_tokens:
                open_tokens[-1].text += value
            elif not value.isspace():
                pending_tokens += [_TeiToken("w", {}, word) for word in _UNTAGGED.findall(value)]
        elif value in _TOKEN_ELEMENTS and (
            value != "c" or not open_tokens or open_tokens[-1].name == "c"
        ):
            if event_type == "start":
                open_tokens.append(_TeiToken(value, attributes))
            else:
                token = open_tokens.pop()
                if has_trailing_spaces and not token.text[-1:].isspace():
                    token.attributes["join"] = "right"
                (open_tokens[-1].words if open_tokens else pending_tokens).append(token)
        elif value == "link" and len(link_targets := attributes.get("target", "").split()) == 2:
            label = attributes.get("ana", "").removeprefix("ud-syn:").replace("_", ":")
            links[link_targets[1].lstrip("#")] = (link_targets[0].lstrip("#"), label)
        elif value == "lb" and open_tokens:
            open_tokens[-1].text += "\0"
        elif value == "s" or (value in block_elements and not sentence_depth):
            if value == "s":
                sentence_depth += 1 if event_type == "start" else -1
            yield _format_tokens(pending_tokens, links)
            pending_tokens, links = [], {}
            yield b"<p/>\n" if value != "s" else b"<s>\n" if event_type == "start" else b"</s>\n"
        if len(pending_tokens) > MAX_SENTENCE_TOKENS:
            yield _format_tokens(pending_tokens, {})
            pending_tokens = []
    yield _format_tokens(pending_tokens, links)


def _is_separator(event_type: str, value: str) -> bool:
    """Return whether an event between two tokens implies a space. Indentation does not."""
    if event_type == "text":
        return "\n" not in value
    return value in INTERRUPTING_ELEMENTS or value in ("unclear", "l", "lb")


def _iter_syntactic_words(token: _TeiToken) -> Iterator[tuple[_TeiToken, str, str]]:
    """Yield each syntactic word of `token` with its form and its value in the `written` column."""
    text = token.text
    text = normalize_field(re.sub(r"[-¬]?(?<!\s)\s*\0\s*", "", text) if "\0" in text else text)
    if not token.words:
        if text:
            yield token, text, "_"
        return
    forms = [
        (word, normalize_field(word.text) or normalize_field(word.attributes.get("norm", "")))
        for word in token.words
    ]
    forms = [(word, form) for word, form in forms if form]
    if text and not forms:
        yield token, text, "_"
    for index, (word, form) in enumerate(forms):
        if "join" in token.attributes and index == len(forms) - 1:
            word.attributes["join"] = token.attributes["join"]
        yield word, form, "_" if not text else CONTINUATION_MARK if index else text


def _format_tokens(tokens: list[_TeiToken], links: dict[str, tuple[str, str]]) -> bytes:
    """Return the vertical lines of `tokens`. `links` maps a word's id to its head id and label."""
    words = [word for token in tokens for word in _iter_syntactic_words(token)]
    word_numbers = {
        word.attributes.get("xml:id"): word_number
        for word_number, (word, _, _) in enumerate(words, 1)
    }
    lines = []
    for word, form, written in words:
        attributes = word.attributes
        head, label = links.get(attributes.get("xml:id", ""), (None, "_"))
        annotation = _format_annotation(
            word.name,
            form,
            attributes.get("lemma") or attributes.get("hw", ""),
            *(attributes.get(name, "") for name in ("pos", "c5", "msd")),
            ana[4:]
            if (ana := attributes.get("ana", "")).startswith("mte:")
            else attributes.get("type", ""),
            written,
        )
        join = attributes.get("join")
        if join in ("left", "both"):
            lines.append("<g/>\n")
        head_number = "_" if head is None else word_numbers.get(head, 0)
        lines.append(f"{annotation}\t{head_number}\t{'_'.join(label.split()) or '_'}\n")
        if join in ("right", "both"):
            lines.append("<g/>\n")
    return "".join(lines).encode()


@lru_cache(maxsize=20_000)
def _format_annotation(
    element: str, form: str, lemma: str, pos: str, c5: str, msd: str, token_type: str, written: str
) -> str:
    """Return the fields of `COLUMNS`, escaped and joined by tabs."""
    features = dict(feature.split("=", 1) for feature in msd.split("|") if "=" in feature)
    # Beside `c5`, `pos` is the BNC's own word class, in which every auxiliary is a VERB.
    upos = features.pop("UPosTag", "" if c5 else pos) if element == "w" else "PUNCT"
    # An `msd` without features is a positional tag, such as MULTEXT-East's.
    tag = c5 or pos or features.pop("XPosTag", msd if msd and "=" not in msd else token_type)
    fields = (form, lemma, upos, tag, "|".join(map("=".join, features.items())), written)
    return "\t".join(escape(" ".join(value.split()), quote=False) or "_" for value in fields)
