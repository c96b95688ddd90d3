"""A cell is one piece of work on one fold. Finished, it is a file named after all that could change it."""

import dataclasses
import hashlib
import io
import zipfile
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from pydantic import BaseModel

from ipss_bench.atomic import PARTIAL, write_files
from ipss_bench.data.ratings import Ratings
from ipss_bench.evaluation.errors import Errors
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.hits import Hits
from ipss_bench.evaluation.tally import Tally
from ipss_bench.similarity.measure import Measure
from ipss_bench.similarity.snapshot import Snapshot
from ipss_bench.threads import Threads

Work = Callable[[Fold, Threads], list[Tally]]


class Cell(NamedTuple):
    fold: int
    work: Work


@cache
def _own_code() -> list[bytes]:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return [hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()]


def identity(value: Any) -> str:
    """A digest of the value's whole content, of our own code and of the libraries that compute with it."""
    content = [_own_code(), np.__version__, numba.__version__, _content(value)]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:32]


def _content(value: Any) -> Any:
    if isinstance(value, Ratings):
        return value.digest()
    if isinstance(value, np.ndarray):
        return value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).digest()
    if isinstance(value, Measure):
        return _content([value.terms, value.finish, value.params, value.symmetric, value.search])
    if isinstance(getattr(value, "py_func", value), FunctionType):
        return Snapshot(value, lambda function: function).fingerprint
    if isinstance(value, partial):
        return value.func.__module__, value.func.__qualname__, _content([value.args, value.keywords])
    if dataclasses.is_dataclass(value) or isinstance(value, BaseModel):
        return type(value).__name__, _content(vars(value))
    if isinstance(value, Mapping):
        return _content(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value).__name__, [_content(part) for part in value]
    return value


class CellStore:
    """The finished cells of one result folder. They hold arrays alone, so opening one runs no code."""

    def __init__(self, results: Path) -> None:
        self._folder = results / "cells"

    def load(self, name: str) -> list[Tally] | None:
        try:
            with np.load(self._folder / f"{name}.npz", allow_pickle=False) as saved:
                return [
                    Tally(_part(Errors, saved, at), _part(Hits, saved, at), settings)
                    for at, settings in enumerate(saved["settings"].tolist())
                ]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None  # missing or damaged, and either way to be computed

    def save(self, name: str, tallies: list[Tally]) -> None:
        arrays: dict[str, Any] = {"settings": np.array([tally.settings for tally in tallies])}
        for at, tally in enumerate(tallies):
            for part in tally.parts():
                arrays |= {
                    f"{at}.{type(part).__name__}.{field}": array for field, array in part._asdict().items()
                }
        file = io.BytesIO()
        np.savez(file, **arrays)
        write_files(self._folder, {f"{name}.npz": file.getvalue()})

    def keep_only(self, names: set[str]) -> None:
        """Removes what killed runs left, and outdated cells of the kinds that these names have."""
        kinds = {name.partition("-")[0] for name in names}
        outdated = [
            path
            for kind in kinds
            for path in self._folder.glob(f"{kind}-{'?' * 32}.npz")
            if path.stem not in names
        ]
        for path in [
            *outdated,
            *self._folder.glob(f".*{PARTIAL}"),
            *self._folder.parent.glob(f".*{PARTIAL}"),
        ]:
            path.unlink()


def _part(kind: Any, saved: Mapping[str, np.ndarray], at: int) -> Any:
    names = [f"{at}.{kind.__name__}.{field}" for field in kind._fields]
    return kind(*(saved[name] for name in names)) if names[0] in saved else None
