import gzip

import polars as pl
import pytest

from app.formats.blocks import AnnotatedBlock, DocumentStart
from app.formats.writers import to_conllu, to_vertical
from app.nlp.packing import PackedTokens
from tests.formats.reader_helpers import convert_spaces_to_tabs, read_block

CONLLU = convert_spaces_to_tabs("""
# newdoc id = a <b> & "c"
# meta::id = 7
# sent_id = 1
# text = Voy al mar.
1 Voy ir VERB V Mood=Ind 0 root _ _
2-3 al _ _ _ _ _ _ _ _
2 a a ADP _ _ 4 case _ _
3 el el DET _ _ 4 det _ _
4 mar mar NOUN _ _ 1 obl:arg _ SpaceAfter=No
5 . . PUNCT _ _ 1 punct _ _

# newdoc id = next
# sent_id = 2
# text = <s> &amp; _ #
1 <s> <s> X _ _ _ _ _ _
2 &amp; &amp; X _ _ _ _ _ _
3 _ _ SYM _ _ _ _ _ _
4 # # SYM _ _ _ _ _ _
""")
WRITERS = pytest.mark.parametrize("write", [to_conllu, to_vertical])


def test_conllu_is_written_as_it_was_read():
    assert b"".join(to_conllu([read_block(CONLLU)])).decode() == CONLLU + "\n"


@WRITERS
def test_several_blocks_round_trip_as_one_file(write):
    original_block = read_block(CONLLU)
    tokens = original_block.tokens
    blocks = [
        original_block,
        AnnotatedBlock(PackedTokens.from_table(tokens[:0]), []),
        AnnotatedBlock(PackedTokens.from_table(tokens), [DocumentStart(5, "last", {"a_b": "x=y"})]),
    ]
    reread_block = read_block(b"".join(write(blocks)))
    assert reread_block.tokens.equals(pl.concat([tokens, tokens]))
    assert reread_block.documents == [
        *original_block.documents,
        DocumentStart(14, "last", {"a_b": "x=y"}),
    ]


@WRITERS
@pytest.mark.parametrize("treebank", ["fr-pud", "he-iahltwiki"])
def test_treebanks_round_trip(shared_data, write, treebank):
    path = shared_data / "treebanks" / f"{treebank}.conllu.gz"
    block = read_block(gzip.decompress(path.read_bytes()), "a.conllu")
    reread_block = read_block(b"".join(write([block])))
    # Vertical text does not say whether a space follows a sentence.
    is_last = pl.col("sentence_start").shift(-1, fill_value=True)
    spaced = pl.col("space_after") | is_last
    assert reread_block.tokens.with_columns(spaced).equals(block.tokens.with_columns(spaced))
    assert reread_block.documents == block.documents
