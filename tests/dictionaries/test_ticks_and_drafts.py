import sqlalchemy as sa

from app.admin.accounts import visibility
from app.core.access import OPERATOR
from app.corpora.catalog import DEFAULT_MEASURE
from app.corpora.corpus_view import NodeQuery, open_corpus
from app.counting.node_counts import NodeCounts
from app.db.corpora import Corpus
from app.dictionaries import drafts
from app.dictionaries.projects import list_dictionaries
from app.gold import inline_judgements, judgements
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.dictionaries.entry_helpers import (
    BASE_CONLLU,
    DICTIONARY_PATH,
    LATER_CONLLU,
    EntryEditorClient,
    assert_status,
    index_collocations_by_form,
    make_tick_request,
)
from tests.fixtures.app_context import build_site_url, sqlite_only


def get_verdicts(app_context):
    """Map each judged collocate of "decision" to its verdict, 1 or -1."""
    node_counts = NodeCounts.from_corpus(
        open_corpus(app_context, OPERATOR, "news"), "decision", "NOUN", "syntactic", "lemma_pos"
    )
    words = [node_counts.layer.texts[term] for term in node_counts.candidates.collocates]
    return {
        word: verdict
        for word, verdict in zip(
            words, inline_judgements.get_verdict_signs(node_counts), strict=True
        )
        if verdict
    }


def test_a_tick_adds_the_collocation_and_records_a_picked_judgement(ann, app_context):
    ticked = assert_status(
        ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach", measure="t_score"))
    )
    assert (
        assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
        == ticked
    )
    editor = EntryEditorClient(ann, ticked["entry"])
    assert (editor.entry["status"], editor.entry["automatic"]) == ("in progress", False)
    assert editor.forms == ["reach a decision"]
    collocation = editor["reach a decision"]
    assert (collocation["evidence"]["f"], collocation["evidence"]["measure"]) == (4, "t_score")
    [example] = collocation["examples"]
    assert example["text"] == "We reach a decision ."
    assert (example["source"]["corpus"], example["source"]["document"]) == ("news", "a&b")
    assert assert_status(ann.get(f"{DICTIONARY_PATH}/ticks", params={"node": "decision"}))[
        "items"
    ] == [ticked]

    recorded_judgements = judgements.list_judgements(
        app_context, OPERATOR, "news", judgements.JudgementHistoryQuery()
    ).items
    assert [(item.annotator, item.draw) for item in recorded_judgements] == [("ann", "picked")]
    assert get_verdicts(app_context) == {"reach": 1}

    editor.update_part(collocation["id"], note="mine")
    editor.post_part_action(collocation["id"], "untick")
    assert (editor.forms, get_verdicts(app_context)) == ([], {})
    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
    assert index_collocations_by_form(editor.reload_entry())["reach a decision"]["note"] == "mine"


@sqlite_only
def test_a_tick_on_forms_in_a_window_resolves_to_lemmas_and_their_relation(ann, app_context):
    request = {"node": "decision", "collocate": "makes", "layer": "form", "context": "L5R5"}
    ticked = assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=request))
    assert (ticked["pair"]["collocate"], ticked["pair"]["node_pos"]) == ("make", "NOUN")
    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=request | {"collocate": "We"}))
    editor = EntryEditorClient(ann)
    assert [item.lower() for item in editor.forms] == ["make a decision", "we … decision"]
    assert len(editor["make a decision"]["examples"]) == 2
    assert get_verdicts(app_context) == {"make": 1}
    editor.post_part_action(ticked["part"], "untick")
    assert get_verdicts(app_context) == {}
    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("eat")), 404)


