"""Gold standards, queues and lists from a corpus."""

import io

import openpyxl
import pytest

from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.fixtures.judging import (
    VERB_FREQUENCIES,
    get_candidate_values,
    lease_cards,
    submit_answer,
    upload_judgements,
)


@pytest.mark.parametrize("context", ["syntactic", "dependency", "L2R1", "sentence"])
@sqlite_only
def test_a_list_has_the_counts_and_lines_of_each_headword(api, make_list, context):
    list_id = make_list(context=context, headwords="Decision\ncake", min_frequency=3)
    listed = api.get(f"/lists/{list_id}/candidates").json()["items"]
    expected = {
        (node, *map(item.get, ("collocate", "f", "f1", "f2", "n", "score")))
        for node in ("decision", "cake")
        for item in api.get(
            "/corpora/c/collocates",
            params={
                "node": node,
                "context": context,
                "min_frequency": 3,
                "measure": "log_likelihood",
            },
        ).json()["items"]
    }
    assert expected == {
        tuple(map(entry.get, ("node", "collocate", "f", "f1", "f2", "n", "score")))
        for entry in listed
    }
    assert [api.get(build_site_url(entry["lines"])).json()["total"] for entry in listed] == [
        entry["f"] for entry in listed
    ]


def test_a_corpus_wide_list_has_the_base_as_node(api, make_list):
    values_by_pair = get_candidate_values(
        api, make_list(relation="object", collocates=["make", "see"]), "f"
    )
    assert values_by_pair == {
        ("decision", "make"): 6,
        ("decision", "see"): 1,
        ("cake", "make"): 3,
        ("cake", "see"): 5,
    }


def test_only_a_dictionary_makes_unlisted_pairs_of_its_headwords_false(api, make_list):
    list_id = make_list(relation="object")
    api.post("/gold", json={"name": "dictionary", "directed": True})
    upload_judgements(api, "headword,collocate\ndecision,make\n", "dictionary").raise_for_status()
    evaluation = api.get(f"/lists/{list_id}/evaluation?gold=dictionary").json()
    assert (evaluation["judged"], evaluation["true"]) == (4, 1)

    upload_judgements(
        api, "node,collocate,label\nmake,decision,yes\ncake,see,\n"
    ).raise_for_status()
    assert {k: v for k, v in get_candidate_values(api, list_id).items() if v is not None} == {
        ("decision", "make"): True
    }


@sqlite_only
def test_a_directed_pair_holds_under_its_headword_only(api, make_list):
    api.post("/gold", json={"name": "d", "directed": True})
    upload_judgements(api, "node,collocate,label\nmake,decision,1\n", "d")
    values_by_pair = get_candidate_values(
        api, make_list(gold="d", relation="object", headwords=["make", "decision"])
    )
    assert (values_by_pair["make", "decision"], values_by_pair["decision", "make"]) == (True, None)


@sqlite_only
@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        (
            "node,collocate,label\na,b,1\nc,d,perhaps\n",
            "Line 3: The cell in column 'label' is 'perhaps'",
        ),
        ("node,collocate,label\na,b,1\n,d,1\n", "Line 3: The cell in column 'node' is empty"),
        ("node,collocate,correct\na,b,1\nc,d,0\n", "Name the one that holds the labels (correct)"),
        ("node,label\na,1\n", "There is no column 'collocate'"),
    ],
)
def test_an_invalid_file_is_explained_and_adds_nothing(api, text, expected_error):
    api.post("/gold", json={"name": "g"})
    assert expected_error in upload_judgements(api, text).json()["detail"]
    assert api.get("/gold/g/judgements").json()["total"] == 0


