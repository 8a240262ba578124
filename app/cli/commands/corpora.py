"""Commands that manage corpora and jobs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.commands.imports import RepeatsOption, print_job_summary
from app.cli.terminal import (
    CorpusArgument,
    FormatOption,
    LimitOption,
    PosOption,
    open_app_context,
    print_result,
    print_status,
    wait_for_job,
)
from app.runtime.errors import InvalidInputError
from app.worker.supervisor import supervise_worker
lazy from app.core.access import OPERATOR
lazy from app.core.app_context import AppContext
lazy from app.core.jobs import JobInfo, cancel_job, list_jobs, retry_job
lazy from app.corpora.catalog import list_corpora
lazy from app.corpora.management import corrections, settings, tags
lazy from app.corpora.management.corrections import (
    CorrectionQuery,
    list_corrections,
    undo_correction,
)
lazy from app.corpora.management.deletion import delete_corpus
lazy from app.corpora.management.documents import (
    DocumentQuery,
    DocumentRemoval,
    list_documents,
    remove_documents,
)
lazy from app.corpora.management.exports import export_corpus
lazy from app.corpora.management.settings import (
    CorpusChange,
    NewGrammar,
    change_corpus,
    change_grammar,
    describe_grammar,
)
lazy from app.corpora.management.statistics import compute_corpus_statistics

commands = typer.Typer()
corpus_commands = typer.Typer(help="List, change, export and delete corpora.", no_args_is_help=True)
job_commands = typer.Typer(help="List, cancel and retry jobs.", no_args_is_help=True)
commands.add_typer(corpus_commands, name="corpus")
commands.add_typer(job_commands, name="job")

JobIdArgument = Annotated[
    int, typer.Argument(min=0, max=2**31 - 1, help="From `firthian job list`.")
]


@corpus_commands.command("list")
def print_corpora(form: FormatOption = "table") -> None:
    """List the corpora."""
    print_result(
        list_corpora(open_app_context(), OPERATOR),
        form,
        _align_columns("name language", "tokens documents"),
    )


@corpus_commands.command("statistics")
def print_statistics(corpus: CorpusArgument, form: FormatOption = "table") -> None:
    """Count a corpus's tokens, lemmas and relations."""
    print_result(
        compute_corpus_statistics(open_app_context(), OPERATOR, corpus),
        form,
        _align_columns("group name", "count"),
    )


@corpus_commands.command("change")
def run_corpus_change(
    corpus: CorpusArgument,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    description: Annotated[str | None, typer.Option(help="What it holds.")] = None,
    repeats: RepeatsOption = None,
) -> None:
    """Rename or describe a corpus, or say where it sets repeats aside."""
    corpus_change = CorpusChange(name=name, description=description, repeats=repeats)
    info = change_corpus(open_app_context(), OPERATOR, corpus, corpus_change)
    if repeats:
        run_corpus_recount(info.name)


@corpus_commands.command("recount")
def run_corpus_recount(corpus: CorpusArgument) -> None:
    """Count any change that is not counted yet."""
    _run_job_to_completion(lambda context: settings.start_recount(context, OPERATOR, corpus))


