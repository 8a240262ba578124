"""Matches a regular expression against the distinct values of an attribute.

Polars' engine takes time linear in the text, and runs without the GIL. Most patterns skip it, or
run on few candidates, because their literal prefixes are looked up in the lexicon.
"""

import re
import time
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.attributes import Attribute
from app.index.cql import literals
from app.index.cql.limits import QueryBudget
from app.index.cql.literals import escape_regex
from app.index.cql.regex import RegexError, translate_regex
from app.index.cql.syntax import QuerySyntaxError, ValueCondition
from app.index.folding import Folding
from app.index.layers import NO_TERM, Layer

LOWERCASE = "L"
"""An internal flag beside c, d and l: the pattern is matched against the value in lower case."""

_MAX_PYTHON_CANDIDATES = 400


def normalize_pattern(value: ValueCondition, folding: Folding) -> tuple[str, str]:
    """Return the pattern and flags of `value`, with `%l` and a leading `(?i)` resolved."""
    pattern, flags = value.pattern, value.flags
    if "d" in flags:
        pattern = folding.strip_diacritics(pattern)
    if "l" in flags:
        return escape_regex(pattern.replace('\\"', '"')), flags.replace("l", "")
    return (pattern[4:], flags + "c") if pattern.startswith("(?i)") else (pattern, flags)


def find_matching_values(
    attribute: Attribute, value: ValueCondition, budget: QueryBudget, suffix: str = ""
) -> Array:
    """Return the ascending ids of `attribute`'s values that the pattern `value` fully matches.

    `suffix` starts with a hyphen, and is appended to each value first.
    """
    folding = attribute.folding
    pattern, flags = normalize_pattern(value, folding)
    fold_pattern = _get_normalizer(folding, flags.replace(LOWERCASE, ""))
    fold_value = _get_normalizer(folding, flags)
    texts, candidates = attribute.texts, None
    if (matches := literals.expand_pattern(pattern)) is not None:
        if not (flags or suffix):
            value_ids = {value_id for text in matches for value_id in attribute.find_codes(text)}
            return np.array(sorted(value_ids), np.int64)
        expected = {
            text.removesuffix(suffix)
            for text in map(fold_pattern, matches)
            if text.endswith(suffix)
        }
        folded_terms = {term for text in expected for term in attribute.find_folded(text).tolist()}
        return np.array(
            sorted(term for term in folded_terms if fold_value(texts[term]) in expected), np.int64
        )
    (literal_prefix, after_prefix), (literal_suffix, before_suffix) = (
        literals.split_literal_prefix(pattern),
        literals.split_literal_suffix(pattern),
    )
    if suffix:
        literal_prefix, after_prefix, literal_suffix = literal_prefix.partition("-")[0], "", ""
    if not isinstance(attribute, Layer):
        candidates = np.arange(len(attribute))
    elif folding.fold_text(literal_prefix) and len(literal_prefix) >= len(literal_suffix):
        candidates = attribute.find_folded(literal_prefix, prefix=True)
    elif literal_suffix:
        candidates = attribute.spellings.find_suffix_candidates(folding.fold_text(literal_suffix))
    if candidates is not None and len(candidates) <= _MAX_PYTHON_CANDIDATES:
        literal_prefix, literal_suffix = fold_pattern(literal_prefix), fold_pattern(literal_suffix)
        if literal_prefix and after_prefix == ".*":
            return _filter_values(
                attribute, candidates, lambda text: fold_value(text).startswith(literal_prefix)
            )
        if literal_suffix and before_suffix == ".*":
            return _filter_values(
                attribute, candidates, lambda text: fold_value(text).endswith(literal_suffix)
            )
    series = get_series(attribute, flags)
    series = series if candidates is None else series.gather(candidates)
    rows = find_matching_texts(
        series + suffix if suffix else series,
        pattern,
        budget,
        folding,
        "c" in flags,
        value.query_offset,
    )
    rows = rows if candidates is None else candidates[rows].astype(np.int64)
    return rows[rows != NO_TERM] if isinstance(attribute, Layer) else rows


def get_series(attribute: Attribute, flags: str) -> pl.Series:
    """Return the texts of all `attribute` values, normalised by the flags `d` and `LOWERCASE`."""
    if LOWERCASE not in flags:
        return attribute.unaccented_series if "d" in flags else attribute.series
    if "d" in flags:
        return attribute.folding.to_lowercase_series(attribute.unaccented_series)
    return attribute.lowercase_series


@lru_cache
def _get_normalizer(folding: Folding, flags: str) -> Callable[[str], str]:
    fold_case = folding.fold_case if "c" in flags else str
    if LOWERCASE in flags and "c" not in flags:
        fold_case = folding.to_lowercase
    return (lambda text: fold_case(folding.strip_diacritics(text))) if "d" in flags else fold_case


def _filter_values(attribute: Attribute, values: Array, predicate: Callable[[str], bool]) -> Array:
    texts = attribute.texts
    return np.array([value for value in values.tolist() if predicate(texts[value])], np.int64)


def find_matching_texts(
    texts: pl.Series,
    pattern: str,
    budget: QueryBudget,
    folding: Folding,
    ignore_case: bool = False,
    query_offset: int = 0,
) -> Array:
    """Return the indices of `texts` that `pattern` fully matches, or raise `QuerySyntaxError`."""
    try:
        return _run_regex(texts, pattern, folding, ignore_case, budget)
    except (pl.exceptions.ComputeError, RegexError) as error:
        raise QuerySyntaxError(query_offset, _format_regex_error(pattern, error)) from None


def _run_regex(
    texts: pl.Series, pattern: str, folding: Folding, ignore_case: bool, budget: QueryBudget
) -> Array:
    start_time = time.perf_counter()
    literal, remainder = literals.split_literal_prefix(pattern[2:])
    if not ignore_case and pattern.startswith(".*") and literal and remainder in ("", ".*"):
        mask = (
            texts.str.contains(literal, literal=True) if remainder else texts.str.ends_with(literal)
        )
        budget.consume_regex_time(start_time)
        return np.flatnonzero(mask.to_numpy())
    anchored = f"^(?s:{translate_regex(pattern, folding, ignore_case=ignore_case)})$"
    rows: list[Array] = []
    start, slice_size = 0, 2_000
    while not rows or start < len(texts):
        rows.append(
            texts.slice(start, slice_size).str.contains(anchored).arg_true().to_numpy() + start
        )
        start += slice_size
        # Slices of about 20 ms, so that a costly pattern is stopped soon after its time is up.
        slice_size = max(
            200, min(30 * slice_size, int(slice_size * 0.02 / (time.perf_counter() - start_time)))
        )
        budget.consume_regex_time(start_time)
        start_time = time.perf_counter()
    return np.concatenate(rows, dtype=np.int64)


def _format_regex_error(pattern: str, error: Exception) -> str:
    if "size limit" in (cause := str(error)):
        return f'The regular expression "{pattern}" is too large. Use smaller repetitions.'
    if not isinstance(error, RegexError):
        cause = re.split(r"(?m)^error: ", cause)[-1].splitlines()[0]
    if re.search("not supported|as in:", cause):
        return f'In "{pattern}", {cause}.'
    message = f'"{pattern}" is not a valid regular expression: {cause}.'
    if re.fullmatch(r"\*\w+\*?", pattern):
        return f'{message} For any letters, try: "{pattern.replace("*", ".*")}"'
    return f'{message} For these very characters, try: "{escape_regex(pattern)}"'
