"""Builds a corpus's next revision, publishes it atomically, and deletes the previous one."""

import io
import secrets
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from app.core.app_context import AppContext
from app.core.jobs import LAST_STAGE, create_progress_reporter, queue_job, update_job
from app.corpora.catalog import CorpusInfo
from app.corpora.cooccurrences import delete_counts, store_counts
from app.corpora.erasure import BeforeErasure, find_unerased_documents, purge_documents
from app.corpora.revisions import iter_stored_blocks, open_uncached_index, prune_indexes
from app.db.bulk import delete_in_batches
from app.db.corpora import Corpus, Correction, Revision, StoredBlock, StoredDocument
from app.db.imports import SourceFile, UploadChunk
from app.db.jobs import Job
from app.formats.tagging import TagMapper
from app.index.excluded_sentences import BlockScan, find_excluded_ranges
from app.nlp.relations.matcher import DEFAULT_GRAMMAR
from app.runtime.errors import InvalidInputError, NotFoundError

MAX_TOKENS = 2_000_000_000
"""Positions in the index have 31 bits."""

BLOCK_SOURCE_JOIN = (SourceFile.job_id == StoredBlock.job_id) & (
    SourceFile.number == StoredBlock.source
)

_REVISION_INPUTS = ("blocks", "grammar", "corrections", "omitted", "tag_mapping")


def lock_corpus(session: Session, info: CorpusInfo) -> Corpus:
    """Lock and return the corpus's row. Call it first in a transaction, to serialize changes."""
    corpus = session.get_one(Corpus, info.id, with_for_update={"key_share": True})
    if corpus.deleted:
        raise NotFoundError(f"The corpus {info.name!r} has just been deleted.")
    return corpus


def queue_recount(session: Session, corpus_id: int) -> int:
    """Return the id of a queued recount of the corpus, creating one if none is queued."""
    queued_jobs = sa.select(Job.id).filter_by(corpus_id=corpus_id, kind="recount", state="queued")
    job_id = session.scalar(queued_jobs.limit(1).with_for_update())
    return job_id or queue_job(session, "recount", corpus_id)


def publish_revision(app_context: AppContext, job: Job, before_erasure: BeforeErasure) -> None:
    """Build and publish a revision from the current corpus settings and the job's pending files.

    Removed documents are omitted and then erased. If no input changed, the revision is reused.
    """
    assert job.corpus_id is not None
    discard_revisions(app_context, job.corpus_id)
    with app_context.database.read() as session:
        corpus = session.get_one(Corpus, job.corpus_id, options=[undefer("*")])
        previous_revision = session.get(Revision, corpus.revision_id or 0, options=[undefer("*")])
    if job.parameters.get("language", corpus.language) != corpus.language:
        raise InvalidInputError(
            f"The corpus is in {corpus.language!r} now. Import these files elsewhere."
        )
    emptied_sources = _find_emptied_sources(app_context, corpus)
    blocks = [
        block
        for block in _list_blocks(app_context, job, previous_revision)
        if block[:2] not in emptied_sources
    ]
    # Read before planning, so that the revision omits every document that is then erased.
    unerased = find_unerased_documents(app_context, job)
    old_repeats, corpus.repeats = corpus.repeats, job.parameters.get("repeats") or corpus.repeats
    revision = _plan_revision(app_context, job, corpus, blocks)
    if (
        revision
        and previous_revision
        and all(
            getattr(revision, name) == getattr(previous_revision, name) for name in _REVISION_INPUTS
        )
    ):
        revision = previous_revision
    elif revision:
        _build_revision(app_context, job, revision)
    with app_context.database.write() as session:
        changes: dict[str, Any] = {"revision_id": revision and revision.id}
        # An import's options become the corpus's settings here, so a failed one changes none.
        is_unchanged = Corpus.repeats == old_repeats
        changes["repeats"] = sa.case((is_unchanged, corpus.repeats), else_=Corpus.repeats)
        if "pipeline" in job.parameters:
            changes["pipeline"] = job.parameters["pipeline"]
        session.execute(sa.update(Corpus).filter_by(id=corpus.id).values(changes))
        sources = sa.update(SourceFile)
        session.execute(sources.filter_by(job_id=job.id, state="pending").values(state="imported"))
        for job_id, source_number in emptied_sources:
            session.execute(
                sources.filter_by(job_id=job_id, number=source_number).values(state="removed")
            )
        if job.stage != LAST_STAGE:
            job_values = {
                "stage": LAST_STAGE,
                "set_aside": _count_new_duplicates(previous_revision, revision),
            }
            session.execute(sa.update(Job).filter_by(id=job.id).values(job_values))
    discard_revisions(app_context, corpus.id)
    if is_erasing := bool(unerased or job.parameters.get("erase")):
        before_erasure(app_context, corpus.id)
        purge_documents(app_context, job, unerased)
    _discard_unused_files(app_context, job)
    if is_erasing:
        app_context.database.truncate_log()


