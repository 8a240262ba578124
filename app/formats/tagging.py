"""Assigns UPOS to tokens: at import from the detected tagset, and later from a mapping table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from app.nlp.lemmas import resolve_lemmas
from app.nlp.packing import TYPE_COLUMNS, PackedTokens, encode_keys
from app.nlp.tags import Tagset, select_tagset
from app.nlp.tokens import SCHEMA

MAX_UNMAPPED_FRACTION = 0.05

FALLBACK_UPOS_COLUMN = "fallback_upos"
"""The column of `types` that is used where the tagset has no mapping for the tag."""


def count_tags(
    packed: PackedTokens, boundaries: Sequence[int], selected_types: pl.Series | None = None
) -> list[dict[str, int]]:
    """Count each non-empty tag of `selected_types` between each two consecutive `boundaries`."""
    tags = packed.types["tag"]
    if selected_types is not None:
        tags = pl.select(pl.when(selected_types).then(tags).otherwise(pl.lit(""))).to_series()
    if (tags == "").all():
        return [{} for _ in boundaries[1:]]
    codes, first_rows = encode_keys(tags.hash().to_numpy())
    names, token_codes = tags[first_rows].to_list(), packed.broadcast_to_tokens(codes)
    tag_counts = []
    for start, stop in pairwise(boundaries):
        counts = np.bincount(token_codes[start:stop])
        tag_counts.append(
            {names[code]: int(counts[code]) for code in counts.nonzero()[0] if names[code]}
        )
    return tag_counts


def assign_upos(
    packed: PackedTokens, boundaries: Sequence[int], language: str
) -> tuple[PackedTokens, list[dict[str, int]]]:
    """Fill the null values of `upos`, and count the unmapped tags between each two `boundaries`.

    Each token range is mapped by its own tagset, so a file's result does not depend on its batch.
    """
    is_missing = packed.types["upos"].is_null()
    if not is_missing.any():
        return replace(packed, types=packed.types.select(TYPE_COLUMNS)), [
            {} for _ in boundaries[1:]
        ]
    tagsets = [
        select_tagset(counts, language) for counts in count_tags(packed, boundaries, is_missing)
    ]
    distinct_tagsets = list(dict.fromkeys(tagsets))
    types = pl.concat([tagset.map_types(packed.types) for tagset in distinct_tagsets])
    tokens = packed.tokens
    if len(distinct_tagsets) > 1:
        offsets = [distinct_tagsets.index(tagset) * len(packed.types) for tagset in tagsets]
        token_offsets = np.repeat(np.array(offsets, np.uint32), np.diff(boundaries))
        tokens = tokens.with_columns(pl.col("type") + token_offsets)
    types = types.with_columns(pl.coalesce("upos", FALLBACK_UPOS_COLUMN))
    unmapped_tags = count_tags(PackedTokens(types, tokens), boundaries, types["upos"].is_null())
    types = types.with_columns(pl.col("upos").fill_null("X")).select(TYPE_COLUMNS)
    return PackedTokens(types, tokens), unmapped_tags


@dataclass(frozen=True)
class TagMapper:
    """Applies a corpus's mapping table, from tag to UPOS, to stored blocks."""

    language: str
    table: Mapping[str, str]

    def map_block(self, packed: PackedTokens, is_outdated: bool = False) -> PackedTokens:
        """Return `packed` with the UPOS values of the mapping table.

        If `is_outdated`, it first gets the lemmas and UPOS that an import would now assign.
        """
        if not is_outdated and not self.table:
            return packed
        (tag_counts,) = count_tags(packed, [0, len(packed)])
        tagset = select_tagset(tag_counts, self.language)
        types = _update_types(packed, tagset, tag_counts) if is_outdated else packed.types
        # A row that repeats the tagset keeps its exceptions by lemma, such as AUX for "be".
        overrides = {
            tag: self.table[tag]
            for tag in tag_counts.keys() & self.table.keys()
            if self.table[tag] != tagset.get_upos(tag)
        }
        if overrides:
            upos = pl.col("tag").replace_strict(overrides, default=None, return_dtype=pl.String)
            types = types.with_columns(upos=pl.coalesce(upos.cast(SCHEMA["upos"]), "upos"))
        return replace(packed, types=types)


def _update_types(
    packed: PackedTokens, tagset: Tagset, tag_counts: Mapping[str, int]
) -> pl.DataFrame:
    types, upos = resolve_lemmas(packed.types), pl.col("upos")
    # A block does not record whether an X was the file's own. Such ones are few, and share their
    # tags with other parts of speech.
    known_tags = set(types.filter(upos != "X")["tag"])
    mappable_count = sum(
        count
        for tag, count in tag_counts.items()
        if tag not in known_tags and tagset.get_upos(tag) not in (None, "X")
    )
    if mappable_count <= MAX_UNMAPPED_FRACTION * len(packed):
        return types
    # The conversion of a parse has refined its tokens' UPOS.
    is_final = (upos != "X") & (pl.col("deprel") != "")
    types = types.with_columns(upos.alias(FALLBACK_UPOS_COLUMN), upos=pl.when(is_final).then(upos))
    return (
        tagset.map_types(types)
        .with_columns(pl.coalesce(upos, FALLBACK_UPOS_COLUMN))
        .select(TYPE_COLUMNS)
    )
