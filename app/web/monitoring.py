"""Records Prometheus metrics for each request, and logs failed and slow requests."""

import logging
import secrets
import time
from collections.abc import Iterator

import prometheus_client as prometheus
import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from app.admin.health import read_health_snapshot
from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.urls import API_PREFIX

SLOW_REQUEST_SECONDS = 5

_DURATION_BUCKETS = (0.005, 0.02, 0.05, 0.1, 0.25, 1, 5, 30)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")

log = logging.getLogger(__name__)


class MetricsCollector(Collector):
    """Request metrics of this process, and gauges read from the shared database."""

    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._registry = registry = prometheus.CollectorRegistry()
        self.request_counter = prometheus.Counter(
            "firthian_requests", "Requests.", ["method", "route", "status"], registry=registry
        )
        self.duration_histogram = prometheus.Histogram(
            "firthian_request_seconds",
            "Time to answer.",
            ["method", "route"],
            buckets=_DURATION_BUCKETS,
            registry=registry,
        )
        prometheus.ProcessCollector(registry=registry)
        registry.register(self)

    def render_metrics(self, user: User) -> Response:
        """Return all metrics in Prometheus text format. `user` needs the `monitor` permission."""
        require_permission(user, "monitor")
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield gauges for database availability, live workers, tokens and jobs by state."""
        try:
            status = read_health_snapshot(self._app_context)
        except sa.exc.OperationalError:
            status = None
        yield GaugeMetricFamily("firthian_database_up", "1 if it answers.", int(bool(status)))
        if status:
            yield GaugeMetricFamily("firthian_workers", "Live workers.", len(status.workers))
            yield GaugeMetricFamily("firthian_tokens", "Tokens in all corpora.", status.tokens)
            jobs_gauge = GaugeMetricFamily("firthian_jobs", "Jobs.", labels=["state"])
            for name, count in status.jobs.items():
                jobs_gauge.add_metric([name], count)
            yield jobs_gauge


class MonitoringMiddleware:
    """Assigns each request an id, and records its status and duration."""

    def __init__(self, app: ASGIApp, metrics_collector: MetricsCollector, log_all: bool) -> None:
        self._app, self._metrics_collector, self._log_all = app, metrics_collector, log_all

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start_time, status, request_id = time.perf_counter(), 500, secrets.token_hex(6)
        bind_contextvars(request=request_id, user=None)

        async def send_with_request_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["x-request-id"] = request_id
            await send(message)

        try:
            await self._app(scope, receive, send_with_request_id)
        finally:
            self._record_request(scope, status, time.perf_counter() - start_time)

    def _record_request(self, scope: Scope, status: int, seconds: float) -> None:
        """Update the metrics, and log the request if it failed, was slow, or `log_all` is set."""
        method = scope["method"] if scope["method"] in _METHODS else "other"
        # Record the route pattern: the URL may contain a one-time link or a user's query.
        route = getattr(scope.get("route"), "path", "none")
        if scope["path"].startswith(API_PREFIX) and not route.startswith((API_PREFIX, "none")):
            route = API_PREFIX + route
        self._metrics_collector.request_counter.labels(method, route, status).inc()
        self._metrics_collector.duration_histogram.labels(method, route).observe(seconds)
        is_slow = method == "GET" and seconds > SLOW_REQUEST_SECONDS
        if status >= 500 or is_slow or self._log_all:
            level = logging.ERROR if status >= 500 else logging.WARNING if is_slow else logging.INFO
            log_fields = {
                "method": method,
                "route": route,
                "corpus": scope.get("path_params", {}).get("corpus"),
                "status": status,
                "ms": round(seconds * 1000, 1),
                "client": (scope.get("client") or [None])[0],
            }
            log.log(level, "request", extra=log_fields)
