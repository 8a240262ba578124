import io

import pytest

from app.formats.blocks import ReaderOptions
from app.formats.metadata import read_metadata_table
from tests.formats.reader_helpers import capture_read_error, read_raw_documents, split_text

GERMAN = "Die Bürger äußern „große“ Zweifel an der Lösung."


def detect_encoding(data, name="a.txt", language="en", **options):
    return split_text(data, name, ReaderOptions(language, **options))[0].context["encoding"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (GERMAN, "windows-1252"),
        ("It costs £5.", "windows-1252"),
        ("She never said “yes” – not at first…", "windows-1252"),
        ("Où est l'hôtel ? Il est à côté du théâtre.", "windows-1252"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "windows-1250"),
        ("Правительство приняло трудное решение.", "windows-1251"),
        ("政府は難しい決定を下した。①", "cp932"),
        ("政府昨天做出了一个非常困难的决定。", "gb18030"),
        ("Zażółć gęślą jaźń, śliczna książka.", "iso-8859-2"),
        (GERMAN, "utf-8"),
        (GERMAN, "utf-16"),
        (GERMAN, "utf-16-be"),
        ("Only ASCII.", "utf-8"),
    ],
)
def test_encoding_is_detected(text, encoding):
    data = text.encode(encoding)
    language = {"windows-1250": "cs", "iso-8859-2": "pl", "windows-1251": "ru"}.get(encoding, "en")
    assert read_raw_documents(data, "a.txt", language) == [("a.txt", {}, [text])]
    assert detect_encoding(data, language=language) == encoding


def test_the_language_decides_between_code_pages():
    def read_title(language):
        data = "file,title\na.txt,à côté\n".encode("windows-1252")
        table = read_metadata_table("metadata.csv", io.BytesIO(data), ReaderOptions(language))
        return table.rows[0][2]["title"]

    assert read_title("fr") == "à côté"
    assert read_title("cs") != "à côté"


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
def test_evidence_after_a_long_ascii_prefix_is_used(encoding):
    data = ("Plain words.\n" * 30_000 + GERMAN).encode(encoding)
    assert read_raw_documents(data, "a.txt")[0][2][-1] == GERMAN


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("declared", ["utf-8", "iso-8859-1"])
def test_wrong_declaration_does_not_garble(encoding, declared):
    page = f'<html><meta charset="{declared}"><p>{GERMAN}'.encode(encoding)
    assert read_raw_documents(page, "a.html")[0][2] == [GERMAN]


def test_option_overrides_detection_but_not_a_byte_order_mark():
    data = "It costs €5.".encode("iso-8859-15")
    assert read_raw_documents(data, "a.txt", encoding="iso-8859-15")[0][2] == ["It costs €5."]
    assert detect_encoding(data, encoding="iso-8859-15") == "iso-8859-15"
    assert detect_encoding(GERMAN.encode("utf-8-sig"), encoding="windows-1252") == "utf-8"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_undecodable_bytes_are_reported_with_their_line(line_end):
    error = capture_read_error((GERMAN + line_end).encode() * 50_000 + b"Gr\xfc\xdfe")
    assert error.line == 50_001
    assert "not valid utf-8" in error.cause
