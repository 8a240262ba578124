import pytest

from tests.corpus_builders import load_corpus
from tests.dictionaries.entry_helpers import (
    BASE_CONLLU,
    DICTIONARY_PATH,
    EntryEditorClient,
    assert_status,
)


@pytest.fixture
def ann(app_context, create_client):
    """The API client of the lexicographer "ann", who has created a dictionary."""
    load_corpus(app_context, "news", {"news.conllu": "# newdoc id = a&b\n" + BASE_CONLLU})
    client = create_client("lexicographer", "ann")
    assert_status(client.post("/dictionaries", json={"name": "Learners", "corpus": "news"}), 201)
    return client


@pytest.fixture
def drafted_editor(ann):
    """Ann's editor client for the drafted entry "decision"."""
    assert_status(ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["decision"]}))
    editor = EntryEditorClient(ann)
    editor.post_action("/draft")
    return editor
