"""Finds the hits of a query, in CQL or as a simple search."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.corpus import CorpusIndex
from app.index.cql.conditions import ConditionCompiler
from app.index.cql.limits import MAX_HITS, QueryBudget
from app.index.cql.matchers import concat_hits, mark_containing
from app.index.cql.parser import parse_condition, parse_query
from app.index.cql.planner import plan_query
from app.index.cql.simple import build_simple_pattern, extract_simple_query
from app.index.cql.syntax import QuerySyntaxError
from app.index.cql.token_sets import SearchScope
from app.index.metadata import DocumentMetadata
from app.index.positions import map_chunks
from app.runtime.errors import InvalidInputError

BLOCK_COST = 1 << 18
"""A search runs in blocks that read about this many positions, to stay in the CPU cache."""


@contextmanager
def _translate_query_errors(text: str, input_name: str) -> Iterator[None]:
    """Raise errors in parsing `text` as `InvalidInputError`, with their position marked by ▸."""
    try:
        yield
    except QuerySyntaxError as error:
        before, after = text[: error.query_offset], text[error.query_offset :]
        before = "…" + before[-30:] if len(before) > 30 else before
        after = after[:30] + "…" if len(after) > 30 else after
        raise InvalidInputError(
            f"At character {error.query_offset + 1} of the {input_name}, {before}▸{after} — {error}"
        ) from None
    except RecursionError:
        raise InvalidInputError(
            f"This {input_name} is nested too deeply. Use fewer brackets."
        ) from None


def find_hits(
    index: CorpusIndex,
    query: str,
    load_metadata: Callable[[], DocumentMetadata] = lambda: DocumentMetadata([]),
) -> Instances:
    """Return the hits of `query` in text order, with a token marked by @ as the collocate.

    Raises `InvalidInputError` if `query` is empty or malformed, or has more than `MAX_HITS` hits.
    """
    query, corpus = unicodedata.normalize("NFC", query.strip()), index.full_corpus
    if not query:
        raise InvalidInputError(
            'Give a word, a phrase, or CQL such as [lemma="take"] [upos="NOUN"].'
        )
    with _translate_query_errors(query, "query"), QueryBudget(corpus.token_count) as budget:
        text = extract_simple_query(query)
        syntax, strategy = (
            (build_simple_pattern(corpus, text), "longest") if text else parse_query(query)
        )
        matcher = plan_query(syntax, ConditionCompiler(corpus, load_metadata, budget), strategy)

        def search_block(block: tuple[int, int]) -> Instances:
            with budget.throttle_threads():
                hits = matcher.find_hits(SearchScope(*block, budget))
            return (
                hits.take_rows(index.selection.contains_positions(hits.nodes))
                if index.selection
                else hits
            )

        block_hits, hit_count = [], 0
        for hits in map_chunks(search_block, list(_iter_search_blocks(index, matcher.cost))):
            block_hits.append(hits)
            if (hit_count := hit_count + len(hits)) > MAX_HITS:
                raise InvalidInputError(
                    f"This query has more than the limit of {MAX_HITS:,} hits. "
                    "Narrow it, or search a subcorpus."
                )
    return concat_hits(block_hits)


def find_documents(index: CorpusIndex, condition: str, metadata: DocumentMetadata) -> Array:
    """Return a mask of documents that meet a `condition` such as `genre="news" & year>=1990`."""
    with _translate_query_errors(condition, "subcorpus"), QueryBudget(index.token_count) as budget:
        return ConditionCompiler(index, lambda: metadata, budget).match_documents(
            parse_condition(condition)
        )


def get_proximity_mask(
    index: CorpusIndex, hits: Instances, other_hits: Instances, left: int, right: int
) -> Array:
    """Return whether one of `other_hits` lies entirely in each hit's `left` or `right` tokens.

    The windows end at sentence boundaries. If both are 0, the hit itself is searched.
    """
    if not left and not right:
        return mark_containing(hits.nodes, hits.ends, other_hits.nodes, other_hits.ends)
    sentence_firsts, sentence_lasts = index.sentence_spans.get_bounds(hits.nodes)
    mask = np.zeros(len(hits), bool)
    for firsts, lasts in (
        (np.maximum(hits.nodes - left, sentence_firsts), hits.nodes - 1),
        (hits.ends + 1, np.minimum(hits.ends + right, sentence_lasts)),
    ):
        order = np.argsort(firsts, kind="stable")
        mask[order] |= mark_containing(
            firsts[order], lasts[order], other_hits.nodes, other_hits.ends
        )
    return mask


def _iter_search_blocks(index: CorpusIndex, cost: int) -> Iterator[tuple[int, int]]:
    """Yield sentence-aligned (start, stop) ranges, skipping those outside the subcorpus."""
    token_count, selection = index.full_corpus.token_count, index.selection
    if cost <= BLOCK_COST:
        yield 0, token_count
        return
    block_count = min(cost, 8 * token_count) // BLOCK_COST + 1
    split_points = np.linspace(0, token_count, block_count, endpoint=False, dtype=np.int32)
    boundaries = [
        *np.unique(index.sentence_spans.get_bounds(split_points)[0]).tolist(),
        token_count,
    ]
    for first, stop in pairwise(boundaries):
        if not selection or ((selection.starts < stop) & (selection.stops > first)).any():
            yield first, stop
