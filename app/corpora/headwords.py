"""Resolves typed text to headwords: completion, inflected forms and spelling suggestions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from rapidfuzz import process
from rapidfuzz.distance import OSA

from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import LayerName
from app.core.results import ResultModel, TabularResult, Text
from app.corpora.corpus_view import CorpusQuery, CorpusView, NodeQuery, Provenance, open_corpus
from app.corpora.revisions import read_corrections
from app.index.corpus import CorpusIndex
from app.index.layers import NO_TERM, Layer
from app.nlp.particles import split_particle_verbs
from app.nlp.tokens import UPOS

MAX_SUGGESTIONS = 8

_SAMPLE_SIZE = 1000
_CONTENT_POS_CODES = [UPOS.index(pos) for pos in ("NOUN", "VERB", "ADJ")]


class HeadwordQuery(CorpusQuery):
    node: Text = Field("", description="The start of a word. Empty gives the most frequent ones.")
    layer: LayerName = "lemma_pos"
    limit: Annotated[int, Field(ge=1, le=1000)] = MAX_SUGGESTIONS


class Headword(ResultModel):
    word: str
    pos: str | None
    frequency: int


class HeadwordList(Provenance, TabularResult):
    total: int
    items: list[Headword]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return ({"corpus": self.corpus} | item.model_dump() for item in self.items)


def find_headwords(
    app_context: AppContext, user: User, name: str, query: HeadwordQuery
) -> HeadwordList:
    """Return the readings of `query.node`, then words with that prefix, then similar spellings."""
    corpus = open_corpus(app_context, user, name, query)
    layer = corpus.index.get_layer(query.layer)
    if query.node:
        terms: Iterable[int] = chain(
            iter_reading_terms(corpus.index, layer, query.node),
            layer.find_folded(query.node, prefix=True)[: query.limit].tolist(),
            _iter_similar_terms(corpus.index, layer, query.node),
        )
    else:
        terms = np.flatnonzero(np.isin(layer.upos[:10_000], _CONTENT_POS_CODES)).tolist()
    items = _build_headwords(layer, terms, query.limit)
    return HeadwordList(**corpus.provenance_fields, total=len(items), items=items)


def resolve_headword(
    app_context: AppContext, user: User, name: str, query: NodeQuery, layer: str
) -> Headword | None:
    """Return the likeliest headword for `query.node`, ignoring case, diacritics and inflection.

    A reading with the part of speech `query.pos` is preferred. Return None if there is no reading.
    """
    index = open_corpus(app_context, user, name, query).index
    term_layer = index.get_layer(layer)
    words = _build_headwords(
        term_layer, iter_reading_terms(index, term_layer, query.node), MAX_SUGGESTIONS
    )
    return min(words, key=lambda word: word.pos != query.pos, default=None)


def suggest_headwords(index: CorpusIndex, layer: Layer, text: str) -> list[Headword]:
    """Return the headwords that `text` can stand for, then those with similar spellings."""
    terms = chain(iter_reading_terms(index, layer, text), _iter_similar_terms(index, layer, text))
    return _build_headwords(layer, terms, MAX_SUGGESTIONS)


def find_folded_headwords(layer: Layer, text: str) -> list[Headword]:
    """Return the headwords spelled like `text`, ignoring case and diacritics."""
    return _build_headwords(layer, layer.find_folded(text).tolist(), MAX_SUGGESTIONS)


def list_readings(corpus: CorpusView, query: NodeQuery) -> list[Headword]:
    """Return the other headwords that `query.typed`, or else the node, can stand for."""
    index, layer = corpus.index, corpus.index.get_layer("lemma_pos")
    node_terms = _find_terms(layer, query.node, query.pos)
    weights = _compute_reading_weights(index, layer, query.typed or query.node)
    if query.typed and weights.keys().isdisjoint(node_terms):
        weights = _compute_reading_weights(index, layer, query.node)
    # A reading with under 1% of the node's weight is treated as a tagging error.
    threshold = sum(weights.get(term, 0) for term in node_terms) / 100
    terms = (
        term
        for term, weight in weights.items()
        if [term] != node_terms
        and (weight > threshold or layer.texts[term] == query.typed != query.node)
    )
    return _build_headwords(layer, terms, MAX_SUGGESTIONS)


def list_parts_of_speech(corpus: CorpusView, word: str) -> list[str]:
    """Return the parts of speech of the lemma `word`, most frequent first."""
    layer = corpus.index.get_layer("lemma_pos")
    return [
        UPOS[layer.upos[term]]
        for term in _iter_occurring_terms(layer, layer.find_terms(word).tolist())
    ]


def correct_lemma(corpus: CorpusView, word: str, pos: str | None, layer_name: str) -> str:
    """Return the lemma that `word` has been corrected to, or `word` if the corpus still has it."""
    layer = corpus.index.get_layer("lemma_pos")
    if layer_name == "form" or _find_terms(layer, word, pos):
        return word
    corrections = read_corrections(corpus.app_context, corpus.info.id)
    corrected = (corrections.get((word, candidate)) for candidate in ([pos] if pos else UPOS))
    return next(filter(None, corrected), word)


def find_particle_verbs(corpus: CorpusView, verb: str, min_frequency: int) -> list[Headword]:
    """Return the particle verbs of `verb` (*give up*, *give in*), most frequent first."""
    layer = corpus.index.get_layer("lemma_pos")
    terms = np.flatnonzero(layer.upos == UPOS.index("VERB"))
    lemmas = layer.series.gather(terms)
    related = lemmas.str.contains(verb, literal=True)
    split = split_particle_verbs(lemmas.filter(related), corpus.info.language)
    terms = terms[related.to_numpy()][split.filter(verb=verb)["row"].to_numpy()]
    terms = terms[np.argsort(-layer.frequencies[terms], stable=True)]
    return _build_headwords(
        layer, terms[layer.frequencies[terms] >= min_frequency].tolist(), len(terms)
    )


def build_headword(layer: Layer, term: int) -> Headword:
    """Return the text, part of speech and frequency of `term` in `layer`."""
    pos = UPOS[layer.upos[term]] if layer.name == "lemma_pos" else None
    return Headword(word=layer.texts[term], pos=pos, frequency=int(layer.frequencies[term]))


def _find_terms(layer: Layer, word: str, pos: str | None) -> list[int]:
    return [
        term for term in layer.find_terms(word).tolist() if pos in (None, UPOS[layer.upos[term]])
    ]


def _build_headwords(layer: Layer, terms: Iterable[int], limit: int) -> list[Headword]:
    return [
        build_headword(layer, term) for term in islice(_iter_occurring_terms(layer, terms), limit)
    ]


def _iter_occurring_terms(layer: Layer, terms: Iterable[int]) -> Iterator[int]:
    """Yield each of `terms` once, skipping those with frequency 0."""
    seen = {NO_TERM}
    for term in terms:
        if term not in seen and layer.frequencies[term]:
            seen.add(term)
            yield term


def iter_reading_terms(index: CorpusIndex, layer: Layer, text: str) -> Iterator[int]:
    """Iterate over the terms of `layer` that `text` can stand for, likeliest first."""
    return iter(_compute_reading_weights(index, layer, text))


def _compute_reading_weights(index: CorpusIndex, layer: Layer, text: str) -> dict[int, int]:
    """Map each term that `text` can stand for to its weight, the likeliest term first.

    A term spelled like `text` weighs its frequency. Any other weighs its tokens with that form,
    so *left* is *leave* before it is a noun. Exact letter case and diacritics come first.
    """
    forms = index.get_layer("form")
    weights, exact_weights = Counter[int](), Counter[int]()
    spellings = forms.find_folded(text)
    for form in spellings.tolist():
        positions = forms.find_positions(np.array([form]))
        step = 1 + len(positions) // _SAMPLE_SIZE
        terms, counts = np.unique(layer.get_terms(positions[::step]), return_counts=True)
        for term, token_count in zip(terms.tolist(), (counts * step).tolist(), strict=True):
            weights[term] += token_count
            # A lemma that contains the text is a particle verb, which was not typed.
            if forms.texts[form] == text and text not in layer.texts[term]:
                exact_weights[term] = token_count
    for term in _find_lemmas(index, layer, text):
        weights[term] = int(layer.frequencies[term])
        if layer.texts[term] == text:
            exact_weights[term] = weights[term]
    # Lemmatization errors leave a few tokens with a lemma such as "decisions".
    is_rare = (
        layer.frequencies[layer.find_terms(text)].sum() * 20 < forms.frequencies[spellings].sum()
    )
    if is_rare and layer.name != "form":
        exact_weights.clear()
    del weights[NO_TERM]
    order = sorted(weights, key=lambda term: (-exact_weights[term], -weights[term]))
    return {term: weights[term] for term in order}


def _find_lemmas(index: CorpusIndex, layer: Layer, text: str) -> list[int]:
    """Return the terms spelled like `text`, or the particle verb of which it is a form."""
    terms: list[int] = layer.find_folded(text).tolist()
    verb, _, particle = text.partition(" ")
    if terms or not particle:
        return terms
    stems = (layer.texts[term].partition(" ")[0] for term in iter_reading_terms(index, layer, verb))
    return [term for stem in stems for term in layer.find_folded(f"{stem} {particle}").tolist()]


def _iter_similar_terms(index: CorpusIndex, layer: Layer, text: str) -> Iterator[int]:
    """Yield terms within edit distance 2 of `text` (1 if short), then its words, rarest first."""
    max_distance = 1 if len(text) < 6 else 2
    matches = process.extract(
        layer.folding.fold_text(text),
        layer.common_spellings,
        scorer=OSA.distance,
        score_cutoff=max_distance,
        limit=50,
    )
    yield from (term for _, _, term in matches)
    words = [next(iter_reading_terms(index, layer, word), NO_TERM) for word in text.split()[:6]]
    yield from sorted(words, reverse=True)
