"""Frequency signatures and the contingency tables that they stand for (Evert 2008)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Booleans = NDArray[np.bool_]


def divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    """Return the elementwise quotient, with 0 wherever `denominator` is 0."""
    quotient = np.zeros(denominator.shape)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)


@dataclass(frozen=True, eq=False)
class Signatures:
    """One candidate per row: pair frequency, the node's and collocate's marginals, sample size.

    `node_frequency` accompanies window counts, where `f1` counts positions in the windows.
    `tests` is the number of candidates before any filter, for Bonferroni's correction.
    Cells are floats, computed when first read, so that products of marginals cannot overflow.
    """

    f: Integers
    f1: Integers
    f2: Integers
    n: Integers
    node_frequency: Integers | None = None
    tests: int | None = None

    def __post_init__(self) -> None:
        if self.tests is None:
            object.__setattr__(self, "tests", len(self))

    def __len__(self) -> int:
        return len(self.f)

    def take_rows(self, indices: Integers | Booleans) -> Signatures:
        """Return the rows at `indices`, which score exactly as they did in the whole list."""
        nodes = None if self.node_frequency is None else self.node_frequency[indices]
        f, f1, f2, n = (column[indices] for column in (self.f, self.f1, self.f2, self.n))
        return Signatures(f, f1, f2, n, nodes, self.tests)

    @cached_property
    def r1(self) -> Floats:
        return self.f1.astype(np.float64)

    @cached_property
    def r2(self) -> Floats:
        return self.n - self.r1

    @cached_property
    def c1(self) -> Floats:
        return self.f2.astype(np.float64)

    @cached_property
    def c2(self) -> Floats:
        return self.n - self.c1

    @cached_property
    def size(self) -> Floats:
        return self.n.astype(np.float64)

    @cached_property
    def o11(self) -> Floats:
        return self.f.astype(np.float64)

    @cached_property
    def o12(self) -> Floats:
        return self.r1 - self.o11

    @cached_property
    def o21(self) -> Floats:
        return self.c1 - self.o11

    @cached_property
    def o22(self) -> Floats:
        return self.r2 - self.o21

    @cached_property
    def e11(self) -> Floats:
        return divide_or_zero(self.r1 * self.c1, self.size)

    @cached_property
    def e12(self) -> Floats:
        return divide_or_zero(self.r1 * self.c2, self.size)

    @cached_property
    def e21(self) -> Floats:
        return divide_or_zero(self.r2 * self.c1, self.size)

    @cached_property
    def e22(self) -> Floats:
        return divide_or_zero(self.r2 * self.c2, self.size)
