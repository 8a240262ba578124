"""Finds each pair's representative instance, from which its citation form is taken.

Instances are filtered in steps, so that *a decision* and *the decision* together outnumber
*decisions*: first to plain instances, then to the most frequent form of each word, and then to the
most frequent preposition, determiner and order.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from app.index.arrays import Array
from app.index.corpus import CorpusIndex
from app.index.function_words import FunctionWordPositions, find_function_words, get_match_mask
from app.index.pairs import PairInstances
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel

MIN_FIXED_FRACTION, MIN_FIXED_INSTANCES = 2 / 3, 5
"""A citation form includes a word that is in this fraction of at least this many instances."""
MIN_PARTICIPLE_FRACTION = 0.85
"""The fraction of at least `MIN_FIXED_INSTANCES` at which a verb is cited as a participle."""
MIN_BASE_FORM_FRACTION = 0.2
"""The fraction of instances that suffices to cite the singular or the present tense."""
MIN_INDEFINITE_FRACTION = 0.25
"""The fraction that suffices to cite the indefinite article. The definite is mostly anaphoric."""

_ADJ = UPOS.index("ADJ")
_NOT_FINITE = "^(V[BV][GN]|VV(PP|INF|IZU))$"
_ANY, _MOST_FREQUENT = 0.0, -1.0
_POSSESSIVE, _ARTICLE, _FIRST_FORM = 1, 2, 3


class PhraseType(IntEnum):
    PHRASE = 0
    """*final decision*, *lack of time*"""
    VERB_PHRASE = 1
    """*make a decision*"""
    CLAUSE = 2
    """*the court decides*"""
    CONJUNCTS = 3
    """*pros and cons*"""


@dataclass(frozen=True)
class RepresentativeInstances:
    """A row per pair. Positions are -1 where the citation form has no such word."""

    heads: Array
    dependents: Array
    head_function_words: FunctionWordPositions[Array]
    dependent_function_words: FunctionWordPositions[Array]
    plain: Array
    """Whether the two words are linked directly, in the active voice, and can be quoted so."""
    oblique: Array
    """Whether the head has a case or determiner that is specific to this sentence."""
    governed: Array
    """Whether the head's preposition is fixed: *auf lange Sicht*."""
    inflected: Array
    """Whether the head is marked for case."""
    modified: Array
    """Whether the dependent's modifier is fixed: *at the same time*."""
    bridged: Array
    """Whether what stands between the two words is fixed: *polymerase chain reaction*."""
    reflexive: Array
    participle: Array
    """Whether the verb is nearly always a participle: *genetically modified*."""
    third: Array
    """The verb's other noun, if that is fixed: *den Finger in die Wunde legen*."""
    third_function_words: FunctionWordPositions[Array]


