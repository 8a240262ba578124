"""The data types that corpus readers accept, return and raise."""

# `dataclass` would evaluate the annotations, and so load the lazy imports.
from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

lazy import polars as pl

from app.runtime.errors import InvalidInputError, validate_choice
lazy from app.nlp.packing import PackedTokens

VERTICAL_COLUMNS = tuple("word pos tag lemma lempos upos feats id head deprel".split())
IGNORED_COLUMNS = ("_", "-")


@dataclass(frozen=True)
class ReaderOptions:
    """Settings for reading an import's files. `pipeline` is the resolved spaCy package or path."""

    language: str
    pipeline: str | None = None
    columns: tuple[str, ...] | None = None
    encoding: str | None = None
    text_column: str | None = None

    def __post_init__(self) -> None:
        if self.columns is not None:
            columns = tuple(name.strip().lower() for name in self.columns)
            _validate_columns(columns)
            object.__setattr__(self, "columns", columns)
        validate_encoding(self.encoding)


def validate_encoding(name: str | None) -> None:
    """Raise `InvalidInputError` if `name` is set and is not a text encoding."""
    if name and not is_encoding(name):
        raise InvalidInputError(
            f"Unknown encoding {name!r}. "
            "Give a name such as utf-8, windows-1252, iso-8859-1 or utf-16."
        )


def is_encoding(name: str) -> bool:
    """Return whether `name` is a file encoding, unlike the codecs for escapes and domain names."""
    try:
        "a".encode(name)
        return not re.search("escape|idna|puny|utf-7", codecs.lookup(name).name)
    except LookupError, ValueError:
        return False


def _validate_columns(columns: tuple[str, ...]) -> None:
    for name in columns:
        validate_choice("column", name, VERTICAL_COLUMNS + IGNORED_COLUMNS)
    used_columns = [
        "tag" if name == "pos" else name for name in columns if name not in IGNORED_COLUMNS
    ]
    message_prefix = f"The columns {','.join(columns)!r}"
    if "word" not in used_columns:
        raise InvalidInputError(
            f"{message_prefix} have no 'word'. Name the column that holds the word as written."
        )
    if len(set(used_columns)) < len(used_columns):
        raise InvalidInputError(
            f"{message_prefix} repeat a name (pos and tag are one). Write _ to ignore a column."
        )
    if ("head" in used_columns) != ("deprel" in used_columns):
        raise InvalidInputError(
            f"{message_prefix} need both head and deprel, or neither. Write _ to ignore one."
        )


@dataclass(frozen=True)
class TextChunk:
    """UTF-8 text with LF line ends that can be annotated independently, on any machine.

    `context` is JSON-serializable reader state from the part of the file before `first_line`.
    """

    format: str
    first_line: int
    data: bytes
    context: dict[str, Any]


@dataclass(frozen=True)
class DocumentStart:
    """A document that begins at row `start` of its block and runs until the next one."""

    start: int
    name: str
    metadata: dict[str, str]


@dataclass(frozen=True)
class AnnotatedBlock:
    """Tokens of whole sentences. Rows before the first document continue the previous block's."""

    packed: PackedTokens
    documents: list[DocumentStart]
    unmapped_tags: dict[str, int] = field(default_factory=dict)
    """The token count of each tag that became X for lack of a mapping."""

    @cached_property
    def tokens(self) -> pl.DataFrame:
        return self.packed.to_table()


class InvalidFileError(Exception):
    """A file cannot be imported. `cause` is the message; `line` is 1-based in the user's file."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        return self.cause if self.line is None else f"Line {self.line}: {self.cause}"
