"""Frequency breakdowns of hits by token attributes and document metadata."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.concordance.criteria import CRITERION_HELP, HitGrouping, group_hits
from app.concordance.hits import CandidateHitQuery, HitQuery, Hits, HitSummary, SearchHitQuery
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated
from app.core.paging import PageQuery
from app.core.results import ResultModel, TabularResult, Text
from app.corpora.corpus_view import Provenance, open_corpus
from app.corpora.search_limits import consume_quota, limit_rows
from app.index.arrays import CHUNK_SIZE, Array
from app.stats.ranking import select_n_best


class BreakdownQuery(HitQuery, PageQuery):
    by: Annotated[list[Text], CommaSeparated] = Field([], max_length=4, description=CRITERION_HELP)
    rank: Literal["f", "per_million"] = "f"


class SearchBreakdownQuery(BreakdownQuery, SearchHitQuery):
    pass


class CandidateBreakdownQuery(BreakdownQuery, CandidateHitQuery):
    pass


class HitFrequency(ResultModel):
    values: list[str] = Field(description="One for each criterion; empty where there is none.")
    f: int
    share: float = Field(description="Of the hits.")
    tokens: int = Field(description="In the texts of this kind, or else in all the texts.")
    per_million: float = Field(description="Of those tokens.")
    lines: str


class HitAnalysis(HitSummary, TabularResult):
    """The base of results that aggregate a set of hits."""

    search: dict[str, Any]
    hits: int

    @staticmethod
    def build_fields(hits: Hits) -> dict[str, Any]:
        """Return the field values of `HitAnalysis` for `hits`."""
        return hits.build_summary_fields() | {
            "search": hits.source.search_settings,
            "hits": len(hits.instances),
        }

    @property
    def provenance(self) -> dict[str, Any]:
        fields = self.model_dump(include=set(Provenance.model_fields))
        return fields | {f"search.{name}": value for name, value in self.search.items()}


class FrequencyBreakdown(HitAnalysis):
    by: list[str]
    total: int
    limit_note: str | None = Field(
        None, description="Set if the user's search limits cut the list."
    )
    items: list[HitFrequency]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.provenance | ({"limit_note": self.limit_note} if self.limit_note else {})
        for item in self.items:
            cells = item.model_dump(exclude={"values", "lines"})
            yield dict(zip(self.by, item.values, strict=True)) | cells | provenance

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        return super().build_placeholder_rows(values=self.by)


def compute_frequency_breakdown(
    app_context: AppContext, user: User, name: str, query: BreakdownQuery
) -> FrequencyBreakdown:
    """Return a page of the frequencies of the query's hits, grouped by the criteria `query.by`."""
    hits = query.resolve_hits(open_corpus(app_context, user, name, query))
    instances, sizes = hits.instances, hits.corpus.index.document_sizes
    has_collocates = len(instances) and instances.collocates[0] >= 0
    criteria = query.by or (["lc", "lc@collocate"] if has_collocates else ["lc"])
    groupings = [group_hits(hits.corpus, instances, criterion) for criterion in criteria]
    example_hits, f = _count_combinations(groupings)
    text_type_ids = _combine_group_ids(
        [
            (grouping.document_group_ids, grouping.group_count)
            for grouping in groupings
            if grouping.document_group_ids is not None
        ],
        len(sizes),
    )
    tokens = np.bincount(text_type_ids, sizes)[
        text_type_ids[hits.corpus.index.locate_documents(instances.nodes[example_hits])]
    ]
    rates = f * 1e6 / tokens
    stop, note = limit_rows(hits.corpus, len(f), query)
    rows = select_n_best(f * 1.0 if query.rank == "f" else rates, stop)[query.page_slice]
    values = zip(
        *(grouping.get_values(grouping.group_ids[example_hits[rows]]) for grouping in groupings),
        strict=True,
    )
    items = [
        HitFrequency(
            values=list(row_values),
            f=f[row],
            share=f[row] / len(instances),
            tokens=tokens[row],
            per_million=rates[row],
            lines=hits.build_lines_url(
                *map("only {}={}".format, criteria, row_values, strict=False)
            ),
        )
        for row, row_values in zip(rows.tolist(), values, strict=True)
    ]
    consume_quota(hits.corpus, (value for item in items for value in item.values))
    return FrequencyBreakdown(
        limit_note=note, **HitAnalysis.build_fields(hits), by=criteria, total=len(f), items=items
    )


def _combine_group_ids(columns: list[tuple[Array, int]], length: int) -> Array:
    """Return an id per combination of values in `columns`, which are `(ids, id count)` pairs."""
    group_ids = columns[0][0] if columns else np.zeros(length, np.int32)
    for column, size in columns[1:]:
        group_ids = np.unique(group_ids.astype(np.int64) * size + column, return_inverse=True)[1]
    return group_ids


def _count_combinations(groupings: list[HitGrouping]) -> tuple[Array, Array]:
    """Return one example hit of each combination of groups that occurs, and its hit count."""
    group_ids = _combine_group_ids(
        [(grouping.group_ids, grouping.group_count) for grouping in groupings], 0
    )
    f = np.zeros(int(group_ids.max(initial=-1)) + 1, np.int64)
    examples = np.zeros(len(f), np.int32)
    # Count in chunks, since numpy would copy all the ids to 64 bits.
    for start in range(0, len(group_ids), CHUNK_SIZE):
        chunk = group_ids[start : start + CHUNK_SIZE]
        f += np.bincount(chunk, minlength=len(f))
        examples[chunk] = np.arange(start, start + len(chunk), dtype=np.int32)
    return examples[f > 0], f[f > 0]
