"""Each construct of CQP and of Sketch Engine gives their result, or is refused by name."""

import pytest

from app.index.metadata import DocumentMetadata
from app.index.passages import render_passages
from app.index.search import find_documents, find_hits
from app.runtime.errors import InvalidInputError
from tests.index.random_corpora import build_test_index
from tests.snippets import parse_tokens

DOCUMENTS = [
    """
    The the DET 3 det DT
    big big ADJ 3 amod JJ
    dogs dog NOUN 4 nsubj NNS Number=Plur
    help help VERB 0 root VBP Number=Plur|Tense=Pres
    " " PUNCT 4 punct ''
    """,
    """
    The the DET 2 det DT
    help help NOUN 0 root NN Number=Sing

    Help help VERB 0 root VB
    \\ \\ SYM 1 dep SYM
    """,
]
METADATA = DocumentMetadata([{"genre": "news", "year": "1999"}, {"genre": "blog", "year": "2005"}])
OPTIONAL = '"The" a:[upos="ADJ"]? [upos="NOUN"] :: '


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build_test_index(
        tmp_path_factory.mktemp("constructs"), list(map(parse_tokens, DOCUMENTS))
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('[lempos="dog-n|help-v"]', "dogs; help; Help"),
        ('[lempos="(dog|help)-n"]', "dogs; help"),
        ('[lempos="d.*-n|b.*"]', "big; dogs"),
        ('[lempos="help-[nj]"]', "help"),
        ('[lempos="the-x"]', "The; The"),
        ('[lempos="big-[aj]"]', "big"),
        ('[lempos="big-r"]', ""),
        ('[lempos="HELP-N"%c]', "help"),
        ('[lempos!=".*-[xv]"]', "big; dogs; help"),
        ("1:[] 2:[] & 1.lempos = 2.lempos", ""),
        ('[lc="The"]', ""),
        ('[word_lc="[^A-Z]{3}"]', "The; big; The"),
        ('""""', '"'),
        ("[tag='''''']", '"'),
        ('"big""dogs"', "big dogs"),
        ('[word=="\\\\"]', "\\"),
        ('[feats matches "Number=.*"]', "dogs; help"),
        ('[feats contains "T.*s"]', "help"),
        ("[word=lemma & strlen(word) > 3]", "help; help"),
        ("[f(lemma) = 3 & lbound(s)]", "Help"),
        ('[_.tag="JJ" & s] # a comment', "big"),
        ("[_ = 2 | #7]", "dogs; Help"),
        ("[#1-2]", "big; dogs"),
        ('a:"The" [tag!=a.tag]{2,3}', "The big dogs"),
        (OPTIONAL + "a", "The big dogs"),
        (OPTIONAL + "!a", "The help"),
        (OPTIONAL + '!(a.word="big")', "The help"),
        (OPTIONAL + 'a.word!="big"', ""),
        (OPTIONAL + 'a -> a.word="small"', "The help"),
        ('a:"The" [] b:[] :: distance(a, b) = 2 & a < b', "The big dogs"),
        ('"The" @a:[] :: a.upos="NOUN"', "The help"),
        ('"help" :: int(match.text_year) > 2000', "help"),
        ('"dogs" within <s>', "dogs"),
        ('"The" [] within ! <doc genre="news"/>', "The help"),
        ('"The" [] within <doc genre="news">', "The big"),
        ("<doc> [] []", "The big; The help"),
        ('<text_genre="blog"> [] []', "The help"),
        ("[] </doc>", '"; \\'),
        ("<s> []* </s> within 2", "The help; Help \\"),
        ('"The" []* "dogs" within 2', ""),
        ('"The" []* "dogs" within 2 words', "The big dogs"),
        ('"The" []+ containing 3', "The big dogs"),
        ('"The" []{1,3} containing [upos="VERB"]', "The big dogs help"),
        ('"dogs" within "The" []+', "dogs"),
        ('MU "dogs"', "dogs"),
    ],
)
def test_construct_gives_the_peers_result(index, query, expected):
    hits = find_hits(index, query, lambda: METADATA)
    assert (
        "; ".join(line.node for line in render_passages(index, index.get_layer("form"), hits))
        == expected
    )


def test_greater_than_is_not_read_as_the_end_of_a_tag(index):
    assert find_documents(index, "year>2000", METADATA).tolist() == [False, True]
    assert len(find_hits(index, '"The" within <doc year>2000>', lambda: METADATA)) == 1


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ('TAB "a" {0,2} "b"', "A TAB query"),
        ('A = "a";', "A named query"),
        ('"a" [: upos="NOUN" :]', "look-ahead"),
        ("<<np>>", "region element"),
        ('"a" @1[]', "numbered target"),
        ("/np[]", "A macro"),
        ("[lemma=$days]", "word list variable"),
        ('"a" cut 10', "cut is not"),
        ('"a" within s expand to s', "expand to"),
        ('"a" [] show match .. matchend[-1]', "match selector"),
        ('"a" :OTHER "b"', "aligned corpus"),
        ('"a" within other: "b"', "aligned corpus"),
        ('[ws("a-n", "object", "b-v")]', "ws()"),
        ('[term("a b")]', "term()"),
        ('[swap(1, word="a")]', "swap()"),
        ('~20"a-n"', "thesaurus operator"),
        ('a:[] b:[] :: normalize(a.word, "c") = b.word', "normalize()"),
        ("a:[] b:[] :: ambiguity(unify(a.feats, b.feats)) > 0", "ambiguity()"),
        ('(meet 1:"a" 2:"b" -1 1)', "label inside meet"),
        ('!"a"', "complement operator"),
        ('"a" within !"b"', "complement operator"),
        ('[word>="a"]', ">= is not supported"),
        ('"a" []* "b" within text', "within one sentence"),
        ('a:[] [tag=a.tag]+ "."', "cannot refer to a label"),
        ('[lempos="dog"]', "A lempos ends in"),
        ('[lempos="big-a"]', 'Try: [lempos="big-j"]'),
        ('[lempos="dog-n|the-d"]', "-d does not mean determiner"),
        ('"a"; "b"', "More than one command"),
    ],
)
def test_unsupported_construct_is_refused_by_name(index, query, name):
    with pytest.raises(InvalidInputError) as error:
        find_hits(index, query, lambda: METADATA)
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("query", "hit_count"),
    [
        ('[lemma="o’clock"]', 2),
        ('[lemma="o’c[a-z]+"]', 2),
        ('[lempos="\ufb01nal-j"]', 1),
        ('[lemma="o[^’]+"]', 1),
        ('[word="o’clock"]', 1),
    ],
)
def test_a_lemma_pattern_also_matches_its_normalized_typography(tmp_path, query, hit_count):
    text = "o'clock o'clock ADV 0 root\no’clock o’clock ADV 1 dep\nfinal final ADJ 1 dep"
    index = build_test_index(tmp_path, [parse_tokens(text)])
    assert len(find_hits(index, query, lambda: METADATA)) == hit_count
