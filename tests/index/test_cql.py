import random
import re

import numpy as np
import polars as pl
import pytest

from app.index import search
from app.index.cql import automaton, limits, matchers
from app.index.metadata import DocumentMetadata
from app.index.passages import render_passages
from app.index.search import find_hits
from app.runtime.errors import InvalidInputError
from tests.index import naive_cql
from tests.index.random_corpora import build_test_index
from tests.snippets import parse_tokens

TEXT = """
She she PRON 2 nsubj PRP
gave give VERB 0 root VBD Tense=Past|VerbForm=Fin
the the DET 4 det DT
café café NOUN 2 obj NN Number=Sing
up up ADP 2 compound:prt RP
. . PUNCT 2 punct .

Do do AUX 3 aux VB
n't not PART 3 advmod RB
give give VERB 0 root VB
up up ADP 3 compound:prt RP
well well ADV 7 advmod RB
- - PUNCT 7 punct HYPH
known know VERB 9 amod VBN
strong strong ADJ 9 amod JJ
teas tea NOUN 3 obj NNS Number=Plur
? ? PUNCT 3 punct .

Drucken drucken VERB 0 root VV
drücken drücken VERB 1 conj VV
drücken drücken VERB 1 conj VV
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build_test_index(tmp_path_factory.mktemp("text"), [parse_tokens(TEXT)])


def find_node_texts(index, query):
    hits = find_hits(index, query, lambda: DocumentMetadata([{"genre": "news", "year": "1999"}]))
    return [line.node for line in render_passages(index, index.get_layer("form"), hits)]


@pytest.mark.parametrize("seed", range(6))
def test_random_queries_equal_the_naive_matcher(tmp_path, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(search, "BLOCK_COST", 60)
        monkeypatch.setattr(automaton, "_ROWS_PER_CALL", 1)
        monkeypatch.setattr(matchers, "MIN_ANCHORS_TO_PREFILTER", 0)
    tables, rng = naive_cql.generate_documents(seed), random.Random(seed)
    corpus_index, sentences = build_test_index(tmp_path, tables), naive_cql.split_sentences(tables)
    metadata = DocumentMetadata([{"genre": genre} if genre else {} for genre in naive_cql.GENRES])
    nonempty_count = 0
    for _ in range(150):
        text, hits = naive_cql.generate_query(rng)
        document_mask = np.array([rng.random() < 0.9 for _ in tables])
        expected = [
            (sentence[first]["position"], sentence[last]["position"])
            for sentence in sentences
            if document_mask[sentence[0]["document"]]
            for first, last in hits(sentence)
        ]
        try:
            actual = find_hits(corpus_index.select_documents(document_mask), text, lambda: metadata)
        except InvalidInputError as error:
            assert "Put <s> first" in str(error) or "more than 250 tokens" in str(error), text
            continue
        assert list(zip(actual.nodes, actual.ends, strict=True)) == expected, text
        nonempty_count += bool(expected)
    assert nonempty_count > 60


@pytest.mark.parametrize(
    ("query", "nodes"),
    [
        ("give", ["gave", "give"]),
        ("GAVE", ["gave"]),
        ("strong tea", ["strong teas"]),
        ('"strong tea"', ["strong teas"]),
        ("give up", ["gave", "give up"]),
        ("gave up", ["gave"]),
        ("she gave up", ["She gave"]),
        ("gave in", []),
        ("gave * café", ["gave the café"]),
        ("str*", ["strong"]),
        ("g?ve", ["gave", "give"]),
        ("tea|café", ["café", "teas"]),
        ("the café | strong tea", ["the café", "strong teas"]),
        ("cafe", ["café"]),
        ("drucken", ["Drucken"]),
        ("don’t", ["Do n't"]),
        ("well-known", ["well - known"]),
        ("?", ["?"]),
        ("\\?", ["?"]),
        ("giv\\*", []),
        (".", ["."]),
        ("(", []),
        ("|", []),
        ("nothing", []),
        ('"gave"', ["gave"]),
        ("'gave';", ["gave"]),
        ("[lemma=“give”]", ["gave", "give"]),
        ('"drucken"%c', ["Drucken"]),
        ('"drucken"%d', ["drücken", "drücken"]),
        ('"(?i)SHE"', ["She"]),
        ('[lc="she"]', ["She"]),
        ('[word=="?"]', ["?"]),
        ('"."%l', ["."]),
        ('[lempos="give-v"]', ["gave", "give"]),
        ('[headword="give up"]', ["gave", "give"]),
        ('[feats contains "Tense=Past"]', ["gave"]),
        ('[pos="NN.*" & head.lemma="give" & deprel="obj"]', ["café", "teas"]),
        ('[object=[lemma="tea"]]', ["give"]),
        ("a:[] [word=a.word]", ["drücken drücken"]),
        ("1:[] 2:[] & 1.tag = 2.tag", ["Drucken drücken", "drücken drücken"]),
        ('a:[upos="VERB"] :: f(a.lemma) = 1', ["known", "Drucken"]),
        ('a:"the"? [upos="NOUN"] :: a.word != "x"', ["the café"]),
        ('"gave" :: match.text_year = "19.."', ["gave"]),
        ('"gave" within <doc genre="news" & year!="1999"/>', []),
        ('"gave" !within <text genre="blog"/>', ["gave"]),
        ('[lemma="give"] []* "up" within 2 words', ["give up"]),
        ('MU(meet "up" (union "gave" "café") -1 0)', ["up"]),
        ('[upos="VERB"]+ </s> within s', ["Drucken drücken drücken"]),
        ('"\\." []', []),
    ],
)
def test_queries_as_users_type_them(index, query, nodes):
    assert find_node_texts(index, query) == nodes


def test_lexicon_lookup_equals_a_full_regex_scan(tmp_path):
    rng = random.Random(0)
    words = {"".join(rng.choices("abAé.ß", k=rng.randint(1, 9))) for _ in range(1500)}
    index = build_test_index(
        tmp_path, [parse_tokens("\n\n".join(f"{w} x X 0 root {w}" for w in sorted(words)))]
    )
    elements = [*"aabbAéß()|??*+.", "\\.", ".*", ".*", "[ab]", "[a-b]", "(a|b)", "{2}", "a" * 8]
    for _ in range(1500):
        pattern = "".join(rng.choices(elements, k=rng.randint(1, 5)))
        name, ignore_case = rng.choice(["word", "word", "tag"]), rng.random() < 0.3
        # Python reads a + after a repetition as possessive, and a ? after a bracket as a flag.
        if re.search(r"[?*+}]\+|\(\?", pattern):
            continue
        try:
            compiled = re.compile(pattern, re.IGNORECASE * ignore_case)
        except re.error:
            continue
        hits = find_hits(index, f'[{name}="{pattern}"{"%c" * ignore_case}]').nodes.tolist()
        assert hits == [i for i, word in enumerate(sorted(words)) if compiled.fullmatch(word)], (
            pattern
        )


def test_a_target_is_marked(index):
    for query in ('"gave" [] @[]', '"gave" []* @[upos="NOUN"]'):
        assert find_hits(index, query).collocates.tolist() == [3]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ('[lemma="give"', 'give"▸ — A closing ] is missing. Try: [lemma="give"]'),
        ("[lemma=give]", '[▸lemma=give] — A value needs quotes. Try: lemma="give"'),
        ("[upos=ADJ]+", 'Try: upos="ADJ"'),
        ("[word=giv.*]", 'Try: [word="giv.*"]'),
        ('[lemma="give]', 'A closing quote is missing. Try: [lemma="give"]'),
        ('[lemma="give] [tag="RP"]', 'Try: [lemma="give"] [tag="RP"]'),
        ('[lemma="a" and tag="b"]', 'Try: [lemma="a" & tag="b"]'),
        ('[lemma="a" OR tag="b"]', 'Try: [lemma="a" | tag="b"]'),
        ('lemma="give"', 'Try: [lemma="give"]'),
        ('[lemma="give"] up', 'Try: [lemma="give"] "up"'),
        ("[give]", 'Try: [word="give"]'),
        ('"a" []{1-3}', 'Try: "a" []{1,3}'),
        ('"a" []{3,1}', "Try: {1,3}"),
        ('"a"%i', 'Try: "a"%c'),
        ('[] [lema="a"]', "character 5 of the query, [] [▸lema"),
        ('[lema="a"]', "Did you mean lemma?"),
        ('"?"', 'try: "\\?"'),
        ('"*ing"', 'try: ".*ing"'),
        ('"a)|(b"', "not a valid regular expression"),
        ('"zzz("', "not a valid regular expression"),
        ('"(?!un).*"', "Join tests instead"),
        ('"a" within p', "Choose from: s, doc, text"),
        ('"a" within <doc genr="x"/>', "Did you mean genre?"),
        ('a:[] :: b.word = "x"', "Unknown label 'b'"),
        ("[parent=[]]", "Unknown link 'parent'"),
        ('"a" </s> "b"', "Matches stay within a sentence"),
        ("[]*", "For every token, try: []"),
        ("[]{999999999}", "more than 250 tokens"),
        ("((<s>{99}){99}){99} []", "more than 250 tokens"),
        ('"(\\w{900}){900}"', "too large"),
        ("[" + "!" * 990 + 'word="a"]', "nested too deeply"),
    ],
)
def test_an_error_shows_its_offset_and_a_correction(index, query, message):
    with pytest.raises(InvalidInputError) as error:
        find_node_texts(index, query)
    assert message in str(error.value)


@pytest.fixture(scope="module")
def long_sentence(tmp_path_factory):
    rows = parse_tokens(f"{'a' * 60} a X 0 root").sample(30_000, with_replacement=True)
    first = pl.int_range(30_000) == 0
    return build_test_index(
        tmp_path_factory.mktemp("long"), [rows.with_columns(sentence_start=first)]
    )


def test_a_pattern_that_would_backtrack_for_ever_is_answered(long_sentence):
    assert not len(find_hits(long_sentence, '"(a+)+b"'))


@pytest.mark.parametrize("strategy", ["standard", "shortest", "longest", "traditional"])
def test_a_gap_between_two_tokens_is_matched_as_the_automaton_would(tmp_path, strategy):
    index = build_test_index(tmp_path, naive_cql.generate_documents(1))
    total = 0
    for gap in ("{0,3}", "{1,2}", "?", "{2,8}"):
        for first, last in [('"a"', '[upos="NOUN"]'), ('"a"', '"a"'), ('"b"', '[word!="a"]')]:
            direct, run = (
                find_hits(index, f"(?{strategy}) {first} {any_token}{gap} {last}")
                for any_token in ("[]", '[word=".*"]')
            )
            assert direct.nodes.tolist() == run.nodes.tolist()
            assert direct.ends.tolist() == run.ends.tolist()
            total += len(direct)
    assert total > 20


def test_exceeding_a_limit_raises_and_releases_the_slow_query_lock(long_sentence, monkeypatch):
    with pytest.raises(InvalidInputError, match="limit of 100,000,000 steps"):
        find_hits(long_sentence, '[]+ "a+" </s>')
    with pytest.raises(InvalidInputError, match="ound its gaps"):
        find_hits(long_sentence, "[]* a:[] []* b:[] []* c:[] :: a.word = b.word & c.tag = a.word")
    assert not limits._slow_query_lock.locked()
    monkeypatch.setattr(search, "MAX_HITS", 29_999)
    with pytest.raises(InvalidInputError, match="limit of 29,999 hits"):
        find_hits(long_sentence, "[]")
    monkeypatch.setattr(limits, "MAX_PATTERN_SECONDS", 0)
    with pytest.raises(InvalidInputError, match="limit of 0 seconds"):
        find_hits(long_sentence, '"[ab]+"')


def test_the_search_starts_from_the_rarest_term(tmp_path, monkeypatch):
    common = parse_tokens("the the DET 0 root\nend end NOUN 1 dep")
    index = build_test_index(
        tmp_path, [pl.concat([common] * 2000), parse_tokens("the the DET 0 root\nx x X 1 a")]
    )
    monkeypatch.setattr(limits, "MIN_STEPS", 50)
    monkeypatch.setattr(limits, "STEPS_PER_TOKEN", 0)
    for query in ('"the" "x"', '[upos="DET"]+ []{0,3} "x"', '"the" within (<s/> containing "x")'):
        assert find_hits(index, query).nodes.tolist() == [4000]
