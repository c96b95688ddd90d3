"""Freezes a measure's functions with all that they read, and fingerprints them.

numba's cache notices edits to one file only. Naming the compiled code after the fingerprint makes an edit
to any helper or constant, in a file or a notebook, compile afresh.
"""

import builtins
import dis
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"numpy", "numba", "pandas", "scipy", "sklearn", "torch", *sys.stdlib_module_names}


def _is_library(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _LIBRARIES


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class Snapshot:
    """A private copy of `function`, in which `wrap` has been applied to it and to every helper it reaches."""

    def __init__(self, function: Callable[..., Any], wrap: Callable[[FunctionType], Any]) -> None:
        self.names: dict[str, tuple[str, int]] = {}  # where each global and attribute is first mentioned
        self.files: set[str] = set()
        self.raises: list[tuple[str, int]] = []  # where each `raise` and `assert` is
        self._wrap = wrap
        self._hash = hashlib.sha256()
        self._copies: dict[FunctionType, tuple[FunctionType, Any]] = {}
        self.function = self._freeze(function, [])
        self.fingerprint = self._hash.hexdigest()[:24]
        # Cached code from different processes meets in one symbol table, where equal names would be confused.
        for number, (copy, _) in enumerate(self._copies.values()):
            copy.__qualname__ = f"{copy.__name__}_{self.fingerprint}_{number}"

    def _record(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode())

    def _freeze(self, value: Any, names: list[str]) -> Any:
        value = getattr(value, "py_func", value) if callable(value) else value
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self._freeze_function(value)
        if isinstance(value, ModuleType):
            return self._freeze_module(value, names)
        if isinstance(value, np.ndarray):
            self._record(value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest())
            return value.copy()
        if isinstance(value, list):
            value = tuple(value)  # numba reads no global lists, and a frozen copy loses nothing
        if isinstance(value, tuple):
            self._record(len(value), getattr(value, "_fields", None))
            parts = [self._freeze(part, names) for part in value]
            if hasattr(value, "_fields"):
                return type(value)(*parts)
            # Only a tuple of one type can be indexed by a variable.
            return tuple(map(float, parts) if set(map(type, parts)) == {int, float} else parts)
        try:
            self._record(pickle.dumps(value))
        except (pickle.PicklingError, TypeError, AttributeError):
            self._record(value)
        return value

    def _freeze_module(self, module: ModuleType, names: list[str]) -> ModuleType:
        if _is_library(module.__name__):
            self._record(module.__name__)
            return module
        copy = ModuleType(f"frozen {module.__name__}")  # under its own name, it would be pickled as an import
        for name in names:
            if name in vars(module):
                self._record(name)
                rest = [other for other in names if other != name]
                setattr(copy, name, self._freeze(vars(module)[name], rest))
        return copy

    def _freeze_function(self, function: FunctionType) -> Any:
        if function in self._copies:
            self._record(list(self._copies).index(function))
            return self._copies[function][1]
        codes = list(_nested(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        file = function.__code__.co_filename
        steps = [step for code in codes for step in dis.get_instructions(code)]
        for step in steps:
            place = file, step.positions and step.positions.lineno or 0
            if step.opcode in dis.hasname:
                self.names.setdefault(step.argval, place)
            elif step.opname == "RAISE_VARARGS":
                self.raises.append(place)
        self.files.add(file)
        for code in codes:
            constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            self._record(code.co_code, constants, code.co_names, code.co_varnames, code.co_argcount)

        scope: dict[str, Any] = {"__builtins__": builtins, "__name__": __name__}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, scope, function.__name__, None, cells)
        copy.__defaults__ = function.__defaults__ and self._freeze(function.__defaults__, names)
        self._copies[function] = copy, self._wrap(copy)
        # A notebook's own `x` or `i` has nothing to do with `r.x` or `r.i`.
        read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        for name in sorted(read & function.__globals__.keys()):
            self._record(name)
            scope[name] = self._freeze(function.__globals__[name], names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._freeze(original.cell_contents, names)
        return self._copies[function][1]
