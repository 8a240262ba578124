"""Inter-annotator agreement on nominal classes, with missing judgements allowed."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.stats.signatures import Integers


@dataclass(frozen=True, eq=False)
class PairAgreement:
    """Two annotators on the items that both judged. The first one's classes are the rows."""

    first: int
    second: int
    items: int
    raw: float
    cohen_kappa: float | None
    confusion: Integers


@dataclass(frozen=True, eq=False)
class AgreementStatistics:
    """Over the `items` that at least two annotators judged. An undefined figure is None.

    `confusion` is symmetric: a pair of judgements on one item adds 1 to its cell on the diagonal,
    or to both of its cells off it. `disputed` lists the items whose judgements differ.
    """

    items: int
    raw: float | None
    fleiss_kappa: float | None
    krippendorff_alpha: float | None
    gwet_ac1: float | None
    confusion: Integers
    pairs: tuple[PairAgreement, ...]
    disputed: Integers


def compute_agreement(
    items: Integers, annotators: Integers, labels: Integers, class_count: int
) -> AgreementStatistics:
    """Compute agreement coefficients from parallel arrays with one entry per judgement.

    `items` and `annotators` are arbitrary integer ids, and `labels` run from 0 to `class_count` −
    1. If an annotator judged an item more than once, the last entry counts. Fleiss' κ and AC1 take
    Gwet's (2014) form for missing data, in which every item has the same weight.
    """
    item_ids, item_indices = np.unique(items, return_inverse=True)
    annotator_ids, annotator_indices = np.unique(annotators, return_inverse=True)
    _, reversed_indices = np.unique(
        (item_indices * len(annotator_ids) + annotator_indices)[::-1], return_index=True
    )
    last_entries = len(item_indices) - 1 - reversed_indices
    table = np.full((len(item_ids), len(annotator_ids)), -1)
    table[item_indices[last_entries], annotator_indices[last_entries]] = labels[last_entries]
    is_shared = (table >= 0).sum(axis=1) >= 2
    table, item_ids = table[is_shared], item_ids[is_shared]

    pairs = tuple(
        _compare_annotators(
            int(annotator_ids[a]),
            int(annotator_ids[b]),
            table[is_judged_by_both, a],
            table[is_judged_by_both, b],
            class_count,
        )
        for a, b in combinations(range(len(annotator_ids)), 2)
        if (is_judged_by_both := (table[:, a] >= 0) & (table[:, b] >= 0)).any()
    )
    ordered = sum(
        (pair.confusion for pair in pairs), np.zeros((class_count, class_count), dtype=int)
    )
    confusion = ordered + ordered.T - np.diag(ordered.diagonal())
    if not pairs:
        return AgreementStatistics(0, None, None, None, None, confusion, pairs, item_ids)

    votes = np.stack([(table == label).sum(axis=1) for label in range(class_count)], axis=1)
    rater_counts, totals = votes.sum(axis=1), votes.sum(axis=0)
    item_agreement = (votes * (votes - 1)).sum(axis=1) / (rater_counts * (rater_counts - 1))
    raw = float(item_agreement.mean())
    expected_agreement = float(((votes / rater_counts[:, None]).mean(axis=0) ** 2).sum())
    # Krippendorff weights every judgement alike, and draws chance pairs without replacement.
    pairable = rater_counts.sum()
    coincidence = (totals * (totals - 1)).sum() / (pairable * (pairable - 1))
    return AgreementStatistics(
        items=len(table),
        raw=raw,
        fleiss_kappa=_correct_for_chance(raw, expected_agreement),
        krippendorff_alpha=_correct_for_chance(
            float(item_agreement @ rater_counts / pairable), coincidence
        ),
        gwet_ac1=_correct_for_chance(raw, (1 - expected_agreement) / (class_count - 1))
        if class_count > 1
        else None,
        confusion=confusion,
        pairs=pairs,
        disputed=item_ids[item_agreement < 1],
    )


def _compare_annotators(
    first: int, second: int, first_labels: Integers, second_labels: Integers, class_count: int
) -> PairAgreement:
    """Return the raw agreement, Cohen's κ and confusion matrix of two annotators' shared items."""
    confusion = np.bincount(
        first_labels * class_count + second_labels, minlength=class_count**2
    ).reshape(class_count, class_count)
    raw = float(confusion.trace() / len(first_labels))
    expected_agreement = confusion.sum(axis=0) @ confusion.sum(axis=1) / len(first_labels) ** 2
    return PairAgreement(
        first,
        second,
        len(first_labels),
        raw,
        _correct_for_chance(raw, float(expected_agreement)),
        confusion,
    )


def _correct_for_chance(observed: float, expected: float) -> float | None:
    """Return (observed − expected) / (1 − expected), or None if `expected` is 1."""
    return float((observed - expected) / (1 - expected)) if expected < 1 else None
