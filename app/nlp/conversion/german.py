"""German lexical data for tree conversion, and corrections of systematic pipeline errors.

The pipelines were trained on newspapers in the old spelling, and predict lemmas as edits of the
form.
"""

import re

from app.nlp.conversion.tree import TreeWord
from app.nlp.relations.prepositions import FUSED_PREPOSITIONS

# Verbs of motion and change of state form the perfect with "sein", whatever their particle.
_SEIN_VERBS = re.compile(
    r"(?!be(?!gegnen)|vertreten|verfolgen|erfahren|überwachen).*"
    r"(kommen|gehen|fahren|laufen|rennen|fallen|steigen|sinken|bleiben|sterben|wachsen|fliegen"
    r"|fliehen|flüchten|fließen|reisen|springen|wandern|kehren|treten|schreiten|schwinden|rücken"
    r"|scheitern|geschehen|passieren|lingen|entstehen|aufstehen|erscheinen|geraten|gelangen|folgen"
    r"|eintreffen|tauchen|wachen|landen|stürzen|begegnen|werden|rutschen|weichen|platzen|knicken"
    r"|schwimmen|klettern|schrumpfen|einschlafen|erkranken|entgleisen|explodieren|ertrinken"
    r"|ausbrechen|zusammenbrechen|verunglücken)"
)
_AUXILIARIES = {
    "sein": r"bin|bist|ist|sind|seid|sei(en|e?st)?|war(en|st|t)?|wär(en?|e?st|e?t)?|gewesen",
    "haben": r"hab(en?|t)?|hast|hat|h[aä]tte(n|st|t)?|gehabt",
    "werden": r"werde[nt]?|wir(d|st)|w[uü]rde(n|st|t)?|(ge)?worden",
    "müssen": r"m[uü](ss|ß)(en?|t|te|ten|test|tet)?",
    "können": r"kann(st)?|könn(en?|t)|k[oö]nnte(n|st|t)?",
    "sollen": r"soll(en?|st|t|te|ten|test|tet)?",
    "dürfen": r"darf(st)?|dürf(en?|t)|d[uü]rfte(n|st|t)?",
    "mögen": r"mag(st)?|möchte(n|st|t)?",
}
_AUXILIARY = re.compile("|".join(f"(?P<{verb}>{forms})" for verb, forms in _AUXILIARIES.items()))
_PARTICLE = (
    r"(?:her|hin|vor|dar|da)?(?:ab|an|auf|aus|bei|durch|ein|fest|fort|gegen|her|hin|los|mit|nach"
    r"|über|um|unter|vor|weg|zu)|zurück|zusammen|weiter|wieder|entgegen|bereit|dar|statt|teil"
)
_ZU_INFINITIVE = re.compile(rf"({_PARTICLE})zu(.{{3,}}n)")
# In verbs such as "gehören", "ge" is part of the stem.
_STEMS_WITH_GE = (
    "hör|währ|wöhn|stalt|statt|fährd|nehm|lang|lung|nüg|noss|scheh|rat|wonn|bor|brauch|gen"
)
_PARTICIPLE = re.compile(rf"({_PARTICLE}|)ge(?!{_STEMS_WITH_GE})(.+)")
# Participles, without "ge", whose stem differs from the infinitive's.
_STRONG_INFINITIVES = dict(
    pair.split(":")
    for pair in """
    bogen:biegen boten:bieten blieben:bleiben bracht:bringen brochen:brechen bunden:binden
    dacht:denken drungen:dringen flogen:fliegen flossen:fließen funden:finden gangen:gehen
    glichen:gleichen griffen:greifen hoben:heben holfen:helfen kannt:kennen legen:liegen
    nommen:nehmen rissen:reißen schieden:scheiden schlossen:schließen schmolzen:schmelzen
    schnitten:schneiden schoben:schieben schrieben:schreiben schritten:schreiten sprochen:sprechen
    sprungen:springen standen:stehen stiegen:steigen storben:sterben strichen:streichen
    sunken:sinken tan:tun trieben:treiben troffen:treffen wandt:wenden wichen:weichen wiesen:weisen
    worfen:werfen wusst:wissen zogen:ziehen zwungen:zwingen
    """.split()
)
# An inflected adjective, recognised by a suffix that is never followed by "e" in a lemma.
_DECLINED_ADJECTIVE = re.compile(
    r"(lieb|.+(?:lich|isch|ig|bar|sam|haft|los|iv|al|ell|end|frei|voll|iert|reich|gerecht|sst))"
    r"e[mnrs]?"
)
_FEMININE_PLURAL = re.compile(r"(.{3,}(?:ung|heit|keit|schaft|tion|ität|erin))n?en")


