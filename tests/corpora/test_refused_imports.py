"""An import that is refused or fails leaves the corpora as they were."""

import pytest

from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only

GOOD, BROKEN = build_verb_object("make", "decision"), "1\tWe\twe\tPRON\t_\t_\t7\tnsubj\t_\t_\n\n"


def test_an_import_with_no_usable_file_fails_and_creates_no_corpus(app_context, api):
    job = load_corpus(app_context, "c", {"a.conllu": BROKEN, "b.conllu": ""})
    assert (job.state, job.skipped_total, job.can_retry) == ("failed", 2, False)
    assert "'c' was not created. a.conllu, line 1" in job.error
    assert api.get("/corpora").json()["items"] == []
    assert load_corpus(app_context, "c", GOOD, "de").imported == 1


@pytest.mark.parametrize(
    "files", [{"a.txt": "We made a decision."}, {"metadata.csv": "file,genre\nnowhere,news\n"}]
)
def test_a_failed_import_changes_no_setting(app_context, api, files):
    load_corpus(app_context, "c", GOOD)
    before = api.get("/corpora/c").json()
    job = load_corpus(app_context, "c", files, pipeline="en_core_web_xx", repeats="all")
    assert job.state == "failed"
    assert api.post(f"/jobs/{job.id}/retry").status_code == 202
    run_jobs(app_context)
    assert api.get(f"/jobs/{job.id}").json()["error"] == job.error
    assert api.get("/corpora/c").json() == before


@sqlite_only
def test_only_options_that_were_used_become_settings(app_context, api):
    load_corpus(app_context, "c", GOOD)
    files = {"a.txt": "We made a decision.", "b.conllu": GOOD * 2}
    assert (
        load_corpus(app_context, "c", files, pipeline="en_core_web_xx", repeats="all").imported == 1
    )
    corpus = api.get("/corpora/c").json()
    assert (corpus["pipeline"], corpus["repeats"]) == (None, "all")


def test_create_refuses_a_name_in_use(app_context, api):
    form = {"language": "en", "create": "true", "repeats": "none"}
    files = {"files": ("a.conllu", GOOD)}
    assert api.post("/corpora/c/imports", data=form, files=files).status_code == 202
    response = api.post("/corpora/c/imports", data=form | {"repeats": "all"}, files=files)
    assert (response.status_code, "Choose another name" in response.text) == (409, True)
    run_jobs(app_context)
    assert (api.get("/jobs").json()["total"], api.get("/corpora/c").json()["repeats"]) == (
        1,
        "none",
    )
