"""Which figures a run has, and what each shows. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ipss_bench.metrics import METRICS
from ipss_bench.report.comparison import COVERAGE, Comparison, audit_comparisons, compare, sources, swept
from ipss_bench.report.names import data_name, setting_text
from ipss_bench.results.folder import Results

if TYPE_CHECKING:
    from ipss_bench.report.style import PaperFigure

WIDTH = 7.2


def figure_sources(results: Results) -> dict[str, tuple[str, dict[str, Any]]]:
    """For each figure that a run leaves in its folder, its table and what it holds fixed."""
    return sources(results, "audit", "cold-start")


def _contents(results: Results, table: str, fixed: dict[str, Any]) -> list[list[Comparison]]:
    """A figure's rows of axes."""
    if table == "cold-start":
        sides = {
            side: compare(results, table, "kept", side=side)
            for side in results.tables[table]["side"].unique()
        }
        metrics = dict.fromkeys(metric for found in sides.values() for metric in found)
        return [
            [replace(found[metric], title=f"New {side}s", fixed={}) for side, found in sides.items()]
            for metric in metrics
            if all(metric in found for found in sides.values())
        ]
    if table == "audit":
        found = audit_comparisons(results)
    else:
        by = "group" if table == "popularity" else ["fold", *swept(results.tables[table])][-1]
        found = compare(results, table, by, **fixed)
    kinds: dict[str, list[Comparison]] = {}
    for metric in (metric for metric in found if metric != COVERAGE):
        kinds.setdefault(METRICS[metric].kind, []).append(found[metric])
    return [row[:2] for row in kinds.values()]


def make_figure(results: Results, name: str, baselines: bool = True) -> PaperFigure:
    from ipss_bench.report import audit_plot, plots, style

    table, fixed = figure_sources(results).get(name, (name, {}))
    grid: Sequence[Sequence[Comparison]] = _contents(results, table, fixed)
    if not baselines:
        grid = [[replace(each, baseline=each.baseline.iloc[:0]) for each in row] for row in grid]
    about = {"tuned": "tuned", "audit": "ranks under each choice"}.get(table, "")
    title = ", ".join(filter(None, [data_name(results), about, setting_text(grid[0][0].fixed)]))
    labels = [*results.info["labels"], *(label for row in grid for each in row for label in each.values)]
    styles = style.line_styles(list(dict.fromkeys(labels)), results.info["against"])
    with style.figure_settings():
        if table == "audit":
            return audit_plot.rank_grids(grid, audit_comparisons(results, "rank"), title, WIDTH)
        draw = plots.dots if grid[0][0].values.index.name == "fold" else plots.curves
        return draw(grid, styles, title, WIDTH)


def draw_figure(results: Results, name: str, **options: Any) -> dict[str, bytes]:
    """One figure's files by name. The same results give the same bytes."""
    figure = make_figure(results, name, **options)
    return {f"{name}.png": figure.png(), f"{name}.pdf": figure.pdf()}


def draw_figures(results: Results) -> dict[str, bytes]:
    drawn = (draw_figure(results, name) for name in figure_sources(results))
    return {file: data for files in drawn for file, data in files.items()}
