"""A subset of a node's candidates, with their instances, verdicts and noise flags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.function_words import get_match_mask
from app.index.pairs import PairInstances, compute_dispersion
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts

_NONLEXICAL_POS = ("PROPN", "NUM", "PRON", "SYM", "X")
_QUANTIFIERS = {
    "en": "other|such|many|much|more|most|few|less|several|same|own|certain|various|first|second"
    "|third|fourth|last|next|one|none|lot|thing|hundred|thousand|million|billion|percent|dollar"
    "|co|non|pre|anti",
    "de": "ander(e|er)?|solch|viel|mehr|meist(e|er)?|wenig|mehrere|einige|beide|eigen|jeweilig"
    "|erst(e|er)?|zweit(e|er)?|dritt(e|er)?|viert(e|er)?|Million|Milliarde|Prozent|Euro"
    "|Herrn?",
}
"""Patterns for quantifiers and deictic words, and for prefixes and titles, by language."""
_NONLEXICAL_PATTERN = (
    r"\d|^[\p{Latin}\p{Greek}]\.?$|^\PL*$|@|^www\.|^([b-df-hj-np-tv-xz]{2,3}|min)$"
)
"""Matches digits, single letters, symbols, email and web addresses, and units such as km."""


@dataclass(frozen=True)
class CandidateSelection:
    """The arrays are parallel to `rows`, distinct indices into `node_counts.candidates`."""

    node_counts: ScoredCounts
    rows: Array
    verdicts: Array
    """1 where the team has accepted the pair, -1 where it has rejected it, and otherwise 0."""
    pairs: PairInstances | None

    def take_rows(self, indices: Array) -> CandidateSelection:
        """Return the selection of the candidates at `indices` within this one."""
        pairs = None if self.pairs is None else self.pairs.take_pairs(indices)
        return CandidateSelection(
            self.node_counts, self.rows[indices], self.verdicts[indices], pairs
        )

    def get_instances(self, index: int) -> Instances:
        """Return the corpus instances of the candidate at `index` within this selection."""
        assert self.pairs is not None
        return self.pairs[index]

    @cached_property
    def _dispersion(self) -> tuple[Array | None, Array]:
        if self.pairs is None:
            return None, np.zeros(len(self.rows), bool)
        return compute_dispersion(self.node_counts.corpus.index, self.pairs)

    @property
    def document_counts(self) -> Array | None:
        return self._dispersion[0]

    @property
    def single_document_mask(self) -> Array:
        return self._dispersion[1]

    @cached_property
    def nonlexical_mask(self) -> Array:
        """Marks unaccepted names, numbers, pronouns and symbols, unless of the node's POS."""
        node_counts, layer = (
            self.node_counts,
            self.node_counts.corpus.index.full_corpus.get_layer(self.node_counts.layer.name),
        )
        node_pos = {UPOS[pos] for pos in layer.upos[node_counts.node.terms[:1]]}
        terms = node_counts.candidates.collocates[self.rows]
        matches_pos = node_counts.get_pos_mask(set(_NONLEXICAL_POS) - node_pos)[self.rows]
        quantifiers = _QUANTIFIERS.get(node_counts.corpus.info.language, "")
        matches_pattern = get_match_mask(layer, f"{_NONLEXICAL_PATTERN}|^({quantifiers})$")[terms]
        matches_pattern &= layer.upos[terms] != UPOS.index("PUNCT")
        return np.asarray((matches_pos | matches_pattern) & (self.verdicts <= 0))

    @property
    def noise_mask(self) -> Array:
        return np.asarray(self.nonlexical_mask | (self.verdicts < 0))

    def get_hidden_masks(self, *, names: bool, rejected: bool) -> tuple[Array, Array]:
        """Return masks of the hidden non-lexical candidates and of the hidden rejected ones.

        If `names` or `rejected` is true, the corresponding mask is all false.
        """
        return self.nonlexical_mask & (self.verdicts == 0) & (not names), (self.verdicts < 0) & (
            not rejected
        )

    def rank_by_scores(self, scores: Array) -> Array:
        """Return indices by descending `scores`. Unaccepted pairs from one document come last."""
        return np.lexsort((-scores, self.single_document_mask & (self.verdicts <= 0)))


def select_candidates(
    node_counts: ScoredCounts, rows: Array, *, instances: bool = True
) -> CandidateSelection:
    """Return the selection of the candidates at `rows`, with their instances if `instances`."""
    pairs = node_counts.find_pair_instances(rows) if instances else None
    return CandidateSelection(node_counts, rows, node_counts.verdicts[rows], pairs)
