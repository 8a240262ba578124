"""Routes for user administration."""

from fastapi import APIRouter
from starlette.responses import Response

from app.admin.accounts import credentials, user_admin
from app.admin.accounts.visibility import list_restricted_deleted_corpora
from app.core.access import ROLES, User
from app.web.request_context import RequestContext, RequestContextDependency

api, pages = APIRouter(tags=["users"]), APIRouter()


@api.get("/users", operation_id="list_users")
def list_users(request_context: RequestContextDependency) -> list[user_admin.AccountInfo]:
    return user_admin.list_users(request_context.app_context, request_context.user)


@api.post("/users", operation_id="add_user", status_code=201)
def add_user(request_context: RequestContextDependency, new: credentials.NewUser) -> User:
    return credentials.add_user(request_context.app_context, request_context.user, new)


@api.post("/invitations", operation_id="invite_user", status_code=201)
def invite_user(
    request_context: RequestContextDependency, invitee: user_admin.Invitee
) -> user_admin.Invitation:
    """Create an account and return a link for its owner to set the password. No email is sent."""
    return _make_link_absolute(
        request_context,
        user_admin.invite_user(request_context.app_context, request_context.user, invitee),
    )


@api.patch("/users/{name}", operation_id="change_user")
def change_user(
    request_context: RequestContextDependency, name: str, change: user_admin.UserChange
) -> user_admin.AccountInfo:
    return user_admin.change_user(request_context.app_context, request_context.user, name, change)


@api.post("/users/{name}/reset", operation_id="reset_password", status_code=201)
def reset_password(request_context: RequestContextDependency, name: str) -> user_admin.Invitation:
    """Revoke the user's password, sessions and tokens, and return a password reset link."""
    return _make_link_absolute(
        request_context,
        user_admin.reset_password(request_context.app_context, request_context.user, name),
    )


@pages.get("/users")
def render_users_page(request_context: RequestContextDependency) -> Response:
    users, deleted_corpora = (
        list_users(request_context),
        list_restricted_deleted_corpora(request_context.app_context, request_context.user),
    )
    return request_context.render_page(
        "admin/users.html", users=users, roles=ROLES, deleted_corpora=deleted_corpora
    )


def _make_link_absolute(
    request_context: RequestContext, invitation: user_admin.Invitation
) -> user_admin.Invitation:
    """Return a copy of `invitation` whose link starts with the server's base URL."""
    base_url = request_context.app_context.settings.url or str(request_context.request.base_url)
    return invitation.model_copy(update={"link": base_url.rstrip("/") + invitation.link})
