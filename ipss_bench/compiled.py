"""What every compiled kernel shares."""

from collections.abc import Callable
from math import prod
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

# Kernels allocate nothing, so they can do without reference counts, whose atomic updates would cost more
# than an inner loop's work. It also halves the time to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use and cached on disk. It releases the GIL, so plain threads run it in parallel."""
    return numba.njit(function, cache=True, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is cached with them, and needs no Python wrapper."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """For vector loads, which run at half speed when they straddle two cache lines."""
    size = prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return word(word), lambda context, builder, signature, values: builder.cttz(
        values[0], context.get_constant(numba.boolean, True)
    )
