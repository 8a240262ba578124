"""Flags the examples whose source document has been removed from its corpus.

The flags are stored outside the entry's parts, so undo and restore cannot clear them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from app.core.app_context import AppContext
from app.db.corpora import Corpus, StoredBlock, StoredDocument
from app.db.dictionaries import EntryChange, QuotedCorpus, StoredEntry
from app.db.jobs import Job

# Every import job loads this module, and few of them erase a document.
lazy from app.dictionaries.content import EntryContent
lazy from app.dictionaries.part_table import EntryDiff, EntryPartTable, PartFields


def apply_flags(row: StoredEntry, content: EntryContent) -> bool:
    """Set `source_removed` on the examples in `content`. Returns whether any is withheld."""
    flagged_ids, has_withheld = set(row.removed_sources), False
    for collocation in content.list_collocations() if flagged_ids else []:
        for example in collocation.examples:
            example.source_removed = example.id in flagged_ids
            has_withheld |= example.is_withheld
    return has_withheld


def flag_added_examples(session: Session, row: StoredEntry, difference: EntryDiff) -> None:
    """Flag examples that an edit read from a revision which a removal has since replaced."""
    document_ids = {
        part_id: document_id
        for part_id, source in _iter_added_sources(difference)
        if (document_id := source.get("document_id"))
    }
    if document_ids:
        query = sa.select(StoredDocument.id).where(StoredDocument.id.in_(document_ids.values()))
        existing_ids = set(session.scalars(query.where(~StoredDocument.removed)))
        _add_flags(row, [key for key, value in document_ids.items() if value not in existing_ids])


def flag_entries(app_context: AppContext, corpus_id: int) -> None:
    """Flag examples, in every version of every entry of the dictionaries that quote the corpus."""
    with app_context.database.read() as session:
        query = sa.select(QuotedCorpus.dictionary_id).filter_by(corpus_id=corpus_id)
        dictionary_ids = session.scalars(query).all()
    for dictionary_id in dictionary_ids:
        example_ids = defaultdict(list)
        with app_context.database.read() as session:
            documents = _QuotedDocuments(session, dictionary_id)
            for entry_id, part_id, source in _iter_sources(session, dictionary_id):
                if documents.is_removed(source):
                    example_ids[entry_id].append(part_id)
        for entry_id, part_ids in example_ids.items():
            with app_context.database.write() as session:
                options = [undefer("*")]
                if row := session.get(StoredEntry, entry_id, options=options, with_for_update=True):
                    _add_flags(row, part_ids)
                    row.flagged = apply_flags(
                        row, EntryPartTable(row.parts, row.version).build_content()
                    )


def _add_flags(row: StoredEntry, part_ids: Collection[str]) -> None:
    row.removed_sources = sorted({*row.removed_sources, *part_ids})


def _iter_added_sources(difference: EntryDiff) -> Iterator[tuple[str, PartFields]]:
    for part_id, (old, new) in difference.items():
        if old is None and new and new["kind"] == "example":
            yield part_id, new["source"]


def _iter_sources(session: Session, dictionary_id: int) -> Iterator[tuple[int, str, PartFields]]:
    """Every example is added by a change, so the history covers those that were undone too."""
    changes = sa.select(EntryChange.entry_id, EntryChange.difference).join(StoredEntry)
    changes = changes.filter_by(dictionary_id=dictionary_id).execution_options(yield_per=100)
    for entry_id, difference in session.execute(changes):
        yield from ((entry_id, *added) for added in _iter_added_sources(difference))


class _QuotedDocuments:
    """The documents of all corpora that a dictionary quotes, indexed by name."""

    def __init__(self, session: Session, dictionary_id: int) -> None:
        quoted = sa.select(Corpus).join(QuotedCorpus).filter_by(dictionary_id=dictionary_id)
        corpora = session.scalars(quoted).all()
        self._corpus_ids = {corpus.name: corpus.id for corpus in corpora if not corpus.deleted}
        self._deleted_names = {
            corpus.name.rpartition(" (")[0] for corpus in corpora if corpus.deleted
        }
        self._by_id: dict[int, Any] = {}
        self._by_name: dict[str, list[Any]] = defaultdict(list)
        columns = (
            StoredDocument.id,
            StoredDocument.name,
            StoredDocument.attributes,
            StoredDocument.removed,
            Job.corpus_id,
        )
        query = sa.select(*columns).join_from(StoredDocument, StoredBlock).join(Job)
        for row in session.execute(query.where(Job.corpus_id.in_(self._corpus_ids.values()))):
            self._by_id[row.id] = row
            self._by_name[row.name].append(row)

    def is_removed(self, source: PartFields) -> bool:
        """Whether a stored `Quotation` is of a removed document. An ambiguous match counts."""
        if source["corpus"] in self._deleted_names and source["corpus"] not in self._corpus_ids:
            return False
        if matches := self._find_documents(source):
            return any(document.removed for document in matches)
        # The document is erased, unless it was in a corpus that has been deleted as a whole.
        names = self._corpus_ids.keys() - self._deleted_names
        return not self._deleted_names or source["corpus"] in names

    def _find_documents(self, source: PartFields) -> list[Any]:
        if document_id := source.get("document_id"):
            document = self._by_id.get(document_id)
            # SQLite reuses the ids of deleted rows.
            return [document] if document and document.name == source["document"] else []
        corpus_id = self._corpus_ids.get(source["corpus"])
        matches = self._by_name.get(source["document"], [])
        matches = [row for row in matches if corpus_id in (None, row.corpus_id)]
        return [row for row in matches if row.attributes == source["metadata"]] or matches
