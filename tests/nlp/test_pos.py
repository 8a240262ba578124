"""Part-of-speech names, as headword lists and gold tables spell them."""

import io

import pytest

from app.gold.table_parsing import TableFile, open_table_file, read_pairs
from app.nlp.pos import parse_pos
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError

EXPECTED_TAGS = {
    "a": "ADJ",
    "Adj.": "ADJ",
    "adverb": "ADV",
    "n.": "NOUN",
    "prep": "ADP",
    "Proper noun": "PROPN",
    "subordinator": "SCONJ",
    "vb": "VERB",
    "X": "X",
}


def read_node_tags(*spellings):
    text = "node,collocate,node_pos\n" + "".join(f"tea,strong,{name}\n" for name in spellings)
    with open_table_file(TableFile("gold.csv", io.BytesIO(text.encode())), None, "node") as table:
        return read_pairs(table)["node_pos"].to_list()


def test_headword_lists_and_gold_tables_accept_the_same_spellings():
    assert {name: parse_pos(name) for name in EXPECTED_TAGS} == EXPECTED_TAGS
    assert read_node_tags(*EXPECTED_TAGS, "", "N/A") == [*EXPECTED_TAGS.values(), None, None]


def test_an_unknown_spelling_is_rejected():
    assert parse_pos("other") is None
    with pytest.raises(InvalidInputError, match=r"Line 3: .* is 'vreb'\. Write one of: ADJ, ADP, "):
        read_node_tags("n", "vreb")


def test_tags_keep_their_stored_codes():
    assert " ".join(UPOS) == (
        "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
    )
