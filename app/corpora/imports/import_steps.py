"""The steps of an import: unpack, annotate each batch, publish.

A worker may crash in any step, so each can be rerun from its start. `workflow_key` is the job's key
when its workflow began. A step raises `LeaseLostError` if the key has changed since.
"""

from collections.abc import Iterable, Iterator
from compression import zstd
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.core.job_leases import LeaseLostError, acquire_job_lease, guard_writes_by_lease
from app.core.jobs import LAST_STAGE, SkippedFile, finish_job, update_job
from app.corpora.erasure import BeforeErasure
from app.corpora.imports.reimports import skip_existing_documents
from app.corpora.imports.unpacking import ensure_job_pipeline, estimate_chunk_cost, split_uploads
from app.corpora.imports.uploads import get_job_reader_options, sanitize_text
from app.corpora.management.metadata_tables import apply_metadata_update, plan_metadata_update
from app.corpora.publishing import publish_revision
from app.corpora.tag_mappings import check_tag_coverage
from app.db.base import get_utc_now
from app.db.bulk import delete_in_batches, delete_with_dependents
from app.db.corpora import Corpus, StoredBlock, StoredDocument
from app.db.imports import PendingChunk, SourceFile, Upload, UploadChunk
from app.db.jobs import Job
from app.formats.blocks import AnnotatedBlock as ReadBlock
from app.formats.blocks import InvalidFileError, TextChunk
from app.formats.readers import annotate_chunks
from app.runtime.errors import InvalidInputError

PARSING_STAGE = "Parsing"


def run_import(app_context: AppContext, job_id: int, before_erasure: BeforeErasure) -> None:
    """Run every step of the import in this thread, for a database without a worker."""
    for batch in unpack_uploads(app_context, job_id):
        annotate_batch(app_context, job_id, batch)
    publish_import(app_context, job_id, before_erasure)


def unpack_uploads(
    app_context: AppContext, job_id: int, workflow_key: str | None = None
) -> list[int]:
    """Split the job's files into batches of chunks, and return the pending batches' indices."""
    app_context, job = acquire_job_lease(app_context, job_id, workflow_key)
    if job.batches is None:
        split_uploads(app_context, job)
    pending_batches = (
        sa.select(PendingChunk.batch).filter_by(job_id=job_id).distinct().order_by("batch")
    )
    with app_context.database.read() as session:
        batches = list(session.scalars(pending_batches))
    if batches:
        update_job(app_context, job_id, stage=PARSING_STAGE, done=0, total=Job.total - Job.done)
    return batches


def needs_pipeline(app_context: AppContext, job_id: int, batch: int) -> bool:
    """Return whether `batch` has raw text, which needs a spaCy pipeline."""
    has_raw_text = sa.exists().where(
        _build_batch_condition(job_id, batch), PendingChunk.format == "text"
    )
    with app_context.database.read() as session:
        return bool(session.scalar(sa.select(has_raw_text)))


def annotate_batch(
    app_context: AppContext, job_id: int, batch: int, workflow_key: str | None = None
) -> None:
    """Annotate the chunks of `batch` and store them as blocks. Loads spaCy if `needs_pipeline`."""
    running = (Job.id == job_id, Job.state == "running", Job.key == (workflow_key or Job.key))
    # Batches finish in any order, and a file's earliest error is the one to report.
    precedes_error = (PendingChunk.first_line < SourceFile.line) & SourceFile.pre_annotated
    with app_context.database.read() as session:
        if (job := session.scalar(sa.select(Job).where(*running))) is None:
            raise LeaseLostError("The job was stopped.")
        pending = session.execute(
            sa.select(PendingChunk, Upload.attributes.label("given"), SourceFile.attributes)
            .join(
                SourceFile,
                (SourceFile.job_id == job_id) & (SourceFile.number == PendingChunk.source),
            )
            .join(Upload, (Upload.job_id == job_id) & (Upload.number == SourceFile.upload))
            .where(
                _build_batch_condition(job_id, batch),
                (SourceFile.state == "pending") | precedes_error,
            )
            .order_by(PendingChunk.number)
        ).all()
    chunks = [
        TextChunk(row.format, row.first_line, zstd.decompress(row.data), row.context)
        for row, *_ in pending
    ]
    options = get_job_reader_options(job)
    if any(chunk.format == "text" for chunk in chunks):
        options = replace(options, pipeline=ensure_job_pipeline(app_context, job, lambda _: None))
    app_context = guard_writes_by_lease(app_context, *running)
    results = map(
        _ChunkResult.from_annotation,
        pending,
        chunks,
        annotate_chunks(chunks, options),
        strict=False,
    )
    for result_group in _iter_transaction_groups(results):
        with app_context.database.write() as session:
            _store_results(session.connection(), job_id, batch, result_group)


