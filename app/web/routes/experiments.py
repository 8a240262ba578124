"""Experiments, and the corpus defaults that they determine."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.annotation.evaluation import adoption, experiments
from app.annotation.evaluation.designs import ExperimentDesign
from app.annotation.form_choices import get_form_choices
from app.corpora.catalog import CorpusInfo
from app.counting.defaults import NewDefaults, set_defaults
from app.gold.lists import list_candidate_lists
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContextDependency,
    build_table_response,
)

api, pages = APIRouter(tags=["experiments"]), APIRouter()


@api.get("/experiments", operation_id="list_experiments")
def list_experiments(request_context: RequestContextDependency) -> experiments.ExperimentList:
    return experiments.list_experiments(request_context.app_context, request_context.user)


@api.post("/experiments", operation_id="create_experiment", status_code=202)
def create_experiment(
    request_context: RequestContextDependency, new: experiments.NewExperiment
) -> experiments.ExperimentInfo:
    """Follow the job at `/jobs/{job_id}`."""
    return experiments.create_experiment(request_context.app_context, request_context.user, new)


@api.get(
    "/experiments/{experiment}",
    operation_id="report_experiment",
    response_model=experiments.ExperimentReport,
    responses=SPREADSHEET_RESPONSES,
)
def report_experiment(
    request_context: RequestContextDependency,
    experiment: PathId,
    query: Annotated[experiments.ExperimentQuery, Query()],
) -> Response:
    result = experiments.get_experiment_report(
        request_context.app_context, request_context.user, experiment, query
    )
    return build_table_response(result, query, f"{result.name}-{query.table}")


@api.post("/experiments/{experiment}/repeat", operation_id="repeat_experiment", status_code=202)
def repeat_experiment(
    request_context: RequestContextDependency, experiment: PathId
) -> experiments.ExperimentInfo:
    """Run the same design on the current corpora and judgements. The old findings are retained."""
    return experiments.repeat_experiment(
        request_context.app_context, request_context.user, experiment
    )


@api.post("/experiments/{experiment}/adopt", operation_id="adopt_outcome")
def adopt_outcome(
    request_context: RequestContextDependency,
    experiment: PathId,
    request: adoption.AdoptionRequest | None = None,
) -> adoption.AdoptionResult:
    """Make the winning setting, or another, a corpus's default."""
    return adoption.adopt_outcome(
        request_context.app_context,
        request_context.user,
        experiment,
        request or adoption.AdoptionRequest(),
    )


@api.delete("/experiments/{experiment}", operation_id="delete_experiment", status_code=204)
def delete_experiment(request_context: RequestContextDependency, experiment: PathId) -> None:
    experiments.delete_experiment(request_context.app_context, request_context.user, experiment)


@api.put("/corpora/{corpus}/defaults", operation_id="set_corpus_defaults")
def set_corpus_defaults(
    request_context: RequestContextDependency, corpus: str, new: NewDefaults
) -> CorpusInfo:
    return set_defaults(request_context.app_context, request_context.user, corpus, new)


@pages.get("/experiments")
def render_experiments_page(
    request_context: RequestContextDependency,
    preset: Literal["krenn", "bartsch_evert"] | None = None,
) -> Response:
    return request_context.render_page(
        "annotation/experiments.html",
        experiments=list_experiments(request_context).items,
        choices=get_form_choices(request_context.app_context, request_context.user),
        lists=[
            info
            for info in list_candidate_lists(
                request_context.app_context, request_context.user
            ).items
            if info.candidates
        ],
        design=ExperimentDesign.from_preset(preset),
    )


@pages.get("/experiments/{experiment}")
def render_experiment_page(
    request_context: RequestContextDependency, experiment: PathId
) -> Response:
    result = experiments.get_experiment_report(
        request_context.app_context, request_context.user, experiment, experiments.ExperimentQuery()
    )
    return request_context.render_page(
        "annotation/experiment.html",
        result=result,
        choices=get_form_choices(request_context.app_context, request_context.user),
    )
