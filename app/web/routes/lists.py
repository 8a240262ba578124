"""Candidate lists, and how well each measure ranks them."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from starlette.responses import Response

from app.annotation import candidates
from app.annotation.evaluation import list_evaluation, table_evaluation
from app.annotation.form_choices import get_form_choices
from app.annotation.queues import list_queues
from app.core.access import require_permission
from app.core.results import Text
from app.gold import lists
from app.gold.inline_judgements import InlineJudgement, InlineJudgementResult
from app.gold.standards import find_gold
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContextDependency,
    build_table_response,
    to_table_file,
)

api, pages = APIRouter(tags=["candidate lists"]), APIRouter()

CandidateQuery = Annotated[candidates.ListCandidatesQuery, Query()]
MULTIPART = "multipart/form-data"


class ListUpload(lists.TableImportOptions):
    file: UploadFile


class TableUpload(table_evaluation.TableEvaluationQuery):
    file: UploadFile


class CandidatePageQuery(candidates.ListCandidatesQuery):
    wait: bool = False


class LiveEvaluationQuery(list_evaluation.EvaluationQuery):
    wait: bool = False
    since: Text | None = None
    """The version of the evaluation that the page already shows."""


@api.get("/lists", operation_id="list_lists")
def list_lists(request_context: RequestContextDependency) -> lists.CandidateLists:
    return lists.list_candidate_lists(request_context.app_context, request_context.user)


@api.post("/lists", operation_id="create_list", status_code=202)
def create_list(
    request_context: RequestContextDependency, new: lists.NewList
) -> lists.CandidateListInfo:
    """Extract candidates from a corpus. Follow the job at `/jobs/{job_id}`."""
    return lists.create_list(request_context.app_context, request_context.user, new)


@api.post("/list-imports", operation_id="import_list", status_code=201)
def import_list(
    request_context: RequestContextDependency,
    form: Annotated[ListUpload, Form(media_type=MULTIPART)],
) -> lists.ImportedList:
    """Make a list of a table with the columns l1, l2, f, f1, f2 and N."""
    return lists.import_list(
        request_context.app_context, request_context.user, to_table_file(form.file), form
    )


@api.get("/lists/{list_id}", operation_id="describe_list")
def describe_list(
    request_context: RequestContextDependency, list_id: PathId
) -> lists.CandidateListInfo:
    return lists.describe_list(request_context.app_context, request_context.user, list_id)


@api.delete("/lists/{list_id}", operation_id="delete_list", status_code=204)
def delete_list(request_context: RequestContextDependency, list_id: PathId) -> None:
    lists.delete_list(request_context.app_context, request_context.user, list_id)


@api.get(
    "/lists/{list_id}/candidates",
    operation_id="ranked_candidates",
    response_model=candidates.RankedList,
    responses=SPREADSHEET_RESPONSES,
)
def rank_list_candidates(
    request_context: RequestContextDependency, list_id: PathId, query: CandidateQuery
) -> Response:
    result = candidates.rank_list_candidates(
        request_context.app_context, request_context.user, list_id, query
    )
    return build_table_response(result, query, result.list.name)


@api.post("/lists/{list_id}/judgements", operation_id="pick_candidate", status_code=201)
def judge_list_candidate(
    request_context: RequestContextDependency,
    list_id: PathId,
    new: InlineJudgement,
    gold: Text | None = None,
) -> InlineJudgementResult:
    """Accept or reject a pair outside any queue, by default in the list's gold standard."""
    return candidates.judge_list_candidate(
        request_context.app_context, request_context.user, list_id, new, gold
    )


@api.get(
    "/lists/{list_id}/evaluation",
    operation_id="evaluate_list",
    response_model=list_evaluation.ListEvaluation,
    responses=SPREADSHEET_RESPONSES,
)
def evaluate_list(
    request_context: RequestContextDependency,
    list_id: PathId,
    query: Annotated[list_evaluation.EvaluationQuery, Query()],
) -> Response:
    """Precision and recall by each measure, as far as the judgements support them."""
    result = list_evaluation.evaluate_list(
        request_context.app_context, request_context.user, list_id, query
    )
    return build_table_response(result, query, f"{result.list.name}-evaluation")


@api.post(
    "/evaluate",
    operation_id="evaluate_table",
    response_model=table_evaluation.TableEvaluation,
    responses=SPREADSHEET_RESPONSES,
)
def evaluate_table(
    request_context: RequestContextDependency,
    form: Annotated[TableUpload, Form(media_type=MULTIPART)],
) -> Response:
    """Every measure's average precision on a labelled table. Nothing is stored."""
    require_permission(request_context.user, "curate")
    return build_table_response(
        table_evaluation.evaluate_table(to_table_file(form.file), form), form, "evaluation"
    )


@pages.get("/lists")
def render_lists_page(request_context: RequestContextDependency) -> Response:
    return request_context.render_page(
        "annotation/lists.html",
        lists=list_lists(request_context).items,
        choices=get_form_choices(request_context.app_context, request_context.user),
    )


@pages.get("/lists/{list_id}")
def render_list_page(request_context: RequestContextDependency, list_id: PathId) -> Response:
    info = describe_list(request_context, list_id)
    gold, queues = (
        find_gold(request_context.app_context, request_context.user, info.gold_id),
        list_queues(request_context.app_context, request_context.user, list_id),
    )
    return request_context.render_page("annotation/list.html", list=info, gold=gold, queues=queues)


@pages.get("/lists/{list_id}/candidates")
def render_candidates_page(
    request_context: RequestContextDependency,
    list_id: PathId,
    query: Annotated[CandidatePageQuery, Query()],
) -> Response:
    result = candidates.rank_list_candidates(
        request_context.app_context, request_context.user, list_id, query
    )
    return request_context.render_page(
        "annotation/candidates.html", list=result.list, query=query, result=result
    )


@pages.get("/lists/{list_id}/evaluation")
def render_evaluation_page(
    request_context: RequestContextDependency,
    list_id: PathId,
    query: Annotated[LiveEvaluationQuery, Query()],
) -> Response:
    version = list_evaluation.get_evaluation_version(
        request_context.app_context, request_context.user, list_id, query
    )
    if query.since == version:
        return Response(status_code=204)
    request_context.override_parameters(since=None)
    result = list_evaluation.evaluate_list(
        request_context.app_context, request_context.user, list_id, query
    )
    return request_context.render_page(
        "annotation/evaluation.html",
        list=result.list,
        query=query,
        result=result,
        evaluation_version=version,
        gold=find_gold(request_context.app_context, request_context.user, result.gold),
        bands=list_evaluation.FREQUENCY_BANDS,
        choices=get_form_choices(request_context.app_context, request_context.user),
    )
