"""Leases, skipped candidates, and the names and deletion of queues."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.annotation import annotating
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.judging import lease_cards, submit_answer, upload_judgements


@pytest.fixture
def make_queue(api, make_list):
    list_id = make_list(relation="object")
    return lambda **settings: api.post(
        f"/lists/{list_id}/queues", json={"overlap": 0} | settings
    ).json()["id"]


def request_next(client, queue, **body):
    return client.post(f"/queues/{queue}/next", json=body).raise_for_status().json()


def get_rows(cards):
    return [card["row"] for card in cards]


def test_a_judgement_saved_while_leasing_waits_for_its_lock_is_seen(
    create_client, make_queue, monkeypatch
):
    queue, ann, bob = (
        make_queue(),
        create_client("annotator", "ann"),
        create_client("annotator", "bob"),
    )
    [card] = lease_cards(ann, queue, 1)
    lock_leases = annotating._lock_leases

    def answer_then_lock(candidate_list):
        submit_answer(ann, queue, card, "true")
        return lock_leases(candidate_list)

    monkeypatch.setattr(annotating, "_lock_leases", answer_then_lock)
    assert sorted(get_rows([card, *lease_cards(bob, queue)])) == list(range(6))


def test_six_annotators_in_two_queues_judge_each_candidate_once(
    api, create_client, app_context, make_list
):
    pairs = [(f"verb{i}", f"noun{j}") for i in range(6) for j in range(6)]
    load_corpus(app_context, "large", "".join(build_verb_object(*pair) for pair in pairs))
    list_id = make_list(corpus="large", relation="object")
    queues = [api.post(f"/lists/{list_id}/queues", json={"overlap": 0}).json()["id"] for _ in "ab"]

    def annotate_until_empty(client, queue):
        while cards := lease_cards(client, queue, 1):
            submit_answer(client, queue, cards[0], "true")

    with ThreadPoolExecutor(6) as executor:
        list(
            executor.map(
                annotate_until_empty,
                [create_client("annotator", name) for name in "abcdef"],
                queues * 3,
            )
        )
    history = api.get("/gold/g/judgements?limit=0").json()["items"]
    assert Counter((row["collocate"], row["node"]) for row in history) == Counter(pairs)


def test_leased_candidates_are_counted_separately_and_can_be_released(create_client, make_queue):
    queue, ann, bob = (
        make_queue(),
        create_client("annotator", "ann"),
        create_client("annotator", "bob"),
    )
    rows = get_rows(lease_cards(ann, queue))
    response = request_next(bob, queue)
    assert (response["items"], response["left"], response["leased"]) == ([], 0, 6)

    ann.delete(f"/queues/{queue}/leases").raise_for_status()
    assert get_rows(lease_cards(bob, queue, 2)) == rows[:2]
    assert request_next(ann, queue, count=0, have=rows)["lost"] == sorted(rows[:2])
    # The leases that ann still had are renewed by `have`.
    assert get_rows(lease_cards(bob, queue)) == rows[:2]


def test_an_undone_candidate_goes_to_no_other_annotator(create_client, make_queue):
    queue, ann = make_queue(), create_client("annotator", "ann")
    [card] = lease_cards(ann, queue, 1)
    body = {"row": card["row"], "judgement": submit_answer(ann, queue, card, "true")["id"]}
    assert ann.post(f"/queues/{queue}/undo", json=body).json()["action"] == "undo"
    assert sorted(get_rows([card, *lease_cards(create_client("annotator", "bob"), queue)])) == list(
        range(6)
    )


@pytest.mark.parametrize("kind", ["random", "pooled", "active"])
@sqlite_only
def test_a_skipped_candidate_returns_once_and_then_on_request(create_client, make_queue, kind):
    queue, ann = make_queue(kind=kind), create_client("annotator", "ann")
    [skipped] = lease_cards(ann, queue, 1)
    submit_answer(ann, queue, skipped, None)
    others = lease_cards(ann, queue)
    assert len(others) == 5
    for card in others:
        submit_answer(ann, queue, card, "false")
    assert lease_cards(ann, queue) == [skipped | {"skipped": True}]

    submit_answer(ann, queue, skipped, None)
    response = request_next(ann, queue)
    assert [response[key] for key in ("items", "judged", "left", "skipped")] == [[], 5, 0, 1]
    assert get_rows(request_next(ann, queue, skipped=True)["items"]) == [skipped["row"]]
    submit_answer(ann, queue, skipped, "true")
    assert request_next(ann, queue, skipped=True)["skipped"] == 0


def test_a_queue_is_renamed_and_deleted_without_losing_its_sample(api, create_client, make_queue):
    queue, ann = make_queue(name="pilot"), create_client("annotator", "ann")
    assert api.get("/lists/1/queues").json()[0]["name"] == "pilot"
    assert ann.patch(f"/queues/{queue}", json={"name": "x"}).status_code == 403
    api.patch(f"/queues/{queue}", json={"name": "round 1"}).raise_for_status()
    assert api.get("/lists/1/queues").json()[0]["name"] == "round 1"
    for card, label in zip(lease_cards(ann, queue), ["true", "false"] * 2, strict=False):
        submit_answer(ann, queue, card, label)

    assert ann.delete(f"/queues/{queue}").status_code == 403
    api.delete(f"/queues/{queue}").raise_for_status()
    assert api.get("/lists/1/queues").json() == []
    assert ann.post(f"/queues/{queue}/next").status_code == 404
    assert api.get("/lists/1/evaluation").json()["baseline"] == 0.5
    assert len(lease_cards(api, make_queue())) == 2


@sqlite_only
def test_a_skip_counts_where_a_more_general_label_applies(api, create_client, make_queue):
    upload_judgements(api, "node,collocate,label\ndecision,make,1\n")
    queue, ann = (
        make_queue(kind="ranking", measure="frequency", overlap=1),
        create_client("annotator"),
    )
    [card] = lease_cards(ann, queue, 1)
    submit_answer(ann, queue, card, None)
    response = request_next(ann, queue)
    assert (card["collocate"], response["skipped"]) == ("make", 1)
    assert response["items"][0]["collocate"] == "see"
