"""Precision and recall of a list's rankings, as far as the current judgements support them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.annotation.queues import get_sampling_order, read_leased_rows, read_queues
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, MeasureName
from app.core.results import Natural, QueryModel, ResultModel, TabularResult, Text
from app.counting.measures import TrainingInfo
from app.db.judging import AnnotationQueue
from app.gold.judgement_log import load_judgement_log
from app.gold.lists import CandidateListInfo, LoadedCandidateList, open_list
from app.gold.matching import CandidateLabels, match_verdicts
from app.gold.rankings import DEFAULT_COMPARED_MEASURES, RankingSpec, RankingStrategy
from app.ranker.lists import LearnedList, WaitForTraining
from app.stats import curves
from app.stats.labelling import Labelling
from app.stats.queues import ServingOrder
from app.stats.ranking import Ranking
from app.stats.signatures import Floats

FREQUENCY_BANDS = {
    "1-2": (1, 2),
    "3-4": (3, 4),
    "5-9": (5, 9),
    "10-49": (10, 49),
    "50+": (50, math.inf),
}

CurveValues = list[float | None]


class EvaluationQuery(QueryModel):
    measures: Annotated[list[MeasureName], CommaSeparated] = Field(
        DEFAULT_COMPARED_MEASURES, min_length=1, max_length=30
    )
    strategies: Annotated[list[RankingStrategy], CommaSeparated] = Field(
        ["plain"], min_length=1, max_length=3
    )
    threshold: Natural = 10
    label: Text | None = Field(None, description="Count only this class as true.")
    band: Literal["1-2", "3-4", "5-9", "10-49", "50+"] | None = Field(
        None, description="Only the pairs with these frequencies."
    )
    scope: Literal["dictionary", "all"] | None = Field(
        None,
        description="Only the headwords that an imported dictionary covers, or all. By default "
        "the former, if they have most of the judged candidates.",
    )
    by: Literal["class", "band"] | None = Field(None, description="Break average precision down.")
    gold: Text | None = Field(None, description="By default the list's own gold standard.")
    points: bool = Field(False, description="A spreadsheet of the curves, not of their summary.")
    wait: WaitForTraining = True


class CurvePoints(ResultModel):
    """A point per n-best list. A value is null where no sample supports it."""

    n: list[int]
    judged_share: CurveValues
    precision: CurveValues
    precision_low: CurveValues
    precision_high: CurveValues
    recall: CurveValues | None = None
    recall_low: CurveValues | None = None
    recall_high: CurveValues | None = None


class RankingSeries(ResultModel):
    measure: str
    strategy: str
    label: str
    colour: int = Field(description="The same for a measure in every chart.")
    average_precision: float | None = Field(description="Exact, or estimated from the samples.")
    mean_average_precision: float | None = Field(description="Over the fully judged headwords.")
    headwords: int
    judged_average_precision: float | None = Field(
        description="As if unjudged candidates were absent. It depends on how the rest were drawn."
    )
    judged_mean_average_precision: float | None
    parts: dict[str, float | None] = Field({}, description="Average precision by class or band.")
    curve: CurvePoints


class ListEvaluation(TabularResult):
    list: CandidateListInfo
    gold: str
    gold_version: int
    settings: EvaluationQuery
    scope: Literal["dictionary", "all"]
    dictionary_headwords: int = Field(description="The list's headwords that a dictionary covers.")
    candidates: int = Field(description="Within `scope` and `band`.")
    judged: int
    true: int
    baseline: float | None
    draws: dict[str, int] = Field(
        description="The list's judged candidates, by how they were drawn."
    )
    model_labelled: int
    learned: TrainingInfo | None = Field(description="Null unless a measure is learned.")
    series: tuple[RankingSeries, ...]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        origin = self.model_dump(
            include={"gold", "gold_version", "candidates", "judged", "baseline"}
        )
        origin |= {"list": self.list.name} | self.list.origin
        origin |= {"class": self.settings.label, "band": self.settings.band, "scope": self.scope}
        for series in self.series:
            if self.settings.points:
                columns = {
                    name: values or [None] * len(series.curve.n) for name, values in series.curve
                }
                for point in zip(*columns.values(), strict=True):
                    yield (
                        {"ranking": series.label} | dict(zip(columns, point, strict=True)) | origin
                    )
            else:
                yield (
                    series.model_dump(exclude={"colour", "parts", "curve"}) | series.parts | origin
                )


def evaluate_list(
    app_context: AppContext, user: User, list_id: int, query: EvaluationQuery
) -> ListEvaluation:
    """Return the precision and recall curves and average precision of each requested ranking."""
    candidate_list = open_list(app_context, user, list_id, query.gold)
    learned_list = _load_learned_list(candidate_list, query)
    candidate_table, labels = (
        learned_list.candidate_table,
        match_verdicts(
            candidate_list.candidate_table.pairs,
            load_judgement_log(app_context, candidate_list.gold),
        ),
    )
    queues, leased_rows = _get_sampling_state(candidate_list)
    labelling = labels.to_labelling(candidate_table.headwords, query.label, queues, leased_rows)
    band = FREQUENCY_BANDS[query.band] if query.band else None
    breakdowns: dict[str, tuple[Labelling, tuple[int, float] | None, str | None]] = {}
    if query.by == "class":
        breakdowns = {
            name: (
                labels.to_labelling(candidate_table.headwords, name, queues, leased_rows),
                band,
                name,
            )
            for name in candidate_list.gold.positive_names
        }
    elif query.by == "band":
        min_frequency, max_frequency = (
            candidate_table.signatures.f.min(),
            candidate_table.signatures.f.max(),
        )
        bands = {
            band_name: bounds
            for band_name, bounds in FREQUENCY_BANDS.items()
            if bounds[0] <= max_frequency and bounds[1] >= min_frequency
        }
        breakdowns = {
            f"f {name}": (labelling, bounds_of_band, query.label)
            for name, bounds_of_band in bands.items()
        }

    scope = _resolve_scope(query, labels, labelling)

    def get_ranking(ranking_spec: RankingSpec, frequency_band: tuple[int, float] | None) -> Ranking:
        return candidate_table.get_ranking(
            ranking_spec, frequency_band, labels.dictionary_rows if scope == "dictionary" else None
        )

    def estimate_breakdown_precision(ranking_spec: RankingSpec, breakdown: str) -> float | None:
        breakdown_labelling, frequency_band, label = breakdowns[breakdown]
        if "learned" in query.measures and ranking_spec.measure == _resolve_class_measure(
            "learned", query.label
        ):
            ranking_spec = replace(ranking_spec, measure=_resolve_class_measure("learned", label))
        is_ready = learned_list.resolve_measure(ranking_spec.measure) == ranking_spec.measure
        return (
            curves.estimate_average_precision(
                get_ranking(ranking_spec, frequency_band), breakdown_labelling
            )
            if is_ready
            else None
        )

    series = []
    for ranking_spec in _list_ranking_specs(query, learned_list):
        evaluation = curves.evaluate_ranking(get_ranking(ranking_spec, band), labelling)
        series.append(
            RankingSeries(
                measure=ranking_spec.measure,
                strategy=ranking_spec.strategy,
                average_precision=evaluation.average_precision,
                mean_average_precision=evaluation.mean_average_precision,
                headwords=evaluation.headwords,
                judged_average_precision=evaluation.judged_average_precision,
                judged_mean_average_precision=evaluation.judged_mean_average_precision,
                curve=_serialize_curve(evaluation.curve),
                label=ranking_spec.label,
                colour=ranking_spec.colour,
                parts={
                    breakdown: estimate_breakdown_precision(ranking_spec, breakdown)
                    for breakdown in breakdowns
                },
            )
        )
    return ListEvaluation(
        candidates=evaluation.candidates,
        judged=evaluation.judged,
        true=evaluation.true,
        baseline=evaluation.baseline,
        **_count_label_sources(labels),
        list=candidate_list.info,
        gold=candidate_list.gold.name,
        gold_version=labels.judgement_log.gold.version,
        settings=query,
        scope=scope,
        dictionary_headwords=len(np.unique(candidate_table.headwords[labels.dictionary_rows])),
        learned=learned_list.training,
        series=series,
    )


def get_evaluation_version(
    app_context: AppContext, user: User, list_id: int, query: EvaluationQuery
) -> str:
    """Return a cheap version string that changes whenever the list's evaluation may change."""
    candidate_list = open_list(app_context, user, list_id, query.gold)
    model_versions = (
        training.gold_version for training in _load_learned_list(candidate_list, query).trainings
    )
    return "-".join(map(str, [candidate_list.gold.version, *model_versions]))


