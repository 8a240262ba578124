"""The REST contract of collocates, sketches and their lines."""

import csv
import io
import math

import pandas as pd
import pytest

from tests.corpus_builders import build_conllu, build_verb_object, load_corpus
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.speeches import load_speeches


def fetch_collocates(api, corpus="c", **parameters):
    parameters = {"min_frequency": 1, "limit": 0} | parameters
    response = api.get(f"/corpora/{corpus}/collocates", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()["items"]


def get_signatures(items):
    """Return (f, f1, f2, n) for each collocate in `items`."""
    return {item["collocate"]: (item["f"], item["f1"], item["f2"], item["n"]) for item in items}


def build_noun_sentences(*sentences):
    """Return unparsed CoNLL-U for `sentences`, with every word tagged NOUN."""
    return "".join(
        build_conllu("\n".join(f"{word} {word} NOUN _ _" for word in sentence.split()))
        for sentence in sentences
    )


def test_a_row_has_its_signature_its_score_and_its_lines(app_context, api):
    load_speeches(app_context, "c")
    items = fetch_collocates(
        api, node="decision", pos="NOUN", relation="object", measure="log_dice"
    )
    assert get_signatures(items) == {"make": (5, 9, 9, 20), "take": (4, 9, 5, 20)}
    make = next(item for item in items if item["collocate"] == "make")
    assert (make["pos"], make["relation"], make["node_slot"]) == ("VERB", "object", "dependent")
    assert make["score"] == pytest.approx(14 + math.log2(2 * 5 / (9 + 9)))
    lines = api.get(build_site_url(make["lines"])).json()
    assert lines["total"] == 5
    assert [line["document"]["name"] for line in lines["items"]] == [*"aaacc"]

    transposed = fetch_collocates(api, node="make", relation="object")
    assert get_signatures(transposed) == {"decision": (5, 9, 9, 20), "plan": (4, 9, 4, 20)}
    assert {item["node_slot"] for item in transposed} == {"head"}


@sqlite_only
def test_window_counts_equal_those_of_ucs(app_context, api, shared_data):
    oracle_directory = shared_data / "oracles"
    load_corpus(
        app_context, "c", oracle_directory / "germaparl1386.vrt.gz", "de", columns="word,pos,lemma"
    )
    ucs = pd.read_csv(
        oracle_directory / "ucs-germaparl1386-Land.ds",
        sep="\t",
        skiprows=5,
        quoting=3,
        na_filter=False,
    )
    expected = {row.l2: (row.f, 4538, row.f2) for row in ucs.itertuples() if row.l2 != "Land"}
    items = fetch_collocates(api, node="Land", context="L10R10", layer="lemma", punctuation=True)
    assert len(expected) == 1109
    assert {word: cells[:3] for word, cells in get_signatures(items).items()} == expected


@pytest.mark.parametrize("context", ["syntactic", "dependency", "L4R2", "sentence"])
@pytest.mark.parametrize("layer", ["lemma_pos", "lemma", "form"])
def test_each_frequency_equals_its_concordance_line_count(treebank_api, context, layer):
    items = fetch_collocates(treebank_api, "gsd", node="geben", context=context, layer=layer)
    assert len(items) > 5
    for item in items[:: len(items) // 5]:
        lines = treebank_api.get(build_site_url(item["lines"] + "&limit=0")).json()
        assert lines["total"] == len(lines["items"]) == item["f"]


@pytest.mark.parametrize(
    ("threshold", "passes"),
    [
        ({"min_frequency": 4}, lambda item: item["f"] >= 4),
        ({"min_collocate_frequency": 50}, lambda item: item["f2"] >= 50),
        ({"min_score": 0.01}, lambda item: item["score"] >= 0.01),
        ({"collocate_pos": "verb,ADJ"}, lambda item: item["pos"] in ("VERB", "ADJ")),
    ],
)
def test_a_threshold_removes_rows_and_changes_none(treebank_api, threshold, passes):
    query = {"node": "time", "context": "L5R5", "measure": "conservative_log_ratio"}
    all_items = fetch_collocates(treebank_api, "gum", **query, min_score=-100)
    filtered_items = fetch_collocates(treebank_api, "gum", **query, **threshold)
    assert 0 < len(filtered_items) < len(all_items)
    assert filtered_items == list(filter(passes, all_items))


@sqlite_only
def test_a_word_is_not_its_own_collocate_and_windows_stop_at_edges(app_context, api):
    files = {
        "a.conllu": build_noun_sentences("la " * 6, "first last"),
        "b.conllu": build_noun_sentences("next one", "two"),
    }
    load_corpus(app_context, "c", files)
    for context in ("L5R5", "sentence"):
        assert fetch_collocates(api, node="la", context=context) == []
        assert list(get_signatures(fetch_collocates(api, node="last", context=context))) == [
            "first"
        ]
        assert list(get_signatures(fetch_collocates(api, node="one", context=context))) == ["next"]


def test_case_and_diacritics_distinguish_words(app_context, api):
    verbs = {"drucken": 1, "drücken": 2, "Drucken": 3}
    load_corpus(
        app_context,
        "c",
        "".join(build_verb_object(verb, "Text", f) for verb, f in verbs.items()),
        "de",
    )
    assert {
        item["collocate"]: item["f"]
        for item in fetch_collocates(api, node="Text", relation="object")
    } == verbs
    assert fetch_collocates(api, node="dru\u0308cken", relation="object")[0]["f"] == 2


@sqlite_only
def test_a_download_has_provenance_and_escapes_formulas(app_context, api):
    load_corpus(app_context, "c", build_verb_object("=1+1", "Übung", 2))
    query = {"node": "Übung", "relation": "object", "format": "csv", "beside": "mi"}
    response = api.get("/corpora/c/collocates", params=query)
    assert response.content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    assert row["collocate"] == "'=1+1"
    assert (row["corpus"], row["node"], row["context"], row["f"], row["mi"]) == (
        ("c", "Übung", "syntactic", "2", "0.0")
    )


@sqlite_only
@pytest.mark.parametrize(
    ("text", "context", "cause"),
    [
        ("make\tVB\tmake\nplans\tNNS\tplan\n", "dependency", "not parsed"),
        ("plan\tNN\tplan\n.\t.\t.\n", "syntactic", "no grammatical relations"),
    ],
)
def test_a_context_that_the_corpus_lacks_is_explained(app_context, api, text, context, cause):
    load_corpus(app_context, "c", {"a.vrt": f"<s>\n{text}</s>\n"}, columns="word,pos,lemma")
    empty_response, window_response = (
        api.get("/corpora/c/collocates", params={"node": "plan", "context": context_name})
        for context_name in (context, "L5R5")
    )
    assert (empty_response.status_code, empty_response.json()["items"]) == (200, [])
    assert cause in empty_response.json()["note"]
    assert window_response.json()["note"] is None


@sqlite_only
@pytest.mark.parametrize(
    ("body", "content_type", "expected_message"),
    [
        ('{"name":', "application/json", "not valid JSON at character 8"),
        ("name=x", "application/x-www-form-urlencoded", "Content-Type: application/json"),
        ('{"nome": "x"}', "application/json", "no setting 'nome'. A value for name is needed."),
    ],
)
def test_a_body_that_cannot_be_read_is_answered_with_the_cause(
    api, body, content_type, expected_message
):
    response = api.post("/gold", content=body, headers={"content-type": content_type})
    assert (response.status_code, expected_message in response.json()["detail"]) == (422, True)


@sqlite_only
def test_a_lines_url_of_a_stale_revision_returns_410(app_context, api):
    load_speeches(app_context, "c", "a")
    lines_url = build_site_url(fetch_collocates(api, node="decision")[0]["lines"])
    load_speeches(app_context, "c", "b")
    assert api.get(lines_url).status_code == 410


@pytest.mark.parametrize(
    ("parameters", "expected_message"),
    [
        ({"measure": "logdice2"}, "log_dice"),
        ({"context": "L21R0"}, "0 to 20"),
        ({"relation": "objekt"}, "object"),
        ({"relation": "object", "context": "L5R5"}, "Leave one out"),
        ({"pos": "N"}, "NOUN"),
    ],
)
def test_a_bad_parameter_is_answered_with_the_choices(treebank_api, parameters, expected_message):
    response = treebank_api.get("/corpora/gum/collocates", params={"node": "time"} | parameters)
    assert response.status_code in (400, 422)
    assert expected_message in response.text
