import numpy as np
import pytest

from app.stats.queues import build_pooled_order, build_random_order, build_ranked_order
from app.stats.ranking import build_ranking, merge_rankings, rank_frequent_first
from app.stats.sampling_hashes import get_overlap_mask

RANDOM = np.random.default_rng(0)
HASHES = RANDOM.integers(2**64, size=4000, dtype=np.uint64)
SCORES, FREQUENCIES = RANDOM.integers(1, 30, size=(2, 4000)).astype(float)
BY_SCORE, BY_FREQUENCY = build_ranking(SCORES, HASHES), build_ranking(FREQUENCIES, HASHES)


def test_a_ranking_does_not_depend_on_the_order_of_the_rows():
    assert (np.diff(SCORES[BY_SCORE.order]) <= 0).all()
    backwards = build_ranking(SCORES[::-1], HASHES[::-1])
    assert np.array_equal(HASHES[::-1][backwards.order], HASHES[BY_SCORE.order])


def test_ties_do_not_break_in_the_order_that_queues_serve():
    top = build_ranking(np.zeros(4000), HASHES).order[:2000]
    assert np.isin(build_random_order(HASHES).rows[:1000], top).mean() == pytest.approx(
        0.5, abs=0.05
    )


def test_a_restricted_ranking_is_the_ranking_of_the_subset():
    mask = FREQUENCIES >= 10
    restricted, expected = BY_SCORE.restrict_rows(mask), build_ranking(SCORES[mask], HASHES[mask])
    assert np.array_equal(restricted.ranks[mask], expected.ranks)
    assert np.array_equal(restricted.steps[mask], expected.steps)
    assert len(restricted.get_sorted_ranks(np.flatnonzero(~mask))) == 0


def test_a_threshold_puts_frequent_candidates_first():
    strategy = rank_frequent_first(BY_SCORE, FREQUENCIES, 10)
    expected = build_ranking(SCORES + 100 * (FREQUENCIES >= 10), HASHES)
    assert np.array_equal(strategy.order, expected.order)
    assert np.array_equal(strategy.steps, expected.steps)


@pytest.mark.parametrize("n", [1, 7, 500, 4000])
def test_each_union_of_n_best_lists_is_a_prefix(n):
    expected = {*BY_SCORE.order[:n], *BY_FREQUENCY.order[:n]}
    assert set(merge_rankings([BY_SCORE, BY_FREQUENCY]).order[: len(expected)]) == expected


def test_a_pooled_queue_holds_each_n_best_candidate_once_in_hash_order():
    pooled_rows = {*BY_SCORE.order[:300], *BY_FREQUENCY.order[:300]}
    rows = build_pooled_order([BY_SCORE, BY_FREQUENCY], 300).rows
    assert rows.tolist() == sorted(pooled_rows, key=lambda row: HASHES[row])


def test_a_queue_skips_excluded_rows_until_it_is_empty():
    queue, order = build_ranked_order(BY_SCORE), BY_SCORE.order
    assert queue.get_next_rows(order[[0, 2, 900]], 3).tolist() == order[[1, 3, 4]].tolist()
    assert len(queue.get_next_rows(order, 3)) == 0


def test_the_overlap_is_spread_evenly_over_a_queue_and_grows_with_its_fraction():
    served = HASHES[build_random_order(HASHES).rows]
    quarters = get_overlap_mask(served, 0.2).reshape(4, -1).mean(axis=1)
    assert quarters == pytest.approx([0.2] * 4, abs=0.04)
    assert get_overlap_mask(HASHES, 0.5)[get_overlap_mask(HASHES, 0.2)].all()
    assert get_overlap_mask(HASHES, 1).all()
    assert not get_overlap_mask(HASHES, 0).any()
