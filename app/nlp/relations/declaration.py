"""Parses and validates a grammar in TOML. Errors name the key path and the correction."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Annotated

import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from app.nlp.relations.rules import (
    UD_LABELS,
    InferenceClues,
    LinkPattern,
    Relation,
    SequenceRule,
    SequenceStep,
    Slot,
    WordClass,
    WordSelector,
)
from app.nlp.relations.sequences import MAX_RULE_DISTANCE
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError, validate_choice

MAX_CHARACTERS = 100_000
MAX_RELATIONS = 100
MAX_WITHIN = 200

_QUANTIFIERS = {"?": (0, 1), "*": (0, MAX_RULE_DISTANCE), "+": (1, MAX_RULE_DISTANCE)}
_SLOTS: tuple[Slot, ...] = ("head", "dependent")

# "obj nsubj:pass" and ["obj", "nsubj:pass"] are equivalent.
_StringList = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v),
]


class _TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _WordClassTable(_TomlTable):
    languages: _StringList = ()
    upos: _StringList = ()
    has: _StringList = ()
    lacks: _StringList = ()
    word: str = ""
    lemma: str = ""
    tag: str = ""
    feats: str = ""
    not_word: str = ""
    not_lemma: str = ""
    not_tag: str = ""
    not_feats: str = ""


class _LinkTable(_TomlTable):
    head: str
    dependent: str
    label: _StringList = ()
    but: _StringList = ()
    marker: str = ""
    direct: bool = False
    within: int = Field(0, ge=0, le=MAX_WITHIN)


class _RelationTable(_TomlTable):
    base: Slot = "head"
    first: Slot = "head"
    headings: dict[Slot, str]
    preposition_headings: dict[Slot, str] = {}
    preposition: bool = False
    symmetric: bool = False
    in_sketch: bool = True
    threshold: float = Field(1, ge=1, le=100)
    links: list[_LinkTable] = Field(min_length=1)


class _SequencesTable(_TomlTable):
    languages: _StringList = ()
    not_languages: _StringList = ()
    backwards: bool = False
    rules: list[str]


class _GrammarTable(_TomlTable):
    words: dict[
        str,
        Annotated[
            list[_WordClassTable], BeforeValidator(lambda v: v if isinstance(v, list) else [v])
        ],
    ] = {}
    clues: dict[str, str] = {}
    relations: dict[str, _RelationTable] = Field(min_length=1, max_length=MAX_RELATIONS)
    sequences: list[_SequencesTable] = []


_TABLE_MODELS: dict[str, type[_TomlTable]] = {
    "words": _WordClassTable,
    "relations": _RelationTable,
    "links": _LinkTable,
    "sequences": _SequencesTable,
}
_WordClassesByName = dict[str, tuple[WordClass, ...]]


def read_grammar(text: str) -> dict[str, Relation]:
    """Parse the TOML grammar `text` and return its relations by name, in panel order.

    Raises `InvalidInputError` with the key path of the first error.
    """
    grammar = _read_tables(text)
    classes: _WordClassesByName = {upos: (WordClass(upos=(upos,)),) for upos in UPOS}
    for name, tables in grammar.words.items():
        with _report_key_path(f"words.{name}"):
            classes[_validate_name(name)] = tuple(map(_parse_word_class, tables))
    clues = {}
    for name, words in grammar.clues.items():
        with _report_key_path(f"clues.{name}"):
            clues[
                validate_choice(
                    "clue", name, [clue_field.name for clue_field in fields(InferenceClues)]
                )
            ] = _parse_word_selector(words, classes)
    sequences = []
    for number, group in enumerate(grammar.sequences, 1):
        for rule in group.rules:
            with _report_key_path(f"sequences.{number}, rule {rule!r}"):
                sequences.append(_parse_sequence_rule(rule, group, classes))
    relations = {}
    for name, table in grammar.relations.items():
        patterns = []
        for number, link in enumerate(table.links, 1):
            with _report_key_path(f"relations.{name}.links.{number}"):
                patterns.append(_parse_link_pattern(link, table, classes))
        with _report_key_path(f"relations.{name}"):
            _check_headings(table)
            relations[name] = Relation(
                _validate_name(name),
                **table.model_dump(exclude={"links"}),
                patterns=tuple(patterns),
                clues=InferenceClues(**clues),
                sequences=tuple(sequences),
            )
    return relations


def _read_tables(text: str) -> _GrammarTable:
    if len(text) > MAX_CHARACTERS:
        raise InvalidInputError(
            f"A grammar may have {MAX_CHARACTERS:,} characters. Shorten this one."
        )
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    try:
        return _GrammarTable.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInputError(f"The grammar is not valid TOML: {error}.") from error
    except ValidationError as error:
        # A misspelt key is also reported as missing; prefer the more informative error.
        first_error = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        path = first_error["loc"]
        key_path = ".".join(str(part + 1) if isinstance(part, int) else part for part in path)
        message = (
            "This key is missing. Add it"
            if first_error["type"] == "missing"
            else first_error["msg"]
        )
        if first_error["type"] == "extra_forbidden":
            table = (
                _GrammarTable
                if len(path) == 1
                else _TABLE_MODELS[str(path[2 if len(path) > 4 else 0])]
            )
            message = f"Unknown key. Choose from: {', '.join(table.model_fields)}"
        raise InvalidInputError(f"In the grammar, at {key_path}: {message}.") from error


@contextmanager
def _report_key_path(key_path: str) -> Iterator[None]:
    """Prefix the message of any `InvalidInputError` with `key_path`."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"In the grammar, at {key_path}: {error}") from error


