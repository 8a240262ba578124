"""Edits to an entry: updating fields, and moving, adding and removing parts."""

import re
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import LongText, Natural, RequestModel, Text
from app.db.base import get_utc_now
from app.dictionaries.content import (
    DictionaryEntry,
    EntryCollocation,
    EntryGroup,
    EntrySection,
    EntrySense,
    EntryStatus,
)
from app.dictionaries.headword_lists import list_lexicographers, validate_assignee
from app.dictionaries.history import BaseVersion, EntryEdit, open_entry_edit, read_entry
from app.dictionaries.part_table import PART_MODELS, ROOT_ID, EntryPartTable, PartFields
from app.dictionaries.placement import get_or_create_section
from app.dictionaries.projects import find_dictionary
from app.dictionaries.suggestions import compute_suggestion_baseline
from app.runtime.errors import InvalidInputError

ProseText = Annotated[LongText, Field(max_length=10_000)]
LabelList = Annotated[
    list[Text],
    Field(max_length=50),
    AfterValidator(lambda labels: list(dict.fromkeys(filter(None, labels)))),
]

_REQUIRED_FIELDS = {"form", "heading", "text"}
_PARENT_KINDS = {
    "sense": ("entry",),
    "section": ("sense",),
    "group": ("section", "sense"),
    "collocation": ("group", "section", "sense"),
    "example": ("collocation",),
}


