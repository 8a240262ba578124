"""Annotation queues."""

from fastapi import APIRouter
from starlette.responses import Response

from app.annotation import annotating, queues
from app.core.access import require_permission
from app.gold.judgements import JudgementInfo
from app.web.request_context import PathId, RequestContextDependency

api, pages = APIRouter(tags=["annotation"]), APIRouter()


@api.get("/lists/{list_id}/queues", operation_id="list_queues")
def list_queues(
    request_context: RequestContextDependency, list_id: PathId
) -> list[queues.QueueInfo]:
    return queues.list_queues(request_context.app_context, request_context.user, list_id)


@api.post("/lists/{list_id}/queues", operation_id="create_queue", status_code=201)
def create_queue(
    request_context: RequestContextDependency, list_id: PathId, new: queues.NewQueue
) -> queues.QueueInfo:
    return queues.create_queue(request_context.app_context, request_context.user, list_id, new)


@api.patch("/queues/{queue}", operation_id="rename_queue")
def rename_queue(
    request_context: RequestContextDependency, queue: PathId, new: queues.QueueName
) -> queues.QueueInfo:
    return queues.rename_queue(request_context.app_context, request_context.user, queue, new)


@api.delete("/queues/{queue}", operation_id="delete_queue", status_code=204)
def delete_queue(request_context: RequestContextDependency, queue: PathId) -> None:
    """Its judgements remain, and still count as a sample."""
    queues.delete_queue(request_context.app_context, request_context.user, queue)


@api.post("/queues/{queue}/next", operation_id="next_candidates")
def lease_next_candidates(
    request_context: RequestContextDependency,
    queue: PathId,
    request: annotating.NextCandidatesRequest | None = None,
) -> annotating.LeasedCandidates:
    """Lease your next candidates for 20 minutes. Only those in the overlap go to others too."""
    return annotating.lease_next_candidates(
        request_context.app_context,
        request_context.user,
        queue,
        request or annotating.NextCandidatesRequest(),
    )


@api.post("/queues/{queue}/judgements", operation_id="answer_candidate", status_code=201)
def answer_candidate(
    request_context: RequestContextDependency, queue: PathId, answer: annotating.QueueAnswer
) -> JudgementInfo:
    return annotating.record_answer(
        request_context.app_context, request_context.user, queue, answer
    )


@api.post("/queues/{queue}/undo", operation_id="undo_answer", status_code=201)
def undo_answer(
    request_context: RequestContextDependency, queue: PathId, request: annotating.AnswerUndo
) -> JudgementInfo:
    """Undo an answer, and lease its candidate again."""
    return annotating.undo_answer(request_context.app_context, request_context.user, queue, request)


@api.delete("/queues/{queue}/leases", operation_id="release_leases", status_code=204)
def release_leases(request_context: RequestContextDependency, queue: PathId) -> None:
    """Release the candidates that you hold to other annotators."""
    annotating.release_leases(request_context.app_context, request_context.user, queue)


@api.get("/queues/{queue}/candidates/{row}", operation_id="reveal_candidate")
def reveal_candidate(
    request_context: RequestContextDependency, queue: PathId, row: PathId
) -> annotating.RevealedCandidate:
    """The scores and the others' labels, which `next` leaves out."""
    return annotating.reveal_candidate(
        request_context.app_context, request_context.user, queue, row
    )


@pages.get("/queues/{queue}")
def render_annotation_page(request_context: RequestContextDependency, queue: PathId) -> Response:
    require_permission(request_context.user, "judge")
    info, candidate_list = queues.open_queue(
        request_context.app_context, request_context.user, queue
    )
    corpus = candidate_list.open_source_corpus()
    return request_context.render_page(
        "annotation/annotate.html",
        queue=info,
        list=candidate_list.info,
        gold=candidate_list.gold,
        corpus=corpus and corpus.info,
    )
