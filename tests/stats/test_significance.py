import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score
from statsmodels.stats.proportion import proportions_chisquare

from app.stats.curves import evaluate_ranking
from app.stats.labelling import FALSE, TRUE, UNJUDGED, build_labelling
from app.stats.ranking import build_ranking
from app.stats.significance import (
    NBestList,
    build_n_best_list,
    run_average_precision_test,
    run_difference_test,
    run_k_sample_test,
    run_two_list_test,
)

pytestmark = pytest.mark.filterwarnings("error")


def make_n_best_list(true_count, n, unjudged_count=0):
    states = np.repeat(
        [UNJUDGED, TRUE, FALSE], [unjudged_count, true_count, n - true_count - unjudged_count]
    )
    return NBestList(np.arange(n, dtype=np.uint64), states)


def make_labelled_ranking(scores, truth, headwords):
    rows = np.arange(len(scores))
    return build_ranking(scores, rows.astype(np.uint64)), build_labelling(headwords, rows, truth)


def simulate_scores(headword_count, seed, advantage=0.0):
    """Return two noisy scores with errors correlated within headwords, labels and headwords."""
    random = np.random.default_rng(seed)
    headwords = np.repeat(np.arange(headword_count), random.integers(10, 60, headword_count))
    truth = random.random(len(headwords)) < 0.15
    noise = random.normal(size=(2, len(truth)))
    noise += 0.5 * random.normal(size=(2, headword_count))[:, headwords]
    return np.round(noise + np.outer([1 + advantage, 1], truth), 1), truth, headwords


@pytest.mark.parametrize(
    ("n", "first", "second", "expected"),
    [
        (500, 134, 118, 1.19),
        (500, 101, 54, 16.16),
        (500, 103, 4, 100.51),
        (1000, 159, 38, 81.08),
        (1500, 189, 92, 36.19),
        (2000, 207, 170, 3.795),
    ],
)
def test_krenns_published_chi_squared(n, first, second, expected):
    result = run_two_list_test(make_n_best_list(first, n), make_n_best_list(second, n))
    assert result.statistic == pytest.approx(expected, abs=0.005)


def test_the_k_sample_test_equals_statsmodels():
    true, sizes = [134, 118, 101, 90], [500, 500, 500, 430]
    result = run_k_sample_test(list(map(make_n_best_list, true, sizes, strict=False)))
    expected = proportions_chisquare(np.array(true), np.array(sizes))
    assert (result.statistic, result.p) == pytest.approx(expected[:2])
    assert result.degrees_of_freedom == 3


def test_no_chi_squared_with_unjudged_candidates_or_without_true_ones():
    assert (
        run_two_list_test(make_n_best_list(10, 50), make_n_best_list(20, 50, unjudged_count=1))
        is None
    )
    assert run_k_sample_test([make_n_best_list(0, 50)] * 3) is None


def test_the_paired_test_looks_only_at_candidates_that_one_list_lacks():
    rows = np.arange(500)
    ends = np.concatenate([rows[:20], rows[-20:]])
    labelling = build_labelling(rows, ends, ends < 15)
    hashes = rows.astype(np.uint64)
    first, second = (
        build_n_best_list(build_ranking(s * rows, hashes), labelling, 480) for s in (-1.0, 1.0)
    )
    result = run_difference_test(first, second)
    assert (result.first, result.second) == ((15, 5), (0, 20))
    assert result.p == pytest.approx(2 * stats.hypergeom.pmf(15, 40, 15, 20))
    assert run_difference_test(first, first).p == 1
    assert (
        run_difference_test(
            first, build_n_best_list(build_ranking(1.0 * rows, hashes), labelling, 100)
        )
        is None
    )


def compute_weighted_average_precisions(scores, truth, headwords, weights):
    """Return the average precision for each row of `weights`, which has a column per headword."""
    thresholds, ranks = np.unique(-scores, return_inverse=True)
    counts = np.zeros((2, weights.shape[1], len(thresholds)))
    np.add.at(counts, (truth.astype(int), headwords, ranks), 1)
    false_counts, true_counts = weights @ counts
    precisions = true_counts.cumsum(1) / np.maximum((true_counts + false_counts).cumsum(1), 1)
    averages = (precisions * true_counts).sum(1) / true_counts.sum(1)
    assert averages[:5] == pytest.approx(
        [average_precision_score(truth, scores, sample_weight=w[headwords]) for w in weights[:5]]
    )
    return averages


def test_the_interval_of_a_difference_equals_a_bootstrap_over_headwords():
    scores, truth, headwords = simulate_scores(150, seed=0, advantage=0.6)
    difference = run_average_precision_test(
        *(make_labelled_ranking(s, truth, headwords) for s in scores)
    )
    assert [difference.first, difference.second] == pytest.approx(
        [average_precision_score(truth, s) for s in scores]
    )
    weights = np.random.default_rng(0).multinomial(150, [1 / 150] * 150, size=1500)
    resampled = np.subtract(
        *(compute_weighted_average_precisions(s, truth, headwords, weights) for s in scores)
    )
    assert difference.high - difference.low == pytest.approx(2 * 1.96 * np.std(resampled), rel=0.08)
    assert difference.p < 0.001


def test_the_test_per_headword_is_a_paired_t_test():
    scores, truth, headwords = simulate_scores(40, seed=1)
    groups = [headwords == headword for headword in set(headwords[truth])]
    headword_precisions = [
        [average_precision_score(truth[g], s[g]) for g in groups] for s in scores
    ]
    rankings = (make_labelled_ranking(s, truth, headwords) for s in scores)
    difference = run_average_precision_test(*rankings, per_headword=True)
    assert difference.p == pytest.approx(stats.ttest_rel(*headword_precisions).pvalue)


@pytest.mark.parametrize("headword_count", [10, 100])
def test_equally_good_settings_seldom_differ_significantly(headword_count):
    false_positives = []
    for seed in range(500):
        scores, truth, headwords = simulate_scores(headword_count, seed)
        difference = run_average_precision_test(
            *(make_labelled_ranking(s, truth, headwords) for s in scores)
        )
        false_positives.append(difference.p < 0.05)
    assert 0.02 < np.mean(false_positives) < 0.08


def test_a_list_that_lacks_gold_pairs_loses_against_the_whole_gold_standard():
    (scores, _), truth, headwords = simulate_scores(60, seed=2)
    mask = (np.arange(len(truth)) % 2 == 0) & (headwords < 55)
    full_ranking, half_ranking = (
        make_labelled_ranking(scores, truth, headwords),
        make_labelled_ranking(scores[mask], truth[mask], headwords[mask]),
    )
    gold = np.bincount(headwords[truth])
    difference = run_average_precision_test(full_ranking, half_ranking, gold)
    assert difference.second == pytest.approx(
        evaluate_ranking(*half_ranking, gold.sum()).gold_average_precision
    )
    assert difference.low > 0
    assert run_average_precision_test(full_ranking, half_ranking, gold, per_headword=True).low > 0
    assert run_average_precision_test(full_ranking, full_ranking).p == 1


def test_a_few_headwords_support_no_test():
    scores, truth, headwords = simulate_scores(3, seed=0)
    assert (
        run_average_precision_test(*(make_labelled_ranking(s, truth, headwords) for s in scores))
        is None
    )
