"""Parses a metadata column as dates. The column as a whole decides the order of day and month."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl
lazy from babel.dates import get_month_names

type DateOrder = Literal["day_first", "month_first"]

_YEAR = r"(?<year>1[0-9]{3}|20[0-9]{2})"
_MONTH, _DAY = r"(?<month>0?[1-9]|1[0-2])", r"(?<day>[0-9]{1,2})"
_TIME = (
    r"(?:t|[ ,]+(?:at |um |à )?)[0-9]{1,2}:[0-9]{2}[0-9:.]*"
    r"(?: ?[ap]\.?m\.?)?(?: ?(?:z|utc|uhr|[a-z]{1,3}t)\b)?(?: ?[-+][0-9]{2}:?[0-9]{0,2})?"
)
_YEAR_FIRST = (
    rf"^{_YEAR}(?:[-/.年년] ?{_MONTH}(?:[-/.月월] ?{_DAY})?(?:[-/.t 月월日일].*)?|[.年년])?$"
)
_COMPACT = rf"^{_YEAR}(?<month>0[1-9]|1[0-2])(?<day>[0-3][0-9])(?:t?[0-9]{{4,6}}z?)?$"
_MONTH_YEAR = rf"^{_MONTH}[-/.]{_YEAR}$"
_YEAR_LAST = (
    r"^(?:\p{L}+[.,]* )?(?<first>[0-9]{1,2})(?<separator>[-/. ]) ?(?<second>[0-9]{1,2})[-/. ] ?"
    rf"{_YEAR}(?:[. ].*)?$"
)
_WORD = r"[\p{L}\p{M}]+"
_WORDS = rf"^(?:[\p{{L}}\p{{M}}., ]+ )?[0-9./ -]*(?:{_WORD}[0-9.,/ -]*){{1,5}}$"
_SHORT_YEAR = (
    r"^(?:[0-3]?[0-9][-/.][0-3]?[0-9][-/.]|[0-3]?[0-9][-/. ]+\p{L}+[-/., ]+"
    r"|\p{L}+(?:-|\.? [0-3]?[0-9],? ))[0-9]{2}$"
)
_LOCALES = tuple(
    """
    en de de_AT fr es it nl pt ca ro sv da nb is fi et lv lt pl cs sk sl hr sr hu bg ru uk el tr ga
    cy id he ar hi
    """.split()
)
_PARTS = {"year": pl.Int32, "month": pl.Int32, "day": pl.Int32}
_SERIAL_EPOCH = pl.date(1899, 12, 30)
_SERIAL_RANGE = (2100, 73050)
"""Serial numbers up to the year 2099. Smaller numbers are years."""


@dataclass(frozen=True)
class ParsedDates:
    parts: pl.DataFrame
    """`year`, `month` and `day` for each value; null where absent or ambiguous."""
    order: DateOrder | None
    """The order of the values such as 25/11/2001, if they all agree."""
    order_error: str | None
    """Why some values have a year but no month."""
    year_error: str | None
    """Why some values that look like dates have no year."""


def parse_dates(
    values: pl.Series, *, serials: bool = False, default_order: DateOrder | None = None
) -> ParsedDates:
    """Parse `values` into year, month and day, using `default_order` if the order is ambiguous.

    With `serials`, numbers are spreadsheet serial dates in the 1900 date system.
    """
    # Most fields are titles or names, which this rules out at little cost.
    is_possible = (values.str.len_chars() < 60) & values.str.contains("[0-9]{2}")
    texts = values.set(~is_possible, None).str.to_lowercase().str.replace(_TIME, "")
    texts = texts.str.replace_all(r"\s+", " ").str.strip_chars()
    year_last, order, order_error = _parse_year_last(texts, default_order)
    parses = [
        *(_extract_parts(texts, pattern) for pattern in (_YEAR_FIRST, _COMPACT, _MONTH_YEAR)),
        year_last,
        _parse_month_names(texts),
        *([_parse_serials(texts)] if serials else []),
    ]
    parts = pl.select(
        pl.coalesce(
            pl.when(parse["year"].is_not_null()).then(parse.to_struct()) for parse in parses
        ).struct.unnest()
    )
    is_valid = pl.format("{}-{}-{}", *_PARTS).str.to_date("%Y-%m-%d", strict=False).is_not_null()
    parts = parts.with_columns(day=pl.when(is_valid).then("day"))
    return ParsedDates(parts, order, order_error, _explain_short_years(texts))


def get_day_range(parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Return the first and last day of each partial date in `parts`, as integers YYYYMMDD."""
    year, month, day = parts["year"] * 10_000, parts["month"], parts["day"]
    last_days = parts.select(pl.date("year", pl.col("month").fill_null(12), 1).dt.days_in_month())
    return (
        year + month.fill_null(1) * 100 + day.fill_null(1),
        year + month.fill_null(12) * 100 + day.fill_null(last_days.to_series()),
    )


