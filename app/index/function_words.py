"""Finds the function words of a token's phrase: its article, preposition and so on."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.corpus import CorpusIndex
from app.nlp.tokens import UPOS
from app.runtime.compiled import PREFETCH_DISTANCE, compile_kernel, prefetch

MAX_DISTANCE = 20
MIN_VALUES_FOR_DISK_CACHE = 50_000
"""For an attribute with at least this many values, match masks are cached on disk."""


class FunctionWordPositions[Positions: (Array, int)](NamedTuple):
    """For each token, the position of its nearest dependent of each kind, or -1."""

    marker: Positions
    determiner: Positions
    possessor: Positions
    modifier: Positions
    conjunction: Positions
    copula: Positions
    auxiliary: Positions
    particle: Positions
    reflexive: Positions
    argument: Positions
    """A noun that is the token's object or oblique."""


_KIND_COUNT = len(FunctionWordPositions._fields)
_MARKER, _DETERMINER, _POSSESSOR, _MODIFIER, _CONJUNCTION, _COPULA, _AUXILIARY, _PARTICLE = range(8)
_REFLEXIVE, _ARGUMENT, _NONE, _UNPARSED = 8, 9, -1, -2
_NOUN = UPOS.index("NOUN")

_KIND_BY_DEPREL = {
    "^(case|mark)": _MARKER,
    "^det$": _DETERMINER,
    ":poss$": _POSSESSOR,
    "^(amod|compound$|nummod|advmod)": _MODIFIER,
    "^cc$": _CONJUNCTION,
    "^cop": _COPULA,
    "^aux": _AUXILIARY,
    "^compound:prt": _PARTICLE,
    "^expl:pv": _REFLEXIVE,
    "^(obj|obl)": _ARGUMENT,
    "^$": _UNPARSED,
}
_KIND_BY_FEATS = {"Reflex=Yes": _REFLEXIVE, "Poss=Yes": _POSSESSOR}
_KIND_BY_TAG = {"^PRF$": _REFLEXIVE, r"^(PPOSAT|PRP\$|PP\$|PPZ)$": _POSSESSOR}
_KIND_BY_POS = {
    "ADP": _MARKER,
    "PART": _MARKER,
    "DET": _DETERMINER,
    "ADJ": _MODIFIER,
    "NUM": _MODIFIER,
    "CCONJ": _CONJUNCTION,
    "AUX": _COPULA,
}
_KIND_BY_POS_CODE = np.array([_KIND_BY_POS.get(pos, _NONE) for pos in UPOS], np.int8)


def get_match_mask(attribute: Attribute, pattern: str) -> Array:
    """Return a cached mask of the `attribute` values containing a match of the regex `pattern`."""
    masks = attribute.match_masks
    if pattern not in masks:
        build = partial(_build_match_table, pattern)
        if len(attribute) < MIN_VALUES_FOR_DISK_CACHE:
            masks[pattern] = build(attribute)["matches"]
        else:
            name = f"matches-{hashlib.sha256(pattern.encode()).hexdigest()[:16]}"
            masks[pattern] = attribute._get_derived_tables(name, build)["matches"].copy()
    return masks[pattern]


def _build_match_table(pattern: str, attribute: Attribute) -> dict[str, Array]:
    return {"matches": attribute.texts.to_series().str.contains(pattern).to_numpy()}


def find_function_words(
    index: CorpusIndex, tokens: Array, partners: Array, *, are_heads: bool = False
) -> FunctionWordPositions[Array]:
    """Return the positions of the function words of each of `tokens`.

    `partners` holds the other word of each token's pair, which is never returned. Without a parse,
    the function words directly before the token are used. The search passes the partner only if
    `are_heads`: in *zu Lasten der Länder*, *zu* does not belong to *Länder*.
    """
    deprels, feats, tags = (index.attributes[name] for name in ("deprel", "feats", "tag"))
    positions = _scan_function_words(
        np.array(tokens, np.int32),
        np.array(partners, np.int32),
        index.heads,
        index.upos,
        index.layers["form"].column,
        deprels.codes,
        feats.codes,
        tags.codes,
        _classify_values(deprels, _KIND_BY_DEPREL),
        _classify_values(feats, _KIND_BY_FEATS),
        _classify_values(tags, _KIND_BY_TAG),
        _KIND_BY_POS_CODE,
        are_heads,
    )
    return FunctionWordPositions(*positions)


def _classify_values(attribute: Attribute, patterns: Mapping[str, int]) -> Array:
    """Return for each value of `attribute` the kind of its last matching pattern, or `_NONE`."""
    kinds = np.full(len(attribute), _NONE, np.int8)
    for pattern, kind in patterns.items():
        kinds[get_match_mask(attribute, pattern)] = kind
    return kinds


@compile_kernel
def _scan_function_words(
    tokens: Array,
    partners: Array,
    heads: Array,
    upos: Array,
    column: Array,
    deprels: Array,
    feats: Array,
    tags: Array,
    kind_by_deprel: Array,
    kind_by_feats: Array,
    kind_by_tag: Array,
    kind_by_pos: Array,
    are_heads: bool,
) -> Array:
    """Return the fields of `FunctionWordPositions` as an array of shape (kinds, tokens)."""
    positions = np.full((_KIND_COUNT, len(tokens)), -1, np.int32)
    for row, token in enumerate(tokens):
        prefetch_position = tokens[min(row + PREFETCH_DISTANCE // 2, len(tokens) - 1)]
        prefetch(heads, prefetch_position - MAX_DISTANCE)
        prefetch(heads, prefetch_position)
        prefetch(heads, prefetch_position + MAX_DISTANCE)
        prefetch(deprels, prefetch_position)
        prefetch(feats, prefetch_position)
        prefetch(tags, prefetch_position)
        prefetch(upos, prefetch_position)
        if kind_by_deprel[deprels[token]] == _UNPARSED:
            for position in range(token - 1, max(token - MAX_DISTANCE, 0) - 1, -1):
                kind = max(kind_by_feats[feats[position]], kind_by_tag[tags[position]])
                kind = kind_by_pos[upos[position]] if kind == _NONE else kind
                if column[position + 1] & 1 or (
                    not are_heads if position == partners[row] else kind == _NONE
                ):
                    break
                if position != partners[row] and positions[kind, row] < 0:
                    positions[kind, row] = position
                if kind in (_MARKER, _CONJUNCTION, _COPULA):
                    break
            continue
        for position in range(
            max(token - MAX_DISTANCE, 0), min(token + MAX_DISTANCE + 1, len(heads))
        ):
            if (
                position + heads[position] == token
                and position != token
                and position != partners[row]
            ):
                kind = max(kind_by_feats[feats[position]], kind_by_tag[tags[position]])
                kind = kind_by_deprel[deprels[position]] if kind == _NONE else kind
                if kind == _ARGUMENT and upos[position] != _NOUN:
                    continue
                # A genitive after its noun does not replace the determiner.
                if kind >= 0 and (
                    position < token or (positions[kind, row] < 0 and kind != _POSSESSOR)
                ):
                    positions[kind, row] = position
    return positions
