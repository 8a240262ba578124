from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from app.admin.accounts import one_time_links
from app.core import throttle
from app.core.app_context import AppContext
from app.db.accounts import Account, LoginAttempt, Secret
from app.db.base import get_utc_now
from app.web.application import create_application
from app.web.request_context import SESSION_COOKIE
from tests.cookie_clients import (
    create_anonymous_client,
    create_signed_in_client,
    get_user_name,
    try_sign_in,
)
from tests.fixtures.app_context import PASSWORD, add_user, sqlite_only


def update_all_rows(app_context, table, **values):
    with app_context.database.write() as session:
        session.execute(sa.update(table).values(**values))


def test_the_first_admin_is_made_by_a_link_that_works_once(app_context, application):
    first_link, second_link = (
        f"/links/{one_time_links.issue_setup_link(app_context)}" for _ in range(2)
    )
    client = create_anonymous_client(application)
    assert client.get("/").headers["location"] == "/sign-in"
    assert try_sign_in(client, "admin", "admin").status_code == 401
    assert "Make the first admin" in client.get(first_link).text
    assert "at least 8" in client.post(first_link, data={"name": "Ada", "password": "short"}).text

    assert client.post(first_link, data={"name": "Ada", "password": PASSWORD}).status_code == 303
    assert client.get("/api/v1/me").json() == {"id": 1, "name": "Ada", "role": "admin"}
    for link in (first_link, second_link):
        assert client.post(link, data={"name": "Eve", "password": PASSWORD}).status_code == 401
    assert one_time_links.issue_setup_link(app_context) is None


def test_the_demo_link_signs_in_once_and_its_user_has_no_password(app_context, application):
    link = f"/links/{one_time_links.issue_sign_in_link(app_context, 'demo')}?next=/corpora/x"
    client = create_anonymous_client(application)
    assert client.get(link).headers["location"] == "/corpora/x"
    assert get_user_name(client) == "demo"
    assert create_anonymous_client(application).get(link).status_code == 401
    assert try_sign_in(create_anonymous_client(application), "demo", " ").status_code == 401

    assert client.put("/api/v1/me/password", json={"new_password": PASSWORD}).status_code == 204
    assert get_user_name(create_signed_in_client(application, "demo")) == "demo"


def test_names_ignore_case_and_passwords_are_only_unicode_normalized(api, application):
    assert api.post("/users", json={"name": "Özge", "password": "Grüße aus Köln"}).is_success
    assert (
        get_user_name(create_signed_in_client(application, " özge", "Gru\u0308ße aus Ko\u0308ln"))
        == "Özge"
    )
    assert (
        try_sign_in(create_anonymous_client(application), "Özge", "grüße aus köln").status_code
        == 401
    )
    assert api.post("/users", json={"name": "ÖZGE", "password": PASSWORD}).status_code == 409


def test_sessions_and_tokens_are_revoked_one_by_one_by_their_owner(app_context, application, api):
    add_user(app_context, "reader", "ann")
    current_client, other_client = (
        create_signed_in_client(application, "ann"),
        create_signed_in_client(application, "ann"),
    )
    token = current_client.post("/api/v1/tokens", json={"label": "script"}).json()
    token_client = create_anonymous_client(
        application, headers={"authorization": f"Bearer {token['token']}"}
    )
    current_session, other_session = current_client.get("/api/v1/sessions").json()
    assert (current_session["current"], other_session["current"], other_session["label"]) == (
        True,
        False,
        "192.0.2.1",
    )
    assert api.delete(f"/sessions/{other_session['id']}").status_code == 404
    assert api.delete(f"/tokens/{token['id']}").status_code == 404

    current_client.delete(f"/api/v1/sessions/{other_session['id']}")
    assert [get_user_name(client) for client in (current_client, other_client, token_client)] == [
        "ann",
        None,
        "ann",
    ]
    current_client.delete(f"/api/v1/tokens/{token['id']}")
    assert get_user_name(token_client) is None
    copied_cookie_client = create_anonymous_client(
        application, cookies=dict(current_client.cookies)
    )
    current_client.post("/sign-out")
    assert get_user_name(copied_cookie_client) is None


