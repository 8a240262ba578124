"""Parsed files that predate CoNLL-U: the WaCky corpora and the shared tasks' formats."""

import pytest

from tests.formats.reader_helpers import (
    capture_read_error,
    list_sentences,
    read_block,
    reconstruct_text,
)

ROWS = [
    ("The", "the", "DT", 2, "NMOD"),
    ("decisions", "decision", "NNS", 3, "SBJ"),
    ("were", "be", "VBD", 0, "ROOT"),
    ("reversed", "reverse", "VBN", 3, "VC"),
    (".", ".", ".", 3, "P"),
]
EXPECTED = [
    ("the", "DT", 1, "det"),
    ("decision", "NNS", 2, "nsubj:pass"),
    ("be", "VBD", 1, "aux:pass"),
    ("reverse", "VBN", 0, "root"),
    (".", ".", -1, "punct"),
]
WACKY = "{word} {lemma} {tag} {id} {head} {label}"
CONLL_2009 = "{id} {word} {lemma} x {tag} FW _ _ {head} 0 {label} DEP _ _"


def format_sentence(pattern, rows=ROWS):
    lines = (
        pattern.format(id=index, word=word, lemma=lemma, tag=tag, head=head, label=label)
        for index, (word, lemma, tag, head, label) in enumerate(rows, 1)
    )
    return "".join(line.replace(" ", "\t") + "\n" for line in lines)


@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
@pytest.mark.parametrize(
    "pattern",
    [
        WACKY,
        "{word} {tag} {lemma} {id} {head} {label}",
        "{word} {tag} {lemma} {head} {label}",
        "{id} {word} {lemma} {tag:.2} {tag} _ {head} {label} _ _",
        "{id} {word} {lemma} {tag} {tag} _ {head} {label}",
        "{id} {word} {lemma} {tag} O {head} {label}",
        "{id} {word} {lemma} _ {tag} {word} {lemma} {tag} {head} {label} _ A0",
        CONLL_2009,
        "{id} {word} _ {lemma} _ {tag} _ _ _ {head} _ {label} _ _",
    ],
)
def test_layouts_are_detected(pattern, name):
    block = read_block((format_sentence(pattern) + "\n") * 2, name)
    assert block.tokens.select("lemma", "tag", "head", "deprel").rows() == EXPECTED * 2
    assert reconstruct_text(block) == "The decisions were reversed. The decisions were reversed."


@pytest.mark.parametrize("columns", [None, ("word", "lemma", "tag", "id", "head", "deprel")])
def test_wackypedia(columns):
    text = f'<text id="wikipedia:"Weird" Al">\n<s>\n{format_sentence(WACKY)}</s>\n</text>\n'
    block = read_block(text, "wackypedia_en1.xml", columns=columns)
    assert block.tokens.select("lemma", "tag", "head", "deprel").rows() == EXPECTED
    assert block.documents[0].name == 'wikipedia:"Weird" Al'


def test_malt_tab():
    block = read_block((format_sentence("{word} {tag} {head} {label}") + "\n") * 2)
    assert block.tokens.select("tag", "head", "deprel").rows() == [row[1:] for row in EXPECTED] * 2


@pytest.mark.parametrize("pattern", [CONLL_2009, "{word} {tag} B-NP O"])
def test_space_separated_columns_are_not_parsed_as_prose(pattern):
    assert "has no tab" in capture_read_error(format_sentence(pattern).replace("\t", " ")).cause


def test_argument_columns_vary_between_sentences():
    text = "\n".join(format_sentence(CONLL_2009 + " A0" * count) for count in (2, 0, 5))
    assert read_block(text, "a.conll").tokens.select("lemma", "tag", "head", "deprel").rows() == (
        EXPECTED * 3
    )


@pytest.mark.parametrize(
    "pattern", [WACKY, CONLL_2009, "{id} {word} _ {lemma} _ {tag} _ _ _ _ _ _ _ _"]
)
def test_parse_with_unknown_labels_is_dropped_and_tags_are_kept(pattern):
    labels = ["Atr", "Sb", "AuxV", "Pred", "AuxK"]
    rows = [(*row[:4], label) for row, label in zip(ROWS, labels, strict=True)]
    block = read_block(format_sentence(pattern, rows), "a.conll")
    assert list_sentences(block) == ["The decisions were reversed ."]
    assert block.tokens.select("upos", "deprel").row(1) == ("NOUN", "")
