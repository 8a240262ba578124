"""Routes for jobs and their progress."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from app.core import jobs
from app.core.results import Text
from app.corpora.imports import previews
from app.corpora.imports.uploads import ImportOptions
from app.web.request_context import PathId, RequestContextDependency

api, pages = APIRouter(tags=["jobs"]), APIRouter()

ImportOptionsQuery = Annotated[ImportOptions, Query()]


@api.get("/jobs", operation_id="list_jobs")
def list_jobs(
    request_context: RequestContextDependency, corpus: Text | None = None
) -> jobs.JobList:
    return jobs.list_jobs(request_context.app_context, request_context.user, corpus)


@api.get("/jobs/{job}", operation_id="describe_job")
def describe_job(request_context: RequestContextDependency, job: PathId) -> jobs.JobInfo:
    return jobs.describe_job(request_context.app_context, request_context.user, job)


@api.post("/jobs/{job}/cancel", operation_id="cancel_job")
def cancel_job(request_context: RequestContextDependency, job: PathId) -> jobs.JobInfo:
    return jobs.cancel_job(request_context.app_context, request_context.user, job)


@api.post("/jobs/{job}/retry", operation_id="retry_job", status_code=202)
def retry_job(request_context: RequestContextDependency, job: PathId) -> jobs.JobInfo:
    """Run a failed or cancelled job again. An import resumes where it stopped."""
    return jobs.retry_job(request_context.app_context, request_context.user, job)


@api.get("/jobs/{job}/preview", operation_id="preview_import")
def preview_import(
    request_context: RequestContextDependency, job: PathId, options: ImportOptionsQuery
) -> previews.ImportPreview:
    """Preview a held import's first files, with the given options or else its stored ones."""
    return previews.preview_import(
        request_context.app_context,
        request_context.user,
        job,
        options if request_context.request.query_params else None,
    )


@api.post("/jobs/{job}/start", operation_id="start_held_import", status_code=202)
def start_held_import(
    request_context: RequestContextDependency, job: PathId, options: ImportOptions | None = None
) -> jobs.JobInfo:
    """Start a held import, with the given options or else its stored ones."""
    return previews.start_held_import(
        request_context.app_context, request_context.user, job, options
    )


@pages.get("/jobs/{job}")
def render_job_page(
    request_context: RequestContextDependency, job: PathId, options: ImportOptionsQuery
) -> Response:
    info = describe_job(request_context, job)
    is_held = info.state == "held" and request_context.user.has_permission("administer")
    preview = preview_import(request_context, job, options) if is_held else None
    return request_context.render_page("corpora/job.html", job=info, preview=preview)