def test_a_draft_respects_verdicts_and_is_automatic_until_reviewed(ann, app_context):
    for collocate, accepted in [("reach", False), ("see", True)]:
        pick_fields = make_tick_request(collocate, accepted=accepted)
        pick_fields["node_pos"] = pick_fields.pop("pos")
        inline_judgements.judge_corpus_pair(
            app_context, OPERATOR, "news", inline_judgements.InlineJudgement(**pick_fields)
        )
    assert_status(ann.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": ["decision"]}))
    editor = EntryEditorClient(ann)
    assert editor.post_action("/draft")["automatic"]
    words = [item["collocate"] for item in index_collocations_by_form(editor.entry).values()]
    assert words == ["make", "see", "final"]

    editor.remove_part(editor["see a decision"]["id"])
    editor.post_part_action(editor["final decision"]["id"], "reject")
    assert get_verdicts(app_context) == {"reach": -1, "see": 1, "final": -1}
    assert "no strong collocation" in editor.post_action("/draft", 409)["detail"]
    assert editor.reload_entry()["automatic"]
    assert not editor.update_part("entry", automatic=False)["automatic"]


@sqlite_only
def test_the_corpus_s_default_measure_ranks_a_draft(ann, app_context):
    load_corpus(app_context, "news", {"more.conllu": build_verb_object("make", "noise", 8)})

    def list_drafted_verbs(measure):
        with app_context.database.write() as session:
            session.execute(sa.update(Corpus).values(defaults={"measure": measure}))
        [entry] = drafts.build_unsaved_draft(
            app_context, OPERATOR, "news", NodeQuery(node="decision")
        ).entries
        assert {item.evidence.measure for item in entry.list_collocations()} == {measure}
        return [item.collocate for item in entry.list_collocations() if item.pos == "VERB"]

    assert list_drafted_verbs("frequency") == ["make", "reach"]
    assert list_drafted_verbs("mi") == ["reach", "make"]


@sqlite_only
def test_a_draft_uses_the_learned_measure_with_enough_verdicts_of_each_class(ann, app_context):
    def get_draft_measures():
        edition = drafts.build_unsaved_draft(
            app_context, OPERATOR, "news", NodeQuery(node="decision")
        )
        return {item.evidence.measure for item in edition.entries[0].list_collocations()}

    def judge_verbs(verbs, accepted):
        for verb in verbs:
            pick = inline_judgements.InlineJudgement(node="tea", collocate=verb, accepted=accepted)
            inline_judgements.judge_corpus_pair(app_context, OPERATOR, "news", pick)

    accepted_verbs, rejected_verbs = (
        [stem + letter for letter in "abcdefghij"] for stem in ("brew", "own")
    )
    text = "".join(
        build_verb_object(verb, "tea", 4 if verb in accepted_verbs else 1)
        for verb in accepted_verbs + rejected_verbs
    )
    load_corpus(app_context, "news", {"tea.conllu": text})
    judge_verbs(accepted_verbs, True)
    judge_verbs(rejected_verbs[1:], False)
    assert get_draft_measures() == {DEFAULT_MEASURE}
    judge_verbs(rejected_verbs[:1], False)
    assert get_draft_measures() == {"learned"}


def test_one_job_drafts_the_new_entries_and_leaves_the_others(ann, app_context):
    assert_status(
        ann.post(
            f"{DICTIONARY_PATH}/headwords",
            json={"headwords": ["apple, bird, decision, often, unicorn"]},
        )
    )
    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
    job = assert_status(ann.post(f"{DICTIONARY_PATH}/drafts"), 202)
    run_jobs(app_context)
    job = assert_status(ann.get(f"/jobs/{job['id']}"))
    assert job["state"] == "done"
    assert job["summary"].splitlines() == [
        "Entries drafted: 2.",
        "Still new, no strong collocation: often (intj).",
        "Still new, not in the corpus: unicorn.",
    ]
    items = assert_status(ann.get(f"{DICTIONARY_PATH}/entries"))["items"]
    assert [(item["collocations"], item["automatic"], item["version"]) for item in items] == [
        (2, True, 1),
        (1, True, 1),
        (1, False, 1),
        (0, False, 0),
        (0, False, 0),
    ]
    assert assert_status(ann.get(f"{DICTIONARY_PATH}/entries/1/history"))["undo"]["author"] == "ann"


def test_a_finished_entry_gets_only_suggestions_from_later_texts(ann, app_context):
    def list_suggestions(path="/entries/1", **query):
        items = assert_status(ann.get(f"{DICTIONARY_PATH}{path}/novelties", params=query))["items"]
        return [collocation["collocate"] for item in items for collocation in item["collocations"]]

    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("reach")))
    assert (sorted(list_suggestions()), list_suggestions("")) == (["final", "make"], [])
    EntryEditorClient(ann).update_part("entry", status="finished")
    assert list_suggestions() == []
    load_corpus(app_context, "law", BASE_CONLLU + LATER_CONLLU)
    assert (list_suggestions(), list_suggestions(corpus="law")) == ([], ["overturn"])
    load_corpus(app_context, "news", {"later.conllu": LATER_CONLLU})
    assert list_suggestions() == list_suggestions("") == ["overturn"]
    assert_status(
        ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn", corpus="law"))
    )
    assert list_suggestions() == []


