import csv
import io

import pytest

from app.concordance import concordances
from app.wordlists import words
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.speeches import load_speeches

CORPUS_PATH = "/corpora/speeches"
PAIR = {"node": "decision", "collocate": "make", "relation": "object", "node_slot": "dependent"}


@pytest.fixture
def fetch_view(app_context, api):
    """A function that requests a view of the corpus `speeches` and returns its JSON."""
    load_speeches(app_context)
    return lambda path, **parameters: api.get(f"{CORPUS_PATH}/{path}", params=parameters).json()


def get_nodes(result):
    return [item["node"] for item in result["items"]]


def assert_counts_match_lines(api, items, url_key="lines", count_key="f"):
    """Assert that each item's `url_key` URL has as many lines as its `count_key` value."""
    assert items
    for item in items:
        assert (
            api.get(build_site_url(item[url_key]) + "&limit=1").json()["total"] == item[count_key]
        ), item


def test_lines_are_sorted_filtered_and_sampled(fetch_view):
    verb_query = '[upos="VERB"] [] []'
    assert fetch_view("concordance", query=verb_query)["per_million"] == 200_000
    assert get_nodes(
        fetch_view("concordance", query=verb_query, sort="node", offset=5, limit=2)
    ) == [
        "cut a tax",
        "make a decision",
    ]
    by_party = fetch_view("concordance", query=verb_query, sort="doc.party,node", limit=0)["items"]
    assert [line["document"]["name"] for line in by_party] == list("aaacccccca" + "b" * 10)
    assert fetch_view("concordance", query="decision", then="keep L2R0 take")["total"] == 4
    assert fetch_view("concordance", query="decision", then="keep L1R5 take")["total"] == 0
    assert (
        fetch_view("concordance", query="decision", then='drop sentence [lemma="take"]')["total"]
        == 5
    )
    assert fetch_view("concordance", query=f"{verb_query} within <doc date<1990/>")["total"] == 4
    first_sample, same_seed_sample, other_seed_sample = (
        fetch_view("concordance", query="a", then=f"sample 7 {seed}") for seed in "112"
    )
    assert first_sample["total"] == 7 and first_sample == same_seed_sample != other_seed_sample
    assert fetch_view("lines", **PAIR, sort="examples", subcorpus="date>1990")["total"] == 2
    assert len(fetch_view("lines", **PAIR, sort="examples", limit=4)["items"]) == 4


@sqlite_only
def test_bad_settings_are_explained(fetch_view):
    for parameters, message in [
        ({"then": "shuffle"}, "The steps are"),
        ({"then": "keep L99R0 a"}, "from 0 to 20"),
        ({"then": "only colour=red"}, "Cannot group by 'colour'"),
        ({"sort": "middle"}, "Choose from: left, node, right"),
        ({"sort": "doc.prty"}, "Did you mean party?"),
    ]:
        assert message in fetch_view("concordance", query="a", **parameters)["detail"]
    assert (
        "window" in fetch_view("concordance/collocates", query="a", context="syntactic")["detail"]
    )
    assert "from 0 to 99" in fetch_view("context", position=100)["detail"]
    for view in ("", "/frequencies", "/collocates"):
        assert fetch_view(f"concordance{view}", query="absent", then="only lc@R1=a")["items"] == []
    assert fetch_view("concordance/distribution", query="absent")["deviation"] is None


@sqlite_only
def test_downloads_have_every_line_and_their_provenance(fetch_view, api, monkeypatch):
    unbatched_result = fetch_view("concordance", query="[]", sort="right")
    monkeypatch.setattr(concordances, "LINE_BATCH_SIZE", 7)
    assert fetch_view("concordance", query="[]", sort="right", limit=0) == unbatched_result
    query_parameters = PAIR | {"format": "csv", "limit": 0, "subcorpus": "party=Left"}
    text = api.get(f"{CORPUS_PATH}/lines", params=query_parameters).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["collocate"], row["node"]) for row in rows] == [("make", "decision")] * 5
    assert {"subcorpus": "party=Left", "document.party": "Left"}.items() <= rows[0].items()
    assert rows[0]["search.relation"] == "object"


@sqlite_only
def test_frequencies_and_distribution(fetch_view, api):
    frequencies = fetch_view("concordance/frequencies", query="decision", by="doc.party,lemma@L2")[
        "items"
    ]
    assert [(item["values"], item["f"], item["per_million"]) for item in frequencies] == [
        (["Left", "make"], 5, 100_000),
        (["Right", "take"], 4, 80_000),
    ]
    assert fetch_view("lines/frequencies", **PAIR)["items"][0]["values"] == ["decision", "make"]
    distribution = fetch_view("lines/distribution", **PAIR, period="year")
    years = [(item["name"], item["f"], item["tokens"]) for item in distribution["periods"]]
    assert years == [("1989", 3, 20), ("1991", 2, 80)]
    assert (distribution["documents"], distribution["deviation"]) == (2, pytest.approx(0.5))
    assert fetch_view("lines/distribution", **PAIR)["periods"][-1]["name"] == "1991-11"
    parts = fetch_view("concordance/distribution", query="plan", subcorpus="party=Left")["parts"]
    assert [item["name"] for item in parts if item["f"]] == ["67", "77", "87", "97"]
    assert_counts_match_lines(api, frequencies + distribution["periods"] + parts[-10:])


