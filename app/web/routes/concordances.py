"""Routes for concordances of a query or a candidate, with their frequencies and distribution."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from starlette.responses import Response, StreamingResponse

from app.concordance import collocates, concordances, context, distribution, frequencies
from app.concordance.hits import HitQuery, QueryText
from app.core.results import Natural, RequestModel
from app.corpora.corpus_view import CorpusQuery, open_corpus
from app.runtime.errors import InvalidInputError
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContext,
    RequestContextDependency,
    build_table_response,
)

api, pages = APIRouter(tags=["concordances"]), APIRouter()

CONCORDANCE_PATH, LINES_PATH = "/corpora/{corpus}/concordance", "/corpora/{corpus}/lines"
LINES_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model": concordances.Concordance,
    "responses": SPREADSHEET_RESPONSES,
}
FREQUENCIES_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model": frequencies.FrequencyBreakdown,
    "responses": SPREADSHEET_RESPONSES,
}
DISTRIBUTION_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model": distribution.HitDistribution,
    "responses": SPREADSHEET_RESPONSES,
}

HitFrequencyParameters = Annotated[frequencies.SearchBreakdownQuery, Query()]
CandidateFrequencyParameters = Annotated[frequencies.CandidateBreakdownQuery, Query()]
HitDistributionParameters = Annotated[distribution.SearchDistributionQuery, Query()]
CandidateDistributionParameters = Annotated[distribution.CandidateDistributionQuery, Query()]
ContextQuery = Annotated[context.ContextQuery, Query()]


class ConcordanceLayout(RequestModel):
    layout: Literal["kwic", "sentences"] = "kwic"


class ConcordanceForm(concordances.ConcordanceQuery, ConcordanceLayout):
    query: QueryText = ""


class LinesForm(concordances.LinesQuery, ConcordanceLayout):
    pass


class HitCollocateForm(collocates.HitCollocateQuery):
    """The page's form, which sends a window as `context=window` with `left` and `right` spans."""

    left: Natural = 5
    right: Natural = 5


def _build_lines_response(
    request_context: RequestContext, corpus: str, query: concordances.HitPageQuery, file_stem: str
) -> Response:
    """Return the concordance as a spreadsheet or JSON. JSON longer than one batch is streamed."""
    result = concordances.stream_concordance(
        request_context.app_context, request_context.user, corpus, query
    )
    if query.format != "json":
        return build_table_response(result, query, file_stem)
    if 0 < query.limit <= concordances.LINE_BATCH_SIZE:
        return Response(b"".join(result.iter_json_chunks()), media_type="application/json")
    return StreamingResponse(result.iter_json_chunks(), media_type="application/json")


@api.get(CONCORDANCE_PATH, operation_id="concordance", **LINES_ROUTE_OPTIONS)
def get_concordance(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[concordances.ConcordanceQuery, Query()],
) -> Response:
    """Return a query's concordance lines. With `limit=0` every line is streamed."""
    return _build_lines_response(request_context, corpus, query, "concordance")


@api.get(LINES_PATH, operation_id="candidate_lines", **LINES_ROUTE_OPTIONS)
def get_candidate_lines(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[concordances.LinesQuery, Query()],
) -> Response:
    """Return the concordance lines of a candidate's f instances."""
    return _build_lines_response(request_context, corpus, query, f"{query.node}-{query.collocate}")


