"""Small random parsed corpora, as an index and as plain rows for reference implementations."""

import random

import numpy as np
import polars as pl

from app.index.build import IndexInputBlock, build_index
from app.index.corpus import CorpusIndex
from app.index.pair_counts import iter_pair_counts
from app.nlp.packing import PackedTokens
from app.nlp.tokens import SCHEMA


def build_test_index(directory, documents, language="en"):
    """Index the token tables `documents` in `directory`, and open the result."""
    directory.mkdir(exist_ok=True)
    blocks = [
        IndexInputBlock(PackedTokens.from_table(tokens), {0: document_id})
        for document_id, tokens in enumerate(documents)
    ]
    build_index(directory, blocks, language)
    return CorpusIndex(directory)


def generate_documents(seed, parsed=True):
    """Return five token tables of 12 random sentences each, without syntax unless `parsed`."""
    rng = random.Random(seed)

    def iter_sentence_rows():
        verb = f"v{rng.randrange(6)}"
        words = [[verb, "VERB", "", "root", 0]]
        if rng.random() < 0.3:
            words.append(["be", "AUX", "", "aux:pass", 0])
        for deprel in rng.choices(["obj", "nsubj"], k=rng.randint(1, 3)):
            noun = len(words)
            number = rng.choice(["Number=Sing", "Number=Plur"])
            words.append([f"n{rng.randrange(9)}", "NOUN", number, deprel, 0])
            if rng.random() < 0.6:
                article = rng.choice(["Def", "Ind"])
                words.append([article, "DET", f"Definite={article}", "det", noun])
            for _ in range(rng.choice([0, 0, 1, 2])):
                words.append([f"a{rng.randrange(5)}", "ADJ", "", "amod", noun])
        order = rng.sample(range(len(words)), len(words))
        for position, number in enumerate(order):
            text, upos, feats, deprel, head = words[number]
            syntax = (deprel, order.index(head) - position) if parsed else ("", 0)
            yield text, text, upos if parsed else "X", "", feats, *syntax, position == 0, True, None

    return [
        pl.DataFrame([row for _ in range(12) for row in iter_sentence_rows()], SCHEMA, orient="row")
        for _ in range(5)
    ]


def iter_all_pairs(index, links, layer):
    """Yield the node, label, collocate and signature of every pair in `links`."""
    label_mask = np.ones(len(links.labels), bool)
    for _, pair_counts in iter_pair_counts(
        lambda: index, label_mask, layer=layer.name, links=links
    ):
        nodes, candidates = links.build_candidates(layer, *pair_counts)
        labels, *columns = vars(candidates).values()
        yield from zip(
            nodes, [links.labels[label_id] for label_id in labels], *columns, strict=True
        )
