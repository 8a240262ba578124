"""Roles and permission checks. Every service that a user can reach calls `require_permission`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.runtime.errors import ForbiddenError

Permission = Literal["read", "judge", "curate", "administer", "monitor"]
ResourceKind = Literal["corpus", "gold"]

ROLES: dict[str, set[Permission]] = {
    "admin": {"read", "judge", "curate", "administer", "monitor"},
    "lexicographer": {"read", "judge", "curate"},
    "annotator": {"read", "judge"},
    "reader": {"read"},
}
_ANONYMOUS_ROLES: dict[str, set[Permission]] = {"visitor": {"read"}, "scraper": {"monitor"}}
_PERMISSIONS = ROLES | _ANONYMOUS_ROLES


class User(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)

    id: int | None
    name: str
    role: str
    barred: frozenset[tuple[ResourceKind, int]] = Field(frozenset(), exclude=True)
    confined_to: frozenset[tuple[ResourceKind, int]] | None = Field(None, exclude=True)
    secret_id: int | None = Field(None, exclude=True)
    """The id of the session or API token that authenticated the request."""
    ip_address: str = Field("", exclude=True)
    """Identifies a visitor, who has no account."""

    def has_permission(self, permission: Permission) -> bool:
        return permission in _PERMISSIONS[self.role]

    def can_see(self, kind: ResourceKind, resource_id: int) -> bool:
        """Return whether the corpus or gold standard `resource_id` is visible to this user.

        An invisible resource is omitted from lists, and a lookup by its name fails.
        """
        if self.confined_to is not None:
            return (kind, resource_id) in self.confined_to
        return (kind, resource_id) not in self.barred


OPERATOR = User(id=None, name="operator", role="admin")
"""The user for CLI commands and workers, which have direct access to the database."""

SCRAPER = User(id=None, name="scraper", role="scraper", confined_to=frozenset())
"""The user authenticated by the metrics token."""


def require_permission(user: User, permission: Permission) -> None:
    """Raise an error (HTTP 403) unless the role of `user` grants `permission`."""
    if not user.has_permission(permission):
        roles = " or ".join(
            role for role, permissions in ROLES.items() if permission in permissions
        )
        raise ForbiddenError(
            f"This needs the role {roles}, and {user.name} has the role {user.role}."
        )
