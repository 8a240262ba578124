import pytest

from app.db.cooccurrences import CountedPair
from app.db.corpora import Correction, Revision, StoredBlock, StoredDocument
from app.db.imports import SourceFile, UploadChunk
from app.db.judging import Judgement
from tests.corpora.counts import (
    compute_index_counts,
    count_rows,
    fetch_object_counts,
    read_stored_counts,
)
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

FILES = {
    "two.conllu": "# newdoc id = first\n# meta::year = 1996\n"
    + build_verb_object("make", "decision", 3)
    + "# newdoc id = <b>100%</b>\n"
    + build_verb_object("reach", "decision", 2),
    "one.conllu": build_verb_object("take", "decision"),
}
JUDGEMENT = {
    "node": "decision",
    "node_pos": "NOUN",
    "collocate": "make",
    "collocate_pos": "VERB",
    "relation": "object",
    "node_slot": "dependent",
    "accepted": True,
}


@pytest.fixture(autouse=True)
def corpus(app_context):
    load_corpus(app_context, "c", FILES)


def list_documents(api, **query):
    return api.get("/corpora/c/documents", params=query).json()["items"]


def test_documents_are_listed_and_searched(api):
    assert [(d["name"], d["file"], d["tokens"], d["metadata"]) for d in list_documents(api)] == [
        ("first", "two.conllu", 15, {"year": "1996"}),
        ("<b>100%</b>", "two.conllu", 10, {}),
        ("one.conllu", "one.conllu", 5, {}),
    ]
    assert [len(list_documents(api, search=text)) for text in ("%", "TWO", "x")] == [1, 2, 0]
    assert list_documents(api, limit=1, offset=2) == list_documents(api)[2:]
    assert "first,two.conllu,15,1996" in api.get("/corpora/c/documents?format=csv").text
    assert "<b>100" not in api.get(build_site_url("/corpora/c/documents")).text


def test_documents_are_removed_and_their_file_can_be_reimported(app_context, api):
    first_id, second_id, _ = (document["id"] for document in list_documents(api))
    assert api.post("/corpora/c/removals", json={"documents": [first_id, 999]}).status_code == 404
    assert api.delete(f"/corpora/c/documents/{first_id}").status_code == 202
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"reach": 2, "take": 1}
    assert read_stored_counts(app_context, "c") == compute_index_counts(app_context, "c")
    assert api.get("/corpora/c/concordance?query=reach").text.count("100%") == 2

    api.delete(f"/corpora/c/documents/{second_id}")
    run_jobs(app_context)
    assert count_rows(app_context, StoredBlock, StoredDocument, UploadChunk, Revision) == [
        1,
        1,
        1,
        1,
    ]
    assert load_corpus(app_context, "c", FILES).imported == 1
    assert fetch_object_counts(api) == {"make": 3, "reach": 2, "take": 1}

    api.post("/corpora/c/removals", json={"files": list(FILES)})
    run_jobs(app_context)
    assert api.get("/corpora/c").json()["revision"] is None
    assert count_rows(app_context, StoredBlock, CountedPair, UploadChunk) == [0, 0, 0]


def test_a_corpus_is_renamed_and_described(app_context, api):
    load_corpus(app_context, "other", FILES)
    assert api.patch("/corpora/c", json={"name": "other"}).status_code == 409
    assert api.patch("/corpora/c", json={"name": "a/b"}).status_code == 422
    changed = api.patch("/corpora/c", json={"name": "News", "description": "Of 1996."}).json()
    assert (changed["name"], changed["description"]) == ("News", "Of 1996.")
    assert (api.get("/corpora/c").status_code, fetch_object_counts(api, corpus="News")["make"]) == (
        404,
        3,
    )
    assert api.patch("/corpora/News", json={"description": ""}).json()["description"] == ""


