"""Importing judgements: own exports, undo, relation names and label columns."""

import pytest
import sqlalchemy as sa

from app.annotation.disputes import AgreementQuery, measure_agreement
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.db.base import get_utc_now
from app.db.database import Database, upgrade_schema
from app.gold.schemes import SCHEMES
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only
from tests.fixtures.judging import (
    get_candidate_values,
    lease_cards,
    submit_answer,
    upload_judgements,
)

MAKE_DECISION = {
    "node": "decision",
    "collocate": "make",
    "relation": "object",
    "node_slot": "dependent",
}


def list_true_pairs(api, list_id):
    return [pair for pair, is_true in get_candidate_values(api, list_id).items() if is_true]


def import_table(api, text, **form):
    return api.post("/list-imports", data={"name": "t"} | form, files={"file": ("t.csv", text)})


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_importing_an_own_export_changes_nothing(api, create_client, make_list, file_format):
    queue = api.post(f"/lists/{make_list(relation='object')}/queues", json={"overlap": 1}).json()
    for name, true_verbs in {"ann": {"make", "reach"}, "bob": {"make"}}.items():
        client = create_client("annotator", name)
        for card in lease_cards(client, queue["id"]):
            submit_answer(client, queue["id"], card, str(card["collocate"] in true_verbs).lower())
    api.post("/gold/g/settlements", json=MAKE_DECISION | {"collocate": "reach", "label": "true"})
    upload_judgements(api, "node,collocate\nidea,have\n")
    upload_judgements(api, "node,collocate,label\nidea,eat,0\n", model="true")

    def read_state():
        return [api.get(f"/gold/g/{view}").json() for view in ("agreement", "judgements")]

    expected = read_state()
    export = api.get("/gold/g/verdicts", params={"format": file_format}).content
    report = upload_judgements(api, export, file_name=f"g.{file_format}").json()
    assert (report["added"], report["unchanged"], report["id"]) == (0, 8, None)
    assert read_state() == expected


@sqlite_only
def test_an_old_export_reverts_nothing_and_an_edited_one_adds_no_annotator(api):
    api.post("/gold", json={"name": "g", "scheme": "krenn"})
    api.post("/gold/g/judgements", json=MAKE_DECISION | {"label": "figurative"})
    export = api.get("/gold/g/verdicts?format=csv").text
    api.post("/gold/g/judgements", json=MAKE_DECISION | {"label": "support verb"})
    assert upload_judgements(api, export).json()["outdated"] == 1
    assert api.get("/gold/g/verdicts").json()["items"][0]["label"] == "support verb"

    assert (
        upload_judgements(api, export.replace("figurative", "other collocation")).json()["added"]
        == 1
    )
    assert api.get("/gold/g/verdicts").json()["items"][0]["label"] == "other collocation"
    assert api.get("/gold/g/agreement").json()["items"] == 0
    history = api.get("/gold/g/judgements?format=csv").content
    assert "is a gold standard's history" in upload_judgements(api, history).json()["detail"]


def test_an_import_is_undone_as_a_whole(api, create_client, make_list):
    list_id = make_list(relation="object")
    upload_judgements(api, "node,collocate,label\ncake,make,0\n")
    expected = get_candidate_values(api, list_id)
    text = "node,collocate\ncake,make\ndecision,reach\n"
    path = f"/gold/g/imports/{upload_judgements(api, text).json()['id']}/undo"
    assert None not in get_candidate_values(api, list_id).values()
    assert create_client("annotator").post(path).status_code == 403
    for _ in range(2):
        api.post(path).raise_for_status()
    assert get_candidate_values(api, list_id) == expected
    assert api.get("/gold/g/judgements").json()["total"] == 5
    imports = api.get("/gold/g/imports").json()
    assert [(item["row_count"], item["undone"]) for item in imports] == [(2, True), (1, False)]
    assert upload_judgements(api, text).json()["added"] == 2


@sqlite_only
def test_usual_relation_names_match(api, make_list):
    list_id = make_list(relation="object")
    names = ["obj", "verb-object", "ＤＯＢＪ", "Verb + Object", "object_of", "V-N"]
    pairs = list(get_candidate_values(api, list_id))
    rows = [",".join([*pair, name]) for pair, name in zip(pairs, names, strict=True)]
    report = upload_judgements(api, "\n".join(["node,collocate,relation", *rows])).json()
    assert (report["unmatched"], list_true_pairs(api, list_id)) == ([], pairs)


@sqlite_only
def test_relation_names_are_normalized_in_a_candidate_table(api):
    text = "l1,l2,pos2,relation,f,f1,f2,N\n" + "".join(
        f"a,{word},{pos},{relation},1,2,2,9\n"
        for word, pos, relation in [
            ("b", "", "amod"),
            ("c", "verb", "advmod"),
            ("d", "", "and/or"),
            ("e", "", "own"),
        ]
    )
    relations = get_candidate_values(api, import_table(api, text).json()["id"], "relation")
    assert [relations["a", word] for word in "bcde"] == ["modifier", "adverb_verb", "and_or", "own"]
    assert (
        upload_judgements(api, "node,collocate,relation\na,e,own\n", "t").json()["unmatched"] == []
    )


