"""Draws headwords at random, and lists the top 20 of each one's default sketch for reading.

    python -m benchmarks.sketch_reading CORPUS --seed 1

The top 20 are the highest scores in the main panels, where pairs from one document come last.
sketch_reading.tsv holds the model-labelled items behind the figures in docs/quality.md.
"""

import argparse
import random

import numpy as np

from app.cli.terminal import open_app_context
from app.collocations.sketches import SketchQuery, build_sketch
from app.core.access import OPERATOR
from app.corpora.corpus_view import open_corpus
from app.nlp.tokens import UPOS

SAMPLE_SIZES = {"NOUN": 10, "VERB": 5, "ADJ": 5}
MIN_FREQUENCY = 500
ITEM_LIMIT = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--without", nargs="*", default=[], help="Headwords that have been read.")
    arguments, app_context = parser.parse_args(), open_app_context()
    layer = open_corpus(app_context, OPERATOR, arguments.corpus).index.get_layer("lemma_pos")
    rng = random.Random(arguments.seed)
    for pos, size in SAMPLE_SIZES.items():
        is_eligible = (layer.upos == UPOS.index(pos)) & (layer.frequencies >= MIN_FREQUENCY)
        words = {layer.texts[term] for term in np.flatnonzero(is_eligible)} - set(arguments.without)
        for word in rng.sample(sorted(w for w in words if w.isalpha() and len(w) > 2), size):
            word_sketch = build_sketch(
                app_context, OPERATOR, arguments.corpus, SketchQuery(node=word, pos=pos)
            )
            items = [item for panel in word_sketch.panels for item in panel.items]
            for item in sorted(items, key=lambda item: (item.one_document, -item.score))[
                :ITEM_LIMIT
            ]:
                print(word, pos, item.relation, item.collocate, item.f, item.citation, sep="\t")


if __name__ == "__main__":
    main()
