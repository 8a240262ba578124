"""Run the commands and REST requests in the manual's `sh` blocks on a stand-in for the demo."""

import argparse
import io
import re
import shlex
import zipfile
from contextlib import nullcontext
from contextvars import copy_context
from pathlib import Path
from urllib.parse import urlencode

import polars as pl
import pytest
import uvicorn
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from app.admin import demo
from app.cli.commands import imports, serving
from app.cli.main import cli
from app.core.access import OPERATOR
from app.core.jobs import list_jobs
from app.corpora.imports.uploads import IncomingFile
from tests.corpus_builders import build_verb_object, run_jobs
from tests.fixtures.app_context import PASSWORD, sqlite_only

ROOT = Path(__file__).parents[1]
SERVER_URL = "http://127.0.0.1:8000"
INSTALL_COMMANDS = {"pip install .", "source .venv/bin/activate"}


def read_commands(page):
    """Return the commands in the `sh` blocks of `page`, with indented continuation lines joined."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / page).read_text())
    return list(filter(None, re.sub(r"\n +", " ", "".join(blocks)).splitlines()))


def build_demo_files():
    """Return CoNLL-U with some of the pairs that the demo has labels for, and with *effort*."""
    path = demo.files("app.admin") / "demo_labels.tsv"
    labels = pl.read_csv(path, separator="\t", comment_prefix="#")[::8]
    pairs = labels.select("collocate", "node").filter(~pl.col("collocate").str.contains(" ")).rows()
    text = "".join(build_verb_object(*pair, 4) for pair in pairs)
    text += build_verb_object("make", "effort", 12)
    return [IncomingFile("addresses.conllu", io.BytesIO(text.encode()))]


def parse_curl_arguments(arguments):
    parser = argparse.ArgumentParser(allow_abbrev=False, exit_on_error=False)
    parser.add_argument("url")
    parser.add_argument("-X", "--request")
    parser.add_argument("--json")
    for flag in ("-s", "-S", "-G", "--fail-with-body"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-H", "--header", action="append", default=[])
    parser.add_argument("-F", "--form", action="append", default=[])
    parser.add_argument("--data-urlencode", action="append", default=[])
    return parser.parse_args(arguments)


class ExampleShell:
    """Interprets the manual's subset of `sh` in this process. Any other command fails the test."""

    def __init__(self, app_context, application):
        self.app_context = app_context
        self.client = TestClient(application, SERVER_URL)
        self.variables = {}
        self.functions = {}

    def run_command(self, command):
        """Run `command` and the jobs that it queues, and return its output."""
        if match := re.fullmatch(r"(\w+)\(\) \{ (.*); \}", command):
            self.functions[match[1]] = match[2]
            return ""
        if match := re.fullmatch(r"(\w+)=\$\((.*)\)", command):
            self.variables[match[1]] = self.run_command(match[2]).strip()
            return ""
        program, *arguments = words = shlex.split(command, comments=True)
        if " ".join(words) in INSTALL_COMMANDS:
            return ""
        if program in self.functions:
            program, *arguments = self.expand_function(program, arguments)
        runners = {"make": self.run_make, "firthian": self.run_firthian, "curl": self.run_curl}
        output = runners[program](arguments)
        run_jobs(self.app_context)
        assert {job.state for job in list_jobs(self.app_context, OPERATOR).items} <= {"done"}
        return output

    def expand_function(self, name, arguments):
        """Return the words of a function's body, with `$@` and the variables substituted."""
        body = re.sub(r"\$(\w+)", lambda match: self.variables[match[1]], self.functions[name])
        words = (word.replace("$@", "\0".join(arguments)) for word in shlex.split(body))
        return "\0".join(words).split("\0")

    def run_make(self, arguments):
        """Check that the target exists, and run its recipe if that is a `firthian` command."""
        (target,) = arguments
        recipe = re.search(rf"(?m)^{target}:.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text())
        assert recipe, f"The Makefile has no target {target!r}."
        return self.run_command(recipe[1]) if recipe[1].startswith("firthian ") else ""

    def run_firthian(self, arguments):
        arguments = [str(Path(word).expanduser()) if word[0] == "~" else word for word in arguments]
        result = copy_context().run(
            CliRunner().invoke, cli, arguments, input=f"{PASSWORD}\n" * 2, catch_exceptions=False
        )
        assert result.exit_code == 0, f"{arguments}: {result.output}"
        assert "Nothing found" not in result.stderr, arguments
        return result.stdout

    def run_curl(self, arguments):
        options = parse_curl_arguments(arguments)
        url, headers = options.url, dict(header.split(": ", 1) for header in options.header)
        assert url.startswith(SERVER_URL)
        if options.data_urlencode:
            assert options.G, "Without -G, curl would send the query as a form."
            url += "?" + urlencode([tuple(field.split("=", 1)) for field in options.data_urlencode])
        if options.json:
            headers["Content-Type"] = "application/json"
        form = [
            (name, (value[1:], Path(value[1:]).read_bytes()) if value[0] == "@" else (None, value))
            for name, value in (field.split("=", 1) for field in options.form)
        ]
        method = options.request or ("POST" if options.json or form else "GET")
        response = self.client.request(
            method, url, headers=headers, content=options.json, files=form or None
        )
        assert response.is_success, f"{method} {url}: {response.text}"
        assert response.json().get("total") != 0, f"{method} {url} found nothing."
        return response.text


@pytest.fixture
def shell(app_context, application, tmp_path, monkeypatch):
    """A shell in a home directory with the examples' input files.

    Jobs run in the calling thread, and a server returns as soon as it would accept requests.
    """
    text = build_verb_object("make", "decision", 12) + build_verb_object("read", "book", 40)
    (tmp_path / "articles").mkdir()
    (tmp_path / "articles" / "news.conllu").write_text(text)
    with zipfile.ZipFile(tmp_path / "articles.zip", "w") as archive:
        archive.writestr("news.conllu", text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FIRTHIAN_HOME", str(app_context.settings.home))
    monkeypatch.delenv("FIRTHIAN_DATABASE_URL", raising=False)

    monkeypatch.setattr(demo, "_iter_speeches", build_demo_files)
    for module in (imports, serving):
        monkeypatch.setattr(
            module, "supervise_worker", lambda _: nullcontext(lambda: run_jobs(app_context))
        )
    monkeypatch.setattr(serving, "start_warmup", lambda _: lambda: None)
    # A real server changes the logging and GC configuration of the whole process.
    monkeypatch.setattr(serving, "_load_logging_settings", lambda: app_context.settings)
    monkeypatch.setattr(serving, "_restore_gc_threshold", lambda: None)
    monkeypatch.setattr(
        serving, "_bind_listener", lambda host, port: (None, f"http://{host}:{port}")
    )
    monkeypatch.setattr(uvicorn.Server, "run", lambda self, sockets: None)
    return ExampleShell(app_context, application)


@sqlite_only
@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/api.md"])
def test_commands_run_on_a_new_installation(shell, page):
    commands = read_commands(page)
    assert sum("firthian " in command for command in commands) >= 2
    for command in commands:
        shell.run_command(command)


@sqlite_only
@pytest.mark.parametrize(
    "page", ["annotation", "dictionaries", "experiments", "measures", "ranker"]
)
def test_examples_run_on_the_demo(shell, page):
    tutorial_commands = read_commands("docs/tutorial.md")
    for prefix in ("make demo", "TOKEN=", "api()"):
        shell.run_command(next(line for line in tutorial_commands if line.startswith(prefix)))
    outputs = [shell.run_command(command) for command in read_commands(f"docs/{page}.md")]
    assert outputs
    assert all(outputs)


@sqlite_only
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("firthian sketch news decision --part-of-speech NOUN", "No such option"),
        ("make serve", "no target"),
        (f"curl {SERVER_URL}/api/v1/corpora", "API token"),
    ],
)
def test_a_wrong_command_fails(shell, command, message):
    with pytest.raises(AssertionError, match=message):
        shell.run_command(command)
