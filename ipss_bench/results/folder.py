"""A result folder: its tables and `run.json`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ipss_bench.errors import InputError
from ipss_bench.util.spreadsheet import csv_text, map_text, unguard

FORMAT_VERSION = 1
INFO_FILE = "run.json"
TABLES = (
    "accuracy",
    "ranking",
    "baselines",
    "popularity",
    "baselines-popularity",
    "significance",
    "claims",
    "tuned",
    "audit",
    "audit-claims",
    "cold-start",
    "cold-start-significance",
)
_TEXT_COLUMNS = ("measure", "against", "group", "choice", "value", "settings", "claim", "id", "nearest")


def read_table(path: Path) -> pd.DataFrame:
    """One result CSV, with labels such as `NA`, `007` and `=x` as they were typed."""
    try:
        frame = pd.read_csv(
            path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=""
        )
    except ValueError as error:
        raise InputError(f"{path} is not a result table ({error}). Rerun the experiment.") from None
    return map_text(frame, unguard)


def read_info(folder: Path) -> dict[str, Any]:
    path = folder / INFO_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a result folder: it has no {INFO_FILE}. `ipss-bench run` makes one."
        )
    try:
        info = json.loads(path.read_bytes())
        is_newer = info["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or not ours. Rerun the experiment with --force.") from None
    if is_newer:
        raise InputError(f"{path} was written by a newer ipss-bench. Upgrade to open it.")
    return info


@dataclass(frozen=True)
class Results:
    """What a run found. `tables` holds each CSV under its file's stem, and `info` holds `run.json`."""

    tables: dict[str, pd.DataFrame] = field(repr=False)
    info: dict[str, Any] = field(repr=False)
    folder: Path | None = None

    @classmethod
    def read(cls, folder: str | Path) -> Results:
        folder = Path(folder)
        info = read_info(folder)
        paths = {name: folder / f"{name}.csv" for name in TABLES}
        return cls({name: read_table(path) for name, path in paths.items() if path.is_file()}, info, folder)

    @property
    def accuracy(self) -> pd.DataFrame:
        return self.tables.get("accuracy", pd.DataFrame())

    @property
    def ranking(self) -> pd.DataFrame:
        return self.tables.get("ranking", pd.DataFrame())

    @property
    def significance(self) -> pd.DataFrame:
        return self.tables.get("significance", pd.DataFrame())

    @property
    def tuned(self) -> pd.DataFrame:
        return self.tables.get("tuned", pd.DataFrame())

    def csv_files(self) -> dict[str, bytes]:
        return {f"{name}.csv": csv_text(table).encode() for name, table in self.tables.items()}
