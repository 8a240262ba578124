"""After any change, a view and its forms equal a fresh load of the URL."""

import re

from playwright.sync_api import expect

from tests.corpus_builders import build_conllu, load_corpus
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.browser import simulate_latency
from tests.speeches import load_speeches

CORPUS_PATH = "/corpora/speeches"
VIEWS = [
    "sketch?node=make",
    "collocates?node=make&limit=7",
    "difference?node=make&other=take",
    "multiword?node=make&collocate=decision",
    "thesaurus?node=make",
    "graph?node=make",
    "concordance?query=decision",
    "concordance/frequencies?query=decision",
    "concordance/distribution?query=decision",
    "concordance/collocates?query=decision",
    "lines/frequencies?node=make&collocate=decision",
    "words",
    "ngrams",
    "keywords?subcorpus=party=Left",
    "key-collocations?subcorpus=party=Left&node=decision&pos=NOUN",
    "documents",
]
TEXT_VALUES = {"node": "makes", "other": "plan", "other_subcorpus": "*", "pattern": ".*a.*"}
TEXT_VALUES |= {"reference_subcorpus": "party=Right"}

SNAPSHOT_SCRIPT = """async () => {
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  return [document, fresh].map((root) => ({
    controls: [...root.querySelectorAll("#controls, #search")]
      .flatMap((form) => [...form.elements])
      .map((control) => [control.name, control.value, control.checked]),
    rows: [...root.querySelectorAll("#view :is(h1, tr)")].map((row) => row.textContent),
  }));
}"""
WATCH_SWAP_SCRIPT = """() => {
  window.swapped = new Promise((resolve) =>
    document.addEventListener("htmx:after:swap", () => setTimeout(resolve), { once: true }));
}"""


def change_control(page, control):
    """Give `control` another value, as a user would, and wait for the view to change."""
    control_type, name = control.evaluate("control => [control.type, control.name]")
    page.evaluate(WATCH_SWAP_SCRIPT)
    if control_type == "select-one":
        control.select_option(index=control.evaluate("c => (c.selectedIndex + 1) % c.length"))
    elif control_type == "checkbox":
        control.click()
    else:
        control.fill("3" if control_type == "number" else TEXT_VALUES.get(name, "a"))
        control.press("Tab")
    page.evaluate("() => window.swapped")


@sqlite_only
def test_each_form_equals_a_fresh_load_after_each_change(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "reader")
    controls = page.locator("#controls :is(select, input):visible")
    for view in VIEWS:
        page.goto(f"{CORPUS_PATH}/{view}")
        index = 0
        # A change may add or remove controls. Frequencies adds one for each criterion.
        while index < controls.count():
            change_control(page, controls.nth(index))
            expect(page.locator("#notice")).to_be_empty(timeout=1)
            current, fresh = page.evaluate(SNAPSHOT_SCRIPT)
            assert current == fresh, (view, index)
            index += 1
        assert index, view


@sqlite_only
def test_stale_values_do_not_outlive_a_change(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "reader")
    page.goto(f"{CORPUS_PATH}/concordance/frequencies?query=decision")
    page.get_by_label("And by").select_option(label="date (year)")
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["1991", "1989"])
    expect(page.get_by_label("And by").last).to_have_value("")
    page.get_by_label("And by").first.select_option("")
    expect(page.get_by_label("And by")).to_have_count(1)

    page.goto(f"{CORPUS_PATH}/key-collocations?subcorpus=party=Left&node=decision&pos=NOUN")
    simulate_latency(page, 250)
    page.get_by_label("Of the headword").fill("make")
    page.keyboard.press("Tab")
    page.get_by_label("Collocate pattern").press_sequentially("dec.*", delay=100)
    expect(page.locator("h1")).to_have_text("Key collocations of make")
    expect(page.locator("tbody")).to_contain_text("make decision")
    expect(page.get_by_label("Collocate pattern")).to_have_value("dec.*")
    assert "clause" not in page.locator("[name=relation]").inner_text()
    assert (
        page.request.get(
            f"/api/v1{CORPUS_PATH}/key-collocations?subcorpus=party=Left&relation=clause"
        ).status
        == 422
    )


@sqlite_only
def test_a_new_search_keeps_the_view_and_its_settings(open_page, app_context):
    load_speeches(app_context)
    load_corpus(
        app_context, "speeches", build_conllu("plans plan VERB 0 root\ntrips trip NOUN 1 obj")
    )
    page = open_page(app_context, "reader")
    search = page.get_by_role("combobox", name="Headword", exact=True)
    page.goto(f"{CORPUS_PATH}/collocates?node=make&pos=VERB&context=L2R3")
    page.get_by_label("Rank by").select_option("mi")
    expect(page).to_have_url(re.compile("measure=mi"))
    search.fill("decis")
    page.get_by_role("option", name="decision").click()
    expect(page.locator("h1")).to_have_text("decision noun")
    expect(page.get_by_label("Rank by")).to_have_value("mi")
    expect(page.get_by_label("Right")).to_have_value("3")

    page.goto(f"{CORPUS_PATH}/difference?node=make&other=plan")
    page.get_by_label("Its word class").select_option("NOUN")
    page.get_by_label("Minor panels").check()
    expect(page).to_have_url(re.compile("minor=true"))
    expect(page.locator("h1")).to_have_text("make (verb) and plan (noun)")
    search.fill("take")
    search.press("Enter")
    expect(page.locator("h1")).to_have_text("take (verb) and plan (verb)")
    expect(page.get_by_label("Minor panels")).to_be_checked()

    page.goto(f"{CORPUS_PATH}/concordance?query=make&layout=sentences")
    page.get_by_label("Word, phrase or CQL").fill("tax")
    page.keyboard.press("Enter")
    expect(page.locator(".sentences tbody tr")).to_have_count(6)

    assert page.goto(f"{CORPUS_PATH}/words?pattern=dec(&layer=form&limt=5").status == 422
    page.get_by_label("Pattern").fill("dec.*")
    page.get_by_label("Limt").clear()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("tbody th")).to_have_text(["decision"])
    expect(page.locator("[name=layer]")).to_have_value("form")


@sqlite_only
def test_the_subcorpus_dialog_keeps_its_ticks_and_saves_only_on_request(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "lexicographer")
    dialog = page.get_by_role("dialog")
    definition, name = dialog.get_by_label("Definition"), dialog.get_by_role("textbox", name="Name")
    left, right = (dialog.get_by_role("checkbox", name=party) for party in ("Left", "Right"))
    page.goto(f"{CORPUS_PATH}/words")
    page.get_by_title("Choose a subcorpus").click()
    left.check()
    name.fill("Mine")
    dialog.get_by_role("button", name="Use these texts").click()
    expect(page.locator(".texts")).to_contain_text('party="Left"')
    assert page.request.get(f"/api/v1{CORPUS_PATH}/subcorpora").json()["total"] == 0

    page.get_by_title("Choose a subcorpus").click()
    expect(left).to_be_checked()
    right.check()
    expect(definition).to_have_value('party="Left|Right"')
    definition.fill('party=Right & (name="a&b" | date>1990)')
    expect(left).not_to_be_checked()
    left.check()
    expect(definition).to_have_value('party="Left|Right" & (name="a&b" | date>1990)')
    name.fill("Later")
    name.press("Enter")
    expect(page.locator(".texts")).to_contain_text("Later")
    page.get_by_title("Choose a subcorpus").click()
    expect(right).to_be_checked()
