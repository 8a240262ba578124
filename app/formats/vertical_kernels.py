"""Numba kernels that loop over every line of a vertical file. Other steps run per distinct line."""

import numpy as np

from app.runtime.compiled import compile_kernel

_SLOT_BITS = 18

# The flags of a distinct line, in bit order.
LINE_FLAGS = ("token", "opens", "closes", "edge", "loose", "glue", "final", "closing", "one")
(
    _TOKEN,
    _SENTENCE_START_TAG,
    _SENTENCE_END_TAG,
    _BOUNDARY,
    _WEAK_BOUNDARY,
    _GLUE,
    _FINAL,
    _CLOSING,
    _FIRST_ID,
) = (1 << bit for bit in range(len(LINE_FLAGS)))
# The side on which a word attaches without a space, and whether it is a quote, in bit order.
SPACING_FLAGS = ("left", "right", "quote", "any_quote")
_LEFT, _RIGHT, _QUOTE, _ANY_QUOTE = (1 << bit for bit in range(len(SPACING_FLAGS)))


@compile_kernel
def intern_lines(data: np.ndarray, line_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an id for each of the `line_count` lines in `data`, and the distinct lines' bytes.

    The hash is FNV-1a from `seed`, so that no file can be made to collide in every run. The hash
    table fits the CPU cache and is cleared when half full, so a line may get a second id.
    """
    slots = np.zeros(1 << _SLOT_BITS, np.uint32)
    line_ids = np.empty(line_count, np.uint32)
    starts = np.zeros(line_count + 2, np.uint32)
    distinct = np.empty(len(data), np.uint8)
    distinct_count = evicted_count = end = 0
    for line in range(line_count):
        start, line_hash = end, np.uint64(seed)
        while data[end] != 10:
            line_hash = (line_hash ^ np.uint64(data[end])) * np.uint64(0x100000001B3)
            end += 1
        end += 1
        slot = np.int64(line_hash * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS))
        while slots[slot]:
            offset, distinct_offset = start, np.int64(starts[slots[slot] - 1])
            while offset < end and data[offset] == distinct[distinct_offset]:
                offset, distinct_offset = offset + 1, distinct_offset + 1
            if offset == end:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            starts[distinct_count + 1] = starts[distinct_count] + end - start
            for offset in range(end - start):
                distinct[starts[distinct_count] + offset] = data[start + offset]
            distinct_count += 1
            slots[slot] = distinct_count
        line_ids[line] = slots[slot] - 1
        if distinct_count - evicted_count == len(slots) // 2:
            slots.fill(0)
            evicted_count = distinct_count
    return line_ids, distinct[: starts[distinct_count]]


@compile_kernel
def find_sentence_starts(
    line_flags: np.ndarray, first_lines: np.ndarray, starts_in_sentence: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each token's line index, whether it starts a sentence, and whether `<g/>` follows.

    `line_flags` has the `LINE_FLAGS` bits of each line. Chunks begin at `first_lines`, and
    `starts_in_sentence` says for each whether an `<s>` is open there.
    """
    lines = np.empty(len(line_flags), np.uint32)
    starts, glued = np.zeros(len(line_flags), np.bool_), np.zeros(len(line_flags), np.bool_)
    token_count = chunk_index = 0
    in_sentence = at_boundary = after_final_punctuation = False
    for line, flags in enumerate(line_flags):
        if chunk_index < len(first_lines) and line == first_lines[chunk_index]:
            in_sentence, at_boundary = starts_in_sentence[chunk_index], True
            chunk_index += 1
        if flags & (_SENTENCE_START_TAG | _SENTENCE_END_TAG):
            in_sentence = flags & _SENTENCE_START_TAG != 0
        if flags & _BOUNDARY or (flags & _WEAK_BOUNDARY and not in_sentence):
            at_boundary = True
        if flags & _GLUE and token_count:
            glued[token_count - 1] = True
        if flags & _TOKEN:
            follows_end = flags & _FIRST_ID != 0 or (
                after_final_punctuation and flags & (_FINAL | _CLOSING) == 0
            )
            lines[token_count], starts[token_count] = (
                line,
                at_boundary or (follows_end and not in_sentence),
            )
            if at_boundary or not flags & _CLOSING:
                after_final_punctuation = flags & _FINAL != 0
            token_count, at_boundary = token_count + 1, False
    return lines[:token_count], starts[:token_count], glued[:token_count]


@compile_kernel
def infer_punctuation_spacing(spacing_flags: np.ndarray, sentence_starts: np.ndarray) -> np.ndarray:
    """Return a mask of the tokens with no following space, from their `SPACING_FLAGS` bits.

    Within a sentence, quotation marks alternate between opening and closing.
    """
    glued = np.zeros(len(spacing_flags), np.bool_)
    in_quotation = False
    for index, flags in enumerate(spacing_flags):
        in_quotation = (in_quotation and not sentence_starts[index]) != (flags & _ANY_QUOTE != 0)
        if flags & _QUOTE:
            is_last = index + 1 == len(spacing_flags) or sentence_starts[index + 1]
            flags |= (
                _RIGHT
                if in_quotation and not is_last and not spacing_flags[index + 1] & _LEFT
                else _LEFT
            )
        glued[index] = flags & _RIGHT != 0
        if index and flags & _LEFT:
            glued[index - 1] = True
    return glued
