"""Stores uploaded files in the database and queues their import."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from compression import zstd
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Protocol

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.job_leases import LeaseLostError, guard_writes_by_lease
from app.core.jobs import WAITING_STAGE, JobInfo, describe_job
from app.core.results import RequestModel, Text, validate_name
from app.corpora.catalog import DeduplicationMode
from app.db.bulk import BulkInserter, delete_with_dependents
from app.db.corpora import Corpus
from app.db.imports import Upload, UploadChunk
from app.db.jobs import UNFINISHED_STATES, Job
from app.formats.archives import is_system_file, new_digest
from app.formats.blocks import ReaderOptions
from app.runtime.errors import ConflictError, InvalidInputError

CHUNK_BYTES = 2 << 20
"""The size of every stored chunk of a file but its last."""


class ImportOptions(RequestModel):
    language: Annotated[
        Text | None, Field(description="A code such as `en` or `de`. A new corpus needs one.")
    ] = None
    pipeline: Annotated[
        Text | None, Field(description="A spaCy pipeline's name or directory, for plain text.")
    ] = None
    columns: Annotated[
        Text | None, Field(description="A vertical file's columns, such as `word,pos,lemma`.")
    ] = None
    encoding: Annotated[Text | None, Field(description="Detected unless given.")] = None
    text_column: Annotated[
        Text | None, Field(description="The column or field with the text, in tables and JSON.")
    ] = None
    repeats: DeduplicationMode | None = None


class Readable(Protocol):
    def read(self, size: int, /) -> bytes:
        """Return `size` bytes, or fewer only at the end of the file."""


@dataclass(frozen=True)
class IncomingFile:
    name: str
    file: Readable
    metadata: dict[str, str] = field(default_factory=dict)


def build_reader_options(options: ImportOptions) -> ReaderOptions:
    """Convert `options` for the format readers. Raises `InvalidInputError` if they are invalid."""
    language = options.language and options.language.lower()
    if language and not re.fullmatch("[a-z]{2,3}", language):
        raise InvalidInputError(
            f"{options.language!r} is no language code. Give one such as en or de."
        )
    columns = tuple(re.split(r"\s*[,;]\s*|\s+", options.columns)) if options.columns else None
    return ReaderOptions(language or "", None, columns, options.encoding, options.text_column)


def get_job_reader_options(job: Job) -> ReaderOptions:
    return build_reader_options(ImportOptions(**job.parameters))


def start_import(
    app_context: AppContext,
    user: User,
    corpus: str,
    files: Iterable[IncomingFile],
    options: ImportOptions,
    tag_mapping: Mapping[str, str] | None = None,
) -> JobInfo:
    """Store `files` and queue their import into `corpus`, creating it if it is new.

    Once this returns, the import survives a crash.
    """
    check_import(app_context, user, corpus, options)
    with receive_uploads(app_context, user, files) as job_id:
        return configure_import(app_context, user, job_id, corpus, options, tag_mapping=tag_mapping)


def check_import(
    app_context: AppContext,
    user: User,
    corpus: str,
    options: ImportOptions,
    *,
    create: bool = False,
) -> str:
    """Validate `options` against `corpus` without writing, and return the import's language."""
    require_permission(user, "administer")
    with app_context.database.read() as session:
        session.autoflush = False
        return _resolve_target_corpus(session, corpus, options, create).language


