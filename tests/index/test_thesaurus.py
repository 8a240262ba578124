import math
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from app.index import thesaurus as module
from app.index.thesaurus import find_similar_terms, get_context_vectors, get_thesaurus
from tests.index.random_corpora import build_test_index, generate_documents
from tests.snippets import parse_tokens


def count_reference_contexts(index, parsed):
    layer, counts = index.get_layer("lemma_pos"), Counter()
    for term in range(1, len(layer)):
        node = index.find_node(layer, layer.texts[term])
        if parsed:
            candidates = index.get_context("syntactic").count_candidates(layer, node)
            for label, collocate, f in zip(
                candidates.labels, candidates.collocates, candidates.f, strict=True
            ):
                counts[term, (label, collocate)] = f
            continue
        for hit in node.positions:
            for position in {hit - 2, hit - 1, hit + 1, hit + 2} & set(range(index.token_count)):
                sentences, collocate = (
                    index.locate_sentences(np.array([hit, position])),
                    layer.get_terms(position),
                )
                if sentences[0] == sentences[1] and collocate != term:
                    counts[term, (position > hit, collocate)] += 1
    return counts


def compute_reference_vectors(counts, max_contexts):
    terms, contexts, term_counts, vectors = Counter(), Counter(), Counter(), defaultdict(dict)
    for (term, context), f in counts.items():
        terms[term] += f
        contexts[context] += f
        term_counts[context] += 1
    for (term, context), f in counts.items():
        mi = math.log(f * counts.total() / (terms[term] * contexts[context]))
        if mi > 0 and term_counts[context] > 1:
            vectors[term][context] = round(mi * math.log(1 + f), 9)
    for term, vector in vectors.items():
        min_weight = sorted(vector.values())[-max_contexts:][0]
        top_weights = {key: weight for key, weight in vector.items() if weight >= min_weight}
        total = sum(top_weights.values()) * (len(top_weights) + 20) / len(top_weights)
        vectors[term] = {key: math.sqrt(weight / total) for key, weight in top_weights.items()}
    return vectors


@pytest.mark.parametrize(("parsed", "max_contexts"), [(True, 500), (True, 5), (False, 500)])
def test_similarity_equals_the_dot_product_of_reference_vectors(
    tmp_path, monkeypatch, parsed, max_contexts
):
    monkeypatch.setattr(module, "CONTEXTS_PER_TERM", max_contexts)
    index = build_test_index(tmp_path, generate_documents(max_contexts, parsed))
    layer, vectors = (
        index.get_layer("lemma_pos"),
        compute_reference_vectors(count_reference_contexts(index, parsed), max_contexts),
    )
    compared = 0
    for term, term_vector in vectors.items():
        expected = {
            other_term: sum(term_vector[key] * vector[key] for key in term_vector.keys() & vector)
            for other_term, vector in vectors.items()
            if other_term != term
            and layer.upos[other_term] == layer.upos[term]
            and len(term_vector.keys() & vector) >= 2
        }
        similar_terms = find_similar_terms(index, term, 0)
        assert {neighbour.term: neighbour.score for neighbour in similar_terms} == pytest.approx(
            expected, abs=1e-5
        )
        best = sorted(expected.values(), reverse=True)
        assert [
            neighbour.score for neighbour in find_similar_terms(index, term, 2)
        ] == pytest.approx(best[:2], abs=1e-5)
        for neighbour in similar_terms:
            rows = get_context_vectors(index, np.array([term, neighbour.term]))
            assert (rows @ rows.T)[0, 1] == pytest.approx(neighbour.score, abs=1e-5)
            assert neighbour.shared_count == len(term_vector.keys() & vectors[neighbour.term])
        (neighbours,), _ = get_thesaurus(index).get_neighbours(np.array([term]))
        assert (
            neighbours[neighbours > 0].tolist()
            == [neighbour.term for neighbour in similar_terms][:10]
        )
        compared += len(similar_terms)
    assert compared > 10


def test_shared_contexts_name_the_relation_and_the_collocate(tmp_path):
    pairs = ["drink tea", "brew tea", "drink coffee", "brew coffee", "drive car", "park van"] * 2
    text = "\n\n".join(
        f"{verb} {verb} VERB 0 root\n{noun} {noun} NOUN 1 obj"
        for verb, noun in map(str.split, pairs)
    )
    index = build_test_index(tmp_path, [parse_tokens(text)])
    layer = index.get_layer("lemma_pos")
    (coffee,) = find_similar_terms(index, layer.find_terms("tea")[0], 5)
    assert (layer.texts[coffee.term], coffee.score) == ("coffee", pytest.approx(2 / 22))
    shared = {(label.relation, layer.texts[term]) for label, term in coffee.contexts}
    assert shared == {("object", "drink"), ("object", "brew")}
    assert find_similar_terms(index, layer.find_terms("car")[0], 5) == []
    assert get_thesaurus(index).vectors is get_thesaurus(index).vectors


def test_a_corpus_of_one_word_has_no_neighbours(tmp_path):
    index = build_test_index(
        tmp_path, [parse_tokens("go go VERB 0 root").with_columns(deprel=pl.lit(""))]
    )
    assert find_similar_terms(index, 1, 5) == []
