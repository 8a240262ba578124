"""Annotation by two users over a slow or interrupted network connection."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.app_context import PASSWORD, sqlite_only
from tests.fixtures.browser import simulate_latency
from tests.fixtures.judging import get_candidate_values

MAKE_DECISION = {
    "node": "decision",
    "collocate": "make",
    "relation": "object",
    "node_slot": "dependent",
}


@pytest.fixture
def queue_url(api, make_list):
    settings = {"kind": "ranking", "measure": "frequency", "overlap": 0}
    queue = api.post(f"/lists/{make_list(relation='object')}/queues", json=settings).json()
    return f"/queues/{queue['id']}"


def read_history(api):
    rows = reversed(api.get("/gold/g/judgements").json()["items"])
    return [(row["annotator"], row["node"], row["collocate"], row["label"]) for row in rows]


def test_two_annotators_share_a_queue_on_a_slow_connection(api, open_page, app_context, queue_url):
    ann, bob = (open_page(app_context, "annotator", name) for name in ("ann", "bob"))
    ann.goto(queue_url)
    expect(ann.locator("#citation")).to_have_text("make a decision")
    simulate_latency(ann, 250)
    for key in "1u2s":
        ann.keyboard.press(key)
    expect(ann.locator("#tally")).to_have_text("You have judged 1; 5 to go, 1 skipped.")
    assert read_history(api) == [
        ("ann", "decision", "make", "true"),
        ("ann", "decision", "make", None),
        ("ann", "decision", "make", "false"),
        ("ann", "cake", "see", None),
    ]
    ann.keyboard.press("b")
    expect(ann.locator("#citation")).to_have_text("see a cake")
    expect(ann.locator("#heading")).to_contain_text("skipped earlier")

    bob.goto(queue_url)
    expect(bob.locator("#citation")).to_have_text("Other annotators hold the remaining candidates")
    expect(bob.locator("#tally")).to_have_text(
        "You have judged 0; 0 to go, 5 with other annotators."
    )
    ann.goto("/lists/1/candidates")
    expect(bob.locator("#citation")).to_have_text("see a cake")

    # The buttons show the team's verdict, which a settlement fixes.
    api.post("/gold/g/settlements", json=MAKE_DECISION | {"label": "true"})
    ann.reload()
    accept_button = ann.get_by_label("Accept decision · make")
    accept_button.click()
    expect(ann.get_by_role("alert")).to_contain_text("still accepted: it has been settled")
    expect(accept_button).to_have_attribute("aria-pressed", "true")
    ann.get_by_label("Accept cake · make").click()
    expect(ann.get_by_role("row", name="cake · make").locator("[data-verdict]")).to_have_text(
        "true"
    )


@sqlite_only
def test_the_annotator_and_the_chart_recover_from_an_outage(api, open_page, app_context, queue_url):
    ann, chart_page = (open_page(app_context, "annotator") for _ in range(2))
    ann.goto(queue_url)
    chart_page.goto("/lists/1/evaluation")
    expect(ann.locator("#citation")).to_have_text("make a decision")
    for page in (ann, chart_page):
        page.context.set_offline(True)
    ann.keyboard.press("1")
    expect(ann.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(ann.locator("#citation")).to_have_text("make a decision")
    expect(chart_page.get_by_role("alert")).to_contain_text("cannot be reached")

    for page in (ann, chart_page):
        page.context.set_offline(False)
    ann.keyboard.press("2")
    expect(chart_page.get_by_role("status")).to_contain_text("1 of 6 candidates judged")
    for page in (ann, chart_page):
        expect(page.locator("#notice")).to_be_empty()
    assert get_candidate_values(api, 1)["decision", "make"] is False


@sqlite_only
def test_enter_submits_the_sign_in_prompt_and_saves_the_answer(
    api, open_page, app_context, queue_url
):
    page = open_page(app_context, "annotator", "ann")
    page.goto(queue_url)
    expect(page.locator("#citation")).to_have_text("make a decision")
    page.context.clear_cookies()
    page.keyboard.press("1")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_contain_text("You have judged 1;")
    assert read_history(api) == [("ann", "decision", "make", "true")]
