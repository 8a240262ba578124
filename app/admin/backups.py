"""Backup and restore. A backup is a SQLite file with a consistent snapshot of every table.

Two application-defined fields of the SQLite header mark the file as a complete backup and hold a
checksum of everything after the header.
"""

import os
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import sqlalchemy as sa

from app.db.accounts import LoginAttempt, Secret
from app.db.copying import copy_tables, read_table_schemas
from app.db.database import SCHEMA_VERSION, Database, read_schema_version, upgrade_schema
from app.db.jobs import UNFINISHED_STATES, Heartbeat, Job
from app.db.schema import Base
from app.runtime.errors import ConflictError, InvalidInputError
from app.runtime.settings import Settings

MessageCallback = Callable[[str], None]

_HEADER_BYTES, _CHECKSUM_FIELD, _MAGIC_FIELD = 100, slice(60, 64), slice(68, 72)
_MAGIC_BYTES = b"FRTH"
_TRANSIENT_TABLES = {table.__tablename__ for table in (LoginAttempt, Heartbeat, Secret)}
"""The tables in which a running but unused server may have rows."""


def create_backup(settings: Settings, file: Path, report: MessageCallback) -> None:
    """Write a snapshot of the database to `file`, which must not exist.

    The database is neither written nor migrated, so this can run before an upgrade's first start.
    """
    if file.exists():
        raise ConflictError(f"{file} exists already. Give the backup a new name.")
    if not file.parent.is_dir():
        raise InvalidInputError(f"There is no directory {file.parent}.")
    database = Database(settings)
    if database.get_schema_version() is None:
        raise InvalidInputError(
            f"There is nothing to back up in {database.url}. "
            "Check FIRTHIAN_HOME and FIRTHIAN_DATABASE_URL."
        )
    with (
        _translate_database_errors("The backup failed, and no file was made", database),
        tempfile.TemporaryDirectory(
            prefix=f"{file.name}.unfinished-", dir=file.parent
        ) as directory,
    ):
        temporary_path = Path(directory) / "backup"
        temporary_path.touch(0o600)
        with database.open_snapshot() as source, _connect_sqlite(temporary_path) as target:
            # No journal is needed: the file is deleted on failure, and synced once it is complete.
            target.exec_driver_sql("PRAGMA journal_mode=OFF")
            target.exec_driver_sql("PRAGMA synchronous=OFF")
            upgrade_schema(
                target, _validate_schema_version(read_schema_version(source), str(database.url))
            )
            copy_tables(source, target, report)
        _write_checksum(temporary_path)
        temporary_path.rename(file)


def restore_backup(settings: Settings, file: Path, report: MessageCallback) -> None:
    """Restore the backup `file` into an empty database, in one transaction."""
    _verify_checksum(file)
    database = Database(settings)
    with (
        _translate_database_errors("The restore failed, and changed nothing", database),
        _connect_sqlite(file, immutable="1") as source,
        database.write(lock_name="schema") as session,
    ):
        target, version = (
            session.connection(),
            _validate_schema_version(read_schema_version(source), str(file)),
        )
        _reset_schema(target, version, database)
        copy_tables(source, target, report)
        upgrade_schema(target, SCHEMA_VERSION)
        session.execute(sa.delete(Heartbeat))
        # Backups omit the workflow engine's state, so unfinished jobs restart under new keys.
        for job in session.scalars(sa.select(Job).where(Job.state.in_(UNFINISHED_STATES))):
            job.key = uuid4().hex


def _reset_schema(target: sa.Connection, version: str, database: Database) -> None:
    """Leave empty tables at schema `version`. Raises `ConflictError` if the database is in use."""
    tables = read_table_schemas(target)
    for table in tables:
        if table.name not in _TRANSIENT_TABLES and target.scalar(
            sa.select(sa.exists(table.select()))
        ):
            raise ConflictError(
                f"{database.url} is in use: its table {table.name!r} has rows. Restore into a new "
                "FIRTHIAN_HOME, or an empty database in FIRTHIAN_DATABASE_URL."
            )
    if (current_version := read_schema_version(target)) and _validate_schema_version(
        current_version, str(database.url)
    ) > version:
        upgrade_schema(target, SCHEMA_VERSION)
        Base.metadata.drop_all(target)
        target.execute(sa.text("DROP TABLE alembic_version"))
    upgrade_schema(target, version)
    for table in read_table_schemas(target):
        if table.name in _TRANSIENT_TABLES:
            target.execute(table.delete())


def _validate_schema_version(version: str | None, source_name: str) -> str:
    if version is None or version > SCHEMA_VERSION:
        raise InvalidInputError(f"{source_name} is from a newer Firthian. Upgrade this one.")
    return version


@contextmanager
def _connect_sqlite(file: Path, **options: str) -> Iterator[sa.Connection]:
    url = sa.URL.create("sqlite", database=file.absolute().as_uri(), query=options | {"uri": "1"})
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


@contextmanager
def _translate_database_errors(message_prefix: str, database: Database) -> Iterator[None]:
    """Re-raise driver errors as `InvalidInputError`, and dispose of the engine on exit."""
    driver_errors = (sqlite3.Error, database.engine.dialect.loaded_dbapi.Error)
    try:
        yield
    except (sa.exc.DBAPIError, *driver_errors) as error:
        raise InvalidInputError(f"{message_prefix}: {getattr(error, 'orig', error)}") from error
    finally:
        database.engine.dispose()


def _write_checksum(path: Path) -> None:
    """Write the magic bytes and the checksum into the header of `path`, and sync the file."""
    with path.open("r+b") as file:
        header = bytearray(file.read(_HEADER_BYTES))
        header[_CHECKSUM_FIELD], header[_MAGIC_FIELD] = _compute_checksum(file), _MAGIC_BYTES
        file.seek(0)
        file.write(header)
        file.flush()
        os.fsync(file.fileno())


def _verify_checksum(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if header[_MAGIC_FIELD] != _MAGIC_BYTES:
            raise InvalidInputError(f"{path} was not made by `firthian backup`.")
        if header[_CHECKSUM_FIELD] != _compute_checksum(file):
            raise InvalidInputError(f"{path} is damaged or cut short: its checksum is wrong.")


def _compute_checksum(file: BinaryIO) -> bytes:
    checksum = 0
    while data := file.read(1 << 20):
        checksum = zlib.crc32(data, checksum)
    return checksum.to_bytes(4)
