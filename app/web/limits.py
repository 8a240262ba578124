"""Limits each request's body size, rows per page and response time."""

import asyncio

from fastapi import params
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.results import Natural
from app.core.urls import API_PREFIX
from app.runtime.progress import wait_timeout
from app.runtime.settings import Settings
from app.web.error_handlers import render_error_response
from app.web.progress_responses import is_async_preferred
from app.web.request_context import RequestContext

MAX_BODY_BYTES = 16_000_000
"""The limit for JSON and forms, which are read into memory. Uploads are streamed to disk."""
MAX_ANONYMOUS_BODY_BYTES = 64_000
MAX_PAGE_ROWS = 5_000
PROGRESS_TIMEOUT_SECONDS = 0.1
"""The wait for a slow task, after which a client that accepts it gets a progress response."""

_LIMIT_ADAPTER: TypeAdapter[int] = TypeAdapter(Natural)


class RequestLimitsMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif scope["method"] not in ("GET", "HEAD"):
            await self._app(scope, self._limit_body_size(Request(scope), receive), send)
        elif _is_page_limit_exceeded(request := Request(scope)):
            redirect = RedirectResponse(
                RequestContext(request).build_current_url(limit=MAX_PAGE_ROWS)
            )
            await redirect(scope, receive, send)
        else:
            await self._respond_with_timeout(scope, receive, send)

    def _limit_body_size(self, request: Request, receive: Receive) -> Receive:
        """Wrap `receive` to raise HTTP 413 once the declared or received size is too large."""
        declared_bytes, received_bytes = int(request.headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            self._check_body_size(request, declared_bytes)
            message = await receive()
            received_bytes += len(message.get("body", b""))
            self._check_body_size(request, received_bytes)
            return message

        return receive_within_limit

    def _check_body_size(self, request: Request, size: int) -> None:
        """Raise HTTP 413 if `size` bytes exceed the limit for this user and kind of request."""
        if size <= MAX_ANONYMOUS_BODY_BYTES:
            return
        user = request.state.user
        if user is None:
            limit, limit_text = MAX_ANONYMOUS_BODY_BYTES, f"{MAX_ANONYMOUS_BODY_BYTES / 1e3:g} kB."
        elif user.has_permission("curate") and _is_upload(request):
            limit = int(self._settings.max_upload_gb * 1e9)
            limit_text = f"{limit / 1e9:g} GB. Send it in parts, or raise FIRTHIAN_MAX_UPLOAD_GB."
        else:
            limit, limit_text = MAX_BODY_BYTES, f"{MAX_BODY_BYTES / 1e6:g} MB. Send it in parts."
        if size > limit:
            raise HTTPException(413, f"This request is larger than the limit of {limit_text}")

    async def _respond_with_timeout(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the request; respond with 503 if no response starts within `max_query_seconds`.

        A thread cannot be cancelled, so the handler keeps running and its response is discarded. An
        index that it builds stays cached.
        """
        timeout_seconds, has_response_started, has_timed_out = (
            self._settings.max_query_seconds,
            False,
            False,
        )

        async def send_timeout_response() -> None:
            nonlocal has_timed_out
            await asyncio.sleep(timeout_seconds)
            if has_timed_out := not has_response_started:
                message = (
                    f"This took longer than the limit of {timeout_seconds:g} seconds. Ask "
                    "for less, or "
                    "try again later if the corpus is large and has just changed."
                )
                error_response = render_error_response(Request(scope), HTTPException(503, message))
                await error_response(scope, receive, send)

        async def send_unless_timed_out(message: Message) -> None:
            nonlocal has_response_started
            has_response_started = True
            # A response that has started can no longer be replaced by a progress response.
            wait_timeout.set(None)
            if not has_timed_out:
                await send(message)

        wait_timeout.set(
            PROGRESS_TIMEOUT_SECONDS if _supports_progress_response(Request(scope)) else None
        )
        timer = asyncio.create_task(send_timeout_response())
        try:
            await self._app(scope, receive, send_unless_timed_out)
        finally:
            if has_timed_out:
                await timer
            timer.cancel()


def _supports_progress_response(request: Request) -> bool:
    """Return whether the client sent `Prefer: respond-async` (RFC 7240) or requests HTML."""
    is_page = not request.scope["path"].startswith(API_PREFIX)
    return is_async_preferred(request) or (
        is_page and "text/html" in request.headers.get("accept", "")
    )


def _is_page_limit_exceeded(request: Request) -> bool:
    """Return whether a page request's `limit` is 0 (all rows) or above MAX_PAGE_ROWS.

    Pages are built in memory, whereas API downloads are streamed.
    """
    if request.scope["path"].startswith((API_PREFIX, "//")) or "limit" not in request.query_params:
        return False
    try:
        return (
            not 0 < _LIMIT_ADAPTER.validate_python(request.query_params["limit"]) <= MAX_PAGE_ROWS
        )
    except ValidationError:
        return False


def _is_upload(request: Request) -> bool:
    """Return whether the matched route streams the request body instead of buffering it."""
    field = getattr(request.scope.get("route"), "body_field", None)
    if field is None:
        return True
    is_multipart = request.headers.get("content-type", "").startswith("multipart/")
    return is_multipart and isinstance(field.field_info, params.Form)
