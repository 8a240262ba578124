"""Counts all pairs of a corpus or subcorpus sequentially, reading a memory page once per pass."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from app.index.arrays import CHUNK_SIZE, Array
from app.index.corpus import CorpusIndex
from app.index.layers import partition_terms
from app.index.links import LinkContext, sum_sparse_counts
from app.runtime.parallel import map_in_threads

PASS_TOKENS = 25_000_000
SLICE_ROWS = 100_000

SparseCounts = tuple[Array, Array]


def iter_pair_counts(
    get_index: Callable[[], CorpusIndex],
    label_mask: Array,
    pass_tokens: int = PASS_TOKENS,
    layer: str = "lemma_pos",
    links: LinkContext | None = None,
) -> Iterator[tuple[float, SparseCounts]]:
    """Yield (progress fraction, (keys, counts)) for `label_mask`'s pairs, a few nodes at a time.

    `LinkContext.build_candidates` decodes the counts. `links` defaults to the syntactic context. To
    bound memory, one pass over the text covers only terms with about `pass_tokens` tokens.
    """

    def count_chunk(terms: range, first: int) -> SparseCounts:
        chunk_index = get_index()
        selection = chunk_index.selection
        ranges = np.array(
            [selection.starts, selection.stops] if selection else [[0], [chunk_index.token_count]],
            np.int64,
        )
        ranges = ranges.clip(first, first + CHUNK_SIZE)
        return (links or chunk_index.links["syntactic"]).count_pairs(
            chunk_index.layers[layer], ranges, terms, label_mask
        )

    index = get_index()
    starts = index.layers[layer].posting_starts
    passes = partition_terms(starts, pass_tokens)
    keys_per_node = len(label_mask) * (len(starts) - 1)
    for pass_index, terms in enumerate(passes):
        chunk_starts = range(0, index.full_corpus.token_count, CHUNK_SIZE)
        keys, f = sum_sparse_counts(
            map_in_threads(partial(count_chunk, range(*terms)), chunk_starts)
        )
        split_indices = np.searchsorted(keys, keys[::SLICE_ROWS] // keys_per_node * keys_per_node)
        for start, stop in pairwise(sorted({*split_indices.tolist(), len(keys)})):
            yield (pass_index + stop / len(keys)) / len(passes), (keys[start:stop], f[start:stop])
