"""Lists, charts and experiments on Brigitte Krenn's labelled table."""

import csv
import io

import pytest

from tests.corpus_builders import run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

PUBLISHED_AVERAGE_PRECISION = {
    "frequency": 0.1880,
    "mi": 0.2102,
    "dice": 0.1341,
    "t_score": 0.2862,
    "log_likelihood": 0.2891,
    "delta_p": 0.3503,
    "delta_p_reverse": 0.1219,
}


@pytest.fixture
def krenn_upload(shared_data):
    return {"file": ("krenn.ds", (shared_data / "gold" / "krenn_pp_verb.ds").read_bytes())}


@pytest.fixture
def labelled_list_id(api, krenn_upload):
    api.post("/gold", json={"name": "krenn", "scheme": "krenn"})
    form = {"name": "pp", "gold": "krenn", "labels": "b.fvg=support verb, b.figur=figurative"}
    return api.post("/list-imports", data=form, files=krenn_upload).raise_for_status().json()["id"]


@pytest.fixture
def krenn_labels(krenn_upload):
    rows = csv.DictReader(io.StringIO(krenn_upload["file"][1].decode()), delimiter="\t")
    return [row["b.TP"] == "1" for row in rows]


def get_evaluation(api, list_id, **parameters):
    return api.get(f"/lists/{list_id}/evaluation", params=parameters).raise_for_status().json()


@sqlite_only
def test_a_table_is_evaluated_without_being_stored(api, krenn_upload):
    result = api.post("/evaluate", data={"gold": "B.TP"}, files=krenn_upload).json()
    assert {
        name: round(result["average_precision"][name], 4) for name in PUBLISHED_AVERAGE_PRECISION
    } == PUBLISHED_AVERAGE_PRECISION
    assert (result["true"], round(result["baseline"], 4)) == (566, 0.1109)
    assert 0.78 < result["average_precision"]["learned"] < 0.9
    assert api.get("/lists").json()["total"] == 0


def test_a_fully_labelled_list_has_exact_figures(api, labelled_list_id):
    result = get_evaluation(
        api, labelled_list_id, measures=",".join(PUBLISHED_AVERAGE_PRECISION), by="class"
    )
    average_precisions = {
        item["measure"]: round(item["average_precision"], 4) for item in result["series"]
    }
    assert average_precisions == PUBLISHED_AVERAGE_PRECISION
    curve = result["series"][0]["curve"]
    assert curve["precision_low"] == curve["precision"] == curve["precision_high"]
    assert curve["recall"][-1] == 1

    figurative = get_evaluation(api, labelled_list_id, measures="frequency", label="figurative")
    assert figurative["true"] == 283
    assert (
        figurative["series"][0]["average_precision"] == result["series"][0]["parts"]["figurative"]
    )
    bands = get_evaluation(api, labelled_list_id, measures="mi", by="band")["series"][0]["parts"]
    frequent_band = get_evaluation(api, labelled_list_id, measures="mi", band="50+")
    assert bands["f 50+"] == frequent_band["series"][0]["average_precision"] != bands["f 10-49"]


@sqlite_only
def test_krenns_strategies_reorder_the_list(api, labelled_list_id):
    def get_n_best(limit, **order):
        response = api.get(
            f"/lists/{labelled_list_id}/candidates", params={"limit": limit} | order
        ).json()
        return [
            (item["f"], item["preposition"], item["node"], item["collocate"])
            for item in response["items"]
        ]

    assert min(get_n_best(50, measure="mi"))[0] < 100
    assert min(get_n_best(50, measure="mi", strategy="threshold", threshold=100))[0] >= 100
    union = {*get_n_best(10, measure="mi"), *get_n_best(10, measure="frequency")}
    assert set(get_n_best(len(union), measure="mi", strategy="union")) == union


