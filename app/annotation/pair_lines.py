"""Finds the concordance URL of a judged pair, whose judgement stores no context or layers."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from app.annotation.candidates import build_lines_query
from app.concordance.concordances import LinesQuery, find_candidate_instances
from app.core.access import User
from app.core.app_context import AppContext
from app.corpora.corpus_view import CorpusQuery, CorpusView, open_corpus
from app.corpora.revisions import read_corrections
from app.db.judging import CandidateList
from app.gold.lists import list_candidate_lists
from app.gold.standards import GoldInfo
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError


class LinesLocator:
    def __init__(self, app_context: AppContext, user: User, gold: GoldInfo) -> None:
        self._app_context, self._user = app_context, user
        self._lists = list_candidate_lists(
            app_context, user, CandidateList.gold_id == gold.id
        ).items
        self._corpora: dict[tuple[str, str | None], CorpusView | None] = {}

    def find_url(self, judgements: Sequence[dict[str, Any]]) -> str | None:
        """Return the URL for the first settings that yield lines in a visible corpus, or None."""
        for judgement in filter(lambda row: row["corpus"], judgements):
            for subcorpus, settings in self._iter_candidate_settings(judgement):
                if (corpus := self._open_corpus(judgement["corpus"], subcorpus)) is None:
                    continue
                if judgement["relation"] not in (None, *corpus.relations):
                    continue
                pair = self._correct_lemmas(corpus, judgement, settings)
                query = build_lines_query(settings, pair)
                if len(find_candidate_instances(corpus, LinesQuery(**query))):
                    return corpus.build_api_url("lines", **query)
        return None

    def _iter_candidate_settings(
        self, judgement: dict[str, Any]
    ) -> Iterator[tuple[str | None, dict[str, Any]]]:
        """Yield subcorpora and settings that can produce the pair: the lists', then generic."""
        node_layers, layers = (
            ["lemma_pos"] if judgement[name] else ["lemma", "form"]
            for name in ("node_pos", "collocate_pos")
        )
        for info in self._lists:
            settings = info.settings
            if (
                info.corpus == judgement["corpus"]
                and settings["layer"] in layers
                and (settings["node_layer"] or settings["layer"]) in node_layers
                and (settings["context"] == "syntactic") == bool(judgement["relation"])
            ):
                yield info.origin.get("subcorpus_definition"), settings
        context = "syntactic" if judgement["relation"] else "sentence"
        for layer, node_layer in product(layers, [None, *node_layers]):
            if node_layer is None or judgement["relation"]:
                yield None, {"context": context, "layer": layer, "node_layer": node_layer}

    def _open_corpus(self, name: str, subcorpus: str | None) -> CorpusView | None:
        if (name, subcorpus) not in self._corpora:
            try:
                query = CorpusQuery(subcorpus=subcorpus)
                corpus = open_corpus(self._app_context, self._user, name, query)
            except ConflictError, InvalidInputError, NotFoundError:
                corpus = None
            self._corpora[name, subcorpus] = corpus
        return self._corpora[name, subcorpus]

    def _correct_lemmas(
        self, corpus: CorpusView, pair: dict[str, Any], settings: dict[str, Any]
    ) -> dict[str, Any]:
        layers = {
            "node": settings["node_layer"] or settings["layer"],
            "collocate": settings["layer"],
        }
        corrections = read_corrections(self._app_context, corpus.info.id)
        return pair | {
            role: target
            for (lemma, pos), target in corrections.items()
            for role, layer in layers.items()
            if layer != "form" and pair[role] == lemma and pair[f"{role}_pos"] in (None, pos)
        }
