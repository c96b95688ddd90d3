"""Commands that read a result folder."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ipss_bench.errors import BenchError

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]


def _write_from(folder: Path, make_files: Callable[[Results], dict[str, bytes]]) -> None:
    from ipss_bench.results.destination import add_files

    files = add_files(folder, make_files)
    typer.echo(f"Wrote {', '.join(files)} in {folder}", err=True)


@commands.command()
def plot(folder: Folder) -> None:
    """Redraw the figures of a result folder from its CSVs."""
    from ipss_bench.report.figures import draw_figures

    _write_from(folder, draw_figures)


@commands.command()
def report(folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders.")]) -> None:
    """Write report.html and tables.tex into each result folder."""
    from ipss_bench.report.latex import tables_tex
    from ipss_bench.report.page import report_html

    def documents(results: Results) -> dict[str, bytes]:
        return {"report.html": report_html(results).encode(), "tables.tex": tables_tex(results).encode()}

    for folder in folders:
        _write_from(folder, documents)


@commands.command()
def check(
    folder: Folder,
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE_DIR", help="The folder it should match.")],
) -> None:
    """Compare two result folders; fail if a number moved by more than 1e-6."""
    from ipss_bench.results.compare import TOLERANCE, differences

    lines, rows = differences(folder, reference)
    if lines:
        typer.echo("\n".join(lines))
        raise BenchError(
            f"{folder} differs from {reference} in {len(lines):,} place{'s' * (len(lines) > 1)}."
        )
    typer.echo(f"{folder} matches {reference}: {rows:,} rows agree to {TOLERANCE:g}.")
