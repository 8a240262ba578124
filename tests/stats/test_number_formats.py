import pytest

from app.core.number_formats import format_figure, format_percent


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.6, "0.600"), (1, "1.000"), (0.048, "0.0480"), (0.0001234, "0.000123"), (-1e-17, "0.000")],
)
def test_a_figure_has_three_significant_digits(value, expected):
    assert format_figure(value) == expected


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [(0, "0%"), (0.003, "0.3%"), (0.33, "33%"), (0.998, "99.8%"), (1, "100%")],
)
def test_a_percentage_reads_as_0_or_100_only_if_it_is(fraction, expected):
    assert format_percent(fraction) == expected