@corpus_commands.command("documents")
def print_documents(
    corpus: CorpusArgument,
    search: Annotated[str | None, typer.Option(help="Part of a name.")] = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """List a corpus's documents."""
    result = list_documents(
        open_app_context(),
        OPERATOR,
        corpus,
        DocumentQuery.from_optional(search=search, limit=limit),
    )
    print_result(result, form, _align_columns("id name file", "tokens"))


@corpus_commands.command("remove")
def run_document_removal(
    corpus: CorpusArgument,
    ids: Annotated[list[int] | None, typer.Argument(help="Documents' ids.")] = None,
    file: Annotated[list[str] | None, typer.Option(help="Remove all that came in it.")] = None,
) -> None:
    """Remove documents for good, and recount the rest."""
    removal = DocumentRemoval.from_optional(documents=ids, files=file)
    _run_job_to_completion(lambda context: remove_documents(context, OPERATOR, corpus, removal))


@corpus_commands.command("grammar")
def show_or_set_grammar(
    corpus: CorpusArgument,
    file: Annotated[Path | None, typer.Argument(help="A grammar to recount with.")] = None,
    default: Annotated[bool, typer.Option("--default", help="Go back to the default.")] = False,
) -> None:
    """Print a corpus's grammar, or give it another."""
    if file and default:
        raise InvalidInputError("Give a file or --default, not both.")
    if file or default:
        try:
            grammar = NewGrammar(text=file.read_text("utf-8")) if file else None
        except UnicodeDecodeError:
            raise InvalidInputError(f"{file} is not UTF-8. Save it again as UTF-8.") from None
        _run_job_to_completion(lambda context: change_grammar(context, OPERATOR, corpus, grammar))
    else:
        sys.stdout.buffer.write(
            describe_grammar(open_app_context(), OPERATOR, corpus).text.encode()
        )


@corpus_commands.command("tags")
def map_tags(
    corpus: CorpusArgument,
    table: Annotated[Path | None, typer.Argument(help="With the columns tag and upos.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Empty the mapping table.")] = False,
    form: FormatOption = "table",
) -> None:
    """List a corpus's tags, or map them with a table and continue a stopped import."""
    if table and clear:
        raise InvalidInputError("Give a table or --clear, not both.")
    if table:
        with table.open("rb") as file:
            _run_job_to_completion(
                lambda context: tags.import_tag_mapping(context, OPERATOR, corpus, table.name, file)
            )
    elif clear:
        _run_job_to_completion(lambda context: tags.clear_tag_mapping(context, OPERATOR, corpus))
    else:
        result = tags.list_tags(open_app_context(), OPERATOR, corpus, tags.TagQuery(limit=0))
        print_status(f"Tagset: {result.tagset or 'unknown'}.")
        print_result(result, form, _align_columns("tag upos custom examples", "tokens"))


@corpus_commands.command("correct")
def run_lemma_correction(
    corpus: CorpusArgument,
    lemma: Annotated[str, typer.Argument(help="As sketches show it now.")],
    corrected: Annotated[str, typer.Argument(help="What to count it as.")],
    pos: PosOption = None,
) -> None:
    """Correct a lemma, or merge it into another."""
    new_correction = corrections.NewCorrection(lemma=lemma, pos=pos, corrected=corrected)
    correction = corrections.add_correction(open_app_context(), OPERATOR, corpus, new_correction)
    print_status(f"This is correction {correction.id}.")
    run_corpus_recount(corpus)


@corpus_commands.command("corrections")
def list_or_undo_corrections(
    corpus: CorpusArgument,
    undo: Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="An id.")] = None,
    form: FormatOption = "table",
) -> None:
    """List a corpus's corrections, or undo one."""
    if undo is None:
        result = list_corrections(
            open_app_context(), OPERATOR, corpus, CorrectionQuery.from_optional()
        )
        print_result(result, form, _align_columns("id lemma pos corrected author counted"))
    else:
        _run_job_to_completion(lambda context: undo_correction(context, OPERATOR, corpus, undo))


@corpus_commands.command("export")
def run_corpus_export(
    corpus: CorpusArgument,
    form: Annotated[Literal["conllu", "vertical"], typer.Option("--format")] = "conllu",
) -> None:
    """Write a corpus to standard output."""
    sys.stdout.buffer.writelines(export_corpus(open_app_context(), OPERATOR, corpus, form))


@corpus_commands.command("delete")
def run_corpus_delete(
    corpus: CorpusArgument, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a corpus for good. Judgements and entries stay."""
    if yes or typer.confirm(f"Delete {corpus} for good?", abort=True, err=True):
        _run_job_to_completion(lambda context: delete_corpus(context, OPERATOR, corpus))


@job_commands.command("list")
def print_jobs(
    corpus: Annotated[str | None, typer.Option(help="Only this corpus's.")] = None,
    form: FormatOption = "table",
) -> None:
    """List the latest jobs."""
    print_result(
        list_jobs(open_app_context(), OPERATOR, corpus),
        form,
        _align_columns("id kind corpus state stage progress error"),
    )


@job_commands.command("cancel")
def run_job_cancel(job: JobIdArgument) -> None:
    """Stop a job."""
    cancel_job(open_app_context(), OPERATOR, job)


@job_commands.command("retry")
def run_job_retry(job: JobIdArgument) -> None:
    """Run a failed or cancelled job again, and wait until it is done."""
    _run_job_to_completion(lambda context: retry_job(context, OPERATOR, job))


def _run_job_to_completion(start_job: Callable[[AppContext], JobInfo]) -> None:
    """Queue a job with `start_job`, run a worker until it ends, and print its summary."""
    app_context = open_app_context()
    job = start_job(app_context)
    with supervise_worker(app_context.settings) as check_worker:
        job = wait_for_job(app_context, job, check_worker)
    print_job_summary(app_context, job)


def _align_columns(text_columns: str, numeric_columns: str = "") -> dict[str, str]:
    """Map space-separated column names to their alignment: text left, numbers right."""
    return dict.fromkeys(text_columns.split(), "left") | dict.fromkeys(
        numeric_columns.split(), "right"
    )
