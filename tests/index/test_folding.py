import polars as pl
import pytest

from app.index.folding import get_folding
from app.index.metadata import DocumentMetadata
from app.index.search import find_hits
from app.index.surface_forms import AttributeNormalizer
from tests.index.random_corpora import build_test_index
from tests.snippets import parse_tokens

WORDS = {
    "tr": "İstanbul ılık ILIK ilik İLİK Irmak çay cuma dağ",
    "el": "ΛΟΓΟΣ λόγος λόγῳ πότε ποτέ",
    "ar": "كِتَاب كتـاب كتاب",
    "he": "שָׁלוֹם שלום",
    "de": "Maße Masse Straße STRASSE İstanbul o'clock … （ 한국 がき かき",
    "sv": "zon äta åka öl apa",
    "es": "ñu nube oso ábaco",
}


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    def build_language_index(language, words):
        rows = parse_tokens("\n\n".join(f"{word} {word} NOUN 0 root" for word in words.split()))
        return build_test_index(tmp_path_factory.mktemp(language), [rows], language)

    return {language: build_language_index(language, words) for language, words in WORDS.items()}


@pytest.mark.parametrize(
    ("language", "query", "expected"),
    [
        ("tr", "istanbul", "İstanbul"),
        ("tr", "ılık", "ılık ILIK"),
        ("tr", "ILIK", "ılık ILIK"),
        ("tr", "irmak", ""),
        ("tr", "ı*", "ılık ILIK Irmak"),
        ("tr", "dag", "dağ"),
        ("tr", '"ilik"%c', "ilik İLİK"),
        ("tr", '"ilik"%cd', "ilik İLİK"),
        ("tr", '".l[i]k"%c', "ilik İLİK"),
        ("tr", '"(?i:[H-J])[lL].."', "ılık ILIK"),
        ("tr", '".*IK"%c', "ılık ILIK"),
        ("tr", '[lc="ı.*"]', "ılık ILIK Irmak"),
        ("tr", '[lempos_lc="ilik-n"]', "ilik İLİK"),
        ("tr", '"çay" within <doc city="ısparta"%c/>', "çay"),
        ("tr", '"çay" within <doc city="isparta"%c/>', ""),
        ("tr", "[word=lc %c]", WORDS["tr"]),
        ("el", "λογος", "ΛΟΓΟΣ λόγος"),
        ("el", "πότε", "πότε"),
        ("el", '"λογοσ"%cd', "ΛΟΓΟΣ λόγος"),
        ("el", '"λογοσ.*"%c', "ΛΟΓΟΣ"),
        ("el", '"λογω"%d', "λόγῳ"),
        ("ar", '"كتاب"%d', WORDS["ar"]),
        ("ar", "كتاب", WORDS["ar"]),
        ("ar", "كت*", WORDS["ar"]),
        ("ar", "كِتَاب", "كِتَاب"),
        ("he", "שלום", WORDS["he"]),
        ("de", "masse", "Masse"),
        ("de", "strasse", "Straße STRASSE"),
        ("de", '"maße"%c', "Maße"),
        ("de", '[lc="istanbul"]', "İstanbul"),
        ("de", "o’clock", "o'clock"),
        ("de", '"…|（"%d', "… （"),
        ("de", '".."%d', "한국 がき かき"),
        ("de", '"かき"%d', "かき"),
    ],
)
def test_query_folds_by_language(indexes, language, query, expected):
    index, words = indexes[language], WORDS[language].split()
    hits = find_hits(index, query, lambda: DocumentMetadata([{"city": "Isparta"}], index.folding))
    assert [words[position] for position in hits.nodes] == expected.split()


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("tr", "cuma çay dağ ILIK ılık Irmak ilik İLİK İstanbul"),
        ("sv", "apa zon åka äta öl"),
        ("es", "ábaco nube ñu oso"),
    ],
)
def test_alphabetical_order_follows_the_language(indexes, language, expected):
    layer = indexes[language].get_layer("form")
    terms = sorted(
        range(1, len(layer)), key=lambda t: (layer.alphabetical_ranks[t], layer.texts[t])
    )
    assert [layer.texts[term] for term in terms] == expected.split()


def test_lookup_and_grouping_distinguish_turkish_dotless_i(indexes):
    layer = indexes["tr"].get_layer("form")
    terms = layer.find_folded("ILI", prefix=True)
    assert {layer.texts[term] for term in terms} == {"ılık", "ILIK"}
    assert AttributeNormalizer(layer, ignore_case=True).decode_terms(terms).to_list() == [
        "ılık",
        "ılık",
    ]
    assert set(layer.caseless_ranks[terms]).isdisjoint(
        layer.caseless_ranks[layer.find_folded("ilik")]
    )


@pytest.mark.parametrize("language", ["", "tr", "az-Latn", "sv"])
def test_series_functions_equal_their_scalar_forms(language):
    folding, words = get_folding(language), " ".join(WORDS.values()).split()
    for scalar, vectorized in [
        (folding.to_lowercase, folding.to_lowercase_series),
        (folding.fold_case, folding.fold_series_case),
        (folding.strip_diacritics, folding.strip_series_diacritics),
        (folding.fold_text, folding.fold_series),
        (folding.make_sort_key, folding.make_sort_keys),
    ]:
        assert vectorized(pl.Series(words)).to_list() == list(map(scalar, words))
