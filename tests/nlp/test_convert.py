import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.nlp.conversion import clearnlp, malt, tiger
from app.nlp.conversion.convert import detect_scheme, to_ud
from app.nlp.tokens import SCHEMA
from app.runtime.errors import InvalidInputError
from tests.nlp.trees import get_joined_lemmas
from tests.snippets import parse_tokens

UD_LABELS = set(
    "acl advcl advmod amod appos aux case cc ccomp compound conj cop csubj dep det discourse expl "
    "fixed flat goeswith iobj mark nmod nsubj nummod obj obl parataxis punct root "
    "vocative xcomp".split()
)

# A name, the parser's tree, and each word's UD label and head.
ENGLISH = {
    "passive with agent": (
        "law law NOUN 3 nsubjpass; was be AUX 3 auxpass; made make VERB 0 ROOT; "
        "by by ADP 3 agent; judges judge NOUN 4 pobj",
        "nsubj:pass>3 aux:pass>3 root>0 case>5 obl:agent>3",
    ),
    "phrases on a verb and on a noun": (
        "sat sit VERB 0 ROOT; on on ADP 1 prep; top top NOUN 2 pobj; of of ADP 3 prep; "
        "it it PRON 4 pobj",
        "root>0 case>3 obl>1 case>5 nmod>3",
    ),
    "two prepositions": (
        "ran run VERB 0 ROOT; out out ADP 1 prep; of of ADP 2 prep; time time NOUN 3 pobj",
        "root>0 case>4 case>4 obl>1",
    ),
    "because of": (
        "left leave VERB 0 ROOT; because because SCONJ 1 prep; of of ADP 2 pcomp; "
        "rain rain NOUN 2 pobj",
        "root>0 case>4 fixed>2 obl>1",
    ),
    "such is no adjective of the noun": (
        "pets pet NOUN 0 ROOT; such such ADJ 3 amod; as as ADP 1 prep; cats cat NOUN 3 pobj",
        "root>0 case>4 fixed>2 nmod>1",
    ),
    "a phrase is no object": (
        "gave give VERB 0 ROOT; to to ADP 1 dobj; charity charity NOUN 2 pobj",
        "root>0 case>3 obl>1",
    ),
    "preposition with a clause": (
        "won win VERB 0 ROOT; by by ADP 1 prep; trying try VERB 2 pcomp",
        "root>0 mark>3 advcl>1",
    ),
    "copula": (
        "tea tea NOUN 2 nsubj; is be AUX 0 ROOT; strong strong ADJ 2 acomp",
        "nsubj>3 cop>3 root>0",
    ),
    "copula with a clause": (
        "aim aim NOUN 2 nsubj; is be AUX 0 ROOT; to to PART 4 aux TO; win win VERB 2 xcomp",
        "nsubj:outer>4 cop>4 mark>4 root>0",
    ),
    "existential": (
        "there there PRON 2 expl; is be AUX 0 ROOT; hope hope NOUN 2 attr",
        "expl>2 root>0 nsubj>2",
    ),
    "coordination": (
        "a a NOUN 0 ROOT; b b NOUN 1 conj; and and CCONJ 2 cc; c c NOUN 2 conj",
        "root>0 conj>1 cc>4 conj>1",
    ),
    "small clause": (
        "make make VERB 0 ROOT VB; law law NOUN 3 nsubj NN; clear clear ADJ 1 ccomp JJ",
        "root>0 obj>1 xcomp>1",
    ),
    "finite clause": (
        "say say VERB 0 ROOT VB; laws law NOUN 3 nsubj NNS; fail fail VERB 1 ccomp VBP",
        "root>0 nsubj>3 ccomp>1",
    ),
    "someone who is told something": (
        "tell tell VERB 0 ROOT; judges judge NOUN 1 dobj; go go VERB 1 xcomp",
        "root>0 iobj>1 xcomp>1",
    ),
    "something that is told": ("tell tell VERB 0 ROOT; lies lie NOUN 1 dobj", "root>0 obj>1"),
    "home is a direction": ("drive drive VERB 0 ROOT; home home NOUN 1 dobj", "root>0 advmod>1"),
    "a home is an object": (
        "buy buy VERB 0 ROOT; a a DET 3 det; home home NOUN 1 dobj",
        "root>0 det>3 obj>1",
    ),
    "go has no object": ("go go VERB 0 ROOT; miles mile NOUN 1 dobj", "root>0 obl:unmarked>1"),
    "split prefix": (
        "non non ADJ 4 amod; - - ADJ 4 amod; human human ADJ 4 amod; life life NOUN 0 ROOT",
        "amod>4 goeswith>1 goeswith>1 root>0",
    ),
    "particle": ("gave give VERB 0 ROOT; up up ADP 1 prt", "root>0 compound:prt>1"),
}
GERMAN = {
    "perfect with sein": (
        "Zug Zug NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; gekommen kommen VERB 2 oc VVPP",
        "nsubj>3 aux>3 root>0",
    ),
    "perfect with sein, parsed as a state": (
        "Zug Zug NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; angekommen ankommen VERB 2 pd VVPP",
        "nsubj>3 aux>3 root>0",
    ),
    "perfect of a verb that is not listed": (
        "Boot Boot NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; gekentert kentern VERB 2 oc VVPP",
        "nsubj>3 aux>3 root>0",
    ),
    "passive of state": (
        "Wahl Wahl NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; getroffen treffen VERB 2 pd VVPP",
        "nsubj:pass>3 aux:pass>3 root>0",
    ),
    "sein with zu": (
        "Plan Plan NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; abzulehnen ablehnen VERB 2 oc VVIZU",
        "nsubj:pass>3 aux:pass>3 root>0",
    ),
    "perfect passive with agent": (
        "Wahl Wahl NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; vom vom ADP 5 sbp APPRART; "
        "Volk Volk NOUN 3 nk NN; getroffen treffen VERB 6 oc VVPP; worden werden AUX 2 oc VAPP",
        "nsubj:pass>5 aux>5 case>4 obl:agent>5 root>0 aux:pass>5",
    ),
    "future": (
        "Zug Zug NOUN 2 sb NN; wird werden AUX 0 ROOT VAFIN; halten halten VERB 2 oc VVINF",
        "nsubj>3 aux>3 root>0",
    ),
    "modal in the new spelling, and a support verb": (
        "Geld Geld NOUN 2 sb NN; muss muss VERB 0 ROOT VVFIN; zur zu ADP 5 cvc APPRART; "
        "Verfügung Verfügung NOUN 3 nk NN; stehen stehen VERB 2 oc VVINF",
        "nsubj>5 aux>5 case>4 obl:lvc>5 root>0",
    ),
    "a phrase is no object": (
        "wartet warten VERB 0 ROOT VVFIN; auf auf ADP 1 oa APPR; Geld Geld NOUN 2 nk NN",
        "root>0 case>3 obl>1",
    ),
    "copula": (
        "Tee Tee NOUN 2 sb NN; ist sein AUX 0 ROOT VAFIN; stark stark ADV 2 pd ADJD",
        "nsubj>3 cop>3 root>0",
    ),
    "coordination": (
        "A A NOUN 0 ROOT; B B NOUN 1 cj; und und CCONJ 2 cd; C C NOUN 3 cj",
        "root>0 conj>1 cc>4 conj>1",
    ),
    "dative and genitive": (
        "hilft helfen VERB 0 ROOT VVFIN; Kind Kind NOUN 1 da NN; Evas Eva PROPN 2 ag NE",
        "root>0 iobj>1 nmod:poss>2",
    ),
    "what is counted is the object": (
        "zahlt zahlen VERB 0 ROOT VVFIN; Millionen Million NOUN 1 oa NN; Euro Euro NOUN 2 nk NN",
        "root>0 nummod>3 obj>1",
    ),
}
CASES = {
    f"{scheme}: {name}": (scheme, *case)
    for scheme, cases in (("clearnlp", ENGLISH), ("tiger", GERMAN))
    for name, case in cases.items()
}