def discard_revisions(app_context: AppContext, corpus_id: int) -> None:
    """Delete every revision of the corpus except the published one."""
    with app_context.database.read() as session:
        stale_ids = session.scalars(
            sa.select(Revision.id)
            .join(Corpus, Corpus.id == Revision.corpus_id)
            .where(Corpus.id == corpus_id, Revision.id.is_distinct_from(Corpus.revision_id))
        ).all()
    for revision_id in stale_ids:
        delete_counts(app_context, revision_id)
        with app_context.database.write() as session:
            session.execute(sa.delete(Revision).where(Revision.id == revision_id))
    prune_indexes(app_context)


def _list_blocks(
    app_context: AppContext, job: Job, previous_revision: Revision | None
) -> list[Any]:
    """Return the blocks of `previous_revision` in its order, followed by the job's."""
    with app_context.database.read() as session:
        rows = session.execute(
            sa.select(
                StoredBlock.job_id,
                StoredBlock.source,
                StoredBlock.id,
                StoredBlock.tokens,
                SourceFile.pre_annotated,
            )
            .join(SourceFile, BLOCK_SOURCE_JOIN)
            .join(Job, Job.id == SourceFile.job_id)
            .where(Job.corpus_id == job.corpus_id)
            .where(
                (SourceFile.state == "imported")
                | (SourceFile.state == "pending") & (Job.id == job.id)
            )
            .order_by(StoredBlock.piece)
        ).all()
    block_order = {
        block: index
        for index, block in enumerate(previous_revision.blocks if previous_revision else [])
    }
    return sorted(rows, key=lambda block: block_order.get(block.id, len(block_order)))


def _find_emptied_sources(app_context: AppContext, corpus: Corpus) -> set[tuple[int, ...]]:
    """Return `(job_id, source)` of each file whose documents are all removed."""
    with app_context.database.read() as session:
        rows = session.execute(
            _select_documents(corpus, StoredBlock.job_id, StoredBlock.source)
            .group_by(StoredBlock.job_id, StoredBlock.source)
            .having(sa.func.min(sa.cast(StoredDocument.removed, sa.Integer)) == 1)
        )
        return set(map(tuple, rows))


def _select_documents(corpus: Corpus, *columns: Any) -> sa.Select[Any]:
    return (
        sa.select(*columns)
        .join_from(StoredDocument, StoredBlock)
        .join(Job)
        .filter_by(corpus_id=corpus.id)
    )


