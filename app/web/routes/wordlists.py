"""Routes for word lists, n-grams, keywords and key collocations."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import Response, StreamingResponse

from app.corpora import headwords
from app.corpora.catalog import list_corpora
from app.corpora.corpus_view import NodeQuery, open_corpus
from app.corpora.subcorpora import list_subcorpora
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContext,
    RequestContextDependency,
    build_table_response,
)
from app.web.search_redirects import redirect_with_parameters
from app.wordlists import key_collocations, keywords, words

api, pages = APIRouter(tags=["word lists"]), APIRouter()

WordQuery = Annotated[words.WordQuery, Query()]
NgramQuery = Annotated[words.NgramQuery, Query()]
KeywordQuery = Annotated[keywords.KeywordQuery, Query()]
KeyCollocationQuery = Annotated[key_collocations.KeyCollocationQuery, Query()]


def _build_list_response(
    result: words.StreamedListing, query: words.WordListingQuery, file_stem: str
) -> Response:
    """Return `result` as a spreadsheet or JSON. Long JSON is streamed."""
    if query.format == "json" and result.is_long:
        return StreamingResponse(result.iter_json_chunks(), media_type="application/json")
    return build_table_response(result, query, file_stem)


@api.get(
    "/corpora/{corpus}/words",
    operation_id="word_list",
    response_model=words.WordList,
    responses=SPREADSHEET_RESPONSES,
)
def get_word_list(
    request_context: RequestContextDependency, corpus: str, query: WordQuery
) -> Response:
    return _build_list_response(
        words.build_word_list(request_context.app_context, request_context.user, corpus, query),
        query,
        "words",
    )


@api.get(
    "/corpora/{corpus}/ngrams",
    operation_id="ngram_list",
    response_model=words.WordList,
    responses=SPREADSHEET_RESPONSES,
)
def get_ngram_list(
    request_context: RequestContextDependency, corpus: str, query: NgramQuery
) -> Response:
    """List sequences of n words within a sentence, without punctuation."""
    return _build_list_response(
        words.build_ngram_list(request_context.app_context, request_context.user, corpus, query),
        query,
        f"{query.n}-grams",
    )


@api.get(
    "/corpora/{corpus}/keywords",
    operation_id="find_keywords",
    response_model=keywords.KeywordList,
    responses=SPREADSHEET_RESPONSES,
)
def get_keywords(
    request_context: RequestContextDependency, corpus: str, query: KeywordQuery
) -> Response:
    """List keywords. With no reference, a subcorpus is compared with the rest of its corpus."""
    return _build_list_response(
        keywords.find_keywords(request_context.app_context, request_context.user, corpus, query),
        query,
        "keywords",
    )


@api.get(
    "/corpora/{corpus}/key-collocations",
    operation_id="key_collocations",
    response_model=key_collocations.KeyCollocationList,
    responses=SPREADSHEET_RESPONSES,
)
def get_key_collocations(
    request_context: RequestContextDependency, corpus: str, query: KeyCollocationQuery
) -> Response:
    """List the pairs that are more frequent than in the reference, for all nodes or for one."""
    return _build_list_response(
        key_collocations.find_key_collocations(
            request_context.app_context, request_context.user, corpus, query
        ),
        query,
        "key-collocations",
    )


@pages.get("/corpora/{corpus}/words")
def render_words_page(
    request_context: RequestContextDependency, corpus: str, query: WordQuery
) -> Response:
    result = words.build_word_list(request_context.app_context, request_context.user, corpus, query)
    return request_context.render_corpus_page(
        "wordlists/words.html", corpus, query=query, result=result
    )


@pages.get("/corpora/{corpus}/ngrams")
def render_ngrams_page(
    request_context: RequestContextDependency, corpus: str, query: NgramQuery
) -> Response:
    result = words.build_ngram_list(
        request_context.app_context, request_context.user, corpus, query
    )
    return request_context.render_corpus_page(
        "wordlists/words.html", corpus, query=query, result=result
    )


@pages.get("/corpora/{corpus}/keywords")
def render_keywords_page(
    request_context: RequestContextDependency, corpus: str, query: KeywordQuery
) -> Response:
    return _render_keyness_template(request_context, corpus, query, keywords.find_keywords)


@pages.get("/corpora/{corpus}/key-collocations")
def render_key_collocations_page(
    request_context: RequestContextDependency, corpus: str, query: KeyCollocationQuery
) -> Response:
    corpus_view = open_corpus(request_context.app_context, request_context.user, corpus, query)
    word_classes = headwords.list_parts_of_speech(corpus_view, query.node) if query.node else []
    if not query.node:
        # These apply to a headword only, and the form still sends them when it is cleared.
        request_context.override_parameters(pos=None, context=None)
        query = query.model_copy(update={"pos": None, "context": "syntactic"})
    elif not query.pos:
        node_query = NodeQuery.from_optional(node=query.node, subcorpus=query.subcorpus)
        headword = headwords.resolve_headword(
            request_context.app_context, request_context.user, corpus, node_query, "lemma_pos"
        )
        if headword and headword.word != query.node:
            return redirect_with_parameters(request_context, node=headword.word, pos=headword.pos)
    return _render_keyness_template(
        request_context,
        corpus,
        query,
        key_collocations.find_key_collocations,
        word_classes=word_classes,
        relations=key_collocations.list_relations(corpus_view),
    )


def _render_keyness_template(
    request_context: RequestContext,
    corpus: str,
    query: keywords.KeynessQuery,
    compare: Callable[..., Any],
    **values: Any,
) -> Response:
    """Render the keywords template with the result of `compare`, or None without a reference."""
    return request_context.render_corpus_page(
        "wordlists/keywords.html",
        corpus,
        query=query,
        result=compare(request_context.app_context, request_context.user, corpus, query)
        if query.has_reference
        else None,
        corpora=[
            corpus_info.name
            for corpus_info in list_corpora(request_context.app_context, request_context.user).items
            if corpus_info.revision
        ],
        reference_subcorpora=list_subcorpora(
            request_context.app_context, request_context.user, query.reference or corpus
        ).items,
        **values,
    )
