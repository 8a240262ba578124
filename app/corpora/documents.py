"""Names and metadata of documents, by id or for a whole revision."""

from collections.abc import Iterator

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.core.results import ResultModel
from app.db.corpora import StoredDocument
from app.index.corpus import CorpusIndex
from app.index.metadata import DOCUMENT_NAME_KEY, DocumentMetadata

_IDS_PER_READ = 10_000


class DocumentSource(ResultModel):
    id: int
    name: str
    metadata: dict[str, str]


def read_document_sources(
    app_context: AppContext, document_ids: list[int]
) -> dict[int, DocumentSource]:
    """Return the name and metadata of each document in `document_ids`, by id."""
    return {
        source.id: source
        for source in _iter_document_sources(app_context, sorted(set(document_ids)))
    }


def load_metadata(app_context: AppContext, index: CorpusIndex, version: int) -> DocumentMetadata:
    """Return the metadata of all documents in `index`.

    `version` is the corpus's `metadata_version`. A cached value for an earlier version is replaced.
    """
    corpus = index.full_corpus
    if corpus.versioned_metadata is None or corpus.versioned_metadata[0] < version:
        document_ids = index.document_ids.tolist()
        documents = read_document_sources(app_context, document_ids)
        fields = [
            {DOCUMENT_NAME_KEY: documents[document_id].name} | documents[document_id].metadata
            for document_id in document_ids
        ]
        corpus.versioned_metadata = version, DocumentMetadata(fields, index.folding)
    return corpus.versioned_metadata[1]


def _iter_document_sources(
    app_context: AppContext, document_ids: list[int]
) -> Iterator[DocumentSource]:
    columns = sa.select(
        StoredDocument.id, StoredDocument.name, StoredDocument.attributes.label("metadata")
    )
    with app_context.database.engine.connect() as connection:
        for start in range(0, len(document_ids), _IDS_PER_READ):
            is_in_batch = StoredDocument.id.in_(document_ids[start : start + _IDS_PER_READ])
            yield from map(
                DocumentSource.model_validate, connection.execute(columns.where(is_in_batch))
            )
