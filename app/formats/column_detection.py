"""Detects the columns of a vertical file if the `columns` option is not set."""

import re
from collections.abc import Callable
from itertools import pairwise

from app.formats.blocks import VERTICAL_COLUMNS, InvalidFileError
from app.formats.structures import WRITTEN_COLUMN
from app.nlp.conversion.convert import is_supported_scheme
from app.nlp.tags import load_tagsets

_SYNONYMS = {"ref": "id", "dephead": "head", "pos": "tag", "xpos": "tag"}
_COLUMNS_OPTION_HINT = (
    "Name them with the columns option, such as word,pos,lemma or word,lemma,tag."
)

# The indexes at which each column may stand, gold before predicted. A layout applies to rows of
# at least its width, and the first with a head column wins.
_CONLL_LAYOUTS: tuple[tuple[int, dict[str, tuple[int, ...]]], ...] = (
    # CoNLL-2008, whose heads refer to the split forms.
    (11, {"word": (5,), "lemma": (6,), "tag": (7,), "head": (8,), "deprel": (9,)}),
    # CoNLL-2009.
    (
        12,
        {
            "word": (1,),
            "lemma": (2, 3),
            "tag": (4, 5),
            "feats": (6, 7),
            "head": (8, 9),
            "deprel": (10, 11),
        },
    ),
    # CoNLL-X and CoNLL-2007, with or without the projective columns.
    (8, {"word": (1,), "lemma": (2,), "tag": (4, 3), "feats": (5,), "head": (6,), "deprel": (7,)}),
    # CoreNLP.
    (7, {"word": (1,), "lemma": (2,), "tag": (3,), "head": (5,), "deprel": (6,)}),
)


def parse_declared_columns(sample: str) -> tuple[str, ...] | None:
    """Return the columns that a Korp `#vrt` comment in `sample` names (`_` if unknown), or None."""
    comment = re.search(r"(?m)^<!-- #vrt positional-attributes: (.*)-->", sample[:4000])
    names = [_SYNONYMS.get(name, name) for name in (comment[1].split() if comment else ())]
    if "word" not in names:
        return None
    supported_names = {*VERTICAL_COLUMNS, WRITTEN_COLUMN}
    if not {"head", "deprel"} <= set(names):
        supported_names -= {"head", "deprel"}
    return tuple(
        name if name in supported_names and name not in names[:index] else "_"
        for index, name in enumerate(names)
    )


def detect_columns(rows: list[list[str]], line: int) -> tuple[str, ...]:
    """Return the column names of a vertical file, given the fields of its first token `rows`.

    The word comes first, then a tag and a lemma in either order, then optionally a parse. Numbered
    rows are tried as the CoNLL formats. Other columns are ignored. Raises `InvalidFileError` at
    `line`, the first row's, if the columns are ambiguous.
    """
    widths = [len(row) for row in rows]
    width = max(sorted(set(widths), reverse=True), key=widths.count)
    if width == 1:
        if (
            sum(bool(re.search(r"\S[ ,;|]+\S+[ ,;|]|\S [A-Z]", row[0])) for row in rows)
            > len(rows) / 2
        ):
            raise InvalidFileError(
                f"A vertical file has one token a line and tabs between its columns, but "
                f"{rows[0][0][:60]!r} has no tab. Save it with tabs.",
                line,
            )
        return ("word",)
    if columns := _detect_conll_columns(rows):
        return columns
    rows = [row for row in rows if len(row) >= width]
    parse_columns = _detect_parse_columns(rows, width)
    width = min(parse_columns, default=width)
    word_rows = [row for row in rows if row[0][:1].isalnum()]
    column_types = [
        _classify_column([(row[0], row[index]) for row in word_rows])
        for index in range(1, min(width, 3))
    ]
    if word_rows and None not in column_types and (width == 2 or column_types.count("pos") == 1):
        names = ["word", *filter(None, column_types)]
        if width > 3 and "lempos" not in names:
            names += ["lempos"] * (
                _classify_column([(row[0], row[3]) for row in word_rows]) == "lempos"
            )
        return _build_columns(dict(enumerate(names)) | parse_columns)
    example = " ".join((word_rows or rows)[0])[:80]
    raise InvalidFileError(
        f"It is not clear what the columns of {example!r} are. {_COLUMNS_OPTION_HINT}", line
    )


def _build_columns(names_by_index: dict[int, str]) -> tuple[str, ...]:
    return tuple(names_by_index.get(index, "_") for index in range(max(names_by_index) + 1))


