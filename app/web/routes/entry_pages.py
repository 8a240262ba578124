"""Pages for one entry: its editor and its print view."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from starlette.responses import RedirectResponse, Response

from app.core.results import Natural, RequestModel, Text
from app.core.urls import to_page_url
from app.dictionaries import examples, history, suggestions
from app.dictionaries.content import DictionaryEntry
from app.dictionaries.exports import exporters
from app.dictionaries.lemmas import resolve_sketch_node
from app.dictionaries.projects import find_dictionary
from app.runtime.errors import FirthianError
from app.web.request_context import (
    PathId,
    RequestContext,
    RequestContextDependency,
)
from app.web.routes.dictionaries import (
    render_dictionary_template,
)
from app.web.routes.entries import ENTRY_PATH, PART_PATH, VersionQuery, get_entry_history

pages = APIRouter()


class EditorQuery(RequestModel):
    """Selects the content of the editor's side panel."""

    panel: Literal["details", "preview", "novelties", "history"] = "details"
    part: Text | None = None
    corpus: Text | None = None
    examples: Natural = 6


@pages.get(ENTRY_PATH)
def render_entry_page(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    query: Annotated[EditorQuery, Query()],
) -> Response:
    """Render the entry's editor, or a read-only view for users without the `curate` permission."""
    if not request_context.user.has_permission("curate"):
        edition = exporters.load_entry_edition(
            request_context.app_context, request_context.user, dictionary, entry
        )
        return render_dictionary_template(request_context, "entry", dictionary, edition=edition)
    current_entry = history.read_entry(
        request_context.app_context, request_context.user, dictionary, entry
    )
    return render_dictionary_template(
        request_context,
        "editor",
        dictionary,
        entry=current_entry,
        query=query,
        history=get_entry_history(request_context, dictionary, entry),
        **_build_side_panel_values(request_context, dictionary, current_entry, query),
    )


@pages.get(ENTRY_PATH + "/print")
def render_entry_print_page(
    request_context: RequestContextDependency,
    dictionary: str,
    entry: PathId,
    version: VersionQuery = None,
    examples: Natural | None = None,
) -> Response:
    edition = exporters.load_entry_edition(
        request_context.app_context, request_context.user, dictionary, entry, version
    )
    changes = [] if version is None else get_entry_history(request_context, dictionary, entry).items
    later_changes = [change for change in changes if change.version > edition.entries[0].version]
    return request_context.render_page(
        "dictionaries/print.html", edition=edition, examples=examples, later_changes=later_changes
    )


@pages.get(PART_PATH + "/context")
def redirect_to_context_page(
    request_context: RequestContextDependency, dictionary: str, entry: PathId, part: str
) -> Response:
    return RedirectResponse(
        to_page_url(
            examples.locate_example(
                request_context.app_context, request_context.user, dictionary, entry, part
            )
        ),
        303,
    )


def _build_side_panel_values(
    request_context: RequestContext,
    dictionary_name: str,
    entry: DictionaryEntry,
    query: EditorQuery,
) -> dict[str, Any]:
    """Return the template variables of the editor's side panel.

    An application error, such as a deleted corpus, is returned as a message so that the editor
    still opens.
    """
    selected_collocation = next(
        (collocation for collocation in entry.list_collocations() if collocation.id == query.part),
        None,
    )
    values: dict[str, Any] = {
        "selected_collocation": selected_collocation,
        "suggestions": None,
        "panel_error": None,
    }
    values["sketch_node"] = resolve_sketch_node(
        request_context.app_context,
        request_context.user,
        find_dictionary(request_context.app_context, request_context.user, dictionary_name),
        entry,
    )
    try:
        if query.panel == "novelties":
            source_query = suggestions.SourceCorpusQuery.from_optional(corpus=query.corpus)
            values["suggestions"] = suggestions.find_entry_suggestions(
                request_context.app_context,
                request_context.user,
                dictionary_name,
                entry.id,
                source_query,
            )
        elif query.panel == "details" and selected_collocation:
            example_query = examples.ExampleQuery(limit=query.examples)
            values["suggestions"] = examples.find_alternative_examples(
                request_context.app_context,
                request_context.user,
                dictionary_name,
                entry.id,
                selected_collocation.id,
                example_query,
            )
    except FirthianError as error:
        values["panel_error"] = str(error)
    return values
