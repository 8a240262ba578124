"""API routes for one entry: ticks, edits, history and export."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import RedirectResponse, Response

from app.core.results import Natural
from app.corpora.corpus_view import NodeQuery
from app.dictionaries import drafts, edits, examples, history, suggestions, ticks
from app.dictionaries.content import DictionaryEntry
from app.dictionaries.exports import exporters
from app.dictionaries.part_table import ROOT_ID
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContextDependency,
    build_table_response,
)
from app.web.routes.dictionaries import (
    EXPORT_RESPONSES,
    build_download_response,
)

api = APIRouter(tags=["entries"])

ENTRY_PATH = "/dictionaries/{dictionary}/entries/{entry}"
PART_PATH = ENTRY_PATH + "/parts/{part}"

BaseVersionQuery = Annotated[history.BaseVersion, Query()]
VersionQuery = Annotated[Natural | None, Query(description="An earlier version to read.")]


class DraftQuery(exporters.EntryExportOptions, NodeQuery):
    pass


@api.get(
    "/corpora/{corpus}/draft",
    operation_id="draft_alone",
    response_class=Response,
    responses=EXPORT_RESPONSES,
)
def export_unsaved_draft(
    request_context: RequestContextDependency, corpus: str, query: Annotated[DraftQuery, Query()]
) -> Response:
    """Export a word's drafted entry, as `firthian draft` does. Nothing is saved."""
    return build_download_response(
        exporters.export_edition(
            drafts.build_unsaved_draft(
                request_context.app_context, request_context.user, corpus, query
            ),
            query,
        )
    )


@api.get("/dictionaries/{dictionary}/ticks", operation_id="list_ticks")
def list_ticks(
    request_context: RequestContextDependency,
    dictionary: str,
    query: Annotated[ticks.TickQuery, Query()],
) -> ticks.TickList:
    """List the collocations in the entries of the given headwords."""
    return ticks.list_ticks(request_context.app_context, request_context.user, dictionary, query)


@api.post("/dictionaries/{dictionary}/ticks", operation_id="tick")
def tick_candidate(
    request_context: RequestContextDependency, dictionary: str, request: ticks.TickRequest
) -> ticks.TickedCollocation:
    """Put a candidate into its node's entry, and accept it as a hand-picked judgement."""
    return ticks.tick_collocation(
        request_context.app_context, request_context.user, dictionary, request
    )


@api.post("/dictionaries/{dictionary}/dismissals", operation_id="dismiss_suggestion")
def discard_suggestion(
    request_context: RequestContextDependency, dictionary: str, request: ticks.TickRequest
) -> DictionaryEntry:
    """Exclude a candidate from its entry's suggestions and drafts. No judgement is recorded."""
    return ticks.discard_suggestion(
        request_context.app_context, request_context.user, dictionary, request
    )


@api.get(ENTRY_PATH, operation_id="read_entry")
def read_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    version: VersionQuery = None,
) -> DictionaryEntry:
    return history.read_entry(
        request_context.app_context, request_context.user, dictionary, entry, version
    )


@api.delete(ENTRY_PATH, operation_id="delete_entry", status_code=204)
def delete_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    base_version: BaseVersionQuery,
) -> None:
    """Delete the headword, with its entry and its history."""
    history.delete_entry(
        request_context.app_context, request_context.user, dictionary, entry, base_version
    )


@api.patch(ENTRY_PATH, operation_id="change_entry")
def change_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    update: edits.EntryPartUpdate,
) -> DictionaryEntry:
    """Change `form`, `labels`, `note`, `status`, `assignee` or `automatic`."""
    return edits.update_part(
        request_context.app_context, request_context.user, dictionary, entry, ROOT_ID, update
    )


@api.post(ENTRY_PATH + "/draft", operation_id="draft_entry")
def draft_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    source: suggestions.SourceCorpusQuery | None = None,
) -> DictionaryEntry:
    """Add the corpus's strongest collocations, and mark the entry as automatic."""
    return drafts.draft_entry(
        request_context.app_context,
        request_context.user,
        dictionary,
        entry,
        source or suggestions.SourceCorpusQuery(),
    )


@api.post(ENTRY_PATH + "/senses", operation_id="add_sense")
def add_sense(
    request_context: RequestContextDependency, dictionary: str, entry: PathId, new: edits.NewSense
) -> DictionaryEntry:
    return edits.add_sense(
        request_context.app_context, request_context.user, dictionary, entry, new
    )


@api.post(ENTRY_PATH + "/collocations", operation_id="add_collocation")
def add_collocation(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    new: edits.NewCollocation,
) -> DictionaryEntry:
    """Add a manually entered collocation, which has no corpus evidence."""
    return edits.add_collocation(
        request_context.app_context, request_context.user, dictionary, entry, new
    )


@api.patch(PART_PATH, operation_id="change_part")
def change_part(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    update: edits.EntryPartUpdate,
) -> DictionaryEntry:
    """Change the text fields of a sense, section, group, collocation or example."""
    return edits.update_part(
        request_context.app_context, request_context.user, dictionary, entry, part, update
    )


