"""Saved candidate lists, extracted from a corpus by a job or imported from a table."""

import io
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl
import sqlalchemy as sa
from pydantic import Field

from app.core.access import OPERATOR, User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import queue_job, update_job
from app.core.results import ResultModel, Text, validate_name
from app.core.urls import build_api_url
from app.corpora.corpus_view import CorpusQuery, CorpusView, SubcorpusName, open_corpus
from app.corpora.imports.uploads import sanitize_text
from app.corpora.revisions import resolve_correction_chains
from app.counting.pairs import PAIR_SCHEMA
from app.db.bulk import delete_in_batches
from app.db.corpora import Corpus
from app.db.jobs import Job
from app.db.judging import CandidateList, CandidateListPart, GoldStandard
from app.gold.extraction import (
    MAX_CANDIDATES,
    ExtractionSettings,
    extract_candidates,
    validate_extraction,
)
from app.gold.import_export import (
    GoldImportOptions,
    LabelOptions,
    read_judgements,
    store_judgements,
)
from app.gold.inline_judgements import ensure_working_gold
from app.gold.rankings import CandidateTable, create_ranking_cache
from app.gold.relation_names import list_relations, normalize_relations
from app.gold.schemes import SCHEMES
from app.gold.standards import (
    GoldInfo,
    NewGold,
    find_gold,
    find_unused_gold_name,
    insert_gold,
    list_gold,
)
from app.gold.table_parsing import (
    TableFile,
    detect_label_columns,
    infer_classes,
    open_table_file,
    read_signatures,
)
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError
from app.runtime.memory_cache import MemoryCache

_PART_ROWS = 50_000
_SELECT_LISTS = (
    sa.select(CandidateList.__table__, Corpus.name.label("corpus"), GoldStandard.name.label("gold"))
    .outerjoin(Corpus, (Corpus.id == CandidateList.corpus_id) & ~Corpus.deleted)
    .join(GoldStandard, GoldStandard.id == CandidateList.gold_id)
)


class NewList(ExtractionSettings):
    name: Text
    corpus: Text
    subcorpus: SubcorpusName | None = None
    gold: Text | None = Field(None, description="By default the corpus's working gold standard.")


class TableImportOptions(LabelOptions):
    """With `labels`, those columns go into the gold standard as judgements."""

    name: Text
    gold: Text | None = Field(None, description="By default a new one, with the labels' classes.")
    detect_labels: bool = Field(
        False, description="Without `labels`, use the columns with a usual name, such as `b.TP`."
    )


class CandidateListInfo(ResultModel):
    id: int
    key: str = Field(exclude=True)
    corpus_id: int | None = Field(exclude=True)
    gold_id: int = Field(exclude=True)
    name: str
    corpus: str | None = Field(description="Null for a table, and once the corpus is deleted.")
    gold: str
    candidates: int | None = Field(description="Null until the job has extracted the list.")
    unfiltered: int = Field(description="The candidates of the same nodes before any threshold.")
    job_id: int | None
    settings: dict[str, Any]
    origin: dict[str, Any] = Field(description="The corpus and revision, or the file.")
    created_at: datetime


class ImportedList(CandidateListInfo):
    message: str = Field(description="Which labels were imported.")


class CandidateLists(ResultModel):
    total: int
    items: list[CandidateListInfo]


@dataclass(frozen=True)
class LoadedCandidateList:
    """A saved list's metadata and candidates, with the gold standard that it is judged against."""

    app_context: AppContext
    user: User
    info: CandidateListInfo
    gold: GoldInfo
    candidate_table: CandidateTable

    def open_source_corpus(self) -> CorpusView | None:
        """Open the current revision of the list's corpus or subcorpus; None if unavailable."""
        if self.info.corpus is None:
            return None
        query = CorpusQuery(subcorpus=self.info.origin.get("subcorpus_definition"))
        try:
            return open_corpus(self.app_context, self.user, self.info.corpus, query)
        except ConflictError, InvalidInputError:
            return None


