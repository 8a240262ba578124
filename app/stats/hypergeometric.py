"""The tail of the hypergeometric distribution, in log space, for Fisher's exact test."""

import math

import numpy as np

from app.runtime.compiled import compile_kernel
from app.stats.signatures import Floats


@compile_kernel
def _compute_stirling_remainder(k: float) -> float:
    """Return ln k! − (k ln k − k)."""
    if k == 0:
        return 0.0
    if k < 30:
        return math.lgamma(k + 1) - k * math.log(k) + k
    series = (1 / 12 - (1 / 360 - 1 / (1260 * k * k)) / (k * k)) / k
    return 0.5 * math.log(2 * math.pi * k) + series


@compile_kernel
def _compute_tail_ratio(a: float, b: float, c: float, d: float) -> float:
    """Return P(X > a) / P(X = a) for the 2×2 table (a, b; c, d).

    The series' terms shrink if `a` is past the mode.
    """
    term, total = 1.0, 0.0
    while term > 1e-17 * total:
        a, d = a + 1, d + 1
        term *= b * c / (a * d)
        b, c = b - 1, c - 1
        total += term
    return total


@compile_kernel
def compute_upper_tail(o11: Floats, o12: Floats, o21: Floats, o22: Floats, g2: Floats) -> Floats:
    """−log10 P(X ≥ O11) for each table, given its signed G².

    By Stirling's formula a table's log probability is −|G²|/2 plus small remainders. Subtracting
    log factorials instead would lose ten digits in a large corpus.
    """
    scores = np.zeros(len(o11))
    for row in range(len(o11)):
        a, b, c, d = o11[row], o12[row], o21[row], o22[row]
        if a == 0 or d == 0:
            continue
        log_p = -abs(g2[row]) / 2 - _compute_stirling_remainder(a + b + c + d)
        for marginal in (a + b, c + d, a + c, b + d):
            log_p += _compute_stirling_remainder(marginal)
        for cell in (a, b, c, d):
            log_p -= _compute_stirling_remainder(cell)
        if g2[row] > 0:
            log_tail = log_p + math.log1p(_compute_tail_ratio(a, b, c, d))
        else:
            log_tail = math.log1p(-math.exp(log_p) * _compute_tail_ratio(b, a, d, c))
        scores[row] = -log_tail / math.log(10)
    return scores
