"""Keeps each finished task as a file in the result folder, so that a run can resume."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.judge_lists import ListResult
from ipss_bench.evaluation.judge_predictions import ErrorResult
from ipss_bench.models.base import Readout
from ipss_bench.results.destination import TASK_FILE, TASKS
from ipss_bench.util.atomic import write_locked

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class TaskStore:
    """The finished tasks of one result folder, whose lock the run holds.

    A task is an `.npz` file of its results as JSON, and of the arrays that the JSON refers to by
    name. It holds no pickle, so opening one runs no code.
    """

    def __init__(self, results: Path) -> None:
        self._folder = results / TASKS

    def load(self, name: str) -> list[FoldResult] | None:
        """Return a task's results, or None if its file is missing or damaged."""
        path = self._folder / f"{name}.npz"
        if not path.is_file():
            return None
        content = path.read_bytes()
        archive = content[:-_CHECKSUM_BYTES]
        if content[-_CHECKSUM_BYTES:] != _checksum(archive):
            return None
        with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:

            def put_back(mapping: dict[str, Any]) -> Any:
                return arrays[mapping["array"]] if "array" in mapping else mapping

            results = json.loads(arrays["results"].item(), object_hook=put_back)
        return [_fold_result(fields) for fields in results]

    def save(self, name: str, results: list[FoldResult]) -> None:
        """Write a task's results, whole or not at all."""
        arrays: dict[str, Any] = {}

        def set_aside(array: np.ndarray) -> dict[str, str]:
            key = str(len(arrays))
            arrays[key] = array
            return {"array": key}

        arrays["results"] = np.array(json.dumps(results, default=set_aside))
        archive = io.BytesIO()
        np.savez(archive, **arrays)
        content = archive.getvalue()
        write_locked(self._folder / f"{name}.npz", [content, _checksum(content)])

    def keep_only(self, names: set[str]) -> None:
        """Remove the other tasks of the same kinds as these, which are outdated."""
        for kind in {name.partition("-")[0] for name in names}:
            for path in list(self._folder.glob(f"{kind}-*")):
                if TASK_FILE.fullmatch(path.name) and path.stem not in names:
                    path.unlink()


def _checksum(archive: bytes) -> bytes:
    """Return a checksum. A zip file's own leave out its index, where damage can hide an array."""
    return hashlib.sha256(archive).digest()


def _fold_result(fields: list[Any]) -> FoldResult:
    """Return a result from its JSON, in which every named tuple has become a list."""
    result = FoldResult._make(fields)
    return result._replace(
        errors=_part(ErrorResult, result.errors), lists=_part(ListResult, result.lists)
    )


def _part(kind: Any, fields: Any) -> Any:
    """Return a result's errors or lists from their JSON, or None if they were not judged."""
    if fields is None:
        return None
    part = kind._make(fields)
    if kind is ListResult:
        part = part._replace(groups=[_part(ListResult, group) for group in part.groups])
    return part._replace(readouts=[Readout._make(readout) for readout in part.readouts])
