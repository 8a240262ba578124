"""Accelerated equivalents of spaCy's components, each filling the same columns of a batch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from spacy.attrs import IDS
from spacy.lang.en.lemmatizer import EnglishLemmatizer
from spacy.language import Language
from spacy.pipeline._parser_internals.nonproj import DELIMITER, deprojectivize
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.types import Ints2d

from app.nlp.inference import encoder, transitions
from app.nlp.inference.affine import (
    AffineLayer,
    Floats,
    UnsupportedPipelineError,
    pack_layer,
    predict_classes,
)
from app.nlp.inference.batch import LEXICAL_ATTRIBUTES, Column, PassageBatch, RowMemoizer
from app.nlp.inference.ruler import build_attribute_ruler_step

BatchStep = Callable[[PassageBatch], None]
Annotator = Callable[[Sequence[Doc]], Column]

_TOKENIZER_CACHE_SIZE = 200_000


def build_fast_annotator(nlp: Language, attributes: Sequence[str]) -> Annotator:
    """Return a function from new, non-empty documents to their joined `to_array(attributes)`.

    Raises `UnsupportedPipelineError` unless `nlp` has the architecture of the standard English or
    German pipelines.
    """
    factories = [nlp.get_pipe_meta(name).factory for name in nlp.pipe_names]
    if factories != _FACTORIES.get(nlp.lang or "") or type(nlp.tokenizer) is not Tokenizer:
        raise UnsupportedPipelineError(factories)
    configs = nlp.config.interpolate()["components"]
    for name, factory in zip(nlp.pipe_names, factories, strict=True):
        _require_settings(configs[name], _COMPONENTS[factory][1])
    steps = [
        _COMPONENTS[factory][0](component)
        for factory, (_, component) in zip(factories, nlp.pipeline, strict=True)
    ]
    _tune_tokenizer(nlp)

    def annotate_docs(docs: Sequence[Doc]) -> Column:
        batch = PassageBatch(docs)
        for step in steps:
            step(batch)
        return np.column_stack([batch.columns[name] for name in attributes])

    return annotate_docs


def _require_settings(config: Any, settings: Any) -> None:
    if isinstance(settings, dict):
        for key, setting in settings.items():
            _require_settings(config.get(key, {}), setting)
    elif config != settings:
        raise UnsupportedPipelineError(config)


def _tune_tokenizer(nlp: Any) -> None:
    """Enlarge the tokenizer's cache, and compute only the lexical attributes that are used."""
    nlp.tokenizer.max_cache_size = _TOKENIZER_CACHE_SIZE
    needed = {IDS[name] for name in (*LEXICAL_ATTRIBUTES, *_FEATURES)}
    getters = nlp.vocab.lex_attr_getters
    nlp.vocab.lex_attr_getters = {key: getters[key] for key in getters if key in needed}


def _hash_strings(vocab: Vocab, strings: Iterable[str]) -> Column:
    return np.array([vocab.strings.add(string) for string in strings], np.uint64)


def _build_type_doc(vocab: Vocab, orth: Column, **columns: Column) -> Doc:
    """Return unrelated words as one document, for components that ignore context."""
    doc = Doc(vocab, words=[vocab.strings[key] for key in orth.tolist()])
    return doc.from_array([*columns], cast(Ints2d, np.column_stack([*columns.values()])))


def _pack_model(model: Any) -> AffineLayer:
    return pack_layer(model.get_param("W"), model.get_param("b"))


def _build_tok2vec_step(component: Any) -> BatchStep:
    def embed_types(orth: Column, norm: Column, space: Column) -> Floats:
        doc = _build_type_doc(component.vocab, orth, NORM=norm, SPACY=space)
        return np.asarray(component.model.get_ref("embed").predict([doc])[0])

    embedding, encode = (
        RowMemoizer(embed_types),
        encoder.WindowEncoder(component.model.get_ref("encode")),
    )

    def encode_batch(batch: PassageBatch) -> None:
        embedded = embedding(*(batch.columns[name] for name in ("ORTH", "NORM", "SPACY")))
        batch.encoded = encode(embedded, batch.passage_ids)

    return encode_batch


def _build_classifier_step(component: Any, **values: Column) -> BatchStep:
    """Return a step that predicts a label per token. `values` maps labels to column values."""
    layer = _pack_model(component.model.get_ref("softmax"))

    def classify_batch(batch: PassageBatch) -> None:
        labels = predict_classes(layer, batch.encoded)
        batch.columns.update({name: column[labels] for name, column in values.items()})

    return classify_batch


def _build_tagger_step(component: Any) -> BatchStep:
    return _build_classifier_step(component, TAG=_hash_strings(component.vocab, component.labels))


def _build_morphologizer_step(component: Any) -> BatchStep:
    features = [
        component.vocab.morphology.add(component.cfg["labels_morph"][label])
        for label in component.labels
    ]
    classes = [component.cfg["labels_pos"].get(label, 0) for label in component.labels]
    return _build_classifier_step(
        component, MORPH=np.array(features, np.uint64), POS=np.array(classes, np.uint64)
    )


