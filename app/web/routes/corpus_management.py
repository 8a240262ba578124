"""Routes for corpus settings, statistics, exports, documents, grammars and lemma corrections."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import Response, StreamingResponse

from app.core import jobs, results
from app.core.access import require_permission
from app.corpora import catalog
from app.corpora.management import (
    corrections,
    deletion,
    documents,
    exports,
    metadata,
    settings,
    statistics,
)
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContext,
    RequestContextDependency,
    build_attachment_headers,
    build_table_response,
)

api, pages = APIRouter(tags=["corpora"]), APIRouter()

DocumentQuery = Annotated[documents.DocumentQuery, Query()]
CorrectionQuery = Annotated[corrections.CorrectionQuery, Query()]


@api.patch("/corpora/{corpus}", operation_id="change_corpus")
def change_corpus(
    request_context: RequestContextDependency, corpus: str, change: settings.CorpusChange
) -> catalog.CorpusInfo:
    """Change a corpus's name, description or `repeats`. A change of `repeats` starts a recount."""
    return settings.change_corpus(request_context.app_context, request_context.user, corpus, change)


@api.delete("/corpora/{corpus}", operation_id="delete_corpus", status_code=202)
def delete_corpus(request_context: RequestContextDependency, corpus: str) -> jobs.JobInfo:
    """Delete a corpus at once; the job frees its disk space. Judgements and entries remain."""
    return deletion.delete_corpus(request_context.app_context, request_context.user, corpus)


@api.post("/corpora/{corpus}/recounts", operation_id="recount_corpus", status_code=202)
def recount_corpus(request_context: RequestContextDependency, corpus: str) -> jobs.JobInfo:
    """Recount to apply pending changes, such as an upgrade of the default grammar."""
    return settings.start_recount(request_context.app_context, request_context.user, corpus)


@api.get(
    "/corpora/{corpus}/statistics",
    operation_id="corpus_statistics",
    response_model=statistics.CorpusStatistics,
    responses=SPREADSHEET_RESPONSES,
)
def get_corpus_statistics(
    request_context: RequestContextDependency,
    corpus: str,
    query: Annotated[results.QueryModel, Query()],
) -> Response:
    return build_table_response(
        statistics.compute_corpus_statistics(
            request_context.app_context, request_context.user, corpus
        ),
        query,
        f"{corpus}-statistics",
    )


@api.get(
    "/corpora/{corpus}/export",
    operation_id="export_corpus",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/plain": {}}}},
)
def export_corpus(
    request_context: RequestContextDependency, corpus: str, format: exports.ExportFormat = "conllu"
) -> Response:
    headers = build_attachment_headers(f"{corpus}.{exports.SUFFIXES[format]}")
    return StreamingResponse(
        exports.export_corpus(request_context.app_context, request_context.user, corpus, format),
        200,
        headers,
        "text/plain",
    )


@api.get(
    "/corpora/{corpus}/documents",
    operation_id="list_documents",
    response_model=documents.DocumentList,
    responses=SPREADSHEET_RESPONSES,
)
def list_documents(
    request_context: RequestContextDependency, corpus: str, query: DocumentQuery
) -> Response:
    return build_table_response(
        documents.list_documents(request_context.app_context, request_context.user, corpus, query),
        query,
        f"{corpus}-documents",
    )


@api.get("/corpora/{corpus}/documents/{document}", operation_id="describe_document")
def describe_document(
    request_context: RequestContextDependency, corpus: str, document: PathId
) -> documents.DocumentInfo:
    return documents.describe_document(
        request_context.app_context, request_context.user, corpus, document
    )


@api.patch("/corpora/{corpus}/documents/{document}", operation_id="change_document")
def change_document(
    request_context: RequestContextDependency,
    corpus: str,
    document: PathId,
    change: metadata.DocumentChange,
) -> documents.DocumentInfo:
    """Set or delete metadata values. To change many documents, import a metadata table."""
    return metadata.change_document(
        request_context.app_context, request_context.user, corpus, document, change
    )


@api.delete(
    "/corpora/{corpus}/documents/{document}", operation_id="remove_document", status_code=202
)
def remove_document(
    request_context: RequestContextDependency, corpus: str, document: PathId
) -> jobs.JobInfo:
    return remove_documents(
        request_context, corpus, documents.DocumentRemoval(documents=[document])
    )


