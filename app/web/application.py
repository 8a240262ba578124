"""Builds the FastAPI application from its routers and middleware."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse, Response

from app.core.app_context import AppContext
from app.core.urls import API_PREFIX
from app.runtime.progress import TaskPendingError
from app.web import assets
from app.web.auth_middleware import AuthMiddleware
from app.web.error_handlers import ERROR_RESPONSES, EXCEPTION_HANDLERS
from app.web.limits import RequestLimitsMiddleware
from app.web.monitoring import MetricsCollector, MonitoringMiddleware
from app.web.progress_responses import render_progress_response
from app.web.request_context import RequestContextDependency
from app.web.routers import API_ROUTERS, PAGE_ROUTERS

_DESCRIPTION = """\
Make a token on your account page, or with `firthian user token NAME`, and send it as
`Authorization: Bearer TOKEN`. A list comes as CSV with `format=csv`, and whole with `limit=0`.
With `Prefer: respond-async`, a GET that has to wait for a pass over a large corpus answers 202
with its `stage` and `progress`. Ask again until it answers otherwise.
"""


def create_application(app_context: AppContext) -> FastAPI:
    """Return the ASGI application with all routes, error handlers and middleware."""
    application: FastAPI = FastAPIOffline(
        title="Firthian",
        version=version("firthian"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        static_url="/static/swagger",
        exception_handlers=EXCEPTION_HANDLERS | {TaskPendingError: render_progress_response},
    )
    # AuthMiddleware checks the token. This only declares it in the OpenAPI document.
    bearer = Depends(HTTPBearer(auto_error=False))
    for router in API_ROUTERS:
        application.include_router(
            router, prefix=API_PREFIX, dependencies=[bearer], responses=ERROR_RESPONSES
        )
    for router in PAGE_ROUTERS:
        application.include_router(router, include_in_schema=False)
    assets.mount_assets(application)
    application.add_middleware(GZipMiddleware, minimum_size=50_000, compresslevel=1)
    application.add_middleware(RequestLimitsMiddleware, settings=app_context.settings)
    application.add_middleware(AuthMiddleware, app_context=app_context)
    metrics_collector = MetricsCollector(app_context)
    application.add_middleware(
        MonitoringMiddleware,
        metrics_collector=metrics_collector,
        log_all=app_context.settings.access_log,
    )

    @application.get("/healthz", operation_id="health", tags=["server"])
    def check_health() -> dict[str, str]:
        app_context.database.check_connection()
        return {"status": "ok"}

    @application.get(
        "/metrics",
        operation_id="metrics",
        tags=["server"],
        dependencies=[bearer],
        responses=ERROR_RESPONSES,
        response_class=PlainTextResponse,
    )
    def get_metrics(request_context: RequestContextDependency) -> Response:
        """Return Prometheus metrics. Requires an admin's token or FIRTHIAN_METRICS_TOKEN."""
        return metrics_collector.render_metrics(request_context.user)

    @application.get("/docs", include_in_schema=False)
    def render_api_docs_page(request_context: RequestContextDependency) -> Response:
        return request_context.render_page("web/api.html")

    return application
