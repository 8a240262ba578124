import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from app.stats.agreement import compute_agreement

pytestmark = pytest.mark.filterwarnings("error")


def compute_table_agreement(table, class_count):
    """Return the agreement of `table`: items as rows, annotators as columns, −1 for missing."""
    table = np.array(table)
    items, annotators = np.nonzero(table >= 0)
    return compute_agreement(items, annotators, table[items, annotators], class_count)


def generate_ratings(seed, missing_fraction):
    random = np.random.default_rng(seed)
    table = np.tile(random.choice(4, size=(200, 1), p=[0.6, 0.2, 0.1, 0.1]), 4)
    table = np.where(random.random(table.shape) < 0.3, random.integers(4, size=table.shape), table)
    return np.where(random.random(table.shape) < missing_fraction, -1, table)


@pytest.mark.parametrize("seed", range(3))
def test_fleiss_kappa_equals_statsmodels(seed):
    table = generate_ratings(seed, missing_fraction=0)
    expected = fleiss_kappa(aggregate_raters(table)[0])
    assert compute_table_agreement(table, 4).fleiss_kappa == pytest.approx(expected)


@pytest.mark.parametrize("missing", [0, 0.3, 0.6])
def test_alpha_and_cohens_kappa_equal_the_libraries_with_missing_data(missing):
    table = generate_ratings(0, missing)
    result = compute_table_agreement(table, 4)
    data = np.where(table < 0, np.nan, table).T
    expected = krippendorff.alpha(data, level_of_measurement="nominal")
    assert result.krippendorff_alpha == pytest.approx(expected)
    assert len(result.pairs) == 6
    for pair in result.pairs:
        both = table[:, [pair.first, pair.second]]
        a, b = both[(both >= 0).all(axis=1)].T
        assert pair.cohen_kappa == pytest.approx(cohen_kappa_score(a, b))
        assert pair.raw == np.mean(a == b)
        assert np.array_equal(pair.confusion, confusion_matrix(a, b, labels=range(4)))


def test_ac1_and_fleiss_kappa_with_missing_data_equal_irrcac():
    # The values are irrCAC 0.4.4's for this table; it cannot be installed beside numpy 2.
    result = compute_table_agreement(
        [[0, 0, -1], [0, 1, 0], [2, 2, 2], [-1, 1, 2], [0, 0, 0], [1, -1, 1]], 3
    )
    assert (result.gwet_ac1, result.fleiss_kappa) == pytest.approx((0.58950969, 0.57040573))


def test_ac1_stays_high_when_a_rare_class_lowers_kappa():
    result = compute_table_agreement([[0, 0]] * 118 + [[0, 1]] * 5 + [[1, 0]] * 2, 2)
    assert result.raw == 118 / 125
    assert result.pairs[0].cohen_kappa < 0
    assert result.gwet_ac1 == pytest.approx(0.9408, abs=5e-5)
    assert result.confusion.tolist() == [[118, 7], [7, 0]]
    assert result.disputed.tolist() == list(range(118, 125))


def test_a_later_judgement_replaces_an_earlier_one():
    result = compute_agreement(np.array([70, 70, 70]), np.array([4, 9, 4]), np.array([0, 1, 1]), 2)
    assert (result.items, result.raw) == (1, 1)
    assert (result.pairs[0].first, result.pairs[0].second) == (4, 9)


def test_undefined_figures_are_none():
    for table in ([[-1, -1]], [[0, -1], [-1, 1]]):
        result = compute_table_agreement(table, 2)
        assert result.items == 0
        assert result.raw is result.gwet_ac1 is None
    unanimous = compute_table_agreement([[1, 1], [1, 1]], 2)
    assert unanimous.raw == unanimous.gwet_ac1 == 1
    assert unanimous.fleiss_kappa is unanimous.krippendorff_alpha is None
    assert unanimous.pairs[0].cohen_kappa is None
