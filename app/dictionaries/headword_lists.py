"""Adds headwords to a dictionary, from text lines or a file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, BinaryIO, NamedTuple

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import ROLES, User, require_permission
from app.core.app_context import AppContext
from app.core.results import LongText, RequestModel, ResultModel, Text
from app.corpora.headwords import find_folded_headwords
from app.db.accounts import Account
from app.db.dictionaries import StoredEntry
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.part_table import EntryPartTable
from app.dictionaries.projects import (
    DictionaryInfo,
    find_dictionary,
    lock_dictionary,
    make_headword_sort_key,
    open_source_corpus,
)
from app.formats.blocks import InvalidFileError
from app.formats.characters import normalize_field
from app.formats.tables import read_table
from app.index.layers import Layer
from app.nlp.pos import parse_pos
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError

MAX_HEADWORDS = 100_000
MAX_HEADWORD_LENGTH = 100
_INSERT_BATCH_SIZE = 200

_WORD_COLUMNS = ("headword", "headwords", "lemma", "lemmas", "word", "words", "node")
_POS_COLUMNS = ("pos", "part of speech", "word class", "upos")


class NewHeadwords(RequestModel):
    headwords: Annotated[list[LongText], Field(max_length=MAX_HEADWORDS)] = Field(
        description="Lines such as `decision`, `make, verb` or `light (adj)`."
    )
    assignee: Text = ""


class HeadwordFileOptions(RequestModel):
    assignee: Text = ""
    encoding: Text | None = None


class AddedHeadwords(ResultModel):
    added: int
    existing: int = Field(description="Those that the dictionary had already.")
    absent: list[str] = Field(description="Added, but not in the dictionary's corpus.")
    respelled: dict[str, str] = Field(description="Added in the corpus's letter case.")


class HeadwordListItem(NamedTuple):
    word: str
    pos: str | None
    assignee: str = ""


def add_headwords(
    app_context: AppContext, user: User, dictionary_name: str, request: NewHeadwords
) -> AddedHeadwords:
    """Parse the lines in `request.headwords`, and create an entry for each new headword."""
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    lines = [line for text in request.headwords for line in text.splitlines()]
    headwords = [
        HeadwordListItem(word, pos, request.assignee)
        for line in lines
        for word, pos in _parse_headword_line(line)
    ]
    return _add_headword_items(app_context, user, dictionary, headwords)


def import_headwords(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    filename: str,
    file: BinaryIO,
    options: HeadwordFileOptions,
) -> AddedHeadwords:
    """Add headwords from a word list, or a table of `headword` and optional `pos`, `assignee`."""
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    try:
        headwords = _read_headword_file(filename, file, options, dictionary.language)
    except InvalidFileError as error:
        raise InvalidInputError(f"{filename}: {error}") from None
    return _add_headword_items(app_context, user, dictionary, headwords)


def list_lexicographers(app_context: AppContext, user: User) -> list[str]:
    """Return the sorted names of the users to whom an entry can be assigned."""
    require_permission(user, "curate")
    roles = [role for role, permissions in ROLES.items() if "curate" in permissions]
    with app_context.database.read() as session:
        return sorted(session.scalars(sa.select(Account.name).where(Account.role.in_(roles))))


def validate_assignee(name: str, lexicographers: list[str]) -> str:
    """Return the match for `name` in `lexicographers`, ignoring case, or "" if `name` is empty."""
    if not name or name in lexicographers:
        return name
    if (
        len(
            matches := [
                lexicographer
                for lexicographer in lexicographers
                if lexicographer.casefold() == name.casefold()
            ]
        )
        != 1
    ):
        raise InvalidInputError(
            f"{name!r} is no lexicographer. Choose from: {', '.join(lexicographers)}."
        )
    return matches[0]


def get_or_create_entry(
    app_context: AppContext,
    dictionary: DictionaryInfo,
    resolver: LemmaResolver,
    headword: HeadwordListItem,
    entry_id: int | None = None,
) -> int:
    """Return the id of the entry for `headword`, creating the entry if there is none.

    A lemma correction can merge two entries' headwords, and `entry_id` then selects one.
    """
    with app_context.database.write() as session:
        _insert_entries(session, dictionary, resolver, [headword])
        rows = session.scalars(select_entries(dictionary, resolver, [headword.word]))
        matches = [
            row
            for row in _index_by_lemma(rows, resolver)[headword.word]
            if row.pos in (headword.pos, "")
        ]
        matches.sort(key=lambda row: (not row.pos, row.headword != headword.word))
        for row in matches:
            if entry_id in (None, row.id):
                return row.id
        raise NotFoundError(f"The headword {headword.word!r} has no entry {entry_id}.")


def select_entries(
    dictionary: DictionaryInfo, resolver: LemmaResolver, lemmas: Collection[str]
) -> sa.Select[StoredEntry]:
    """Return a query for a superset of the entries whose headwords resolve to `lemmas`."""
    sort_keys = [
        make_headword_sort_key(alias, dictionary.language)
        for alias in resolver.list_aliases(lemmas)
    ]
    query = sa.select(StoredEntry).filter_by(dictionary_id=dictionary.id)
    return query.where(StoredEntry.sort_key.in_(sort_keys)).order_by(StoredEntry.id)


def open_resolver(
    app_context: AppContext, user: User, dictionary: DictionaryInfo, corpus_name: str | None = None
) -> LemmaResolver:
    """Return the corpus's lemma resolver, or one that changes nothing if it is deleted or empty."""
    try:
        return LemmaResolver.from_corpus(
            open_source_corpus(app_context, user, dictionary, corpus_name)
        )
    except ConflictError:
        return LemmaResolver()


