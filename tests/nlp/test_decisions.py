"""One case per linguistic decision. Each lists all instances, so it is a negative case too."""

import pytest

from tests.nlp.trees import format_instances, parse_tree, split_instances

ENGLISH = {
    "an indirect object is no object": (
        "give/VERB/0/root children/NOUN/give/iobj books/NOUN/give/obj",
        "indirect_object give children; object give books",
    ),
    "a passive's subject is the object, and its agent the subject": (
        "law/NOUN/made/nsubj:pass was/AUX/made/aux:pass made/VERB/0/root by/ADP/judges/case "
        "judges/NOUN/made/obl:agent",
        "object made law; subject made judges",
    ),
    "auxiliaries are no collocates": (
        "court/NOUN/ruled/nsubj may/AUX/ruled/aux have/AUX/ruled/aux ruled/VERB/0/root/VBN",
        "subject ruled court",
    ),
    "nouns and participles modify": (
        "written/VERB/ruling/amod court/NOUN/ruling/compound ruling/NOUN/0/root",
        "participle ruling written; noun_modifier ruling court",
    ),
    "a name's parts do not modify each other": ("Ada/PROPN/King/compound King/PROPN/0/root", ""),
    "a name is represented by its last word": (
        "young/ADJ/Ada/amod Ada/PROPN/wrote/nsubj B/PROPN/Ada/flat King/PROPN/Ada/flat "
        "wrote/VERB/0/root",
        "modifier King young; subject wrote King",
    ),
    "adverbs, but not those that link or negate": (
        "also/ADV/agree/advmod not/PART/agree/advmod fully/ADV/agree/advmod agree/VERB/0/root",
        "adverb_verb agree fully",
    ),
    "nor those that date": (
        "already/ADV/agreed/advmod agreed/VERB/0/root ago/ADV/agreed/advmod",
        "",
    ),
    "verbs far apart are no pair": (
        "stop/VERB/0/root it/PRON/stop/obj now/ADV/stop/advmod and/CCONJ/think/cc "
        "then/ADV/think/advmod think/VERB/stop/conj",
        "",
    ),
    "a compound's head is not joined with what precedes it": (
        "law/NOUN/0/root and/CCONJ/rules/cc tax/NOUN/rules/compound rules/NOUN/law/conj",
        "noun_modifier rules tax",
    ),
    "have to is an auxiliary": ("have/VERB/0/root to/PART/go/mark go/VERB/have/xcomp", ""),
    "in order to has no noun": (
        "in/ADP/order/case order/NOUN/0/root to/PART/win/mark win/VERB/order/acl/VB",
        "",
    ),
    "a predicate is no modifier": (
        "tea/NOUN/hot/nsubj is/AUX/hot/cop very/ADV/hot/advmod hot/ADJ/0/root",
        "predicative hot tea; adverb_adjective hot very",
    ),
    "a noun as predicate": (
        "tea/NOUN/drink/nsubj is/AUX/drink/cop drink/NOUN/0/root",
        "predicative_noun drink tea",
    ),
    "a place is no predicate noun": (
        "tea/NOUN/pot/nsubj is/AUX/pot/cop in/ADP/pot/case pot/NOUN/0/root",
        "",
    ),
    "an adjective is said of the object": (
        "judges/NOUN/make/nsubj make/VERB/0/root law/NOUN/make/obj clear/ADJ/make/xcomp",
        "subject make judges; object make law; adjective_complement make clear; "
        "predicative clear law",
    ),
    "a possessor is no prepositional phrase": (
        "court/NOUN/view/nmod:poss 's/PART/court/case view/NOUN/0/root on/ADP/tax/case "
        "tax/NOUN/view/nmod",
        "possessive view court; pp_noun view on tax",
    ),
    "a comparison is kept apart from other phrases": (
        "richer/ADJ/0/root in/ADP/iron/case iron/NOUN/richer/obl than/ADP/milk/case "
        "milk/NOUN/richer/obl",
        "pp_adjective richer in iron; comparison richer than milk",
    ),
    "a noun's infinitive has no subject": (
        "right/NOUN/0/root to/PART/vote/mark vote/VERB/right/acl/VB",
        "infinitive right vote",
    ),
    "relative pronoun as object": (
        "plan/NOUN/0/root that/PRON/made/obj/WDT we/PRON/made/nsubj made/VERB/plan/acl:relcl",
        "object made plan",
    ),
    "relative pronoun as subject": (
        "plan/NOUN/0/root which/PRON/failed/nsubj/WDT failed/VERB/plan/acl:relcl",
        "subject failed plan",
    ),
    "relative pronoun with a preposition": (
        "house/NOUN/0/root in/ADP/which/case which/PRON/live/obl/WDT we/PRON/live/nsubj "
        "live/VERB/house/acl:relcl",
        "pp_verb live in house",
    ),
    "relative pronoun as possessor": (
        "man/NOUN/0/root whose/PRON/car/nmod:poss/WP$ car/NOUN/broke/nsubj "
        "broke/VERB/man/acl:relcl",
        "possessive car man; subject broke car",
    ),
    "a relative adverb leaves no gap": (
        "town/NOUN/0/root where/ADV/met/advmod/WRB we/PRON/met/nsubj met/VERB/town/acl:relcl",
        "",
    ),
    "a question is no relative clause": (
        "issue/NOUN/0/root of/SCONJ/won/mark who/PRON/won/nsubj/WP won/VERB/issue/acl",
        "",
    ),
    "relative clause with no pronoun": (
        "plan/NOUN/0/root we/PRON/want/nsubj want/VERB/plan/acl:relcl make/VERB/want/xcomp",
        "object make plan; verb_complement want make",
    ),
    "a time is no missing object": (
        "day/NOUN/0/root we/PRON/left/nsubj left/VERB/day/acl:relcl",
        "",
    ),
    "a stranded preposition fills the gap": (
        "pen/NOUN/0/root I/PRON/write/nsubj write/VERB/pen/acl:relcl with/ADP/write/obl",
        "",
    ),
    "past participle after a noun": ("plan/NOUN/0/root made/VERB/plan/acl/VBN", "object made plan"),
    "present participle after a noun": (
        "dogs/NOUN/0/root barking/VERB/dogs/acl/VBG",
        "subject barking dogs",
    ),
    "a gerund has no subject": ("way/NOUN/0/root of/SCONJ/going/mark going/VERB/way/acl/VBG", ""),
    "subject control, through two verbs": (
        "court/NOUN/wants/nsubj wants/VERB/0/root try/VERB/wants/xcomp rule/VERB/try/xcomp",
        "subject wants court; subject try court; subject rule court; verb_complement wants try; "
        "verb_complement try rule",
    ),
    "object control": (
        "law/NOUN/forces/nsubj forces/VERB/0/root firms/NOUN/forces/obj pay/VERB/forces/xcomp",
        "subject forces law; object forces firms; subject pay firms; verb_complement forces pay",
    ),
    "a controlled passive": (
        "plan/NOUN/needs/nsubj needs/VERB/0/root be/AUX/made/aux:pass made/VERB/needs/xcomp",
        "subject needs plan; object made plan; verb_complement needs made",
    ),
    "a book that is easy to read does not read": (
        "book/NOUN/easy/nsubj is/AUX/easy/cop easy/ADJ/0/root read/VERB/easy/xcomp",
        "predicative easy book",
    ),
    "conjuncts share a verb, and all pair with each other": (
        "buy/VERB/0/root tea/NOUN/buy/obj jam/NOUN/tea/conj milk/NOUN/tea/conj",
        "object buy tea; object buy jam; object buy milk; and_or tea jam; and_or tea milk; "
        "and_or jam milk",
    ),
    "conjuncts share a preposition, unless they have their own": (
        "go/VERB/0/root by/ADP/bus/case bus/NOUN/go/obl car/NOUN/bus/conj on/ADP/foot/case "
        "foot/NOUN/bus/conj",
        "pp_verb go by bus; pp_verb go by car; pp_verb go on foot; and_or bus car; "
        "and_or bus foot; and_or car foot",
    ),
    "adjectives share a noun": (
        "free/ADJ/vote/amod fair/ADJ/free/conj vote/NOUN/0/root",
        "modifier vote free; modifier vote fair; and_or free fair",
    ),
    "nouns do not share an adjective": (
        "old/ADJ/men/amod men/NOUN/0/root women/NOUN/men/conj",
        "modifier men old; and_or men women",
    ),
    "verbs share a subject and an object": (
        "banks/NOUN/buy/nsubj buy/VERB/0/root and/CCONJ/sell/cc sell/VERB/buy/conj "
        "debt/NOUN/sell/obj",
        "subject buy banks; subject sell banks; object buy debt; object sell debt; and_or buy sell",
    ),
    "an object between the verbs is not shared": (
        "ate/VERB/0/root lunch/NOUN/ate/obj slept/VERB/ate/conj",
        "object ate lunch; and_or ate slept",
    ),
    "go shares no object": (
        "go/VERB/0/root and/CCONJ/see/cc see/VERB/go/conj films/NOUN/see/obj",
        "object see films; and_or go see",
    ),
    "participles share a passive": (
        "man/NOUN/held/nsubj:pass was/AUX/held/aux:pass held/VERB/0/root/VBN "
        "fined/VERB/held/conj/VBN",
        "object held man; object fined man; and_or held fined",
    ),
    "an active verb after a passive": (
        "man/NOUN/held/nsubj:pass was/AUX/held/aux:pass held/VERB/0/root/VBN has/AUX/fled/aux "
        "fled/VERB/held/conj/VBN",
        "object held man; subject fled man; and_or held fled",
    ),
    "clauses are no pair, and share nothing": (
        "dogs/NOUN/bark/nsubj bark/VERB/0/root cats/NOUN/purr/nsubj purr/VERB/bark/conj",
        "subject bark dogs; subject purr cats",
    ),
}
GERMAN = {
    "a dative, but not a prepositional object, is indirect": (
        "dankt/VERB/0/root Gast/NOUN/dankt/obl:arg für/ADP/Rat/case Rat/NOUN/dankt/obl:arg",
        "indirect_object dankt Gast; pp_verb dankt für Rat",
    ),
    "genitive": (
        "Ende/NOUN/0/root Jahres/NOUN/Ende/nmod/NN/Case=Gen|Number=Sing",
        "possessive Ende Jahres",
    ),
    "an adjective serves as adverb": (
        "steigt/VERB/0/root stark/ADJ/steigt/advmod/ADJD damit/ADV/steigt/advmod/PROAV",
        "adverb_verb steigt stark",
    ),
    "relative clause labelled acl": (
        "Wahl/NOUN/0/root die/PRON/traf/obj/PRELS er/PRON/traf/nsubj traf/VERB/Wahl/acl",
        "object traf Wahl",
    ),
    "no object is inferred without a pronoun": (
        "Frage/NOUN/0/root er/PRON/kommt/nsubj kommt/VERB/Frage/acl:relcl",
        "",
    ),
    "lassen does not control": (
        "Chef/NOUN/lässt/nsubj lässt=lassen/VERB/0/root bauen/VERB/lässt/xcomp",
        "subject lässt Chef; verb_complement lässt bauen",
    ),
    "verbs share the object before them": (
        "Waren/NOUN/kaufen/obj kaufen/VERB/0/root und/CCONJ/liefern/cc liefern/VERB/kaufen/conj",
        "object kaufen Waren; object liefern Waren; and_or kaufen liefern",
    ),
}
ENGLISH_TAGS = {
    "subject, modifiers, object and phrase": (
        "courts/NOUN/NNS often/ADV/RB make/VERB/VBP a/DET/DT final/ADJ/JJ tax/NOUN/NN "
        "ruling/NOUN/NN in/ADP/IN private/NOUN/NN",
        "subject make courts; adverb_verb make often; object make ruling; modifier ruling final; "
        "noun_modifier ruling tax; pp_verb make in private",
    ),
    "passive": (
        "law/NOUN/NN was=be/AUX/VBD made/VERB/VBN by/ADP/IN judges/NOUN/NNS",
        "object made law; subject made judges",
    ),
    "have before a verb is an auxiliary": (
        "prices/NOUN/NNS have/VERB/VBP risen/VERB/VBN",
        "subject risen prices",
    ),
    "of belongs to the noun before it": (
        "cut/VERB/VB cost/NOUN/NN of/ADP/IN use/NOUN/NN of/ADP/IN fuel/NOUN/NN",
        "object cut cost; pp_noun cost of use; pp_noun use of fuel",
    ),
    "the next clause's subject is no object": (
        "said/VERB/VBD prices/NOUN/NNS rose/VERB/VBD",
        "subject rose prices",
    ),
    "that is no preposition": ("know/VERB/VB that/ADP/IN dogs/NOUN/NNS", ""),
    "Penn's to can be a preposition": (
        "went/VERB/VBD to/PART/TO school/NOUN/NN",
        "pp_verb went to school",
    ),
}
GERMAN_TAGS = {
    "verb at the end": (
        "Wir/PRON/PPER haben/AUX/VAFIN Geld/NOUN/NN zur/ADP/APPRART Verfügung/NOUN/NN "
        "gestellt/VERB/VVPP",
        "object gestellt Geld; pp_verb gestellt zu Verfügung",
    ),
    "the article marks an object in front": (
        "den/DET/ART Antrag/NOUN/NN stellt/VERB/VVFIN die/DET/ART Fraktion/NOUN/NN",
        "object stellt Antrag; subject stellt Fraktion",
    ),
    "passive with genitive": (
        "Plan/NOUN/NN des/DET/ART Rates/NOUN/NN wird=werden/AUX/VAFIN geprüft/VERB/VVPP",
        "object geprüft Plan; possessive Plan Rates",
    ),
    "perfect with sein": (
        "Zug/NOUN/NN ist=sein/AUX/VAFIN gekommen=kommen/VERB/VVPP",
        "subject gekommen Zug",
    ),
    "a comma ends the clause": ("Geld/NOUN/NN ,/PUNCT/$, sagt/VERB/VVFIN er/PRON/PPER", ""),
}
FRENCH_TAGS = {
    "adjectives on either side": (
        "ville/NOUN joue/VERB un/DET grand/ADJ rôle/NOUN social/ADJ",
        "subject joue ville; object joue rôle; modifier rôle grand; modifier rôle social",
    ),
}
CASES = {
    f"{group}: {name}": (group[:2], *case)
    for group, cases in {
        "en": ENGLISH,
        "de": GERMAN,
        "en tags": ENGLISH_TAGS,
        "de tags": GERMAN_TAGS,
        "fr tags": FRENCH_TAGS,
    }.items()
    for name, case in cases.items()
}


@pytest.mark.parametrize(("language", "sentence", "expected"), CASES.values(), ids=CASES)
def test_instances(language, sentence, expected):
    assert format_instances(parse_tree(sentence), language) == split_instances(expected)
