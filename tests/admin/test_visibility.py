import sqlalchemy as sa

from app.db.corpora import Corpus
from tests.cookie_clients import create_anonymous_client
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import sqlite_only

JUDGEMENT = {"node": "decision", "collocate": "make", "accepted": True}


def list_corpus_names(client, path="http://testserver/api/v1/corpora"):
    return [corpus["name"] for corpus in client.get(path).json()["items"]]


def test_a_members_only_corpus_is_hidden_from_other_users(app_context, api, create_client):
    for name in ("letters", "news"):
        load_corpus(app_context, name, build_verb_object("make", "decision"))
    ann, ben = create_client("reader", "ann"), create_client("lexicographer", "ben")
    response = api.put("/corpora/letters/access", json={"audience": "members", "members": ["Ann"]})
    assert response.json()["members"] == ["ann"]
    assert list_corpus_names(api) == list_corpus_names(ann) == ["letters", "news"]
    assert list_corpus_names(ben) == ["news"]
    not_found_text = ben.get("/corpora/letterz/sketch?node=make").text
    assert ben.get("/corpora/letters/sketch?node=make").text == not_found_text.replace(
        "terz", "ters"
    )

    mistyped = {"audience": "members", "members": ["ben", "bem"]}
    assert "no user 'bem'" in api.put("/corpora/letters/access", json=mistyped).json()["detail"]
    assert list_corpus_names(ben) == ["news"]
    api.put("/corpora/letters/access", json={"audience": "team"})
    assert list_corpus_names(ben) == ["letters", "news"]


def test_a_lexicographer_who_restricts_a_gold_standard_stays_a_member(app_context, create_client):
    load_corpus(app_context, "news", build_verb_object("make", "decision"))
    lee, ann, ben = (
        create_client("lexicographer"),
        create_client("annotator", "ann"),
        create_client("lexicographer", "ben"),
    )
    lee.post("/corpora/news/judgements", json=JUDGEMENT)
    response = lee.put("/gold/news/access", json={"audience": "members", "members": ["ann"]})
    assert response.json()["members"] == ["ann", "lexicographer"]
    assert ann.post("/corpora/news/judgements", json=JUDGEMENT).status_code == 201
    assert ben.post("/corpora/news/judgements", json=JUDGEMENT).status_code == 409
    assert ben.put("/gold/news/access", json={"audience": "team"}).status_code == 404
    assert lee.put("/gold/news/access", json={"audience": "public"}).status_code == 422


def test_visitors_read_a_corpus_only_while_it_is_public(app_context, application, api):
    for name in ("letters", "news"):
        load_corpus(app_context, name, build_verb_object("make", "decision"))
    api.post("/corpora/news/judgements", json=JUDGEMENT)
    visitor, path = create_anonymous_client(application), "/corpora/news/collocates?node=decision"
    assert visitor.get(f"/api/v1{path}").status_code == 401

    api.put("/corpora/news/access", json={"audience": "public"})
    assert list_corpus_names(visitor) == ["news"]
    assert "Sign in" in visitor.get(path).text
    (visitor_item,), (admin_item,) = (
        response.json()["items"] for response in (visitor.get(f"/api/v1{path}"), api.get(path))
    )
    assert (visitor_item["f"], visitor_item["verdict"], admin_item["verdict"]) == (
        1,
        None,
        "accepted",
    )
    assert visitor.get(visitor_item["lines"]).json()["total"] == 1
    assert visitor.get("/api/v1/corpora/news/keywords?reference=letters").status_code == 404
    assert visitor.get("/corpora/letters").headers["location"].startswith("/sign-in")
    assert visitor.get(f"/api/v1{path}", headers={"authorization": "Bearer old"}).status_code == 401

    api.put("/corpora/news/access", json={"audience": "team"})
    assert visitor.get(f"/api/v1{path}").status_code == 401


@sqlite_only
def test_a_new_corpus_does_not_inherit_the_audience_of_a_deleted_one(app_context, application, api):
    load_corpus(app_context, "news", build_verb_object("make", "decision"))
    api.put("/corpora/news/access", json={"audience": "public"})
    with app_context.database.write() as session:
        session.execute(sa.delete(Corpus))
    load_corpus(app_context, "news", build_verb_object("keep", "secret"))
    assert create_anonymous_client(application).get("/api/v1/corpora/news").status_code == 401


def test_authentication_takes_one_query(app_context, api, create_client):
    for name in ("letters", "news"):
        load_corpus(app_context, name, build_verb_object("make", "decision"))
        api.put(f"/corpora/{name}/access", json={"audience": "members"})
    ann, statements = create_client("reader"), []
    sa.event.listen(
        app_context.database.engine, "before_execute", lambda *call: statements.append(1)
    )
    assert ann.get("/me").json()["name"] == "reader"
    assert len(statements) == 1
    assert list_corpus_names(ann) == []
