"""A cell is one piece of work on one fold. Finished, it is a file named after all that could change it."""

import dataclasses
import hashlib
import io
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from pydantic import BaseModel

from ipss_bench.data.ratings import Ratings
from ipss_bench.evaluation.errors import Errors
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.hits import Hits
from ipss_bench.similarity.measure import Measure
from ipss_bench.similarity.snapshot import Snapshot
from ipss_bench.util.atomic import PARTIAL, write_files
from ipss_bench.util.threads import Threads

Work = Callable[[Fold, Threads], list[FoldResult]]
_SEAL_BYTES = 32


class Cell(NamedTuple):
    fold: int
    work: Work


def _own_code() -> str:
    sources = [path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    versions = [sys.implementation.cache_tag, np.__version__, numba.__version__]
    return hashlib.sha256("".join([*sources, *versions]).encode()).hexdigest()


# Read on import: a long-lived process goes on running the code it loaded, whatever happens to the files.
OWN_CODE = _own_code()


def identity(value: Any) -> str:
    """A digest of the value's whole content, of our own code and of the libraries that compute with it."""
    return hashlib.sha256(repr([OWN_CODE, _content(value)]).encode()).hexdigest()[:32]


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


class TaskStore:
    """The finished cells of one result folder. They hold arrays alone, so opening one runs no code."""

    def __init__(self, results: Path) -> None:
        self._folder = results / "cells"

    def load(self, name: str) -> list[FoldResult] | None:
        """None for a cell that is missing or damaged, and either way to be computed."""
        path = self._folder / f"{name}.npz"
        content = path.read_bytes() if path.is_file() else b""
        if content != _sealed(content[:-_SEAL_BYTES]):
            return None
        with np.load(io.BytesIO(content[:-_SEAL_BYTES]), allow_pickle=False) as saved:
            return [
                FoldResult(_part(Errors, saved, at), _part(Hits, saved, at), settings)
                for at, settings in enumerate(saved["settings"].tolist())
            ]

    def save(self, name: str, fold_results: list[FoldResult]) -> None:
        arrays: dict[str, Any] = {
            "settings": np.array([fold_result.settings for fold_result in fold_results])
        }
        for at, fold_result in enumerate(fold_results):
            for part in fold_result.parts():
                arrays |= {
                    f"{at}.{type(part).__name__}.{field}": array for field, array in part._asdict().items()
                }
        file = io.BytesIO()
        np.savez(file, **arrays)
        write_files(self._folder, {f"{name}.npz": _sealed(file.getvalue())})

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


def _sealed(content: bytes) -> bytes:
    """A zip file's own checksums leave out its index, where damage can hide an array."""
    return content + hashlib.sha256(content).digest()


def _part(kind: Any, saved: Mapping[str, np.ndarray], at: int) -> Any:
    names = [f"{at}.{kind.__name__}.{field}" for field in kind._fields]
    return kind(*(saved[name] for name in names)) if names[0] in saved else None
