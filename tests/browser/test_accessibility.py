"""Runs axe on every page. New pages are discovered automatically."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.fixtures.app_context import sqlite_only

RUN_AXE_SCRIPT = "async (options) => (await axe.run(options)).violations"
AXE_OPTIONS_BY_COLOR_SCHEME = {
    "light": {"resultTypes": ["violations"]},
    "dark": {"resultTypes": ["violations"], "runOnly": ["color-contrast", "link-in-text-block"]},
}

SEARCH_PARAMETERS = {"query", "other"}
"""Optional parameters without which a page shows only its search form."""

ERROR_PAGE_ROUTES = ("/links/{secret}", "/static/{name}", "/parts/{part}/context")
"""The suffixes of the routes whose sample request gets an error page."""


def list_violations(page):
    """Return the id, color scheme and first elements of each axe rule that `page` violates."""
    violations = []
    for color_scheme, options in AXE_OPTIONS_BY_COLOR_SCHEME.items():
        page.emulate_media(color_scheme=color_scheme, reduced_motion="reduce")
        violations += [
            (rule["id"], color_scheme, [node["html"][:120] for node in rule["nodes"][:3]])
            for rule in page.evaluate(RUN_AXE_SCRIPT, options)
        ]
    return violations


def request_page(case, client):
    """Send the request of `case` with those `SEARCH_PARAMETERS` that its route accepts."""
    names = {parameter["name"] for parameter in case.operation.get("parameters", [])}
    response = case.send_request(
        client, {name: case.values[name] for name in names & SEARCH_PARAMETERS}
    )
    assert response.is_success or case.route.endswith(ERROR_PAGE_ROUTES), (
        f"{case} gives {response.status_code}. Add its sample values to tests/route_requests.py."
    )
    return response


@sqlite_only
@pytest.mark.timeout(600)
def test_no_page_violates_an_axe_rule(route_cases, open_page, app_context, api):
    responses = [
        request_page(case, api)
        for case in route_cases
        if case.method == "GET" and not case.route.startswith("/api/")
    ]
    statuses = {
        response.url.raw_path.decode(): response.status_code
        for response in responses
        if "<html" in response.text
    }
    assert len(statuses) > 50
    page, failures = open_page(app_context), []
    page.add_init_script(AXE_SCRIPT)
    for url, status in statuses.items():
        response = page.goto(url, wait_until="networkidle")
        assert (response.status, response.request.redirected_from) == (status, None), url
        failures += [f"{url}: {violation}" for violation in list_violations(page)]
    assert not failures, "\n".join(failures)


def test_axe_reports_violations_in_both_color_schemes(browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.set_content("""
            <style>@media (prefers-color-scheme: dark) { p { color: #ddd } }</style>
            <p>Low contrast</p><input>
        """)
        page.evaluate(AXE_SCRIPT)
        violations = {violation[:2] for violation in list_violations(page)}
    assert {("label", "light"), ("color-contrast", "dark")} <= violations
    assert ("color-contrast", "light") not in violations
