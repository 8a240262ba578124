"""Reads judgements from tables, stores them, and lists verdicts for export."""

from collections.abc import Iterable
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated
from app.core.paging import PageQuery
from app.core.results import (
    DelimitedList,
    RequestModel,
    ResultModel,
    TabularResult,
    Text,
)
from app.corpora.imports.uploads import sanitize_text
from app.counting.pairs import PAIR_SCHEMA, PairKeys
from app.db.judging import GoldImportRecord
from app.formats.tables import ParsedTable
from app.gold.judgement_log import ANNOTATOR_IDENTITY, append_judgements, load_judgement_log
from app.gold.judgements import PairInfo
from app.gold.redaction import redact_judgements
from app.gold.schemes import LabelClass, get_catch_all_class
from app.gold.standards import GoldInfo, find_gold
from app.gold.table_parsing import detect_label_columns, find_unknown_columns, read_labels
from app.runtime.errors import InvalidInputError

_ROWS_PER_TRANSACTION = 500


class LabelOptions(RequestModel):
    labels: Annotated[list[Text], CommaSeparated, DelimitedList] = Field(
        [], max_length=20, description="The label's column, or several as `column=class`."
    )
    annotator: Text | None = Field(None, description="Whose labels they are, if no column says.")
    model: bool = Field(False, description="Whether a model made the labels.")
    encoding: Text | None = None


class GoldImportOptions(LabelOptions):
    closed: bool | None = Field(
        None,
        description="Whether pairs that the file lacks are false for its headwords. "
        "By default they are if the file has no labels, as in a dictionary's list.",
    )


class ImportedJudgementCounts(ResultModel):
    added: int
    unchanged: int = Field(description="Rows that the gold standard had already.")
    outdated: int = Field(description="Rows that their annotator has since changed or undone.")
    unjudged: int = Field(description="Rows with an empty label.")
    closed: bool
    id: int | None = Field(description="For undoing the import. Null if nothing was added.")


class VerdictQuery(PageQuery):
    word: Text | None = None
    label: Text | None = None


class Verdict(PairInfo):
    label: str
    positive: bool
    reason: str | None
    note: str | None
    annotator: str = Field(description="The author of the latest deciding judgement.")
    origin: str
    draw: str


class VerdictPage(TabularResult):
    gold: str
    total: int
    items: list[Verdict]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (item.model_dump() | {"gold_standard": self.gold} for item in self.items)


def read_judgements(
    table: ParsedTable,
    pairs: pl.DataFrame,
    file_name: str,
    classes: list[LabelClass],
    options: GoldImportOptions,
) -> pl.DataFrame:
    """Return `pairs` with the judgement columns of `table`. An unjudged row has a null `label`.

    A table without a label column lists true pairs, and is by default a dictionary.
    """

    def get_optional_column(name: str) -> pl.Expr:
        column_name = table.find_column(name)
        return pl.lit(
            table.frame[column_name].replace("", None) if column_name else None, pl.String
        )

    if table.find_column("undoes") and table.find_column("action"):
        raise InvalidInputError(
            f"{file_name} is a gold standard's history, which includes undone judgements. "
            "Import the export of its Pairs page."
        )
    if columns := options.labels or detect_label_columns(table, classes):
        label = pl.lit(read_labels(table, columns, classes))
    else:
        _reject_unknown_label_columns(table, options)
        label = pl.lit(get_catch_all_class(classes, True))
    is_closed_world = get_optional_column("draw").eq_missing("dictionary") | pl.lit(not columns)
    return pairs.with_columns(
        label=label,
        reason=get_optional_column("reason"),
        note=get_optional_column("note"),
        annotator=get_optional_column("annotator").fill_null(
            options.annotator or sanitize_text(file_name)
        ),
        origin=pl.when(get_optional_column("origin").eq_missing("model") | options.model)
        .then(pl.lit("model"))
        .otherwise(pl.lit("import")),
        draw=pl.when(is_closed_world if options.closed is None else options.closed)
        .then(pl.lit("dictionary"))
        .otherwise(pl.lit("imported")),
        action=pl.lit("judge"),
    )


