from collections import Counter

import numpy as np
import polars as pl
import pytest

from app.index import evidence
from app.index.evidence import CandidatePairs, compute_evidence
from app.index.thesaurus import find_similar_terms, get_thesaurus
from tests.index.random_corpora import build_test_index, generate_documents
from tests.snippets import parse_tokens


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    documents = generate_documents(1)
    return build_test_index(tmp_path_factory.mktemp("index"), documents), pl.concat(
        documents
    ).to_dicts()


def build_all_pairs(index, context):
    """Return every candidate of every node in `context`, shuffled."""
    layer, rows = index.get_layer("lemma_pos"), []
    for term in range(1, len(layer)):
        candidates = context.count_candidates(layer, index.find_node(layer, layer.texts[term]))
        rows += [(term, *row) for row in zip(candidates.labels, candidates.collocates, strict=True)]
    rows = np.random.default_rng(0).permutation(rows)
    return CandidatePairs(*rows.T, np.zeros(len(rows), bool))


def compute_reference_evidence(index, words, instances):
    def find_children(head, *deprels, excluded_row=None):
        nearby_rows = range(max(head - 20, 0), min(head + 20, len(words)))
        return [
            words[row]
            for row in nearby_rows
            if row + words[row]["head"] == head
            and words[row]["deprel"] in deprels
            and row != excluded_row
        ]

    def compute_mean(values):
        return np.mean(values) if values else np.nan

    def select_pairs_with_pos(pos):
        oriented_pairs = [(a, b) if words[a]["upos"] == pos else (b, a) for a, b in pairs]
        return [(a, b) for a, b in oriented_pairs if words[a]["upos"] == pos]

    pairs = list(zip(instances.nodes.tolist(), instances.collocates.tolist(), strict=True))
    documents, nouns = (
        Counter(index.locate_documents(instances.nodes)),
        select_pairs_with_pos("NOUN"),
    )
    return {
        "documents": len(documents),
        "spread": len(documents) / len(pairs),
        "top_document": max(documents.values()) / len(pairs),
        "collocate_first": compute_mean([b < a for a, b in pairs]),
        "distance": compute_mean([abs(a - b) for a, b in pairs]),
        "distance_deviation": np.std([abs(a - b) for a, b in pairs]),
        "plural": compute_mean([words[a]["feats"] == "Number=Plur" for a, _ in nouns]),
        "bare": compute_mean([not find_children(a, "det") for a, _ in nouns]),
        "definite": compute_mean(
            [any(w["word"] == "Def" for w in find_children(a, "det")) for a, _ in nouns]
        ),
        "modified": compute_mean(
            [bool(find_children(a, "amod", excluded_row=b)) for a, b in nouns]
        ),
        "passive": compute_mean(
            [bool(find_children(a, "aux:pass")) for a, _ in select_pairs_with_pos("VERB")]
        ),
    }


@pytest.mark.parametrize("name", ["syntactic", "dependency", "L3R2", "sentence"])
def test_spread_and_fixedness_describe_the_concordance_lines(corpus, monkeypatch, name):
    monkeypatch.setattr(evidence, "BATCH_TOKENS", 37)
    index, words = corpus
    layer, context = index.get_layer("lemma_pos"), index.get_context(name)
    pairs = build_all_pairs(index, context)
    features = compute_evidence(index, layer, context, pairs)
    for row in range(100):
        node = index.find_node(layer, layer.texts[pairs.nodes[row]])
        lines = context.find_instances(layer, node, pairs.labels[row], pairs.collocates[row])
        expected = compute_reference_evidence(index, words, lines)
        actual = {key: features[key][row] for key in expected}
        assert actual == pytest.approx(expected, nan_ok=True, abs=1e-4)


def test_replaceability_equals_a_naive_sum_over_neighbours(corpus):
    index, _ = corpus
    layer, context = index.get_layer("lemma_pos"), index.get_context("syntactic")
    pairs, counts = build_all_pairs(index, context), get_thesaurus(index).pairs.toarray()
    features = compute_evidence(index, layer, context, pairs)
    for row in range(40):
        ends = pairs.nodes[row], pairs.collocates[row]
        for role, (term, partner) in (("node", ends), ("collocate", ends[::-1])):
            neighbours = find_similar_terms(index, term, 10)
            attested_weight = sum(
                neighbour.score for neighbour in neighbours if counts[neighbour.term, partner]
            )
            rate = sum(
                neighbour.score * counts[neighbour.term, partner] for neighbour in neighbours
            )
            rate /= sum(neighbour.score * counts[neighbour.term].sum() for neighbour in neighbours)
            expected = rate / (rate + counts[term, partner] / counts[term].sum())
            assert features[f"{role}_replaceable"][row] == pytest.approx(expected, abs=1e-4)
            assert features[f"{role}_attested"][row] == pytest.approx(
                attested_weight / sum(neighbour.score for neighbour in neighbours), abs=1e-4
            )


def test_a_pair_has_the_same_evidence_alone_and_from_its_other_end(corpus):
    index, _ = corpus
    layer, context = index.get_layer("lemma_pos"), index.get_context("dependency")
    pairs = build_all_pairs(index, context)
    batch_features = compute_evidence(index, layer, context, pairs)
    for row in range(10):
        node = index.find_node(layer, layer.texts[pairs.collocates[row]])
        ends = pairs.collocates[[row]], pairs.labels[[row]], pairs.nodes[[row]]
        single_features = compute_evidence(
            index, layer, context, CandidatePairs(*ends, np.ones(1, bool), node.positions)
        )
        for name, column in batch_features.items():
            assert single_features[name][0] == pytest.approx(column[row], nan_ok=True), name


def test_what_the_annotation_cannot_show_is_unknown(tmp_path):
    text = parse_tokens("take take VERB 0 root VB\nsides side NOUN 1 obj NNS")
    index = build_test_index(
        tmp_path, [text.with_columns(deprel=pl.lit(""), head=pl.lit(0, pl.Int16))]
    )
    layer, context = index.get_layer("lemma_pos"), index.get_context("L5R5")
    features = compute_evidence(index, layer, context, build_all_pairs(index, context))
    assert features["plural"].tolist() == features["usually_plural"].tolist() == [1, 1]
    for name in ("bare", "definite", "modified", "passive", "node_replaceable"):
        assert np.isnan(features[name]).all(), name
