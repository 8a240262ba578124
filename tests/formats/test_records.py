import csv
import io
import json

import pytest

from app.formats.blocks import ReaderOptions
from tests.formats.file_builders import build_workbook
from tests.formats.reader_helpers import (
    capture_read_error,
    convert_spaces_to_tabs,
    list_documents,
    read_block,
    read_raw_documents,
    split_text,
)

FIRST, SECOND = '"No," she said to him.', "- It rains; it pours.\nWe stay in."
ROWS = [["id", "year", "Text"], ["a", 1990, FIRST], ["b", None, SECOND], ["c", 1, ""]]
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
CSV = 'id,year,Text\na,1990,"""No,"" she said to him."\nb,,"\'- It rains; it pours.\nWe stay in."\n'
TSV = CSV.replace("id,year,", "id\tyear\t").replace("a,1990,", "a\t1990\t").replace(",,", "\t\t")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CSV),
        ("a.csv", "My texts\n\n" + CSV),
        ("a.tsv", TSV),
        ("a.txt", TSV.encode("utf-16")),
        ("a.xlsx", build_workbook([["Key"], ["A legend"]], ROWS)),
        ("a.jsonl.gz", "\n\n".join(map(json.dumps, OBJECTS))),
        ("a.json", json.dumps(OBJECTS, indent=1)),
    ],
    ids=range(7),
)
def test_each_record_is_a_document(name, data):
    assert read_raw_documents(data, name) == [
        ("a", {"id": "a", "year": "1990"}, [FIRST]),
        ("b", {"id": "b"}, SECOND.split("\n")),
    ]


def test_nested_fields_and_broken_characters():
    line = r'{"body": "Hi \ud83d", "user": {"name": "A\u0000"}, "tags": ["x", "y"], "ok": true}'
    metadata = {"user.name": "A", "tags": "x y", "ok": "true"}
    assert read_raw_documents(line, "a") == [("a:1", metadata, ["Hi ?"])]


def test_the_text_column_is_guessed_only_where_one_fits():
    assert read_raw_documents("n,speech\n1,We shall go on\n", "a.csv")[0][2] == ["We shall go on"]
    two_text_columns = "question,answer\nWhat is it now?,It is a dog.\n"
    assert "'question', 'answer'" in capture_read_error(two_text_columns, "a.csv").cause
    assert read_raw_documents(two_text_columns, "a.csv", text_column="Answer")[0][2] == [
        "It is a dog."
    ]
    assert (
        "no column 'reply'"
        in capture_read_error(two_text_columns, "a.csv", text_column="reply").cause
    )


@pytest.mark.parametrize(
    "second", ['{"text": "b"', '{"txt": "b"}', "[1]", "[" * 100_000], ids=range(4)
)
def test_a_bad_record_is_named_by_its_line(second):
    assert capture_read_error(f'{{"text": "a"}}\n{second}\n', "a.jsonl").line == 2


def test_short_records_share_a_chunk():
    data = "text\n" + "".join(f"Record {n}.\n" for n in range(20_000))
    assert len(split_text(data, "a.csv", ReaderOptions("en"))) <= 3
    assert [document[2] for document in read_raw_documents(data, "a.csv")] == [
        [f"Record {n}."] for n in range(20_000)
    ]


def test_leipzig_sentences_lose_their_numbers_and_never_join():
    lines = ["it has no full stop at its end", "and 2 more words follow it"] * 20
    data = "".join(f"{n}\t{line}\n" for n, line in enumerate(lines, 1))
    assert read_raw_documents(data, "a.txt") == [("a.txt", {}, lines)]
    assert (
        "only the file of sentences"
        in capture_read_error("1\tthe\t9\n", "eng_2016_10K-words.txt").cause
    )


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_leipzig_sentences_may_have_been_through_a_spreadsheet(name, separator, quoting):
    lines = ['"Yes," she said; and left.', "13 of them stayed on."] * 5
    writer = csv.writer(saved := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([["A title"], *enumerate(lines, 1)])
    assert read_raw_documents(saved.getvalue(), name) == [(name, {}, lines)]


def test_numbers_do_not_make_prose_or_a_table_into_leipzig_sentences():
    assert read_raw_documents("1990, it was cold.\n" * 9, "a.txt")[0][2][0].startswith("1990, it")
    table = "Title\nid,text\n" + "7,It was a cold day.\n" * 9
    assert [name for name, _, _ in read_raw_documents(table, "a.csv")] == ["7"] * 9


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cupt", "1 Go go VERB _ _ 0 root _ _ 1:VPC\n2 on on ADP _ _ 1 compound:prt _ _ 1"),
        (
            "a.txt",
            "# global.columns = ID FORM X:Y UPOS LEMMA HEAD DEPREL\n"
            "1 Go * VERB go 0 root\n2 on * ADP on 1 compound:prt",
        ),
    ],
)
def test_conllu_plus(name, text):
    block = read_block(convert_spaces_to_tabs(text), name)
    assert block.tokens.select("lemma", "upos", "head").rows() == [
        ("go", "VERB", 0),
        ("on", "ADP", -1),
    ]
    assert list_documents(block) == [(0, name, {})]


def test_leipzig_preamble_is_dropped_and_odd_numbers_are_accepted():
    source = "Exported: 2023-07-10\n\tThe first has no number.\n1e+05\tThe second one.\n"
    source += "".join(f"{number}\tIt rains here.\n" for number in range(10))
    expected = ["The first has no number.", "The second one.", *["It rains here."] * 10]
    assert read_raw_documents(source, "a.txt")[0][2] == expected
    commented = "# Source: a\n# Date: b\n1\tIt rains here.\n2\tIt rains here.\n# End\n"
    assert read_raw_documents(commented, "a.txt")[0][2] == ["It rains here."] * 2