def publish_import(
    app_context: AppContext,
    job_id: int,
    before_erasure: BeforeErasure,
    workflow_key: str | None = None,
) -> None:
    """Add the job's valid files to the corpus atomically, and finish the job."""
    app_context, job = acquire_job_lease(app_context, job_id, workflow_key)
    pending = sa.update(SourceFile).filter_by(job_id=job_id, state="pending")
    with app_context.database.write() as session:
        with_tokens = sa.select(StoredBlock.source).where(StoredBlock.job_id == job_id)
        session.execute(
            pending.where(SourceFile.number.not_in(with_tokens)).values(
                state="failed", cause="It holds no words."
            )
        )
        is_usable = (SourceFile.job_id == job_id) & SourceFile.state.not_in(("failed", "metadata"))
        has_usable_file = session.scalar(sa.select(sa.exists().where(is_usable)))
    skip_existing_documents(app_context, job)
    delete_in_batches(app_context.database, PendingChunk, PendingChunk.job_id == job_id)
    check_tag_coverage(app_context, job)
    update = plan_metadata_update(app_context, job)
    if not (has_usable_file or update.matched_row_count or job.stage == LAST_STAGE):
        _fail_empty_import(app_context, job)
        return
    if not _has_usable_pipeline(app_context, job):
        del job.parameters["pipeline"]
    publish_revision(app_context, job, before_erasure)
    apply_metadata_update(app_context, job, update)
    finish_job(app_context, job_id)


def _has_usable_pipeline(app_context: AppContext, job: Job) -> bool:
    """Return whether the job's `pipeline` may become the corpus's. Annotated files skip it."""
    with app_context.database.read() as session:
        stored = session.scalar(sa.select(Corpus.pipeline).filter_by(id=job.corpus_id))
    if job.parameters["pipeline"] not in (None, stored):
        try:
            ensure_job_pipeline(app_context, job, lambda _: None)
        except InvalidInputError:
            return False
    return True


def _fail_empty_import(app_context: AppContext, job: Job) -> None:
    """Fail a job whose files were all refused, and delete the corpus if the job created it."""
    delete_with_dependents(
        app_context.database, StoredBlock.__table__, StoredBlock.job_id == job.id
    )
    skipped = sa.select(SourceFile).where(
        SourceFile.job_id == job.id, SourceFile.cause.is_not(None)
    )
    other_jobs = sa.exists().where(Job.corpus_id == job.corpus_id, Job.id != job.id)
    with app_context.database.read() as session:
        can_retry = session.scalar(sa.select(other_jobs))
    if not can_retry:
        delete_in_batches(app_context.database, UploadChunk, UploadChunk.job_id == job.id)
    with app_context.database.write() as session:
        corpus = session.get_one(Corpus, job.corpus_id, with_for_update=True)
        first_skipped = session.scalar(skipped.order_by(SourceFile.number).limit(1))
        is_new = not session.scalar(sa.select(other_jobs))
        error = "No file could be imported"
        error += f", so the corpus {corpus.name!r} was not created." if is_new else "."
        error += f" {SkippedFile.model_validate(first_skipped)}" if first_skipped else ""
        # With `batches` unset, a retry reads the files again, as after a failed download.
        failure = sa.update(Job).filter_by(id=job.id)
        session.execute(failure.values(state="failed", stage="", error=error, batches=None))
        session.execute(
            failure.values(finished_at=get_utc_now(), corpus_id=None if is_new else corpus.id)
        )
        if is_new:
            session.delete(corpus)


