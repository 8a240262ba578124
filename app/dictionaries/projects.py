"""Creates, changes and lists dictionary projects and their entries, subject to visibility."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BeforeValidator, Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.paging import PageQuery
from app.core.results import (
    Limit,
    RequestModel,
    ResultModel,
    TabularResult,
    Text,
    validate_name,
)
from app.corpora.catalog import CorpusInfo, describe_corpus, list_corpora
from app.corpora.corpus_view import CorpusQuery, CorpusView, open_corpus
from app.db.corpora import Corpus
from app.db.dictionaries import Dictionary, QuotedCorpus, StoredEntry
from app.dictionaries.content import STATUSES, EntryCollocation, EntryStatus
from app.index.folding import SORT_KEY_LIMIT, get_folding
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError

EmptyAsNone = Annotated[str | None, BeforeValidator(lambda text: text or None)]

ALPHABETICAL_ORDER = (StoredEntry.sort_key, StoredEntry.id)


class DictionarySettings(RequestModel):
    name: Text
    corpus: Text = Field(description="What drafts are made from. It gives the language.")


class DictionaryInfo(ResultModel):
    id: int = Field(exclude=True)
    name: str
    language: str
    corpus: str | None = Field(description="Null once the corpus has been deleted.")


class DictionaryProgress(DictionaryInfo):
    entries: int
    statuses: dict[EntryStatus, int]
    automatic: int = Field(description="The drafts that nobody has reviewed.")


class DictionaryList(ResultModel):
    total: int
    items: list[DictionaryProgress]


class EntryFilter(RequestModel):
    prefix: Text | None = Field(None, description="The start of the headword, in any letter case.")
    status: EntryStatus | None = None
    assignee: Text | None = None
    automatic: bool | None = None
    flagged: bool | None = Field(None, description="Has a withheld example of a removed document.")

    def build_conditions(self, dictionary: DictionaryInfo) -> list[sa.ColumnElement[bool]]:
        """Return the SQL conditions that select the matching entries of `dictionary`."""
        filter_values = self.model_dump(
            include={"status", "assignee", "automatic", "flagged"}, exclude_none=True
        )
        conditions = [getattr(StoredEntry, name) == value for name, value in filter_values.items()]
        if self.prefix:
            key = make_headword_sort_key(self.prefix, dictionary.language)
            conditions.append(StoredEntry.sort_key.between(key, key + SORT_KEY_LIMIT.encode()))
        return [StoredEntry.dictionary_id == dictionary.id, *conditions]


class EntryQuery(EntryFilter, PageQuery):
    limit: Limit = 100


class EntrySummary(ResultModel):
    id: int
    headword: str
    pos: EmptyAsNone
    status: EntryStatus
    assignee: str
    automatic: bool
    collocations: int
    version: int
    updated_at: datetime
    flagged: bool


class EntryList(TabularResult):
    dictionary: str
    total: int
    items: list[EntrySummary]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return ({"dictionary": self.dictionary} | item.model_dump() for item in self.items)


def make_headword_sort_key(headword: str, language: str) -> bytes:
    """Return the bytes by which `headword` sorts in the alphabet of `language`."""
    return get_folding(language).make_sort_key(headword).encode()


def create_dictionary(
    app_context: AppContext, user: User, settings: DictionarySettings
) -> DictionaryProgress:
    """Create an empty dictionary in the language of `settings.corpus`."""
    require_permission(user, "curate")
    corpus = describe_corpus(app_context, user, settings.corpus)
    return _save_dictionary(
        app_context, user, Dictionary(language=corpus.language), settings.name, corpus
    )


def change_dictionary(
    app_context: AppContext, user: User, name: str, settings: DictionarySettings
) -> DictionaryProgress:
    """Set a dictionary's name and corpus. The corpus must be in the dictionary's language."""
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, name)
    corpus = _validate_corpus_language(
        dictionary, describe_corpus(app_context, user, settings.corpus)
    )
    return _save_dictionary(app_context, user, Dictionary(id=dictionary.id), settings.name, corpus)


def delete_dictionary(app_context: AppContext, user: User, name: str) -> None:
    require_permission(user, "administer")
    dictionary = find_dictionary(app_context, user, name)
    with app_context.database.write() as session:
        session.execute(sa.delete(Dictionary).where(Dictionary.id == dictionary.id))


def find_dictionary(app_context: AppContext, user: User, name: str) -> DictionaryInfo:
    """Return the dictionary `name`. Raises NotFoundError if it is unknown or hidden from `user`."""
    dictionaries = list_visible_dictionaries(app_context, user)
    for dictionary in dictionaries:
        if dictionary.name == name:
            return dictionary
    names = ", ".join(info.name for info in dictionaries)
    hint = f"Choose from: {names}." if names else "Start one first."
    raise NotFoundError(f"There is no dictionary {name!r}. {hint}")


def list_visible_dictionaries(app_context: AppContext, user: User) -> list[DictionaryInfo]:
    """Return the dictionaries whose quoted corpora are all visible to `user`, sorted by name.

    Anonymous users get none: making a corpus public does not publish work derived from it.
    """
    require_permission(user, "read")
    if user.confined_to is not None:
        return []
    join_condition = (Corpus.id == Dictionary.corpus_id) & ~Corpus.deleted
    columns = Dictionary.id, Dictionary.name, Dictionary.language, Corpus.name.label("corpus")
    with app_context.database.read() as session:
        rows = session.execute(sa.select(*columns).outerjoin(Corpus, join_condition)).all()
        quoted_corpora = session.scalars(sa.select(QuotedCorpus))
        hidden_ids = {
            item.dictionary_id
            for item in quoted_corpora
            if not user.can_see("corpus", item.corpus_id)
        }
    dictionaries = [DictionaryInfo.model_validate(row) for row in rows if row.id not in hidden_ids]
    return sorted(dictionaries, key=lambda item: item.name.casefold())


def describe_dictionary(app_context: AppContext, user: User, name: str) -> DictionaryProgress:
    """Return the dictionary `name` with its entry counts by status."""
    return _count_entries(app_context, [find_dictionary(app_context, user, name)])[0]


def list_dictionaries(app_context: AppContext, user: User) -> DictionaryList:
    items = _count_entries(app_context, list_visible_dictionaries(app_context, user))
    return DictionaryList(total=len(items), items=items)


def list_entries(app_context: AppContext, user: User, name: str, query: EntryQuery) -> EntryList:
    """Return one page of the entries that match `query`, in alphabetical order."""
    conditions = query.build_conditions(find_dictionary(app_context, user, name))
    statement = sa.select(StoredEntry).where(*conditions).order_by(*ALPHABETICAL_ORDER)
    with app_context.database.read() as session:
        total = session.scalars(sa.select(sa.func.count()).where(*conditions)).one()
        rows = session.scalars(query.paginate(statement))
        items = [EntrySummary.model_validate(row) for row in rows]
    return EntryList(dictionary=name, total=total, items=items)


def open_source_corpus(
    app_context: AppContext,
    user: User,
    dictionary: DictionaryInfo,
    corpus_name: str | None = None,
    query: CorpusQuery | None = None,
) -> CorpusView:
    """Open `corpus_name` (default: the dictionary's corpus); check that its language matches.

    Raises ConflictError if the default corpus has been deleted.
    """
    if not (corpus_name := corpus_name or dictionary.corpus):
        raise ConflictError(
            f"The corpus of {dictionary.name!r} has been deleted. "
            "Choose another in the dictionary's settings."
        )
    corpus = open_corpus(app_context, user, corpus_name, query)
    _validate_corpus_language(dictionary, corpus.info)
    return corpus


def find_source_corpus(
    app_context: AppContext, user: User, dictionary_name: str, collocation: EntryCollocation
) -> CorpusInfo | None:
    """Return the corpus of the collocation's evidence or, if unavailable, the dictionary's.

    Return None if the collocation has no evidence, or neither corpus is available.
    """
    if collocation.evidence is None:
        return None
    dictionary = find_dictionary(app_context, user, dictionary_name)
    corpora = {corpus.name: corpus for corpus in list_corpora(app_context, user).items}
    return corpora.get(collocation.evidence.corpus) or corpora.get(dictionary.corpus or "")


def record_quoted_corpus(session: Session, dictionary_id: int, corpus_id: int) -> None:
    """Record that a dictionary quotes a corpus, whose visibility then restricts the dictionary."""
    if session.get(QuotedCorpus, (dictionary_id, corpus_id)) is None:
        lock_dictionary(session, dictionary_id)
        session.merge(QuotedCorpus(dictionary_id=dictionary_id, corpus_id=corpus_id))


def lock_dictionary(session: Session, dictionary_id: int) -> None:
    """Lock the dictionary's row until the transaction ends, to serialize insertions."""
    if session.get(Dictionary, dictionary_id, with_for_update={"key_share": True}) is None:
        raise NotFoundError("The dictionary has been deleted.")


def _validate_corpus_language(dictionary: DictionaryInfo, corpus: CorpusInfo) -> CorpusInfo:
    if corpus.language != dictionary.language:
        raise InvalidInputError(
            f"The dictionary {dictionary.name!r} is in {dictionary.language!r}, "
            f"but the corpus {corpus.name!r} is in {corpus.language!r}."
        )
    return corpus


def _save_dictionary(
    app_context: AppContext, user: User, row: Dictionary, name: str, corpus: CorpusInfo
) -> DictionaryProgress:
    row.name, row.corpus_id = validate_name("a dictionary", name), corpus.id
    try:
        with app_context.database.write() as session:
            row = session.merge(row)
            session.flush()
            record_quoted_corpus(session, row.id, corpus.id)
    except sa.exc.IntegrityError:
        raise ConflictError(
            f"There is a dictionary {name!r} already. Choose another name."
        ) from None
    return describe_dictionary(app_context, user, row.name)


def _count_entries(
    app_context: AppContext, dictionaries: list[DictionaryInfo]
) -> list[DictionaryProgress]:
    """Return each dictionary with its numbers of entries by status and of unreviewed drafts."""
    columns = StoredEntry.dictionary_id, StoredEntry.status, StoredEntry.automatic
    condition = StoredEntry.dictionary_id.in_([dictionary.id for dictionary in dictionaries])
    status_counts: dict[int, dict[Any, int]] = defaultdict(lambda: dict.fromkeys(STATUSES, 0))
    automatic_counts: dict[int, int] = defaultdict(int)
    with app_context.database.read() as session:
        statement = sa.select(*columns, sa.func.count()).where(condition).group_by(*columns)
        for dictionary_id, status, is_automatic, count in session.execute(statement):
            status_counts[dictionary_id][status] += count
            automatic_counts[dictionary_id] += count * is_automatic
    return [
        DictionaryProgress(
            **dict(dictionary),
            entries=sum(status_counts[dictionary.id].values()),
            statuses=status_counts[dictionary.id],
            automatic=automatic_counts[dictionary.id],
        )
        for dictionary in dictionaries
    ]
