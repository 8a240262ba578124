import polars as pl
import pytest

from app.nlp.particles import split_particle_verbs
from tests.nlp.trees import get_joined_lemmas
from tests.snippets import parse_tokens


@pytest.mark.parametrize(
    ("language", "snippet", "expected"),
    [
        ("en", "gave give VERB 0 root; UP UP ADP 1 compound:prt", ["give up", None]),
        ("de", "greift greifen VERB 0 root; an an ADP 1 compound:prt", ["angreifen", None]),
        ("de", "angegriffen angreifen VERB 0 root", ["angreifen"]),
        # The source has joined them already, but "angeln" merely begins like its particle.
        ("de", "greift angreifen VERB 0 root; an an ADP 1 compound:prt", ["angreifen", None]),
        ("en", "gave give_up VERB 0 root; up up ADP 1 compound:prt", ["give_up", None]),
        ("de", "angelt angeln VERB 0 root; an an ADP 1 compound:prt", ["anangeln", None]),
        ("en", "follow follow NOUN 0 root; up up ADP 1 compound:prt", ["follow", "up"]),
        ("en", "went go VERB 0 root; up up ADV 1 advmod", ["go", "up"]),
        (
            "en",
            "come come VERB 0 root; on on ADP 1 compound:prt; in in ADP 1 compound:prt",
            ["come on", None, "in"],
        ),
        ("en", "", []),
    ],
)
def test_joining(language, snippet, expected):
    assert get_joined_lemmas(parse_tokens(snippet.replace("; ", "\n")), language) == expected


@pytest.mark.parametrize(
    ("language", "lemmas", "expected"),
    [
        ("en", ["give", "give up", "forgive", "opt_in"], [(1, "give", "up"), (3, "opt", "in")]),
        ("de", ["fangen", "anfangen", "angeln", "empfangen"], [(1, "fangen", "an")]),
        ("de", ["geben", "ausgeben", "herausgeben"], [(1, "geben", "aus"), (2, "geben", "heraus")]),
        ("de", [], []),
    ],
)
def test_splitting(language, lemmas, expected):
    particle_verbs = split_particle_verbs(pl.Series(lemmas, dtype=pl.String), language)
    assert particle_verbs.select("row", "verb", "particle").rows() == expected
