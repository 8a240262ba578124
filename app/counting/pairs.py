"""The identity of a judged pair: two words and, where it is known, their relation."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from hashlib import blake2b

import numpy as np
import polars as pl
from pydantic import Field

from app.core.fields import PartOfSpeech, Slot
from app.core.results import RequestModel, Text
from app.index.arrays import Array
from app.nlp.typography import normalize_lemmas
from app.stats.sampling_hashes import HashArray, combine_hashes

PAIR_SCHEMA = pl.Schema(
    dict.fromkeys(
        ["node", "node_pos", "collocate", "collocate_pos", "relation", "node_slot", "preposition"],
        pl.String(),
    )
    | {"fused": pl.Boolean()}
)
UNKNOWN_KEY = 0
_MIN_VECTORIZED_TEXTS = 1000
"""With fewer texts, hashing in Python is faster than finding the distinct ones with Polars."""

LemmaCorrections = Mapping[tuple[str, str], str]
"""From a lemma and its part of speech to the lemma that a corpus counts it under."""


class PairRequest(RequestModel):
    node: Text = Field(min_length=1)
    node_pos: PartOfSpeech | None = None
    collocate: Text = Field(min_length=1)
    collocate_pos: PartOfSpeech | None = None
    relation: Text | None = None
    node_slot: Slot | None = None
    preposition: Text | None = None
    fused: bool | None = None


def hash_texts(texts: pl.Series) -> HashArray:
    """Return a 64-bit BLAKE2b hash of each text, or `UNKNOWN_KEY` for null.

    The hashes must be the same in every release, since samples depend on them.
    """
    if len(texts) < _MIN_VECTORIZED_TEXTS:
        return _compute_digests(texts.to_list())
    distinct = texts.drop_nulls().unique()
    codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
    return _compute_digests([*distinct, None]).take(codes.to_numpy())


def hash_words(words: pl.Series) -> HashArray:
    """Return `hash_texts` of `words` in normalised typography, for matching across spellings."""
    return hash_texts(normalize_lemmas(words))


def _compute_digests(texts: list[str | None]) -> HashArray:
    digest_by_text: dict[str | None, bytes] = {None: bytes(8)}
    for text in set(texts):
        if text is not None:
            digest_by_text[text] = blake2b(text.encode(), digest_size=8).digest()
    return np.frombuffer(bytearray().join(digest_by_text[text] for text in texts), "<u8")


@dataclass(frozen=True)
class PairKeys:
    """Pairs encoded as parallel integer arrays. `UNKNOWN_KEY` marks a missing value."""

    node: HashArray
    collocate: HashArray
    node_pos: Array
    collocate_pos: Array
    relation: Array
    preposition: Array
    slot: Array
    """The node's slot: 1 for head, -1 for dependent."""
    fused: Array
    """1 for yes, -1 for no."""

    @staticmethod
    def from_frame(pairs: pl.DataFrame) -> PairKeys:
        """Encode the `PAIR_SCHEMA` columns of `pairs`."""
        relation = pl.col("relation")
        details = pairs.select(
            "node_pos",
            "collocate_pos",
            # A relation and its `_sentence` variant find the same expressions.
            relation.str.strip_suffix("_sentence"),
            pl.col("preposition").fill_null(
                pl.when(relation.str.contains("^pp_").not_()).then(pl.lit(""))
            ),
            slot=(pl.col("node_slot") == "head").cast(pl.Int8) * 2 - 1,
            fused=pl.col("fused").cast(pl.Int8) * 2 - 1,
        )
        return PairKeys(
            node=hash_texts(pairs["node"]),
            collocate=hash_texts(pairs["collocate"]),
            node_pos=hash_texts(details["node_pos"]).astype(np.uint32),
            collocate_pos=hash_texts(details["collocate_pos"]).astype(np.uint32),
            relation=hash_texts(details["relation"]).astype(np.uint32),
            preposition=hash_texts(details["preposition"]).astype(np.uint32),
            slot=details["slot"].fill_null(UNKNOWN_KEY).to_numpy(),
            fused=details["fused"].fill_null(UNKNOWN_KEY).to_numpy(),
        )

    def normalize_words(self, pairs: pl.DataFrame) -> PairKeys:
        """Return the keys, which encode `pairs`, with both words hashed as by `hash_words`."""
        hashes = {
            role: hash_texts(normalized)
            for role, words in pairs.select("node", "collocate").to_dict().items()
            if (normalized := normalize_lemmas(words)) is not words
        }
        return replace(self, **hashes)

    def take_rows(self, rows: Array) -> PairKeys:
        return PairKeys(*(getattr(self, field.name)[rows] for field in fields(self)))

    def swap_words(self) -> PairKeys:
        """Return the keys with node and collocate exchanged."""
        return PairKeys(
            self.collocate,
            self.node,
            self.collocate_pos,
            self.node_pos,
            self.relation,
            self.preposition,
            -self.slot,
            self.fused,
        )

    def apply_corrections(self, corrections: LemmaCorrections) -> PairKeys:
        """Return the keys with corrected lemmas. Untagged words match corrections for any tag."""
        if not corrections:
            return self
        rows = [
            (*lemma_and_pos, corrected_lemma)
            for lemma_and_pos, corrected_lemma in corrections.items()
        ]
        lemmas, pos_hashes, targets = map(hash_words, pl.DataFrame(rows, orient="row"))
        correction_keys = np.concatenate(
            [
                combine_hashes(lemmas, pos_column.astype(np.uint32))
                for pos_column in (pos_hashes, pos_hashes * 0)
            ]
        )
        order = np.argsort(correction_keys)
        correction_keys, targets = correction_keys[order], np.tile(targets, 2)[order]

        def correct_words(words: HashArray, pos: Array) -> HashArray:
            query_keys = combine_hashes(words, pos)
            indices = np.searchsorted(correction_keys, query_keys) % len(correction_keys)
            return np.where(correction_keys[indices] == query_keys, targets[indices], words)

        node, collocate = (
            correct_words(self.node, self.node_pos),
            correct_words(self.collocate, self.collocate_pos),
        )
        return replace(self, node=node, collocate=collocate)

    def compute_sampling_hashes(self) -> HashArray:
        """Return a hash of all fields per pair. Reordering the fields would change all samples."""
        return combine_hashes(*(getattr(self, field.name) for field in fields(self)))

    def compute_identities(self, directed: bool) -> HashArray:
        """Return hashes that are equal for the same pair, in either order unless `directed`.

        Parts of speech are ignored where the relation is known, since parsers differ on them.
        """
        lacks_relation = self.relation == UNKNOWN_KEY
        forward = combine_hashes(
            self.node,
            self.collocate,
            self.node_pos * lacks_relation,
            self.collocate_pos * lacks_relation,
            self.relation,
            self.preposition,
            self.slot,
            self.fused,
        )
        return (
            forward if directed else np.minimum(forward, self.swap_words().compute_identities(True))
        )

    def is_compatible_with(self, other: PairKeys) -> Array:
        """Return per row whether all details known to both keys agree. Words are not compared."""

        def are_fields_compatible(*names: str) -> Array:
            pairs = [(getattr(self, name), getattr(other, name)) for name in names]
            return np.all(
                [(a == b) | (a == UNKNOWN_KEY) | (b == UNKNOWN_KEY) for a, b in pairs], axis=0
            )

        have_relations = (self.relation != UNKNOWN_KEY) & (other.relation != UNKNOWN_KEY)
        has_same_pos = have_relations | are_fields_compatible("node_pos", "collocate_pos")
        return has_same_pos & are_fields_compatible("relation", "preposition", "slot", "fused")  # type: ignore[no-any-return]
