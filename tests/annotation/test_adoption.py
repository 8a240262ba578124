"""An experiment's winner as a corpus's default settings."""

import pytest

from tests.corpus_builders import run_jobs
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.judging import upload_judgements


@pytest.fixture
def adopt_winner(api, app_context, make_list):
    upload_judgements(api, "headword,collocate\ndecision,reach\n")

    def run_and_adopt(**design):
        design = {"name": "e", "gold": "g", "measures": ["log_dice"]} | design
        experiment = api.post("/experiments", json=design).raise_for_status().json()
        run_jobs(app_context)
        path = f"/experiments/{experiment['id']}/adopt"
        return api.post(path, json={"corpus": "c"}).raise_for_status().json()

    return run_and_adopt


def test_a_sketch_uses_the_winning_measure_and_threshold(api, adopt_winner):
    result = adopt_winner(corpora=["c"], contexts=["L5R5"], thresholds=[4])
    assert result["message"] == (
        "Sketches and collocate lists of c now use logDice with f ≥ 4. "
        "Collocate lists use the context L5R5 and the layer lemma_pos. "
        "A sketch always counts lemmas in grammatical relations."
    )
    sketch = api.get("/corpora/c/sketch?node=decision").json()
    assert (sketch["measure"], sketch["min_frequency"]) == ("log_dice", 4)
    assert {item["collocate"] for item in sketch["panels"][0]["items"]} == {"make", "reach"}

    assert api.put("/corpora/c/defaults", json={}).json()["defaults"]["context"] == "syntactic"
    assert api.get("/corpora/c/sketch?node=decision").json()["min_frequency"] == 1


@sqlite_only
def test_settings_that_cannot_be_defaults_are_named(adopt_winner):
    design = {"contexts": ["object"], "layers": ["form/lemma"], "strategies": ["union"]}
    result = adopt_winner(corpora=["c"], **design)
    assert [text.partition(" is not")[0] for text in result["not_applied"]] == [
        "The strategy union",
        "The relation object",
        "The node layer form",
    ]
    assert result["message"].endswith(result["not_applied"][-1])


@sqlite_only
@pytest.mark.parametrize(
    ("list_threshold", "thresholds", "expected"), [(1, [1], 2), (3, [1], 3), (3, [4], 4)]
)
def test_a_list_gives_its_own_settings_and_resets_no_threshold(
    api, make_list, adopt_winner, list_threshold, thresholds, expected
):
    api.put("/corpora/c/defaults", json={"min_frequency": 2})
    list_id = make_list(context="L2R2", layer="lemma", min_frequency=list_threshold)
    assert adopt_winner(lists=[list_id], thresholds=thresholds)["defaults"] == {
        "context": "L2R2",
        "layer": "lemma",
        "measure": "log_dice",
        "min_frequency": expected,
    }
