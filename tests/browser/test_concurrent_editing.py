"""The entry editor with two users, network latency, an outage and an ended session."""

import pytest
from playwright.sync_api import expect

from app.core.access import OPERATOR
from app.dictionaries.edits import EntryPartUpdate, update_part
from tests.browser.editor import (
    FINAL,
    REACH,
    draft_decision_entry,
    get_drag_handle,
    read_citation_forms,
    wait_until_saved,
)
from tests.corpus_builders import load_corpus
from tests.dictionaries.entry_helpers import BASE_CONLLU, LATER_CONLLU
from tests.fixtures.app_context import PASSWORD, sqlite_only
from tests.fixtures.browser import simulate_latency


@pytest.fixture
def open_editor(open_page, app_context):
    """A factory that opens the drafted entry as the lexicographer `name`, with network latency."""
    load_corpus(app_context, "news", BASE_CONLLU)
    entry_url = draft_decision_entry(app_context)

    def open_entry_page(name):
        page = open_page(app_context, "lexicographer", name)
        page.goto(entry_url)
        simulate_latency(page)
        return page

    return open_entry_page


def set_offline(page, *, is_offline):
    """Abort or allow all `page` requests. `simulate_latency` defeats Playwright's offline mode."""
    if is_offline:
        page.route("**", lambda route: route.abort())
    else:
        page.unroute("**")


def answer_confirmation(page, button_name, *, accept):
    """Click `button_name`, accept or dismiss its confirmation dialog, and return its message."""
    with page.expect_event("dialog") as event:
        page.once("dialog", lambda dialog: dialog.accept() if accept else dialog.dismiss())
        page.get_by_role("button", name=button_name).click()
    return event.value.message


def test_undo_restore_and_deletion_preserve_another_users_edits(open_editor):
    ann, bob = open_editor("ann"), open_editor("bob")
    ann.get_by_role("button", name="Add a sense").click()
    expect(ann.get_by_label("Indicator of sense 2")).to_be_focused()
    get_drag_handle(ann, REACH).press("2")
    wait_until_saved(ann)
    bob.reload()
    get_drag_handle(bob, REACH).click()
    bob.get_by_label("Note", exact=True).fill("Bob's note")
    bob.get_by_role("button", name="Remove sense 1").click()
    assert read_citation_forms(bob) == [[REACH]]
    ann.get_by_role("button", name="Undo").click()
    expect(ann.locator("#notice")).to_contain_text("Cannot undo")
    expect(ann.locator("#saving")).to_have_text("Not changed")
    expect(ann.get_by_label("Note", exact=True)).to_have_value("Bob's note")

    bob.get_by_label("Assignee").select_option("bob")
    wait_until_saved(bob)
    ann.get_by_role("link", name="History").click()
    expect(ann.get_by_label("Assignee")).to_have_value("bob")
    question = answer_confirmation(ann, "Restore version 1", accept=False)
    assert "bob: Set the note of “reach a decision” to “Bob's note”" in question
    set_offline(bob, is_offline=True)
    bob.get_by_label("Definition of sense 1").fill("typed meanwhile")
    expect(bob.locator("#saving")).to_have_text("Not saved")
    answer_confirmation(ann, "Restore version 1", accept=True)
    expect(get_drag_handle(ann, FINAL)).to_be_visible()
    expect(ann.get_by_label("Assignee")).to_have_value("bob")
    set_offline(bob, is_offline=False)
    expect(bob.locator("#conflicts dd").last).to_have_text("typed meanwhile")
    bob.get_by_role("button", name="Keep mine").click()
    wait_until_saved(bob)
    expect(ann.get_by_label("Definition of sense 2")).to_have_value("typed meanwhile")

    bob.get_by_label("Type a collocation for sense 2").fill("half typed")
    ann.get_by_role("button", name="Remove sense 2").click()
    expect(bob.locator("#conflicts dd").last).to_have_text("half typed")
    bob.get_by_role("button", name="Keep mine").click()
    expect(get_drag_handle(ann, "half typed")).to_be_visible()

    answer_confirmation(ann, "Delete the entry", accept=True)
    expect(bob.locator("#saving")).to_have_text("Not saved: the entry is gone")
    expect(bob.locator("#entry-missing")).to_be_visible()


def test_input_survives_latency_an_outage_and_an_ended_session(open_editor, app_context):
    update_part(
        app_context, OPERATOR, "Learners", 1, "entry", EntryPartUpdate(version=1, status="finished")
    )
    load_corpus(app_context, "news", {"later.conllu": LATER_CONLLU})
    page = open_editor("ann")
    page.get_by_label("Type a collocation for sense 1").click()
    page.keyboard.type("first place\n\nsecond place\nfirst place\nthird place\n", delay=60)
    assert read_citation_forms(page)[3:] == [["first place"], ["second place"], ["third place"]]
    get_drag_handle(page, "first place").press("Delete")
    page.keyboard.press("Delete")
    assert read_citation_forms(page)[3:] == [["third place"]]
    page.get_by_role("button", name="Add a sense").dblclick()
    page.keyboard.type("a verdict in court", delay=60)
    expect(page.get_by_label("Indicator of sense 2")).to_have_value("a verdict in court")
    get_drag_handle(page, FINAL).press("d")
    page.keyboard.type("x, g")
    expect(page.get_by_label("Labels", exact=True)).to_have_value("x, g")
    wait_until_saved(page)
    expect(page.locator(".sense")).to_have_count(2)

    set_offline(page, is_offline=True)
    page.get_by_label("Type a collocation for sense 2").fill("offline")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("The server cannot be reached. Nothing was saved.")
    set_offline(page, is_offline=False)
    expect(get_drag_handle(page, "offline")).to_be_visible()
    expect(page.locator("#notice")).to_be_empty()

    page.context.clear_cookies()
    page.get_by_label("Definition of sense 1").fill("typed while signed out")
    prompt = page.get_by_role("dialog", name="Sign in again")
    for password, expected_count in [("wrong", 1), (PASSWORD, 0)]:
        prompt.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(prompt.get_by_text("the password is wrong")).to_have_count(expected_count)
    wait_until_saved(page)
    page.reload()
    expect(page.get_by_label("Definition of sense 1")).to_have_value("typed while signed out")

    page.get_by_role("link", name="Context").first.click()
    expect(page.locator("#dialog mark")).to_have_text("decision")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="New since finished").click()
    page.get_by_role("button", name="Dismiss overturn a decision").click()
    expect(page.locator("#side")).to_contain_text("adds no strong collocation")


@sqlite_only
def test_a_view_recovers_from_an_outage_and_an_ended_session(open_editor):
    page = open_editor("ann")
    page.goto("/dictionaries/Learners")
    status_filter = page.locator("#controls [name=status]")
    set_offline(page, is_offline=True)
    status_filter.select_option("new")
    expect(page.locator("#notice")).to_have_text("The server cannot be reached.")
    set_offline(page, is_offline=False)

    page.context.clear_cookies()
    status_filter.select_option("finished")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("tbody")).to_contain_text("No headword fits")
    expect(page.locator("#notice")).to_be_empty()
