import csv
import io

import pytest

from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only

FILES = {
    "all/news/a.conllu": "# newdoc id = a\n# meta::author = Ann\n"
    + build_verb_object("make", "decision"),
    "all/law/cafe\u0301.conllu": build_verb_object("reach", "decision"),
}
TABLE = "file;genre;date\na;news;03/04/2001\ncafé.conllu;law;05/12/2001\n"


@pytest.fixture(autouse=True)
def corpus(app_context):
    load_corpus(app_context, "c", FILES | {"all/metadata.csv": TABLE})


def list_metadata(api):
    return [item["metadata"] for item in api.get("/corpora/c/documents").json()["items"]]


def find_verbs(api, subcorpus):
    """Return the sorted verbs with the object "decision" in `subcorpus`, or the error message."""
    parameters = {"node": "decision", "relation": "object", "subcorpus": subcorpus}
    response = api.get("/corpora/c/collocates", params=parameters).json()
    return response.get("detail") or sorted(item["collocate"] for item in response["items"])


def test_a_table_updates_the_documents_that_it_names(app_context, api):
    assert find_verbs(api, 'genre="law" & name=".*café.*"') == ["reach"]
    assert "'03/04/2001' may be day first or month first" in find_verbs(api, "date<2001-12")
    table = "file,Genre,date,author\nnews/a.conllu,law,3 Apr 2001,\ncafé,,2001-12-05,\nb,x,,\n"
    job = load_corpus(app_context, "c", {"corrections.csv": table})
    assert (job.state, job.imported, job.updated_documents) == ("done", 0, 2)
    assert "1 of 3 rows were not used" in job.skipped[0].cause
    assert list_metadata(api) == [
        {"author": "Ann", "folder": "news", "genre": "law", "date": "3 Apr 2001"},
        {"folder": "law", "date": "2001-12-05"},
    ]
    assert find_verbs(api, 'genre="law"') == find_verbs(api, "date<2001-12") == ["make"]


@sqlite_only
def test_a_directory_imported_again_applies_its_changed_table(app_context, api):
    assert load_corpus(app_context, "c", FILES | {"all/metadata.csv": TABLE}).updated_documents == 0
    files = FILES | {"all/metadata.csv": TABLE.replace("law", "EU")}
    job = load_corpus(app_context, "c", {f"v2/{name}": text for name, text in files.items()})
    assert (job.updated_documents, [file.state for file in job.skipped]) == (1, ["duplicate"] * 2)
    assert find_verbs(api, 'genre="EU" & folder="law"') == ["reach"]


@sqlite_only
def test_a_downloaded_document_list_can_be_edited_and_uploaded(app_context, api):
    text = "".join(f"# newdoc id = {verb}\n" + build_verb_object(verb, "decision") for verb in "xy")
    load_corpus(app_context, "c", {"two.conllu": text, "metadata.csv": "id,genre\ny,blog\n"})
    expected = list_metadata(api)
    assert expected[2:] == [{}, {"genre": "blog"}]
    download = api.get("/corpora/c/documents?format=csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(download)))
    rows[0]["metadata.author"], rows[2]["metadata.genre"] = "", "letters"
    writer = csv.DictWriter(edited := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    assert (
        load_corpus(app_context, "c", {"c-documents.csv": edited.getvalue()}).updated_documents == 2
    )
    del expected[0]["author"]
    expected[2]["genre"] = "letters"
    assert list_metadata(api) == expected


def test_one_document_is_edited(api, create_client):
    path = f"/corpora/c/documents/{api.get('/corpora/c/documents').json()['items'][0]['id']}"
    assert find_verbs(api, 'genre="law"') == ["reach"]
    change = {"metadata": {"genre": "law", "date": "", "author": None, "place": " Köln "}}
    assert create_client("lexicographer").patch(path, json=change).status_code == 403
    assert api.patch(path, json={"metadata": {" ": "x"}}).status_code == 422
    assert api.patch("/corpora/c/documents/999", json=change).status_code == 404
    expected = {"folder": "news", "genre": "law", "place": "Köln"}
    assert api.patch(path, json=change).json()["metadata"] == expected
    assert api.get(path).json()["metadata"] == expected
    assert find_verbs(api, 'genre="law"') == ["make", "reach"]


@sqlite_only
def test_files_added_later_get_their_directory_as_metadata(app_context, api):
    load_corpus(app_context, "c", {"sport/b.conllu": build_verb_object("win", "decision")})
    assert find_verbs(api, 'folder="sport"') == ["win"]
    load_corpus(app_context, "d", {"news/a.conllu": build_verb_object("make", "decision")})
    load_corpus(app_context, "d", {"blog/b.conllu": build_verb_object("take", "decision")})
    documents = api.get("/corpora/d/documents").json()["items"]
    assert [item["metadata"] for item in documents] == [{"folder": "news"}, {"folder": "blog"}]
