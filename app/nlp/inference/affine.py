"""Affine layers, rounded exactly as thinc's BLIS rounds them on this machine.

BLIS sums each output's products in order, a block of inputs at a time. Its choice of kernel
decides the block's size and whether a multiplication and an addition are rounded once or twice.
On processors that it does not know, that kernel is several times slower than the one here.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray
from thinc.api import NumpyOps

from app.runtime.compiled import compile_kernel

Floats = NDArray[np.float32]

# The sums of 6 rows and 16 outputs fill twelve of AVX2's sixteen registers.
_TILE_ROWS, _LANES = 6, 16
# As many rows as stay in the first-level cache beside one panel of weights.
STRIP_ROWS = 8 * _TILE_ROWS


class UnsupportedPipelineError(Exception):
    """The accelerated code cannot reproduce this pipeline or this machine's rounding."""


class AffineLayer(NamedTuple):
    """Weights by panel, input and lane. Outputs are padded with zeros to whole panels."""

    panels: Floats
    bias: Floats
    output_count: int
    block_size: int
    is_fused: bool


def pack_layer(
    weights: Floats, bias: Floats, rounding: tuple[int, bool] | None = None
) -> AffineLayer:
    """Return the layer `x @ weights.T + bias` in panel layout.

    `rounding` is (block size, fused multiply-add), by default as detected for BLIS.
    """
    output_count, padding = bias.size, -bias.size % _LANES
    padded = np.pad(weights.reshape(output_count, -1), ((0, padding), (0, 0)))
    panels = padded.reshape(-1, _LANES, padded.shape[1]).transpose(0, 2, 1).copy()
    return AffineLayer(
        panels,
        np.pad(bias.ravel(), (0, padding)),
        output_count,
        *rounding or _detect_blis_rounding(),
    )


@cache
def _detect_blis_rounding() -> tuple[int, bool]:
    x, weights = np.random.default_rng(0).standard_normal((2, 301, 700), np.float32)
    expected = NumpyOps().gemm(x, weights, trans2=True)
    for block_size in (256, 384, 512, 640):
        for is_fused in (False, True):
            layer = pack_layer(weights, np.zeros(len(weights), np.float32), (block_size, is_fused))
            if np.array_equal(apply_layer(layer, x)[:, : layer.output_count], expected):
                return block_size, is_fused
    raise UnsupportedPipelineError("BLIS's rounding")


def _build_tile_intrinsic(row_count: int, is_fused: bool) -> Any:
    """Return an intrinsic that adds `row_count` rows times one panel to the output.

    numba would not keep the sums in registers. The intrinsic takes memory addresses, strides in
    bytes, and the number of inputs.
    """
    float_type = ir.FloatType()
    vector = ir.VectorType(float_type, _LANES)
    lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), _LANES), None)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x, x_stride, panel, out, out_stride, inputs = arguments
        integer = inputs.type

        def get_element_pointer(
            element_type: Any, start: Any, stride: Any, row: int, column: Any
        ) -> Any:
            pointer_value = builder.add(start, builder.mul(stride, integer(row)))
            return builder.gep(builder.inttoptr(pointer_value, element_type.as_pointer()), [column])

        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fma.v{_LANES}f32"
        )
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(row_count)]
        with cgutils.for_range(builder, inputs) as loop:
            weights = builder.load(
                get_element_pointer(vector, panel, integer(0), 0, loop.index), align=4
            )
            for row, total in enumerate(sums):
                value = builder.load(get_element_pointer(float_type, x, x_stride, row, loop.index))
                value = builder.insert_element(vector(None), value, integer(0))
                value = builder.shuffle_vector(value, value, lane_zero)
                if is_fused:
                    value = builder.call(fma, [value, weights, builder.load(total)])
                else:
                    value = builder.fadd(builder.load(total), builder.fmul(value, weights))
                builder.store(value, total)
        for row, total in enumerate(sums):
            target = get_element_pointer(vector, out, out_stride, row, integer(0))
            value = builder.fadd(builder.load(target, align=4), builder.load(total))
            builder.store(value, target, align=4)

    def resolve_tile_signature(
        context: Any, x: Any, x_stride: Any, panel: Any, out: Any, out_stride: Any, inputs: Any
    ) -> Any:
        return types.void(*[types.intp] * 6), generate_code

    return intrinsic(resolve_tile_signature)


_multiply_tile, _multiply_tile_fused = (
    _build_tile_intrinsic(_TILE_ROWS, False),
    _build_tile_intrinsic(_TILE_ROWS, True),
)
_multiply_row, _multiply_row_fused = _build_tile_intrinsic(1, False), _build_tile_intrinsic(1, True)


@compile_kernel
def apply_into(layer: AffineLayer, x: Floats, out: Floats) -> None:
    """Fill each row of `out` from the inputs that start at that row of `x`.

    A layer with more inputs than `x` has columns reads on into the next rows: a convolution.
    """
    panels, bias, _, block_size, is_fused = layer
    input_count, x_stride, out_stride = panels.shape[1], x.strides[0], out.strides[0]
    out[:] = 0
    for panel in range(len(panels)):
        for start in range(0, input_count, block_size):
            weights = panels.ctypes.data + 4 * _LANES * (panel * input_count + start)
            size, row = min(block_size, input_count - start), 0
            while row < len(out):
                source = x.ctypes.data + row * x_stride + 4 * start
                target = out.ctypes.data + row * out_stride + 4 * _LANES * panel
                is_full_tile = row + _TILE_ROWS <= len(out)
                if is_full_tile and is_fused:
                    _multiply_tile_fused(source, x_stride, weights, target, out_stride, size)
                elif is_full_tile:
                    _multiply_tile(source, x_stride, weights, target, out_stride, size)
                elif is_fused:
                    _multiply_row_fused(source, x_stride, weights, target, out_stride, size)
                else:
                    _multiply_row(source, x_stride, weights, target, out_stride, size)
                row += _TILE_ROWS if is_full_tile else 1
    for row in range(len(out)):
        for output in range(len(bias)):
            out[row, output] += bias[output]


@compile_kernel
def apply_layer(layer: AffineLayer, x: Floats) -> Floats:
    """Return the outputs of `layer` for each row of `x`, including the padding columns."""
    out = np.empty((len(x), len(layer.bias)), np.float32)
    for start in range(0, len(x), STRIP_ROWS):
        apply_into(layer, x[start:], out[start : start + STRIP_ROWS])
    return out


@compile_kernel
def predict_classes(layer: AffineLayer, x: Floats) -> NDArray[np.int64]:
    """Return the argmax of the outputs of `layer` for each row of `x`; the first on a tie."""
    best = np.empty(len(x), np.int64)
    for start in range(0, len(x), STRIP_ROWS):
        for row, scores in enumerate(apply_layer(layer, x[start : start + STRIP_ROWS])):
            best_score, best_index = scores[0], 0
            for output in range(1, layer.output_count):
                if scores[output] > best_score:
                    best_score, best_index = scores[output], output
            best[start + row] = best_index
    return best