def create_list(app_context: AppContext, user: User, request: NewList) -> CandidateListInfo:
    """Save an empty list, and enqueue the job that extracts its candidates."""
    require_permission(user, "curate")
    name = validate_name("a list", request.name)
    corpus = open_corpus(
        app_context, user, request.corpus, CorpusQuery(subcorpus=request.subcorpus)
    )
    validate_extraction(corpus, request)
    if request.gold:
        gold = find_gold(app_context, user, request.gold)
    else:
        gold = ensure_working_gold(app_context, user, corpus.info)
    row = CandidateList(
        name=name,
        corpus_id=corpus.info.id,
        gold_id=gold.id,
        origin=corpus.provenance_fields,
        settings=request.model_dump(include=set(ExtractionSettings.model_fields)),
    )
    with app_context.database.write() as session:
        session.add(row)
        session.flush()
        row.job_id = queue_job(session, "list", key=row.key, result=build_api_url("lists", row.id))
    return describe_list(app_context, user, row.id)


def run_list_job(app_context: AppContext, job: Job) -> None:
    """Extract and store the candidates of the list that `job` names."""
    for info in _read_lists(app_context, CandidateList.key == job.parameters["key"]):
        if info.corpus is None:
            raise InvalidInputError("The corpus has been deleted.")
        query = CorpusQuery(subcorpus=info.origin["subcorpus_definition"])
        corpus = open_corpus(app_context, OPERATOR, info.corpus, query)

        def report_progress(done: int, total: int) -> None:
            update_job(app_context, job.id, stage="Counting", done=done, total=total)

        candidate_table = extract_candidates(
            corpus, ExtractionSettings(**info.settings), report_progress
        )
        _store_candidates(
            app_context, info.id, candidate_table, info.origin | {"revision": corpus.revision}
        )


def import_list(
    app_context: AppContext, user: User, table_file: TableFile, options: TableImportOptions
) -> ImportedList:
    """Save a table of signatures as a list, and import its label columns as judgements.

    Without `options.gold`, a new directed gold standard is created for it.
    """
    require_permission(user, "curate")
    name = validate_name("a list", options.name)
    gold = find_gold(app_context, user, options.gold) if options.gold else None
    with open_table_file(table_file, options.encoding, *options.labels) as table:
        frame = normalize_relations(read_signatures(table), list_relations(app_context, user))
        detected_columns = detect_label_columns(table, gold.classes if gold else SCHEMES["krenn"])
        columns = options.labels or (detected_columns if options.detect_labels else [])
        classes = gold.classes if gold else infer_classes(table, columns)
        gold_options = GoldImportOptions(
            **options.model_dump(include=set(LabelOptions.model_fields))
        )
        gold_options = gold_options.model_copy(update={"labels": columns})
        pairs = frame.select(*PAIR_SCHEMA)
        labels = (
            read_judgements(table, pairs, table_file.name, classes, gold_options)
            if columns
            else None
        )
    with app_context.database.write() as session:
        new_gold = NewGold(
            name=find_unused_gold_name(session, name), classes=classes, directed=True
        )
        gold = gold or insert_gold(session, new_gold)
        session.add(row := CandidateList(name=name, gold_id=gold.id, settings={}))
    _store_candidates(
        app_context,
        row.id,
        CandidateTable(frame, len(frame)),
        {"file": sanitize_text(table_file.name)},
    )
    message = "No labels were imported."
    if labels is not None:
        store_judgements(app_context, user, gold, table_file.name, labels)
        message = f"Labels of {labels['label'].count():,} rows were read from {', '.join(columns)}."
    elif detected_columns:
        message += f" To import them, set the label columns to: {', '.join(detected_columns)}."
    return ImportedList(**dict(describe_list(app_context, user, row.id)), message=message)


def list_candidate_lists(
    app_context: AppContext, user: User, *conditions: sa.ColumnElement[bool]
) -> CandidateLists:
    """Return the lists that match `conditions` and are visible to `user`, newest first."""
    visible_gold_ids = {gold.id for gold in list_gold(app_context, user).items}
    items = [
        info
        for info in _read_lists(app_context, *conditions)
        if info.gold_id in visible_gold_ids
        and (info.corpus_id is None or user.can_see("corpus", info.corpus_id))
    ]
    return CandidateLists(total=len(items), items=items)