def _validate_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
        raise InvalidInputError(
            "A name has up to 32 lowercase letters, digits and _, as in pp_verb. Rename it."
        )
    return name


def _validate_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    for label in labels:
        validate_choice("UD label", label.partition(":")[0], UD_LABELS)
    return labels


def _parse_word_class(table: _WordClassTable) -> WordClass:
    text_conditions = []
    for column in ("word", "lemma", "tag", "feats"):
        for key, must_match in ((column, True), (f"not_{column}", False)):
            if choices := "|".join(getattr(table, key).split()):
                delimiters = (r"(?:^|\|)", r"(?:$|[|,])") if column == "feats" else ("^", "$")
                expression = f"(?i){delimiters[0]}(?:{choices}){delimiters[1]}"
                try:
                    pl.Series([""]).str.contains(expression)
                except pl.exceptions.ComputeError as error:
                    raise InvalidInputError(
                        f"{key} is not a valid regular expression. Close its brackets, and put \\ "
                        "before a literal metacharacter."
                    ) from error
                text_conditions.append((column, expression, must_match))
    upos = tuple(validate_choice("part of speech", upos.upper(), UPOS) for upos in table.upos)
    return WordClass(
        table.languages,
        upos,
        tuple(text_conditions),
        _validate_labels(table.has),
        _validate_labels(table.lacks),
    )


def _parse_word_selector(text: str, classes: _WordClassesByName) -> WordSelector:
    """Parse a union of word classes such as `noun|ADJ`, or its negation `!noun|ADJ`."""
    names = [name.strip() for name in text.strip().removeprefix("!").split("|")]
    selected_classes = (
        word_class
        for name in names
        for word_class in classes[validate_choice("word class", name, classes)]
    )
    return WordSelector(tuple(selected_classes), negated=text.strip().startswith("!"))


def _parse_link_pattern(
    link: _LinkTable, relation: _RelationTable, classes: _WordClassesByName
) -> LinkPattern:
    if not (link.label or link.within):
        raise InvalidInputError('Give a label, as in label = "obj", or within.')
    if link.marker and not relation.preposition:
        raise InvalidInputError(
            "A marker is a preposition. Add preposition = true to the relation."
        )
    return LinkPattern(
        _parse_word_selector(link.head, classes),
        _parse_word_selector(link.dependent, classes),
        _validate_labels(link.label),
        _validate_labels(link.but),
        _parse_word_selector(link.marker, classes) if link.marker else WordSelector(negated=True),
        link.direct,
        link.within,
    )


def _check_headings(table: _RelationTable) -> None:
    if table.symmetric and table.preposition:
        raise InvalidInputError(
            "A symmetric relation has no preposition. Remove one of the two keys."
        )
    for slot in _SLOTS[: 1 if table.symmetric else 2]:
        if slot not in table.headings:
            raise InvalidInputError(
                f'A heading is missing. Add headings.{slot} = "words with {{}}".'
            )
    for heading in (*table.headings.values(), *table.preposition_headings.values()):
        if heading.count("{}") != 1 or re.search(
            r"[{}]", re.sub(r"\{(preposition)?\}", "", heading)
        ):
            raise InvalidInputError(
                f"The heading {heading!r} must have {{}} once, for the node, and no other braces "
                "than {preposition}."
            )


def _parse_sequence_rule(
    rule: str, group: _SequencesTable, classes: _WordClassesByName
) -> SequenceRule:
    parts = rule.split()
    head_indices = [head_index for head_index, part in enumerate(parts) if part.startswith("head=")]
    if len(head_indices) != 1:
        raise InvalidInputError("A rule has one head, as in 'amod=ADJ+ head=NOUN'.")
    (head_index,) = head_indices
    return SequenceRule(
        _parse_word_selector(parts[head_index].removeprefix("head="), classes),
        tuple(_parse_sequence_step(part, classes) for part in reversed(parts[:head_index])),
        tuple(_parse_sequence_step(part, classes) for part in parts[head_index + 1 :]),
        group.languages,
        group.not_languages,
        group.backwards,
    )


def _parse_sequence_step(text: str, classes: _WordClassesByName) -> SequenceStep:
    min_count, max_count = _QUANTIFIERS.get(text[-1], (1, 1))
    body = text[:-1] if text[-1] in _QUANTIFIERS else text
    choices = []
    for choice in body.removeprefix("!").split("|"):
        label, _, name = choice.rpartition("=")
        choices.append(
            (_validate_labels((label,))[0] if label else "", _parse_word_selector(name, classes))
        )
    return SequenceStep(tuple(choices), body.startswith("!"), min_count, max_count)
