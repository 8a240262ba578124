"""Backup and restore."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import print_status
lazy from app.admin import backups
lazy from app.admin.backups import create_backup
lazy from app.runtime.settings import Settings

commands = typer.Typer()


@commands.command("backup")
def run_backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")],
) -> None:
    """Save everything to one file. The server can stay up."""

    create_backup(Settings(), file, _print_table_progress)
    print_status(f"Saved {file.stat().st_size / 1e6:,.1f} MB in {file}.")


@commands.command("restore")
def run_restore(file: Annotated[Path, typer.Argument(help="From `firthian backup`.")]) -> None:
    """Load a backup into an empty database, SQLite or Postgres."""

    backups.restore_backup(Settings(), file, _print_table_progress)
    print_status(f"Restored {file}.")


def _print_table_progress(table_name: str) -> None:
    if sys.stderr.isatty():
        print_status(f"Copying {table_name}")
