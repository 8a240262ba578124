"""Clusters words by distributional similarity."""

from collections import Counter

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.spatial.distance import squareform

from app.index.arrays import Array
from app.index.corpus import CorpusIndex
lazy from app.index.thesaurus import get_context_vectors

MEAN_SIMILARITY_FACTOR = 1.5
MIN_THRESHOLD, MAX_THRESHOLD = 0.02, 0.3
MAX_CLUSTERED_TERMS = 500


def cluster_terms(index: CorpusIndex, terms: Array) -> list[int | None]:
    """Return each term's cluster id, from 1 by first appearance, or None for a singleton.

    Clusters merge (average linkage) while their similarity is at least 1.5 times the mean among
    `terms`, since the scale of cosines varies by word class and corpus.
    """
    # They take a fifth of a second to load, and most sketches have no groups.

    clusters = -np.arange(len(terms))
    if len(terms) > 1:
        vectors = get_context_vectors(index.full_corpus, terms[:MAX_CLUSTERED_TERMS])
        cosines = squareform((vectors @ vectors.T).toarray(), checks=False).clip(0, 1)
        threshold = np.clip(MEAN_SIMILARITY_FACTOR * cosines.mean(), MIN_THRESHOLD, MAX_THRESHOLD)
        clusters[:MAX_CLUSTERED_TERMS] = fcluster(
            linkage(1 - cosines, "average"), 1 - threshold, "distance"
        )
    multi_term_clusters = [
        cluster for cluster, size in Counter(clusters.tolist()).items() if size > 1
    ]
    group_ids = {cluster: group_id for group_id, cluster in enumerate(multi_term_clusters, 1)}
    return [group_ids.get(cluster) for cluster in clusters.tolist()]
