"""One case per decision about a citation form. A number before a sentence repeats it."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from app.collocations.citations import build_citations
from app.index.build import IndexInputBlock, build_index
from app.index.corpus import CorpusIndex
from app.index.pairs import find_pair_instances
from app.index.representative_instances import _apply_filter_steps
from app.nlp.packing import PackedTokens
from app.nlp.relations.matcher import RELATIONS
from tests.nlp.trees import parse_tree


def prepend_made(noun_phrase):
    """Return the token specification of the verb "Made" followed by `noun_phrase`."""
    return f"Made=make/VERB/0/root {noun_phrase}"


INDEFINITE = prepend_made("a/DET/decision/det decision/NOUN/Made/obj")
DEFINITE = prepend_made("the/DET/decision/det decision/NOUN/Made/obj")
PLURAL = prepend_made("decisions=decision/NOUN/Made/obj/NNS")
AN_EARLY = prepend_made("an/DET/decision/det early/ADJ/decision/amod decision/NOUN/Made/obj")
PASSIVE = "the/DET/decision/det decision/NOUN/made/nsubj:pass made=make/VERB/0/root"

# Sentences, then the collocate of the first sentence's last noun, and the citation form.
ENGLISH_CASES = {
    "the verb is a lemma and has no capital": ([INDEFINITE], "make", "make a decision"),
    "articles outvote a plural together": (
        [(2, INDEFINITE), (2, DEFINITE), (3, PLURAL)],
        "make",
        "make a decision",
    ),
    "a plural that prevails stays": ([INDEFINITE, (9, PLURAL)], "make", "make decisions"),
    "so does a definite article": ([INDEFINITE, (9, DEFINITE)], "make", "make the decision"),
    "passives do not vote": ([INDEFINITE, (5, PASSIVE)], "make", "make a decision"),
    "a passive alone is turned round": ([PASSIVE], "make", "make the decision"),
    "the article fits the noun": ([AN_EARLY], "make", "make a decision"),
    "a fixed modifier stays": ([(6, AN_EARLY), INDEFINITE], "make", "make an early decision"),
    "any possessive is one's": (
        [
            f"do/VERB/0/root {word}/PRON/duty/nmod:poss duty/NOUN/do/obj"
            for word in ("her", "his", "my")
        ]
        + [(2, "do/VERB/0/root the/DET/duty/det duty/NOUN/do/obj")],
        "do",
        "do one's duty",
    ),
    "a preposition, without the object between": (
        ["took=take/VERB/0/root it/PRON/took/obj into/ADP/account/case account/NOUN/took/obl"],
        "take",
        "take into account",
    ),
    "an incidental determiner goes": (
        [prepend_made("each/DET/decision/det decision/NOUN/Made/obj")],
        "make",
        "make decision",
    ),
    "a fixed one stays": (
        [(5, prepend_made("no/DET/secret/det secret/NOUN/Made/obj"))],
        "make",
        "make no secret",
    ),
    "a verb that is always a participle": (
        [(5, "based=base/VERB/0/root/VBN on/ADP/data/case data/NOUN/based/obl")],
        "base",
        "based on data",
    ),
    "a subject that is only ever an agent": (
        ["driven=drive/VERB/0/root/VBN by/ADP/fear/case fear/NOUN/driven/obl:agent"],
        "drive",
        "driven by fear",
    ),
    "a fixed third word": (
        [(5, "kill/VERB/0/root birds/NOUN/kill/obj with/ADP/stones/case stones/NOUN/kill/obl")],
        "kill",
        "kill birds with stones",
    ),
    "a third word that varies": (
        [
            (
                3,
                f"take/VERB/0/root {word}/NOUN/take/obj in/ADP/hand/case hand/NOUN/take/obl",
            )
            for word in ("age", "size")
        ],
        "take",
        "take in hand",
    ),
    "a particle stays with its verb": (
        ["gave=give/VERB/0/root hope/NOUN/gave/obj up/ADP/gave/compound:prt"],
        "give up",
        "give up hope",
    ),
    "a subject has a finite verb": (
        ["The=the/DET/sun/det sun/NOUN/shines/nsubj shines=shine/VERB/0/root/VBZ"],
        "shine",
        "the sun shines",
    ),
    "no wording is invented for a subject": (
        ["sun/NOUN/shone/nsubj has/AUX/shone/aux shone=shine/VERB/0/root/VBN"],
        "shine",
        "sun … shine",
    ),
    "a predicate has its copula": (
        ["tea/NOUN/hot/nsubj is/AUX/hot/cop very/ADV/hot/advmod hot/ADJ/0/root"],
        "hot",
        "tea is hot",
    ),
    "conjuncts have their usual order": (
        [
            "pepper/NOUN/0/root or/CCONJ/salt/cc salt/NOUN/pepper/conj",
            (2, "salt/NOUN/0/root and/CCONJ/pepper/cc pepper/NOUN/salt/conj"),
        ],
        "pepper",
        "salt and pepper",
    ),
    "a fixed word between stays": (
        [(2, "hidden/ADJ/model/amod Markov/PROPN/model/compound model/NOUN/0/root")],
        "hidden",
        "hidden Markov model",
    ),
    "tags alone give the article": (
        ["We/PRON/PRP made=make/VERB/VBD a/DET/DT good/ADJ/JJ decision/NOUN/NN"],
        "make",
        "make a decision",
    ),
}
GERMAN_CASES = {
    "the verb comes last": (
        ["stellt=stellen/VERB/0/root zur=zu/ADP/Verfügung/case Verfügung/NOUN/stellt/obl"],
        "stellen",
        "zur Verfügung stellen",
    ),
    "a reflexive is sich": (
        ["mache=machen/VERB/0/root mir/PRON/mache/iobj/PRF Sorgen=Sorge/NOUN/mache/obj"],
        "machen",
        "sich Sorgen machen",
    ),
    "a case that only the sentence calls for is undone": (
        [
            "dem/DET/Bürger/det mündigen=mündig/ADJ/Bürger/amod "
            "Bürger/NOUN/0/root/NN/Case=Dat|Gender=Masc"
        ],
        "mündig",
        "mündiger Bürger",
    ),
    "a name keeps its capital": (
        ["die/DET/Union/det Europäische=europäisch/ADJ/Union/amod Union/NOUN/0/root/NN/Case=Nom"],
        "europäisch",
        "die Europäische Union",
    ),
    "an adjective that shows the genitive stays": (
        [
            "Rechte=Recht/NOUN/0/root/NN/Case=Nom älterer=alt/ADJ/Leute/amod "
            "Leute/NOUN/Rechte/nmod:poss"
        ],
        "Recht",
        "Rechte älterer Leute",
    ),
    "a genitive is left out": (
        ["die/DET/Lage/det Lage/NOUN/bessern/obj Europas/PROPN/Lage/nmod:poss bessern/VERB/0/root"],
        "bessern",
        "die Lage bessern",
    ),
    "a fixed preposition outweighs the nominative": (
        [
            "lange=lang/ADJ/Sicht/amod Sicht/NOUN/0/root/NN/Case=Nom",
            (3, "auf/ADP/Sicht/case lange=lang/ADJ/Sicht/amod Sicht/NOUN/0/root/NN/Case=Acc"),
        ],
        "lang",
        "auf lange Sicht",
    ),
    "the nominative is preferred": (
        [
            "ein/DET/Schritt/det großer=groß/ADJ/Schritt/amod Schritt/NOUN/0/root/NN/Case=Nom",
            (
                2,
                "den/DET/Schritt/det großen=groß/ADJ/Schritt/amod Schritt/NOUN/0/root/NN/Case=Acc",
            ),
        ],
        "groß",
        "ein großer Schritt",
    ),
    "another case keeps what governs it": (
        ["Im=in/ADP/Jahr/case letzten=letzt/ADJ/Jahr/amod Jahr/NOUN/0/root/NN/Case=Dat"],
        "letzt",
        "im letzten Jahr",
    ),
}


def build_citation(index_directory, tables, language, collocate):
    """Index `tables`; return the citation form of `collocate` with the first table's last noun."""
    build_index(
        index_directory,
        [IndexInputBlock(PackedTokens.from_table(pl.concat(tables)), {0: 1})],
        language,
    )
    index = CorpusIndex(index_directory)
    layer, links = index.get_layer("lemma_pos"), index.links["syntactic"]
    node = index.find_node(layer, tables[0].filter(upos="NOUN")["lemma"][-1])
    candidates = links.count_candidates(layer, node)
    candidates = candidates.take_rows(np.isin(candidates.collocates, layer.find_terms(collocate)))
    corpus = SimpleNamespace(
        index=index, relations=RELATIONS, info=SimpleNamespace(language=language)
    )
    labels = [links.labels[label] for label in candidates.labels]
    (citation,) = build_citations(
        corpus, labels, find_pair_instances(links, layer, node, candidates)
    )
    return citation


