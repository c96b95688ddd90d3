"""The differences between two folders of result tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ipss_bench.errors import InputError
from ipss_bench.report.means import printable
from ipss_bench.results.folder import read_table

TOLERANCE = 1e-6
# The columns that say which row this is. All others are its values.
_KEYS = (
    *("claim", "id", "choice", "value", "side", "kept", "metric"),
    *("measure", "against", "fold", "score", "k", "n", "group"),
)


def tables_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    return {path.name: path for path in sorted(folder.glob("*.csv"))}


def differences(folder: Path, reference: Path) -> tuple[list[str], int]:
    """A line for each difference, and the number of rows in the reference."""
    found, expected = tables_in(folder), tables_in(reference)
    tables = {name: read_table(path) for name, path in expected.items()}
    rows = sum(map(len, tables.values()))
    if not rows:
        raise InputError(f"{reference} holds no result tables, so there is nothing to compare with.")
    lines: list[str] = []
    for name in sorted(found | expected):
        if name in found and name in expected:
            lines += (f"{name}: {line}" for line in _compare(read_table(found[name]), tables[name]))
        else:
            lines.append(f"{name}: {'extra' if name in found else 'missing'} table")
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


def _compare(found: pd.DataFrame, expected: pd.DataFrame) -> Iterator[str]:
    yield from (f"missing column {column}" for column in expected if column not in found)
    shared = [column for column in expected if column in found]
    keys = [column for column in shared if column in _KEYS]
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
