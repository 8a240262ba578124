"""The entry point of the `firthian` command. Heavy imports are deferred, so help starts fast."""

import gc
import sys

import typer
lazy from pydantic import ValidationError

from app.cli.commands import (
    backups,
    collocations,
    concordances,
    corpora,
    entries,
    evaluation,
    imports,
    serving,
    subcorpora,
    users,
    wordlists,
)
from app.runtime.errors import FirthianError, format_validation_error
from app.runtime.parallel import limit_malloc_arenas

cli = typer.Typer(
    help="Firthian, a collocation workbench for lexicographers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# `--help` lists the commands in this order.
for module in (
    backups,
    collocations,
    concordances,
    corpora,
    entries,
    evaluation,
    imports,
    serving,
    subcorpora,
    users,
    wordlists,
):
    cli.add_typer(module.commands)


def run_cli() -> None:
    """Run the command in `sys.argv`, and exit with a one-line message on an expected error."""
    limit_malloc_arenas()
    # Garbage collection during imports takes a fifth of a short command's time.
    gc.set_threshold(100_000)
    try:
        cli()
    except (FirthianError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ValueError as error:
        if not isinstance(error, ValidationError):
            raise
        sys.exit(f"Error: {format_validation_error(error.errors())}")
    finally:
        # Skip the full garbage collection at interpreter shutdown.
        gc.freeze()
