"""Fixed, label-blind 64-bit hashes of candidates' words, used as reproducible random numbers.

Queues serve candidates in order of hash. Every other use derives a new hash from it. If ties were
broken by the same hash, an n-best list that ends within a tie would hold just the tied candidates
that a queue serves first, and the sample would overrepresent them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.signatures import Booleans

HashArray = NDArray[np.uint64]


def _derive_hashes(hashes: HashArray, stream: int) -> HashArray:
    """Return the `stream`-th output of the SplitMix64 generator seeded with each of `hashes`."""
    mixed: HashArray = hashes + np.uint64(stream * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def derive_tie_breakers(hashes: HashArray) -> HashArray:
    """Return the sort keys for tied candidates: the lowest comes first."""
    return _derive_hashes(hashes, 1)


def get_overlap_mask(hashes: HashArray, fraction: float) -> Booleans:
    """Return a mask of the candidates that a second annotator judges too.

    A higher `fraction` (0 to 1) selects a superset.
    """
    return (_derive_hashes(hashes, 2) >> np.uint64(11)) < fraction * 2.0**53


def combine_hashes(*columns: NDArray[np.integer[Any]]) -> HashArray:
    """Return one hash per row from `columns` of hashes or small integers. Their order matters."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = _derive_hashes(hashes ^ column.astype(np.uint64), 3)
    return hashes
