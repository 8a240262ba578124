"""Tables that need a corpus scan are computed once, with 202 progress responses on request."""

import shutil
import threading
import time

import pytest

from app.admin import warmup
from app.core.app_context import AppContext
from app.index import derived_tables, surface_forms
from app.runtime.errors import InvalidInputError
from app.web.application import create_application
from tests.fixtures.app_context import create_api_client, sqlite_only
from tests.polling import wait_until
from tests.speeches import block_word_counting, load_speeches

pytestmark = sqlite_only
CORPUS_PATH = "/corpora/speeches"
ASYNC_HEADERS = {"prefer": "respond-async"}


@pytest.fixture
def large_corpus(app_context, monkeypatch):
    """The corpus `speeches`, with the size threshold for a large corpus lowered to 0."""
    monkeypatch.setattr(derived_tables, "MIN_LARGE_CORPUS_TOKENS", 0)
    load_speeches(app_context)


def poll_until_complete(api, path):
    """Request `path` until the status is no longer 202, and return that response."""
    return wait_until(
        lambda: api.get(path, headers=ASYNC_HEADERS), lambda response: response.status_code != 202
    )


def list_cache_directories(app_context, pattern):
    """Return the directories in the index cache that match the glob `pattern`."""
    return [path for path in (app_context.settings.home / "index").glob(pattern) if path.is_dir()]


def test_progress_is_opt_in_and_concurrent_requests_share_one_computation(
    large_corpus, api, monkeypatch
):
    resume_event, call_semaphore = block_word_counting(monkeypatch)
    first_response = api.get(f"{CORPUS_PATH}/words", headers=ASYNC_HEADERS)
    assert (first_response.status_code, first_response.headers["preference-applied"]) == (
        202,
        "respond-async",
    )
    assert call_semaphore.acquire(timeout=60)
    second_progress = api.get(f"{CORPUS_PATH}/words?limit=3", headers=ASYNC_HEADERS).json()
    assert second_progress == {"stage": "Counting the words", "progress": 0.4}
    assert api.get(f"{CORPUS_PATH}/headwords?node=de", headers=ASYNC_HEADERS).status_code == 200

    threading.Timer(0.3, resume_event.set).start()
    blocking_response = api.get(f"{CORPUS_PATH}/words", headers={"accept": "text/html"})
    assert blocking_response.status_code == 200 and blocking_response.json()["total"] > 5
    assert poll_until_complete(api, f"{CORPUS_PATH}/words").json() == blocking_response.json()
    assert not call_semaphore.acquire(blocking=False)


def test_a_failure_is_reported_to_a_polling_client(large_corpus, api, monkeypatch):
    def raise_after_delay(*_):
        time.sleep(0.2)
        raise InvalidInputError("Too many words.")

    monkeypatch.setattr(surface_forms, "count_word_frequencies", raise_after_delay)
    response = poll_until_complete(api, f"{CORPUS_PATH}/words")
    assert (response.status_code, response.json()) == (422, {"detail": "Too many words."})


def test_subcorpus_counts_from_a_subprocess_equal_in_process_counts(app_context, api, monkeypatch):
    load_speeches(app_context)
    path = f"{CORPUS_PATH}/key-collocations?subcorpus=party=Left&min_frequency=1"
    expected = api.get(path).json()
    for directory in list_cache_directories(app_context, "*.list-*"):
        (directory / "f.int32").write_bytes(b"")
    monkeypatch.setattr(derived_tables, "MIN_LARGE_CORPUS_TOKENS", 0)
    restarted_context = AppContext(app_context.settings)
    restarted_client = create_api_client(
        create_application(restarted_context), restarted_context, "reader"
    )
    assert restarted_client.get(path, headers=ASYNC_HEADERS).status_code == 202
    assert expected["items"] and poll_until_complete(restarted_client, path).json() == expected


def test_a_subprocess_rebuilds_a_missing_index_and_reports_progress(large_corpus, api, app_context):
    path = f"{CORPUS_PATH}/collocates?node=decision"
    expected = api.get(path).json()
    shutil.rmtree(app_context.settings.home / "index")
    restarted_context = AppContext(app_context.settings)
    restarted_client = create_api_client(
        create_application(restarted_context), restarted_context, "reader"
    )
    assert restarted_client.get(path, headers=ASYNC_HEADERS).json()["stage"] == "Building the index"
    assert expected["items"] and poll_until_complete(restarted_client, path).json() == expected


def test_only_the_most_recent_lists_stay_cached(app_context, api, monkeypatch):
    monkeypatch.setattr(derived_tables, "MAX_CACHED_LISTS", 3)
    load_speeches(app_context)
    lists = [
        api.get(f"{CORPUS_PATH}/ngrams?min_frequency={min_frequency}").json()
        for min_frequency in range(1, 6)
    ]
    assert len(list_cache_directories(app_context, "*.list-*")) == 3
    assert api.get(f"{CORPUS_PATH}/ngrams?min_frequency=1").json() == lists[0]


def test_a_new_revision_is_warmed_up_and_old_cached_tables_are_deleted(app_context, monkeypatch):
    monkeypatch.setattr(warmup, "MIN_LARGE_CORPUS_TOKENS", 0)
    seen_revisions, lexicon_directories = set(), set()
    for names in ("a", "bc"):
        load_speeches(app_context, names=names)
        warmup.warm_new_revisions(app_context, seen_revisions)
        (lexicon,) = list_cache_directories(app_context, "*.lexicon-*")
        lexicon_directories.add(lexicon)
    assert len(lexicon_directories) == 2
