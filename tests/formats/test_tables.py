import datetime
import gzip
import io

import pytest

from app.core.spreadsheets import escape_formula
from app.formats.blocks import InvalidFileError
from app.formats.tables import parse_count_column, read_table
from tests.formats.file_builders import build_workbook

ROWS = [("Köln", "a, b; c", "12"), ("NA", "", "3")]
CSV = 'l1,l2,f\nKöln,"a, b; c",12\nNA,,3\n'
TSV = "l1\tl2\tf\nKöln\ta, b; c\t12\nNA\t\t3\n"


def parse_table(data, name="a.csv", **options):
    return read_table(name, io.BytesIO(data.encode() if isinstance(data, str) else data), **options)


def capture_table_error(data, **options):
    with pytest.raises(InvalidFileError) as raised:
        parse_table(data, **options)
    return raised.value


@pytest.mark.parametrize("expected_columns", [(), ("L1", "f")])
@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (CSV, [2, 3]),
        (TSV, [2, 3]),
        (TSV.encode("utf-16"), [2, 3]),
        (CSV.replace("\n", "\r").encode("utf-8-sig"), [2, 3]),
        (gzip.compress(CSV.encode()), [2, 3]),
        ('sep=;\r\nl1;l2;f\r\nKöln;"a, b; c";12\r\nNA;;3', [3, 4]),
        ("My pairs,,\nMade:,today,\n,,\n" + CSV + ",,\n\n", [5, 6]),
        ('# From "a, corpus\n##:: size = 2\n' + TSV, [4, 5]),
        (' l1 , l2, f\n\nKo\u0308ln , "a, b; c",12,\nl1,l2,f\nNA,,3', [3, 5]),
        (
            build_workbook([["Title"], [], ["l1", "l2", "f"], ["Köln", "a, b; c", 12.0], ROWS[1]]),
            [4, 5],
        ),
    ],
    ids=range(10),
)
def test_a_table_is_the_same_however_it_was_saved(data, lines, expected_columns):
    table = parse_table(data, expected_columns=expected_columns)
    assert (table.frame.columns, table.frame.rows()) == (["l1", "l2", "f"], ROWS)
    assert table.lines == lines


def test_the_expected_names_choose_the_sheet():
    data = build_workbook(
        [["About"], ["Notes"]], [["word", "on"], ["a", datetime.date(2020, 1, 2)]]
    )
    assert parse_table(data, "book", expected_columns=["word"]).frame.rows() == [
        ("a", "2020-01-02")
    ]


def test_quotation_marks_between_tabs():
    assert parse_table('a\tb\n"\t1\nx\t2\n"\t3\n').frame["a"].to_list() == ['"', "x", '"']
    table = parse_table('a\tb\n""""\t"one\ntwo"\nx\ty\n')
    assert (table.frame.rows(), table.lines) == ([('"', "one\ntwo"), ("x", "y")], [2, 4])


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ("time\nword\nwell, well\n", [("time",), ("word",), ("well, well",)]),
        ("Word\ntime\nword\n", [("time",), ("word",)]),
        ("My list\n\nword\ntime\n", [("time",)]),
        ("time\tNOUN\ngo\n", [("time", "NOUN"), ("go", "")]),
        ("go\nbe\ntime\tNOUN\n", [("go", ""), ("be", ""), ("time", "NOUN")]),
    ],
)
def test_a_list_may_have_no_header(data, rows):
    table = parse_table(data, expected_columns=["word"], default_columns=["word", "pos"])
    assert table.frame.rows() == rows
    assert table.find_column("word")


def test_total_row_is_dropped():
    assert parse_table("w,f\na,1\nb,2\nTotal,3\n").lines == [2, 3]
    assert parse_table("w,f\na,1\nb,2\nTotal,4\n").lines == [2, 3, 4]


def test_columns_are_found_loosely():
    table = parse_table("n,N,Node Frequency,,^.*$\n1,2,3,4,5\n")
    assert [table.find_column(name) for name in ("N", "n", "node_frequency", "x")] == [
        "N",
        "n",
        "Node Frequency",
        None,
    ]
    assert table.frame.columns[3:] == ["column 4", "^.*$"]


def test_escaped_formulas_round_trip():
    words = ["=A1", "-ing", "'-", "'tis", "@"]
    assert parse_table("\n".join(["w", *map(escape_formula, words)])).frame["w"].to_list() == words


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("\n \n", None, "empty"),
        ("l1,f\na,1\nb,c,2\nd,3\n", 3, "3 cells"),
        ('l1,f\na,1\nb,"2\nd,3\n', 3, "quotation mark"),
        ("l1,f,f\na,1,2\n", 1, "Two columns"),
        (b"l1,f\n" + "Köln,1\n".encode() * 5000 + b"K\xf6ln,1\n", 5002, "encoding"),
        (b"PK\3\4 and no more", None, "xlsx"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), None, "CSV or xlsx"),
    ],
    ids=range(7),
)
def test_invalid_tables_report_their_line_and_cause(data, line, cause):
    error = capture_table_error(data, expected_columns=["l1", "f"])
    assert (error.line, cause in error.cause) == (line, True)


def parse_counts(*cells):
    return parse_count_column(
        parse_table("w\tf\n" + "".join(f"a\t{cell}\n" for cell in cells)), "f"
    ).tolist()


def test_counts_are_parsed_in_common_number_formats():
    forms = ["1234", "1,234", "1.234", "1 234", "1\u202f234", "1'234", "1234.0", "1.234,00"]
    assert parse_counts(*forms, "1.234E+03") == [1234] * 9
    assert parse_counts("1e+05", "5.000", "0", "5,082,148") == [100_000, 5000, 0, 5_082_148]


@pytest.mark.parametrize("cell", ["1.5", "-3", "", "many", "0.123", "5.08E+06", "1e99", "1,23,4"])
def test_invalid_count_is_reported_with_its_line(cell):
    with pytest.raises(InvalidFileError, match=f"Line 3: .*'f' is '?{cell[:3] or 'empty'}"):
        parse_counts("7", cell)


def test_thousands_that_may_be_decimals_are_refused():
    with pytest.raises(InvalidFileError, match="thousands or decimals"):
        parse_counts("5.000", "12.000")