def to_curve_values(values: Floats) -> CurveValues:
    """Round `values` to five significant digits, and replace NaN with None."""
    return pl.Series(values, nan_to_null=True).round_sig_figs(5).to_list()


def _resolve_scope(query: EvaluationQuery, labels: CandidateLabels, labelling: Labelling) -> str:
    if len(labels.dictionary_rows) in (0, len(labels.pairs)):
        return "all"
    return query.scope or (
        "dictionary" if 2 * len(labels.dictionary_rows) > len(labelling.rows) else "all"
    )


def _resolve_class_measure(measure: str, label: str | None) -> str:
    """Return `learned:<label>` if `measure` is `learned` and `label` is set, or else `measure`."""
    return f"learned:{label}" if measure == "learned" and label else measure


def _load_learned_list(candidate_list: LoadedCandidateList, query: EvaluationQuery) -> LearnedList:
    measures = [_resolve_class_measure(measure, query.label) for measure in query.measures]
    if query.by == "class" and "learned" in query.measures:
        measures += [
            _resolve_class_measure("learned", label) for label in candidate_list.gold.positive_names
        ]
    return LearnedList(candidate_list, measures, "fully" if query.wait else "never")


def _list_ranking_specs(query: EvaluationQuery, learned_list: LearnedList) -> Iterable[RankingSpec]:
    return dict.fromkeys(
        RankingSpec(
            learned_list.resolve_measure(_resolve_class_measure(measure, query.label)),
            strategy,
            query.threshold,
        )
        for measure in query.measures
        for strategy in query.strategies
    )


