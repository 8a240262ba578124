"""Undo, redo and restore never lose, hide or duplicate another editor's work."""

import random
from collections import Counter

import pytest

from tests.dictionaries.entry_helpers import (
    DICTIONARY_PATH,
    EntryEditorClient,
    assert_status,
    make_tick_request,
)
from tests.fixtures.app_context import sqlite_only

REACH, FINAL = "reach a decision", "final decision"
CHILD_FIELDS = ("senses", "sections", "groups", "collocations", "examples")


@pytest.fixture
def editors(drafted_editor, create_client):
    return drafted_editor, EntryEditorClient(create_client("lexicographer", "bob"))


def assert_refused(editor, direction):
    expected = editor.reload_entry()
    assert "someone has changed that part" in editor.post_action(f"/{direction}", 409)["detail"]
    assert editor.reload_entry() == expected


@pytest.mark.parametrize("removed_index", [0, 1])
def test_undo_of_a_move_is_refused_after_either_sense_is_removed(editors, removed_index):
    ann, bob = editors
    senses = ann.post_action("/senses")["senses"]
    ann.post_part_action(ann[REACH]["id"], "move", to=senses[1]["id"])
    bob.reload_entry()
    bob.update_part(bob[REACH]["id"], note="Bob's")
    bob.remove_part(senses[removed_index]["id"])
    assert_refused(ann, "undo")
    bob.post_action("/undo")
    ann.post_action("/undo")
    assert (ann.entry["senses"][1]["sections"], ann[REACH]["note"]) == ([], "Bob's")


@sqlite_only
@pytest.mark.parametrize("direction", ["undo", "redo"])
def test_a_reversal_does_not_remove_a_collocation_with_a_later_note(editors, direction):
    ann, bob = editors
    ann.remove_part(ann[REACH]["id"])
    if direction == "undo":
        assert_status(ann.client.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
    else:
        ann.post_action("/undo")
    bob.reload_entry()
    bob.update_part(bob[REACH]["id"], note="Bob's")
    assert_refused(ann, direction)


@sqlite_only
def test_redo_does_not_duplicate_a_later_tick_and_undo_leaves_one_sense(editors):
    ann, bob = editors
    ann.post_action("/undo")
    assert_status(bob.client.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
    assert_refused(ann, "redo")
    ann.post_action("/senses")
    bob.remove_part(bob.reload_entry()["senses"][0]["id"])
    assert_refused(ann, "undo")


def test_restore_keeps_status_and_assignee_and_a_deleted_part_can_be_restored(editors):
    ann, bob = editors
    sense_id = bob.post_action("/senses", indicator="verdict")["senses"][1]["id"]
    for _ in range(2):
        bob.post_action("/collocations", to=sense_id, form="snap decision")
    expected = bob.update_part("entry", status="in review", assignee="bob")
    assert (expected["version"], len(expected["senses"][1]["sections"][0]["groups"])) == (4, 1)

    restored = ann.post_action("/restore", version=ann.reload_entry()["version"], to=1)
    assert (restored["status"], restored["assignee"]) == ("in review", "bob")
    assert len(restored["senses"]) == 1
    assert "Restored version 1" in bob.update_part(sense_id, 409, note="late")["detail"]
    assert bob.post_action(f"/parts/{sense_id}/restore")["senses"] == expected["senses"]
    bob.post_action("/parts/99-0/restore", 404)


def flatten_parts(part):
    """The visible parts by id."""
    children = (child for name in CHILD_FIELDS for child in part.get(name, []))
    descendants = {key: value for child in children for key, value in flatten_parts(child).items()}
    return {"entry" if "senses" in part else part["id"]: part} | descendants


def list_texts(entry):
    """Every visible text that an editor has typed. Each is unique and starts with its author."""
    parts = flatten_parts(entry).values()
    values = (part.get(name) for part in parts for name in ("note", "label", "form", "indicator"))
    return [value for value in values if value and value.startswith(("ann:", "bob:"))]


def list_group_labels(entry):
    """A group is hidden with its last collocation, so a reversal may hide an earlier label."""
    return {part["label"] for part in flatten_parts(entry).values() if "label" in part}


def apply_random_edit(generator, editor, text):
    parts = flatten_parts(editor.entry)
    senses, sections, groups, collocations = (
        [part_id for part_id, part in parts.items() if name in part] for name in CHILD_FIELDS[1:]
    )
    match generator.choice(["sense", "type", "tick", "note", "note", "label", "move", "remove"]):
        case "sense":
            editor.post_action("/senses", indicator=text)
        case "type":
            editor.post_action("/collocations", to=generator.choice(senses), form=text)
        case "note":
            editor.update_part(generator.choice(collocations or senses), note=text)
        case "label" if groups:
            editor.update_part(generator.choice(groups), label=text)
        case "move" if collocations:
            target_id = generator.choice(senses * 2 + sections + groups)
            editor.post_part_action(generator.choice(collocations), "move", to=target_id)
        case "remove" if collocations:
            editor.remove_part(generator.choice(collocations + groups + senses * (len(senses) > 1)))
        case _:
            assert_status(
                editor.client.post(
                    f"{DICTIONARY_PATH}/ticks",
                    json=make_tick_request(generator.choice(["make", "reach"])),
                )
            )


@sqlite_only
@pytest.mark.parametrize("seed", range(3))
def test_random_reversals_keep_the_other_editor_s_later_work(editors, seed):
    generator, outcomes = random.Random(seed), Counter()
    initial = assert_status(editors[0].client.get(editors[0].path, params={"version": 0}))
    versions = {0: initial, 1: editors[0].entry}
    for step in range(150):
        name, editor = generator.choice(list(zip(("ann", "bob"), editors, strict=True)))
        before = editor.entry = versions[max(versions)]
        action = generator.choices(["edit", "undo", "redo", "restore"], [8, 6, 4, 1])[0]
        if action == "edit":
            apply_random_edit(generator, editor, f"{name}:{step}")
        elif action == "restore":
            version = generator.choice(list(versions))
            restored = editor.post_action("/restore", version=before["version"], to=version)
            assert restored["senses"] == versions[version]["senses"]
            if restored != before:
                versions[restored["version"]] = restored
                assert editor.post_action("/undo")["senses"] == before["senses"]
        elif change := assert_status(editor.client.get(f"{editor.path}/history"))[action]:
            status = editor.client.post(f"{editor.path}/{action}").status_code
            outcomes[status] += 1
            after = editor.reload_entry()
            if status == 409:
                assert after == before
                assert change["version"] < before["version"]
                continue
            # A text may go only if the reversed change itself made it appear.
            base, parent = versions[change["version"]], versions[change["version"] - 1]
            assert set(list_texts(before)) - set(list_texts(after)) <= (
                set(list_texts(base)) - set(list_texts(parent)) | list_group_labels(base)
            )
            if before["senses"] == base["senses"]:
                assert after["senses"] == parent["senses"]
        after = editor.reload_entry()
        versions[after["version"]] = after
        collocates = [part.get("collocate") for part in flatten_parts(after).values()]
        assert after["senses"]
        assert max(Counter(filter(None, collocates)).values(), default=1) == 1
    assert outcomes.keys() == {200, 409}
