"""A saved list's candidates as ranked rows and as annotation cards."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from app.collocations.citations import build_citation
from app.concordance.concordances import (
    ConcordanceLine,
    LinesQuery,
    find_candidate_instances,
    render_lines,
)
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, MeasureName
from app.core.paging import PageQuery
from app.core.results import Natural, TabularResult, Text
from app.corpora.corpus_view import CorpusView
from app.counting.measures import TrainingInfo
from app.counting.pairs import PAIR_SCHEMA
from app.gold.inline_judgements import (
    InlineJudgement,
    InlineJudgementResult,
    record_inline_judgement,
)
from app.gold.judgement_log import load_judgement_log
from app.gold.judgements import PairInfo
from app.gold.lists import CandidateListInfo, LoadedCandidateList, open_list
from app.gold.matching import match_verdicts
from app.gold.rankings import RankingSpec, RankingStrategy
from app.index.arrays import Array
from app.index.candidates import Label
from app.index.examples import select_good_examples
from app.ranker.lists import LearnedList, WaitForTraining

EXAMPLE_COUNT = 5


class ListCandidatesQuery(PageQuery):
    measure: MeasureName = "log_likelihood"
    strategy: RankingStrategy = "plain"
    threshold: Natural = 10
    beside: Annotated[list[MeasureName], CommaSeparated] = Field([], max_length=30)
    word: Text | None = Field(None, description="Only the pairs with this word.")
    gold: Text | None = Field(None, description="By default the list's own gold standard.")
    wait: WaitForTraining = True


class RankedCandidate(PairInfo):
    row: int
    rank: int
    f: int
    f1: int
    f2: int
    n: int
    node_frequency: int | None = None
    score: float
    scores: dict[str, float]
    reason: str | None = Field(description="For the score of the first learned measure.")
    label: str | None = Field(description="Null if unjudged, or if annotators differ.")
    positive: bool | None
    origin: str | None = Field(description="Of the label: user, import or model.")
    lines: str | None = Field(description="Null for a list with no corpus.")


class RankedList(TabularResult):
    list: CandidateListInfo
    order: str
    gold_version: int
    learned: TrainingInfo | None = Field(description="Null unless a measure is learned.")
    total: int
    items: Sequence[RankedCandidate]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        settings = self.list.settings.items()
        origin = {"list": self.list.name, "order": self.order} | self.list.origin
        origin |= {name: value for name, value in settings if name.endswith(("context", "layer"))}
        excluded_fields = {"row", "scores", "lines"} | (set() if self.learned else {"reason"})
        for item in self.items:
            yield item.model_dump(exclude=excluded_fields) | item.scores | origin


class AnnotationCard(PairInfo):
    """A candidate as an annotator sees it."""

    row: int
    citation: str
    heading: str | None = Field(description="The relation in plain words.")
    examples: list[ConcordanceLine]
    skipped: bool = Field(False, description="Whether you have skipped it before.")
    lines: str | None


def rank_list_candidates(
    app_context: AppContext, user: User, list_id: int, query: ListCandidatesQuery
) -> RankedList:
    """Return one page of a saved list, ranked by `query.measure`, with scores and verdicts."""
    candidate_list = open_list(app_context, user, list_id, query.gold)
    measures = [query.measure, *query.beside, "log_dice"]
    learned_list = LearnedList(candidate_list, measures, "fully" if query.wait else "briefly")
    candidate_table, ranking_spec = (
        learned_list.candidate_table,
        RankingSpec(query.measure, query.strategy, query.threshold),
    )
    ranking = candidate_table.get_ranking(ranking_spec)
    rows = ranking.order
    if query.word:
        has_word = (candidate_table.frame["node"] == query.word) | (
            candidate_table.frame["collocate"] == query.word
        )
        rows = rows[has_word.to_numpy()[rows]]
    page_rows = rows[query.page_slice]
    scores = {name: candidate_table.get_scores(name, page_rows).tolist() for name in measures}
    reasons = learned_list.explain_rows(page_rows)
    labels = match_verdicts(
        candidate_table.pairs, load_judgement_log(app_context, candidate_list.gold)
    ).get_verdict_frame(page_rows)
    corpus = candidate_list.open_source_corpus()
    items = [
        RankedCandidate(
            **pair,
            row=int(page_rows[index]),
            rank=rank,
            score=scores[ranking_spec.measure][index],
            reason=reasons[index],
            scores={name: values[index] for name, values in scores.items()},
            lines=corpus
            and _build_lines_url(
                candidate_list, corpus, pair, candidate_list.info.origin["revision"]
            ),
        )
        for index, (pair, rank) in enumerate(
            zip(
                candidate_table.frame[page_rows].hstack(labels).to_dicts(),
                ranking.ranks[page_rows].tolist(),
                strict=True,
            )
        )
    ]
    return RankedList(
        list=candidate_list.info,
        order=ranking_spec.label,
        gold_version=candidate_list.gold.version,
        learned=learned_list.training,
        total=len(rows),
        items=items,
    )


def judge_list_candidate(
    app_context: AppContext,
    user: User,
    list_id: int,
    request: InlineJudgement,
    gold_name: str | None = None,
) -> InlineJudgementResult:
    """Accept or reject a pair in the gold standard `gold_name`, by default the list's."""
    candidate_list = open_list(app_context, user, list_id, gold_name)
    candidate_table, pair = (
        candidate_list.candidate_table,
        pl.DataFrame([request.model_dump(include=set(PAIR_SCHEMA))], PAIR_SCHEMA),
    )
    # The list's own row has the lemmas of its word forms, which judgements match too.
    rows = candidate_table.frame.filter(node=request.node, collocate=request.collocate)
    rows = rows.join(pair, list(PAIR_SCHEMA), "semi", nulls_equal=True)
    candidate = pair if rows.is_empty() else rows.head(1)
    return record_inline_judgement(
        app_context,
        user,
        candidate_list.gold,
        request,
        candidate_list.info.origin.get("corpus"),
        candidate,
        candidate_table.corrections,
        closed_world=True,
    )


