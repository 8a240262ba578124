import textwrap

import pytest

from app.formats.reflow import split_paragraphs

FIRST = (
    "The committee met on a wet morning in March and reached a decision that nobody in "
    "London had expected of it. Its members then went home by the last train of the day."
)
SECOND = "A second meeting was called for the following week, but only three of them came to it."


def wrap_text(text):
    return textwrap.fill(text, 50)


@pytest.mark.parametrize(
    "text",
    [
        f"A Heading\n\n{wrap_text(FIRST)}\n\n{wrap_text(SECOND)}\n",
        f"A Heading\n{wrap_text(FIRST)}\n{wrap_text(SECOND)}",
        textwrap.indent(f"A Heading\n{wrap_text(FIRST)}\n  \n\n{wrap_text(SECOND)}", "      "),
        f"A Heading\n{wrap_text(FIRST)}\n{wrap_text(SECOND)}".replace("\n", " \n"),
        f"A Heading\n{wrap_text(FIRST)}\n{wrap_text(SECOND)}".replace("\n", "\n\n"),
        f"A Heading\n{wrap_text(FIRST)}\n{wrap_text(SECOND)}".replace("wet ", "wet\n\n"),
        f"A Heading\n{FIRST}\n{SECOND}\n",
    ],
)
def test_paragraphs_and_headings_survive_any_layout(text):
    assert split_paragraphs(text, "en") == ["A Heading", FIRST, SECOND]


@pytest.mark.parametrize(
    "lines",
    [
        ["Markets fall again", "Minister resigns today", "Storm hits the coast"],
        ["One sentence here.", "And another there.", "iPhones sell well."],
        [FIRST, "Agenda", "a) the first item", "b) the second item"],
    ],
)
def test_unwrapped_lines_are_not_joined(lines):
    assert split_paragraphs("\n".join(lines), "en") == lines


@pytest.mark.parametrize(
    ("broken", "language", "joined"),
    [
        ("govern-\nment", "en", "government"),
        ("govern\xad\nment", "en", "government"),
        ("wet-\nmorning", "en", "wet-morning"),
        ("co-\nop co-op", "en", "co-op co-op"),
        ("no-\nbody", "en", "nobody"),
        ("e-\nmail", "en", "e-mail"),
        ("anti-\nAmerican", "en", "anti-American"),
        ("1990-\n1995", "en", "1990-1995"),
        ("Ein-\nund Ausfuhr", "de", "Ein- und Ausfuhr"),
        ("auf-\nnehmen auf nehmen", "de", "aufnehmen auf nehmen"),
    ],
)
def test_hyphens_at_line_ends(broken, language, joined):
    text = f"{wrap_text(FIRST)}\n\nHere is a line that runs on as far as {broken} here."
    assert (
        split_paragraphs(text, language)[1]
        == f"Here is a line that runs on as far as {joined} here."
    )


def test_a_short_line_within_a_paragraph_is_no_heading():
    broken = "They came from\nOxford and from\n\nCambridge in the spring of that same wet year."
    text = f"{wrap_text(FIRST)} {broken}\nThe Next Heading\n{wrap_text(SECOND)}"
    first = " ".join([FIRST, *broken.split()])
    assert split_paragraphs(text, "en") == [first, "The Next Heading", SECOND]


def test_a_text_that_breaks_no_words_keeps_its_hyphens():
    text = wrap_text(f"{FIRST} " * 10) + "\nIt is well-\nknown."
    assert split_paragraphs(text, "en")[-1].endswith("It is well-known.")


def test_invisible_characters_go_but_persian_keeps_its_joiner():
    text = "Dru\u0308\xadcken\u200b\x07 \x1b[32ma\u200cb\xa0\u2003c می\u200cروم"
    assert split_paragraphs(text, "de") == ["Drücken ab c می\u200cروم"]


def test_interrupted_sentence_is_joined_only_among_complete_ones():
    broken = ["Wir wollen das, was auf uns zukommt, solidarisch", "auf viele Schultern verteilen."]
    complete_lines = ["Das ist so. " * 20 + "Ja."] * 3
    assert split_paragraphs("\n".join(complete_lines + broken), "de") == [
        *complete_lines,
        " ".join(broken),
    ]
    posts = ["so " * 60 + "true", "yes it is"] * 3
    assert split_paragraphs("\n".join(posts), "en") == posts


@pytest.mark.parametrize("context", ["Ende.", wrap_text(FIRST), FIRST * 2])
@pytest.mark.parametrize(
    "paragraph",
    [
        "Die Bürger äußern große\nZweifel an der Lösung.",
        "I met\nJohn in London\nlast week.",
        "Wir trafen Dr.\nMüller in der Stadt\nBerlin.",
        "The day is done,\nThe night has come.",
        "She asked what\nI thought.",
    ],
)
def test_short_lines_of_a_sentence_are_joined(paragraph, context):
    assert split_paragraphs(f"{paragraph}\n\n{context}", "de")[0] == paragraph.replace("\n", " ")


@pytest.mark.parametrize(
    "paragraph",
    [
        "The Verdict\nJudges came late.",
        "Prices rise again\nThe bank is worried.",
        "Competing interests\nNobody declared one.",
        "Chapter 1\nRain fell.",
        "We need\n- milk\n- bread.",
        "Anna: well\nBen: go on.",
        "apples\npears\nplums",
    ],
)
def test_short_headings_and_lists_stay_separate(paragraph):
    assert split_paragraphs(f"{paragraph}\n\n{FIRST}", "en") == [*paragraph.split("\n"), FIRST]


def test_japanese_lines_are_joined_without_a_space():
    assert split_paragraphs("政府は難しい決\n定を下した。", "ja") == ["政府は難しい決定を下した。"]


def test_heading_above_a_wrapped_paragraph_stays_separate():
    heading = "Risk of infection after an operation"
    body = "Rats were examined daily. " + FIRST
    text = f"{heading}\n{textwrap.fill(body, 70)}\n\n{textwrap.fill(FIRST, 70)}"
    assert split_paragraphs(text, "en") == [heading, body, FIRST]
