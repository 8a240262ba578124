"""Randomly mutated queries give hits or an `InvalidInputError`, and never crash.

FIRTHIAN_TEST_QUERIES sets their number.
"""

import os
import random
import re
from contextlib import suppress

from app.index.metadata import DocumentMetadata
from app.index.search import find_documents, find_hits
from app.runtime.errors import InvalidInputError
from tests.index import naive_cql
from tests.index.random_corpora import build_test_index

QUERY_COUNT = int(os.environ.get("FIRTHIAN_TEST_QUERIES", 1500))
SEEDS = [
    "give * up|tea",
    'a:[upos="VERB"] @[head.lemma="a"%cd] :: f(a.lemma) > 1 & match.text_year = "19.."',
    '"a" !within <doc genre="news" & year>=1999/>',
    'MU(meet "up" (union "a" "b") -1 0)',
    '<s> [object=[feats contains "x"]] []{0,3} "b" within 2 words',
    'genre="news" & !(year<1990 | doc.year=="x")',
]
EDGE_CASE_FRAGMENTS = [
    "\\",
    '"',
    "'",
    "\n",
    "-1",
    "9" * 30,
    "1.5",
    "٣",
    "²",
    "İ",
    "\U0001f600",
    "(" * 200,
    "%",
    "\0",
]


def tokenize_query(text):
    return re.findall(r"\w+|.", text)


def test_no_query_crashes(tmp_path):
    index, rng = build_test_index(tmp_path, naive_cql.generate_documents(0)), random.Random(0)
    metadata = DocumentMetadata(
        [{"genre": g, "year": "1999"} if g else {} for g in naive_cql.GENRES]
    )
    fragments, valid_count = (
        [part for seed in SEEDS for part in tokenize_query(seed)] + EDGE_CASE_FRAGMENTS * 2,
        0,
    )
    for _ in range(QUERY_COUNT):
        parts = tokenize_query(rng.choice([rng.choice(SEEDS), naive_cql.generate_query(rng)[0]]))
        for _ in range(rng.randint(1, 2)):
            offset = rng.randrange(len(parts) + 1)
            parts[offset : offset + rng.randint(0, 2)] = rng.sample(fragments, rng.randint(0, 2))
        text = "".join(parts)
        with suppress(InvalidInputError):
            find_documents(index, text, metadata)
        with suppress(InvalidInputError):
            hits = find_hits(index, text, lambda: metadata)
            assert (hits.nodes <= hits.ends).all(), text
            valid_count += 1
    assert valid_count > QUERY_COUNT / 20
