"""Corrects systematic errors of spaCy's English pipelines."""

import re

from app.nlp.conversion.tree import TreeWord

_CLITICS = {"'m": "be", "'re": "be", "'ve": "have", "'ll": "will", "n't": "not"}
# The tokenizer splits these at the hyphen, and the tagger then tags them as adjectives.
_PREFIXES = ("anti", "co", "inter", "multi", "neo", "non", "pan", "pre", "pro", "re", "semi")
# Penn tags every word of a name or title as a noun, "National Park" too; UD keeps the adjective.
_ADJECTIVE_ENDING = re.compile(
    r"[a-z]{2,}(ional|ical|[cdlnrt]ial|[nstx]ual|[dtu]e?ral|[eo]ntal|[oe]r[mn]al|[ts]ive|ous|ful"
    r"|(?<!repub)(?<!cli)(?<!traf)[dfghlmnprt]ic|[nmu]ese|[dklnt]ish|[ce]an|[bdlnrst]ian|ern"
    r"|[a-z][ai]ble|less|[cu]lar|[io]nary|[ai]tary|latory|[ao]ral|stani)|un[a-z]{3,}ed|\d+th"
)
_ADJECTIVES = frozenset(
    """
    advanced afghan amazing ancient annual arab armed asian awesome bad basic best better big black
    blue bright broad central cheap chief civic civil clean clear coastal cold common corporate
    criminal czech daily dark dead dear deep dental different digital direct divine dutch early easy
    eighth excellent extra fair false fast female fifth final fine first fiscal foreign former
    fourth free french fresh friendly full fun general german global golden good grand great greater
    greek green happy hard heavy hidden high higher hindu holy hot human important independent inner
    intermediate iraqi irish israeli joint junior large last late latin legal little local long low
    lower lunar main major mental middle military minor monthly moral moslem municipal muslim mutual
    naval new next nice ninth nuclear old open original orthodox other outer outstanding perfect
    permanent personal polar poor postal primary prime private pure quick rapid real red roman royal
    rural sacred safe saudi second secret secure senior seventh shiite short silent simple sixth
    small smart soft solar soviet strong sunni supreme sweet swiss tenth thai third top total tribal
    true ugly united universal upper urban warm weekly welsh white wide wild yellow young
    """.split()
)
# Verbs whose object is an addressee: "tell the court that", "allow tourists to".
_ADDRESSEE_VERBS = frozenset(
    """
    advise allow ask assure command convince inform instruct notify permit persuade promise remind
    teach tell urge warn
    """.split()
)
_INTRANSITIVE_VERBS = ("arrive", "come", "go", "happen", "occur", "sit", "stay")


def relabel_object(word: TreeWord) -> None:
    """Relabel the direct object `word` if it is an addressee or an adverbial.

    The pipelines label any single noun after a verb as its object, whatever its function.
    """
    verb = word.head
    if not verb or verb.find_child("dative", "iobj"):
        return
    if verb.lemma in _ADDRESSEE_VERBS and (
        verb.find_child("ccomp", "xcomp") or word.upos == "PROPN"
    ):
        word.label = "dative"
    elif word.form == "home" and not word.children:
        word.upos, word.label = "ADV", "advmod"
    elif verb.lemma in _INTRANSITIVE_VERBS and not verb.find_child("prt", "compound:prt"):
        word.label = "npadvmod"


def join_prefixes(sentence: list[TreeWord]) -> None:
    """Merge prefix, hyphen and stem into one modifier, headed by the prefix as in UD.

    Otherwise *non-human animals* would count as *human* + *animal*.
    """
    for index in [index for index, word in enumerate(sentence[1:-1]) if word.form == "-"]:
        prefix, hyphen, stem = sentence[index : index + 3]
        noun = stem.head
        if (
            prefix.form.lower() in _PREFIXES
            and noun
            and noun.row > stem.row
            and stem.label in ("amod", "compound", "nmod")
            and not (prefix.children or hyphen.children)
        ):
            prefix.attach_to(noun, "amod")
            prefix.upos, prefix.lemma = "ADJ", f"{prefix.form.lower()}-{stem.form}"
            for part in (hyphen, stem):
                part.attach_to(prefix, "goeswith")
            stem.upos = "X"


def correct_annotation(word: TreeWord) -> None:
    """Correct known errors in the lemma, part of speech and label of `word`, in place."""
    form = word.form.lower().replace("’", "'")
    if form in _CLITICS:
        word.lemma = _CLITICS[form]
        if word.upos != "VERB" or form != "'ve":
            word.upos = "PART" if form == "n't" else "AUX"
    elif form == "'s" and word.upos in ("VERB", "AUX"):
        word.lemma = "have" if word.lemma == "have" else "be"
    elif form in ("better", "best") and word.upos == "ADJ":
        word.lemma = "good"
    elif word.lemma in ("datum", "clothe", "specie") and word.upos == "NOUN":
        word.lemma = form
    elif form == "taxes" and word.upos == "NOUN":
        word.lemma = "tax"
    elif (
        form == "one" and word.upos == "NUM" and word.find_child("amod") and word.label != "nummod"
    ):
        word.upos = "NOUN"

    if form in _PREFIXES and word.label == "amod":
        word.upos, word.label = "X", "compound"
    elif word.upos == "ADJ" and word.label in ("compound", "nmod", "nummod"):
        word.label = "amod"
    elif word.label in ("compound", "nmod", "amod") and _is_adjective_in_name(word, form):
        word.upos, word.label, word.lemma = "ADJ", "amod", form
    elif word.label == "nmod" and word.upos in ("NOUN", "PROPN"):
        word.label = "compound"
    elif word.upos == "AUX" and word.lemma in ("have", "do", "get") and word.find_child("dobj"):
        word.upos = "VERB"


def _is_adjective_in_name(word: TreeWord, form: str) -> bool:
    if word.upos != "PROPN" and not (word.upos == "NOUN" and word.label == "amod"):
        return False
    return form in _ADJECTIVES or (word.upos == "PROPN" and bool(_ADJECTIVE_ENDING.fullmatch(form)))
