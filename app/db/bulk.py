"""Bulk inserts and deletes, split into short transactions so that they do not block requests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from compression import zstd
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, groupby
from types import TracebackType
from typing import Any, Self

import sqlalchemy as sa
lazy import polars as pl

from app.db.base import Base
from app.db.database import Database

_RowsByTable = dict[type[Base], list[dict[str, Any]]]

_FLUSH_BYTES = 1 << 21
_ROW_OVERHEAD_BYTES = 1 << 11
_ROWS_PER_TRANSACTION = 16_000
_ROWS_PER_STATEMENT = 200


class BulkInserter:
    """Buffers rows, and inserts them in background threads in batches of a few megabytes.

    A field named `data` is stored as a Zstandard frame.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows: _RowsByTable = defaultdict(list)
        self._buffered_bytes = 0
        self._executor = ThreadPoolExecutor(2)
        self._pending_write: Future[None] | None = None

    def add_row(self, table: type[Base], /, **row: Any) -> None:
        """Buffer `row` for insertion into `table`, and flush the buffer if it is full."""
        self._rows[table].append(row)
        self._buffered_bytes += _ROW_OVERHEAD_BYTES + len(row.get("data", b""))
        if self._buffered_bytes >= _FLUSH_BYTES:
            self._flush_buffer()

    def _flush_buffer(self) -> None:
        compressed = self._executor.submit(_compress_data_fields, self._rows)
        self._rows, self._buffered_bytes = defaultdict(list), 0
        self._wait_for_write()
        self._pending_write = self._executor.submit(self._write_batch, compressed)

    def _wait_for_write(self) -> None:
        if self._pending_write:
            self._pending_write.result()

    def _write_batch(self, compressed: Future[_RowsByTable]) -> None:
        tables = compressed.result()
        with self._database.write() as session:
            for table, rows in tables.items():
                session.connection().execute(sa.insert(table), rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        exception_type: type[BaseException] | None,
        _: BaseException | None,
        __: TracebackType | None,
    ) -> None:
        with self._executor:
            if exception_type is None:
                self._flush_buffer()
                self._wait_for_write()


def _compress_data_fields(tables: _RowsByTable) -> _RowsByTable:
    """Compress the `data` field of each row in place, and return `tables`."""
    for row in chain.from_iterable(tables.values()):
        if "data" in row:
            row["data"] = zstd.compress(row["data"], level=1)
    return tables


def insert_frame(
    database: Database, table: Any, rows: pl.DataFrame, **constant_columns: int
) -> None:
    """Insert the frame `rows` into the model `table`, in transactions of about 10 ms.

    `constant_columns` gives further columns, which have the same value in every row.
    """
    rows = rows.with_columns(**constant_columns)
    for batch in rows.iter_slices(_ROWS_PER_TRANSACTION):
        # Encoded outside the transaction, which other writers may be waiting for.
        values = _group_rows(batch) if database.is_sqlite else batch.write_csv(include_header=False)
        with database.write() as session:
            insert_raw_rows(session.connection(), table.__tablename__, rows.columns, values)


def _group_rows(rows: pl.DataFrame) -> list[list[Any]]:
    """Return the values of `rows` in flat lists of `_ROWS_PER_STATEMENT` rows, or of one row."""
    cells = rows.to_numpy(order="c")
    # The driver caches every compiled statement, so only two statement sizes are used.
    grouped_count = len(cells) - len(cells) % _ROWS_PER_STATEMENT
    groups = cells[:grouped_count].reshape(-1, _ROWS_PER_STATEMENT * rows.width)
    return [*groups.tolist(), *cells[grouped_count:].tolist()]


def insert_raw_rows(
    connection: sa.Connection,
    table: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]] | str,
) -> None:
    """Insert `rows` through the driver: `executemany` on SQLite, COPY on Postgres.

    Each driver also accepts a faster form. On SQLite, an item of `rows` may concatenate the values
    of several rows, which one statement inserts. On Postgres, `rows` may be CSV text.
    """
    quote = connection.dialect.identifier_preparer.quote
    target = f"{quote(table)} ({', '.join(map(quote, columns))})"
    cursor: Any = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        row_placeholder = f"({', '.join('?' * len(columns))})"
        for value_count, parameters in groupby(rows, len):
            placeholders = ", ".join([row_placeholder] * (value_count // len(columns)))
            cursor.executemany(f"INSERT INTO {target} VALUES {placeholders}", parameters)
    elif isinstance(rows, str):
        with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows)
    else:
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def delete_by_key_prefix(database: Database, table: Any, key_prefix: int) -> None:
    """Delete the rows of `table` whose first primary key column equals `key_prefix`.

    Each transaction deletes one range of keys, so the keys are never all loaded.
    """
    prefix_column, *other_columns = table.__table__.primary_key
    conditions = [prefix_column == key_prefix]
    while True:
        with database.write() as session:
            connection = session.connection()
            batch_end_query = (
                sa.select(*other_columns)
                .where(*conditions)
                .order_by(*other_columns)
                .offset(_ROWS_PER_TRANSACTION // 2)
            )
            if (last_key := connection.execute(batch_end_query.limit(1)).first()) is None:
                connection.execute(sa.delete(table).where(*conditions))
                return
            connection.execute(
                sa.delete(table).where(*conditions, sa.tuple_(*other_columns) <= tuple(last_key))
            )
        # Without this lower bound, Postgres would rescan the dead rows in every batch.
        conditions[1:] = [sa.tuple_(*other_columns) > tuple(last_key)]


def delete_in_batches(
    database: Database, table: Any, *conditions: Any, batch_size: int = 0
) -> None:
    """Delete the rows of `table` (a model or a table) that match, `batch_size` per transaction.

    A `batch_size` of 0 means 16 for a table with a binary column, and 1,000 otherwise.
    """
    table = getattr(table, "__table__", table)
    key_columns = list(table.primary_key)
    has_blobs = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    batch_size = batch_size or (16 if has_blobs else 1000)
    with database.read() as session:
        matching_keys = session.execute(
            sa.select(*key_columns).where(*conditions).order_by(*key_columns)
        ).all()
    delete_by_key = sa.delete(table).where(
        *(column == sa.bindparam(f"key_{column.name}") for column in key_columns)
    )
    for start in range(0, len(matching_keys), batch_size):
        with database.write() as session:
            session.connection().execute(
                delete_by_key,
                [
                    {f"key_{name}": value for name, value in row._asdict().items()}
                    for row in matching_keys[start : start + batch_size]
                ],
            )


def delete_with_dependents(database: Database, table: Any, condition: Any) -> None:
    """Delete the matching rows and their ON DELETE CASCADE dependents, in short transactions."""
    for child in Base.metadata.tables.values():
        for foreign_key in child.foreign_keys:
            if (
                foreign_key.column.table is table
                and foreign_key.ondelete == "CASCADE"
                and child is not table
            ):
                parents = sa.select(foreign_key.column).where(condition)
                delete_with_dependents(database, child, foreign_key.parent.in_(parents))
    delete_in_batches(database, table, condition)
