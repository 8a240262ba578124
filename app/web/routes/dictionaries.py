"""Routes for whole dictionaries: headword lists, drafting, suggestions and exports."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, UploadFile
from starlette.responses import Response

from app.core.jobs import JobInfo
from app.core.results import Natural
from app.corpora.catalog import list_corpora
from app.dictionaries import drafts, headword_lists, projects, proposals, suggestions
from app.dictionaries.content import STATUSES
from app.dictionaries.exports import exporters
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    RequestContext,
    RequestContextDependency,
    build_attachment_headers,
    build_table_response,
)

api = APIRouter(prefix="/dictionaries", tags=["dictionaries"])
pages = APIRouter(prefix="/dictionaries")

EntryQuery = Annotated[projects.EntryQuery, Query()]
SuggestionQuery = Annotated[suggestions.SuggestionQuery, Query()]
ProposalQuery = Annotated[proposals.ProposalQuery, Query()]

EXPORT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {exporter.media_type: {} for exporter in exporters.FORMATS.values()}}
}


class PrintQuery(projects.EntryFilter):
    examples: Natural | None = None


@api.get("", operation_id="list_dictionaries")
def list_dictionaries(request_context: RequestContextDependency) -> projects.DictionaryList:
    return projects.list_dictionaries(request_context.app_context, request_context.user)


@api.post("", operation_id="create_dictionary", status_code=201)
def create_dictionary(
    request_context: RequestContextDependency, new: projects.DictionarySettings
) -> projects.DictionaryProgress:
    return projects.create_dictionary(request_context.app_context, request_context.user, new)


@api.get("/{dictionary}", operation_id="describe_dictionary")
def describe_dictionary(
    request_context: RequestContextDependency, dictionary: str
) -> projects.DictionaryProgress:
    return projects.describe_dictionary(
        request_context.app_context, request_context.user, dictionary
    )


@api.put("/{dictionary}", operation_id="change_dictionary")
def change_dictionary(
    request_context: RequestContextDependency,
    dictionary: str,
    settings: projects.DictionarySettings,
) -> projects.DictionaryProgress:
    return projects.change_dictionary(
        request_context.app_context, request_context.user, dictionary, settings
    )


@api.delete("/{dictionary}", operation_id="delete_dictionary", status_code=204)
def delete_dictionary(request_context: RequestContextDependency, dictionary: str) -> None:
    projects.delete_dictionary(request_context.app_context, request_context.user, dictionary)


@api.get(
    "/{dictionary}/entries",
    operation_id="list_entries",
    response_model=projects.EntryList,
    responses=SPREADSHEET_RESPONSES,
)
def list_entries(
    request_context: RequestContextDependency, dictionary: str, query: EntryQuery
) -> Response:
    """List the headwords, with each entry's status and assignee."""
    return build_table_response(
        projects.list_entries(request_context.app_context, request_context.user, dictionary, query),
        query,
        dictionary,
    )


@api.post("/{dictionary}/headwords", operation_id="add_headwords")
def add_headwords(
    request_context: RequestContextDependency, dictionary: str, new: headword_lists.NewHeadwords
) -> headword_lists.AddedHeadwords:
    return headword_lists.add_headwords(
        request_context.app_context, request_context.user, dictionary, new
    )


@api.post("/{dictionary}/headwords/file", operation_id="import_headwords")
def import_headwords(
    request_context: RequestContextDependency,
    dictionary: str,
    file: UploadFile,
    assignee: Annotated[str | None, Form()] = None,
    encoding: Annotated[str | None, Form()] = None,
) -> headword_lists.AddedHeadwords:
    """Add headwords from a word list, or a table of `headword` and optional `pos`, `assignee`."""
    options = headword_lists.HeadwordFileOptions.from_optional(assignee=assignee, encoding=encoding)
    filename = file.filename or "headwords"
    return headword_lists.import_headwords(
        request_context.app_context, request_context.user, dictionary, filename, file.file, options
    )


@api.get(
    "/{dictionary}/proposals",
    operation_id="propose_headwords",
    response_model=proposals.HeadwordProposals,
    responses=SPREADSHEET_RESPONSES,
)
def propose_headwords(
    request_context: RequestContextDependency, dictionary: str, query: ProposalQuery
) -> Response:
    """List frequent words with many collocations that are not yet in the dictionary."""
    return build_table_response(
        proposals.propose_headwords(
            request_context.app_context, request_context.user, dictionary, query
        ),
        query,
        "headwords",
    )


