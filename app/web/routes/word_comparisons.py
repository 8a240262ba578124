"""Routes for the sketch difference, the thesaurus and the collocation graph."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from starlette.responses import Response

from app.collocations import differences, graphs, thesaurus
from app.core.results import Text
from app.corpora import headwords
from app.corpora.catalog import list_corpora
from app.corpora.corpus_view import NodeQuery, open_corpus
from app.corpora.subcorpora import list_subcorpora
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContextDependency,
    build_table_response,
)
from app.web.search_redirects import redirect_to_headword, redirect_with_parameters

api, pages = APIRouter(tags=["collocations"]), APIRouter()

MAX_TRAIL_LENGTH = 8

DifferenceQuery = Annotated[differences.DifferenceQuery, Query()]
ThesaurusQuery = Annotated[thesaurus.ThesaurusQuery, Query()]


class GraphForm(graphs.GraphQuery):
    trail: list[Text] = Field([], max_length=MAX_TRAIL_LENGTH)
    """The breadcrumb trail of previously viewed nodes, each as `word/POS`."""


@api.get(
    "/corpora/{corpus}/difference",
    operation_id="sketch_difference",
    response_model=differences.SketchDifference,
    responses=SPREADSHEET_RESPONSES,
)
def get_sketch_difference(
    request_context: RequestContextDependency, corpus: str, query: DifferenceQuery
) -> Response:
    """Compare two words, or one word in two corpora or subcorpora."""
    result = differences.build_sketch_difference(
        request_context.app_context, request_context.user, corpus, query
    )
    return build_table_response(result, query, f"{query.node}-difference")


@api.get(
    "/corpora/{corpus}/thesaurus",
    operation_id="find_similar",
    response_model=thesaurus.SimilarWords,
    responses=SPREADSHEET_RESPONSES,
)
def get_similar_words(
    request_context: RequestContextDependency, corpus: str, query: ThesaurusQuery
) -> Response:
    """List the words that are typical of the same contexts as the node, most similar first."""
    return build_table_response(
        thesaurus.find_similar_words(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        f"{query.node}-thesaurus",
    )


@api.get(
    "/corpora/{corpus}/graph",
    operation_id="collocation_graph",
    response_model=graphs.CollocationGraph,
    responses=SPREADSHEET_RESPONSES,
)
def get_collocation_graph(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[graphs.GraphQuery, Query()],
) -> Response:
    """Return a graph of the node's strongest collocates and their collocates."""
    return build_table_response(
        graphs.build_collocation_graph(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        f"{query.node}-graph",
    )


@pages.get("/corpora/{corpus}/difference")
def render_difference_page(
    request_context: RequestContextDependency, corpus: str, query: DifferenceQuery
) -> Response:
    if redirect := redirect_to_headword(request_context, corpus, query):
        return redirect
    corpus_view = open_corpus(request_context.app_context, request_context.user, corpus, query)
    other_corpus_view = differences.open_second_side(corpus_view, query)
    if query.other and not query.other_pos:
        other_query = NodeQuery.from_optional(
            node=query.other, pos=query.pos, subcorpus=other_corpus_view.subcorpus
        )
        if other_headword := headwords.resolve_headword(
            request_context.app_context,
            request_context.user,
            other_corpus_view.info.name,
            other_query,
            "lemma_pos",
        ):
            return redirect_with_parameters(
                request_context, other=other_headword.word, other_pos=other_headword.pos
            )
    result = similar_words = None
    if differences.has_two_sides(corpus, query):
        result = differences.build_sketch_difference(
            request_context.app_context, request_context.user, corpus, query
        )
    else:
        node_fields = query.model_dump(include=set(NodeQuery.model_fields))
        similar_words = thesaurus.find_similar_words(
            request_context.app_context,
            request_context.user,
            corpus,
            thesaurus.ThesaurusQuery(**node_fields),
        )
    language = corpus_view.info.language
    corpora = [
        corpus_info
        for corpus_info in list_corpora(request_context.app_context, request_context.user).items
        if corpus_info.language == language
    ]
    return request_context.render_corpus_page(
        "collocations/difference.html",
        corpus,
        query=query,
        result=result,
        similar_words=similar_words,
        corpora=[
            (corpus_info.name, corpus_info.name) for corpus_info in corpora if corpus_info.revision
        ],
        subcorpora=list_subcorpora(
            request_context.app_context, request_context.user, query.other_corpus or corpus
        ).items,
        readings=headwords.list_readings(corpus_view, query),
        word_classes=headwords.list_parts_of_speech(corpus_view, query.node),
        other_word_classes=headwords.list_parts_of_speech(
            other_corpus_view, query.other or query.node
        ),
    )


@pages.get("/corpora/{corpus}/thesaurus")
def render_thesaurus_page(
    request_context: RequestContextDependency, corpus: str, query: ThesaurusQuery
) -> Response:
    if redirect := redirect_to_headword(request_context, corpus, query):
        return redirect
    result = thesaurus.find_similar_words(
        request_context.app_context, request_context.user, corpus, query
    )
    readings = headwords.list_readings(
        open_corpus(request_context.app_context, request_context.user, corpus, query), query
    )
    return request_context.render_corpus_page(
        "collocations/thesaurus.html", corpus, query=query, result=result, readings=readings
    )


@pages.get("/corpora/{corpus}/graph")
def render_graph_page(
    request_context: RequestContextDependency, corpus: str, form: Annotated[GraphForm, Query()]
) -> Response:
    if redirect := redirect_to_headword(request_context, corpus, form):
        return redirect
    request_context.override_parameters(trail=None)
    steps = [step.rpartition("/") for step in form.trail]
    return request_context.render_corpus_page(
        "collocations/graph.html",
        corpus,
        query=form,
        result=graphs.build_collocation_graph(
            request_context.app_context, request_context.user, corpus, form
        ),
        readings=headwords.list_readings(
            open_corpus(request_context.app_context, request_context.user, corpus, form), form
        ),
        trail=[
            (word, request_context.build_current_url(node=word, pos=pos, trail=form.trail[:index]))
            for index, (word, _, pos) in enumerate(steps)
        ],
        next_trail=[*form.trail, f"{form.node}/{form.pos}"][-MAX_TRAIL_LENGTH:],
    )
