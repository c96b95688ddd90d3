"""The summary that closes a run."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from ipss_bench.report.conclusions import conclusions
from ipss_bench.report.means import data_name, printable
from ipss_bench.report.tables import BEST, LOSES, Cell, Table, key_to_marks, summary_tables

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

# A log has no right edge, and a wrapped label could not be searched for.
_LOG_WIDTH = 400


def print_summary(results: Results) -> None:
    console = Console(width=None if sys.stdout.isatty() else _LOG_WIDTH)
    tables = summary_tables(results)
    console.print(_text(f"{results.info.get('name', 'Results')} on {data_name(results)}", "bold"))
    for table in tables:
        console.print()
        console.print(_text(table.title, "bold"))
        console.print(_render(table))
    key = "   ".join(f"{mark} {meaning}" for mark, meaning in key_to_marks(results, tables).items())
    console.print()
    console.print(_text(key, "dim"), end="\n\n")
    for sentence in conclusions(results):
        console.print(_text(sentence), soft_wrap=not console.is_terminal)


def _text(text: str, style: str = "") -> Text:
    """Text that is never read as markup, and that the output's encoding can carry."""
    encoding = sys.stdout.encoding or "utf-8"
    return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)


def _cell(cell: Cell) -> Text:
    style = "bold " * (BEST in cell.marks) + "red" * (LOSES in cell.marks)
    return _text(f"{cell.text} {cell.marks}".rstrip(), style.strip())


def _render(table: Table) -> rich.table.Table:
    rendered = rich.table.Table(box=box.HORIZONTALS, show_edge=False, header_style="")
    for name in table.header:
        # Left-aligned, so that numbers line up whatever marks follow them.
        rendered.add_column(_text(name), overflow="fold")
    for rows in (table.rows, table.sanity):
        for row in rows:
            rendered.add_row(*map(_cell, row))
        rendered.add_section()
    return rendered
