import io
import json
import os
import subprocess
import sys

import openpyxl
import pytest
import rdflib
from lxml import etree

from app.dictionaries.exports.exporters import FORMATS
from tests.corpus_builders import load_corpus
from tests.dictionaries.entry_helpers import (
    DICTIONARY_PATH,
    LATER_CONLLU,
    EntryEditorClient,
    assert_status,
    make_tick_request,
)
from tests.dictionaries.export_edge_cases import (
    EDGE_CASE_EDITION,
    EMPTY_EDITION,
    SENTENCE,
    SPECIAL_TEXT,
)
from tests.fixtures.app_context import build_site_url, sqlite_only

SOURCE = 'news, revision r1, subcorpus late: year>"2&"'


def export_edge_cases(name):
    return FORMATS[name].write(EDGE_CASE_EDITION)


def make_xpath_finder(name):
    """Export the edge cases in the format `name`, and return a function that evaluates an XPath."""
    root = etree.fromstring(export_edge_cases(name))
    return lambda path: root.xpath(path, namespaces={"x": root.nsmap[None]})


def test_dmlex_markers_count_code_points():
    resource = json.loads(export_edge_cases("dmlex-json"))
    [example] = resource["entries"][0]["senses"][1]["examples"]
    assert example["text"] == SENTENCE
    assert example["collocateMarkers"] == [{"startIndex": 15, "endIndex": 20, "lemma": "make"}]
    assert example["headwordMarkers"] == [{"startIndex": 23, "endIndex": 31}]
    assert (
        example["sourceElaboration"]
        == f"{SPECIAL_TEXT}; {SPECIAL_TEXT}: {SPECIAL_TEXT}; year: 1999"
    )
    assert resource["sourceIdentityTags"] == [
        {"tag": example["sourceIdentity"], "description": SOURCE}
    ]


def test_dmlex_keeps_its_rules_of_uniqueness_and_reference():
    resource = json.loads(export_edge_cases("dmlex-json"))
    entries = resource["entries"]
    assert [entry.get("homographNumber") for entry in entries] == ["1", "2", None, None]
    indicators = [sense.get("indicator") for sense in entries[0]["senses"]]
    assert indicators == [
        SPECIAL_TEXT,
        f"{SPECIAL_TEXT} (2)",
        f"{SPECIAL_TEXT} (3)",
        "make a decision",
        f"{SPECIAL_TEXT} (4)",
        None,
    ]
    ids = [sense["id"] for entry in entries for sense in entry["senses"]]
    assert len(set(ids)) == len(ids)
    groups = [
        [member["ref"] for member in relation["members"]] for relation in resource["relations"]
    ]
    assert groups[:2] == [[ids[0], ids[1], ids[2]], [ids[0], ids[3]]]


def test_dmlex_xml_has_markers_in_the_text():
    find = make_xpath_finder("dmlex-xml")
    assert find("string(/x:lexicographicResource/x:entry/x:headword)") == SPECIAL_TEXT
    assert find("string(//x:example/x:text)") == SENTENCE
    assert find("string(//x:collocateMarker[@lemma='make'])") == "makes"
    assert find("string(//x:headwordMarker)") == "decision"
    assert find("string(//x:sourceIdentityTag/x:description)") == SOURCE


def test_tei_nests_collocations_and_points_to_their_sources():
    find = make_xpath_finder("tei-lex0")
    assert find("//x:body/x:entry[1]/x:sense[1]/x:entry/x:form/x:orth/text()") == [
        SPECIAL_TEXT,
        SPECIAL_TEXT,
        "make a decision",
    ]
    assert find("string(//x:cit/x:quote)") == SENTENCE
    assert find("string(//x:seg[@type='node'])") == "decision"
    assert (
        find("string(//x:listBibl/x:bibl[concat('#', @xml:id) = //x:cit/x:bibl/@source])") == SOURCE
    )
    assert find("string(//x:projectDesc/x:p)") == f"{SOURCE}; context syntactic; measure mi"


def test_the_turtle_parses_and_matches_the_entry():
    graph = rdflib.Graph().parse(data=export_edge_cases("ontolex"), format="turtle")
    rows = graph.query("""
        SELECT DISTINCT ?head ?text ?corpus ?f WHERE {
          ?collocation a frac:Collocation; rdfs:label "make a decision"@en;
            frac:head/ontolex:canonicalForm/ontolex:writtenRep ?head;
            rdfs:member/ontolex:canonicalForm/ontolex:writtenRep "make"@en;
            frac:frequency/rdf:value ?f;
            frac:attestation [rdf:value ?text;
              frac:observedIn/<http://purl.org/dc/terms/title> ?corpus]
        }""")
    assert [tuple(map(str, row)) for row in rows] == [(SPECIAL_TEXT, SENTENCE, SOURCE, "3")]


