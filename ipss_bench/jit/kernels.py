"""These decorators compile functions, and the small tools below them serve any kernel."""

from collections.abc import Callable
from math import prod
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ipss_bench.jit.cache import KernelCache
from ipss_bench.jit.pipelines import HelperCompiler, KernelCompiler

# Kernels allocate nothing, so they can do without reference counts (`_nrt`), whose atomic updates
# would cost more than an inner loop's work.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_CACHE_LINE_BYTES = 64
ONE = np.uint64(1)  # numba makes a float of an unsigned integer plus a plain 1


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first use, and keep its machine code on disk.

    It releases the GIL, so plain threads run it in parallel. It checks no index and may allocate
    nothing, so the caller passes its scratch arrays.
    """
    dispatcher = numba.njit(function, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)
    dispatcher._cache = KernelCache(function, reuse=True)
    return dispatcher


def callback(function: Callable[..., Any], save: bool = True, reuse: bool = True) -> Any:
    """Compile a function that kernels call through a `Callback`.

    With `save`, its machine code is kept on disk. With `reuse` too, an earlier run's is loaded.
    """
    dispatcher = numba.njit(
        function, no_cpython_wrapper=True, pipeline_class=KernelCompiler, **_OPTIONS
    )
    if save:
        dispatcher._cache = KernelCache(function, reuse)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls. It is inlined into its callers."""
    return numba.njit(
        function,
        no_cpython_wrapper=True,
        forceinline=True,
        pipeline_class=HelperCompiler,
        **_OPTIONS,
    )


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return zeros that start on a cache line, as a vector load across two runs at half speed."""
    size = prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    first = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[first : first + size].view(dtype).reshape(shape)


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start loading an entry of a contiguous array, taken as flat. It may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array_value, position = values
        data = context.make_array(array)(context, builder, array_value).data
        byte_pointer = ir.IntType(8).as_pointer()
        address = builder.bitcast(builder.gep(data, [position]), byte_pointer)

        option = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, option, option, option])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], function_type)
        for_reading = option(0)
        into_every_level = option(3)
        as_data = option(1)
        builder.call(function, [address, for_reading, into_every_level, as_data])

    return numba.void(array, numba.intp), emit


@helper
def prefetch_all(array: np.ndarray) -> None:
    """Start loading all of a flat, contiguous array."""
    step = _CACHE_LINE_BYTES // array.itemsize
    for at in range(0, len(array) + step - 1, step):
        prefetch(array, at)


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Return the position of the lowest set bit of a word that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_never_zero = context.get_constant(numba.boolean, True)
        return builder.cttz(values[0], is_never_zero)

    return word(word), emit
