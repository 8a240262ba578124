"""Runs each kind of concordance query once, to compile its kernels and build its caches."""

import numpy as np

from app.concordance.collocates import HitCollocateQuery, find_hit_collocates
from app.concordance.concordances import ConcordanceQuery, build_concordance
from app.concordance.context import ContextQuery, read_line_context
from app.concordance.frequencies import SearchBreakdownQuery, compute_frequency_breakdown
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.corpora.corpus_view import open_corpus
from app.index.attributes import Attribute, InMemoryStrings
from app.index.cql.limits import QueryBudget
from app.index.cql.token_sets import AttributeValueSet, SearchScope
from app.wordlists.words import NgramQuery, WordQuery, build_ngram_list, build_word_list

_QUERIES = (
    '[word=".*ce.*|.*e"] [upos="ADJ" & word!=".*s"]',
    '[tag=".*"] within (<s/> containing [object=[] & child=[]])',
    "a:[] []* b:[] :: a.word != b.word",
    '[]+ [upos="NOUN"]',
    '[upos="VERB"] []{0,2} [upos="NOUN"]',
    '[word="good" | upos="NOUN"]',
)


def compile_concordance_kernels(app_context: AppContext, corpus_name: str) -> None:
    """Call every concordance kernel on `corpus_name`, which must be a small parsed corpus."""
    for query in _QUERIES:
        steps = ["keep L5R5 *", "sample 1"]
        for sort in ("left", "examples"):
            build_concordance(
                app_context,
                OPERATOR,
                corpus_name,
                ConcordanceQuery(query=query, sort=[sort], then=steps),
            )
    build_concordance(
        app_context,
        OPERATOR,
        corpus_name,
        ConcordanceQuery(query="*", sort=["node"], sort_attribute="tag"),
    )
    for query in ("*", "* *"):
        compute_frequency_breakdown(
            app_context,
            OPERATOR,
            corpus_name,
            SearchBreakdownQuery(query=query, by=["lemma", "tag"]),
        )
    find_hit_collocates(app_context, OPERATOR, corpus_name, HitCollocateQuery(query="*"))
    read_line_context(app_context, OPERATOR, corpus_name, ContextQuery(position=1))
    build_word_list(app_context, OPERATOR, corpus_name, WordQuery())
    build_ngram_list(app_context, OPERATOR, corpus_name, NgramQuery(min_frequency=1))
    corpus = open_corpus(app_context, OPERATOR, corpus_name)
    index = corpus.index
    # Codes are as wide as an attribute's values require, and each width has its own kernels.
    for dtype in (np.uint8, np.uint16, np.int32):
        codes = np.frombuffer(bytes(4 * index.token_count), dtype)
        attribute = Attribute(codes, InMemoryStrings([""] * 9))
        with QueryBudget(index.token_count) as budget:
            token_set = AttributeValueSet(attribute, np.arange(9))
            token_set.contains_positions(
                token_set.list_members(SearchScope(0, index.token_count, budget)), budget
            )
        _ = attribute.posting_lists
    _ = [field.frequencies for field in corpus.metadata.fields.values()]
    empty_index = index.select_documents(np.zeros(len(index.document_ids), bool))
    forms = empty_index.get_layer("form")
    _ = (
        forms.frequencies,
        empty_index.links["syntactic"].count_candidates(forms, empty_index.find_node(forms, "")),
    )


def warm_concordance_caches(app_context: AppContext, corpus_name: str) -> None:
    """Build the tables that the first searches of `corpus_name` would otherwise wait for."""
    corpus = open_corpus(app_context, OPERATOR, corpus_name)
    _ = (
        corpus.metadata,
        [
            corpus.index.attributes[attribute_name].posting_lists
            for attribute_name in ("upos", "tag")
        ],
    )
    build_concordance(
        app_context,
        OPERATOR,
        corpus_name,
        ConcordanceQuery(query='[word=".*ness"] []', sort=["left"], limit=1),
    )
    _ = corpus.index.get_layer("form").alphabetical_ranks