@api.post("/{dictionary}/drafts", operation_id="draft_dictionary", status_code=202)
def draft_dictionary(
    request_context: RequestContextDependency,
    dictionary: str,
    source: suggestions.SourceCorpusQuery | None = None,
) -> JobInfo:
    """Draft every entry whose status is new. Follow the job at `/jobs/{id}`."""
    return drafts.queue_drafting_job(
        request_context.app_context,
        request_context.user,
        dictionary,
        source or suggestions.SourceCorpusQuery(),
    )


@api.get(
    "/{dictionary}/novelties",
    operation_id="dictionary_novelties",
    response_model=suggestions.SuggestionList,
    responses=SPREADSHEET_RESPONSES,
)
def get_dictionary_suggestions(
    request_context: RequestContextDependency, dictionary: str, query: SuggestionQuery
) -> Response:
    """List the strong collocations that are new since each finished entry was finished."""
    return build_table_response(
        suggestions.find_dictionary_suggestions(
            request_context.app_context, request_context.user, dictionary, query
        ),
        query,
        "new",
    )


@api.get(
    "/{dictionary}/export",
    operation_id="export_dictionary",
    response_class=Response,
    responses=EXPORT_RESPONSES,
)
def export_dictionary(
    request_context: RequestContextDependency,
    dictionary: str,
    query: Annotated[exporters.DictionaryExportQuery, Query()],
) -> Response:
    return build_download_response(
        exporters.export_edition(
            exporters.load_dictionary_edition(
                request_context.app_context, request_context.user, dictionary, query
            ),
            query,
        )
    )


@pages.get("")
def render_dictionaries_page(request_context: RequestContextDependency) -> Response:
    items, corpora = (
        list_dictionaries(request_context).items,
        list_corpora(request_context.app_context, request_context.user).items,
    )
    return request_context.render_page(
        "dictionaries/dictionaries.html", dictionaries=items, corpora=corpora
    )


@pages.get("/{dictionary}")
@pages.get("/{dictionary}/entries")
def render_dictionary_page(
    request_context: RequestContextDependency, dictionary: str, query: EntryQuery
) -> Response:
    result = projects.list_entries(
        request_context.app_context, request_context.user, dictionary, query
    )
    return render_dictionary_template(
        request_context, "headwords", dictionary, query=query, result=result
    )


@pages.get("/{dictionary}/proposals")
def render_proposals_page(
    request_context: RequestContextDependency, dictionary: str, query: ProposalQuery
) -> Response:
    result = proposals.propose_headwords(
        request_context.app_context, request_context.user, dictionary, query
    )
    return render_dictionary_template(
        request_context, "proposals", dictionary, query=query, result=result
    )


@pages.get("/{dictionary}/novelties")
def render_suggestions_page(
    request_context: RequestContextDependency, dictionary: str, query: SuggestionQuery
) -> Response:
    result = suggestions.find_dictionary_suggestions(
        request_context.app_context, request_context.user, dictionary, query
    )
    return render_dictionary_template(
        request_context, "suggestions", dictionary, query=query, result=result
    )


@pages.get("/{dictionary}/settings")
def render_dictionary_settings_page(
    request_context: RequestContextDependency, dictionary: str
) -> Response:
    return render_dictionary_template(request_context, "settings", dictionary)


@pages.get("/{dictionary}/print")
def render_dictionary_print_page(
    request_context: RequestContextDependency,
    dictionary: str,
    chosen: Annotated[PrintQuery, Query()],
) -> Response:
    edition = exporters.load_dictionary_edition(
        request_context.app_context, request_context.user, dictionary, chosen
    )
    return request_context.render_page(
        "dictionaries/print.html", edition=edition, examples=chosen.examples
    )


def render_dictionary_template(
    request_context: RequestContext, template: str, dictionary_name: str, **values: Any
) -> Response:
    """Render `dictionaries/<template>.html` with `values` and the dictionary pages' variables."""
    dictionary = projects.describe_dictionary(
        request_context.app_context, request_context.user, dictionary_name
    )
    corpora = list_corpora(request_context.app_context, request_context.user).items
    lexicographers = (
        headword_lists.list_lexicographers(request_context.app_context, request_context.user)
        if request_context.user.has_permission("curate")
        else []
    )
    return request_context.render_page(
        f"dictionaries/{template}.html",
        dictionary=dictionary,
        corpora=[corpus.name for corpus in corpora if corpus.language == dictionary.language],
        lexicographers=lexicographers,
        STATUSES=STATUSES,
        FORMATS=exporters.FORMATS,
        **values,
    )


def build_download_response(exported_file: exporters.ExportedEntryFile) -> Response:
    """Return `exported_file` as an attachment."""
    return Response(
        exported_file.data,
        200,
        build_attachment_headers(exported_file.name),
        exported_file.media_type,
    )