def find_representative_instances(
    index: CorpusIndex, pairs: PairInstances, phrase_types: Array, is_reversed: Array
) -> RepresentativeInstances:
    """Return the representative instance of each of `pairs`, all of which must have an instance.

    `phrase_types` holds each pair's `PhraseType`. Where `is_reversed`, the node is the dependent.
    """
    pair_indices, instances, sizes = pairs.pair_indices, pairs.instances, np.diff(pairs.starts)
    phrase_type, features = phrase_types[pair_indices], _TokenFeatures(index)
    has, form = features.matches_attribute, features.get_form_keys
    phrase, clause = phrase_type == PhraseType.PHRASE, phrase_type == PhraseType.CLAUSE
    conjuncts, quoted = phrase_type == PhraseType.CONJUNCTS, phrase_type != PhraseType.VERB_PHRASE
    swap = np.where(conjuncts, instances.nodes > instances.collocates, is_reversed[pair_indices])
    heads = np.where(swap, instances.collocates, instances.nodes)
    dependents = np.where(swap, instances.nodes, instances.collocates)
    head_words = find_function_words(index, heads, dependents, are_heads=True)
    dependent_words = find_function_words(index, dependents, heads)
    dependent_words = dependent_words._replace(
        marker=np.where(instances.markers < 0, dependent_words.marker, instances.markers)
    )

    def compute_pair_fractions(mask: Array) -> Array:
        """Return for each pair the fraction of its instances in `mask`."""
        return np.asarray(np.add.reduceat(mask, pairs.starts[:-1], dtype=np.int64) / sizes)

    def is_fixed_word(keys: Array, min_instances: int) -> Array:
        """Return whether each instance's key is non-zero and in the majority within its pair."""
        most_frequent = keys[
            _apply_filter_steps(pairs.starts, keys[None], np.array([_MOST_FREQUENT]))
        ]
        is_most_frequent = (keys > 0) & (keys == most_frequent[pair_indices])
        return np.asarray(
            is_most_frequent
            & (
                (compute_pair_fractions(is_most_frequent) >= MIN_FIXED_FRACTION)
                & (sizes >= min_instances)
            )[pair_indices]
        )

    def has_incidental_determiner(function_words: FunctionWordPositions[Array]) -> Array:
        """Detect *this*, *each* or *no*, unless fixed in the phrase, as in *make no secret*."""
        other = (function_words.determiner >= 0) & ~features.is_article(function_words.determiner)
        return np.asarray(
            other & ~is_fixed_word(form(function_words.determiner), MIN_FIXED_INSTANCES)
        )

    direct = (dependents + index.heads[dependents] == heads) | has("deprel", "^$", dependents)
    plain = direct & ~has("deprel", ":(pass|agent)$", dependents)
    plain &= ~clause | ((head_words.auxiliary < 0) & ~has("tag", _NOT_FINITE, heads))
    plain = np.where(conjuncts, dependent_words.conjunction >= 0, plain)
    declined, adjective = has("feats", "Case=", heads), index.upos[heads] == _ADJ
    cased = phrase & declined & ~adjective
    # A preposition that another word governs is not part of this phrase.
    governed = is_fixed_word(
        form(head_words.marker) * (cased & ~has("deprel", "^nmod|:arg$", heads)), 3
    )
    nominative = cased & has("feats", "Case=Nom", heads) & (head_words.marker < 0)
    modified = is_fixed_word(form(dependent_words.modifier) * ~conjuncts, MIN_FIXED_INSTANCES)
    has_fixed_argument = is_fixed_word(form(head_words.argument) * ~quoted, MIN_FIXED_INSTANCES)
    # In "Beschäftigung älterer Leute", only the adjective shows the genitive.
    unmarked = cased & (dependents > heads) & (dependent_words.modifier >= 0)
    unmarked &= (
        (dependent_words.marker < 0)
        & (dependent_words.determiner < 0)
        & (dependent_words.possessor < 0)
    )
    gap = heads - dependents - 1
    bridged = is_fixed_word(form(np.where(phrase & (gap > 0) & (gap < 3), dependents + 1, -1)), 2)
    dependent_incidental, head_incidental = (
        has_incidental_determiner(dependent_words),
        has_incidental_determiner(head_words),
    )
    has_possessor = dependent_words.possessor >= 0
    has_possessor &= clause | (
        quoted & (compute_pair_fractions(has_possessor) < MIN_FIXED_FRACTION)[pair_indices]
    )
    participle = ~quoted & has("tag", "^(V[BV]N|VVPP)$", heads)
    participle &= has("deprel", "^(advmod|obl)", dependents)
    participle &= (
        (compute_pair_fractions(participle) >= MIN_PARTICIPLE_FRACTION)
        & (sizes >= MIN_FIXED_INSTANCES)
    )[pair_indices]
    steps = [
        (_ANY, participle),
        (_ANY, plain),
        (_ANY, clause & (index.heads[heads] == 0)),
        (_ANY, modified | bridged | has_fixed_argument),
        (_MOST_FREQUENT, form(dependent_words.conjunction) * conjuncts),
        (_ANY, ~quoted & ~has("feats", "Case=Nom", dependents)),
        (_ANY, governed),
        (
            _ANY,
            ~(
                dependent_incidental
                | has_possessor
                | (cased & (head_incidental | (head_words.possessor >= 0)))
            ),
        ),
        (MIN_BASE_FORM_FRACTION, features.is_base_form(heads) & (phrase | clause)),
        (MIN_BASE_FORM_FRACTION, features.is_base_form(dependents)),
        (_ANY, nominative | (conjuncts & ~has("feats", "Case=(Gen|Dat)", dependents))),
        (_ANY, ~(declined & (adjective | (has("feats", "Case=Dat", heads) & ~governed)))),
        (_ANY, ~unmarked),
        (_MOST_FREQUENT, form(heads) * (phrase | conjuncts)),
        (_MOST_FREQUENT, form(dependents)),
        (_MOST_FREQUENT, form(heads) * clause),
        (_MOST_FREQUENT, form(dependent_words.marker)),
        (_MOST_FREQUENT, features.get_determiner_keys(dependent_words)),
        (MIN_INDEFINITE_FRACTION, features.is_indefinite(dependent_words.determiner) & ~quoted),
        (_MOST_FREQUENT, form(np.maximum(dependent_words.determiner, dependent_words.possessor))),
        (_MOST_FREQUENT, form(head_words.marker) * cased),
        (_MOST_FREQUENT, form(head_words.determiner) * cased),
        (_MOST_FREQUENT, features.get_prefix_keys(dependents)),
        (_MOST_FREQUENT, dependents < heads),
        (_MOST_FREQUENT, form(head_words.copula) * clause),
        (_MOST_FREQUENT, form(dependent_words.auxiliary)),
        (
            _MOST_FREQUENT,
            features.is_capitalised(np.where(modified, dependent_words.modifier, dependents)),
        ),
        (_ANY, dependent_words.modifier < 0),
    ]
    min_fractions, keys = zip(*steps, strict=True)
    rows = _apply_filter_steps(pairs.starts, np.array(keys, np.int32), np.array(min_fractions))
    # Where a determiner shows the case, the phrase cannot do without it.
    is_omissible = dependent_incidental & ~has("feats", "Case=(Gen|Dat)", dependents)
    dependent_words = dependent_words._replace(
        determiner=np.where(is_omissible, -1, dependent_words.determiner)
    )
    quotable = governed | (nominative & features.is_article(head_words.determiner))
    third = np.where(has_fixed_argument, head_words.argument, -1)[rows]
    return RepresentativeInstances(
        heads[rows],
        dependents[rows],
        FunctionWordPositions(*(column[rows] for column in head_words)),
        FunctionWordPositions(*(column[rows] for column in dependent_words)),
        plain[rows],
        (cased & ~quotable)[rows],
        governed[rows],
        cased[rows],
        (modified | unmarked)[rows],
        bridged[rows],
        compute_pair_fractions(head_words.reflexive >= 0) >= MIN_FIXED_FRACTION,
        participle[rows],
        third,
        find_function_words(index, np.maximum(third, 0), third),
    )