def describe_list(app_context: AppContext, user: User, list_id: int) -> CandidateListInfo:
    """Return the list's metadata. Raises `NotFoundError` unless `user` sees the list."""
    for info in list_candidate_lists(app_context, user, CandidateList.id == list_id).items:
        return info
    raise NotFoundError(f"There is no candidate list {list_id}.")


def open_list(
    app_context: AppContext, user: User, list_id: int, gold_name: str | None = None
) -> LoadedCandidateList:
    """Load a list's candidates, with the gold standard `gold_name` or else the list's own.

    Raises `ConflictError` if its extraction has not finished.
    """
    info = describe_list(app_context, user, list_id)
    if info.candidates is None:
        raise ConflictError(
            f"The list {info.name!r} has not been extracted yet. See job {info.job_id}."
        )
    gold = find_gold(app_context, user, gold_name or info.gold_id)
    return LoadedCandidateList(
        app_context, user, info, gold, _load_candidate_table(app_context, info)
    )


def delete_list(app_context: AppContext, user: User, list_id: int) -> None:
    """Delete a list and its queues. Its judgements remain in the gold standard."""
    require_permission(user, "curate")
    describe_list(app_context, user, list_id)
    with app_context.database.write() as session:
        session.execute(sa.update(CandidateList).filter_by(id=list_id).values(candidates=None))
    delete_in_batches(
        app_context.database, CandidateListPart, CandidateListPart.list_id == list_id, batch_size=2
    )
    with app_context.database.write() as session:
        session.execute(sa.delete(CandidateList).filter_by(id=list_id))


def _read_lists(
    app_context: AppContext, *conditions: sa.ColumnElement[bool]
) -> list[CandidateListInfo]:
    with app_context.database.engine.connect() as connection:
        rows = connection.execute(
            _SELECT_LISTS.where(*conditions).order_by(CandidateList.id.desc())
        )
        return [CandidateListInfo.model_validate(row) for row in rows]


def _store_candidates(
    app_context: AppContext, list_id: int, candidate_table: CandidateTable, origin: dict[str, Any]
) -> None:
    if candidate_table.frame.is_empty():
        raise InvalidInputError("No candidate passes these settings. Lower the minimum frequency.")
    delete_in_batches(
        app_context.database, CandidateListPart, CandidateListPart.list_id == list_id, batch_size=2
    )
    for part_index, part in enumerate(candidate_table.frame.iter_slices(_PART_ROWS)):
        part.write_parquet(data := io.BytesIO(), statistics=False)
        with app_context.database.write() as session:
            session.add(CandidateListPart(list_id=list_id, number=part_index, data=data.getvalue()))
    values = {
        "candidates": len(candidate_table),
        "unfiltered": candidate_table.unfiltered_count,
        "origin": origin,
    }
    values["corrections"] = [
        [*lemma_and_pos, corrected_lemma]
        for lemma_and_pos, corrected_lemma in candidate_table.corrections.items()
    ]
    with app_context.database.write() as session:
        session.execute(sa.update(CandidateList).filter_by(id=list_id).values(values))


def _create_table_cache() -> MemoryCache[CandidateTable]:
    return MemoryCache(MAX_CANDIDATES, len)


def _load_candidate_table(app_context: AppContext, info: CandidateListInfo) -> CandidateTable:
    table_cache = app_context.get_component(_create_table_cache)
    return table_cache.get_or_build(info.key, lambda: _read_candidate_table(app_context, info))


def _read_candidate_table(app_context: AppContext, info: CandidateListInfo) -> CandidateTable:
    parts = (
        sa.select(CandidateListPart.data)
        .filter_by(list_id=info.id)
        .order_by(CandidateListPart.number)
    )
    with app_context.database.read() as session:
        frames = [pl.read_parquet(io.BytesIO(data)) for data in session.scalars(parts)]
        corrections = resolve_correction_chains(session.get_one(CandidateList, info.id).corrections)
    ranking_cache = app_context.get_component(create_ranking_cache)
    return CandidateTable(
        pl.concat(frames, rechunk=True), info.unfiltered, corrections, info.key, ranking_cache
    )
