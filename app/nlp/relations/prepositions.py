"""The preposition that introduces a noun, and whether it is fused with an article."""

from typing import NamedTuple

import numpy as np
import polars as pl

from app.nlp.packing import Rows, encode_keys
from app.nlp.relations.links import DependencyForest

_FUSIONS = {
    "de": {
        "an": "am ans",
        "auf": "aufs",
        "bei": "beim",
        "durch": "durchs",
        "für": "fürs",
        "hinter": "hinterm hinters",
        "in": "im ins",
        "um": "ums",
        "unter": "unterm unters",
        "von": "vom",
        "vor": "vorm vors",
        "zu": "zum zur",
        "über": "überm übers",
    },
    "es": {"a": "al", "de": "del"},
    "fr": {"de": "du des", "à": "au aux"},
    "it": {
        plain: " ".join(stem + ending for ending in ("l", "llo", "lla", "ll'", "i", "gli", "lle"))
        for plain, stem in {"a": "a", "da": "da", "di": "de", "in": "ne", "su": "su"}.items()
    },
}
# Language -> written form -> preposition, for sources that leave the fused form as one word.
FUSED_PREPOSITIONS = {
    language: {form: plain for plain, forms in fusions.items() for form in forms.split()}
    for language, fusions in _FUSIONS.items()
}


class PrepositionTable(NamedTuple):
    """Parallel arrays for the words with a preposition: row, marker row and row in `variants`."""

    nouns: Rows
    markers: Rows
    variant_ids: Rows
    # The columns `preposition` and `fused`.
    variants: pl.DataFrame


def find_prepositions(trees: DependencyForest) -> PrepositionTable:
    """Return the preposition of each word in `trees` that has one: its first `case` dependent.

    Markers that follow it directly belong to the preposition (*out of*, *because of*, *bis zu*).
    """
    markers = trees.find_dependents("case")
    # The possessive 's is no preposition, but Penn's tagset has one tag for every "to".
    is_possessive = trees.match_upos("PART")[markers] & (markers > trees.heads[markers])
    first_markers = trees.find_first_dependents(
        markers[~is_possessive & ~trees.match_upos("PUNCT", "NUM")[markers]]
    )
    nouns = np.flatnonzero(first_markers >= 0)
    markers = first_markers[nouns]

    governor = np.full(len(trees.rows) + 1, -1, np.int32)
    parts = trees.find_dependents("case", "fixed")
    governor[parts] = trees.heads[parts]
    phrase_indices = [np.arange(len(markers))]
    for offset in (1, 2):
        active_indices = phrase_indices[-1]
        following = governor[markers[active_indices] + offset]
        phrase_indices.append(
            active_indices[
                (following == nouns[active_indices]) | (following == markers[active_indices])
            ]
        )
    rows = [
        markers[active_indices] + offset for offset, active_indices in enumerate(phrase_indices)
    ]
    word_ids, words = _normalize_markers(trees, np.concatenate(rows))

    # One column per word of the preposition, holding 1-based rows of `words`.
    part_ids = np.zeros((len(markers), len(phrase_indices)), np.int64)
    part_ids[
        np.concatenate(phrase_indices),
        np.repeat(range(len(phrase_indices)), list(map(len, phrase_indices))),
    ] = word_ids + 1
    variant_ids, first_rows = encode_keys(
        part_ids @ (len(words) + 1) ** np.arange(len(phrase_indices))
    )
    words = pl.concat([words.clear(1), words], rechunk=True)
    part_tables = [words[part] for part in part_ids[first_rows].T]
    variants = pl.select(
        preposition=pl.concat_str(
            (pl.lit(part_table["word"]) for part_table in part_tables),
            separator=" ",
            ignore_nulls=True,
        ),
        fused=pl.coalesce(pl.lit(part_table["fused"]) for part_table in reversed(part_tables)),
    )
    return PrepositionTable(nouns, markers, variant_ids, variants)


def _normalize_markers(trees: DependencyForest, rows: Rows) -> tuple[Rows, pl.DataFrame]:
    """Return an id per marker in `rows`, and the table of (`word`, `fused`) that it indexes."""
    tokens, fusions = trees.tokens, FUSED_PREPOSITIONS.get(trees.language, {})
    following = np.minimum(rows + 1, len(tokens) - 1)
    has_article = trees.match_regex("written", "^$")[following] & trees.match_upos("DET")[following]
    has_article |= trees.match_regex("tag", r"^APPRART\b")[rows]
    # A participle such as "including" would have its verb's lemma.
    by_lemma = trees.match_upos("ADP")[rows]
    words, lemmas = (tokens.columns[name][rows].astype(np.int64) for name in ("word", "lemma"))
    word_ids, first_rows = encode_keys((words << 31 | lemmas) << 2 | by_lemma << 1 | has_article)
    form, lemma = (
        tokens.decode_column(name, rows[first_rows]).str.to_lowercase()
        for name in ("word", "lemma")
    )
    is_fused_form = form.is_in(list(fusions))
    preposition = form.replace(fusions).zip_with(
        is_fused_form | pl.Series(~by_lemma[first_rows]), lemma
    )
    return word_ids, pl.DataFrame(
        {"word": preposition, "fused": is_fused_form | pl.Series(has_article[first_rows])}
    )
