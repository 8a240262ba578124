"""Converts TIGER trees, as spaCy's German pipelines produce them, to UD."""

from app.nlp.conversion.german import correct_annotation, has_sein_perfect
from app.nlp.conversion.tree import (
    NOMINAL,
    VERBAL,
    TreeWord,
    correct_symbol_upos,
    flatten_coordination,
    list_bottom_up,
)

RENAMED_LABELS = {
    "ac": "case",
    "adc": "flat",
    "ag": "nmod:poss",
    "ams": "obl",
    "app": "appos",
    "avc": "fixed",
    "cd": "cc",
    "cj": "conj",
    "cp": "mark",
    "da": "iobj",
    "dm": "discourse",
    "ep": "expl",
    "ju": "cc",
    "ng": "advmod",
    "nmc": "compound",
    "oa": "obj",
    "oa2": "obj",
    "og": "obl:arg",
    "par": "parataxis",
    "pd": "xcomp",
    "ph": "expl",
    "pm": "mark",
    "pnc": "compound",
    "punct": "punct",
    "rc": "acl:relcl",
    "root": "root",
    "rs": "ccomp",
    "sbp": "obl:agent",
    "svp": "compound:prt",
    "uc": "flat",
    "vo": "vocative",
    # Assigned by the rules below, and no TIGER labels.
    "aux": "aux",
    "aux:pass": "aux:pass",
    "case": "case",
    "cop": "cop",
    "nummod": "nummod",
}
ADJUNCT_LABELS = ("mo", "mnr", "op", "cvc", "pg", "cc")
# Prepositional objects, and the phrases of support verbs.
OBLIQUE_LABELS = {"op": "obl:arg", "cvc": "obl:lvc"}
NUMBER_NOUNS = ("Million", "Millionen", "Milliarde", "Milliarden", "Billion", "Billionen")


def convert_sentence(sentence: list[TreeWord]) -> None:
    """Convert the TIGER labels and heads of `sentence` to UD, in place."""
    for word in sentence:
        correct_annotation(word)
        correct_symbol_upos(word)
    for word in list_bottom_up(sentence):
        if word.label == "cd" and (conjunct := word.find_child("cj")):
            word.demote_below(conjunct, "cd")
            conjunct.label = "cj"
        elif word.upos == "ADP":
            _demote_preposition(word)
        elif word.form in NUMBER_NOUNS:
            _demote_number(word)
    for word in list_bottom_up(sentence):
        if word.upos == "AUX":
            _demote_auxiliary(word)
    for word, label in [(word, _get_ud_label(word)) for word in sentence]:
        word.label = label
    flatten_coordination(sentence)


def _demote_preposition(word: TreeWord) -> None:
    if kernel := word.find_children("nk"):
        nouns = [child for child in kernel if child.upos in ("NOUN", "PROPN")]
        word.demote_below(nouns[0] if nouns else kernel[-1], "case")


def _demote_number(word: TreeWord) -> None:
    """Make the quantified noun the head, as *Euro* in *drei Millionen Euro*."""
    quantified_nouns = [
        child
        for child in word.find_children("nk")
        if child.row > word.row and child.upos in ("NOUN", "PROPN")
    ]
    if quantified_nouns:
        word.demote_below(quantified_nouns[0], "nummod")


def _demote_auxiliary(word: TreeWord) -> None:
    verbs = [
        child
        for child in word.find_children("oc", "pd")
        if (child.upos in VERBAL or child.find_child("cop"))
        and not _is_finite(child)
        and not child.find_child("cp")
    ]
    predicate = word.find_child("pd")
    if word.lemma == "sein" and predicate and predicate not in verbs:
        word.demote_below(predicate, "cop")
    elif verbs and not (word.lemma == "haben" and _has_zu(verbs[0]) and word.find_child("oa")):
        word.demote_below(verbs[0], "aux:pass" if _is_passive(word, verbs[0]) else "aux")
    elif word.lemma == "sein":
        phrases = [
            child for child in word.find_children(*ADJUNCT_LABELS) if child.find_child("case")
        ]
        if phrases:
            word.demote_below(phrases[-1], "cop")
    elif word.lemma in ("haben", "werden"):
        word.upos = "VERB"


def _is_passive(auxiliary: TreeWord, verb: TreeWord) -> bool:
    """Return true for *wird getroffen*, *ist getroffen*, *ist zu treffen*; not *ist gekommen*."""
    if verb.find_child("aux", "aux:pass", "cop"):
        return False
    if auxiliary.lemma == "werden":
        return verb.tag == "VVPP"
    if auxiliary.lemma != "sein" or has_sein_perfect(verb):
        return False
    # The parser often confuses a state (pd) with a perfect (oc), so both signs must agree.
    return _has_zu(verb) or (verb.tag == "VVPP" and verb.label == "pd")


def _is_finite(word: TreeWord) -> bool:
    verbs = [word, *word.find_children("aux", "aux:pass", "cop")]
    return any(verb.tag.endswith("FIN") for verb in verbs) and bool(word.find_child("sb", "ep"))


def _has_zu(verb: TreeWord) -> bool:
    return verb.tag == "VVIZU" or bool(verb.find_child("pm"))


def _get_ud_label(word: TreeWord) -> str:
    label, head = word.label, word.head
    if not head:
        return "root"
    is_clause = word.upos in VERBAL or bool(word.find_child("cop"))
    is_prepositional = not is_clause and bool(word.find_child("case"))
    in_noun_phrase = head.upos in NOMINAL and (label != "mo" or not head.find_child("cop"))
    if label == "sb":
        return ("csubj" if is_clause else "nsubj") + (
            ":pass" if head.find_child("aux:pass") else ""
        )
    if label in (*ADJUNCT_LABELS, "re") or (
        is_prepositional and label in ("oa", "oc", "da", "svp", "nk")
    ):
        if is_clause:
            return "acl" if in_noun_phrase else "advcl"
        if is_prepositional or word.upos in NOMINAL:
            return "nmod" if in_noun_phrase else OBLIQUE_LABELS.get(label, "obl")
        return "advmod"
    if label == "oc":
        return "acl" if in_noun_phrase else "ccomp" if _is_finite(word) else "xcomp"
    if label == "cm":
        return "mark" if head.upos in VERBAL or head.find_child("case") else "case"
    if label == "nk":
        labels_by_upos = {
            "DET": "det",
            "PRON": "det",
            "ADJ": "amod",
            "NUM": "nummod",
            "ADV": "advmod",
        }
        return labels_by_upos.get(word.upos, "appos")
    return RENAMED_LABELS.get(label, "dep")
