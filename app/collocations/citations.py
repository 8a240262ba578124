"""Citation forms: a pair as a dictionary would list it, from its most frequent surface form."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.collocations.citation_words import Citation, CitationWord, TokenQuoter
from app.corpora.corpus_view import CorpusView
from app.index.candidates import Instances, Label
from app.index.corpus import CorpusIndex
from app.index.function_words import FunctionWordPositions
from app.index.pairs import PairInstances
from app.index.representative_instances import (
    PhraseType,
    RepresentativeInstances,
    find_representative_instances,
)
from app.nlp.relations.matcher import Relation
from app.nlp.tokens import UPOS

MAX_SAMPLE_SIZE = 200
"""A pair's surface form is chosen from at most this many instances, spread over the corpus."""

_VERB_FINAL_LANGUAGES = {"af", "de", "eu", "fa", "hi", "ja", "ko", "nl", "ta", "tr", "ur"}
_CASELESS_LANGUAGES = {"af", "ca", "da", "en", "es", "fr", "it", "nb", "nl", "pt", "sv"}
_REFLEXIVES = {"de": "sich", "en": "oneself", "fr": "se", "nl": "zich"}
_VERB, _ADJ, _NOUN, _PROPN = map(UPOS.index, ("VERB", "ADJ", "NOUN", "PROPN"))
_NOUNS = (_NOUN, _PROPN)


class _RepresentativePair(NamedTuple):
    """The instance from which a citation form is built. `head` and `dependent` are positions."""

    row: int
    shape: PhraseType
    preposition: str | None
    head: int
    dependent: int
    head_function_words: FunctionWordPositions[int]
    dependent_function_words: FunctionWordPositions[int]


class _WordOrder(NamedTuple):
    """The words of a citation form. `head` and `dependent` are elements of `words`."""

    words: list[CitationWord]
    head: CitationWord
    dependent: CitationWord


def build_citation(corpus: CorpusView, label: Label, instances: Instances) -> str | None:
    """Return one pair's citation form, or None if it has no relation or no instances."""
    if label.relation is None or not len(instances):
        return None
    return str(build_citations(corpus, [label], PairInstances.from_groups([instances]))[0])


def build_citations(
    corpus: CorpusView, labels: Sequence[Label], pairs: PairInstances
) -> list[Citation]:
    """Return each pair's citation form. Each must have a relation and at least one instance."""
    if not labels:
        return []
    index, relations = corpus.index, corpus.relations
    pairs = pairs.take_pairs(np.arange(len(pairs)), MAX_SAMPLE_SIZE)
    first_instances = pairs.instances.take_rows(pairs.starts[:-1])
    is_node_dependent = np.array([label.node_slot == "dependent" for label in labels])
    head_pos_codes = index.upos[
        np.where(is_node_dependent, first_instances.collocates, first_instances.nodes)
    ].tolist()
    shapes = [
        _choose_shape(relations[str(label.relation)], head_pos)
        for label, head_pos in zip(labels, head_pos_codes, strict=True)
    ]
    representatives = find_representative_instances(
        index, pairs, np.array(shapes), is_node_dependent
    )
    lemmas = index.layers["lemma"]
    # Conjuncts occur in either order, so the collocate is identified by its lemma.
    is_collocate_head = lemmas.get_terms(representatives.heads) == lemmas.get_terms(
        first_instances.collocates
    )
    builder = _CitationBuilder(index, corpus.info.language, representatives)
    return [
        builder.build_citation_form(
            row, shape, label, collocate_is_head=bool(is_collocate_head[row])
        )
        for row, (shape, label) in enumerate(zip(shapes, labels, strict=True))
    ]


def _choose_shape(relation: Relation, head_pos: int) -> PhraseType:
    if relation.symmetric:
        return PhraseType.CONJUNCTS
    if relation.first == "dependent" and "nsubj" in relation.patterns[0].labels:
        return PhraseType.CLAUSE
    return PhraseType.VERB_PHRASE if head_pos == _VERB else PhraseType.PHRASE


