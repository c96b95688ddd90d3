"""Binds the driver to one measure's functions, and words their failures for their author."""

import inspect
import re
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4

import numpy as np

from ipss_bench.data.ratings import Scale
from ipss_bench.errors import InputError
from ipss_bench.jit.arithmetic import compile_plain
from ipss_bench.jit.kernels import kernel
from ipss_bench.similarity import driver
from ipss_bench.similarity.fingerprint import fingerprint
from ipss_bench.similarity.measure import CoRating, Finish, Item, Pair, Terms, User, Value
from ipss_bench.similarity.snapshot import Snapshot
from ipss_bench.similarity.user_code import error_at

_ITEM_FIELDS = {"i", "j", "x_residual", "y_residual"}
_ARGUMENTS = {"terms": ("r",), "finish": ("sums", "pair")}
_FIELDS = {kind.__name__: kind._fields for kind in (CoRating, Pair, User, Item, Scale)}
_REASONS = (
    (r"((?:terms|finish) must return [^\n]*)", "{}"),
    (r"KeyError: '(\w+)'", "it has no parameter '{0}'; declare one with params={{\"{0}\": ...}}"),
    (r"Unknown attribute '(\w+)' of type Module", "'{}' is unknown there, or is not for compiled code"),
    (r"Unknown attribute '(\w+)' of type|Field '?(\w+)'? was not found", "nothing here is named '{}'"),
    (r"name '(\w+)' is not defined", "'{}' is not defined; import or define it at the top of the file"),
    (r"Untyped global name '(\w+)'", "'{}' is not a number, tuple, array or plain Python function"),
    (
        r"(?i)tuple index out of range|static_getitem|exhaust_iter|wrong tuple length",
        "this is past the end of a tuple",
    ),
    (r"Can't unify return type", "every return of a function must give the same kind of value"),
    (r"too many positional|missing a required|unexpected keyword", "pass a helper its arguments by position"),
    (r"IMPORT_NAME|IMPORT_FROM", "move the import to the top of the file"),
    (r"exception_match", "it cannot catch errors, and a division by zero already means not neighbours"),
    (r">>> getitem\([^\n]*, float64\)", "an index must be a whole number, such as int(r.x)"),
    (r">>> log\(\w+, ", "log takes one number here; write log(x) / log(base)"),
    (r">>> xor\(", "a power is written **, not ^"),
    (r">>> \w+\([^\n]*UniTuple\(float64 x 1\)", "this is a tuple; take its number with [0]"),
    (r"No implementation of function \w+\(<(?:built-in )?\w+ '?([\w.]+)", "'{}' cannot take these values"),
)

_lock = threading.Lock()
_programs: dict[str, "Program"] = {}
_afresh = False


def compile_afresh() -> None:
    """From now on this process compiles users' measures itself, and replaces what earlier runs cached."""
    global _afresh
    with _lock:
        _afresh = True
        _programs.clear()


