"""The differences between two folders of result tables."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ipss_bench.errors import InputError, printable
from ipss_bench.results.folder import read_table
from ipss_bench.results.record import read_info
from ipss_bench.results.schema import OTHER, TABLES, Schema
from ipss_bench.util.atomic import file_digest

TOLERANCE = 1e-6


def tables_in(folder: Path) -> dict[str, Path]:
    """The CSVs in the folder, and those that its run wrote in subfolders. Times differ from run to run."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    names = {path.name for path in folder.glob("*.csv")} - {"timings.csv"}
    with suppress(InputError):  # `check` needs no run.json
        names |= {name for name in read_info(folder)["files"] if "/" in name and name.endswith(".csv")}
    return {name: folder / name for name in names if (folder / name).is_file()}


def differences(folder: Path, reference: Path) -> tuple[list[str], int]:
    """A line for each difference, and the number of rows in the reference."""
    found, expected = tables_in(folder), tables_in(reference)
    lines: list[str] = []
    rows = 0
    for name in sorted(found | expected):
        if name in expected:
            table = read_table(expected[name])
            rows += len(table)
        if name not in found or name not in expected:
            lines.append(f"{name}: {'extra' if name in found else 'missing'} table")
        elif file_digest(found[name]) != file_digest(expected[name]):
            schema = TABLES.get(found[name].stem, OTHER)
            lines += (f"{name}: {line}" for line in _compare(read_table(found[name]), table, schema))
    if not rows:
        raise InputError(f"{reference} holds no result tables, so there is nothing to compare with.")
    return list(map(printable, lines)), rows


def _shown(value: object) -> str:
    return "empty" if pd.isna(value) else f"{value:.10g}" if isinstance(value, float) else str(value)


def _keyed(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The table with each row's description as its index. A repeated row is numbered."""
    described = [
        ", ".join(f"{key}={_shown(row[key])}" for key in keys if pd.notna(row[key])) or "row"
        for row in table.to_dict("records")
    ]
    names = pd.Series(described, dtype=object)
    repeats = names.groupby(names).cumcount()
    return table.set_axis([f"{n} (#{i + 1})" if i else n for n, i in zip(names, repeats, strict=True)])


def _agree(found: pd.Series, expected: pd.Series) -> np.ndarray:
    ours, theirs = (pd.to_numeric(column, errors="coerce").astype(float) for column in (found, expected))
    # The relative part only absorbs binary rounding, so that a move of exactly the tolerance passes.
    is_close = np.isclose(ours, theirs, rtol=1e-13, atol=TOLERANCE)
    return is_close | (found.map(_shown) == expected.map(_shown)).to_numpy(bool)


def _compare(found: pd.DataFrame, expected: pd.DataFrame, schema: Schema) -> Iterator[str]:
    yield from (f"missing column {column}" for column in expected if column not in found)
    shared = [column for column in expected if column in found]
    keys = [column for column in shared if column in schema.keys.split()]
    found, expected = _keyed(found, keys), _keyed(expected, keys)
    yield from (f"{row}: missing row" for row in expected.index.difference(found.index, sort=False))
    yield from (f"{row}: extra row" for row in found.index.difference(expected.index, sort=False))
    both = expected.index.intersection(found.index, sort=False)
    found, expected = found.loc[both, shared], expected.loc[both, shared]
    moved = pd.DataFrame({column: ~_agree(found[column], expected[column]) for column in shared}, index=both)
    for row, has_moved in moved[moved.any(axis=1)].iterrows():
        changes = (
            f"{column} is {_shown(found.at[row, column])}, was {_shown(expected.at[row, column])}"
            for column in moved.columns[has_moved]
        )
        yield f"{row}: {'; '.join(changes)}"
