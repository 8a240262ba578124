"""A corpus's documents: listing them, and removing some without reading the rest again."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import JobInfo, describe_job
from app.core.paging import PageQuery
from app.core.results import (
    Natural,
    RequestModel,
    ResultModel,
    TabularResult,
    Text,
)
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.corpora.publishing import BLOCK_SOURCE_JOIN, lock_corpus, queue_recount
from app.corpora.revisions import load_revision_index
from app.db.corpora import StoredBlock, StoredDocument
from app.db.imports import SourceFile
from app.db.jobs import Job
from app.runtime.errors import InvalidInputError, NotFoundError


class DocumentQuery(PageQuery):
    search: Text = Field("", description="Part of the name of the document or of its file.")


class DocumentRemoval(RequestModel):
    documents: list[Natural] = Field([], max_length=10_000, description="Their ids.")
    files: list[Text] = Field([], max_length=10_000, description="Every document in these goes.")


class DocumentInfo(ResultModel):
    id: int
    name: str
    file: str
    tokens: int = Field(description="Those that are counted: 0 if it is excluded as a duplicate.")
    metadata: dict[str, str]


class DocumentList(TabularResult):
    corpus: str
    total: int
    items: list[DocumentInfo]

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.items for name in item.metadata))

    @property
    def ranked_fields(self) -> list[str]:
        """The field names: first those whose values vary between documents, then by frequency."""
        pairs = [
            (name, value)
            for item in self.items
            for name, value in item.metadata.items()
            if value != item.name
        ]
        distinct_counts, use_counts = (
            Counter(name for name, _ in entries) for entries in (set(pairs), pairs)
        )
        return sorted(use_counts, key=lambda name: (distinct_counts[name] == 1, -use_counts[name]))

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        fields = self.fields
        for item in self.items:
            cells = {"corpus": self.corpus} | item.model_dump(exclude={"metadata"})
            yield cells | {f"metadata.{name}": item.metadata.get(name) for name in fields}


def list_documents(
    app_context: AppContext, user: User, name: str, query: DocumentQuery
) -> DocumentList:
    """Return a page of the documents that match `query.search`, in import order."""
    info = describe_corpus(app_context, user, name)
    statement = select_documents(info.id)
    if query.search:
        # Document names from macOS may be stored in NFD. Citations refer to them by those bytes.
        name_conditions = (
            column.icontains(text, autoescape=True)
            for column in (StoredDocument.name, SourceFile.name)
            for text in {query.search, unicodedata.normalize("NFD", query.search)}
        )
        statement = statement.where(sa.or_(*name_conditions))
    return _read_documents(app_context, info, statement, query)


def describe_document(
    app_context: AppContext, user: User, name: str, document_id: int
) -> DocumentInfo:
    info = describe_corpus(app_context, user, name)
    statement = select_documents(info.id).where(StoredDocument.id == document_id)
    if not (items := _read_documents(app_context, info, statement, DocumentQuery()).items):
        raise NotFoundError(f"The corpus {name!r} has no document {document_id}.")
    return items[0]


def _read_documents(
    app_context: AppContext, info: CorpusInfo, statement: sa.Select[Any], query: DocumentQuery
) -> DocumentList:
    page = statement.add_columns(
        StoredDocument.name, SourceFile.name.label("file"), StoredDocument.attributes
    )
    page = page.order_by(StoredBlock.job_id, StoredBlock.piece, StoredDocument.start)
    with app_context.database.read() as session:
        total = session.scalars(sa.select(sa.func.count()).select_from(statement.subquery())).one()
        rows = session.execute(query.paginate(page)).all()
    token_counts = {}
    if info.revision:
        index = load_revision_index(app_context, info.revision)
        is_on_page = np.isin(index.document_ids, [row.id for row in rows])
        token_counts = dict(
            zip(index.document_ids[is_on_page], index.document_sizes[is_on_page], strict=True)
        )
    items = [
        DocumentInfo(
            id=document_id,
            name=title,
            file=file,
            tokens=token_counts.get(document_id, 0),
            metadata=metadata,
        )
        for document_id, title, file, metadata in rows
    ]
    return DocumentList(corpus=info.name, total=total, items=items)


def remove_documents(
    app_context: AppContext, user: User, name: str, removal: DocumentRemoval
) -> JobInfo:
    """Mark the documents in `removal` as removed, and return the job that erases their text.

    Importing their file again restores them.
    """
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    if not (removal.documents or removal.files):
        raise InvalidInputError("Choose at least one document or file.")
    is_requested = StoredDocument.id.in_(removal.documents) | SourceFile.name.in_(removal.files)
    statement = select_documents(info.id).where(is_requested)
    with app_context.database.read() as session:
        rows = session.execute(statement.add_columns(SourceFile.name)).all()
    existing = {row.id for row in rows} | {row.name for row in rows}
    for requested in (*removal.documents, *removal.files):
        if requested not in existing:
            resource_kind = "file" if isinstance(requested, str) else "document"
            raise NotFoundError(
                f"The corpus {name!r} has no {resource_kind} {requested!r}. Nothing was removed."
            )
    with app_context.database.write() as session:
        job_id = queue_recount(session, lock_corpus(session, info).id)
        marked = sa.update(StoredDocument).where(StoredDocument.id.in_(statement.correlate(None)))
        session.connection().execute(marked.values(removed=True))
    return describe_job(app_context, user, job_id)


def select_documents(corpus_id: int) -> sa.Select[Any]:
    """Return a query for the ids of the corpus's documents that are not removed."""
    return (
        sa.select(StoredDocument.id)
        .join(StoredBlock)
        .join(SourceFile, BLOCK_SOURCE_JOIN)
        .join(Job, Job.id == SourceFile.job_id)
        .where(Job.corpus_id == corpus_id, SourceFile.state == "imported", ~StoredDocument.removed)
    )
