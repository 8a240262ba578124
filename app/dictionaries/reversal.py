"""Reverts one change to an entry without losing, hiding or duplicating a later change."""

from collections.abc import Iterable

from app.dictionaries.part_table import (
    CONTAINER_KINDS,
    ROOT_ID,
    EntryDiff,
    EntryPartTable,
    PartFields,
    compute_entry_diff,
)


def revert_change(parts: EntryPartTable, diff: EntryDiff, base: EntryPartTable) -> bool:
    """Revert `diff` in `parts`. On False, `parts` is left invalid and must be discarded.

    `base` is the entry just after that change. The author's own later changes cancel out, since
    undo and redo follow a stack, so whatever differs from `base` is other users' work.
    """
    later_ids = compute_entry_diff(base.fields_by_id, parts.fields_by_id).keys()
    if _has_changed_fields(parts, diff) or _has_changed_removal(parts, base, diff):
        return False
    visible_before, fields_before = parts.list_visible_ids(), dict(parts.fields_by_id)
    parts.revert_diff(diff)
    base.revert_diff(diff)
    if not _retain_containers(parts, fields_before) or _has_changed_removal(parts, base, diff):
        return False
    visible_after, keys = parts.list_visible_ids(), parts.get_collocation_keys()
    hides_later_work = later_ids & (visible_before - visible_after)
    revealed_keys = {keys[part_id] for part_id in keys.keys() & (visible_after - visible_before)}
    retained_ids = later_ids & keys.keys() & visible_before
    duplicates_later_work = any(keys[part_id] in revealed_keys for part_id in retained_ids)
    return bool(parts.list_child_ids(ROOT_ID)) and not (hides_later_work or duplicates_later_work)


def restore_part_with_ancestors(
    parts: EntryPartTable, part_id: str, diffs: Iterable[EntryDiff]
) -> None:
    """Make a part and its ancestors visible again. `diffs` is the history, newest first.

    An undo or a restore deletes parts, and the descendants deleted with `part_id` are restored too.
    """
    deletions = [
        {key: old for key, (old, new) in diff.items() if old and new is None} for diff in diffs
    ]
    current_id: str | None = part_id
    while current_id:
        deleted = next((part_fields for part_fields in deletions if current_id in part_fields), {})
        if current_id not in parts.fields_by_id:
            subtree = EntryPartTable(deleted, 0)
            parts.fields_by_id |= {
                key: part_fields
                for key, part_fields in subtree.fields_by_id.items()
                if key == current_id
                or (key not in parts.fields_by_id and part_id in subtree.iter_ancestor_ids(key))
            }
        part_fields = parts.get_part_fields(current_id)
        part_fields["removed"], current_id = False, part_fields["parent"]


def _has_changed_fields(parts: EntryPartTable, diff: EntryDiff) -> bool:
    """Return whether `parts` no longer has the new values that `diff` recorded."""
    for part_id, (_, expected) in diff.items():
        part_fields = parts.fields_by_id.get(part_id)
        if (
            part_fields and {name: part_fields.get(name) for name in expected or part_fields}
        ) != expected:
            return True
    return False


def _has_changed_removal(parts: EntryPartTable, base: EntryPartTable, diff: EntryDiff) -> bool:
    """Return whether a later change removed or restored an ancestor of a part in `diff`."""
    part_ids = diff.keys() & parts.fields_by_id.keys() & base.fields_by_id.keys()
    return any(parts.is_removed(part_id) != base.is_removed(part_id) for part_id in part_ids)


def _retain_containers(parts: EntryPartTable, fields_before: dict[str, PartFields]) -> bool:
    """Restore deleted sections and groups with later children. Return False for other orphans."""
    children = [part_fields for part_fields in parts.fields_by_id.values() if part_fields["parent"]]
    while children:
        if (parent_id := children.pop()["parent"]) not in parts.fields_by_id:
            if fields_before.get(parent_id, {}).get("kind") not in CONTAINER_KINDS:
                return False
            parts.fields_by_id[parent_id] = fields_before[parent_id]
            children.append(fields_before[parent_id])
    return True
