"""Entries keep their link to the corpus when its lemmas change."""

import pytest

from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.dictionaries.entry_helpers import (
    DICTIONARY_PATH,
    LATER_CONLLU,
    EntryEditorClient,
    assert_status,
    make_tick_request,
)
from tests.fixtures.app_context import build_site_url, sqlite_only


def correct_lemma(client, app_context, lemma, corrected):
    body = {"lemma": lemma, "corrected": corrected}
    response = client.post("/corpora/news/corrections", json=body)
    assert response.is_success, response.text
    run_jobs(app_context)


def list_headwords(client):
    return [
        (item["headword"], item["pos"])
        for item in assert_status(client.get(f"{DICTIONARY_PATH}/entries"))["items"]
    ]


def test_an_entry_follows_corrections_of_its_collocate_and_headword(
    drafted_editor, ann, app_context
):
    forms, part_id = drafted_editor.forms, drafted_editor["reach a decision"]["id"]
    correct_lemma(ann, app_context, "reach", "attain")
    correct_lemma(ann, app_context, "decision", "ruling")

    examples = assert_status(ann.get(f"{drafted_editor.path}/parts/{part_id}/examples"))
    assert (
        examples["total"] == assert_status(ann.get(build_site_url(examples["lines"])))["total"] == 4
    )
    drafted_editor.post_action("/draft", 409)
    assert assert_status(ann.get(f"{drafted_editor.path}/novelties"))["items"] == []
    ticked = assert_status(
        ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("attain", node="ruling"))
    )
    assert (ticked["entry"], ticked["part"]) == (1, part_id)
    assert (
        ticked
        in assert_status(ann.get(f"{DICTIONARY_PATH}/ticks", params={"node": "ruling"}))["items"]
    )
    assert "sketch?node=ruling" in ann.get(build_site_url(drafted_editor.path)).text

    added = assert_status(
        ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["ruling", "decision"]})
    )
    assert (added["added"], added["absent"]) == (0, [])
    assert "ruling" not in [
        item["word"] for item in assert_status(ann.get(f"{DICTIONARY_PATH}/proposals"))["items"]
    ]
    drafted_editor.reload_entry()
    assert (drafted_editor.forms, list_headwords(ann)) == (forms, [("decision", "NOUN")])

    drafted_editor.post_part_action(part_id, "untick")
    assert (
        assert_status(
            ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("attain", node="ruling"))
        )["part"]
        == part_id
    )


@sqlite_only
def test_a_correction_neither_adds_nor_hides_a_suggestion(ann, app_context):
    editor = EntryEditorClient(
        ann,
        assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))[
            "entry"
        ],
    )
    editor.update_part("entry", status="finished")
    load_corpus(app_context, "news", {"later.conllu": LATER_CONLLU})
    correct_lemma(ann, app_context, "make", "take")
    correct_lemma(ann, app_context, "decision", "ruling")
    [item] = assert_status(ann.get(f"{DICTIONARY_PATH}/novelties"))["items"]
    assert (item["lemma"], [collocation["collocate"] for collocation in item["collocations"]]) == (
        "ruling",
        ["overturn"],
    )


@sqlite_only
def test_a_tick_selects_among_entries_that_a_correction_has_merged(ann, app_context):
    assert_status(
        ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["apple", "bird", "decision"]})
    )
    correct_lemma(ann, app_context, "bird", "decision")
    assert (
        assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))[
            "entry"
        ]
        == 3
    )
    assert (
        assert_status(
            ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach", entry=2))
        )["entry"]
        == 2
    )
    assert_status(
        ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach", entry=1)), 404
    )


@sqlite_only
@pytest.mark.parametrize("typed", ["tea", "Tea", "Tea, noun"])
@pytest.mark.parametrize("action", ["tick", "draft", "list"])
def test_a_headword_listed_before_the_corpus_had_it_keeps_one_entry(
    ann, app_context, typed, action
):
    assert assert_status(ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": [typed]}))[
        "absent"
    ]
    load_corpus(app_context, "news", {"later.conllu": build_verb_object("drink", "tea", 30)})
    match action:
        case "tick":
            assert (
                assert_status(
                    ann.post(
                        f"{DICTIONARY_PATH}/ticks", json=make_tick_request("drink", node="tea")
                    )
                )["entry"]
                == 1
            )
        case "draft":
            EntryEditorClient(ann).post_action("/draft")
        case "list":
            assert (
                assert_status(
                    ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["tea"]})
                )["added"]
                == 0
            )
    assert list_headwords(ann) == [(typed[:3], "NOUN")]
    ticks = assert_status(ann.get(f"{DICTIONARY_PATH}/ticks", params={"node": "tea"}))
    assert ticks["total"] == (action != "list")
