from playwright.sync_api import expect

from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import PASSWORD, add_user, sqlite_only

pytestmark = sqlite_only


def sign_in(page, name, password):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_an_invited_user_joins_and_manages_their_account(open_page, app_context):
    page = open_page(app_context, "admin", "ada")
    page.goto("/users")
    page.get_by_label("Role of ada").select_option("reader")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Save role: ada").click()
    expect(page.get_by_role("alert")).to_contain_text("Make another user an admin first")
    expect(page.get_by_label("Role of ada")).to_have_value("admin")
    page.get_by_label("Name").fill("ben")
    page.get_by_role("button", name="Make an invitation").click()
    expect(page.get_by_role("status")).to_contain_text("Send this link to ben")
    link = page.get_by_label("Copy this").input_value()
    page.get_by_label("Role of ben").select_option("annotator")
    page.get_by_label("Save role: ben").click()
    expect(page.get_by_role("alert")).to_have_text("The role of ben is changed.")
    page.get_by_role("button", name="Sign out").click()

    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="ben").click()
    expect(page.locator("h1")).to_have_text("ben annotator")
    page.get_by_label("What it is for").fill("<b>my</b> script")
    page.keyboard.press("Enter")
    expect(page.locator("#tokens")).to_contain_text("<b>my</b> script")
    expect(page.get_by_label("Copy this")).to_be_focused()
    assert len(page.get_by_label("Copy this").input_value()) == 48
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("battery staple")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your password is changed")

    page.locator("#sessions").get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    sign_in(page, "ben", PASSWORD)
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    sign_in(page, "ben", "battery staple")
    expect(page.locator("#sessions")).to_contain_text("Chrome at 127.0.0.1")


def test_a_corpus_is_restricted_to_members_and_then_made_public(open_page, app_context):
    load_corpus(app_context, "news", build_verb_object("make", "decision", 3))
    add_user(app_context, "reader", "ann")
    page = open_page(app_context)
    page.goto("/corpora/news/access")
    expect(page.get_by_label("ann (reader)")).to_be_hidden()
    page.get_by_label("Only admins").check()
    page.get_by_label("ann (reader)").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_have_text("Saved.")
    page.reload()
    expect(page.get_by_label("ann (reader)")).to_be_checked()

    page.get_by_label("The public").check()
    expect(page.get_by_text("Make sure that its licence allows this")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_have_text("Saved.")
    page.context.clear_cookies()
    page.goto("/corpora/news/sketch?node=decision")
    expect(page.locator("h1")).to_have_text("decision noun")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    expect(page.get_by_role("navigation", name="Workbench").locator("a")).to_have_text(["Corpora"])


def test_an_arrow_key_changes_no_role_and_a_phone_does_not_scroll_sideways(open_page, app_context):
    add_user(app_context, "admin", "a_second_admin_with_a_long_name")
    page = open_page(app_context, "admin", "ada")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/users")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Role of ada").press("ArrowDown")
    expect(page.get_by_label("Role of ada")).to_have_value("lexicographer")
    with page.expect_event("dialog") as prompt:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_label("Save role: ada").click()
    assert "your own role" in prompt.value.message
    assert page.request.get("/api/v1/me").json()["role"] == "admin"


def test_the_agreement_page_fits_a_phone(open_page, app_context, create_client):
    create_client("admin").post("/gold", json={"name": "team", "scheme": "krenn"})
    classes = create_client("reader").get("/gold/team").json()["classes"]
    for index in range(2):
        judgement = {"node": "decision", "collocate": "make", "label": classes[index]["name"]}
        annotator = create_client("annotator", f"an_annotator_with_a_long_name_{index}")
        annotator.post("/gold/team/judgements", json=judgement).raise_for_status()
    page = open_page(app_context)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/gold/team/agreement")
    expect(page.get_by_text("1 disagreement to settle")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