class Program:
    """The driver's two kernels for one `terms` and one `finish`. With no fingerprint, they are not saved."""

    def __init__(self, snapshots: dict[str, Snapshot], fingerprint: str | None) -> None:
        self.snapshots = snapshots
        self.reads_items = bool(snapshots["terms"].names.keys() & _ITEM_FIELDS)
        self.reads_user = "user" in snapshots["terms"].names
        for role, arguments in _ARGUMENTS.items():
            try:
                inspect.signature(snapshots[role].copies[0]).bind(*arguments)
            except TypeError:
                problem = f"has the wrong arguments here; write {role}({', '.join(arguments)})"
                raise _error(self._start(role), problem) from None
        # Cached code from different processes meets in one symbol table, where equal names would be confused.
        suffix = fingerprint or uuid4().hex
        for number, copy in enumerate(self._copies()):
            copy.__qualname__ = f"{copy.__name__}_{suffix}_{number}"
        scope = vars(driver) | {role: snapshot.function for role, snapshot in snapshots.items()}
        is_built_in = all(Path(file).is_relative_to(Path(__file__).parent) for file in self._files())

        def bind(function: Callable[..., Any]) -> Any:
            copy = FunctionType(function.__code__, scope)
            copy.__qualname__ = f"{function.__name__}_{suffix}"
            return kernel(copy, save=fingerprint is not None, reuse=is_built_in or not _afresh)

        self.tabulate, self.fill_rows = bind(driver.tabulate), bind(driver.fill_rows)

    def _copies(self) -> list[FunctionType]:
        return [copy for snapshot in self.snapshots.values() for copy in snapshot.copies]

    def _files(self) -> set[str]:
        return {copy.__code__.co_filename for copy in self._copies()}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns what the measure's code causes, compiling or running, into a short error."""
        try:
            yield
        except (MemoryError, OSError):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if any(Path(frame.filename).match("numba/core/*.py") for frame in frames):
                raise self._failure_to_compile(f"{type(error).__name__}: {error}") from None
            raise self._failure_to_run(error, frames[-1]) from None

    def _failure_to_compile(self, text: str) -> InputError:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
        reason, snapshots = _reason(text), self.snapshots.values()
        files = {Path(file).name: file for file in self._files()}
        found = re.findall(r'File "([^"\n]+)", line (\d+)| (?:at|from) ([^\n]+) \((\d+)\)', text)
        places = [(files[name], int(b or d)) for a, b, c, d in found if (name := Path(a or c).name) in files]
        # numba gives no line for a name that is missing.
        if missing := re.search(r"(?:KeyError: |NameError: name )'(\w+)'", text):
            places[:0] = [
                snapshot.names[missing[1]] for snapshot in snapshots if missing[1] in snapshot.names
            ]
        places.append(self._start("finish" if re.search(r"finish must|finish\(totals", text) else "terms"))
        # A wrong call of one of our helpers is the fault of the line that calls it.
        place = min(places, key=lambda place: Path(__file__).parent in Path(place[0]).parents)
        return _error(place, f"cannot be compiled: {reason}")

    def _failure_to_run(self, error: Exception, last: traceback.FrameSummary) -> InputError:
        """Compiled code remembers the line of a `raise` or an `assert`, but not that of a bad index."""
        problem = f"raised {type(error).__name__}: {error}".rstrip(": .")
        if last.filename in self._files():
            return _error((last.filename, last.lineno or 0), problem)
        (file, terms), (_, finish) = map(self._start, _ARGUMENTS)
        return InputError(
            f"{file}: the measure {problem}, in terms (line {terms}), finish (line {finish}) or a helper."
        )

    def _start(self, role: str) -> tuple[str, int]:
        code = self.snapshots[role].copies[0].__code__
        return code.co_filename, code.co_firstlineno


def _error(place: tuple[str, int], problem: str) -> InputError:
    return error_at(*place, f"the measure {problem}")


def _reason(text: str) -> str:
    owner = re.search(r"Unknown attribute '\w+' of type (?:OptionalType\()?(\w+)", text)
    fields = f"; there are {', '.join(_FIELDS[owner[1]])}" if owner and owner[1] in _FIELDS else ""
    for pattern, wording in _REASONS:
        if match := re.search(pattern, text):
            return wording.format(*filter(None, match.groups())) + fields
    return "use only numbers, tuples, arrays, `math` and plain helper functions"


def program_for(terms: Terms, finish: Finish) -> Program:
    snapshots = {"terms": Snapshot(terms, compile_plain), "finish": Snapshot(finish, compile_plain)}
    # Compiled code holds the lines of its raises, so it cannot be reused once they move.
    key = fingerprint([(snapshot.function, snapshot.raises) for snapshot in snapshots.values()])
    if key is None:
        return Program(snapshots, None)
    with _lock:
        known = _programs.get(key)
        # The code may have moved since, and its errors must name today's lines.
        if known is None or not known.fill_rows.signatures:
            known = _programs[key] = Program(snapshots, key)
        known.snapshots = snapshots
        return known


def packed(params: Mapping[str, Value]) -> np.ndarray:
    """Parameters as one record. They are arguments, not constants, so a sweep compiles once."""
    kinds = [
        (name, "?" if isinstance(value, bool) else f"U{len(value) or 1}" if isinstance(value, str) else "f8")
        for name, value in params.items()
    ]
    return np.array([tuple(params.values()) or (0.0,)], np.dtype(kinds or [("_", "f8")], align=True))
