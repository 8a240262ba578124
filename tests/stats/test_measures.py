import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from app.runtime.errors import InvalidInputError
from app.stats.measures import MEASURES, compute_scores
from app.stats.ranking import select_n_best
from app.stats.signatures import Signatures

pytestmark = pytest.mark.filterwarnings("error")

BITS_PER_DECIMAL_DIGIT = math.log2(10)
UCS_COLUMNS = {
    "frequency": ("am.frequency", 1),
    "mi": ("am.MI", BITS_PER_DECIMAL_DIGIT),
    "mi2": ("am.MI2", BITS_PER_DECIMAL_DIGIT),
    "mi3": ("am.MI3", BITS_PER_DECIMAL_DIGIT),
    "local_mi": ("am.local.MI", BITS_PER_DECIMAL_DIGIT),
    "dice": ("am.Dice", 1),
    "t_score": ("am.t.score", 1),
    "z_score": ("am.z.score", 1),
    "chi_squared": ("am.chi.squared", 1),
    "log_likelihood": ("am.log.likelihood", 1),
    "fisher": ("am.Fisher.pv", 1),
    "odds_ratio": ("am.odds.ratio.disc", BITS_PER_DECIMAL_DIGIT),
    "min_sensitivity": ("am.MS", 1),
}


def read_oracle(path):
    table = pd.read_csv(path, sep="\t", quoting=3, comment="#" if path.suffix == ".ds" else None)
    return table, Signatures(*(table[name].to_numpy() for name in ("f", "f1", "f2", "N")))


def from_cells(cells):
    a, b, c, d = np.array(cells, dtype=np.int64).reshape(-1, 4).T
    return Signatures(a, a + b, a + c, a + b + c + d)


@pytest.mark.parametrize(
    ("path", "measure_count"), [("oracles/ucs-gold-100.ds", 13), ("gold/krenn_pp_verb.ds", 7)]
)
def test_scores_equal_ucs(shared_data, path, measure_count):
    table, signatures = read_oracle(shared_data / path)
    present = {name: source for name, source in UCS_COLUMNS.items() if source[0] in table}
    assert len(present) == measure_count
    for name, (column, factor) in present.items():
        expected = table[column].to_numpy() * factor
        assert compute_scores(name, signatures) == pytest.approx(expected, rel=1e-6, abs=1e-6), name


def test_relative_entropy_is_ucs_average_mi_per_observation(shared_data):
    table, signatures = read_oracle(shared_data / "oracles/ucs-gold-100.ds")
    expected = (
        table["am.average.MI"] * BITS_PER_DECIMAL_DIGIT / table["N"] * np.sign(table["am.MI"])
    )
    assert compute_scores("relative_entropy", signatures) == pytest.approx(
        expected.to_numpy(), rel=1e-6
    )


@pytest.mark.parametrize(
    ("name", "column"), [("log_ratio", "lr"), ("conservative_log_ratio", "lrc")]
)
def test_log_ratios_equal_the_oracle(shared_data, name, column):
    table, signatures = read_oracle(shared_data / "oracles/log-ratio-gold.tsv")
    assert compute_scores(name, signatures) == pytest.approx(table[column].to_numpy(), abs=1e-8)


@pytest.mark.parametrize("name", MEASURES)
def test_the_oracle_with_zero_cells_scores_finitely(shared_data, name):
    assert np.isfinite(
        compute_scores(name, read_oracle(shared_data / "oracles/df-zeros-sig.tsv")[1])
    ).all()


@pytest.mark.parametrize("name", MEASURES)
def test_extreme_tables_have_finite_scores_independent_of_row_position(name):
    signatures = from_cells(list(itertools.product([0, 1, 7, 10**4, 10**10], repeat=4)))
    scores = compute_scores(name, signatures)
    assert scores.dtype == np.float64
    assert np.isfinite(scores).all()
    rows = np.random.default_rng(0).integers(len(signatures), size=1001)
    assert np.array_equal(compute_scores(name, signatures.take_rows(rows)), scores[rows])
    assert len(compute_scores(name, signatures.take_rows(rows[:0]))) == 0


@pytest.mark.parametrize("name", MEASURES)
def test_more_cooccurrences_never_lower_a_score(name):
    scores = compute_scores(name, from_cells([(f, 40 - f, 60 - f, 900 + f) for f in range(41)]))
    if name == "local_mi":  # x log x dips below zero before it rises.
        scores = scores[1:]
    assert (np.diff(scores) >= 0).all()
    assert scores[-1] > scores[0]


@given(st.tuples(*[st.integers(1, 3000)] * 4))
def test_scores_equal_scipy_and_their_definitions(cells):
    a, b, c, d = cells
    table, sign = [[a, b], [c, d]], np.sign(a * d - b * c)
    g2 = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    expected = {
        "chi_squared": sign * stats.chi2_contingency(table, correction=False).statistic,
        "log_likelihood": sign * g2,
        "fisher": -stats.hypergeom.logsf(a - 1, sum(cells), a + b, a + c) / math.log(10),
        "delta_p": a / (a + b) - c / (c + d),
        "delta_p_reverse": a / (a + c) - b / (b + d),
        "log_dice": 14 + math.log2(2 * a / (2 * a + b + c)),
    }
    for name, value in expected.items():
        assert compute_scores(name, from_cells(cells))[0] == pytest.approx(value, abs=1e-8), name


@pytest.mark.parametrize("cells", [(300, 100, 500, 10**10), (1, 2, 3, 10**10), (5, 0, 0, 3)])
def test_fisher_equals_exact_arithmetic_far_below_the_smallest_float(cells):
    a, b, c, d = cells
    ways = sum(math.comb(a + c, k) * math.comb(b + d, a + b - k) for k in range(a, a + b + 1))
    p = Fraction(ways, math.comb(sum(cells), a + b))
    expected = math.log10(p.denominator) - math.log10(p.numerator)
    assert compute_scores("fisher", from_cells(cells))[0] == pytest.approx(expected, rel=1e-11)


def test_narrow_integer_columns_do_not_overflow():
    wide = from_cells([(10**9, 10**9, 10**9, 10**9 + 5)])
    narrow = Signatures(*(c.astype(np.uint32) for c in (wide.f, wide.f1, wide.f2, wide.n)))
    for name in MEASURES:
        assert compute_scores(name, narrow) == compute_scores(name, wide), name


def test_dice_in_a_window_uses_the_frequency_of_the_node():
    f1, n, nodes = (np.broadcast_to(value, 2) for value in (100, 5000, 10))
    signatures = Signatures(np.array([4, 25]), f1, np.array([30, 40]), n, nodes)
    assert compute_scores("dice", signatures).tolist() == [8 / 40, 20 / 50]
    assert compute_scores("dice", signatures.take_rows(np.array([1]))).tolist() == [20 / 50]


def test_an_unknown_measure_lists_the_choices():
    with pytest.raises(InvalidInputError, match=r"'logdice'.*log_dice"):
        compute_scores("logdice", from_cells([1, 1, 1, 1]))


@given(st.lists(st.integers(-3, 3), max_size=30), st.integers(0, 35))
def test_n_best_is_a_prefix_of_the_stable_order(values, limit):
    expected = sorted(range(len(values)), key=lambda row: -values[row])[: limit or None]
    assert select_n_best(np.array(values, dtype=float), limit).tolist() == expected
