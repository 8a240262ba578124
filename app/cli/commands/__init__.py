"""Each module has a Typer group, `commands`, which is added to the `firthian` command."""
