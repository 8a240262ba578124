"""Converts English CoNLL-2007 and CoNLL-2008/2009 trees (MaltParser, Mate) to UD.

These schemes make function words heads, and one label such as `NMOD` covers many UD relations. This
module demotes auxiliaries, subordinators and conjunctions, and derives a ClearNLP label from each
word's label, part of speech and position. `clearnlp.convert_sentence` does the rest.
"""

import re

from app.nlp.conversion import clearnlp
from app.nlp.conversion.tree import NOMINAL, VERBAL, TreeWord, list_bottom_up

_ADVERBIAL_LABELS = frozenset(
    ("adv", "bnf", "clr", "dir", "dtv", "ext", "loc", "mnr", "prp", "put", "tmp", "vmod")
)
_MODIFIER_LABELS = frozenset(("amod", "appo", "hmod", "nmod"))
_RENAMED_LABELS = {
    "clf": "advcl",
    "coord": "conj",
    "hyph": "punct",
    "iobj": "dative",
    "name": "compound",
    "posthon": "appos",
    "prt": "prt",
    "title": "compound",
    "voc": "vocative",
}
LABELS = frozenset(
    {*_ADVERBIAL_LABELS, *_MODIFIER_LABELS, *_RENAMED_LABELS}
    | {"cc", "conj", "dep", "exp", "extr", "gap", "im", "lgs", "obj", "oprd", "p", "pmod", "prd"}
    | {"prn", "root", "sbar", "sbj", "sub", "suffix", "vc"}
)
# Labels that the structural rules assign and that `_get_label` preserves.
_FINAL_LABELS = frozenset(("aux", "auxpass", "case", "cc", "mark", "poss", "punct", "root"))

# The shared tasks' files often have no lemmas, so auxiliaries are recognised by form.
_AUXILIARY_LEMMAS = {
    form: lemma
    for lemma, forms in {
        "be": "am are be been being is was were 'm 're 's",
        "do": "did do does",
        "get": "get gets getting got gotten",
        "have": "had has have having 'd 've",
    }.items()
    for form in forms.split()
}
# Penn tags, and TreeTagger's variants for be, have and lexical verbs. Taggers confuse -ed forms.
_PAST_FORM_TAG = re.compile(r"V[BDHV][DN]")


def convert_sentence(sentence: list[TreeWord]) -> None:
    """Convert the CoNLL labels and heads of `sentence` to UD, in place."""
    for word in sentence:
        _normalize_word(word)
    for word in list_bottom_up(sentence):
        if word.children:
            _demote_function_word(word)
    for word in sentence:
        if word.upos == "PUNCT" and word.head and word.children:
            _detach_dependents(word)
    labels = [_get_label(word) for word in sentence]
    for word, label in zip(sentence, labels, strict=True):
        word.label = label
    for word in sentence:
        if word.children:
            _resolve_arguments(word)
    clearnlp.convert_sentence(sentence)


def _normalize_word(word: TreeWord) -> None:
    """Reduce a compound label such as `LOC-PRD` to one function, and lemmatise auxiliaries."""
    if "-" in word.label:
        functions = word.label.split("-")
        word.label = next(
            (function for function in ("gap", "oprd", "prd") if function in functions), functions[0]
        )
    if word.upos in VERBAL and word.tag != "MD":
        form = word.form.lower().replace("’", "'")
        if word.lemma.lower() == word.form.lower():
            word.lemma = _AUXILIARY_LEMMAS.get(form, word.lemma)
        word.upos = "AUX" if word.lemma == "be" else "VERB"
    head = word.head
    if not head:
        return
    if word.label == "sub" and head.upos in VERBAL and word.row < head.row:
        # Penn2Malt's label for subjects; in CoNLL-2008 it marks a subordinate clause.
        word.label = "sbj"
    elif word.label == "lgs" and head.form.lower() == "by":
        word.label = "pmod"
        if head.head:
            head.label = "lgs"
    elif word.label == "prd" and head.lemma == "be" and word.tag in ("VBN", "VVN"):
        word.label = "vc"
    elif word.tag == "POS" and not word.children and head.row < word.row:
        word.label = "case"
        if head.label == "nmod":
            head.label = "poss"