@api.get(
    f"{CONCORDANCE_PATH}/frequencies", operation_id="hit_frequencies", **FREQUENCIES_ROUTE_OPTIONS
)
def get_hit_frequencies(
    request_context: RequestContextDependency, corpus: str, query: HitFrequencyParameters
) -> Response:
    """Count a query's hits by their words, neighbouring words or document metadata."""
    return build_table_response(
        frequencies.compute_frequency_breakdown(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "frequencies",
    )


@api.get(
    f"{LINES_PATH}/frequencies", operation_id="candidate_frequencies", **FREQUENCIES_ROUTE_OPTIONS
)
def get_candidate_frequencies(
    request_context: RequestContextDependency, corpus: str, query: CandidateFrequencyParameters
) -> Response:
    return build_table_response(
        frequencies.compute_frequency_breakdown(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "frequencies",
    )


@api.get(
    f"{CONCORDANCE_PATH}/distribution",
    operation_id="hit_distribution",
    **DISTRIBUTION_ROUTE_OPTIONS,
)
def get_hit_distribution(
    request_context: RequestContextDependency, corpus: str, query: HitDistributionParameters
) -> Response:
    """Count a query's hits by corpus position, by document and over time."""
    return build_table_response(
        distribution.compute_distribution(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "distribution",
    )


@api.get(
    f"{LINES_PATH}/distribution",
    operation_id="candidate_distribution",
    **DISTRIBUTION_ROUTE_OPTIONS,
)
def get_candidate_distribution(
    request_context: RequestContextDependency, corpus: str, query: CandidateDistributionParameters
) -> Response:
    return build_table_response(
        distribution.compute_distribution(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "distribution",
    )


@api.get(
    f"{CONCORDANCE_PATH}/collocates",
    operation_id="hit_collocates",
    response_model=collocates.HitCollocates,
    responses=SPREADSHEET_RESPONSES,
)
def get_hit_collocates(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[collocates.HitCollocateQuery, Query()],
) -> Response:
    """Rank the collocates of a query's hits. A hit may span several words."""
    return build_table_response(
        collocates.find_hit_collocates(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "collocates",
    )


@api.get("/corpora/{corpus}/context", operation_id="wider_context")
def get_line_context(
    request_context: RequestContextDependency, corpus: str, query: ContextQuery
) -> context.LineContext:
    """Return the sentences around a line's position, and the line's tokens with their heads."""
    return context.read_line_context(
        request_context.app_context, request_context.user, corpus, query
    )


def _render_concordance_template(
    request_context: RequestContext,
    template: str,
    corpus: str,
    query: HitQuery,
    result: object,
    **values: Any,
) -> Response:
    """Render `concordance/<template>.html` with `result` and the corpus's metadata fields."""
    metadata = open_corpus(
        request_context.app_context, request_context.user, corpus, CorpusQuery()
    ).metadata
    values |= {"fields": list(metadata.fields), "date_fields": metadata.date_fields}
    return request_context.render_corpus_page(
        f"concordance/{template}.html", corpus, query=query, result=result, **values
    )


def _render_concordance_lines(
    request_context: RequestContext, corpus: str, form: ConcordanceForm | LinesForm
) -> Response:
    if not 0 < form.limit <= concordances.LINE_BATCH_SIZE:
        raise InvalidInputError(
            f"A page shows from 1 to {concordances.LINE_BATCH_SIZE:,} lines. For more, "
            "download them."
        )
    return _render_concordance_template(
        request_context,
        "lines",
        corpus,
        form,
        concordances.build_concordance(
            request_context.app_context, request_context.user, corpus, form
        ),
    )


@pages.get(CONCORDANCE_PATH)
def render_concordance_page(
    request_context: RequestContextDependency,
    corpus: str,
    form: Annotated[ConcordanceForm, Query()],
) -> Response:
    try:
        if form.query:
            return _render_concordance_lines(request_context, corpus, form)
    except InvalidInputError as error:
        if request_context.is_partial:
            raise
        # Render the form with the invalid query, so that the user can correct it.
        return request_context.render_corpus_page(
            "concordance/start.html", corpus, status=422, query=form, query_error=error
        )
    return request_context.render_corpus_page(
        "concordance/start.html", corpus, query=form, query_error=None
    )


@pages.get(LINES_PATH)
def render_candidate_lines_page(
    request_context: RequestContextDependency, corpus: str, form: Annotated[LinesForm, Query()]
) -> Response:
    return _render_concordance_lines(request_context, corpus, form)


@pages.get(f"{CONCORDANCE_PATH}/frequencies")
def render_hit_frequencies_page(
    request_context: RequestContextDependency, corpus: str, query: HitFrequencyParameters
) -> Response:
    return _render_concordance_template(
        request_context,
        "frequencies",
        corpus,
        query,
        frequencies.compute_frequency_breakdown(
            request_context.app_context, request_context.user, corpus, query
        ),
    )


@pages.get(f"{LINES_PATH}/frequencies")
def render_candidate_frequencies_page(
    request_context: RequestContextDependency, corpus: str, query: CandidateFrequencyParameters
) -> Response:
    return _render_concordance_template(
        request_context,
        "frequencies",
        corpus,
        query,
        frequencies.compute_frequency_breakdown(
            request_context.app_context, request_context.user, corpus, query
        ),
    )


@pages.get(f"{CONCORDANCE_PATH}/distribution")
def render_hit_distribution_page(
    request_context: RequestContextDependency, corpus: str, query: HitDistributionParameters
) -> Response:
    return _render_concordance_template(
        request_context,
        "distribution",
        corpus,
        query,
        distribution.compute_distribution(
            request_context.app_context, request_context.user, corpus, query
        ),
    )


@pages.get(f"{LINES_PATH}/distribution")
def render_candidate_distribution_page(
    request_context: RequestContextDependency, corpus: str, query: CandidateDistributionParameters
) -> Response:
    return _render_concordance_template(
        request_context,
        "distribution",
        corpus,
        query,
        distribution.compute_distribution(
            request_context.app_context, request_context.user, corpus, query
        ),
    )


@pages.get(f"{CONCORDANCE_PATH}/collocates")
def render_hit_collocates_page(
    request_context: RequestContextDependency,
    corpus: str,
    form: Annotated[HitCollocateForm, Query()],
) -> Response:
    span = f"L{form.left}R{form.right}" if form.context == "window" else form.context
    request_context.override_parameters(left=None, right=None, context=span)
    query = form.model_copy(update={"context": span})
    return _render_concordance_template(
        request_context,
        "collocates",
        corpus,
        query,
        collocates.find_hit_collocates(
            request_context.app_context, request_context.user, corpus, query
        ),
    )


@pages.get("/corpora/{corpus}/context")
def render_line_context_page(
    request_context: RequestContextDependency, corpus: str, query: ContextQuery
) -> Response:
    result = context.read_line_context(
        request_context.app_context, request_context.user, corpus, query
    )
    return request_context.render_corpus_page(
        "concordance/context.html", corpus, query=query, result=result
    )
