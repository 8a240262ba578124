"""The distributional thesaurus: words that share collocates with a given word."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import ResultModel, TabularResult
from app.corpora.corpus_view import NodeQuery, Provenance, open_corpus
from app.corpora.headwords import Headword, build_headword, suggest_headwords
from app.index.candidates import Label
from app.index.semantic_clusters import cluster_terms
from app.index.thesaurus import find_similar_terms

MAX_SIMILAR_WORDS = 1000


class ThesaurusQuery(NodeQuery):
    """Without `pos`, the word's most frequent part of speech is used."""

    limit: Annotated[int, Field(ge=0, le=MAX_SIMILAR_WORDS, description="0 gives the most.")] = 40
    grouped: bool = Field(False, description="Group the words by meaning.")


class SharedContext(ResultModel):
    collocate: str
    relation: str | None
    node_slot: str | None
    preposition: str | None


class SimilarWord(Headword):
    similarity: float = Field(description="The cosine of the two words' contexts.")
    shared: int = Field(description="The number of contexts that both are typical of.")
    contexts: list[SharedContext] = Field(description="Those that add most to the similarity.")
    group: int | None = None
    difference: str = Field(description="The URL of the two words' sketch difference.")


class SimilarWords(Provenance, TabularResult):
    node: str
    pos: str | None
    node_frequency: int
    total: int
    items: list[SimilarWord]
    suggestions: list[Headword] = Field(description="Near matches, if the node does not occur.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include={*Provenance.model_fields, "node"})
        for item in self.items:
            contexts = ", ".join(context.collocate for context in item.contexts)
            yield provenance | item.model_dump(exclude={"difference"}) | {"contexts": contexts}


def find_similar_words(
    app_context: AppContext, user: User, name: str, query: ThesaurusQuery
) -> SimilarWords:
    """Return the words whose contexts are most similar to those of `query.node`."""
    corpus = open_corpus(app_context, user, name, query)
    index, layer = corpus.index, corpus.index.get_layer("lemma_pos")
    terms = index.find_node(layer, query.node, query.pos).terms
    if not len(terms):
        return SimilarWords(
            **corpus.provenance_fields,
            node=query.node,
            pos=query.pos,
            node_frequency=0,
            total=0,
            items=[],
            suggestions=suggest_headwords(index, layer, query.node),
        )

    def build_shared_context(label: Label, term: int) -> SharedContext:
        return SharedContext(
            collocate=layer.texts[term],
            relation=label.relation,
            node_slot=label.node_slot,
            preposition=label.preposition,
        )

    node = build_headword(layer, terms[0])
    neighbours, items = (
        find_similar_terms(index, int(terms[0]), query.limit or MAX_SIMILAR_WORDS),
        [],
    )
    for neighbour in neighbours:
        word = build_headword(layer, neighbour.term)
        difference_url = corpus.build_api_url(
            "difference", node=node.word, pos=node.pos, other=word.word, other_pos=word.pos
        )
        items.append(
            SimilarWord(
                **vars(word),
                similarity=neighbour.score,
                shared=neighbour.shared_count,
                contexts=[build_shared_context(label, term) for label, term in neighbour.contexts],
                difference=difference_url,
            )
        )
    if query.grouped:
        groups = cluster_terms(index, np.array([neighbour.term for neighbour in neighbours], int))
        for item, group in zip(items, groups, strict=True):
            item.group = group
        items.sort(key=lambda item: item.group or len(items))
    return SimilarWords(
        **corpus.provenance_fields,
        node=node.word,
        pos=node.pos,
        node_frequency=node.frequency,
        total=len(items),
        items=items,
        suggestions=[],
    )
