"""How the first files of an import would be read, shown before anything is parsed."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import polars as pl
import sqlalchemy as sa
from pydantic import Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import JobInfo, describe_job
from app.core.results import ResultModel
from app.corpora.imports.uploads import (
    ImportOptions,
    build_reader_options,
    configure_import,
    iter_stored_uploads,
    sanitize_text,
)
from app.corpora.tag_summaries import TagSummary, count_tagged_words, summarize_tags
from app.db.corpora import Corpus
from app.db.jobs import Job
from app.formats.archives import HEAD_BYTES, ArchiveMember, UnreadableMember, iter_archive_members
from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.metadata import read_metadata_table
from app.formats.plain_text import iter_passages
from app.formats.readers import annotate_chunks, split_corpus_file
from app.formats.tagging import TagMapper
from app.runtime.errors import ConflictError

MAX_FILES = 5
MAX_SENTENCES = 4
MAX_TOKENS = 12
MAX_TAGS = 12
_MAX_CHARACTERS = 400


class PreviewToken(ResultModel):
    word: str
    lemma: str
    upos: str
    tag: str
    deprel: str


class FilePreview(ResultModel):
    name: str
    kind: str = Field(description="text (to be parsed), annotated, metadata, or failed.")
    fault: str | None = None
    encoding: str | None = None
    columns: list[str] = Field([], description="Of a vertical file or a table of metadata.")
    text_column: str | None = None
    document: str | None = Field(None, description="The name of its first document.")
    metadata: dict[str, str] = Field(default_factory=dict, description="From the file itself.")
    sentences: list[str] = Field([], description="Of raw text, the starts of paragraphs.")
    tokens: list[PreviewToken] = Field(default_factory=list)
    tagset: str | None = Field(None, description="Null if the tags are from no known tagset.")
    tags: list[TagSummary] = Field([], description="The most frequent, and the top unmapped.")
    unmapped_fraction: float = Field(0, description="Of the tokens at the start of the file.")


class ImportPreview(ResultModel):
    options: ImportOptions
    files: list[FilePreview]


def preview_import(
    app_context: AppContext, user: User, job_id: int, options: ImportOptions | None
) -> ImportPreview:
    """Preview the files of the held import `job_id`, with `options` or else its stored options."""
    corpus, options = _resolve_held_import(app_context, user, job_id, options)
    uploads = ((upload.name, file) for upload, file in iter_stored_uploads(app_context, job_id))
    return preview_files(uploads, options, find_tag_mapping(app_context, corpus))


def start_held_import(
    app_context: AppContext, user: User, job_id: int, options: ImportOptions | None
) -> JobInfo:
    """Queue the held import `job_id`, with its stored options if `options` is None."""
    return configure_import(
        app_context, user, job_id, *_resolve_held_import(app_context, user, job_id, options)
    )


def find_tag_mapping(app_context: AppContext, corpus: str) -> dict[str, str]:
    """Return the tag mapping of the corpus named `corpus`, or {} if it does not exist."""
    with app_context.database.read() as session:
        return session.scalar(sa.select(Corpus.tag_mapping).filter_by(name=corpus)) or {}


def preview_files(
    files: Iterable[tuple[str, BinaryIO]],
    options: ImportOptions,
    tag_mapping: Mapping[str, str] | None = None,
) -> ImportPreview:
    """Return how the first `MAX_FILES` files or archive members would be read with `options`."""
    reader_options = build_reader_options(options)
    mapper = TagMapper(reader_options.language, tag_mapping or {})
    previews = [
        _preview_member(member, reader_options, mapper)
        for member in islice(_iter_members(files), MAX_FILES)
    ]
    return ImportPreview(options=options, files=previews)


def _resolve_held_import(
    app_context: AppContext, user: User, job_id: int, options: ImportOptions | None
) -> tuple[str, ImportOptions]:
    """Return a job's corpus name and effective options, or raise `ConflictError` if not held."""
    require_permission(user, "administer")
    job = describe_job(app_context, user, job_id)
    if job.state != "held":
        raise ConflictError(f"Job {job_id} is {job.state}, and not held for a preview.")
    with app_context.database.read() as session:
        stored_options = ImportOptions(**session.get_one(Job, job_id).parameters)
    options = options or stored_options
    return str(job.corpus), options.model_copy(
        update={"language": options.language or stored_options.language}
    )


