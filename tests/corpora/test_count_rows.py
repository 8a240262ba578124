"""The SQL view `cooccurrences`, which users query directly."""

import re
from pathlib import Path

import sqlalchemy as sa

from app.admin.backups import create_backup, restore_backup
from app.corpora.cooccurrences import delete_counts
from app.db.cooccurrences import CountedLabel, CountedPair, CountedTerm
from app.db.corpora import Corpus
from app.db.database import Database, upgrade_schema
from app.runtime.settings import Settings
from tests.corpora.counts import count_rows, read_stored_counts
from tests.corpus_builders import build_verb_object, load_corpus

OLD_ROWS = [
    ("object", "Essen", "NOUN", None, None, "essen", "VERB", 3, 4, 5, 2**33),
    ("object", "essen", "NOUN", None, None, "essen", "VERB", 1, 1, 5, 2**33),
    ("pp_verb", "Haus", "NOUN", "in", True, "wohnen", "VERB", 2, 2, 3, 9),
    ("pp_verb", "Haus", "NOUN", "in", False, "wohnen", "VERB", 1, 1, 3, 9),
    ("pp_verb", "Haus", "PROPN", "zu", False, "Essen", "NOUN", 1, 1, 1, 9),
]


def test_the_documented_sql_query_returns_the_counts(app_context):
    load_corpus(
        app_context,
        "news",
        build_verb_object("make", "decision") * 2 + build_verb_object("take", "decision"),
    )
    load_corpus(app_context, "other", build_verb_object("reach", "decision"))
    query = re.search(r"```sql(.*?)```", Path("docs/api.md").read_text(), re.DOTALL)[1]
    with app_context.database.read() as session:
        assert session.execute(sa.text(query)).all() == [("make", 2, 3, 2, 3), ("take", 1, 3, 1, 3)]


def test_lemmas_with_special_characters_are_stored_verbatim(app_context):
    lemmas = ['"', "a,b", "\\.", "\\N", "NULL", "7", "'"]
    load_corpus(app_context, "c", "".join(build_verb_object("make", lemma) for lemma in lemmas))
    assert sorted(row[1] for row in read_stored_counts(app_context, "c")) == sorted(lemmas)


def test_denormalized_count_rows_survive_the_migration(app_context, tmp_path):
    settings = Settings(home=tmp_path / "old", database_url=None)
    with Database(settings).write() as session:
        upgrade_schema(connection := session.connection(), "0008")
        for id, rows in enumerate((OLD_ROWS, OLD_ROWS[1:3]), 1):
            connection.exec_driver_sql(
                "INSERT INTO corpora (id, name, language, defaults, revision_id, created_at) "
                f"VALUES ({id}, 'c{id}', 'de', '{{}}', {id}, '2027-01-01')"
            )
            connection.exec_driver_sql(
                "INSERT INTO revisions (id, key, corpus_id, blocks, tokens, sentences, documents, "
                f"parsed, created_at) VALUES ({id}, 'k{id}', {id}, '[]', 1, 1, 1, 1, '2027-01-01')"
            )
            connection.exec_driver_sql(
                f"INSERT INTO cooccurrences VALUES ({', '.join('?' * 13)})",
                [(id, row_index, *row) for row_index, row in enumerate(rows)],
            )
    create_backup(settings, tmp_path / "backup", lambda _: None)
    restore_backup(app_context.settings, tmp_path / "backup", lambda _: None)
    assert read_stored_counts(app_context, "c1") == sorted(OLD_ROWS, key=repr)
    assert read_stored_counts(app_context, "c2") == sorted(OLD_ROWS[1:3], key=repr)


def test_batched_deletion_removes_exactly_one_revision(app_context, monkeypatch):
    monkeypatch.setattr("app.db.bulk._ROWS_PER_TRANSACTION", 4)
    text = "".join(
        build_verb_object(f"v{verb}", f"n{noun}") for verb in range(5) for noun in range(3)
    )
    for name in ("a", "b"):
        load_corpus(app_context, name, text)
    expected = read_stored_counts(app_context, "b")
    with app_context.database.read() as session:
        revision_id = session.scalar(sa.select(Corpus.revision_id).filter_by(name="a"))
    delete_counts(app_context, revision_id)
    assert count_rows(app_context, CountedPair, CountedTerm, CountedLabel) == [15, 8, 1]
    assert read_stored_counts(app_context, "b") == expected
