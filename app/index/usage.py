"""Grammatical features of each token (number, determiner, modifiers, voice) as a byte of flags."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from app.index.arrays import Array
from app.index.corpus import CorpusIndex
from app.index.derived_tables import DerivedTables
from app.index.layers import Layer
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel
from app.runtime.progress import report_progress

TRAITS = ("plural", "bare", "definite", "modified", "passive")
PLURAL, BARE, DEFINITE, MODIFIED, PASSIVE = (1 << bit for bit in range(len(TRAITS)))
# A pair's own link must not count as modification, so a token notes whether it is a modifier,
# and whether it has more than one.
MODIFIER, TWICE_MODIFIED = 32, 64

_DET, _ADP = UPOS.index("DET"), UPOS.index("ADP")
_DETERMINES, _MODIFIES, _MAKES_PASSIVE = 1, 2, 3
_KIND_BY_DEPREL = {
    "^(det|nmod:poss)": _DETERMINES,
    "^(amod|nmod|nummod|compound|acl|appos)": _MODIFIES,
    ":pass$": _MAKES_PASSIVE,
}


@dataclass(frozen=True)
class UsageFlags:
    """`flags` has a byte per token, and `term_rates` each term's fraction of tokens per trait.

    `is_annotated` tells for each trait whether the corpus's annotation can show it.
    """

    flags: Array
    term_rates: Array
    is_annotated: Array


def get_usage_flags(index: CorpusIndex, layer: Layer) -> UsageFlags:
    """Return the cached usage flags with `layer`'s rates. A subcorpus uses the full corpus's."""
    build = partial(_build_usage_tables, index.full_corpus)
    tables = index.derived_tables.get_tables(
        "usage", "Reading how each word is used", build, in_subprocess=True
    )
    return UsageFlags(tables["flags"], tables[layer.name], tables["known"])


def _build_usage_tables(index: CorpusIndex) -> DerivedTables:
    tables = {"flags": _compute_token_flags(index)}
    for name, layer in index.layers.items():
        report_progress(len(tables) / (len(index.layers) + 1))
        counts = _count_traits(tables["flags"], layer.column, len(layer))
        tables[name] = (counts / np.maximum(layer.frequencies, 1)[:, None]).astype(np.float32)
    is_annotated = counts.sum(axis=0) > 0
    is_annotated[TRAITS.index("bare")] = any(index.attributes["deprel"].texts.to_series())
    return tables | {"known": is_annotated}


def _compute_token_flags(index: CorpusIndex) -> Array:
    def flag_matches(attribute: str, pattern: str, flag: int) -> Array:
        matches = index.attributes[attribute].texts.to_series().str.contains(pattern)
        return matches.to_numpy().astype(np.uint8) * np.uint8(flag)

    feats, tags, deprels = (index.attributes[name] for name in ("feats", "tag", "deprel"))
    flags_by_feats = (
        flag_matches("feats", "Number=Plur", PLURAL)
        | flag_matches("feats", "Definite=Def", DEFINITE)
        | flag_matches("feats", "Voice=Pass", PASSIVE)
    )
    flags = flags_by_feats[feats.codes]
    flags |= flag_matches("tag", "^(NNP?S|NPS)$", PLURAL)[tags.codes]
    flags |= flag_matches("tag", "^APPRART$", DEFINITE)[tags.codes]
    kinds = np.zeros(len(deprels.texts), np.uint8)
    for pattern, kind in reversed(_KIND_BY_DEPREL.items()):
        kinds[flag_matches("deprel", pattern, 1) > 0] = kind
    _mark_heads(flags, index.heads, deprels.codes, kinds, index.upos)
    return flags


@compile_kernel
def _mark_heads(flags: Array, heads: Array, deprels: Array, kinds: Array, upos: Array) -> None:
    """Update `flags` in place with the traits that follow from each token's dependents."""
    has_determiner = np.zeros(len(flags), np.bool_)
    for token in range(len(flags)):
        head, kind = token + heads[token], kinds[deprels[token]]
        if head == token or not 0 <= head < len(flags):
            continue
        if kind == _MAKES_PASSIVE:
            flags[head] |= PASSIVE
        elif kind == _MODIFIES:
            flags[token] |= MODIFIER
            flags[head] |= TWICE_MODIFIED if flags[head] & MODIFIED else MODIFIED
        elif kind == _DETERMINES:
            has_determiner[head] = True
        # An article passes its definiteness on, also one that is fused with a preposition.
        if upos[token] == _DET or upos[token] == _ADP:
            flags[head] |= flags[token] & DEFINITE
    for token in range(len(flags)):
        if not has_determiner[token] and not flags[token] & DEFINITE:
            flags[token] |= BARE


@compile_kernel
def _count_traits(flags: Array, column: Array, term_count: int) -> Array:
    """Return the token count of each term and trait, with shape (`term_count`, traits)."""
    counts = np.zeros((term_count, len(TRAITS)), np.int32)
    for token in range(len(flags)):
        for bit in range(len(TRAITS)):
            counts[column[token] >> 1, bit] += flags[token] >> bit & 1
    return counts
