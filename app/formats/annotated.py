"""Column-wise processing shared by the one-token-per-line formats, CoNLL-U and vertical.

Several chunks are read as one table, since the overhead of a Polars call exceeds the cost of a tiny
file. The `line` of an `InvalidFileError` is correct only if the table holds a single chunk.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from app.formats.blocks import AnnotatedBlock, DocumentStart, InvalidFileError, TextChunk
from app.formats.characters import (
    INVISIBLE_CHARACTER,
    MAX_TOKEN_CHARACTERS,
    count_lines,
    normalize_characters,
)
from app.formats.tagging import FALLBACK_UPOS_COLUMN, assign_upos
from app.nlp.conversion.convert import detect_scheme, to_ud
from app.nlp.lemmas import map_lempos_suffixes, resolve_lemmas, strip_lempos_suffix
from app.nlp.packing import TOKEN_COLUMNS, TYPE_COLUMNS, PackedTokens
from app.nlp.tokens import MAX_SENTENCE_TOKENS, SCHEMA

TEXT_CHUNK_BYTES = 6_000_000

# The line of the table at which a document begins, its name and its metadata.
DocumentHeader = tuple[int, str, dict[str, str]]

ROW_INDEX = pl.int_range(pl.len(), dtype=pl.Int32)
# A token's 0-based index in its sentence.
INDEX_IN_SENTENCE = ROW_INDEX - pl.when("sentence_start").then(ROW_INDEX).forward_fill()


def concatenate_chunks(chunks: Sequence[TextChunk]) -> tuple[bytes, list[int]]:
    """Return the newline-terminated data of `chunks`, and each chunk's first line number in it."""
    first_lines = [chunks[0].first_line]
    for chunk in chunks[:-1]:
        first_lines.append(first_lines[-1] + count_lines(chunk.data) + 1)
    return b"\n".join([*(chunk.data for chunk in chunks), b""]), first_lines


def is_chunk_start(first_lines: list[int]) -> pl.Expr:
    """Return an expression that is true for each chunk's first row, given their `first_lines`."""
    chunk_number = pl.lit(pl.Series(first_lines, dtype=pl.UInt32)).search_sorted(
        pl.col("line"), side="right"
    )
    return chunk_number.ne_missing(chunk_number.shift()) if len(first_lines) > 1 else ROW_INDEX == 0


def normalize_series(texts: pl.Series) -> pl.Series:
    """Apply `normalize_characters` to the values of `texts` that need it."""
    unnormalized = texts.filter(texts.str.contains("[^\t -~]"))
    unnormalized = unnormalized.filter(
        unnormalized.str.contains(INVISIBLE_CHARACTER)
        | (unnormalized != unnormalized.str.normalize("NFC"))
    )
    return (
        texts.replace({text: normalize_characters(text) for text in unnormalized})
        if len(unnormalized)
        else texts
    )


def reject_invalid_rows(
    rows: pl.DataFrame,
    is_invalid: pl.Expr | pl.Series,
    message_template: str,
    types: pl.DataFrame | None = None,
) -> None:
    """Raise `InvalidFileError` for the first of `rows` where `is_invalid` is true.

    `message_template` is formatted with that row's columns and those of its row in `types`.
    """
    row_index = rows.select(pl.arg_where(is_invalid).first()).item()
    if row_index is not None:
        row: dict[str, Any] = rows.row(row_index, named=True)
        row |= {} if types is None else types.row(row["type"], named=True)
        truncated_values = {
            key: value[:60] if isinstance(value, str) else value for key, value in row.items()
        }
        raise InvalidFileError(message_template.format(**truncated_values), row["line"])


def fill_missing_annotations(rows: pl.DataFrame) -> pl.DataFrame:
    """Set default values for `lemma`, `tag`, `feats` and `deprel` where the file has none.

    `upos` is null where the file has no valid one, until `build_token_blocks` maps the tag.
    """
    if "lempos" in rows and "lemma" not in rows:
        rows = rows.with_columns(lemma=strip_lempos_suffix(pl.col("lempos")))
    names = ("lemma", "upos", "tag", "feats", "deprel")
    rows = rows.with_columns(pl.lit("").alias(name) for name in names if name not in rows)
    rows = rows.with_columns(pl.col("upos", "tag", "feats", "deprel").replace("_", ""))
    coarse_tag, tag = pl.col("upos"), pl.col("tag")
    upos = coarse_tag.str.to_uppercase().cast(SCHEMA["upos"], strict=False)
    # CONJ is UD v1's name.
    fallback: pl.Expr = pl.when(coarse_tag == "CONJ").then(pl.lit("CCONJ", SCHEMA["upos"]))
    if "lempos" in rows:
        fallback = fallback.fill_null(map_lempos_suffixes(rows))
    return resolve_lemmas(rows).with_columns(
        pl.col("word", "lemma").str.head(MAX_TOKEN_CHARACTERS),
        fallback.alias(FALLBACK_UPOS_COLUMN),
        upos=upos,
        tag=pl.when((tag == "") & upos.is_null()).then(coarse_tag).otherwise(tag),
    )


def split_long_sentences(rows: pl.DataFrame) -> pl.DataFrame:
    """Set `sentence_start` so that no sentence exceeds `MAX_SENTENCE_TOKENS`."""
    starts = rows["sentence_start"].arg_true().to_numpy()
    if np.diff(starts, append=len(rows)).max(initial=0) <= MAX_SENTENCE_TOKENS:
        return rows
    return rows.with_columns(sentence_start=INDEX_IN_SENTENCE % MAX_SENTENCE_TOKENS == 0)


