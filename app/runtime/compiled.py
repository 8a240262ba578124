"""Numba helpers. Kernels are compiled once, cached on disk, and release the GIL."""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

PREFETCH_DISTANCE = 12
"""How many iterations ahead a loop prefetches, so that memory latencies overlap."""


def compile_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate `function` as a cached numba kernel that releases the GIL."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True)(function))


def _define_prefetch_intrinsic(typing_context: Any, array: Any, index: Any) -> Any:
    """Return the numba signature and code generator of `prefetch`, which calls `llvm.prefetch`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        # Read access, maximum temporal locality, data cache.
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]
        function_type = ir.FunctionType(
            ir.VoidType(), [operand.type for operand in (pointer, *hints)]
        )
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
        builder.call(function, [pointer, *hints])

    return numba.void(array, numba.intp), generate_code


_IS_JIT_DISABLED = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
prefetch = cast(
    Callable[[Any, Any], None],
    (lambda *_: None) if _IS_JIT_DISABLED else intrinsic(_define_prefetch_intrinsic),
)
"""In a kernel, hints that `array[index]` will soon be read. The index may be out of bounds."""
