"""Taggers' lemma conventions: placeholders, sets of alternatives and `lempos` suffixes."""

import polars as pl

from app.nlp.tokens import SCHEMA
from app.nlp.typography import normalize_lemmas

# TreeTagger's <unknown> and @card@, Sketch Engine's [number], Korp's __UNDEF__, TIGER's --.
_PLACEHOLDER = r"(?i:|_|--|<[a-z_-]+>|@[a-z]+@|\[(?:number|url)\]|__undef__)"
# TreeTagger lists these after far rarer verbs, as in sommer|être and ir|ser.
_COPULAS = ("être", "essere", "ser")

_LEMPOS_SUFFIX = r"^(.+)-([a-z])$"
_UPOS_BY_SUFFIX = {
    "a": "ADV",
    "c": "CCONJ",
    "d": "PRON",
    "i": "ADP",
    "j": "ADJ",
    "m": "NUM",
    "n": "NOUN",
    "p": "PRON",
    "r": "ADV",
    "s": "ADP",
    "v": "VERB",
}


def resolve_lemmas(types: pl.DataFrame) -> pl.DataFrame:
    """Resolve placeholders, alternatives and typographic variants in the `lemma` of `types`."""
    # No lemma of ASCII letters alone changes, and a CoNLL-U file has a row for each token.
    rows = types["lemma"].str.contains("^[A-Za-z]+$").not_().arg_true()
    lemmas = normalize_lemmas(_select_lemmas(types.select("word", "lemma")[rows]))
    return types.with_columns(types["lemma"].clone().scatter(rows, lemmas))


def _select_lemmas(types: pl.DataFrame) -> pl.Series:
    """Replace each placeholder in `lemma` by `word`, and each set by one of its members."""
    word, lemma = pl.col("word"), pl.col("lemma")
    types = types.with_columns(
        lemma=pl.when(lemma.str.contains(f"^{_PLACEHOLDER}$")).then(word).otherwise(lemma)
    )
    is_set = lemma.str.contains("|", literal=True) & ~word.str.contains("|", literal=True)
    rows = types.select(pl.arg_where(is_set)).to_series()
    if rows.is_empty():
        return types["lemma"]
    alternative = pl.col("alternative")
    pairs = types.select("word", "lemma")[rows]
    selected = (
        pairs.unique()
        # Korp writes a weight or a token number after a colon, as in |ge upp:12|.
        .with_columns(
            alternative=lemma.str.replace_all(r"(\pL):[\d.]+\|", "${1}|").str.split("|"),
        )
        .explode("alternative")
        .with_columns(alternative.str.strip_chars())
        .filter(~alternative.str.contains(f"^{_PLACEHOLDER}$"))
        .group_by("word", "lemma")
        .agg(
            selected=pl.coalesce(
                alternative.filter(alternative == word).first(),
                alternative.filter(
                    alternative.is_in(_COPULAS)
                    | (alternative.str.to_lowercase() == word.str.to_lowercase())
                ).first(),
                alternative.first(),
            )
        )
    )
    pairs = pairs.join(selected, ["word", "lemma"], "left", maintain_order="left")
    return types["lemma"].scatter(rows, pairs["selected"].fill_null(pairs["word"]))


def strip_lempos_suffix(lempos: pl.Expr) -> pl.Expr:
    return lempos.str.replace(_LEMPOS_SUFFIX, "${1}")


def map_lempos_suffixes(types: pl.DataFrame) -> pl.Series:
    """Return the UPOS of each `lempos` suffix: X for an unmapped one, and null without a suffix."""
    suffixes = types["lempos"].str.extract(_LEMPOS_SUFFIX, 2)
    used_suffixes, mapping = set(suffixes.unique()), dict(_UPOS_BY_SUFFIX)
    # Corpora tagged with MULTEXT or EAGLES take its letters, and the BNC has -p for prepositions.
    if "r" in used_suffixes and "j" not in used_suffixes:
        mapping |= {"a": "ADJ", "d": "DET"}
    elif {"d", "p"} <= used_suffixes and "i" not in used_suffixes:
        mapping["p"] = "ADP"
    punctuation = pl.when(pl.col("word").str.contains(r"^\pP+$")).then(pl.lit("PUNCT"))
    suffix = pl.lit(suffixes)
    upos = pl.coalesce(suffix.replace_strict(mapping, default=None), punctuation, pl.lit("X"))
    return types.select(pl.when(suffix.is_not_null()).then(upos).cast(SCHEMA["upos"])).to_series()