def parse_head_columns(types: pl.DataFrame) -> pl.DataFrame:
    """Add integer columns `target` and `number`, parsed from `head` and `id` (null if invalid).

    Also add `headless`, true where `head` is blank, and clear `deprel` where `target` is null.
    """
    source_columns = {"target": "head"} | ({"number": "id"} if "id" in types else {})
    target = pl.col("target")
    return types.with_columns(
        pl.col(field).cast(pl.Int32, strict=False).alias(name)
        for name, field in source_columns.items()
    ).with_columns(
        deprel=pl.when(target.is_null())
        .then(pl.lit(""))
        .otherwise(pl.col("deprel").replace("ROOT", "root")),
        headless=pl.col("head").is_in(["", "_", "-"]),
    )


def resolve_head_offsets(rows: pl.DataFrame, types: pl.DataFrame) -> pl.DataFrame:
    """Validate the 1-based ids from `parse_head_columns`, and add `head` as a relative offset.

    Raises `InvalidFileError` for an id out of sequence, a head outside its sentence, a cycle, or a
    parsed sentence over `MAX_SENTENCE_TOKENS`. Longer unparsed sentences are split.
    """
    numeric_columns = types.select(
        name for name in ("target", "number", "headless") if name in types
    )
    rows = rows.hstack(numeric_columns[rows["type"]]).with_columns(
        expected_id=INDEX_IN_SENTENCE + 1
    )
    word_id, target, reject_rows = (
        pl.col("expected_id"),
        pl.col("target"),
        partial(reject_invalid_rows, types=types),
    )
    if "number" in rows:
        reject_rows(
            rows,
            pl.col("number").ne_missing(word_id),
            "The ID is {id!r} instead of {expected_id}. Number each sentence's words from 1.",
        )
    is_last = pl.col("sentence_start").shift(-1, fill_value=True)
    rows = rows.with_columns(length=pl.when(is_last).then(word_id).backward_fill())
    reject_rows(
        rows,
        target.is_not_null() & (pl.col("length") > MAX_SENTENCE_TOKENS),
        f"This parsed sentence has {{length:,}} tokens; the limit is {MAX_SENTENCE_TOKENS:,}. "
        "Split it.",
    )
    reject_rows(
        rows,
        ~pl.col("headless") & ~target.is_between(0, "length").fill_null(False),
        "The head of {word!r} is {head!r}. It must be 0 or a word of its sentence, 1 to {length}.",
    )
    rows = rows.with_columns(head=pl.when(target > 0).then(target - word_id).otherwise(0))
    # Pointer jumping: each iteration doubles the distance, and a root points to itself.
    heads = rows["head"].to_numpy()
    ancestors = np.arange(len(heads)) + heads
    for _ in range(MAX_SENTENCE_TOKENS.bit_length()):
        if not heads[ancestors].any():
            break
        ancestors = ancestors[ancestors]
    reject_rows(
        rows,
        (target == word_id) | pl.Series(heads[ancestors] != 0),
        "The heads above {word!r} form a cycle. Each word must lead to a root, with head 0.",
    )
    return split_long_sentences(rows)


def detect_source_scheme(labels: Iterable[str]) -> str | None:
    """Return the scheme to convert the dependency `labels` from, or None if they are UD v2."""
    distinct_labels = {label.strip() for label in labels}
    scheme = detect_scheme(distinct_labels)
    needs_update = distinct_labels & {"dobj", "nsubjpass", "DOBJ", "NSUBJ"}
    return scheme if scheme != "ud" or needs_update else None


def build_token_blocks(
    rows: pl.DataFrame,
    types: pl.DataFrame,
    language: str,
    scheme: str | None,
    first_lines: list[int],
    document_headers: Iterable[list[DocumentHeader]],
) -> list[AnnotatedBlock]:
    """Return one block per chunk from `rows`, whose `type` column indexes `types`.

    Missing UPOS values are derived from the tags, and a parse is converted from `scheme` to UD. If
    several `document_headers` precede the same token, the last one is used.
    """
    packed = PackedTokens(
        types.select(
            FALLBACK_UPOS_COLUMN, *(pl.col(name).cast(SCHEMA[name]) for name in TYPE_COLUMNS)
        ),
        rows.select("type", *(pl.col(name).cast(SCHEMA[name]) for name in TOKEN_COLUMNS)),
    )
    lines = rows["line"].to_numpy().astype(np.int64)
    starts = [*lines.searchsorted(first_lines).tolist(), len(rows)]
    packed, unmapped_tags = assign_upos(packed, starts, language)
    if scheme:
        packed = PackedTokens.from_table(to_ud(packed.to_table(), scheme))
    token_blocks = []
    for start, chunk_tokens, headers, unmapped in zip(
        starts[:-1], packed.iter_slices(starts), document_headers, unmapped_tags, strict=True
    ):
        offsets = (lines.searchsorted([line for line, _, _ in headers]) - start).tolist()
        documents = {
            offset: DocumentStart(offset, name, metadata)
            for offset, (_, name, metadata) in zip(offsets, headers, strict=True)
            if offset < len(chunk_tokens)
        }
        token_blocks.append(AnnotatedBlock(chunk_tokens, list(documents.values()), unmapped))
    return token_blocks
