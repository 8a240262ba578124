"""Redirects from a search text to the headword or pair that it resolves to."""

from starlette.responses import RedirectResponse, Response

from app.collocations import phrases
from app.collocations.panels import PanelOptions
from app.core.urls import to_page_url
from app.corpora import headwords
from app.corpora.corpus_view import NodeQuery, open_corpus
from app.web.request_context import RequestContext


def redirect_to_headword(
    request_context: RequestContext, corpus: str, query: NodeQuery
) -> Response | None:
    """Redirect a query without `pos` to its likeliest headword or pair, if it has one."""
    headword = (
        None
        if query.pos
        else headwords.resolve_headword(
            request_context.app_context, request_context.user, corpus, query, "lemma_pos"
        )
    )
    if headword is None:
        return redirect_to_pair(request_context, corpus, query)
    typed_text = query.node if query.node != headword.word else None
    return redirect_with_parameters(
        request_context, node=headword.word, pos=headword.pos, typed=typed_text
    )


def redirect_to_pair(
    request_context: RequestContext, corpus: str, query: NodeQuery
) -> Response | None:
    """Redirect a phrase of two content words to the multiword sketch of its likeliest pair."""
    if " " not in query.node:
        return None
    corpus_view = open_corpus(request_context.app_context, request_context.user, corpus, query)
    if not (pairs := phrases.find_pairs(corpus_view, query.node)):
        return None
    setting_names = PanelOptions.model_fields if isinstance(query, PanelOptions) else ["measure"]
    settings = {name: request_context.parameters.get(name) for name in setting_names}
    return request_context.redirect_to(
        to_page_url(
            corpus_view.build_api_url(
                "multiword", **pairs[0].parameters, **settings, typed=query.node
            )
        )
    )


def redirect_with_parameters(request_context: RequestContext, **changes: str | None) -> Response:
    """Redirect to the current URL with `changes` applied. htmx follows it without a page load."""
    return RedirectResponse(request_context.build_current_url(**changes), 303)
