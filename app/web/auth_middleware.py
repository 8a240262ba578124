"""Authenticates each request and checks its origin before its body is read."""

import hmac
import logging
import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from app.admin.accounts.visibility import create_anonymous_user
from app.core.access import SCRAPER, User
from app.core.app_context import AppContext
from app.core.job_leases import to_transient_error
from app.core.secrets import authenticate_secret
from app.core.urls import API_PREFIX
from app.runtime.errors import (
    FirthianError,
    ForbiddenError,
    InvalidInputError,
    UnauthenticatedError,
)
from app.web.error_handlers import render_error_response
from app.web.request_context import SESSION_COOKIE

UNAUTHENTICATED_PATHS = re.compile(r"/(healthz|openapi\.json|docs|sign-in|links/[^/]+|static/.+)")
"""The only paths that are served without a user."""

PUBLIC_VIEWS = (
    "headwords",
    "sketch",
    "collocates",
    "collocation",
    "multiword",
    "multiword-lines",
    "thesaurus",
    "difference",
    "graph",
    "metadata",
    "subcorpora",
    "context",
    "evidence",
    "concordance",
    "concordance/frequencies",
    "concordance/distribution",
    "concordance/collocates",
    "lines",
    "lines/frequencies",
    "lines/distribution",
    "words",
    "ngrams",
    "keywords",
    "key-collocations",
)
"""The views of a public corpus that anonymous users may read. Any other view is denied."""

_PUBLIC_CORPUS_PATTERN = rf"/(?P<corpus>[^/]+)(/({'|'.join(PUBLIC_VIEWS)}))?"
_PUBLIC_PATHS = re.compile(
    rf"/|({API_PREFIX})?(/corpora({_PUBLIC_CORPUS_PATTERN})?|/measures(/[^/]+)?)"
)
_SAFE_METHODS = ("GET", "HEAD")

# Score bars and Plotly set style attributes, and Plotly adds two style elements: an empty one that
# it fills later, and one for maps. None of these can run a script or reach another site.
_PLOTLY_STYLE_HASHES = (
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=' "
    "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='"
)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' "
    f"{_PLOTLY_STYLE_HASHES}; "
    "style-src-attr 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

log = logging.getLogger(__name__)


class AuthMiddleware:
    """Sets `request.state.user`, adds security headers and renders uncaught exceptions."""

    def __init__(self, app: ASGIApp, app_context: AppContext) -> None:
        self._app, self._app_context = app, app_context
        self._public_url = (app_context.settings.url or "").rstrip("/").lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if self._public_url.startswith("https:"):
            # Cookies are then marked Secure, even if the proxy does not say how it was reached.
            scope["scheme"] = "https"
        request, has_response_started = Request(scope), False
        request.state.app_context, request.state.user = self._app_context, None

        async def send_with_security_headers(message: Message) -> None:
            nonlocal has_response_started
            if message["type"] == "http.response.start":
                has_response_started = True
                _add_security_headers(MutableHeaders(scope=message), scope)
            await send(message)

        try:
            self._check_origin(request)
            if not UNAUTHENTICATED_PATHS.fullmatch(scope["path"]):
                request.state.user = await run_in_threadpool(self._authenticate_request, request)
                bind_contextvars(user=request.state.user.name)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise InvalidInputError("The URL contains a NUL character.")
            await self._app(scope, receive, send_with_security_headers)
        except Exception as error:
            if not has_response_started:
                await render_error_response(request, error)(
                    scope, receive, send_with_security_headers
                )
            if transient_error := to_transient_error(error):
                log.error(f"A request could not be answered: {transient_error}")
            elif not isinstance(error, FirthianError):
                raise

    def _authenticate_request(self, request: Request) -> User:
        """Return the bearer token or session cookie user, or a public corpus's anonymous user.

        Raises the error for status 401 if there is none.
        """
        app_context, path = self._app_context, request.scope["path"]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        user = None
        if scheme.lower() == "bearer":
            if path == "/metrics" and self._is_metrics_token(token.strip()):
                return SCRAPER
            user = authenticate_secret(app_context, "token", token.strip())
        else:
            if cookie := request.cookies.get(SESSION_COOKIE):
                user = authenticate_secret(app_context, "session", cookie)
            if (
                not user
                and request.method in _SAFE_METHODS
                and (public_match := _PUBLIC_PATHS.fullmatch(path))
            ):
                ip_address = request.client.host if request.client else ""
                user = create_anonymous_user(app_context, public_match["corpus"], ip_address)
            if not user and (cookie or "referer" in request.headers):
                raise UnauthenticatedError(
                    "You are not signed in, or your session has ended. Sign in."
                )
        if user is None:
            raise UnauthenticatedError(
                "Sign in, or send a valid API token as `Authorization: Bearer TOKEN`."
            )
        return user

    def _is_metrics_token(self, token: str) -> bool:
        expected_token = self._app_context.settings.metrics_token
        return bool(expected_token and hmac.compare_digest(token.encode(), expected_token.encode()))

    def _check_origin(self, request: Request) -> None:
        """Reject a cross-site request with an unsafe method (CSRF protection).

        A request without Sec-Fetch-Site and Origin passes: it is not from a browser, so it has no
        ambient cookie.
        """
        if request.method in _SAFE_METHODS:
            return
        if fetch_site := request.headers.get("sec-fetch-site"):
            is_same_origin = fetch_site in ("same-origin", "none")
        elif origin := request.headers.get("origin"):
            is_same_origin = origin == self._public_url or origin.partition("://")[
                2
            ] == request.headers.get("host")
        else:
            is_same_origin = True
        if not is_same_origin:
            raise ForbiddenError("This request came from another site, and was not carried out.")


def _add_security_headers(headers: MutableHeaders, scope: Scope) -> None:
    headers["content-security-policy"] = _CONTENT_SECURITY_POLICY
    headers["x-content-type-options"] = "nosniff"
    headers["referrer-policy"] = "same-origin"
    if scope["scheme"] == "https":
        headers["strict-transport-security"] = "max-age=31536000"
    is_static = scope["path"].startswith("/static/")
    headers.setdefault("cache-control", "no-cache" if is_static else "no-store")
