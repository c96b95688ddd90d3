"""The audit's figure: a grid of ranks, coloured where a choice moves one."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ipss_bench.report.comparison import Comparison
from ipss_bench.report.names import BASELINE_NAMES
from ipss_bench.report.plots import Grid, new_figure
from ipss_bench.report.style import PaperFigure, as_typed, drawable, em, widest

_KEY = (
    "Rank 1 is best. Blue and ↑: it rose. Red and ↓: it fell. Darker: further.\n"
    "Blank: as in the first row. Last column: how many measures lose to that baseline."
)


def rank_grids(grid: Grid, ranks: dict[str, Comparison], title: str, width: float) -> PaperFigure:
    """`grid` holds the results by variant, and `ranks` their ranks by metric."""
    variants, labels = [name for row in grid for name in row[0].values.index], list(grid[0][0].values)
    columns, heights = max(map(len, grid)), [len(row[0].values) for row in grid]
    width = max(width, 45 * em(), widest(variants) + columns * (2.5 * len(labels) + 5) * em())
    head = widest([*labels, *BASELINE_NAMES.values()]) + 4 * em()
    figure, _ = new_figure(title, width, len(grid) * head + (1.6 * sum(heights) + 4) * em(), {})
    all_axes = figure.subplots(len(grid), columns, squeeze=False, height_ratios=heights)
    for axes_in_row, row in zip(all_axes, grid, strict=True):
        for axes in axes_in_row[len(row) :]:
            axes.remove()
        shown = list(row[0].values.index)
        for axes, each in zip(axes_in_row, row, strict=False):
            _ranks(axes, each, ranks[each.metric], shown)
        axes_in_row[0].set_yticks(np.arange(len(shown)) + 0.5, map(drawable, shown), **as_typed(shown))
    figure.supxlabel(_KEY, fontsize="medium")
    return figure


def _ranks(axes: Axes, results: Comparison, ranks: Comparison, variants: Sequence[str]) -> None:
    places = ranks.values.reindex(index=variants, columns=results.values.columns).to_numpy()
    rises = places[0] - places
    axes.pcolormesh(rises.clip(-3, 3), cmap="RdBu", vmin=-5, vmax=5, edgecolors="white", linewidth=0.6)
    texts = {
        (row, column): f"{places[row, column]:.0f}{'↑' * int(rise > 0)}{'↓' * int(rise < 0)}"
        for (row, column), rise in np.ndenumerate(rises)
        if np.isfinite(places[row, column]) and (rise or not row)
    }
    losers = (results.leads < 0).sum(axis=1).where(results.baseline.notna()).reindex(variants)
    texts |= {(row, places.shape[1]): f"{count:.0f}" for row, count in enumerate(losers) if count >= 0}
    for (row, column), text in texts.items():
        axes.text(column + 0.5, row + 0.55, text, ha="center", va="center", size="small", in_layout=False)
    labels = [*results.values, BASELINE_NAMES[str(results.baseline.name)]]
    axes.set_xticks(np.arange(len(labels)) + 0.5, map(drawable, labels), rotation=90, **as_typed(labels))
    axes.set(xlim=(0, len(labels)), ylim=(len(variants), 0), yticks=[], frame_on=False, title=results.name)
    axes.tick_params(length=0)
