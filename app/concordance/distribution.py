"""The distribution of hits across corpus positions, documents and time."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.concordance.criteria import (
    PART_COUNT,
    compute_part_edges,
    compute_part_indices,
    group_hits,
)
from app.concordance.frequencies import HitAnalysis
from app.concordance.hits import CandidateHitQuery, HitQuery, Hits, SearchHitQuery
from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import ResultModel, Text
from app.corpora.corpus_view import open_corpus
from app.runtime.errors import validate_choice

_MAX_YEAR_RANGE, _MIN_YEAR_RANGE = 60, 5


class DistributionQuery(HitQuery):
    date_field: Text | None = Field(None, description="By default, the likeliest one.")
    period: Literal["month", "year", "decade"] | None = Field(
        None, description="By default, one that suits the range of dates."
    )


class SearchDistributionQuery(DistributionQuery, SearchHitQuery):
    pass


class CandidateDistributionQuery(DistributionQuery, CandidateHitQuery):
    pass


class DistributionBin(ResultModel):
    name: str
    f: int
    tokens: int
    per_million: float
    lines: str


class HitDistribution(HitAnalysis):
    documents: int = Field(description="How many have a hit.")
    all_documents: int
    deviation: float | None = Field(
        description="Gries's DP over documents: 0 if the hits are spread as the tokens are, "
        "and near 1 if they are clumped."
    )
    parts: list[DistributionBin] = Field(
        description="The hundredths of the texts, laid end to end."
    )
    date_fields: list[str]
    date_field: str | None
    period: str | None
    periods: list[DistributionBin] = Field(
        description="Each period that has texts, earliest first."
    )
    undated: DistributionBin | None = Field(
        description="The texts whose `date_field` names no `period`; null if there are none."
    )
    date_error: str | None = Field(description="Why the dates' day and month are ambiguous.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        undated = [self.undated] if self.undated else []
        kinds = (self.period, self.periods), ("undated", undated), ("part", self.parts)
        for kind, bins in kinds:
            for distribution_bin in bins:
                yield (
                    {"kind": kind}
                    | distribution_bin.model_dump(exclude={"lines"})
                    | self.provenance
                )


def compute_distribution(
    app_context: AppContext, user: User, name: str, query: DistributionQuery
) -> HitDistribution:
    """Count the hits of `query` by corpus part and by period, and compute Gries's DP.

    DP is half the sum, over documents, of |fraction of the hits − fraction of the tokens|.
    """
    hits = query.resolve_hits(open_corpus(app_context, user, name, query))
    index, total = hits.corpus.index, len(hits.instances)
    sizes = index.document_sizes
    f = np.bincount(index.locate_documents(hits.instances.nodes), minlength=len(sizes))
    date_fields = hits.corpus.metadata.date_fields
    field = (
        validate_choice("date field", query.date_field, date_fields)
        if query.date_field
        else next(iter(date_fields), None)
    )
    period = field and (query.period or _choose_period(hits, field))
    periods = _count_by_period(hits, f"doc.{field}@{period}") if field else []
    edges = compute_part_edges(hits.corpus)
    part_frequencies = np.bincount(
        compute_part_indices(hits.corpus, hits.instances), minlength=PART_COUNT
    )
    return HitDistribution(
        **HitAnalysis.build_fields(hits),
        documents=np.count_nonzero(f),
        all_documents=np.count_nonzero(sizes),
        deviation=np.abs(f / total - sizes / index.token_count).sum() / 2 if total else None,
        parts=_build_bins(
            hits, "part", map(str, range(1, PART_COUNT + 1)), part_frequencies, np.diff(edges)
        ),
        date_fields=date_fields,
        date_field=field,
        period=period,
        periods=[period_bin for period_bin in periods if period_bin.name],
        undated=next((period_bin for period_bin in periods if not period_bin.name), None),
        date_error=field and hits.corpus.metadata.fields[field].date_error,
    )


def _choose_period(hits: Hits, name: str) -> str:
    field = hits.corpus.metadata.fields[name]
    dates = field.dates[field.codes[hits.corpus.index.document_sizes > 0]].drop_nulls("year")
    years = np.ptp(dates["year"].to_numpy()) if len(dates) else 0
    if years < _MIN_YEAR_RANGE and not dates["month"].has_nulls():
        return "month"
    return "decade" if years > _MAX_YEAR_RANGE else "year"


def _count_by_period(hits: Hits, criterion: str) -> list[DistributionBin]:
    grouping = group_hits(hits.corpus, hits.instances, criterion)
    assert grouping.document_group_ids is not None
    tokens = np.bincount(grouping.document_group_ids, hits.corpus.index.document_sizes)
    f = np.bincount(grouping.group_ids, minlength=grouping.group_count)
    return _build_bins(
        hits, criterion, grouping.get_values(np.arange(grouping.group_count)), f, tokens
    )


def _build_bins(
    hits: Hits, criterion: str, names: Iterable[str], f: Iterable[int], tokens: Iterable[int]
) -> list[DistributionBin]:
    return [
        DistributionBin(
            name=name,
            f=count,
            tokens=size,
            per_million=count * 1e6 / size,
            lines=hits.build_lines_url(f"only {criterion}={name}"),
        )
        for name, count, size in zip(names, f, tokens, strict=True)
        if size
    ]
