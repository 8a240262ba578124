import polars as pl
import pytest

from app.nlp.typography import normalize_lemmas
from tests.formats.reader_helpers import read_block, read_raw_documents
from tests.formats.test_plain import require_standard_pipeline


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((f"don{mark}t", "don't") for mark in "’‘´`ʼ′＇\x92"),
        ("the 1990’s and the dogs´ bones", "the 1990's and the dogs' bones"),
        ("cafe\u0301’s", "café's"),
        ("ﬁnal oﬃce ﬂow ﬆop Ĳssel Geſetz", "final office flow stop IJssel Gesetz"),
        ("well\u2011known co\u2010op", "well-known co-op"),
        ("Ｗｏｒｄ 𝐛𝐨𝐥𝐝 ｶﾞｲﾄﾞ", "Word bold ガイド"),
        ("\ufedb\ufe98\ufe8e\ufe8f كتـــاب", "كتاب كتاب"),
    ],
)
def test_typographic_variants_have_one_spelling(written, expected):
    assert read_raw_documents(written, "a.txt")[0][2] == [expected]


def test_distinctive_characters_are_kept():
    text = "‘Œuvre’ of Ærø, Straße, Hawaiʻi, 5 m², ½ and 1990–1995…"
    assert read_raw_documents(text, "a.txt")[0][2] == [text]


def test_apostrophe_variants_are_parsed_alike():
    text = "\n".join(f"I don{mark}t know at six o{mark}clock." for mark in "'’´`")
    lemmas = read_block(text, pipeline=require_standard_pipeline("en")).tokens["lemma"].to_list()
    assert (lemmas.count("not"), lemmas.count("o'clock")) == (4, 4)


def test_lemmas_are_normalized_at_their_edges_but_punctuation_is_not():
    lemmas = pl.Series(["l’", "’tis", "ﬁnal", "’", "``", "dog"])
    assert normalize_lemmas(lemmas).to_list() == ["l'", "'tis", "final", "’", "``", "dog"]
