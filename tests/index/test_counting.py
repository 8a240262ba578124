"""Compares each counting kernel with a naive implementation of docs/counting.md."""

import random
from collections import Counter, defaultdict, namedtuple
from dataclasses import astuple

import polars as pl
import pytest

from app.index import build
from app.index.corpus import LAYERS, parse_window_span
from app.nlp.relations.matcher import RELATIONS, find_relation_instances
from app.nlp.tokens import SCHEMA, UPOS
from tests.index.random_corpora import build_test_index

Token = namedtuple("Token", "form lemma upos sentence head is_particle")
UNLABELLED = (None, None, None, None)
DEPENDENTS = [
    ("NOUN", "obj"),
    ("NOUN", "nsubj"),
    ("NOUN", "obl"),
    ("NOUN", "conj"),
    ("NOUN", "nmod"),
    ("VERB", "conj"),
    ("ADJ", "amod"),
    ("ADP", "case"),
    ("ADP", "case"),
    ("PUNCT", "punct"),
]


def generate_corpus(seed):
    """Return a token table and its `Token`s. All POS share few lemmas, to force collisions."""
    rng, rows, tokens = random.Random(seed), [], []
    for sentence in range(60):
        words = [("VERB", "root", 0)]
        for _ in range(rng.choice([0, 1, 4, 8, 25])):
            words.append((*rng.choice(DEPENDENTS), rng.randrange(len(words))))
        if has_particle := rng.random() < 0.3:
            words.append(("ADP", "compound:prt", 0))
        order, start = rng.sample(range(len(words)), len(words)), len(tokens)
        for position, word_index in enumerate(order):
            upos, deprel, head = words[word_index]
            is_particle, head = deprel == "compound:prt", order.index(head)
            lemma = "up" if is_particle else rng.choice("aaabbcde")
            form = rng.choice([lemma, lemma, lemma.upper(), "x"])
            rows.append(
                (form, lemma, upos, "", "", deprel, head - position, position == 0, True, None)
            )
            joined = f"{lemma} up" if has_particle and word_index == 0 else lemma
            tokens.append(Token(form, joined, upos, sentence, start + head, is_particle))
    return pl.DataFrame(rows, SCHEMA, orient="row"), tokens


def get_term(token, layer):
    if layer == "form":
        return token.form, None
    return (
        None if token.is_particle else (token.lemma, token.upos if layer == "lemma_pos" else None)
    )


def count_in_windows(tokens, terms, hits, left, right):
    union = {
        position
        for hit in hits
        for position in range(max(hit - left, 0), min(hit + right + 1, len(tokens)))
        if tokens[position].sentence == tokens[hit].sentence and position not in hits
    }
    return {
        (UNLABELLED, word): (f, len(union), terms.count(word), len(tokens) - len(hits))
        for word, f in Counter(terms[position] for position in union).items()
    }


def count_in_sentences(tokens, terms, hits):
    sentences_by_term = defaultdict(set)
    for token, word in zip(tokens, terms, strict=True):
        sentences_by_term[word].add(token.sentence)
    node_sentences, n = {tokens[hit].sentence for hit in hits}, tokens[-1].sentence + 1
    return {
        (UNLABELLED, word): (
            len(node_sentences & term_sentences),
            len(node_sentences),
            len(term_sentences),
            n,
        )
        for word, term_sentences in sentences_by_term.items()
        if node_sentences & term_sentences
    }


def iter_link_ends(table, tokens, context):
    """Yield each link from both ends: the label, the node's position and the collocate's."""
    links = [(token.head, position, None, None, None) for position, token in enumerate(tokens)]
    if context == "syntactic":
        matches = find_relation_instances(
            table, [definition for definition in RELATIONS.values() if definition.in_sketch], "en"
        )
        links = matches.select("head", "dependent", "relation", "preposition", "fused").rows()
    for head, dependent, relation, preposition, fused in links:
        if tokens[head].lemma != tokens[dependent].lemma:
            directed = relation and not RELATIONS[relation].symmetric
            unit = (preposition, fused) if preposition else (None, None)
            yield (relation, "head" if directed else None, *unit), head, dependent
            yield (relation, "dependent" if directed else None, *unit), dependent, head


def count_in_links(ends, terms, hits):
    counts = Counter(
        (label, terms[collocate_position])
        for label, position, collocate_position in ends
        if position in hits
    )
    signatures = {}
    for (label, word), f in counts.items():
        same_slot = [end for end in ends if end[0][:2] == label[:2]]
        same_unit = [end for end in same_slot if end[0] == label]
        # The preposition belongs to the dependent, whichever end that is.
        node_side, other_side = (
            (same_unit, same_slot) if label[1] == "dependent" else (same_slot, same_unit)
        )
        f1 = sum(position in hits for _, position, _ in node_side)
        f2 = sum(terms[collocate_position] == word for _, _, collocate_position in other_side)
        signatures[label, word] = f, f1, f2, len(same_slot)
    return signatures


@pytest.fixture(scope="module", params=range(3))
def corpus(request, tmp_path_factory):
    table, tokens = generate_corpus(request.param)
    starts = [position for position, start in enumerate(table["sentence_start"]) if start][::7]
    documents = [table[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "BATCH_TOKENS", 150)
        return table, tokens, build_test_index(tmp_path_factory.mktemp("index"), documents)


@pytest.mark.parametrize("layer_name", LAYERS)
@pytest.mark.parametrize(
    "name", ["syntactic", "dependency", "sentence", "L5R5", "L0R1", "L3R0", "L1R7", "L20R20"]
)
def test_kernels_count_as_the_naive_counter_does(corpus, name, layer_name):
    table, tokens, index = corpus
    layer, context = index.get_layer(layer_name), index.get_context(name)
    terms = [get_term(token, layer_name) for token in tokens]
    ends = list(iter_link_ends(table, tokens, name)) if name in index.links else None
    for word, pos in [("a", None), ("a", "NOUN"), ("b", "VERB"), ("c", "ADJ"), ("a up", None)]:
        hits = {
            position
            for position, token_term in enumerate(terms)
            if token_term and token_term[0] == word and pos in (None, tokens[position].upos)
        }
        if ends is not None:
            expected = count_in_links(ends, terms, hits)
        elif span := parse_window_span(name):
            expected = count_in_windows(tokens, terms, hits, *span)
        else:
            expected = count_in_sentences(tokens, terms, hits)
        excluded_terms = {None, (word, None), *(terms[hit] for hit in hits)}
        expected = {key: cells for key, cells in expected.items() if key[1] not in excluded_terms}
        assert expected or word != "a"

        node, actual = index.find_node(layer, word, pos), {}
        for label, term_id, f, f1, f2, n in zip(
            *astuple(context.count_candidates(layer, node)), strict=True
        ):
            collocate_pos = UPOS[layer.upos[term_id]] if layer_name == "lemma_pos" else None
            collocate = layer.texts[term_id], collocate_pos
            actual[astuple(context.labels[label]), collocate] = f, f1, f2, n
            assert min(f - 1, f1 - f, f2 - f, n - f1 - f2 + f) >= 0

            lines = context.find_instances(layer, node, label, term_id)
            pairs = list(zip(lines.nodes.tolist(), lines.collocates.tolist(), strict=True))
            assert len(pairs) == len(set(pairs)) == f
            for node_position, collocate_position in pairs:
                assert node_position in hits and terms[collocate_position] == collocate
                assert tokens[node_position].sentence == tokens[collocate_position].sentence
        assert actual == expected
