import pytest

from tests.formats.reader_helpers import (
    capture_read_error,
    list_sentences,
    read_block,
    read_raw_documents,
)


@pytest.fixture
def sample_file_loader(shared_data):
    return lambda name: ((shared_data / "formats" / name).read_bytes(), name)


@pytest.mark.parametrize(
    ("name", "language", "counts", "first", "key"),
    [
        ("GUM_news_iodine.treetagger-sgml.xml", "en", (1071, 41), "Australian children", "type"),
        ("bundestag_18_001.cwb.vrt", "de", (8402, 538), "Herr Alterspräsident ,", "party"),
        ("tei-w.en.Lyall.xml", "en", (16449, 832), "MY FIRST STAGE", "author"),
    ],
)
def test_tagged_files(sample_file_loader, name, language, counts, first, key):
    block = read_block(*sample_file_loader(name), language)
    assert (len(block.tokens), len(list_sentences(block))) == counts
    assert list_sentences(block)[0].startswith(first)
    assert (block.tokens["upos"] == "X").mean() < 0.001
    assert key in block.documents[0].metadata


def test_both_editions_of_a_novel_have_the_same_letters(sample_file_loader):
    ((_, metadata, passages),) = read_raw_documents(*sample_file_loader("tei-plain.en.Lyall.xml"))
    tagged = read_block(*sample_file_loader("tei-w.en.Lyall.xml"))
    assert (metadata["year"], tagged.documents[0].metadata) == ("1887", metadata)
    letters = ["".join(filter(str.isalpha, "".join(t))) for t in (passages, tagged.tokens["word"])]
    assert letters[0] == letters[1]


def test_leipzig_sentences(sample_file_loader):
    ((_, _, passages),) = read_raw_documents(
        *sample_file_loader("eng_wikipedia_2016_10K-sentences.txt")
    )
    assert len(passages) == 10_000
    assert passages[1] == "13 October 1962 marked the initial working session of the Council."


def test_protocols_with_old_line_ends_and_a_code_page(sample_file_loader):
    assert (
        read_raw_documents(*sample_file_loader("bundestag_17005.utf8-cr.txt"), "de")[0][2][1]
        == "Deutscher Bundestag"
    )
    protocol = sample_file_loader("bundestag_18050.8bit-crlf.txt")
    assert capture_read_error(*protocol, encoding="utf-8").line == 9
    assert read_raw_documents(*protocol, "de")[0][2][6].startswith("Glückwünsche zum")