def _demote_function_word(word: TreeWord) -> None:
    """Make the content word the head of a verb chain, a clause, a possessive or a coordination."""
    if verb := word.find_child("vc"):
        _demote_auxiliary(word, verb)
    elif verb := word.find_child("im"):
        word.demote_below(verb, "aux")
    elif clause := word.find_child("sub", "sbar"):
        word.demote_below(clause, "advmod" if word.tag == "WRB" else "mark")
    elif word.upos == "CCONJ" and (
        conjuncts := word.find_children("conj") or word.find_children("coord")
    ):
        word.demote_below(conjuncts[0], "cc")
    elif word.tag == "POS" and (possessors := word.find_children("nmod")):
        word.demote_below(possessors[-1], "case")
        if possessors[-1].label == "nmod":
            possessors[-1].label = "poss"
    elif word.upos == "PUNCT" and not word.head:
        word.demote_below(
            next((child for child in word.children if child.upos != "PUNCT"), word.children[0]),
            "punct",
        )


def _demote_auxiliary(auxiliary: TreeWord, verb: TreeWord) -> None:
    is_passive = (
        auxiliary.lemma in ("be", "get")
        and _PAST_FORM_TAG.fullmatch(verb.tag)
        and not verb.find_child("aux", "auxpass")
        # In "she's made a decision", 's stands for "has" whatever its lemma.
        and not (auxiliary.form.lower() in ("'s", "’s") and verb.find_child("obj"))
    )
    if is_passive or auxiliary.tag == "MD" or auxiliary.lemma in ("be", "do", "have"):
        auxiliary.upos = "AUX"
        auxiliary.demote_below(verb, "auxpass" if is_passive else "aux")


def _detach_dependents(punctuation: TreeWord) -> None:
    """Move the dependents of `punctuation` to its head, with the label `dep`.

    MaltParser attaches unparsed fragments to the final punctuation, with arbitrary labels.
    """
    head = punctuation.head
    while head and head.head and head.upos == "PUNCT":
        head = head.head
    for child in list(punctuation.children):
        child.attach_to(head, "dep")


def _is_finite(verb: TreeWord) -> bool:
    return any(
        clearnlp.has_finite_tag(candidate)
        for candidate in (verb, *verb.find_children("aux", "auxpass"))
    )


def _is_preposition(word: TreeWord) -> bool:
    return bool(word.find_child("pmod")) or (word.upos == "ADP" and word.tag != "RP")


def _get_label(word: TreeWord) -> str:
    """Return the ClearNLP label of `word`, derived from the source labels."""
    head, label = word.head, word.label
    if not head or label in _FINAL_LABELS:
        return "preconj" if label == "cc" and word.upos in ("DET", "ADV") else label
    if word.upos == "PUNCT":
        return "punct"
    if word.upos == "CCONJ":
        return "cc"
    if label in _RENAMED_LABELS:
        return _RENAMED_LABELS[label]
    if label in ("conj", "advmod"):
        return label
    if label == "lgs":
        return "agent"
    if label == "sbj":
        return "expl" if word.tag == "EX" else "csubj" if word.upos in VERBAL else "nsubj"
    if label in ("exp", "extr"):
        return "csubj" if word.upos in VERBAL else "dep"
    if label == "prn":
        return "appos" if word.upos in NOMINAL and head.upos in NOMINAL else "parataxis"
    if not word.children and (function := _get_function_word_label(word, head)):
        return function
    if label == "pmod":
        return _get_preposition_dependent_label(word, head)
    if label in ("obj", "oprd", "prd", "vc"):
        return _get_complement_label(word)
    if label in _MODIFIER_LABELS or label in _ADVERBIAL_LABELS:
        if word.tag in ("PRP$", "PP$", "PPZ", "WP$"):
            return "poss"
        if head.upos in (*NOMINAL, "DET", "SYM") and not head.find_child("sbj"):
            return _get_noun_modifier_label(word, head)
        return _get_adjunct_label(word, head)
    return "compound" if word.upos == head.upos == "NUM" else "dep"


