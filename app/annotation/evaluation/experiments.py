"""Saved experiments, each run as a job."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import product
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from app.annotation.evaluation.comparison import RankingComparison
from app.annotation.evaluation.designs import ExperimentDesign
from app.annotation.evaluation.findings import ExperimentFindings
from app.annotation.evaluation.targets import find_targets
from app.core.access import OPERATOR, User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import queue_job, update_job
from app.core.results import QueryModel, ResultModel, TabularResult, Text, validate_name
from app.core.urls import build_api_url
from app.corpora.corpus_view import CorpusQuery, CorpusView, open_corpus
from app.counting.measures import MEASURE_CATALOGUE
from app.db.jobs import Job
from app.db.judging import Experiment
from app.gold.extraction import extract_candidates, validate_extraction
from app.gold.judgement_log import load_judgement_log
from app.gold.lists import open_list
from app.gold.standards import find_gold, list_gold
from app.ranker.candidate_features import CorpusSource
from app.ranker.lists import build_list_dataset
from app.ranker.training import RankingDataset
from app.runtime.errors import NotFoundError, validate_choice


class NewExperiment(ExperimentDesign):
    name: Text
    gold: Text


class ExperimentQuery(QueryModel):
    table: Literal["outcomes", "coverage", "n_best", "curves"] = Field(
        "outcomes", description="Which one a spreadsheet holds."
    )


class ExperimentInfo(ResultModel):
    id: int
    name: str
    gold: str
    job_id: int | None
    design: ExperimentDesign
    created_at: datetime


class ExperimentReport(ExperimentInfo, TabularResult):
    findings: ExperimentFindings | None = Field(description="Null until the job is done.")
    table: str = Field("outcomes", exclude=True)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        if self.findings is None:
            return ()
        origin = {"experiment": self.name, "gold": self.gold, "class": self.design.label}
        origin["gold_version"] = str(self.findings.gold_version)
        return (row | origin for row in self.findings.iter_table_rows(self.table))

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        if self.table == "n_best":
            values["true"] = {spec.label: 0 for spec in self.design.ranking_specs}
        return super().build_placeholder_rows(**values, precision=[0.0], recall=[0.0])


class ExperimentList(ResultModel):
    total: int
    items: list[ExperimentInfo]


def create_experiment(
    app_context: AppContext, user: User, request: NewExperiment
) -> ExperimentInfo:
    """Validate and save the experiment, and enqueue the job that runs it."""
    require_permission(user, "curate")
    name, gold = (
        validate_name("an experiment", request.name),
        find_gold(app_context, user, request.gold),
    )
    for measure in request.measures:
        validate_choice("measure", measure, MEASURE_CATALOGUE)
    find_targets(load_judgement_log(app_context, gold), request)
    corpus_ids = [open_list(app_context, user, list_id).info.corpus_id for list_id in request.lists]
    for corpus, context, layer in _iter_grid_cells(app_context, user, request):
        validate_extraction(corpus, request.build_extraction(context, layer, request))
        corpus_ids.append(corpus.info.id)
    row = Experiment(
        name=name,
        gold_id=gold.id,
        corpus_ids=sorted(set(filter(None, corpus_ids))),
        design=request.model_dump(include=set(ExperimentDesign.model_fields)),
    )
    with app_context.database.write() as session:
        session.add(row)
        session.flush()
        row.job_id = queue_job(session, "experiment", result=build_api_url("experiments", row.id))
    return describe_experiment(app_context, user, row.id)


def repeat_experiment(app_context: AppContext, user: User, experiment_id: int) -> ExperimentInfo:
    """Create an experiment with the same design, to run on the current corpora and judgements."""
    original = describe_experiment(app_context, user, experiment_id)
    request = NewExperiment(**original.design.model_dump(), name=original.name, gold=original.gold)
    return create_experiment(app_context, user, request)


def run_experiment(app_context: AppContext, job: Job) -> None:
    """Compare the rankings of every list and grid cell of `job`, and save the findings."""
    with app_context.database.read() as session:
        row = session.scalar(sa.select(Experiment).filter_by(job_id=job.id))
    if row is None:
        return
    design = ExperimentDesign(**row.design)
    judgement_log = load_judgement_log(app_context, find_gold(app_context, OPERATOR, row.gold_id))
    comparison = RankingComparison(design, judgement_log, find_targets(judgement_log, design))
    for list_id in design.lists:
        candidate_list = open_list(app_context, OPERATOR, list_id)
        corpus_origin = {
            name: candidate_list.info.origin.get(name) for name in ("revision", "subcorpus")
        }
        names = {"list": candidate_list.info.name, "corpus": candidate_list.info.corpus}
        comparison.add_list(build_list_dataset(candidate_list), **names, **corpus_origin)
    grid = list(_iter_grid_cells(app_context, OPERATOR, design))
    for index, (corpus, context, layer) in enumerate(grid):
        stage = f"Comparing in {corpus.info.name}, {context}, {layer}"
        update_job(app_context, job.id, stage=stage, done=index, total=len(grid))
        extraction = design.build_extraction(context, layer, comparison.targets.vocabulary)
        dataset = RankingDataset(
            extract_candidates(corpus, extraction, lambda *_: None),
            CorpusSource(corpus, extraction),
        )
        comparison.add_list(dataset, **corpus.provenance_fields, context=context, layer=layer)
    findings = comparison.build_findings().model_dump()
    with app_context.database.write() as session:
        session.execute(sa.update(Experiment).filter_by(job_id=job.id).values(findings=findings))


def list_experiments(app_context: AppContext, user: User, *conditions: Any) -> ExperimentList:
    """Return the experiments that match `conditions` and are visible to `user`, newest first."""
    gold_names = {gold.id: gold.name for gold in list_gold(app_context, user).items}
    with app_context.database.read() as session:
        items = [
            ExperimentInfo(
                id=row.id,
                name=row.name,
                job_id=row.job_id,
                design=row.design,
                created_at=row.created_at,
                gold=gold_names[row.gold_id],
            )
            for row in session.scalars(sa.select(Experiment).where(*conditions))
            if row.gold_id in gold_names
            and all(user.can_see("corpus", corpus_id) for corpus_id in row.corpus_ids)
        ]
    return ExperimentList(total=len(items), items=sorted(items, key=lambda item: -item.id))


def describe_experiment(app_context: AppContext, user: User, experiment_id: int) -> ExperimentInfo:
    """Return the experiment without its findings. Raises `NotFoundError` unless `user` sees it."""
    for info in list_experiments(app_context, user, Experiment.id == experiment_id).items:
        return info
    raise NotFoundError(f"There is no experiment {experiment_id}.")


def get_experiment_report(
    app_context: AppContext, user: User, experiment_id: int, query: ExperimentQuery
) -> ExperimentReport:
    """Return the experiment with its findings, which are None until its job is done."""
    info = describe_experiment(app_context, user, experiment_id)
    with app_context.database.read() as session:
        findings = session.scalar(sa.select(Experiment.findings).filter_by(id=experiment_id))
    return ExperimentReport(**dict(info), findings=findings, table=query.table)


def delete_experiment(app_context: AppContext, user: User, experiment_id: int) -> None:
    require_permission(user, "curate")
    describe_experiment(app_context, user, experiment_id)
    with app_context.database.write() as session:
        session.execute(sa.delete(Experiment).filter_by(id=experiment_id))


def _iter_grid_cells(
    app_context: AppContext, user: User, design: ExperimentDesign
) -> Iterator[tuple[CorpusView, str, str]]:
    """Yield each combination of corpus or subcorpus, context and layer in `design`."""
    for name, subcorpus in product(design.corpora, design.subcorpora or [""]):
        corpus = open_corpus(app_context, user, name, CorpusQuery(subcorpus=subcorpus))
        for context, layer in product(design.contexts, design.layers):
            yield corpus, context, layer
