"""URLs of a pair's lines: with parameters left out, and after the corpus has changed."""

import pytest

from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.speeches import load_speeches

TEXT = (
    build_verb_object("do", "job", 4)
    + build_conllu("job job NOUN 2 nsubj\ndoes do VERB 0 root") * 2
    + build_conllu("do do VERB 0 root\nwithout without ADP 3 case\njobs job NOUN 1 obl")
    + build_conllu("do do AUX 2 aux\ngo go VERB 0 root") * 20
)


@sqlite_only
def test_an_omitted_parameter_matches_every_value(app_context, api):
    load_corpus(app_context, "c", TEXT)
    for parameters, expected_total in {
        "pos=NOUN&relation=object": 4,
        "relation=object&node_slot=dependent": 4,
        "relation=pp_verb": 1,
        "preposition=without": 1,
        "": 7,
        "context=sentence": 7,
        "context=dependency": 7,
        "layer=lemma&relation=subject": 2,
    }.items():
        query = f"node=job&collocate=do&{parameters}"
        lines = api.get(f"/corpora/c/lines?{query}").json()
        positions = [line["position"] for line in lines["items"]]
        assert (lines["total"], lines["explanation"]) == (expected_total, None), parameters
        assert positions == sorted(positions)
        assert api.get(f"/corpora/c/lines/frequencies?{query}").json()["hits"] == expected_total
    near = api.get("/corpora/c/concordance?query=job&then=near L5R5 lemma_pos _ do").json()
    assert near["total"] == 7


@sqlite_only
def test_a_pair_without_lines_names_the_cause(app_context, api):
    load_corpus(app_context, "c", TEXT)
    for parameters, status, explanation in [
        ("node=jobs&collocate=do", 200, "no lemma 'jobs'"),
        ("node=job&collocate=do&collocate_pos=ADJ", 200, "no lemma 'do' as ADJ"),
        ("node=job&collocate=do&relation=object&node_slot=head", 200, "and 7 without that"),
        ("node=job&collocate=go", 200, "do not occur together"),
        ("node=job&collocate=do&relation=obj", 422, "Unknown relation"),
        ("node=job&collocate=do&relation=object&context=L5R5", 422, "context syntactic"),
    ]:
        response = api.get(f"/corpora/c/lines?{parameters}")
        assert response.status_code == status
        assert explanation in response.json()["explanation" if status == 200 else "detail"]


def test_links_from_before_a_change_open_the_current_lines(app_context, api):
    load_speeches(app_context, "c", "a")
    api.post("/gold", json={"name": "g"}).raise_for_status()
    api.put("/corpora/c/gold", json={"gold": "g"}).raise_for_status()
    candidate_list = api.post(
        "/lists", json={"name": "l", "corpus": "c", "relation": "object"}
    ).json()
    run_jobs(app_context)
    (item,) = api.get("/corpora/c/collocates?node=make&relation=object").json()["items"]
    (line, *_) = api.get(build_site_url(item["lines"])).json()["items"]
    revision = api.get("/corpora/c").json()["revision"]
    load_speeches(app_context, "c", "c")
    for lemma, corrected in (("make", "reach"), ("decision", "verdict")):
        api.post("/corpora/c/corrections", json={"lemma": lemma, "corrected": corrected})
        run_jobs(app_context)

    stale_response = api.get(build_site_url(item["lines"]))
    assert stale_response.status_code == 410
    current = api.get(build_site_url(stale_response.json()["current"])).json()
    assert current["total"] == 5
    assert "has changed" in current["explanation"]
    assert "'make' is now counted as 'reach'" in current["explanation"]
    page_url = item["lines"].removeprefix("/api/v1")
    for view, expected in {
        "lines": "5 lines",
        "lines/frequencies": "5 lines",
        "collocation": "5 times",
        "multiword": "5 lines",
    }.items():
        page = api.get(build_site_url(page_url.replace("/lines?", f"/{view}?")))
        assert (page.status_code, expected in page.text) == (200, True), view

    candidate = api.get(f"/lists/{candidate_list['id']}/candidates?measure=frequency").json()[
        "items"
    ][0]
    assert (candidate["f"], api.get(build_site_url(candidate["lines"])).json()["total"]) == (3, 5)
    context = f"/corpora/c/context?position={line['position']}&revision={revision}"
    assert api.get(build_site_url(context)).status_code == 410


@sqlite_only
def test_periods_and_undated_hits_add_up_and_agree_with_their_lines(app_context, api):
    load_speeches(app_context)
    load_corpus(app_context, "speeches", build_verb_object("make", "decision", 3))
    result = api.get("/corpora/speeches/concordance/distribution?query=decision&period=year").json()
    assert [period["f"] for period in result["periods"]] == [3, 6]
    assert (result["undated"]["f"], result["hits"]) == (3, 12)
    for segment in [*result["periods"], result["undated"], *result["parts"][2:5]]:
        lines = api.get(build_site_url(segment["lines"])).json()
        assert (lines["total"], lines["selected_tokens"]) == (segment["f"], segment["tokens"])
        assert lines["selected_per_million"] == pytest.approx(segment["per_million"])
    page = api.get(build_site_url("/corpora/speeches/concordance/distribution?query=decision")).text
    assert ">3 lines</a> in" in page
    page = api.get(build_site_url(result["periods"][0]["lines"].removeprefix("/api/v1"))).text
    assert "150,000 per million of the 20 in these texts" in page
