"""Access to data derived from a members-only corpus, before and after the corpus is deleted."""

import pytest

from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

NEW_LIST = {"name": "objects", "corpus": "letters", "relation": "object", "min_frequency": 1}
PAIR = {
    "node": "decision",
    "node_pos": "NOUN",
    "collocate": "make",
    "collocate_pos": "VERB",
    "relation": "object",
    "node_slot": "dependent",
}


@pytest.fixture
def member(app_context, api, create_client):
    load_corpus(app_context, "letters", build_verb_object("make", "decision", 3))
    client = create_client("lexicographer", "ann")
    api.put("/corpora/letters/access", json={"audience": "members", "members": ["ann"]})
    return client


def delete_corpus(app_context, api):
    api.delete("/corpora/letters").raise_for_status()
    run_jobs(app_context)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_notes_on_a_restricted_corpus_stay_hidden_in_a_team_gold_standard(
    app_context, api, create_client, member, is_deleted
):
    non_member = create_client("lexicographer", "ben")
    api.post("/gold", json={"name": "team"}).raise_for_status()
    member.post("/lists", json=NEW_LIST | {"gold": "team"}).raise_for_status()
    run_jobs(app_context)
    if is_deleted:
        delete_corpus(app_context, api)

    def assert_only_members_see_note(*paths):
        for path in paths:
            assert "quoted text" in member.get(path).text, path
            response = non_member.get(path)
            assert "decision" in response.text, path
            assert "quoted text" not in response.text, path
            assert "letters" not in response.text, path

    judgement = PAIR | {"accepted": True, "note": "quoted text"}
    member.post("/lists/1/judgements", json=judgement).raise_for_status()
    assert_only_members_see_note(
        "/gold/team/judgements", "/gold/team/verdicts", "/gold/team/verdicts?format=csv"
    )
    api.post("/lists/1/judgements", json=PAIR | {"accepted": False}).raise_for_status()
    assert_only_members_see_note("/gold/team/agreement", build_site_url("/gold/team/agreement"))


def test_members_keep_their_work_and_an_admin_admits_others(
    app_context, api, create_client, member
):
    non_member = create_client("reader", "ben")
    member.post("/lists", json=NEW_LIST).raise_for_status()
    run_jobs(app_context)
    member.post("/lists/1/queues", json={}).raise_for_status()
    member.post("/dictionaries", json={"name": "words", "corpus": "letters"}).raise_for_status()
    delete_corpus(app_context, api)
    paths = ["/lists/1", "/lists/1/candidates", "/gold/letters", "/dictionaries/words"]
    assert [member.get(path).status_code for path in paths] == [200] * 4
    assert member.post("/queues/1/next").status_code == 200
    assert [non_member.get(path).status_code for path in paths] == [404] * 4
    access = api.get("/gold/letters/access").json()
    assert (access["audience"], access["members"]) == ("members", ["ann"])

    change = {"audience": "members", "members": ["ann", "ben"]}
    assert member.put("/gold/letters/access", json=change).status_code == 409
    assert member.put("/gold/letters/access", json={"audience": "team"}).status_code == 409
    assert api.put("/gold/letters/access", json=change).json()["members"] == ["ann", "ben"]
    assert [non_member.get(path).status_code for path in paths] == [200] * 4

    (name,) = api.get("/deleted-corpora").json()
    assert api.put(f"/corpora/{name}/access", json={"audience": "public"}).status_code == 422
    api.put(f"/corpora/{name}/access", json={"audience": "members", "members": ["ann"]})
    assert [non_member.get(path).status_code for path in paths] == [404] * 4
    assert api.put("/gold/letters/access", json={"audience": "team"}).json()["audience"] == "team"
    assert [non_member.get(path).status_code for path in paths] == [200] * 4
    assert api.get("/deleted-corpora").json() == []


@sqlite_only
def test_a_gold_standard_names_the_corpus_that_restricts_it(api, create_client, member):
    create_client("reader", "ben")
    member.post("/corpora/letters/judgements", json=PAIR | {"accepted": True}).raise_for_status()
    assert api.get("/gold/letters/access").json()["closed_by"] == "letters"
    page = api.get(build_site_url("/gold/letters/access")).text
    assert "All members of letters" in page
    assert "Everyone" not in page
    response = api.put("/gold/letters/access", json={"audience": "members", "members": ["ben"]})
    assert "first give ben access to that corpus" in response.json()["detail"]