@pytest.mark.parametrize("file_format", ["csv", "tsv", "xlsx"])
def test_an_export_imports_again_unchanged(api, file_format):
    for name in ("g", "copy"):
        api.post("/gold", json={"name": name, "scheme": "krenn"})
    pair = {
        "node": "Verfügung",
        "collocate": "stellen",
        "relation": "pp_verb",
        "node_slot": "dependent",
    }
    api.post(
        "/gold/g/judgements",
        json=pair | {"preposition": "zu", "fused": True, "label": "support verb"},
    )
    api.post(
        "/gold/g/judgements",
        json={"node": "=1+1", "collocate": "NA", "label": "figurative", "note": 'a "b";\tc'},
    )
    data = api.get("/gold/g/verdicts", params={"format": file_format}).content
    if file_format == "xlsx":
        cell = openpyxl.load_workbook(io.BytesIO(data)).active["A2"]
        assert (cell.value, cell.data_type) == ("=1+1", "s")

    assert upload_judgements(api, data, "copy", f"g.{file_format}").json()["added"] == 2
    assert upload_judgements(api, data, "copy", f"g.{file_format}").json()["added"] == 0
    before, after = (api.get(f"/gold/{name}/verdicts").json()["items"] for name in ("g", "copy"))
    assert [entry | {"origin": "import", "draw": "imported"} for entry in before] == after


def test_a_queue_gives_examples_but_no_scores_and_keeps_a_history(api, create_client, make_list):
    list_id = make_list(relation="object")
    queue = api.post(
        f"/lists/{list_id}/queues", json={"kind": "ranking", "measure": "frequency"}
    ).json()["id"]
    ann = create_client("annotator", "ann")
    first, second = lease_cards(ann, queue, 2)
    assert (first["citation"], first["examples"][0]["node"]) == ("make a decision", "decision")
    assert not {"f", "score", "scores", "label"} & set(first)

    submit_answer(ann, queue, first, "true", note="sure")
    wrong_judgement = submit_answer(ann, queue, first, "false")
    submit_answer(ann, queue, second, None)
    assert get_candidate_values(api, list_id)["decision", "make"] is False
    assert (
        create_client("annotator", "bob")
        .post(f"/judgements/{wrong_judgement['id']}/undo")
        .status_code
        == 403
    )
    ann.post(f"/judgements/{wrong_judgement['id']}/undo").raise_for_status()
    assert get_candidate_values(api, list_id)["decision", "make"] is True
    assert get_candidate_values(api, list_id)["cake", "see"] is None
    assert len(lease_cards(ann, queue)) == 4
    history = api.get("/gold/g/judgements").json()["items"]
    assert [entry["action"] for entry in history] == ["undo", "skip", "judge", "judge"]
    assert {entry["draw"] for entry in history} == {"ranking"}


@pytest.mark.parametrize(("overlap", "shared_count"), [(0, 0), (1, 3)])
def test_annotators_share_only_the_overlap(api, create_client, make_list, overlap, shared_count):
    queue = api.post(
        f"/lists/{make_list(relation='object')}/queues", json={"overlap": overlap}
    ).json()["id"]
    ann, bob, cy = (
        {card["row"] for card in lease_cards(create_client("annotator", name), queue, 3)}
        for name in "abc"
    )
    assert len(ann & bob) == shared_count
    assert not ann & cy


@sqlite_only
@pytest.mark.parametrize(("overlap", "annotator_count"), [(0, 0), (1, 2)])
def test_a_model_is_not_one_of_the_overlaps_two_annotators(
    api, create_client, make_list, overlap, annotator_count
):
    list_id = make_list(relation="object")
    upload_judgements(api, "node,collocate,label\ndecision,print,1\n", model="true")
    queue = api.post(f"/lists/{list_id}/queues", json={"overlap": overlap}).json()["id"]
    served = []
    for client in (create_client("annotator", name) for name in "abc"):
        for card in lease_cards(client, queue):
            submit_answer(client, queue, card, "true")
            served.append(card["collocate"])
    assert served.count("print") == annotator_count


