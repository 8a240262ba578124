"""Examples whose document is removed are withheld from exports until a lexicographer keeps them."""

import io
import zipfile

import pytest
import sqlalchemy as sa

from app.db.dictionaries import EntryChange
from app.dictionaries.exports.exporters import FORMATS
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.dictionaries.entry_helpers import (
    DICTIONARY_PATH,
    EntryEditorClient,
    assert_status,
    make_tick_request,
)
from tests.fixtures.app_context import build_site_url, sqlite_only

SECRET = "Zyzzyva"
LETTER = "# newdoc id = a&b\n" + build_verb_object("leak", "decision").replace("We", SECRET)


@pytest.fixture
def editor(app_context, ann):
    """The entry quotes two documents of the same name."""
    load_corpus(
        app_context, "news", {"letter.conllu": LETTER.replace("\n", "\n# meta::kind = letter\n", 1)}
    )
    for verb in ("make", "leak"):
        assert ann.post(
            f"{DICTIONARY_PATH}/ticks", json={"corpus": "news"} | make_tick_request(verb)
        ).is_success
    return EntryEditorClient(ann)


def remove_letter(app_context, api, corpus="news"):
    assert_status(api.post(f"/corpora/{corpus}/removals", json={"files": ["letter.conllu"]}), 202)
    run_jobs(app_context)


def list_leaks(client, editor):
    """The exports and pages that carry the example."""
    paths = [
        f"{base}/export?format={name}"
        for base in (DICTIONARY_PATH, editor.path)
        for name in FORMATS
    ]
    paths += [build_site_url(f"{base}/print") for base in (DICTIONARY_PATH, editor.path)]
    paths += [build_site_url(f"{editor.path}/print?version=2")]
    leaks = []
    for path in paths:
        content = client.get(path).raise_for_status().content
        if path.endswith("xlsx"):
            workbook = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(workbook.read, workbook.namelist()))
        leaks += [path] * (SECRET.encode() in content)
    return leaks


def get_flags(editor):
    editor.reload_entry()
    return {
        editor[form]["collocate"]: any(item["source_removed"] for item in editor[form]["examples"])
        for form in editor.forms
    }


def test_an_example_is_withheld_until_it_is_kept(app_context, api, ann, create_client, editor):
    reader, all_paths = create_client("reader"), list_leaks(ann, editor)
    assert len(all_paths) == 2 * len(FORMATS) + 3
    remove_letter(app_context, api)
    assert get_flags(editor) == {"make": False, "leak": True}
    assert editor.entry["flagged"]
    assert assert_status(ann.get(f"{DICTIONARY_PATH}/entries?flagged=true"))["total"] == 1
    assert list_leaks(ann, editor) == []
    assert SECRET not in reader.get(editor.path).text + reader.get(build_site_url(editor.path)).text

    [form] = (form for form in editor.forms if "leak" in form)
    editor.update_part(editor[form]["examples"][0]["id"], kept=True)
    assert list_leaks(ann, editor) == all_paths[:-1]
    assert assert_status(ann.get(f"{DICTIONARY_PATH}/entries?flagged=true"))["total"] == 0
    editor.post_action("/undo")
    assert (editor.entry["flagged"], list_leaks(ann, editor)) == (True, [])


@sqlite_only
def test_redo_does_not_bring_back_an_unflagged_example(app_context, api, ann, editor):
    editor.post_action("/undo")
    remove_letter(app_context, api)
    assert not editor.reload_entry()["flagged"]
    editor.post_action("/redo")
    assert (editor.entry["flagged"], list_leaks(ann, editor)) == (True, [])


@sqlite_only
def test_examples_stored_without_a_document_id_are_flagged(app_context, api, editor):
    with app_context.database.write() as session:
        text = sa.func.replace(EntryChange.difference, '"document_id"', '"unknown"')
        session.execute(sa.update(EntryChange).values(difference=text))
    assert_status(api.patch("/corpora/news", json={"name": "press"}))
    remove_letter(app_context, api, "press")
    assert get_flags(editor) == {"make": False, "leak": True}