def test_the_turtle_uses_the_terms_of_lexinfo_3_and_frac():
    graph = rdflib.Graph().parse(data=export_edge_cases("ontolex"), format="turtle")
    iris = {str(term) for triple in graph for term in triple if isinstance(term, rdflib.URIRef)}

    def list_terms(namespace):
        return {iri.removeprefix(namespace) for iri in iris if iri.startswith(namespace)}

    lexinfo_terms = list_terms("http://www.lexinfo.net/ontology/3.0/lexinfo#")
    assert {"logDice", "noun", "partOfSpeech"} <= lexinfo_terms
    assert len(lexinfo_terms) == len(list_terms("http://www.lexinfo.net/"))
    assert list_terms("http://www.w3.org/ns/lemon/frac#") == {
        *("Collocation", "LexicalAttestation", "ObservableFrequency"),
        *("attestation", "frequency", "head", "observedIn", "quotedText"),
    }


def test_in_a_workbook_a_formula_stays_text():
    workbook = openpyxl.load_workbook(io.BytesIO(export_edge_cases("xlsx")))
    assert not [c for sheet in workbook for row in sheet for c in row if c.data_type == "f"]
    row = dict(zip(*list(workbook["Collocations"].values)[:2], strict=True))
    assert (row["collocation"], row["f"], row["measure"], row["subcorpus"]) == (
        SPECIAL_TEXT,
        3,
        "mi",
        "late",
    )
    row = dict(zip(*list(workbook["Examples"].values)[:2], strict=True))
    assert (row["example"], row["corpus"]) == (SENTENCE, "news")


@pytest.mark.parametrize("name", FORMATS)
def test_a_dictionary_without_entries_is_exported(name):
    assert FORMATS[name].write(EMPTY_EDITION)


@sqlite_only
def test_exports_are_served_by_entry_and_by_status(drafted_editor, ann):
    assert_status(ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["apple"]}))
    assert len(assert_status(ann.get(f"{DICTIONARY_PATH}/export"))["entries"]) == 2
    [entry] = assert_status(ann.get(f"{DICTIONARY_PATH}/export", params={"status": "in progress"}))[
        "entries"
    ]
    assert (entry["headword"], entry["labels"]) == ("decision", ["automatic"])
    for name, format in FORMATS.items():
        response = ann.get(f"{drafted_editor.path}/export", params={"format": name})
        assert response.headers["content-disposition"].endswith(f"decision.{format.suffix}")
    assert (
        "Choose from"
        in assert_status(ann.get(f"{DICTIONARY_PATH}/export?format=pdf"), 422)["detail"]
    )
    drafted_editor.update_part("entry", note=SPECIAL_TEXT)
    page = ann.get(build_site_url(f"{DICTIONARY_PATH}/print")).text
    assert "&lt;b&gt;&#34;😀" in page and "a&amp;b" in page and "context syntactic; measure" in page
    citation_counts = [
        ann.get(build_site_url(f"{DICTIONARY_PATH}/print?examples={max_examples}")).text.count(
            "<sup>"
        )
        for max_examples in (0, 1)
    ]
    assert [*citation_counts, page.count("<sup>")] == [0, 3, 4]


@sqlite_only
def test_print_has_whole_sources_and_marks_adapted_examples_and_old_versions(ann, app_context):
    url = "https://example.org/" + "x" * 400
    load_corpus(app_context, "news", {"later.conllu": f"# newdoc id = {url}\n" + LATER_CONLLU})
    editor = EntryEditorClient(
        ann,
        assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn")))[
            "entry"
        ],
    )
    [example] = editor["overturn a decision"]["examples"]
    editor.update_part(example["id"], text="Courts overturn a decision.")

    for query in ("", "?version=2"):
        current_page = ann.get(build_site_url(f"{editor.path}/print{query}")).text
        assert f"<bdi>{url}" in current_page
        assert "(adapted)" in current_page and "old version" not in current_page
    old_page = ann.get(build_site_url(f"{editor.path}/print?version=1")).text
    assert "This is old version 1" in old_page and "The current version is 2" in old_page
    assert "(adapted)" not in old_page


def test_the_command_drafts_as_the_api_does(treebanks, treebank_api):
    def run_draft_command(*arguments):
        environment = {"FIRTHIAN_HOME": str(treebanks.settings.home), "FIRTHIAN_DATABASE_URL": ""}
        command = [sys.executable, "-m", "app.cli", "draft", "gum", *arguments]
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, check=False
        )

    output = run_draft_command("question", "--pos", "NOUN", "--format", "dmlex-json").stdout
    assert output == treebank_api.get("/corpora/gum/draft?node=question&pos=NOUN").content
    [entry] = json.loads(output)["entries"]
    examples = [example for sense in entry["senses"] for example in sense.get("examples", [])]
    assert examples
    for example in examples:
        [marker] = example["headwordMarkers"]
        assert (
            example["text"][marker["startIndex"] : marker["endIndex"]]
            .lower()
            .startswith("question")
        )
    assert (
        "Near matches: question"
        in assert_status(treebank_api.get("/corpora/gum/draft?node=qestion"), 404)["detail"]
    )
