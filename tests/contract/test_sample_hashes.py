"""Hashes that select samples. Stored judgements are valid samples only while these hold."""

import numpy as np
import polars as pl
import pytest

from app.counting.pairs import PAIR_SCHEMA, PairKeys, hash_texts
from app.stats.sampling_hashes import derive_tie_breakers, get_overlap_mask

PAIR_ROWS = [
    ("decision", "NOUN", "make", "VERB", "object", "dependent", None, None),
    ("take", "VERB", "court", "NOUN", "pp_verb", "head", "in", True),
    ("wine", None, "red", None, None, None, None, None),
]
PAIR_HASHES = [16621221576102563505, 2780962288866450375, 17809175493051671413]


@pytest.mark.parametrize("repeat_count", [1, 1000])
def test_text_hashes(repeat_count):
    actual = hash_texts(pl.Series(["decision", "café", None] * repeat_count))
    assert actual.tolist() == [11637991239931441900, 16417751708935026519, 0] * repeat_count


def test_pair_hashes():
    pairs = pl.DataFrame(PAIR_ROWS, schema=PAIR_SCHEMA, orient="row")
    assert PairKeys.from_frame(pairs).compute_sampling_hashes().tolist() == PAIR_HASHES


def test_tie_breakers():
    actual = derive_tie_breakers(np.array(PAIR_HASHES, np.uint64))
    assert actual.tolist() == [6250547353321330291, 16326939017844172292, 17954659627302928231]


def test_overlap_selection():
    is_selected = get_overlap_mask(np.arange(20, dtype=np.uint64), 0.3)
    assert np.flatnonzero(is_selected).tolist() == [7, 11, 14, 16, 19]
