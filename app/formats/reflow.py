"""Detects paragraphs in plain text, by classifying each line break as a wrap or a boundary."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from app.formats.characters import normalize_characters

_SOFT_HYPHEN = "\xad"
_MAX_WRAP_WIDTH = 160
_SHORT_LINE_CHARACTERS = 50
_MAX_PARAGRAPH_LINES = 40
_ENDS_SENTENCE = re.compile(r"""[.!?:…。！？]["'”’“»«)\]]*$""")
_HAS_SENTENCE_END = re.compile(r"(?:[a-z]{3}|[)\]] ?)[.!?](?: |$)")
_LIST_ITEM = re.compile(r"(?:[•▪◦*]|[a-z]\)|\([a-z]\))\s")
_NUMBERED_ITEM = re.compile(r"(?:[-–—+>]|\d{1,2}(?:\)|\.(?:\d+\.?)*))\s")
_SPEAKER_LABEL = re.compile(r"[A-Z][\w.]*(?: [A-Z][\w.]*)?: ")
_ABBREVIATION = re.compile(r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Nr)|[ .][^\W\d])\.$")
_UNSPACED_PAIR = re.compile(r"[\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]{2}")
# Function words, which have a capital only at the start of a sentence.
_SENTENCE_OPENERS = re.compile(
    r"""["“„'‘«»]?(?:The|This|That|These|There|An?|It|He|She|We|They|You|In|On|At|For|If|When"""
    r"|As|But|Our|My|Der|Die|Das|Eine?|Es|Er|Wir|Ich|Im|Am|Le|La|Les|Une?|Il|El|Los)\s"
)
# Function words, which end neither a sentence nor a heading.
_DANGLING_WORD = re.compile(
    r" (?:the|an?|of|in|to|and|with|de[rmns]|die|das|eine[mnrs]?|im|von|und)$"
)
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_BROKEN_WORD = re.compile(r"\b(\w+)-\n\s*(?=(\w+))")
# As in "Ein- und Ausfuhr" and "pre- and post-war".
_AFTER_SUSPENDED_HYPHEN = {"and", "or", "und", "oder", "bzw", "sowie"}


@dataclass(frozen=True)
class _TextLine:
    text: str
    blanks_before: int
    trailing_space: bool


@dataclass(frozen=True)
class _WrapLayout:
    """The wrap `width`, and the blank lines or trailing space that follow lines by default."""

    width: int
    default_blank_lines: int
    is_padded: bool


def split_paragraphs(text: str, language: str) -> list[str]:
    """Return the paragraphs and headings of `text`, unwrapped, dehyphenated and single-spaced."""
    lines = _parse_lines(text)
    width = _detect_wrap_width(lines)
    joins = _find_wrapped_joins(lines, width) if width else _find_interruptions(lines)
    # German capitalises nouns, many of which are also verb forms.
    vocabulary = set(text.split()) if language != "de" else set()
    max_width = _SHORT_LINE_CHARACTERS if width else _MAX_WRAP_WIDTH
    for index in _find_short_line_joins(lines, max_width, vocabulary):
        joins[index] = True
    hyphen_count = sum(map(_has_trailing_hyphen, (line.text for line in lines)))
    word_counts = Counter(_WORD.findall(text.lower()) if hyphen_count else ())
    # Where words are broken to fill the lines, far more lines than this end in a hyphen.
    is_hyphenated = hyphen_count > len(lines) / 30
    paragraph_parts = [[line.text] for line in lines[:1]]
    for (previous_line, next_line), is_joined in zip(pairwise(lines), joins, strict=True):
        if not is_joined:
            paragraph_parts.append([next_line.text])
        elif _has_trailing_hyphen(previous_line.text):
            paragraph_parts[-1][-1] = previous_line.text[:-1]
            paragraph_parts[-1] += [
                _resolve_hyphen(
                    previous_line.text, next_line.text, word_counts, language, is_hyphenated
                ),
                next_line.text,
            ]
        else:
            paragraph_parts[-1] += [
                get_line_separator(previous_line.text, next_line.text),
                next_line.text,
            ]
    return ["".join(parts) for parts in paragraph_parts]


def get_line_separator(previous_line: str, next_line: str) -> str:
    """Return what replaces a line break in a sentence: "" in Chinese and Japanese, else " "."""
    return "" if _UNSPACED_PAIR.fullmatch(previous_line[-1:] + next_line[:1]) else " "


