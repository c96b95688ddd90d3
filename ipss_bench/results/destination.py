"""The folder that a run writes to: whose it is, who may write, and what a finished run replaces."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ipss_bench.errors import InputError
from ipss_bench.results.folder import INFO_FILE, TABLES, Results, read_info
from ipss_bench.util.atomic import write_files
from ipss_bench.util.log import note


@dataclass(frozen=True)
class Destination:
    folder: Path
    owner: str | None  # the config file, as a path from the folder, which survives moving both
    earlier: Mapping[str, Any]  # the run.json that it holds

    def publish(self, results: Results, figures: Mapping[str, bytes]) -> dict[str, Any]:
        """Writes the results, and removes those of an earlier run that they outdate. Returns run.json."""
        files = {**results.csv_files(), **figures}
        left = [
            name for name in self.earlier.get("files", []) if name not in files and name == Path(name).name
        ]
        still_true = self.earlier.get("identity") == results.info["identity"]
        info = {
            **results.info,
            "config_file": self.owner,
            "files": sorted([*files, *(left if still_true else [])]),
        }
        text = json.dumps(info, indent=2, ensure_ascii=False) + "\n"
        write_files(self.folder, {INFO_FILE: text.encode(), **files}, () if still_true else left)
        if not still_true and (self.folder / "report.html").exists():
            note(f"The report is out of date. Renew it: ipss-bench report {self.folder}")
        return info


@contextmanager
def claimed(folder: Path, config_file: Path | None, force: bool) -> Iterator[Destination]:
    """The folder, held against other runs."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    owner = Path(os.path.relpath(config_file.resolve(), folder.resolve())).as_posix() if config_file else None
    _earlier_run(folder, owner, force)  # before anything is made in a folder that is not ours
    (folder / "cells").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "cells" / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        note(f"Waiting for another run that is writing to {folder}.")
        lock.acquire()
    try:
        yield Destination(folder, owner, _earlier_run(folder, owner, force))
    finally:
        lock.release()


def _earlier_run(folder: Path, owner: str | None, force: bool) -> Mapping[str, Any]:
    remedy = "Choose another folder with --out, or replace them with --force."
    if not (folder / INFO_FILE).exists():
        ours = [f"{name}.{kind}" for name in TABLES for kind in ("csv", "png", "pdf")]
        if not force and (found := [name for name in ours if (folder / name).exists()]):
            raise InputError(
                f"{folder} holds files that no run is known to have written, such as {found[0]}. {remedy}"
            )
        return {}
    try:
        info = read_info(folder)
    except InputError:
        if force:
            return {}
        raise
    if info.get("config_file") != owner and not force:
        other = info.get("config_file")
        whose = os.path.normpath(folder / other) if other else "a config given from Python"
        raise InputError(f"{folder} holds the results of {whose}. {remedy}")
    return info
