from playwright.sync_api import expect

from app.core.access import OPERATOR
from app.gold.lists import NewList, create_list
from tests.corpus_builders import load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only
from tests.ranker.test_learning import CLASS_BY_TRUE_VERB, TEXT


@sqlite_only
def test_an_active_queue_trains_the_ranker_and_shows_its_evidence(open_page, app_context):
    load_corpus(app_context, "c", TEXT)
    create_list(app_context, OPERATOR, NewList(name="l", corpus="c", relation="object"))
    run_jobs(app_context)
    page = open_page(app_context, "lexicographer")
    page.goto("/lists/1")
    page.get_by_label("Order").select_option("active")
    page.get_by_label("Share drawn at random").fill("0.5")
    page.get_by_role("button", name="Make the queue").click()
    heading, true_count = page.locator("#citation"), 0
    for _ in range(16):
        expect(heading).not_to_have_text("Loading…")
        citation = heading.inner_text()
        true_count += (is_true := citation.split()[0] in CLASS_BY_TRUE_VERB)
        page.keyboard.press("1" if is_true else "2")
        expect(heading).not_to_have_text(citation)
    expect(page.locator("#progress")).to_contain_text(f"{true_count} found.")
    expect(page.locator("#progress")).to_contain_text("By the random draws")

    expect(heading).not_to_have_text("Loading…")
    citation, dialog = heading.inner_text(), page.get_by_role("dialog")
    page.keyboard.press("e")
    expect(dialog).to_contain_text(f"In place of {citation.split()[0]}")
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    expect(heading).to_have_text(citation)

    page.goto("/corpora/c/collocates?node=turn&relation=object")
    page.get_by_label("Rank by").select_option("learned")
    expect(page.get_by_text("Learned from 16 judged candidates")).to_be_visible()
    page.locator("td.score a").first.click()
    expect(dialog).to_contain_text("Mean distance")
