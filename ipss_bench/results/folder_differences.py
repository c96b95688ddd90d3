"""The differences between two folders of result tables, which `ipss-bench check` prints."""

from collections import Counter
from collections.abc import Callable, Iterator
from math import isclose
from pathlib import Path
from typing import Any

import pandas as pd

from ipss_bench.errors import InputError, printable
from ipss_bench.results.record import read_info, runs_of
from ipss_bench.results.schema import OTHER, TABLES, Schema
from ipss_bench.results.tables import read_table
from ipss_bench.util.atomic import file_digest

TOLERANCE = 1e-6
# Takes a row's name, such as `measure=cc, fold=1`, and a column, and gives that cell's tolerance.
Tolerances = Callable[[str, str], float]


def differences(
    folder: Path, reference: Path, tolerances: Tolerances = lambda row, column: TOLERANCE
) -> tuple[list[str], int]:
    """Return a line for each difference, and the number of rows in the reference."""
    found = _tables_in(folder)
    expected = _tables_in(reference)
    lines = []
    row_count = 0
    for name in sorted(found | expected):
        if name not in expected:
            lines.append(f"{name}: extra table")
            continue
        table = read_table(expected[name])
        row_count += len(table)
        if name not in found:
            lines.append(f"{name}: missing table")
        elif file_digest(found[name]) != file_digest(expected[name]):
            schema = TABLES.get(found[name].stem, OTHER)
            for line in _table_differences(read_table(found[name]), table, schema, tolerances):
                lines.append(f"{name}: {line}")
    if row_count == 0:
        raise InputError(
            f"{reference} holds no result tables, so there is nothing to compare with."
        )
    return [printable(line) for line in lines], row_count


def _tables_in(folder: Path) -> dict[str, Path]:
    """Return the CSVs to compare, by their paths from the folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    names = {path.name for path in folder.glob("*.csv")} | _nested_tables(folder)
    names.discard("timings.csv")  # times differ from run to run
    return {name: folder / name for name in names if (folder / name).is_file()}


def _nested_tables(folder: Path) -> set[str]:
    """Return the CSVs that the folder's run or study wrote in subfolders."""
    try:
        info = read_info(folder)
    except InputError:  # `check` needs no run.json
        return set()
    names = {name for name in info["files"] if "/" in name and name.endswith(".csv")}
    names -= set(info.get("inputs", ()))  # such as a table that was pasted from a paper
    for run in runs_of(info):
        subfolder = run["folder"]
        if (folder / subfolder).is_dir():
            names |= {f"{subfolder}/{name}" for name in _tables_in(folder / subfolder)}
    return names


def _table_differences(
    found: pd.DataFrame, expected: pd.DataFrame, schema: Schema, tolerances: Tolerances
) -> Iterator[str]:
    """Yield a line for each missing column, and each row that is missing, extra or changed."""
    shared = []
    for column in expected.columns:
        if column in found:
            shared.append(column)
        else:
            yield f"missing column {column}"
    keys = [column for column in shared if schema.is_key(column)]
    found_rows = _named_rows(found, keys)
    expected_rows = _named_rows(expected, keys)

    yield from (f"{name}: missing row" for name in expected_rows if name not in found_rows)
    yield from (f"{name}: extra row" for name in found_rows if name not in expected_rows)
    for name, old in expected_rows.items():
        if name not in found_rows:
            continue
        new = found_rows[name]
        changes = [
            f"{column} is {_cell_text(new[column])}, was {_cell_text(old[column])}"
            for column in shared
            if not _agree(new[column], old[column], tolerances(name, column))
        ]
        if changes:
            yield f"{name}: {'; '.join(changes)}"


def _named_rows(table: pd.DataFrame, keys: list[str]) -> dict[str, dict[Any, Any]]:
    """Return each row under a name such as `measure=cc, fold=1`. A repeated name is numbered."""
    rows = {}
    seen: Counter[str] = Counter()
    for row in table.to_dict("records"):
        parts = [f"{key}={_cell_text(row[key])}" for key in keys if pd.notna(row[key])]
        name = ", ".join(parts) if parts else "row"
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name} (#{seen[name]})"
        rows[name] = row
    return rows


def _agree(found: Any, expected: Any, tolerance: float) -> bool:
    """Return whether two cells read the same, or are numbers within the tolerance."""
    if _cell_text(found) == _cell_text(expected):
        return True
    try:
        # The margin absorbs binary rounding, so that a move of exactly the tolerance passes.
        return isclose(float(found), float(expected), rel_tol=0, abs_tol=tolerance * 1.00001)
    except ValueError:
        return False


def _cell_text(value: Any) -> str:
    if pd.isna(value):
        return "empty"
    return f"{value:.10g}" if isinstance(value, float) else str(value)
