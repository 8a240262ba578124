"""A drafted entry, and locators for the entry editor."""

import re

from playwright.sync_api import expect

from app.core.access import OPERATOR
from app.dictionaries import drafts, headword_lists, projects, suggestions

REACH, FINAL = "reach a decision", "final decision"


def draft_decision_entry(app_context):
    """Draft the entry "decision" from the corpus `news` in a new dictionary, and return its URL."""
    common_arguments = (app_context, OPERATOR, "Learners")
    dictionary_settings = projects.DictionarySettings(name="Learners", corpus="news")
    projects.create_dictionary(app_context, OPERATOR, dictionary_settings)
    headword_lists.add_headwords(
        *common_arguments, headword_lists.NewHeadwords(headwords=["decision"])
    )
    drafts.draft_entry(*common_arguments, 1, suggestions.SourceCorpusQuery())
    return "/dictionaries/Learners/entries/1"


def get_drag_handle(page, form):
    """Return the locator of the move button of the collocation with the citation form `form`."""
    return page.get_by_role("button", name=f"Move {form}", exact=True)


def wait_until_saved(page):
    expect(page.locator("#saving")).to_have_text(re.compile("^Saved"))


def read_citation_forms(page):
    """Wait until the entry is saved, and return the citation forms of each collocation group."""
    wait_until_saved(page)
    script = "all => all.map(one => [...one.querySelectorAll('[name=form]')].map(i => i.value))"
    return page.locator(".group").evaluate_all(script)
