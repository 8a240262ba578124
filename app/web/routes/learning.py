"""The evidence behind a learned score, and the estimate of the remaining true candidates."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.annotation import evidence, progress
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContextDependency,
    build_table_response,
)

api, pages = APIRouter(tags=["learning"]), APIRouter()

PairQuery = Annotated[evidence.PairEvidenceQuery, Query()]
RowQuery = Annotated[evidence.RowEvidenceQuery, Query()]


@api.get(
    "/corpora/{corpus}/evidence",
    operation_id="pair_evidence",
    response_model=evidence.ScoreEvidence,
    responses=SPREADSHEET_RESPONSES,
)
def get_pair_evidence(
    request_context: RequestContextDependency, corpus: str, query: PairQuery
) -> Response:
    """A pair's learned score and reason, its spread and fixedness, and its words' neighbours."""
    return build_table_response(
        evidence.get_pair_evidence(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "evidence",
    )


@api.get(
    "/lists/{list_id}/evidence",
    operation_id="row_evidence",
    response_model=evidence.ScoreEvidence,
    responses=SPREADSHEET_RESPONSES,
)
def get_row_evidence(
    request_context: RequestContextDependency, list_id: PathId, query: RowQuery
) -> Response:
    """The learned score and its evidence for a candidate of a saved list."""
    return build_table_response(
        evidence.get_row_evidence(
            request_context.app_context, request_context.user, list_id, query
        ),
        query,
        "evidence",
    )


@api.get("/queues/{queue}/progress", operation_id="queue_progress")
def get_queue_progress(
    request_context: RequestContextDependency, queue: PathId
) -> progress.QueueProgress:
    """How many true candidates have been found, and an estimate of how many remain."""
    return progress.get_queue_progress(request_context.app_context, request_context.user, queue)


@pages.get("/corpora/{corpus}/evidence")
def render_pair_evidence_page(
    request_context: RequestContextDependency, corpus: str, query: PairQuery
) -> Response:
    result = evidence.get_pair_evidence(
        request_context.app_context, request_context.user, corpus, query
    )
    return request_context.render_page("ranker/evidence.html", result=result)


@pages.get("/lists/{list_id}/evidence")
def render_row_evidence_page(
    request_context: RequestContextDependency, list_id: PathId, query: RowQuery
) -> Response:
    result = evidence.get_row_evidence(
        request_context.app_context, request_context.user, list_id, query
    )
    return request_context.render_page("ranker/evidence.html", result=result)
