"""Listing and describing corpora."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import DuplicateCounts
from app.core.results import ResultModel, TabularResult
from app.db.corpora import Corpus, Revision
from app.runtime.errors import NotFoundError

DEFAULT_MEASURE = "log_likelihood"
"""Chosen by benchmarks/default_measure.py."""

_RTL_LANGUAGES = {"ar", "arc", "ckb", "dv", "fa", "hbo", "he", "ps", "sd", "syr", "ug", "ur", "yi"}
_SELECT_CORPORA = (
    sa.select(
        Corpus.id,
        Corpus.name,
        Corpus.language,
        Corpus.pipeline,
        Corpus.defaults,
        Corpus.description,
        Corpus.repeats,
        Corpus.metadata_version,
        Revision.key,
        Revision.tokens,
        Revision.sentences,
        Revision.documents,
        Revision.parsed,
        Revision.has_relations,
        Revision.set_aside,
    )
    .outerjoin(Revision, Revision.id == Corpus.revision_id)
    .where(~Corpus.deleted)
)
_SELECT_CORPUS_BY_NAME = _SELECT_CORPORA.where(Corpus.name == sa.bindparam("name"))


DeduplicationMode = Annotated[
    Literal["raw", "all", "none"],
    Field(description="Where the corpus excludes duplicates: in raw text, all files, or none."),
]


class CorpusDefaults(ResultModel):
    """The settings that a collocate list uses where the request gives none."""

    context: str
    layer: str = "lemma_pos"
    measure: str = DEFAULT_MEASURE
    min_frequency: int = 1


class CorpusInfo(ResultModel):
    id: int = Field(exclude=True)
    metadata_version: int = Field(exclude=True)
    name: str
    description: str
    language: str
    pipeline: str | None
    revision: str | None = Field(description="Null until an import has added text.")
    tokens: int
    sentences: int
    documents: int
    parsed: bool
    has_relations: bool = Field(description="From a parse, or from patterns of tags.")
    repeats: DeduplicationMode
    set_aside: DuplicateCounts
    defaults: CorpusDefaults

    @property
    def direction(self) -> str:
        return "rtl" if self.language in _RTL_LANGUAGES else "ltr"


class CorpusList(TabularResult):
    total: int
    items: list[CorpusInfo]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (item.model_dump(exclude={"defaults", "set_aside"}) for item in self.items)


def list_corpora(app_context: AppContext, user: User) -> CorpusList:
    """Return the corpora visible to `user`, sorted by name."""
    require_permission(user, "read")
    with app_context.database.engine.connect() as connection:
        rows = connection.execute(_SELECT_CORPORA)
        items = [_build_corpus_info(row, user) for row in rows if user.can_see("corpus", row.id)]
    return CorpusList(total=len(items), items=sorted(items, key=lambda item: item.name.casefold()))


def describe_corpus(app_context: AppContext, user: User, name: str) -> CorpusInfo:
    """Return the corpus `name`. Raises `NotFoundError` if it is missing or hidden from `user`."""
    require_permission(user, "read")
    with app_context.database.engine.connect() as connection:
        row = connection.execute(_SELECT_CORPUS_BY_NAME, {"name": name.replace("\0", " ")}).first()
    if row is None or not user.can_see("corpus", row.id):
        names = ", ".join(corpus.name for corpus in list_corpora(app_context, user).items)
        hint = f"Choose from: {names}." if names else "Import some text first."
        raise NotFoundError(f"There is no corpus {name!r}. {hint}")
    return _build_corpus_info(row, user)


def _build_corpus_info(row: Any, user: User) -> CorpusInfo:
    has_relations = bool(row.parsed or row.has_relations)
    # Only admins see a pipeline's path on the server.
    can_see_path = row.pipeline is None or user.has_permission("administer")
    return CorpusInfo(
        id=row.id,
        metadata_version=row.metadata_version,
        name=row.name,
        language=row.language,
        description=row.description,
        pipeline=row.pipeline if can_see_path else PurePath(row.pipeline).name,
        revision=row.key,
        tokens=row.tokens or 0,
        sentences=row.sentences or 0,
        documents=row.documents or 0,
        parsed=bool(row.parsed),
        has_relations=has_relations,
        repeats=row.repeats,
        set_aside=DuplicateCounts(**row.set_aside or {}),
        defaults=CorpusDefaults(
            **{"context": "syntactic" if has_relations else "L5R5", **row.defaults}
        ),
    )
