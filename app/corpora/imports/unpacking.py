"""An import's first step: unpacks uploads into files, and splits those into batches of chunks."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.core.jobs import update_job
from app.corpora.imports.reimports import (
    ALREADY_IMPORTED,
    find_incomplete_files,
    select_imported_sources,
)
from app.corpora.imports.uploads import get_job_reader_options, iter_stored_uploads, sanitize_text
from app.db.bulk import BulkInserter, delete_in_batches
from app.db.imports import PendingChunk, SourceFile, UploadChunk
from app.db.jobs import Job
from app.formats.archives import ArchiveMember, UnreadableMember, iter_archive_members
from app.formats.blocks import InvalidFileError, TextChunk
from app.formats.characters import resolve_encoding
from app.formats.directory_metadata import DirectoryLayout
from app.formats.file_index import split_path
from app.formats.metadata import MetadataTable, read_metadata_table, resolve_file_metadata
from app.formats.readers import split_corpus_file
from app.formats.sheets import is_workbook
from app.nlp.pipelines import ensure_pipeline
from app.runtime.errors import InvalidInputError

READING_STAGE = "Reading the files"

# A batch is a second or two of work. Plain text costs about this many times more per byte.
BATCH_COST = 30_000_000
_PARSING_COST = 200
_CHUNK_COST = 100_000


def estimate_chunk_cost(chunk: TextChunk) -> int:
    """Return the relative cost of annotating `chunk`, in the units of `BATCH_COST`."""
    return _CHUNK_COST + len(chunk.data) * (_PARSING_COST if chunk.format == "text" else 1)


def ensure_job_pipeline(app_context: AppContext, job: Job, report: Callable[[str], None]) -> str:
    """Return the job's spaCy pipeline, after `ensure_pipeline` has made it available."""
    language, name = job.parameters["language"], job.parameters["pipeline"]
    return ensure_pipeline(language, name, app_context.settings.pipelines, report)


def split_uploads(app_context: AppContext, job: Job) -> None:
    """Replace the job's sources and pending chunks with those read from its uploads."""
    database = app_context.database
    with database.read() as session:
        upload_chunk_count = session.scalar(
            sa.select(sa.func.count()).where(UploadChunk.job_id == job.id)
        )
    update_job(app_context, job.id, stage=READING_STAGE, done=0, total=upload_chunk_count)
    delete_in_batches(database, PendingChunk, PendingChunk.job_id == job.id)
    delete_in_batches(database, SourceFile, SourceFile.job_id == job.id)
    with BulkInserter(database) as inserter:
        splitter = _UploadSplitter(app_context, job, inserter)
        for upload, file in iter_stored_uploads(app_context, job.id, splitter.count_chunk):
            for member in iter_archive_members(upload.name, file, digest=upload.digest):
                splitter.add_member(upload.number, member)
        splitter.assign_metadata()
        for source in splitter.sources:
            inserter.add_row(SourceFile, **source)
    update_job(app_context, job.id, batches=splitter.batch + 1, done=0, total=splitter.total)