def test_a_disagreement_is_measured_and_settled(api, create_client, make_list):
    list_id = make_list(relation="object")
    queue = api.post(f"/lists/{list_id}/queues", json={"overlap": 1}).json()["id"]
    for name, true_verbs in {"ann": {"make", "reach"}, "bob": {"make"}}.items():
        client = create_client("annotator", name)
        for card in lease_cards(client, queue):
            submit_answer(client, queue, card, str(card["collocate"] in true_verbs).lower())

    agreement = api.get("/gold/g/agreement").json()
    assert agreement["raw"] == pytest.approx(5 / 6)
    assert agreement["pairs"][0]["confusion"] == [[2, 1], [0, 3]]
    assert agreement["pairs"][0]["cohen_kappa"] == pytest.approx(2 / 3)
    [dispute] = agreement["disputes"]
    assert (
        api.get(build_site_url(dispute.pop("lines"))).json()["total"] == VERB_FREQUENCIES["reach"]
    )
    assert get_candidate_values(api, list_id)["decision", "reach"] is None

    del dispute["opinions"]
    assert client.post("/gold/g/settlements", json=dispute | {"label": "false"}).status_code == 403
    api.post("/gold/g/settlements", json=dispute | {"label": "true"}).raise_for_status()
    assert get_candidate_values(api, list_id)["decision", "reach"] is True
    settled = api.get("/gold/g/agreement").json()
    assert (settled["unsettled"], settled["raw"]) == (0, agreement["raw"])


@sqlite_only
def test_a_persons_label_replaces_a_models(api, make_list):
    list_id = make_list(relation="object")
    upload_judgements(
        api,
        "node,collocate,relation,node_slot,label\ndecision,print,object,dependent,1\n",
        model="true",
    )
    assert api.get(f"/lists/{list_id}/evaluation").json()["model_labelled"] == 1
    pair = {"node": "print", "collocate": "decision", "relation": "object", "node_slot": "head"}
    api.post(f"/lists/{list_id}/judgements", json=pair | {"accepted": False})
    assert get_candidate_values(api, list_id)["decision", "print"] is False
    assert api.get("/gold/g/agreement").json()["items"] == 0


@sqlite_only
def test_a_judgement_on_a_lemma_covers_its_forms(api, app_context, make_list):
    load_corpus(
        app_context,
        "c",
        {"more.conllu": build_conllu("made make VERB 0 root\ndecisions decision NOUN 1 obj")},
    )
    upload_judgements(api, "node,collocate,label\ndecision,make,1\n")
    values_by_pair = get_candidate_values(api, make_list(relation="object", layer="form"))
    assert {pair for pair, is_true in values_by_pair.items() if is_true} == {
        ("decision", "make"),
        ("decisions", "made"),
    }


@sqlite_only
def test_a_class_in_use_cannot_be_removed(api):
    classes = api.post("/gold", json={"name": "g", "scheme": "krenn"}).json()["classes"]
    api.post("/gold/g/judgements", json={"node": "a", "collocate": "b", "label": "figurative"})
    assert api.patch("/gold/g", json={"classes": classes[2:]}).status_code == 409
    assert len(api.patch("/gold/g", json={"classes": classes[1:]}).json()["classes"]) == 3


def test_an_experiments_winner_becomes_the_default(api, app_context, make_list):
    upload_judgements(api, "headword,collocate\ndecision,reach\ndecision,take\n")
    design = {"name": "e", "gold": "g", "corpora": ["c"], "headwords": ["decision"]}
    design |= {"contexts": "L1R0, L2R0", "thresholds": [4, 5], "measures": ["frequency", "mi"]}
    experiment = api.post("/experiments", json=design).raise_for_status().json()
    run_jobs(app_context)
    findings = api.get(f"/experiments/{experiment['id']}").json()["findings"]
    assert [entry["coverage"] for entry in findings["coverage"]] == [0, 0, 0.5, 0]
    assert findings["outcomes"][0]["average_precision"] == 0.5

    defaults = api.post(f"/experiments/{experiment['id']}/adopt").json()["defaults"]
    assert defaults == {
        "context": "L2R0",
        "layer": "lemma_pos",
        "measure": "mi",
        "min_frequency": 4,
    }
    assert api.get("/corpora/c/collocates?node=decision").json()["items"][0]["collocate"] == "reach"


