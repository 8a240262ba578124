import pytest

from app.index.metadata import DocumentMetadata
from app.runtime.errors import InvalidInputError


def build_field(*values, name="date"):
    return DocumentMetadata([{name: value} for value in values]).fields[name]


def select_values(field, symbol, limit):
    return field.series.filter(field.compare_values(symbol, limit)).to_list()


@pytest.mark.parametrize(
    "value",
    [
        "2001-11-25",
        "2001/11/25 10:30",
        "2001-11-25T10:30:00+01:00",
        "20011125",
        "2001. 11. 25.",
        "2001年11月25日",
        "25/11/2001",
        "11/25/2001",
        "11/25/2001 3:05:00 PM",
        "25.11.2001",
        "25.11.2001 10.30",
        "25. 11. 2001",
        "25-11-2001",
        "25 Nov 2001",
        "25-Nov-2001",
        "25NOV2001",
        "2001 Nov 25",
        "November 25, 2001",
        "Sunday, the 25th of November 2001",
        "Sun, 25 Nov 2001 10:30:00 GMT",
        "Sun Nov 25 10:30:00 UTC 2001",
        "25. November 2001",
        "25 de noviembre de 2001",
        "25 ноября 2001 г.",
        "25 listopada 2001",
        "37220",
        "37220.4375",
        "37220,5",
    ],
)
def test_date_formats(value):
    assert build_field(value, "").dates.rows() == [(2001, 11, 25), (None, None, None)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["03/04/2001", "25/11/2001"], (2001, 4, 3)),
        (["03/04/2001", "11/25/2001"], (2001, 3, 4)),
        (["03.04.2001"], (2001, 4, 3)),
        (["04/04/2001"], (2001, 4, 4)),
        (["03/04/2001"], (2001, None, None)),
        (["31/02/2001"], (2001, 2, None)),
        (["11/2001"], (2001, 11, None)),
        (["1er août 2001"], (2001, 8, 1)),
        (["3. März 2001"], (2001, 3, 3)),
        (["Sept. 2001"], (2001, 9, None)),
        (["Spring 2001"], (2001, None, None)),
        (["5 listopada 2001", "5 siječnja 2001"], (2001, 10, 5)),
        (["2001", "37220"], (2001, None, None)),
        (["ENG18720_Lynn"], (None, None, None)),
    ],
)
def test_the_column_decides_how_its_first_value_is_parsed(values, expected):
    assert build_field(*values).dates.row(0) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["03/04/2001", "25/11/2001", "01/12/2001", "02/01/2002"],
        ["4/3/2001", "11/25/2001", "12/1/2001", "1/2/2002"],
        ["3 Apr 2001", "25 Nov 2001", "1 Dec 2001", "2 Jan 2002"],
        ["36984", "37220", "37226", "37258"],
        ["20010403", "20011125", "20011201", "20020102"],
        ["2001-4-3", "25 Nov 2001", "37226", "2.1.2002"],
    ],
)
def test_ranges_select_the_same_documents_in_every_format(values):
    field = build_field(*values, "")
    assert select_values(field, ">=", "2001-06-01") == values[1:]
    assert select_values(field, "<", "2001-12") == values[:2]
    assert select_values(field, "<=", "2001-12") == values[:3]
    assert select_values(field, ">", "25/11/2001") == values[2:]
    assert select_values(field, ">=", "20011125") == values[1:]
    assert select_values(field, ">", "2001") == values[3:]
    assert field.sort_ranks[:4].tolist() == [0, 1, 2, 3]


def test_a_partial_date_passes_only_if_all_its_days_do():
    field = build_field("2001", "2001-02", "850")
    assert select_values(field, "<", "2001-06-01") == ["2001-02"]
    assert select_values(field, "<=", "2001-02-28") == ["2001-02"]
    assert select_values(field, ">=", "2001-01-01") == ["2001", "2001-02"]
    assert select_values(field, "<", "1000") == ["850"]
    assert select_values(field, ">", "900") == ["2001", "2001-02"]


def test_numbers_are_serial_dates_only_by_field_name_or_by_limit():
    field = build_field("36984", "37220", name="written")
    assert not field.is_date
    assert select_values(field, ">", "2001") == ["36984", "37220"]
    assert select_values(field, ">", "2001-06-01") == ["37220"]
    assert select_values(build_field("36984", "37220"), ">", "37000") == ["37220"]


def test_large_fields_are_classified_by_their_values():
    serials = [str(serial) for serial in range(36000, 38000)]
    assert build_field(*serials, *[""] * 3000).is_date
    assert not build_field(*(f"file_{serial}.txt" for serial in serials), name="name").is_date


def test_other_fields_compare_as_text():
    assert select_values(build_field("Austen", "Woolf", "", name="author"), "<", "M") == ["Austen"]


@pytest.mark.parametrize(
    ("values", "limit", "message"),
    [
        (["03/04/2001", "05/06/2001"], "2001-06", "no value has a day above 12"),
        (["03/04/2001", "25/11/2001", "11/26/2001"], "2001-06", "both '25/11/2001' and '11/26"),
        (["25-Nov-01"], "2001", "two-digit year"),
        (["11/25/01"], "2001-06-01", "two-digit year"),
        (["2001-11-25"], "03/04/2001", "day first or month first"),
        (["2001-11-25"], "2001-02-30", "not a date"),
        (["2001-11-25"], "200112", "not a date"),
    ],
)
def test_ambiguous_dates_are_refused_with_the_cause(values, limit, message):
    with pytest.raises(InvalidInputError, match=message):
        build_field(*values).compare_values(">=", limit)


def test_years_compare_although_day_and_month_are_ambiguous():
    field = build_field("03/04/2001", "05/06/2002")
    assert select_values(field, ">", "2001") == ["05/06/2002"]
    assert "day first or month first" in field.date_error