@sqlite_only
def test_only_a_sample_gives_an_estimate(api, krenn_upload, krenn_labels):
    list_id = api.post("/list-imports", data={"name": "pp"}, files=krenn_upload).json()["id"]

    def judge_queue(kind, count):
        queue = api.post(f"/lists/{list_id}/queues", json={"kind": kind}).json()["id"]
        for card in api.post(f"/queues/{queue}/next", json={"count": count}).json()["items"]:
            answer = {"row": card["row"], "label": str(krenn_labels[card["row"]]).lower()}
            api.post(f"/queues/{queue}/judgements", json=answer).raise_for_status()

    judge_queue("ranking", 20)
    result = get_evaluation(api, list_id, measures="log_likelihood")
    curve = result["series"][0]["curve"]
    assert [
        n for n, value in zip(curve["n"], curve["precision"], strict=True) if value is not None
    ] == list(range(1, 21))
    assert (result["baseline"], curve["recall"], result["series"][0]["average_precision"]) == (
        None,
    ) * 3

    judge_queue("random", 50)
    result = get_evaluation(api, list_id, measures="log_likelihood")
    curve = result["series"][0]["curve"]
    assert result["draws"] == {"random": 50, "ranking": 20}
    assert curve["precision_low"][-1] < result["baseline"] < curve["precision_high"][-1]


@sqlite_only
def test_an_experiment_without_a_corpus_or_list_is_rejected(api):
    response = api.post("/experiments", json={"name": "e", "gold": "g"})
    assert response.json()["detail"] == "Cannot use the request: it needs a corpus or a list."


@sqlite_only
def test_an_empty_experiment_table_has_the_header_of_a_full_one(api, app_context, labelled_list_id):
    def download_tables(experiment):
        url = f"/experiments/{experiment['id']}?format=csv&table="
        names = ("outcomes", "coverage", "n_best", "curves")
        return {name: api.get(url + name).text.splitlines() for name in names}

    design = {"name": "e", "gold": "krenn", "lists": [labelled_list_id]}
    design["measures"] = ["frequency", "mi"]
    experiment = api.post("/experiments", json=design).json()
    pending_tables = download_tables(experiment)
    oversized_experiment = api.post("/experiments", json=design | {"n_best": [10**6]}).json()
    run_jobs(app_context)
    full_tables = download_tables(experiment)
    assert all(len(lines) > 1 for lines in full_tables.values())
    assert pending_tables == {name: lines[:1] for name, lines in full_tables.items()}
    assert download_tables(oversized_experiment)["n_best"] == full_tables["n_best"][:1]


def test_an_experiment_gives_krenns_table_and_names_the_winner(api, app_context, labelled_list_id):
    design = {"name": "e", "gold": "krenn", "preset": "krenn", "lists": [labelled_list_id]}
    design |= {"thresholds": [30, 100], "measures": ["frequency", "log_likelihood", "delta_p"]}
    design["measures"].append("relative_entropy")
    experiment = api.post("/experiments", json=design).raise_for_status().json()
    run_jobs(app_context)
    findings = api.get(f"/experiments/{experiment['id']}").json()["findings"]

    winner = findings["outcomes"][0]
    assert (winner["measure"], round(winner["average_precision"], 4)) == ("delta_p", 0.3503)
    assert findings["summary"].startswith("ΔP in pp, f ≥ 30 wins")
    full_coverage, frequent_coverage = findings["coverage"]
    assert (full_coverage["candidates"], full_coverage["coverage"]) == (5102, 1)
    thresholded_outcome = next(item for item in findings["outcomes"] if item["source"] == 1)
    assert thresholded_outcome["recall"][-1] == pytest.approx(
        frequent_coverage["true"] / 566, abs=1e-5
    )
    assert thresholded_outcome["average_precision"] == pytest.approx(
        thresholded_outcome["reachable_average_precision"] * frequent_coverage["coverage"]
    )

    row = findings["n_best"][0]
    ranked = api.get(f"/lists/{labelled_list_id}/candidates", params={"limit": 500}).json()["items"]
    assert row["true"]["Log-likelihood"] == sum(item["positive"] for item in ranked)
    assert row["paired_p"] < row["best_p"]
    equivalent_measures = {"Log-likelihood", "Relative entropy"}
    assert all(set(item["best"]) != equivalent_measures for item in findings["n_best"])
    for name in ("outcomes", "coverage", "n_best", "curves"):
        sheet = api.get(f"/experiments/{experiment['id']}", params={"format": "csv", "table": name})
        assert next(csv.DictReader(io.StringIO(sheet.text)))["gold"] == "krenn"
    assert "could be chance" in api.get(build_site_url(f"/experiments/{experiment['id']}")).text
