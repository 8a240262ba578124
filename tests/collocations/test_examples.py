from collections import Counter

import numpy as np
import polars as pl
import pytest

from app.index import examples, positions, windows
from app.index.candidates import Instances
from app.index.examples import compute_example_costs, select_good_examples
from app.index.function_words import find_function_words
from app.index.pairs import DOMINANT_DOCUMENT_FRACTION, compute_dispersion, find_pair_instances
from tests.index.random_corpora import build_test_index, generate_documents
from tests.nlp.trees import parse_tree

WORD_TAGS = {
    "made": "VERB/VBD",
    "But": "CCONJ/CC",
    "Smithers": "PROPN/NNP",
    "1987": "NUM/CD",
    "this": "DET/0/_/DT/PronType=Dem",
    ".": "PUNCT/.",
    "(": "PUNCT/(",
    '"': "PUNCT/Q",
}
GOOD_SENTENCE = "The court made a decision on the new road today ."


def build_tagged_sentence(text):
    return parse_tree(" ".join(f"{word}/{WORD_TAGS.get(word, 'NOUN/NN')}" for word in text.split()))


def index_decision_instances(index_directory, documents):
    """Index `documents`, and return the index and the instances of the form "decision"."""
    index = build_test_index(
        index_directory, [pl.concat(map(build_tagged_sentence, texts)) for texts in documents]
    )
    return index, Instances.from_positions(
        index.find_node(index.get_layer("form"), "decision").positions
    )


@pytest.mark.parametrize(
    "worse_sentence",
    [
        "the court made a decision on the new road today .",
        "The court made a decision on the new road today",
        "The court on a decision on the new road today .",
        "The court made a decision .",
        "The court made a decision " + "on the new road " * 6 + ".",
        "But the court made a decision on the new road .",
        "The court made this decision on the new road today .",
        "The court made a decision on the new road 1987 .",
        "The court made a decision on the Smithers road today .",
        "The court made a decision on the new thoroughfare today .",
        "The court made a decision ( on the new road today .",
        'The court made a decision " on the new road today .',
    ],
)
def test_each_defect_raises_the_example_cost(worse_sentence, tmp_path):
    common = ["But this Smithers 1987 The the court made a on new road today ."] * 4
    index, instances = index_decision_instances(
        tmp_path, [[worse_sentence, GOOD_SENTENCE, *common]]
    )
    worse_cost, good_cost = compute_example_costs(index, instances)
    assert good_cost < worse_cost
    assert select_good_examples(index, instances, 1).nodes.tolist() == [instances.nodes[1]]


def test_near_duplicates_are_excluded_unless_the_limit_is_zero(tmp_path):
    texts = [GOOD_SENTENCE] * 300 + [
        GOOD_SENTENCE.replace("today", "now"),
        "nobody likes any quick decision",
    ]
    index, instances = index_decision_instances(tmp_path, [texts])
    assert index.locate_sentences(select_good_examples(index, instances, 5).nodes).tolist() == [
        0,
        301,
    ]
    assert sorted(select_good_examples(index, instances, 0).nodes) == instances.nodes.tolist()
    assert not len(select_good_examples(index, instances.take_rows(slice(0)), 5))


@pytest.mark.parametrize("seed", range(4))
def test_example_selection_equals_the_naive_implementation(seed, tmp_path):
    index = build_test_index(tmp_path, generate_documents(seed))
    lemmas = index.get_layer("lemma")
    instances = Instances.from_positions(index.find_node(lemmas, "n1").positions)
    costs, documents = (
        compute_example_costs(index, instances),
        index.locate_documents(instances.nodes),
    )
    sentence_starts, sentence_ends = index.sentence_spans.get_bounds(instances.nodes)
    words = [
        lemmas.get_terms(np.arange(a, b + 1))
        for a, b in zip(sentence_starts, sentence_ends, strict=True)
    ]

    def compute_similarity_penalty(row, other):
        short, long = sorted([words[row], words[other]], key=len)
        overlap_fraction = np.isin(short, long).mean()
        penalty = examples.OVERLAP_COST * overlap_fraction + examples.SAME_DOCUMENT_COST * (
            documents[row] == documents[other]
        )
        return np.inf if overlap_fraction > examples.NEAR_DUPLICATE_OVERLAP else penalty

    selected_rows = []
    for node in select_good_examples(index, instances, 6).nodes:
        totals = [
            cost
            + max((compute_similarity_penalty(row, other) for other in selected_rows), default=0)
            for row, cost in enumerate(costs)
        ]
        selected_rows.append(instances.nodes.tolist().index(node))
        assert totals[selected_rows[-1]] == pytest.approx(min(totals), abs=1e-4)
    assert len(selected_rows) == 6


