"""Parses a phrase that was typed as a headword: *zur Verfügung*, *make a decision*."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import describe_selection
from app.collocations.selection import select_candidates
from app.core.results import ResultModel
from app.corpora.corpus_view import CorpusView, NodeQuery
from app.corpora.headwords import iter_reading_terms
from app.index.candidates import Label
from app.nlp.relations.prepositions import FUSED_PREPOSITIONS
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts

MAX_PHRASE_WORDS = 6

_CONTENT_POS_CODES = [UPOS.index(pos) for pos in ("NOUN", "PROPN", "VERB", "ADJ", "ADV")]
_NOUN, _ADP, _AUX = (UPOS.index(pos) for pos in ("NOUN", "ADP", "AUX"))
_READINGS_PER_WORD = 5
_TYPED_FORM_WEIGHT = 20


class PairReading(ResultModel):
    citation: str
    parameters: dict[str, Any] = Field(description="Those of the pair's multiword sketch.")
    f: int
    f_in_order: int = Field(description="Instances with the two words in the typed order.")
    f_as_typed: int = Field(description="Those of them that have the typed forms.")


@dataclass(frozen=True)
class _ParsedPhrase:
    words: list[list[int]]
    """The terms that each content word may stand for, likeliest first."""
    forms: list[str]
    """Each content word as it was typed."""
    preposition: str | None
    starts_with_preposition: bool
    """Whether the preposition comes before every content word."""


def split_preposition[Query: NodeQuery](corpus: CorpusView, query: Query) -> Query:
    """Split a node like *depend on* into word, preposition and slot, or return `query` as is."""
    phrase, layer = _parse_phrase(corpus, query.node), corpus.index.get_layer("lemma_pos")
    if not (phrase and phrase.preposition and len(phrase.words) == 1):
        return query
    (terms,) = phrase.words
    term = min(terms, key=lambda term: phrase.starts_with_preposition and layer.upos[term] != _NOUN)
    return query.model_copy(
        update={
            "node": layer.texts[term],
            "pos": query.pos or UPOS[layer.upos[term]],
            "preposition": phrase.preposition,
            "node_slot": "dependent" if phrase.starts_with_preposition else "head",
        }
    )


def find_pairs(corpus: CorpusView, text: str) -> list[PairReading]:
    """Return the pairs that a phrase of two content words can be, the likeliest first.

    Instances in the typed order count for a pair, and far more if they have the typed forms too.
    A pair whose preposition was not typed follows those that occur in the typed order without one.
    """
    phrase, layer = _parse_phrase(corpus, text), corpus.index.get_layer("lemma_pos")
    if not phrase or len(phrase.words) != 2:
        return []
    collocates, nodes = phrase.words
    forms = corpus.index.get_layer("form")
    readings = []
    for term in nodes:
        node, pos = layer.texts[term], UPOS[layer.upos[term]]
        node_counts = ScoredCounts.from_corpus(corpus, node, pos, "syntactic", "lemma_pos")
        mask = np.isin(node_counts.candidates.collocates, collocates)
        mask &= node_counts.get_label_mask(preposition=phrase.preposition)
        selection = select_candidates(node_counts, np.flatnonzero(mask))
        for row, item in enumerate(describe_selection(selection, ["frequency"])):
            instances = selection.get_instances(row)
            in_order = instances.collocates < instances.nodes
            as_typed = in_order.copy()
            for word, positions in zip(
                phrase.forms, (instances.collocates, instances.nodes), strict=True
            ):
                as_typed &= np.isin(forms.get_terms(positions), forms.find_folded(word))
            label = item.model_dump(include=set(Label.__annotations__))
            pair = {"node": node, "pos": pos, "collocate": item.collocate}
            readings.append(
                PairReading(
                    citation=item.citation or f"{item.collocate} {node}",
                    parameters=pair | {"collocate_pos": item.pos} | label,
                    f=item.f,
                    f_in_order=in_order.sum(),
                    f_as_typed=as_typed.sum(),
                )
            )

    def get_rank(pair: PairReading) -> tuple[bool, int, int]:
        is_match = pair.f_in_order > 0 and pair.parameters["preposition"] == phrase.preposition
        return is_match, _TYPED_FORM_WEIGHT * pair.f_as_typed + pair.f_in_order, pair.f

    return sorted(readings, key=get_rank, reverse=True)


def _parse_phrase(corpus: CorpusView, text: str) -> _ParsedPhrase | None:
    """Split `text` into content words and a preposition.

    Return None if it is one headword, is too long, or has an unknown word.
    """
    index, tokens = corpus.index, text.split()
    layer, fused = index.get_layer("lemma_pos"), FUSED_PREPOSITIONS.get(corpus.info.language, {})
    if not 1 < len(tokens) <= MAX_PHRASE_WORDS or len(layer.find_folded(" ".join(tokens))):
        return None
    words: list[tuple[str, list[int], bool]] = []
    prepositions: list[str] = []
    starts_with_preposition = False
    while tokens:
        word = tokens.pop(0)
        if tokens and len(layer.find_folded(f"{word} {tokens[0]}")):
            word += f" {tokens.pop(0)}"
        terms = list(islice(iter_reading_terms(index, layer, word), _READINGS_PER_WORD))
        base_preposition = fused.get(word.lower())
        if not (terms or base_preposition):
            return None
        if base_preposition or layer.upos[terms[0]] == _ADP:
            prepositions.append(base_preposition or layer.texts[terms[0]])
            starts_with_preposition = not words
        elif layer.upos[terms[0]] in (*_CONTENT_POS_CODES, _AUX) and (
            content_terms := [term for term in terms if layer.upos[term] in _CONTENT_POS_CODES]
        ):
            words.append((word, content_terms, layer.upos[terms[0]] == _AUX))
    # An auxiliary is a content word in *do business*, but not in *decision was made*.
    if len(words) > 2 or prepositions:
        words = [word for word in words if not word[2]]
    return _ParsedPhrase(
        [terms for _, terms, _ in words],
        [form for form, _, _ in words],
        " ".join(prepositions) or None,
        starts_with_preposition,
    )
