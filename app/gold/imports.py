"""Importing a file into a gold standard, and undoing that import."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl
import sqlalchemy as sa
from pydantic import Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import ResultModel
from app.corpora.catalog import list_corpora
from app.corpora.corpus_view import open_corpus
from app.corpora.revisions import read_corrections
from app.counting.pairs import PAIR_SCHEMA
from app.db.judging import CandidateList, GoldImportRecord
from app.gold.import_export import (
    GoldImportOptions,
    ImportedJudgementCounts,
    append_in_batches,
    read_judgements,
    store_judgements,
)
from app.gold.inline_judgements import find_working_gold
from app.gold.judgement_log import load_judgement_log
from app.gold.lists import list_candidate_lists, open_list
from app.gold.relation_names import list_relations, normalize_relations
from app.gold.standards import GoldInfo, find_gold
from app.gold.table_parsing import TableFile, open_table_file, read_pairs
from app.nlp.relations.rules import Relation
from app.nlp.typography import normalize_lemmas
from app.runtime.errors import NotFoundError

_MAX_REPORTED_LINES = 10


class UnmatchedRows(ResultModel):
    reason: str
    row_count: int
    lines: list[int] = Field(
        description=f"The first {_MAX_REPORTED_LINES} line numbers in the file."
    )

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines)) + (
            ", …" if self.row_count > len(self.lines) else ""
        )
        rows = f"{self.row_count:,} rows (lines" if self.row_count > 1 else "1 row (line"
        return f"{rows} {lines}) can match no candidate: {self.reason}."


class GoldImportReport(ImportedJudgementCounts):
    unmatched: list[UnmatchedRows] = Field(description="Stored rows that can match no candidate.")
    message: str


class GoldImportInfo(ResultModel):
    id: int
    file_name: str
    user_name: str
    row_count: int = Field(description="The judgements that it added.")
    undone: bool
    created_at: datetime


def import_judgements(
    app_context: AppContext,
    user: User,
    gold_name: str,
    table_file: TableFile,
    options: GoldImportOptions,
) -> GoldImportReport:
    """Import a table into the gold standard, and report the rows that can match no candidate.

    An invalid file adds nothing.
    """
    require_permission(user, "curate")
    gold = find_gold(app_context, user, gold_name)
    relations = list_relations(app_context, user)
    lists = list_candidate_lists(app_context, user, CandidateList.gold_id == gold.id).items
    tables = [
        open_list(app_context, user, info.id).candidate_table.frame
        for info in lists
        if info.candidates and not info.corpus
    ]
    user_judgements = load_judgement_log(app_context, gold).history.filter(origin="user")
    known_names = {*relations}.union(
        *(
            relation_frame["relation"].drop_nulls().unique()
            for relation_frame in [user_judgements, *tables]
        )
    )
    with open_table_file(table_file, options.encoding, *options.labels) as table:
        pairs = normalize_relations(read_pairs(table), known_names)
        rows = read_judgements(table, pairs, table_file.name, gold.classes, options)
    corpus_names = [
        corpus.name
        for corpus in list_corpora(app_context, user).items
        if corpus.revision
        and (
            any(info.corpus == corpus.name for info in lists)
            or find_working_gold(app_context, user, corpus) == gold
        )
    ]
    words = [frame[role] for frame in tables for role in ("node", "collocate")]
    words += _iter_corpus_words(app_context, user, corpus_names)
    labelled = rows.with_columns(line=pl.Series(table.lines)).drop_nulls("label")
    unmatched = _find_unmatched_rows(labelled, relations, known_names, words)
    counts = store_judgements(app_context, user, gold, table_file.name, rows)
    sentences = [
        f"Added: {counts.added:,}. There already: {counts.unchanged:,}.",
        f"Without a label: {counts.unjudged:,}.",
        *([f"Changed since by their annotator: {counts.outdated:,}."] if counts.outdated else []),
        *([] if table.encoding in (None, "utf-8") else [f"Encoding: {table.encoding}."]),
        *map(str, unmatched),
    ]
    return GoldImportReport(**dict(counts), unmatched=unmatched, message=" ".join(sentences))


def list_imports(app_context: AppContext, user: User, gold_name: str) -> list[GoldImportInfo]:
    """Return the gold standard's imports, newest first."""
    return _read_imports(app_context, find_gold(app_context, user, gold_name))


