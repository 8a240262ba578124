"""The true pairs that an experiment's lists are meant to find."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.annotation.evaluation.designs import ExperimentDesign
from app.counting.pairs import hash_words
from app.gold.extraction import VocabularyFilter
from app.gold.judgement_log import JudgementLog
from app.gold.matching import CandidateLabels
from app.index.arrays import Array
from app.nlp.typography import normalize_lemmas
from app.runtime.errors import InvalidInputError, validate_choice
from app.stats.sampling_hashes import HashArray


@dataclass(frozen=True)
class TargetPairs:
    """The true pairs to find. With headwords, an undirected pair counts once for each of them."""

    vocabulary: VocabularyFilter
    target_indices: Array
    """The target's index, or -1, by verdict and by whether a candidate has its words reversed."""
    nodes: HashArray
    """The hash of each target's headword."""

    def __len__(self) -> int:
        return len(self.nodes)

    def get_candidate_targets(self, labels: CandidateLabels) -> Array:
        """Return the index of each candidate's target, or -1."""
        targets = np.full(len(labels.pairs), -1)
        targets[labels.rows] = self.target_indices[
            labels.verdict_indices, labels.is_reversed.astype(int)
        ]
        return targets


def find_targets(judgement_log: JudgementLog, design: ExperimentDesign) -> TargetPairs:
    """Return the true pairs that `design` targets, or raise `InvalidInputError` if it has none."""
    if design.label:
        validate_choice("class", design.label, judgement_log.gold.positive_names)
    word_columns = ["node", "node_pos", "collocate", "collocate_pos"]
    forward = judgement_log.verdicts.with_row_index("entry").filter("positive")
    forward = forward.select("entry", "label", *word_columns, side=0)
    backward = forward.rename(
        dict(zip(word_columns, word_columns[2:] + word_columns[:2], strict=True))
    ).with_columns(side=1)
    pairs = (
        forward if judgement_log.gold.directed else pl.concat([forward, backward], how="diagonal")
    )
    for column, allowed in {
        "node": design.headwords,
        "collocate": design.collocates,
        "node_pos": [design.node_pos] if design.node_pos else [],
        "collocate_pos": design.collocate_pos,
    }.items():
        if allowed:
            pairs = pairs.filter(pl.col(column).is_in(allowed).fill_null(True))

    vocabulary = VocabularyFilter(**design.model_dump(include=set(VocabularyFilter.model_fields)))
    if design.gold_vocabulary:
        words = {"headwords": pairs["node"], "collocates": pairs["collocate"]}
        update = {
            name: pl.concat([column, normalize_lemmas(column)]).unique().to_list()
            for name, column in words.items()
        }
        if not (design.collocate_pos or pairs["collocate_pos"].has_nulls()):
            update["collocate_pos"] = pairs["collocate_pos"].unique().to_list()
        vocabulary = vocabulary.model_copy(update=update)
    if design.label:
        pairs = pairs.filter(label=design.label)
    if pairs.is_empty():
        raise InvalidInputError(
            f"The gold standard {judgement_log.gold.name!r} has no true pair for this design."
        )

    target_indices = np.full((len(judgement_log.verdicts), 2), -1)
    if vocabulary.headwords:
        target_indices[pairs["entry"], pairs["side"]] = np.arange(len(pairs))
    else:
        pairs = pairs.unique("entry", keep="first", maintain_order=True)
        target_indices[pairs["entry"]] = np.arange(len(pairs))[:, None]
    return TargetPairs(vocabulary, target_indices, hash_words(pairs["node"]))