def unwrap_paragraph(paragraph: str, language: str) -> str:
    """Return a single `paragraph` on one line, resolving the hyphens at its line ends."""
    if "-\n" in paragraph:
        word_counts = Counter(_WORD.findall(paragraph.lower()))
        paragraph = _BROKEN_WORD.sub(
            lambda match: (
                match[1] + _resolve_hyphen(f"{match[1]}-", match[2], word_counts, language, True)
            ),
            paragraph,
        )
    return " ".join(paragraph.split())


def _parse_lines(text: str) -> list[_TextLine]:
    lines, blank_count = [], 0
    for raw_line in normalize_characters(
        re.sub(_SOFT_HYPHEN + r"[ \t]*\n\s*", "", text)
    ).splitlines():
        if words := raw_line.split():
            lines.append(_TextLine(" ".join(words), blank_count, raw_line[-1] == " "))
        blank_count = 0 if words else blank_count + 1
    return lines


def _find_wrapped_joins(lines: list[_TextLine], width: int) -> list[bool]:
    """Return for each line break of a hard-wrapped text whether the paragraph continues."""
    layout = _WrapLayout(
        width,
        default_blank_lines=sorted(line.blanks_before for line in lines[1:])[len(lines) // 10],
        is_padded=sum(line.trailing_space for line in lines) >= len(lines) / 2,
    )
    joins = []
    in_paragraph_body = False
    for previous_line, next_line in pairwise(lines):
        # Past its first sentence, a paragraph is no heading, and goes on until a sentence ends.
        in_paragraph_body = in_paragraph_body or bool(_HAS_SENTENCE_END.search(previous_line.text))
        joins.append(_is_paragraph_continued(previous_line, next_line, layout, in_paragraph_body))
        in_paragraph_body &= joins[-1]
    return joins


def _find_interruptions(lines: list[_TextLine]) -> list[bool]:
    """Return for each line break of an unwrapped text whether it interrupts a sentence.

    This applies only if at least 75% of `lines` end a sentence. Minutes break a sentence wherever
    the audience interrupted it.
    """
    is_sentence_end = [has_final_punctuation(line.text) for line in lines]
    most_lines_end_sentence = sum(is_sentence_end) >= 0.75 * len(lines)
    return [
        most_lines_end_sentence
        and not is_complete
        and next_line.text[0].islower()
        and not _LIST_ITEM.match(next_line.text)
        and previous_line.text.count(" ") > 5
        for (previous_line, next_line), is_complete in zip(
            pairwise(lines), is_sentence_end, strict=False
        )
    ]


def _find_short_line_joins(
    lines: list[_TextLine], max_width: int, vocabulary: set[str]
) -> Iterator[int]:
    """Yield the index of each short line whose sentence continues on the next line.

    Only the breaks before a paragraph's last sentence end qualify, which excludes lists. In a
    paragraph with a line longer than `max_width`, a short line is usually a heading.
    """
    starts = [index for index, line in enumerate(lines) if line.blanks_before or not index]
    for start, end in pairwise([*starts, len(lines)]):
        if not 1 < end - start <= _MAX_PARAGRAPH_LINES:
            continue
        texts = [line.text for line in lines[start:end]]
        while texts and (texts[-1][-1] == ":" or not has_final_punctuation(texts[-1])):
            texts.pop()
        is_narrow = all(len(text) <= max_width for text in texts)
        continues = False
        for index, (previous_line, next_line) in enumerate(pairwise(texts), start):
            is_candidate = is_narrow or bool(_DANGLING_WORD.search(previous_line[-8:]))
            if continues := is_candidate and _is_sentence_continued(
                previous_line, next_line, vocabulary, in_sentence=continues
            ):
                yield index


def _is_sentence_continued(
    previous_line: str, next_line: str, vocabulary: set[str], *, in_sentence: bool
) -> bool:
    """Return whether the sentence in `previous_line` continues in `next_line`.

    `in_sentence` says that `previous_line` is itself a continuation, and so is not a heading.
    """
    if any(pattern.match(next_line) for pattern in (_LIST_ITEM, _NUMBERED_ITEM, _SPEAKER_LABEL)):
        return False
    if not any(map(str.isalpha, previous_line)):
        return False
    if has_final_punctuation(previous_line):
        return (
            next_line[0].islower()
            if previous_line[-1] != "."
            else bool(_ABBREVIATION.search(previous_line[-8:]))
        )
    if (
        in_sentence
        or next_line[0].islower()
        or previous_line[-1] in ",;-"
        or _HAS_SENTENCE_END.search(previous_line)
    ):
        return True
    if _DANGLING_WORD.search(previous_line[-8:]):
        return True
    words, first_word = previous_line.split(), next_line.partition(" ")[0]
    is_title_case = not words[-1].islower() and not any(
        word.islower() for word in words if len(word) > 3
    )
    is_heading = (
        (is_title_case and previous_line.lower() != previous_line.upper())
        or previous_line[-1] in ")]"
        or len(next_line) > max(2 * len(previous_line), _SHORT_LINE_CHARACTERS)
        or (first_word[0].isupper() and first_word != "I" and first_word.lower() in vocabulary)
        or _SENTENCE_OPENERS.match(next_line)
    )
    return not is_heading


def has_final_punctuation(line: str) -> bool:
    """Return whether `line` ends in sentence-final punctuation or a colon, before closing marks."""
    return bool(_ENDS_SENTENCE.search(line[-8:]))


def _detect_wrap_width(lines: list[_TextLine]) -> int | None:
    """Return the width in characters at which `lines` are hard-wrapped, or None if they are not.

    In wrapped text, most of the long lines have similar lengths and end in mid-sentence.
    """
    lengths = sorted(len(line.text) for line in lines)
    if len(lines) < 2 or (width := lengths[len(lines) * 9 // 10]) > _MAX_WRAP_WIDTH:
        return None
    full_line_pairs = [
        (first.text, second.text)
        for first, second in pairwise(lines)
        if len(first.text) >= 0.7 * width
    ]
    continuation_lines = [
        next_line
        for previous_line, next_line in full_line_pairs
        if not has_final_punctuation(previous_line)
    ]
    lower_case_count = sum(
        not next_line[0].isupper() and next_line[0].isalpha() for next_line in continuation_lines
    )
    is_wrapped = len(continuation_lines) >= len(full_line_pairs) / 2 and lower_case_count >= max(
        len(full_line_pairs) / 4, 1
    )
    return width if is_wrapped else None


def _is_paragraph_continued(
    previous_line: _TextLine, next_line: _TextLine, layout: _WrapLayout, in_paragraph_body: bool
) -> bool:
    """Return whether `next_line` continues the paragraph of `previous_line` in wrapped text."""
    if _LIST_ITEM.match(next_line.text):
        return False
    first_character = next_line.text[0]
    blank_between = next_line.blanks_before > layout.default_blank_lines
    # A line is full if the next word would hardly have fitted on it.
    is_full = len(previous_line.text) + len(next_line.text.partition(" ")[0]) >= 0.8 * layout.width
    if has_final_punctuation(previous_line.text):
        is_heading = len(next_line.text) < layout.width / 2 and next_line.text[-1].isalnum()
        is_heading &= first_character.isupper() and (
            layout.is_padded or not next_line.trailing_space
        )
        return not blank_between and (first_character.islower() or (is_full and not is_heading))
    if first_character.islower() or first_character in ",.;:)]":
        return True
    if blank_between:
        return (
            in_paragraph_body
            and previous_line.text.rpartition(" ")[2].islower()
            and previous_line.text[-1].isalpha()
        )
    is_unfinished = previous_line.text[-1] in ",(-" or (
        previous_line.trailing_space and not layout.is_padded
    )
    return is_full or in_paragraph_body or is_unfinished


def _has_trailing_hyphen(line: str) -> bool:
    return line[-1] == "-" and line[-2:-1].isalnum()


def _resolve_hyphen(
    previous_line: str,
    next_line: str,
    word_counts: Counter[str],
    language: str,
    is_hyphenated: bool,
) -> str:
    """Return the replacement ("", "-" or "- ") of the hyphen that ends `previous_line`.

    The spelling elsewhere in the text, from `word_counts`, takes precedence.
    """
    before, after = _WORD.findall(previous_line)[-1:], _WORD.match(next_line)
    if not (before and after and previous_line[-2].isalpha() and next_line[0].islower()):
        return "-"
    left, right = before[0].lower(), after[0].lower()
    if word_counts[left + right] or word_counts[f"{left}-{right}"]:
        return "" if word_counts[left + right] > word_counts[f"{left}-{right}"] else "-"
    if right in _AFTER_SUSPENDED_HYPHEN:
        return "- "
    # German writes its compounds as one word. Each half has been counted once here.
    is_compound = language != "de" and (
        not is_hyphenated or min(word_counts[left], word_counts[right]) > 1
    )
    return "-" if is_compound or len(left) == 1 or "-" in left + right else ""
