import numpy as np
import polars as pl

from app.index import arrays, build, layers, link_extraction
from app.index.corpus import CorpusIndex
from app.nlp.packing import PackedTokens
from app.nlp.relations.matcher import RELATIONS
from app.nlp.tokens import SCHEMA
from tests.index.random_corpora import build_test_index, generate_documents, iter_all_pairs
from tests.snippets import parse_tokens


def build_and_dump_index(directory, blocks):
    """Index `blocks` in `directory`, and return its pairs and main columns for comparison."""
    directory.mkdir()
    build.build_index(directory, blocks, "en")
    index = CorpusIndex(directory)
    layer, pairs = index.get_layer("lemma_pos"), set()
    for links in index.links.values():
        pairs |= set(iter_all_pairs(index, links, layer))
    columns = (layer.column, index.sentence_starts, index.document_starts, index.document_ids)
    columns += (layer.postings, layer.sentence_frequencies)
    return pairs, [column.tolist() for column in columns]


def test_an_index_does_not_depend_on_where_its_blocks_are_cut(tmp_path, monkeypatch):
    documents = generate_documents(0)
    starts = np.cumsum([0, *map(len, documents[:-1])]).tolist()
    block = build.IndexInputBlock(
        PackedTokens.from_table(pl.concat(documents)), {start: 7 + start for start in starts}
    )
    expected = build_and_dump_index(tmp_path / "whole", [block])
    for module in (build, link_extraction):
        monkeypatch.setattr(module, "BATCH_TOKENS", 40)
    monkeypatch.setattr(layers, "MAX_POSTINGS_PER_PASS", 50)
    monkeypatch.setattr(layers, "CHUNK_SIZE", 64)
    monkeypatch.setattr(arrays, "CHUNK_SIZE", 64)
    blocks = [
        build.IndexInputBlock(PackedTokens.from_table(document), {0: 7 + start})
        for document, start in zip(documents, starts, strict=True)
    ]
    assert build_and_dump_index(tmp_path / "cut", blocks) == expected
    assert len(expected[0]) > 50 and expected[1][2] == starts


def test_a_new_column_or_wider_dtype_in_a_late_block_preserves_earlier_blocks(
    tmp_path, monkeypatch
):
    """The particle adds a column, and 300 tags exceed a one-byte code."""
    monkeypatch.setattr(build, "BATCH_TOKENS", 1)
    early = parse_tokens("gave give VERB 0 root VBD")
    many_tags = pl.concat([early] * 300).with_columns(tag=pl.int_range(300).cast(SCHEMA["tag"]))
    late = parse_tokens("gave give VERB 0 root VBD\nup up ADP 1 compound:prt RP")
    index = build_test_index(tmp_path, [early, late, many_tags])

    def decode_column(attribute):
        return attribute.series.gather(attribute.get_terms(np.arange(index.token_count))).to_list()

    assert decode_column(index.get_layer("lemma")) == ["give", "give up", "", *["give"] * 300]
    assert decode_column(index.annotated_lemmas) == ["give", "give", "up", *["give"] * 300]
    assert decode_column(index.attributes["tag"]) == ["VBD", "VBD", "RP", *map(str, range(300))]


def test_a_grammar_may_have_no_relation_with_a_panel(tmp_path):
    blocks = [build.IndexInputBlock(PackedTokens.from_table(generate_documents(0)[0]), {0: 1})]
    build.build_index(tmp_path, blocks, "en", {"clause": RELATIONS["clause"]})
    index = CorpusIndex(tmp_path)
    assert not index.links["syntactic"].labels
    assert (
        len(list(iter_all_pairs(index, index.links["dependency"], index.get_layer("lemma")))) > 10
    )
