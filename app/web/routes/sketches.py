"""Routes for headword search, the word sketch and the views of one collocation."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.collocations import collocation_details, multiwords, phrases, sketches
from app.concordance.concordances import Concordance, build_concordance, stream_concordance
from app.corpora import headwords
from app.corpora.corpus_view import open_corpus
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContextDependency,
    build_table_response,
)
from app.web.search_redirects import redirect_to_headword, redirect_with_parameters

api, pages = APIRouter(tags=["collocations"]), APIRouter()

HeadwordQuery = Annotated[headwords.HeadwordQuery, Query()]
SketchQuery = Annotated[sketches.SketchQuery, Query()]
CollocationQuery = Annotated[collocation_details.CollocationQuery, Query()]
MultiwordQuery = Annotated[multiwords.MultiwordQuery, Query()]
MultiwordLinesQuery = Annotated[multiwords.MultiwordLinesQuery, Query()]


@api.get(
    "/corpora/{corpus}/headwords",
    operation_id="find_headwords",
    response_model=headwords.HeadwordList,
    responses=SPREADSHEET_RESPONSES,
)
def find_headwords(
    request_context: RequestContextDependency, corpus: str, query: HeadwordQuery
) -> Response:
    """Autocomplete a word, tolerating differences of case, diacritics and inflection, and typos."""
    return build_table_response(
        headwords.find_headwords(request_context.app_context, request_context.user, corpus, query),
        query,
        "headwords",
    )


@api.get(
    "/corpora/{corpus}/sketch",
    operation_id="sketch",
    response_model=sketches.WordSketch,
    responses=SPREADSHEET_RESPONSES,
)
def get_sketch(
    request_context: RequestContextDependency, corpus: str, query: SketchQuery
) -> Response:
    """Return a word's best collocates in each grammatical relation."""
    return build_table_response(
        sketches.build_sketch(request_context.app_context, request_context.user, corpus, query),
        query,
        f"{query.node}-sketch",
    )


@api.get(
    "/corpora/{corpus}/collocation",
    operation_id="describe_collocation",
    response_model=collocation_details.CollocationDetail,
    responses=SPREADSHEET_RESPONSES,
)
def describe_collocation(
    request_context: RequestContextDependency, corpus: str, query: CollocationQuery
) -> Response:
    """Return a pair's citation form, the profile of its forms, and good examples."""
    result = collocation_details.describe_collocation(
        request_context.app_context, request_context.user, corpus, query
    )
    return build_table_response(result, query, f"{query.node}-{query.collocate}-examples")


@api.get(
    "/corpora/{corpus}/multiword",
    operation_id="multiword_sketch",
    response_model=multiwords.MultiwordSketch,
    responses=SPREADSHEET_RESPONSES,
)
def get_multiword_sketch(
    request_context: RequestContextDependency, corpus: str, query: MultiwordQuery
) -> Response:
    """Return the collocates of a pair's two words, within the instances of that pair."""
    result = multiwords.build_multiword_sketch(
        request_context.app_context, request_context.user, corpus, query
    )
    return build_table_response(result, query, f"{query.node}-{query.collocate}-sketch")


@api.get(
    "/corpora/{corpus}/multiword-lines",
    operation_id="multiword_lines",
    response_model=Concordance,
    responses=SPREADSHEET_RESPONSES,
)
def get_multiword_lines(
    request_context: RequestContextDependency, corpus: str, query: MultiwordLinesQuery
) -> Response:
    """Return the concordance lines of the f instances of a row in a multiword sketch."""
    read_concordance = build_concordance if query.format == "json" else stream_concordance
    result = read_concordance(request_context.app_context, request_context.user, corpus, query)
    return build_table_response(result, query, f"{query.partner}-{query.node}-{query.collocate}")


@pages.get("/corpora/{corpus}/sketch")
def render_sketch_page(
    request_context: RequestContextDependency, corpus: str, query: SketchQuery
) -> Response:
    if redirect := redirect_to_headword(request_context, corpus, query):
        return redirect
    if " " in query.node:
        resolved_query = phrases.split_preposition(
            open_corpus(request_context.app_context, request_context.user, corpus, query), query
        )
        if resolved_query != query:
            node_parameters = resolved_query.model_dump(
                include={"node", "pos", "preposition", "node_slot"}
            )
            return redirect_with_parameters(request_context, **node_parameters)
    result = sketches.build_sketch(request_context.app_context, request_context.user, corpus, query)
    return request_context.render_corpus_page(
        "collocations/sketch.html", corpus, query=query, result=result
    )


@pages.get("/corpora/{corpus}/collocation")
def render_collocation_page(
    request_context: RequestContextDependency, corpus: str, query: CollocationQuery
) -> Response:
    result = collocation_details.describe_collocation(
        request_context.app_context, request_context.user, corpus, query
    )
    return request_context.render_corpus_page(
        "collocations/collocation.html", corpus, query=query, result=result
    )


@pages.get("/corpora/{corpus}/multiword")
def render_multiword_page(
    request_context: RequestContextDependency, corpus: str, query: MultiwordQuery
) -> Response:
    result = multiwords.build_multiword_sketch(
        request_context.app_context, request_context.user, corpus, query
    )
    return request_context.render_corpus_page(
        "collocations/multiword.html", corpus, query=query, result=result
    )


@pages.get("/corpora/{corpus}/multiword-lines")
def render_multiword_lines_page(
    request_context: RequestContextDependency, corpus: str, query: MultiwordLinesQuery
) -> Response:
    result = build_concordance(request_context.app_context, request_context.user, corpus, query)
    return request_context.render_corpus_page(
        "collocations/multiword_lines.html", corpus, query=query, result=result
    )
