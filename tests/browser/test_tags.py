from playwright.sync_api import expect

from tests.corpora.test_tag_mappings import CUSTOM, PENN, build_vertical


def test_an_admin_maps_tags_at_upload_after_a_failure_and_after_the_import(
    open_page, app_context, tmp_path
):
    (custom := tmp_path / "custom.vrt").write_text(build_vertical(CUSTOM))
    (penn := tmp_path / "penn.vrt").write_text(build_vertical(PENN))
    (table := tmp_path / "tags.csv").write_text("tag;upos\nPRN;pronoun\n")
    page = open_page(app_context)
    page.goto("/")
    page.get_by_label("Name").fill("c")
    page.get_by_label("Language code").fill("en")
    page.get_by_label("Files or archives").set_input_files([custom, penn])
    page.get_by_text("How to read them").click()
    page.get_by_label("Tag mapping table").set_input_files(table)
    page.get_by_role("button", name="Preview first").click()
    expect(page.get_by_text("Its tagset is Penn Treebank")).to_be_visible()
    expect(page.get_by_text("60.0% of its first tokens")).to_be_visible()
    table.write_text("VRB\tVERB\n")
    page.get_by_label("Tag mapping table").set_input_files(table)
    page.get_by_role("button", name="Use this table").click()
    expect(page.get_by_text("40.0% of its first tokens")).to_be_visible()
    page.get_by_role("button", name="Import").click()
    expect(page.locator(".job .failure")).to_contain_text("ADJV (1), SB (1)")
    page.get_by_role("link", name="Map the tags").click()
    page.get_by_label("Map SB to").select_option("NOUN")
    page.get_by_label("Map ADJV to").select_option("ADV")
    page.get_by_role("button", name="Save and continue the import").click()
    expect(page.locator(".job")).to_contain_text("2 files added")

    page.goto("/corpora/c/tags")
    table.write_text("ADJV,ADJ\n")
    page.get_by_label("Tag mapping table").set_input_files(table)
    page.get_by_role("button", name="Upload and recount").click()
    expect(page.get_by_role("row", name="ADJV")).to_contain_text("ADJ from the table")
