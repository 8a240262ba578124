"""Changes the metadata of documents that a corpus has."""

from collections.abc import Mapping
from typing import Annotated

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import LongText, Text
from app.corpora.catalog import describe_corpus
from app.corpora.management.documents import DocumentInfo, describe_document, select_documents
from app.corpora.publishing import lock_corpus
from app.db.corpora import Corpus, StoredDocument
from app.formats.characters import normalize_field
from app.index.metadata import normalize_field_name
from app.runtime.errors import InvalidInputError, NotFoundError

type Changes = dict[str, str]
"""New values by field. An empty value deletes the field."""


class DocumentChange(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metadata: dict[Text, Annotated[LongText, AfterValidator(normalize_field)] | None] = Field(
        max_length=1000, description="An empty or null value deletes a field. Other fields stay."
    )


def change_document(
    app_context: AppContext, user: User, name: str, document_id: int, change: DocumentChange
) -> DocumentInfo:
    """Merge `change.metadata` into the metadata of the document `document_id`."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    changes = {normalize_field(key): value or "" for key, value in change.metadata.items()}
    if "" in changes:
        raise InvalidInputError("A metadata field needs a name. Nothing was changed.")
    with app_context.database.write() as session:
        lock_corpus(session, info)
        if not session.scalar(select_documents(info.id).where(StoredDocument.id == document_id)):
            raise NotFoundError(f"The corpus {name!r} has no document {document_id}.")
        update_documents(session, info.id, {document_id: changes})
    return describe_document(app_context, user, name, document_id)


def update_documents(session: Session, corpus_id: int | None, changes: dict[int, Changes]) -> int:
    """Apply `changes`, by document id. Returns the number of documents that changed."""
    corpus = sa.select(Corpus).filter_by(id=corpus_id).with_for_update(key_share=True)
    locked = session.scalars(corpus).one()
    query = sa.select(StoredDocument.id, StoredDocument.attributes).where(
        StoredDocument.id.in_(changes)
    )
    rows = [
        {"id": document_id, "attributes": merged}
        for document_id, attributes in session.execute(query.where(~StoredDocument.removed))
        if (merged := merge_metadata(attributes, changes[document_id])) != attributes
    ]
    if rows:
        session.execute(sa.update(StoredDocument), rows)
        locked.metadata_version += 1
    return len(rows)


def merge_metadata(attributes: Mapping[str, str], changes: Changes) -> dict[str, str]:
    """Return `attributes` with `changes` applied.

    An existing field keeps its spelling, since queries treat `Genre` and `genre` as one.
    """
    merged, spellings = dict(attributes), {normalize_field_name(name): name for name in attributes}
    for name, value in changes.items():
        key = name if name in attributes else spellings.get(normalize_field_name(name), name)
        if value:
            merged[key] = value
        else:
            merged.pop(key, None)
    return merged
