"""Binds the driver to one measure's functions, and words their failures for their author."""

import hashlib
import linecache
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, NumbaWarning, UnsupportedBytecodeError

from ipss_bench.compiled import kernel
from ipss_bench.errors import InputError
from ipss_bench.similarity import driver
from ipss_bench.similarity.arithmetic import compile_plain
from ipss_bench.similarity.measure import Finish, Terms, Value
from ipss_bench.similarity.snapshot import Snapshot

_ITEM_FIELDS = {"i", "j", "x_residual", "y_residual"}
_REASONS = (
    (r"((?:terms|finish) must return [^\n]*)", "{}"),
    (r"Unknown attribute '(\w+)' of type|Field '?(\w+)'? was not found", "nothing here is named '{}'"),
    (r"name '(\w+)' is not defined", "'{}' is not defined"),
    (r"Untyped global name '(\w+)'", "'{}' is not a number, tuple, array or plain function"),
    (
        r"(?i)tuple index out of range|static_getitem|exhaust_iter|wrong tuple length",
        "this is past the end of a tuple",
    ),
    (r"Can't unify return type", "every return of a function must give the same kind of value"),
    (
        r"((?:too many|missing a required) [^\n]*)",
        "wrong arguments ({}); write terms(r) and finish(sums, pair)",
    ),
    (r"No implementation of function \w+\(<(?:built-in )?\w+ '?([\w.]+)", "'{}' cannot take these values"),
)

_lock = threading.Lock()
_programs: dict[str, "Program"] = {}

# A measure that reads a very large array cannot be cached, which costs time but is no fault.
warnings.filterwarnings("ignore", "Cannot cache compiled function", NumbaWarning)


@cache
def _driver_digest() -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "compiled.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class Program:
    """The driver's two kernels for one `terms` and one `finish`."""

    def __init__(self, terms: Snapshot, finish: Snapshot, fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self.reads_items = bool(terms.names & _ITEM_FIELDS)
        self.reads_user = "user" in terms.names
        self._snapshots = {"terms": terms, "finish": finish}
        scope = {**vars(driver), "terms": terms.function, "finish": finish.function}

        def bind(function: Callable[..., Any]) -> Any:
            copy = FunctionType(function.__code__, scope)
            copy.__qualname__ = f"{function.__name__}_{fingerprint}"  # names the file in numba's cache
            return kernel(copy)

        self.tabulate, self.fill_rows = bind(driver.tabulate), bind(driver.fill_rows)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns what the measure's code causes, compiling or running, into a short error."""
        try:
            yield
        except (NumbaError, UnsupportedBytecodeError) as error:
            text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            raise InputError(self._locate(text, f"cannot be compiled: {_reason(text)}")) from None
        except (ArithmeticError, AssertionError, IndexError, TypeError, ValueError) as error:
            raise InputError(self._locate("", f"raised {type(error).__name__}: {error}")) from None

    def _locate(self, text: str, problem: str) -> str:
        files = {Path(file).name: file for snapshot in self._snapshots.values() for file in snapshot.files}
        places = re.findall(r'File "([^"\n]+)", line (\d+)| at ([^\n]+) \((\d+)\)', text)
        named = [(Path(a or c).name, int(b or d)) for a, b, c, d in places]
        code = self._snapshots["finish" if re.search(r"finish must|finish\(totals", text) else "terms"]
        code = code.function.py_func.__code__
        file, line = next(
            ((files[name], line) for name, line in named if name in files),
            (code.co_filename, code.co_firstlineno),
        )
        linecache.checkcache(file)
        source = linecache.getline(file, line).strip()
        return f"{file}, line {line}: the measure {problem}.\n    {source}".rstrip()


def _reason(text: str) -> str:
    for pattern, wording in _REASONS:
        if match := re.search(pattern, text):
            return wording.format(*filter(None, match.groups()))
    return "use only numbers, tuples, arrays, `math` and plain helper functions"


def program_for(terms: Terms, finish: Finish) -> Program:
    snapshots = Snapshot(terms, compile_plain), Snapshot(finish, compile_plain)
    identity = "".join([_driver_digest(), *(snapshot.fingerprint for snapshot in snapshots)])
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:24]
    with _lock:
        known = _programs.get(fingerprint)
        # Code that never compiled may have moved since, and its errors must name today's lines.
        if known is None or not known.fill_rows.signatures:
            known = _programs[fingerprint] = Program(*snapshots, fingerprint)
        return known


def packed(params: Mapping[str, Value]) -> np.ndarray:
    """Parameters as one record. They are arguments, not constants, so a sweep compiles once."""
    kinds = [
        (name, "?" if isinstance(value, bool) else f"U{len(value) or 1}" if isinstance(value, str) else "f8")
        for name, value in params.items()
    ]
    return np.array([tuple(params.values()) or (0.0,)], np.dtype(kinds or [("_", "f8")], align=True))