class _UploadSplitter:
    def __init__(self, app_context: AppContext, job: Job, inserter: BulkInserter) -> None:
        self._app_context, self._job, self._inserter = app_context, job, inserter
        self._options = get_job_reader_options(job)
        self._tables: list[MetadataTable] = []
        self._text_chunk_count = self._batch_cost = self._upload_chunk_count = 0
        self._last_update_time = time.monotonic()
        self.sources: list[dict[str, Any]] = []
        self.batch = self.total = 0
        with app_context.database.read() as session:
            columns = SourceFile.digest, SourceFile.name, SourceFile.attributes
            imported = session.execute(select_imported_sources(job.corpus_id, *columns))
            self._existing = {row.digest: row for row in imported}
            incomplete = find_incomplete_files(session, job.corpus_id)
        self._names_by_digest = {
            key: row.name for key, row in self._existing.items() if key not in incomplete
        }

    def count_chunk(self) -> None:
        self._upload_chunk_count += 1
        if time.monotonic() - self._last_update_time > 0.5:
            update_job(self._app_context, self._job.id, done=self._upload_chunk_count)
            self._last_update_time = time.monotonic()

    def add_member(self, upload: int, member: ArchiveMember | UnreadableMember) -> None:
        """Record `member` as a source and queue its chunks, or record why it cannot be read."""
        source: dict[str, Any] = {
            "job_id": self._job.id,
            "number": len(self.sources),
            "upload": upload,
            "name": sanitize_text(member.name),
            "digest": getattr(member, "digest", None),
            "state": "pending",
            "line": None,
            "cause": None,
            "pre_annotated": False,
            "attributes": {},
            "encoding": None,
        }
        self.sources.append(source)
        try:
            if isinstance(member, UnreadableMember):
                raise InvalidFileError(member.cause)
            self._read_member(member, source)
        except InvalidFileError as error:
            source.update(state="failed", line=error.line, cause=sanitize_text(error.cause))

    def assign_metadata(self) -> None:
        """Set each source's metadata from its directory and the metadata tables.

        Skipped files are included, so that directories are interpreted the same in a later import.
        """
        files = [source for source in self.sources if source["state"] != "metadata"]
        # A row for a copy under another file name says nothing about the original.
        originals = {
            index: row
            for index, source in enumerate(files)
            if (row := self._existing.get(source["digest"]))
            and split_path(row.name)[-1] == split_path(source["name"])[-1]
        }
        directories = [(row.name, row.attributes.get("folder")) for row in self._existing.values()]
        description = resolve_file_metadata(
            [source["name"] for source in files],
            self._tables,
            DirectoryLayout(directories),
            {index: row.name for index, row in originals.items()},
        )
        for source, metadata in zip(files, description.metadata, strict=True):
            source["attributes"] = metadata
        for index, row in originals.items():
            files[index]["attributes"] = row.attributes | files[index]["attributes"]
        tables = [source for source in self.sources if source["state"] == "metadata"]
        for source, deferred in zip(tables, description.deferred, strict=True):
            source["attributes"] = deferred

    def _read_member(self, member: ArchiveMember, source: dict[str, Any]) -> None:
        if duplicate_name := self._names_by_digest.get(member.digest):
            cause = ALREADY_IMPORTED if duplicate_name == source["name"] else None
            source.update(state="duplicate", cause=cause or f"It is the same as {duplicate_name}.")
        elif table := read_metadata_table(source["name"], member.file, self._options):
            self._tables.append(table)
            source["state"] = "metadata"
            if not is_workbook(member.file):
                source["encoding"] = resolve_encoding(
                    member.file, self._options.encoding, self._options.language
                )
        else:
            member.file.seek(0)
            for chunk in split_corpus_file(source["name"], member.file, self._options):
                if chunk.format == "text" and self._pipeline_error:
                    raise InvalidFileError(self._pipeline_error)
                source["pre_annotated"] |= chunk.format != "text"
                source["encoding"] = chunk.context["encoding"]
                self._add_chunk(chunk, source["number"])
            self._names_by_digest[member.digest] = source["name"]

    def _add_chunk(self, chunk: TextChunk, source: int) -> None:
        if self._batch_cost >= BATCH_COST:
            self.batch, self._batch_cost = self.batch + 1, 0
        self._inserter.add_row(
            PendingChunk,
            job_id=self._job.id,
            batch=self.batch,
            number=self._text_chunk_count,
            source=source,
            format=chunk.format,
            first_line=chunk.first_line,
            data=chunk.data,
            context=chunk.context,
        )
        self._text_chunk_count += 1
        self._batch_cost += estimate_chunk_cost(chunk)
        self.total += estimate_chunk_cost(chunk)

    @cached_property
    def _pipeline_error(self) -> str | None:
        try:
            ensure_job_pipeline(self._app_context, self._job, self._report_stage)
        except InvalidInputError as error:
            return str(error)
        finally:
            self._report_stage(READING_STAGE)
        return None

    def _report_stage(self, stage: str) -> None:
        update_job(self._app_context, self._job.id, stage=stage)
