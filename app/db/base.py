"""The declarative base class, and the column types that all tables use."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, mapped_column


def get_utc_now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A timezone-aware UTC timestamp. SQLite would otherwise return a naive datetime."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


IntPrimaryKey = Annotated[int, mapped_column(primary_key=True)]
BigCount = Annotated[int, mapped_column(sa.BigInteger)]
CreatedAt = Annotated[datetime, mapped_column(default=get_utc_now)]


def declare_foreign_key(target: str, **options: Any) -> Any:
    """Return a column that references `target` (`table.column`) with ON DELETE CASCADE."""
    return mapped_column(sa.ForeignKey(target, ondelete="CASCADE"), **options)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: sa.Text,
        datetime: UtcDateTime,
        dict[str, Any]: sa.JSON,
        list[Any]: sa.JSON,
    }
