"""Saved subcorpora, and the metadata fields from which they are defined."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.exc import IntegrityError

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import Limit, RequestModel, ResultModel, TabularResult, Text, validate_name
from app.corpora.catalog import describe_corpus
from app.corpora.corpus_view import CorpusQuery, CorpusView, Provenance, SubcorpusName, open_corpus
from app.db.subcorpora import Subcorpus
from app.index.arrays import Array
from app.index.metadata import MetadataField
from app.index.search import find_documents
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError


class NewSubcorpus(RequestModel):
    name: Text
    definition: SubcorpusName = Field(description='Such as genre="news" & year>=1990.')


class TextSize(ResultModel):
    documents: int
    tokens: int


class SubcorpusInfo(TextSize):
    name: str
    definition: str


class SubcorpusList(TabularResult):
    total: int
    items: list[SubcorpusInfo]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (item.model_dump() for item in self.items)


class MetadataQuery(CorpusQuery):
    limit: Limit = Field(60, description="How many values of each field; 0 gives all.")


class MetadataFieldValue(TextSize):
    value: str


class MetadataFieldInfo(ResultModel):
    name: str
    range: tuple[float, float] | None = Field(description="Of its numbers, or of its years.")
    date_error: str | None = Field(description="Why some of its dates are ambiguous.")
    total: int
    items: list[MetadataFieldValue] = Field(
        description="The values with the most tokens, in order."
    )


class TextTypes(Provenance, TextSize, TabularResult):
    fields: list[MetadataFieldInfo]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include=set(Provenance.model_fields))
        return (
            provenance | {"field": field.name} | item.model_dump()
            for field in self.fields
            for item in field.items
        )


def describe_metadata(
    app_context: AppContext, user: User, name: str, query: MetadataQuery
) -> TextTypes:
    """Return the metadata fields of corpus `name`, with each value's document and token counts."""
    corpus = open_corpus(app_context, user, name, query)
    sizes = corpus.index.document_sizes
    return TextTypes(
        **corpus.provenance_fields,
        documents=np.count_nonzero(sizes),
        tokens=corpus.index.token_count,
        fields=[
            _describe_field(name, field, sizes, query.limit)
            for name, field in corpus.metadata.fields.items()
        ],
    )


def _describe_field(name: str, field: MetadataField, sizes: Array, limit: int) -> MetadataFieldInfo:
    tokens, documents = (np.bincount(field.codes, weights) for weights in (sizes, sizes > 0))
    present_codes = np.flatnonzero(tokens)
    top_codes = present_codes[np.argsort(-tokens[present_codes], kind="stable")[: limit or None]]
    numbers = field.dates["year"] if field.is_date else field.numbers if field.is_number else None
    finite = [] if numbers is None else numbers.filter(numbers.is_finite()).to_list()
    return MetadataFieldInfo(
        name=name,
        range=(min(finite), max(finite)) if finite else None,
        date_error=field.date_error,
        total=len(present_codes),
        items=[
            MetadataFieldValue(
                value=field.texts[code], documents=documents[code], tokens=tokens[code]
            )
            for code in top_codes[np.argsort(field.sort_ranks[top_codes])].tolist()
        ],
    )


def list_subcorpora(app_context: AppContext, user: User, name: str) -> SubcorpusList:
    """Return the saved subcorpora of the corpus `name` with their sizes, sorted by name."""
    corpus = open_corpus(app_context, user, name)
    with app_context.database.read() as session:
        saved = session.scalars(sa.select(Subcorpus).filter_by(corpus_id=corpus.info.id)).all()
        items = [
            _describe_subcorpus(corpus, subcorpus.name, subcorpus.definition) for subcorpus in saved
        ]
    return SubcorpusList(
        total=len(items), items=sorted(items, key=lambda subcorpus: subcorpus.name.casefold())
    )


def save_subcorpus(
    app_context: AppContext, user: User, name: str, new_subcorpus: NewSubcorpus
) -> SubcorpusInfo:
    """Validate and store a subcorpus. Raises `ConflictError` if its name is taken."""
    require_permission(user, "curate")
    subcorpus_name = validate_name("a subcorpus", new_subcorpus.name)
    corpus = open_corpus(app_context, user, name, CorpusQuery(subcorpus=new_subcorpus.definition))
    definition = corpus.definition or new_subcorpus.definition
    try:
        with app_context.database.write() as session:
            session.add(
                Subcorpus(corpus_id=corpus.info.id, name=subcorpus_name, definition=definition)
            )
    except IntegrityError:
        raise ConflictError(
            f"There is already a subcorpus {subcorpus_name!r}. Choose another name, or "
            "delete that one."
        ) from None
    return _describe_subcorpus(corpus, subcorpus_name, definition)


def delete_subcorpus(app_context: AppContext, user: User, name: str, subcorpus: str) -> None:
    require_permission(user, "curate")
    corpus = describe_corpus(app_context, user, name)
    statement = sa.select(Subcorpus).filter_by(corpus_id=corpus.id)
    with app_context.database.write() as session:
        matches = [row for row in session.scalars(statement) if row.name == subcorpus]
        if not matches:
            raise NotFoundError(f"The corpus {name!r} has no subcorpus {subcorpus!r}.")
        session.delete(matches[0])


def _describe_subcorpus(corpus: CorpusView, name: str, definition: str) -> SubcorpusInfo:
    full_index = corpus.index.full_corpus
    try:
        sizes = full_index.document_sizes[find_documents(full_index, definition, corpus.metadata)]
    except InvalidInputError:
        # The definition's field no longer exists. The subcorpus is listed so that it can be
        # deleted.
        sizes = np.zeros(0, int)
    return SubcorpusInfo(
        name=name, definition=definition, documents=np.count_nonzero(sizes), tokens=sizes.sum()
    )
