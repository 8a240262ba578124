"""Proportions as text, with enough digits that a small one does not read as 0."""

import math


def format_figure(value: float | None) -> str:
    """Format `value` with three decimals, or more if three significant digits need them."""
    if value is None:
        return "–"
    # Rounding removes floating-point residue from a value that is 0 in theory.
    value = round(value, 12) or 0
    return f"{value:.{max(3, _count_decimals(value, 3))}f}".replace("-", "−")


def format_percent(fraction: float | None) -> str:
    """Format `fraction` as a whole percentage, with decimals only to avoid a false 0% or 100%."""
    if fraction is None:
        return "–"
    distance = round(100 * min(abs(fraction), abs(1 - fraction)), 10)
    return f"{fraction:.{max(0, _count_decimals(distance, 1))}%}"


def _count_decimals(value: float, significant_digits: int) -> int:
    return significant_digits - 1 - math.floor(math.log10(abs(value))) if value else 0