def _index_by_lemma(
    rows: Iterable[StoredEntry], resolver: LemmaResolver
) -> dict[str, list[StoredEntry]]:
    rows_by_lemma = defaultdict(list)
    for row in rows:
        for lemma in {row.headword, resolver.resolve_headword(row.headword, row.pos or None)}:
            rows_by_lemma[lemma].append(row)
    return rows_by_lemma


def _parse_headword_line(line: str) -> Iterator[tuple[str, str | None]]:
    """Yield (word, pos) for a word followed by its part of speech, else (word, None) per word."""
    pos_match = re.fullmatch(r"([^,;\t(]+)(?:[,;\t]([^,;\t]+)|\(([^(]+)\))", line.strip(" \t,;"))
    if pos_match and (pos := parse_pos(pos_match[2] or pos_match[3])):
        yield normalize_field(pos_match[1]), pos
    else:
        yield from ((word, None) for word in map(normalize_field, re.split("[,;\t]", line)) if word)


def _read_headword_file(
    filename: str, file: BinaryIO, options: HeadwordFileOptions, language: str
) -> list[HeadwordListItem]:
    expected = (*_WORD_COLUMNS, *_POS_COLUMNS, "assignee")
    table = read_table(
        filename,
        file,
        expected_columns=expected,
        encoding=options.encoding,
        language=language,
        default_columns=["headword", "pos"],
    )
    if len(table.lines) > MAX_HEADWORDS:
        raise InvalidFileError(f"A list may have {MAX_HEADWORDS:,} headwords at most. Split it.")
    column_names = (
        table.find_column(*_WORD_COLUMNS),
        table.find_column(*_POS_COLUMNS),
        table.find_column("assignee"),
    )
    if column_names[0] is None:
        raise InvalidFileError(
            f"No column is called headword. There are: {', '.join(table.frame.columns)}."
        )
    columns = [table.frame[name] if name else [""] * len(table.lines) for name in column_names]
    headwords = []
    for line, word, pos, assignee in zip(table.lines, *columns, strict=True):
        if pos and not parse_pos(pos):
            raise InvalidFileError(
                f"{pos[:60]!r} is no part of speech. Write noun, verb, adjective or the like, "
                "or add a header row that names the column headword.",
                line,
            )
        if not (word := normalize_field(word)):
            raise InvalidFileError("This row has no headword.", line)
        headwords.append(HeadwordListItem(word, parse_pos(pos), assignee or options.assignee))
    return headwords


