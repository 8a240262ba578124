import random
from concurrent.futures import ThreadPoolExecutor

from tests.dictionaries.entry_helpers import (
    DICTIONARY_PATH,
    EntryEditorClient,
    assert_status,
    make_tick_request,
)
from tests.fixtures.app_context import sqlite_only

REACH, FINAL = "reach a decision", "final decision"


def get_outline(entry):
    """Return the collocates of `entry`, nested by sense and group."""
    return [
        [
            [collocation["collocate"] for collocation in group["collocations"]]
            for section in sense["sections"]
            for group in section["groups"]
        ]
        for sense in entry["senses"]
    ]


def test_parts_move_between_groups_and_senses(drafted_editor):
    first = drafted_editor.entry["senses"][0]
    second = drafted_editor.post_action("/senses", indicator="verdict")["senses"][1]
    verbs, reach = first["sections"][0], drafted_editor[REACH]["id"]
    drafted_editor.post_part_action(reach, "move", to=verbs["id"], before=verbs["groups"][0]["id"])
    assert get_outline(drafted_editor.entry) == [[["reach"], ["make"], ["final"]], []]
    drafted_editor.post_part_action(reach, "move", to=verbs["groups"][0]["id"])
    assert get_outline(drafted_editor.entry) == [[["make", "reach"], ["final"]], []]
    drafted_editor.post_part_action(drafted_editor[FINAL]["id"], "move", to=second["id"])
    drafted_editor.post_part_action(second["id"], "move", to="entry", before=first["id"])
    assert get_outline(drafted_editor.entry) == [[["final"]], [["make", "reach"]]]
    assert (
        drafted_editor.entry["senses"][0]["sections"][0]["heading"]
        == first["sections"][1]["heading"]
    )

    drafted_editor.post_part_action(first["id"], "move", 422, to=reach)
    drafted_editor.post_part_action("entry", "move", 422, to=first["id"])
    drafted_editor.remove_part(second["id"])
    assert "needs one sense" in drafted_editor.remove_part(first["id"], 422)["detail"]


@sqlite_only
def test_words_labels_and_examples_are_edited(drafted_editor):
    make = next(drafted_editor[form] for form in drafted_editor.forms if form.startswith("make"))
    drafted_editor.update_part(
        make["id"], form="make", labels=["formal", " formal", "", "law"], note="a note"
    )
    assert drafted_editor["make"]["labels"] == ["formal", "law"]
    assert drafted_editor.update_part(make["id"], note="") and drafted_editor["make"]["note"] == ""
    assert "cannot be empty" in drafted_editor.update_part(make["id"], 422, form=" ")["detail"]
    assert "has no heading" in drafted_editor.update_part(make["id"], 422, heading="x")["detail"]

    alternatives = assert_status(
        drafted_editor.client.get(f"{drafted_editor.path}/parts/{make['id']}/examples")
    )
    assert (alternatives["total"], len(alternatives["items"])) == (5, 3)
    assert (
        assert_status(drafted_editor.client.get(alternatives["lines"].removeprefix("/api/v1")))[
            "total"
        ]
        == 5
    )
    selected_example = alternatives["items"][-1]
    example_location = {name: selected_example["source"][name] for name in ("revision", "position")}
    drafted_editor.post_action(f"/parts/{make['id']}/examples", **example_location)
    drafted_editor.post_action(
        f"/parts/{make['id']}/examples", 422, **example_location | {"position": 0}
    )
    added = drafted_editor["make"]["examples"][2]
    assert added["text"] == selected_example["text"]

    drafted_editor.update_part(added["id"], text="😀 It makes this decision!")
    adapted = drafted_editor["make"]["examples"][2]
    words = [adapted["text"][mark["start"] : mark["end"]] for mark in adapted["marks"]]
    assert (words, adapted["adapted"]) == (["makes", "decision"], True)
    assert adapted["source"] == selected_example["source"]

    drafted_editor.post_action(
        "/collocations", to=drafted_editor.entry["senses"][0]["id"], form="snap decision"
    )
    assert drafted_editor["snap decision"]["evidence"] is None


