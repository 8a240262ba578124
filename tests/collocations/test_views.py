"""Sketches and the related collocation views, through the REST API."""

import pytest

from app.collocations.panels import MAX_MAIN_PANELS
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.speeches import load_speeches


def build_files(*texts):
    return {f"{index}.conllu": text for index, text in enumerate(texts)}


def build_modified_object(verb, adjective, noun, repeat_count=1):
    """Return the parsed phrase "`verb` `adjective` `noun`" as CoNLL-U, `repeat_count` times."""
    token_lines = f"{verb} {verb} VERB 0 root\n{adjective} {adjective} ADJ 3 amod\n"
    return build_conllu(f"{token_lines}{noun} {noun} NOUN 1 obj") * repeat_count


def build_prepositional_object(verb, preposition, noun, repeat_count=1):
    """Return the parsed phrase "`verb` `preposition` `noun`" as CoNLL-U, `repeat_count` times."""
    token_lines = f"{verb} {verb} VERB 0 root\n{preposition} {preposition} ADP 3 case\n"
    return build_conllu(f"{token_lines}{noun} {noun} NOUN 1 obl") * repeat_count


def fetch_view(api, view, corpus="c", **parameters):
    response = api.get(f"/corpora/{corpus}/{view}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def get_collocates(panel):
    return [item["collocate"] for item in panel["items"]]


def get_collocates_by_heading(sketch):
    return {panel["heading"]: get_collocates(panel) for panel in sketch["panels"]}


def test_names_and_rejected_pairs_are_hidden_in_sketches_but_not_in_plain_lists(app_context, api):
    name_sentence = build_conllu("visit visit VERB 0 root\nParis Paris PROPN 1 obj")
    common_text = (
        build_verb_object("visit", "friend", 2)
        + build_verb_object("visit", "site")
        + name_sentence * 3
    )
    common_text += build_verb_object("visit", "B12")
    load_corpus(
        app_context,
        "c",
        build_files(common_text + build_verb_object("visit", "aunt", 9), common_text),
    )
    (panel,) = fetch_view(api, "sketch", node="visit")["panels"]
    assert get_collocates(panel) == ["friend", "site", "aunt"]
    dispersions = [(item["documents"], item["one_document"]) for item in panel["items"]]
    assert dispersions == [(2, False), (2, False), (1, True)]
    assert (panel["names"], panel["rejected"]) == (2, 0)
    assert "Paris" in get_collocates(
        fetch_view(api, "sketch", node="visit", names=True)["panels"][0]
    )

    for word, accepted in (("friend", False), ("aunt", True)):
        judgement = {"node": "visit", "collocate": word, "relation": "object", "accepted": accepted}
        api.post("/corpora/c/judgements", json=judgement | {"node_slot": "head"}).raise_for_status()
    (panel,) = fetch_view(api, "sketch", node="visit")["panels"]
    assert (get_collocates(panel), panel["rejected"]) == (["aunt", "site"], 1)
    assert api.get(build_site_url(panel["collocates"])).json()["items"] == panel["items"]
    (panel,) = fetch_view(api, "sketch", node="visit", rejected=True)["panels"]
    assert [item["verdict"] for item in panel["items"]] == ["accepted", "rejected", None]
    assert api.get(build_site_url(panel["collocates"])).json()["items"] == panel["items"]
    filtered_result = fetch_view(api, "collocates", node="visit", tidy=True)
    assert (filtered_result["total"], filtered_result["names"], filtered_result["rejected"]) == (
        2,
        2,
        1,
    )
    for include_rejected in (False, True):
        difference = fetch_view(
            api, "difference", node="visit", other="aunt", rejected=include_rejected, limit=0
        )
        assert ("friend" in get_collocates(difference["panels"][0])) == include_rejected

    unfiltered_result = fetch_view(api, "collocates", node="visit")
    assert get_collocates(unfiltered_result)[:3] == ["aunt", "Paris", "friend"]
    assert unfiltered_result["total"] == 5
    window_result = fetch_view(
        api, "collocates", node="visit", context="L0R2", tidy=True, collocate_pos="NOUN"
    )
    assert [
        item["documents"] for item in window_result["items"] if item["collocate"] == "aunt"
    ] == [1]


@sqlite_only
def test_a_sketch_applies_evidence_thresholds_unless_min_frequency_is_set(app_context, api):
    objects = {"tea": 60, "toast": 3, "time": 3}
    text = "".join(
        build_verb_object("drink", noun, repeat_count) for noun, repeat_count in objects.items()
    )
    text += build_verb_object("take", "time", 200) + build_verb_object("see", "film", 5000)
    text += build_conllu("tea tea NOUN 2 nsubj\ndrinks drink VERB 0 root") * 5
    text += build_conllu("guest guest NOUN 2 nsubj\ndrinks drink VERB 0 root") * 5
    load_corpus(app_context, "c", text)
    assert get_collocates_by_heading(fetch_view(api, "sketch", node="drink")) == {
        "objects of drink": ["tea", "toast"],
        "subjects of drink": ["guest"],
    }
    assert get_collocates_by_heading(fetch_view(api, "sketch", node="drink", min_frequency=2)) == {
        "objects of drink": ["tea", "toast", "time"],
        "subjects of drink": ["tea", "guest"],
    }


@sqlite_only
def test_the_one_document_flag_is_unset_in_a_single_document_corpus(app_context, api):
    load_corpus(app_context, "c", build_verb_object("visit", "aunt", 3))
    assert not fetch_view(api, "sketch", node="visit")["panels"][0]["items"][0]["one_document"]


@sqlite_only
def test_each_preposition_has_a_panel_and_can_be_typed(app_context, api):
    text = build_prepositional_object(
        "stellen", "zur", "Verfügung", 3
    ) + build_prepositional_object("stehen", "zur", "Verfügung", 2)
    text += build_prepositional_object("stellen", "in", "Frage") + build_prepositional_object(
        "lesen", "in", "Verfügung"
    )
    load_corpus(app_context, "c", text + build_verb_object("vorstellen", "Plan"), "de")
    verb_sketch = fetch_view(api, "sketch", "c", node="stellen")
    assert get_collocates_by_heading(verb_sketch) == {
        "stellen zu …": ["Verfügung"],
        "stellen in …": ["Frage"],
    }
    assert [particle_verb["word"] for particle_verb in verb_sketch["particle_verbs"]] == [
        "vorstellen"
    ]
    assert len(fetch_view(api, "sketch", node="Verfügung")["panels"]) == 2
    phrase_sketch = fetch_view(api, "sketch", node="zur verfügung", measure="frequency")
    assert get_collocates_by_heading(phrase_sketch) == {
        "verbs with “zur Verfügung”": ["stellen", "stehen"]
    }
    assert get_collocates(
        fetch_view(api, "collocates", node="zur Verfügung", measure="frequency")
    ) == ["stellen", "stehen"]
    page = api.get(build_site_url("/corpora/c/sketch"), params={"node": "zur Verfügung stehen"})
    assert page.url.path.endswith("/multiword")
    assert page.url.params["collocate"] == "Verfügung"


def test_a_relation_without_a_panel_is_listed_on_request(app_context, api):
    token_lines = """say say VERB 0 root
    rise rise VERB 1 ccomp
    in in ADP 4 case
    spring spring NOUN 2 obl"""
    load_corpus(app_context, "c", build_conllu(token_lines) * 2)
    assert list(get_collocates_by_heading(fetch_view(api, "sketch", node="spring"))) == [
        "verbs with “in spring”"
    ]
    items = fetch_view(api, "collocates", node="spring", relation="pp_verb_sentence")["items"]
    assert {item["collocate"]: item["f"] for item in items} == {"say": 2, "rise": 2}
    assert api.get(build_site_url(items[0]["lines"])).json()["total"] == 2
    result = fetch_view(api, "collocation", node="say", collocate="rise", relation="clause")
    assert (result["item"]["f"], len(result["examples"])) == (2, 1)


@sqlite_only
def test_a_multiword_sketch_counts_within_the_pair(app_context, api):
    text = build_modified_object("make", "final", "decision", 3) + build_modified_object(
        "make", "bad", "decision"
    )
    text += build_modified_object("regret", "final", "decision", 2) + build_modified_object(
        "regret", "rash", "decision"
    )
    load_corpus(app_context, "c", text)
    for node, collocate in (("make", "decision"), ("decision", "make")):
        result = fetch_view(api, "multiword", node=node, collocate=collocate, measure="log_dice")
        (panel,) = [panel for member in result["members"] for panel in member["panels"]]
        signatures = {i["collocate"]: (i["f"], i["f1"], i["f2"], i["n"]) for i in panel["items"]}
        assert signatures == {"final": (3, 4, 5, 7), "bad": (1, 4, 1, 7)}
        lines = api.get(build_site_url(panel["items"][0]["lines"])).json()["items"]
        assert [line["left"] + line["node"] for line in lines] == ["make final decision"] * 3
    missing = api.get("/corpora/c/multiword", params={"node": "make", "collocate": "rash"})
    assert missing.status_code == 404


def get_leanings(difference):
    """Return (leaning, first f, second f) for each collocate in the first panel of `difference`."""
    return {
        row["collocate"]: (
            row["leaning"],
            *((row[side] or {"f": 0})["f"] for side in ("first", "second")),
        )
        for row in difference["panels"][0]["items"]
    }


def test_the_difference_of_words_corpora_and_subcorpora(app_context, api):
    pairs = [("make", "plan", 8), ("take", "risk", 8), ("make", "note", 4), ("take", "note", 4)]
    load_corpus(app_context, "c", "".join(build_verb_object(*pair) for pair in pairs))
    load_speeches(app_context)
    result = get_leanings(fetch_view(api, "difference", node="make", other="take"))
    assert list(result.items()) == [
        ("plan", ("first", 8, 0)),
        ("note", ("both", 4, 4)),
        ("risk", ("second", 0, 8)),
    ]
    corpus_difference = fetch_view(api, "difference", node="make", other_corpus="speeches")
    assert get_leanings(corpus_difference)["decision"] == ("second", 0, 5)
    assert (corpus_difference["first"]["name"], corpus_difference["second"]["name"]) == (
        "c",
        "speeches",
    )
    parties = {"subcorpus": 'party="Left"', "other_subcorpus": 'party="Right"'}
    subcorpus_difference = fetch_view(api, "difference", "speeches", node="decision", **parties)
    assert get_leanings(subcorpus_difference) == {"make": ("first", 5, 0), "take": ("second", 0, 4)}
    assert (
        api.get(
            build_site_url(subcorpus_difference["panels"][0]["items"][1]["second"]["lines"])
        ).json()["total"]
        == 4
    )
    assert api.get("/corpora/c/difference?node=make").status_code == 422
    assert fetch_view(api, "difference", node="make", other="tkae")["second"]["suggestions"]


@sqlite_only
def test_words_with_the_same_collocates_are_similar_and_grouped(app_context, api):
    nouns_by_verbs = {
        ("drink", "pour", "brew"): ("tea", "beer"),
        ("drive", "park", "wash"): ("car", "van"),
    }
    pairs = [
        (v, n) for verbs, nouns in nouns_by_verbs.items() for v in (*verbs, "buy") for n in nouns
    ]
    load_corpus(
        app_context, "c", "".join(build_verb_object(*pair, 2) for pair in [*pairs, ("buy", "time")])
    )
    (beer,) = fetch_view(api, "thesaurus", node="tea")["items"]
    assert beer["word"] == "beer"
    assert {context["collocate"] for context in beer["contexts"][:3]} == {"drink", "pour", "brew"}
    items = fetch_view(api, "sketch", node="buy", grouped=True)["panels"][0]["items"]
    groups = [(item["collocate"], item["group"]) for item in items]
    assert groups == [("beer", 1), ("tea", 1), ("car", 2), ("van", 2), ("time", None)]

    graph = fetch_view(api, "graph", node="tea", limit=3)
    rings = {word["word"]: word["ring"] for word in graph["words"]}
    assert rings == {"tea": 0, "drink": 1, "pour": 1, "brew": 1, "beer": 2}
    assert len(graph["edges"]) == 6


def test_examples_and_forms_come_from_the_same_relation(treebank_api):
    sketch = fetch_view(treebank_api, "sketch", "gum", node="take", pos="VERB", examples=2)
    assert sketch["panels"][0]["heading"] == "objects of take"
    assert len(sketch["panels"]) <= MAX_MAIN_PANELS
    assert all(element["preview"] or element["names"] for element in sketch["minor_panels"])
    for panel in sketch["panels"]:
        item = panel["items"][0]
        lines = treebank_api.get(build_site_url(item["lines"])).json()
        assert lines["total"] == item["f"]
        assert item["examples"]
        assert all(example in lines["items"] for example in item["examples"])
    result = fetch_view(treebank_api, "collocation", "gum", node="take", collocate="place")
    assert result["item"]["citation"] == "take place"
    assert sum(form["f"] for form in result["profile"]["node_forms"]) == result["item"]["f"]
    traits = {
        (element["word"], element["text"]): element for element in result["profile"]["traits"]
    }
    assert traits["place", "bare"]["share"] > 0.8 > traits["place", "bare"]["usual"]


@pytest.mark.parametrize(
    "view",
    [
        "gum/sketch?node=the&examples=1&grouped=true",
        "gum/sketch?node=make&limit=0&measure=mi",
        "gum/sketch?node=nowhere+at+all",
        "hebrew/sketch?node=של",
        "gsd/sketch?node=geben&minor=true",
        "gum/collocation?node=the&collocate=of&context=sentence&layer=form",
        "gum/multiword?node=take&collocate=place",
        "gum/difference?node=the&other=a",
        "gum/difference?node=good&other=zzz",
        "gum/difference?node=in&other_corpus=gsd&min_frequency=9999",
        "gum/thesaurus?node=good&grouped=true",
        "gum/thesaurus?node=zzz",
        "gum/graph?node=the",
        "gum/graph?node=zzz",
    ],
)
def test_every_view_is_served_as_html_json_and_csv(treebank_api, view):
    for url in (
        build_site_url(f"/corpora/{view}"),
        f"/corpora/{view}",
        f"/corpora/{view}&format=csv",
    ):
        assert treebank_api.get(url).status_code == 200


@sqlite_only
def test_a_difference_never_favours_the_side_that_lacks_the_collocate(app_context, api):
    common = build_verb_object("drink", "tea", 40) + build_verb_object("brew", "tea", 2)
    load_corpus(app_context, "c", common + build_verb_object("drink", "mate", 2))
    for node, other in (("tea", "mate"), ("mate", "tea")):
        (panel,) = fetch_view(api, "difference", node=node, other=other, min_frequency=1)["panels"]
        (brew,) = (item for item in panel["items"] if item["collocate"] == "brew")
        assert (brew["log_ratio"], brew["leaning"]) == (0, "both")
