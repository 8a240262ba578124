"""Drafts entries from a corpus's ranking: one entry synchronously, or all new entries in a job."""

import time
from contextlib import suppress

import sqlalchemy as sa

from app.collocations.sketches import count_headword
from app.core.access import OPERATOR, User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import JobInfo, describe_job, queue_job, update_job
from app.core.urls import build_api_url
from app.corpora.corpus_view import CorpusView, NodeQuery, open_corpus
from app.corpora.headwords import suggest_headwords
from app.db.base import get_utc_now
from app.db.dictionaries import EntryChange, QuotedCorpus, StoredEntry
from app.db.jobs import Job
from app.dictionaries.content import DictionaryEntry
from app.dictionaries.draft_collocations import (
    ENTRY_LAYER,
    build_collocations,
    choose_draft_measure,
    filter_new_collocations,
    find_new_collocations,
    select_draft_rows,
)
from app.dictionaries.exports.edition import DictionaryEdition
from app.dictionaries.headword_lists import (
    HeadwordListItem,
    find_corpus_reading,
    get_or_create_entry,
)
from app.dictionaries.history import open_entry_edit, read_entry
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.part_table import ROOT_ID, EntryPartTable
from app.dictionaries.placement import insert_collocations, preload_thesaurus
from app.dictionaries.projects import (
    ALPHABETICAL_ORDER,
    DictionaryInfo,
    EntryFilter,
    find_dictionary,
    list_visible_dictionaries,
    open_source_corpus,
    record_quoted_corpus,
)
from app.dictionaries.suggestions import SourceCorpusQuery
from app.runtime.errors import ConflictError, NotFoundError

_PROGRESS_INTERVAL_SECONDS = 0.5
_MAX_NAMED_HEADWORDS = 200
_DRAFT_SUMMARY_PREFIX = "Drafted "


def build_unsaved_draft(
    app_context: AppContext, user: User, corpus_name: str, query: NodeQuery
) -> DictionaryEdition:
    """Return a draft entry for `query.node` that belongs to no dictionary and is not saved."""
    corpus = open_corpus(app_context, user, corpus_name, query)
    layer = corpus.index.get_layer(ENTRY_LAYER)
    if not (reading := find_corpus_reading(layer, HeadwordListItem(query.node, query.pos))):
        near_matches = dict.fromkeys(
            f"{headword.word} {headword.pos}"
            for headword in suggest_headwords(corpus.index, layer, query.node)
        )
        node_text = f"{query.node!r} as {query.pos}" if query.pos else repr(query.node)
        hint = (
            f"Near matches: {', '.join(near_matches)}."
            if near_matches
            else "Try its dictionary form."
        )
        raise NotFoundError(f"The word {node_text} does not occur in {corpus_name!r}. {hint}")
    word, pos = reading
    node_counts, parts = (
        count_headword(corpus, word, pos),
        EntryPartTable(EntryPartTable.from_headword(word).fields_by_id, 1),
    )
    insert_collocations(parts, corpus, word, find_new_collocations(node_counts, parts))
    entry_fields = {"id": 1, "headword": word, "pos": pos, "version": 1, "automatic": True}
    entry = DictionaryEntry(
        **dict(parts.build_content()) | entry_fields, updated_at=get_utc_now(), finished_at=None
    )
    return DictionaryEdition(f"Draft from {corpus_name}", corpus.info.language, [entry])


def draft_entry(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    query: SourceCorpusQuery,
) -> DictionaryEntry:
    """Add the strong collocations that the entry lacks, and return it.

    Existing parts are unchanged and removed ones are not added again. Raises ConflictError if the
    entry is finished or there is nothing to add.
    """
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    entry = read_entry(app_context, user, dictionary_name, entry_id)
    corpus = open_source_corpus(app_context, user, dictionary, query.corpus, query)
    resolver = LemmaResolver.from_corpus(corpus)
    if (
        drafted_entry := _add_draft_collocations(
            corpus, resolver, dictionary, entry_id, entry.headword, entry.pos
        )
    ) is None:
        raise ConflictError(
            f"{corpus.info.name!r} has no strong collocation of {entry.headword!r} to add. "
            "Tick weaker ones in its sketch."
        )
    return drafted_entry


def queue_drafting_job(
    app_context: AppContext, user: User, dictionary_name: str, query: SourceCorpusQuery
) -> JobInfo:
    """Queue a job that drafts every entry whose status is new."""
    require_permission(user, "curate")
    dictionary = find_dictionary(app_context, user, dictionary_name)
    corpus = open_source_corpus(app_context, user, dictionary, query.corpus, query)
    with app_context.database.write() as session:
        record_quoted_corpus(session, dictionary.id, corpus.info.id)
        quoted_ids_query = sa.select(QuotedCorpus.corpus_id).filter_by(dictionary_id=dictionary.id)
        job = queue_job(
            session,
            "draft",
            result=build_api_url("dictionaries", dictionary_name),
            author=user.name,
            dictionary=dictionary.id,
            source=corpus.info.name,
            subcorpus=corpus.definition,
            about=[("corpus", corpus_id) for corpus_id in session.scalars(quoted_ids_query)],
        )
    return describe_job(app_context, user, job)


