"""Dictionary-encoded token tables: `PackedTokens` for storage, `EncodedTokens` for matching."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.nlp.tokens import SCHEMA
from app.runtime.compiled import compile_kernel

Rows = NDArray[Any]
Mask = NDArray[np.bool_]

TEXT_COLUMNS = ("word", "lemma", "tag", "feats", "deprel", "written")
TYPE_COLUMNS = (*TEXT_COLUMNS, "upos")
TOKEN_COLUMNS = ("head", "sentence_start", "space_after")


@dataclass(frozen=True)
class PackedTokens:
    """A token table normalised into distinct word types and the tokens that refer to them.

    `types` has `TYPE_COLUMNS`. `tokens` has `TOKEN_COLUMNS` and `type`, a row index into `types`.
    Running text has a tenth as many types as tokens, and string operations run once per type.
    """

    types: pl.DataFrame
    tokens: pl.DataFrame

    @staticmethod
    def from_table(table: pl.DataFrame) -> PackedTokens:
        tokens = table.select(TOKEN_COLUMNS).with_row_index("type")
        return next(PackedTokens(table.select(TYPE_COLUMNS), tokens).iter_slices([0, len(table)]))

    @staticmethod
    def iter_from_parquet(stored: Sequence[tuple[int, bytes, bytes]]) -> Iterator[PackedTokens]:
        """Yield a table for each (token count, tokens Parquet, types Parquet) in `stored`.

        The files are read in one batch, because a call's overhead exceeds the cost of a small file.
        """
        token_counts, token_files, type_files = map(list, zip(*stored, strict=True))
        tokens, types = pl.read_parquet(token_files), pl.read_parquet(type_files)
        for token_count in token_counts:
            block_tokens, tokens = tokens[:token_count], tokens[token_count:]
            type_count = 1 + int(block_tokens["type"].to_numpy().max())
            yield PackedTokens(types[:type_count], block_tokens)
            types = types[type_count:]

    def to_parquet(self) -> tuple[bytes, bytes]:
        """Serialise the tokens and the types of a table from `from_table` or `iter_slices`."""
        files = io.BytesIO(), io.BytesIO()
        for table, file in zip((self.tokens, self.types), files, strict=True):
            table.write_parquet(file, compression_level=1, statistics=False)
        return files[0].getvalue(), files[1].getvalue()

    @staticmethod
    def concat_tables(parts: Sequence[PackedTokens]) -> PackedTokens:
        """Concatenate `parts` without deduplicating their types."""
        type_offsets = accumulate((len(part.types) for part in parts), initial=0)
        tokens = (
            part.tokens.with_columns(part.tokens["type"] + next(type_offsets)) for part in parts
        )
        types = (part.types for part in parts)
        return PackedTokens(pl.concat(types, rechunk=True), pl.concat(tokens, rechunk=True))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, name: str) -> pl.Series:
        """Return the column `name` with one value per token."""
        return self.tokens[name] if name in self.tokens else self.types[name][self.tokens["type"]]

    def to_table(self) -> pl.DataFrame:
        return pl.DataFrame([self[name] for name in SCHEMA])

    def broadcast_to_tokens(self, values: Rows) -> Rows:
        """Map `values`, one per type, to an array with one value per token."""
        return take_unchecked(values, self.tokens["type"].to_numpy())

    def filter_tokens(self, mask: Mask) -> PackedTokens:
        """Return the tokens selected by `mask`, with only the types that they use."""
        tokens = self.tokens.filter(mask)
        return next(PackedTokens(self.types, tokens).iter_slices([0, len(tokens)]))

    def iter_slices(self, boundaries: Sequence[int]) -> Iterator[PackedTokens]:
        """Yield the tokens between consecutive `boundaries`, each slice with its distinct types."""
        hashes = self.broadcast_to_tokens(self.types.hash_rows().to_numpy())
        for start, stop in pairwise(boundaries):
            type_codes, first_rows = encode_keys(hashes[start:stop])
            tokens = self.tokens[start:stop]
            yield PackedTokens(
                self.types[tokens["type"][first_rows]], tokens.with_columns(type=type_codes)
            )


class ColumnLexicon:
    """The distinct strings of a column, indexed by code, with cached regex matches."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts
        self._regex_masks: dict[str, Mask | None] = {}

    def match_texts(self, expression: str) -> Mask | None:
        """Return a mask of the strings that match the regex `expression`, or None if none does."""
        if expression not in self._regex_masks:
            mask = self.texts.str.contains(expression).fill_null(False).to_numpy()
            self._regex_masks[expression] = mask if mask.any() else None
        return self._regex_masks[expression]


@dataclass(frozen=True)
class EncodedTokens:
    """Whole sentences as one array per column. `TEXT_COLUMNS` hold codes into `lexicons`."""

    columns: Mapping[str, Rows]
    lexicons: Mapping[str, ColumnLexicon]

    @staticmethod
    def from_packed(packed: PackedTokens) -> EncodedTokens:
        columns = {name: packed[name].to_numpy() for name in TOKEN_COLUMNS}
        columns["upos"] = packed.broadcast_to_tokens(packed.types["upos"].to_physical().to_numpy())
        lexicons = {}
        for name in TEXT_COLUMNS:
            codes, first_rows = encode_keys(packed.types[name].hash().to_numpy())
            columns[name] = packed.broadcast_to_tokens(codes)
            lexicons[name] = ColumnLexicon(packed.types[name][first_rows])
        return EncodedTokens(columns, lexicons)

    def __len__(self) -> int:
        return len(self.columns["upos"])

    def decode_column(self, name: str, rows: Rows) -> pl.Series:
        """Return the strings of the column `name` at `rows`."""
        return self.lexicons[name].texts.gather(self.columns[name][rows])


def encode_keys(keys: Rows) -> tuple[Rows, Rows]:
    """Return a code per integer key, in order of first appearance, and each code's first row.

    With hashes as `keys`, this is several times as fast as a cast to Categorical. Two of a block's
    types share a 64-bit hash less than once in 10^8 blocks.
    """
    return _assign_key_codes(keys.astype(np.uint64))


@compile_kernel
def _assign_key_codes(keys: Rows) -> tuple[Rows, Rows]:
    """Implement `encode_keys` with an open-addressing hash table."""
    codes, first_rows = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    distinct_keys, bits = np.empty(len(keys), np.uint64), 9
    # A small table fits the CPU cache. At a load factor of 1/3, restart with a larger one.
    while True:
        bits += 3
        table, count = np.zeros(1 << bits, np.uint32), 0
        for row, key in enumerate(keys):
            slot = key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
            while table[slot] and distinct_keys[np.uint32(table[slot] - 1)] != key:
                slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
            if not table[slot]:
                if count == len(table) // 3:
                    break
                table[slot], distinct_keys[count], first_rows[count] = count + 1, key, row
                count += 1
            codes[row] = table[slot] - 1
        else:
            return codes, first_rows[:count]


@compile_kernel
def take_unchecked(table: Rows, codes: Rows) -> Rows:
    """Return `table[codes]` without bounds checks, which make numpy take twice as long."""
    values = np.empty(len(codes), table.dtype)
    for row in range(len(codes)):
        values[row] = table[np.uintp(codes[row])]
    return values
