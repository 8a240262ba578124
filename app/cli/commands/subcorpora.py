"""Commands for saved subcorpora."""

from typing import Annotated

import typer

from app.cli.terminal import (
    CorpusArgument,
    FormatOption,
    open_app_context,
    print_result,
    print_status,
)
lazy from app.core.access import OPERATOR
lazy from app.corpora.subcorpora import (
    NewSubcorpus,
    delete_subcorpus,
    list_subcorpora,
    save_subcorpus,
)

commands, subcorpus_commands = typer.Typer(), typer.Typer(no_args_is_help=True)
commands.add_typer(subcorpus_commands, name="subcorpus", help="Save, list and delete subcorpora.")

SubcorpusNameArgument = Annotated[
    str, typer.Argument(help="The subcorpus's name.", show_default=False)
]


@subcorpus_commands.command("add")
def run_subcorpus_add(
    corpus: CorpusArgument,
    name: SubcorpusNameArgument,
    definition: Annotated[str, typer.Argument(help='Such as genre="news" & year>=1990.')],
) -> None:
    """Save a condition on metadata under a name."""

    new_subcorpus = NewSubcorpus(name=name, definition=definition)
    saved_subcorpus = save_subcorpus(open_app_context(), OPERATOR, corpus, new_subcorpus)
    print_status(
        f"Saved. Documents: {saved_subcorpus.documents:,}. Tokens: {saved_subcorpus.tokens:,}."
    )


@subcorpus_commands.command("list")
def print_subcorpora(corpus: CorpusArgument, form: FormatOption = "table") -> None:
    """List a corpus's saved subcorpora."""

    columns = {"name": "left", "definition": "left", "documents": "right", "tokens": "right"}
    print_result(list_subcorpora(open_app_context(), OPERATOR, corpus), form, columns)


@subcorpus_commands.command("delete")
def run_subcorpus_delete(corpus: CorpusArgument, name: SubcorpusNameArgument) -> None:
    """Forget a subcorpus. Its texts stay in the corpus."""

    delete_subcorpus(open_app_context(), OPERATOR, corpus, name)