@pytest.mark.parametrize("context", ["syntactic", "dependency", "L2R3", "L0R1", "sentence"])
@pytest.mark.parametrize("seed", range(2))
def test_batched_pair_instances_equal_single_pair_instances(context, seed, tmp_path):
    index = build_test_index(tmp_path, generate_documents(seed))
    layer, counter = index.get_layer("lemma_pos"), index.get_context(context)
    node = index.find_node(layer, "n2")
    candidates = counter.count_candidates(layer, node)
    candidates = candidates.take_rows(np.random.default_rng(seed).permutation(len(candidates))[1:])
    pairs = find_pair_instances(counter, layer, node, candidates)
    document_counts, is_single_document = compute_dispersion(index, pairs)
    for row in range(len(candidates)):
        instances = counter.find_instances(
            layer, node, candidates.labels[row], candidates.collocates[row]
        )
        assert np.array_equal(list(vars(pairs[row]).values()), list(vars(instances).values()))
        counts = Counter(index.locate_documents(instances.nodes).tolist())
        assert document_counts[row] == len(counts)
        assert is_single_document[row] == (
            max(counts.values()) >= DOMINANT_DOCUMENT_FRACTION * len(instances)
        )


@pytest.mark.parametrize("context", ["syntactic", "dependency", "L2R3", "L20R20", "sentence"])
def test_multithreaded_counts_equal_single_threaded_counts(context, tmp_path, monkeypatch):
    index = build_test_index(tmp_path, generate_documents(0))
    layer, counter = index.get_layer("lemma_pos"), index.get_context(context)
    node = index.find_node(layer, "n2")

    def compute_all_arrays(*preloaded):
        candidates = counter.count_candidates(layer, node, *preloaded)
        pairs = find_pair_instances(counter, layer, node, candidates, *preloaded).instances
        first_instances = counter.find_instances(
            layer, node, candidates.labels[0], candidates.collocates[0]
        )
        return [
            array.tolist()
            for result in (candidates, pairs, first_instances)
            for array in vars(result).values()
        ]

    expected = compute_all_arrays()
    for module in (positions, windows):
        monkeypatch.setattr(module, "POSITIONS_PER_CHUNK", 3)
    monkeypatch.setattr(windows, "THREAD_COUNT", 3)
    assert len(windows.split_at_sentences(layer, node.positions)) > 3
    assert compute_all_arrays() == expected
    if context in index.links:
        assert compute_all_arrays(counter.preload_edges(layer, node)) == expected


def test_function_words_are_the_nearest_dependents_with_their_label(tmp_path):
    documents = generate_documents(3)
    index, table = build_test_index(tmp_path, documents), pl.concat(documents).with_row_index("at")
    tokens = np.arange(index.token_count)
    function_words = find_function_words(index, tokens, np.full(index.token_count, -1))
    for field_name, label in (
        ("determiner", "det"),
        ("modifier", "amod"),
        ("auxiliary", "aux:pass"),
    ):
        rows = table.filter(deprel=label).select("at", "head").rows()
        for token in tokens:
            dependents = [
                position for position, head_offset in rows if position + head_offset == token
            ]
            nearest = max(
                (position for position in dependents if position < token),
                default=min(dependents, default=-1),
            )
            assert getattr(function_words, field_name)[token] == nearest
