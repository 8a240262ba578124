import sqlalchemy as sa

from app.core.app_context import AppContext
from app.db.database import Database, upgrade_schema
from app.db.dictionaries import StoredEntry
from tests.corpus_builders import load_corpus
from tests.dictionaries.entry_helpers import BASE_CONLLU, DICTIONARY_PATH, assert_status


def list_headwords(client, **filters):
    return [
        item["headword"]
        for item in assert_status(client.get(f"{DICTIONARY_PATH}/entries", params=filters))["items"]
    ]


def test_entries_are_sorted_and_filtered_by_the_dictionary_s_alphabet(app_context, create_client):
    load_corpus(app_context, "news", BASE_CONLLU, language="tr")
    client = create_client("lexicographer", "ann")
    assert_status(client.post("/dictionaries", json={"name": "Learners", "corpus": "news"}), 201)
    headwords = ["cuma", "çay", "hız", "ılık", "Irmak", "ilik", "İzmir"]
    assert_status(
        client.post(f"{DICTIONARY_PATH}/headwords", json={"headwords": sorted(headwords)})
    )
    assert list_headwords(client) == headwords
    assert list_headwords(client, prefix="I") == ["ılık", "Irmak"]
    assert list_headwords(client, prefix="h") == ["hız"]


def test_the_upgrade_recomputes_stored_sort_keys(settings):
    database, metadata = Database(settings), sa.MetaData()
    with database.write() as session:
        upgrade_schema(session.connection(), "0011")
        metadata.reflect(session.connection())
        dictionaries, entries = metadata.tables["dictionaries"], metadata.tables["entries"]
        session.execute(
            dictionaries.insert().values(id=1, name="d", language="sv", created_at=sa.func.now())
        )
        row = {"dictionary_id": 1, "pos": "", "status": "new", "assignee": "", "parts": {}}
        row |= {"automatic": False, "collocations": 0, "version": 1, "passed_over": []}
        row["updated_at"] = sa.func.now()
        for headword, key in [("äta", b"ata"), ("zon", b"zon")]:
            session.execute(entries.insert().values(row | {"headword": headword, "sort_key": key}))
    database.engine.dispose()

    database = AppContext(settings).database
    with database.read() as session:
        query = sa.select(StoredEntry.headword).order_by(StoredEntry.sort_key)
        assert session.scalars(query).all() == ["zon", "äta"]
    database.engine.dispose()
