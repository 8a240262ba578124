"""Token tables from a few lines of text."""

import polars as pl

from app.nlp.tokens import SCHEMA


def parse_tokens(snippet):
    """Return a token table for lines of `word lemma UPOS head deprel [tag [feats]]`.

    A blank line ends a sentence. Heads count from 1 within the sentence, as in CoNLL-U, and 0 marks
    the root.
    """
    rows, token_id = [], 0
    for line in snippet.strip().splitlines():
        if not line.strip():
            token_id = 0
            continue
        token_id += 1
        word, lemma, upos, head, deprel, tag, feats = [*line.split(), "", ""][:7]
        offset = int(head) - token_id if int(head) else 0
        rows.append((word, lemma, upos, tag, feats, deprel, offset, token_id == 1, True, None))
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")