@sqlite_only
def test_krenns_extraction_pairs_a_unit_with_every_verb_of_its_sentence(
    api, app_context, make_list
):
    sentence = """
        Er er PRON 2 nsubj
        stellt stellen VERB 0 root
        in in ADP 4 case
        Fragen Frage NOUN 2 obl
        und und CCONJ 6 cc
        geht gehen VERB 2 conj
    """
    load_corpus(app_context, "de", build_conllu(sentence), "de")
    upload_judgements(api, "l1\tl2\tb.TP\nin:Fragen\tstellen\t1\nin+:Fragen\tgehen\t0\n")
    list_id = make_list(corpus="de", relation="pp_verb_sentence", layer="lemma", node_layer="form")
    assert get_candidate_values(api, list_id) == {
        ("Fragen", "stellen"): True,
        ("Fragen", "gehen"): None,
    }
    assert [
        api.get(build_site_url(lines)).json()["total"]
        for lines in get_candidate_values(api, list_id, "lines").values()
    ] == [1, 1]


@sqlite_only
@pytest.mark.parametrize(
    "extraction",
    [
        {"relation": "object", "layer": "form"},
        {"relation": "object", "layer": "lemma", "node_layer": "form"},
        {"context": "L1R1", "layer": "form"},
        {"context": "dependency"},
    ],
)
def test_a_dispute_has_the_lines_of_its_list(
    api, create_client, app_context, make_list, extraction
):
    text = build_conllu("made make VERB 0 root\ndecisions decision NOUN 1 obj")
    load_corpus(app_context, "c", {"more.conllu": text * 2})
    list_id = make_list(headwords=["decisions", "decision"], **extraction)
    queue = api.post(f"/lists/{list_id}/queues", json={"overlap": 1}).json()["id"]
    for label in ("true", "false"):
        client = create_client("annotator", label)
        for card in lease_cards(client, queue):
            submit_answer(client, queue, card, label)
    line_counts = {
        (entry["node"], entry["collocate"]): api.get(build_site_url(entry["lines"])).json()["total"]
        for entry in api.get("/gold/g/agreement").json()["disputes"]
    }
    assert line_counts == get_candidate_values(api, list_id, "f")


@sqlite_only
def test_a_dictionary_gives_curves_for_its_own_headwords(api, app_context, make_list):
    pairs = [(f"verb{i}", f"noun{j}", 1 + i) for i in range(8) for j in range(8)]
    load_corpus(app_context, "large", "".join(build_verb_object(*pair) for pair in pairs))
    list_id = make_list(corpus="large", relation="object")
    rows = [f"noun{j},verb{i}" for j in range(6) for i in (7, 5)]
    upload_judgements(api, "\n".join(["node,collocate", *rows]))

    def get_evaluation(**parameters):
        path = f"/lists/{list_id}/evaluation"
        return api.get(path, params={"measures": "frequency"} | parameters).json()

    result = get_evaluation()
    assert (result["scope"], result["dictionary_headwords"]) == ("dictionary", 6)
    assert (result["candidates"], result["baseline"]) == (48, 0.25)
    assert result["series"][0]["average_precision"] == pytest.approx((1 + 2 / 3) / 2)
    assert result["series"][0]["curve"]["recall"][-1] == 1

    queue = api.post(f"/lists/{list_id}/queues", json={}).json()["id"]
    for card in lease_cards(api, queue, 6):
        submit_answer(api, queue, card, "false")
    assert get_evaluation()["baseline"] == 0.25
    assert get_evaluation(scope="all")["baseline"] == 12 / 64
