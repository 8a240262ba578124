"""`learned` in every view, and the active queue."""

import os
import signal
import threading

import pytest

from app.ranker import background_training, candidate_features
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

VERBS = ["make", "reach", "take", "print", "see", "want", "like", "hide"]
NOUNS = ["decision", "agreement", "choice", "cake", "point", "deal", "plan", "turn"]
TEXT = "".join(
    # The verbs of true pairs are rare, so the plain measures rank them last.
    build_verb_object(verb, noun, (2 if i < 2 else 4) + (i + j) % 2)
    for i, verb in enumerate(VERBS)
    for j, noun in enumerate(NOUNS)
)
CLASS_BY_TRUE_VERB = {"make": "support verb", "reach": "figurative"}
OBJECT_QUERY = {"node": "turn", "relation": "object", "min_frequency": 1}


def get_json(api, path, **parameters):
    return api.get(path, params=parameters).raise_for_status().json()


def post_json(api, path, **body):
    return api.post(path, json=body).raise_for_status().json()


@pytest.fixture
def unjudged_list_url(api, app_context):
    """The URL of a list with no judgements."""
    load_corpus(app_context, "c", TEXT)
    post_json(api, "/gold", name="g", scheme="krenn")
    api.put("/corpora/c/gold", json={"gold": "g"}).raise_for_status()
    created_list = post_json(
        api, "/lists", name="l", corpus="c", relation="object", min_frequency=1
    )
    run_jobs(app_context)
    return f"/lists/{created_list['id']}"


@pytest.fixture
def get_verb_class(api, unjudged_list_url):
    false_class = next(
        entry["name"] for entry in get_json(api, "/gold/g")["classes"] if not entry["positive"]
    )
    return lambda verb: CLASS_BY_TRUE_VERB.get(verb, false_class)


@pytest.fixture
def judge_pair(api, get_verb_class):
    def post_judgement(noun, verb, class_verb=None):
        pair = {"node": noun, "collocate": verb, "relation": "object", "node_slot": "dependent"}
        post_json(api, "/gold/g/judgements", **pair, label=get_verb_class(class_verb or verb))

    return post_judgement


@pytest.fixture
def judged_list_url(unjudged_list_url, judge_pair):
    """The URL of a list in which all but the pairs of *plan* and *turn* are judged."""
    for noun in NOUNS[:6]:
        for verb in VERBS:
            judge_pair(noun, verb)
    return unjudged_list_url


def get_collocates(result):
    return [item["collocate"] for item in result["items"]]


def annotate_cards(api, queue, label, count):
    cards = post_json(api, f"/queues/{queue}/next", count=count, wait=True)["items"]
    return [
        post_json(
            api, f"/queues/{queue}/judgements", row=card["row"], label=label(card["collocate"])
        )
        for card in cards
    ]


@sqlite_only
def test_without_judgements_learned_follows_the_default_measure(api, unjudged_list_url):
    def get_ranked_scores(path, measure, **extra_parameters):
        items = get_json(api, path, measure=measure, limit=0, **extra_parameters)["items"]
        return [round(item["scores"]["log_dice"], 4) for item in items]

    for path, extra_parameters in (
        ("/corpora/c/collocates", OBJECT_QUERY),
        (f"{unjudged_list_url}/candidates", {}),
    ):
        assert get_ranked_scores(path, "learned", **extra_parameters) == get_ranked_scores(
            path, "log_likelihood", **extra_parameters
        )
    assert (
        "Accept some pairs"
        in api.get(build_site_url("/corpora/c/sketch?node=turn&measure=learned")).text
    )


def test_judgements_on_other_headwords_reorder_every_view(api, judged_list_url):
    assert {*get_collocates(get_json(api, "/corpora/c/collocates", **OBJECT_QUERY))[:2]} != {
        *CLASS_BY_TRUE_VERB
    }
    table = get_json(api, "/corpora/c/collocates", measure="learned", **OBJECT_QUERY)
    sketch = get_json(api, "/corpora/c/sketch", node="turn", measure="learned", min_frequency=1)
    ranked = get_json(api, f"{judged_list_url}/candidates", measure="learned", word="turn")
    for result in (table, sketch["panels"][0], ranked):
        assert {*get_collocates(result)[:2]} == {*CLASS_BY_TRUE_VERB}
        assert 1 > result["items"][1]["score"] > 0.5 > result["items"][2]["score"] > 0
        assert all(item["reason"] for item in result["items"])
    for result in (table, sketch, ranked):
        assert (result["learned"]["judged"], result["learned"]["true"]) == (48, 12)
    for verb, name in CLASS_BY_TRUE_VERB.items():
        by_class = get_json(
            api, f"{judged_list_url}/candidates", measure=f"learned:{name}", word="turn"
        )
        assert get_collocates(by_class)[0] == verb