class _CitationBuilder:
    """Builds citation forms from the pairs' representative instances."""

    def __init__(
        self, index: CorpusIndex, language: str, representatives: RepresentativeInstances
    ) -> None:
        self._index, self._language, self._representatives = index, language, representatives
        self._quoter = TokenQuoter(index, language)
        self._is_verb_final = language in _VERB_FINAL_LANGUAGES
        self._head_function_words = np.array(representatives.head_function_words).T.tolist()
        self._dependent_function_words = np.array(
            representatives.dependent_function_words
        ).T.tolist()

    def build_citation_form(
        self, row: int, shape: PhraseType, label: Label, *, collocate_is_head: bool
    ) -> Citation:
        """Return pair `row`'s citation form, with the word order and function words of `shape`."""
        pair = _RepresentativePair(
            row=row,
            shape=shape,
            preposition=label.preposition,
            head=int(self._representatives.heads[row]),
            dependent=int(self._representatives.dependents[row]),
            head_function_words=FunctionWordPositions(*self._head_function_words[row]),
            dependent_function_words=FunctionWordPositions(*self._dependent_function_words[row]),
        )
        match shape:
            case PhraseType.CONJUNCTS:
                order = self._arrange_conjuncts(pair)
            case PhraseType.VERB_PHRASE:
                order = self._arrange_verb_phrase(pair)
            case PhraseType.CLAUSE:
                order = self._arrange_clause(pair)
            case PhraseType.PHRASE:
                order = self._arrange_phrase(pair)
        return self._quoter.join_words(
            order.words, order.head if collocate_is_head else order.dependent
        )

    def _arrange_conjuncts(self, pair: _RepresentativePair) -> _WordOrder:
        """Arrange two conjuncts around their conjunction: *black and white*."""
        head, dependent = (
            self._quoter.quote_token(pair.head),
            self._quoter.quote_token(pair.dependent),
        )
        oblique = re.search(
            "Case=(Gen|Dat)",
            self._quoter.get_features(pair.head) + self._quoter.get_features(pair.dependent),
        )
        if oblique or not (
            self._is_noun(pair.dependent)
            or self._is_caseless_comparative(pair.head, pair.dependent)
        ):
            head, dependent = (
                self._quoter.get_lemma(pair.head),
                self._quoter.get_lemma(pair.dependent),
            )
        conjunction = self._quoter.quote_optional(pair.dependent_function_words.conjunction) or [
            CitationWord("…")
        ]
        words = [head, *(word._replace(position=-1) for word in conjunction), dependent]
        return _WordOrder(words, head, dependent)

    def _arrange_verb_phrase(self, pair: _RepresentativePair) -> _WordOrder:
        """Arrange a verb and its complement or modifier: *make a decision*."""
        dependent, phrase = self._build_dependent_phrase(pair)
        reflexive_words = self._get_reflexive_words(pair.row)
        head = self._build_verb(pair.row, pair.head_function_words)
        phrase = (
            self._add_second_argument(pair.row, phrase) if self._is_noun(pair.dependent) else phrase
        )
        if pair.dependent == pair.head - 2 and self._quoter.is_hyphen(pair.head - 1):
            head = head._replace(position=pair.head)
            words = [dependent, self._quoter.quote_token(pair.head - 1), head]
        elif self._is_verb_final:
            words = [*reflexive_words, *phrase, head]
        else:
            verb = [head, *reflexive_words] if self._language == "en" else [*reflexive_words, head]
            words = (
                phrase + verb
                if pair.dependent < pair.head and not self._is_noun(pair.dependent)
                else verb + phrase
            )
        return _WordOrder(words, head, dependent)

    def _arrange_clause(self, pair: _RepresentativePair) -> _WordOrder:
        """Arrange a subject or agent and its predicate: *prices rise*."""
        head = self._quoter.quote_token(pair.head)
        dependent, phrase = self._build_dependent_phrase(pair)
        if self._is_agent(pair):
            words = (
                [*phrase, head]
                if self._is_verb_final
                else [
                    head,
                    *self._quoter.quote_optional(pair.head_function_words.particle),
                    *phrase,
                ]
            )
        elif self._index.upos[pair.head] != _VERB:
            predicate = (
                self._quoter.build_phrase(head, pair.head, pair.head_function_words)
                if self._index.upos[pair.head] == _NOUN
                else [head]
            )
            words = [
                *phrase,
                *(
                    self._quoter.quote_optional(pair.head_function_words.copula)
                    or [CitationWord("…")]
                ),
                *predicate,
            ]
        elif self._representatives.plain[pair.row] and not (
            self._is_verb_final and self._index.heads[pair.head]
        ):
            words = [
                *phrase,
                head,
                *self._get_reflexive_words(pair.row),
                *self._quoter.quote_optional(pair.head_function_words.particle),
            ]
        else:
            head = self._quoter.get_lemma(pair.head)
            words = [*phrase, CitationWord("…"), head]
        return _WordOrder(words, head, dependent)

    def _arrange_phrase(self, pair: _RepresentativePair) -> _WordOrder:
        """Arrange a head that is not a verb and its modifier: *heavy rain*."""
        head = self._quoter.quote_token(pair.head)
        dependent, phrase = self._build_dependent_phrase(pair)
        # A case-marked word is quoted with the words that govern its ending.
        needs_function_words = self._representatives.inflected[pair.row] and (
            not self._is_noun(pair.dependent)
            if pair.dependent < pair.head
            else bool(
                self._representatives.governed[pair.row] or self._representatives.oblique[pair.row]
            )
        )
        if self._index.upos[pair.head] == _ADJ and "Case=" in self._quoter.get_features(pair.head):
            head = self._quoter.get_lemma(pair.head)
        elif (
            self._representatives.oblique[pair.row]
            and self._language == "de"
            and "Gender=" in self._quoter.get_features(pair.head)
        ):
            (head, adjective), needs_function_words = (
                self._inflect_nominative(pair.head, dependent.text),
                False,
            )
            is_toponymic = dependent.text.istitle() and dependent.text.endswith("er")
            if (
                pair.dependent < pair.head
                and self._index.upos[pair.dependent] == _ADJ
                and not is_toponymic
            ):
                phrase = [adjective if word is dependent else word for word in phrase]
                dependent = adjective
        leading_words = (
            self._quoter.build_phrase(head, pair.head, pair.head_function_words, marker=True)[:-1]
            if needs_function_words
            else []
        )
        words = leading_words + self._build_noun_phrase(pair.row, head, phrase)
        return _WordOrder(words, head, dependent)

    def _build_dependent_phrase(
        self, pair: _RepresentativePair
    ) -> tuple[CitationWord, list[CitationWord]]:
        """Return the dependent, and the phrase that contains it with its function words."""
        dependent, function_words = (
            self._quoter.quote_token(pair.dependent),
            pair.dependent_function_words,
        )
        if (
            self._index.upos[pair.dependent] == _VERB
            and not self._representatives.plain[pair.row]
            and pair.shape != PhraseType.PHRASE
        ):
            dependent = self._quoter.get_lemma(pair.dependent)
        elif function_words.particle > pair.dependent:
            dependent = CitationWord(
                f"{dependent.text} {self._quoter.quote_token(function_words.particle).text}"
            )
        elif pair.shape == PhraseType.PHRASE and pair.dependent < pair.head:
            dependent = self._quoter.expand_compound(dependent, pair.head)
        if pair.shape == PhraseType.CLAUSE:
            function_words = function_words._replace(possessor=-1)
        # Without a parse, a modifier gets its noun's function words, which only case marking needs.
        if (
            not self._get_deprel(pair.dependent)
            and pair.shape == PhraseType.PHRASE
            and pair.dependent < pair.head
            and self._language in _CASELESS_LANGUAGES
        ):
            function_words = function_words._replace(marker=-1, determiner=-1, possessor=-1)
        has_marker = (
            pair.preposition
            or self._is_agent(pair)
            or (pair.shape != PhraseType.CLAUSE and self._representatives.plain[pair.row])
        )
        phrase = self._quoter.build_phrase(
            dependent,
            pair.dependent,
            function_words,
            marker=bool(has_marker),
            preposition=pair.preposition,
            modifier=self._representatives.modified[pair.row],
        )
        return dependent, phrase

    def _is_agent(self, pair: _RepresentativePair) -> bool:
        """Return whether `pair` is a passive clause's verb and its own agent."""
        return (
            pair.shape == PhraseType.CLAUSE
            and self._get_deprel(pair.dependent) == "obl:agent"
            and pair.dependent + int(self._index.heads[pair.dependent]) == pair.head
        )

    def _is_noun(self, position: int) -> bool:
        return self._index.upos[position] in _NOUNS

    def _get_deprel(self, position: int) -> str:
        deprels = self._index.attributes["deprel"]
        return deprels.texts[deprels.codes[position]]

    def _get_reflexive_words(self, row: int) -> list[CitationWord]:
        reflexive = (
            _REFLEXIVES.get(self._language) if self._representatives.reflexive[row] else None
        )
        return [CitationWord(reflexive)] if reflexive else []

    def _build_verb(
        self, row: int, head_function_words: FunctionWordPositions[int]
    ) -> CitationWord:
        head_position = int(self._representatives.heads[row])
        if not self._representatives.participle[row]:
            return self._quoter.get_lemma(head_position)
        return CitationWord(
            " ".join(
                word.text
                for word in [
                    self._quoter.quote_token(head_position),
                    *self._quoter.quote_optional(head_function_words.particle),
                ]
            )
        )

    def _add_second_argument(self, row: int, phrase: list[CitationWord]) -> list[CitationWord]:
        """Add the verb's other noun to `phrase`. An object precedes a prepositional phrase."""
        position = int(self._representatives.third[row])
        if position < 0:
            return phrase
        function_words = FunctionWordPositions(
            *(int(positions[row]) for positions in self._representatives.third_function_words)
        )
        argument = self._quoter.build_phrase(
            self._quoter.quote_token(position), position, function_words, marker=True
        )
        return argument + phrase if function_words.marker < 0 else phrase + argument

    def _build_noun_phrase(
        self, row: int, head: CitationWord, phrase: list[CitationWord]
    ) -> list[CitationWord]:
        representatives, head_position = (
            self._representatives,
            int(self._representatives.heads[row]),
        )
        if representatives.dependents[row] > head_position:
            return [head, *phrase]
        if representatives.bridged[row] and phrase[-1].position >= 0:
            phrase += [
                self._quoter.quote_token(gap)
                for gap in range(phrase[-1].position + 1, head_position)
            ]
        return [*phrase, head]

    def _inflect_nominative(self, noun: int, adjective: str) -> tuple[CitationWord, CitationWord]:
        """Return a German noun and adjective as a bare nominative: *fester Wohnsitz*."""
        feats, stem = self._quoter.get_features(noun), re.sub("e[mnrs]?$", "", adjective)
        if "Number=Plur" in feats and "Case=Dat" not in feats:
            return self._quoter.quote_token(noun), CitationWord(f"{stem}e")
        ending = "er" if "Gender=Masc" in feats else "es" if "Gender=Neut" in feats else "e"
        return self._quoter.get_lemma(noun), CitationWord(stem + ending)

    def _is_caseless_comparative(self, *positions: int) -> bool:
        """Return whether `positions` have a comparative and no case, as in *upper and lower*."""
        feats = "".join(map(self._quoter.get_features, positions))
        return "Degree=Cmp" in feats and "Case=" not in feats
