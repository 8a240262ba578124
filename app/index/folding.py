"""Letter case, diacritics and alphabetical order, by the rules of a language."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, cached_property

import polars as pl

_DIACRITICS = re.compile(
    "["
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # Latin, Greek
    "\u0483-\u0489"  # Cyrillic
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed"
    "\u0711\u0730-\u074a"  # Arabic with tatweel (above), Syriac
    "\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc"  # The Indic nukta
    "]"
)
"""Indic and Thai vowel signs, the virama and the voicing marks of kana are not diacritics."""

_DOTLESS_I_LANGUAGES = frozenset({"az", "crh", "gag", "tr", "tt"})
_UNVOWELLED_LANGUAGES = frozenset({"ar", "fa", "he", "ps", "syr", "ur", "yi"})
_LAST_CASED_CODE_POINT = 0x1E943
_PRIVATE_USE_PLANE = 0xF0000

# The letters that have a position of their own in an alphabet. Within a group, each follows the
# one before it.
_ALPHABETS = {
    "az": "cç eə gğ hxı kq oö sş uü",
    "be": "её зій уў",
    "bg": "ий",
    "bs": "cčć dđ sš zž",
    "cs": "cč rř sš zž",
    "da": "zæøå",
    "eo": "cĉ gĝ hĥ jĵ sŝ uŭ",
    "es": "nñ",
    "et": "sšzž wõäöü",
    "fi": "zåäö",
    "hr": "cčć dđ sš zž",
    "is": "aá dð eé ií oó uú yý zþæö",
    "lt": "cč iy sš zž",
    "lv": "cč gģ kķ lļ nņ sš zž",
    "nb": "zæøå",
    "nn": "zæøå",
    "no": "zæøå",
    "pl": "aą cć eę lł nń oó sś zźż",
    "ro": "aăâ iî sș tț",
    "ru": "ий",
    "sk": "aä cč oô sš zž",
    "sl": "cč sš zž",
    "sv": "zåäö",
    "tr": "cç gğ hı oö sş uü",
    "uk": "гґ еє иіїй",
}
_ASCII_PUNCTUATION = str.maketrans("\u2019\u2018\u02bc\u2032\xb4\u2010\u2011", "'''''--")
_SORTED_AS = {"ß": "ss", "ς": "σ", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}

SORT_KEY_LIMIT = chr(_PRIVATE_USE_PLANE)
"""The sort keys of the words with a prefix lie from the prefix's key up to that key plus this."""


class Folding:
    """The rules of one language. Use `get_folding`, which shares their tables."""

    def __init__(self, language: str) -> None:
        self._has_dotless_i = language in _DOTLESS_I_LANGUAGES
        self.omits_vowel_marks = language in _UNVOWELLED_LANGUAGES
        self._sort_replacements = _SORTED_AS | {
            letter: group[0] + chr(_PRIVATE_USE_PLANE + 1 + rank)
            for group in _ALPHABETS.get(language, "").split()
            for rank, letter in enumerate(group[1:])
        }
        self._sort_table = str.maketrans(self._sort_replacements)

    def to_lowercase(self, text: str) -> str:
        """Return `text` in lower case, as in the attribute `lc`."""
        return (text.replace("I", "ı") if self._has_dotless_i else text).replace("İ", "i").lower()

    def fold_case(self, text: str) -> str:
        """Return the key that `%c` compares. It preserves length, so *Maße* is not *Masse*."""
        if text.isascii():
            return self.to_lowercase(text)
        return "".join(map(self._fold_character, text))

    def strip_diacritics(self, text: str) -> str:
        """Return `text` without diacritics, the key that `%d` compares."""
        if text.isascii():
            return text
        if self._has_dotless_i and "İ" in text:
            return "İ".join(map(self.strip_diacritics, text.split("İ")))
        return unicodedata.normalize("NFC", _DIACRITICS.sub("", unicodedata.normalize("NFD", text)))

    def fold_text(self, text: str) -> str:
        """Return the lookup key of `text`, equal for texts that match under `%c`, `%d` or both."""
        if text.isascii():
            return self.to_lowercase(text)
        text = unicodedata.normalize("NFC", text).translate(_ASCII_PUNCTUATION)
        return _decompose_and_strip(self.to_lowercase(text)).casefold()

    def make_sort_key(self, text: str) -> str:
        """Return `text`'s alphabetical sort key. Entries store it, so changes need a migration."""
        lowercase = self.to_lowercase(unicodedata.normalize("NFC", text))
        return _decompose_and_strip(lowercase.translate(self._sort_table))

    def to_lowercase_series(self, texts: pl.Series) -> pl.Series:
        if self._has_dotless_i:
            texts = texts.str.replace_all("I", "ı", literal=True)
        return texts.str.replace_all("İ", "i", literal=True).str.to_lowercase()

    def fold_series_case(self, texts: pl.Series) -> pl.Series:
        return _map_non_ascii(self.fold_case, texts, self.to_lowercase_series(texts))

    def strip_series_diacritics(self, texts: pl.Series) -> pl.Series:
        if self._has_dotless_i:
            return _map_non_ascii(self.strip_diacritics, texts, texts.clone())
        stripped = texts.str.normalize("NFD").str.replace_all(_DIACRITICS.pattern, "")
        return stripped.str.normalize("NFC")

    def fold_series(self, texts: pl.Series) -> pl.Series:
        return _map_non_ascii(self.fold_text, texts, self.to_lowercase_series(texts))

    def make_sort_keys(self, texts: pl.Series) -> pl.Series:
        keys = self.to_lowercase_series(texts).str.replace_many(self._sort_replacements)
        return keys.str.normalize("NFKD").str.replace_all(_DIACRITICS.pattern, "")

    @cached_property
    def case_variants(self) -> dict[str, str]:
        """For each character that has another case, all the characters that `%c` equates it to."""
        groups: dict[str, str] = {}
        for character in map(chr, range(_LAST_CASED_CODE_POINT + 1)):
            if character.swapcase() != character or character.istitle():
                key = self._fold_character(character)
                groups[key] = groups.get(key, "") + character
        return {member: group for group in groups.values() if len(group) > 1 for member in group}

    def _fold_character(self, character: str) -> str:
        if character in "Iİ" and self._has_dotless_i:
            return self.to_lowercase(character)
        if len(folded := character.casefold()) == 1:
            return folded
        return lowercase if len(lowercase := character.lower()) == 1 else character


def get_folding(language: str = "") -> Folding:
    """Return the rules for a `language` tag such as `tr` or `pt-BR`, or else Unicode's defaults."""
    return _create_folding(re.split("[-_]", language.lower())[0])


_create_folding = cache(Folding)


def _decompose_and_strip(text: str) -> str:
    return _DIACRITICS.sub("", unicodedata.normalize("NFKD", text))


def _map_non_ascii(function: Callable[[str], str], texts: pl.Series, keys: pl.Series) -> pl.Series:
    """Return `keys`, with the result of `function` in the rows where `texts` is not ASCII."""
    rows = texts.str.contains(r"[^\x00-\x7f]").arg_true()
    return keys.scatter(rows, pl.Series(list(map(function, texts.gather(rows))), dtype=pl.String))
