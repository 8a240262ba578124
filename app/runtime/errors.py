"""Exceptions whose message is written for the user: the bad value, the choices and the fix."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any


class FirthianError(Exception):
    """Base class of the errors whose message every interface shows unchanged."""


class InvalidInputError(FirthianError):
    """The request or its data cannot be used as given."""


class NotFoundError(FirthianError):
    """The thing named does not exist."""


class StaleRevisionError(FirthianError):
    """The requested revision has been replaced."""


class ConflictError(FirthianError):
    """The request conflicts with the current state."""


class UnauthenticatedError(FirthianError):
    """Nobody is signed in, or the credentials are wrong."""


class ForbiddenError(FirthianError):
    """The user's role does not allow this."""


def validate_choice(parameter_name: str, value: str, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`. Otherwise raise an error that lists them."""
    if value not in choices:
        raise InvalidInputError(
            f"Unknown {parameter_name} {value!r}. Choose from: {', '.join(choices)}."
        )
    return value


def format_validation_error(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return a user-facing message for the most informative of pydantic's validation `errors`."""
    # A misspelt name is the cause of the missing one.
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    names = [str(part) for part in error["loc"] if part not in ("query", "body", "path")]
    last_location = [str(part) for part in error["loc"][-1:] if part != "body"]
    name = ".".join(names or last_location) or "the request"
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON at character {name}: {error['ctx']['error']}."
    if not names and isinstance(error["input"], bytes):
        return "Send the body as JSON, with the header Content-Type: application/json."
    if error["type"] == "missing":
        return f"A value for {name} is needed."
    if error["type"] == "extra_forbidden":
        missing = [error for error in errors if error["type"] == "missing"]
        hint = f" {format_validation_error(missing)}" if missing else ""
        return f"There is no setting {name[:100]!r}.{hint}"
    cause = error["msg"].removeprefix("Value error, ")
    shows_value = names and "password" not in name
    subject = f"{repr(error['input'])[:100]} for {name}" if shows_value else name
    return f"Cannot use {subject}: {cause[0].lower()}{cause[1:]}."
