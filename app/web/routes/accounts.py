"""Routes for signing in, and for a user's own password, sessions and API tokens."""

import re
from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from app.admin.accounts import credentials as accounts
from app.admin.accounts import one_time_links
from app.core.access import User
from app.core.secrets import LIFETIMES
from app.web.request_context import SESSION_COOKIE, PathId, RequestContext, RequestContextDependency

api, pages = APIRouter(tags=["account"]), APIRouter()

CredentialsForm = Annotated[accounts.Credentials, Form()]

# Order matters: a User-Agent header may also contain the markers that follow its own.
_BROWSER_BY_USER_AGENT_MARKER = {
    "Firefox/": "Firefox",
    "Edg/": "Edge",
    "Chrome/": "Chrome",
    "Safari/": "Safari",
}


@api.get("/me", operation_id="who_am_i")
def get_current_user(request_context: RequestContextDependency) -> User:
    return request_context.user


@api.put("/me/password", operation_id="change_password", status_code=204)
def change_password(
    request_context: RequestContextDependency, change: accounts.PasswordChange
) -> None:
    """Change your password and end your other sessions. API tokens stay valid."""
    accounts.change_password(
        request_context.app_context, request_context.user, change, _describe_client(request_context)
    )


@api.get("/tokens", operation_id="list_tokens")
def list_tokens(request_context: RequestContextDependency) -> list[accounts.SecretInfo]:
    return accounts.list_secrets(request_context.app_context, request_context.user, "token")


@api.post("/tokens", operation_id="issue_token", status_code=201)
def issue_token(
    request_context: RequestContextDependency, new: accounts.NewToken
) -> accounts.IssuedToken:
    return accounts.issue_token(request_context.app_context, request_context.user, new)


@api.delete("/tokens/{token}", operation_id="revoke_token", status_code=204)
def revoke_token(request_context: RequestContextDependency, token: PathId) -> None:
    accounts.revoke_secret(request_context.app_context, request_context.user, "token", token)


@api.get("/sessions", operation_id="list_sessions")
def list_sessions(request_context: RequestContextDependency) -> list[accounts.SecretInfo]:
    """List your browser sessions."""
    return accounts.list_secrets(request_context.app_context, request_context.user, "session")


@api.delete("/sessions/{session}", operation_id="revoke_session", status_code=204)
def revoke_session(request_context: RequestContextDependency, session: PathId) -> None:
    accounts.revoke_secret(request_context.app_context, request_context.user, "session", session)


@pages.get("/sign-in")
def render_sign_in_page(request_context: RequestContextDependency) -> Response:
    return request_context.render_page("admin/sign_in.html")


@pages.post("/sign-in")
def sign_in(request_context: RequestContextDependency, credentials: CredentialsForm) -> Response:
    return _redirect_with_session(
        request_context,
        accounts.sign_in_user(
            request_context.app_context, credentials, _describe_client(request_context)
        ),
    )


@pages.get("/links/{secret}")
def open_one_time_link(request_context: RequestContextDependency, secret: str) -> Response:
    """Sign in with a one-time link, or render its form for choosing a password."""
    session_or_invitee = one_time_links.open_link(
        request_context.app_context, secret, _describe_client(request_context)
    )
    if isinstance(session_or_invitee, str):
        return _redirect_with_session(request_context, session_or_invitee)
    return request_context.render_page(
        "admin/welcome.html",
        name=session_or_invitee.name,
        min_password_length=accounts.MIN_PASSWORD_LENGTH,
    )


@pages.post("/links/{secret}")
def submit_one_time_link(
    request_context: RequestContextDependency, secret: str, chosen: CredentialsForm
) -> Response:
    """Submit the credentials for a one-time link, and start a session."""
    return _redirect_with_session(
        request_context,
        one_time_links.accept_password_link(
            request_context.app_context, secret, chosen, _describe_client(request_context)
        ),
    )


@pages.post("/sign-out")
def sign_out(request_context: RequestContextDependency) -> Response:
    accounts.revoke_secret(
        request_context.app_context, request_context.user, "session", request_context.user.secret_id
    )
    response = request_context.redirect_to("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response


@pages.get("/account")
def render_account_page(request_context: RequestContextDependency) -> Response:
    return request_context.render_page(
        "admin/account.html",
        tokens=list_tokens(request_context),
        sessions=list_sessions(request_context),
        min_password_length=accounts.MIN_PASSWORD_LENGTH,
    )


def _describe_client(request_context: RequestContext) -> accounts.ClientInfo:
    """Return the request's IP address and browser name."""
    user_agent, peer = (
        request_context.request.headers.get("user-agent", ""),
        request_context.request.client,
    )
    browser = next(
        (name for marker, name in _BROWSER_BY_USER_AGENT_MARKER.items() if marker in user_agent), ""
    )
    return accounts.ClientInfo(peer.host[:100] if peer else "", browser)


def _redirect_with_session(request_context: RequestContext, session_secret: str) -> Response:
    """Set the session cookie, and redirect to the `next` parameter if a local path, else to /."""
    next_url = request_context.request.query_params.get("next", "/")
    response = request_context.redirect_to(
        next_url if re.fullmatch(r"/\w[!-~]*", next_url, re.ASCII) else "/"
    )
    response.set_cookie(
        SESSION_COOKIE,
        session_secret,
        max_age=int(LIFETIMES["session"].total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request_context.request.url.scheme == "https",
    )
    return response
