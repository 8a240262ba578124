"""Reads entries, and edits them in versioned transactions with conflict detection and undo."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session, undefer

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import Natural, RequestModel, ResultModel
from app.corpora.corpus_view import CorpusView
from app.db.base import get_utc_now
from app.db.dictionaries import EntryChange, StoredEntry
from app.dictionaries.content import DictionaryEntry, EntryContent
from app.dictionaries.part_table import ROOT_ID, EntryDiff, EntryPartTable, PartFields
from app.dictionaries.projects import DictionaryInfo, find_dictionary, record_quoted_corpus
from app.dictionaries.removed_sources import apply_flags, flag_added_examples
from app.dictionaries.reversal import restore_part_with_ancestors, revert_change
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError

UndoDirection = Literal["undo", "redo"]


class BaseVersion(RequestModel):
    version: Natural = Field(
        description="The entry's version as you last saw it. If someone has since changed what "
        "this would change, it fails with 409."
    )


class EntryRestoreRequest(BaseVersion):
    to: Natural = Field(description="The version to bring back.")


class EntryChangeInfo(ResultModel):
    version: int
    author: str
    summary: str
    created_at: datetime


class EntryHistory(ResultModel):
    total: int
    items: list[EntryChangeInfo] = Field(description="Newest first.")
    undo: EntryChangeInfo | None = Field(description="Your change that an undo would reverse.")
    redo: EntryChangeInfo | None


@dataclass
class EntryEdit:
    """An edit in progress. Modify `parts`, and describe the change in `summary`."""

    session: Session
    row: StoredEntry
    parts: EntryPartTable
    base_version: int | None
    summary: str = ""
    kind: str = "edit"
    saved_content: EntryContent | None = None

    def get_active_part(self, part_id: str, *kinds: str) -> PartFields:
        """Return the mutable fields of a part that is not removed and is of `kinds`, if given.

        If the part is missing or removed, raises ConflictError if a change after `base_version`
        touched it or an ancestor, and NotFoundError otherwise.
        """
        if part_id not in self.parts.fields_by_id or self.parts.is_removed(part_id):
            ancestor_ids = {*self.parts.iter_ancestor_ids(part_id), part_id}
            for change in self.list_concurrent_changes():
                if ancestor_ids & change.difference.keys():
                    raise _build_conflict_error(change)
            raise NotFoundError(f"The entry has no part {part_id!r}. Someone may have removed it.")
        return self.parts.get_part_fields(part_id, *kinds)

    def record_source_corpus(self, corpus: CorpusView) -> None:
        """Record that the entry's dictionary quotes `corpus`."""
        record_quoted_corpus(self.session, self.row.dictionary_id, corpus.info.id)

    def list_concurrent_changes(self) -> list[EntryChange]:
        """Return the changes after `base_version`, newest first, or [] if it is None."""
        return (
            []
            if self.base_version is None
            else _list_changes_since(self.session, self.row, self.base_version)
        )

    @property
    def entry(self) -> DictionaryEntry:
        return build_entry(self.row, self.saved_content)


def build_entry(row: StoredEntry, content: EntryContent | None = None) -> DictionaryEntry:
    """Return the entry of `row`, using `content` if it is already built."""
    content = content or EntryPartTable(row.parts, row.version).build_content()
    row_fields = ("id", "headword", "version", "updated_at", "finished_at")
    return DictionaryEntry(
        flagged=apply_flags(row, content),
        **dict(content)
        | {field: getattr(row, field) for field in row_fields}
        | {"pos": row.pos or None},
    )


def get_entry_row(
    session: Session, dictionary: DictionaryInfo, entry_id: int, *, lock: bool = False
) -> StoredEntry:
    """Return the entry's row, locked if `lock`. Raises NotFoundError if not in `dictionary`."""
    row = session.get(StoredEntry, entry_id, options=[undefer("*")], with_for_update=lock or None)
    if row is None or row.dictionary_id != dictionary.id:
        raise NotFoundError(f"The dictionary {dictionary.name!r} has no entry {entry_id}.")
    return row