def has_sein_perfect(verb: TreeWord) -> bool:
    """Return whether `verb` forms its perfect with *sein*."""
    return bool(_SEIN_VERBS.fullmatch(verb.lemma))


def correct_annotation(word: TreeWord) -> None:
    """Correct known errors in the lemma, part of speech, tag and label of `word`, in place."""
    form = word.form.lower()
    if word.lemma == "--":
        word.lemma = word.form
    if word.label == "svp" and not form.isalpha():
        word.label = "mo"
    if word.tag == "ADJD" and word.upos == "ADV":
        word.upos = "ADJ"  # one term for "stark" and "starke"
    auxiliary = _AUXILIARY.fullmatch(form)
    verb = auxiliary.lastgroup if auxiliary else None
    if verb == "müssen" and (word.form.islower() or word.upos != "NOUN"):
        word.upos, word.lemma, word.tag = "AUX", verb, "VMINF" if word.tag == "VMINF" else "VMFIN"
    elif form in ("dass", "sodass"):
        word.upos, word.lemma = "SCONJ", form
    elif form in ("bewusst", "bekannt"):
        word.upos, word.lemma = "ADJ", form
    elif word.upos == "ADP" or word.label == "svp":
        word.lemma = FUSED_PREPOSITIONS["de"].get(form, form)
    elif word.upos in ("VERB", "AUX"):
        word.lemma = verb or _guess_infinitive(form, word.lemma.lower(), word.tag)
        if verb or word.tag[:2] in ("VA", "VM"):
            word.upos = "AUX"
        elif word.tag.startswith("VV"):
            word.upos = "VERB"
    elif word.upos == "NOUN" and word.form[0].isupper():
        plural = _FEMININE_PLURAL.fullmatch(word.form)
        word.lemma = plural[1] if plural else word.lemma[0].upper() + word.lemma[1:]
    elif (
        word.upos == "ADJ"
        and not _is_toponymic(word)
        and (stem := _DECLINED_ADJECTIVE.fullmatch(form))
    ):
        word.lemma = stem[1]
    elif word.upos == "ADJ" and word.form.istitle() and not _is_toponymic(word):
        word.lemma = word.lemma.lower()


def _is_toponymic(adjective: TreeWord) -> bool:
    """Return whether `adjective` is like *Berliner*, which keeps its capital and its ending."""
    return adjective.form.istitle() and adjective.form.endswith("er")


def _guess_infinitive(form: str, lemma: str, tag: str) -> str:
    """Return the pipeline's `lemma` if it is plausible, or else derive one from `form`."""
    if form.endswith("lässt"):
        return form.removesuffix("lässt") + "lassen"
    if tag == "VVIZU" and (parts := _ZU_INFINITIVE.fullmatch(form)):
        return parts[1] + parts[2]
    if tag == "VVPP" and (parts := _PARTICIPLE.fullmatch(form)):
        particle, stem = parts.groups()
        if stem in _STRONG_INFINITIVES:
            return particle + _STRONG_INFINITIVES[stem]
        if lemma.startswith(f"{particle}ge{stem[:3]}"):
            return particle + _derive_regular_infinitive(stem)
    if lemma.endswith(("en", "ern", "eln", "tun", "sein")):
        return re.sub(r"(?<=[aeiouäöü])(ch|g|nd|rd|ß|ss|tt)eren$", r"\1ern", lemma)
    # "hält" and "spricht" have a vowel change, so their stem does not give the infinitive.
    if tag != "VVPP" and re.search(r"(ä[^aeiouäöü]*te?|i(eh)?[^aeiouäöür]*t)$", form):
        return lemma
    return _derive_regular_infinitive(form) if tag.startswith("VV") else lemma


def _derive_regular_infinitive(form: str) -> str:
    if form.endswith("n"):
        return form
    stem = re.sub(r"(ete|(?<=[^aeiout])te|et|t|e)$", "", form)
    if stem == form:
        return form
    return stem + ("n" if re.search(r"[aeiouäöü][^aeiouäöü]+e[lr]$", stem) else "en")
