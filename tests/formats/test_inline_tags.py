import pytest

from app.formats import inline_tags
from app.formats.blocks import ReaderOptions
from tests.formats.reader_helpers import (
    list_documents,
    list_sentences,
    read_block,
    reconstruct_text,
    split_text,
)


@pytest.mark.parametrize(
    ("text", "lemma"),
    [
        ("The_DT dogs_NNS barked_VBD ._.", "dogs"),
        ("The_DT dogs_NNS barked_VVD ._SENT \n", "dogs"),
        ("^ The_AT dogs_NN2 barked_VVD ._. \n", "dogs"),
        ("<s>\nThe_AT0 dogs_NN2 barked_VVD-VVN ._PUN\n</s>\n", "dogs"),
        ("The_DET\ndogs_NOUN\nbarked_VERB\n._PUNCT\n", "dogs"),
        ("\n\n\tThe/at dogs/nns barked/vbd ./.\n\n", "dogs"),
        ("==========\n\n[ The/DT dogs/NNS ]\nbarked/VBD ./.\n", "dogs"),
        ("1\tThe_DT dogs_NNS barked_VBD ._.\n", "dogs"),
        ("The_DT_the dogs_NNS_dog barked_VBD_bark ._._.", "dog"),
        ("The/the/DT dogs/dog/NNS barked/bark/VBD ././.", "dog"),
    ],
)
def test_token_formats(text, lemma):
    block = read_block(text)
    assert list_sentences(block) == ["The dogs barked ."]
    assert reconstruct_text(block) == "The dogs barked."
    assert block.tokens["upos"].to_list() == ["DET", "NOUN", "VERB", "PUNCT"]
    assert block.tokens["lemma"][1] == lemma


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Add/VB 1/2/CD and/or/CC 3\\/4/CD //SYM cups/NNS", "Add 1/2 and/or 3/4 / cups"),
        ("Use_VB my_file_NN __SYM <_SYM x_NN >_SYM now_RB", "Use my_file _ < x > now"),
        ("He/PP said/VVD that/IN/that dogs/NNS bark/VVP", "He said that dogs bark"),
    ],
)
def test_words_may_contain_the_separator(text, expected):
    assert list_sentences(read_block(text)) == [expected]


@pytest.mark.parametrize("chunk_bytes", [40, 1_000_000])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dogs_NNS bark_VBP ._. Cats_NNS purr_VBP ._.", ["Dogs bark .", "Cats purr ."]),
        ("Big_JJ News_NN\nDogs_NNS bark_VBP ._.\n", ["Big News", "Dogs bark ."]),
        ("hi_UH\n" + "dogs_NNS " * 40 + "._.\n", ["hi", "dogs " * 40 + "."]),
        ("dogs_NNS bark_VBP\ncats_NNS purr_VBP\n", ["dogs bark", "cats purr"]),
        (
            "News_NN\n\nThe_DT dogs_NNS\nbark_VBP at_IN\nAnn_NNP ._. Cats_NNS\npurr_VBP ._.\n",
            ["News", "The dogs bark at Ann .", "Cats purr ."],
        ),
    ],
)
def test_sentence_boundaries(monkeypatch, chunk_bytes, text, expected):
    monkeypatch.setattr(inline_tags, "_CHUNK_BYTES", chunk_bytes)
    assert list_sentences(read_block(text)) == expected


def test_structure_tags_give_documents():
    text = '<text id="a" year="1990">Dogs_NNS bark_VBP</text>\n<text id="b">\nCats_NNS\n</text>'
    assert list_documents(read_block(text)) == [
        (0, "a", {"id": "a", "year": "1990"}),
        (2, "b", {"id": "b"}),
    ]


def test_an_unknown_tagset_is_not_parsed_as_prose():
    tokens = read_block(
        "Hunde_SUBS bellen_ZEITW ._ENDE Katzen_SUBS auch_UMST ._ENDE", language="de"
    ).tokens
    assert tokens.select("word", "tag").row(0) == ("Hunde", "SUBS")


@pytest.mark.parametrize(
    "text",
    [
        "He and/or she will say yes/no to this/that.",
        "The tagger writes dog_NN and barks_VBZ and the_DT for these words.",
        "MAX_SIZE MIN_SIZE DEFAULT_PATH USER_ID",
        "sign_in log_in go_to opt_in",
        "src/main docs/index tests/unit app/models",
        "12/05 13/05 14/05 15/05",
        "EUR/USD GBP/USD USD/JPY",
        "https://example.org/a https://example.org/b https://example.org/c",
        "_very_ _big_ _news_ _today_",
        "km/h m/s and/or",
        "./configure ./build ./run",
    ],
)
def test_other_text_is_not_mistaken_for_tagged_text(text):
    assert split_text(text, "a.txt", ReaderOptions("en"))[0].format == "text"