@contextmanager
def receive_uploads(
    app_context: AppContext, user: User, files: Iterable[IncomingFile]
) -> Iterator[int]:
    """Store `files` under a new job and yield its id. An exception deletes the job and files.

    Call `configure_import` within the `with` block.
    """
    require_permission(user, "administer")
    with app_context.database.write() as session:
        session.add(job := Job(kind="import", parameters={}, state="receiving"))
    try:
        upload_index = -1
        with BulkInserter(app_context.database) as inserter:
            for upload_index, incoming in enumerate(files):
                digest = new_digest()
                for chunk_index, data in enumerate(
                    iter(partial(incoming.file.read, CHUNK_BYTES), b"")
                ):
                    digest.update(data)
                    inserter.add_row(
                        UploadChunk,
                        job_id=job.id,
                        upload=upload_index,
                        number=chunk_index,
                        data=data,
                    )
                inserter.add_row(
                    Upload,
                    job_id=job.id,
                    number=upload_index,
                    name=sanitize_text(incoming.name),
                    attributes=incoming.metadata,
                    digest=digest.hexdigest(),
                )
        if upload_index < 0:
            raise InvalidInputError("Choose at least one file.")
        yield job.id
    except BaseException:
        # If the database is unavailable, a worker deletes the upload later.
        with suppress(sa.exc.DBAPIError):
            discard_upload(app_context, job.id)
        raise


def configure_import(
    app_context: AppContext,
    user: User,
    job_id: int,
    name: str,
    options: ImportOptions,
    *,
    hold: bool = False,
    create: bool = False,
    tag_mapping: Mapping[str, str] | None = None,
) -> JobInfo:
    """Assign the job to corpus `name` with `options`, and queue it or `hold` it for a preview.

    The rows of `tag_mapping` are added to the corpus's table. With `create`, raises `ConflictError`
    if the corpus exists.
    """
    require_permission(user, "administer")
    try:
        with app_context.database.write() as session:
            session.add(corpus := _resolve_target_corpus(session, name, options, create))
            session.flush()
            job = session.get(Job, job_id, with_for_update={"key_share": True})
            if job is None or job.state not in ("receiving", "held"):
                raise ConflictError(f"Job {job_id} is not waiting to be started.")
            resolved_options = {
                "language": corpus.language,
                "pipeline": options.pipeline or corpus.pipeline,
            }
            job.parameters = (
                options.model_dump(include=set(ImportOptions.model_fields)) | resolved_options
            )
            job.corpus_id = corpus.id
            job.state, job.stage = ("held", "") if hold else ("queued", WAITING_STAGE)
            # A corpus with text keeps its setting until the import is published.
            if options.repeats and not hold and corpus.revision_id is None:
                corpus.repeats = options.repeats
            if tag_mapping:
                corpus.tag_mapping = {**corpus.tag_mapping, **tag_mapping}
    except sa.exc.IntegrityError:
        raise ConflictError(f"Someone has just made a corpus {name!r}. Try again.") from None
    return describe_job(app_context, user, job_id)


def open_input_files(paths: list[Path]) -> Iterator[tuple[str, BinaryIO]]:
    """Return an iterator of `(name, file)` for `paths`, which opens one file at a time.

    Directories are searched recursively, skipping hidden files.
    """
    names_by_path = {}
    for path in paths:
        if path.is_dir():
            for file in sorted(path.rglob("*")):
                relative_path = file.relative_to(path)
                is_hidden = any(part.startswith(".") for part in relative_path.parts)
                if (
                    file.is_file()
                    and not is_hidden
                    and not is_system_file(relative_path.as_posix())
                ):
                    names_by_path[file] = (path.resolve().name / relative_path).as_posix()
        elif path.exists():
            names_by_path[path] = path.name
        else:
            raise InvalidInputError(f"There is no file or directory {str(path)!r}.")
    if not names_by_path:
        raise InvalidInputError(f"There are no files in {', '.join(map(str, paths))}.")

    def iter_open_files() -> Iterator[tuple[str, BinaryIO]]:
        for path, name in names_by_path.items():
            with path.open("rb") as file:
                yield name, file

    return iter_open_files()


