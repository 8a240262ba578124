import re

from playwright.sync_api import expect


def test_the_search_box_autocompletes_and_tolerates_typos(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum")
    search_box = page.get_by_role("combobox", name="Headword")
    expect(search_box).to_be_focused()
    search_box.press_sequentially("questi")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("question")
    search_box.press("ArrowDown")
    search_box.press("Enter")
    expect(page.locator("h1")).to_have_text("question noun")

    search_box.fill("PROBLEMS")
    search_box.press("Enter")
    expect(page.locator("h1")).to_have_text("problem noun")

    search_box.fill("porblem")
    search_box.press("Enter")
    expect(page.locator(".empty").get_by_role("link", name="problem", exact=True)).to_be_visible()


def test_settings_update_the_list_and_its_url_without_a_reload(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum/collocates?node=question&pos=NOUN&relation=object")
    page.evaluate("window.unmoved = true")
    page.get_by_label("Context").select_option("window")
    expect(page).to_have_url(re.compile("context=L5R5"))
    page.get_by_label("Left").fill("2")
    page.get_by_label("Left").press("Enter")
    expect(page).to_have_url(re.compile("context=L2R5"))
    page.get_by_text("More measures").click()
    page.get_by_role("checkbox", name="t-score").check()
    expect(page.locator("thead")).to_contain_text("t-score")
    expect(page.get_by_role("checkbox", name="t-score")).to_be_visible()
    assert page.evaluate("window.unmoved")

    table = page.locator("tbody").inner_text()
    page.reload()
    assert page.locator("tbody").inner_text() == table


def test_a_score_opens_its_table_and_formula(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum/collocates?node=question&context=L5R5&measure=conservative_log_ratio")
    score = page.get_by_title("Show the calculation").first
    score_text = score.inner_text()
    score.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Conservative log ratio = {score_text}")
    expect(page.get_by_role("dialog")).to_contain_text("E₁₁ =")


def test_right_to_left_lines_begin_on_the_right(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/hebrew/concordance?query=של")
    before, after = (
        page.locator(f"td.{side}").first.bounding_box() for side in ("before", "after")
    )
    assert before["x"] > after["x"]


def test_the_api_docs_work_offline(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/docs")
    expect(page.locator(".swagger-ui").first).to_contain_text("/collocates")
    expect(page.get_by_role("heading", level=1)).to_have_text("Firthian REST API")
