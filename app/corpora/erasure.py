"""Erases removed documents from the database, once the published revision omits them."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import aliased

from app.core.app_context import AppContext
from app.corpora.imports.uploads import discard_upload
from app.corpora.revisions import iter_stored_blocks
from app.db.bulk import delete_in_batches
from app.db.corpora import StoredBlock, StoredDocument
from app.db.imports import SourceFile, UploadChunk
from app.db.jobs import Job
from app.index.arrays import Array
from app.nlp.packing import PackedTokens

type BeforeErasure = Callable[[AppContext, int], None]
"""Receives a corpus id while the names of its removed documents are still stored.

The dictionaries use it to flag the examples that quote those documents.
"""

_PLACEHOLDER = {"word": "_", "lemma": "_", "upos": "X", "head": 0, "space_after": True}


def find_unerased_documents(app_context: AppContext, job: Job) -> Sequence[Any]:
    """Return `(id, job_id, source)` of the corpus's and job's removed but unerased documents."""
    is_counted = SourceFile.state.in_(("imported", "removed")) | (SourceFile.job_id == job.id)
    with app_context.database.read() as session:
        return session.execute(
            sa.select(StoredDocument.id, StoredBlock.job_id, StoredBlock.source)
            .join_from(StoredDocument, StoredBlock)
            .join(
                SourceFile,
                (SourceFile.job_id == StoredBlock.job_id)
                & (SourceFile.number == StoredBlock.source),
            )
            .join(Job, Job.id == StoredBlock.job_id)
            .where(
                Job.corpus_id == job.corpus_id,
                is_counted,
                StoredDocument.removed,
                ~StoredDocument.erased,
            )
        ).all()


def purge_documents(app_context: AppContext, job: Job, documents: Sequence[Any]) -> None:
    """Erase the tokens, uploads, names and metadata of `documents`.

    This is idempotent, because the documents are marked as erased last.
    """
    document_ids = {document.id for document in documents}
    for job_id, source_number in {document[1:] for document in documents}:
        _overwrite_tokens(app_context, job_id, source_number, document_ids)
    _delete_uploads(app_context, job)
    for ids in batched(document_ids, 1000, strict=False):
        with app_context.database.write() as session:
            rows = sa.update(StoredDocument).where(StoredDocument.id.in_(ids))
            session.connection().execute(rows.values(erased=True, name="", attributes={}))


def _overwrite_tokens(
    app_context: AppContext, job_id: int, source_number: int, document_ids: set[int]
) -> None:
    """Blank the tokens of `document_ids`, keeping rows and sentence bounds for valid offsets."""
    with app_context.database.read() as session:
        # The blocks of a file with no document left are deleted instead.
        if session.get_one(SourceFile, (job_id, source_number)).state != "imported":
            return
        blocks = sa.select(StoredBlock.id).filter_by(job_id=job_id, source=source_number)
        block_ids = session.scalars(blocks.order_by(StoredBlock.piece)).all()
    open_document_id = -1
    for block_id, block in zip(block_ids, iter_stored_blocks(app_context, block_ids), strict=True):
        ids = [open_document_id, *block.documents.values()]
        sizes = np.diff([0, *block.documents, len(block.tokens)])
        is_erased = np.repeat([document_id in document_ids for document_id in ids], sizes)
        open_document_id = ids[-1]
        if is_erased.any():
            data, types = _mask_erased_rows(block.tokens, is_erased).to_parquet()
            with app_context.database.write() as session:
                row = sa.update(StoredBlock).filter_by(id=block_id)
                session.execute(row.values(data=data, types=types))


def _mask_erased_rows(tokens: PackedTokens, is_erased: Array) -> PackedTokens:
    table, erased_rows = tokens.to_table(), pl.when(pl.Series(is_erased))
    columns = {
        name: erased_rows.then(pl.lit(_PLACEHOLDER.get(name, ""), dtype)).otherwise(name)
        for name, dtype in table.schema.items()
        if name != "sentence_start"
    }
    return PackedTokens.from_table(table.with_columns(**columns))


def _delete_uploads(app_context: AppContext, job: Job) -> None:
    """Delete every upload that holds a copy of a file from which a document was removed."""
    affected = aliased(SourceFile)
    has_removed_document = sa.tuple_(affected.job_id, affected.number).in_(
        sa.select(StoredBlock.job_id, StoredBlock.source)
        .join(StoredDocument)
        .where(StoredDocument.removed)
    )
    job_ids = sa.select(Job.id).filter_by(corpus_id=job.corpus_id).correlate(None)
    digests = sa.select(affected.digest).where(
        affected.job_id.in_(job_ids), (affected.state == "removed") | has_removed_document
    )
    copies = sa.select(SourceFile.job_id, SourceFile.upload).where(SourceFile.digest.in_(digests))
    finished_ids = job_ids.where((Job.state == "done") | (Job.id == job.id))
    uploads = copies.where(SourceFile.job_id.in_(finished_ids))
    key = sa.tuple_(UploadChunk.job_id, UploadChunk.upload)
    delete_in_batches(app_context.database, UploadChunk, key.in_(uploads))
    # A failed or cancelled import keeps its tokens for a retry, so it is deleted as a whole.
    is_published = sa.exists().where(SourceFile.job_id == Job.id, SourceFile.state == "imported")
    with app_context.database.write() as session:
        stopped_ids = session.scalars(
            sa.update(Job)
            .where(Job.corpus_id == job.corpus_id, Job.state.in_(("failed", "cancelled")))
            .where(Job.id.in_(copies.with_only_columns(SourceFile.job_id)), ~is_published)
            .values(state="receiving")
            .returning(Job.id)
        ).all()
    for job_id in stopped_ids:
        discard_upload(app_context, job_id)
