"""The path from setup to concordance lines, on a server process with its worker."""

from playwright.sync_api import expect

from tests.fixtures.app_context import PASSWORD
from tests.fixtures.browser import open_monitored_page
from tests.formats.test_plain import require_standard_pipeline
from tests.servers import build_environment, run_server

TEXT = """\
The committee made a decision about the new bridge after a long and angry
debate. Our council will make the final decision next week, when all the
members have returned.

Judges often make difficult decisions. The jury reached a decision at noon.
Nobody knows when the two governments will reach a decision.
"""


def test_a_first_admin_uploads_a_text_and_reads_its_lines(browser, tmp_path):
    require_standard_pipeline("en")
    (text_path := tmp_path / "minutes.txt").write_text(TEXT)
    env = build_environment(tmp_path / "home", FIRTHIAN_PROCESSES="1")
    with (
        run_server(env) as (base_url, setup_link, _),
        open_monitored_page(browser, base_url) as page,
    ):
        page.goto(setup_link)
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Make the account").click()

        page.get_by_label("Language code").fill("en")
        page.get_by_label("Name").fill("minutes")
        page.get_by_label("Files or archives").set_input_files(text_path)
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="Open", exact=True).click(timeout=300_000)

        page.get_by_role("combobox", name="Headword").fill("decision")
        page.keyboard.press("Enter")
        panel = page.locator("section", has_text="verbs with decision as object").last
        row = panel.get_by_role("row").filter(has_text="make")
        expect(row.get_by_title("Show the lines")).to_have_text("3")
        row.get_by_title("Show the lines").click()
        expect(page.locator("td.before")).to_have_count(3)
        expect(page.locator("tbody")).to_contain_text("a long and angry debate")