@sqlite_only
def test_statistics(api):
    statistics = api.get("/corpora/c/statistics").json()
    sizes = [statistics[name] for name in ("tokens", "words", "sentences", "documents", "lemmas")]
    assert sizes == [30, 24, 6, 3, 7]
    assert {"pos": "VERB", "tokens": 6, "lemmas": 3} in statistics["parts_of_speech"]
    assert (statistics["relations"]["object"], statistics["relations"]["modifier"]) == (6, 0)


@pytest.mark.parametrize("file_format", ["conllu", "vertical"])
def test_an_export_imports_as_the_same_corpus(app_context, api, file_format):
    response = api.get("/corpora/c/export", params={"format": file_format})
    load_corpus(
        app_context,
        "again",
        {response.headers["content-disposition"].split("'")[-1]: response.content},
    )
    assert read_stored_counts(app_context, "again") == read_stored_counts(app_context, "c")
    reimported_documents = api.get("/corpora/again/documents").json()["items"]
    assert [(d["name"], d["metadata"]) for d in reimported_documents] == [
        (d["name"], d["metadata"]) for d in list_documents(api)
    ]


def test_a_deleted_corpus_is_hidden_immediately_and_its_judgements_remain(app_context, api):
    assert api.post("/corpora/c/judgements", json=JUDGEMENT).is_success
    api.post("/corpora/c/corrections", json={"lemma": "take", "corrected": "make"})
    job = api.delete("/corpora/c").json()
    assert api.get("/corpora").json()["items"] == []
    assert [listed_job["id"] for listed_job in api.get("/jobs").json()["items"]] == [job["id"]]
    assert api.post(f"/jobs/{job['id']}/cancel").status_code == 409
    run_jobs(app_context)
    tables = (
        StoredBlock,
        CountedPair,
        Correction,
        StoredDocument,
        Revision,
        SourceFile,
        UploadChunk,
    )
    assert count_rows(app_context, *tables) == [0] * len(tables)
    assert count_rows(app_context, Judgement) == [1]
    assert list((app_context.settings.home / "index").iterdir()) == []
    assert load_corpus(app_context, "c", FILES).imported == 2


@pytest.mark.parametrize(("audience", "visible_count"), [("members", 0), ("team", 1)])
def test_deleting_a_corpus_keeps_derived_data_restricted(
    app_context, api, create_client, audience, visible_count
):
    non_member = create_client("annotator")
    api.put("/corpora/c/access", json={"audience": audience})
    api.post("/corpora/c/judgements", json=JUDGEMENT)
    api.delete("/corpora/c")
    run_jobs(app_context)
    assert [client.get("/gold").json()["total"] for client in (api, non_member)] == [
        1,
        visible_count,
    ]


@sqlite_only
def test_only_admins_change_a_corpus_or_see_its_pipeline_path(app_context, api, create_client):
    (pipeline := app_context.settings.home / "ours").mkdir()
    (pipeline / "config.cfg").touch()
    (pipeline / "meta.json").write_text('{"lang": "en"}')
    load_corpus(
        app_context, "c", {"more.conllu": build_verb_object("see", "x")}, pipeline=str(pipeline)
    )
    lexicographer = create_client("lexicographer")
    assert [client.get("/corpora/c").json()["pipeline"] for client in (api, lexicographer)] == [
        str(pipeline),
        "ours",
    ]
    upload = {"data": {"pipeline": "/srv/models/theirs"}, "files": {"files": ("a.txt", b"Hello.")}}
    responses = [
        lexicographer.post("/corpora/c/imports", **upload),
        lexicographer.patch("/corpora/c", json={"name": "d"}),
        lexicographer.delete("/corpora/c/documents/1"),
        lexicographer.delete("/corpora/c"),
        create_client("annotator").get("/corpora/c/export"),
        create_client("reader").post(
            "/corpora/c/corrections", json={"lemma": "take", "corrected": "x"}
        ),
    ]
    assert {response.status_code for response in responses} == {403}
