"""Partitions a list's judgements into strata with random samples, for unbiased estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.stats.queues import ServingOrder
from app.stats.signatures import Booleans, Floats, Integers

UNJUDGED, PASSED, FALSE, TRUE = range(4)
MINIMUM_SAMPLE = 5


def is_sample_sufficient(sampled: Floats | int, unjudged: Floats | int) -> Booleans:
    """Return whether `sampled` rows suffice to estimate the labels of `unjudged` rows."""
    return np.asarray(sampled >= np.minimum(unjudged, MINIMUM_SAMPLE))


@dataclass(frozen=True, eq=False)
class Stratum:
    """Rows with the same sampling probability. `members` is None for all remaining rows."""

    members: Integers | None
    judged: Integers
    true: Integers
    sampled: Integers
    sampled_true: Integers


@dataclass(frozen=True, eq=False)
class Labelling:
    """The judgements on one list, for one positive class. See `build_labelling`.

    `states` holds UNJUDGED, PASSED, FALSE or TRUE for each row. `finished` tells for each headword
    whether all its candidates are judged.
    """

    rows: Integers
    truth: Booleans
    states: Integers
    strata: tuple[Stratum, ...]
    headwords: Integers
    finished: Booleans


def build_labelling(
    headwords: Integers,
    rows: Integers,
    truth: Booleans,
    queues: Sequence[ServingOrder] = (),
    passed: Integers | None = None,
) -> Labelling:
    """Sort a list's judgements into samples and merely known labels, once for all its rankings.

    headwords: for every row of the list, its headword's number (small, from 0).
    rows, truth: the judged rows, each once, and whether each is in the positive class. For a
        closed-world dictionary or a fully labelled table, pass every row.
    queues: those that annotators have really used. A queue's sample is its longest judged prefix,
        however those rows came to be judged. Other judgements are never treated as a sample.
    passed: rows that were skipped, are in dispute or are on someone's screen. They do not end a
        prefix, and are assumed to resemble the rest of it.
    """
    rows, truth = np.asarray(rows, dtype=np.intp), np.asarray(truth, dtype=np.bool_)
    passed = np.asarray([] if passed is None else passed, dtype=np.intp)
    states = np.zeros(len(headwords), dtype=np.int8)
    states[passed] = PASSED
    states[rows] = np.where(truth, TRUE, FALSE)

    # A row belongs to the frame that has been sampled furthest among those that hold it.
    draws = [_find_sampled_prefix(queue, states, len(rows) + len(passed)) for queue in queues]
    is_unassigned = np.ones(len(states), dtype=np.bool_)
    strata = []
    sampled_rows: Integers = rows[:0]
    for _, frame, prefix in sorted(draws, key=lambda draw: -draw[0]):
        if len(frame) == len(states):
            sampled_rows = prefix
            break
        members = frame[is_unassigned[frame]]
        stratum = _build_stratum(members, members, prefix[is_unassigned[prefix]], states)
        # A queue with too small a sample must not remove its rows from a wider stratum.
        if len(members) and is_sample_sufficient(
            len(stratum.sampled), len(members) - len(stratum.judged)
        ):
            strata.append(stratum)
            is_unassigned[members] = False
    strata.append(
        _build_stratum(
            None, rows[is_unassigned[rows]], sampled_rows[is_unassigned[sampled_rows]], states
        )
    )

    sizes = np.bincount(headwords)
    finished = np.bincount(headwords[rows], minlength=len(sizes)) == sizes
    return Labelling(rows, truth, states, tuple(strata), headwords, finished)


def _find_sampled_prefix(
    queue: ServingOrder, states: Integers, max_prefix_length: int
) -> tuple[float, Integers, Integers]:
    """Return the hash that `queue` has reached, its sampling frame, and its judged prefix.

    A queue that is not random, or is finished, gives infinity and its prefix as the frame.
    """
    unjudged_indices = np.flatnonzero(states[queue.rows[: max_prefix_length + 1]] == UNJUDGED)
    prefix = queue.rows[: unjudged_indices[0]] if len(unjudged_indices) else queue.rows
    if queue.hashes is None or not len(unjudged_indices):
        return math.inf, prefix, prefix
    return float(queue.hashes[queue.rows[len(prefix)]]), queue.rows, prefix


def _build_stratum(
    members: Integers | None, labelled_rows: Integers, sampled_rows: Integers, states: Integers
) -> Stratum:
    judged, sampled = (
        labelled_rows[states[labelled_rows] >= FALSE],
        sampled_rows[states[sampled_rows] >= FALSE],
    )
    true, sampled_true = judged[states[judged] == TRUE], sampled[states[sampled] == TRUE]
    return Stratum(members, judged, true, sampled, sampled_true)
