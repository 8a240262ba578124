"""Converts exceptions to JSON for API clients, and to a page or a notice for browsers."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from app.core.job_leases import to_transient_error
from app.core.throttle import RateLimitError
from app.core.urls import API_PREFIX, build_url
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.runtime import errors
from app.web.request_context import RequestContext

_STATUS_BY_ERROR_TYPE: dict[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StaleRevisionError: 410,
    errors.InvalidInputError: 422,
}


class ErrorBody(BaseModel):
    detail: str
    current: str | None = Field(
        None, description="With 410: the URL of the same query on the current revision."
    )


def render_error_response(request: Request, error: Exception) -> Response:
    """Return the HTTP response for `error`: JSON on API paths, else a page, notice or redirect.

    A page request is redirected to sign-in on 401, and to the current revision if its revision is
    stale.
    """
    status, message, headers = _classify_error(error)
    current_url = (
        _build_current_url(request) if isinstance(error, errors.StaleRevisionError) else None
    )
    if request.url.path.startswith((API_PREFIX, "/healthz", "/metrics")):
        challenge = {"www-authenticate": "Bearer"} if status == 401 else {}
        body = ErrorBody(detail=message, current=current_url).model_dump(exclude_none=True)
        return JSONResponse(body, status, headers | challenge)
    if current_url:
        return RedirectResponse(current_url, 303)
    request_context = RequestContext(request)
    if status == 401 and not request.url.path.startswith(("/sign-in", "/links/")):
        request_url = request.url.path + (request.url.query and f"?{request.url.query}")
        should_return = (
            request.method == "GET" and not request_context.is_partial and request_url != "/"
        )
        response = request_context.redirect_to(
            build_url("sign-in", next=request_url if should_return else None)
        )
        if request_context.is_partial:
            # On 401, requests.js signs a user in again without leaving the page.
            response.status_code = status
        return response
    if request_context.is_partial:
        # Only the notice is replaced, so the page and its form input are preserved.
        response = request_context.render_page("web/notice.html", status, message=message)
        response.headers.update(headers)
        response.headers.update(
            {"hx-retarget": "#notice", "hx-reswap": "innerHTML", "hx-reselect": "p"}
            | {"hx-push-url": "false"}
        )
        return response
    response = request_context.render_page(
        "web/error.html", status, message=message, **_describe_failed_view(request_context, status)
    )
    response.headers.update(headers)
    return response


def _build_current_url(request: Request) -> str | None:
    """Return the request's URL without its `revision`, unless it names a token position in it."""
    parameters = request.query_params
    if request.method != "GET" or not parameters.get("revision") or "position" in parameters:
        return None
    return RequestContext(request).build_current_url(
        revision=None, replaced_revision=parameters["revision"], offset=None
    )


def _describe_failed_view(request_context: RequestContext, status: int) -> dict[str, Any]:
    """Return the error page's `corpus`, if the user may see it, and its form's `fields`."""
    corpus: CorpusInfo | None = None
    fields = []
    if (
        request_context.user
        and request_context.request.method == "GET"
        and status in (404, 409, 410, 422)
    ):
        if name := request_context.request.path_params.get("corpus"):
            with suppress(errors.FirthianError):
                corpus = describe_corpus(request_context.app_context, request_context.user, name)
        if status == 422 or (status == 404 and corpus):
            fields = [
                (key, value)
                for key, values in request_context.parameters.items()
                for value in values
            ]
    return {"corpus": corpus, "fields": fields}


def _classify_error(error: Exception) -> tuple[int, str, dict[str, str]]:
    """Return the HTTP status, message and extra headers for `error`."""
    if isinstance(error, RequestValidationError | ValidationError):
        return 422, errors.format_validation_error(error.errors()), {}
    if isinstance(error, HTTPException):
        message = "There is nothing at this URL." if error.status_code == 404 else error.detail
        return error.status_code, message, dict(error.headers or {})
    if isinstance(error, RateLimitError):
        return 429, str(error), {"retry-after": str(error.retry_after_seconds)}
    if isinstance(error, ClientDisconnect):
        return 400, "The client disconnected during the request.", {}
    if to_transient_error(error) or isinstance(error, sa.exc.TimeoutError):
        message = "The database cannot be used just now. It may be down, or its disk may be full."
        return 503, message, {"retry-after": "10"}
    for error_type in type(error).__mro__:
        if error_type in _STATUS_BY_ERROR_TYPE:
            return _STATUS_BY_ERROR_TYPE[error_type], str(error), {}
    return 500, "Something went wrong on the server. Its log has the details.", {}


EXCEPTION_HANDLERS = dict.fromkeys(
    [
        errors.FirthianError,
        RequestValidationError,
        ValidationError,
        HTTPException,
        ClientDisconnect,
    ],
    render_error_response,
)
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The error, and how to fix it."}
}