def _reject_unknown_label_columns(table: ParsedTable, options: GoldImportOptions) -> None:
    """Raise if an unknown column may hold labels, as its false pairs would be imported as true."""
    unknown_names = find_unknown_columns(table)
    if unknown_names and options.closed is None:
        raise InvalidInputError(
            "No column is called label. Name the one that holds the labels "
            f"({', '.join(unknown_names[:9])}), or, if every row is a true pair, say "
            "whether pairs that "
            "the file lacks are false."
        )


def store_judgements(
    app_context: AppContext, user: User, gold: GoldInfo, file_name: str, rows: pl.DataFrame
) -> ImportedJudgementCounts:
    """Append only the new `rows`, so that a repeated or re-imported file changes nothing."""
    labelled_rows = rows.with_columns(
        pair=PairKeys.from_frame(rows).compute_identities(gold.directed)
    ).drop_nulls("label")
    judgement_log = load_judgement_log(app_context, gold)
    derived_columns = {"judge": ANNOTATOR_IDENTITY, "closed": pl.col("draw") == "dictionary"}
    key_columns = ["pair", "judge", "label", "closed"]
    # One annotator's rows for a pair, such as its two directions, are true if either is.
    latest_rows = labelled_rows.sort(
        pl.col("label").is_in(gold.positive_names), maintain_order=True
    )
    latest_rows = latest_rows.with_columns(**derived_columns).unique(
        key_columns[:2], keep="last", maintain_order=True
    )
    changed_rows = latest_rows.join(
        judgement_log.current_judgements.with_columns(**derived_columns),
        key_columns,
        "anti",
        maintain_order="left",
    )
    # An old export must not revert what a user has decided since.
    user_history = judgement_log.history.filter(origin="user").with_columns(**derived_columns)
    new_rows = changed_rows.join(user_history, key_columns, "anti", maintain_order="left").drop(
        "pair", *derived_columns
    )
    import_id = None
    if not new_rows.is_empty():
        record = GoldImportRecord(
            gold_id=gold.id,
            file_name=sanitize_text(file_name),
            user_name=user.name,
            row_count=len(new_rows),
        )
        with app_context.database.write() as session:
            session.add(record)
        import_id = record.id
        append_in_batches(app_context, gold, new_rows.with_columns(import_id=import_id))
    return ImportedJudgementCounts(
        added=len(new_rows),
        unchanged=len(labelled_rows) - len(changed_rows),
        outdated=len(changed_rows) - len(new_rows),
        unjudged=len(rows) - len(labelled_rows),
        closed=(labelled_rows["draw"] == "dictionary").any(),
        id=import_id,
    )


def append_in_batches(app_context: AppContext, gold: GoldInfo, rows: pl.DataFrame) -> None:
    """Append the judgements `rows` to `gold`, in several short transactions."""
    for batch in rows.iter_slices(_ROWS_PER_TRANSACTION):
        values = batch.to_dicts()
        with app_context.database.write() as session:
            append_judgements(session, gold, values)


def list_verdicts(
    app_context: AppContext, user: User, gold_name: str, query: VerdictQuery
) -> VerdictPage:
    """Return one page of the pairs whose class is agreed or settled, in an importable form."""
    gold = find_gold(app_context, user, gold_name)
    judgement_log = load_judgement_log(app_context, gold)
    rows = (
        judgement_log.filter_by_words(query.word) if query.word else judgement_log
    ).verdicts.drop_nulls("label")
    if query.label:
        rows = rows.filter(label=query.label)
    page = rows.sort(*PAIR_SCHEMA)[query.page_slice]
    items = redact_judgements(
        app_context, user, page.select(*Verdict.model_fields, "corpus").to_dicts()
    )
    return VerdictPage(gold=gold.name, total=len(rows), items=items)


def count_verdicts(app_context: AppContext, user: User, gold_name: str) -> dict[str, int]:
    """Return the number of pairs in each class of the gold standard."""
    gold = find_gold(app_context, user, gold_name)
    labels = load_judgement_log(app_context, gold).verdicts["label"].drop_nulls()
    return dict.fromkeys(gold.class_names, 0) | dict(labels.value_counts().iter_rows())