@sqlite_only
def test_wider_context_stops_at_the_documents_edge(fetch_view):
    result = fetch_view("context", position=26, end=28, sentences=2)
    assert (result["before"], result["line"]["node"]) == ("We take a decision .", "take a decision")
    assert result["after"] == "We take a decision . We take a decision ."
    assert [(token["deprel"], token["head"]) for token in result["tokens"][1:4]] == [
        ("root", None),
        ("det", 28),
        ("obj", 26),
    ]


def test_word_lists_and_keywords(fetch_view, api, app_context):
    nouns = fetch_view("words", word_pos="NOUN", subcorpus="party=Left")["items"]
    assert [(item["word"], item["f"], item["documents"]) for item in nouns] == [
        ("decision", 5, 2),
        ("plan", 4, 1),
        ("risk", 1, 1),
    ]
    ngrams = fetch_view("ngrams", n=3, containing="TAKE", min_frequency=2)["items"]
    assert [(item["word"], item["f"]) for item in ngrams] == [
        ("we take a", 5),
        ("take a decision", 4),
    ]

    keywords = fetch_view("keywords", subcorpus="party=Left", min_frequency=1, smoothing=10_000)[
        "items"
    ]
    assert [(item["word"], item["f"], item["reference_f"], item["score"]) for item in keywords] == [
        ("make", 9, 0, 19),
        ("plan", 4, 0, 9),
        ("risk", 1, 0, 3),
        ("decision", 5, 4, pytest.approx(11 / 9)),
    ]
    load_speeches(app_context, "early", "a")
    reference_keywords = fetch_view(
        "keywords", reference="early", measure="log_ratio", min_frequency=1
    )["items"]
    assert (reference_keywords[0]["word"], reference_keywords[0]["reference_f"]) == ("cut", 0)
    pairs = fetch_view("key-collocations", reference="early", relation="object", min_frequency=2)[
        "items"
    ]
    assert {item["pair"] for item in pairs} == {"cut tax", "take decision", "make plan"}
    assert "nothing to compare" in fetch_view("keywords")["detail"]
    assert "not a valid regular" in fetch_view("words", pattern="(")["detail"]


@sqlite_only
def test_a_long_list_is_written_in_batches(fetch_view, api, monkeypatch):
    def fetch_downloads():
        query_parameters = {"subcorpus": "party=Left", "min_frequency": 1, "limit": 0}
        return [
            api.get(f"{CORPUS_PATH}/{view}", params=query_parameters | {"format": file_format}).text
            for view in ("words", "ngrams", "keywords", "key-collocations")
            for file_format in ("json", "csv")
        ]

    unbatched_downloads = fetch_downloads()
    monkeypatch.setattr(words, "ITEM_BATCH_SIZE", 2)
    assert fetch_downloads() == unbatched_downloads and all(
        csv.count("\n") > 3 for csv in unbatched_downloads[1::2]
    )


@pytest.mark.parametrize(
    ("path", "parameters"),
    [
        ("gum/concordance/collocates", {"query": "in * of"}),
        ("gum/concordance/collocates", {"query": "time", "context": "sentence", "layer": "form"}),
        (
            "gum/concordance/collocates",
            {"query": '[tag="JJ"]+ "time"', "then": "sample 20 3", "min_frequency": 1},
        ),
        ("gum/concordance/frequencies", {"query": '[upos="ADJ"] [upos="NOUN"]', "by": "lc,tag@R1"}),
        ("gum/concordance/frequencies", {"query": "the", "by": "word@L1,feats"}),
        ("gum/words", {"layer": "lowercase", "pattern": r".*\W.*"}),
        ("gsd/words", {"word_pos": "VERB", "pattern": "an.*"}),
        (
            "gum/ngrams",
            {"n": 4, "layer": "lemma", "subcorpus": 'name=".*news.*"', "min_frequency": 2},
        ),
        ("gum/keywords", {"subcorpus": 'name=".*news.*"', "measure": "conservative_log_ratio"}),
        ("gum/key-collocations", {"subcorpus": 'name=".*news.*"', "min_frequency": 2}),
        ("gum/key-collocations", {"reference": "gsd", "node": "time", "context": "L2R2"}),
    ],
)
def test_each_count_equals_its_concordance_line_count(treebank_api, path, parameters):
    items = treebank_api.get(f"/corpora/{path}", params=parameters | {"limit": 12}).json()["items"]
    assert_counts_match_lines(treebank_api, items)
    if "key" in path:
        assert_counts_match_lines(treebank_api, items, "reference_lines", "reference_f")


def test_a_query_for_a_word_has_that_words_collocates(treebank_api):
    def fetch_signatures(path, **parameters):
        query_parameters = parameters | {"context": "L3R4", "limit": 0, "min_frequency": 1}
        items = treebank_api.get(f"/corpora/gum/{path}", params=query_parameters).json()["items"]
        return {
            tuple(item[key] for key in ("collocate", "pos", "f", "f1", "f2", "n")) for item in items
        }

    assert fetch_signatures(
        "concordance/collocates", query='[headword="time"]'
    ) == fetch_signatures("collocates", node="time")


def test_a_multiword_token_is_found_and_shown_as_written(treebank_api):
    result = treebank_api.get("/corpora/gsd/concordance", params={"query": "zum"}).json()
    assert result["total"] > 20 and set(get_nodes(result)) == {"zum", "Zum"}
