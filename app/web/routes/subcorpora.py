"""Routes for subcorpora and the metadata that defines them."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.core import results
from app.corpora import subcorpora
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContextDependency,
    build_table_response,
)

api, pages = APIRouter(tags=["subcorpora"]), APIRouter()

MetadataQuery = Annotated[subcorpora.MetadataQuery, Query()]


@api.get(
    "/corpora/{corpus}/metadata",
    operation_id="describe_metadata",
    response_model=subcorpora.TextTypes,
    responses=SPREADSHEET_RESPONSES,
)
def describe_metadata(
    request_context: RequestContextDependency, corpus: str, query: MetadataQuery
) -> Response:
    """Return the size of a corpus or subcorpus, in total and per value of each metadata field."""
    return build_table_response(
        subcorpora.describe_metadata(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "metadata",
    )


@api.get(
    "/corpora/{corpus}/subcorpora",
    operation_id="list_subcorpora",
    response_model=subcorpora.SubcorpusList,
    responses=SPREADSHEET_RESPONSES,
)
def list_subcorpora(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[results.QueryModel, Query()],
) -> Response:
    return build_table_response(
        subcorpora.list_subcorpora(request_context.app_context, request_context.user, corpus),
        query,
        "subcorpora",
    )


@api.post("/corpora/{corpus}/subcorpora", operation_id="save_subcorpus", status_code=201)
def save_subcorpus(
    request_context: RequestContextDependency, corpus: str, new: subcorpora.NewSubcorpus
) -> subcorpora.SubcorpusInfo:
    return subcorpora.save_subcorpus(request_context.app_context, request_context.user, corpus, new)


@api.delete("/corpora/{corpus}/subcorpora/{name}", operation_id="delete_subcorpus", status_code=204)
def delete_subcorpus(request_context: RequestContextDependency, corpus: str, name: str) -> None:
    subcorpora.delete_subcorpus(request_context.app_context, request_context.user, corpus, name)


@pages.get("/corpora/{corpus}/subcorpora")
def render_subcorpora_page(
    request_context: RequestContextDependency, corpus: str, subcorpus: str = ""
) -> Response:
    saved_subcorpora = subcorpora.list_subcorpora(
        request_context.app_context, request_context.user, corpus
    ).items
    return request_context.render_corpus_page(
        "corpora/subcorpora.html",
        corpus,
        saved_subcorpora=saved_subcorpora,
        definition=next(
            (
                saved_subcorpus.definition
                for saved_subcorpus in saved_subcorpora
                if saved_subcorpus.name == subcorpus
            ),
            subcorpus,
        ),
        text_types=subcorpora.describe_metadata(
            request_context.app_context, request_context.user, corpus, subcorpora.MetadataQuery()
        ),
    )
