"""Responds with status 202 and the progress while a request waits for a slow task."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from app.runtime.progress import TaskPendingError
from app.web.request_context import RequestContext


def is_async_preferred(request: Request) -> bool:
    """Return whether the request has the header `Prefer: respond-async`."""
    return "respond-async" in ",".join(request.headers.getlist("prefer")).lower()


def render_progress_response(request: Request, pending: TaskPendingError) -> Response:
    """Return status 202 with the stage and progress of `pending`, as JSON or as a page."""
    progress_fields = {"stage": pending.stage, "progress": round(pending.fraction, 3)}
    if is_async_preferred(request):
        return JSONResponse(
            progress_fields, 202, {"preference-applied": "respond-async", "retry-after": "1"}
        )
    if corpus_name := request.path_params.get("corpus"):
        return RequestContext(request).render_corpus_page(
            "web/progress.html", corpus_name, status=202, **progress_fields
        )
    return RequestContext(request).render_page("web/progress.html", 202, **progress_fields)