def _extract_parts(texts: pl.Series, pattern: str) -> pl.DataFrame:
    groups = texts.str.extract_groups(pattern).struct.unnest()
    return groups.select(
        (pl.col(name) if name in groups else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in _PARTS.items()
    )


def _parse_year_last(
    texts: pl.Series, default_order: DateOrder | None
) -> tuple[pl.DataFrame, DateOrder | None, str | None]:
    """Parse dates such as 25/11/2001. Return their parts, the order and any ambiguity message.

    A number above 12 determines the order. Without one, dotted dates are read day first, and the
    others in `default_order`.
    """
    first, second, is_dotted = pl.col("first"), pl.col("second"), pl.col("separator") == "."
    groups = texts.str.extract_groups(_YEAR_LAST).struct.unnest().with_columns(text=texts)
    groups = groups.cast({"first": pl.Int32, "second": pl.Int32, "year": pl.Int32})
    day_first = first.is_between(13, 31) & second.is_between(1, 12)
    month_first = second.is_between(13, 31) & first.is_between(1, 12)
    has_day_first, has_month_first = (
        day_first.any().over(is_dotted),
        month_first.any().over(is_dotted),
    )
    default = pl.lit(default_order and default_order == "day_first", pl.Boolean)
    groups = groups.with_columns(
        is_day_first=pl.when(day_first | month_first)
        .then(day_first)
        .when(has_day_first != has_month_first)
        .then(has_day_first)
        .when(~has_day_first)
        .then(pl.when(is_dotted).then(True).otherwise(default))
    )
    is_day_first = pl.col("is_day_first").fill_null(pl.when(first == second).then(True))
    month = pl.when(is_day_first).then(second).when(~is_day_first).then(first)
    parts = groups.select(
        "year",
        month=pl.when(month.is_between(1, 12)).then(month),
        day=pl.when(month.is_between(1, 12)).then(first + second - month),
    )
    orders = groups["is_day_first"].drop_nulls().unique().to_list()
    order: DateOrder | None = None
    if len(orders) == 1:
        order = "day_first" if orders[0] else "month_first"
    ambiguous = groups.filter(is_day_first.is_null(), first <= 12, second <= 12)["text"]
    if ambiguous.is_empty():
        return parts, order, None
    examples = [groups.filter(condition)["text"].first() for condition in (day_first, month_first)]
    cause = "no value has a day above 12 to settle it"
    if all(examples):
        cause = f"the field has both {examples[0]!r} and {examples[1]!r}"
    return parts, order, f"{ambiguous[0]!r} may be day first or month first, and {cause}"


def _parse_month_names(texts: pl.Series) -> pl.DataFrame:
    """Parse values like 25 Nov 2001. One with another word, like Spring 2001, has only a year."""
    numbers = pl.col("text").str.extract_all("[0-9]+")
    years = numbers.list.filter(pl.element().str.contains(f"^{_YEAR}$"))
    days = numbers.list.filter(pl.element().str.len_chars() <= 2)
    table = texts.set(~texts.str.contains(_WORDS).fill_null(False), None).to_frame("text")
    table = table.with_columns(
        year=pl.when(years.list.len() == 1).then(years.list.first()).cast(pl.Int32),
        day=pl.when(days.list.len() == 1).then(days.list.first()).cast(pl.Int32),
    )
    words = table.select(pl.when(pl.col("year") > 0).then("text").str.extract_all(_WORD))["text"]
    months = _select_month_names(set(words.explode().drop_nulls().unique()))
    month_number = pl.element().replace_strict(months, default=None, return_dtype=pl.Int32)
    # The last one, since a weekday comes first and may look like a month: mar. 6 nov. 2001.
    month = words.list.eval(month_number).list.drop_nulls().list.last()
    is_season = pl.col("text").str.contains(r"^[0-9. ]*\p{L}+[0-9., ]* [0-9]{4}$")
    return table.select(
        year=pl.when(month.is_not_null() | is_season).then("year"),
        month=month,
        day=pl.when(month.is_not_null()).then("day"),
    )


def _select_month_names(words: set[str]) -> dict[str, int]:
    """Map `words` to month numbers. In a conflict, the locale matching most words has priority."""
    if words <= _load_month_names("en").keys():
        return _load_month_names("en")
    languages = sorted(map(_load_month_names, _LOCALES), key=lambda names: -len(words & set(names)))
    return {word: names[word] for names in reversed(languages) for word in words & set(names)}


@cache
def _load_month_names(locale: str) -> dict[str, int]:

    return {"sept": 9} | {
        name.lower().strip(".").rpartition(" ")[2].rpartition("’")[2]: month
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, locale).items()
    }


def _parse_serials(texts: pl.Series) -> pl.DataFrame:
    days = texts.str.extract(r"^([0-9]{4,5})(?:[.,][0-9]+)?$").cast(pl.Int32)
    is_serial = days.is_between(*_SERIAL_RANGE) & (days >= 10_000).any()
    date = pl.when(is_serial).then(_SERIAL_EPOCH + pl.duration(days=pl.lit(days)))
    return pl.select(year=date.dt.year(), month=date.dt.month(), day=date.dt.day()).cast(pl.Int32)


def _explain_short_years(texts: pl.Series) -> str | None:
    matches = texts.filter(texts.str.contains(_SHORT_YEAR))
    words = matches.str.extract(f"({_WORD})")
    months = _select_month_names(set(words.drop_nulls()))
    dates = matches.filter(words.is_null() | words.is_in(list(months)))
    if dates.is_empty():
        return None
    return f"{dates[0]!r} has a two-digit year, so its century is unknown"