@pytest.mark.parametrize("case", [*ENGLISH_CASES, *GERMAN_CASES])
def test_a_citation_form(case, tmp_path):
    sentences, collocate, expected = (ENGLISH_CASES | GERMAN_CASES)[case]
    repeated = [item if isinstance(item, tuple) else (1, item) for item in sentences]
    tables = [
        parse_tree(sentence) for repeat_count, sentence in repeated for _ in range(repeat_count)
    ]
    citation = build_citation(tmp_path, tables, "de" if case in GERMAN_CASES else "en", collocate)
    assert str(citation) == expected
    assert citation.collocate[:3].lower() == collocate[:3].lower()


@pytest.mark.parametrize(
    ("language", "sentence", "collocate", "expected"),
    [
        ("de", "zu/ADP Lasten/NOUN der/DET Länder/NOUN", "Lasten", "Lasten der Länder"),
        ("de", "im/ADP letzten/ADJ Jahr/NOUN", "letzten", "im letzten Jahr"),
        ("en", "of/ADP the/DET major/ADJ works/NOUN", "major", "major works"),
        ("en", "to/PART make/VERB decisions/NOUN", "make", "make decisions"),
        ("fr", "dans/ADP la/DET ville/NOUN natale/ADJ", "natale", "ville natale"),
    ],
)
def test_an_unparsed_citation_omits_the_function_words_of_its_head(
    tmp_path, language, sentence, collocate, expected
):
    assert str(build_citation(tmp_path, [parse_tree(sentence)], language, collocate)) == expected


