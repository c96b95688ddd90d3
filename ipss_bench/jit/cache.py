"""This module keeps kernels' machine code on disk, in one file for each kernel and signature.

numba's own cache watches only a kernel's file, so it misses an edit to a helper or a constant
elsewhere. It also fails where nothing can be written. A file here starts with a checksum of the
machine code and of everything that went into it.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from ipss_bench.jit.bytecode import logic_of, names_in
from ipss_bench.util.log import note

_VERSIONS = sys.implementation.cache_tag, numba.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _digest_of_this_package() -> bytes:
    """Return a digest of this package's source, whose intrinsics can change any kernel."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


_JIT_DIGEST = _digest_of_this_package()


class KernelCache(NullCache):
    """This cache replaces numba's for one function. Without `reuse`, it saves but never loads."""

    def __init__(self, function: Any, reuse: bool) -> None:
        self._function = function
        self._reuse = reuse

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the saved code for a signature, or None if it is missing, stale or damaged.

        Unlike numba's, this does not first import the whole compiler, which saved code never uses.
        """
        if not self._reuse:
            return None
        try:
            content = self._path(signature, context.codegen()).read_bytes()
            code = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES] != self._checksum(code):
                return None
            return _loaded(code, context)
        except (OSError, RuntimeError):
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Save freshly compiled code, or say once that nothing can be saved."""
        # Code that holds an address, such as a very large array's, is of no use to another process.
        if result.library.has_dynamic_globals or result.library.is_circular:
            return
        code = _saved(result)
        try:
            path = self._path(signature, result.codegen)
            temporary = path.with_suffix(f".{uuid4().hex[:8]}")
            try:
                temporary.write_bytes(self._checksum(code) + code)
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)
        except (OSError, RuntimeError):
            _note_uncached()

    def _path(self, signature: Any, codegen: Any) -> Path:
        """Return the file for a signature and processor. Raise RuntimeError if none will do."""
        folder = CompileResultCacheImpl(self._function).locator.get_cache_path()
        layouts = [_layout(kind) for kind in signature]
        target = repr([layouts, codegen.magic_tuple(), _VERSIONS])
        suffix = hashlib.sha256(target.encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        return Path(folder, f"{name}-{suffix}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        """Return a digest that differs if the code is damaged, or came from other source."""
        return hashlib.sha256(_JIT_DIGEST + self._all_inputs + code).digest()

    @cached_property
    def _all_inputs(self) -> bytes:
        return repr(list(_compiler_inputs(self._function, [], set()))).encode()


def _saved(result: CompileResult) -> bytes:
    """Return compiled code as bytes, with the names of the symbols that it defines."""
    module = result.library._get_module_for_linking()
    values = [*module.functions, *module.global_variables]
    symbols = [value.name for value in values if not value.is_declaration]
    return serialize.dumps((symbols, result._reduce()))


def _loaded(code: bytes, context: Any) -> CompileResult:
    """Return the compiled code that `_saved` wrote, ready to be called.

    Beside the machine code is its LLVM bitcode, which numba would parse just to list the symbols.
    That takes half of the time, so it is put off until some new code has to be linked to this.
    """
    symbols, (library, *others) = pickle.loads(code)
    name, kind, (machine_code, bitcode) = library
    if b"NRT_" in machine_code:  # it calls numba's runtime, which is compiled in every process
        rtsys.initialize(context)
    context.codegen()._engine._defined_symbols.update(symbols)
    without_bitcode = (name, kind, (machine_code, _empty_bitcode()))
    result = CompileResult._rebuild(context, without_bitcode, *others)
    result.library._get_module_for_linking = partial(llvm.parse_bitcode, bitcode)
    return result


@cache
def _empty_bitcode() -> bytes:
    return llvm.parse_assembly("").as_bitcode()


def _layout(kind: Any) -> Any:
    """Describe a numba type in full, since the name of a named tuple's leaves out its fields."""
    fields = getattr(kind, "fields", None)
    members = [_layout(member) for member in getattr(kind, "types", ())]
    return str(kind), fields, members


def _compiler_inputs(value: Any, names: list[str], seen: set[Any]) -> Iterator[Any]:
    """Yield the bytecode and constants that compiling `value` takes in, wherever they are defined.

    If the value is a module, `names` are the attributes that may be read from it. `seen` collects
    the functions that have been visited.
    """
    value = getattr(value, "py_func", value)
    parts: list[Any] = []
    if isinstance(value, FunctionType):
        is_numpys = value.__module__.partition(".")[0] == "numpy"  # `_VERSIONS` covers those
        if value not in seen and not is_numpys:
            seen.add(value)
            yield logic_of(value)
            names = names_in(value)
            parts = [value.__globals__.get(name) for name in names]
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
            parts.append(value.__defaults__)
    elif isinstance(value, ModuleType):
        parts = [vars(value).get(name) for name in names]
        names = []
    elif isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, int | float | str | np.generic):
        yield value
    yield getattr(value, "__name__", None), getattr(value, "_fields", None)
    for part in parts:
        yield from _compiler_inputs(part, names, seen)


@cache
def _note_uncached() -> None:
    note(
        "Compiled code cannot be saved, because its folder is read-only or full, so every run will "
        "compile again. Set NUMBA_CACHE_DIR to a folder that can be written to."
    )