def _plan_revision(
    app_context: AppContext, job: Job, corpus: Corpus, blocks: list[Any]
) -> Revision | None:
    """Return an unsaved revision without duplicates and removed documents, or None if empty."""
    with app_context.database.read() as session:
        removed = session.execute(
            _select_documents(
                corpus, StoredDocument.id, StoredBlock.job_id, StoredBlock.source
            ).where(StoredDocument.removed)
        ).all()
        corrections = session.execute(
            sa.select(Correction.lemma, Correction.pos, Correction.corrected)
            .filter_by(corpus_id=corpus.id)
            .order_by(Correction.id)
        ).all()

    def is_compared(block: Any) -> bool:
        return corpus.repeats == "all" or (corpus.repeats == "raw" and not block.pre_annotated)

    affected_sources = {document[1:] for document in removed}
    scanned_blocks = [
        block for block in blocks if is_compared(block) or block[:2] in affected_sources
    ]

    def iter_scans() -> Iterator[BlockScan]:
        report = create_progress_reporter(
            app_context, job.id, sum(block.tokens for block in scanned_blocks)
        )
        mapper = TagMapper(corpus.language, corpus.tag_mapping)
        stored, done = (
            iter_stored_blocks(app_context, [block.id for block in scanned_blocks], mapper),
            0,
        )
        for tokens, block in zip(stored, scanned_blocks, strict=True):
            report("Looking for repeats", done)
            yield BlockScan(block.id, tokens, is_compared(block))
            done += block.tokens

    omitted, duplicate_counts = find_excluded_ranges(
        iter_scans(), np.array([document.id for document in removed], int)
    )
    omitted_token_count = int((omitted["stop"] - omitted["start"]).to_numpy().sum())
    tokens = sum(block.tokens for block in blocks) - omitted_token_count
    if tokens > MAX_TOKENS:
        raise InvalidInputError(f"A corpus holds at most {MAX_TOKENS:,} tokens. Start another one.")
    if not tokens:
        return None
    omitted.write_parquet(data := io.BytesIO(), statistics=False)
    return Revision(
        # The id is random because SQLite would reuse that of a deleted revision.
        id=1 + secrets.randbelow(2**30),
        corpus_id=corpus.id,
        blocks=[block.id for block in blocks],
        grammar=corpus.grammar or DEFAULT_GRAMMAR,
        corrections=list(map(list, corrections)),
        tag_mapping=corpus.tag_mapping,
        omitted=data.getvalue() if omitted_token_count else None,
        set_aside=duplicate_counts,
        tokens=tokens,
    )


def _build_revision(app_context: AppContext, job: Job, revision: Revision) -> None:
    """Store the unpublished `revision`, with its index, sizes and co-occurrence counts."""
    with app_context.database.write() as session:
        session.add(revision)
    index = open_uncached_index(
        app_context, revision.key, create_progress_reporter(app_context, job.id, revision.tokens)
    )
    revision.sentences, revision.documents = index.sentence_count, len(index.document_ids)
    revision.parsed = any(index.attributes["deprel"].texts.to_series())
    revision.has_relations = bool(index.links["syntactic"].labels)
    with app_context.database.write() as session:
        session.add(revision)
    if revision.has_relations:
        report = partial(update_job, app_context, job.id, stage="Storing counts")
        store_counts(app_context, revision, lambda done, total: report(done=done, total=total))


def _count_new_duplicates(
    previous_revision: Revision | None, new_revision: Revision | None
) -> dict[str, int]:
    old, new = (
        revision.set_aside if revision else {} for revision in (previous_revision, new_revision)
    )
    return {name: max(count - old.get(name, 0), 0) for name, count in new.items()}


def _discard_unused_files(app_context: AppContext, job: Job) -> None:
    """Delete finished jobs' unused blocks and uploads. Failed or cancelled jobs keep theirs."""
    finished_job_ids = sa.select(Job.id).filter_by(corpus_id=job.corpus_id)
    finished_job_ids = finished_job_ids.where((Job.state == "done") | (Job.id == job.id))
    used = sa.exists().where(SourceFile.state == "imported")
    unused = (StoredBlock.job_id.in_(finished_job_ids), ~used.where(BLOCK_SOURCE_JOIN))
    is_in_unused_block = StoredDocument.block_id.in_(sa.select(StoredBlock.id).where(*unused))
    delete_in_batches(app_context.database, StoredDocument, is_in_unused_block)
    delete_in_batches(app_context.database, StoredBlock, *unused)
    uploads = sa.select(SourceFile.job_id, SourceFile.upload).where(
        SourceFile.job_id.in_(finished_job_ids)
    )
    imported_uploads = uploads.where(SourceFile.state == "imported")
    delete_in_batches(
        app_context.database,
        UploadChunk,
        UploadChunk.job_id.in_(finished_job_ids),
        sa.tuple_(UploadChunk.job_id, UploadChunk.upload).in_(uploads.except_(imported_uploads)),
    )
