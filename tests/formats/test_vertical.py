import gzip

import pytest

from app.formats import annotated, characters
from tests.formats.reader_helpers import (
    capture_read_error,
    convert_spaces_to_tabs,
    list_documents,
    list_sentences,
    read_block,
    reconstruct_text,
)

DOGS = [("The", "DT", "the"), ("dogs", "NNS", "dog"), ("ran", "VVD", "run"), (".", "SENT", ".")]


def format_rows(pattern):
    """Return one line per row of `DOGS`, formatted by `pattern`."""
    return "".join(pattern.format(*row, n=n) + "\n" for n, row in enumerate(DOGS, 1))


def build_vertical(text):
    """Return a vertical file of the words and tags in `text`. ¶ is a blank line."""
    lines = (
        token if token[0] == "<" else "" if token == "¶" else f"{token}\tNN\t{token}"
        for token in text.split()
    )
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (format_rows("{0}\t{1}\t{2}"), None),
        (format_rows("{0}\t{2}\t{1}"), None),
        (format_rows("{0}\t{1}\t{2}-x"), None),
        (format_rows("{0}\t{1}\t{2}\textra\t"), None),
        (format_rows("{0} \t {1}\t{2} "), None),
        ("Lemma\tWord\tPOS\n" + format_rows("{2}\t{0}\t{1}"), None),
        (format_rows("{n}\t{1}\t{0}\t{2}"), ("_", "tag", "word", "lemma")),
        (format_rows("{0}\t{1}\t{2}-x"), ("Word", " pos", "lempos")),
    ],
)
def test_column_layouts(text, columns):
    tokens = read_block(text, columns=columns).tokens
    assert tokens.select("word", "tag", "lemma").rows() == DOGS
    assert tokens["upos"].to_list() == ["DET", "NOUN", "VERB", "PUNCT"]


@pytest.mark.parametrize(
    "pattern", ["{n}\t{0}\t{1}", "{1}\t{0}\t{2}", "{0}\t{0}\t{2}", "{0}\t{1}\t{1}", "{0}\t{n}\t{2}"]
)
def test_unclear_columns_are_refused(pattern):
    error = capture_read_error("<s>\n" + format_rows(pattern) * 5)
    assert (error.line, "columns option" in error.cause) == (2, True)


def test_one_and_two_columns():
    assert read_block(format_rows("{0}\t{1}")).tokens.row(1)[:4] == ("dogs", "dogs", "NOUN", "NNS")
    assert read_block(format_rows("{0}\t{2}")).tokens.row(1)[:4] == ("dogs", "dog", "X", "")
    assert read_block(format_rows("{0}"), "a.vrt").tokens.row(1)[:4] == ("dogs", "dogs", "X", "")


def test_entities_are_decoded_once():
    block = read_block(
        '<text title="A &amp;amp; &#34;B&#34;" url="?a=1&copy=2">\n'
        + build_vertical("&amp; &amp;lt; &#34; &lt;s&gt; R&D; u&#x308;"),
        "a.vrt",
    )
    expected = ["&", "&lt;", '"', "<s>", "R&D;", "ü"]
    assert block.tokens["word"].to_list() == block.tokens["lemma"].to_list() == expected
    assert block.documents[0].metadata == {"title": 'A &amp; "B"', "url": "?a=1&copy=2"}


def test_tokens_that_look_like_tags_and_unknown_lemmas():
    text = "<s>\na\tDT\ta\n<\tSYM\t<unknown>\n<b>\tNN\t<unknown>\n<3\tSYM\t<3\n</s>\n"
    assert read_block(text).tokens["lemma"].to_list() == ["a", "<", "<b>", "<3"]


def test_white_space_is_never_a_token_and_long_tokens_are_shortened():
    text = (
        build_vertical("<s>")
        + " \tSP\t \n\u200b\tNN\tx\n&nbsp;\tNN\tx\n"
        + build_vertical("a " + "b" * 300)
    )
    assert list_sentences(read_block(text, columns=("word", "pos", "lemma"))) == ["a " + "b" * 255]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<s> a . b <hi> c </hi> <p> d ¶ e </s> <s> f </s>", ["a . b c d e", "f"]),
        ('a ! ? b . " ) c', ["a ! ?", 'b . " )', "c"]),
        ("<head> a </head> <p> b <hi> c </hi> d </p> e ¶ f", ["a", "b c d", "e", "f"]),
        ("<doc> <s> a </doc> <doc> b </s>", ["a", "b"]),
    ],
)
def test_sentences(text, expected):
    assert list_sentences(read_block(build_vertical(text))) == expected


def test_glue_marks_decide_the_spacing():
    assert reconstruct_text(read_block(build_vertical("a <g/> - <g/> b , c <g/> ."))) == "a-b , c."


def test_without_glue_marks_punctuation_is_set_as_in_print():
    text = 'I do n\'t ( ever ) say " no " , or „ ja “ to $ 5 .'
    assert (
        reconstruct_text(read_block(build_vertical(text)))
        == 'I don\'t (ever) say "no", or „ja“ to $5.'
    )