def test_secrets_are_hashed_expire_and_are_not_interchangeable(app_context, application, api):
    client = create_signed_in_client(application, "admin")
    cookie, token = client.cookies[SESSION_COOKIE], api.headers["authorization"].split()[1]
    link = api.post("/invitations", json={"name": "ben"}).json()["link"]
    with app_context.database.read() as session:
        stored_rows = str(
            [session.execute(sa.select(t.__table__)).all() for t in (Account, Secret)]
        )
    assert "$argon2id$" in stored_rows
    assert not any(plaintext in stored_rows for plaintext in (cookie, token, link[-48:], PASSWORD))
    for secret in (cookie, link[-48:]):
        assert (
            get_user_name(
                create_anonymous_client(application, headers={"authorization": f"Bearer {secret}"})
            )
            is None
        )
    assert create_anonymous_client(application).get(f"/links/{token}").status_code == 401

    update_all_rows(app_context, Secret, expires_at=get_utc_now() - timedelta(seconds=1))
    assert get_user_name(client) is None
    assert create_anonymous_client(application).get(link).status_code == 401


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(application, api):
    current_client, other_client = (
        create_signed_in_client(application, "admin"),
        create_signed_in_client(application, "admin"),
    )
    password_change = {"new_password": "battery staple"}
    for invalid_change in (password_change, password_change | {"current_password": "a guess"}):
        assert (
            "is wrong"
            in current_client.put("/api/v1/me/password", json=invalid_change).json()["detail"]
        )
    assert current_client.put(
        "/api/v1/me/password", json=password_change | {"current_password": PASSWORD}
    ).is_success
    assert [get_user_name(client) for client in (current_client, other_client, api)] == [
        "admin",
        None,
        "admin",
    ]
    assert try_sign_in(other_client, "admin").status_code == 401
    assert try_sign_in(other_client, "admin", "battery staple").status_code == 303


def test_concurrent_sign_in_attempts_on_two_servers_share_one_limit(
    app_context, application, settings
):
    add_user(app_context, "reader", "ann")
    other_context = AppContext(settings)
    servers = [application, create_application(other_context)] * 8
    with ThreadPoolExecutor(8) as executor:
        responses = executor.map(
            lambda server: try_sign_in(create_anonymous_client(server), "ANN", "guess"), servers
        )
    assert sorted(response.status_code for response in responses) == [401] * 10 + [429] * 6
    other_context.database.engine.dispose()

    throttled_response = try_sign_in(create_anonymous_client(application), "ann")
    assert (throttled_response.status_code, "Try again in 15 min" in throttled_response.text) == (
        429,
        True,
    )
    assert 800 < int(throttled_response.headers["retry-after"]) <= 900
    assert try_sign_in(create_anonymous_client(application, "192.0.2.2"), "ann").status_code == 303
    assert try_sign_in(create_anonymous_client(application), "ann").status_code == 429
    update_all_rows(app_context, LoginAttempt, created_at=get_utc_now() - throttle.ATTEMPT_WINDOW)
    assert try_sign_in(create_anonymous_client(application), "ann").status_code == 303


@sqlite_only
def test_sign_in_attempts_across_names_or_ip_addresses_are_limited(application, monkeypatch):
    monkeypatch.setattr(throttle, "MAX_AGGREGATE_ATTEMPTS", 3)
    statuses_by_name = [
        try_sign_in(create_anonymous_client(application), f"user{n}").status_code for n in range(4)
    ]
    statuses_by_ip_address = [
        try_sign_in(create_anonymous_client(application, f"198.51.100.{n}"), "ann").status_code
        for n in range(4)
    ]
    assert statuses_by_name == statuses_by_ip_address == [401, 401, 401, 429]


@sqlite_only
def test_cross_site_writes_are_rejected(application, api):
    client = create_signed_in_client(application, "admin")
    for headers in (
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": "http://testserver"},
        {"origin": "http://testserver.example"},
        {"origin": "http://["},
        {"origin": "null"},
    ):
        assert client.post("/api/v1/tokens", json={}, headers=headers).status_code == 403
        assert client.post("/sign-in", headers=headers).status_code == 403
    assert len(api.get("/tokens").json()) == 1
    for headers in ({"sec-fetch-site": "same-origin"}, {"origin": "http://testserver"}):
        assert client.post("/api/v1/tokens", json={}, headers=headers).status_code == 201


@sqlite_only
def test_sign_in_redirects_back_but_never_to_another_site(application, api):
    client = create_anonymous_client(application)
    sign_in_url = client.get("/corpora/news/sketch?node=a").headers["location"]
    form = {"name": "admin", "password": PASSWORD}
    assert client.post(sign_in_url, data=form).headers["location"] == "/corpora/news/sketch?node=a"
    for target in ("//a.example", "/\\a.example", "https://a.example", "/\t/a.example"):
        assert (
            client.post("/sign-in", params={"next": target}, data=form).headers["location"] == "/"
        )


@sqlite_only
@pytest.mark.parametrize("url", [None, "https://words.example"])
def test_cookies_and_headers_protect_the_browser(settings, url):
    app_context = AppContext(settings.model_copy(update={"url": url}))
    add_user(app_context, "admin")
    client = create_anonymous_client(create_application(app_context))
    cookie = try_sign_in(client, "admin").headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert ("Secure" in cookie) == bool(url)
    for path in ("/sign-in", "/docs", "/api/v1/me", "/nowhere"):
        headers = client.get(path).headers
        policy = dict(part.split(" ", 1) for part in headers["content-security-policy"].split("; "))
        assert (policy["default-src"], policy["script-src"]) == ("'none'", "'self'")
        assert "unsafe" not in policy["style-src"]
        assert ("strict-transport-security" in headers) == bool(url)
