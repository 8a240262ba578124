"""Hidden text in Word, merged cells and formulas in Excel, and Strict OOXML."""

import datetime
import io
import re
import zipfile

import openpyxl
import pytest

from app.formats.blocks import InvalidFileError
from app.formats.tables import read_table
from tests.formats.file_builders import build_docx, build_workbook, rewrite_zip_member
from tests.formats.reader_helpers import capture_read_error, read_raw_documents

SHEET = "xl/worksheets/sheet1.xml"
STYLES = b"""<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Derived"><w:basedOn w:val="Secret"/></w:style>
<w:style w:styleId="Cycle"><w:basedOn w:val="Cycle"/></w:style>
<w:style w:styleId="Platzhaltertext"><w:name w:val="Placeholder Text"/></w:style>
<w:style w:styleId="Verzeichnis1"><w:name w:val="toc 1"/></w:style></w:styles>"""


def make_document(paragraph):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    package = build_docx(f'<p><r><t>Start.</t></r></p><p xmlns:w="{namespace}">{paragraph}</p>')
    return rewrite_zip_member(
        package, "word/styles.xml", lambda xml: xml.replace(b"</w:styles>", STYLES)
    )


def make_workbook(rows, *merged_ranges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for reference in merged_ranges:
        book.active.merge_cells(reference)
    book.save(file := io.BytesIO())
    return file.getvalue()


def convert_to_strict(package):
    pattern = rb"http://schemas.openxmlformats.org/(officeDocument|\w+ml)/2006/"
    for name in zipfile.ZipFile(io.BytesIO(package)).namelist():
        package = rewrite_zip_member(
            package, name, lambda xml: re.sub(pattern, rb"http://purl.oclc.org/ooxml/\1/", xml)
        )
    return package


def read_rows(package):
    frame = read_table("a.xlsx", io.BytesIO(package), expected_columns=["node"]).frame
    return [tuple(frame.columns), *frame.rows()]


@pytest.mark.parametrize(
    ("template", "is_visible"),
    [
        ("<r><rPr><vanish/></rPr>{}</r>", False),
        ('<r><rPr><vanish w:val="0"/></rPr>{}</r>', True),
        ('<r><rPr><rStyle w:val="Derived"/></rPr>{}</r>', False),
        ('<r><rPr><rStyle w:val="Cycle"/></rPr>{}</r>', True),
        ('<r><rPr><rStyle w:val="Platzhaltertext"/></rPr>{}</r>', False),
        ('<pPr><pStyle w:val="Secret"/></pPr><hyperlink><r>{}</r></hyperlink>', False),
        ('<pPr><pStyle w:val="Secret"/></pPr><r><rPr><vanish w:val="false"/></rPr>{}</r>', True),
        ('<pPr><pStyle w:val="Verzeichnis1"/></pPr><r>{}</r>', False),
        ("<pPr><rPr><vanish/></rPr></pPr><r>{}</r>", True),
        ("<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent><r>{}</r></sdtContent></sdt>", False),
        ("<sdt><sdtPr/><sdtContent><r>{}</r></sdtContent></sdt>", True),
    ],
)
def test_word_counts_only_visible_text(template, is_visible):
    ((_, _, passages),) = read_raw_documents(
        make_document(template.format("<t>More.</t>")), "a.docx"
    )
    assert passages == ["Start.", "More."][: 1 + is_visible]


def test_word_refuses_an_unconverted_part():
    assert "unconverted" in capture_read_error(make_document("<altChunk/>"), "a.docx").cause


def test_strict_ooxml_reads_like_transitional():
    document = make_document("<r><rPr><vanish/></rPr><t>Hidden.</t></r>")
    assert read_raw_documents(convert_to_strict(document), "a.docx") == read_raw_documents(
        document, "a.docx"
    )
    book = build_workbook([["node", "date"], ["dog", datetime.date(2001, 11, 25)]])
    assert read_rows(convert_to_strict(book)) == [("node", "date"), ("dog", "2001-11-25")]


def test_merged_cells_apply_to_every_row():
    rows = [["Title"], ["collocate", "node"], ["make", "decision"], ["take"], [], ["bark", "dog"]]
    assert read_rows(make_workbook(rows, "A1:B1", "B3:B5")) == [
        ("collocate", "node"),
        ("make", "decision"),
        ("take", "decision"),
        ("bark", "dog"),
    ]


def test_header_merged_over_two_rows():
    rows = [["node", "counts"], [None, "f", "f1"], ["dog", 1, 2]]
    expected = [("node", "f", "f1"), ("dog", "1", "2")]
    assert read_rows(make_workbook(rows, "A1:A2", "B1:C1")) == expected


def test_rows_whose_text_is_in_a_merged_cell_are_documents():
    rows = [["id", "note", "text"], ["a", None, "It rains."], ["b"], ["c", "It snows."]]
    documents = read_raw_documents(make_workbook(rows, "C2:C3", "B4:C4"), "a.xlsx")
    assert [(name, passages) for name, _, passages in documents] == [
        ("a", ["It rains."]),
        ("b", ["It rains."]),
        ("c", ["It snows."]),
    ]


def make_formula_workbook(attributes, value):
    package = make_workbook([["node", "f"], ["dog", 1], ["=A2", 2]])
    cell = f'<c r="A3"{attributes}><f>A2</f>{value}</c>'.encode()
    return rewrite_zip_member(package, SHEET, lambda xml: re.sub(rb'<c r="A3".*?</c>', cell, xml))


@pytest.mark.parametrize(
    ("attributes", "value"), [("", ""), ("", "<v/>"), ("", "<v>0</v>"), (' t="str"', "")]
)
def test_formula_without_a_cached_value_is_reported(attributes, value):
    with pytest.raises(InvalidFileError, match="Line 3: The formula in cell A3 of sheet 'Sheet'"):
        read_rows(make_formula_workbook(attributes, value))


@pytest.mark.parametrize("value", ["dog", ""])
def test_formula_gives_its_cached_value(value):
    assert read_rows(make_formula_workbook(' t="str"', f"<v>{value}</v>"))[-1] == (value, "2")


def test_spreadsheet_error_is_not_counted_as_text():
    error = capture_read_error("id,text\na,It rains.\nb,#NAME?\n", "a.csv")
    assert (error.line, "#NAME?" in error.cause) == (3, True)
