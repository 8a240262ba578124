"""Connections and transactions, with one interface for SQLite and Postgres."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.orm import Session
lazy from alembic import command, config

from app.runtime.errors import InvalidInputError
from app.runtime.settings import Settings, get_resource_directory

SCHEMA_VERSION = max(
    path.name[:4] for path in get_resource_directory("migrations").glob("versions/0*.py")
)
"""The latest migration's number, read from file names so that commands need not load Alembic."""

_SECURE_DELETE_VERSION = "0014"
"""A SQLite file from before this migration may hold deleted text in its free pages."""
_CHECKPOINT_ATTEMPTS = 100


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.url = _resolve_database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            self.url,
            pool_size=10,
            max_overflow=40,
            pool_pre_ping=not self.is_sqlite,
            connect_args={} if self.is_sqlite else {"connect_timeout": 10},
            # Errors reach the log, and parameters may be password hashes or users' text.
            hide_parameters=True,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite_connection)
            self._writer_lock = FileLock(f"{self.url.database}.lock", poll_interval=0.001)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Yield a session for reading. Loaded objects stay usable after it closes."""
        with Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self, lock_name: str | None = None) -> Iterator[Session]:
        """Yield a session in a write transaction. Bulk work must keep each one to about 10 ms.

        Transactions with the same `lock_name` are serialised, across machines too.

        SQLite allows one writer and does not queue the others, so a busy import could starve them.
        A writer therefore holds a file lock while it waits for BEGIN IMMEDIATE, and the import has
        to acquire that lock before its next transaction.
        """
        with self.read() as session, session.begin():
            if self.is_sqlite:
                with self._writer_lock:
                    session.execute(sa.text("BEGIN IMMEDIATE"))
            elif lock_name:
                lock_key = sa.literal(zlib.crc32(lock_name.encode()), sa.BigInteger)
                session.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_key)))
            yield session

    @contextmanager
    def open_snapshot(self) -> Iterator[sa.Connection]:
        """Yield a connection that reads one consistent snapshot, without blocking writers."""
        with self.engine.connect() as connection:
            begin_statement = (
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            connection.execute(sa.text(begin_statement))
            yield connection

    def truncate_log(self) -> None:
        """Empty SQLite's write-ahead log, which holds old copies of deleted rows.

        A checkpoint blocks writers while it waits for readers, so it is retried without waiting.
        If a long read outlasts the retries, later writes overwrite the log.
        """
        if not self.is_sqlite:
            return
        with closing(sqlite3.connect(str(self.url.database), timeout=0)) as connection:
            for _ in range(_CHECKPOINT_ATTEMPTS):
                with suppress(sqlite3.OperationalError):
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return
                time.sleep(0.1)

    def check_connection(self) -> None:
        """Run a trivial query, which raises if the database is unreachable."""
        with self.engine.connect() as connection:
            connection.execute(sa.select(1))

    def get_schema_version(self) -> str | None:
        """Return the applied migration's number, or None if no migration has been applied.

        Raises `InvalidInputError` if the database cannot be opened.
        """
        try:
            with self.engine.connect() as connection:
                return read_schema_version(connection)
        except sa.exc.DBAPIError as error:
            raise InvalidInputError(f"Cannot open the database {self.url}: {error.orig}") from error

    def migrate_schema(self) -> None:
        """Upgrade to `SCHEMA_VERSION`. Raises `InvalidInputError` if the schema is newer."""
        version = self.get_schema_version()
        if version is not None and version > SCHEMA_VERSION:
            raise InvalidInputError(
                f"The database {self.url} is from a newer Firthian. Upgrade this one."
            )
        if version != SCHEMA_VERSION:
            with self.write(lock_name="schema") as session:
                upgrade_schema(session.connection(), SCHEMA_VERSION)
            if self.is_sqlite and version and version < _SECURE_DELETE_VERSION:
                self._run_vacuum()

    def _run_vacuum(self) -> None:
        try:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")
        except sa.exc.OperationalError as error:
            raise InvalidInputError(
                f"{self.url.database} is upgraded, but VACUUM failed: {error.orig}. Its free pages "
                "may hold deleted text until you run VACUUM on it. Start Firthian again."
            ) from error
        self.truncate_log()


def read_schema_version(connection: sa.Connection) -> str | None:
    """Return the version in `alembic_version`, or None if that table does not exist."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def upgrade_schema(connection: sa.Connection, version: str) -> None:
    """Run the Alembic migrations up to `version` on `connection`."""

    alembic_config = config.Config(attributes={"connection": connection})
    alembic_config.set_main_option(
        "script_location", str(get_resource_directory("migrations")).replace("%", "%%")
    )
    command.upgrade(alembic_config, version)


def _resolve_database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.home.absolute() / "firthian.sqlite"))
    try:
        configured_url = sa.make_url(settings.database_url)
    except sa.exc.ArgumentError, ValueError:
        configured_url = sa.URL.create("unknown")
    if configured_url.get_backend_name() in ("postgres", "postgresql"):
        return configured_url.set(drivername="postgresql+psycopg")
    if configured_url.get_backend_name() == "sqlite" and configured_url.database not in (
        None,
        "",
        ":memory:",
    ):
        return sa.URL.create("sqlite", database=str(Path(str(configured_url.database)).absolute()))
    raise InvalidInputError(
        "FIRTHIAN_DATABASE_URL must look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file."
    )


def _configure_sqlite_connection(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=60000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # Deleted text is overwritten with zeros, and so does not survive in free pages.
    connection.execute("PRAGMA secure_delete=ON")
