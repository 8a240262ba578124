import re
from pathlib import Path

import pytest

from app.nlp.relations.matcher import DEFAULT_GRAMMAR, RELATIONS, read_grammar
from app.runtime.errors import InvalidInputError
from tests.nlp.trees import format_instances, parse_tree

GRAMMAR = """
[words]
title = { upos = "noun", lemma = "judge doctor" }

[relations.title]
headings.head = "titles of {}"
headings.dependent = "who is called {}"
links = [{ head = "PROPN", label = "appos", dependent = "title" }]

[[sequences]]
rules = ["appos=NOUN head=PROPN"]
"""
DOCS = (Path(__file__).parents[2] / "docs" / "grammar.md").read_text("utf-8")


@pytest.mark.parametrize("text", [GRAMMAR, "\ufeff" + GRAMMAR.replace("\n", "\r\n")])
def test_a_new_relation_needs_no_code(text):
    relations = read_grammar(text)
    for sentence, expected in {
        "Judge/NOUN/Lee/appos Lee/PROPN/0/root": ["title Lee Judge"],
        "Judge/NOUN Lee/PROPN": ["title Lee Judge"],
        "Judges/NOUN Lee/PROPN": [],
    }.items():
        assert format_instances(parse_tree(sentence), "en", relations) == expected


def test_a_decomposed_accent_matches_the_corpus():
    relations = read_grammar(GRAMMAR.replace("doctor", "abbe\u0301"))
    assert format_instances(parse_tree("Abbé/NOUN Lee/PROPN"), "fr", relations) == [
        "title Lee Abbé"
    ]


def test_direct_leaves_out_inferred_links():
    sentence = parse_tree("buy/VERB/0/root tea/NOUN/buy/obj jam/NOUN/tea/conj")
    text = DEFAULT_GRAMMAR.replace('label = "obj nsubj:pass"', 'label = "obj", direct = true')
    assert format_instances(sentence, "en", read_grammar(text)) == [
        "and_or tea jam",
        "object buy tea",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"titles of {}"', '"titles', r"not valid TOML.*line 6"),
        ("links =", "link =", r"relations.title.link: Unknown key. Choose from: .*links"),
        ("label =", "lable =", r"relations.title.links.1.lable: Unknown key. Choose from: .*label"),
        ("lemma =", "lema =", r"words.title.1.lema: Unknown key. Choose from: .*lemma"),
        ("[words]", "[word]", r"at word: Unknown key. Choose from: words"),
        ('head = "PROPN", ', "", r"links.1.head: This key is missing"),
        ('"appos",', '"dobj",', r"links.1: Unknown UD label 'dobj'. Choose from: .*obj"),
        ('label = "appos",', "", r"links.1: Give a label"),
        ('label = "appos"', "within = 999", r"links.1.within: .* 200"),
        ('= "title" }', '= "titel" }', r"links.1: Unknown word class 'titel'.* title"),
        ('= "title" }', '= "title", marker = "ADP" }', r"Add preposition = true"),
        ('"noun"', '"NN"', r"words.title: Unknown part of speech 'NN'"),
        ("judge doctor", "judge(", r"words.title: lemma is not a valid regular expression"),
        ('headings.head = "titles of {}"', "", r"relations.title: .*Add headings.head"),
        ("titles of {}", "titles", r"must have \{\} once"),
        ("titles of {}", "{} {0.x}", r"no other braces"),
        ("relations.title", 'relations."My title"', r"lowercase letters"),
        ("head=PROPN", "PROPN", r"sequences.1, rule 'appos=NOUN PROPN': A rule has one head"),
        ("appos=NOUN", "appos=NOUN**", r"sequences.1.*Unknown word class 'NOUN\*'"),
        ("[words]", '[clues]\nrelativ = "PRON"\n[words]', r"clues.relativ: Unknown clue"),
        ("[words]", "#" * 100_000, r"100,000 characters"),
        (GRAMMAR, "", r"at relations: This key is missing"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_its_key_path_and_correction(old, new, message):
    with pytest.raises(InvalidInputError, match=message):
        read_grammar(GRAMMAR.replace(old, new))


def test_headings():
    assert RELATIONS["object"].format_heading("dependent", "plan") == "verbs with plan as object"
    assert RELATIONS["pp_verb"].format_heading("head", "rely", "on") == "rely on …"
    assert RELATIONS["pp_verb"].format_heading("head", "rely") == "prepositional phrases with rely"
    assert (
        RELATIONS["pp_verb"].format_heading("head", "{preposition}", "{}") == "{preposition} {} …"
    )
    assert RELATIONS["and_or"].format_heading("dependent", "tea") == "tea and/or …"


def test_the_manual_lists_every_relation_and_its_example_can_be_added():
    assert [name for name in RELATIONS if f"| `{name}` |" not in DOCS] == []
    example = re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1]
    assert len(read_grammar(DEFAULT_GRAMMAR + example)) == len(RELATIONS) + 1
