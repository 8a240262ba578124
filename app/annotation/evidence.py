"""The evidence behind one pair's `learned` score, for display to a lexicographer."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.collocations.collocate_items import describe_selection
from app.collocations.collocation_details import PairQuery, find_candidate
from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import Natural, QueryModel, ResultModel, TabularResult, Text
from app.corpora.corpus_view import open_corpus
from app.counting.measures import LearnedName, TrainingInfo
from app.gold.judgements import PairInfo
from app.gold.lists import open_list
from app.index.arrays import Array
from app.index.evidence import compute_evidence
from app.index.layers import NO_TERM
from app.index.thesaurus import get_thesaurus
from app.ranker.background_training import WAIT_BRIEFLY
from app.ranker.candidate_features import (
    GroupedFeatures,
    LocatedCandidates,
    locate_node_candidates,
    locate_table_candidates,
)
from app.ranker.lists import LearnedList
from app.stats.learning.features import FeatureMatrix
from app.stats.learning.ranker import CrossFittedRanker
from app.stats.learning.reasons import explain_scores

NEIGHBOUR_COUNT = 6

_ROLES = ("node", "collocate")
_METRIC_LABELS = {
    "spread": {
        "documents": "Documents",
        "spread": "Documents per instance",
        "top_document": "In its main document",
    },
    "fixedness": {
        "plural": "Noun in the plural",
        "bare": "Noun without a determiner",
        "definite": "Noun with the definite article",
        "modified": "Noun modified",
        "passive": "Verb in the passive",
        "collocate_first": "“{collocate}” comes first",
        "distance": "Mean distance",
        "distance_deviation": "Its standard deviation",
    },
}
_UNITS = {"documents": "count", "distance": "tokens", "distance_deviation": "tokens"}

NeighbourArrays = tuple[Array, Array, Array]
"""A word's neighbours, their similarity, and their frequency with its partner."""


class PairEvidenceQuery(PairQuery):
    measure: LearnedName = "learned"


class RowEvidenceQuery(QueryModel):
    row: Natural
    measure: LearnedName = "learned"
    gold: Text | None = Field(None, description="By default the list's own gold standard.")


class EvidenceMetric(ResultModel):
    group: Literal["spread", "fixedness"]
    name: str
    text: str
    unit: Literal["count", "tokens", "share"]
    value: float
    usual: float | None = Field(description="The fraction among all the word's tokens.")


class WordLabelCounts(ResultModel):
    word: str
    accepted: int = Field(description="Pairs with the word that the scoring model learned from.")
    rejected: int


class EvidenceNeighbour(WordLabelCounts):
    similarity: float
    f: int = Field(description="With the pair's other word, in any relation.")


class EvidenceWord(WordLabelCounts):
    partner: str
    replaceable: float | None = Field(
        description="0 if no neighbour takes the partner, 0.5 if they do as readily as the word. "
        "Null without a corpus."
    )
    neighbours: list[EvidenceNeighbour]


class ScoreEvidence(TabularResult):
    """A judged pair is scored by a model that never saw its label."""

    pair: str
    f: int
    measure: str
    score: float
    reason: str
    learned: TrainingInfo
    pieces: list[EvidenceMetric] = Field(description="Empty for a list with no corpus.")
    words: list[EvidenceWord]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        pair_columns = self.model_dump(include={"pair", "measure", "score", "reason"})
        for metric in self.pieces:
            yield pair_columns | metric.model_dump(include={"group", "text", "value", "usual"})
        for word in self.words:
            for neighbour in word.neighbours:
                text = f"{neighbour.word} for {word.word}"
                yield pair_columns | {
                    "group": "neighbours",
                    "text": text,
                    "value": neighbour.f,
                    "usual": None,
                }


def get_pair_evidence(
    app_context: AppContext, user: User, corpus_name: str, query: PairEvidenceQuery
) -> ScoreEvidence:
    """Return a corpus pair's learned score, with its reason, metrics and similar words."""
    selection = find_candidate(open_corpus(app_context, user, corpus_name, query), query)
    node_counts, (item,) = selection.node_counts, describe_selection(selection, ["frequency"])
    model, located = (
        node_counts.get_learned_node(query.measure),
        locate_node_candidates(node_counts, selection.rows),
    )
    return ScoreEvidence(
        pair=item.citation or f"{query.node} · {item.collocate}",
        f=item.f,
        measure=query.measure,
        learned=model.training,
        **_build_evidence_fields(
            *model.get_ranker_and_features(selection.rows), *_gather_corpus_evidence(located)
        ),
    )


