"""Stores a revision's co-occurrence counts in the database, computed as they are for sketches."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from app.core.app_context import AppContext
from app.corpora.revisions import load_revision_grammar, open_uncached_index
from app.db.bulk import delete_by_key_prefix, insert_frame
from app.db.cooccurrences import CountedLabel, CountedPair, CountedTerm
from app.db.corpora import Revision
from app.index.pair_counts import SparseCounts, iter_pair_counts
from app.nlp.tokens import UPOS
from app.runtime.parallel import map_in_threads

TOKENS_PER_PASS = 60_000_000

_LABEL_SCHEMA = {"relation": pl.String, "preposition": pl.String, "fused": pl.Boolean}


def store_counts(
    app_context: AppContext, revision: Revision, report: Callable[[int, int], None]
) -> None:
    """Insert the syntactic pairs, terms and labels of `revision`. Calls `report(done, total)`."""
    index = open_uncached_index(app_context, revision.key)
    layer, links = index.layers["lemma_pos"], index.links["syntactic"]
    grammar = load_revision_grammar(app_context, revision.key)
    is_base = [
        label.node_slot in (None, grammar[str(label.relation)].base) for label in links.labels
    ]
    insert = partial(insert_frame, app_context.database, revision_id=revision.id)
    is_paired = np.zeros(len(layer), bool)

    def build_pair_frame(chunk: tuple[float, SparseCounts]) -> tuple[float, pl.DataFrame]:
        nodes, candidates = links.build_candidates(layer, *chunk[1])
        key = {"node": nodes, "label": candidates.labels, "collocate": candidates.collocates}
        pairs = pl.DataFrame(key | {"f": candidates.f, "f1": candidates.f1, "f2": candidates.f2})
        return chunk[0], pairs

    # The index is mapped again for each chunk, to bound resident memory.
    open_index = partial(open_uncached_index, app_context, revision.key)
    report(0, 1000)
    for fraction, pairs in map_in_threads(
        build_pair_frame, iter_pair_counts(open_index, np.array(is_base), TOKENS_PER_PASS), 1
    ):
        insert(CountedPair, pairs)
        is_paired[pairs["node"].to_numpy()] = is_paired[pairs["collocate"].to_numpy()] = True
        report(int(1000 * fraction), 1000)

    terms = pl.DataFrame({"lemma": layer.series, "pos": pl.Series(UPOS).gather(layer.upos)})
    insert(CountedTerm, terms.with_row_index("number").filter(is_paired))
    label_columns = {
        name: [getattr(label, name) for label in links.labels] for name in _LABEL_SCHEMA
    }
    labels = pl.DataFrame(label_columns, _LABEL_SCHEMA)
    labels = labels.with_columns(n=links.sample_sizes).with_row_index("number")
    insert(CountedLabel, labels.filter(np.array(is_base)))


def delete_counts(app_context: AppContext, revision_id: int) -> None:
    """Delete the rows that `store_counts` inserted for `revision_id`."""
    for table in (CountedPair, CountedTerm, CountedLabel):
        delete_by_key_prefix(app_context.database, table, revision_id)
