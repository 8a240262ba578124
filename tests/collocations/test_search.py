"""Which view a search opens, the alternative readings that it links to, and the score dialog."""

import html
import re

from tests.corpus_builders import build_conllu, load_corpus
from tests.fixtures.app_context import build_site_url, sqlite_only

SENTENCES = {
    "tax tax NOUN 2 compound\ncuts cut NOUN 0 root": 9,
    "cut cut VERB 0 root\ntaxes tax NOUN 1 obj": 2,
    "cut cut NOUN 0 root\nin in ADP 3 case\ntaxes tax NOUN 1 nmod": 4,
    "work work VERB 0 root\nhard hard ADV 1 advmod": 9,
    "hard hard ADJ 2 amod\nwork work NOUN 0 root": 2,
    "left leave VERB 0 root\ntown town NOUN 1 obj": 8,
    "far far ADJ 2 amod\nleft left NOUN 0 root": 2,
    "found find VERB 0 root\ngold gold NOUN 1 obj": 8,
    "founded found VERB 0 root\ntowns town NOUN 1 obj": 2,
    "Bill Bill PROPN 2 nsubj\ngrows grow VERB 0 root": 2,
    "bill bill NOUN 2 nsubj\nincreases increase VERB 0 root": 3,
    "big big ADJ 2 amod\nincreases increase NOUN 0 root": 9,
    "do do AUX 2 aux\ngo go VERB 0 root": 9,
    "do do VERB 0 root\ngood good ADJ 3 amod\nbusiness business NOUN 1 obj": 2,
    "gave give VERB 0 root\nup up ADP 1 compound:prt": 2,
}


def load_sentences(app_context):
    load_corpus(
        app_context, "c", "".join(build_conllu(text) * times for text, times in SENTENCES.items())
    )


def fetch_page(api, view, **parameters):
    page = api.get(build_site_url(f"/corpora/c/{view}"), params=parameters)
    assert page.status_code == 200, page.text
    return page


def get_heading(page):
    return " ".join(re.sub("<[^>]+>", "", re.search("(?s)<h1.*?</h1>", page.text)[0]).split())


def get_reading_links(page):
    """Return the URL of each link under "Other readings" on `page`, by link text."""
    readings = re.search('(?s)aria-label="Other readings".*?</ul>', page.text)
    links = re.findall('href="(.*?)"><bdi>(.*?)</bdi>', readings[0] if readings else "")
    return {text: build_site_url(html.unescape(url)) for url, text in links}


@sqlite_only
def test_a_phrase_opens_the_pair_with_the_typed_order_and_forms(app_context, api):
    load_sentences(app_context)
    for typed, expected_relation, expected_readings in [
        ("cut taxes", "object", 2),
        ("tax cuts", "noun_modifier", 1),
        ("hard work", "modifier", 1),
        ("work hard", "adverb", 1),
        ("do business", "object", 0),
    ]:
        page = fetch_page(api, "sketch", node=typed, measure="mi")
        assert expected_relation in page.url.params["relation"], typed
        assert page.url.params["measure"] == "mi"
        assert "in that order" not in page.text
        links = get_reading_links(page)
        assert len(links) == expected_readings
        for citation, url in links.items():
            assert get_heading(api.get(url)) == f"{citation} multiword sketch"
    assert "never linked in that order" in fetch_page(api, "thesaurus", node="gold found").text


@sqlite_only
def test_a_word_opens_its_most_frequent_reading_and_links_to_the_others(app_context, api):
    load_sentences(app_context)
    for view in ("sketch", "collocates", "difference", "thesaurus", "graph"):
        for typed, expected in (("left", "leave"), ("Found", "find")):
            page = fetch_page(api, view, node=typed, limit=7)
            assert page.url.params["node"] == expected
            other = api.get(get_reading_links(page)[typed.lower()])
            assert (other.url.params["node"], other.url.params["limit"]) == (typed.lower(), "7")
            assert expected in get_reading_links(other)
    for typed, expected in {"Bill": "Bill", "bill": "bill", "gave up": "give up"}.items():
        assert fetch_page(api, "sketch", node=typed).url.params["node"] == expected
    for view in ("collocates", "key-collocations"):
        assert fetch_page(api, view, node="founded").url.params["node"] == "found"
    assert fetch_page(api, "collocates", node="left", layer="form").url.params["node"] == "left"
    readings = api.get("/corpora/c/sketch?node=left&pos=NOUN").json()["readings"]
    assert readings == [{"word": "leave", "pos": "VERB", "frequency": 8}]


@sqlite_only
def test_a_difference_prefers_the_first_word_class_and_shows_both(app_context, api):
    load_sentences(app_context)
    page = fetch_page(api, "difference", node="grow", other="increases")
    assert get_heading(page) == "grow (verb) and increase (verb)"
    page = fetch_page(api, "difference", node="grow", other="increase", other_pos="NOUN")
    assert get_heading(page) == "grow (verb) and increase (noun)"
    assert '<option value="NOUN" selected>' in page.text


@sqlite_only
def test_multiword_lines_and_examples_mark_all_three_words(app_context, api):
    load_sentences(app_context)
    for node, collocate in (("do", "business"), ("business", "do")):
        url = f"/corpora/c/multiword?node={node}&collocate={collocate}&examples=1"
        (panel,) = [p for member in api.get(url).json()["members"] for p in member["panels"]]
        (item,) = panel["items"]
        lines = api.get(build_site_url(f"{item['lines']}&sort=left")).json()["items"]
        assert len(lines) == 2
        for line in lines + item["examples"]:
            assert [tuple(mark.values()) for mark in line["marks"]] == [
                (0, 2, "partner"),
                (3, 7, "collocate"),
                (8, 16, "node"),
            ]


def test_the_score_dialog_shows_every_figure_that_the_score_uses(treebank_api):
    signature = "f=10&f1=900&f2=50&n=100000"
    window = treebank_api.get(
        build_site_url(f"/measures/log_dice?{signature}&node_frequency=110")
    ).text
    assert "logDice = 11.00" in window
    assert "14 + log₂(2 · 10 / (110 + 50))" in window
    assert "R₁ +" not in window
    assert "(R₁ + C₁)" in treebank_api.get(build_site_url(f"/measures/log_dice?{signature}")).text

    url = "/corpora/gum/collocates?node=time&context=L5R5&measure=conservative_log_ratio&tidy=true"
    result, page = treebank_api.get(url).json(), treebank_api.get(build_site_url(url)).text
    link = html.unescape(re.search('href="(/measures/conservative_log_ratio.*?)"', page)[1])
    dialog = treebank_api.get(build_site_url(link)).text
    assert f"α = 0.05 / {result['candidates']:,}" in dialog
    assert f"= {result['items'][0]['score']:.2f}</h1>" in dialog
