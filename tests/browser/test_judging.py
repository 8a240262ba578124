import re

import pytest
from playwright.sync_api import expect

from app.core.access import OPERATOR
from app.gold.judgements import JudgementHistoryQuery, list_judgements
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only

pytestmark = sqlite_only

VERBS = ["make", "reach", "take", "print", "see", "want", "like"]
NOUNS = ["decision", "agreement", "choice", "cake", "point", "deal"]
PLOTTED_POINT_COUNT_SCRIPT = (
    "document.getElementById('n-best-precision').data?.at(-1)?.y.filter((y) => y !== null).length"
)


@pytest.fixture
def lexicographer_page(open_page, app_context):
    """A lexicographer's page, with a list made in the browser."""
    pairs = [
        (verb, noun, 3 + (i * j) % 4)
        for i, verb in enumerate(VERBS)
        for j, noun in enumerate(NOUNS)
    ]
    load_corpus(app_context, "c", "".join(build_verb_object(*pair) for pair in pairs))
    page = open_page(app_context, "lexicographer", "lead")
    page.goto("/lists")
    form = page.get_by_role("form", name="New list from a corpus")
    form.get_by_label("Name").fill("objects")
    form.get_by_role("combobox", name="Relation", exact=True).select_option("object")
    form.get_by_role("button", name="Make the list").click()
    page.get_by_role("link", name="Open").click()
    return page


def press_answer_key(page, key):
    """Press `key`, wait until the next card shows and saving ends, and return the old citation."""
    heading = page.locator("#citation")
    expect(heading).not_to_have_text("Loading…")
    citation = heading.inner_text()
    page.keyboard.press(key)
    expect(heading).not_to_have_text(citation)
    expect(page.locator("#recent")).not_to_contain_text("saving")
    return citation


def test_one_annotators_judgement_updates_anothers_chart(
    open_page, app_context, lexicographer_page
):
    lexicographer_page.get_by_label("Order").select_option("ranking")
    lexicographer_page.get_by_label("Rank by").select_option("delta_p")
    lexicographer_page.get_by_role("button", name="Make the queue").click()
    lexicographer_page.wait_for_url("**/queues/1")
    press_answer_key(lexicographer_page, "1")

    chart_page = open_page(app_context, "annotator")
    chart_page.goto("/lists/1/evaluation")
    expect(chart_page.get_by_role("status")).to_contain_text("1 of 42 candidates judged")
    chart_page.wait_for_function(f"() => {PLOTTED_POINT_COUNT_SCRIPT} === 1")
    chart = chart_page.locator("#n-best-precision")
    chart.evaluate("(chart) => (chart.unmoved = true)")
    box = chart.locator(".nsewdrag").bounding_box()
    chart_page.mouse.move(box["x"] + 20, box["y"] + 20)
    chart_page.mouse.down()
    chart_page.mouse.move(box["x"] + 150, box["y"] + 120, steps=4)
    chart_page.mouse.up()
    zoom_script = "(chart) => [chart.unmoved, chart.layout.yaxis.range]"
    zoom_state = chart.evaluate(zoom_script)
    assert zoom_state[1][0] > 0

    press_answer_key(lexicographer_page, "2")
    chart_page.wait_for_function(f"() => {PLOTTED_POINT_COUNT_SCRIPT} === 2")
    expect(chart_page.get_by_role("status")).to_contain_text("2 of 42 candidates judged, 1 true")
    assert chart.evaluate(zoom_script) == zoom_state


def test_shortcuts_are_disabled_in_the_note_and_undo_restores_the_candidate(
    app_context, lexicographer_page
):
    lexicographer_page.get_by_role("button", name="Make the queue").click()
    expect(lexicographer_page.locator("#examples mark").first).to_be_visible()
    lexicographer_page.keyboard.press("n")
    lexicographer_page.keyboard.type("12 su")
    lexicographer_page.keyboard.press("Enter")
    first_citation = press_answer_key(lexicographer_page, "1")
    press_answer_key(lexicographer_page, "s")
    press_answer_key(lexicographer_page, "u")
    press_answer_key(lexicographer_page, "u")
    expect(lexicographer_page.locator("#citation")).to_have_text(first_citation)
    expect(lexicographer_page.locator("#tally")).to_contain_text("You have judged 0;")
    rows = list_judgements(app_context, OPERATOR, "c", JudgementHistoryQuery()).items[::-1]
    assert [(row.action, row.note) for row in rows] == [
        ("judge", "12 su"),
        ("skip", None),
        ("undo", None),
        ("undo", None),
    ]


def test_a_rejection_is_disputed_settled_and_used_in_an_experiment(
    open_page, app_context, lexicographer_page
):
    annotator_page = open_page(app_context, "annotator")
    annotator_page.goto("/lists/1/candidates?word=decision")
    lexicographer_page.goto("/lists/1/candidates?word=decision")
    annotator_page.get_by_label("Reject decision · make").click()
    annotator_page.get_by_role("button", name="parser error").click()
    expect(annotator_page.get_by_label("Reject decision · make")).to_have_attribute(
        "aria-pressed", "true"
    )
    lexicographer_page.get_by_label("Accept decision · make").click()
    expect(lexicographer_page.get_by_role("alert")).to_contain_text("The pair is disputed")

    lexicographer_page.goto("/gold/c/agreement")
    lexicographer_page.get_by_role("row", name=re.compile("parser error")).get_by_role(
        "button", name="true"
    ).click()
    expect(lexicographer_page.get_by_text("Nothing is left to settle")).to_be_visible()

    lexicographer_page.goto("/experiments?preset=bartsch_evert")
    lexicographer_page.get_by_label("Name").fill("contexts")
    lexicographer_page.get_by_role("button", name="Run it").click()
    lexicographer_page.get_by_role("link", name="Open").click()
    expect(lexicographer_page.locator(".finding")).to_contain_text("against the 2 true pairs")
    expect(lexicographer_page.locator("#curves .legend .traces")).to_have_count(5)
    lexicographer_page.get_by_role("button", name="Make the winner the default").click()
    expect(lexicographer_page.get_by_role("alert")).to_contain_text(
        "Sketches and collocate lists of c now use"
    )
    for axis in ("xaxis", "yaxis"):
        assert lexicographer_page.locator("#curves").evaluate(
            f"(chart) => chart.layout.{axis}.autorange"
        )
    lexicographer_page.goto("/corpora/c")
    expect(lexicographer_page.locator("#defaults")).not_to_contain_text("Log-likelihood")
    lexicographer_page.on("dialog", lambda dialog: dialog.accept())
    lexicographer_page.get_by_role("button", name="Reset the defaults").click()
    expect(lexicographer_page.locator("#defaults")).to_contain_text("Log-likelihood")