def test_a_multiword_token_is_cited_as_written(tmp_path):
    table = parse_tree(
        "steht=stehen/VERB/0/root zu/ADP/Wahl/case der/DET/Wahl/det Wahl/NOUN/steht/obl"
    ).with_columns(written=pl.Series([None, "zur", "", None]))
    assert build_citation(tmp_path, [table], "de", "stehen") == ("zur Wahl ", "stehen", "")


def test_a_multiword_token_that_ends_in_the_collocate_stands_for_it(tmp_path):
    table = parse_tree(
        "בית/NOUN/0/root ה/DET/גדול/det/DET/PronType=Art גדול/ADJ/בית/amod"
    ).with_columns(written=pl.Series([None, "הגדול", ""]))
    assert build_citation(tmp_path, [table], "he", "גדול") == ("בית ", "הגדול", "")


@pytest.mark.parametrize(("prefix", "expected_prefix"), [("coal", "coal"), ("12", "…")])
def test_a_hyphenated_modifier_is_cited_in_full_except_for_numbers(
    tmp_path, prefix, expected_prefix
):
    table = parse_tree(
        f"{prefix}/NOUN/fired/obl -/PUNCT/fired/punct fired=fire/VERB/plant/amod plant/NOUN/0/root"
    ).with_columns(space_after=pl.Series([False, False, True, True]))
    assert str(build_citation(tmp_path, [table], "en", "fire")) == f"{expected_prefix}-fired plant"


@pytest.mark.parametrize("seed", range(5))
def test_instance_selection_equals_the_naive_implementation(seed):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(1, 30, 20)])
    min_fractions = np.array([0, -1, 0.5, -1, 0.2])
    steps = np.array([rng.integers(0, 2 + (s < 0), starts[-1]) for s in min_fractions], np.int32)
    for pair, selected_row in enumerate(_apply_filter_steps(starts, steps, min_fractions)):
        rows = list(range(starts[pair], starts[pair + 1]))
        for keys, min_fraction in zip(steps, min_fractions, strict=True):
            groups = [[row for row in rows if keys[row] == key] for key in range(3)]
            if min_fraction < 0:
                rows = max(filter(None, groups), key=lambda group: (len(group), -group[-1]))
            elif groups[1] and len(groups[1]) >= min_fraction * len(rows):
                rows = groups[1]
        assert selected_row == rows[0]
