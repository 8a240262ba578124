import pytest

from tests.formats.reader_helpers import read_block

# Each word of a source tree is `form tag head label`, and each expected link is `label>head`.
TREES = {
    "noun phrase": (
        "all PDT 6 NMOD; the DT 6 NMOD; two CD 6 NMOD; big JJ 6 NMOD; tax NN 6 NMOD; "
        "cuts NNS 0 ROOT; . SENT 6 P",
        "det:predet>6 det>6 nummod>6 amod>6 compound>6 root>0 punct>6",
    ),
    "prepositions": (
        "sat VVD 0 ROOT; on IN 1 ADV; top NN 2 PMOD; of IN 3 NMOD; it PP 4 PMOD",
        "root>0 case>3 obl>1 case>5 nmod>3",
    ),
    "modified preposition": (
        "left VBD 0 ROOT; just RB 3 PMOD; before IN 1 TMP; noon NN 3 PMOD",
        "root>0 advmod>4 case>4 obl>1",
    ),
    "two prepositions": (
        "ran VBD 0 ROOT; out IN 1 DIR; of IN 2 PMOD; time NN 3 PMOD",
        "root>0 case>4 case>4 obl>1",
    ),
    "because of": (
        "left VBD 0 ROOT; because IN 1 PRP; of IN 2 DEP; rain NN 2 PMOD",
        "root>0 case>4 fixed>2 obl>1",
    ),
    "such as": (
        "pets NNS 0 ROOT; such JJ 3 DEP; as IN 1 NMOD; cats NNS 3 PMOD",
        "root>0 case>4 fixed>2 nmod>1",
    ),
    "preposition with a gerund": (
        "won VVD 0 ROOT; by IN 1 ADV; trying VVG 2 PMOD",
        "root>0 mark>3 advcl>1",
    ),
    "passive verb chain": (
        "law NN 2 SBJ; will MD 0 ROOT; not RB 2 VMOD; be VB 2 VC; made VVN 4 VC; by IN 5 LGS; "
        "judges NNS 6 PMOD",
        "nsubj:pass>5 aux>5 advmod>5 aux:pass>5 root>0 case>7 obl:agent>5",
    ),
    "progressive passive": (
        "law NN 2 SBJ; is VBZ 0 ROOT; being VBG 2 VC; made VBN 3 VC",
        "nsubj:pass>4 aux>4 aux:pass>4 root>0",
    ),
    "get passive": ("he PP 2 SBJ; got VVD 0 ROOT; paid VVN 2 VC", "nsubj:pass>3 aux:pass>3 root>0"),
    "perfect progressive": (
        "dogs NNS 2 SBJ; have VHP 0 ROOT; been VBN 2 VC; barking VVG 3 VC",
        "nsubj>4 aux>4 aux>4 root>0",
    ),
    "'s as has": (
        "Ann NP 2 SBJ; 's VBZ 0 ROOT; made VVN 2 VC; tea NN 3 OBJ",
        "nsubj>3 aux>3 root>0 obj>3",
    ),
    "lexical verb in a chain": ("help VB 0 ROOT; build VB 1 VC", "root>0 xcomp>1"),
    "copula": (
        "tea NN 2 SBJ; has VHZ 0 ROOT; been VBN 2 VC; very RB 5 AMOD; strong JJ 3 PRD",
        "nsubj>5 aux>5 cop>5 advmod>5 root>0",
    ),
    "locative copula": (
        "he PRP 2 SBJ; is VBZ 0 ROOT; in IN 2 LOC-PRD; town NN 3 PMOD",
        "nsubj>4 cop>4 case>4 root>0",
    ),
    "linking verb": ("he PP 2 SBJ; became VVD 0 ROOT; rich JJ 2 PRD", "nsubj>2 root>0 xcomp>2"),
    "existential": ("there EX 2 SBJ; is VBZ 0 ROOT; hope NN 2 PRD", "expl>2 root>0 nsubj>2"),
    "extraposition": (
        "it PRP 2 SBJ; is VBZ 0 ROOT; hard JJ 2 PRD; to TO 2 EXTR; win VB 4 IM",
        "expl>3 cop>3 root>0 mark>5 csubj>3",
    ),
    "coordination, 2007": (
        "cats NNS 0 ROOT; , , 1 P; dogs NNS 1 COORD; and CC 1 CC; mice NNS 1 COORD",
        "root>0 punct>1 conj>1 cc>5 conj>1",
    ),
    "coordination, 2009": (
        "cats NNS 0 ROOT; , , 1 P; dogs NNS 1 COORD; and CC 3 COORD; mice NNS 4 CONJ",
        "root>0 punct>1 conj>1 cc>5 conj>1",
    ),
    "coordination headed by the conjunction": (
        "saw VBD 0 ROOT; cats NNS 3 COORD; and CC 1 OBJ; mice NNS 3 COORD",
        "root>0 obj>1 cc>4 conj>2",
    ),
    "particle": ("gave VVD 0 ROOT; up RP 1 PRT; hope NN 1 OBJ", "root>0 compound:prt>1 obj>1"),
    "two objects, 2007": ("gave VVD 0 ROOT; him PP 1 IOBJ; tea NN 1 OBJ", "root>0 iobj>1 obj>1"),
    "two objects, 2009": (
        "I PRP 2 SBJ; gave VBD 0 ROOT; him PRP 2 OBJ; tea NN 2 OBJ",
        "nsubj>2 root>0 iobj>2 obj>2",
    ),
    "infinitive, 2007": ("tried VVD 0 ROOT; to TO 3 VMOD; win VV 1 OBJ", "root>0 mark>3 xcomp>1"),
    "infinitive, 2009": ("tried VBD 0 ROOT; to TO 1 OPRD; win VB 2 IM", "root>0 mark>3 xcomp>1"),
    "finite clause, 2007": (
        "said VVD 0 ROOT; prices NNS 3 SBJ; rose VVD 1 OBJ",
        "root>0 nsubj>3 ccomp>1",
    ),
    "subordinate clause, 2007": (
        "left VVD 0 ROOT; because IN 4 VMOD; it PP 4 SBJ; rained VVD 1 ADV",
        "root>0 mark>4 nsubj>4 advcl>1",
    ),
    "subordinate clause, 2009": (
        "said VBD 0 ROOT; that IN 1 OBJ; it PRP 4 SBJ; rained VBD 2 SUB",
        "root>0 mark>4 nsubj>4 ccomp>1",
    ),
    "small clause": (
        "made VVD 0 ROOT; law NN 3 SBJ; clear JJ 1 OBJ",
        "root>0 obj>1 xcomp>1",
    ),
    "relative clause": (
        "men NNS 0 ROOT; who WP 3 SBJ; have VHP 1 NMOD; left VVN 3 VC",
        "root>0 nsubj>4 aux>4 acl:relcl>1",
    ),
    "participles": (
        "rising VBG 2 NMOD; costs NNS 0 ROOT; paid VBN 2 APPO",
        "amod>2 root>0 acl>2",
    ),
    "possessive, 2007": (
        "club NN 3 NMOD; 's POS 1 NMOD; staff NN 0 ROOT; . . 3 P",
        "nmod:poss>3 case>1 root>0 punct>3",
    ),
    "possessive, 2009": (
        "his PRP$ 2 NMOD; club NN 4 NMOD; 's POS 2 SUFFIX; staff NN 0 ROOT",
        "nmod:poss>2 nmod:poss>4 case>2 root>0",
    ),
    "temporal noun": ("left VBD 0 ROOT; today NN 1 TMP", "root>0 obl:unmarked>1"),
    "fragments under the full stop": (
        "won VVD 0 ROOT; Ed NP 3 OBJ; . SENT 0 ROOT; now RB 1 ADV",
        "root>0 dep>1 punct>1 advmod>1",
    ),
    "Penn2Malt subject": ("dogs NNS 2 SUB; bark VBP 0 ROOT", "nsubj>2 root>0"),
    "Stanford labels": (
        "tax NN 2 nn; cuts NNS 0 null; of IN 2 prep; two CD 5 num; cents NNS 3 pobj",
        "compound>2 root>0 case>5 nummod>5 nmod>2",
    ),
}


def read_tree(tree):
    text = tree.replace("; ", "\n").replace(" ", "\t")
    return read_block(text, "a.vrt", columns=("word", "tag", "head", "deprel")).tokens


@pytest.mark.parametrize(("tree", "expected"), TREES.values(), ids=TREES)
def test_trees_are_converted_to_ud(tree, expected):
    links = read_tree(tree).select("deprel", "head").rows()
    actual = [f"{label}>{head and index + head}" for index, (label, head) in enumerate(links, 1)]
    assert actual == expected.split()


def test_the_parse_disambiguates_penn_tags():
    tokens = read_tree(
        "if IN 3 VMOD; he PRP 3 SBJ; has VBZ 0 ROOT; had VBN 3 VC; to TO 6 VMOD; go VB 4 OBJ; "
        "to TO 6 ADV; bed NN 7 PMOD"
    )
    expected = ["SCONJ", "PRON", "AUX", "VERB", "PART", "VERB", "ADP", "NOUN"]
    assert tokens["upos"].to_list() == expected
