"""The token table that readers produce, the store keeps and the index is built from.

One row per syntactic word, in text order, whole sentences only. Strings are NFC.

- `word`, `lemma`: never empty or white space. An unknown lemma is the word itself.
- `upos`: the Universal part of speech; `X` where it is unknown.
- `tag`: the source's own tag (Penn, STTS), or "".
- `feats`: UD features, as in `Case=Nom|Number=Sing`, or "".
- `deprel`: the UD relation with its subtype, or "" where there is no parse.
- `head`: the head's row minus this row; 0 for a root and where there is no parse. Being relative,
  it survives slicing and concatenation at sentence edges.
- `sentence_start`: true on the first row of each sentence.
- `space_after`: whether white space follows in the text as written.
- `written`: null, except in a multiword token (*des* = *de les*), whose first word holds the
  written form and whose other words hold "".
"""

import polars as pl

from app.nlp.pos import POS_NAMES

UPOS = tuple(POS_NAMES)

SCHEMA = pl.Schema(
    {
        "word": pl.String(),
        "lemma": pl.String(),
        "upos": pl.Enum(UPOS),
        "tag": pl.String(),
        "feats": pl.String(),
        "deprel": pl.String(),
        "head": pl.Int16(),
        "sentence_start": pl.Boolean(),
        "space_after": pl.Boolean(),
        "written": pl.String(),
    }
)

# A head offset must fit in 16 bits.
MAX_SENTENCE_TOKENS = 30_000
