"""Commands for accounts, API tokens and visibility."""

import sys
from typing import Annotated

import typer

from app.cli.terminal import open_app_context, print_status
lazy from app.admin.accounts import user_admin
lazy from app.admin.accounts.credentials import NewToken, NewUser, add_user, issue_token
lazy from app.admin.accounts.user_admin import (
    UserChange,
    assign_password,
    change_user,
    find_user,
    list_users,
    reset_password,
)
lazy from app.admin.accounts.visibility import AccessChange, change_access, describe_access
lazy from app.core.access import OPERATOR, ResourceKind
lazy from app.core.app_context import AppContext

commands = typer.Typer()
user_commands = typer.Typer(help="Manage accounts.", no_args_is_help=True)
commands.add_typer(user_commands, name="user")

UserNameArgument = Annotated[str, typer.Argument(help="The user's name.")]
RoleOption = Annotated[str, typer.Option(help="admin, lexicographer, annotator or reader.")]
PasswordStdinOption = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from stdin.")
]


@user_commands.command("add")
def run_user_add(
    name: UserNameArgument, role: RoleOption = "reader", password_stdin: PasswordStdinOption = False
) -> None:
    """Make an account."""

    new_user = NewUser(name=name, password=_read_password(password_stdin), role=role)
    user = add_user(open_app_context(), OPERATOR, new_user)
    print_status(f"Added {user.name} as {user.role}.")


@user_commands.command("invite")
def run_user_invite(name: UserNameArgument, role: RoleOption = "reader") -> None:
    """Make an account, and print a link on which its owner chooses the password."""

    app_context = open_app_context()
    _print_absolute_url(
        app_context,
        user_admin.invite_user(
            app_context, OPERATOR, user_admin.Invitee(name=name, role=role)
        ).link,
    )


@user_commands.command("reset")
def run_user_reset(name: UserNameArgument) -> None:
    """End a user's password, sessions and tokens, and print a link for a new password."""

    app_context = open_app_context()
    _print_absolute_url(app_context, reset_password(app_context, OPERATOR, name).link)


@user_commands.command("password")
def run_user_password(name: UserNameArgument, password_stdin: PasswordStdinOption = False) -> None:
    """Set a user's password, and end their sessions."""

    assign_password(open_app_context(), OPERATOR, name, _read_password(password_stdin))
    print_status(f"Changed the password of {name}.")


@user_commands.command("change")
def run_user_change(
    name: UserNameArgument,
    role: Annotated[str | None, typer.Option(help="The new role.")] = None,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable")] = None,
) -> None:
    """Change a user's role, or disable or enable them."""

    user = change_user(open_app_context(), OPERATOR, name, UserChange(role=role, disabled=disabled))
    print_status(f"{user.name}: {user.role}, {user.state}.")


@user_commands.command("list")
def print_users() -> None:
    """Print each user's name, role and state."""

    for user in list_users(open_app_context(), OPERATOR):
        print(user.name, user.role, user.state, sep="\t")


@user_commands.command("token")
def print_new_token(
    name: UserNameArgument, label: Annotated[str, typer.Option(help="What it is for.")] = ""
) -> None:
    """Print a new API token."""

    app_context = open_app_context()
    print(
        issue_token(
            app_context, find_user(app_context, OPERATOR, name), NewToken(label=label)
        ).token
    )


@commands.command("access")
def show_or_set_access(
    name: Annotated[str, typer.Argument(help="A corpus, or with --gold a gold standard.")],
    audience: Annotated[str | None, typer.Option(help="team, members or public.")] = None,
    member: Annotated[
        list[str] | None, typer.Option(help="Name every member. Implies --audience members.")
    ] = None,
    gold: Annotated[bool, typer.Option("--gold")] = False,
) -> None:
    """Show or set who sees a corpus or a gold standard."""

    app_context = open_app_context()
    kind: ResourceKind = "gold" if gold else "corpus"
    if audience or member:
        access_change = AccessChange.from_optional(audience=audience or "members", members=member)
        change_access(app_context, OPERATOR, kind, name, access_change)
    current_access = describe_access(app_context, OPERATOR, kind, name)
    print(current_access.audience, *current_access.members, sep="\t")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _print_absolute_url(app_context: AppContext, path: str) -> None:
    print((app_context.settings.url or "http://127.0.0.1:8000").rstrip("/") + path)
