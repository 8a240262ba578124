"""Compares the kernels with simple reference implementations."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.formats.vertical_kernels import (
    LINE_FLAGS,
    SPACING_FLAGS,
    find_sentence_starts,
    infer_punctuation_spacing,
    intern_lines,
)


def pack_flags(rows, names):
    return np.array([sum(1 << names.index(name) for name in row) for row in rows], np.int16)


def intern_line_list(lines):
    data = np.frombuffer(b"".join(line + b"\n" for line in lines), np.uint8)
    line_ids, distinct = intern_lines(data, len(lines), 1)
    return line_ids.tolist(), distinct.tobytes().split(b"\n")[:-1]


@given(st.lists(st.text("ab\tä", max_size=3).map(str.encode)))
def test_lines_are_numbered_by_first_appearance(lines):
    distinct = list(dict.fromkeys(lines))
    assert intern_line_list(lines) == ([distinct.index(line) for line in lines], distinct)


def test_more_distinct_lines_than_the_table_holds():
    lines = [b"%d" % (n % 280_000) for n in range(300_000)]
    line_ids, distinct = intern_line_list(lines)
    assert [distinct[line_id] for line_id in line_ids] == lines


LINES = ["token", "token final", "token closing", "token one", "opens edge", "closes edge"]
LINES += ["loose", "glue"]


@given(st.lists(st.sampled_from(LINES).map(str.split), min_size=10), st.booleans())
def test_sentences(lines, starts_in_sentence):
    tokens = [index for index, line in enumerate(lines) if "token" in line]

    def is_outside_sentence(index):
        tags = [line[0] for line in lines[: index + 1] if "edge" in line]
        return tags[-1] == "closes" if tags else not starts_in_sentence

    def is_boundary(index):
        return "edge" in lines[index] or ("loose" in lines[index] and is_outside_sentence(index))

    def is_sentence_start(index):
        last_boundary = max((edge for edge in range(index) if is_boundary(edge)), default=0)
        preceding = [lines[token] for token in tokens if last_boundary <= token < index]
        words = [line for line in preceding if "closing" not in line]
        ended = words and "final" in words[-1] and lines[index] == ["token"]
        return not preceding or (
            is_outside_sentence(index) and bool(ended or "one" in lines[index])
        )

    glued = [["glue"] in lines[index:next_index] for index, next_index in pairwise([*tokens, None])]
    actual = find_sentence_starts(
        pack_flags(lines, LINE_FLAGS), np.array([0]), np.array([starts_in_sentence])
    )
    assert [array.tolist() for array in actual] == [
        tokens,
        [*map(is_sentence_start, tokens)],
        glued,
    ]


WORDS = ["", "left", "right", "quote any_quote", "right any_quote"]


@given(st.lists(st.lists(st.sampled_from(WORDS).map(str.split), min_size=1), min_size=1))
def test_spacing(sentences):
    sides = []
    for words in sentences:
        for index, word in enumerate(words):
            in_quotation = sum("any_quote" in preceding for preceding in words[: index + 1]) % 2
            opens = in_quotation and index + 1 < len(words) and "left" not in words[index + 1]
            sides.append(["right" if opens else "left"] if "quote" in word else word)
    glued = [
        "right" in current or "left" in following for current, following in pairwise([*sides, []])
    ]
    starts = np.array([index == 0 for words in sentences for index in range(len(words))])
    spacing_flags = pack_flags([word for words in sentences for word in words], SPACING_FLAGS)
    assert infer_punctuation_spacing(spacing_flags, starts).tolist() == glued