class EntryPartUpdate(BaseModel):
    """The fields to change. Unlike in other requests, an empty value clears the field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Natural = Field(description=BaseVersion.model_fields["version"].description)
    form: Text | None = None
    indicator: Text | None = None
    definition: ProseText | None = None
    heading: Text | None = None
    label: Text | None = None
    text: ProseText | None = None
    labels: LabelList | None = None
    note: ProseText | None = None
    status: EntryStatus | None = None
    assignee: Text | None = None
    automatic: bool | None = Field(None, description="False marks a draft as reviewed.")
    kept: bool | None = Field(None, description="Export an example whose document was removed.")


class EntryPartMove(BaseVersion):
    to: Text = Field(
        description="The new parent. A collocation that goes to a section starts a group there, "
        "and what goes to a sense joins that sense's section for its relation."
    )
    before: Text | None = Field(None, description="A part of `to`. By default it goes last.")


class NewSense(RequestModel):
    indicator: Text = ""
    definition: ProseText = ""


class NewCollocation(RequestModel):
    to: Text = Field(description="A sense or a section.")
    form: Text = Field(min_length=1)


def update_part(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    update: EntryPartUpdate,
) -> DictionaryEntry:
    """Apply `update` to a part, or to the entry if `part_id` is ROOT_ID; return the entry.

    Finishing an entry for the first time stores the currently eligible collocations as the baseline
    for suggestions.
    """
    dictionary = find_dictionary(app_context, user, dictionary_name)
    values = update.model_dump(exclude={"version"}, exclude_none=True)
    if update.assignee:
        values["assignee"] = validate_assignee(
            update.assignee, list_lexicographers(app_context, user)
        )
    baseline_keys = None
    if update.status == "finished":
        baseline_keys = compute_suggestion_baseline(
            app_context, user, dictionary, read_entry(app_context, user, dictionary_name, entry_id)
        )
    with open_entry_edit(app_context, user, dictionary, entry_id, update.version) as edit:
        part_fields = edit.get_active_part(part_id)
        _validate_fields(part_fields["kind"], values)
        values = {
            field: value for field, value in values.items() if value != part_fields.get(field)
        }
        edit.summary = "; ".join(
            _describe_field_change(edit.parts.describe_part(part_id), *item)
            for item in values.items()
        )
        if "text" in values:
            values |= {"marks": _remap_marks(part_fields, values["text"]), "adapted": True}
        if "status" in values and baseline_keys is not None:
            values["automatic"] = False
            # A later baseline would include the suggestions that nobody has reviewed yet.
            if edit.row.finished_at is None:
                edit.row.passed_over = baseline_keys
            edit.row.finished_at = get_utc_now()
        part_fields |= values
    return edit.entry


def move_part(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    move: EntryPartMove,
) -> DictionaryEntry:
    """Move a part under `move.to`, creating a section or group if needed, and return the entry."""
    with open_entry_edit(
        app_context,
        user,
        find_dictionary(app_context, user, dictionary_name),
        entry_id,
        move.version,
    ) as edit:
        parts, kind = edit.parts, edit.get_active_part(part_id, *_PARENT_KINDS)["kind"]
        target_kind, parent_id, before_id = (
            edit.get_active_part(move.to, *_PARENT_KINDS[kind])["kind"],
            move.to,
            move.before,
        )
        if before_id:
            edit.get_active_part(before_id)
        if kind == "example" and parent_id != parts.fields_by_id[part_id]["parent"]:
            raise InvalidInputError("An example stays with its collocation.")
        if target_kind == "sense" and kind != "section":
            source_section_id = next(
                ancestor_id
                for ancestor_id in parts.iter_ancestor_ids(part_id)
                if parts.fields_by_id[ancestor_id]["kind"] == "section"
            )
            parent_id, before_id = (
                get_or_create_section(
                    parts,
                    parent_id,
                    EntrySection.model_validate(parts.fields_by_id[source_section_id]),
                ),
                None,
            )
        if kind == "collocation" and target_kind != "group":
            parent_id, before_id = parts.add_part(EntryGroup(), parent_id, before_id), None
        if before_id != part_id:
            parts.move_part(part_id, parent_id, before_id)
        edit.summary = f"Moved {parts.describe_part(part_id)}"
    return edit.entry


def remove_part(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    base_version: BaseVersion,
) -> DictionaryEntry:
    """Mark a part as removed and return the entry. The last sense cannot be removed."""
    with open_entry_edit(
        app_context,
        user,
        find_dictionary(app_context, user, dictionary_name),
        entry_id,
        base_version.version,
    ) as edit:
        edit.get_active_part(part_id, *_PARENT_KINDS)["removed"] = True
        if not edit.parts.list_child_ids(ROOT_ID):
            raise InvalidInputError(
                "An entry needs one sense. Add another before you remove this one."
            )
        edit.summary = f"Removed {edit.parts.describe_part(part_id)}"
    return edit.entry


def add_sense(
    app_context: AppContext, user: User, dictionary_name: str, entry_id: int, new_sense: NewSense
) -> DictionaryEntry:
    """Append a sense to the entry and return the entry."""
    with open_entry_edit(
        app_context, user, find_dictionary(app_context, user, dictionary_name), entry_id
    ) as edit:
        _set_added_summary(edit, edit.parts.add_part(EntrySense(**dict(new_sense)), ROOT_ID))
    return edit.entry


def add_collocation(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    new_collocation: NewCollocation,
) -> DictionaryEntry:
    """Add a manually entered collocation, unless the sense has that form, and return the entry.

    It has no corpus evidence, and no judgement is recorded.
    """
    with open_entry_edit(
        app_context, user, find_dictionary(app_context, user, dictionary_name), entry_id
    ) as edit:
        parts, section_id = edit.parts, new_collocation.to
        is_sense = edit.get_active_part(new_collocation.to, "sense", "section")["kind"] == "sense"
        sense_id = (
            new_collocation.to if is_sense else parts.fields_by_id[new_collocation.to]["parent"]
        )
        if not _has_form(parts, sense_id, new_collocation.form):
            if is_sense:
                section_id = get_or_create_section(
                    parts, new_collocation.to, EntrySection(heading="other phrases")
                )
            group_id = parts.add_part(EntryGroup(), section_id)
            _set_added_summary(
                edit,
                parts.add_part(
                    EntryCollocation(form=new_collocation.form, collocate=new_collocation.form),
                    group_id,
                ),
            )
    return edit.entry


def _has_form(parts: EntryPartTable, sense_id: str, form: str) -> bool:
    return any(
        part_fields.get("form") == form
        and sense_id in parts.iter_ancestor_ids(part_id)
        and not parts.is_removed(part_id)
        for part_id, part_fields in parts.fields_by_id.items()
    )


def _set_added_summary(edit: EntryEdit, part_id: str) -> None:
    edit.summary = f"Added {edit.parts.describe_part(part_id)}"


def _validate_fields(kind: str, values: dict[str, Any]) -> None:
    """Raise InvalidInputError for a field that a `kind` part lacks, or an empty required one."""
    editable = PART_MODELS[kind].editable_fields
    for field, value in values.items():
        if field not in editable:
            raise InvalidInputError(
                f"This {kind} has no {field}. It has: {', '.join(sorted(editable))}."
            )
        if field in _REQUIRED_FIELDS and not value:
            raise InvalidInputError(f"The {field} cannot be empty. Type one, or remove the {kind}.")


def _describe_field_change(part_description: str, field: str, value: Any) -> str:
    """Return the history summary for setting `field` to `value`."""
    if field == "kept":
        return f"{'Kept' if value else 'Withheld'} {part_description}, whose document was removed"
    if field == "automatic":
        return "Marked the entry as automatic" if value else "Reviewed the draft"
    text = ", ".join(value) if isinstance(value, list) else value
    if not text:
        return f"Cleared the {field} of {part_description}"
    return (
        f"Set the {field} of {part_description} to “{text if len(text) <= 80 else text[:80] + '…'}”"
    )


def _remap_marks(example: PartFields, text: str) -> list[dict[str, Any]]:
    """Return the marks of `example` whose words remain in the edited `text`, with new offsets."""
    old_tokens, new_tokens = (
        re.findall(r"\w+|\W", version_text) for version_text in (example["text"], text)
    )
    old_offsets, new_offsets = (
        [0, *accumulate(map(len, tokens))] for tokens in (old_tokens, new_tokens)
    )
    return [
        mark | {"start": mark["start"] + shift, "end": mark["end"] + shift}
        for old_index, new_index, size in SequenceMatcher(
            None, old_tokens, new_tokens
        ).get_matching_blocks()
        for shift in [new_offsets[new_index] - old_offsets[old_index]]
        for mark in example["marks"]
        if old_offsets[old_index] <= mark["start"] and mark["end"] <= old_offsets[old_index + size]
    ]
