"""Users who may not export a corpus cannot read all of it through its views."""

from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from app.corpora import search_limits
from app.db.accounts import TextQuota
from app.db.base import get_utc_now
from tests.cookie_clients import create_anonymous_client
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only

CORPUS_URL = "http://testserver/api/v1/corpora/news"
SENTENCE_COUNT = 1_200


@pytest.fixture
def visitor(app_context, application, api):
    sentences = (build_verb_object("make", f"noun{index}") for index in range(SENTENCE_COUNT))
    load_corpus(app_context, "news", "".join(sentences))
    api.put("/corpora/news/access", json={"audience": "public"})
    return create_anonymous_client(application)


@sqlite_only
def test_rows_are_capped_by_role_and_counts_are_not(visitor, create_client):
    clients = {
        visitor: 120,
        create_client("reader"): 1_000,
        create_client("lexicographer"): SENTENCE_COUNT,
    }
    for client, expected_count in clients.items():
        for view in (
            "concordance?query=<s/>",
            "concordance/frequencies?query=<s/>&by=word",
            "ngrams?n=4&min_frequency=1",
        ):
            result = client.get(f"{CORPUS_URL}/{view}&limit=0").json()
            assert (result["total"], len(result["items"])) == (SENTENCE_COUNT, expected_count), view
            assert bool(result["limit_note"]) == (expected_count < SENTENCE_COUNT)
            tail = client.get(f"{CORPUS_URL}/{view}&offset={expected_count - 5}&limit=50").json()
            assert len(tail["items"]) == 5
            csv_text = client.get(f"{CORPUS_URL}/{view}&limit=0&format=csv").text
            assert len(csv_text.splitlines()) == expected_count + 1
            assert ("Only the first" in csv_text) == (expected_count < SENTENCE_COUNT)
    assert visitor.get(f"{CORPUS_URL}/concordance?query=<s/>&offset=500").json()["items"] == []
    page = visitor.get("/corpora/news/concordance?query=<s/>&offset=100").text
    assert "Only the first 120 of 1,200" in page
    assert 'rel="next"' not in page


@sqlite_only
def test_long_hits_and_context_are_truncated(visitor, app_context, api):
    def count_nouns(client, view):
        response = client.get(f"{CORPUS_URL}/{view}")
        assert response.is_success, response.text
        (line,) = response.json()["items"]
        return (line["node"] + line["right"]).count("noun")

    long_sentence = "nouns list NOUN 0 root\n" + "nouns list NOUN 1 conj\n" * 299
    load_corpus(app_context, "news", {"long.conllu": build_conllu(long_sentence)})
    search = 'query=<s/> containing "nouns"'
    assert count_nouns(api, f"concordance?{search}") == 300
    assert count_nouns(visitor, f"concordance?{search}") == 140
    assert visitor.get(f"{CORPUS_URL}/concordance/frequencies?{search}").status_code == 403
    view = "context?position=3000&sentences=50"
    assert api.get(f"{CORPUS_URL}/{view}").json()["after"].count("noun") == 50
    assert visitor.get(f"{CORPUS_URL}/{view}").json()["after"].count("noun") == 20


def test_the_quota_is_shared_by_views_and_renewed(
    visitor, application, app_context, api, monkeypatch
):
    limits = replace(search_limits.VISITOR_LIMITS, characters_per_window=10_000)
    monkeypatch.setattr(search_limits, "VISITOR_LIMITS", limits)
    views = [
        "context?position=1",
        "concordance?query=noun1&limit=0&format=csv",
        "concordance/frequencies?query=noun1",
        "ngrams?n=3",
        "collocation?node=noun1&collocate=make&relation=object&node_slot=dependent",
    ]

    def get_statuses(client):
        return [client.get(f"{CORPUS_URL}/{view}").status_code for view in views]

    assert get_statuses(create_anonymous_client(application, "2001:db8::1")) == [200] * 5
    assert (
        get_statuses(same_network := create_anonymous_client(application, "2001:db8::2"))
        == [429] * 5
    )
    assert 3_400 < int(same_network.get(f"{CORPUS_URL}/{views[0]}").headers["retry-after"]) <= 3_600
    assert same_network.get(f"{CORPUS_URL}/collocates?node=make").status_code == 200
    assert get_statuses(visitor) == get_statuses(api) == [200] * 5
    with app_context.database.write() as session:
        session.execute(
            sa.update(TextQuota).values(created_at=get_utc_now() - timedelta(minutes=61))
        )
    assert get_statuses(same_network) == [200] * 5
