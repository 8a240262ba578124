import numpy as np
import pytest

from app.runtime.errors import InvalidInputError
from app.stats.learning.active import RemainingEstimate, estimate_remaining, select_next_batch
from app.stats.queues import ServingOrder, build_random_order


def by(chances):
    return ServingOrder(np.argsort(-chances), None)


def lots(random, size):
    return random.integers(0, 2**63, size).astype(np.uint64)


@pytest.mark.parametrize("count", [1, 7, 40])
def test_every_twentieth_turn_is_drawn_by_lot_and_the_others_are_the_likeliest(count):
    random = np.random.default_rng(0)
    chances, queue, done = random.random(80), build_random_order(lots(random, 80)), []
    while len(done) < 80:
        batch = select_next_batch(by(chances), queue, done, count)
        for row, drawn in zip(batch.rows, batch.drawn, strict=True):
            order = queue.rows if drawn else np.argsort(-chances)
            assert drawn == (len(done) % 20 == 19)
            assert row == next(other for other in order if other not in done)
            done.append(row)
    assert len(select_next_batch(by(chances), queue, done, count).rows) == 0


def test_a_share_must_be_a_fraction():
    with pytest.raises(InvalidInputError, match="from 0 to 1"):
        select_next_batch(
            by(np.ones(3)),
            build_random_order(np.arange(3, dtype=np.uint64)),
            [],
            1,
            random_fraction=10,
        )


def test_the_interval_holds_the_true_number_however_the_rest_was_chosen():
    random, covered, widths = np.random.default_rng(1), [], []
    for _ in range(150):
        chances = random.random(1000) ** 3
        truth = random.random(1000) < chances
        batch = select_next_batch(
            by(chances), build_random_order(lots(random, 1000)), [], 300, random_fraction=0.25
        )
        found = estimate_remaining(1000, truth[batch.rows], batch.drawn)
        covered.append(found.low <= truth.sum() - truth[batch.rows].sum() <= found.high)
        widths.append(found.high - found.low)
    assert 0.9 <= np.mean(covered) < 1
    assert np.mean(widths) < 150


def test_no_draw_gives_no_estimate_and_a_finished_list_has_none_left():
    assert estimate_remaining(10, [True, False], [False, False]) is None
    assert estimate_remaining(2, [True, False], [False, False]) == RemainingEstimate(0, 0, 0)
