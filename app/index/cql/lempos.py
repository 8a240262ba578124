"""Sketch Engine's `lempos`: the lemma, a hyphen, and a letter for its part of speech."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.index.arrays import Array
from app.index.corpus import CorpusIndex
from app.index.cql import literals
from app.index.cql.limits import QueryBudget
from app.index.cql.regex import has_alternation
from app.index.cql.syntax import QuerySyntaxError, ValueCondition
from app.index.cql.token_sets import AttributeValueSet, IntersectionSet, TokenSet
from app.index.cql.values import find_matching_values, normalize_pattern
from app.nlp.tokens import UPOS

_LETTER_BY_UPOS = {
    "NOUN": "n",
    "PROPN": "n",
    "VERB": "v",
    "AUX": "v",
    "ADJ": "j",
    "ADV": "a",
    "ADP": "i",
    "PRON": "d",
    "CCONJ": "c",
    "SCONJ": "c",
    "NUM": "m",
}
LEMPOS_LETTERS = np.array([_LETTER_BY_UPOS.get(name, "x") for name in UPOS])
"""The letter of each part of speech, by its code."""

_CODES: dict[str, Array] = {
    letter: np.flatnonzero(letter == LEMPOS_LETTERS)
    for letter in dict.fromkeys(LEMPOS_LETTERS.tolist())
}
_ALIASES = {"r": "a", "p": "d", "s": "i"}
"""Letters of other corpora. They count only where a pattern spells them out."""
_OTHER_READINGS = {
    "a": ("ADJ", "adjective"),
    "d": ("DET", "determiner"),
    "p": ("ADP", "adposition"),
}
"""The part of speech that a letter has in some imported files, but not in queries."""
_SUFFIXED = re.compile(r"((?:[^\\]|\\.)*?)\\?-([a-zA-Z])", re.DOTALL)


def match_lempos(
    index: CorpusIndex, test: ValueCondition, budget: QueryBudget
) -> Iterator[TokenSet]:
    """Yield the tokens whose `lempos` matches `test`, as one set per part-of-speech letter."""
    for letter, lemma_test, suffix in _split_by_letter(index, test, budget):
        terms = find_matching_values(index.annotated_lemmas, lemma_test, budget, suffix)
        if len(terms):
            lemmas = AttributeValueSet(index.annotated_lemmas, terms)
            yield IntersectionSet(
                [lemmas, AttributeValueSet(index.attributes["upos"], _CODES[letter])]
            )


def _split_by_letter(
    index: CorpusIndex, test: ValueCondition, budget: QueryBudget
) -> Iterator[tuple[str, ValueCondition, str]]:
    """Yield each letter that can match, the condition on its lemmas, and the suffix it expects."""
    pattern, flags = normalize_pattern(test, index.folding)
    if (matches := literals.expand_pattern(pattern)) is not None:
        patterns = [literals.escape_regex(match) for match in matches]
    elif _SUFFIXED.fullmatch(pattern) and not (has_alternation(pattern) or "(?" in pattern):
        patterns = [pattern]
    else:
        yield from ((letter, test, f"-{letter}") for letter in _CODES)
        return
    lemmas: dict[str, list[str]] = {}
    letters_by_lemma: dict[str, set[str]] = {}
    for option in patterns:
        parts = _SUFFIXED.fullmatch(option)
        lemma, letter = parts.groups() if parts else ("", "")
        letter = letter.lower() if "c" in flags else letter
        lemmas.setdefault(_ALIASES.get(letter, letter), []).append(lemma)
        letters_by_lemma.setdefault(lemma, set()).add(letter)
    if lemmas.keys().isdisjoint(_CODES):
        raise QuerySyntaxError(
            test.query_offset,
            f"A lempos ends in a hyphen and one of the letters {', '.join(sorted(_CODES))}, "
            'as in: [lempos="take-v"]',
        )
    for lemma, letters in letters_by_lemma.items():
        if len(letters) == 1 and letters <= _OTHER_READINGS.keys():
            _reject_other_reading(
                index, replace(test, pattern=lemma, flags=flags), min(letters), budget
            )
    for letter in lemmas.keys() & _CODES:
        yield letter, replace(test, pattern="|".join(lemmas[letter]), flags=flags), ""


def _reject_other_reading(
    index: CorpusIndex, lemma_test: ValueCondition, letter: str, budget: QueryBudget
) -> None:
    """Raise `QuerySyntaxError` if the lemmas occur only in the other reading of `letter`."""
    layer = index.get_layer("lemma_pos")
    codes = layer.upos[find_matching_values(layer, lemma_test, budget)]
    upos, name = _OTHER_READINGS[letter]
    if UPOS.index(upos) in codes and _ALIASES.get(letter, letter) not in LEMPOS_LETTERS[codes]:
        expected_letter = _LETTER_BY_UPOS.get(upos, "x")
        raise QuerySyntaxError(
            lemma_test.query_offset,
            f"The lempos letter -{letter} does not mean {name} here. The letters are n noun, "
            "v verb, j adjective, a adverb, i adposition, d pronoun, c conjunction, m numeral and "
            f'x for the rest. Try: [lempos="{lemma_test.pattern}-{expected_letter}"]',
        )
