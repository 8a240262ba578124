"""A removed document leaves no text in the database, the index or a backup."""

import io
import sqlite3
import zipfile
from compression import zstd
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy as sa

from app.admin.backups import create_backup
from app.core.app_context import AppContext
from app.corpora import publishing
from app.db.corpora import Corpus, StoredBlock, StoredDocument
from app.db.database import Database, upgrade_schema
from app.db.imports import PendingChunk, UploadChunk
from app.formats import annotated
from tests.corpora.counts import compute_index_counts, fetch_object_counts, read_stored_counts
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only

SECRET = "zyzzyva"
TEXT = (
    "# newdoc id = first\n"
    + build_verb_object("make", "decision", 3)
    + f"# newdoc id = letter\n# meta::author = {SECRET}\n"
    + build_verb_object(SECRET, "decision", 7)
    + "# newdoc id = last\n"
    + build_verb_object("reach", "decision", 2)
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """The removed document starts and ends inside blocks, and fills others."""
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", 400)


def remove_document(app_context, api, name):
    [document] = api.get("/corpora/c/documents", params={"search": name}).json()["items"]
    assert api.delete(f"/corpora/c/documents/{document['id']}").status_code == 202
    run_jobs(app_context)


def find_tables_with_secret(engine):
    """Return the names of the tables that contain `SECRET`, after decompression."""
    table_names, metadata = set(), sa.MetaData()
    with engine.connect() as connection:
        metadata.reflect(connection)
        for table in metadata.tables.values():
            for value in (value for row in connection.execute(table.select()) for value in row):
                if isinstance(value, bytes) and value.startswith(b"PAR1"):
                    value = pl.read_parquet(value).write_csv()
                elif table.name in (UploadChunk.__tablename__, PendingChunk.__tablename__):
                    value = zstd.decompress(value) if isinstance(value, bytes) else value
                if SECRET in str(value):
                    table_names.add(table.name)
    return table_names


def find_files(directory, content):
    """Return the names of the files under `directory` that contain the bytes `content`."""
    return [
        path.name
        for path in directory.rglob("*")
        if path.is_file() and content in path.read_bytes()
    ]


def test_removal_erases_the_text_everywhere(app_context, api, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("copy.conllu", TEXT)
        file.writestr("other.conllu", build_verb_object("take", "decision"))
    load_corpus(app_context, "c", TEXT)
    load_corpus(app_context, "c", {"more.zip": archive.getvalue()})
    assert fetch_object_counts(api)[SECRET] == 7
    assert find_tables_with_secret(app_context.database.engine) >= {
        "blocks",
        "documents",
        "upload_chunks",
    }
    with app_context.database.read() as session:
        uploads = session.scalars(sa.select(UploadChunk.data)).all()

    remove_document(app_context, api, "letter")
    assert find_tables_with_secret(app_context.database.engine) == set()
    for content in (SECRET.encode(), *(data[20:60] for data in uploads)):
        assert find_files(app_context.settings.home, content) == []
    create_backup(app_context.settings, tmp_path / "backup", lambda table: None)
    backup = sa.create_engine(f"sqlite:///{tmp_path}/backup", poolclass=sa.NullPool)
    assert find_tables_with_secret(backup) == set()

    # The index is rebuilt from the overwritten blocks.
    api.post("/corpora/c/corrections", json={"lemma": "take", "corrected": "make"})
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"make": 4, "reach": 2}
    assert api.get("/corpora/c").json()["tokens"] == 30
    assert read_stored_counts(app_context, "c") == compute_index_counts(app_context, "c")


def test_a_removed_document_is_restored_from_its_file(app_context, api):
    load_corpus(app_context, "c", {"text.conllu": TEXT, "metadata.csv": "file,genre\ntext,news\n"})
    for name in ("letter", "first", "letter"):
        remove_document(app_context, api, name)
        assert load_corpus(app_context, "c", TEXT).imported == 1
        assert fetch_object_counts(api) == {"make": 3, SECRET: 7, "reach": 2}
    documents = api.get("/corpora/c/documents").json()["items"]
    assert [(item["name"], item["metadata"]["genre"]) for item in documents] == [
        ("last", "news"),
        ("first", "news"),
        ("letter", "news"),
    ]
    assert [file.state for file in load_corpus(app_context, "c", TEXT).skipped] == ["duplicate"]
    remove_document(app_context, api, "letter")
    assert find_tables_with_secret(app_context.database.engine) == set()


@sqlite_only
def test_removal_deletes_a_cancelled_import_of_the_same_file(app_context, api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "MAX_TOKENS", 1)
        assert load_corpus(app_context, "c", TEXT).state == "failed"
    load_corpus(app_context, "c", TEXT)
    remove_document(app_context, api, "letter")
    assert find_tables_with_secret(app_context.database.engine) == set()


def copy_to_old_schema(source, settings):
    """Fill a database of schema 0011 with the rows of `source`."""
    target, old = Database(settings), sa.MetaData()
    with target.write() as session, source.read() as source_session:
        upgrade_schema(session.connection(), "0011")
        old.reflect(session.connection(), only=lambda name, _: name != "alembic_version")
        for table in old.sorted_tables:
            if rows := source_session.execute(table.select()).mappings().all():
                session.execute(table.insert(), rows)
        if not target.is_sqlite:
            session.execute(sa.text("SELECT setval('jobs_id_seq', 100)"))
    return target


def test_the_upgrade_erases_earlier_removals_and_reverts_a_failed_pipeline(settings, tmp_path):
    source = AppContext(settings.model_copy(update={"home": tmp_path / "a", "database_url": None}))
    load_corpus(source, "c", TEXT)
    load_corpus(source, "c", {"a.txt": "We made a decision."}, pipeline="en_core_web_xx")
    with source.database.write() as session:
        session.execute(sa.update(StoredDocument).filter_by(name="letter").values(removed=True))
        session.execute(sa.update(Corpus).values(pipeline="en_core_web_xx"))
        session.execute(sa.text("UPDATE jobs SET state = 'done'"))
    old = copy_to_old_schema(source.database, settings)
    old.engine.dispose()
    if old.is_sqlite:
        with closing(sqlite3.connect(old.url.database)) as connection:
            connection.executescript(
                "PRAGMA secure_delete=OFF; CREATE TABLE deleted AS "
                f"SELECT '{SECRET * 50_000}'; DROP TABLE deleted"
            )

    app_context = AppContext(settings)
    run_jobs(app_context)
    assert find_tables_with_secret(app_context.database.engine) == set()
    assert find_files(settings.home, SECRET.encode()) == []
    with app_context.database.read() as session:
        assert session.scalar(sa.select(Corpus.pipeline)) is None
        assert session.scalar(sa.select(sa.func.sum(StoredBlock.tokens))) == 60
    app_context.database.engine.dispose()