def _build_parser_step(component: Any) -> BatchStep:
    if component.model.attrs["unseen_classes"]:
        raise UnsupportedPipelineError("actions that were never trained")
    names = [
        component.moves.get_class_name(i).partition("-") for i in range(component.moves.n_moves)
    ]
    labels = [*(label for _, _, label in names), "ROOT"]
    keys, is_lifted = (
        _hash_strings(component.vocab, labels),
        np.array([DELIMITER in label for label in labels]),
    )
    lower = component.model.get_ref("lower")
    # Grouped by maxout unit, as in the encoder.
    padding = lower.get_param("pad")[0].swapaxes(1, 2).ravel()
    network = transitions.ParserNetwork(
        projection=_pack_model(component.model.get_ref("tok2vec").layers[-1]),
        lower=pack_layer(lower.get_param("W").swapaxes(1, 2), np.zeros_like(padding)),
        padding=padding,
        bias=lower.get_param("b").T.ravel(),
        upper=_pack_model(component.model.get_ref("upper")),
        moves=np.array([transitions.MOVES.index(move) for move, _, _ in names]),
    )

    def parse_batch(batch: PassageBatch) -> None:
        heads, actions = transitions.predict_heads(network, batch.encoded, batch.passage_boundaries)
        arcs = np.column_stack([heads.view(np.uint64), keys[actions]])
        # spaCy finds the sentences, and lowers the arcs that were lifted to be projective.
        for doc, start, end in zip(
            batch.docs, batch.passage_boundaries, batch.passage_boundaries[1:], strict=False
        ):
            doc.from_array(["HEAD", "DEP"], cast(Ints2d, arcs[start:end]))
        for passage in np.unique(batch.passage_ids[is_lifted[actions]]):
            deprojectivize(batch.docs[passage])
        batch.read_columns(["HEAD", "DEP", "SENT_START"])

    return parse_batch


def _build_rule_lemmatizer_step(component: Any) -> BatchStep:
    if type(component) is not EnglishLemmatizer:
        raise UnsupportedPipelineError(component)
    index = component.lookups.get_table("lemma_index")
    for word_class, lemmas in list(index.items()):
        index[word_class] = set(lemmas)

    def lemmatize_types(orth: Column, pos: Column, morph: Column) -> Column:
        doc = _build_type_doc(component.vocab, orth, POS=pos, MORPH=morph)
        lemmas = _hash_strings(component.vocab, (component.lemmatize(token)[0] for token in doc))
        component.cache.clear()
        return lemmas

    memo = RowMemoizer(lemmatize_types)

    def lemmatize_batch(batch: PassageBatch) -> None:
        columns = batch.columns
        lemmas = memo(columns["ORTH"], columns["POS"], columns["MORPH"])
        columns["LEMMA"] = np.where(columns["LEMMA"], columns["LEMMA"], lemmas)

    return lemmatize_batch


def _build_edit_tree_step(component: Any) -> BatchStep:
    def apply_edit_trees(orth: Column, trees: Column) -> Column:
        words = [component.vocab.strings[key] for key in orth.tolist()]
        edited = zip(
            words, map(component.trees.apply, trees.tolist(), words, strict=False), strict=True
        )
        return _hash_strings(
            component.vocab, (word if lemma is None else lemma for word, lemma in edited)
        )

    choose_trees, memo = (
        _build_classifier_step(component, tree=np.array(component.labels, np.uint64)),
        RowMemoizer(apply_edit_trees),
    )

    def lemmatize_batch(batch: PassageBatch) -> None:
        choose_trees(batch)
        batch.columns["LEMMA"] = memo(batch.columns["ORTH"], batch.columns.pop("tree"))

    return lemmatize_batch


_FACTORIES = {
    "en": ["tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer"],
    "de": [
        "tok2vec",
        "tagger",
        "morphologizer",
        "parser",
        "trainable_lemmatizer",
        "attribute_ruler",
    ],
}
_FEATURES = ["NORM", "PREFIX", "SUFFIX", "SHAPE", "SPACY", "IS_SPACE"]
_ARCHITECTURE_KEY = "@architectures"
_TOK2VEC = {
    _ARCHITECTURE_KEY: "spacy.Tok2Vec.v2",
    "embed": {_ARCHITECTURE_KEY: "spacy.MultiHashEmbed.v2", "attrs": _FEATURES},
    "encode": {
        _ARCHITECTURE_KEY: "spacy.MaxoutWindowEncoder.v2",
        "width": encoder.WIDTH,
        "window_size": 1,
        "maxout_pieces": encoder.MAXOUT_UNITS,
    },
}
_LISTENER = {_ARCHITECTURE_KEY: "spacy.Tok2VecListener.v1"}
_TAGGER = {_ARCHITECTURE_KEY: "spacy.Tagger.v2", "normalize": False, "tok2vec": _LISTENER}
_PARSER = {
    _ARCHITECTURE_KEY: "spacy.TransitionBasedParser.v2",
    "state_type": "parser",
    "extra_state_tokens": False,
    "hidden_width": transitions.HIDDEN,
    "maxout_pieces": transitions.MAXOUT_UNITS,
    "use_upper": True,
    "tok2vec": _LISTENER,
}
# For each spaCy factory, the step builder and the settings that it requires.
_COMPONENTS: dict[str, tuple[Callable[[Any], BatchStep], dict[str, Any]]] = {
    "tok2vec": (_build_tok2vec_step, {"model": _TOK2VEC}),
    "tagger": (_build_tagger_step, {"model": _TAGGER}),
    "morphologizer": (_build_morphologizer_step, {"model": _TAGGER, "extend": False}),
    "parser": (_build_parser_step, {"model": _PARSER, "learn_tokens": False}),
    "attribute_ruler": (build_attribute_ruler_step, {}),
    "lemmatizer": (_build_rule_lemmatizer_step, {"mode": "rule", "overwrite": False}),
    "trainable_lemmatizer": (
        _build_edit_tree_step,
        {"model": _TAGGER, "backoff": "orth", "top_k": 1},
    ),
}
