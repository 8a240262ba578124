import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from app.stats.curves import evaluate_ranking
from app.stats.labelling import build_labelling
from app.stats.measures import compute_scores
from app.stats.queues import build_pooled_order, build_random_order, build_ranked_order
from app.stats.ranking import build_ranking
from benchmarks.interval_coverage import DESIGNS, read_krenn_table, simulate_coverage

pytestmark = pytest.mark.filterwarnings("error")


def generate_ranking(size, seed=0):
    """Return a ranking with many ties, its scores, labels correlated with them, and headwords."""
    random = np.random.default_rng(seed)
    scores = random.integers(20, size=size).astype(float)
    hashes = random.integers(2**64, size=size, dtype=np.uint64)
    truth = random.random(size) < (scores + 1) / 30
    return build_ranking(scores, hashes), scores, truth, random.integers(12, size=size)


RANKING, SCORES, TRUTH, HEADWORDS = generate_ranking(3000)


def evaluate_judged_rows(rows, queues=(), skipped_rows=None, **options):
    return evaluate_ranking(
        RANKING, build_labelling(HEADWORDS, rows, TRUTH[rows], queues, skipped_rows), **options
    )


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("frequency", 0.1880),
        ("mi", 0.2102),
        ("dice", 0.1341),
        ("t_score", 0.2862),
        ("log_likelihood", 0.2891),
        ("delta_p", 0.3503),
        ("delta_p_reverse", 0.1219),
    ],
)
def test_average_precision_on_krenns_table(shared_data, measure, expected):
    table, signatures, headwords = read_krenn_table(shared_data)
    rows = np.arange(len(table))
    labelling = build_labelling(headwords, rows, table["b.TP"].to_numpy() == 1)
    result = evaluate_ranking(
        build_ranking(compute_scores(measure, signatures), rows.astype(np.uint64)), labelling
    )
    assert result.average_precision == pytest.approx(expected, abs=5e-5)
    assert result.baseline == pytest.approx(0.1109, abs=5e-5)


@pytest.mark.parametrize("mask", [SCORES >= 0, HEADWORDS % 3 == 1])
def test_a_fully_judged_list_is_exact_and_equals_scikit_learn(mask):
    ranking, true_count = RANKING.restrict_rows(mask), TRUTH[mask].sum()
    result = evaluate_ranking(
        ranking, build_labelling(HEADWORDS, np.arange(3000), TRUTH), gold_size=4 * true_count
    )
    curve = result.curve
    hits = np.cumsum(TRUTH[ranking.order])[curve.n - 1]
    for band, expected in ((curve.precision, hits / curve.n), (curve.recall, hits / true_count)):
        assert band.low.tolist() == band.value.tolist() == band.high.tolist() == expected.tolist()
    assert curve.gold_recall == pytest.approx(hits / true_count / 4)
    assert result.coverage == 0.25

    overall = average_precision_score(TRUTH[mask], SCORES[mask])
    groups = [headword == HEADWORDS for headword in set(HEADWORDS[mask])]
    headword_precisions = [average_precision_score(TRUTH[group], SCORES[group]) for group in groups]
    assert result.average_precision == pytest.approx(overall)
    assert result.gold_average_precision == pytest.approx(overall / 4)
    assert result.mean_average_precision == pytest.approx(np.mean(headword_precisions))


def test_reading_a_ranking_from_the_top_says_nothing_about_the_rest():
    rows = RANKING.order[:123]
    result = evaluate_judged_rows(rows, [build_ranked_order(RANKING)])
    curve = result.curve
    assert curve.n[~np.isnan(curve.precision.value)].max() == 123
    assert curve.precision.low[curve.n == 123] == TRUTH[rows].mean()
    assert curve.judged_share[-1] == 123 / 3000
    assert curve.recall is result.baseline is result.average_precision is None
    assert result.judged_average_precision == pytest.approx(
        average_precision_score(TRUTH[rows], SCORES[rows])
    )


def test_hand_picked_judgements_are_never_a_sample():
    rows = np.flatnonzero(TRUTH)[::2]
    curve = evaluate_judged_rows(rows, n=np.array([100, 3000])).curve
    assert np.isnan(curve.precision.value).all()
    assert curve.min_precision[-1] == len(rows) / 3000
    assert curve.max_precision[-1] == 1


def test_hand_picking_does_not_move_the_estimate_of_a_random_sample():
    queue = build_random_order(RANKING.hashes)
    sample, later = queue.rows[:300], queue.rows[301:]
    rows = np.concatenate([sample, later[TRUTH[later]][:200]])
    assert evaluate_judged_rows(rows, [queue]).baseline == pytest.approx(TRUTH[sample].mean())


