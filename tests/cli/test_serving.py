"""The server process, and the administration commands."""

import json

import httpx2
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.runtime.errors import InvalidInputError
from tests.cookie_clients import create_anonymous_client, create_signed_in_client, get_user_name
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import PASSWORD, sqlite_only
from tests.servers import build_environment, run_server


@pytest.fixture
def run_cli(settings, monkeypatch):
    """A function that runs a `firthian` command in-process, asserts success and returns stdout."""
    monkeypatch.setenv("FIRTHIAN_HOME", str(settings.home))
    monkeypatch.delenv("FIRTHIAN_DATABASE_URL", raising=False)

    def invoke_command(*arguments, input=None):
        result = CliRunner().invoke(cli, arguments, input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke_command


def test_a_server_behind_a_proxy_logs_json_and_no_secret(tmp_path):
    proxy_headers = {"x-forwarded-proto": "https", "x-forwarded-for": "203.0.113.9"}
    env = build_environment(tmp_path, FIRTHIAN_ACCESS_LOG="1")
    with (
        run_server(env, "--no-worker") as (base_url, setup_link, log_lines),
        httpx2.Client(
            base_url=base_url, headers=proxy_headers, timeout=300, trust_env=False
        ) as client,
    ):
        setup_response = client.post(setup_link, data={"name": "ada", "password": PASSWORD})
        assert "Secure" in setup_response.headers["set-cookie"]
        cookie = setup_response.headers["set-cookie"].partition(";")[0]
        token_response = client.post("/api/v1/tokens", json={}, headers={"cookie": cookie})
        client.post("/sign-in", data={"name": PASSWORD, "password": PASSWORD})
    for secret in (setup_link[-48:], cookie[-48:], token_response.json()["token"], PASSWORD):
        assert secret not in "".join(log_lines)
    records = [json.loads(line) for line in log_lines]
    request_records = [
        line for line in records if line.get("request") == token_response.headers["x-request-id"]
    ]
    assert [(line["event"], line["user"]) for line in request_records] == [
        ("token made", "ada"),
        ("request", "ada"),
    ]
    assert (request_records[1]["route"], request_records[1]["client"]) == (
        "/api/v1/tokens",
        "203.0.113.9",
    )
    assert "sign-in failed" in [line["event"] for line in records]
    assert not (tmp_path / "workers").exists()


@sqlite_only
def test_an_operator_manages_users_and_access(run_cli, app_context, application):
    run_cli("user", "add", "ada", "--role", "admin", "--password-stdin", input=f"{PASSWORD}\r\n")
    token_client = create_anonymous_client(application)
    token_client.headers["authorization"] = f"Bearer {run_cli('user', 'token', 'ada')[:-1]}"
    assert (
        get_user_name(token_client)
        == get_user_name(create_signed_in_client(application, "ada"))
        == "ada"
    )

    link = run_cli("user", "invite", "ben").strip().removeprefix("http://127.0.0.1:8000")
    assert "Choose a password" in create_anonymous_client(application).get(link).text
    run_cli("user", "change", "ben", "--role", "annotator", "--disable")
    run_cli("user", "reset", "ada")
    assert run_cli("user", "list") == "ada\tadmin\tinvited\nben\tannotator\tdisabled\n"
    run_cli("user", "password", "ada", "--password-stdin", input="another one\n")
    assert get_user_name(create_signed_in_client(application, "ada", "another one")) == "ada"

    load_corpus(app_context, "news", build_verb_object("make", "decision"))
    assert run_cli("access", "news") == "team\n"
    assert run_cli("access", "news", "--member", "ben") == "members\tben\n"
    with pytest.raises(InvalidInputError, match="No worker on this machine"):
        run_cli("health")


@sqlite_only
def test_backup_and_restore_are_commands(run_cli, tmp_path, monkeypatch):
    run_cli("user", "invite", "ben")
    run_cli("backup", str(tmp_path / "backup"))
    monkeypatch.setenv("FIRTHIAN_HOME", str(tmp_path / "new"))
    run_cli("restore", str(tmp_path / "backup"))
    assert run_cli("user", "list") == "ben\treader\tinvited\n"
