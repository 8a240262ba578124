from concurrent.futures import ThreadPoolExecutor

from app.admin.accounts import user_admin
from app.runtime.errors import ConflictError
from tests.cookie_clients import (
    create_anonymous_client,
    create_signed_in_client,
    get_user_name,
    try_sign_in,
)
from tests.fixtures.app_context import PASSWORD, add_user


def fetch_user_states(api):
    """Return (role, state) for each user name."""
    return {user["name"]: (user["role"], user["state"]) for user in api.get("/users").json()}


def test_an_invitation_gives_its_own_name_and_role_once(api, application):
    link = api.post("/invitations", json={"name": "Ben", "role": "annotator"}).json()["link"]
    assert fetch_user_states(api)["Ben"] == ("annotator", "invited")
    ben = create_anonymous_client(application)
    for _ in range(2):
        assert "Choose a password" in ben.get(link).text
    assert get_user_name(ben) is None

    assert ben.post(link, data={"name": "admin", "password": "Ben's own"}).status_code == 303
    assert get_user_name(ben) == "Ben"
    assert fetch_user_states(api) == {"admin": ("admin", "active"), "Ben": ("annotator", "active")}
    assert ben.post(link, data={"name": "Ben", "password": PASSWORD}).status_code == 401
    error_message = api.post("/invitations", json={"name": "Cy", "role": "visitor"}).json()[
        "detail"
    ]
    assert error_message.endswith("Choose from: admin, lexicographer, annotator, reader.")


def test_a_reset_revokes_all_credentials_except_the_newest_link(api, create_client, application):
    token_client = create_client("reader", "ann")
    cookie_client = create_signed_in_client(application, "ann")
    older_link, newer_link = (api.post("/users/ann/reset").json()["link"] for _ in range(2))
    assert get_user_name(token_client) is get_user_name(cookie_client) is None
    assert (
        try_sign_in(cookie_client, "ann").status_code
        == cookie_client.get(older_link).status_code
        == 401
    )
    cookie_client.post(newer_link, data={"name": "ann", "password": "a new password"})
    assert get_user_name(create_signed_in_client(application, "ann", "a new password")) == "ann"


def test_a_new_role_applies_from_the_next_request(api, create_client):
    ann = create_client("reader", "ann")
    assert "needs the role admin" in ann.get("/users").json()["detail"]
    assert ann.patch("/users/ann", json={"role": "admin"}).status_code == 403
    api.patch("/users/ann", json={"role": "admin"})
    assert ann.get("/users").status_code == 200
    assert api.patch("/users/nobody", json={"role": "admin"}).status_code == 404


def test_a_disabled_user_cannot_authenticate_until_enabled(api, create_client, application):
    token_client = create_client("annotator", "ann")
    cookie_client = create_signed_in_client(application, "ann")
    assert api.patch("/users/ann", json={"disabled": True}).json()["state"] == "disabled"
    assert get_user_name(token_client) is get_user_name(cookie_client) is None
    assert "is disabled" in try_sign_in(cookie_client, "ann").text
    assert "is disabled" not in try_sign_in(cookie_client, "ann", "a guess").text
    assert api.post("/users/ann/reset").status_code == 409
    assert api.post("/invitations", json={"name": "ann"}).status_code == 409

    api.patch("/users/ann", json={"disabled": False})
    assert get_user_name(create_signed_in_client(application, "ann")) == "ann"
    assert get_user_name(token_client) is None


def test_the_last_active_admin_cannot_be_demoted_disabled_or_reset(api, create_client):
    api.post("/invitations", json={"name": "not yet", "role": "admin"})
    create_client("admin", "gone")
    api.patch("/users/gone", json={"disabled": True})
    for response in (
        api.patch("/users/admin", json={"role": "reader"}),
        api.patch("/users/admin", json={"disabled": True}),
        api.post("/users/admin/reset"),
    ):
        assert "Make another user an admin first" in response.json()["detail"]
    api.patch("/users/gone", json={"disabled": False})
    assert api.patch("/users/admin", json={"role": "reader"}).json()["role"] == "reader"


def test_concurrent_demotions_leave_one_admin(app_context):
    admins = [add_user(app_context, "admin", f"admin{index}") for index in range(6)]

    def demote_admin(admin):
        try:
            return user_admin.change_user(
                app_context, admin, admin.name, user_admin.UserChange(role="reader")
            ).role
        except ConflictError:
            return "admin"

    with ThreadPoolExecutor(6) as executor:
        assert sorted(executor.map(demote_admin, admins)) == ["admin"] + ["reader"] * 5
