"""Matches a gold standard's verdicts to candidates.

A judgement applies to every candidate that has its words and no conflicting detail, so it transfers
across corpora and contexts. A judgement of exactly that candidate has precedence. Otherwise a true
one outranks a false one, since words that collocate in any relation collocate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.counting.pairs import UNKNOWN_KEY, LemmaCorrections, PairKeys, hash_words
from app.gold.judgement_log import JudgementLog
from app.index.arrays import Array
from app.nlp.relations.links import expand_ranges
from app.runtime.errors import validate_choice
from app.stats.labelling import Labelling, build_labelling
from app.stats.queues import ServingOrder
from app.stats.sampling_hashes import HashArray, combine_hashes


class PairIndex:
    """Candidates sorted by the hash of their words, so that matching scales with the judgements."""

    def __init__(self, pairs: pl.DataFrame, corrections: LemmaCorrections) -> None:
        self.keys, self.corrections = PairKeys.from_frame(pairs), corrections
        normalized_keys = self.keys.normalize_words(pairs)
        nodes, collocates = [normalized_keys.node], [normalized_keys.collocate]
        # A word form is also covered by a judgement on its lemma.
        for words, name in ((nodes, "node_lemma"), (collocates, "collocate_lemma")):
            if name in pairs:
                words.append(hash_words(pairs[name]))
        self.node_hashes = nodes
        self._sorted_hashes = []
        for node in nodes:
            for collocate in collocates:
                pair_hashes = combine_hashes(node, collocate)
                order = np.argsort(pair_hashes).astype(np.int32)
                self._sorted_hashes.append((pair_hashes[order], order))

    def __len__(self) -> int:
        return len(self.keys.node)

    def find_matches(self, query_keys: PairKeys) -> tuple[Array, Array, Array]:
        """Return three arrays over the matches: candidate row, row in `query_keys`, distance.

        The distance is 0 for a match on the words as listed, and higher for one through lemmas.
        """
        query_hashes, matches = combine_hashes(query_keys.node, query_keys.collocate), []
        query_order = np.argsort(query_hashes)
        for distance, (sorted_hashes, order) in enumerate(self._sorted_hashes):
            starts, ends = (
                np.searchsorted(sorted_hashes, query_hashes[query_order], side)
                for side in ("left", "right")
            )
            query_rows, positions = expand_ranges(starts, ends - starts)
            matches.append(
                (order[positions], query_order[query_rows], np.full(len(positions), distance))
            )
        rows, query_rows, distances = map(np.concatenate, zip(*matches, strict=True))
        is_compatible = self.keys.take_rows(rows).is_compatible_with(
            query_keys.take_rows(query_rows)
        )
        return rows[is_compatible], query_rows[is_compatible], distances[is_compatible]


@dataclass(frozen=True)
class CandidateLabels:
    """The verdicts matched to a list. `rows` are the candidates that have one, ascending.

    `verdict_indices`, `is_reversed` and `verdicts` are parallel to `rows`.
    """

    pairs: PairIndex
    judgement_log: JudgementLog
    rows: Array
    verdict_indices: Array
    """Indices into `judgement_log.verdicts`."""
    is_reversed: Array

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        columns = ["pair", "label", "positive", "draw", "origin", "action"]
        return self.judgement_log.verdicts.select(columns)[self.verdict_indices]

    @cached_property
    def dictionary_rows(self) -> Array:
        """The candidates whose headword is in an imported dictionary."""
        is_in_dictionary = self.judgement_log.verdicts["pair"].is_in(
            self.judgement_log.current_judgements.filter(draw="dictionary")["pair"].implode()
        )
        if not is_in_dictionary.any():
            return np.empty(0, np.intp)
        keys, candidate_keys = (
            self.judgement_log.keys.take_rows(is_in_dictionary.to_numpy()),
            self.pairs.keys,
        )
        keys = keys.apply_corrections(self.pairs.corrections)
        is_covered = np.zeros(len(self.pairs), bool)
        for oriented_keys in (
            [keys] if self.judgement_log.gold.directed else [keys, keys.swap_words()]
        ):
            for node_hashes in self.pairs.node_hashes:
                is_covered |= _is_in_hashes(
                    combine_hashes(node_hashes, candidate_keys.node_pos),
                    combine_hashes(oriented_keys.node, oriented_keys.node_pos),
                )
                is_covered |= _is_in_hashes(
                    node_hashes, oriented_keys.node[oriented_keys.node_pos == UNKNOWN_KEY]
                )
                is_covered |= _is_in_hashes(node_hashes, oriented_keys.node) & (
                    candidate_keys.node_pos == UNKNOWN_KEY
                )
        return np.flatnonzero(is_covered)

    @cached_property
    def unlisted_rows(self) -> Array:
        """The candidates that are false because a dictionary has their headword but omits them."""
        return np.setdiff1d(self.dictionary_rows, self.rows, assume_unique=True)

    def get_binary_labels(self, label: str | None = None) -> tuple[Array, Array, Array]:
        """Return judged rows, whether each is true (or of class `label`), and undecided rows."""
        truth = self.verdicts["positive"]
        if label is not None:
            validate_choice("class", label, self.judgement_log.gold.positive_names)
            truth = truth & (self.verdicts["label"] == label)
        is_decided = truth.is_not_null().to_numpy()
        rows = np.concatenate([self.rows[is_decided], self.unlisted_rows])
        values = np.pad(truth.drop_nulls().to_numpy(), (0, len(self.unlisted_rows)))
        return rows, values, self.rows[~is_decided]

    def to_labelling(
        self,
        headwords: Array,
        label: str | None = None,
        queues: Sequence[ServingOrder] = (),
        leased_rows: Sequence[int] = (),
    ) -> Labelling:
        """Return the judgements for class `label`, stratified by the samples of `queues`."""
        rows, truth, undecided_rows = self.get_binary_labels(label)
        # A dictionary is a census of its headwords, so samples estimate only the other rows.
        if len(self.dictionary_rows):
            queues = [ServingOrder(self.dictionary_rows, None), *queues]
        return build_labelling(
            headwords, rows, truth, queues, np.append(undecided_rows, leased_rows)
        )

    def get_verdict_frame(self, rows: Array) -> pl.DataFrame:
        """Return `label`, `positive` and `origin` for each of `rows`, null without a verdict."""
        verdict_rows = pl.concat(
            [
                self.verdicts.select(
                    "label", "positive", "origin", row=pl.Series(self.rows, dtype=pl.Int64)
                ),
                pl.DataFrame({"row": self.unlisted_rows}).with_columns(positive=False),
            ],
            how="diagonal",
        )
        query_rows = pl.DataFrame({"row": pl.Series(rows, dtype=pl.Int64)})
        return query_rows.join(verdict_rows, "row", "left", maintain_order="left").drop("row")


def match_verdicts(
    pairs: PairIndex, judgement_log: JudgementLog, verdict_subset: Array | None = None
) -> CandidateLabels:
    """Return the applicable verdict of each candidate in `pairs` that has one.

    `verdict_subset` restricts the search to these indices of the log's verdicts.
    """
    keys = (
        judgement_log.keys
        if verdict_subset is None
        else judgement_log.keys.take_rows(verdict_subset)
    )
    keys, directed = keys.apply_corrections(pairs.corrections), judgement_log.gold.directed
    matches = [
        pairs.find_matches(oriented_keys)
        for oriented_keys in ([keys] if directed else [keys, keys.swap_words()])
    ]
    rows, verdict_indices, distances = map(np.concatenate, zip(*matches, strict=True))
    verdict_indices = verdict_indices if verdict_subset is None else verdict_subset[verdict_indices]
    is_reversed = np.arange(len(rows)) >= len(matches[0][0])
    verdict_identities, signs, is_skipped = (
        column[verdict_indices] for column in judgement_log.label_arrays
    )
    is_inexact = pairs.keys.take_rows(rows).compute_identities(directed) != verdict_identities
    # True, then disputed, then false.
    order = np.lexsort((is_reversed, -signs, is_inexact, distances, is_skipped, rows))
    best_matches = order[np.diff(rows[order], prepend=-1) > 0]
    return CandidateLabels(
        pairs,
        judgement_log,
        rows[best_matches],
        verdict_indices[best_matches],
        is_reversed[best_matches],
    )


def _is_in_hashes(values: HashArray, reference_hashes: HashArray) -> Array:
    return pl.Series(values).is_in(pl.Series(reference_hashes).implode()).to_numpy()
