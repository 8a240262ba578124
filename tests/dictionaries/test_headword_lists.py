import io

import openpyxl
import pytest

from tests.corpus_builders import build_verb_object, load_corpus
from tests.dictionaries.entry_helpers import DICTIONARY_PATH, EntryEditorClient, assert_status
from tests.fixtures.app_context import build_site_url, sqlite_only


def list_headwords(client, **filters):
    items = assert_status(client.get(f"{DICTIONARY_PATH}/entries", params=filters))["items"]
    return [(item["headword"], item["pos"]) for item in items]


def upload_headwords(client, name, data, status=200):
    return assert_status(
        client.post(f"{DICTIONARY_PATH}/headwords/file", files={"file": (name, data)}), status
    )


def test_typed_headwords_take_the_corpus_s_pos_and_case(ann):
    lines = ["Decision\n\n make (v.) ", "red\tAdjective", "apple, bird; Éclair", "decision, noun"]
    result = assert_status(
        ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": lines, "assignee": "Ann"})
    )
    assert result == {
        "added": 6,
        "existing": 0,
        "absent": ["Éclair"],
        "respelled": {"Decision": "decision"},
    }
    assert list_headwords(ann, assignee="ann") == [
        ("apple", "NOUN"),
        ("bird", "NOUN"),
        ("decision", "NOUN"),
        ("Éclair", None),
        ("make", "VERB"),
        ("red", "ADJ"),
    ]
    assert list_headwords(ann, prefix="EC") == [("Éclair", None)]

    second_result = assert_status(
        ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["apple", "éclair", "eclair"]})
    )
    assert (second_result["added"], second_result["existing"]) == (2, 1)
    EntryEditorClient(ann).update_part("entry", status="in review", assignee="")
    assert list_headwords(ann, status="in review") == [("apple", "NOUN")]
    assert assert_status(ann.get(DICTIONARY_PATH))["statuses"] == {
        "new": 7,
        "in progress": 0,
        "in review": 1,
        "finished": 0,
    }


@sqlite_only
def test_headword_files_are_read_in_common_formats(ann):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["Our list"], [], ["Part of speech", "Lemma"], ["noun", "apple"], ["V", "make"]]:
        workbook.active.append(row)
    workbook.save(file)
    assert upload_headwords(ann, "list.xlsx", file.getvalue())["added"] == 2
    for data in [
        b"apple\r\nmake\r\n",
        b"\xef\xbb\xbfHeadword;POS\n\napple;n\nmake;\n",
        b"apple,NOUN\nmake,VERB",
    ]:
        result = upload_headwords(ann, "list.csv", data)
        assert (result["added"], result["existing"]) == (0, 2)
    assert list_headwords(ann) == [("apple", "NOUN"), ("make", "VERB")]


@sqlite_only
def test_an_invalid_list_reports_its_error_and_adds_nothing(ann):
    for data, cause in [
        (b"headword,pos\napple,noun\nmake,vreb\n", "Line 3: 'vreb' is no part of speech"),
        (b"headword,assignee\napple,\nmake,zed\n", "'zed' is no lexicographer. Choose from: ann"),
        (b"", "empty"),
        (b"apple\n```\n", "has no letter"),
        (b"apple\n" + b"x" * 200, "too long"),
    ]:
        assert cause in upload_headwords(ann, "list.csv", data, 422)["detail"]
    assert list_headwords(ann) == []


@sqlite_only
def test_proposals_combine_frequency_and_collocation_count(ann):
    def list_proposals():
        items = assert_status(ann.get(f"{DICTIONARY_PATH}/proposals", params={"pos": "NOUN"}))[
            "items"
        ]
        return [(item["word"], item["frequency"], item["collocations"]) for item in items]

    assert list_proposals() == [("apple", 110, 2), ("decision", 14, 3), ("bird", 40, 1)]
    assert_status(ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["apple"]}))
    assert [word for word, *_ in list_proposals()] == ["decision", "bird"]


def test_a_dictionary_is_renamed_and_deleted(drafted_editor, ann, api):
    assert_status(ann.post("/dictionaries", json={"name": "Learners", "corpus": "news"}), 409)
    assert (
        assert_status(ann.put(DICTIONARY_PATH, json={"name": "Neu", "corpus": "news"}))["entries"]
        == 1
    )
    assert_status(ann.delete("/dictionaries/Neu"), 403)
    assert_status(api.delete("/dictionaries/Neu"), 204)
    assert assert_status(ann.get("/dictionaries"))["items"] == []


@sqlite_only
@pytest.mark.parametrize("role", ["reader", "lexicographer"])
def test_every_page_opens(drafted_editor, create_client, role):
    client = create_client(role)
    drafted_editor.update_part("entry", status="finished")
    entry = f"{DICTIONARY_PATH}/entries/1"
    panels = [f"{entry}?panel={name}" for name in ("preview", "novelties", "history")]
    for path in [
        "/dictionaries",
        DICTIONARY_PATH,
        f"{DICTIONARY_PATH}/proposals",
        f"{DICTIONARY_PATH}/novelties",
        f"{DICTIONARY_PATH}/settings",
        f"{DICTIONARY_PATH}/print",
        f"{entry}/print?version=1",
        *panels,
        f"{entry}?part={drafted_editor['reach a decision']['id']}",
    ]:
        page = client.get(build_site_url(path))
        assert page.status_code == 200, path
        assert "Learners" in page.text


@sqlite_only
def test_typographic_variants_resolve_to_the_corpus_s_lemmas(ann, app_context):
    upload_headwords(ann, "early.txt", "ma’am\n".encode())
    load_corpus(app_context, "news", {"more.conllu": build_verb_object("find", "ma’am")})
    result = upload_headwords(ann, "later.txt", "\ufb01nd\nma'am\n".encode())
    assert (result["added"], result["existing"], result["absent"]) == (1, 1, [])
    assert list_headwords(ann) == [("find", "VERB"), ("ma’am", "NOUN")]
