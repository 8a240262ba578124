"""Generates random queries, each as CQL text and as a naive reference implementation.

A condition maps (sentence, i) to a truth value. A pattern maps (sentence, i, labels) to the set of
(next i, labels) with which it can end.
"""

import random
import re
import unicodedata

import polars as pl

from app.nlp.tokens import SCHEMA

WORDS = {"a": "a", "A": "a", "á": "a", "ab": "b", "b": "b", "ba": "c", "c": "c", ".": "."}
PATTERNS = ["a", "A", "b", "c", "a.*", ".*a", "a|c", "[bc]", ".+b", r"\.", "a?b", "(a|b)+", "z"]
GENRES = ["news", "fiction", "news", "", "blog"]


def generate_documents(seed):
    rng = random.Random(seed)

    def generate_sentence():
        size = rng.randint(1, 8)
        order = rng.sample(range(size), size)
        for index in range(size):
            word, rank = rng.choice(list(WORDS)), order.index(index)
            head = rng.choice(order[:rank]) - index if rank else 0
            upos = "PUNCT" if word == "." else rng.choice(["NOUN", "VERB", "ADJ"])
            deprel = rng.choice(["obj", "amod", "dep"]) if rank else "root"
            yield word, WORDS[word], upos, upos[0], "", deprel, head, index == 0, True, None

    return [
        pl.DataFrame([row for _ in range(10) for row in generate_sentence()], SCHEMA, orient="row")
        for _ in GENRES
    ]


def split_sentences(tables):
    sentence_rows, position = [], 0
    for document_index, table in enumerate(tables):
        for row in table.iter_rows(named=True):
            if row["sentence_start"]:
                sentence_rows.append([])
            sentence_rows[-1].append(row | {"position": position, "document": document_index})
            position += 1
    return sentence_rows


def strip_diacritics(text):
    return unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode()


def generate_value_condition(rng):
    name = rng.choice(["word", "word", "lemma", "upos", "tag", "deprel", "doc.genre"])
    pattern = rng.choice(
        {
            "upos": ["NOUN", "VERB|ADJ", ".*U.*"],
            "tag": ["N", "[VA]"],
            "deprel": ["obj", "root", "a.*"],
            "doc.genre": ["news", "f.*|blog", ""],
        }.get(name, PATTERNS)
    )
    flags, negated = rng.choice(["", "", "", "%c", "%d", "%cd"]), rng.random() < 0.2

    def matches_token(sentence, i):
        text = GENRES[sentence[i]["document"]] if name == "doc.genre" else sentence[i][name]
        text = strip_diacritics(text) if "d" in flags else text
        return bool(re.fullmatch(pattern, text, re.I if "c" in flags else 0)) != negated

    return f'{name}{"!=" if negated else "="}"{pattern}"{flags}', matches_token


def is_object(sentence, verb, noun):
    linked = noun + sentence[noun]["head"] == verb and sentence[noun]["deprel"] == "obj"
    tags = (sentence[verb]["upos"], sentence[noun]["upos"]) == ("VERB", "NOUN")
    return linked and tags and sentence[verb]["lemma"] != sentence[noun]["lemma"]


LINKS = {
    "head": lambda sentence, i, j: i != j == i + sentence[i]["head"],
    "child": lambda sentence, i, j: j != i == j + sentence[j]["head"],
    "object": lambda sentence, i, j: is_object(sentence, i, j) or is_object(sentence, j, i),
}


def generate_condition(rng, depth=2):
    kind = rng.choice(["value"] * 6 + ["&", "|", "!", "link"]) if depth else "value"
    if kind == "value":
        return generate_value_condition(rng)
    (text, first), (other_text, other) = (
        generate_condition(rng, depth - 1),
        generate_condition(rng, depth - 1),
    )
    if kind == "!":
        return f"!({text})", lambda sentence, i: not first(sentence, i)
    if kind == "link":
        name = rng.choice(list(LINKS))
        return f"{name}=[{text}]", lambda sentence, i: any(
            LINKS[name](sentence, i, j) and first(sentence, j) for j in range(len(sentence))
        )
    combine = all if kind == "&" else any
    return f"({text} {kind} {other_text})", lambda sentence, i: combine(
        [first(sentence, i), other(sentence, i)]
    )


def generate_token(rng):
    if rng.random() < 0.2:
        return "[]", lambda sentence, i: True
    if rng.random() < 0.9:
        text, predicate = generate_condition(rng)
        return f"[{text}]", predicate
    (text, first), (other_text, other) = generate_token(rng), generate_token(rng)
    left, right = sorted(rng.choices(range(-3, 4), k=2))
    window = f"{left} {right}"
    if rng.random() < 0.3:
        left, right, window = -99, 99, "s"
    negation = rng.choice(["", "", "not"])
    return (
        f"(meet {text} {negation} {other_text} {window})",
        lambda sentence, i: (
            first(sentence, i)
            and any(left <= j - i <= right and other(sentence, j) for j in range(len(sentence)))
            != bool(negation)
        ),
    )


