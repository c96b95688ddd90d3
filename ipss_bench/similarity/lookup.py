"""Finds a measure from its name or from `file.py:name`."""

import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

from ipss_bench.errors import InputError, nearest
from ipss_bench.similarity.measure import Measure
from ipss_bench.similarity.measures import MEASURES


def find_measure(reference: Any, folder: Path) -> tuple[str, Measure]:
    """The measure's own name, and the measure. A file's path is relative to `folder`."""
    if isinstance(reference, Measure):
        return reference.name or _variable_name(reference), reference
    if not isinstance(reference, str):
        raise InputError(f"a measure is a name, file.py:name or a Measure, not {reference!r}.")
    file, colon, name = reference.strip().rpartition(":")
    if not colon:
        if name.endswith(".py"):
            raise InputError(f"name the measure in the file too, as {name}:my_measure.")
        if name.lower() not in MEASURES:
            raise InputError(
                f"unknown measure '{name}'. {nearest(name, MEASURES)} `ipss-bench measures` lists them."
            )
        return name.lower(), MEASURES[name.lower()]
    found = {key: value for key, value in _run_file(folder / file).items() if isinstance(value, Measure)}
    if name not in found:
        hint = nearest(name, found) or f"Define it there: {name} = Measure(terms, finish)."
        raise InputError(f"{file} has no Measure named '{name}'. {hint}")
    return name, found[name]


def is_built_in(measure: Measure) -> bool:
    return measure in MEASURES.values()


def _variable_name(measure: Measure) -> str:
    scopes = (
        MEASURES,
        *(getattr(function, "__globals__", {}) for function in measure.functions(measure.params)),
    )
    names = (name for scope in scopes for name, value in scope.items() if value is measure and name[0] != "_")
    return next(names, "custom")


def _run_file(path: Path) -> dict[str, Any]:
    """Runs the file, and the modules beside it that it imports, from their text as it is now."""
    path = path.expanduser().resolve()
    if not path.is_file():
        beside = [entry.name for entry in path.parent.glob("*.py")]
        raise InputError(f"there is no measure file {path}. {nearest(path.name, beside)}".strip())
    scope: dict[str, Any] = {"__name__": f"measure_file_{path.stem}", "__file__": str(path)}
    loaded, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True  # cached bytecode misses an edit made within the same second
    importlib.invalidate_caches()
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), scope)
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}, line {error.lineno}: {error.msg}.") from None
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {frames[-1].lineno}" if frames else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = bytecode
        for name in set(sys.modules) - loaded:
            home = path.parent / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if name.partition(".")[0] != "ipss_bench" and (
                file == home.with_suffix(".py") or home in file.parents
            ):
                del sys.modules[name]
    return scope
