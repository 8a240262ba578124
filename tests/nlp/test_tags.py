import polars as pl
import pytest

from app.nlp.tags import detect_tagset, load_tagsets, to_upos
from app.nlp.tokens import SCHEMA, UPOS

# Each line of a tagset's sample has a part of speech, and tags that must map to it.
SAMPLES = {
    ("penn", "en"): """
        NOUN NN NNS nn NN|JJ
        PROPN NNP NP NPS
        VERB VBD VVZ VHD
        PUNCT SENT -LRB- -RSB- `` '' ,
        PRON PP PRP$ WP
        SCONJ IN/that
        X FW LS
    """,
    ("claws5", "en"): """
        NOUN NN0 NN1 NN2 NN1-VVB NN1-NP0
        PROPN NP0 NP0-NN1
        VERB VVB VVI VVD-VVN VHZ VDD VVG-AJ0
        AUX VBB VBZ VM0
        ADJ AJ0 AJC AJ0-NN1 ORD
        ADP PRF PRP AVP PRP-AVP
        PART TO0 XX0 POS
        PUNCT PUN PUL PUQ
    """,
    ("claws7", "en"): """
        NOUN NN1 NN2 NNT1 NNL2 NNU NNU21 NN121 NN1@ nn1_vv0 ND1
        PROPN NP1 NPM1
        VERB VV0 VVGK VH0 VDZ
        AUX VBDZ VBM VM
        ADJ JJ JJT JK MD JJ%
        ADP II II21 II22 II33 IO RP
        ADV RR RR21 RGQ REX22
        PRON PPHS1 PPIS2 PPHO2 PPX121 APPGE PN1
        DET AT AT1 DD1 DDQGE
        NUM MC MC1 MC2
    """,
    ("brown", "en"): """
        NOUN nn nns$ nn-tl NN-TL-HL nr nn+bez
        PROPN np np$ nps-tl
        VERB vb vbn hvd doz* vb+ppo
        AUX bedz bez* ber md*
        PRON pps ppss+md pp$ pp$$ wps
        DET at dts abn
        PART * to *-hl
        PUNCT . -- ( ,-hl `` ''
        X fw-nn fw-in+at-tl
    """,
    ("stts", "de"): """
        NOUN NN
        VERB VVIZU VVPP
        AUX VAFIN VMINF
        ADV PROAV PAV ADV
        DET ART PPOSAT PIDAT
        PRON PPOSS PRELS
        PUNCT $( $. $,
        X FM TRUNC
    """,
    ("rftagger", "de"): """
        NOUN N.Reg.Acc.Sg.Fem N.Reg.*.*.*
        PROPN N.Name.Nom.Sg.Masc
        VERB VFIN.Full.3.Sg.Past.Ind VINF.Full.zu VPP.Full.Psp
        AUX VFIN.Sein.3.Sg.Pres.Ind VFIN.Mod.1.Sg.Past.Ind VINF.Aux.-
        DET ART.Def.Dat.Sg.Masc PRO.Poss.Attr.-.Acc.Sg.Fem
        PRON PRO.Pers.Subst.3.Nom.Sg.Fem
        ADP APPR.Dat APPRART.Acc.Sg.Neut PART.Verb
        CCONJ CONJ.Coord.-
        SCONJ CONJ.SubFin.-
        PUNCT SYM.Pun.Sent SYM.Quot.Left
    """,
    ("treetagger-fr", "fr"): """
        NOUN NOM
        PROPN NAM
        VERB VER:pres VER:pper
        ADP PRP PRP:det
        DET DET:ART DET:POS
        PUNCT SENT PUN:cit
    """,
    ("treetagger-it", "it"): """
        NOUN NOM NOUN
        PROPN NPR
        VERB VER:remo VER:refl:infi VER:ppast:cli
        AUX AUX:fin VER2:fin
        ADP PRE PRE:det ARTPRE
        PUNCT PON SENT
    """,
    ("treetagger-es", "es"): """
        NOUN NC NMEA
        PROPN NP
        VERB VLfin VCLIinf
        AUX VSfin VHfin
        ADP PREP PDEL
        PRON INT SE
        PUNCT FS CM RP
    """,
    ("treetagger-nl", "nl"): """
        NOUN nounsg nounpl noun*kop
        PROPN nounprop
        VERB verbpressg verbpapa
        DET det__art
        PUNCT $. punc
    """,
    ("multext-east", "sl"): """
        NOUN Ncfsn Ncmsan Ncfsry
        PROPN Npmsn
        VERB Vmer3s Vmip3s-a-e
        AUX Va-r3s-n Vcr3s
        ADJ Agpfsn Afpmsnf
        ADP Sl Sp-l Spsa
        PRON Pp3msn P-3msnn Px------y
        CCONJ Cc C
        SCONJ Cs
        PUNCT Z SENT ,
    """,
    ("prague", "cs"): """
        NOUN NNFS4-----A---- NNIP2-----A-----
        VERB VB-S---3P-AA--- VpYS---XR-AA--- Vf--------A---- VB-S---3P-AA---I
        ADJ AAFS4----1A---- CrIS1----------
        ADP RR--6----------
        PRON PH-S3--1------- P7-X4----------
        NUM C=-------------
        CCONJ J^-------------
        SCONJ J,-------------
        PUNCT Z:-------------
    """,
    ("universal", "he"): "\n".join(f"{upos} {upos} {upos.lower()}" for upos in UPOS),
}


def parse_sample(sample):
    rows = map(str.split, sample.strip().splitlines())
    return {tag: upos for upos, *tags in rows for tag in tags}


@pytest.mark.parametrize(("name", "language"), SAMPLES)
def test_detection_and_mapping(name, language):
    expected = parse_sample(SAMPLES[name, language])
    tagset = detect_tagset(dict.fromkeys(expected, 1), language)
    assert tagset.name == name
    assert {tag: tagset.get_upos(tag) for tag in expected} == expected


def test_every_tagset_has_a_sample():
    assert {name for name, _ in SAMPLES} == set(load_tagsets())


@pytest.mark.parametrize(
    ("language", "tags"),
    [
        ("fr", "NN"),
        ("en", "NP SUBST VRB ADJV"),
        ("sl", "Nomen Prep Artikel Subst Pronomen Determ Konj"),
        ("sv", "NN JJ VB PP DT AB KN PN MAD MID PM PS SN IE HP"),
    ],
)
def test_coincidences_are_no_tagset(language, tags):
    assert detect_tagset(dict.fromkeys(tags.split(), 1), language) is None


def test_a_tagset_is_detected_in_another_language_given_enough_tags():
    tag_counts = dict.fromkeys(parse_sample(SAMPLES["stts", "de"]), 1)
    assert detect_tagset(tag_counts, "gsw").name == "stts"


def test_the_lemma_distinguishes_be_from_other_verbs():
    tags, lemmas = pl.Series(["VBZ", "VBZ", "VVZ"]), pl.Series(["be", "run", "run"])
    assert to_upos(tags, "en", lemmas).to_list() == ["AUX", "VERB", "VERB"]
    assert [to_upos(tags[i : i + 1], "en", lemmas[i : i + 1])[0] for i in (0, 1)] == ["AUX", "VERB"]


@pytest.mark.parametrize("tags", [[], [""], [None], ["???"]])
def test_missing_tags(tags):
    upos = to_upos(pl.Series(tags, dtype=pl.String), "en")
    assert (upos.dtype, upos.to_list()) == (SCHEMA["upos"], ["X"] * len(tags))
