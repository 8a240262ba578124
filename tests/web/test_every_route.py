"""Requests every route with each role and anonymously. New routes are discovered automatically."""

import inspect
import re
from unittest.mock import MagicMock

import pytest

from app.core.access import ROLES, User
from app.core.spreadsheets import WRITERS
from app.runtime.errors import ForbiddenError
from tests.cookie_clients import create_anonymous_client
from tests.fixtures.app_context import sqlite_only
from tests.route_requests import CORPUS, GOLD

PUBLIC_ROUTES = re.compile(
    r"GET /(healthz|openapi\.json|docs|static/.*)|\w+ /(sign-in|links/{secret})"
)

MIN_ROLES = [
    ("admin", r"\w+ /(users|invitations|metrics|imports|corpora/{corpus}/(access|imports))\b.*"),
    ("admin", r"GET /deleted-corpora"),
    ("admin", r"DELETE /(corpora/{corpus}|gold/{gold})"),
    ("reader", r"\w+ /(me|tokens|sessions|sign-out)\b.*"),
    ("annotator", r"POST .*/judgements(/.*)?"),
    ("lexicographer", r"\w+ /gold/{gold}/access"),
    ("lexicographer", r"(?!GET)\w+ /(corpora|dictionaries|gold|lists|experiments|jobs)\b.*"),
    ("annotator", r"(?!GET).*"),
    ("reader", r".*"),
]
"""The first matching pattern gives the lowest permitted role. A route may require a higher one."""

ASCENDING_ROLES = list(reversed(ROLES))


@pytest.fixture
def protected_cases(route_cases):
    """The cases of the routes that require authentication."""
    return [case for case in route_cases if not PUBLIC_ROUTES.fullmatch(str(case))]


def requires_sign_in(response):
    return response.status_code == 401 or response.headers.get("location", "").startswith(
        "/sign-in"
    )


def is_forbidden(case, response, app_context, role):
    """Return whether the route denies access to `role`.

    If the sample request failed validation with 422, a synchronous endpoint is called with mocks.
    """
    if response.status_code != 422 or inspect.iscoroutinefunction(case.endpoint):
        return response.status_code == 403
    user = User(id=1, name=role, role=role)
    arguments = {name: MagicMock() for name in inspect.signature(case.endpoint).parameters}
    arguments["request_context"] = MagicMock(user=user, app_context=app_context)
    try:
        case.endpoint(**arguments)
    except Exception as error:
        return isinstance(error, ForbiddenError)
    return False


@sqlite_only
def test_every_protected_route_requires_authentication(protected_cases, application):
    for client in (
        create_anonymous_client(application),
        create_anonymous_client(application, headers={"authorization": "Bearer a"}),
    ):
        assert not [
            str(case) for case in protected_cases if not requires_sign_in(case.send_request(client))
        ], (
            "These routes need no authentication. Take them out of UNAUTHENTICATED_PATHS in "
            "app/web/auth_middleware.py."
        )


def test_each_route_rejects_roles_below_its_minimum(protected_cases, app_context, create_client):
    clients, failures = {role: create_client(role) for role in ASCENDING_ROLES}, []
    for case in protected_cases:
        short_name = str(case).replace("/api/v1", "")
        min_role = next(role for role, pattern in MIN_ROLES if re.fullmatch(pattern, short_name))
        for role, client in clients.items():
            response = case.send_request(client)
            if ASCENDING_ROLES.index(role) < ASCENDING_ROLES.index(min_role):
                if not is_forbidden(case, response, app_context, role):
                    failures.append(
                        f"{case} gives {response.status_code}, not 403, to the role {role}"
                    )
            elif role == "admin" and response.status_code in (401, 403):
                failures.append(f"{case} refuses an admin")
    assert not failures, (
        "Start the use case with `require_permission`. If a lower role is permitted, "
        "add it to MIN_ROLES."
    )


@sqlite_only
def test_a_visitor_reads_the_public_corpus_and_nothing_else(protected_cases, application, api):
    api.put("/corpora/news/access", json={"audience": "public"})
    visitor, readable_routes = create_anonymous_client(application), []
    general_route_pattern = r"GET (/|(/api/v1)?/(corpora|measures(/{measure})?))"
    for case in protected_cases:
        if not re.fullmatch(general_route_pattern, str(case)):
            assert requires_sign_in(case.send_request(visitor)), (
                f"{case} is open. See PUBLIC_VIEWS."
            )
        response = case.send_request(visitor, corpus="news", collocate="make", reference=CORPUS)
        if not requires_sign_in(response):
            assert case.method == "GET"
            assert "zz" not in response.text or response.status_code == 404, f"{case} leaks."
            readable_routes.append(case.route)
    assert {"/", "/corpora/{corpus}/sketch", "/api/v1/corpora/{corpus}/lines"} <= set(
        readable_routes
    )
    assert not [
        route for route in readable_routes if re.search("/(export|gold|manage|documents)", route)
    ]


@sqlite_only
@pytest.mark.parametrize(
    ("resource_path", "secret_pattern"),
    [(f"/corpora/{CORPUS}", "zz(corpus|list|experiment|dictionary)"), (f"/gold/{GOLD}", "zzgold")],
)
def test_a_non_member_can_neither_read_nor_change_a_restricted_resource(
    protected_cases, api, create_client, resource_path, secret_pattern
):
    non_member, path_parameter = (
        create_client("lexicographer"),
        "{corpus}" if "corpora" in resource_path else "{gold}",
    )
    assert re.search(secret_pattern, non_member.get(resource_path).text)
    api.put(f"{resource_path}/access", json={"audience": "members"})
    failures = []
    for case in protected_cases:
        response = case.send_request(non_member)
        request_text = str(response.request.url) + response.request.read().decode()
        is_leaked = any(
            match[0] not in request_text for match in re.finditer(secret_pattern, response.text)
        )
        targets_resource = re.search(
            rf"{path_parameter}|{{list_id}}|{{queue}}|{{experiment}}", case.route
        )
        if is_leaked or (targets_resource and response.status_code < 400):
            failures.append(f"{case} gives {response.status_code}")
    assert not failures, f"These routes must check `user.can_see` for {resource_path}."


@sqlite_only
def test_markup_is_escaped_on_every_page(protected_cases, api):
    pages = [
        case
        for case in protected_cases
        if case.method == "GET" and not case.route.startswith("/api/")
    ]
    html = {str(case): case.send_request(api).text for case in pages}
    assert not [name for name, text in html.items() if re.search("<zz>|zz\"'", text)], (
        "These pages write users' text unescaped."
    )
    assert sum("&lt;zz&gt;" in text for text in html.values()) >= 15


@sqlite_only
def test_every_list_supports_each_spreadsheet_format(protected_cases, api):
    downloadable_cases = [
        case
        for case in protected_cases
        if case.route.startswith("/api/")
        if "text/csv" in case.operation["responses"].get("200", {}).get("content", {})
        if case.method == "GET" and case.send_request(api).is_success
    ]
    assert len(downloadable_cases) > 20
    assert not [
        f"{case} as {file_format}"
        for case in downloadable_cases
        for file_format, (media_type, _) in WRITERS.items()
        if (response := case.send_request(api, {"format": file_format})).status_code != 422
        if not response.headers["content-type"].startswith(media_type)
    ]