def _get_function_word_label(word: TreeWord, head: TreeWord) -> str | None:
    """Return the label of a marker, a particle or part of a complex preposition, or None."""
    if word.label in ("vmod", "dep") and word.row < head.row and head.upos in VERBAL:
        if word.tag == "TO":
            return "aux"
        if word.upos in ("ADP", "SCONJ"):
            return "mark"
    if word.tag == "RP" and head.upos == "VERB" and word.label in _ADVERBIAL_LABELS:
        return "prt"
    if _is_preposition(head) and len(head.children) > 1:
        is_preposition = word.tag in ("IN", "TO")
        # "because of", "such as": `clearnlp` makes both pairs fixed expressions.
        if is_preposition and word.row == head.row + 1:
            return "pcomp"
        if word.row == head.row - 1 and (is_preposition or word.upos == "ADJ"):
            return "amod"
    return "intj" if word.upos == "INTJ" else None


def _get_preposition_dependent_label(word: TreeWord, preposition: TreeWord) -> str:
    """Return the ClearNLP label of a `PMOD` dependent of `preposition`.

    `PMOD` marks both the complement and its modifiers, as in *just before noon*.
    """
    dependents = preposition.find_children("pmod")
    following = [candidate for candidate in dependents if candidate.row > preposition.row]
    if word is not next(
        (candidate for candidate in following if candidate.upos != "ADV"), dependents[-1]
    ):
        return "advmod" if word.upos == "ADV" else "prep" if _is_preposition(word) else "dep"
    if word.find_child("pmod"):
        return "prep"
    return "pcomp" if word.upos in VERBAL or word.find_child("sbj") else "pobj"


def _get_complement_label(word: TreeWord) -> str:
    if word.find_child("sbj"):
        return "ccomp"
    if _is_preposition(word):
        return "prep"
    if word.upos in VERBAL:
        return "ccomp" if _is_finite(word) else "xcomp"
    if word.upos == "ADV" and not word.find_child("nmod"):
        return "advmod"
    if word.label == "obj":
        return "oprd" if word.upos == "ADJ" and not word.find_child("nmod", "poss") else "dobj"
    return "oprd" if word.label == "oprd" else "acomp" if word.upos == "ADJ" else "attr"


def _get_noun_modifier_label(word: TreeWord, noun: TreeWord) -> str:
    precedes = word.row < noun.row
    if _is_preposition(word):
        return "prep"
    if word.upos in VERBAL:
        if precedes:
            return "dep" if word.find_child("sbj") else "amod"
        is_complement = any(
            child.label in ("vmod", "mark") and child.tag[:2] == "IN" for child in word.children
        )
        return "relcl" if _is_finite(word) and not is_complement else "acl"
    if word.upos == "DET" or word.tag == "WP":
        return "predet" if word.tag == "PDT" else "det"
    if word.upos == "ADJ":
        return "amod"
    if word.upos == "ADV":
        return "advmod"
    if word.upos == "NUM" and word.label != "appo":
        return "nummod"
    if word.label in _ADVERBIAL_LABELS:
        return "npadvmod"
    return "compound" if precedes else "appos"


def _get_adjunct_label(word: TreeWord, head: TreeWord) -> str:
    if _is_preposition(word):
        return "prep"
    if word.upos in VERBAL:
        if word.label == "amod" and head.upos == "ADJ":
            return "ccomp" if _is_finite(word) else "xcomp"
        return "advcl"
    if word.upos == "ADJ":
        return "advcl" if head.upos in VERBAL else "advmod"
    if word.upos == "DET":
        return "det"
    return "advmod" if word.upos in ("ADV", "ADP", "PART") else "npadvmod"


def _resolve_arguments(head: TreeWord) -> None:
    """Apply the distinctions that depend on the other dependents of `head`."""
    if (clause := head.find_child("csubj")) and (subject := head.find_child("nsubj")):
        if subject.form.lower() == "it":
            subject.label = "expl"
        else:
            clause.label = "dep"
    if head.find_child("auxpass"):
        for subject in head.find_children("nsubj", "csubj"):
            subject.label += "pass"
    # CoNLL-2008 labels both objects of a ditransitive verb OBJ.
    objects = [candidate for candidate in head.find_children("dobj") if candidate.row > head.row]
    if len(objects) == 2 and not head.find_child("dative"):
        objects[0].label = "dative"
    # Penn's TO and IN each cover two parts of speech.
    if head.tag == "TO" and head.find_child("pobj", "pcomp", "prep"):
        head.upos = "ADP"
    for marker in head.find_children("mark"):
        if marker.upos == "ADP":
            marker.upos = "SCONJ"