@api.delete(PART_PATH, operation_id="remove_part")
def remove_part(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    base_version: BaseVersionQuery,
) -> DictionaryEntry:
    return edits.remove_part(
        request_context.app_context, request_context.user, dictionary, entry, part, base_version
    )


@api.post(PART_PATH + "/move", operation_id="move_part")
def move_part(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    move: edits.EntryPartMove,
) -> DictionaryEntry:
    return edits.move_part(
        request_context.app_context, request_context.user, dictionary, entry, part, move
    )


@api.post(PART_PATH + "/restore", operation_id="restore_part")
def restore_part(
    request_context: RequestContextDependency, dictionary: str, entry: PathId, part: str
) -> DictionaryEntry:
    """Restore a removed part, with the parts that contain it."""
    return history.restore_part(
        request_context.app_context, request_context.user, dictionary, entry, part
    )


@api.get(PART_PATH + "/context", operation_id="redirect_to_context", status_code=303)
def redirect_to_context(
    request_context: RequestContextDependency, dictionary: str, entry: PathId, part: str
) -> RedirectResponse:
    """Redirects to an example's sentence in the current revision of its corpus."""
    return RedirectResponse(
        examples.locate_example(
            request_context.app_context, request_context.user, dictionary, entry, part
        ),
        303,
    )


@api.post(PART_PATH + "/untick", operation_id="untick")
def untick_collocation(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    base_version: history.BaseVersion,
) -> DictionaryEntry:
    """Remove a collocation, and retract the judgement that your tick recorded."""
    return ticks.untick_collocation(
        request_context.app_context, request_context.user, dictionary, entry, part, base_version
    )


@api.post(PART_PATH + "/reject", operation_id="reject_collocation")
def reject_collocation(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    base_version: history.BaseVersion,
) -> DictionaryEntry:
    """Remove a collocation, and record a negative judgement of it."""
    return ticks.reject_collocation(
        request_context.app_context, request_context.user, dictionary, entry, part, base_version
    )


@api.get(PART_PATH + "/examples", operation_id="other_examples")
def get_alternative_examples(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    query: Annotated[examples.ExampleQuery, Query()],
) -> examples.AlternativeExamples:
    """List a collocation's best corpus examples that the entry does not contain."""
    return examples.find_alternative_examples(
        request_context.app_context, request_context.user, dictionary, entry, part, query
    )


@api.post(PART_PATH + "/examples", operation_id="add_example")
def add_example(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    part: str,
    choice: examples.ExampleChoice,
) -> DictionaryEntry:
    return examples.add_example(
        request_context.app_context, request_context.user, dictionary, entry, part, choice
    )


@api.get(ENTRY_PATH + "/history", operation_id="entry_history")
def get_entry_history(
    request_context: RequestContextDependency, dictionary: str, entry: PathId
) -> history.EntryHistory:
    return history.read_entry_history(
        request_context.app_context, request_context.user, dictionary, entry
    )


@api.post(ENTRY_PATH + "/undo", operation_id="undo_edit")
def undo_edit(
    request_context: RequestContextDependency, dictionary: str, entry: PathId
) -> DictionaryEntry:
    """Revert your last change, preserving other users' later changes."""
    return history.undo_or_redo(
        request_context.app_context, request_context.user, dictionary, entry, "undo"
    )


@api.post(ENTRY_PATH + "/redo", operation_id="redo_edit")
def redo_edit(
    request_context: RequestContextDependency, dictionary: str, entry: PathId
) -> DictionaryEntry:
    return history.undo_or_redo(
        request_context.app_context, request_context.user, dictionary, entry, "redo"
    )


@api.post(ENTRY_PATH + "/restore", operation_id="restore_entry")
def restore_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    request: history.EntryRestoreRequest,
) -> DictionaryEntry:
    """Revert every change since version `to`, except those to the status and the assignee."""
    return history.restore_version(
        request_context.app_context, request_context.user, dictionary, entry, request
    )


@api.get(
    ENTRY_PATH + "/novelties",
    operation_id="entry_novelties",
    response_model=suggestions.SuggestionList,
    responses=SPREADSHEET_RESPONSES,
)
def get_entry_suggestions(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    query: Annotated[suggestions.SourceCorpusQuery, Query()],
) -> Response:
    """List strong collocations that the entry lacks; once it is finished, only those new since."""
    return build_table_response(
        suggestions.find_entry_suggestions(
            request_context.app_context, request_context.user, dictionary, entry, query
        ),
        query,
        "new",
    )


@api.get(
    ENTRY_PATH + "/export",
    operation_id="export_entry",
    response_class=Response,
    responses=EXPORT_RESPONSES,
)
def export_entry(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    query: Annotated[exporters.EntryExportOptions, Query()],
) -> Response:
    return build_download_response(
        exporters.export_edition(
            exporters.load_entry_edition(
                request_context.app_context, request_context.user, dictionary, entry
            ),
            query,
        )
    )
