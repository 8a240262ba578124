"""Regular expressions mean what they mean in PCRE, which CQP and Manatee use."""

import polars as pl
import pytest

from app.index.cql.limits import QueryBudget
from app.index.cql.values import find_matching_texts
from app.index.folding import get_folding
from app.runtime.errors import InvalidInputError

WORDS = [
    "Über",
    "über",
    "ÜBER",
    "ab",
    "aB",
    "a-b",
    "<",
    ">",
    "[",
    "]",
    "&",
    "{",
    "½",
    "42",
    "’",
    "$",
]


def find_matches(pattern):
    words = pl.Series(WORDS)
    return words.gather(
        find_matching_texts(words, pattern, QueryBudget(0), get_folding())
    ).to_list()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[[:alpha:]]+", "Über über ÜBER ab aB"),
        ("[[:upper:]][[:lower:]]+", "Über"),
        ("(?i)[[:upper:]]+", "ÜBER"),
        (r"(?i)\p{Lu}+", "ÜBER"),
        ("[[:^alpha:]]{2}", "42"),
        ("[[:punct:]]", "< > [ ] & { ’ $"),
        (r"\w", "½"),
        (r"\<|\>", "< >"),
        (r"\’|\x3c|\x{3e}|\046", "< > & ’"),
        ("[][]", "[ ]"),
        ("[<&&>]", "< > &"),
        ("a[+--]b", "a-b"),
        (r"[\w-]{3}", "a-b"),
        ("{", "{"),
        (r"\Q$\E|\Q[", "[ $"),
        ("a(?i)b", "ab aB"),
        ("(?i:ü)ber", "Über über"),
        ("(?i)Ü(?-i)ber", "Über über"),
        ("(?i)[^a-z]{2}", "42"),
        ("(?i)[à-ü]BER", "Über über ÜBER"),
        (r"(?#first)(?<name>a)\X\Z", "ab aB"),
    ],
)
def test_pattern_matches_as_in_pcre(pattern, expected):
    assert find_matches(pattern) == expected.split()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a*+b", "possessive quantifiers"),
        ("(?>a)b", "atomic groups"),
        ("(?<=a)b", "look-around"),
        (r"(.)\1", "back-references"),
        ("(a(?R)?b)", "recursion"),
        ("a{,2}", "a{0,3}"),
        ("[:alpha:]+", "[[:alpha:]]"),
        ("[[:letter:]]", "unknown POSIX class"),
        ("(?x)a b", "the flag (?x)"),
        (r"a\Kb", r"the escape \K"),
        ("[z-a]", "invalid character class range"),
        ("[ab", "unclosed character class"),
    ],
)
def test_unsupported_construct_is_refused_by_name(pattern, message):
    with pytest.raises(InvalidInputError) as error:
        find_matches(pattern)
    assert message in str(error.value)
