"""The learned ranker on English: `python -m benchmarks.ranker_english DATA_DIRECTORY CORPUS`.

CORPUS is a parsed corpus in the current `FIRTHIAN_HOME`. Candidates are its verb-object pairs,
with no threshold, whose noun and verb are both in SyntagNet's noun-verb pairs. Nouns are the
headwords, and are held out whole. Those with an even CRC-32 served to choose the configuration;
the others are reported beside the whole.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.corpora.corpus_view import open_corpus
from app.index.candidates import Label
from app.index.corpus import CorpusIndex
from app.index.evidence import CandidatePairs
from app.index.pair_counts import iter_pair_counts
from app.nlp.tokens import UPOS
from app.ranker.corpus_features import extract_corpus_features
from app.runtime.settings import Settings
from app.stats.learning.ranker import train_cross_fitted, train_single_ranker
from app.stats.measures import MEASURES, compute_scores
from app.stats.signatures import Booleans, Floats, Signatures
from benchmarks.ranker import (
    ResultRows,
    build_argument_parser,
    draw_hashes,
    has_odd_checksum,
    print_means,
)

MAX_RARE_FREQUENCY = 4
BUDGETS = (0, 20, 50, 100, 300, 1000)


def build_candidate_table(index: CorpusIndex, data_directory: Path) -> pl.DataFrame:
    """Return the verb-object pairs of SyntagNet's words, with term ids, signatures and `true`."""
    syntagnet_pairs = pl.read_csv(
        data_directory / "gold" / "syntagnet.tsv", separator="\t", quote_char=None
    )
    gold = pl.concat(
        syntagnet_pairs.filter(
            pl.col(f"pos{noun}") == "NOUN", pl.col(f"pos{verb}") == "VERB"
        ).select(noun=f"word{noun}", verb=f"word{verb}", true=True)
        for noun, verb in ("12", "21")
    ).unique()
    layer, links = index.get_layer("lemma_pos"), index.links["syntactic"]
    object_labels, parts = links.labels.get_mask(**vars(Label("object", "dependent"))), []
    for _, pair_counts in iter_pair_counts(lambda: index, object_labels):
        nodes, pair_candidates = links.build_candidates(layer, *pair_counts)
        rows = layer.upos[nodes] == UPOS.index("NOUN")
        parts.append(pl.DataFrame({"nodes": nodes[rows], **vars(pair_candidates.take_rows(rows))}))
    table = pl.concat(parts)
    return (
        table.with_columns(
            noun=layer.series.gather(table["nodes"]), verb=layer.series.gather(table["collocates"])
        )
        .filter(pl.col(name).is_in(gold[name].implode()) for name in ("noun", "verb"))
        .join(gold, ["noun", "verb"], "left", maintain_order="left")
        .fill_null(False)
    )


class EnglishDataset:
    def __init__(self, index: CorpusIndex, table: pl.DataFrame, measure: str) -> None:
        signatures = Signatures(*(table[name].to_numpy() for name in ("f", "f1", "f2", "n")))
        pair_columns = (table[name].to_numpy() for name in ("nodes", "labels", "collocates"))
        pairs = CandidatePairs(*pair_columns, np.zeros(len(table), bool))
        layer, context = index.get_layer("lemma_pos"), index.get_context("syntactic")
        self.features = extract_corpus_features(index, layer, context, pairs, signatures)
        self.scores = {name: compute_scores(name, signatures) for name in MEASURES}
        self.truth, is_rare, is_held_out = (
            table["true"].to_numpy(),
            signatures.f <= MAX_RARE_FREQUENCY,
            has_odd_checksum(table["noun"]),
        )
        self.subset_masks = [np.ones_like(is_held_out), is_held_out, is_rare, is_rare & is_held_out]
        self.best_measures = [self._find_best_measure(rows) for rows in self.subset_masks]
        self.nouns, self.all_rows, self.measure = pairs.nodes, np.arange(len(table)), measure

    def _find_best_measure(self, rows: Booleans) -> str:
        truth = self.truth[rows]
        return max(
            MEASURES, key=lambda measure: average_precision_score(truth, self.scores[measure][rows])
        )

    def compare_with_best_measure(
        self, probabilities: Floats, row_mask: Booleans, rare: bool = False
    ) -> list[float]:
        """Return AP of `probabilities` and the best measure, and their ratio; then held-out."""
        figures = []
        for subset_index in (2 * rare, 2 * rare + 1):
            rows = row_mask & self.subset_masks[subset_index]
            learned_ap, best_measure_ap = (
                average_precision_score(self.truth[rows], scores[rows])
                for scores in (probabilities, self.scores[self.best_measures[subset_index]])
            )
            figures += [learned_ap, best_measure_ap, learned_ap / best_measure_ap]
        return figures

    def iter_precision_results(self, seed: int) -> ResultRows:
        """Yield the name and AP figures of each cross-validated task and each judgement budget."""
        hashes = draw_hashes(seed, len(self.all_rows))
        noun_hashes = draw_hashes(seed, self.nouns.max() + 1)[self.nouns]
        learned = train_cross_fitted(
            self.features, hashes, self.all_rows, self.truth, self.measure, noun_hashes
        )
        probabilities = learned.predict_probabilities(self.features, noun_hashes)
        yield (
            "All, headwords held out",
            self.compare_with_best_measure(probabilities, self.all_rows >= 0),
        )
        yield (
            f"Pairs with f ≤ {MAX_RARE_FREQUENCY}",
            self.compare_with_best_measure(probabilities, self.all_rows >= 0, rare=True),
        )
        for budget in BUDGETS:
            rows = np.argsort(hashes)[:budget]
            ranker = train_single_ranker(
                self.features, hashes, rows, self.truth[rows], self.measure
            )
            probabilities = ranker.predict_probabilities(self.features, self.all_rows)
            is_unseen_noun = ~np.isin(self.nouns, self.nouns[rows])
            yield (
                f"{budget:,} random judgements",
                self.compare_with_best_measure(probabilities, is_unseen_noun),
            )


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("corpus")
    options = parser.parse_args()
    index = open_corpus(AppContext(Settings()), OPERATOR, options.corpus).index
    table = build_candidate_table(index, options.data)
    english = EnglishDataset(index, table, options.measure)
    print(f"{len(table):,} pairs, {table['noun'].n_unique():,} nouns, {table['true'].sum():,} true")
    print("Best measures:", *english.best_measures)
    columns = ["Learned", "Best measure", "Ratio"]
    print_means(
        ["Average precision", *columns, "Untouched half: learned", *columns[1:]],
        (row for seed in range(options.seeds) for row in english.iter_precision_results(seed)),
    )


if __name__ == "__main__":
    main()
