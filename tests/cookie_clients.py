"""Test clients that authenticate as browsers do: with a session cookie instead of an API token."""

from fastapi.testclient import TestClient

from tests.fixtures.app_context import PASSWORD


def create_anonymous_client(application, ip_address="192.0.2.1", **options):
    """Return an in-process client with the source `ip_address`. It does not follow redirects."""
    return TestClient(application, follow_redirects=False, client=(ip_address, 50000), **options)


def try_sign_in(client, name, password=PASSWORD):
    """Submit the sign-in form and return the response."""
    return client.post("/sign-in", data={"name": name, "password": password})


def create_signed_in_client(application, name, password=PASSWORD):
    """Return a client that has the session cookie of the user `name`."""
    client = create_anonymous_client(application)
    assert try_sign_in(client, name, password).status_code == 303
    return client


def get_user_name(client):
    """Return the name of the user that `client` is authenticated as, or None."""
    return client.get("http://testserver/api/v1/me").json().get("name")
