"""Operations on hits (sorting, sampling, filtering, grouping, collocates), and subcorpora."""

import random
from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest

from app.index import ngrams as counting
from app.index import ordering
from app.index.corpus import LAYERS
from app.index.ngrams import count_ngrams
from app.index.positions import union_positions
from app.index.search import find_hits, get_proximity_mask
from app.index.surface_forms import AttributeNormalizer
from tests.index import naive_cql
from tests.index.random_corpora import build_test_index, generate_documents, iter_all_pairs

QUERIES = ["[]", '"b"', '[upos="NOUN"] []', '[lemma="a"] []{0,2} [lemma="b|c"]', '"none"']


@pytest.fixture(scope="module", params=range(3))
def corpus(request, tmp_path_factory):
    tables = naive_cql.generate_documents(request.param)
    return build_test_index(tmp_path_factory.mktemp("random"), tables), naive_cql.split_sentences(
        tables
    )


def locate_hits(sentences, hits):
    """Return each hit's sentence, and the indices of its first and last token in it."""
    locations = {t["position"]: (s, i) for s in sentences for i, t in enumerate(s)}
    pairs = zip(hits.nodes.tolist(), hits.ends.tolist(), strict=True)
    return [(*locations[first], locations[last][1]) for first, last in pairs]


@pytest.mark.parametrize("side", ["left", "node", "right"])
def test_a_first_page_is_the_start_of_the_full_sort(corpus, monkeypatch, side):
    monkeypatch.setattr(ordering, "_MAX_SURPLUS_ROWS", 1)
    index, sentences = corpus
    for query in QUERIES:
        hits = find_hits(index, query)
        contexts = [
            {"left": s[:first][::-1], "node": s[first : last + 1], "right": s[last + 1 :]}[side]
            for s, first, last in locate_hits(sentences, hits)
        ]
        words = [
            [naive_cql.strip_diacritics(t["word"]).lower() for t in context[:4]]
            for context in contexts
        ]
        expected = sorted(range(len(hits)), key=words.__getitem__)
        keys = ordering.build_context_keys(index, index.get_layer("form"), hits, side)
        for count in (0, 1, 7, 40, 1000):
            assert (
                ordering.select_first_rows(len(hits), keys, count).tolist()
                == expected[: count or None]
            )


def test_a_sample_is_seeded_uniform_and_extends_a_smaller_one(corpus):
    hits = find_hits(corpus[0], "[]")
    samples = [ordering.sample_hits(hits, 20, seed).nodes.tolist() for seed in range(400)]
    assert all(
        len(sample_positions) == 20 and sample_positions == sorted(set(sample_positions))
        for sample_positions in samples
    )
    assert ordering.sample_hits(hits, 20, 0).nodes.tolist() == samples[0] != samples[1]
    assert set(samples[0]) < set(ordering.sample_hits(hits, 50, 0).nodes.tolist())
    counts = np.bincount(np.ravel(samples), minlength=len(hits))
    assert 0.7 < counts.var() / counts.mean() < 1.2


@pytest.mark.parametrize(("left", "right"), [(0, 0), (1, 0), (0, 2), (3, 3), (99, 99)])
def test_proximity_filter_matches_a_naive_search(corpus, left, right):
    index, sentences = corpus
    for query in QUERIES:
        hits = find_hits(index, query)
        for other_query in QUERIES[1:]:
            other_spans = locate_hits(sentences, find_hits(index, other_query))
            expected = [
                any(
                    t is s and low <= start and end <= high
                    for t, start, end in other_spans
                    for low, high in (
                        [(first - left, first - 1), (last + 1, last + right)]
                        if left or right
                        else [(first, last)]
                    )
                )
                for s, first, last in locate_hits(sentences, hits)
            ]
            nearby = get_proximity_mask(index, hits, find_hits(index, other_query), left, right)
            assert nearby.tolist() == expected


@pytest.mark.parametrize("ignore_case", [False, True])
def test_span_groups_and_ngrams_match_naive_counts(corpus, monkeypatch, ignore_case):
    monkeypatch.setattr(counting, "BATCH_TOKENS", 50)
    monkeypatch.setattr(counting, "MAX_COUNTERS", 2000)
    index, sentences = corpus
    normalizer = AttributeNormalizer(index.get_layer("form"), ignore_case)

    def join_words(tokens):
        words = " ".join(t["word"] for t in tokens)
        return words.lower() if ignore_case else words

    for query in QUERIES:
        hits = find_hits(index, query)
        group_ids, rows = normalizer.group_spans(hits.nodes, hits.ends)
        texts = normalizer.format_spans(hits.nodes[rows], hits.ends[rows])
        expected = [
            join_words(s[first : last + 1]) for s, first, last in locate_hits(sentences, hits)
        ]
        assert [texts[int(group_id)] for group_id in group_ids] == expected
        assert len(rows) == len(set(expected))
    for n, min_frequency in ((2, 1), (2, 3), (3, 2)):
        grams = [s[i : i + n] for s in sentences for i in range(len(s) - n + 1)]
        counts = Counter(join_words(g) for g in grams if all(t["upos"] != "PUNCT" for t in g))
        firsts, f = count_ngrams(index, normalizer, n, min_frequency)
        actual = sorted(
            zip(normalizer.format_spans(firsts, firsts + n - 1), f.tolist(), strict=True)
        )
        assert actual == sorted(item for item in counts.items() if item[1] >= min_frequency)


