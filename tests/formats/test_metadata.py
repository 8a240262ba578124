import io
import unicodedata

import pytest

from app.formats.blocks import ReaderOptions
from app.formats.directory_metadata import DirectoryLayout
from app.formats.metadata import read_metadata_table, resolve_file_metadata


def parse_metadata_table(text, name="c/about.csv", **options):
    return read_metadata_table(name, io.BytesIO(text.encode()), ReaderOptions("en", **options))


@pytest.mark.parametrize("top", ["", "c/", "c.tar.xz/c/", "c.zip/"])
def test_directories_below_the_common_prefix_become_metadata(top):
    names = ["news/a.txt", "law/eu/2001/b.txt.gz", "c.txt"]
    assert resolve_file_metadata([top + name for name in names]).metadata == [
        {"folder": "news"},
        {"folder": "law", "subfolder": "eu"},
        {},
    ]


def test_single_directory_gives_no_metadata():
    assert resolve_file_metadata(["c/a.txt", "c/b.txt"]).metadata == [{}, {}]


def test_rows_find_their_files():
    names = ["c/a.xml", "c/B.txt.gz", "c/x/d.txt", "c/y/d.txt", "c/v1.2.txt"]
    text = "n;File name;year\n1;a;NA\n2;b.TXT;1990.0\n3;C:\\y\\d.txt;3\n4;d;4\n5;e;5\n6;v1.2;6\n"
    resolved = resolve_file_metadata(names, [parse_metadata_table(text)])
    assert [metadata.get("n") for metadata in resolved.metadata] == ["1", "2", None, "3", "6"]
    assert resolved.metadata[:2] == [{"n": "1"}, {"n": "2", "year": "1990"}]
    [deferred] = resolved.deferred
    assert deferred["unused"] == [(5, "d")]
    assert deferred["rows"] == [(6, "e", {"n": "5", "year": "5"})]


def test_files_that_share_a_name_are_matched_by_their_directory():
    names = [f"c/d{index}/text.vrt" for index in range(3000)]
    text = "file,n\n" + "".join(f"d{index}/text.vrt,{index}\n" for index in range(3000))
    metadata = resolve_file_metadata(names, [parse_metadata_table(text)]).metadata
    assert [int(values["n"]) for values in metadata] == list(range(3000))


@pytest.mark.parametrize(("file_form", "row_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_in_any_unicode_normal_form(file_form, row_form):
    names = [unicodedata.normalize(file_form, "été/café.txt"), "b/b.txt"]
    rows = parse_metadata_table(unicodedata.normalize(row_form, "file,n\nCafé.txt,1\n"))
    assert resolve_file_metadata(names, [rows]).metadata[0] == {"folder": "été", "n": "1"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["c/sport/a.txt"], [["sport"]]),
        (["c/sport/2020/a.txt", "c/b.txt"], [["sport", "2020"], []]),
        (["sport/a.txt", "sport/b.txt"], [["sport"], ["sport"]]),
        (["more.zip/sport/a.txt"], [["sport"]]),
        (["more/news/2020/a.txt", "more/news/2021/a.txt"], [["news", "2020"], ["news", "2021"]]),
        (["more/art/a.txt", "more/sport/a.txt"], [["art"], ["sport"]]),
        (["a.txt"], [[]]),
    ],
)
def test_later_files_follow_the_existing_directory_layout(names, expected):
    layout = DirectoryLayout([("c/news/a.txt", "news"), ("c/law/b.txt", "law")])
    assert [list(fields.values()) for fields in layout.infer_directory_fields(names)] == expected


def test_each_directory_may_have_its_own_table():
    tables = [
        parse_metadata_table(f"id,n\na,{directory}\n", f"{directory}/metadata.csv")
        for directory in "xy"
    ]
    resolved = resolve_file_metadata(["x/a.txt", "y/a.txt"], tables)
    assert [metadata["n"] for metadata in resolved.metadata] == ["x", "y"]
    assert [deferred["unused"] for deferred in resolved.deferred] == [[], []]


def test_other_files_are_not_metadata_tables():
    assert parse_metadata_table("file,text\na,Some words\n") is None
    assert parse_metadata_table("file,speech\na,Some words\n", text_column="speech") is None
    assert parse_metadata_table("id,speech\na,Some words\n", "metaphors.csv") is None
    assert parse_metadata_table("Metadata is data about data.\n", "metadata.txt") is None