def iter_stored_uploads(
    app_context: AppContext, job_id: int, on_chunk: Callable[[], None] = lambda: None
) -> Iterator[tuple[Upload, BinaryIO]]:
    """Yield each upload of the job with a seekable file that reads from the database.

    `on_chunk` is called when a stored chunk is first read.
    """
    sizes = sa.select(UploadChunk.upload, sa.func.count()).filter_by(job_id=job_id)
    with app_context.database.read() as session:
        uploads = session.scalars(sa.select(Upload).filter_by(job_id=job_id).order_by("number"))
        chunk_counts = {
            row[0]: row[1] for row in session.execute(sizes.group_by(UploadChunk.upload))
        }
        sized_uploads = [(upload, chunk_counts.get(upload.number, 0)) for upload in uploads]
    for upload, chunk_count in sized_uploads:
        yield (
            upload,
            io.BufferedReader(_StoredFile(app_context, upload, chunk_count, on_chunk), 1 << 16),
        )


class _StoredFile(io.RawIOBase):
    def __init__(
        self,
        app_context: AppContext,
        upload: Upload,
        chunk_count: int,
        on_chunk: Callable[[], None],
    ) -> None:
        self._app_context, self._upload, self._on_chunk = app_context, upload, on_chunk
        self._last_chunk_index = max(chunk_count - 1, 0)
        self._position, self._chunk_index, self._data = 0, -1, b""
        self._seen: set[int] = set()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._last_chunk_index * CHUNK_BYTES + len(
                self._read_chunk(self._last_chunk_index)
            )
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise OSError("A file cannot be read before its start.")
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        chunk_index, start = divmod(self._position, CHUNK_BYTES)
        data = memoryview(self._read_chunk(chunk_index))[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read_chunk(self, chunk_index: int) -> bytes:
        if chunk_index != self._chunk_index:
            chunk_key = {
                "job_id": self._upload.job_id,
                "upload": self._upload.number,
                "number": chunk_index,
            }
            with self._app_context.database.engine.connect() as connection:
                compressed = connection.scalar(sa.select(UploadChunk.data).filter_by(**chunk_key))
            self._chunk_index, self._data = (
                chunk_index,
                zstd.decompress(compressed) if compressed else b"",
            )
            if compressed and chunk_index not in self._seen:
                self._seen.add(chunk_index)
                self._on_chunk()
        return self._data


def sanitize_text(text: str) -> str:
    """Return `text` in NFC, with control characters and surrogates replaced by U+FFFD."""
    text = unicodedata.normalize("NFC", text)
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def _resolve_target_corpus(
    session: Session, name: str, options: ImportOptions, create: bool
) -> Corpus:
    """Return the corpus `name`, or a new unsaved one, after validating `options` against it."""
    name, language = validate_name("a corpus", name), build_reader_options(options).language
    statement = sa.select(Corpus).where(Corpus.name == name).with_for_update(key_share=True)
    if (corpus := session.scalar(statement)) is None:
        if not language:
            raise InvalidInputError(f"The new corpus {name!r} needs a language, such as en or de.")
        return Corpus(name=name, language=language)
    if create:
        raise ConflictError(
            f"There is a corpus {name!r} already. Choose another name, or add the files on its "
            "Manage page."
        )
    has_unfinished_job = sa.exists().where(
        Job.corpus_id == corpus.id, Job.state.in_(UNFINISHED_STATES)
    )
    if corpus.revision_id is None and not session.scalar(sa.select(has_unfinished_job)):
        corpus.language, corpus.pipeline = language or corpus.language, None
    if language not in ("", corpus.language):
        raise InvalidInputError(
            f"The corpus {name!r} is in {corpus.language!r}, not {language!r}. "
            "Import these files into another corpus."
        )
    return corpus


def discard_upload(app_context: AppContext, job_id: int) -> None:
    """Delete the job and its dependent rows, as long as its state is "receiving"."""
    with suppress(LeaseLostError):
        fenced_context = guard_writes_by_lease(
            app_context, Job.id == job_id, Job.state == "receiving"
        )
        delete_with_dependents(fenced_context.database, Job.__table__, Job.id == job_id)