def test_span_grouping_grows_its_hash_table(tmp_path):
    index = build_test_index(
        tmp_path, generate_documents(0) + generate_documents(1) + generate_documents(2)
    )
    firsts = np.arange(index.token_count - 4)
    normalizer = AttributeNormalizer(index.get_layer("form"))
    group_ids, rows = normalizer.group_spans(np.tile(firsts, 2), np.tile(firsts + 4, 2))
    assert len(rows) == normalizer.format_spans(firsts, firsts + 4).n_unique() > 512
    assert np.array_equal(*group_ids.reshape(2, -1))


@pytest.mark.parametrize("context", ["L1R1", "L0R3", "L5R5", "sentence"])
def test_collocates_of_a_querys_hits(corpus, context):
    index, sentences = corpus
    layer = index.get_layer("lemma")
    left, right = (99, 99) if context == "sentence" else (int(context[1]), int(context[3]))
    for query in QUERIES:
        hits = find_hits(index, query)
        spans = locate_hits(sentences, hits)
        node_positions = {t["position"] for s, first, last in spans for t in s[first : last + 1]}
        context_positions = {
            t["position"] for s, i, j in spans for t in s[max(i - left, 0) : j + right + 1]
        }
        units = [[t for t in s if t["position"] not in node_positions] for s in sentences]
        is_in_context = [s[0]["position"] in context_positions for s in sentences]
        if context != "sentence":
            units = [[t] for unit in units for t in unit]
            is_in_context = [unit[0]["position"] in context_positions for unit in units]
        lemmas = [{t["lemma"] for t in unit} for unit in units]
        f = Counter(
            w
            for unit_lemmas, is_selected in zip(lemmas, is_in_context, strict=True)
            if is_selected
            for w in unit_lemmas
        )
        f2 = Counter(w for unit_lemmas in lemmas for w in unit_lemmas)
        hit_context = index.build_hit_context(hits, context)
        _, terms, *signature = astuple(hit_context.count_candidates(layer))
        actual = {layer.texts[t]: tuple(row) for t, *row in zip(terms, *signature, strict=True)}
        assert actual == {w: (f[w], sum(is_in_context), f2[w], len(units)) for w in f}
        for term, count in zip(terms, signature[0], strict=True):
            lines = hit_context.find_instances(layer, term)
            assert len(lines) == count and (layer.get_terms(lines.collocates) == term).all()
            assert (lines.nodes - left <= lines.collocates).all()
            assert (lines.collocates <= lines.ends + right).all()
            assert (
                index.locate_sentences(lines.nodes) == index.locate_sentences(lines.collocates)
            ).all()


@pytest.mark.parametrize("seed", range(5))
def test_union_positions_equals_set_union(seed):
    rng = np.random.default_rng(seed)
    left, right = (np.unique(rng.integers(30, size=n, dtype=np.int32)) for n in (5 * seed, 12))
    assert (
        union_positions(left, right).tolist()
        == union_positions(right, left).tolist()
        == sorted({*left, *right})
    )


def collect_candidate_rows(index, name):
    """Return the candidates of the layer `name` by text, so that two indexes can be compared."""
    layer, rows = index.get_layer(name), set()
    for context_name in ("syntactic", "dependency", "L2R1", "sentence"):
        context = index.get_context(context_name)
        for word in ("n1", "v2", "a0", "be"):
            node = index.find_node(layer, word)
            for label, term, *signature in zip(
                *astuple(context.count_candidates(layer, node)), strict=True
            ):
                assert len(context.find_instances(layer, node, label, term)) == signature[0]
                rows.add((context_name, word, context.labels[label], layer.texts[term], *signature))
    for links in index.links.values():
        rows |= {
            (layer.texts[node], label, layer.texts[term], *signature)
            for node, label, term, *signature in iter_all_pairs(index, links, layer)
        }
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_a_subcorpus_counts_as_a_corpus_of_its_documents_would(tmp_path, seed):
    documents = generate_documents(seed)
    document_mask = np.isin(range(5), random.Random(seed).sample(range(5), 1 + seed))
    full_index = build_test_index(tmp_path / "whole", documents)
    subset_index = build_test_index(
        tmp_path / "alone", [documents[i] for i in np.flatnonzero(document_mask)]
    )
    view = full_index.select_documents(document_mask)
    assert (
        view
        is full_index.select_documents(document_mask.copy())
        is view.select_documents(np.ones(5, bool))
    )
    assert (view.token_count, view.sentence_count) == (
        subset_index.token_count,
        subset_index.sentence_count,
    )
    for name in LAYERS:
        assert (
            collect_candidate_rows(view, name)
            == collect_candidate_rows(subset_index, name)
            != collect_candidate_rows(full_index, name)
        )
    assert not collect_candidate_rows(full_index.select_documents(np.zeros(5, bool)), "lemma")