def _get_sampling_state(
    candidate_list: LoadedCandidateList,
) -> tuple[list[ServingOrder], list[int]]:
    """Return the sampling orders of the list's begun queues, and its leased rows.

    Both are empty if the list is opened with a gold standard other than its own.
    """
    if candidate_list.gold.id != candidate_list.info.gold_id:
        return [], []
    is_in_list = AnnotationQueue.list_id == candidate_list.info.id
    begun_queues = read_queues(
        candidate_list.app_context, is_in_list, AnnotationQueue.begun.is_(True)
    )
    return [
        get_sampling_order(candidate_list.candidate_table, queue.settings) for queue in begun_queues
    ], read_leased_rows(candidate_list)


def _serialize_curve(curve: curves.PrecisionRecallCurve) -> CurvePoints:
    estimates = {"precision": curve.precision} | ({"recall": curve.recall} if curve.recall else {})
    return CurvePoints(
        n=curve.n.tolist(),
        judged_share=to_curve_values(curve.judged_share),
        **{
            name + suffix: to_curve_values(values)
            for name, estimate in estimates.items()
            for suffix, values in (
                ("", estimate.value),
                ("_low", estimate.low),
                ("_high", estimate.high),
            )
        },
    )


def _count_label_sources(labels: CandidateLabels) -> dict[str, Any]:
    decided = labels.verdicts.drop_nulls("positive")
    draw_counts = dict(decided["draw"].value_counts(sort=True).iter_rows())
    if len(labels.unlisted_rows):
        draw_counts["not in the dictionary"] = len(labels.unlisted_rows)
    return {"draws": draw_counts, "model_labelled": (decided["origin"] == "model").sum()}
