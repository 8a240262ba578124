"""The append-only log of a gold standard's judgements, and the verdicts derived from it.

A pair's verdict is its settlement if it has one, and otherwise its annotators' unanimous label. A
model's label counts only while there is no human one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.app_context import AppContext
from app.counting.pairs import PAIR_SCHEMA, PairKeys, hash_words
from app.db.judging import GoldStandard, Judgement
from app.gold.standards import GoldInfo
from app.index.arrays import Array
from app.runtime.errors import NotFoundError, validate_choice
from app.runtime.memory_cache import MemoryCache

_COLUMNS = pl.Schema(
    {"id": pl.Int64(), "undoes": pl.Int64(), "import_id": pl.Int64(), **PAIR_SCHEMA}
    | dict.fromkeys(["action", "annotator", "origin", "draw", "corpus", "label"], pl.String())
    | dict.fromkeys(["reason", "note"], pl.String())
    | {"polarity_only": pl.Boolean()}
)
ANNOTATOR_IDENTITY = pl.format("{}:{}", pl.col("origin") == "model", "annotator")
"""An annotator's identity: a person is the same whether `origin` is user or import."""

_SELECT_VERSION_RANGE = (
    sa.select(*(Judgement.__table__.c[name] for name in _COLUMNS))
    .where(Judgement.gold_id == sa.bindparam("gold"))
    .where(Judgement.version > sa.bindparam("after"), Judgement.version <= sa.bindparam("until"))
    .order_by(Judgement.version, Judgement.id)
)


def append_judgements(
    session: Session, gold: GoldInfo, judgements: Sequence[Mapping[str, Any]]
) -> list[int]:
    """Insert `judgements`, all with the same columns, as a new `gold` version; return their ids.

    Raises `InvalidInputError` for an unknown class, and `NotFoundError` if `gold` was deleted.
    """
    increment_version = (
        sa.update(GoldStandard).filter_by(id=gold.id).values(version=GoldStandard.version + 1)
    )
    connection = session.connection()
    gold_row = connection.execute(
        increment_version.returning(GoldStandard.version, GoldStandard.classes)
    ).first()
    if gold_row is None:
        raise NotFoundError(f"The gold standard {gold.name!r} has been deleted.")
    for label in {entry.get("label") for entry in judgements} - {None}:
        validate_choice("class", str(label), [entry["name"] for entry in gold_row.classes])
    rows = [{**entry, "gold_id": gold.id, "version": gold_row.version} for entry in judgements]
    return list(connection.scalars(sa.insert(Judgement).returning(Judgement.id), rows))


@dataclass(frozen=True)
class JudgementLog:
    """The judgements up to one version of a gold standard. `pair` is a pair's identity."""

    gold: GoldInfo
    history: pl.DataFrame

    def filter_by_words(self, *words: str) -> JudgementLog:
        """Return the log of the judgements whose node or collocate is one of `words`."""
        hashes = pl.Series(hash_words(pl.Series(words, dtype=pl.String))).implode()
        has_word = pl.col("key_node").is_in(hashes) | pl.col("key_collocate").is_in(hashes)
        return JudgementLog(self.gold, self.history.filter(has_word))

    @cached_property
    def current_judgements(self) -> pl.DataFrame:
        """Each annotator's latest judgement of each pair, and each pair's latest settlement."""
        undone_ids = self.history["undoes"].drop_nulls().implode()
        rows = (
            self.history.filter(pl.col("undoes").is_null(), ~pl.col("id").is_in(undone_ids))
            .unique(["pair", "judge"], keep="last", maintain_order=True)
            .filter(pl.col("action") != "withdraw")
        )
        if len(self.gold.classes) == 2 or not rows["polarity_only"].any():
            return rows
        # A `polarity_only` row takes the class that a person chose with the same polarity.
        is_explicit = ~pl.col("polarity_only") & (pl.col("origin") != "model")
        polarity = pl.col("label").is_in(self.gold.positive_names)
        explicit_label = pl.col("label").filter(is_explicit).last().over("pair", polarity)
        return rows.with_columns(
            label=pl.coalesce(pl.when("polarity_only").then(explicit_label), "label")
        )

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """A row per pair: its latest deciding judgement, and `positive`.

        `label` is null if annotators differ on the class, and `positive` if they differ on that
        too. Both are null for a pair that was only skipped.
        """
        precedence = (
            pl.when(pl.col("action") == "settle")
            .then(3)
            .when(pl.col("action") == "skip")
            .then(0)
            .when(pl.col("origin") == "model")
            .then(1)
            .otherwise(2)
        )
        rows = self.current_judgements.with_columns(
            weight=precedence, positive=pl.col("label").is_in(self.gold.positive_names)
        )
        has_several_judgements = rows["pair"].is_duplicated()
        unanimous_columns = (
            pl.when(pl.col(name).n_unique().over("pair") == 1).then(name)
            for name in ("label", "positive")
        )
        merged_rows = (
            rows.filter(has_several_judgements)
            .filter(pl.col("weight") == pl.col("weight").max().over("pair"))
            .with_columns(unanimous_columns)
            .unique("pair", keep="last", maintain_order=True)
        )
        return pl.concat([rows.filter(~has_several_judgements), merged_rows], rechunk=True)

    @cached_property
    def keys(self) -> PairKeys:
        """The keys of `verdicts`, row by row, with the words in normalised typography."""
        return PairKeys(
            *(self.verdicts[f"key_{name}"].to_numpy() for name in PairKeys.__annotations__)
        )

    @cached_property
    def label_arrays(self) -> tuple[Array, Array, Array]:
        """Per verdict: pair identity; sign (1 true, -1 false, else 0); whether skipped."""
        rows = self.verdicts
        signs = (rows["positive"].cast(pl.Int8) * 2 - 1).fill_null(0)
        return rows["pair"].to_numpy(), signs.to_numpy(), (rows["action"] == "skip").to_numpy()


def load_judgement_log(app_context: AppContext, gold: GoldInfo) -> JudgementLog:
    """Return the log up to at least `gold.version`, reading only the uncached rows."""
    log_cache = app_context.get_component(_create_log_cache)
    cached_log = log_cache.get(gold.key)
    if cached_log and cached_log.gold.version >= gold.version:
        return cached_log
    parameters = {
        "gold": gold.id,
        "after": cached_log.gold.version if cached_log else -1,
        "until": gold.version,
    }
    with app_context.database.engine.connect() as connection:
        rows = [tuple(row) for row in connection.execute(_SELECT_VERSION_RANGE, parameters)]
    new_rows = _add_key_columns(pl.DataFrame(rows, _COLUMNS, orient="row"), gold)
    judgement_log = JudgementLog(
        gold, pl.concat([cached_log.history, new_rows], rechunk=True) if cached_log else new_rows
    )
    log_cache[gold.key] = judgement_log
    return judgement_log


def _create_log_cache() -> MemoryCache[JudgementLog]:
    return MemoryCache(16)


def _add_key_columns(rows: pl.DataFrame, gold: GoldInfo) -> pl.DataFrame:
    keys = PairKeys.from_frame(rows)
    return rows.with_columns(
        *(
            pl.Series(f"key_{name}", values)
            for name, values in vars(keys.normalize_words(rows)).items()
        ),
        pair=pl.Series(keys.compute_identities(gold.directed)),
        judge=pl.when(pl.col("action") != "settle").then(ANNOTATOR_IDENTITY),
    )
