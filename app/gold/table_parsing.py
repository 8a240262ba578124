"""Parses the words, signatures and labels in users' tables of pairs."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl
from pydantic import TypeAdapter, ValidationError

from app.counting.candidate_frames import COUNT_COLUMNS
from app.counting.pairs import PAIR_SCHEMA
from app.formats.blocks import InvalidFileError
from app.formats.tables import ParsedTable, parse_count_column, read_table
from app.gold.schemes import SCHEMES, LabelClass, LabelClasses, get_catch_all_class
from app.nlp.pos import POS_BY_SPELLING, normalize_pos_spelling
from app.runtime.errors import InvalidInputError, format_validation_error

COLUMN_ALIASES = {
    "node": ("node", "l1", "headword", "word1", "w1", "base"),
    "collocate": ("collocate", "l2", "word2", "w2"),
    "node_pos": ("node_pos", "pos1", "headword_pos"),
    "collocate_pos": ("collocate_pos", "pos2", "pos"),
    **{name: (name,) for name in ("relation", "node_slot", "preposition", "fused")},
}
LABEL_COLUMN_NAMES = ("label", "class", "gold", "b.TP", "TP", "judgement")
_KRENN_COLUMNS = {"b.fvg": "support verb", "b.figur": "figurative"}

_TRUE_VALUES = ("1", "true", "t", "yes", "y", "x", "+", "ja", "wahr")
_FALSE_VALUES = ("0", "false", "f", "no", "n", "-", "nein", "falsch")
_FORMATTED_BIT = re.compile(r"([01])(?:[.,]0+)?(?:e\+0+)?")
"""0 or 1 in a spreadsheet's number format, such as 1.00 or 1E+00."""
_MISSING_VALUES = ("", "na", "nan", "n/a", "#n/a", "?")
_BOOLEAN_BY_VALUE = dict.fromkeys(_TRUE_VALUES, True) | dict.fromkeys(_FALSE_VALUES, False)
# Krenn's spelling of a prepositional unit: `zu+:Verfügung`, with + for a fused article.
_PREPOSITIONAL_UNIT = r"^(\pL[\pL ]*)(\+?):(.+)$"


class TableFile(NamedTuple):
    name: str
    file: BinaryIO


@contextmanager
def open_table_file(
    table_file: TableFile, encoding: str | None, *expected_columns: str
) -> Iterator[ParsedTable]:
    """Yield the parsed table of `table_file`.

    A file error, during parsing or in the `with` block, becomes an `InvalidInputError` that names
    the file.
    """
    known_columns = [
        *expected_columns,
        *COUNT_COLUMNS,
        *LABEL_COLUMN_NAMES,
        *(name for names in COLUMN_ALIASES.values() for name in names),
    ]
    try:
        yield read_table(
            table_file.name,
            table_file.file,
            expected_columns=[name for name in known_columns if len(name) > 1],
            encoding=encoding,
            default_columns=["node", "collocate"],
        )
    except InvalidFileError as error:
        raise InvalidInputError(f"{table_file.name}: {error}") from None


def require_column(table: ParsedTable, *names: str) -> str:
    """Return the name of `table`'s column that matches one of `names`, or raise a file error."""
    if column_name := table.find_column(*names):
        return column_name
    raise InvalidFileError(
        f"There is no column {' or '.join(map(repr, names[:3]))}. "
        f"The columns are: {', '.join(table.frame.columns[:40])}."
    )


def find_unknown_columns(table: ParsedTable) -> list[str]:
    """Return the names of non-empty columns other than pair fields, counts, notes or annotator."""
    known_aliases = [
        *COLUMN_ALIASES.values(),
        *((name,) for name in (*COUNT_COLUMNS, "note", "annotator")),
    ]
    recognized_columns = {table.find_column(*names) for names in known_aliases}
    return [
        name
        for name in table.frame.columns
        if name not in recognized_columns and _has_values(table, name)
    ]


def read_pairs(table: ParsedTable) -> pl.DataFrame:
    """Return the columns of `PAIR_SCHEMA` from `table`, null where it lacks an optional one."""
    if table.frame.is_empty():
        raise InvalidFileError("The table has no rows.")
    value_mappings: dict[str, Mapping[str, object]] = {
        "node_pos": POS_BY_SPELLING,
        "collocate_pos": POS_BY_SPELLING,
        "fused": _BOOLEAN_BY_VALUE,
        "node_slot": {"head": "head", "dependent": "dependent"},
    }
    columns: dict[str, pl.Series | None] = dict.fromkeys(PAIR_SCHEMA)
    for name, names in COLUMN_ALIASES.items():
        if name in ("node", "collocate"):
            columns[name] = words = table.frame[require_column(table, *names)]
            if (empty_index := words.index_of("")) is not None:
                raise InvalidFileError(
                    f"The cell in column {words.name!r} is empty.", table.lines[empty_index]
                )
        elif column_name := table.find_column(*names):
            raw_values = table.frame[column_name].replace("", None)
            columns[name] = (
                _map_column_values(table, column_name, value_mappings[name])
                if name in value_mappings
                else raw_values
            )
    pairs = (
        pl.DataFrame(columns).cast(PAIR_SCHEMA).with_columns(pl.col("relation").str.to_lowercase())
    )
    if (
        pairs["preposition"].is_null().all()
        and pairs["node"].str.contains(_PREPOSITIONAL_UNIT).sum() > len(pairs) / 2
    ):
        parts = pl.col("node").str.extract_groups(_PREPOSITIONAL_UNIT).struct
        pairs = pairs.with_columns(
            preposition=parts[0].str.to_lowercase(),
            fused=parts[1] == "+",
            node=parts[2].fill_null(pl.col("node")),
        )
    return pairs