@sqlite_only
def test_learned_ranks_in_every_context_and_layer(api, judged_list_url):
    parameters = {"node": "turn", "measure": "learned", "min_frequency": 1}
    for context, layer in (("dependency", "lemma"), ("L2R0", "form"), ("sentence", "lemma_pos")):
        result = get_json(api, "/corpora/c/collocates", **parameters, context=context, layer=layer)
        assert [word for word in get_collocates(result) if word in VERBS][:2] in (
            [*CLASS_BY_TRUE_VERB],
            [*CLASS_BY_TRUE_VERB][::-1],
        )
    hits = get_json(api, "/corpora/c/concordance/collocates", query="turn", measure="learned")
    assert {*[word for word in get_collocates(hits) if word in VERBS][:2]} == {*CLASS_BY_TRUE_VERB}
    for view in (
        "sketch?node=turn",
        "collocates?node=turn",
        "graph?node=turn",
        "collocates?node=absent",
        "multiword?node=turn&collocate=make",
        "concordance/collocates?query=turn",
    ):
        api.get(build_site_url(f"/corpora/c/{view}&measure=learned")).raise_for_status()


@sqlite_only
def test_a_pairs_own_label_never_moves_its_score(api, judged_list_url, judge_pair, monkeypatch):
    monkeypatch.setattr(background_training, "_BRIEF_WAIT_SECONDS", 600)

    def get_scores(noun):
        return [
            next(item["score"] for item in result["items"] if item["collocate"] == collocate)
            for result, collocate in (
                (
                    get_json(api, f"{judged_list_url}/candidates", measure="learned", word=noun),
                    "make",
                ),
                (get_json(api, "/corpora/c/collocates", measure="learned", node=noun), "make"),
                (get_json(api, "/corpora/c/collocates", measure="learned", node="make"), noun),
            )
        ]

    judged_scores, unjudged_scores = get_scores("cake"), get_scores("turn")
    judge_pair("cake", "make", class_verb="see")
    assert get_scores("cake") == judged_scores
    assert all(new < old for new, old in zip(get_scores("turn"), unjudged_scores, strict=True))


@sqlite_only
def test_charts_and_experiments_compare_learned_with_other_measures(
    api, app_context, judged_list_url
):
    chart = get_json(
        api, f"{judged_list_url}/evaluation", measures="learned,frequency", label="figurative"
    )
    learned, frequency = chart["series"]
    assert learned["label"] == "Learned: figurative"
    assert learned["judged_average_precision"] > 0.8 > frequency["judged_average_precision"]
    design = {"name": "e", "gold": "g", "measures": ["learned", "frequency"], "thresholds": [1]}
    experiment = post_json(api, "/experiments", **design, corpora=["c"], contexts=["syntactic"])
    run_jobs(app_context)
    winner = get_json(api, f"/experiments/{experiment['id']}")["findings"]["outcomes"][0]
    assert winner["measure"] == "learned"


@sqlite_only
def test_the_evidence_matches_the_ranked_score(api, judged_list_url):
    item = get_json(api, f"{judged_list_url}/candidates", measure="learned", word="turn")["items"][
        0
    ]
    evidence = get_json(api, f"{judged_list_url}/evidence", row=item["row"])
    assert (evidence["score"], evidence["reason"]) == (pytest.approx(item["score"]), item["reason"])
    metrics = {metric["name"]: metric["value"] for metric in evidence["pieces"]}
    assert (metrics["documents"], metrics["distance"], metrics["collocate_first"]) == (1, 2, 1)
    noun, verb = evidence["words"]
    assert (noun["accepted"], verb["word"], verb["accepted"]) == (0, item["collocate"], 6)
    corpus_evidence = get_json(api, "/corpora/c/evidence", node="turn", collocate=item["collocate"])
    assert (corpus_evidence["pieces"], corpus_evidence["words"]) == (
        evidence["pieces"],
        evidence["words"],
    )


@sqlite_only
def test_batched_feature_extraction_gives_the_same_scores(
    app_context, api, judged_list_url, monkeypatch
):
    expected = get_json(api, f"{judged_list_url}/candidates", measure="learned")["items"]
    monkeypatch.setattr(candidate_features, "FEATURE_BATCH_ROWS", 10)
    app_context.get_component(background_training.TrainerRegistry).trainers.clear()
    assert get_json(api, f"{judged_list_url}/candidates", measure="learned")["items"] == expected


