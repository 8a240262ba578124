import json

import pytest
from playwright.sync_api import expect

from tests.browser.editor import (
    FINAL,
    REACH,
    draft_decision_entry,
    get_drag_handle,
    read_citation_forms,
    wait_until_saved,
)
from tests.corpus_builders import load_corpus
from tests.dictionaries.entry_helpers import BASE_CONLLU
from tests.fixtures.app_context import sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def news_context(app_context):
    """An `AppContext` with the corpus `news`."""
    load_corpus(app_context, "news", BASE_CONLLU)
    return app_context


@pytest.fixture
def drafted_entry_url(news_context):
    return draft_decision_entry(news_context)


def drag_element(page, source, target, height_fraction=0.5):
    """Drag `source` and drop it at `height_fraction` of the height of `target`, from its top."""
    source.hover()
    page.mouse.down()
    box = target.bounding_box()
    page.mouse.move(box["x"] + 60, box["y"] + box["height"] * height_fraction, steps=3)
    page.mouse.up()


def test_the_entry_for_decision_is_written_from_sketch_to_export(open_page, news_context):
    page = open_page(news_context, "lexicographer")
    page.goto("/corpora/news/sketch?node=decision&pos=NOUN")
    for checkbox_name in ("Put make", f"Put {REACH}", "Put see", f"Put {FINAL}"):
        page.get_by_role("checkbox", name=checkbox_name).check()
    expect(page.get_by_role("link", name="Open the entry (4)")).to_be_visible()
    page.reload()
    expect(page.get_by_role("checkbox", name="Put see")).to_be_checked()
    page.get_by_role("checkbox", name="Put see").uncheck()
    page.get_by_role("link", name="Open the entry (3)").click()

    page.get_by_label("Definition of sense 1").fill("a choice & its result")
    page.get_by_label("Citation form").first.fill("make a decision")
    page.keyboard.press("Escape")
    page.keyboard.press("d")
    expect(page.get_by_label("Labels", exact=True)).to_be_focused()
    page.keyboard.type("common, x")
    page.get_by_role("button", name="Add this example").first.click()
    expect(page.locator("[data-kind=example]")).to_have_count(3)

    page.get_by_role("button", name="Add a sense").click()
    expect(page.get_by_label("Indicator of sense 2")).to_be_focused()
    page.keyboard.type("verdict")
    get_drag_handle(page, FINAL).press("2")
    expect(page.locator(".sense").nth(1).get_by_label("Citation form")).to_have_value(FINAL)
    page.get_by_label("Status").select_option("finished")

    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="DMLex JSON").click()
    [entry] = json.loads(download.value.path().read_bytes())["entries"]
    senses = entry["senses"]
    assert (entry["headword"], entry["partsOfSpeech"]) == ("decision", ["NOUN"])
    assert [sense.get("indicator") for sense in senses] == [
        None,
        "make a decision",
        REACH,
        "verdict",
        FINAL,
    ]
    assert senses[0]["definitions"] == [{"text": "a choice & its result"}]
    assert (senses[1]["labels"], len(senses[1]["examples"])) == (["common", "x"], 3)
    assert senses[2]["examples"][0]["sourceElaboration"].startswith("text.conllu")

    page.get_by_role("link", name="Printable page").click()
    expect(page.locator("article")).to_contain_text("We reach a decision")


def test_keyboard_and_mouse_reorder_collocations_and_undo_reverts(
    open_page, news_context, drafted_entry_url
):
    page = open_page(news_context, "lexicographer")
    page.goto(drafted_entry_url)
    page.get_by_label("Citation form").first.fill("make")
    row = page.locator(".phrase").filter(has=get_drag_handle(page, "make"))
    drag_element(page, get_drag_handle(page, REACH), row, 0.1)
    assert read_citation_forms(page) == [[REACH], ["make"], [FINAL]]
    drag_element(page, get_drag_handle(page, REACH), row, 0.6)
    assert read_citation_forms(page) == [["make", REACH], [FINAL]]

    page.keyboard.press("Alt+ArrowUp")
    page.keyboard.press("Alt+ArrowUp")
    assert read_citation_forms(page) == [[REACH], ["make"], [FINAL]]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("g")
    assert read_citation_forms(page) == [[REACH, "make"], [FINAL]]
    page.keyboard.press("Delete")
    assert read_citation_forms(page) == [[REACH], [FINAL]]
    expect(get_drag_handle(page, FINAL)).to_be_focused()
    page.keyboard.press("Control+z")
    assert read_citation_forms(page) == [[REACH, "make"], [FINAL]]

    page.get_by_role("link", name="History").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Restore version 1").click()
    assert "make" not in read_citation_forms(page)[0]
    page.get_by_role("button", name="Mark as reviewed").click()
    expect(page.locator(".badge")).to_have_count(0)


def test_an_edit_conflict_keeps_both_texts_until_resolved(
    open_page, news_context, drafted_entry_url
):
    ann, bob = (open_page(news_context, "lexicographer", name) for name in ("ann", "bob"))
    for page in (ann, bob):
        page.goto(drafted_entry_url)
    bob_field, ann_field = (page.get_by_label("Definition of sense 1") for page in (bob, ann))
    bob.context.set_offline(True)
    bob_field.fill("Bob's words")
    expect(bob.locator("#saving")).to_have_text("Not saved")
    ann_field.fill("Ann's words")
    wait_until_saved(ann)
    bob.context.set_offline(False)
    bob_field.blur()
    expect(bob.locator("#conflicts dd")).to_have_text(["Ann's words", "Bob's words"])
    expect(bob_field).to_have_value("Bob's words")
    bob.get_by_role("button", name="Keep mine").click()
    wait_until_saved(bob)
    ann_field.blur()
    expect(ann_field).to_have_value("Bob's words")


def test_a_headword_list_is_made_assigned_and_drafted(open_page, news_context):
    page = open_page(news_context, "lexicographer", "ann")
    page.goto("/dictionaries")
    page.get_by_label("Name").fill("Für Lerner")
    page.get_by_role("button", name="Start the dictionary").click()
    page.get_by_label("One on each line").fill("decision\nunicorn")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#notice")).to_contain_text("Not in the corpus: unicorn")
    file = {"name": "more.csv", "mimeType": "text/csv", "buffer": b"headword;pos\nred;adj\n"}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Import").click()
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Assignee of red").select_option("ann")

    page.get_by_role("link", name="Proposed headwords").click()
    page.get_by_label("Words").select_option("NOUN")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_role("checkbox", name="bird").uncheck()
    page.get_by_role("button", name="Add the ticked headwords").click()
    page.get_by_role("button", name="Draft 4 entries").click()
    expect(page.locator(".job")).to_contain_text("Still new, not in the corpus: unicorn.")
    page.get_by_role("link", name="Open").click()
    expect(page.locator(".badge")).to_have_count(3)
    page.locator("#controls [name=assignee]").select_option("ann")
    expect(page.locator("tbody th")).to_have_text(["red adjective automatic"])
