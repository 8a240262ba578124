"""Emphasis marks, Markdown, Gutenberg editions, subtitles and tags in running text."""

import pytest

from tests.formats.reader_helpers import capture_read_error, read_raw_documents


def read_passages(text, name="a.txt"):
    ((_, _, passages),) = read_raw_documents(text, name)
    return passages


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("A _very_ hard, **very** late, *very* odd one.", "A very hard, very late, very odd one."),
        ("“_No!_” said she--_twice_--to _Emma_'s aunt.", "“No!” said she--twice--to Emma's aunt."),
        (
            "It is _all of the\nsame_ to ***me*** and **_you_**.",
            "It is all of the same to me and you.",
        ),
        ('It&rsquo;s <a href="x">all</a> &amp;<br />more &lt;i&gt;.', "It's all & more <i>."),
        ("See [the rule](https://example.org/a_(b)) here.", "See the rule here."),
    ],
)
def test_inline_markup_is_removed_from_plain_text(written, expected):
    assert read_passages(written) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Call get_row_count or _private_name on 2*3*4 * 5 * 6.",
        "Fill in ____ and ____, you d*** f***!",
        "Deletions have a '_' between exons, and insertions a '_' too.",
        "Compare *goed with *wented.",
        "A star* or two*. See https://example.org/_a_/ and @_ada_ on #monday [1](a).",
    ],
)
def test_literal_marks_are_kept(text):
    assert read_passages(text) == [text]


def test_markdown():
    source = """---
title: "The case"
year: 2001
---
# The verdict

It was a _very_ hard
Decision[^1] &amp; a [late][ref] one. ![Logo](logo.png)<!-- draft -->

```python
import os
```

> - [x] First `item`
> -\xa0Second\0

| Word | Use |
|------|-----|

[ref]: https://example.org
"""
    passages = ["The verdict", "It was a very hard Decision & a late one."]
    passages += ["First item", "Second", "Word", "Use"]
    assert read_raw_documents(source, "a.md") == [
        ("a.md", {"title": "The case", "year": "2001"}, passages)
    ]


def test_heading_marks_in_plain_text():
    assert read_passages("## The verdict\nIt was late.") == ["The verdict", "It was late."]


def test_gutenberg_header_and_licence_are_dropped():
    source = """An eBook for anyone.\n\nTitle: A Tale\nAuthor: Anon\n
*** START OF THE PROJECT GUTENBERG EBOOK A
TALE ***\n\n[Illustration]\n\nIt was _very_ late.\n
*** END OF THE PROJECT GUTENBERG EBOOK A TALE ***\nThe licence.\n"""
    metadata = {"title": "A Tale", "author": "Anon"}
    assert read_raw_documents(source, "pg1.txt") == [("pg1.txt", metadata, ["It was very late."])]


SUBRIP = """1
00:00:01,000 --> 00:00:03,000
{\\an8}[door slams]
We have to make...

2
00:00:03,100 --> 00:00:05,000 X1:10
<i>...a decision</i> in
1984

3
00:00:06,000 --> 00:00:07,000
- ANNA: Now? (SIGHS)
- Yes &amp; no.
"""
WEBVTT = """WEBVTT
Kind: captions

intro
00:01.000 --> 00:03.000 align:start
<v Ben>We have to make

NOTE not speech
nor this

second cue
00:03.100 --> 00:05.000
a <c.red>decision</c> in 1984

00:06.000 --> 00:07.000
>> Now?
>> Yes &amp; no.
"""
SUBSTATION = r"""[Script Info]
Title: A film
[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,We have to make\N{\i1}a decision{\i0} in 1984
Comment: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,Not speech
Dialogue: 0,0:00:06.00,0:00:07.00,Default,,0,0,0,,- Now?\N- Yes & no.
"""
SUBVIEWER = """0:00:01.000,0:00:03.000
We have to make a decision in 1984

0:00:06.000,0:00:07.000
- Now?
Yes & no.
"""


