"""Names a task by a digest of all that could change its numbers: data, settings and code."""

import dataclasses
import hashlib
import os
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel

from ipss_bench.data.ratings import Ratings
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.similarity.fingerprint import fingerprint
from ipss_bench.similarity.measure import Measure

PACKAGE = Path(__file__).parents[1]
# Every module counts unless it is in one of these, so a new or a moved one cannot be forgotten.
# The first three only ask for results or show them. What the last two make of a file is in the
# digest of the ratings.
_NEVER_IN_A_TASK = ("cli", "config", "report", "data/datasets", "data/readers")
# The fields of `Ratings` that its own digest covers, and the two that are only words.
_NOT_HASHED = ("user", "item", "value", "time", "user_ids", "item_ids", "titles", "read_as")
_FOLDS_IDENTITIES: WeakKeyDictionary[Folds, str] = WeakKeyDictionary()


def computing_modules() -> list[Path]:
    """Return the source files whose code can change a task's numbers."""
    left_out = {str(PACKAGE / folder) for folder in _NEVER_IN_A_TASK}
    paths = []
    for folder, subfolders, names in os.walk(PACKAGE):
        if folder in left_out:
            subfolders.clear()
            continue
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})  # which is slow to list
        paths += [Path(folder, name) for name in sorted(names) if name.endswith(".py")]
    return paths


def _own_code() -> str:
    """Return a digest of our code, and of the versions of what it computes with."""
    # Line ends are made alike, so that a worker on Windows agrees.
    sources = [path.read_bytes().replace(b"\r\n", b"\n") for path in computing_modules()]
    versions = [sys.implementation.cache_tag, *map(version, ("numba", "numpy", "scipy"))]
    return hashlib.sha256(b"".join(sources) + "".join(versions).encode()).hexdigest()


# Read on import: a process goes on running the code it loaded, whatever happens to the files.
OWN_CODE = _own_code()


def identity(value: Any) -> str:
    """Return a digest of the value's whole content, with that of our own code.

    If any part cannot be fingerprinted, the digest is one that no earlier or later call returns,
    and so nothing saved under it is ever reused.
    """
    return hashlib.sha256(repr([OWN_CODE, _content(value)]).encode()).hexdigest()[:32]


def identity_of_folds(folds: Folds) -> str:
    """Return the identity of some folds, reading all their ratings only the first time."""
    if folds not in _FOLDS_IDENTITIES:
        _FOLDS_IDENTITIES[folds] = identity(folds)
    return _FOLDS_IDENTITIES[folds]


def _content(value: Any) -> Any:
    """Return plain data that stands for the value.

    Our own functions and classes go by their names, since `OWN_CODE` covers their code. Types are
    matched exactly, because a user's subclass may bring code of its own.
    """
    kind = type(value)
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in (list, tuple):
        return kind.__name__, [_content(part) for part in value]
    if kind is dict:
        return "dict", _content(list(value.items()))
    if kind is np.ndarray and not value.dtype.hasobject:
        digest = hashlib.sha256(np.ascontiguousarray(value).view(np.uint8).data).digest()
        return value.dtype.descr, value.shape, digest
    if kind is partial:
        return "partial", _content([value.func, value.args, value.keywords])
    if kind is Ratings:
        others = {name: part for name, part in vars(value).items() if name not in _NOT_HASHED}
        return value.digest(), _content(others)
    if _is_our_definition(value):
        return value.__module__, value.__qualname__
    if _is_our_definition(kind) and kind is not Measure:  # which holds users' functions
        fields = _fields(value)
        if fields is not None:
            return kind.__name__, _content(fields)
    return fingerprint(value) or uuid4().hex


def _is_our_definition(value: Any) -> bool:
    """Return whether the value is a function or a class at the top of one of our modules."""
    if not isinstance(value, type | FunctionType):
        return False
    module = str(value.__module__)
    is_exported = getattr(sys.modules.get(module), value.__qualname__, None) is value
    return module.startswith(f"{PACKAGE.name}.") and is_exported


def _fields(value: Any) -> dict[str, Any] | None:
    """Return the fields that say what one of our records computes, or None for another object."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return {name: getattr(value, name) for name in names}
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    return None