def test_a_skipped_candidate_does_not_end_the_sample():
    queue = build_random_order(RANKING.hashes)
    rows = queue.rows[1:300]
    assert evaluate_judged_rows(rows, [queue]).baseline is None
    assert evaluate_judged_rows(rows, [queue], queue.rows[:1]).baseline == pytest.approx(
        TRUTH[rows].mean()
    )


def test_a_queue_that_was_only_opened_takes_nothing_from_a_sample():
    queue = build_random_order(RANKING.hashes)
    rows, leased_rows = queue.rows[:300], RANKING.order[:2]
    result = evaluate_judged_rows(rows, [queue, build_ranked_order(RANKING)], leased_rows)
    assert result.baseline == pytest.approx(TRUTH[rows].mean())


def test_a_pooled_queue_supports_estimates_only_to_its_depth():
    queue = build_pooled_order([RANKING], 400)
    result = evaluate_judged_rows(queue.rows[:100], [queue], n=np.array([400, 401]))
    assert result.curve.precision.value[0] == pytest.approx(TRUTH[queue.rows[:100]].mean())
    assert np.isnan(result.curve.precision.value[1])
    assert result.average_precision is None


def test_the_mean_per_headword_counts_only_finished_headwords():
    is_headword = HEADWORDS == 3
    result = evaluate_judged_rows(np.flatnonzero(is_headword | TRUTH))
    assert result.headwords == 1
    assert result.mean_average_precision == pytest.approx(
        average_precision_score(TRUTH[is_headword], SCORES[is_headword])
    )
    assert result.judged_mean_average_precision > 0.9
    all_true = build_labelling(
        HEADWORDS, np.flatnonzero(is_headword), np.ones(is_headword.sum(), bool)
    )
    assert evaluate_ranking(RANKING, all_true).mean_average_precision is None


@pytest.mark.parametrize("size", [0, 1, 50])
def test_a_list_without_judgements_has_no_figures(size):
    ranking, _, _, headwords = generate_ranking(size)
    result = evaluate_ranking(
        ranking, build_labelling(headwords, [], [], [build_random_order(ranking.hashes)])
    )
    assert result.baseline is result.average_precision is result.curve.recall is None
    assert np.isnan(result.curve.precision.value).all()


@given(st.integers(1, 200), st.integers(0, 1000), st.tuples(*[st.integers(0, 60)] * 4))
def test_estimates_stay_within_what_the_known_labels_allow(size, seed, counts):
    ranking, _, truth, headwords = generate_ranking(size, seed)
    other_ranking = build_ranking(headwords.astype(float), ranking.hashes)
    queues = [
        build_ranked_order(other_ranking),
        build_pooled_order([ranking, other_ranking], 40),
        build_random_order(ranking.hashes),
    ]
    served_rows = np.flatnonzero(truth)[: counts[3]]
    for queue, count in zip(queues, counts, strict=False):
        served_rows = np.concatenate([served_rows, queue.get_next_rows(served_rows, count)])
    rows = served_rows[served_rows % 11 > 0]
    labelling = build_labelling(
        headwords, rows, truth[rows], queues, served_rows[served_rows % 11 == 0]
    )
    for view in (ranking, ranking.restrict_rows(headwords < 4)):
        result = evaluate_ranking(view, labelling)
        curve, band = result.curve, result.curve.precision
        chain = [curve.min_precision, band.low, band.value, band.high, curve.max_precision]
        assert (np.diff(chain, axis=0)[:, ~np.isnan(band.value)] > -1e-12).all()
        assert 0 <= (result.average_precision or 0) <= 1 + 1e-12
        if recall := curve.recall:
            assert (np.diff(recall.value) > -1e-12).all()
            assert recall.value[-1] == 1
            assert ((recall.low >= 0) & (recall.high <= 1)).all()


@pytest.mark.parametrize(
    "design",
    ["Random, 200", "Pooled, 700", "Ranking, 300; random, 500", "Picked, 150; random, 500"],
)
def test_bands_hold_the_true_value_about_95_percent_of_the_time(shared_data, design):
    means = simulate_coverage(shared_data, DESIGNS[design], trial_count=60, seed=3)
    assert 0.93 < means["precision coverage"] < 0.98
    assert means["with a band"] > 0.5
    if design != "Pooled, 700":
        assert 0.92 < means["recall coverage"] < 0.985
        assert abs(means["AP bias"]) < 0.025
