"""Finds the sentences that a revision excludes: those of removed documents, and duplicates.

A sentence is a duplicate if the same words, ignoring punctuation, occur earlier in the corpus, and
it is long or its document is a copy. A document is a copy if it has the words of an earlier one and
is no shorter than a long sentence, or if most of its words are in long duplicates. So every
distinct sentence is counted at least once, and "Thank you very much" every time it occurs.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.build import IndexInputBlock
from app.runtime.compiled import compile_kernel

MIN_LONG_SENTENCE_WORDS = 8

EXCLUDED_RANGE_SCHEMA = pl.Schema({"block": pl.Int64(), "start": pl.Int32(), "stop": pl.Int32()})

_HASHES_PER_PARTITION = 1 << 21


@dataclass(frozen=True)
class BlockScan:
    """A block to scan for removed documents and, if `check_duplicates`, for duplicates too."""

    id: int
    block: IndexInputBlock
    check_duplicates: bool


def find_excluded_ranges(
    scans: Iterable[BlockScan], removed_document_ids: Array
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return row ranges to exclude, and counts of duplicate documents, sentences and tokens.

    A document's blocks must be in order in `scans`. Memory use is about 30 bytes per sentence.
    """
    tables, block_ids, document = [], [], -1
    for scan in scans:
        tables.append(table := _summarize_sentences(scan, document))
        block_ids.append(scan.id)
        document = table["document"][-1]
    if not tables:
        return EXCLUDED_RANGE_SCHEMA.to_frame(), {}
    block_bounds = np.cumsum([0, *map(len, tables)])
    hashes, word_counts, token_counts, documents = (
        column.to_numpy() for column in pl.concat(tables)
    )
    del tables
    document_starts = np.append(0, np.flatnonzero(documents[1:] != documents[:-1]) + 1)
    sentence_counts = np.diff(document_starts, append=len(documents))
    is_removed = np.repeat(
        np.isin(documents[document_starts], removed_document_ids), sentence_counts
    )
    is_duplicate = _mark_duplicates(
        hashes, word_counts * ~is_removed, document_starts, sentence_counts
    )
    ranges = [
        _build_ranges(
            block, token_counts[first:stop], is_removed[first:stop] | is_duplicate[first:stop]
        )
        for block, first, stop in zip(block_ids, block_bounds, block_bounds[1:], strict=False)
    ]
    is_duplicate_document = np.logical_and.reduceat(is_duplicate, document_starts)
    return pl.concat(ranges), {
        "documents": int(is_duplicate_document.sum()),
        "sentences": int((is_duplicate & ~np.repeat(is_duplicate_document, sentence_counts)).sum()),
        "tokens": int(token_counts[is_duplicate].sum()),
    }


def exclude_ranges(block: IndexInputBlock, ranges: pl.DataFrame) -> IndexInputBlock:
    """Return `block` without the rows in `ranges`. Documents may empty: see `drop_empty_blocks`."""
    deltas = np.zeros(len(block.tokens) + 1, np.int32)
    deltas[ranges["start"].to_numpy()] += 1
    deltas[ranges["stop"].to_numpy()] -= 1
    is_retained = np.cumsum(deltas[:-1]) == 0
    new_rows = np.append(0, np.cumsum(is_retained))
    # Of documents that now start at the same row, only the last has any tokens.
    documents = {
        int(new_rows[start]): document_id for start, document_id in block.documents.items()
    }
    return IndexInputBlock(block.tokens.filter_tokens(is_retained), documents)


def drop_empty_blocks(blocks: Iterable[IndexInputBlock]) -> Iterable[IndexInputBlock]:
    """Yield the non-empty `blocks`, moving a document's start to the block with its first token."""
    pending_document = None
    for block in blocks:
        documents = (
            block.documents if pending_document is None else {0: pending_document} | block.documents
        )
        pending_document = documents.get(size := len(block.tokens))
        if size:
            yield IndexInputBlock(
                block.tokens,
                {start: document_id for start, document_id in documents.items() if start < size},
            )


