"""Copies every table between databases, SQLite or Postgres, at any schema version."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from app.db.bulk import insert_raw_rows

_ROWS_PER_READ = 5_000
_LARGE_ROWS_PER_READ = 8


def read_table_schemas(connection: sa.Connection) -> list[sa.Table]:
    """Return the database's tables except Alembic's, each after the tables that it references."""
    metadata = sa.MetaData()
    metadata.reflect(connection, only=lambda name, _: name != "alembic_version")
    return metadata.sorted_tables


def copy_tables(
    source: sa.Connection, target: sa.Connection, report_table: Callable[[str], None]
) -> None:
    """Copy the rows of `source` into the empty tables of the same names in `target`.

    `report_table` is called with each table's name. Postgres sequences are set to the highest id.
    """
    for table in read_table_schemas(target):
        report_table(table.name)
        insert_raw_rows(target, table.name, table.columns.keys(), _iter_table_rows(source, table))
        if (
            target.dialect.name == "postgresql"
            and (id_column := table.autoincrement_column) is not None
        ):
            sequence = sa.func.pg_get_serial_sequence(table.name, id_column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(id_column))))


def _iter_table_rows(source: sa.Connection, table: sa.Table) -> Iterator[sa.Row[Any]]:
    has_blobs = any(isinstance(column.type, sa.LargeBinary) for column in table.columns)
    columns = (_to_portable_column(column, source.dialect) for column in table.columns)
    # An index that is filled in key order is many times faster.
    query = sa.select(*columns).select_from(table).order_by(*table.primary_key)
    batch_size = _LARGE_ROWS_PER_READ if has_blobs else _ROWS_PER_READ
    with source.execute(query.execution_options(yield_per=batch_size)) as rows:
        yield from rows


def _to_portable_column(column: sa.Column[Any], dialect: sa.Dialect) -> sa.ColumnElement[Any]:
    """Return `column` in SQLite's storage format, which Postgres accepts too. JSON stays text."""
    value: sa.ColumnElement[Any] = column
    if isinstance(column.type, sa.JSON):
        value = sa.cast(column, sa.Text)
    elif isinstance(column.type, sa.DateTime) and dialect.name == "postgresql":
        value = sa.func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US")
    return sa.type_coerce(value, sa.types.NullType()).label(None)
