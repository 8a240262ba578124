import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from app.core.app_context import AppContext
from app.web.application import create_application
from tests.cookie_clients import create_anonymous_client
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import build_site_url, sqlite_only


def parse_metric_samples(response):
    """Return the values in a Prometheus `response`, keyed by (metric name, *label values)."""
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_count_requests_by_route_and_jobs_by_state(app_context, api):
    load_corpus(app_context, "news", build_verb_object("make", "decision"))
    for path in (
        "/corpora/news",
        "/corpora/news",
        "/corpora/olds",
        build_site_url("/links/abc123"),
    ):
        api.get(path)
    response = api.get(build_site_url("/metrics"))
    metrics = parse_metric_samples(response)
    assert metrics["firthian_requests_total", "GET", "/api/v1/corpora/{corpus}", "200"] == 2
    assert metrics["firthian_request_seconds_count", "GET", "/api/v1/corpora/{corpus}"] == 3
    assert metrics["firthian_requests_total", "GET", "/links/{secret}", "401"] == 1
    assert (metrics["firthian_jobs", "done"], metrics["firthian_jobs", "failed"]) == (1, 0)
    assert (metrics["firthian_tokens",], metrics["firthian_workers",]) == (5, 0)
    assert "abc123" not in response.text


@sqlite_only
def test_the_metrics_token_authorizes_only_the_metrics(settings, application):
    assert (
        create_anonymous_client(application)
        .get("/metrics", headers={"authorization": "Bearer "})
        .status_code
        == 401
    )
    monitored_application = create_application(
        AppContext(settings.model_copy(update={"metrics_token": "s3"}))
    )
    scraper = create_anonymous_client(monitored_application, headers={"authorization": "Bearer s3"})
    assert parse_metric_samples(scraper.get("/metrics"))["firthian_database_up",] == 1
    assert scraper.get("/api/v1/me").status_code == 401
    assert scraper.get("/metrics", headers={"authorization": "Bearer s4"}).status_code == 401


@sqlite_only
def test_a_database_outage_returns_503_without_connection_details(app_context, application, api):
    app_context.database.engine = sa.create_engine(f"sqlite:///{app_context.settings.home}/no/such")
    client = create_anonymous_client(
        application, headers=api.headers, raise_server_exceptions=False
    )
    for path in ("/healthz", "/api/v1/corpora", "/"):
        response = client.get(path)
        assert (response.status_code, "database cannot be used" in response.text) == (503, True)
        assert "content-security-policy" in response.headers and "sqlite" not in response.text
