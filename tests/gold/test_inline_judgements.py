import pytest

from app.core.access import OPERATOR
from app.corpora.corpus_view import open_corpus
from app.gold import inline_judgements
from app.ranker.scoring import ScoredCounts
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.judging import upload_judgements

MAKE_DECISION = {
    "node": "decision",
    "collocate": "make",
    "relation": "object",
    "node_slot": "dependent",
}
TEXT = build_verb_object("make", "decision", 3) + build_verb_object("print", "decision")


@pytest.fixture(autouse=True)
def corpus(app_context):
    load_corpus(app_context, "c", TEXT)


def get_verdicts(app_context, word, context="syntactic", corpus="c"):
    """Return the verdict (1 or -1) of each of `word`'s collocates that has one."""
    node_counts = ScoredCounts.from_corpus(
        open_corpus(app_context, OPERATOR, corpus), word, None, context, "lemma_pos"
    )
    rows = zip(node_counts.candidates.collocates, node_counts.verdicts, strict=True)
    return {node_counts.layer.texts[term]: sign for term, sign in rows if sign}


def test_a_judgement_applies_in_both_directions_and_other_contexts_and_corpora(app_context, api):
    assert get_verdicts(app_context, "decision") == {}
    response = api.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": True})
    assert (response.json()["draw"], response.json()["label"]) == ("picked", "true")
    api.post(
        "/corpora/c/judgements", json=MAKE_DECISION | {"collocate": "print", "accepted": False}
    )

    assert get_verdicts(app_context, "decision") == {"make": 1, "print": -1}
    assert get_verdicts(app_context, "make") == {"decision": 1}
    assert get_verdicts(app_context, "decision", "L5R5") == {"make": 1, "print": -1}
    load_corpus(app_context, "other", build_verb_object("make", "decision"))
    api.put("/corpora/other/gold", json={"gold": "c"})
    assert get_verdicts(app_context, "decision", corpus="other") == {"make": 1}


def test_a_long_history_gives_the_same_verdicts(app_context, api, monkeypatch):
    monkeypatch.setattr(inline_judgements, "_MAX_UNFILTERED_LOG_ROWS", 0)
    api.post(
        "/corpora/c/judgements", json=MAKE_DECISION | {"collocate": "print", "accepted": False}
    )
    api.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": True})
    assert get_verdicts(app_context, "make") == {"decision": 1}
    assert get_verdicts(app_context, "decision") == {"make": 1, "print": -1}


def test_a_judgement_in_one_relation_says_nothing_of_another(app_context, api):
    api.post(
        "/corpora/c/judgements", json=MAKE_DECISION | {"relation": "subject", "accepted": False}
    )
    assert get_verdicts(app_context, "decision") == {}
    api.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": True})
    assert get_verdicts(app_context, "decision", "sentence") == {"make": 1}


def test_a_disputed_pair_is_undecided_until_one_side_withdraws(app_context, create_client):
    ann, bob = create_client("annotator", "ann"), create_client("annotator", "bob")
    ann.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": True})
    bob.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": False, "reason": "name"})
    assert get_verdicts(app_context, "decision") == {}
    ann.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": None})
    assert get_verdicts(app_context, "decision") == {"make": -1}


@pytest.mark.parametrize(
    ("source", "accepted", "expected", "explanation"),
    [
        ("settlements", False, "accepted", "it has been settled (admin: true)"),
        ("settlements", None, "accepted", "it has been settled (admin: true)"),
        ("imports", None, "accepted", "other judgements apply (pairs.csv: true)"),
        ("imports", False, None, "disputed (pairs.csv: true; ann: false)"),
    ],
)
@sqlite_only
def test_an_inline_judgement_returns_the_verdict_that_a_reload_shows(
    api, create_client, source, accepted, expected, explanation
):
    api.post("/gold", json={"name": "g"})
    api.put("/corpora/c/gold", json={"gold": "g"})
    if source == "imports":
        upload_judgements(
            api, f"{','.join(MAKE_DECISION)},label\n{','.join(MAKE_DECISION.values())},1\n"
        )
    else:
        api.post("/gold/g/settlements", json=MAKE_DECISION | {"label": "true"})
    body = MAKE_DECISION | {"accepted": accepted}
    result = create_client("annotator", "ann").post("/corpora/c/judgements", json=body).json()
    item = api.get("/corpora/c/collocates?node=decision&measure=frequency").json()["items"][0]
    assert result["verdict"] == item["verdict"] == expected
    assert explanation in result["message"]


@pytest.mark.parametrize("steps", ["judge pick", "pick judge", "import pick"])
@sqlite_only
def test_accepting_a_pair_contradicts_no_true_class(api, create_client, steps):
    api.post("/gold", json={"name": "g", "scheme": "krenn"})
    api.put("/corpora/c/gold", json={"gold": "g"})
    ann = create_client("annotator", "ann")
    actions = {
        "judge": lambda: api.post(
            "/gold/g/judgements", json=MAKE_DECISION | {"label": "support verb"}
        ),
        "import": lambda: upload_judgements(
            api, "node,collocate,label\ndecision,make,support verb\n"
        ),
        "pick": lambda: ann.post("/corpora/c/judgements", json=MAKE_DECISION | {"accepted": True}),
    }
    for step in steps.split():
        actions[step]().raise_for_status()
    assert {item["label"] for item in api.get("/gold/g/verdicts").json()["items"]} == {
        "support verb"
    }
    agreement = api.get("/gold/g/agreement").json()
    assert (agreement["unsettled"], agreement["items"]) == (0, 0)


@sqlite_only
def test_an_inline_judgement_goes_to_the_gold_standard_that_the_list_shows(api, make_list):
    list_id = make_list(relation="object")
    api.post("/gold", json={"name": "d"})
    upload_judgements(api, "node,collocate\ndecision,reach\n", "d")
    path = f"/lists/{list_id}/judgements?gold=d"
    assert api.post(path, json=MAKE_DECISION | {"accepted": True}).json()["verdict"] == "accepted"
    assert api.post(path, json=MAKE_DECISION | {"accepted": None}).json()["verdict"] == "rejected"
    assert api.get("/gold/g/judgements").json()["total"] == 0


@sqlite_only
def test_an_accepted_pair_needs_no_evidence(app_context, api):
    load_corpus(
        app_context,
        "large",
        build_verb_object("make", "decision", 60) + build_verb_object("print", "decision"),
    )

    def list_collocates():
        sketch, tidy, graph = (
            api.get(f"/corpora/large/{view}node=decision&pos=NOUN").json()
            for view in ("sketch?", "collocates?tidy=true&", "graph?")
        )
        lists = [sketch["panels"][0]["items"], tidy["items"], [e["item"] for e in graph["edges"]]]
        return [{item["collocate"] for item in items} for items in lists]

    assert list_collocates() == [{"make"}] * 3
    api.post(
        "/corpora/large/judgements", json=MAKE_DECISION | {"collocate": "print", "accepted": True}
    )
    assert list_collocates() == [{"make", "print"}] * 3
