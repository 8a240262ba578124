import random
import re

import polars as pl
import pytest

from app.nlp.packing import EncodedTokens, PackedTokens
from app.nlp.relations.links import DependencyForest
from app.nlp.relations.matcher import RELATIONS, find_relation_instances, read_grammar
from app.nlp.relations.sequences import MAX_RULE_DISTANCE, guess_links
from tests.nlp.trees import format_instances, parse_tree

LETTERS = {"NOUN": "n", "VERB": "v", "ADJ": "a"}
RELATION = """
[relations.any]
symmetric = true
headings.head = "{}"
links = [{ head = "X", label = "dep", dependent = "X" }]
"""


def compute_reference_links(sentence, rules, backwards):
    """Apply `rules` with each side of the head as a string and each step as a possessive regex."""
    links = {}
    for rule in rules:
        head_index = next(
            head_index for head_index, part in enumerate(rule) if part.startswith("head=")
        )
        for head in sorted(range(len(sentence)), reverse=backwards):
            if head in links or sentence[head] != rule[head_index][5:]:
                continue
            pending_links = {}
            for steps, side in (
                (rule[:head_index][::-1], range(head - 1, -1, -1)),
                (rule[head_index + 1 :], range(head + 1, len(sentence))),
            ):
                rows = [row for row in side if row not in links]
                match = re.match(
                    "".join(map(convert_step_to_regex, steps)),
                    "".join(LETTERS[sentence[r]] for r in rows),
                )
                if not match:
                    break
                for group, step in enumerate(steps, 1):
                    if "=" in step:
                        link = (head, step.split("=")[0])
                        pending_links |= dict.fromkeys(rows[slice(*match.span(group))], link)
            else:
                links |= pending_links
    return [links.get(row, (row, "")) for row in range(len(sentence))]


def convert_step_to_regex(step):
    negated, upos, repeat = re.fullmatch(r"(!?)(?:\w+=)?(\w+)([?*+]?)", step).groups()
    return f"([^{LETTERS[upos]}]|$)" if negated else f"((?>{LETTERS[upos]}{repeat}))"


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_agrees_with_regular_expressions(seed):
    rng, backwards, attached = random.Random(seed), bool(seed % 2), 0

    def generate_step():
        upos, repeat = rng.choice([*LETTERS]), rng.choice(["", "?", "*", "+"])
        return rng.choice([f"!{upos}", upos + repeat, *[f"obj={upos}{repeat}"] * 2, f"dep={upos}"])

    for _ in range(15):
        rules = [[generate_step() for _ in range(rng.randint(1, 3))] for _ in range(3)]
        for rule in rules:
            rule.insert(rng.randint(0, len(rule)), f"head={rng.choice([*LETTERS])}")
        text = f"{RELATION}[[sequences]]\nbackwards = {str(backwards).lower()}\n"
        text += f"rules = {[' '.join(rule) for rule in rules]}"
        sentences = [rng.choices([*LETTERS], k=rng.randint(1, 9)) for _ in range(10)]
        table = pl.concat(parse_tree(" ".join(f"w/{u}" for u in s)) for s in sentences)
        forest = DependencyForest(EncodedTokens.from_packed(PackedTokens.from_table(table)), "en")
        guess_links(forest, read_grammar(text)["any"].sequences)
        expected = [
            (head - row, label)
            for sentence in sentences
            for row, (head, label) in enumerate(compute_reference_links(sentence, rules, backwards))
        ]
        labels = [forest.label_names[code] for code in forest.labels]
        assert list(zip(forest.heads - forest.rows, labels, strict=True)) == expected
        attached += sum(map(bool, labels))
    assert attached > 50


def test_a_rule_has_a_maximum_distance():
    assert len(format_instances(parse_tree("big/ADJ " * 100 + "dog/NOUN"))) == MAX_RULE_DISTANCE


def test_parsed_and_unparsed_sentences_may_mix():
    parsed, tagged = (
        parse_tree("eat/VERB/0/root days/NOUN/eat/obl"),
        parse_tree("eat/VERB rice/NOUN"),
    )
    assert format_instances(pl.concat([parsed, tagged, parsed])) == ["object eat rice"]


def test_the_looser_pp_verb_takes_every_main_verb_of_the_sentence():
    sentence = parse_tree("will/AUX sagen/VERB ,/PUNCT zur/ADP Wahl/NOUN steht/VERB")
    instances = find_relation_instances(
        pl.concat([sentence, parse_tree("geht/VERB")]), [RELATIONS["pp_verb_sentence"]], "de"
    )
    assert instances.drop("relation").rows() == [(1, 4, 3, "zu", True), (5, 4, 3, "zu", True)]


def test_a_parse_with_unknown_labels_is_matched_by_its_tags():
    unknown = parse_tree("we/PRON/eat/su eat/VERB/0/root the/DET/rice/det rice/NOUN/eat/obj1")
    known = parse_tree("we/PRON/eat/nsubj eat/VERB/0/root days/NOUN/eat/obl oh/INTJ/eat/tag")
    assert format_instances(pl.concat([known, unknown, known])) == ["object eat rice"]
