"""Routes for ranked collocates and score explanations."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.collocations import collocates
from app.core.results import Natural, Text
from app.corpora import headwords
from app.corpora.corpus_view import open_corpus
from app.counting import measures
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContextDependency,
    build_table_response,
)
from app.web.search_redirects import redirect_to_pair, redirect_with_parameters

api, pages = APIRouter(tags=["collocations"]), APIRouter()


class CollocatePageForm(collocates.CollocateQuery):
    """The page's form, which sends a window as `context=window` with `left` and `right` spans."""

    left: Natural = 5
    right: Natural = 5
    tidy: bool = True


class ScoreForm(measures.SignatureRequest):
    node: Text = "node"
    collocate: Text = "collocate"


@api.get(
    "/corpora/{corpus}/collocates",
    operation_id="find_collocates",
    response_model=collocates.CollocateList,
    responses=SPREADSHEET_RESPONSES,
)
def find_collocates(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[collocates.CollocateQuery, Query()],
) -> Response:
    """Rank a word's collocates. Without `pos` the node matches every part of speech."""
    result = collocates.find_collocates(
        request_context.app_context, request_context.user, corpus, query
    )
    return build_table_response(result, query, f"{query.node}-collocates")


@api.get("/measures", operation_id="list_measures")
def list_measures() -> measures.MeasureList:
    return measures.list_measures()


@api.get("/measures/{measure}", operation_id="explain")
def explain_score(
    measure: str, given: Annotated[measures.SignatureRequest, Query()]
) -> measures.ScoreExplanation:
    """Return the contingency table of a signature, and its score."""
    return measures.explain_score(measure, given)


@pages.get("/corpora/{corpus}/collocates")
def render_collocates_page(
    request_context: RequestContextDependency,
    corpus: str,
    form: Annotated[CollocatePageForm, Query()],
) -> Response:
    changes: dict[str, object] = {"left": None, "right": None, "tidy": str(form.tidy).lower()}
    if form.context == "window":
        changes["context"] = f"L{form.left}R{form.right}"
    if form.context not in (None, "syntactic"):
        changes |= dict.fromkeys(["relation", "node_slot", "preposition"])
    request_context.override_parameters(**changes)
    query = collocates.CollocateQuery.from_optional(**form.model_dump() | changes)
    corpus_view = open_corpus(request_context.app_context, request_context.user, corpus, query)
    if not (query.pos or query.typed):
        layer = query.layer or corpus_view.info.defaults.layer
        headword = headwords.resolve_headword(
            request_context.app_context, request_context.user, corpus, query, layer
        )
        if headword and headword.word != query.node:
            return redirect_with_parameters(request_context, node=headword.word, typed=query.node)
        if not headword and (redirect := redirect_to_pair(request_context, corpus, query)):
            return redirect
    return request_context.render_corpus_page(
        "collocations/collocates.html",
        corpus,
        query=query,
        result=collocates.find_collocates(
            request_context.app_context, request_context.user, corpus, query
        ),
        relations=corpus_view.relations,
        readings=headwords.list_readings(corpus_view, query),
    )


@pages.get("/measures/{measure}")
def render_score_page(
    request_context: RequestContextDependency, measure: str, form: Annotated[ScoreForm, Query()]
) -> Response:
    return request_context.render_page(
        "collocations/score.html", form=form, result=measures.explain_score(measure, form)
    )
