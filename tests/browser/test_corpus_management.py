from playwright.sync_api import expect

from tests.corpus_builders import build_verb_object, load_corpus
from tests.dictionaries.entry_helpers import DICTIONARY_PATH, make_tick_request
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.browser import simulate_latency


@sqlite_only
def test_an_admin_previews_imports_prunes_renames_and_deletes(open_page, app_context, tmp_path):
    input_directory = tmp_path / "texts"
    input_directory.mkdir()
    (input_directory / "a.conllu").write_text(build_verb_object("make", "decision", 2))
    (input_directory / "b.vrt").write_bytes(
        "<s>\nCafés\tNNS\tcafé\nopen\tVVP\topen\n</s>\n".encode("cp1252")
    )
    (input_directory / "metadata.csv").write_text("file;genre\na;minutes\nb;news\n")
    page = open_page(app_context)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/")
    page.get_by_label("Name").fill("draft")
    page.get_by_label("Language code").fill("en")
    page.get_by_label("Or a folder").set_input_files(input_directory)
    page.get_by_role("button", name="Preview first").click()
    expect(page.get_by_text("Cafés open")).to_be_visible()
    page.get_by_label("Encoding").fill("utf-8")
    page.get_by_label("Encoding").press("Enter")
    expect(page.locator(".failure")).to_contain_text("Line 2: The text is not valid utf-8")
    page.get_by_label("Encoding").fill("windows-1252")
    page.get_by_label("Encoding").press("Enter")
    expect(page.get_by_text("Cafés open")).to_be_visible()
    page.get_by_role("button", name="Import").click()
    expect(page.locator(".job")).to_contain_text("2 files added")
    expect(page.locator(".job")).to_contain_text("Encoding: windows-1252")

    page.goto("/corpora/draft/documents")
    expect(page.get_by_role("row", name="b.vrt")).to_contain_text("news")
    page.get_by_label("Remove texts/a.conllu").check()
    page.get_by_role("button", name="Remove the ticked documents").click()
    expect(page.locator("h1")).to_contain_text("draft 2 tokens")

    page.get_by_role("link", name="Manage").click()
    page.get_by_label("Name", exact=True).fill("final")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_contain_text("final")
    page.get_by_role("button", name="Delete the corpus").click()
    page.wait_for_url("/")
    expect(page.locator("main")).not_to_contain_text("final")


def test_two_users_correct_metadata_and_review_a_removed_example(
    open_page, app_context, api, tmp_path
):
    text = "".join(
        f"# newdoc id = {verb}\n# meta::genre = news\n" + build_verb_object(verb, "decision")
        for verb in ("make", "leak")
    )
    load_corpus(app_context, "c", text)
    api.post("/dictionaries", json={"name": "Learners", "corpus": "c"})
    api.post(
        f"{DICTIONARY_PATH}/ticks", json={"corpus": "c"} | make_tick_request("leak")
    ).raise_for_status()
    admin, lexicographer = open_page(app_context), open_page(app_context, "lexicographer")
    admin.on("dialog", lambda dialog: dialog.accept())
    simulate_latency(admin)
    (table := tmp_path / "fixes.csv").write_text("file,year\ntext.conllu,1996\n")

    admin.goto("/")
    admin.get_by_label("Name").fill("c")
    admin.get_by_label("Language code").fill("en")
    admin.get_by_label("Files or archives").set_input_files(table)
    admin.get_by_role("button", name="Import").click()
    expect(admin.locator("#notice")).to_contain_text("There is a corpus 'c' already")

    lines_url = "/api/v1/corpora/c/concordance?query=decision&subcorpus="
    assert lexicographer.request.get(lines_url + "genre=news").json()["total"] == 2
    admin.goto("/corpora/c/documents")
    admin.get_by_label("Metadata table").set_input_files(table)
    admin.get_by_role("button", name="Update").click()
    expect(admin.locator(".job")).to_contain_text("Updated the metadata of 2 documents")
    admin.goto("/corpora/c/documents")
    admin.get_by_role("link", name="make").click()
    admin.get_by_label("genre").fill("law")
    admin.get_by_role("button", name="Save").click()
    expect(admin.locator("#notice")).to_contain_text("Saved")
    assert lexicographer.request.get(lines_url + "genre=news %26 year=1996").json()["total"] == 1

    admin.get_by_role("link", name="Documents").click()
    admin.get_by_label("Remove leak").check()
    admin.get_by_role("button", name="Remove the ticked documents").click()
    expect(admin.locator("h1")).to_contain_text("c 5 tokens")
    lexicographer.goto(f"{DICTIONARY_PATH}?flagged=true")
    lexicographer.get_by_role("row", name="document removed").get_by_role("link").click()
    lexicographer.locator("#flagged a").click()
    assert "We leak" not in api.get(f"{DICTIONARY_PATH}/export").text
    lexicographer.get_by_role("button", name="Keep", exact=True).click()
    expect(lexicographer.locator("#flagged")).to_have_count(0)
    assert "We leak" in api.get(f"{DICTIONARY_PATH}/export").text
