"""The stored form of an entry: a flat table of parts, each with its parent and rank.

An edit changes a few fields, so two edits conflict only if they change the same one, and each edit
can be reverted independently. A removed part is retained with a flag, so that no draft adds it
again.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from app.dictionaries.content import (
    CollocationKey,
    EntryCollocation,
    EntryContent,
    EntryExample,
    EntryGroup,
    EntryPart,
    EntrySection,
    EntrySense,
)
from app.runtime.errors import InvalidInputError, NotFoundError

ROOT_ID = "entry"
PART_MODELS: dict[str, type[EntryPart]] = {
    "entry": EntryContent,
    "sense": EntrySense,
    "section": EntrySection,
    "group": EntryGroup,
    "collocation": EntryCollocation,
    "example": EntryExample,
}
CONTAINER_KINDS = ("section", "group")
"""Kinds of part that only group other parts, and are hidden while empty."""
MAX_PARTS = 10_000

SiblingRank = int | Fraction
"""Most ranks are integers, which compare many times faster than fractions."""
PartFields = dict[str, Any]
EntryDiff = dict[str, list[PartFields | None]]
"""For each part id, the changed fields before and after. None means that the part did not exist."""

_KIND_BY_MODEL = {model: kind for kind, model in PART_MODELS.items()}


def compute_entry_diff(before: dict[str, PartFields], after: dict[str, PartFields]) -> EntryDiff:
    """Return the diff between two part tables, each of which maps part ids to fields."""
    diff: EntryDiff = {}
    for part_id in before | after:
        old_fields, new_fields = before.get(part_id), after.get(part_id)
        if old_fields is None or new_fields is None:
            diff[part_id] = [old_fields, new_fields]
        elif changed_names := [
            name for name in new_fields if old_fields.get(name) != new_fields[name]
        ]:
            diff[part_id] = [
                {name: side.get(name) for name in changed_names}
                for side in (old_fields, new_fields)
            ]
    return diff


class EntryPartTable:
    """A mutable copy of an entry's parts, which tracks changes against the stored ones."""

    def __init__(self, stored: dict[str, PartFields], version: int) -> None:
        """Copy `stored`. `version` is the version being created, and prefixes new parts' ids."""
        self._stored, self._version, self._added_count = stored, version, 0
        self.fields_by_id = {part_id: dict(part_fields) for part_id, part_fields in stored.items()}

    @classmethod
    def from_headword(cls, headword: str, assignee: str = "") -> EntryPartTable:
        """Return the parts of a new entry with one empty sense."""
        parts = cls({}, 0)
        parts._insert_subtree(
            EntryContent(form=headword, assignee=assignee, senses=[EntrySense()]), None, 0
        )
        return parts

    def get_part_fields(self, part_id: str, *kinds: str) -> PartFields:
        """Return a part's fields. Raises if it is unknown or not of `kinds`, if given."""
        if part_id not in self.fields_by_id:
            raise NotFoundError(f"The entry has no part {part_id!r}.")
        if kinds and (kind := self.fields_by_id[part_id]["kind"]) not in kinds:
            raise InvalidInputError(
                f"Part {part_id} is of the kind {kind}. This needs: {', '.join(kinds)}."
            )
        return self.fields_by_id[part_id]

    def iter_ancestor_ids(self, part_id: str | None) -> Iterator[str]:
        """Yield `part_id`, its parent's id, and so on up to the root."""
        while part_id in self.fields_by_id:
            yield part_id
            part_id = self.fields_by_id[part_id]["parent"]

    def is_removed(self, part_id: str) -> bool:
        """Return whether the part or any of its ancestors is marked as removed."""
        return any(
            self.fields_by_id[ancestor_id]["removed"]
            for ancestor_id in self.iter_ancestor_ids(part_id)
        )

    def list_child_ids(self, parent_id: str) -> list[str]:
        """Return the ids of the children of `parent_id` that are not removed, in rank order."""
        child_ids = (
            part_id
            for part_id, part_fields in self.fields_by_id.items()
            if part_fields["parent"] == parent_id
        )
        return sorted(
            (part_id for part_id in child_ids if not self.fields_by_id[part_id]["removed"]),
            key=self._get_sort_key,
        )

    def list_visible_ids(self) -> set[str]:
        """Return the part ids in `build_content`: no removed part and no empty container."""
        return {
            ancestor_id
            for part_id, part_fields in self.fields_by_id.items()
            if part_fields["kind"] not in CONTAINER_KINDS and not self.is_removed(part_id)
            for ancestor_id in self.iter_ancestor_ids(part_id)
        }

    def get_collocation_keys(self) -> dict[str, CollocationKey]:
        """Map the part id of every collocation, removed or not, to its key."""
        return {
            part_id: CollocationKey(*(part_fields[name] for name in CollocationKey._fields))
            for part_id, part_fields in self.fields_by_id.items()
            if part_fields["kind"] == "collocation"
        }

    def describe_part(self, part_id: str) -> str:
        """Return a phrase that names the part in history summaries and messages."""
        part_fields = self.fields_by_id[part_id]
        match part_fields["kind"]:
            case "entry":
                return "the entry"
            case "collocation":
                return f"“{part_fields['form']}”"
            case "example":
                return f"an example of {self.describe_part(part_fields['parent'])}"
        title = (
            part_fields.get("indicator") or part_fields.get("heading") or part_fields.get("label")
        )
        return f"the {part_fields['kind']} “{title}”" if title else f"a {part_fields['kind']}"

    def add_part(self, part: EntryPart, parent_id: str, before_id: str | None = None) -> str:
        """Insert `part`'s subtree under `parent_id`, before `before_id` or last; return its id."""
        part_id = self._insert_subtree(
            part, parent_id, self._compute_insertion_rank(parent_id, before_id)
        )
        if len(self.fields_by_id) > MAX_PARTS:
            raise InvalidInputError(
                f"An entry holds {MAX_PARTS:,} collocations and examples at most."
            )
        return part_id

    def move_part(self, part_id: str, parent_id: str, before_id: str | None) -> None:
        self.fields_by_id[part_id] |= {
            "rank": str(self._compute_insertion_rank(parent_id, before_id)),
            "parent": parent_id,
        }

    def build_content(self) -> EntryContent:
        """Return the visible parts' tree. A new entry with collocations becomes "in progress"."""
        child_ids = defaultdict(list)
        for part_id in sorted(self.fields_by_id, key=self._get_sort_key):
            if not self.fields_by_id[part_id]["removed"]:
                child_ids[self.fields_by_id[part_id]["parent"]].append(part_id)

        def build_subtree(part_id: str) -> PartFields | None:
            part_fields = self.fields_by_id[part_id]
            parts = [part for part in map(build_subtree, child_ids[part_id]) if part]
            if not parts and part_fields["kind"] in CONTAINER_KINDS:
                return None
            return part_fields | {
                "id": part_id,
                PART_MODELS[part_fields["kind"]].children_field or "parts": parts,
            }

        content = EntryContent.model_validate(build_subtree(ROOT_ID))
        if content.status == "new" and content.list_collocations():
            content.status = "in progress"
        return content

    def compute_diff(self) -> EntryDiff:
        """Return the changes made since the table was loaded."""
        return compute_entry_diff(self._stored, self.fields_by_id)

    def revert_diff(self, diff: EntryDiff) -> None:
        """Restore the old fields recorded in `diff`, and delete the parts that it added."""
        for part_id, (old_fields, _) in diff.items():
            if old_fields is None:
                del self.fields_by_id[part_id]
            else:
                self.fields_by_id[part_id] = self.fields_by_id.get(part_id, {}) | old_fields

    def _get_sort_key(self, part_id: str) -> tuple[SiblingRank, str]:
        rank = self.fields_by_id[part_id]["rank"]
        return Fraction(rank) if "/" in rank else int(rank), part_id

    def _compute_insertion_rank(self, parent_id: str, before_id: str | None) -> SiblingRank:
        """Return a rank just before `before_id`, or last if it is None.

        Ranks are fractions, so no sibling has to be renumbered.
        """
        siblings = self.list_child_ids(parent_id)
        ranks = [self._get_sort_key(part_id)[0] for part_id in siblings]
        if before_id is None:
            return max(ranks, default=0) + 1
        if before_id not in siblings:
            raise InvalidInputError(f"Part {before_id} is not in part {parent_id}.")
        index = siblings.index(before_id)
        return Fraction(ranks[index - 1] + ranks[index], 2) if index else ranks[0] - 1

    def _insert_subtree(self, part: EntryPart, parent_id: str | None, rank: SiblingRank) -> str:
        """Store `part` and its descendants under new ids, and return the id of `part`."""
        part_id = ROOT_ID if parent_id is None else f"{self._version}-{self._added_count}"
        self._added_count += 1
        position_fields = {
            "kind": _KIND_BY_MODEL[type(part)],
            "parent": parent_id,
            "rank": str(rank),
        }
        content_fields = part.model_dump(mode="json", exclude={"id", part.children_field or "id"})
        self.fields_by_id[part_id] = content_fields | position_fields | {"removed": False}
        for index, child in enumerate(
            getattr(part, part.children_field) if part.children_field else []
        ):
            self._insert_subtree(child, part_id, index)
        return part_id
