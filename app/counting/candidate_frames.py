"""Converts counted candidates to frames of words, which do not depend on the index's term ids."""

from typing import Any

import polars as pl

from app.counting.pairs import PAIR_SCHEMA
from app.index.arrays import Array
from app.index.candidates import Candidates, Label, LabelTable
from app.index.layers import Layer
from app.nlp.tokens import UPOS

COUNT_COLUMNS = ("f", "f1", "f2", "n")

_MIN_VECTORIZED_ROWS = 500
"""With fewer rows, a Python loop is faster than Polars."""


def build_word_columns(column_name: str, layer: Layer, terms: Array) -> dict[str, pl.Series]:
    """Return the words of `terms` as `column_name`, and their tags as `<column_name>_pos`.

    The tags are null unless `layer` is `lemma_pos`.
    """
    pos_tags = UPOS if layer.name == "lemma_pos" else [None] * len(UPOS)
    is_small = len(terms) < _MIN_VECTORIZED_ROWS
    return {
        column_name: _gather_values(layer.texts, terms) if is_small else layer.series.gather(terms),
        f"{column_name}_pos": _gather_values(pos_tags, layer.upos[terms]),
    }


def build_label_columns(labels: LabelTable, label_indices: Array) -> dict[str, pl.Series]:
    """Return a column for each field of a label, with a row for each of `label_indices`."""
    columns = {}
    for name in Label.__annotations__:
        codes, values = labels.get_column(name)
        columns[name] = _gather_values(values, codes[label_indices], PAIR_SCHEMA[name])
    return columns


def _gather_values(values: Any, codes: Array, dtype: Any = pl.String) -> pl.Series:
    if len(codes) < _MIN_VECTORIZED_ROWS:
        return pl.Series([values[code] for code in codes.tolist()], dtype=dtype)
    return pl.Series(values, dtype=dtype).gather(codes)


def build_candidate_frame(layer: Layer, labels: LabelTable, candidates: Candidates) -> pl.DataFrame:
    """Return the counts of `candidates`, with every `PAIR_SCHEMA` column except the node's two."""
    return pl.DataFrame(
        build_word_columns("collocate", layer, candidates.collocates)
        | build_label_columns(labels, candidates.labels)
        | {name: pl.Series(getattr(candidates, name), dtype=pl.Int64) for name in COUNT_COLUMNS}
    )


def find_row_indices(query_rows: pl.DataFrame, reference_rows: pl.DataFrame) -> Array:
    """Return for each of `query_rows` the index of the equal row in `reference_rows`, or -1."""
    indexed_rows = reference_rows.with_row_index()
    joined = query_rows.join(
        indexed_rows, query_rows.columns, "left", nulls_equal=True, maintain_order="left"
    )
    return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()
