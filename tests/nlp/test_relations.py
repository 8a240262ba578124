import gzip
import random

import polars as pl
import pytest

from app.nlp.relations.matcher import RELATIONS, find_relation_instances
from tests.snippets import parse_tokens

CORE_RELATIONS = ("object", "subject", "modifier", "pp_verb")


def parse_snippet(snippet):
    return parse_tokens(snippet.replace("; ", "\n"))


def find_instances(rows, relation, language):
    return find_relation_instances(rows, [relation], language).drop("relation")


def find_core_instances(rows, language="en"):
    return {
        name: instances.rows()
        for name in CORE_RELATIONS
        if len(instances := find_instances(rows, RELATIONS[name], language))
    }


@pytest.mark.parametrize(
    ("dependent", "label", "head", "relation"),
    [
        ("NOUN", "obj", "VERB", "object"),
        ("PROPN", "nsubj:pass", "VERB", "object"),
        ("NOUN", "nsubj", "VERB", "subject"),
        ("NOUN", "nsubj:caus", "VERB", "subject"),
        ("ADJ", "amod", "NOUN", "modifier"),
        ("PRON", "obj", "VERB", None),
        ("NOUN", "iobj", "VERB", None),
        ("NOUN", "nsubj:outer", "VERB", None),
        ("NOUN", "nsubj", "ADJ", None),
        ("NOUN", "nsubj", "AUX", None),
        ("VERB", "amod", "NOUN", None),
        ("NOUN", "obl", "VERB", None),
    ],
)
def test_direct_links(dependent, label, head, relation):
    rows = parse_snippet(f"a a {dependent} 2 {label}; b b {head} 0 root")
    assert find_core_instances(rows) == ({relation: [(1, 0, -1, "", False)]} if relation else {})


@pytest.mark.parametrize(
    ("phrase", "preposition"),
    [
        ("In In ADP 3 case; time time NOUN 1 obl:arg", "in"),
        ("out out ADP 4 case; of of ADP 4 case; time time NOUN 1 obl", "out of"),
        ("according accord VERB 4 case; to to ADP 2 fixed; plan plan NOUN 1 obl", "according to"),
        ("in in ADP 3 case; it it PRON 1 obl", None),
        ("Joe Joe PROPN 1 obl; 's 's PART 2 case", None),
    ],
)
def test_prepositional_phrases(phrase, preposition):
    rows = parse_snippet(f"ran run VERB 0 root; {phrase}")
    expected = {"pp_verb": [(0, len(rows) - 1, 1, preposition, False)]} if preposition else {}
    assert find_core_instances(rows) == expected


def test_a_fused_preposition_reads_the_same_as_one_word_or_two():
    one = parse_snippet("steht stehen VERB 0 root; Zur zur ADP 3 case; Wahl Wahl NOUN 1 obl")
    unfused = parse_snippet(
        "steht stehen VERB 0 root; zu zu ADP 4 case; der der DET 4 det; W W NOUN 1 obl"
    )
    two = unfused.with_columns(written=pl.Series([None, "zur", "", None]))
    assert find_core_instances(one, "de") == {"pp_verb": [(0, 2, 1, "zu", True)]}
    assert find_core_instances(two, "de") == {"pp_verb": [(0, 3, 1, "zu", True)]}
    assert find_core_instances(unfused, "de") == {"pp_verb": [(0, 3, 1, "zu", False)]}


def test_a_postposition_may_end_the_table():
    rows = parse_snippet(
        "geht gehen VERB 0 root; Fluss Fluss NOUN 1 obl; entlang entlang ADP 2 case"
    )
    assert find_core_instances(rows, "de") == {"pp_verb": [(0, 1, 2, "entlang", False)]}


def test_links_stay_inside_their_sentence():
    assert (
        find_core_instances(
            parse_tokens("time time NOUN 2 obj\n\nrun run VERB 0 root\nx x NOUN 9 obj")
        )
        == {}
    )


@pytest.mark.parametrize("relation", RELATIONS.values(), ids=RELATIONS)
def test_no_instances_give_an_empty_table_of_the_same_shape(relation):
    rows = parse_snippet("run run VERB 0 root")
    for empty in (rows, rows.clear()):
        instances = find_instances(empty, relation, "en")
        assert instances.is_empty()
        assert instances.dtypes == [pl.Int64, pl.Int64, pl.Int64, pl.String, pl.Boolean]


@pytest.mark.parametrize("treebank", ["en-gum", "de-gsd", "fr-pud", "he-iahltwiki"])
def test_every_direct_link_of_a_gold_tree_is_found(shared_data, treebank):
    text = gzip.decompress((shared_data / "treebanks" / f"{treebank}.conllu.gz").read_bytes())
    lines, expected, start = [], {name: [] for name in CORE_RELATIONS}, 0
    for sentence in text.decode().strip().split("\n\n"):
        fields = [line.split("\t") for line in sentence.split("\n")]
        words = [(f[3], int(f[6]), f[7]) for f in fields if f[0].isdigit()]
        # Without `flat`, a name keeps its head.
        lines += [
            *(f"w w {u} {head} {label.replace('flat', 'dep')}" for u, head, label in words),
            "",
        ]
        marked = {head for upos, head, label in words if label == "case" and upos != "PART"}
        for index, (upos, head, label) in enumerate(words):
            pair = (start + head - 1, start + index)
            if label == "amod" and upos == "ADJ" and words[head - 1][0] in ("NOUN", "PROPN"):
                expected["modifier"].append(pair)
            elif upos not in ("NOUN", "PROPN") or words[head - 1][0] != "VERB":
                continue
            elif label in ("obj", "obj:agent", "nsubj:pass"):
                expected["object"].append(pair)
            elif label in ("nsubj", "nsubj:caus"):
                expected["subject"].append(pair)
            elif label.startswith("obl") and label != "obl:agent" and index + 1 in marked:
                expected["pp_verb"].append(pair)
        start += len(words)
    actual = find_core_instances(parse_tokens("\n".join(lines)), treebank[:2])
    for name, pairs in expected.items():
        assert set(pairs) <= {row[:2] for row in actual[name]}


@pytest.mark.parametrize("seed", range(3))
def test_any_heads_give_distinct_instances_within_a_sentence_however_batched(seed):
    rng = random.Random(seed)
    labels = ["conj", "nsubj", "obj", "xcomp", "acl", "acl:relcl", "flat", "case", "obl", "amod"]
    words = ["NOUN {} {} NN", "PROPN {} {} NNP", "VERB {} {} VBN", "PRON {} {} WDT", "ADJ {} {} JJ"]
    sentences = [
        parse_snippet(
            "; ".join(
                "w w " + rng.choice(words).format(rng.randint(0, 9), rng.choice(labels))
                for _ in range(8)
            )
        )
        for _ in range(150)
    ]
    all_instances = find_relation_instances(pl.concat(sentences), RELATIONS, "en")
    head, dependent = all_instances["head"], all_instances["dependent"]
    assert len(all_instances) > 100
    assert ((head // 8 == dependent // 8) & (head != dependent)).all()
    assert not all_instances.select("relation", "head", "dependent").is_duplicated().any()
    assert find_relation_instances(pl.concat(sentences[:70]), RELATIONS, "en").equals(
        all_instances.filter(head < 560)
    )


def test_a_long_coordination_gives_linearly_many_instances():
    rows = parse_snippet(
        "buy buy VERB 0 root; a a NOUN 1 obj; " + "; ".join(["b b NOUN 2 conj"] * 5000)
    )
    assert len(find_relation_instances(rows, RELATIONS, "en")) < 5 * len(rows)
