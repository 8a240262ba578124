"""The documents' metadata, as one attribute for each field, with a code for each document."""

import operator
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.attributes import Attribute, InMemoryStrings
from app.index.dates import ParsedDates, get_day_range, parse_dates
from app.index.folding import Folding
from app.runtime.errors import InvalidInputError

DOCUMENT_NAME_KEY = "NAME"
"""The key for a document's name. It becomes the field `name`, unless the document has one."""
PERIODS = ("month", "year", "decade")

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_SERIAL_DATE_NAME = re.compile(r"(?<!candi)(?<!man)date(?![a-z])|datum|fecha|published|created")
_DATE_NAME = re.compile("date|year|datum|jahr|ann[ée]e|fecha|año")
_SAMPLE_SIZE = 1000
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BIOGRAPHICAL_DATE_NAME = re.compile("birth|death|born|died")


def normalize_field_name(name: str) -> str:
    """Return `name` as it is written in queries: in lower case, with `_` for invalid characters."""
    return re.sub(r"[^\w.-]+|^[.-]+", "_", name.lower()) or "_"


class MetadataField(Attribute):
    name = ""

    @cached_property
    def numbers(self) -> pl.Series:
        """Each value as a number, or null."""
        return self.series.cast(pl.Float64, strict=False)

    @cached_property
    def _parsed_dates(self) -> ParsedDates:
        # Only the field's name tells a serial date from any other number.
        return parse_dates(self.series, serials=bool(_SERIAL_DATE_NAME.search(self.name)))

    @property
    def dates(self) -> pl.DataFrame:
        """Each value's `year`, `month` and `day`, or null."""
        return self._parsed_dates.parts

    @property
    def date_error(self) -> str | None:
        """A message on why some dates cannot be fully parsed and how to fix them, or None."""
        if not (_DATE_NAME.search(self.name) or self.is_date):
            return None
        cause = self._parsed_dates.year_error or self._parsed_dates.order_error
        return cause and self._format_date_error(cause)

    def compare_values(self, operator_symbol: str, limit: str) -> Array:
        """Return a mask of values `<`, `<=`, `>` or `>=` `limit`, as dates, numbers or text.

        Raises `InvalidInputError` if an ambiguous date would decide the result.
        """
        mask = self._compare_dates(operator_symbol, limit)
        compare = _OPERATORS[operator_symbol]
        if _NUMBER.fullmatch(limit):
            by_number = compare(self.numbers, float(limit))
            # A year before 1000 is a number, and no date.
            is_year = len(limit) <= 4
            mask = by_number if mask is None else mask.fill_null(by_number & is_year)
        elif mask is None:
            mask = compare(self.series.str.head(len(limit)), limit) & (self.series != "")
        return mask.fill_null(False).to_numpy()

    def _compare_dates(self, operator_symbol: str, limit: str) -> pl.Series | None:
        """Return a mask of dates whose days all satisfy the comparison, or None for non-dates."""
        is_number, parsed = bool(_NUMBER.fullmatch(limit)), self._parsed_dates
        if is_number and self.is_number and not self.is_date:
            return None
        bound = parse_dates(pl.Series([limit]), default_order=parsed.order)
        year, month, day = bound.parts.row(0)
        if is_number and len(limit) < 4:
            return _OPERATORS[operator_symbol](parsed.parts["year"], float(limit))  # type: ignore[no-any-return]
        if is_number and self.is_number and (year is None or "." in limit):
            return None
        has_unread_number = len(re.findall("[0-9]+", re.split("[T ]..?:", limit)[0])) > sum(
            part is not None for part in (year, month, day)
        )
        if year is None or has_unread_number:
            if not self.is_date:
                return None
            cause = bound.order_error or bound.year_error or f"{limit!r} is not a date"
            raise InvalidInputError(
                f"Cannot compare {self.name}: {cause}. Write a date such as 2001-11-25."
            )
        if self.is_number and not self.is_date:
            parsed = parse_dates(self.series, serials=True)
        if column_error := parsed.year_error or (month and parsed.order_error):
            raise InvalidInputError(self._format_date_error(column_error))
        if parsed.parts["year"].is_null().all():
            return None
        (firsts, lasts), (first, last) = get_day_range(parsed.parts), get_day_range(bound.parts)
        days, limits = (
            lasts if "<" in operator_symbol else firsts,
            last if operator_symbol in ("<=", ">") else first,
        )
        return _OPERATORS[operator_symbol](days, limits[0])  # type: ignore[no-any-return]

    def _format_date_error(self, cause: str) -> str:
        return (
            f"The dates in {self.name} are ambiguous: {cause}. "
            "Upload a metadata table that gives them as YYYY-MM-DD."
        )

    @cached_property
    def sort_ranks(self) -> Array:
        """Each value's 0-based rank: by date, by number, or else alphabetically."""
        keys = pl.DataFrame({"number": self.numbers, "text": self.alphabetical_ranks})
        keys = self.dates.hstack(keys) if self.is_date else keys
        order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True)).to_series()
        return order.arg_sort().to_numpy()

    @cached_property
    def is_date(self) -> bool:
        # A sample rules out fields such as titles, whose many values are slow to parse.
        if len(self) > _SAMPLE_SIZE:
            sample = self.series.gather(self.codes)
            sample = sample.filter(sample != "").sample(_SAMPLE_SIZE, seed=0)
            if parse_dates(sample, serials=True).parts["year"].count() < _SAMPLE_SIZE / 2:
                return False
        return self._is_mostly_parsed(self.dates["year"])

    @property
    def is_number(self) -> bool:
        return self._is_mostly_parsed(self.numbers)

    def format_periods(self, period: str) -> pl.Series:
        """Return each value's month (1999-03), year or decade (1990s), or "" if it has none."""
        year = pl.col("year")
        text = {
            "month": pl.format("{}-{}", year, pl.col("month").cast(pl.String).str.zfill(2)),
            "year": year.cast(pl.String),
            "decade": pl.format("{}s", year // 10 * 10),
        }[period]
        return self.dates.select(text.fill_null("")).to_series()

    def _is_mostly_parsed(self, parsed: pl.Series) -> bool:
        """Return whether `parsed` is non-null for over 80% of the documents that have a value."""
        nonempty_count = self.frequencies[(self.series != "").to_numpy()].sum()
        return bool(self.frequencies[parsed.is_not_null().to_numpy()].sum() > 0.8 * nonempty_count)


class DocumentMetadata:
    def __init__(
        self, documents: Sequence[Mapping[str, str]], folding: Folding = Attribute.folding
    ) -> None:
        """Index `documents`, given in corpus order. A missing field's value is the empty string."""
        columns: dict[str, list[str]] = {}
        original_names = dict.fromkeys(name for document in documents for name in document)
        names = {name: normalize_field_name(name) for name in original_names}
        self.names = [name for name in original_names if name != DOCUMENT_NAME_KEY]
        """The fields as the documents spell them."""
        for name in names.values():
            columns[name] = [""] * len(documents)
        for document_index, document in enumerate(documents):
            for name, value in document.items():
                columns[names[name]][document_index] = unicodedata.normalize("NFC", value)
        self.fields: dict[str, MetadataField] = {}
        for name, values in columns.items():
            codes_by_value: dict[str, int] = {}
            codes = [codes_by_value.setdefault(value, len(codes_by_value)) for value in values]
            self.fields[name] = MetadataField(
                np.array(codes, np.int32), InMemoryStrings(codes_by_value)
            )
            self.fields[name].name, self.fields[name].folding = name, folding

    @cached_property
    def date_fields(self) -> list[str]:
        """The names of the date fields, the most likely publication date first."""
        names = [name for name, field in self.fields.items() if field.is_date]
        return sorted(
            names,
            key=lambda name: (
                bool(_BIOGRAPHICAL_DATE_NAME.search(name)),
                not _DATE_NAME.search(name),
            ),
        )
