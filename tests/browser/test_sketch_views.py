import re
from itertools import pairwise

from playwright.sync_api import expect

from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only


def test_panels_are_packed_without_gaps_and_link_to_examples(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum/sketch?node=take")
    expect(page.locator(".panel h2 i").first).to_have_text("take")
    page.get_by_label("Minor panels").check()
    page.get_by_label("Examples").check()
    expect(page.locator(".example").first).to_be_visible()
    expect(page.locator(".panel").last).to_have_attribute("style", re.compile("span"))
    boxes = sorted(
        (panel.bounding_box() for panel in page.locator(".panel").all()),
        key=lambda box: (box["x"], box["y"]),
    )
    gaps = [b["y"] - a["y"] - a["height"] for a, b in pairwise(boxes) if a["x"] == b["x"]]
    assert -1 < min(gaps) <= max(gaps) < 5

    page.get_by_role("link", name="take place").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Good examples")
    page.get_by_role("link", name="Multiword sketch").click()
    expect(page.locator("h1")).to_have_text("take place multiword sketch")


def test_the_graph_is_navigable_by_keyboard(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum/graph?node=question")
    page.locator("#graph").focus()
    page.keyboard.press("ArrowUp")
    first = page.locator("#graph a:focus").text_content().strip()
    page.keyboard.press("ArrowRight")
    second = page.locator("#graph a:focus").text_content().strip()
    assert first != second
    expect(page.locator("#graph-status")).to_contain_text("question")
    page.keyboard.press("Enter")
    expect(page.locator("h1 .headword")).to_have_text(second)
    expect(page.locator("#graph")).to_be_focused()
    page.keyboard.press("Backspace")
    expect(page.locator("h1 .headword")).to_have_text("question")


def test_a_difference_starts_from_similar_words(open_page, treebanks):
    page = open_page(treebanks, "reader")
    page.goto("/corpora/gum/difference?node=large")
    expect(page.locator(".empty .headwords a").first).to_be_visible()
    page.get_by_label("Compare with the word").fill("Smaller")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("large (adjective) and small (adjective)")
    expect(page.locator(".contrasts .panel").first).to_contain_text("nouns described as")


@sqlite_only
def test_a_sketch_is_cleaned_by_rejecting_merging_and_a_new_grammar(open_page, app_context):
    nouns = {"color": 3, "colour": 2, "chip": 1}
    load_corpus(
        app_context,
        "c",
        "".join(build_verb_object("mix", *noun_and_count) for noun_and_count in nouns.items()),
    )
    page, sketch_url = open_page(app_context), "/corpora/c/sketch?node=mix&pos=VERB"
    rows = page.locator(".panel tbody th")
    page.goto(sketch_url)
    page.get_by_label("Reject chip").click()
    page.get_by_role("button", name="no reason").click()
    expect(page.get_by_label("Reject chip")).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect(rows).to_have_text(["mix a color", "mix a colour"])
    page.get_by_role("link", name="1 rejected").click()
    expect(page.locator("th.rejected")).to_have_text("mix a chip")

    page.goto("/corpora/c/sketch?node=color")
    page.get_by_role("link", name="Correct or merge this lemma").click()
    page.get_by_role("button", name="Count as color").click()
    expect(page.locator(".listing").get_by_role("link", name="color", exact=True)).to_be_visible()
    page.goto(sketch_url)
    expect(page.locator(".panel").get_by_title("Show the lines")).to_have_text(["5"])
    page.goto("/corpora/c/corrections")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No lemma has been corrected yet.")).to_be_visible()

    page.goto("/corpora/c/grammar")
    grammar_box = page.get_by_role("textbox", name="Grammar")
    default_grammar = grammar_box.input_value()
    grammar_box.fill(default_grammar.replace('dependent = "noun" }]', 'dependent = "nuon" }]', 1))
    page.get_by_role("button", name="Save and recount").click()
    expect(page.get_by_role("alert").filter(has_text="nuon")).to_be_visible()
    grammar_box.fill(default_grammar.replace("objects of {}", "what we {}"))
    page.get_by_role("button", name="Save and recount").click()
    expect(page.get_by_role("button", name="Use the default")).to_be_visible()
    expect(page.locator("[data-kind=recount]")).to_have_count(0)
    page.goto(sketch_url)
    expect(page.locator(".panel h2")).to_contain_text("what we mix")
    expect(rows).to_have_text(["mix a color", "mix a colour"])
