"""Corpus statistics: sizes, parts of speech and relations."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.jobs import DuplicateCounts
from app.core.results import ResultModel, TabularResult
from app.corpora.corpus_view import open_corpus
from app.index.build import count_relation_instances
from app.nlp.tokens import UPOS


class PosStatistics(ResultModel):
    pos: str
    tokens: int
    lemmas: int


class CorpusStatistics(TabularResult):
    corpus: str
    revision: str
    tokens: int
    words: int = Field(description="Tokens other than punctuation.")
    sentences: int
    documents: int
    forms: int = Field(description="Distinct tokens, as they are written.")
    lemmas: int
    set_aside: DuplicateCounts
    parts_of_speech: list[PosStatistics] = Field(
        description="A verb and its particle are one token."
    )
    relations: dict[str, int] = Field(description="Instances of those that sketches show.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        groups = {
            "size": {name: value for name, value in self if isinstance(value, int)},
            "set_aside": dict(self.set_aside),
            "tokens": {entry.pos: entry.tokens for entry in self.parts_of_speech},
            "lemmas": {entry.pos: entry.lemmas for entry in self.parts_of_speech},
            "relation": self.relations,
        }
        provenance = {"corpus": self.corpus, "revision": self.revision}
        for group, counts in groups.items():
            yield from (
                provenance | {"group": group, "name": key, "count": count}
                for key, count in counts.items()
            )


def compute_corpus_statistics(app_context: AppContext, user: User, name: str) -> CorpusStatistics:
    """Return the sizes of the corpus `name`, in total and by part of speech and relation."""
    corpus = open_corpus(app_context, user, name)
    index, layer = corpus.index, corpus.index.get_layer("lemma_pos")
    tokens, lemmas = (
        np.bincount(layer.upos[1:], weights, len(UPOS)).astype(int)
        for weights in (layer.frequencies[1:], None)
    )
    instances = count_relation_instances(
        app_context.indexes.get_path(corpus.revision), index.links["syntactic"]
    )
    return CorpusStatistics(
        corpus=corpus.info.name,
        revision=corpus.revision,
        tokens=index.token_count,
        words=index.token_count - tokens[UPOS.index("PUNCT")],
        sentences=index.sentence_count,
        documents=len(index.document_ids),
        forms=len(index.get_layer("form")) - 1,
        lemmas=len(index.get_layer("lemma")) - 1,
        set_aside=corpus.info.set_aside,
        parts_of_speech=[
            PosStatistics(pos=UPOS[code], tokens=tokens[code], lemmas=lemmas[code])
            for code in np.argsort(-tokens, kind="stable").tolist()
            if tokens[code]
        ],
        relations={
            name: instances[name]
            for name, relation in corpus.relations.items()
            if relation.in_sketch
        },
    )
