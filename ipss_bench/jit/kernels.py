"""What every compiled kernel shares."""

import hashlib
from collections.abc import Callable
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

# Kernels allocate nothing, so they can do without reference counts, whose atomic updates would cost more
# than an inner loop's work.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@cache
def _folder_digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """numba watches only a kernel's own file, but kernels take in helpers from the files beside it."""
        folder = Path(self._py_func.__code__.co_filename).parent
        return super()._index_key(signature, codegen), _folder_digest(folder)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import its whole compiler and much of SciPy, which cached code never uses."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use and cached on disk. It releases the GIL, so plain threads run it in parallel."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is cached with them, and needs no Python wrapper."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """For vector loads, which run at half speed when they straddle two cache lines."""
    size = prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Starts loading an entry of a contiguous array, taken as flat. An entry past its end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(
            function, [builder.bitcast(address, byte), word(0), word(3), word(1)]
        )  # read, keep, data

    return numba.void(array, numba.intp), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return word(word), lambda context, builder, signature, values: builder.cttz(
        values[0], context.get_constant(numba.boolean, True)
    )
