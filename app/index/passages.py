"""Renders instances as text: the sentence as written, with the node and collocate marked."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.index.arrays import Array, MappedStrings
from app.index.candidates import Instances
from app.index.corpus import CorpusIndex
from app.index.layers import NO_TERM, Layer
from app.runtime.compiled import compile_kernel

CONTEXT_TOKENS = 40
"""The maximum number of tokens shown beyond the outermost marked word, within its sentence."""


_ROLES = ("node", "collocate", "preposition", "partner")


@dataclass(frozen=True)
class MultiwordInstances(Instances):
    """Instances whose node is also paired with a partner, which a line marks too."""

    partners: Array
    partner_markers: Array

    def take_rows(self, rows: Array | slice) -> MultiwordInstances:
        return MultiwordInstances(
            nodes=self.nodes[rows],
            collocates=self.collocates[rows],
            markers=self.markers[rows],
            ends=self.ends[rows],
            partners=self.partners[rows],
            partner_markers=self.partner_markers[rows],
        )


def attach_partners(instances: Instances, pairs: Instances) -> MultiwordInstances:
    """Keep the `instances` whose node is a node of `pairs`, with its collocate as partner."""
    instances = instances.take_rows(np.isin(instances.nodes, pairs.nodes))
    order = np.argsort(pairs.nodes, stable=True)
    pairs = pairs.take_rows(order[np.searchsorted(pairs.nodes, instances.nodes, sorter=order)])
    return MultiwordInstances(
        **vars(instances), partners=pairs.collocates, partner_markers=pairs.markers
    )


@dataclass(slots=True)
class Passage:
    """`left + node + right` is the text. A mark is (start, end, role), in its code points."""

    left: str
    node: str
    right: str
    marks: list[tuple[int, int, str]]


def render_passages(
    index: CorpusIndex, layer: Layer, instances: Instances, context_tokens: int = CONTEXT_TOKENS
) -> Iterator[Passage]:
    """Return an iterator of one `Passage` for each of `instances`.

    A particle that `layer` joins to a marked verb is marked too.
    """
    columns = [instances.nodes, instances.ends, instances.collocates, instances.markers]
    if isinstance(instances, MultiwordInstances):
        columns += [instances.partners, instances.partner_markers]
    marked_positions = np.array(columns, np.int64)
    firsts, lasts = index.sentence_spans.get_bounds(instances.nodes)
    return _iter_passages(index, layer, marked_positions, firsts, lasts, context_tokens)


def render_plain_text(index: CorpusIndex, first: int, last: int) -> str:
    """Return the original text of the tokens from position `first` to `last` inclusive."""
    if last < first:
        return ""
    marked_positions, bounds = (
        np.array([[first], [last], [-1], [-1]]),
        np.array([[first], [last]], np.int32),
    )
    return next(
        _iter_passages(index, index.layers["form"], marked_positions, bounds[0], bounds[1], 0)
    ).node


def _iter_passages(
    index: CorpusIndex,
    layer: Layer,
    marked_positions: Array,
    firsts: Array,
    lasts: Array,
    context_tokens: int,
) -> Iterator[Passage]:
    words, written = index.layers["form"], index.attributes["written"]
    assert isinstance(words.texts, MappedStrings) and isinstance(written.texts, MappedStrings)
    encoded, offsets, mark_rows = _encode_passages(
        marked_positions,
        firsts,
        lasts,
        context_tokens,
        layer.column,
        index.heads,
        index.space_after,
        words.column,
        *words.texts.buffers,
        written.codes,
        *written.texts.buffers,
    )
    text = str(encoded.data, "utf-8")
    marks = [(start, end, _ROLES[role]) for start, end, role in mark_rows.tolist()]
    start = first_mark = 0
    for left, right, stop, stop_mark in offsets.tolist():
        yield Passage(
            text[start:left], text[left:right], text[right:stop], marks[first_mark:stop_mark]
        )
        start, first_mark = stop, stop_mark


@compile_kernel
def _get_role(marked_positions: Array, line: int, position: int) -> int:
    """Return the `_ROLES` index of the token at `position` in `line`, or -1 if it is unmarked."""
    if position == marked_positions[2, line]:
        return 1
    if position == marked_positions[3, line]:
        return 2
    if marked_positions[0, line] <= position <= marked_positions[1, line]:
        return 0
    for row in range(4, len(marked_positions)):
        if position == marked_positions[row, line]:
            return 3
    return -1


@compile_kernel
def _encode_passages(
    marked_positions: Array,
    firsts: Array,
    lasts: Array,
    context_tokens: int,
    terms: Array,
    heads: Array,
    space_after: Array,
    words: Array,
    word_bytes: Array,
    word_starts: Array,
    written: Array,
    written_bytes: Array,
    written_starts: Array,
) -> tuple[Array, Array, Array]:
    """Return all lines as one UTF-8 array, a row of offsets per line, and the marks.

    A line's offsets are its node's start and end, its text's end and its marks' end. Text offsets
    count code points.
    """
    line_count = len(firsts)
    starts, stops = np.empty(line_count, np.int64), np.empty(line_count, np.int64)
    capacity = 0
    for line in range(line_count):
        low = high = marked_positions[0, line]
        for row in range(1, len(marked_positions)):
            if marked_positions[row, line] >= 0:
                low, high = (
                    min(low, marked_positions[row, line]),
                    max(high, marked_positions[row, line]),
                )
        starts[line], stops[line] = (
            max(firsts[line], low - context_tokens),
            min(lasts[line], high + context_tokens) + 1,
        )
        for position in range(starts[line], stops[line]):
            word, code = words[position] >> 1, np.int64(written[position])
            capacity += word_starts[word + 1] - word_starts[word]
            capacity += written_starts[code + 1] - written_starts[code]
    text, offsets = np.empty(capacity, np.uint8), np.empty((line_count, 4), np.int64)
    marks = np.empty(((stops - starts).sum(), 3), np.int32)
    byte_count = length = mark_count = 0
    for line in range(line_count):
        line_start = start = length
        first_mark = mark_count
        for position in range(starts[line], stops[line]):
            word, code = words[position] >> 1, np.int64(written[position])
            source, low, high = word_bytes, word_starts[word], word_starts[word + 1] - 1
            if written_starts[code + 1] - written_starts[code] > 1:
                source, low, high = (
                    written_bytes,
                    written_starts[code] + 1,
                    written_starts[code + 1] - 1,
                )
            # The later words of a multiword token add no text, and share the first one's span.
            if low < high:
                if length > line_start and space_after[position - 1]:
                    text[byte_count] = ord(" ")
                    byte_count, length = byte_count + 1, length + 1
                start = length
                for byte_index in range(low, high):
                    text[byte_count] = source[byte_index]
                    byte_count, length = (
                        byte_count + 1,
                        length + (source[byte_index] & 0xC0 != 0x80),
                    )
            role = _get_role(marked_positions, line, position)
            if role < 0 and terms[position] >> 1 == NO_TERM:
                role = _get_role(marked_positions, line, position + heads[position])
            if (
                role >= 0
                and mark_count > first_mark
                and marks[mark_count - 1, 0] == start - line_start
            ):
                marks[mark_count - 1, 2] = role if marks[mark_count - 1, 2] else 0
            elif role >= 0:
                marks[mark_count, 0], marks[mark_count, 1], marks[mark_count, 2] = (
                    start - line_start,
                    length - line_start,
                    role,
                )
                mark_count += 1
            if position == marked_positions[0, line]:
                offsets[line, 0] = start
            if position == marked_positions[1, line]:
                offsets[line, 1] = length
        offsets[line, 2], offsets[line, 3] = length, mark_count
    return text[:byte_count], offsets, marks[:mark_count]


def find_most_common_form(index: CorpusIndex, positions: Array) -> str:
    """Return the most frequent lowercase surface form of the tokens at `positions`."""
    words, written = index.layers["form"], index.attributes["written"]
    pairs = zip(written.codes[positions].tolist(), words.get_terms(positions).tolist(), strict=True)
    form_counts: Counter[str] = Counter()
    for (code, term), count in Counter(pairs).items():
        form_counts[index.folding.to_lowercase(written.texts[code][1:] or words.texts[term])] += (
            count
        )
    return form_counts.most_common(1)[0][0]
