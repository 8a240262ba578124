"""Metadata that an import adds to existing documents, from metadata tables and directory names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched, groupby
from typing import Any

import sqlalchemy as sa

from app.core.app_context import AppContext
from app.corpora.imports.uploads import sanitize_text
from app.corpora.management.metadata import Changes, merge_metadata, update_documents
from app.corpora.publishing import BLOCK_SOURCE_JOIN
from app.db.corpora import StoredBlock, StoredDocument
from app.db.imports import SourceFile
from app.db.jobs import Job
from app.formats.directory_metadata import DIRECTORY_FIELDS, DirectoryLayout
from app.formats.file_index import FileIndex
from app.formats.metadata import format_unused_rows
from app.index.metadata import normalize_field_name

_ROWS_PER_TRANSACTION = 200


@dataclass
class MetadataUpdate:
    """Changes by document id, and new `Source.attributes` by job id and source number."""

    documents: dict[int, Changes] = field(default_factory=lambda: defaultdict(dict))
    sources: dict[tuple[int, int], Changes] = field(default_factory=dict)
    matched_row_count: int = 0


def plan_metadata_update(app_context: AppContext, job: Job) -> MetadataUpdate:
    """Match the rows that unpacking deferred, and report the unused ones on each table's source."""
    planner = _UpdatePlanner(app_context, job)
    planner.add_missing_directories()
    with app_context.database.read() as session:
        tables = session.scalars(
            sa.select(SourceFile).filter_by(job_id=job.id, state="metadata")
        ).all()
    for table in tables:
        if table.attributes and (cause := planner.add_table(table.name, table.attributes)):
            with app_context.database.write() as session:
                source = sa.update(SourceFile).filter_by(job_id=job.id, number=table.number)
                session.execute(source.values(cause=sanitize_text(cause)))
    return planner.update


def apply_metadata_update(app_context: AppContext, job: Job, update: MetadataUpdate) -> None:
    """Store `update`. Sources change last, so an interrupted run plans the same changes again."""
    for changes in batched(update.documents.items(), _ROWS_PER_TRANSACTION, strict=False):
        with app_context.database.write() as session:
            total = Job.updated_documents + update_documents(session, job.corpus_id, dict(changes))
            session.execute(sa.update(Job).filter_by(id=job.id).values(updated_documents=total))
    for sources in batched(update.sources.items(), _ROWS_PER_TRANSACTION, strict=False):
        rows = [{"job_id": key[0], "number": key[1], "attributes": value} for key, value in sources]
        with app_context.database.write() as session:
            session.execute(sa.update(SourceFile), rows)
    with app_context.database.write() as session:
        tables = sa.update(SourceFile).filter_by(job_id=job.id, state="metadata")
        session.execute(tables.values(attributes={}))


class _UpdatePlanner:
    """Collects changes to the corpus's files and to those that the job is about to add."""

    def __init__(self, app_context: AppContext, job: Job) -> None:
        self._app_context, self._job, self.update = app_context, job, MetadataUpdate()
        is_added = (SourceFile.state == "pending") & (SourceFile.job_id == job.id)
        self._scope = (Job.corpus_id == job.corpus_id) & (
            (SourceFile.state == "imported") | is_added
        )
        columns = (
            SourceFile.job_id,
            SourceFile.number,
            SourceFile.name,
            SourceFile.digest,
            SourceFile.attributes,
        )
        query = sa.select(*columns).join_from(SourceFile, Job).where(self._scope)
        with app_context.database.read() as session:
            self._sources = session.execute(
                query.order_by(SourceFile.job_id, SourceFile.number)
            ).all()

    def add_missing_directories(self) -> None:
        """Plan the field `folder` for files that shared one directory, once a second is added."""
        unassigned = [
            source
            for source in self._sources
            if source.job_id != self._job.id and "folder" not in source.attributes
            if "/" in source.name
        ]
        if not unassigned:
            return
        layout = DirectoryLayout(
            [(row.name, row.attributes.get("folder")) for row in self._sources]
        )
        for _, group in groupby(unassigned, lambda source: source.job_id):
            sources = list(group)
            inferred = layout.infer_directory_fields([source.name for source in sources])
            for source, directory_fields in zip(sources, inferred, strict=True):
                if directory_fields:
                    self.update.sources[source[:2]] = directory_fields | source.attributes
                    for document in self._documents_by_source[source[:2]]:
                        merged = directory_fields | document.attributes
                        self.update.documents[document.id] |= {
                            key: merged[key] for key in directory_fields
                        }

    def add_table(self, name: str, table: Any) -> str | None:
        """Plan the changes of `table`, a stored `DeferredRows`; return any unused-row report."""
        unused = [(line, key) for line, key in table["unused"]]
        matched_targets, is_document_list = set[tuple[bool, int]](), table["is_document_list"]
        for line, key, values in table["rows"]:
            files = [] if is_document_list else self._file_index.find_matches(key, name)
            matches = files or self._document_index.find_matches(key, name)
            if len(matches) != 1 or (bool(files), matches[0]) in matched_targets:
                unused.append((line, key))
                continue
            matched_targets.add((bool(files), matches[0]))
            if files:
                self._change_file(self._files[files[0]], values)
            else:
                self.update.documents[self._documents[matches[0]].id] |= {
                    column: value for column, value in values.items() if value or is_document_list
                }
        self.update.matched_row_count += len(matched_targets)
        return format_unused_rows(sorted(unused), table["row_count"])

    def _change_file(self, copies: list[Any], values: Changes) -> None:
        """Apply `values` to a file's `copies`. Empty cells delete only earlier tables' values."""
        for source in copies:
            attributes = self.update.sources.get(source[:2], source.attributes)
            table_fields = set(map(normalize_field_name, attributes)) - set(DIRECTORY_FIELDS)
            changes = {
                column: value
                for column, value in values.items()
                if value or normalize_field_name(column) in table_fields
            }
            self.update.sources[source[:2]] = merge_metadata(attributes, changes)
            for document in self._documents_by_source[source[:2]]:
                self.update.documents[document.id] |= changes

    @cached_property
    def _files(self) -> list[list[Any]]:
        """The sources of each file. It has several once a document has been restored from it."""
        copies = defaultdict(list)
        for source in self._sources:
            copies[source.name, source.digest].append(source)
        return list(copies.values())

    @cached_property
    def _file_index(self) -> FileIndex:
        return FileIndex([copies[0].name for copies in self._files])

    @cached_property
    def _documents(self) -> Sequence[Any]:
        columns = (
            StoredDocument.id,
            StoredDocument.name,
            StoredDocument.attributes,
            StoredBlock.job_id,
            StoredBlock.source,
        )
        query = sa.select(*columns, SourceFile.name.label("file")).join_from(
            StoredDocument, StoredBlock
        )
        query = query.join(SourceFile, BLOCK_SOURCE_JOIN).join(Job, Job.id == SourceFile.job_id)
        with self._app_context.database.read() as session:
            return session.execute(query.where(self._scope, ~StoredDocument.removed)).all()

    @cached_property
    def _document_index(self) -> FileIndex:
        return FileIndex([f"{document.file}/{document.name}" for document in self._documents])

    @cached_property
    def _documents_by_source(self) -> dict[tuple[int, int], list[Any]]:
        grouped = defaultdict(list)
        for document in self._documents:
            grouped[document.job_id, document.source].append(document)
        return grouped
