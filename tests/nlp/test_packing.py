import numpy as np
import polars as pl
import pytest

from app.nlp.packing import TEXT_COLUMNS, TYPE_COLUMNS, EncodedTokens, PackedTokens, encode_keys
from tests.index.random_corpora import generate_documents


@pytest.mark.parametrize("spread", [40, 100_000])
def test_keys_are_numbered_as_a_dict_would(spread):
    keys = np.random.default_rng(0).integers(-spread, spread, 30_000) << 40
    numbers = {}
    expected = [numbers.setdefault(key, len(numbers)) for key in keys.tolist()]
    codes, first_rows = encode_keys(keys)
    assert codes.tolist() == expected
    assert keys[first_rows].tolist() == list(numbers)


@pytest.mark.parametrize("seed", range(3))
def test_packing_round_trips(seed):
    documents = generate_documents(seed)
    written = pl.Series("written", [None, "", "des"]).sample(10_000, with_replacement=True, seed=0)
    documents = [document.with_columns(written.head(len(document))) for document in documents]
    table = pl.concat(documents)
    stored = [
        (len(document), *PackedTokens.from_table(document).to_parquet()) for document in documents
    ]
    packed = PackedTokens.concat_tables(list(PackedTokens.iter_from_parquet(stored)))
    assert packed.to_table().equals(table)

    mask = np.random.default_rng(seed).random(len(table)) < 0.2
    assert packed.filter_tokens(mask).to_table().equals(table.filter(mask))
    assert len(packed.filter_tokens(mask).types) == table.filter(mask).n_unique(TYPE_COLUMNS)

    coded = EncodedTokens.from_packed(packed)
    for name in TEXT_COLUMNS:
        assert coded.decode_column(name, np.arange(len(table))).equals(table[name])
        assert coded.lexicons[name].texts.is_unique().all()
