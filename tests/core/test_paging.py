"""A page has the same rows in a list, an array, a data frame, an n-best list and SQL."""

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from app.core.paging import PageQuery
from app.stats.ranking import select_n_best


@pytest.mark.parametrize(
    ("offset", "limit", "expected"),
    [
        (0, 0, [0, 1, 2, 3]),
        (1, 0, [1, 2, 3]),
        (1, 2, [1, 2]),
        (3, 2, [3]),
        (4, 0, []),
        (9, 2, []),
        (2**31 - 1, 2**31 - 1, []),
        (3, 2**31 - 1, [3]),
    ],
)
def test_every_container_gives_the_same_page(offset, limit, expected):
    query, rows = PageQuery(offset=offset, limit=limit), [0, 1, 2, 3]
    assert rows[query.page_slice] == expected
    assert np.array(rows)[query.page_slice].tolist() == expected
    assert pl.DataFrame({"row": rows})[query.page_slice]["row"].to_list() == expected
    assert select_n_best(-np.array(rows, float), query.stop)[query.page_slice].tolist() == expected
    statement = sa.union_all(*(sa.select(sa.literal(row).label("row")) for row in rows))
    engine = sa.create_engine("sqlite://", poolclass=sa.NullPool)
    with engine.connect() as connection:
        assert connection.scalars(query.paginate(statement.order_by("row"))).all() == expected
