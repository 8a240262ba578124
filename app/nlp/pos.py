"""The Universal parts of speech and their names. No numeric library is loaded."""

from typing import NamedTuple


class PosNames(NamedTuple):
    display: str
    lexinfo: str | None
    """The name in LexInfo 3.1."""
    aliases: tuple[str, ...] = ()
    """Accepted in users' files and lists, as are the UPOS tag and the LexInfo name."""


POS_NAMES = {
    "ADJ": PosNames("adjective", "adjective", ("a",)),
    "ADP": PosNames("preposition", "adposition", ("prep", "preposition")),
    "ADV": PosNames("adverb", "adverb"),
    "AUX": PosNames("auxiliary", "auxiliary"),
    "CCONJ": PosNames("conjunction", "coordinatingConjunction", ("conj", "conjunction")),
    "DET": PosNames("determiner", "determiner"),
    "INTJ": PosNames("interjection", "interjection"),
    "NOUN": PosNames("noun", "noun", ("n",)),
    "NUM": PosNames("numeral", "numeral"),
    "PART": PosNames("particle", "particle"),
    "PRON": PosNames("pronoun", "pronoun"),
    "PROPN": PosNames("name", "properNoun", ("name",)),
    "PUNCT": PosNames("punctuation", "punctuation"),
    "SCONJ": PosNames("subordinator", "subordinatingConjunction", ("subordinator",)),
    "SYM": PosNames("symbol", "symbol"),
    "VERB": PosNames("verb", "verb", ("v", "vb")),
    "X": PosNames("other", None),
}
"""By UPOS tag. Do not reorder: a tag's index is its code in stored arrays."""

LEXINFO_NAMES = {pos: names.lexinfo for pos, names in POS_NAMES.items() if names.lexinfo}
POS_BY_SPELLING = {
    spelling.lower(): pos
    for pos, names in POS_NAMES.items()
    for spelling in (pos, names.lexinfo, *names.aliases)
    if spelling
}


def normalize_pos_spelling(text: str) -> str:
    """Return `text` in lower case, without white space or final full stops."""
    return "".join(text.lower().split()).rstrip(".")


def parse_pos(text: str) -> str | None:
    """Return the UPOS tag for a name such as `noun`, `n.` or `Proper noun`, or None if unknown."""
    return POS_BY_SPELLING.get(normalize_pos_spelling(text))
