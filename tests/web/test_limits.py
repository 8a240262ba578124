import threading

import pytest

from app.core.app_context import AppContext
from app.corpora import catalog
from app.runtime.settings import Settings
from app.web import limits
from app.web.application import create_application
from tests.cookie_clients import create_anonymous_client
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import build_site_url, create_api_client


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path, database_url=None, max_upload_gb=0.001)


def test_a_large_body_is_rejected_with_or_without_content_length(api, application, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 100_000)
    body = b'{"label": "a"' + b" " * 100_000 + b"}"
    for content, content_type in [
        (body, "application/json"),
        (iter([body]), "application/json"),
        (body, "multipart/form-data; boundary=b"),
    ]:
        response = api.post("/tokens", content=content, headers={"content-type": content_type})
        assert (response.status_code, "limit of 0.1 MB" in response.text) == (413, True)
    response = create_anonymous_client(application).post(
        "/sign-in", data={"name": "a" * 70_000, "password": "b"}
    )
    assert (response.status_code, "limit of 64 kB" in response.text) == (413, True)


def test_uploads_have_a_limit_of_their_own(api, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 100_000)

    def upload_file(byte_count):
        files = {"files": ("a.txt", b"a " * (byte_count // 2))}
        return api.post("/corpora/news/imports", data={"language": "en"}, files=files)

    assert "limit of 0.001 GB" in upload_file(1_100_000).json()["detail"]
    assert api.get("/jobs").json()["items"] == []
    assert upload_file(900_000).status_code == 202


def test_page_rows_are_capped_while_the_api_returns_all_rows(api, app_context, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGE_ROWS", 3)
    load_corpus(app_context, "news", build_verb_object("make", "decision", 5))
    url_prefix = "/corpora/news/concordance?query=decision&limit="
    for limit in ("0", "0.0", "4"):
        assert "1–3 of 5" in api.get(build_site_url(url_prefix + limit)).text
    assert api.get(build_site_url(url_prefix + "many")).status_code == 422
    assert len(api.get(url_prefix + "0").json()["items"]) == 5


def test_a_query_timeout_returns_503_and_names_the_limit(settings, monkeypatch):
    app_context = AppContext(settings.model_copy(update={"max_query_seconds": 0.05}))
    api, original_list_corpora = (
        create_api_client(create_application(app_context), app_context, "reader"),
        catalog.list_corpora,
    )

    def list_corpora_slowly(*arguments):
        threading.Event().wait(0.5)
        return original_list_corpora(*arguments)

    monkeypatch.setattr(catalog, "list_corpora", list_corpora_slowly)
    response = api.get("/corpora")
    assert response.status_code == 503
    assert response.json()["detail"].startswith("This took longer than the limit of 0.05 seconds.")
