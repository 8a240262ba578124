"""Normalises characters that differ only typographically."""

import re
import unicodedata

import polars as pl

# The last is windows-1252's apostrophe in a text that was converted as ISO-8859-1.
_APOSTROPHES = "\u2019\u2018\u02bc\u2032\uff07\xb4`\x92"
# Python and Polars both read these patterns.
_COMPATIBILITY_CHARACTERS = (
    "["
    "\u0132\u0133\u017f\u01c4-\u01cc\u01f1-\u01f3"  # Latin digraphs and the long s
    "\ufb00-\ufdc7\ufe80-\ufefc"  # Ligatures and Arabic positional forms
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"  # Full-width Latin, half-width kana
    "\U0001d400-\U0001d7ff"  # Mathematical alphabets, used as bold and italics in social media
    "]+"
)
_HYPHENS = "[\u2010\u2011]"

# At a word's edge, all but the acute accent may be quotation marks.
_APOSTROPHE = re.compile(rf"[{_APOSTROPHES}](?<=[\w\u0300-\u036f].)(?:(?=\w)|(?<=\xb4))")
_TATWEEL = re.compile("\u0640(?<=[\u0621-\u063f\u0641-\u0652].)\u0640*(?=[\u0621-\u0652])")


def normalize_typography(text: str) -> str:
    """Expand ligatures and other compatibility letters, and write ASCII apostrophes and hyphens."""
    text = re.sub(
        _COMPATIBILITY_CHARACTERS, lambda run: unicodedata.normalize("NFKC", run[0]), text
    )
    return _APOSTROPHE.sub("'", _TATWEEL.sub("", re.sub(_HYPHENS, "-", text)))


def normalize_lemma(lemma: str) -> str:
    """Apply `normalize_typography` to `lemma`, including apostrophes at the edge of the word.

    Punctuation, which has no letter or digit, is returned unchanged.
    """
    if not any(map(str.isalnum, lemma)):
        return lemma
    return re.sub(f"[{_APOSTROPHES}]", "'", normalize_typography(lemma))


def normalize_lemmas(lemmas: pl.Series) -> pl.Series:
    """Apply `normalize_lemma` to `lemmas`. Return the same object if none has a variant."""
    pattern = f"[{_APOSTROPHES}\u0640]|{_HYPHENS}|{_COMPATIBILITY_CHARACTERS}"
    variants = lemmas.filter(lemmas.str.contains(pattern)).unique()
    replacements = {lemma: normalize_lemma(lemma) for lemma in variants}
    return lemmas.replace(replacements) if replacements else lemmas
