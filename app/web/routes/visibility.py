"""Routes for the visibility of corpora and gold standards."""

from fastapi import APIRouter
from starlette.responses import Response

from app.admin.accounts.visibility import (
    AccessChange,
    AccessInfo,
    change_access,
    describe_access,
    list_restricted_deleted_corpora,
)
from app.web.request_context import RequestContextDependency

api, pages = APIRouter(tags=["access"]), APIRouter()


@api.get("/deleted-corpora", operation_id="list_deleted_corpora")
def list_deleted_corpora(request_context: RequestContextDependency) -> list[str]:
    """List deleted corpora that still restrict derived work. Each keeps its `access` resource."""
    return list_restricted_deleted_corpora(request_context.app_context, request_context.user)


@api.get("/corpora/{corpus}/access", operation_id="corpus_access")
def get_corpus_access(request_context: RequestContextDependency, corpus: str) -> AccessInfo:
    return describe_access(request_context.app_context, request_context.user, "corpus", corpus)


@api.put("/corpora/{corpus}/access", operation_id="change_corpus_access")
def change_corpus_access(
    request_context: RequestContextDependency, corpus: str, change: AccessChange
) -> AccessInfo:
    return change_access(
        request_context.app_context, request_context.user, "corpus", corpus, change
    )


@pages.get("/corpora/{corpus}/access")
def render_corpus_access_page(request_context: RequestContextDependency, corpus: str) -> Response:
    return request_context.render_page(
        "admin/access.html", section="corpora", access=get_corpus_access(request_context, corpus)
    )


@api.get("/gold/{gold}/access", operation_id="gold_access")
def get_gold_access(request_context: RequestContextDependency, gold: str) -> AccessInfo:
    return describe_access(request_context.app_context, request_context.user, "gold", gold)


@api.put("/gold/{gold}/access", operation_id="change_gold_access")
def change_gold_access(
    request_context: RequestContextDependency, gold: str, change: AccessChange
) -> AccessInfo:
    return change_access(request_context.app_context, request_context.user, "gold", gold, change)


@pages.get("/gold/{gold}/access")
def render_gold_access_page(request_context: RequestContextDependency, gold: str) -> Response:
    return request_context.render_page(
        "admin/access.html", section="gold", access=get_gold_access(request_context, gold)
    )
