import pytest

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.corpora.catalog import describe_corpus
from app.corpora.revisions import read_corrections
from app.nlp.relations.matcher import DEFAULT_GRAMMAR
from app.web.application import create_application
from tests.corpora.counts import compute_index_counts, fetch_object_counts, read_stored_counts
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import create_api_client, sqlite_only

APPOSITION = """
[relations.apposition]
headings.head = "what {} is called"
headings.dependent = "who is called {}"
links = [{ head = "NOUN", label = "appos", dependent = "NOUN" }]
"""
COLOURS = build_verb_object("add", "colour", 2) + build_verb_object("add", "color", 3)


def post_correction(api, lemma, corrected, pos=None):
    body = {"lemma": lemma, "corrected": corrected, "pos": pos}
    return api.post("/corpora/c/corrections", json=body)


def test_a_changed_grammar_recounts_without_reading_files(app_context, api, monkeypatch, tmp_path):
    load_corpus(
        app_context,
        "c",
        build_conllu("judge judge NOUN 0 root\nlawyer lawyer NOUN 1 appos") + COLOURS,
    )
    load_corpus(app_context, "other", COLOURS)
    monkeypatch.delattr("app.corpora.imports.import_steps.annotate_chunks")
    path = "/corpora/c/collocates?node=judge&relation=apposition"
    response = api.put("/corpora/c/grammar", json={"text": DEFAULT_GRAMMAR + APPOSITION})
    assert (response.status_code, api.get(path).status_code) == (202, 422)
    assert api.get("/corpora/c/grammar").json()["counted"] is False
    run_jobs(app_context)
    assert [item["collocate"] for item in api.get(path).json()["items"]] == ["lawyer"]
    assert "what judge is called" in api.get("/corpora/c/sketch?node=judge").text
    assert read_stored_counts(app_context, "c") == compute_index_counts(app_context, "c")
    assert api.get("/corpora/other/grammar").json()["is_default"]

    setting_overrides = {
        "home": tmp_path / "elsewhere",
        "database_url": app_context.database.url.render_as_string(False),
    }
    second_context = AppContext(app_context.settings.model_copy(update=setting_overrides))
    assert (
        create_api_client(create_application(second_context), second_context, "reader")
        .get(path)
        .text
        == api.get(path).text
    )

    api.delete("/corpora/c/grammar")
    run_jobs(app_context)
    assert api.get(path).status_code == 422


@sqlite_only
def test_a_grammar_is_validated_and_only_admins_change_it(app_context, api, create_client):
    load_corpus(app_context, "c", COLOURS)
    response = api.put("/corpora/c/grammar", json={"text": APPOSITION.replace('"appos"', '"x"')})
    assert response.status_code == 422
    assert "relations.apposition.links.1" in response.json()["detail"]
    assert (
        create_client("lexicographer")
        .put("/corpora/c/grammar", json={"text": APPOSITION})
        .status_code
        == 403
    )
    api.put("/corpora/c/grammar", json={"text": DEFAULT_GRAMMAR.replace("\n", "\r\n")})
    assert api.get("/corpora/c/grammar").json()["is_default"]

    api.put("/corpora/c/grammar", json={"text": APPOSITION})
    run_jobs(app_context)
    assert read_stored_counts(app_context, "c") == []
    assert api.get("/corpora/c/sketch?node=colour").status_code == 200


def test_counts_follow_a_merge_which_survives_imports_and_is_undone(app_context, create_client):
    api = create_client("lexicographer")
    load_corpus(app_context, "c", COLOURS)
    result = api.get("/corpora/c/corrections?node=colour&pos=NOUN").json()
    assert [variant["word"] for variant in result["variants"]] == ["color"]
    correction = post_correction(api, "color", "colour", "NOUN").json()
    assert fetch_object_counts(api, "add") == {"colour": 2, "color": 3}
    run_jobs(app_context)
    assert fetch_object_counts(api, "add") == {"colour": 5}
    assert read_stored_counts(app_context, "c") == compute_index_counts(app_context, "c")
    corpus_id = describe_corpus(app_context, OPERATOR, "c").id
    assert read_corrections(app_context, corpus_id) == {("color", "NOUN"): "colour"}
    assert (
        api.get('/corpora/c/concordance?query=[lemma="colour" %26 word="color"]').json()["total"]
        == 3
    )
    assert "color\tcolour\tNOUN" in api.get("/corpora/c/export").text

    load_corpus(app_context, "c", {"more.conllu": build_verb_object("add", "color")})
    assert fetch_object_counts(api, "add") == {"colour": 6}
    assert api.delete(f"/corpora/c/corrections/{correction['id']}").status_code == 202
    run_jobs(app_context)
    assert fetch_object_counts(api, "add") == {"colour": 2, "color": 4}
    assert read_corrections(app_context, corpus_id) == {}


@sqlite_only
def test_corrections_chain_share_a_recount_and_respect_their_pos(app_context, api):
    particle = build_conllu("gave gave VERB 0 root\nup up ADP 1 compound:prt\nhope hope NOUN 1 obj")
    load_corpus(
        app_context,
        "c",
        COLOURS + build_verb_object("color", "map") + build_verb_object("add", "kolor") + particle,
    )
    responses = [
        post_correction(api, "kolor", "color"),
        post_correction(api, "color", "colour", "NOUN"),
        post_correction(api, "gave up", " give\n up "),
    ]
    assert len({response.json()["job"] for response in responses}) == 1
    run_jobs(app_context)
    assert fetch_object_counts(api, "add") == {"colour": 6}
    assert fetch_object_counts(api, "map") == {"color": 1}
    assert fetch_object_counts(api, "hope") == {"give up": 1}


@sqlite_only
@pytest.mark.parametrize(
    ("lemma", "corrected", "status"),
    [("colour", "color", 409), ("color", "hue", 409), ("hue", "x", 404), ("add", "\u200b", 422)],
)
def test_an_invalid_correction_is_rejected(app_context, api, lemma, corrected, status):
    load_corpus(app_context, "c", COLOURS)
    post_correction(api, "color", "colour", "NOUN")
    assert post_correction(api, lemma, corrected).status_code == status
    assert api.get("/corpora/c/corrections").json()["total"] == 1