def test_a_suggestion_stays_until_it_is_added_or_dismissed(drafted_editor, ann, app_context):
    def list_suggestions():
        items = assert_status(ann.get(f"{drafted_editor.path}/novelties"))["items"]
        return [collocation["collocate"] for item in items for collocation in item["collocations"]]

    drafted_editor.update_part("entry", status="finished")
    load_corpus(app_context, "news", {"later.conllu": LATER_CONLLU})
    for status in ("in review", "finished", "in progress", "finished"):
        drafted_editor.update_part("entry", status=status)
        assert list_suggestions() == ["overturn"]

    assert_status(ann.post(f"{DICTIONARY_PATH}/dismissals", json=make_tick_request("overturn")))
    assert (list_suggestions(), get_verdicts(app_context)) == ([], {})
    drafted_editor.post_action("/undo")
    assert list_suggestions() == ["overturn"]
    drafted_editor.post_action("/redo")
    drafted_editor.update_part("entry", status="in review")
    drafted_editor.post_action("/draft", 409)
    assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn")))
    assert index_collocations_by_form(drafted_editor.reload_entry())["overturn a decision"][
        "examples"
    ]


@sqlite_only
def test_an_example_opens_in_context_after_its_position_has_changed(ann, api, app_context):
    load_corpus(app_context, "news", {"later.conllu": "# newdoc id = later\n" + LATER_CONLLU})
    editor = EntryEditorClient(
        ann,
        assert_status(ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn")))[
            "entry"
        ],
    )
    [example] = editor["overturn a decision"]["examples"]
    url = f"{editor.path}/parts/{example['id']}/context"
    line = assert_status(ann.get(url))["line"]
    assert (line["position"], line["node"]) == (example["source"]["position"], "decision")

    editor.update_part(example["id"], text="Judges seldom overturn such a decision on appeal.")
    documents = {
        item["name"]: item["id"]
        for item in assert_status(api.get("/corpora/news/documents"))["items"]
    }
    assert_status(api.delete(f"/corpora/news/documents/{documents['a&b']}"), 202)
    run_jobs(app_context)
    line = assert_status(ann.get(url))["line"]
    assert line["position"] < example["source"]["position"]
    assert (line["left"], line["node"]) == ("We overturn a ", "decision")
    assert 'id="detail"' in ann.get(build_site_url(url)).text

    load_corpus(app_context, "news", {"other.conllu": build_verb_object("overturn", "decision", 3)})
    assert_status(api.delete(f"/corpora/news/documents/{documents['later']}"), 202)
    run_jobs(app_context)
    assert "no longer has this sentence" in assert_status(ann.get(url), 404)["detail"]


def test_entries_outlive_their_corpus(drafted_editor, ann, api, app_context):
    before = ann.get(f"{DICTIONARY_PATH}/export").content
    assert_status(api.delete("/corpora/news"), 202)
    run_jobs(app_context)
    assert assert_status(ann.get(DICTIONARY_PATH))["corpus"] is None
    assert ann.get(f"{DICTIONARY_PATH}/export").content == before
    part = drafted_editor["reach a decision"]["id"]
    page = ann.get(build_site_url(f"{drafted_editor.path}?part={part}")).text
    assert "a&amp;b" in page and "has been deleted" in page
    drafted_editor.post_part_action(part, "reject")
    assert drafted_editor.update_part("entry", status="finished")["finished_at"]


def test_a_dictionary_is_restricted_like_the_corpora_that_it_quotes(
    ann, api, create_client, app_context
):
    bob = create_client("lexicographer", "bob")
    load_corpus(app_context, "secret", BASE_CONLLU + LATER_CONLLU)
    assert_status(
        api.put("/corpora/secret/access", json={"audience": "members", "members": ["ann"]})
    )
    assert_status(
        bob.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn", corpus="secret")),
        404,
    )
    assert_status(
        ann.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("overturn", corpus="secret"))
    )
    job = assert_status(ann.post(f"{DICTIONARY_PATH}/drafts"), 202)
    assert_status(bob.get(f"/jobs/{job['id']}"), 404)
    for _ in range(2):
        assert assert_status(bob.get("/dictionaries"))["items"] == []
        assert_status(bob.get(f"{DICTIONARY_PATH}/entries/1"), 404)
        assert_status(ann.get(f"{DICTIONARY_PATH}/entries/1"))
        api.delete("/corpora/secret")
        run_jobs(app_context)


@sqlite_only
def test_readers_and_visitors_change_nothing(drafted_editor, api, create_client, app_context):
    reader = EntryEditorClient(create_client("annotator"))
    reader.update_part("entry", 403, note="x")
    reader.post_action("/draft", 403)
    assert_status(
        reader.client.post(f"{DICTIONARY_PATH}/ticks", json=make_tick_request("see")), 403
    )
    assert get_verdicts(app_context) == {}
    assert_status(api.put("/corpora/news/access", json={"audience": "public"}))
    assert (
        list_dictionaries(app_context, visibility.create_anonymous_user(app_context, "news")).items
        == []
    )
