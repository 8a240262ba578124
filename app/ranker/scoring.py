"""Adds what depends on judgements to a node's counts: verdicts and learned scores."""

# `dataclass` would evaluate the annotations, and so load the lazy imports.
from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import override

import numpy as np

from app.counting.measures import TrainingInfo, is_learned
from app.counting.node_counts import NodeCounts
from app.index.arrays import Array
from app.stats.signatures import Floats
lazy from app.gold.inline_judgements import get_verdict_signs
lazy from app.ranker.learned_node import LearnedNode


@dataclass(frozen=True)
class ScoredCounts(NodeCounts):
    """A node's counts, with the verdicts and the models of the corpus's working gold standard."""

    _learned_scores: dict[str, Floats] = field(default_factory=dict, init=False)
    _learned_nodes: dict[str, LearnedNode] = field(default_factory=dict, init=False)

    @override
    def compute_scores(self, measure: str, rows: Array) -> Floats:
        """Return the scores of the candidates at `rows` under `measure`, which may be learned."""
        if not is_learned(measure):
            return super().compute_scores(measure, rows)
        # Learned scores are cached: they read the node's instances, and views request rows twice.
        scores = self._learned_scores.setdefault(measure, np.full(len(self.candidates), np.nan))
        unscored_rows = rows[np.isnan(scores[rows])]
        scores[unscored_rows] = self.get_learned_node(measure).predict_scores(unscored_rows)
        return np.asarray(scores[rows])

    def get_learned_node(self, measure: str) -> LearnedNode:
        """Return the cached scorer of this node for the learned `measure`."""
        if measure not in self._learned_nodes:
            self._learned_nodes[measure] = LearnedNode(self, measure)
        return self._learned_nodes[measure]

    @cached_property
    def verdicts(self) -> Array:
        """For each candidate, 1 if the team has accepted it, -1 if it has rejected it, else 0."""
        return get_verdict_signs(self)

    def get_training_info(self, *measures: str) -> TrainingInfo | None:
        """Return the training summary of the first learned measure in `measures`, or None."""
        return next(
            (self.get_learned_node(name).training for name in measures if is_learned(name)), None
        )

    def explain_scores(self, measures: Sequence[str], rows: Array) -> Sequence[str | None]:
        """Return each row's explanation under the first learned one of `measures`, or None each."""
        name = next(filter(is_learned, measures), None)
        return self.get_learned_node(name).explain_rows(rows) if name else [None] * len(rows)