def test_conflicting_edits_by_two_users_are_rejected(drafted_editor, create_client):
    ann, bob = drafted_editor, EntryEditorClient(create_client("lexicographer", "bob"))
    reach, final = ann[REACH]["id"], ann[FINAL]["id"]
    ann.update_part(reach, note="Ann's")
    assert "ann has changed this" in bob.update_part(reach, 409, note="Bob's")["detail"]
    bob.remove_part(reach, 409)
    bob.remove_part(bob.entry["senses"][0]["sections"][0]["id"], 409)
    bob.post_action("/restore", 409, version=1, to=0)
    assert_status(bob.client.delete(bob.path, params={"version": 1}), 409)

    bob.update_part(reach, labels=["formal"])
    assert (bob[REACH]["note"], bob[REACH]["labels"]) == ("Ann's", ["formal"])
    bob.remove_part(final)
    assert "bob has changed this" in ann.update_part(final, 409, note="late")["detail"]
    assert_status(bob.client.delete(bob.path, params={"version": bob.entry["version"]}), 204)


def test_one_concurrent_update_and_all_concurrent_ticks_succeed(ann, create_client):
    clients = [create_client("lexicographer", f"user{index}") for index in range(3)]
    with ThreadPoolExecutor(3) as executor:
        ticks = zip(clients, ["make", "reach", "see"], strict=True)
        for response in executor.map(
            lambda tick: tick[0].post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request(tick[1])),
            ticks,
        ):
            assert_status(response)
        editor = EntryEditorClient(ann, response.json()["entry"])
        assert len(editor.forms) == 3

        def update_note(index):
            return clients[index].patch(editor.path, json={"version": 3, "note": str(index)})

        statuses = [response.status_code for response in executor.map(update_note, range(3))]
    assert sorted(statuses) == [200, 409, 409]
    assert editor.reload_entry()["note"] == str(statuses.index(200))


def test_undo_reverts_only_the_user_s_own_change(drafted_editor, create_client):
    ann, bob = drafted_editor, EntryEditorClient(create_client("lexicographer", "bob"))
    ann.remove_part(ann[FINAL]["id"])
    bob.update_part(bob[REACH]["id"], note="Bob's")
    ann.post_action("/undo")
    assert FINAL in ann.forms and ann[REACH]["note"] == "Bob's"
    assert "someone has changed that part" in ann.post_action("/undo", 409)["detail"]
    ann.post_action("/redo")
    assert FINAL not in ann.forms
    ann.post_action("/redo", 409)
    changes = assert_status(ann.client.get(f"{ann.path}/history"))["items"]
    assert [(change["author"], change["summary"]) for change in changes[:3]] == [
        ("ann", "Redid: Removed “final decision”"),
        ("ann", "Undid: Removed “final decision”"),
        ("bob", "Set the note of “reach a decision” to “Bob's”"),
    ]


@sqlite_only
def test_any_run_of_edits_is_undone_redone_and_restored_exactly(drafted_editor):
    def get_content(entry):
        return {name: entry[name] for name in ("senses", "note", "automatic")}

    generator, states = random.Random(7), {1: get_content(drafted_editor.entry)}
    while len(states) < 25:
        senses = drafted_editor.entry["senses"]
        sections = [section for sense in senses for section in sense["sections"]]
        groups = [group for section in sections for group in section["groups"]]
        part = drafted_editor[generator.choice(drafted_editor.forms)]["id"]
        match generator.randrange(6):
            case 0:
                drafted_editor.post_action("/senses")
            case 1:
                drafted_editor.post_action(
                    "/collocations", to=generator.choice(senses)["id"], form=str(len(states))
                )
            case 2 if len(drafted_editor.forms) > 1:
                drafted_editor.remove_part(part)
            case 3:
                drafted_editor.update_part(part, note=str(generator.random()))
            case _:
                drafted_editor.post_part_action(
                    part, "move", to=generator.choice(senses + sections + groups)["id"]
                )
        states[drafted_editor.entry["version"]] = get_content(drafted_editor.entry)
    for version in range(24, 0, -1):
        assert get_content(drafted_editor.post_action("/undo")) == states[version]
    for version in range(2, 26):
        assert get_content(drafted_editor.post_action("/redo")) == states[version]
    assert (
        get_content(
            assert_status(drafted_editor.client.get(drafted_editor.path, params={"version": 9}))
        )
        == states[9]
    )
    assert (
        get_content(
            drafted_editor.post_action("/restore", version=drafted_editor.entry["version"], to=9)
        )
        == states[9]
    )
    assert get_content(drafted_editor.post_action("/undo")) == states[25]