@dataclass(frozen=True)
class _ChunkResult:
    """What to store for a chunk: an error, or the rows of a block and its documents, or nothing."""

    pending_chunk: PendingChunk
    cost: int
    error: InvalidFileError | None = None
    block: dict[str, Any] = field(default_factory=dict)
    documents: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def from_annotation(
        row: Any, chunk: TextChunk, annotation: ReadBlock | InvalidFileError
    ) -> _ChunkResult:
        pending, upload_metadata, source_metadata = row
        if isinstance(annotation, InvalidFileError) or not len(annotation.packed):
            return _ChunkResult(
                pending,
                estimate_chunk_cost(chunk),
                annotation if isinstance(annotation, InvalidFileError) else None,
            )
        data, types = annotation.packed.to_parquet()
        block = {"job_id": pending.job_id, "source": pending.source, "piece": pending.number}
        block |= {"tokens": len(annotation.packed), "data": data, "types": types}
        block |= {"unmapped_tags": annotation.unmapped_tags}
        documents = [
            {
                "start": document.start,
                "name": sanitize_text(document.name),
                "attributes": upload_metadata | document.metadata | source_metadata,
            }
            for document in annotation.documents
        ]
        return _ChunkResult(pending, estimate_chunk_cost(chunk), None, block, documents)


def _iter_transaction_groups(results: Iterable[_ChunkResult]) -> Iterator[list[_ChunkResult]]:
    """Yield `results` in groups that each take about 10 ms to write."""
    group, size = [], 0
    for result in results:
        group.append(result)
        size += len(result.block.get("data", b"")) + 5_000 + 500 * len(result.documents)
        if size > 500_000:
            yield group
            group, size = [], 0
    if group:
        yield group


def _store_results(
    connection: sa.Connection, job_id: int, batch: int, results: list[_ChunkResult]
) -> None:
    """Store `results` and delete their pending chunks, skipping those an earlier run stored."""
    is_in_results = PendingChunk.number.in_([result.pending_chunk.number for result in results])
    deletion = sa.delete(PendingChunk).where(_build_batch_condition(job_id, batch), is_in_results)
    deleted_numbers = set(connection.scalars(deletion.returning(PendingChunk.number)))
    results = [result for result in results if result.pending_chunk.number in deleted_numbers]
    for result in results:
        if error := result.error:
            connection.execute(
                sa.update(SourceFile)
                .filter_by(job_id=job_id, number=result.pending_chunk.source)
                .where((SourceFile.state == "pending") | (SourceFile.line > (error.line or 0)))
                .values(state="failed", line=error.line, cause=sanitize_text(error.cause))
            )
    if block_results := [result for result in results if result.block]:
        insertion = sa.insert(StoredBlock).returning(StoredBlock.piece, StoredBlock.id)
        block_ids = dict(
            connection.execute(insertion, [result.block for result in block_results]).all()
        )
        documents = [
            document | {"block_id": block_ids[result.pending_chunk.number]}
            for result in block_results
            for document in result.documents
        ]
        if documents:
            connection.execute(sa.insert(StoredDocument), documents)
    cost, tokens = (
        sum(result.cost for result in results),
        sum(result.block["tokens"] for result in block_results),
    )
    progress = {"stage": PARSING_STAGE, "done": Job.done + cost, "tokens": Job.tokens + tokens}
    connection.execute(sa.update(Job).filter_by(id=job_id).values(progress))


def _build_batch_condition(job_id: int, batch: int) -> sa.ColumnElement[bool]:
    return (PendingChunk.job_id == job_id) & (PendingChunk.batch == batch)