def build_cards(candidate_list: LoadedCandidateList, rows: Array) -> list[AnnotationCard]:
    """Return an annotation card for each of `rows`, with examples if the list has a corpus."""
    corpus, cards = candidate_list.open_source_corpus(), []
    for row, pair in zip(
        rows.tolist(), candidate_list.candidate_table.frame[rows].to_dicts(), strict=True
    ):
        card = AnnotationCard(
            **pair,
            row=row,
            citation=PairInfo(**pair).display_text,
            heading=None,
            examples=[],
            lines=None,
        )
        if corpus and (relation := pair["relation"]) in (None, *corpus.relations):
            label = Label(relation, pair["node_slot"], pair["preposition"], pair["fused"])
            layer = corpus.index.get_layer(candidate_list.info.settings["layer"])
            instances = find_candidate_instances(
                corpus, LinesQuery(**build_lines_query(candidate_list.info.settings, pair))
            )
            example_instances = select_good_examples(corpus.index, instances, EXAMPLE_COUNT)
            card.examples = render_lines(
                candidate_list.app_context, corpus, layer, example_instances
            )
            card.citation = build_citation(corpus, label, instances) or card.citation
            card.lines = _build_lines_url(candidate_list, corpus, pair, None)
            if relation:
                card.heading = corpus.relations[relation].format_heading(label.node_slot, card.node)  # type: ignore[arg-type]
        cards.append(card)
    return cards


def build_lines_query(settings: dict[str, Any], pair: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters of `/lines` for a `pair` that was counted with a list's `settings`."""
    settings = {name: settings[name] for name in ("context", "layer", "node_layer")}
    pair_parameters = {name: pair[name] for name in PairInfo.model_fields if name != "node_pos"}
    return pair_parameters | {"pos": pair["node_pos"]} | settings


def _build_lines_url(
    candidate_list: LoadedCandidateList,
    corpus: CorpusView,
    pair: dict[str, Any],
    revision: str | None,
) -> str:
    return corpus.build_api_url(
        "lines", **build_lines_query(candidate_list.info.settings, pair), revision=revision
    )