def _iter_members(
    files: Iterable[tuple[str, BinaryIO]],
) -> Iterator[ArchiveMember | UnreadableMember]:
    for name, file in files:
        for member in iter_archive_members(name, file, allow_truncation=True):
            yield member
            # To reach the next member, the rest of a large one would have to be unpacked.
            if isinstance(member, ArchiveMember) and member.file.seek(0, io.SEEK_END) >= HEAD_BYTES:
                break


def _preview_member(
    member: ArchiveMember | UnreadableMember, options: ReaderOptions, mapper: TagMapper
) -> FilePreview:
    name = sanitize_text(member.name)
    try:
        if isinstance(member, UnreadableMember):
            raise InvalidFileError(member.cause)
        if table := read_metadata_table(name, member.file, options):
            columns = dict.fromkeys(column for _, _, row in table.rows for column in row)
            return FilePreview(name=name, kind="metadata", columns=list(columns))
        member.file.seek(0)
        if (chunk := next(split_corpus_file(name, member.file, options), None)) is None:
            raise InvalidFileError("It holds no words.")
        if chunk.format == "text":
            preview = _preview_raw_text(name, chunk, options)
        else:
            preview = _preview_annotated_text(name, chunk, options, mapper)
        return preview.model_copy(update={"encoding": chunk.context["encoding"]})
    except InvalidFileError as error:
        return FilePreview(name=name, kind="failed", fault=sanitize_text(str(error)))


def _preview_raw_text(name: str, chunk: TextChunk, options: ReaderOptions) -> FilePreview:
    _, document, metadata = chunk.context["parts"][0]
    paragraphs = (passage for text in iter_passages(chunk, options.language) for passage in text)
    return FilePreview(
        name=name,
        kind="text",
        text_column=chunk.context.get("text_column"),
        document=document,
        metadata=metadata,
        sentences=list(map(_truncate_text, islice(paragraphs, MAX_SENTENCES))),
    )


def _preview_annotated_text(
    name: str, chunk: TextChunk, options: ReaderOptions, mapper: TagMapper
) -> FilePreview:
    (block,) = annotate_chunks([chunk], options)
    if isinstance(block, InvalidFileError):
        raise block
    block = replace(block, packed=mapper.map_block(block.packed))
    tagset, tags = summarize_tags(
        count_tagged_words(block.packed), options.language, mapper.table, block.unmapped_tags
    )
    unmapped = [tag for tag in tags if tag.upos is None]
    layout, first_document = chunk.context.get("layout", {}), next(iter(block.documents), None)
    spaced_words = pl.coalesce("written", "word") + pl.when("space_after").then(
        pl.lit(" ")
    ).otherwise(pl.lit(""))
    texts = block.tokens.group_by(pl.col("sentence_start").cum_sum(), maintain_order=True).agg(
        text=spaced_words.str.join("")
    )
    return FilePreview(
        name=name,
        kind="annotated",
        columns=layout["columns"]
        if chunk.format == "vertical" and not layout.get("converted")
        else [],
        document=first_document and first_document.name,
        metadata=first_document.metadata if first_document else {},
        sentences=[_truncate_text(text.strip()) for text in texts["text"].head(MAX_SENTENCES)],
        tokens=[PreviewToken(**row) for row in block.tokens.head(MAX_TOKENS).iter_rows(named=True)],
        tagset=tagset,
        tags=tags[:MAX_TAGS] + [tag for tag in unmapped[:MAX_TAGS] if tag not in tags[:MAX_TAGS]],
        unmapped_fraction=sum(tag.tokens for tag in unmapped) / max(len(block.packed), 1),
    )


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"
