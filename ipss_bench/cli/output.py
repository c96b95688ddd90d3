"""Tables on standard output: aligned for a terminal, and CSV for anything else."""

import sys
from collections.abc import Iterable

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ipss_bench.errors import printable
from ipss_bench.util.spreadsheet import csv_text

_DIGITS = 7  # all that a float32 holds
_MOST_ALIGNED_CELLS = 5000


def print_tables(tables: Iterable[pd.DataFrame]) -> None:
    """The tables are parts of one."""
    for part, table in enumerate(tables):
        if table.index.name:
            table = table.reset_index(allow_duplicates=True)
        if sys.stdout.isatty() and table.size <= _MOST_ALIGNED_CELLS:
            _print_aligned(table)
        else:
            sys.stdout.buffer.write(csv_text(table, header=part == 0, digits=_DIGITS).encode())
    sys.stdout.flush()


def _print_aligned(table: pd.DataFrame) -> None:
    if "because_titles" in table:
        table = table.drop(columns="because").rename(columns={"because_titles": "because"})
    aligned = Table(*(Text(printable(name)) for name in table.columns), box=None)  # type: ignore[arg-type]
    for row in table.itertuples(index=False):
        aligned.add_row(*(Text(f"{v:.4g}" if isinstance(v, float) else printable(v)) for v in row))
    Console().print(aligned)
