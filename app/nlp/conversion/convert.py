"""Converts a parser's dependency labels and tree structure to Universal Dependencies v2."""

from collections.abc import Callable, Collection
from itertools import islice, pairwise

import polars as pl

from app.nlp.conversion import clearnlp, malt, tiger
from app.nlp.conversion.tree import TreeWord, build_tree
from app.nlp.tokens import SCHEMA
from app.runtime.errors import validate_choice

Conversion = Callable[[list[TreeWord]], None]

# The rules scan a word's dependents, so a very long sentence is converted in chunks.
_MAX_CHUNK_TOKENS = 500
_UD_V1 = {
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dobj": "obj",
    "mwe": "fixed",
    "name": "flat",
    "neg": "advmod",
    "nmod:agent": "obl:agent",
    "nsubjpass": "nsubj:pass",
}
# Labels of MaltParser's schemes that also occur, in lower case, in the others.
_SHARED_WITH_MALT = set("amod cc conj dep iobj name nmod obj oprd prt root".split())


def _upgrade_ud_v1(sentence: list[TreeWord]) -> None:
    for word in sentence:
        word.label = _UD_V1.get(word.label, word.label)
        if word.label == "nmod" and word.head and word.head.upos == "VERB":
            word.label = "obl"


SCHEMES: dict[str, Conversion] = {
    "clearnlp": clearnlp.convert_sentence,
    "malt": malt.convert_sentence,
    "tiger": tiger.convert_sentence,
    "ud": _upgrade_ud_v1,
}


def detect_scheme(labels: Collection[str]) -> str:
    """Return the key in `SCHEMES` whose distinctive labels occur in `labels`, by default "ud"."""
    lowercase_labels = {label.lower() for label in labels}
    functions = {label.partition("-")[0] for label in lowercase_labels} - {"", "_"}
    # Other languages' CoNLL treebanks share a few of these labels, so most must be known.
    malt_functions = functions & malt.LABELS
    has_distinctive_label = malt_functions - _SHARED_WITH_MALT or not {"NMOD", "OBJ"}.isdisjoint(
        labels
    )
    if has_distinctive_label and len(malt_functions) >= 0.8 * len(functions):
        return "malt"
    # Prague treebanks also have `Sb`.
    if lowercase_labels & {"nk", "sb", "oa", "mo"} and not lowercase_labels & {
        "atr",
        "auxk",
        "auxp",
        "pred",
    }:
        return "tiger"
    if lowercase_labels & set("pobj prep attr acomp prt poss relcl dative npadvmod".split()):
        return "clearnlp"
    return "ud"


def is_supported_scheme(labels: Collection[str]) -> bool:
    """Whether `labels` are UD's, or those of a scheme that `to_ud` converts."""
    universal_labels = {"advmod", "amod", "case", "nsubj", "obl"}
    return detect_scheme(labels) != "ud" or any(
        label.lower() in universal_labels for label in labels
    )


def to_ud(tokens: pl.DataFrame, scheme: str) -> pl.DataFrame:
    """Return `tokens` with UD labels and heads, converted from `scheme`: one tree per sentence.

    Systematic errors of the pipelines in lemmas and parts of speech are corrected too.
    """
    convert = SCHEMES[validate_choice("dependency scheme", scheme, SCHEMES)]
    columns = (tokens[name].to_list() for name in ("word", "lemma", "upos", "tag", "deprel"))
    words = map(TreeWord, range(len(tokens)), *columns, strict=False)
    offsets = tokens["head"].to_list()
    sentence_boundaries = sorted({0, *tokens["sentence_start"].arg_true(), len(tokens)})
    converted: dict[str, list[str | int]] = {"lemma": [], "upos": [], "deprel": [], "head": []}
    for start, end in pairwise(sentence_boundaries):
        sentence = list(islice(words, end - start))
        if any(word.label for word in sentence):
            _convert_sentence(sentence, offsets[start:end], convert)
        for word in sentence:
            converted["lemma"].append(word.lemma)
            converted["upos"].append(word.upos)
            converted["deprel"].append(word.label)
            converted["head"].append(word.head.row - word.row if word.head else 0)
            # With no cycle left, the words are freed without the garbage collector.
            word.head = None
    return tokens.with_columns(pl.DataFrame(converted, {name: SCHEMA[name] for name in converted}))


def _convert_sentence(sentence: list[TreeWord], offsets: list[int], convert: Conversion) -> None:
    for word in sentence:
        word.label = word.label.lower()
        if word.label in ("", "root"):
            word.label = "dep"
    for start in range(0, len(sentence), _MAX_CHUNK_TOKENS):
        chunk = sentence[start : start + _MAX_CHUNK_TOKENS]
        build_tree(chunk, offsets[start : start + _MAX_CHUNK_TOKENS])
        convert(chunk)
    root, *other_roots = (word for word in sentence if not word.head)
    for other_root in other_roots:
        other_root.attach_to(root, "dep")
