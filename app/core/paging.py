"""The `limit` and `offset` of a paged request, applied to sequences and SQL statements."""

lazy import sqlalchemy as sa

from app.core.results import Limit, Natural, QueryModel


class PageQuery(QueryModel):
    """Selects `limit` rows from `offset`, or all the rest if `limit` is 0.

    A subclass redeclares `limit` to change its default.
    """

    limit: Limit = 50
    offset: Natural = 0

    @property
    def stop(self) -> int:
        """The number of leading rows that hold the page, or 0 for all, as `select_n_best` takes."""
        return self.limit and self.offset + self.limit

    @property
    def page_slice(self) -> slice:
        """The page's index into a list, an array or a data frame."""
        return slice(self.offset, self.stop or None)

    def paginate[Statement: sa.GenerativeSelect](self, statement: Statement) -> Statement:
        """Return the ordered `statement`, restricted to the page."""
        return statement.offset(self.offset).limit(self.limit or None)
