"""spaCy's MaxoutWindowEncoder: residual layers of window, maxout and layer normalisation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.nlp.inference.affine import STRIP_ROWS, AffineLayer, Floats, apply_into, pack_layer
from app.runtime.compiled import compile_kernel

WIDTH, MAXOUT_UNITS = 96, 3


class WindowEncoder:
    def __init__(self, model: Any) -> None:
        maxouts, norms = (
            [node for node in model.walk(order="dfs_pre") if node.name == name]
            for name in ("maxout", "layernorm")
        )
        self.layers = [
            (
                # Grouped by maxout unit, so that the maximum is over contiguous outputs.
                pack_layer(maxout.get_param("W").swapaxes(0, 1), maxout.get_param("b").T),
                norm.get_param("G"),
                norm.get_param("b"),
            )
            for maxout, norm in zip(maxouts, norms, strict=True)
        ]

    def __call__(self, embedded: Floats, passage_ids: NDArray[np.int64]) -> Floats:
        """Encode the `embedded` tokens, each in the context of its passage in `passage_ids`."""
        # One padding row per layer keeps each receptive field within its passage.
        padding_rows = len(self.layers)
        rows = np.arange(len(passage_ids)) + padding_rows * (passage_ids + 1) + 1
        x = np.zeros((rows[-1] + padding_rows + 2, WIDTH), np.float32)
        x[rows] = embedded
        centred = np.empty_like(x[2:])
        for layer, gain, bias in self.layers:
            variance = _compute_centred_maxout(layer, x, centred)
            # numpy's power is not the C library's on every processor.
            scale = np.power(variance + np.float32(1e-8), np.float32(-0.5))
            _add_normalised(x[1:], centred, scale, gain, bias)
        return x[rows]


@compile_kernel
def _compute_centred_maxout(layer: AffineLayer, x: Floats, centred: Floats) -> Floats:
    """Write each window's maxout minus its mean to `centred`, and return the variances."""
    variance = np.empty(len(centred), np.float32)
    activations = np.empty((STRIP_ROWS, MAXOUT_UNITS * WIDTH), np.float32)
    squares = np.empty(WIDTH, np.float32)
    for start in range(0, len(centred), STRIP_ROWS):
        size = min(STRIP_ROWS, len(centred) - start)
        apply_into(layer, x[start:], activations[:size])
        for row in range(size):
            y, z = centred[start + row], activations[row]
            for i in range(WIDTH):
                y[i] = max(z[i], z[WIDTH + i], z[2 * WIDTH + i])
            mean = _compute_mean(y)
            for i in range(WIDTH):
                y[i] -= mean
                squares[i] = y[i] * y[i]
            variance[start + row] = _compute_mean(squares)
    return variance


@compile_kernel
def _compute_mean(values: Floats) -> np.float32:
    """Return the mean in numpy's summation order: eight interleaved sums, added pairwise."""
    a = b = c = d = e = f = g = h = np.float32(0)
    for i in range(0, WIDTH, 8):
        a, b, c, d = a + values[i], b + values[i + 1], c + values[i + 2], d + values[i + 3]
        e, f, g, h = e + values[i + 4], f + values[i + 5], g + values[i + 6], h + values[i + 7]
    return (((a + b) + (c + d)) + ((e + f) + (g + h))) / np.float32(WIDTH)


@compile_kernel
def _add_normalised(x: Floats, centred: Floats, scale: Floats, gain: Floats, bias: Floats) -> None:
    """Add the layer-normalised `centred` to `x` in place, as a residual connection."""
    for row in range(len(centred)):
        factor = scale[row]
        for i in range(WIDTH):
            x[row, i] += centred[row, i] * factor * gain[i] + bias[i]
