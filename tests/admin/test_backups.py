import itertools
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from app.admin.accounts import one_time_links
from app.admin.accounts.user_admin import list_users
from app.admin.backups import create_backup, restore_backup
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.db.base import UtcDateTime
from app.db.database import SCHEMA_VERSION, Database, upgrade_schema
from app.db.schema import Base
from app.runtime.errors import ConflictError, InvalidInputError
from app.runtime.settings import Settings
from app.web.application import create_application
from tests.cookie_clients import create_anonymous_client, get_user_name
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import (
    add_user,
    create_api_client,
    create_postgres_database,
    sqlite_only,
)

TEXT = 'Drücken\t"שלום"\\N\n😀'
SAMPLE_VALUES = {
    UtcDateTime: datetime(2024, 2, 29, 1, 2, 3, tzinfo=UTC),
    sa.Text: TEXT,
    sa.JSON: {"b": [TEXT, None, 0.1], "a": "\0"},
    sa.LargeBinary: bytes(range(256)),
    sa.Boolean: True,
    sa.Float: 0.1 + 0.2,
    sa.BigInteger: 2**40,
    sa.Integer: 7,
}


def ignore_progress(_):
    pass


def build_sqlite_settings(home_directory):
    return Settings(home=home_directory, database_url=None)


def fill_every_table(database):
    """Insert one row of `SAMPLE_VALUES` into every table of `database`."""
    with database.write() as session:
        for table in Base.metadata.sorted_tables:
            row = {
                column.name: next(
                    value
                    for column_type, value in SAMPLE_VALUES.items()
                    if isinstance(column.type, column_type)
                )
                for column in table.columns
            }
            session.execute(table.insert().values(row))


def read_all_tables(settings):
    """Return the rows of every table except `heartbeats`, by table name."""
    database = Database(settings)
    with database.read() as session:
        rows_by_table = {
            table.name: session.execute(table.select()).all()
            for table in Base.metadata.sorted_tables
            if table.name != "heartbeats"
        }
    database.engine.dispose()
    return rows_by_table


def test_every_table_goes_from_sqlite_to_postgres_and_back(tmp_path):
    first, last = (
        build_sqlite_settings(tmp_path / "first"),
        build_sqlite_settings(tmp_path / "last"),
    )
    fill_every_table(AppContext(first).database)
    with create_postgres_database() as url:
        middle = Settings(home=tmp_path / "middle", database_url=url)
        for index, (source, target) in enumerate(itertools.pairwise([first, middle, last])):
            create_backup(source, tmp_path / f"100% ?#{index}", ignore_progress)
            restore_backup(target, tmp_path / f"100% ?#{index}", ignore_progress)
            assert read_all_tables(target) == read_all_tables(first)
    assert all(read_all_tables(last).values())


def test_a_restored_server_returns_the_same_results_and_accepts_writes(settings, tmp_path):
    source_context = AppContext(build_sqlite_settings(tmp_path / "old"))
    load_corpus(source_context, "news", build_verb_object("make", "decision", 3))
    api = create_api_client(create_application(source_context), source_context, "admin")
    create_backup(source_context.settings, tmp_path / "backup", ignore_progress)

    restored_context = AppContext(settings)
    setup_link = one_time_links.issue_setup_link(restored_context)
    restore_backup(settings, tmp_path / "backup", ignore_progress)
    client = create_anonymous_client(create_application(restored_context), headers=api.headers)
    path = "/corpora/news/collocates?node=decision"
    assert client.get(f"/api/v1{path}").json() == api.get(path).json()
    assert client.get(f"/links/{setup_link}").status_code == 401
    assert (
        get_user_name(
            create_api_client(create_application(restored_context), restored_context, "reader")
        )
        == "reader"
    )
    assert (
        load_corpus(restored_context, "news", build_verb_object("reach", "decision")).imported == 1
    )
    restored_context.database.engine.dispose()


def test_a_backup_is_a_consistent_snapshot_and_blocks_no_writer(app_context, tmp_path):
    add_user(app_context, "admin")
    names = (f"user {index}" for index in itertools.count())
    create_backup(
        app_context.settings,
        tmp_path / "backup",
        lambda _: add_user(app_context, "reader", next(names)),
    )
    restore_backup(build_sqlite_settings(tmp_path / "new"), tmp_path / "backup", ignore_progress)
    assert len(list_users(app_context, OPERATOR)) > 10
    assert [
        row.name for row in read_all_tables(build_sqlite_settings(tmp_path / "new"))["users"]
    ] == ["admin"]


def test_a_backup_of_the_first_schema_restores_into_the_newest(app_context, tmp_path):
    old_database = Database(build_sqlite_settings(tmp_path / "old"))
    with old_database.write() as session:
        upgrade_schema(session.connection(), "0001")
        session.execute(sa.text("INSERT INTO users VALUES (5, 'ann', 'admin', 'x', '2020-01-01')"))
    create_backup(build_sqlite_settings(tmp_path / "old"), tmp_path / "backup", ignore_progress)
    assert old_database.get_schema_version() == "0001"
    restore_backup(app_context.settings, tmp_path / "backup", ignore_progress)
    assert app_context.database.get_schema_version() == SCHEMA_VERSION
    assert [(user.id, user.state) for user in list_users(app_context, OPERATOR)] == [(5, "active")]


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(app_context, tmp_path):
    def raise_disk_full(table):
        if table == "secrets":
            raise OSError("No space left on device")

    source_context, backup_path = (
        AppContext(build_sqlite_settings(tmp_path / "old")),
        tmp_path / "saved" / "backup",
    )
    add_user(source_context, "admin")
    backup_path.parent.mkdir()
    with pytest.raises(OSError):
        create_backup(source_context.settings, backup_path, raise_disk_full)
    assert list(backup_path.parent.iterdir()) == []
    create_backup(source_context.settings, backup_path, ignore_progress)
    assert backup_path.stat().st_mode & 0o077 == 0
    with pytest.raises(ConflictError, match="exists already"):
        create_backup(source_context.settings, backup_path, ignore_progress)

    with pytest.raises(OSError):
        restore_backup(app_context.settings, backup_path, raise_disk_full)
    add_user(app_context, "reader")
    with pytest.raises(ConflictError, match="its table 'users' has rows"):
        restore_backup(app_context.settings, backup_path, ignore_progress)
    assert [user.name for user in list_users(app_context, OPERATOR)] == ["reader"]


@sqlite_only
def test_a_corrupt_or_empty_backup_is_rejected(app_context, tmp_path):
    backup_path, target_settings = tmp_path / "backup", build_sqlite_settings(tmp_path / "new")
    with pytest.raises(InvalidInputError, match="nothing to back up"):
        create_backup(target_settings, backup_path, ignore_progress)
    create_backup(app_context.settings, backup_path, ignore_progress)
    with closing(sqlite3.connect(backup_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    valid_content = backup_path.read_bytes()
    for data, cause in [
        (valid_content[:-4096], "damaged"),
        (valid_content[:-9] + bytes([valid_content[-9] ^ 1]) + valid_content[-8:], "damaged"),
        (b"", "not made by"),
    ]:
        backup_path.write_bytes(data)
        with pytest.raises(InvalidInputError, match=cause):
            restore_backup(target_settings, backup_path, ignore_progress)