def read_entry(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    version: int | None = None,
) -> DictionaryEntry:
    """Return the entry at `version`, by default the latest.

    Withheld examples are omitted for users without the `curate` permission.
    """
    dictionary = find_dictionary(app_context, user, dictionary_name)
    with app_context.database.read() as session:
        row = get_entry_row(session, dictionary, entry_id)
        parts = EntryPartTable(row.parts, row.version)
        if version is not None:
            _revert_to_version(session, row, parts, version)
        change = None if version is None else session.get(EntryChange, (entry_id, version))
    entry = build_entry(row, parts.build_content())
    entry.updated_at = change.created_at if change else row.updated_at
    entry.version = row.version if version is None else version
    return entry if user.has_permission("curate") else entry.drop_withheld_examples()


def delete_entry(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    base_version: BaseVersion,
) -> None:
    """Delete the entry. Raises ConflictError if it has changed since `base_version`."""
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    with app_context.database.write() as session:
        row = get_entry_row(session, dictionary, entry_id, lock=True)
        if later_changes := _list_changes_since(session, row, base_version.version):
            raise _build_conflict_error(later_changes[0])
        session.delete(row)


@contextmanager
def open_entry_edit(
    app_context: AppContext,
    user: User,
    dictionary: DictionaryInfo,
    entry_id: int,
    base_version: int | None = None,
) -> Iterator[EntryEdit]:
    """Yield an edit of the locked entry, and save its changes as one version in one transaction.

    Raises ConflictError if it overlaps a change made after `base_version`. Only edits that add
    parts may omit `base_version`.
    """
    require_permission(user, "curate")
    with app_context.database.write() as session:
        row = get_entry_row(session, dictionary, entry_id, lock=True)
        edit = EntryEdit(session, row, EntryPartTable(row.parts, row.version + 1), base_version)
        yield edit
        if not (diff := edit.parts.compute_diff()):
            return
        for change in edit.list_concurrent_changes():
            if _has_conflict(edit.parts, diff, change.difference):
                raise _build_conflict_error(change)
        content = edit.saved_content = edit.parts.build_content()
        row.parts, row.version, row.updated_at = (
            edit.parts.fields_by_id,
            row.version + 1,
            get_utc_now(),
        )
        row.status, row.assignee = content.status, content.assignee
        row.automatic, row.collocations = content.automatic, len(content.list_collocations())
        flag_added_examples(session, row, diff)
        row.flagged = apply_flags(row, content)
        session.add(
            EntryChange(
                entry_id=entry_id,
                version=row.version,
                author=user.name,
                kind=edit.kind,
                summary=edit.summary,
                difference=diff,
            )
        )


def read_entry_history(
    app_context: AppContext, user: User, dictionary_name: str, entry_id: int
) -> EntryHistory:
    """Return the entry's changes, newest first, with the user's next undo and redo."""
    dictionary = find_dictionary(app_context, user, dictionary_name)
    with app_context.database.read() as session:
        changes = _list_changes(session, get_entry_row(session, dictionary, entry_id))
    items = [EntryChangeInfo.model_validate(change) for change in reversed(changes)]
    return EntryHistory.model_validate(
        {"total": len(items), "items": items} | _find_undo_and_redo(changes, user)
    )


def undo_or_redo(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    direction: UndoDirection,
) -> DictionaryEntry:
    """Revert the user's last change or last undo, preserving other users' later changes.

    Raises ConflictError if there is nothing to revert, or a later change conflicts with it.
    """
    with open_entry_edit(
        app_context, user, find_dictionary(app_context, user, dictionary_name), entry_id
    ) as edit:
        if (
            change := _find_undo_and_redo(_list_changes(edit.session, edit.row), user)[direction]
        ) is None:
            raise ConflictError(f"You have nothing to {direction} in this entry.")
        base = EntryPartTable(edit.row.parts, change.version)
        _revert_to_version(edit.session, edit.row, base, change.version)
        if not revert_change(edit.parts, change.difference, base):
            raise ConflictError(
                f"Cannot {direction} “{change.summary}”, since someone has changed that part. "
                "Change it by hand, or restore an earlier version from the history."
            )
        original_summary = change.summary.removeprefix("Undid: ").removeprefix("Redid: ")
        edit.kind, edit.summary = direction, f"{direction[:2].title()}did: {original_summary}"
    return edit.entry


