import gzip
import re
from itertools import pairwise

import polars as pl
import pytest

from app.formats import annotated
from app.formats.characters import MAX_TOKEN_CHARACTERS, normalize_characters
from tests.formats.reader_helpers import (
    capture_read_error,
    convert_spaces_to_tabs,
    list_documents,
    list_sentences,
    read_block,
    reconstruct_text,
)

FRENCH = convert_spaces_to_tabs("""
    # newdoc id = first
    # meta::genre = news & views
    1 Vins vin NOUN NC Number=Plur 0 root _ _
    2-3 des _ _ _ _ _ _ _ SpaceAfter=No
    2 de de ADP P _ 4 case _ _
    3 les le DET D _ 4 det _ _
    3.1 sont être AUX _ _ _ _ 4:cop _
    4 Alpes _ PROPN _ _ 1 nmod:poss _ SpaceAfter=No
    5 . . PUNCT _ _ 1 punct _ _

    # newdoc id = empty

    # meta::genre = blog
    # newdoc
    1 Oui oui INTJ _ _ _ _ _ _
""")


def build_sentence(*heads):
    """Return a CoNLL-U sentence with one word for each of `heads`."""
    return (
        "".join(f"{n}\tw{n}\tw\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, head in enumerate(heads, 1))
        + "\n"
    )


def test_ranges_and_empty_nodes_take_no_position():
    block = read_block(FRENCH, language="fr")
    assert list_sentences(block) == ["Vins de les Alpes .", "Oui"]
    assert reconstruct_text(block) == "Vins desAlpes. Oui"
    assert block.tokens["written"].to_list() == [None, "des", "", None, None, None]
    assert block.tokens["head"].to_list() == [0, 2, 1, -3, -4, 0]


def test_subtypes_stay_and_underscores_are_blanks():
    tokens = read_block(FRENCH, language="fr").tokens
    assert tokens.row(3)[:6] == ("Alpes", "Alpes", "PROPN", "", "", "nmod:poss")
    assert tokens.row(0)[3:5] == ("NC", "Number=Plur")
    assert tokens["deprel"][5] == ""


def test_documents_and_their_metadata():
    assert list_documents(read_block(FRENCH)) == [
        (0, "first", {"genre": "news & views"}),
        (5, "a.txt:14", {"genre": "blog"}),
    ]
    assert list_documents(read_block("# meta::year = 1999\n" + build_sentence(0))) == [
        (0, "a.txt", {"year": "1999"})
    ]


def test_upos_comes_from_xpos_where_it_is_missing():
    text = convert_spaces_to_tabs("1 Dogs dog _ NNS _ 2 nsubj _ _\n2 bark bark _ ?? _ 0 ROOT _ _")
    assert read_block(text).tokens.select("upos", "deprel").rows() == [
        ("NOUN", "nsubj"),
        ("X", "root"),
    ]


def test_labels_saved_from_spacy_are_converted():
    text = convert_spaces_to_tabs("""
        1 Sit sit VERB VB _ 0 ROOT _ _
        2 on on ADP IN _ 1 prep _ _
        3 chairs chair NOUN NNS _ 2 pobj _ _
    """)
    assert read_block(text).tokens.select("deprel", "head").rows() == [
        ("root", 0),
        ("case", 1),
        ("obl", -2),
    ]


def test_words_are_nfc_and_hold_nothing_invisible():
    text = "1\tdru\u0308\xadcken\tdru\u0308cken\u200b\tVERB\t_\t_\t0\troot\t_\t_\n"
    assert read_block(text).tokens.row(0)[:2] == ("drücken", "drücken")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (build_sentence(0, 3), 4, "head of 'w2' is '3'"),
        (build_sentence(0, "x"), 4, "head of 'w2' is 'x'"),
        (build_sentence(0, -1), 4, "head of 'w2' is '-1'"),
        (build_sentence(0, 2), 4, "cycle"),
        (build_sentence(0, 3, 4, 2), 4, "cycle"),
        (build_sentence(2, 1), 3, "cycle"),
        (build_sentence(0, 1).replace("2\tw2", "3\tw2"), 4, "ID is '3' instead of 2"),
        (build_sentence(0).replace("\t", " "), 3, "10 fields"),
        (build_sentence(0).replace("w1", " "), 3, "empty"),
        ("1-3\tab" + "\t_" * 8 + "\n" + build_sentence(0, 1), 3, "range 1-3"),
        (build_sentence(0).strip() + "\n1-1\tab" + "\t_" * 8, 4, "range 1-1"),
        (build_sentence(0, *[1] * 30_000), 3, "30,001 tokens"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_their_line(text, line, cause):
    error = capture_read_error(build_sentence(0) + text)
    assert (error.line, cause in error.cause) == (line, True), error


def test_error_in_a_later_chunk_reports_the_line_in_the_file(monkeypatch):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", 100)
    assert capture_read_error(build_sentence(0, 1) * 20 + build_sentence(9)).line == 61


@pytest.mark.parametrize(
    ("misc", "expected"),
    [
        ("CorrectSpaceAfter=No", "a b"),
        ("CorrectSpaceAfter=Yes|SpaceAfter=No", "ab"),
        ("SpaceAfter=No|Gloss=x", "ab"),
        ("SpacesAfter=\\n", "a b"),
    ],
)
def test_only_space_after_decides_the_spacing(misc, expected):
    text = convert_spaces_to_tabs(f"1 a a X _ _ 0 root _ {misc}\n2 b b X _ _ 1 dep _ _")
    assert reconstruct_text(read_block(text)) == expected


@pytest.mark.parametrize("size", [30, 8_000_000])
@pytest.mark.parametrize("id_column", ["", " ID"])
def test_conllu_plus_needs_no_leading_id(monkeypatch, size, id_column):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", size)
    text = convert_spaces_to_tabs(f"""
        # global.columns = FORM UPOS HEAD DEPREL{id_column}
        Dogs NOUN 2 nsubj{id_column and " 1"}
        bark VERB 0 root{id_column and " 2"}

        # newdoc id = second
        Use VERB 0 root{id_column and " 1"}
        HASHtags NOUN 1 obj{id_column and " 2"}
    """).replace("HASH", "#")
    block = read_block(text, "a.conllup")
    assert list_sentences(block) == ["Dogs bark", "Use #tags"]
    assert block.tokens["head"].to_list() == [1, 0, 0, -1]
    assert list_documents(block) == [(0, "a.conllup", {}), (2, "second", {})]


def test_comments_alone_are_refused():
    assert "no words" in capture_read_error("# sent_id = 1\n").cause


def test_an_unparsed_sentence_over_the_limit_is_cut():
    starts = read_block(build_sentence(*"_" * 30_002)).tokens["sentence_start"]
    assert starts.arg_true().to_list() == [0, 30_000]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("en-ewt", 254_818),
        ("en-gum", 98_363),
        ("de-gsd", 28_979),
        ("fr-pud", 24_726),
        ("he-iahltwiki", 10_734),
    ],
)
def test_treebanks_read_back_as_their_text(shared_data, name, count):
    text = gzip.decompress((shared_data / "treebanks" / f"{name}.conllu.gz").read_bytes()).decode()
    block = read_block(text, language=name[:2])
    sentence_texts = re.findall(r"(?m)^# text = (.*)", text)
    assert len(block.tokens) == count
    boundaries = [*block.tokens["sentence_start"].arg_true(), count]
    rows = block.tokens.select(pl.coalesce("written", "word"), "space_after").rows()
    for (start, end), expected in zip(pairwise(boundaries), sentence_texts, strict=True):
        actual = "".join(word + " " * space for word, space in rows[start:end])
        if max(map(len, expected.split())) <= MAX_TOKEN_CHARACTERS:
            assert actual.split() == normalize_characters(expected).split()