def test_documents_inherit_from_the_structures_around_them():
    text = convert_spaces_to_tabs("""
        <?xml version="1.0"?>
        <session date='2020' type="plenary">
        <speaker name="Nobody">
        </speaker>
        <speaker name="Ada" type=speech>
        <p n="1">
        Yes UH yes
        </p>
        </speaker>
        </session>
        <DOC>
        No UH no
    """)
    metadata = {"name": "Ada", "type": "speech", "date": "2020", "session_type": "plenary"}
    assert list_documents(read_block(text)) == [(0, "Ada", metadata), (1, "a.txt:11", {})]


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        (r'title="The \"long\" talk"', 'The "long" talk'),
        (r'title="\"a\" b=\"c\""', '"a" b="c"'),
        (r"title='Ann\'s talk'", "Ann's talk"),
        ('title="The "long" talk"', 'The "long" talk'),
        ('title="12" records"', '12" records'),
        (r'title="C:\talks\"', "C:\\talks\\"),
        ('title="a > b" draft', "a > b"),
    ],
)
@pytest.mark.parametrize("tag", ['<text {} id="a">', "<text id=a {}>"])
def test_quotation_marks_in_attributes(tag, attribute, expected):
    block = read_block(tag.format(attribute) + "\n" + build_vertical("a"), "a.vrt")
    assert block.documents[0].metadata == {"id": "a", "title": expected}


@pytest.mark.parametrize("size", [60, 8_000_000])
def test_nested_structures_of_one_name_keep_their_metadata(monkeypatch, size):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", size)
    text = '<div genre="news" n="1">\n<div n="2">\n<div n="3">\n' + build_vertical(
        "<text> a </text> </div> </div> <text> b </text> </div> <text> c </text>"
    )
    assert [document.metadata for document in read_block(text, "a.vrt").documents] == [
        {"n": "3", "div_n": "2", "div_n_2": "1", "genre": "news"},
        {"n": "1", "genre": "news"},
        {},
    ]


def test_nested_divisions_as_documents():
    text = '<div genre="news">\n<div year="1990">\n' + build_vertical("a </div> b </div>")
    assert [document.metadata for document in read_block(text, "a.vrt").documents] == [
        {"year": "1990", "genre": "news"},
        {"genre": "news"},
    ]


@pytest.mark.parametrize("name", ["doc", "div"])
def test_an_unclosed_structure_ends_at_the_next_one(name):
    text = f'<{name} a="1">\n' + build_vertical("a") + f'<{name} b="2">\n' + build_vertical("b")
    assert [document.metadata for document in read_block(text).documents] == [
        {"a": "1"},
        {"b": "2"},
    ]


def test_any_structure_with_attributes_may_mark_documents():
    text = (
        '<letter id="1">\n'
        + build_vertical("a </letter>")
        + '<letter id="2">\n'
        + build_vertical("b")
    )
    assert list_documents(read_block(text)) == [(0, "1", {"id": "1"}), (1, "2", {"id": "2"})]


def test_dependency_columns():
    columns = ("id", "word", "upos", "head", "deprel")
    text = convert_spaces_to_tabs(
        "1 Dr PROPN 3 nsubj\n2 . PUNCT 1 punct\n3 won VERB 0 root\n1 Yes INTJ 0 root"
    )
    block = read_block(text, columns=columns)
    assert list_sentences(block) == ["Dr . won", "Yes"]
    assert block.tokens["head"].to_list() == [2, -1, 0, 0]
    assert capture_read_error(text.replace("3\tnsubj", "4\tnsubj"), columns=columns).line == 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (build_vertical("<s> a b") + "c\tNN\n", 4, "columns option"),
        (build_vertical("<s> a b") + '<doc id="1"\n', 4, "not a structure tag"),
        ("<s>\n" + format_rows("{0} {1} {2}"), 2, "no tab"),
        ("A title\t\t\n" + format_rows("{0}\t{1}\t{2}"), 1, "'A title"),
        (format_rows('"{0}"\t"{1}"\t"{2}"'), 1, "columns option"),
        (format_rows("\t{1}\t{2}"), 1, "columns option"),
        ("".join(f"go\tVB\t{w}\n" for w in ("go", "goes", "gone")), 1, "columns option"),
        ("<doc>\n</doc>\n", None, "no tokens"),
    ],
)
def test_errors_name_their_line(text, line, cause):
    error = capture_read_error(text, "a.vrt")
    assert (error.line, cause in error.cause) == (line, True), error


@pytest.mark.parametrize("size", [100_000, 8_000_000])
def test_an_endless_sentence_is_cut(monkeypatch, size):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", size)
    starts = read_block(build_vertical("<s> a </s> <s>" + " a ." * 35_000)).tokens["sentence_start"]
    assert starts.arg_true().to_list() == [0, 1, 30_001, 60_001]


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", 100)
    monkeypatch.setattr(characters, "MAX_TEXT_CHUNK_BYTES", 1000)
    error = capture_read_error(build_vertical("a b") + "c" * 2000, "a.vrt")
    assert (error.line, "No sentence ends" in error.cause) == (1, True)


def test_germaparl(shared_data):
    text = gzip.decompress((shared_data / "oracles/germaparl1386.vrt.gz").read_bytes()).decode()
    block = read_block(text, "germaparl1386.vrt.gz", "de")
    bodies = (part.partition("</s>")[0].splitlines() for part in text.split("<s>\n")[1:])
    assert [s.count(" ") + 1 for s in list_sentences(block)] == [len(body) for body in bodies]
    assert len(block.tokens) == 149_800
    assert len(block.documents) == 346
    assert block.documents[-1].metadata["date"] == "1996-02-08"


@pytest.mark.parametrize(
    ("name", "language", "count", "second"),
    [
        ("bundestag_18_001.cwb.vrt", "de", 8402, ("Alterspräsident", "Alterspräsident", "NOUN")),
        ("GUM_news_iodine.treetagger-sgml.xml", "en", 1071, ("children", "child", "NOUN")),
    ],
)
def test_real_vertical_files(shared_data, name, language, count, second):
    tokens = read_block((shared_data / "formats" / name).read_bytes(), name, language).tokens
    assert (len(tokens), tokens.row(1)[:3]) == (count, second)