def convert_snippet(snippet, scheme):
    return to_ud(parse_tokens(snippet.replace("; ", "\n")), scheme)


@pytest.mark.parametrize(("scheme", "snippet", "expected"), CASES.values(), ids=CASES)
def test_trees(scheme, snippet, expected):
    links = convert_snippet(snippet, scheme).select("deprel", "head").rows()
    actual = [f"{label}>{head and index + head}" for index, (label, head) in enumerate(links, 1)]
    assert actual == expected.split()


@pytest.mark.parametrize(
    ("scheme", "word", "expected"),
    [
        ("tiger", ", -- PUNCT 1 punct $,", ", PUNCT"),
        ("tiger", "Zur Zur ADP 1 mo APPRART", "zu ADP"),
        ("tiger", "hat haben AUX 1 cj VAFIN", "haben VERB"),
        ("tiger", "lässt lässt VERB 1 cj VVFIN", "lassen VERB"),
        ("tiger", "bitte bitte VERB 1 cj VVFIN", "bitten VERB"),
        ("tiger", "abzusenken abzusenken VERB 1 oc VVIZU", "absenken VERB"),
        ("tiger", "hinzuzufügen hinzuzufügen VERB 1 oc VVIZU", "hinzufügen VERB"),
        ("tiger", "angefordert angefordert VERB 1 oc VVPP", "anfordern VERB"),
        ("tiger", "angehört angehören VERB 1 oc VVPP", "angehören VERB"),
        ("tiger", "geschehen geschehen VERB 1 oc VVPP", "geschehen VERB"),
        ("tiger", "Vertrauen vertrauen NOUN 1 oa NN", "Vertrauen NOUN"),
        ("tiger", "Lösungen Lösungen NOUN 1 oa NN", "Lösung NOUN"),
        ("tiger", "Personelle Personell ADJ 1 nk ADJA", "personell ADJ"),
        ("tiger", "bewusste bewus ADJ 1 nk ADJA", "bewusst ADJ"),
        ("tiger", "Berliner Berliner ADJ 1 nk ADJA", "Berliner ADJ"),
        ("tiger", "Leipziger Leipziger ADJ 1 nk ADJA", "Leipziger ADJ"),
        ("tiger", "rechtsfreien rechtsfreien ADJ 1 nk ADJA", "rechtsfrei ADJ"),
        ("tiger", "solide solide ADJ 1 nk ADJA", "solide ADJ"),
        ("tiger", "soll sollen VERB 1 cj VVFIN", "sollen AUX"),
        ("tiger", "stark stark ADV 1 mo ADJD", "stark ADJ"),
        ("clearnlp", "’s ’ VERB 1 conj VBZ", "be AUX"),
        ("clearnlp", "’s ’s PART 1 case POS", "’s PART"),
        ("clearnlp", "better well ADJ 1 amod JJR", "good ADJ"),
        ("clearnlp", "data datum NOUN 1 dobj NNS", "data NOUN"),
        ("clearnlp", "taxes taxis NOUN 1 dobj NNS", "tax NOUN"),
        ("clearnlp", "- - ADJ 1 amod JJ", "- PUNCT"),
        ("clearnlp", "non non ADJ 1 amod JJ", "non X"),
        ("clearnlp", "National National PROPN 1 compound NNP", "national ADJ"),
        ("clearnlp", "clothes clothe NOUN 1 dobj NNS", "clothes NOUN"),
        ("clearnlp", "Susan Susan PROPN 1 compound NNP", "Susan PROPN"),
    ],
)
def test_annotation_corrections(scheme, word, expected):
    row = convert_snippet(f"x x NOUN 0 ROOT; {word}", scheme).row(1, named=True)
    assert f"{row['lemma']} {row['upos']}" == expected


