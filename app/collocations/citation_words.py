"""Quotes corpus tokens as the words of a citation form: their case, spacing and contractions."""

import re
from typing import NamedTuple

from app.index.corpus import CorpusIndex
from app.index.function_words import FunctionWordPositions
from app.nlp.tokens import UPOS

_VERB, _ADJ = map(UPOS.index, ("VERB", "ADJ"))


class Citation(NamedTuple):
    """A citation form, split around its collocate."""

    before: str
    collocate: str
    after: str

    def __str__(self) -> str:
        return "".join(self)


class CitationWord(NamedTuple):
    text: str
    position: int = -1
    """The corpus position, or -1 for a word that is not quoted from the corpus."""


class TokenQuoter:
    """Reads the words of citation forms from `index`, by corpus position."""

    def __init__(self, index: CorpusIndex, language: str) -> None:
        self._index, self._language = index, language

    def get_features(self, position: int) -> str:
        feats = self._index.attributes["feats"]
        return feats.texts[feats.codes[position]]

    def expand_compound(self, word: CitationWord, other_position: int) -> CitationWord:
        """Extend `word` to its hyphenated compound (*coal-fired*), short of `other_position`."""
        text, first, last = word.text, word.position, word.position
        while self.is_hyphen(first - 1) and first - 2 != other_position:
            part = re.sub(r"^\d[^a-zA-Z]*$", "…", self.quote_token(first - 2).text)
            text, first = f"{part}-{text}", first - 2
        while self.is_hyphen(last + 1) and last + 2 != other_position:
            text, last = f"{text}-{self.quote_token(last + 2).text}", last + 2
        return CitationWord(text, last)

    def is_hyphen(self, position: int) -> bool:
        space_after = self._index.space_after
        is_unspaced = (
            0 < position < len(space_after) - 1
            and not space_after[position]
            and not space_after[position - 1]
        )
        return is_unspaced and self.quote_token(position).text == "-"

    def build_phrase(
        self,
        word: CitationWord,
        word_position: int,
        function_words: FunctionWordPositions[int],
        *,
        marker: bool = False,
        preposition: str | None = None,
        modifier: bool = False,
    ) -> list[CitationWord]:
        """Return `word` with its determiner and the requested function words, in text order."""
        words = {word_position: word}
        auxiliary = (
            function_words.auxiliary if marker and self._index.upos[word_position] == _VERB else -1
        )
        for position in (function_words.marker if marker else -1, auxiliary):
            words |= {
                function_word.position: function_word
                for function_word in self.quote_optional(position)
            }
        # In "stained-glass window", the word has its modifier already.
        if modifier and not ("-" in word.text and self.is_hyphen(function_words.modifier + 1)):
            words[function_words.modifier] = self.expand_compound(
                self.quote_token(function_words.modifier), word_position
            )
        if preposition and " " in preposition:
            words[function_words.marker] = CitationWord(preposition)
        for function_word in self.quote_optional(function_words.possessor):
            words[function_word.position] = (
                CitationWord("one's") if self._language == "en" else function_word
            )
        for function_word in self.quote_optional(
            function_words.determiner if function_words.possessor < 0 else -1
        ):
            following = words[
                min((p for p in words if p > function_word.position), default=word_position)
            ]
            is_separated = following.position != function_word.position + 1
            if self._language == "en" and function_word.text in ("a", "an") and is_separated:
                vowel = re.match(r"(?i)(?!eu|uni|us[eau]|one)[aeiou]|hou?no|hour", following.text)
                words[function_word.position] = CitationWord("an" if vowel else "a")
            else:
                words[function_word.position] = function_word
        return [words[position] for position in sorted(words)]

    def quote_optional(self, position: int) -> list[CitationWord]:
        return [self.quote_token(position)] if position >= 0 else []

    def get_lemma(self, position: int) -> CitationWord:
        lemmas = self._index.layers["lemma"]
        return CitationWord(lemmas.texts[lemmas.column[position] >> 1])

    def quote_token(self, position: int) -> CitationWord:
        forms = self._index.layers["form"]
        return CitationWord(
            self._normalize_case(forms.texts[forms.column[position] >> 1], position), position
        )

    def _normalize_case(self, form: str, position: int) -> str:
        """Return `form` without capitals that come from a heading or a sentence start."""
        if form.islower():
            return form
        lemma = self.get_lemma(position).text
        is_sentence_initial = self._index.layers["form"].column[position] & 1
        # "French window", "Europäische Union"
        if self._index.upos[position] == _ADJ and form.istitle() and not is_sentence_initial:
            return form
        if lemma.islower() or not lemma:
            return self._index.folding.to_lowercase(form)
        if form.isupper() and lemma.istitle():
            return form[0] + self._index.folding.to_lowercase(form)[1:]
        return form

    def join_words(self, words: list[CitationWord], collocate: CitationWord) -> Citation:
        """Join `words`, keeping adjacent tokens' spacing and contractions' spelling (*zur*)."""
        written, space_after = self._index.attributes["written"], self._index.space_after
        quoted_positions = {word.position for word in words}
        parts, previous, covered = ["", "", ""], -2, range(0)
        for word in words:
            text, position = word
            if position >= 0 and (token := written.texts[written.codes[position]][1:]):
                stop = position + 1
                while stop < len(space_after) and written.texts[written.codes[stop]] == "=":
                    stop += 1
                if quoted_positions.issuperset(range(position, stop)):
                    text, covered = self._normalize_case(token, position), range(position + 1, stop)
            if position not in covered:
                attached = previous >= 0 and position == previous + 1 and not space_after[previous]
                part_index = 2 if parts[1] else 0
                parts[part_index] += "" if attached or not any(parts) else " "
                is_collocate = word is collocate or (not parts[1] and collocate.position in covered)
                parts[1 if is_collocate else part_index] += text
            previous = position
        return Citation(*parts)
