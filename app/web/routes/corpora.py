"""Routes for listing corpora and importing files."""

import io
from itertools import chain, islice
from typing import Any

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from app.core import jobs
from app.core.access import require_permission
from app.corpora import catalog
from app.corpora.headwords import HeadwordQuery, find_headwords
from app.corpora.imports import uploads
from app.corpora.tag_mappings import MAX_TABLE_BYTES, read_tag_mapping
from app.web.multipart import StreamedForm
from app.web.request_context import RequestContextDependency

api, pages = APIRouter(tags=["corpora"]), APIRouter()


class UploadForm(uploads.ImportOptions):
    preview: bool = Field(False, description="Hold the job until `/jobs/{id}/start`.")
    create: bool = Field(False, description="Fail with 409 if the corpus exists.")


def _build_upload_openapi() -> dict[str, Any]:
    """Return the OpenAPI request body of `import_files`, which parses its form itself."""
    schema = UploadForm.model_json_schema()
    schema["properties"]["files"] = {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
    }
    schema["properties"]["tag_mapping"] = {
        "type": "string",
        "format": "binary",
        "description": "A table with the columns `tag` and `upos`.",
    }
    content = {"multipart/form-data": {"schema": schema | {"required": ["files"]}}}
    return {"requestBody": {"required": True, "content": content}}


@api.get("/corpora", operation_id="list_corpora")
def list_corpora(request_context: RequestContextDependency) -> catalog.CorpusList:
    return catalog.list_corpora(request_context.app_context, request_context.user)


@api.get("/corpora/{corpus}", operation_id="describe_corpus")
def describe_corpus(request_context: RequestContextDependency, corpus: str) -> catalog.CorpusInfo:
    return catalog.describe_corpus(request_context.app_context, request_context.user, corpus)


@api.post(
    "/corpora/{corpus}/imports",
    operation_id="import_files",
    status_code=202,
    openapi_extra=_build_upload_openapi(),
)
def import_files(request_context: RequestContextDependency, corpus: str) -> jobs.JobInfo:
    """Add files to a corpus, which is made if it is new. Follow the job at `/jobs/{id}`."""
    require_permission(request_context.user, "administer")
    form = StreamedForm(request_context.request, {"tag_mapping": MAX_TABLE_BYTES})
    files = form.iter_files()
    first_files = list(islice(files, 1))
    # Validate the fields that precede the files before receiving the upload.
    if (early_options := UploadForm(**form.fields)).language:
        uploads.check_import(
            request_context.app_context,
            request_context.user,
            corpus,
            early_options,
            create=early_options.create,
        )
    tag_mapping = _pop_tag_mapping(form)
    with uploads.receive_uploads(
        request_context.app_context, request_context.user, chain(first_files, files)
    ) as job:
        options = UploadForm(**form.fields)
        tag_mapping |= _pop_tag_mapping(form)
        return uploads.configure_import(
            request_context.app_context,
            request_context.user,
            job,
            corpus,
            options,
            hold=options.preview,
            create=options.create,
            tag_mapping=tag_mapping,
        )


def _pop_tag_mapping(form: StreamedForm) -> dict[str, str]:
    if "tag_mapping" not in form.attachments:
        return {}
    filename, content = form.attachments.pop("tag_mapping")
    return read_tag_mapping(filename, io.BytesIO(content))


@pages.get("/")
def render_corpora_page(request_context: RequestContextDependency) -> Response:
    return request_context.render_page(
        "corpora/list.html", corpora=list_corpora(request_context).items
    )


@pages.get("/corpora/{corpus}")
def render_corpus_overview_page(request_context: RequestContextDependency, corpus: str) -> Response:
    info = describe_corpus(request_context, corpus)
    frequent_headwords = (
        info.revision
        and find_headwords(
            request_context.app_context, request_context.user, corpus, HeadwordQuery(limit=30)
        ).items
    )
    recent_jobs = (
        jobs.list_jobs(request_context.app_context, request_context.user, corpus).items[:5]
        if request_context.user.id
        else []
    )
    return request_context.render_page(
        "corpora/overview.html",
        corpus=info,
        frequent_headwords=frequent_headwords,
        jobs=recent_jobs,
    )