def test_a_separable_verb_has_one_lemma():
    separated = convert_snippet("greift greifen VERB 0 ROOT VVFIN; an an ADP 1 svp PTKVZ", "tiger")
    prefixed = convert_snippet("angegriffen angegriffen VERB 0 ROOT VVPP", "tiger")
    assert (
        get_joined_lemmas(separated, "de")[0] == get_joined_lemmas(prefixed, "de")[0] == "angreifen"
    )


def test_ud_version_1_is_updated():
    snippet = "a a VERB 0 ROOT; b b NOUN 1 dobj; c c NOUN 1 nmod; d d NOUN 2 nmod"
    assert convert_snippet(snippet, "ud")["deprel"].to_list() == ["root", "obj", "obl", "nmod"]


@pytest.mark.parametrize(
    ("labels", "scheme"),
    [
        ("ROOT nsubj dobj prep pobj case", "clearnlp"),
        ("ROOT SB OA NK cc punct", "tiger"),
        ("root nsubj obj case nmod:poss acl:relcl compound:prt", "ud"),
        ("ROOT SBJ OBJ NMOD PMOD P LOC-PRD", "malt"),
        ("Pred Sb Obj Atr Adv AuxP Coord", "ud"),
        ("", "ud"),
    ],
)
def test_detect_scheme(labels, scheme):
    assert detect_scheme(labels.split()) == scheme


