"""The command that imports files."""

from contextlib import nullcontext
from itertools import starmap
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.terminal import CorpusArgument, open_app_context, print_status, wait_for_job
from app.runtime.errors import InvalidInputError
from app.worker.supervisor import supervise_worker
lazy from app.core.access import OPERATOR
lazy from app.core.app_context import AppContext
lazy from app.core.jobs import JobInfo
lazy from app.corpora.catalog import describe_corpus
lazy from app.corpora.imports.previews import ImportPreview, find_tag_mapping, preview_files
lazy from app.corpora.imports.uploads import (
    ImportOptions,
    IncomingFile,
    check_import,
    open_input_files,
    start_import,
)
lazy from app.corpora.tag_mappings import read_tag_mapping
lazy from app.runtime.settings import Settings

commands = typer.Typer()

RepeatsOption = Annotated[
    Literal["raw", "all", "none"] | None,
    typer.Option(help="Where to set repeats aside: in raw text (the default), all files, or none."),
]


@commands.command("import")
def run_import_command(
    corpus: CorpusArgument,
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or archives.")],
    language: Annotated[str | None, typer.Option(help="Such as en; for a new corpus.")] = None,
    columns: Annotated[str | None, typer.Option(help="Of a vertical file: word,pos,lemma.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Detected unless given.")] = None,
    pipeline: Annotated[str | None, typer.Option(help="A spaCy pipeline or its folder.")] = None,
    text_column: Annotated[str | None, typer.Option(help="Of a table or of JSON.")] = None,
    tag_mapping: Annotated[
        Path | None, typer.Option(help="A table with the columns tag and upos.")
    ] = None,
    repeats: RepeatsOption = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how the first files are read; import nothing.")
    ] = False,
) -> None:
    """Add files to a corpus, which is made if it is new, and wait until they are in."""

    if pipeline and (Path(pipeline) / "meta.json").is_file():
        # Later imports and other workers have other working directories.
        pipeline = str(Path(pipeline).resolve())
    # The worker starts first, so that it loads while this process does.
    with nullcontext(lambda: None) if preview else supervise_worker(Settings()) as check_worker:
        app_context = open_app_context()
        options = ImportOptions(
            language=language,
            columns=columns,
            encoding=encoding,
            text_column=text_column,
            pipeline=pipeline,
            repeats=repeats,
        )
        mapping = {}
        if tag_mapping:
            with tag_mapping.open("rb") as file:
                mapping = read_tag_mapping(tag_mapping.name, file)
        if preview:
            language = check_import(app_context, OPERATOR, corpus, options)
            options = options.model_copy(update={"language": language})
            mapping = find_tag_mapping(app_context, corpus) | mapping
            return _print_preview(preview_files(open_input_files(paths), options, mapping))
        files = starmap(IncomingFile, open_input_files(paths))
        job = start_import(app_context, OPERATOR, corpus, files, options, mapping)
        job = wait_for_job(app_context, job, check_worker)
    return print_job_summary(app_context, job)


def print_job_summary(app_context: AppContext, job: JobInfo) -> None:
    """Print how a finished `job` changed its corpus. Raises InvalidInputError if any file
    failed.
    """

    if job.encodings:
        print_status(f"Encoding: {', '.join(map(str, job.encodings))}.")
    if job.unmapped_tags:
        print_status(f"Tags with no mapping, counted as X: {', '.join(job.unmapped_tags)}.")
    if job.updated_documents:
        print_status(f"Documents whose metadata changed: {job.updated_documents:,}.")
    if job.set_aside.tokens:
        print_status(f"Duplicates excluded: {job.set_aside}.")
    if job.corpus:
        info = describe_corpus(app_context, OPERATOR, job.corpus)
        added_text = f"Files added: {job.imported:,}. " if job.kind == "import" else ""
        documents_text = f"{info.documents:,} document{'s' * (info.documents != 1)}"
        print_status(f"{added_text}{info.name} has {info.tokens:,} tokens in {documents_text}.")
    if failed_count := sum(skipped.state == "failed" for skipped in job.skipped):
        raise InvalidInputError(f"{failed_count:,} of the files could not be imported.")


def _print_preview(preview: ImportPreview) -> None:
    """Print each previewed file's detected format, metadata, sample sentences and tags."""
    for file in preview.files:
        print(f"{file.name}: {file.fault or file.kind}")
        properties = {"columns": ",".join(file.columns), "text column": file.text_column}
        properties |= {"encoding": file.encoding}
        properties |= {"document": file.document} | file.metadata
        lines = [f"{name}: {value}" for name, value in properties.items() if value]
        lines += [f"> {sentence}" for sentence in file.sentences]
        if file.tokens:
            rows = [dict(token) for token in file.tokens]
            lines += ["\t".join(row) for row in (rows[0], *map(dict.values, rows))]
        if file.tags:
            lines.append(f"tagset: {file.tagset or 'unknown'}")
            lines.append(f"unmapped: {file.unmapped_fraction:.1%} of the tokens")
            lines.append("tag\tupos\ttokens\texamples")
            lines += [
                f"{tag.tag}\t{tag.upos or '?'}\t{tag.tokens}\t{' '.join(tag.examples)}"
                for tag in file.tags
            ]
        print(*(f"  {line}\n" for line in lines), sep="")
