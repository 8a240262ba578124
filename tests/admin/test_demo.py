import polars as pl

from app.admin import demo
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only


@sqlite_only
def test_demo_labels_are_model_labelled_and_form_a_random_sample(app_context, api):
    file = demo.files("app.admin") / "demo_labels.tsv"
    labels = pl.read_csv(file, separator="\t", comment_prefix="#")[::4]
    pairs = labels.select("collocate", "node").filter(~pl.col("collocate").str.contains(" ")).rows()
    unlabelled = [("see", f"thing{letter}") for letter in "abcdefghijklmnopqrst"]
    load_corpus(
        app_context,
        demo.DEMO_CORPUS,
        "".join(build_verb_object(*pair, 4) for pair in pairs + unlabelled),
    )
    for _ in range(2):
        for _ in demo.set_up_demo(app_context):
            run_jobs(app_context)

    (candidate_list,) = api.get("/lists").json()["items"]
    result = api.get(f"/lists/{candidate_list['id']}/evaluation").json()
    assert result["judged"] == result["model_labelled"] == len(pairs) == result["candidates"] - 20
    assert result["draws"] == {"random": len(pairs)}
    assert result["series"][0]["average_precision"] is not None
    history = api.get(f"/gold/{candidate_list['gold']}/judgements").json()
    assert len(pairs) < history["total"] <= result["candidates"]