def undo_import(
    app_context: AppContext, user: User, gold_name: str, import_id: int
) -> GoldImportInfo:
    """Undo each judgement of the import, so that those which it replaced are current again."""
    require_permission(user, "curate")
    gold = find_gold(app_context, user, gold_name)
    info = next(
        (record for record in _read_imports(app_context, gold) if record.id == import_id), None
    )
    if info is None:
        raise NotFoundError(f"The gold standard {gold_name!r} has no import {import_id}.")
    history = load_judgement_log(app_context, gold).history
    undone_ids = history["undoes"].drop_nulls().implode()
    rows = history.filter(~pl.col("id").is_in(undone_ids), import_id=import_id).select(
        *PAIR_SCHEMA,
        "draw",
        undoes="id",
        action=pl.lit("undo"),
        annotator=pl.lit(user.name),
        origin=pl.lit("user"),
    )
    append_in_batches(app_context, gold, rows)
    with app_context.database.write() as session:
        session.execute(sa.update(GoldImportRecord).filter_by(id=import_id).values(undone=True))
    return info.model_copy(update={"undone": True})


def _read_imports(app_context: AppContext, gold: GoldInfo) -> list[GoldImportInfo]:
    records = sa.select(GoldImportRecord).filter_by(gold_id=gold.id)
    with app_context.database.read() as session:
        rows = session.scalars(records.order_by(GoldImportRecord.id.desc()))
        return [GoldImportInfo.model_validate(row) for row in rows]


def _iter_corpus_words(
    app_context: AppContext, user: User, corpus_names: list[str]
) -> Iterator[pl.Series]:
    """Yield the lemmas, word forms and corrected lemmas of each corpus."""
    for corpus_name in corpus_names:
        corpus = open_corpus(app_context, user, corpus_name)
        yield from (corpus.index.get_layer(layer).series for layer in ("lemma", "form"))
        corrections = read_corrections(app_context, corpus.info.id)
        yield pl.Series([lemma for lemma, _ in corrections], dtype=pl.String)


def _find_unmatched_rows(
    rows: pl.DataFrame,
    relations: dict[str, Relation],
    known_names: set[str],
    words: list[pl.Series],
) -> list[UnmatchedRows]:
    """Group the rows that no candidate can match by their first reason. Empty `words` allow any."""
    relation, preposition = pl.col("relation"), pl.col("preposition")
    unknown_names = sorted(set(rows["relation"].drop_nulls()) - known_names)
    names_without_preposition = [
        relation_name
        for relation_name, definition in relations.items()
        if not definition.preposition
    ]
    conditions = {
        "no grammar has the relation "
        f"{' or '.join(repr(name[:40]) for name in unknown_names[:9])}. "
        f"Choose from: {', '.join(relations)}": relation.is_in(unknown_names),
        "the relation takes no preposition": relation.is_in(names_without_preposition)
        & preposition.is_not_null(),
    }
    if words:
        vocabulary = normalize_lemmas(pl.concat(words)).implode()
        nodes, collocates = (normalize_lemmas(rows[role]) for role in ("node", "collocate"))
        conditions["a word is absent from the corpora and tables that are judged here"] = ~pl.lit(
            nodes.is_in(vocabulary) & collocates.is_in(vocabulary)
        )
    reason = pl.coalesce(
        pl.when(condition).then(pl.lit(text)) for text, condition in conditions.items()
    )
    groups = rows.select("line", reason=reason).drop_nulls().group_by("reason", maintain_order=True)
    counts = groups.agg(row_count=pl.len(), lines=pl.col("line").head(_MAX_REPORTED_LINES))
    return [UnmatchedRows(**row) for row in counts.to_dicts()]