def restore_version(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    request: EntryRestoreRequest,
) -> DictionaryEntry:
    """Save the content of version `request.to` as a new version, keeping status and assignee."""
    with open_entry_edit(
        app_context,
        user,
        find_dictionary(app_context, user, dictionary_name),
        entry_id,
        request.version,
    ) as edit:
        if later_changes := edit.list_concurrent_changes():
            raise _build_conflict_error(later_changes[0])
        workflow_fields = {
            key: edit.parts.fields_by_id[ROOT_ID][key] for key in ("status", "assignee")
        }
        _revert_to_version(edit.session, edit.row, edit.parts, request.to)
        edit.parts.fields_by_id[ROOT_ID] |= workflow_fields
        edit.summary = f"Restored version {request.to}"
    return edit.entry


def restore_part(
    app_context: AppContext, user: User, dictionary_name: str, entry_id: int, part_id: str
) -> DictionaryEntry:
    """Restore one part that was removed, or that an undo or a restore deleted."""
    with open_entry_edit(
        app_context, user, find_dictionary(app_context, user, dictionary_name), entry_id
    ) as edit:
        changes = _list_changes_since(edit.session, edit.row, 0)
        restore_part_with_ancestors(edit.parts, part_id, (change.difference for change in changes))
        edit.summary = f"Restored {edit.parts.describe_part(part_id)}"
    return edit.entry


def _list_changes(session: Session, row: StoredEntry) -> list[EntryChange]:
    query = sa.select(EntryChange).where(EntryChange.entry_id == row.id)
    return list(session.scalars(query.order_by(EntryChange.version)))


def _list_changes_since(session: Session, row: StoredEntry, version: int) -> list[EntryChange]:
    """Return the changes after `version`, newest first."""
    if version > row.version:
        raise InvalidInputError(f"The entry has no version {version}. Its latest is {row.version}.")
    query = sa.select(EntryChange).where(
        EntryChange.entry_id == row.id, EntryChange.version.between(version + 1, row.version)
    )
    return list(session.scalars(query.options(undefer("*")).order_by(EntryChange.version.desc())))


def _revert_to_version(
    session: Session, row: StoredEntry, parts: EntryPartTable, version: int
) -> None:
    for change in _list_changes_since(session, row, version):
        parts.revert_diff(change.difference)


def _find_undo_and_redo(changes: list[EntryChange], user: User) -> dict[str, EntryChange | None]:
    """Return the tops of the user's undo and redo stacks, by replaying their changes."""
    undo_stack, redo_stack = list[EntryChange](), list[EntryChange]()
    for change in changes:
        if change.author != user.name:
            continue
        if change.kind == "edit":
            undo_stack.append(change)
            redo_stack.clear()
        else:
            source, target = (
                (undo_stack, redo_stack) if change.kind == "undo" else (redo_stack, undo_stack)
            )
            del source[-1:]
            target.append(change)
    return {
        "undo": undo_stack[-1] if undo_stack else None,
        "redo": redo_stack[-1] if redo_stack else None,
    }


def _has_conflict(parts: EntryPartTable, diff: EntryDiff, concurrent_diff: EntryDiff) -> bool:
    """Return whether both diffs change one field, or `diff` removes a subtree the other changed."""
    affected_ids = {
        ancestor_id
        for part_id in concurrent_diff
        for ancestor_id in parts.iter_ancestor_ids(part_id)
    }
    for part_id, (_, new_fields) in diff.items():
        changed_fields, concurrent_fields = (
            new_fields or {},
            concurrent_diff.get(part_id, [None, None])[1] or {},
        )
        if changed_fields.keys() & concurrent_fields.keys() or (
            changed_fields.get("removed") and part_id in affected_ids
        ):
            return True
    return False


def _build_conflict_error(change: EntryChange) -> ConflictError:
    return ConflictError(
        f"{change.author} has changed this in the meantime (version {change.version}: "
        f"{change.summary}). Your change was not saved."
    )