def generate_token_pattern(rng, label=None):
    text, predicate = generate_token(rng)

    def find_ends(sentence, i, labels):
        if i == len(sentence) or not predicate(sentence, i):
            return set()
        return {(i + 1, (*labels, (label, i)) if label else labels)}

    return f"{label}:{text}" if label else text, find_ends


def concat_patterns(parts):
    def find_ends(sentence, i, labels):
        states = {(i, labels)}
        for _, part in parts:
            states = {end for state in states for end in part(sentence, *state)}
        return states

    return " ".join(text for text, _ in parts), find_ends


def repeat_pattern(part, min_count, max_count):
    def find_ends(sentence, i, labels):
        end_states, states = set(), {(i, labels)}
        for count in range((max_count or min_count + len(sentence)) + 1):
            end_states |= states if count >= min_count else set()
            states = {end for state in states for end in part[1](sentence, *state)}
        return end_states

    return f"({part[0]}){{{min_count},{max_count or ''}}}", find_ends


OPENING = "<s>", lambda sentence, i, labels: {(i, labels)} if i == 0 else set()
CLOSING = "</s>", lambda sentence, i, labels: {(i, labels)} if i == len(sentence) else set()


def generate_pattern(rng, depth=2):
    kind = rng.choice(["token"] * 4 + ["then", "then", "or", "repeat", "repeat", "edge"])
    if kind == "token" or not depth:
        return generate_token_pattern(rng)
    first, other = generate_pattern(rng, depth - 1), generate_pattern(rng, depth - 1)
    if kind == "then":
        return concat_patterns([first, other])
    if kind == "edge":
        return concat_patterns(rng.choice([[OPENING, first], [first, CLOSING]]))
    if kind == "or":
        return f"({first[0]} | {other[0]})", lambda *state: first[1](*state) | other[1](*state)
    return repeat_pattern(
        first, *rng.choice([(0, 1), (0, 3), (2, 2), (1, 2), (0, None), (1, None)])
    )


GLOBAL_CONDITIONS = {
    "x.lemma = y.lemma": lambda sentence, x, y: sentence[x]["lemma"] == sentence[y]["lemma"],
    "x.word != y.lemma": lambda sentence, x, y: sentence[x]["word"] != sentence[y]["lemma"],
    "x.word = y.word %c": lambda sentence, x, y: (
        sentence[x]["word"].lower() == sentence[y]["word"].lower()
    ),
    'x.upos = "NOUN" | y.word = "b"': lambda sentence, x, y: (
        sentence[x]["upos"] == "NOUN" or sentence[y]["word"] == "b"
    ),
    "x.head = y": lambda sentence, x, y: x + sentence[x]["head"] == y,
    "!(distabs(x, y) < 3)": lambda sentence, x, y: y - x >= 3,
}


def generate_span_query(rng):
    """Return a pattern, possibly with a global condition, and a function that finds its spans."""
    parts, check = (
        [generate_token_pattern(rng), generate_pattern(rng), generate_pattern(rng)][
            : rng.randint(1, 3)
        ],
        None,
    )
    rng.shuffle(parts)
    if rng.random() < 0.3:
        parts = [
            *parts[:1],
            generate_token_pattern(rng, "x"),
            *parts[1:],
            generate_token_pattern(rng, "y"),
        ]
        check = rng.choice(list(GLOBAL_CONDITIONS))
    text, find_ends = concat_patterns(parts)

    def find_spans(sentence):
        return {
            (i, end - 1)
            for i in range(len(sentence))
            for end, labels in find_ends(sentence, i, ())
            if not check or GLOBAL_CONDITIONS[check](sentence, **dict(labels))
        }

    return f"{text} :: {check}" if check else text, find_spans


def select_hits(all_spans, strategy):
    candidates = sorted(dict(sorted(all_spans, reverse=strategy != "longest")).items())
    supersedes = {
        "standard": lambda first, other: first[1] == other[1] and first[0] < other[0],
        "longest": lambda first, other: first != other and is_inside(other, first),
        "shortest": lambda first, other: first != other and is_inside(first, other),
        "traditional": lambda first, other: False,
    }[strategy]
    return [hit for hit in candidates if not any(supersedes(other, hit) for other in candidates)]


def is_inside(first, other):
    return other[0] <= first[0] and first[1] <= other[1]


def generate_query(rng):
    strategy = rng.choice(["standard"] * 3 + ["longest", "shortest", "traditional"])
    text, hits = generate_span_query(rng)
    if rng.random() < 0.7:
        return f"(?{strategy}) {text}", lambda sentence: select_hits(hits(sentence), strategy)
    other_text, others = generate_span_query(rng)
    keyword, negation = rng.choice(["within", "containing"]), rng.choice(["", "!"])
    if keyword == "containing" and rng.random() < 0.5:
        text, hits = "<s/>", lambda sentence: [(0, len(sentence) - 1)]
    relate = is_inside if keyword == "within" else lambda first, other: is_inside(other, first)
    return f"(?{strategy}) {text} {negation}{keyword} ({other_text})", lambda sentence: select_hits(
        [
            hit
            for hit in hits(sentence)
            if any(relate(hit, other) for other in others(sentence)) != bool(negation)
        ],
        strategy,
    )
