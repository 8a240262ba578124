"""Applies an experiment's outcome as the default settings of a corpus."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from app.annotation.evaluation.designs import ExperimentDesign
from app.annotation.evaluation.experiments import ExperimentQuery, get_experiment_report
from app.annotation.evaluation.findings import CandidateSource, RankingOutcome
from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import Natural, RequestModel, Text
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.counting.defaults import NewDefaults, set_defaults
from app.counting.measures import MEASURE_CATALOGUE
from app.db.judging import CandidateList
from app.gold.extraction import ExtractionSettings
from app.gold.lists import list_candidate_lists
from app.runtime.errors import ConflictError, InvalidInputError


class AdoptionRequest(RequestModel):
    outcome: Natural = Field(0, description="Its index among the outcomes; the winner is 0.")
    corpus: Text | None = Field(None, description="By default the outcome's corpus.")


class AdoptionResult(CorpusInfo):
    applied: NewDefaults = Field(description="A null field has kept its value.")
    not_applied: list[str] = Field(description="Each setting that is no default, with the reason.")
    message: str


def adopt_outcome(
    app_context: AppContext, user: User, experiment_id: int, request: AdoptionRequest
) -> AdoptionResult:
    """Set the corpus defaults that an experiment's outcome determines, and keep the others."""
    require_permission(user, "curate")
    experiment = get_experiment_report(app_context, user, experiment_id, ExperimentQuery())
    design, findings = experiment.design, experiment.findings
    if findings is None or request.outcome >= len(findings.outcomes):
        raise ConflictError(f"The experiment has no outcome {request.outcome}.")
    outcome = findings.outcomes[request.outcome]
    source = findings.coverage[outcome.source].source
    if not (corpus_name := request.corpus or source.corpus):
        raise InvalidInputError(
            "This outcome comes from a table. Name the corpus that should adopt it."
        )
    corpus = describe_corpus(app_context, user, corpus_name)
    extraction = _find_extraction(app_context, user, design, outcome, source)

    defaults: dict[str, Any] = {"measure": outcome.measure}
    threshold = max(source.threshold, extraction.min_frequency if extraction else 1)
    # A saved list at f ≥ 1, with no other threshold to compare, is no evidence for a threshold.
    if threshold > 1 or not source.list or len(set(design.thresholds)) > 1:
        defaults["min_frequency"] = threshold
    if extraction:
        defaults["layer"] = extraction.layer
        if _supports_context(corpus, extraction.context):
            defaults["context"] = extraction.context
    applied = NewDefaults(**defaults)
    not_applied = list(_explain_omissions(corpus, outcome, source, extraction))
    return AdoptionResult(
        **dict(set_defaults(app_context, user, corpus_name, applied, merge=True)),
        applied=applied,
        not_applied=not_applied,
        message=" ".join([*_describe_defaults(corpus_name, applied), *not_applied]),
    )


def _find_extraction(
    app_context: AppContext,
    user: User,
    design: ExperimentDesign,
    outcome: RankingOutcome,
    source: CandidateSource,
) -> ExtractionSettings | None:
    """Return the extraction settings of `outcome`, or None for a table or a deleted list."""
    if source.context and source.layer:
        return design.build_extraction(source.context, source.layer, design)
    # The saved lists are the first sources, each once per threshold.
    list_id = design.lists[outcome.source // len(set(design.thresholds))]
    for info in list_candidate_lists(app_context, user, CandidateList.id == list_id).items:
        if info.settings and info.name == source.list:
            return ExtractionSettings(**info.settings)
    return None


def _supports_context(corpus: CorpusInfo, context: str) -> bool:
    return {"syntactic": corpus.has_relations, "dependency": corpus.parsed}.get(context, True)


def _describe_defaults(corpus_name: str, applied: NewDefaults) -> Iterator[str]:
    """Yield sentences that tell the user which defaults now apply."""
    ranking = MEASURE_CATALOGUE[applied.measure or ""].label
    if applied.min_frequency:
        ranking += f" with f ≥ {applied.min_frequency}"
    yield f"Sketches and collocate lists of {corpus_name} now use {ranking}."
    values = applied.model_dump(include={"context", "layer"}, exclude_none=True)
    if values:
        counting = " and ".join(f"the {name} {value}" for name, value in values.items())
        yield f"Collocate lists use {counting}."
    if values.get("context", "syntactic") != "syntactic" or applied.layer not in (
        None,
        "lemma_pos",
    ):
        yield "A sketch always counts lemmas in grammatical relations."


def _explain_omissions(
    corpus: CorpusInfo,
    outcome: RankingOutcome,
    source: CandidateSource,
    extraction: ExtractionSettings | None,
) -> Iterator[str]:
    """Yield a sentence for each of `outcome`'s settings that cannot become a default."""
    if outcome.strategy != "plain":
        yield f"The strategy {outcome.strategy} is not applied: only candidate lists have one."
    if source.subcorpus:
        yield f"The subcorpus {source.subcorpus} is not applied: choose it on each page."
    if extraction is None:
        yield f"Context and layer are unchanged: those of the list {source.list} are unknown."
        return
    if extraction.relation:
        yield f"The relation {extraction.relation} is not applied: every relation is still shown."
    if extraction.node_layer not in (None, extraction.layer):
        yield f"The node layer {extraction.node_layer} is not applied: both words use one layer."
    if not _supports_context(corpus, extraction.context):
        yield f"The context {extraction.context} is not applied: {corpus.name} is not parsed."