def run_drafting_job(app_context: AppContext, job: Job) -> None:
    """Draft each new entry in its own transaction, so that a rerun resumes with the rest."""
    user = OPERATOR.model_copy(update={"name": job.parameters["author"]})
    dictionaries = list_visible_dictionaries(app_context, user)
    for dictionary in (info for info in dictionaries if info.id == job.parameters["dictionary"]):
        query = SourceCorpusQuery.from_optional(subcorpus=job.parameters["subcorpus"])
        corpus = open_source_corpus(app_context, user, dictionary, job.parameters["source"], query)
        statement = sa.select(StoredEntry.id, StoredEntry.headword, StoredEntry.pos).where(
            *EntryFilter(status="new").build_conditions(dictionary)
        )
        with app_context.database.read() as session:
            rows = session.execute(statement.order_by(*ALPHABETICAL_ORDER)).all()
        next_report_time, resolver, empty_headwords = 0.0, LemmaResolver.from_corpus(corpus), []
        for done_count, (entry_id, word, pos) in enumerate(rows):
            if time.monotonic() >= next_report_time:
                stage = f"Drafting {len(rows):,} entries"
                update_job(app_context, job.id, stage=stage, done=done_count, total=len(rows))
                next_report_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            # Someone may have deleted or finished the entry since the list was read.
            with suppress(NotFoundError, ConflictError):
                if not _add_draft_collocations(
                    corpus, resolver, dictionary, entry_id, word, pos or None
                ):
                    lemma = resolver.resolve_headword(word, pos or None)
                    occurs = find_corpus_reading(
                        corpus.index.get_layer(ENTRY_LAYER), HeadwordListItem(lemma, pos or None)
                    )
                    empty_headwords.append(
                        (f"{word} ({pos.lower()})" if pos else word, bool(occurs))
                    )
        summary = _summarize_job(app_context, job, empty_headwords)
        update_job(app_context, job.id, parameters=job.parameters | {"summary": summary})


def _summarize_job(
    app_context: AppContext, job: Job, empty_headwords: list[tuple[str, bool]]
) -> str:
    """Return the job's summary: the drafted entry count, and the headwords that are still new.

    `empty_headwords` pairs each headword that got no collocation with whether the corpus has it.
    """
    # The history also counts the entries that an interrupted run of this job drafted.
    query = (
        sa.select(sa.func.count(EntryChange.entry_id.distinct()))
        .join(StoredEntry)
        .where(
            StoredEntry.dictionary_id == job.parameters["dictionary"],
            EntryChange.author == job.parameters["author"],
            EntryChange.created_at >= job.created_at,
            EntryChange.summary.startswith(_DRAFT_SUMMARY_PREFIX),
        )
    )
    with app_context.database.read() as session:
        lines = [f"Entries drafted: {session.scalars(query).one():,}."]
    for cause, expected in [("no strong collocation", True), ("not in the corpus", False)]:
        if headwords := [word for word, occurs in empty_headwords if occurs == expected]:
            omitted_count = len(headwords) - _MAX_NAMED_HEADWORDS
            suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
            lines.append(
                f"Still new, {cause}: {', '.join(headwords[:_MAX_NAMED_HEADWORDS])}{suffix}."
            )
    return "\n".join(lines)


def _add_draft_collocations(
    corpus: CorpusView,
    resolver: LemmaResolver,
    dictionary: DictionaryInfo,
    entry_id: int,
    headword: str,
    pos: str | None,
) -> DictionaryEntry | None:
    """Add new draft collocations to the entry and return it, or return None if there are none."""
    word = resolver.resolve_headword(headword, pos)
    if pos is None and (
        reading := find_corpus_reading(
            corpus.index.get_layer(ENTRY_LAYER), HeadwordListItem(word, None)
        )
    ):
        # The headword was listed before the corpus had it, and now gets its part of speech.
        pos = reading[1]
        get_or_create_entry(
            corpus.app_context, dictionary, resolver, HeadwordListItem(word, pos), entry_id
        )
    node_counts = count_headword(corpus, word, pos)
    measure = choose_draft_measure(node_counts)
    draft_collocations = build_collocations(
        node_counts, select_draft_rows(node_counts, measure), measure
    )
    preload_thesaurus(corpus)
    with open_entry_edit(corpus.app_context, corpus.user, dictionary, entry_id) as edit:
        if edit.row.status == "finished":
            raise ConflictError(
                "The entry is finished. Change its status before you draft into it."
            )
        if not (
            new_collocations := filter_new_collocations(edit.parts, draft_collocations, resolver)
        ):
            return None
        insert_collocations(edit.parts, corpus, word, new_collocations)
        edit.record_source_corpus(corpus)
        edit.parts.fields_by_id[ROOT_ID]["automatic"] = True
        edit.summary = f"{_DRAFT_SUMMARY_PREFIX}{len(new_collocations)} from {corpus.info.name}"
    return edit.entry
