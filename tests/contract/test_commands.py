"""The commands, arguments and options of `firthian`."""

from typer.main import get_command
from typer.testing import CliRunner

from app.cli.main import cli


def iter_command_paths(command, path=()):
    yield path
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from iter_command_paths(subcommand, (*path, name))


def test_help_of_every_command(assert_snapshot):
    lines = []
    for path in iter_command_paths(get_command(cli)):
        result = CliRunner().invoke(
            cli, [*path, "--help"], prog_name="firthian", terminal_width=100
        )
        assert result.exit_code == 0, result.output
        lines += [*result.output.splitlines(), "-" * 100]
    assert_snapshot("help", lines)
