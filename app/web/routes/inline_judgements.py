"""Accepting and rejecting from a corpus's sketches and lists."""

from fastapi import APIRouter

from app.corpora.catalog import describe_corpus
from app.gold import inline_judgements
from app.gold.standards import GoldInfo
from app.web.request_context import RequestContextDependency

api = APIRouter(tags=["judgements"])


@api.post("/corpora/{corpus}/judgements", operation_id="pick", status_code=201)
def judge_corpus_pair(
    request_context: RequestContextDependency, corpus: str, new: inline_judgements.InlineJudgement
) -> inline_judgements.InlineJudgementResult:
    """Accept or reject a pair in the corpus's working gold standard, creating that if missing."""
    return inline_judgements.judge_corpus_pair(
        request_context.app_context, request_context.user, corpus, new
    )


@api.get("/corpora/{corpus}/gold", operation_id="working_gold")
def get_working_gold(request_context: RequestContextDependency, corpus: str) -> GoldInfo | None:
    return inline_judgements.find_working_gold(
        request_context.app_context,
        request_context.user,
        describe_corpus(request_context.app_context, request_context.user, corpus),
    )


@api.put("/corpora/{corpus}/gold", operation_id="choose_working_gold")
def set_working_gold(
    request_context: RequestContextDependency,
    corpus: str,
    choice: inline_judgements.WorkingGoldRequest,
) -> GoldInfo:
    return inline_judgements.set_working_gold(
        request_context.app_context, request_context.user, corpus, choice
    )