def _add_headword_items(
    app_context: AppContext,
    user: User,
    dictionary: DictionaryInfo,
    headwords: list[HeadwordListItem],
) -> AddedHeadwords:
    """Validate `headwords`, match them to corpus lemmas, and insert the new ones in batches."""
    if not 0 < len(headwords) <= MAX_HEADWORDS:
        raise InvalidInputError(f"Give from 1 to {MAX_HEADWORDS:,} headwords, one on each line.")
    lexicographers = list_lexicographers(app_context, user)
    resolver = open_resolver(app_context, user, dictionary)
    layer = resolver.layer
    unique_headwords: dict[tuple[str, str | None], HeadwordListItem] = {}
    absent, respelled = [], {}
    for item in headwords:
        if len(item.word) > MAX_HEADWORD_LENGTH:
            raise InvalidInputError(
                f"{item.word[:60]!r}… is too long. A headword has up to "
                f"{MAX_HEADWORD_LENGTH} letters."
            )
        if not any(map(str.isalnum, item.word)):
            raise InvalidInputError(
                f"{item.word!r} has no letter, so it is no headword. Take it out."
            )
        lemma = resolver.resolve_headword(item.word, item.pos)
        reading = (
            None if layer is None else find_corpus_reading(layer, HeadwordListItem(lemma, item.pos))
        )
        word, pos = reading or item[:2]
        if layer is not None and not reading:
            absent.append(word)
        if word != item.word:
            respelled[item.word] = word
        unique_headwords.setdefault(
            (word, pos),
            HeadwordListItem(word, pos, validate_assignee(item.assignee, lexicographers)),
        )
    rows, added_count = (
        sorted(
            unique_headwords.values(),
            key=lambda item: make_headword_sort_key(item.word, dictionary.language),
        ),
        0,
    )
    for start in range(0, len(rows), _INSERT_BATCH_SIZE):
        with app_context.database.write() as session:
            added_count += _insert_entries(
                session, dictionary, resolver, rows[start : start + _INSERT_BATCH_SIZE]
            )
    return AddedHeadwords(
        added=added_count, existing=len(rows) - added_count, absent=absent, respelled=respelled
    )


def find_corpus_reading(layer: Layer, headword: HeadwordListItem) -> tuple[str, str | None] | None:
    """Return the most frequent (word, pos) in `layer` that matches `headword`, or None.

    Another letter case is chosen only if it is over 20 times as frequent as the given one.
    """
    fold_case = layer.folding.fold_case
    matches = [
        reading
        for reading in find_folded_headwords(layer, headword.word)
        if fold_case(reading.word) == fold_case(headword.word)
        and headword.pos in (None, reading.pos)
    ]
    exact_matches = [
        reading
        for reading in matches
        if reading.word == headword.word and reading.frequency * 20 >= matches[0].frequency
    ]
    return next(((reading.word, reading.pos) for reading in exact_matches + matches), None)


def _insert_entries(
    session: Session,
    dictionary: DictionaryInfo,
    resolver: LemmaResolver,
    headwords: list[HeadwordListItem],
) -> int:
    """Insert an empty entry for each of `headwords` that has none, and return their number."""
    lock_dictionary(session, dictionary.id)
    query = select_entries(dictionary, resolver, [headword.word for headword in headwords])
    rows_by_lemma = _index_by_lemma(session.scalars(query), resolver)
    rows = [
        {
            "dictionary_id": dictionary.id,
            "sort_key": make_headword_sort_key(word, dictionary.language),
            "headword": word,
            "pos": pos or "",
            "status": "new",
            "assignee": assignee,
            "parts": EntryPartTable.from_headword(word, assignee).fields_by_id,
        }
        for word, pos, assignee in headwords
        if not _reuse_entry(rows_by_lemma[word], resolver, word, pos)
    ]
    if rows:
        session.execute(sa.insert(StoredEntry), rows)
    return len(rows)


def _reuse_entry(
    rows: list[StoredEntry], resolver: LemmaResolver, lemma: str, pos: str | None
) -> bool:
    """Return whether one of `rows` is the lemma's entry. A match without a POS gets `pos`."""
    if any(pos in (None, row.pos) for row in rows):
        return True
    for row in rows:
        if pos and not row.pos and resolver.resolve_headword(row.headword, pos) == lemma:
            row.pos = pos
            return True
    return False