def get_row_evidence(
    app_context: AppContext, user: User, list_id: int, query: RowEvidenceQuery
) -> ScoreEvidence:
    """Return a saved list row's learned score, with its reason, metrics and similar words."""
    candidate_list = open_list(app_context, user, list_id, query.gold)
    rows, candidate_table = (
        candidate_list.candidate_table.validate_row(query.row),
        candidate_list.candidate_table,
    )
    learned_list = LearnedList(candidate_list, [query.measure], WAIT_BRIEFLY)
    dataset, model = learned_list.dataset, learned_list.models[query.measure]
    assert model.cross_fitted is not None
    if dataset.source:
        metrics_and_neighbours = _gather_corpus_evidence(
            locate_table_candidates(candidate_table.take_rows(rows), dataset.source)
        )
    else:
        metrics_and_neighbours = (
            {},
            list(
                _iter_table_neighbours(
                    dataset.grouped_features.features, candidate_table.signatures.f, query.row
                )
            ),
        )
    return ScoreEvidence(
        pair=PairInfo(**candidate_table.frame.row(query.row, named=True)).display_text,
        f=candidate_table.signatures.f[query.row],
        measure=query.measure,
        learned=model.training,
        **_build_evidence_fields(
            model.cross_fitted, dataset.grouped_features.take_rows(rows), *metrics_and_neighbours
        ),
    )


def _gather_corpus_evidence(
    located: LocatedCandidates,
) -> tuple[dict[str, float], list[NeighbourArrays]]:
    """Return the metrics of the single pair in `located`, and the neighbours of both its words."""
    index, layer, context, pairs = located
    metrics = compute_evidence(index, layer, context, pairs)
    words, neighbours = get_thesaurus(index, layer.name), []
    for word_terms, partner_terms in ((pairs.bases, pairs.partners), (pairs.partners, pairs.bases)):
        (terms,), (similarities,) = words.get_neighbours(word_terms)
        is_present = terms != NO_TERM
        f = words.pairs[partner_terms].toarray()[0, terms[is_present]]
        neighbours.append((terms[is_present], similarities[is_present], f))
    return {
        name: float(value) for name, (value,) in metrics.items() if not np.isnan(value)
    }, neighbours


def _iter_table_neighbours(
    features: FeatureMatrix, f: Array, row: int
) -> Iterator[NeighbourArrays]:
    """Yield the neighbours of the node and of the collocate of `row`, from a table's features."""
    for name, partner_role in (_ROLES, _ROLES[::-1]):
        role, partners = features.roles[name], features.roles[partner_role].codes
        words, similarities = role.lexicon.find_nearest(role.codes[row], NEIGHBOUR_COUNT)
        has_partner = partners == partners[row]
        counts = np.bincount(role.codes[has_partner], f[has_partner], len(role.lexicon))
        yield words, similarities, counts[words]


def _build_evidence_fields(
    cross_fitted: CrossFittedRanker,
    grouped_features: GroupedFeatures,
    metric_values: dict[str, float],
    neighbours: list[NeighbourArrays],
) -> dict[str, Any]:
    """Return the `score`, `reason`, `pieces` and `words` of one pair's `ScoreEvidence`."""
    features, groups = grouped_features.features, grouped_features.groups
    ((ranker, _),) = cross_fitted.assign_rankers(groups)
    codes = {role: int(features.roles[role].codes[0]) for role in _ROLES}
    names = {role: features.roles[role].names[code] for role, code in codes.items()}

    def get_label_counts(role: str, code: int) -> dict[str, Any]:
        rejected, accepted = ranker.label_counts[role][:, [code]].toarray()[:, 0].tolist()
        word = features.roles[role].names[code]
        return {"word": word, "accepted": accepted, "rejected": rejected}

    metrics = [
        EvidenceMetric(
            group=group,
            name=name,
            text=text.format(**names),
            unit=_UNITS.get(name, "share"),
            value=metric_values[name],
            usual=metric_values.get(f"usually_{name}"),
        )
        for group, texts in _METRIC_LABELS.items()
        for name, text in texts.items()
        if name in metric_values
    ]
    words = [
        EvidenceWord(
            **get_label_counts(role, codes[role]),
            partner=names[partner_role],
            replaceable=metric_values.get(f"{role}_replaceable"),
            neighbours=[
                EvidenceNeighbour(**get_label_counts(role, code), similarity=similarity, f=f)
                for code, similarity, f in zip(
                    *(array[:NEIGHBOUR_COUNT].tolist() for array in neighbour_arrays), strict=True
                )
            ],
        )
        for role, partner_role, neighbour_arrays in zip(
            _ROLES, _ROLES[::-1], neighbours, strict=True
        )
    ]
    score, reason = (
        cross_fitted.predict_probabilities(features, groups),
        explain_scores(cross_fitted, features, groups),
    )
    return {"score": score[0], "reason": reason[0], "pieces": metrics, "words": words}