def test_an_unknown_scheme_names_the_choices():
    with pytest.raises(InvalidInputError, match="clearnlp, malt, tiger, ud"):
        to_ud(parse_tokens(""), "prague")


def test_tables_without_a_parse_pass_unchanged():
    rows = parse_tokens("a a NOUN 0 root\nb b NOUN 0 root").with_columns(deprel=pl.lit(""))
    assert to_ud(rows, "tiger").equals(rows)
    assert to_ud(rows.clear(), "clearnlp").schema == SCHEMA


def test_a_very_long_sentence_has_one_root():
    chain = "; ".join(f"x x NOUN {head} conj" for head in range(1200))
    labels = convert_snippet(chain, "clearnlp")["deprel"]
    assert dict(labels.value_counts().rows()) == {"root": 1, "dep": 2, "conj": 1197}


WORDS = (
    "is be AUX VBZ",
    "ist sein AUX VAFIN",
    "wird werden AUX VAFIN",
    "in in ADP APPR",
    "x x NOUN NN",
    "x x VERB VVPP",
    "x x ADJ JJ",
    "Millionen Million NOUN NN",
    "and and CCONJ CC",
    ". . PUNCT .",
    "'s 's PART POS",
    "by by ADP IN",
    "x x VERB VBN",
)
LABELS = {
    "clearnlp": [
        *clearnlp.RENAMED_LABELS,
        *sorted(clearnlp.UNCHANGED_LABELS),
        *["prep", "pobj", "conj", "ccomp"] * 5,
    ],
    "malt": [*sorted(malt.LABELS), *["vc", "pmod", "nmod", "coord", "obj", "sbj", "prd"] * 4],
    "tiger": [
        *tiger.RENAMED_LABELS,
        *tiger.ADJUNCT_LABELS,
        *["nk", "oc", "cj", "cd", "pd", "sb"] * 5,
    ],
}


@pytest.mark.parametrize("scheme", LABELS)
@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_any_heads_and_labels_give_one_ud_tree_per_sentence(scheme, random):
    sizes, lines = [random.randint(1, 9) for _ in range(20)], []
    for size in sizes:
        for _ in range(size):
            word, lemma, upos, tag = random.choice(WORDS).split()
            head, label = random.randint(0, size + 1), random.choice(LABELS[scheme])
            lines.append(f"{word} {lemma} {upos} {head} {label} {tag}")
        lines.append("")
    source = parse_tokens("\n".join(lines))
    result = to_ud(source, scheme)
    assert result.schema == SCHEMA
    assert result["word", "tag", "sentence_start"].equals(source["word", "tag", "sentence_start"])
    links = iter(result.select("head", "deprel").rows())
    for size in sizes:
        heads, labels = zip(*(next(links) for _ in range(size)), strict=True)
        assert {label.split(":")[0] for label in labels} <= UD_LABELS
        assert heads.count(0) == labels.count("root") == 1
        for index in range(size):
            for _ in range(size):
                index += heads[index]
                assert 0 <= index < size
            assert labels[index] == "root"