def _is_id_column(values: list[str]) -> bool:
    """Return whether at least 90% of `values` count up from 1. The reader reports the others."""
    is_sequential = [
        value in ("1", str(int(previous) + 1)) if _is_index(previous) else False
        for previous, value in pairwise(["0", *values])
    ]
    return sum(is_sequential) >= 0.9 * len(is_sequential)


def _is_index(value: str) -> bool:
    return value.isdecimal() and len(value) < 6


def _is_parse(heads: list[str], labels: list[str]) -> bool:
    """Return whether the columns `heads` and `labels` look like a dependency parse."""
    return (
        "0" in heads
        and sum(map(_is_index, heads)) >= 0.9 * len(heads)
        and (not any(map(_is_index, labels)))
    )


def _detect_conll_columns(rows: list[list[str]]) -> tuple[str, ...] | None:
    """Return the columns of a non-CoNLL-U CoNLL format, or None. `rows` may vary in width."""
    if not _is_id_column([row[0] for row in rows]):
        return None
    for min_width, layout in _CONLL_LAYOUTS:
        complete_rows = [row for row in rows if len(row) >= min_width]
        if len(complete_rows) < 0.9 * len(rows):
            continue
        values = [[row[index] for row in complete_rows] for index in range(min_width)]
        indexes = {
            name: next(
                (index for index in candidate_indexes if set(values[index]) != {"_"}),
                candidate_indexes[0],
            )
            for name, candidate_indexes in layout.items()
        }
        heads, labels = values[indexes["head"]], values[indexes["deprel"]]
        is_parsed = _is_parse(heads, labels) and set(labels) != {"_"}
        # A file that is only tagged has the layout's shape, and blank parse columns.
        is_tagged = min_width == 12 and set(heads) <= {"_", "-1", "0"}
        if not is_parsed and not is_tagged:
            continue
        if not is_parsed or not is_supported_scheme(set(labels)):
            del indexes["head"], indexes["deprel"]
        return _build_columns({0: "id"} | {index: name for name, index in indexes.items()})
    return None


def _detect_parse_columns(rows: list[list[str]], width: int) -> dict[int, str]:
    """Return the names by index of `[id,] head, deprel` after the tag, as in WaCky and Malt-TAB."""
    values = [[row[index] for row in rows] for index in range(min(width, 20))]
    for index in range(2, len(values) - 1):
        labels = values[index + 1]
        if _is_parse(values[index], labels) and is_supported_scheme(set(labels)):
            id_column = {index - 1: "id"} if index > 2 and _is_id_column(values[index - 1]) else {}
            return id_column | {index: "head", index + 1: "deprel"}
    return {}


def _classify_column(pairs: list[tuple[str, str]]) -> str | None:
    """Classify a column as "lemma", "lempos", "pos" or None from its (word, value) `pairs`.

    A lemma usually begins with its word's first letter. A tag does not, and is not a number.
    """

    def compute_fraction(predicate: Callable[[str, str], object]) -> float:
        return sum(bool(predicate(word, value)) for word, value in pairs) / max(len(pairs), 1)

    if (
        compute_fraction(
            lambda word, value: word.isdigit() and not re.match(r"[\d@]|CD|CARD|NUM", value)
        )
        > 0.5
    ):
        return None
    # Words are more varied than their tags or lemmas.
    if len({value.lower() for _, value in pairs}) > len({word for word, _ in pairs}) + 1:
        return None
    # A few words prove little (went, go), but tags are seldom in lower case.
    is_small_lower_case_sample = (
        len(pairs) < 10 and compute_fraction(lambda _, value: value.islower()) > 0.5
    )
    if compute_fraction(_is_plausible_lemma) >= 0.5 or (
        is_small_lower_case_sample and not _are_known_tags(pairs)
    ):
        return (
            "lempos"
            if compute_fraction(lambda _, value: re.search(r".-[a-z]$", value)) > 0.9
            else "lemma"
        )
    return None if compute_fraction(lambda _, value: value.isdigit()) > 0.5 else "pos"


def _are_known_tags(pairs: list[tuple[str, str]]) -> bool:
    """Return whether one tagset has every value. Brown and Dutch TreeTagger tags are lower case."""
    values = {value for _, value in pairs}
    return len(values) > 1 and any(
        all(map(tagset.get_upos, values)) for tagset in load_tagsets().values()
    )


def _is_plausible_lemma(word: str, value: str) -> bool:
    if value.isupper() and value != word.upper():
        return False
    return value in ("<unknown>", "_") or value.lstrip("|")[:1].lower() == word[:1].lower()
