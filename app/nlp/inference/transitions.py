"""spaCy's greedy, non-monotonic arc-eager parser (Honnibal & Johnson 2015), as one kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.nlp.inference.affine import AffineLayer, Floats, apply_into, apply_layer
from app.runtime.compiled import compile_kernel

MOVES = "SDLRB"
_SHIFT, _REDUCE, _LEFT, _RIGHT, _BREAK = range(len(MOVES))
FEATURES, HIDDEN, MAXOUT_UNITS = 8, 64, 2
_UNITS = MAXOUT_UNITS * HIDDEN

Integers = NDArray[np.int64]


class ParserNetwork(NamedTuple):
    """The parser's weights. `lower` gives a token's hidden-unit contribution per feature.

    `padding` is the contribution of a missing token.
    """

    projection: AffineLayer
    lower: AffineLayer
    padding: Floats
    bias: Floats
    upper: AffineLayer
    moves: Integers


@compile_kernel
def predict_heads(
    network: ParserNetwork, encoded: Floats, passage_boundaries: Integers
) -> tuple[Integers, Integers]:
    """Return each token's head offset and the action that attached it: 0 and -1 for a root."""
    heads, actions = np.zeros(len(encoded), np.int64), np.full(len(encoded), -1)
    for passage in range(len(passage_boundaries) - 1):
        start, end = passage_boundaries[passage], passage_boundaries[passage + 1]
        features = apply_layer(network.lower, apply_layer(network.projection, encoded[start:end]))
        _parse_passage(network, features, heads[start:end], actions[start:end])
    return heads, actions


@compile_kernel
def _parse_passage(
    network: ParserNetwork, features: Floats, heads: Integers, actions: Integers
) -> None:
    """Run the transition system over one passage, and fill `heads` and `actions`."""
    n = len(heads)
    # Both grow upwards from three -1 sentinels. Per-token arrays have an extra cell for index -1.
    stack, buffer = np.full(n + 3, -1), np.full(n + 3, -1)
    buffer[3:] = np.arange(n)[::-1]
    stack_size, buffer_size = 0, n
    last_left, last_right, earlier_right = np.full((3, n + 1), -1)
    begins_sentence, unshifted = np.zeros((2, n + 1), np.bool_)
    valid = np.empty(len(MOVES), np.bool_)
    units, hidden = np.empty(_UNITS, np.float32), np.empty((1, HIDDEN), np.float32)
    scores = np.empty((1, len(network.upper.bias)), np.float32)
    padding, bias, moves = network.padding, network.bias, network.moves
    while buffer_size:
        s0, s1, s2 = stack[stack_size + 2], stack[stack_size + 1], stack[stack_size]
        b0, b1 = buffer[buffer_size + 2], buffer[buffer_size + 1]
        units[:] = 0
        context = (b0, b1, s0, s1, s2, last_left[b0], last_left[s0], last_right[s0])
        for feature, token in enumerate(context):
            contribution = (padding if token < 0 else features[token])[feature * _UNITS :]
            for i in range(_UNITS):
                units[i] += contribution[i]
        for i in range(HIDDEN):
            hidden[0, i] = max(units[i] + bias[i], units[HIDDEN + i] + bias[HIDDEN + i])
        apply_into(network.upper, hidden, scores)

        valid[_SHIFT] = stack_size == 0 or (
            buffer_size > 1 and not (begins_sentence[b0] or unshifted[b0])
        )
        valid[_REDUCE] = stack_size > 0
        valid[_LEFT] = valid[_RIGHT] = stack_size > 0 and not begins_sentence[b0]
        valid[_BREAK] = b1 == b0 + 1 and not begins_sentence[b1]
        action, best_score = 0, np.float32(-np.inf)
        for candidate in range(len(moves)):
            if scores[0, candidate] > best_score and valid[moves[candidate]]:
                action, best_score = candidate, scores[0, candidate]

        move = moves[action]
        if move == _BREAK:
            begins_sentence[b1] = True
        elif move == _LEFT:
            if heads[s0]:
                last_right[s0 + heads[s0]] = earlier_right[s0]
            heads[s0], actions[s0], last_left[b0] = b0 - s0, action, s0
            unshifted[b0] = False
            stack_size -= 1
        elif move != _REDUCE:
            if move == _RIGHT:
                heads[b0], actions[b0] = s0 - b0, action
                earlier_right[b0], last_right[s0] = last_right[s0], b0
            stack[stack_size + 3] = b0
            stack_size, buffer_size = stack_size + 1, buffer_size - 1
        # With an empty buffer, reducing is the only valid move and needs no scores.
        while stack_size and (move == _REDUCE or not buffer_size):
            s0, move = stack[stack_size + 2], _SHIFT
            stack_size -= 1
            if stack_size and not heads[s0]:
                buffer[buffer_size + 3], unshifted[s0] = s0, True
                buffer_size += 1