@sqlite_only
def test_rows_that_can_match_no_candidate_are_reported(api, make_list):
    make_list(relation="object")
    rows = ["decision,make,obj,", "cake,make,thing,", "cake,see,obj,on", "cake,bake,,", "a,b c,,"]
    report = upload_judgements(
        api, "\n".join(["node,collocate,relation,preposition", *rows])
    ).json()
    assert [item["lines"] for item in report["unmatched"]] == [[3], [4], [5, 6]]
    expected = "1 row (line 3) can match no candidate: no grammar has the relation 'thing'."
    assert expected in report["message"]


@sqlite_only
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"detect_labels": "true"}, ["support verb", "figurative", "not a collocation"]),
        (
            {"labels": "b.fvg=support verb, b.figur=figurative"},
            ["support verb", "figurative", "not a collocation"],
        ),
        ({"labels": "b.fvg=FVG, b.figur=idiom"}, ["FVG", "idiom", "false"]),
        ({"labels": "b.TP"}, ["true", "true", "false"]),
        ({"labels": "kind"}, ["support verb", "figurative", "not a collocation"]),
        ({"detect_labels": "true", "gold": "g"}, ["true", "true", "false"]),
        ({}, [None] * 3),
    ],
)
def test_a_table_gives_its_labels_and_classes(api, form, expected):
    api.post("/gold", json={"name": "g"})
    text = (
        "l1,l2,b.TP,b.fvg,b.figur,kind,f,f1,f2,N\n"
        "a,x,1.00,1E+00,0,support verb,1,2,2,9\n"
        "a,y,1,0,1,Figurative,1,2,2,9\n"
        "a,z,0,0,0,no,1,2,2,9\n"
    )
    info = import_table(api, text, **form).raise_for_status().json()
    labels = get_candidate_values(api, info["id"], "label")
    assert [labels["a", word] for word in "xyz"] == expected
    assert info["message"].startswith("Labels of 3 rows" if form else "No labels were imported. To")


def test_an_export_imported_before_the_upgrade_pairs_nobody_with_themselves(settings):
    database, metadata = Database(settings), sa.MetaData()
    gold = {"id": 1, "key": "k", "name": "g", "guidelines": "", "directed": False}
    gold["classes"] = [item.model_dump() for item in SCHEMES["true_false"]]
    judgement = MAKE_DECISION | {
        "gold_id": 1,
        "action": "judge",
        "draw": "imported",
        "label": "true",
    }
    common = {"version": 1, "created_at": get_utc_now()}
    with database.write() as session:
        upgrade_schema(session.connection(), "0011")
        metadata.reflect(session.connection())
        session.execute(metadata.tables["gold_standards"].insert().values(gold | common))
        for annotator, origin in [("ann", "user"), ("bob", "user"), ("ann", "import")]:
            values = judgement | common | {"annotator": annotator, "origin": origin}
            session.execute(metadata.tables["judgements"].insert().values(values))
    database.engine.dispose()

    app_context = AppContext(settings)
    agreement = measure_agreement(app_context, OPERATOR, "g", AgreementQuery())
    app_context.database.engine.dispose()
    assert [(pair.first, pair.second) for pair in agreement.pairs] == [("ann", "bob")]


@sqlite_only
def test_typographic_variants_match_lemmas_and_word_forms(api, app_context, make_list):
    load_corpus(app_context, "c", {"more.conllu": build_verb_object("find", "ma’am")})
    lemma_list, form_list = (
        make_list(name=layer, layer=layer, relation="object") for layer in ("lemma", "form")
    )
    api.put("/corpora/c/gold", json={"gold": "g"}).raise_for_status()
    report = upload_judgements(api, "node,collocate\nma’am,\ufb01nd\n").json()
    assert report["unmatched"] == []
    assert list_true_pairs(api, lemma_list) == [("ma'am", "find")]
    assert list_true_pairs(api, form_list) == [("ma’am", "find")]
    collocates = api.get("/corpora/c/collocates?node=ma'am&min_frequency=1").json()["items"]
    assert [item["verdict"] for item in collocates if item["collocate"] == "find"] == ["accepted"]


@sqlite_only
def test_the_report_names_an_encoding_other_than_utf_8(api):
    api.post("/gold", json={"name": "g"})
    text = "node,collocate\nLösung,finden\nZweifel,äußern\n"
    report = upload_judgements(api, text.encode("cp1252")).json()
    assert "Encoding: windows-1252." in report["message"]
    assert "Encoding" not in upload_judgements(api, text.encode()).json()["message"]
