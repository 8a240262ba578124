"""The ranker's features for candidates that come from a corpus.

No feature depends on the rest of the list, so one model serves every list and sketch of a context.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from app.index.arrays import Array
from app.index.candidates import CooccurrenceContext
from app.index.corpus import CorpusIndex
from app.index.derived_tables import DerivedTables
from app.index.evidence import CandidatePairs, compute_evidence
from app.index.layers import Layer
from app.index.thesaurus import get_thesaurus
from app.index.usage import TRAITS, get_usage_flags
from app.nlp.tokens import UPOS
from app.runtime.progress import report_progress
from app.stats.learning.features import (
    FeatureDescription,
    FeatureMatrix,
    WordRole,
    describe_length_feature,
    extract_features,
)
from app.stats.learning.lexicon import (
    DistributionalLexicon,
    compute_embeddings,
    compute_traits,
    encode_words,
)
from app.stats.signatures import Signatures

FEATURE_DESCRIPTIONS = {
    "documents": FeatureDescription("in many documents", "in few documents"),
    "spread": FeatureDescription("spread evenly over documents", "repeated within documents"),
    "top_document": FeatureDescription("mostly from one document", "not tied to one document"),
    "collocate_first": FeatureDescription("mostly comes first", "mostly comes second", "collocate"),
    "distance": FeatureDescription("the words stand far apart", "the words stand close together"),
    "distance_deviation": FeatureDescription("the distance varies", "the distance is fixed"),
    "plural": FeatureDescription("often plural", "mostly singular"),
    "bare": FeatureDescription("often without a determiner", "mostly with a determiner"),
    "definite": FeatureDescription(
        "often with the definite article", "seldom with the definite article"
    ),
    "modified": FeatureDescription("often modified", "seldom modified"),
    "passive": FeatureDescription("often passive", "seldom passive"),
    "usually_plural": FeatureDescription("its noun is often plural", "its noun is mostly singular"),
    "usually_bare": FeatureDescription(
        "its noun often lacks a determiner", "its noun takes determiners"
    ),
    "usually_definite": FeatureDescription(
        "its noun is often definite", "its noun is seldom definite"
    ),
    "usually_modified": FeatureDescription(
        "its noun is often modified", "its noun is seldom modified"
    ),
    "usually_passive": FeatureDescription(
        "its verb is often passive", "its verb is seldom passive"
    ),
} | {
    f"{role}_{name}": FeatureDescription(high, low, role)
    for role in ("node", "collocate")
    for name, high, low in (
        ("attested", "shares this partner with similar words", "is alone with this partner"),
        ("borrowed", "is like words that attract this partner", "is like words that avoid it"),
        ("replaceable", "can be replaced by similar words", "is hard to replace"),
    )
}

_BONFERRONI_TEST_COUNT = 10_000
"""Replaces the list's length in Bonferroni's correction."""
_PAIRS_PER_BATCH = 500_000


def extract_corpus_features(
    index: CorpusIndex,
    layer: Layer,
    context: CooccurrenceContext,
    pairs: CandidatePairs,
    signatures: Signatures,
    *,
    with_evidence: bool = True,
) -> FeatureMatrix:
    """Return the feature matrix of `pairs`, each oriented with its relation's base as the node.

    `signatures` are from the original node's side. Without `with_evidence`, the features that need
    a pair's instances are NaN.
    """
    missing_evidence: dict[str, Array] = defaultdict(lambda: np.full(len(pairs.nodes), np.nan))
    evidence = compute_evidence(index, layer, context, pairs) if with_evidence else missing_evidence
    index, layer = index.full_corpus, index.full_corpus.get_layer(layer.name)
    columns = {description: evidence[name] for name, description in FEATURE_DESCRIPTIONS.items()}
    deviations = [np.abs(evidence[trait] - evidence[f"usually_{trait}"]) for trait in TRAITS]
    # Shrunk by frequency: one instance deviates as far as a hundred, but is weaker evidence.
    fixedness = np.nansum(deviations, axis=0) * signatures.o11 / (signatures.o11 + 3)
    columns[FeatureDescription("keeps to a form of its own", "varies as its words do")] = fixedness
    lexicon, roles = prepare_feature_tables(index, layer.name), {}
    for name, terms in (("node", pairs.bases), ("collocate", pairs.partners)):
        roles[name] = WordRole(terms, lexicon, layer.texts)
        roles[f"{name}'s class"] = WordRole(
            layer.upos[terms], DistributionalLexicon.from_categories(len(UPOS)), UPOS
        )
        description = FeatureDescription("is a common word", "is an uncommon word", name)
        columns[description] = layer.frequencies[terms]
        columns[describe_length_feature(name)] = (
            layer.series.gather(terms).str.len_chars().to_numpy()
        )
    for name in ("relation", "preposition"):
        value_indices, values = context.labels.get_column(name)
        codes, names = encode_words([value or "" for value in (*values, None)])
        codes = codes[np.append(value_indices, -1)]
        roles[name] = WordRole(
            codes[pairs.labels], DistributionalLexicon.from_categories(len(names)), names
        )
    f1, f2 = signatures.f1, signatures.f2
    base_signatures = replace(
        signatures,
        f1=np.where(pairs.is_reversed, f2, f1),
        f2=np.where(pairs.is_reversed, f1, f2),
        tests=_BONFERRONI_TEST_COUNT,
    )
    return extract_features(base_signatures, roles, columns)


def prepare_feature_tables(index: CorpusIndex, layer: str) -> DistributionalLexicon:
    """Build or load all derived tables for features, in dependency order; return the lexicon."""
    get_thesaurus(index, layer).get_neighbours(np.empty(0, int))
    get_usage_flags(index, index.get_layer(layer))
    build = partial(_build_lexicon_tables, index.full_corpus, layer)
    stage = "Describing each word for the ranker"
    return DistributionalLexicon(
        **index.derived_tables.get_tables(f"lexicon-{layer}", stage, build, in_subprocess=True)
    )


def _build_lexicon_tables(index: CorpusIndex, layer: str) -> DerivedTables:
    words, trait_batches = get_thesaurus(index, layer), []
    totals, starts = words.totals.astype(np.int64), words.pairs.indptr
    batch_starts = np.searchsorted(starts, np.arange(0, starts[-1], _PAIRS_PER_BATCH))
    for start, stop in pairwise(sorted({0, *batch_starts.tolist(), len(totals)})):
        pairs = words.pairs[start:stop].tocoo()
        f1, n = totals[start + pairs.row], np.broadcast_to(totals.sum(), pairs.nnz)
        counts = Signatures(pairs.data.astype(np.int64), f1, totals[pairs.col], n)
        trait_batches.append(compute_traits(pairs.row, stop - start, counts))
        report_progress(starts[stop] / max(starts[-1], 1) / 2)
    tables = (
        *compute_embeddings(words.vectors),
        *map(np.concatenate, zip(*trait_batches, strict=True)),
    )
    return dict(zip(("profiles", "vectors", "traits", "peak"), tables, strict=True))