@pytest.mark.parametrize("name", ["a.srt", "a.txt"])
@pytest.mark.parametrize(
    "source",
    [
        SUBRIP,
        SUBRIP.replace("\n\n", "\n"),
        SUBRIP.replace("\n", "\n\n"),
        WEBVTT,
        SUBSTATION,
        SUBVIEWER,
    ],
    ids=["srt", "srt-compact", "srt-double-spaced", "vtt", "ass", "sbv"],
)
def test_subtitles_keep_only_the_speech(source, name):
    assert read_passages(source, name) == [
        "We have to make a decision in 1984",
        "Now?",
        "Yes & no.",
    ]


def test_scrolling_captions_count_once():
    source = "WEBVTT\n\n00:01.000 --> 00:02.000\n \nwe<00:00:01.500><c> must</c>\n\n"
    source += "00:02.000 --> 00:03.000\nwe must\ngo<00:00:02.500><c> now</c>\n"
    assert read_passages(source, "a.vtt") == ["we must go now"]


@pytest.mark.parametrize(
    "template",
    [
        '<text id="{id}" level="{level}">\n{text}\n</text>\n',
        "<TEXT id={id}\n  level='{level}'>\n{text}\n",
        '<doc id="{id}" level="{level}"><p>{text}</p></doc>',
        '<text id="{id}" level="{level}"/>\n{text}\n',
        '<essay id="{id}" level="{level}">\n<s>{text}</s>\n</essay>\n',
        '<doc id="{id}">\n<level>{level}</level>\n<text>\n{text}\n</text>\n</doc>\n',
        '<doc id="{id}">\n<header>\nNo text.<level>{level}</level></header>\n{text}\n</doc>\n',
        '<div level="{level}">\n<text id="{id}">\n{text}\n</text>\n</div>\n',
    ],
)
def test_tags_become_documents_and_metadata(template):
    source = template.format(id="e1", level="B1", text='I <err type="x">made</err> a choice.')
    source += template.format(id="e2", level="C1", text="We agree &amp; a <b or c> d.")
    assert read_raw_documents(source, "essays.txt") == [
        ("e1", {"id": "e1", "level": "B1"}, ["I made a choice."]),
        ("e2", {"id": "e2", "level": "C1"}, ["We agree & a <b or c> d."]),
    ]


def test_header_fields_above_a_text():
    source = "<level=B1>\n<L1: German>\nI made a choice.\n"
    assert read_raw_documents(source, "a.txt") == [
        ("a.txt", {"level": "B1", "L1": "German"}, ["I made a choice."])
    ]


def test_text_outside_the_tags_is_kept():
    source = 'A preface.\n<text id="a" rule="x > y">\nThe body.\n</text>\nAn afterword.\n'
    assert read_raw_documents(source, "a.txt") == [
        ("a.txt", {}, ["A preface."]),
        ("a", {"id": "a", "rule": "x > y"}, ["The body."]),
        ("a.txt:3", {}, ["An afterword."]),
    ]


def test_documents_span_chunks():
    source = "".join(f'<doc id="{n}">\n{"It rains here. " * 9000}\n</doc>\n' for n in range(3))
    source += f'<doc id="3">\n{"It rains here.\n" * 20_000}</doc>'
    counts = [
        (name, " ".join(passages).count("rains"))
        for name, _, passages in read_raw_documents(source, "a")
    ]
    assert counts == [("0", 9000), ("1", 9000), ("2", 9000), ("3", 20_000)]


def test_xml_is_read_only_if_its_elements_are_known():
    source = '<?xml version="1.0"?>\n<corpus><text id="a"><p>It rains.</p></text></corpus>'
    assert read_raw_documents(source, "a.xml") == [("a", {"id": "a"}, ["It rains."])]
    assert "XML" in capture_read_error(source.replace("p>", "price>"), "a.xml").cause


def test_record_with_only_markup_is_no_document():
    source = "id,text\na,<p>&nbsp;</p>\nb,It rains.\n"
    assert read_raw_documents(source, "a.csv") == [("b", {"id": "b"}, ["It rains."])]
