"""Compares the accelerated inference code with spaCy as the reference implementation."""

import gzip
import random

import numpy as np
import pytest
import spacy

from app.nlp import parser
from app.nlp.inference import affine
from app.nlp.inference.batch import PassageBatch, RowMemoizer
from app.nlp.inference.components import _build_tok2vec_step, build_fast_annotator
from app.nlp.inference.ruler import build_attribute_ruler_step
from tests.formats.test_plain import require_standard_pipeline

EDGE_CASE_PASSAGES = [
    ".",
    "Word",
    "gon",
    "na",
    "Let's go, y'all: it ain't gonna rain. C'mon, there's time.",
    "Two  spaces,\ta tab and a\nline break",
    "IN NOUN ROOT dep _ ||",
    "🙂 שלום 漢字 :-) " * 5,
    "( " * 150,
    "the " * 150,
]


def sample_passages(shared_data, treebank):
    """Return runs of real sentences, and shuffled words that trigger rare parser transitions."""
    with gzip.open(shared_data / "treebanks" / f"{treebank}.conllu.gz", "rt") as lines:
        sentences = [line[9:].strip() for line in lines if line.startswith("# text = ")]
    rng = random.Random(0)
    starts = rng.sample(range(len(sentences)), 50)
    runs = [" ".join(sentences[start : start + rng.randint(1, 6)]) for start in starts]
    shuffled = [" ".join(rng.sample(run.split(), len(run.split()))) for run in runs[:20]]
    return runs + shuffled + EDGE_CASE_PASSAGES


@pytest.mark.parametrize(("language", "treebank"), [("en", "en-gum"), ("de", "de-gsd")])
def test_every_annotation_is_that_of_the_stock_pipeline(shared_data, language, treebank):
    texts = sample_passages(shared_data, treebank)
    docs = list(spacy.load(require_standard_pipeline(language), exclude=["ner"]).pipe(texts))
    expected = [doc.to_array(parser.ATTRIBUTES) for doc in docs]
    pipeline = parser.SpacyPipeline(require_standard_pipeline(language))
    assert pipeline.accelerated

    # Alone and with cold caches, then together and with warm ones.
    for text, rows in zip(texts, expected, strict=True):
        np.testing.assert_array_equal(pipeline.annotate_passages([text])[0], rows, text)
    np.testing.assert_array_equal(pipeline.annotate_passages(texts)[0], np.concatenate(expected))

    batch = PassageBatch([pipeline.nlp.make_doc(text) for text in texts])
    _build_tok2vec_step(pipeline.nlp.get_pipe("tok2vec"))(batch)
    np.testing.assert_array_equal(batch.encoded, np.concatenate([doc.tensor for doc in docs]))


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 5, 3), (13, 64, 16), (55, 70, 37)])
def test_affine_layers_use_the_given_rounding(rows, inputs, outputs, fused):
    rng = np.random.default_rng(0)
    x, weights, bias = (
        rng.standard_normal(shape, np.float32)
        for shape in ((rows, inputs), (outputs, inputs), outputs)
    )
    expected = np.zeros((rows, outputs), np.float32)
    for start in range(0, inputs, 32):
        total = np.zeros_like(expected)
        for i in range(start, min(start + 32, inputs)):
            products = np.outer(x[:, i].astype(np.float64 if fused else np.float32), weights[:, i])
            total = (total + products).astype(np.float32)
        expected += total
    layer = affine.pack_layer(weights, bias, (32, fused))
    np.testing.assert_array_equal(affine.apply_layer(layer, x)[:, :outputs], expected + bias)
    np.testing.assert_array_equal(
        affine.predict_classes(layer, x), (expected + bias).argmax(axis=1)
    )


def test_a_memo_computes_each_row_once():
    computed = []

    def compute_rows(a, b):
        computed.extend(zip(a.tolist(), b.tolist(), strict=True))
        return 100 * a + b

    memo, rng = RowMemoizer(compute_rows), np.random.default_rng(0)
    for size in (1, 10, 100, 5000):
        a, b = rng.integers(0, 60, (2, size), np.uint64)
        np.testing.assert_array_equal(memo(a, b), 100 * a + b)
    assert len(computed) == len(set(computed))


@pytest.mark.parametrize(
    ("token", "attributes"),
    [
        ({"LOWER": "a", "OP": "+"}, {"LEMMA": "b"}),
        ({"LENGTH": {">": 3}}, {"LEMMA": "b"}),
        ({"LOWER": "a"}, {"NORM": "b"}),
    ],
)
def test_unfamiliar_rules_are_left_to_spacy(token, attributes):
    ruler = spacy.blank("en").add_pipe("attribute_ruler")
    ruler.add([[token]], attributes)
    with pytest.raises(affine.UnsupportedPipelineError):
        build_attribute_ruler_step(ruler)


def test_other_settings_are_left_to_spacy():
    config = {"components.lemmatizer.top_k": 3}
    nlp = spacy.load(require_standard_pipeline("de"), exclude=["ner"], config=config)
    with pytest.raises(affine.UnsupportedPipelineError):
        build_fast_annotator(nlp, parser.ATTRIBUTES)


def test_another_pipeline_runs_all_its_components(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"LENGTH": 4}]], {"LEMMA": "four"})
    nlp.to_disk(tmp_path)
    [tokens] = parser.parse_texts([["A word"]], str(tmp_path), "en")
    assert tokens["lemma"].to_list() == ["A", "four"]


def test_pipeline_is_unloaded_above_the_vocabulary_limit(monkeypatch):
    name = require_standard_pipeline("en")
    first = parser.load_pipeline(name)
    monkeypatch.setattr(parser, "MAX_WORD_TYPES", len(first.nlp.vocab) + 20)
    parser.parse_texts([["A few words."]], name, "en")
    assert parser.load_pipeline(name) is first
    parser.parse_texts([[" ".join(f"word{i}" for i in range(21))]], name, "en")
    assert parser.load_pipeline.cache_info().currsize == 0
