"""A corpus's tags and their mapping to parts of speech."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from starlette.responses import Response

from app.core.jobs import JobInfo, list_jobs
from app.corpora.management import tags
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContextDependency,
    build_table_response,
    to_table_file,
)

api, pages = APIRouter(tags=["corpora"]), APIRouter()

TagQuery = Annotated[tags.TagQuery, Query()]


@api.get(
    "/corpora/{corpus}/tags",
    operation_id="list_tags",
    response_model=tags.TagList,
    responses=SPREADSHEET_RESPONSES,
)
def list_tags(request_context: RequestContextDependency, corpus: str, query: TagQuery) -> Response:
    """The detected tagset, and each tag with its part of speech."""
    return build_table_response(
        tags.list_tags(request_context.app_context, request_context.user, corpus, query),
        query,
        f"{corpus}-tags",
    )


@api.post("/corpora/{corpus}/tags", operation_id="import_tag_mapping", status_code=202)
def import_tag_mapping(
    request_context: RequestContextDependency, corpus: str, file: UploadFile
) -> JobInfo:
    """Add a table with the columns `tag` and `upos`. The job is a recount or a stopped import."""
    return tags.import_tag_mapping(
        request_context.app_context, request_context.user, corpus, *to_table_file(file)
    )


@api.patch("/corpora/{corpus}/tags", operation_id="update_tag_mapping", status_code=202)
def update_tag_mapping(
    request_context: RequestContextDependency, corpus: str, update: tags.TagMappingUpdate
) -> JobInfo:
    """Set or remove rows of the mapping table. The job is a recount or a stopped import."""
    return tags.update_tag_mapping(
        request_context.app_context, request_context.user, corpus, update
    )


@api.delete("/corpora/{corpus}/tags", operation_id="clear_tag_mapping", status_code=202)
def clear_tag_mapping(request_context: RequestContextDependency, corpus: str) -> JobInfo:
    """Empty the mapping table, and recount with the detected tagset alone."""
    return tags.clear_tag_mapping(request_context.app_context, request_context.user, corpus)


@pages.get("/corpora/{corpus}/tags")
def render_tags_page(
    request_context: RequestContextDependency, corpus: str, query: TagQuery
) -> Response:
    result, jobs = (
        tags.list_tags(request_context.app_context, request_context.user, corpus, query),
        list_jobs(request_context.app_context, request_context.user, corpus).items,
    )
    return request_context.render_corpus_page(
        "corpora/management/tags.html", corpus, jobs=jobs, result=result, query=query
    )
