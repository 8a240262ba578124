"""Runs `firthian serve` as a subprocess."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

FIRTHIAN_COMMAND = [sys.executable, "-m", "app.cli"]


def build_environment(home, **overrides):
    """Return `os.environ` set to use SQLite in the directory `home`, with `overrides` applied."""
    return os.environ | {"FIRTHIAN_HOME": str(home), "FIRTHIAN_DATABASE_URL": ""} | overrides


@contextmanager
def run_server(env, *options, command=FIRTHIAN_COMMAND, cwd=None):
    """Start a server on a free port; yield its base URL, setup link and a list of log lines.

    The list is filled when the context exits.
    """
    arguments, log_lines = [*command, "serve", "--port", "0", *options], []
    with subprocess.Popen(arguments, env=env, cwd=cwd, stderr=subprocess.PIPE, text=True) as server:
        try:
            startup_line = next(line for line in server.stderr if line.startswith("Firthian is at"))
            base_url = re.search(r"http://127\.0\.0\.1:\d+", startup_line)[0]
            yield base_url, server.stderr.readline().split()[-1], log_lines
        finally:
            server.terminate()
            log_lines += server.stderr
