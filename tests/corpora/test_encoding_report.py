from app.cli.commands.imports import print_job_summary
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import build_site_url


def test_import_report_names_each_encoding(app_context, api, capsys):
    files = {
        "a.conllu": build_verb_object("äußern", "Zweifel").encode("utf-8-sig"),
        "b.conllu": build_verb_object("äußern", "Grüße").encode("windows-1252"),
        "c.conllu": build_verb_object("make", "decision"),
    }
    job = load_corpus(app_context, "c", files)
    assert api.get(f"/jobs/{job.id}").json()["encodings"] == [
        {"encoding": "utf-8", "file_count": 2, "first_file": "a.conllu"},
        {"encoding": "windows-1252", "file_count": 1, "first_file": "b.conllu"},
    ]
    assert api.get("/corpora/c/concordance?query=äußern").json()["total"] == 2
    expected = "Encoding: utf-8 (a.conllu and 1 more), windows-1252 (b.conllu)."
    assert expected in api.get(build_site_url(f"/jobs/{job.id}")).text
    print_job_summary(app_context, job)
    assert expected in capsys.readouterr().err