class _TokenFeatures:
    """Vectorised features of the tokens at given positions. The position -1 gives 0 or false."""

    def __init__(self, index: CorpusIndex) -> None:
        self._index, self._forms = index, index.full_corpus.layers["form"]

    def matches_attribute(self, attribute: str, pattern: str, positions: Array) -> Array:
        values = self._index.attributes[attribute]
        return get_match_mask(values, pattern).take(values.codes.take(positions)) & (positions >= 0)

    def get_form_keys(self, positions: Array) -> Array:
        """Return a case-insensitive key for the form at each of `positions`."""
        keys = self._forms.caseless_ranks.take(self._forms.column.take(positions) >> 1)
        return np.asarray((keys + _FIRST_FORM) * (positions >= 0))

    def get_prefix_keys(self, positions: Array) -> Array:
        """Return the form key of the word hyphenated before each token: *coal* in *coal-fired*."""
        joined = (positions > 1) & ~self._index.space_after.take(positions - 1)
        joined &= self._matches_form("^-$", positions - 1)
        return self.get_form_keys(np.where(joined, positions - 2, -1))

    def is_base_form(self, positions: Array) -> Array:
        inflected = self.matches_attribute(
            "feats", "Number=Plur|Degree=(Cmp|Sup)|Tense=Past", positions
        )
        return ~inflected & ~self.matches_attribute("tag", "^(NNP?S|NPS|JJ[RS]|V[BV]D)$", positions)

    def is_indefinite(self, positions: Array) -> Array:
        return self.matches_attribute("feats", "Definite=Ind", positions) | self._matches_form(
            "(?i)^an?$", positions
        )

    def is_article(self, positions: Array) -> Array:
        is_tagged = self.matches_attribute(
            "feats", "PronType=Art", positions
        ) | self.matches_attribute("tag", "^ART$", positions)
        return is_tagged | self._matches_form(
            "(?i)^(an?|the|de[mnrs]|die|das|ein(e[mnrs]?)?)$", positions
        )

    def is_capitalised(self, positions: Array) -> Array:
        return self._matches_form(r"^\p{Lu}", positions)

    def get_determiner_keys(self, function_words: FunctionWordPositions[Array]) -> Array:
        """Return `_POSSESSIVE`, `_ARTICLE`, or else the form key of each token's determiner."""
        kinds = [function_words.possessor >= 0, self.is_article(function_words.determiner)]
        return np.select(
            kinds, [_POSSESSIVE, _ARTICLE], self.get_form_keys(function_words.determiner)
        )

    def _matches_form(self, pattern: str, positions: Array) -> Array:
        return get_match_mask(self._forms, pattern).take(self._forms.column.take(positions) >> 1)


@compile_kernel
def _apply_filter_steps(starts: Array, steps: Array, min_fractions: Array) -> Array:
    """Return each pair's first row that passes all `steps`, each an array with a key per row.

    If a step's entry in `min_fractions` is `_MOST_FREQUENT`, it retains the rows with the most
    frequent key. Otherwise it retains those with the key 1, provided that they are at least that
    fraction of the remaining rows.
    """
    selected_rows, rows = np.empty(len(starts) - 1, np.int64), np.arange(starts[-1])
    counts = np.zeros(steps.max() + 2, np.int32)
    for pair in range(len(selected_rows)):
        remaining_rows = rows[starts[pair] : starts[pair + 1]]
        for step, keys in enumerate(steps):
            best_key = keys[remaining_rows[0]]
            for row in remaining_rows:
                counts[keys[row]] += 1
                if counts[keys[row]] > counts[best_key]:
                    best_key = keys[row]
            if min_fractions[step] != _MOST_FREQUENT:
                best_key = (
                    1
                    if counts[1] and counts[1] >= min_fractions[step] * len(remaining_rows)
                    else -1
                )
            retained_count = 0
            for row in remaining_rows:
                counts[keys[row]] = 0
                remaining_rows[retained_count] = row
                retained_count += keys[row] == best_key or best_key < 0
            remaining_rows = remaining_rows[:retained_count]
        selected_rows[pair] = remaining_rows[0]
    return selected_rows
