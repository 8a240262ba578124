"""Hit counts against those of CQP.

`cqp_counts.tsv` holds what CQP 3.5 answered to `size` for each query, over UD English EWT as
`write_vertical` in benchmarks/peers.py writes it. `benchmarks/concordance.py --queries` asks again.
"""

import gzip
import io
from pathlib import Path

from app.formats.blocks import ReaderOptions
from app.formats.readers import annotate_chunks, split_corpus_file
from app.index.search import find_hits
from tests.index.random_corpora import build_test_index


def test_hit_counts_equal_those_of_cqp(shared_data, tmp_path):
    path, options = shared_data / "treebanks" / "en-ewt.conllu.gz", ReaderOptions("en")
    chunks = list(
        split_corpus_file(path.name, io.BytesIO(gzip.decompress(path.read_bytes())), options)
    )
    index = build_test_index(tmp_path, [block.tokens for block in annotate_chunks(chunks, options)])
    lines = Path(__file__).with_name("cqp_counts.tsv").read_text().splitlines()
    expected = {query: int(count) for count, query in (line.split("\t") for line in lines)}
    assert len(expected) >= 60
    assert {query: len(find_hits(index, query)) for query in expected} == expected
