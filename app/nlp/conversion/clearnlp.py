"""Converts ClearNLP trees, as spaCy's English pipelines produce them, to UD."""

import re

from app.nlp.conversion.english import correct_annotation, join_prefixes, relabel_object
from app.nlp.conversion.tree import (
    NOMINAL,
    VERBAL,
    TreeWord,
    correct_symbol_upos,
    flatten_coordination,
    list_bottom_up,
)

RENAMED_LABELS = {
    "acomp": "xcomp",
    "agent": "obl:agent",
    "attr": "xcomp",
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dative": "iobj",
    "dobj": "obj",
    "intj": "discourse",
    "meta": "dep",
    "neg": "advmod",
    "npadvmod": "obl:unmarked",
    "nsubjpass": "nsubj:pass",
    "oprd": "xcomp",
    "pcomp": "fixed",
    "pobj": "obl",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
    "predet": "det:predet",
    "prep": "obl",
    "prt": "compound:prt",
    "quantmod": "advmod",
    "relcl": "acl:relcl",
    # Stanford's basic dependencies, which MaltParser's pretrained models emit, have this shape too.
    "complm": "mark",
    "infmod": "acl",
    "mwe": "fixed",
    "nn": "compound",
    "num": "nummod",
    "number": "compound",
    "partmod": "acl",
    "possessive": "case",
    "purpcl": "advcl",
    "rcmod": "acl:relcl",
    "tmod": "obl:unmarked",
}
UNCHANGED_LABELS = set(
    """
    acl advcl advmod amod appos aux case cc ccomp compound conj csubj det discourse expl iobj mark
    nmod nsubj nummod parataxis punct root vocative xcomp
    """.split()
)
# Labels that the rules below assign.
ASSIGNED_LABELS = {"cop", "fixed", "goeswith", "nsubj:outer", "obj", "obl"}
# Penn tags, and TreeTagger's variants for be, have and lexical verbs.
_FINITE_TAG = re.compile(r"MD|V[BDHV][DPZ]")


def has_finite_tag(word: TreeWord) -> bool:
    return bool(_FINITE_TAG.fullmatch(word.tag))


def convert_sentence(sentence: list[TreeWord]) -> None:
    """Convert the ClearNLP labels and heads of `sentence` to UD, in place."""
    for word in sentence:
        correct_annotation(word)
        correct_symbol_upos(word)
    join_prefixes(sentence)
    for word in list_bottom_up(sentence):
        if word.children:
            _demote_preposition(word)
    for word in sentence:
        if word.label == "prep":
            _label_prepositional_phrase(word)
        elif word.label == "ccomp":
            _raise_object(word)
    for word in sentence:
        if word.label in ("dobj", "obj"):
            relabel_object(word)
    copulas = [word for word in sentence if word.lemma == "be"]
    for word in list_bottom_up(sentence) if len(copulas) > 1 else copulas:
        if word.lemma == "be":
            _demote_copula(word)
    for word in sentence:
        if word.label == "cc":
            _move_conjunction(word)
    flatten_coordination(sentence)
    for word in sentence:
        if word.label == "aux" and word.tag == "TO":
            word.label = "mark"
        elif word.label not in UNCHANGED_LABELS and word.label not in ASSIGNED_LABELS:
            word.label = RENAMED_LABELS.get(word.label, "dep")


def _demote_preposition(word: TreeWord) -> None:
    """Make the complement of the preposition `word` the head of its phrase, if it has one."""
    complement = word.find_child("pobj")
    if not complement:
        # "out of time", "depends on whether it rains"
        inner_phrase = word.find_child("pcomp", "prep") if word.label in ("prep", "agent") else None
        if not inner_phrase or (
            inner_phrase.label == "prep" and not inner_phrase.find_child("case")
        ):
            return
        complement = inner_phrase
    # "from Rome to Paris": both phrases belong to the governor.
    for phrase in word.find_children("prep"):
        if phrase is not complement and word.head:
            phrase.attach_to(word.head)
    is_clausal = complement.label == "pcomp" and not complement.find_child("case")
    if is_clausal and complement.upos == "ADP":
        return
    preceding_modifiers = [
        child for child in word.find_children("amod") if child.row == word.row - 1
    ]  # "such as", "due to"
    word.demote_below(complement, "mark" if is_clausal else "case")
    for modifier in preceding_modifiers:
        modifier.label = word.label
        word.attach_to(modifier, "fixed")
    for part in complement.find_children("pcomp"):
        if part.row == word.row + 1 and not part.children:
            part.attach_to(word, "fixed")
    if is_clausal and complement.label in ("prep", "agent"):
        complement.label = "acl" if complement.head and complement.head.upos in NOMINAL else "advcl"
    elif complement.label in ("dobj", "dative", "advmod", "prt", "npadvmod"):
        complement.label = "prep"


def _label_prepositional_phrase(word: TreeWord) -> None:
    if word.head and word.head.upos in (*NOMINAL, "DET", "SYM"):
        word.label = "nmod"


def _raise_object(word: TreeWord) -> None:
    """Make the subject of the non-finite clause `word` the object of the governing verb.

    In *want the law to pass* and *make the law clear*, UD has *law* as the object.
    """
    subject = word.find_child("nsubj")
    if not subject or not word.head or subject.row < word.head.row or word.find_child("mark"):
        return
    verbs = [word, *word.find_children("aux", "auxpass")]
    is_finite = any(map(has_finite_tag, verbs))
    if word.tag and not is_finite and not word.head.find_child("dobj"):
        subject.attach_to(word.head, "obj")
        word.label = "xcomp"


def _demote_copula(copula: TreeWord) -> None:
    """Make the predicate the head of `copula`, unless that is an auxiliary or existential *be*."""
    if copula.label in ("aux", "auxpass"):
        return
    if (expletive := copula.find_child("expl")) and expletive.form.lower() != "it":
        copula.upos = "VERB"
        if subject := copula.find_child("attr"):
            subject.label = "nsubj"
        return
    copula.upos = "AUX"
    predicates = copula.find_children("acomp", "attr")[::-1] or [
        child
        for labels in (("ccomp", "xcomp"), ("prep",), ("advmod",))
        for child in copula.find_children(*labels)
        if child.row > copula.row
    ]
    if predicates:
        if predicates[0].upos in VERBAL or predicates[0].find_child("cop"):
            for subject in copula.find_children("nsubj"):
                subject.label = "nsubj:outer"
        copula.demote_below(predicates[0], "cop")


def _move_conjunction(word: TreeWord) -> None:
    """Attach the conjunction `word` to the following conjunct."""
    if word.head:
        following = [child for child in word.head.find_children("conj") if child.row > word.row]
        if following:
            word.attach_to(following[0])