def test_an_active_queue_finds_true_pairs_early_and_samples_as_the_random_one(
    api, unjudged_list_url, get_verb_class
):
    random_queue_id = post_json(api, f"{unjudged_list_url}/queues", kind="random", overlap=0)["id"]
    random_order = post_json(api, f"/queues/{random_queue_id}/next", count=50)["items"]
    random_order = [(card["node"], card["collocate"]) for card in random_order]
    queue = post_json(
        api, f"{unjudged_list_url}/queues", kind="active", random_share=0.5, overlap=0
    )["id"]
    assert get_json(api, f"/queues/{queue}/progress")["remaining"] is None
    answers = [entry for _ in range(4) for entry in annotate_cards(api, queue, get_verb_class, 8)]
    assert [entry["draw"] for entry in answers] == ["active", "random"] * 16
    pairs = [(entry["node"], entry["collocate"]) for entry in answers]
    for index in range(1, 32, 2):
        assert pairs[index] == next(pair for pair in random_order if pair not in pairs[:index])
    progress = get_json(api, f"/queues/{queue}/progress")
    assert progress["found"] == sum(verb in CLASS_BY_TRUE_VERB for _, verb in pairs) > 10
    assert (progress["judged"], progress["drawn"], progress["recent"]) == (32, 16, 16)
    assert 0 < progress["expected"] < 16
    assert progress["remaining"]["low"] <= 16 - progress["found"] <= progress["remaining"]["high"]


@sqlite_only
@pytest.mark.parametrize("kind", ["ranking", "pooled"])
def test_a_queue_ordered_by_learned_is_no_sample(api, unjudged_list_url, get_verb_class, kind):
    settings = {"measure": "learned", "measures": ["learned"], "depth": 60}
    annotate_cards(
        api,
        post_json(api, f"{unjudged_list_url}/queues", kind=kind, **settings)["id"],
        get_verb_class,
        4,
    )
    chart = get_json(api, f"{unjudged_list_url}/evaluation", measures="learned")
    assert (chart["judged"], chart["baseline"]) == (4, None)


@sqlite_only
def test_annotation_continues_while_training_is_blocked(
    api, judged_list_url, get_verb_class, monkeypatch
):
    queue = post_json(api, f"{judged_list_url}/queues", kind="active")["id"]
    annotate_cards(api, queue, get_verb_class, 1)
    get_json(api, f"{judged_list_url}/candidates", measure="learned")
    released, train = threading.Event(), background_training.train_model
    monkeypatch.setattr(
        background_training,
        "train_model",
        lambda *arguments: released.wait(60) and train(*arguments),
    )
    try:
        for _ in range(3):
            (card,) = post_json(api, f"/queues/{queue}/next")["items"]
            post_json(
                api, f"/queues/{queue}/judgements", row=card["row"], label=get_verb_class("see")
            )
        assert get_json(api, f"/queues/{queue}/candidates/{card['row']}")["reason"]
        stale = get_json(api, f"{judged_list_url}/evaluation", measures="learned", wait=False)[
            "learned"
        ]
        assert (stale["judged"], stale["current"]) == (49, False)
    finally:
        released.set()
    fresh = get_json(api, f"{judged_list_url}/evaluation", measures="learned")["learned"]
    assert (fresh["judged"], fresh["current"]) == (52, True)


@sqlite_only
def test_bad_requests_name_their_cause(api, unjudged_list_url, monkeypatch):
    for response, cause in (
        (api.get(f"{unjudged_list_url}/candidates?measure=learned:idiom"), "Unknown class 'idiom'"),
        (
            api.post(f"{unjudged_list_url}/queues", json={"kind": "active", "label": "x"}),
            "Unknown class",
        ),
        (api.get(f"{unjudged_list_url}/evidence?row=64"), "no row 64"),
        (api.get(f"{unjudged_list_url}/evidence?row=1&measure=mi"), "Choose from: learned"),
        (api.get("/measures/learned?f=1&f1=2&f2=2&n=9"), "no learned score"),
    ):
        assert response.is_client_error
        assert cause in response.json()["detail"]
    monkeypatch.setattr(background_training, "MAX_RANKED_CANDIDATES", 63)
    assert (
        "ranks at most 63"
        in api.get(f"{unjudged_list_url}/candidates?measure=learned").json()["detail"]
    )


@sqlite_only
def test_fitting_falls_back_to_this_process_when_its_subprocess_is_killed(app_context):
    run_fit = app_context.get_component(background_training.TrainerRegistry).run_fit
    child_pid = run_fit(os.getpid)
    assert child_pid != os.getpid()
    os.kill(child_pid, signal.SIGKILL)
    assert run_fit(os.getpid) == os.getpid()
    assert run_fit(os.getpid) not in (child_pid, os.getpid())
