"""Files that a corpus has already. Importing one again restores its removed documents."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.app_context import AppContext
from app.corpora.publishing import BLOCK_SOURCE_JOIN
from app.db.corpora import StoredBlock, StoredDocument
from app.db.imports import SourceFile
from app.db.jobs import Job

ALREADY_IMPORTED = "The corpus has it already."
_OTHER_DOCUMENTS = (
    "The corpus has it already, divided into other documents. To restore those that were removed, "
    "import it with the same options as before, or remove the file first."
)


def select_imported_sources(corpus_id: int | None, *columns: Any) -> sa.Select[Any]:
    query = sa.select(*columns).join_from(SourceFile, Job)
    return query.where(Job.corpus_id == corpus_id, SourceFile.state == "imported")


def find_incomplete_files(session: Session, corpus_id: int | None) -> dict[str, list[bool]]:
    """Map the digest of each file with a removed document to whether each document is present."""
    documents = select_imported_sources(corpus_id, SourceFile.digest).join(
        StoredBlock, BLOCK_SOURCE_JOIN
    )
    documents = documents.join(StoredDocument, StoredDocument.block_id == StoredBlock.id)
    rows = session.execute(
        documents.add_columns(SourceFile.job_id, SourceFile.number, StoredDocument.removed)
        .where(SourceFile.digest.in_(documents.where(StoredDocument.removed).correlate(None)))
        .order_by(StoredBlock.piece, StoredDocument.start)
    )
    # A file is imported once more for each restoration, and its documents are spread over these.
    copies: dict[str, dict[Any, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        copies[row.digest][row.job_id, row.number].append(not row.removed)
    return {
        digest: presence
        for digest, by_source in copies.items()
        if not all(presence := list(map(any, zip(*by_source.values(), strict=False))))
    }


def skip_existing_documents(app_context: AppContext, job: Job) -> None:
    """Mark the job's pending files and documents that the corpus has, so that none is doubled.

    Another import may have been published since this one was unpacked.
    """
    digests = select_imported_sources(job.corpus_id, SourceFile.digest).correlate(None)
    with app_context.database.read() as session:
        pending = sa.select(SourceFile.number, SourceFile.digest).filter_by(
            job_id=job.id, state="pending"
        )
        sources = session.execute(pending.where(SourceFile.digest.in_(digests))).all()
        incomplete = find_incomplete_files(session, job.corpus_id) if sources else {}
    for source_number, digest in sources:
        documents = (
            sa.select(StoredDocument.id)
            .join(StoredBlock)
            .filter_by(job_id=job.id, source=source_number)
        )
        with app_context.database.write() as session:
            ids = session.scalars(documents.order_by(StoredBlock.piece, StoredDocument.start)).all()
            if len(presence := incomplete.get(digest or "", [])) == len(ids) and presence:
                # Without a name, a copy cannot be taken for the source of an entry's example.
                copies = [
                    {"id": document_id, "removed": True, "name": ""}
                    for document_id, is_present in zip(ids, presence, strict=True)
                    if is_present
                ]
                session.execute(sa.update(StoredDocument), copies)
            else:
                cause = _OTHER_DOCUMENTS if presence else ALREADY_IMPORTED
                source = sa.update(SourceFile).filter_by(job_id=job.id, number=source_number)
                session.execute(source.values(state="duplicate", cause=cause))