@api.post("/corpora/{corpus}/removals", operation_id="remove_documents", status_code=202)
def remove_documents(
    request_context: RequestContextDependency, corpus: str, removal: documents.DocumentRemoval
) -> jobs.JobInfo:
    """Erase documents, flag the entries that quote them, and recount the rest."""
    return documents.remove_documents(
        request_context.app_context, request_context.user, corpus, removal
    )


@api.get("/corpora/{corpus}/grammar", operation_id="describe_grammar")
def describe_grammar(
    request_context: RequestContextDependency, corpus: str
) -> settings.GrammarInfo:
    return settings.describe_grammar(request_context.app_context, request_context.user, corpus)


@api.put("/corpora/{corpus}/grammar", operation_id="change_grammar", status_code=202)
def change_grammar(
    request_context: RequestContextDependency, corpus: str, new: settings.NewGrammar
) -> jobs.JobInfo:
    """Recount with this grammar. Nothing is parsed again."""
    return settings.change_grammar(request_context.app_context, request_context.user, corpus, new)


@api.delete("/corpora/{corpus}/grammar", operation_id="reset_grammar", status_code=202)
def reset_grammar(request_context: RequestContextDependency, corpus: str) -> jobs.JobInfo:
    return settings.change_grammar(request_context.app_context, request_context.user, corpus, None)


@api.get(
    "/corpora/{corpus}/corrections",
    operation_id="list_corrections",
    response_model=corrections.CorrectionList,
    responses=SPREADSHEET_RESPONSES,
)
def list_corrections(
    request_context: RequestContextDependency, corpus: str, query: CorrectionQuery
) -> Response:
    result = corrections.list_corrections(
        request_context.app_context, request_context.user, corpus, query
    )
    return build_table_response(result, query, f"{corpus}-corrections")


@api.post("/corpora/{corpus}/corrections", operation_id="correct_lemma", status_code=202)
def correct_lemma(
    request_context: RequestContextDependency, corpus: str, new: corrections.NewCorrection
) -> corrections.CreatedCorrection:
    return corrections.add_correction(
        request_context.app_context, request_context.user, corpus, new
    )


@api.delete(
    "/corpora/{corpus}/corrections/{correction}", operation_id="undo_correction", status_code=202
)
def undo_correction(
    request_context: RequestContextDependency, corpus: str, correction: PathId
) -> jobs.JobInfo:
    return corrections.undo_correction(
        request_context.app_context, request_context.user, corpus, correction
    )


@pages.get("/corpora/{corpus}/manage")
def render_management_page(request_context: RequestContextDependency, corpus: str) -> Response:
    require_permission(request_context.user, "curate")
    return _render_management_template(request_context, "manage", corpus)


@pages.get("/corpora/{corpus}/statistics")
def render_statistics_page(request_context: RequestContextDependency, corpus: str) -> Response:
    result = statistics.compute_corpus_statistics(
        request_context.app_context, request_context.user, corpus
    )
    return _render_management_template(request_context, "statistics", corpus, statistics=result)


@pages.get("/corpora/{corpus}/documents")
def render_documents_page(
    request_context: RequestContextDependency, corpus: str, query: DocumentQuery
) -> Response:
    result = documents.list_documents(
        request_context.app_context, request_context.user, corpus, query
    )
    return _render_management_template(
        request_context, "documents", corpus, result=result, query=query
    )


@pages.get("/corpora/{corpus}/documents/{document}")
def render_document_page(
    request_context: RequestContextDependency, corpus: str, document: PathId
) -> Response:
    info = describe_document(request_context, corpus, document)
    return _render_management_template(request_context, "document", corpus, document=info)


@pages.get("/corpora/{corpus}/grammar")
def render_grammar_page(request_context: RequestContextDependency, corpus: str) -> Response:
    return _render_management_template(
        request_context, "grammar", corpus, grammar=describe_grammar(request_context, corpus)
    )


@pages.get("/corpora/{corpus}/corrections")
def render_corrections_page(
    request_context: RequestContextDependency, corpus: str, query: CorrectionQuery
) -> Response:
    result = corrections.list_corrections(
        request_context.app_context, request_context.user, corpus, query
    )
    return _render_management_template(
        request_context, "corrections", corpus, result=result, query=query
    )


def _render_management_template(
    request_context: RequestContext, template: str, corpus: str, **values: Any
) -> Response:
    """Render a corpus management template with `values` and the corpus's recent jobs."""
    recent_jobs = jobs.list_jobs(request_context.app_context, request_context.user, corpus).items
    return request_context.render_corpus_page(
        f"corpora/management/{template}.html", corpus, jobs=recent_jobs, **values
    )
