"""A candidate list in memory, and its cached rankings."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal
from uuid import uuid4

import numpy as np
import polars as pl
from pydantic import Field

from app.counting.candidate_frames import COUNT_COLUMNS
from app.counting.measures import MEASURE_CATALOGUE
from app.counting.pairs import LemmaCorrections
from app.gold.matching import PairIndex
from app.index.arrays import Array
from app.runtime.errors import InvalidInputError, validate_choice
from app.runtime.memory_cache import MemoryCache
from app.stats.measures import compute_scores
from app.stats.queues import ServingOrder
from app.stats.ranking import Ranking, build_ranking, merge_rankings, rank_frequent_first
from app.stats.sampling_hashes import HashArray, combine_hashes
from app.stats.signatures import Floats, Signatures

RankingStrategy = Annotated[
    Literal["plain", "threshold", "union"],
    Field(
        description="Krenn's two: `threshold` puts the pairs that reach a frequency first; "
        "`union` joins the n-best lists by the measure and by frequency."
    ),
]
DEFAULT_COMPARED_MEASURES = [
    "frequency",
    "mi",
    "mi2",
    "log_dice",
    "t_score",
    "log_likelihood",
    "delta_p",
]

_MAX_CACHED_ROWS = 25_000_000


def create_ranking_cache() -> MemoryCache[Ranking]:
    """Return an empty cache of rankings, which several tables may share."""
    return MemoryCache(_MAX_CACHED_ROWS, lambda ranking: len(ranking.ranks))


@dataclass(frozen=True)
class RankingSpec:
    """How to rank a list. `threshold` is the frequency that the `threshold` strategy puts first."""

    measure: str
    strategy: RankingStrategy = "plain"
    threshold: int = 10

    @property
    def label(self) -> str:
        suffixes = {"threshold": f", f ≥ {self.threshold} first", "union": " ∪ frequency"}
        return MEASURE_CATALOGUE[self.measure].label + suffixes.get(self.strategy, "")

    @property
    def colour(self) -> int:
        """The measure's index in a fixed order, which begins with those most often compared."""
        name = self.measure.partition(":")[0]
        return list(
            dict.fromkeys([*DEFAULT_COMPARED_MEASURES, "learned", *MEASURE_CATALOGUE])
        ).index(name)


@dataclass(frozen=True, eq=False)
class LearnedScores:
    """One model's probabilities for a list."""

    probabilities: Floats
    ranking: Ranking
    key: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """A thread-safe table of candidates: the columns of `PAIR_SCHEMA` and their counts."""

    frame: pl.DataFrame
    unfiltered_count: int
    """The same nodes' candidate count before any threshold, for Bonferroni's correction."""
    corrections: LemmaCorrections = field(default_factory=dict)
    """The lemma corrections under which the words were counted."""
    key: str = field(default_factory=lambda: uuid4().hex)
    ranking_cache: MemoryCache[Ranking] = field(default_factory=create_ranking_cache)
    sampling_orders: dict[str, ServingOrder] = field(default_factory=dict)
    learned_scores: Mapping[str, LearnedScores] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def pairs(self) -> PairIndex:
        return PairIndex(self.frame, self.corrections)

    @cached_property
    def hashes(self) -> HashArray:
        return self.pairs.keys.compute_sampling_hashes()

    @cached_property
    def headwords(self) -> Array:
        """An integer id of each row's node."""
        keys = self.pairs.keys
        return np.unique(combine_hashes(keys.node, keys.node_pos), return_inverse=True)[1]

    @cached_property
    def signatures(self) -> Signatures:
        f, f1, f2, n = (self.frame[name].to_numpy() for name in COUNT_COLUMNS)
        node_frequencies = (
            self.frame["node_frequency"].to_numpy() if "node_frequency" in self.frame else None
        )
        return Signatures(f, f1, f2, n, node_frequencies, self.unfiltered_count)

    def validate_row(self, row: int) -> Array:
        """Return `row` as a one-element array. Raises `InvalidInputError` if it is past the end."""
        if row >= len(self):
            raise InvalidInputError(
                f"The list has the rows 0 to {len(self) - 1}, and no row {row}."
            )
        return np.array([row])

    def take_rows(self, rows: Array) -> CandidateTable:
        return CandidateTable(self.frame[rows], self.unfiltered_count, self.corrections)

    def with_learned_scores(self, scores_by_measure: Mapping[str, LearnedScores]) -> CandidateTable:
        """Return a view of this table that can also rank by the measures in `scores_by_measure`."""
        if not scores_by_measure:
            return self
        view = copy(self)
        vars(view)["learned_scores"] = scores_by_measure
        return view

    def get_scores(self, measure: str, rows: Array | None = None) -> Floats:
        """Return the `measure` scores of `rows`, by default of all rows."""
        if measure in self.learned_scores:
            return self.learned_scores[measure].probabilities[slice(None) if rows is None else rows]
        # A copy, so that the cells of a million contingency tables are not cached in memory.
        signatures = self.signatures.take_rows(np.arange(len(self)) if rows is None else rows)
        return compute_scores(validate_choice("measure", measure, MEASURE_CATALOGUE), signatures)

    def compute_ranking(self, ranking_spec: RankingSpec) -> Ranking:
        """Rank all rows by `ranking_spec`. Unlike `get_ranking`, this does not cache its result."""
        if ranking_spec.strategy == "plain":
            return build_ranking(self.get_scores(ranking_spec.measure), self.hashes)
        plain_ranking = self.get_ranking(RankingSpec(ranking_spec.measure))
        if ranking_spec.strategy == "threshold":
            return rank_frequent_first(plain_ranking, self.signatures.f, ranking_spec.threshold)
        return merge_rankings([plain_ranking, self.get_ranking(RankingSpec("frequency"))])

    def get_ranking(
        self,
        ranking_spec: RankingSpec,
        band: tuple[int, float] | None = None,
        rows: Array | None = None,
    ) -> Ranking:
        """Return the cached ranking, restricted to the frequency `band` and to `rows` if given."""
        model = self.learned_scores.get(ranking_spec.measure)
        key = model.key if model else self.key
        if rows is not None:
            return self.ranking_cache.get_or_build(
                (key, ranking_spec, band, hash(rows.tobytes())),
                lambda: self.get_ranking(ranking_spec, band).restrict_rows(
                    np.isin(np.arange(len(self)), rows)
                ),
            )
        if model and band is None and ranking_spec.strategy == "plain":
            return model.ranking
        if band is None:
            normalized_spec = (
                RankingSpec(ranking_spec.measure)
                if ranking_spec.strategy == "plain"
                else ranking_spec
            )
            return self.ranking_cache.get_or_build(
                (key, normalized_spec), lambda: self.compute_ranking(ranking_spec)
            )
        f = self.signatures.f
        return self.ranking_cache.get_or_build(
            (key, ranking_spec, band),
            lambda: self.get_ranking(ranking_spec).restrict_rows((f >= band[0]) & (f <= band[1])),
        )
