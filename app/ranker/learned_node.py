"""`learned` scores and their reasons for any node's candidates."""

from functools import partial

import numpy as np

from app.counting.node_counts import NodeCounts
from app.gold.extraction import ExtractionSettings
from app.gold.inline_judgements import find_working_gold
from app.index.arrays import Array
from app.ranker.background_training import WAIT_BRIEFLY, get_trainer
from app.ranker.candidate_features import CorpusSource, GroupedFeatures, build_node_features
from app.ranker.corpus_features import prepare_feature_tables
from app.ranker.training import RankingDataset, TrainedModel
from app.stats.learning.ranker import FOLDS, CrossFittedRanker, train_single_ranker
from app.stats.learning.reasons import explain_scores
from app.stats.signatures import Floats


class LearnedNode:
    """One node's candidates, scored by a model of the corpus's working gold standard.

    It holds on to one model, so that a page's order, scores and reasons agree.
    """

    def __init__(self, node_counts: NodeCounts, measure: str) -> None:
        corpus, self._node_counts = node_counts.corpus, node_counts
        prepare_feature_tables(corpus.index, node_counts.layer.name)
        dataset = RankingDataset(
            None, CorpusSource(corpus, _build_extraction_settings(node_counts))
        )
        model = TrainedModel(dataset.build_untrained_status(None))
        if gold := find_working_gold(corpus.app_context, corpus.user, corpus.info):
            model = get_trainer(corpus.app_context, dataset, gold, measure).get_latest_model(
                gold.version, WAIT_BRIEFLY
            )
        self._cross_fitted, self.training = model.cross_fitted, model.training
        # Until something is judged, only the measures count.
        self._build_features = partial(
            build_node_features, node_counts, with_evidence=bool(model.training.judged)
        )

    def predict_scores(self, rows: Array) -> Floats:
        """Return the probability that each of the candidates `rows` is a true collocation."""
        if not len(rows):
            return np.empty(0)
        cross_fitted, grouped_features = self.get_ranker_and_features(rows)
        return cross_fitted.predict_probabilities(
            grouped_features.features, grouped_features.groups
        )

    def explain_rows(self, rows: Array) -> list[str]:
        """Return a short reason for the score of each of `rows`."""
        if not len(rows):
            return []
        cross_fitted, grouped_features = self.get_ranker_and_features(rows)
        return explain_scores(cross_fitted, grouped_features.features, grouped_features.groups)

    def get_ranker_and_features(self, rows: Array) -> tuple[CrossFittedRanker, GroupedFeatures]:
        """Return the ranker and the features of `rows`. If no model, fit one on no judgements."""
        if self._cross_fitted is None:
            all_features = self._build_features(np.arange(len(self._node_counts.candidates)))
            no_labels, measure = np.empty(0, np.bool_), self.training.measure
            ranker = train_single_ranker(
                all_features.features, all_features.groups, rows[:0], no_labels, measure
            )
            self._cross_fitted = CrossFittedRanker((ranker,) * (FOLDS + 1), all_features.groups[:0])
        return self._cross_fitted, self._build_features(rows)


def _build_extraction_settings(node_counts: NodeCounts) -> ExtractionSettings:
    """Return the settings of the node's model. A relation that sketches omit has a separate one."""
    first_relation = next((label.relation for label in node_counts.context.labels), None)
    has_separate_model = (
        first_relation is not None and not node_counts.corpus.relations[first_relation].in_sketch
    )
    return ExtractionSettings.from_optional(
        context=node_counts.context_name,
        layer=node_counts.layer.name,
        min_frequency=1,
        relation=first_relation if has_separate_model else None,
    )
