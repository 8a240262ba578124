import pickle
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import annotated
from app.formats.blocks import InvalidFileError, ReaderOptions
from app.formats.readers import annotate_chunks
from app.runtime.errors import InvalidInputError
from tests.formats.reader_helpers import capture_read_error, read_block, split_text

VERTICAL = "<s>\nGrüße\tNN\tGruß\n!\t$.\t!\n</s>\n"
CONLLU = "# sent_id = 1\n1\tGrüße\tGruß\tNOUN\t_\t_\t0\troot\t_\t_\n\n"


def are_blocks_equal(first, second):
    return (first.tokens.rows(), first.documents) == (second.tokens.rows(), second.documents)


@pytest.mark.parametrize("name", ["a.txt", "a.xml", "A.TSV.gz", "a"])
def test_content_decides_the_format(name):
    formats = [split_text(text, name, ReaderOptions("de"))[0].format for text in (VERTICAL, CONLLU)]
    assert formats == ["vertical", "conllu"]


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "I AM HERE\n",
        "# A title\n\nSome text.\n",
        "\tAn indent.\n\tAnother one.\n",
        "1.\tThe first of the numbered points.\n2.\tThe second of the two.\n",
        "ANNA:\tYes.\nBEN:\tNo, I do not think so.\nANNA:\tWhy not?\n",
        "The dose was raised on day\n1 and on days 2 to 4 in all cases\n",
        "A stray\0 byte.",
        "<ada> hello there\n<ben> hi\n",
    ],
)
def test_prose_is_detected_as_plain_text(text):
    assert split_text(text, "a.txt", ReaderOptions("en"))[0].format == "text"


@pytest.mark.parametrize(
    ("name", "text", "format_name"),
    [
        ("a.DOC", b"\xd0\xcf\x11\xe0", "Word"),
        ("a.txt", b"{\\rtf1 Hello}", "RTF"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
        ("a.txt", "<order>\n<price>12 pounds</price>\n</order>", "XML"),
    ],
)
def test_other_formats_are_refused_by_name(name, text, format_name):
    cause = capture_read_error(text, name).cause
    assert format_name in cause
    assert "plain text, TEI" in cause


@pytest.mark.parametrize("text", ["", " \n\t\n", "\ufeff", "\u200b\xad\n"])
def test_a_file_with_no_text_is_refused(text):
    assert capture_read_error(text).cause == "The file has no text."


@pytest.mark.parametrize("text", [VERTICAL, CONLLU])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "windows-1252", "utf-16", "utf-16-le"])
def test_encodings_and_line_ends(text, end, encoding):
    assert are_blocks_equal(read_block(text.replace("\n", end).encode(encoding)), read_block(text))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"columns": ("word", "colour")},
        {"columns": ("pos", "lemma")},
        {"columns": ("word", "pos", "tag")},
        {"columns": ("word", "head")},
    ],
)
def test_bad_options(options):
    with pytest.raises(InvalidInputError):
        ReaderOptions("en", **options)


def test_invalid_file_error_can_be_pickled():
    error = pickle.loads(pickle.dumps(InvalidFileError("Broken.", 3)))
    assert (error.cause, error.line) == ("Broken.", 3)


def test_invalid_chunk_does_not_affect_its_batch():
    options = ReaderOptions("de")
    texts = [CONLLU, VERTICAL, CONLLU.replace("\t0\t", "\t5\t"), VERTICAL + "x\n", CONLLU, VERTICAL]
    results = annotate_chunks([split_text(text, "a.txt", options)[0] for text in texts], options)
    assert [results[index].line for index in (2, 3)] == [2, 5]
    assert all(
        are_blocks_equal(results[index], read_block(texts[index], language="de"))
        for index in (0, 1, 4, 5)
    )


def test_reading_annotated_files_does_not_load_spacy():
    modules = ", ".join(
        f"app.{name}" for name in ("formats.archives", "nlp.pipelines", "formats.readers")
    )
    code = f"import sys, {modules}; print('spacy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


vertical_lines = st.sampled_from(
    [
        *(f"{word}\tNN\t{word}" for word in ["a", "b", "c", ".", ".", '"', ")", ","]),
        *["<s>", '<s n="1">', "</s>", "<p>", "</p>", "<g/>", "<hi>", "", " \tSP\t "],
        *['<doc id="1">', '<doc id="2" a="b">', "</doc>", '<div a="c">', "</div>"],
    ]
)
conllu_sentences = st.sampled_from(
    [
        CONLLU,
        "# newdoc\n# meta::a = b\n" + CONLLU,
        "# newdoc id = x\n\n",
        "1-2\tim" + "\t_" * 8 + "\n1\tin\t_\t_\t_\t_\t2\tcase\t_\t_\n2\tdem" + "\t_" * 8 + "\n",
    ]
)
annotated_files = st.one_of(
    st.lists(vertical_lines, min_size=20, max_size=60).map(
        lambda lines: ("a.vrt", "\n".join([*lines, "z\tNN\tz"]), ("word", "pos", "lemma"))
    ),
    st.lists(conllu_sentences, max_size=12).map(
        lambda parts: ("a.conllu", "".join([*parts, CONLLU]), None)
    ),
)


@settings(max_examples=12)
@given(annotated_files, st.integers(1, 150))
def test_chunk_size_never_changes_the_result(file, size):
    name, text, columns = file
    expected = read_block(text, name, columns=columns)
    options = ReaderOptions("en", columns=columns)
    with mock.patch.object(annotated, "TEXT_CHUNK_BYTES", size):
        assert are_blocks_equal(read_block(text, name, columns=columns), expected)
        chunks = split_text(text, name, options)
    for chunk, batch_result in zip(chunks, annotate_chunks(chunks, options), strict=True):
        assert are_blocks_equal(annotate_chunks([chunk], options)[0], batch_result)
    starts = [document.start for document in expected.documents]
    assert starts[0] == 0
    assert expected.tokens["sentence_start"].gather(starts).all()
