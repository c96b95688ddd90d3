"""Finds a measure from its name or from `file.py:name`."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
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
    module = ModuleType(f"measure_file_{path.stem}")
    module.__file__ = str(path)
    try:
        with _Siblings(path.parent).imported_afresh(module):
            exec(_SourceOnly(module.__name__, str(path)).get_code(module.__name__), vars(module))
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}, line {error.lineno or 1}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [
            f"{at.filename}, line {at.lineno}" for at in frames if Path(at.filename).parent == path.parent
        ]
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{places[-1] if places else path}: {cause}") from None
    return vars(module)


class _SourceOnly(SourceFileLoader):
    """Cached bytecode would miss an edit that keeps the file's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Siblings:
    """The modules and packages in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        names = {path.stem for path in folder.glob("*.py")}
        for name in {path.parent.name for path in folder.glob("*/*.py")}:
            # A plain folder that is named after an installed package does not hide it.
            found = PathFinder.find_spec(name, [str(folder), *sys.path])
            if found and str(folder / name) in (found.submodule_search_locations or ()):
                names.add(name)
        self._names = names - {"ipss_bench", "__main__", *sys.stdlib_module_names}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self._names else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnly(name, spec.loader.path)
        return spec

    @contextmanager
    def imported_afresh(self, importer: ModuleType) -> Iterator[None]:
        """Sets aside the copies that the caller has imported, which may be older than their files."""
        earlier = self._unload()
        sys.modules[importer.__name__] = importer  # dataclasses look their module up
        sys.path.insert(0, str(self._folder))
        sys.meta_path.insert(0, self)
        invalidate_caches()
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            sys.path.remove(str(self._folder))
            del sys.modules[importer.__name__]
            self._unload()
            sys.modules.update(earlier)

    def _unload(self) -> dict[str, ModuleType]:
        return {
            name: sys.modules.pop(name) for name in [*sys.modules] if name.partition(".")[0] in self._names
        }
