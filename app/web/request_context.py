"""The per-request context that routes receive, and helpers that build their responses."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Path, Request, UploadFile
from starlette.concurrency import iterate_in_threadpool
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import QueryModel, TabularResult
from app.core.spreadsheets import WRITERS
from app.core.urls import build_api_url, build_url
from app.corpora.catalog import describe_corpus
from app.gold.table_parsing import TableFile
from app.web.templating import templates

SESSION_COOKIE = "firthian_session"
SPREADSHEET_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type, _ in WRITERS.values()}}
}
"""The OpenAPI `responses` of a route that returns `build_table_response`."""

PathId = Annotated[int, Path(ge=0, lt=2**31)]


class RequestContext:
    """A request with its user and application context."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.app_context: AppContext = request.state.app_context
        self.user: User = request.state.user
        """None on the paths that need no authentication."""
        query_params = request.query_params
        self.parameters = {
            name: list(filter(None, query_params.getlist(name))) for name in query_params
        }
        """The non-empty query parameters, with the changes from `override_parameters`."""

    @property
    def is_partial(self) -> bool:
        """Whether htmx sent the request and will swap the response into the current page."""
        return "hx-request" in self.request.headers

    def render_page(self, template: str, status: int = 200, **values: Any) -> Response:
        """Render `template` with `values`, the user and this context as an HTML response."""
        html = templates.get_template(template).render(
            request_context=self, user=self.user, **values
        )
        # Update the browser's URL when htmx swaps the view, so that it can be shared.
        is_view_swap = status == 200 and self.request.headers.get("hx-target") == "div#view"
        should_replace_url = is_view_swap and self.request.method == "GET"
        return HTMLResponse(
            html,
            status,
            {"hx-replace-url": self.build_current_url()} if should_replace_url else None,
        )

    def render_corpus_page(self, template: str, corpus_name: str, **values: Any) -> Response:
        """Render `template` with the description of the corpus `corpus_name` as `corpus`."""
        return self.render_page(
            template, corpus=describe_corpus(self.app_context, self.user, corpus_name), **values
        )

    def redirect_to(self, url: str) -> Response:
        """Return a redirect to `url`: HX-Redirect for an htmx request, else status 303."""
        if self.is_partial:
            return Response(headers={"hx-redirect": url})
        return RedirectResponse(url, 303)

    def build_current_url(self, **changes: Any) -> str:
        """Return the current URL with `changes` applied to its query. None removes a parameter."""
        return build_url(*self._path_segments, **self.parameters | changes)

    def override_parameters(self, **changes: Any) -> None:
        """Replace query parameters in the URLs built later, to normalize a form's own fields."""
        self.parameters |= changes

    def build_api_url(self, **changes: Any) -> str:
        """Return the REST API URL that corresponds to `build_current_url(**changes)`."""
        return build_api_url(*self._path_segments, **self.parameters | changes)

    @property
    def _path_segments(self) -> list[str]:
        path: str = self.request.scope["path"]
        return path.split("/")[1:]


async def _create_request_context(request: Request) -> RequestContext:
    return RequestContext(request)


RequestContextDependency = Annotated[RequestContext, Depends(_create_request_context)]


class SpreadsheetResponse(StreamingResponse):
    """Streams a result as a file whose rows carry the URL of the GET request that produced it."""

    def __init__(self, result: TabularResult, file_format: str, file_stem: str) -> None:
        media_type, self._write = WRITERS[file_format]
        super().__init__(
            (), 200, build_attachment_headers(f"{file_stem}.{file_format}"), media_type
        )
        self._result = result

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_context = RequestContext(Request(scope))
        origin = request_context.app_context.settings.url or str(request_context.request.base_url)
        url = (
            origin.rstrip("/") + request_context.build_current_url()
            if scope["method"] == "GET"
            else None
        )
        self.body_iterator = iterate_in_threadpool(self._write(self._result, url))
        await super().__call__(scope, receive, send)


def build_table_response(result: TabularResult, query: QueryModel, file_stem: str) -> Response:
    """Return `result` as JSON, or as a spreadsheet named `file_stem`, by `query.format`."""
    if query.format in WRITERS:
        return SpreadsheetResponse(result, query.format, file_stem)
    return Response(result.model_dump_json(), media_type="application/json")


def build_attachment_headers(filename: str) -> dict[str, str]:
    """Return the Content-Disposition header that saves a response as `filename`."""
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


def to_table_file(upload: UploadFile) -> TableFile:
    return TableFile(upload.filename or "the file", upload.file)
