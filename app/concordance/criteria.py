"""Criteria for grouping hits: `lemma`, `word@L1`, `upos@collocate`, `doc.genre`, `part`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.corpora.corpus_view import CorpusView
from app.corpora.search_limits import check_span_lengths
from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.cql.conditions import find_field, resolve_attribute
from app.index.metadata import PERIODS
from app.index.positions import NO_POSITIONS
from app.index.surface_forms import AttributeNormalizer
from app.runtime.errors import InvalidInputError, validate_choice

ATTRIBUTES = ("word", "lc", "lemma", "headword", "upos", "tag", "deprel", "feats")
PART_COUNT = 100
CRITERION_HELP = (
    f"A token attribute ({', '.join(ATTRIBUTES)}) of the hit, or with @L1, @R2 and so on of a "
    "neighbour, or with @collocate; or doc.FIELD, for a date perhaps with @month, @year or @decade."
)


@dataclass(frozen=True)
class HitGrouping:
    group_ids: Array
    """Each hit's group."""
    group_count: int
    get_values: Callable[[Array], pl.Series]
    """Returns the values of the given group ids."""
    document_group_ids: Array | None = None
    """Each document's group, if the criterion is a metadata field."""

    def match_groups(self, value: str) -> Array:
        """Return a mask of the groups whose value is `value`."""
        return (self.get_values(np.arange(self.group_count)).str.strip_chars() == value).to_numpy()

    def match_hits(self, value: str) -> Array:
        """Return a mask of the hits whose group has `value`."""
        return self.match_groups(value).take(self.group_ids)


def group_hits(corpus: CorpusView, hits: Instances, criterion: str) -> HitGrouping:
    """Group `hits` by `criterion`. Raises `InvalidInputError` for an unknown criterion."""
    name, _, qualifier = criterion.partition("@")
    if name == "part":
        return HitGrouping(
            compute_part_indices(corpus, hits),
            PART_COUNT,
            lambda group_ids: pl.Series(group_ids + 1).cast(str),
        )
    if name.startswith("doc."):
        return _group_by_metadata(corpus, hits, name.removeprefix("doc."), qualifier)
    if name not in ATTRIBUTES:
        raise InvalidInputError(f"Cannot group by {criterion!r}. {CRITERION_HELP}")
    reading = AttributeNormalizer(resolve_attribute(corpus.index, name), ignore_case=name == "lc")
    starts, ends, present = _locate_spans(corpus, hits, qualifier)
    starts, ends = starts[present], ends[present]
    check_span_lengths(corpus, starts, ends)
    group_ids, rows = reading.group_spans(starts, ends)
    if len(group_ids) < len(hits):
        # The last group holds the hits that have no token at that position.
        present_ids, group_ids = group_ids, np.full(len(hits), len(rows), np.int32)
        group_ids[present] = present_ids

    def get_group_values(requested_ids: Array) -> pl.Series:
        nonempty_indices = np.flatnonzero(requested_ids < len(rows))
        first_rows = rows[requested_ids[nonempty_indices]]
        blank = pl.repeat("", len(requested_ids), eager=True)
        return (
            blank.scatter(
                nonempty_indices, reading.format_spans(starts[first_rows], ends[first_rows])
            )
            if len(nonempty_indices)
            else blank
        )

    return HitGrouping(group_ids, len(rows) + 1, get_group_values)


def compute_part_indices(corpus: CorpusView, hits: Instances) -> Array:
    """Return for each hit in which of `PART_COUNT` equal parts of the (sub)corpus it starts."""
    index, sizes = corpus.index, corpus.index.document_sizes
    skipped = index.document_starts - (np.cumsum(sizes) - sizes)
    return (  # type: ignore[no-any-return]
        (hits.nodes - skipped[index.locate_documents(hits.nodes)]) * PART_COUNT // index.token_count
    )


def compute_part_edges(corpus: CorpusView) -> Array:
    """Return the token offset at which each part starts, and then the number of tokens."""
    return -(-np.arange(PART_COUNT + 1) * corpus.index.token_count // PART_COUNT)


def count_selected_tokens(corpus: CorpusView, conditions: Sequence[tuple[str, str]]) -> int:
    """Count the tokens that meet each `(criterion, value)` on a document or a part.

    Conditions on token attributes select hits and not texts, so they are ignored.
    """
    if not conditions:
        return corpus.index.token_count
    sizes = corpus.index.document_sizes
    stops = np.cumsum(sizes)
    starts = stops - sizes
    for criterion, value in conditions:
        grouping = group_hits(corpus, Instances.from_positions(NO_POSITIONS), criterion)
        matches = grouping.match_groups(value)
        if grouping.document_group_ids is not None:
            stops = np.where(matches[grouping.document_group_ids], stops, starts)
        elif criterion.partition("@")[0] == "part":
            part = int(matches.argmax())
            bounds = compute_part_edges(corpus)[[part, part + int(matches.any())]]
            starts, stops = starts.clip(*bounds), stops.clip(*bounds)
    return int((stops - starts).sum())


def _locate_spans(
    corpus: CorpusView, hits: Instances, qualifier: str
) -> tuple[Array, Array, Array | slice]:
    """Return each hit's first and last position that `qualifier` selects, and where it exists."""
    if not qualifier:
        return hits.nodes, hits.ends, slice(None)
    if qualifier == "collocate":
        return hits.collocates, hits.collocates, hits.collocates >= 0
    if not re.fullmatch("[LR][1-9]", qualifier):
        raise InvalidInputError(
            f"Unknown place {qualifier!r}. Choose from: L9 to L1, R1 to R9, collocate."
        )
    positions = (
        hits.nodes - int(qualifier[1]) if qualifier[0] == "L" else hits.ends + int(qualifier[1])
    )
    starts, ends = corpus.index.sentence_spans.get_bounds(hits.nodes)
    return positions, positions, (starts <= positions) & (positions <= ends)


def _group_by_metadata(corpus: CorpusView, hits: Instances, name: str, period: str) -> HitGrouping:
    field = find_field(corpus.metadata, name)
    values = (
        field.format_periods(validate_choice("period", period, PERIODS)) if period else field.series
    )
    names = values.gather(np.argsort(field.sort_ranks)).unique(maintain_order=True)
    documents = values.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)[field.codes]
    return HitGrouping(
        documents[corpus.index.locate_documents(hits.nodes)], len(names), names.gather, documents
    )
