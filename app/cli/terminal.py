"""Shared by commands: option types, the application context, results and progress output."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Annotated, Any, Literal

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
lazy from rich.table import Column, Table

from app.runtime.errors import FirthianError
lazy from app.core.access import OPERATOR
lazy from app.core.app_context import AppContext
lazy from app.core.jobs import JobInfo, describe_job, find_upgrade_jobs
lazy from app.core.results import QueryModel, TabularResult
lazy from app.core.spreadsheets import to_csv
lazy from app.core.urls import build_api_url
lazy from app.runtime.progress import stage_callback
lazy from app.runtime.settings import Settings
lazy from app.worker.supervisor import supervise_worker

CorpusArgument = Annotated[str, typer.Argument(help="The corpus's name.", show_default=False)]
WordArgument = Annotated[str, typer.Argument(help="The headword.", show_default=False)]
PosOption = Annotated[str | None, typer.Option(help="A part of speech, such as NOUN.")]
LimitOption = Annotated[int | None, typer.Option(help="The number of rows; 0 gives all.")]
SubcorpusOption = Annotated[
    str | None, typer.Option(help='A saved name, or such as genre="news" & year>=1990.')
]
FormatOption = Annotated[Literal["table", "json", "csv"], typer.Option("--format")]


def open_app_context() -> AppContext:
    """Return an AppContext, after migrating the database and running the recounts that this
    queues.
    """

    stage_callback.set(
        lambda stage: print_status(f"{stage}. The result is kept for the next time.")
    )
    app_context = AppContext(Settings())
    if job_ids := find_upgrade_jobs(app_context):
        with supervise_worker(app_context.settings) as check_worker:
            for job in (describe_job(app_context, OPERATOR, job_id) for job_id in job_ids):
                print_status(f"Recounting {job.corpus} after the upgrade.")
                try:
                    wait_for_job(app_context, job, check_worker)
                except FirthianError as error:
                    print_status(f"{job.corpus} keeps its counts: {error}")
    return app_context


def print_result(
    result: TabularResult,
    output_format: str,
    columns: Mapping[str, Any],
    table_rows: Iterable[dict[str, Any]] | None = None,
    source: tuple[str, str, QueryModel] | None = None,
) -> None:
    """Write `result` to stdout in `output_format`: "table", "json" or "csv".

    A table shows `table_rows`, or else the result's rows. `columns` maps its column names to their
    alignment. `source` is the corpus, view and query from which a CSV file's URL column is built.
    """

    if output_format == "json":
        sys.stdout.buffer.writelines(chain(result.iter_json_chunks(), [b"\n"]))
    elif output_format == "csv":
        url = _build_query_url(*source, file_format=output_format) if source else None
        sys.stdout.buffer.writelines(chunk.encode() for chunk in to_csv(result, url))
    elif rows := list(table_rows or result.iter_rows()):
        visible_columns = [
            name for name in columns if any(row.get(name) is not None for row in rows)
        ]
        table = Table(*(Column(name, justify=columns[name]) for name in visible_columns), box=None)
        for row in rows:
            table.add_row(*(_format_cell(row.get(name)) for name in visible_columns))
        width = None if sys.stdout.isatty() else 10_000
        Console(markup=False, emoji=False, highlight=False, width=width).print(table)
    else:
        print_status("Nothing found.")


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


def print_status(message: str) -> None:
    """Print `message` to stderr."""
    print(message, file=sys.stderr, flush=True)


def wait_for_job(
    app_context: AppContext, job: JobInfo, check_worker: Callable[[], None]
) -> JobInfo:
    """Show the progress of `job` until it ends, and return its final state.

    Raises FirthianError if it fails or is cancelled, or if `check_worker` raises it.
    """

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        task, last_reported = progress.add_task(job.stage, total=1), None
        while not job.finished:
            check_worker()
            rate_text = job.rate_text and f" ({job.rate_text})"
            progress.update(task, description=job.stage + rate_text, completed=job.progress)
            if not console.is_terminal and last_reported != (
                last_reported := (job.stage, int(job.progress * 10))
            ):
                print_status(f"{job.stage}: {job.progress:.0%}{rate_text}")
            time.sleep(0.1)
            job = describe_job(app_context, OPERATOR, job.id)
    for skipped in job.skipped:
        print_status(f"{'In' if skipped.state == 'metadata' else 'Skipped'} {skipped}")
    if job.state != "done":
        raise FirthianError(job.error or f"Job {job.id} was {job.state}.")
    return job


def _build_query_url(corpus: str, view: str, query: QueryModel, file_format: str) -> str:
    """Return the REST API URL of `query` on a corpus's `view`, such as `concordance/collocates`."""
    parameters = query.model_dump(exclude_defaults=True) | {"format": file_format}
    return build_api_url("corpora", corpus, *view.split("/"), **parameters)