def read_signatures(table: ParsedTable) -> pl.DataFrame:
    """Return the pairs of `table` with their counts, which must form valid contingency tables."""
    names = [*COUNT_COLUMNS, *(["node_frequency"] if _has_values(table, "node_frequency") else [])]
    counts = {name: parse_count_column(table, require_column(table, name)) for name in names}
    f, f1, f2, n = (counts[name] for name in COUNT_COLUMNS)
    for row in np.flatnonzero((f > f1) | (f > f2) | (f1 - f > n - f2) | (n > 2**50))[:1]:
        raise InvalidFileError(
            f"f = {f[row]}, f1 = {f1[row]}, f2 = {f2[row]} and N = {n[row]} make no contingency "
            "table: f cannot exceed f1 or f2, nor f1 + f2 − f exceed N.",
            table.lines[row],
        )
    return read_pairs(table).with_columns(pl.DataFrame(counts))


def detect_label_columns(table: ParsedTable, classes: Sequence[LabelClass]) -> list[str]:
    """Return the columns with a conventional name for labels, in the notation of `read_labels`."""
    column_name = table.find_column(*LABEL_COLUMN_NAMES)
    if column_name and column_name != table.find_column("b.TP"):
        return [column_name]
    class_names = {label_class.name for label_class in classes}
    columns = [
        f"{name}={label}"
        for name, label in _KRENN_COLUMNS.items()
        if table.find_column(name) and label in class_names
    ]
    return [*columns, column_name] if column_name else columns


def infer_classes(table: ParsedTable, columns: Sequence[str]) -> list[LabelClass]:
    """Return the first preset scheme that fits the label `columns`, else the classes they name."""
    column_specs = [_split_label_column(entry) for entry in columns]
    class_names = {
        _normalize_cell(class_name): class_name for _, class_name in column_specs if class_name
    }
    cells = {
        _normalize_cell(cell)
        for name, _ in column_specs
        for cell in table.frame[require_column(table, name)].unique()
    }
    names = {*class_names, *cells - {*_BOOLEAN_BY_VALUE, *_MISSING_VALUES}}
    for classes in SCHEMES.values():
        if names <= {_normalize_cell(entry.name) for entry in classes}:
            return classes
    true_class, false_class = SCHEMES["true_false"]
    custom_classes = [{"name": name, "positive": True} for name in class_names.values()]
    generic_classes = (
        [false_class]
        if all(class_name for _, class_name in column_specs)
        else [true_class, false_class]
    )
    try:
        return TypeAdapter(LabelClasses).validate_python([*custom_classes, *generic_classes])
    except ValidationError as error:
        raise InvalidInputError(
            f"Cannot make classes of `labels`. {format_validation_error(error.errors())}"
        ) from None


def _split_label_column(text: str) -> tuple[str, str]:
    name, _, class_name = text.partition("=")
    return name.strip(), class_name.strip()


def read_labels(
    table: ParsedTable, columns: Sequence[str], classes: Sequence[LabelClass]
) -> pl.Series:
    """Return each row's class, or null where it is unjudged.

    A column holds class names, or yes and no. Written `column=class`, its yes means that class. Of
    several columns, the first that makes a row true decides.
    """
    labels = []
    for column_spec in columns:
        name, class_name = _split_label_column(column_spec)
        column_name = require_column(table, name)
        class_names = {
            _normalize_cell(label_class.name): label_class.name for label_class in classes
        }
        if class_name and _normalize_cell(class_name) not in class_names:
            raise InvalidInputError(
                f"Unknown class {class_name!r}. Choose from: {', '.join(class_names.values())}."
            )
        true_class = class_names.get(
            _normalize_cell(class_name or name), get_catch_all_class(classes, True)
        )
        class_by_value = dict.fromkeys(_TRUE_VALUES, true_class) | dict.fromkeys(
            _FALSE_VALUES, get_catch_all_class(classes, False)
        )
        labels.append(
            _map_column_values(
                table,
                column_name,
                class_names
                | {
                    cell: cell_class
                    for cell, cell_class in class_by_value.items()
                    if cell not in class_names
                },
            )
        )
    positive_names = [label_class.name for label_class in classes if label_class.positive]
    positive_labels = [pl.when(label.is_in(positive_names)).then(label) for label in labels]
    return pl.select(label=pl.coalesce(*positive_labels, *labels)).to_series()


def _has_values(table: ParsedTable, name: str) -> bool:
    column_name = table.find_column(name)
    return column_name is not None and bool((table.frame[column_name] != "").any())


def _normalize_cell(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).lower()
    if number := _FORMATTED_BIT.fullmatch(text):
        return number[1]
    return re.sub(r"(?<=\w)[-_ ]+(?=\w)", " ", text)


def _map_column_values(
    table: ParsedTable, name: str, value_mapping: Mapping[str, object]
) -> pl.Series:
    """Return column `name` mapped through `value_mapping`. An unknown value raises a file error."""
    cells, replacements = table.frame[name], {}
    for cell in cells.unique(maintain_order=True):
        key = _normalize_cell(cell)
        if value_mapping is POS_BY_SPELLING:
            key = normalize_pos_spelling(key)
        if key not in value_mapping and key not in _MISSING_VALUES:
            choices = ", ".join(dict.fromkeys(map(str, value_mapping.values())))
            raise InvalidFileError(
                f"The cell in column {name!r} is {cell[:60]!r}. Write one of: {choices}.",
                table.lines[cells.index_of(cell) or 0],
            )
        replacements[cell] = value_mapping.get(key)
    dtype = pl.Boolean if value_mapping is _BOOLEAN_BY_VALUE else pl.String
    return cells.replace_strict(replacements, return_dtype=dtype)
