"""Each released format's database and backup open with the responses that its own code gave.

The files in `releases/` are never regenerated. See `release_format.py` for adding a release.
"""

import json
import lzma
import re

import pytest
from fastapi.testclient import TestClient

from app.admin.backups import restore_backup
from app.core.app_context import AppContext
from app.web.application import create_application
from tests.contract.outlines import is_url, parse_url
from tests.contract.release_format import (
    DATABASE_NAME,
    RELEASES_DIRECTORY,
    get_response_body,
    read_cooccurrences,
    read_queue_order,
)
from tests.contract.sample_installation import ENTRY_PATH, PASSWORD, send_request
from tests.cookie_clients import create_signed_in_client, get_user_name
from tests.corpus_builders import run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

pytestmark = pytest.mark.parametrize(
    "schema_version", sorted(path.name for path in RELEASES_DIRECTORY.iterdir())
)

MISSING = "<missing>"
CHANGED_VALUES = re.compile(r".*/sketch\?.*\.readings|.*\?version=\d+\.updated_at")
"""Paths of derived values whose meaning changed: `readings` omits the sketch's own node, and an
earlier version of an entry has its own timestamp."""


def read_release_file(schema_version, name):
    return lzma.decompress((RELEASES_DIRECTORY / schema_version / f"{name}.xz").read_bytes())


def iter_differences(expected, actual, path):
    """Yield each value of `expected` that differs in `actual`. Added keys are no difference."""
    match expected, actual:
        case _ if CHANGED_VALUES.fullmatch(path):
            pass
        case dict(), dict():
            for key, value in expected.items():
                yield from iter_differences(value, actual.get(key, MISSING), f"{path}.{key}")
        case list(), list() if len(expected) == len(actual):
            for index, values in enumerate(zip(expected, actual, strict=True)):
                yield from iter_differences(*values, f"{path}[{index}]")
        case float(), float() if actual == pytest.approx(expected, abs=1e-5):
            pass
        case str(), str() if is_url(expected) and parse_url(expected) == parse_url(actual):
            pass
        case _ if expected != actual:
            yield f"{path}: expected {expected!r:.300}, got {actual!r:.300}"


def get_current_responses(api, expected_responses):
    """Repeat the recorded requests, with the recorded revision key in place of the current one.

    The upgrade erases the removed document's text, which publishes a new revision.
    """
    responses = {path: get_response_body(api, path) for path in expected_responses}
    old_key, new_key = (
        item["/corpora/parsed"]["revision"] for item in (expected_responses, responses)
    )
    text = json.dumps(responses).replace(new_key, old_key)
    return json.loads(text.replace("replaced_revision=", "revision="))


def assert_release_opens(settings, schema_version):
    expected = json.loads(read_release_file(schema_version, "expected.json"))
    app_context = AppContext(settings)
    application = create_application(app_context)
    headers = {"authorization": expected["authorization"]}
    api = TestClient(application, build_site_url("/api/v1"), headers=headers)
    try:
        run_jobs(app_context)
        assert {job["state"] for job in send_request(api, "GET", "/jobs")["items"]} == {"done"}
        assert send_request(api, "GET", "/corpora/pending/concordance?query=plan")["total"] == 3
        responses = get_current_responses(api, expected["responses"])
        differences = list(iter_differences(expected["responses"], responses, "$"))
        assert not differences, "\n".join(differences[:20])
        assert read_cooccurrences(app_context.database.engine) == expected["cooccurrences"]
        assert read_queue_order(api) == expected["queue_order"]
        assert (
            get_user_name(create_signed_in_client(application, "annotator", PASSWORD))
            == "annotator"
        )
        assert expected["responses"][ENTRY_PATH]["note"]
        assert not send_request(api, "POST", f"{ENTRY_PATH}/undo")["note"]
    finally:
        app_context.database.engine.dispose()


@sqlite_only
def test_released_database_opens(settings, schema_version):
    settings.home.mkdir()
    (settings.home / DATABASE_NAME).write_bytes(read_release_file(schema_version, DATABASE_NAME))
    assert_release_opens(settings, schema_version)


def test_released_backup_restores(settings, schema_version, tmp_path):
    backup_path = tmp_path / "backup"
    backup_path.write_bytes(read_release_file(schema_version, "backup"))
    restore_backup(settings, backup_path, lambda table_name: None)
    assert_release_opens(settings, schema_version)
