"""SubRip, WebVTT, SubViewer and SubStation Alpha subtitles, of which only the speech counts."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO

from app.formats.blocks import ReaderOptions, TextChunk
from app.formats.characters import iter_text_lines, iter_utf8_chunks
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.reflow import get_line_separator, has_final_punctuation
from app.formats.structures import decode_entities

_SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa")
_TIME = r"(?:\d+:)?\d+:\d\d(?:[.,:]\d+)?"
_TIMING = re.compile(rf"\s*{_TIME}(?: *--> *|,){_TIME}")
_START = re.compile(rf"\s*(?:WEBVTT\b|\[Script Info\]|(?:\d+[ \t]*\n)?{_TIMING.pattern})")
# The text is the last of an event's ten fields.
_DIALOGUE_EVENT = re.compile(r"Dialogue:(?:[^,]*,){9}(.*)")
_WORD_TIMING = re.compile(rf"<{_TIME}>")
_MARKUP = re.compile(r"<rt>[^<>]*</rt>|</?[A-Za-z\d][^<>]*>|\{[^{}]*\}")
_SOUND_DESCRIPTION = re.compile(
    r"\[[^][]*\]|\([^()a-z\d]*\)|^[- ]*\([^()]*\) *$|[♪♫]", re.MULTILINE
)
_TURN_START = re.compile(r"(?:[-–—]+|>>+)\s*(?:[A-Z][A-Z\d .']+:\s*)?|[A-Z][A-Z\d .']+:(?:\s+|$)")
_ELLIPSES = ".… "


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` or the start of `sample` indicates a subtitle format."""
    return suffix in _SUFFIXES or bool(_START.match(sample[:4000]))


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return the speech in a subtitle `file` as raw text chunks, without timings and markup."""
    lines = iter_text_lines(iter_utf8_chunks(file, options.encoding))
    cues = _read_events(lines) if "[Script Info]" in sample else _read_cues(lines)
    speech = (line for cue in cues for line in _extract_speech(cue))
    if _WORD_TIMING.search(sample):
        # Automatic captions scroll, so each line is in several consecutive cues.
        speech = (line for line, _ in groupby(speech))
    return build_text_chunks([RawDocument(name, {}, _join_sentences(speech))], is_wrapped=False)


def _read_events(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        # With the override \p1, an event holds drawing commands.
        if (event := _DIALOGUE_EVENT.match(line)) and r"\p1" not in line:
            yield re.sub(r"\\[Nn]", "\n", event[1]).replace(r"\h", " ")


def _read_cues(lines: Iterable[str]) -> Iterator[str]:
    """Yield each cue's text. Headers, comments and cue identifiers are dropped."""
    cue_lines: list[str] = []
    in_cue = follows_blank = False
    identifier_count = 0
    for line in lines:
        if _TIMING.match(line):
            yield "".join(cue_lines[: len(cue_lines) - identifier_count])
            cue_lines, in_cue, identifier_count = [], True, 0
        elif follows_blank and re.match(r"(?:NOTE|STYLE|REGION)\s", line):
            in_cue = False
        elif in_cue and line.strip():
            # If a timing follows, this line is the next cue's identifier.
            is_identifier = line.strip().isdigit() or (follows_blank and bool(cue_lines))
            identifier_count = int(is_identifier)
            cue_lines.append(line)
        follows_blank = line.isspace()
        if follows_blank and cue_lines and not cue_lines[-1].strip().isdigit():
            identifier_count = 0
    yield "".join(cue_lines)


def _extract_speech(cue: str) -> list[str]:
    text = _SOUND_DESCRIPTION.sub("", decode_entities(_MARKUP.sub("", cue)))
    return [line.strip() for line in text.split("\n") if line.strip()]


def _join_sentences(lines: Iterable[str]) -> Iterator[bytes]:
    """Join the lines, with a line break at each change of speaker and each sentence end."""
    previous = ""
    for line in lines:
        speaker_marker = _TURN_START.match(line)
        line = line[speaker_marker.end() :] if speaker_marker else line
        separator = get_line_separator(previous, line)
        if not speaker_marker and line.lstrip(_ELLIPSES)[:1].islower():
            # Ellipses on both sides of a break only mark that the sentence continues.
            if line[0] in _ELLIPSES:
                previous, line = re.sub(r"(?:\.{3}|…)$", "", previous), line.lstrip(_ELLIPSES)
        elif speaker_marker or has_final_punctuation(previous):
            separator = "\n"
        yield f"{previous}{separator}".encode()
        previous = line
    yield previous.encode()
