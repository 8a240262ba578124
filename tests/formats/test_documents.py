"""Web pages, Word documents and PDF."""

import pytest

from tests.formats.file_builders import build_docx, build_pdf
from tests.formats.reader_helpers import capture_read_error, read_raw_documents

PAGE = """<!DOCTYPE html><html><head><meta charset="windows-1252"><title>Fish &amp;
chips</title><meta name="Author" content="Ada"><style>p {}</style><script>if (a<b) go()</script>
<body><header>The site</header><nav><a>Home</a></nav><svg><title>Logo</title></svg>
<article><header><h1>Grüße</h1></header><p>It <b>r</b>ains
&lt;now&gt;&nbsp;&amp;amp;.<span hidden>No.</span><p>One.<br>Two.<ul><li>A<li>B</ul><!-- no -->
</article><footer>Imprint</footer>"""


@pytest.mark.parametrize("name", ["a.html", "a.txt"])
def test_a_web_page(name):
    passages = ["Grüße", "It rains <now> &amp;.", "One.", "Two.", "A", "B"]
    metadata = {"title": "Fish & chips", "author": "Ada"}
    assert read_raw_documents(PAGE.encode("cp1252"), name) == [(name, metadata, passages)]


BODY = """<p><pPr><tabs><tab/></tabs></pPr><r><t>It r</t></r><ins><r><t>ains</t></r></ins>
<del><r><tab/><delText>ained</delText></r></del><r><instrText>PAGE</instrText><t>,</t><tab/></r>
<hyperlink><r><t>here.</t></r></hyperlink></p><p/>
<tbl><tr><tc><p><r><t>One</t></r></p></tc><tc><p><r><t>Two</t></r></p></tc></tr></tbl>"""


def test_a_word_document():
    metadata = {"title": "A title", "author": "An author"}
    documents = read_raw_documents(build_docx(BODY), "a.DOCX")
    assert documents == [("a.DOCX", metadata, ["It rains, here.", "One", "Two"])]


def test_a_sentence_runs_on_past_a_running_head_and_a_page_number():
    lines = [
        [
            "The committee met in Köln and after a long debate it",
            "came to the view that the govern-",
        ],
        ["ment had been right to put off the vote until all of the", "members had read the re-"],
        ["port and had found the time to say what they thought", "of it."],
    ]
    pages = [[f"Annual report, part {n}", *page, str(n)] for n, page in enumerate(lines, 1)]
    text = " ".join(line for page in lines for line in page).replace("- ", "")
    assert read_raw_documents(build_pdf(*pages), "a.pdf") == [("a.pdf", {}, [text])]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", build_pdf([]), "OCR"),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "Save it again"),
        ("a.docx", b"PK\3\4", "Word"),
        ("a.html", b"<script>go()</script>", "no text"),
    ],
    ids=range(4),
)
def test_invalid_files_report_their_cause(name, data, cause):
    assert cause in capture_read_error(data, name).cause
