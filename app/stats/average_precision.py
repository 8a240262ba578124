"""Average precision over judged candidates, with tied scores as one step, as in scikit-learn."""

import numpy as np

from app.stats.labelling import Labelling
from app.stats.ranking import Ranking
from app.stats.signatures import Booleans, Floats, Integers


def select_judged_rows(
    ranking: Ranking, labelling: Labelling
) -> tuple[Integers, Booleans, Integers]:
    """Return the step (last tied rank), label and headword of each judged row in `ranking`."""
    steps = ranking.steps[labelling.rows]
    is_ranked = steps <= len(ranking)
    return (
        steps[is_ranked],
        labelling.truth[is_ranked],
        labelling.headwords[labelling.rows[is_ranked]],
    )


def sum_precisions(steps: Integers, truth: Booleans, groups: Integers) -> tuple[Floats, Floats]:
    """Return each group's sum of precisions at its true rows, and its number of true rows.

    Each group is ranked by `steps` as a separate list. The quotient of the two results is its
    average precision.
    """
    keys = groups.astype(np.int64) << 32 | steps
    all_keys, true_keys = np.sort(keys), np.sort(keys[truth])
    group = true_keys >> 32
    true_counts, row_counts = (
        np.searchsorted(sorted_keys, true_keys, side="right")
        - np.searchsorted(sorted_keys, group << 32)
        for sorted_keys in (true_keys, all_keys)
    )
    return np.bincount(group, true_counts / row_counts).astype(float), np.bincount(group).astype(
        float
    )