def _summarize_sentences(scan: BlockScan, open_document: int) -> pl.DataFrame:
    """Return each sentence's hash, word count, token count and document id."""
    tokens, documents = scan.block.tokens, scan.block.documents
    starts = np.flatnonzero(tokens["sentence_start"].to_numpy())
    is_word = (
        tokens.broadcast_to_tokens((tokens.types["upos"] != "PUNCT").to_numpy())
        & scan.check_duplicates
    )
    ids = np.array([open_document, *documents.values()], np.int32)
    return pl.DataFrame(
        {
            "hash": _hash_sequences(
                tokens.broadcast_to_tokens(tokens.types["word"].hash().to_numpy()), is_word, starts
            ),
            "words": np.add.reduceat(is_word, starts, dtype=np.int16),
            "tokens": np.diff(starts, append=len(tokens)).astype(np.int16),
            "document": ids[np.searchsorted(list(documents), starts, "right")],
        }
    )


def _mark_duplicates(
    hashes: Array, word_counts: Array, document_starts: Array, sentence_counts: Array
) -> Array:
    """Return a mask of duplicate sentences. A wordless one is marked only with its document."""
    is_included = word_counts > 0
    seen, is_long = (
        _mark_repeated_hashes(hashes, is_included),
        word_counts >= MIN_LONG_SENTENCE_WORDS,
    )
    document_word_counts = np.add.reduceat(word_counts, document_starts, dtype=np.int32)
    is_exact_copy = _mark_repeated_hashes(
        _hash_sequences(hashes, is_included, document_starts),
        document_word_counts >= MIN_LONG_SENTENCE_WORDS,
    )
    is_mostly_copied = (
        np.add.reduceat(word_counts * (seen & is_long), document_starts, dtype=np.int32)
        > document_word_counts // 2
    )
    is_duplicate = seen & (is_long | np.repeat(is_exact_copy | is_mostly_copied, sentence_counts))
    is_fully_duplicated = np.logical_and.reduceat(is_duplicate | ~is_included, document_starts) & (
        document_word_counts > 0
    )
    return is_duplicate | np.repeat(is_fully_duplicated, sentence_counts)


def _mark_repeated_hashes(hashes: Array, mask: Array) -> Array:
    """Return which rows in `mask` have the hash of an earlier row in `mask`."""
    seen = mask.copy()
    bits = min((len(hashes) // _HASHES_PER_PARTITION).bit_length(), 8)
    partitions = hashes.astype(np.uint8) % (1 << bits) if bits < 8 else hashes.astype(np.uint8)
    for partition in range(1 << bits):
        rows = np.flatnonzero((partitions == partition) & mask)
        seen[rows[np.unique(hashes[rows], return_index=True)[1]]] = False
    return seen


def _build_ranges(block_id: int, token_counts: Array, is_excluded: Array) -> pl.DataFrame:
    """Return the token row ranges of the consecutive sentences that `is_excluded` marks."""
    rows = np.append(0, np.cumsum(token_counts))
    boundaries = rows[np.flatnonzero(np.diff(is_excluded, prepend=False, append=False))]
    columns = {
        "block": np.full(len(boundaries) // 2, block_id),
        "start": boundaries[::2],
        "stop": boundaries[1::2],
    }
    return pl.DataFrame(columns).cast(EXCLUDED_RANGE_SCHEMA)


@compile_kernel
def _hash_sequences(hashes: Array, is_included: Array, starts: Array) -> Array:
    """Return an order-sensitive hash of the included `hashes` in each span from `starts`."""
    span_hashes = np.zeros(len(starts), np.uint64)
    for span in range(len(starts)):
        stop = starts[span + 1] if span + 1 < len(starts) else len(hashes)
        for position in range(starts[span], stop):
            if is_included[position]:
                mixed = (span_hashes[span] ^ hashes[position]) * np.uint64(0x9E3779B97F4A7C15)
                span_hashes[span] = mixed ^ (mixed >> np.uint64(32))
    return span_hashes
