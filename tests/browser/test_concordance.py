import re

from playwright.sync_api import expect

from app.index import derived_tables
from tests.fixtures.app_context import sqlite_only
from tests.speeches import block_word_counting, load_speeches


@sqlite_only
def test_from_a_mistyped_query_to_lines_counts_and_charts(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "reader")
    page.goto("/corpora/speeches/concordance")
    query_box, status = page.get_by_label("Word, phrase or CQL"), page.locator(".headline p")
    query_box.fill('[upos="VERB"')
    query_box.press("Enter")
    expect(page.locator(".failure")).to_contain_text('Try: [upos="VERB"]')
    query_box.fill(query_box.input_value() + "]")
    query_box.press("Enter")
    page.get_by_label("Sort by").select_option("Node")
    expect(page.locator("td.node").first).to_have_text("cut")

    page.get_by_text("Filter or sample").click()
    page.get_by_label("This word or CQL").fill("decision")
    page.get_by_role("button", name="Filter").click()
    expect(status).to_contain_text("9 lines")
    page.locator("td.node a").first.click()
    expect(page.get_by_role("dialog").locator(".tree .label")).to_have_text(["nsubj", "det", "obj"])
    page.keyboard.press("Escape")
    page.get_by_label("Show").first.select_option("Sentences")
    expect(page.locator(".sentences td.word").first).to_have_text("We make a decision .")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 10

    views = page.get_by_role("navigation", name="Views of the hits")
    views.get_by_text("Frequencies").click()
    page.get_by_label("Count by").select_option("doc.party")
    expect(page.locator("tbody td.word")).to_have_text(["Left", "Right"])
    views.get_by_text("Collocates").click()
    page.get_by_label("Right").fill("1")
    page.get_by_label("Right").press("Enter")
    expect(page.locator("tbody th a")).to_have_count(2)
    views.get_by_text("Distribution").click()
    expect(page.locator("#over-time .point")).to_have_count(3)
    page.get_by_label("Period").select_option("Year")
    expect(page.locator("#over-time .point")).to_have_count(2)
    page.locator("#over-time .point").first.click(force=True)
    expect(status).to_contain_text("3 lines")
    page.get_by_role("link", name="Undo keep").click()
    expect(status).to_contain_text("4 lines")


@sqlite_only
def test_a_subcorpus_is_built_saved_and_persists_across_views(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "lexicographer")
    page.goto("/corpora/speeches/keywords")
    page.get_by_title("Choose a subcorpus").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("checkbox", name="Left").check()
    expect(dialog.get_by_role("status")).to_have_text("Documents: 2. Tokens: 50.")
    dialog.get_by_role("textbox", name="Name").fill("The left")
    dialog.get_by_role("button", name="Save and use").click()
    expect(page.locator("tbody th a")).to_have_text(["make", "decision"])

    tabs = page.get_by_role("navigation", name="Views")
    tabs.get_by_text("Key collocations").click()
    page.get_by_label("Relation").select_option("object")
    expect(page.locator("tbody th a")).to_have_text(["make decision"])
    tabs.get_by_text("N-grams").click()
    expect(page.locator(".headline p")).to_contain_text("in 50 tokens")
    tabs.get_by_text("Word list").click()
    page.get_by_role("link", name="decision").click()
    expect(page).to_have_url(re.compile("sketch.*subcorpus=The"))
    page.get_by_role("link", name="make a decision", exact=True).first.click()
    page.get_by_role("dialog").get_by_role("link", name="Sketch of make").click()
    expect(page).to_have_url(re.compile("node=make.*subcorpus=The"))
    page.get_by_role("button", name="Use the whole corpus").click()
    expect(page.locator(".texts")).to_have_text("Choose a subcorpus")


@sqlite_only
def test_a_slow_list_shows_progress_and_then_its_rows(open_page, app_context, monkeypatch):
    monkeypatch.setattr(derived_tables, "MIN_LARGE_CORPUS_TOKENS", 0)
    resume_event, _ = block_word_counting(monkeypatch)
    load_speeches(app_context)
    page = open_page(app_context, "reader")
    progress_bar, words = page.get_by_label("Counting the words"), page.locator("tbody th bdi")
    assert page.goto("/corpora/speeches/words?word_pos=VERB").status == 202
    expect(progress_bar).to_have_attribute("value", "0.4")
    resume_event.set()
    expect(words).to_have_text(["make", "cut", "take"])

    resume_event.clear()
    page.locator("[name=word_pos]").select_option("NOUN")
    expect(progress_bar).to_have_attribute("value", "0.4")
    expect(words).to_have_text(["make", "cut", "take"])
    resume_event.set()
    expect(words).to_have_text(["decision", "tax", "plan", "risk"])
    expect(progress_bar).to_have_count(0)


@sqlite_only
def test_lines_and_word_lists_fit_a_phone(open_page, app_context):
    load_speeches(app_context)
    page = open_page(app_context, "reader")
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("concordance?query=decision", "words"):
        page.goto(f"/corpora/speeches/{view}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
