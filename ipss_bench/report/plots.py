"""Comparisons drawn on Matplotlib axes: as curves, or as a row of dots a measure when nothing is swept."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ipss_bench.metrics import METRICS
from ipss_bench.report.comparison import Comparison
from ipss_bench.report.names import AXIS_NAMES, BASELINE_NAMES, value_text
from ipss_bench.report.style import (
    BASELINE,
    PaperFigure,
    Style,
    as_typed,
    drawable,
    em,
    figure_settings,
    widest,
)

Grid = Sequence[Sequence[Comparison]]
_COINCIDING = 0.02  # of the range of values


def new_figure(
    title: str, width: float, height: float, legend: dict[str, Style]
) -> tuple[PaperFigure, float]:
    """A figure with `height` inches left for its axes, and the inches that the legend takes below them."""
    entry = widest(list(legend)) + 4.6 * em()
    width = max(width, entry + em())
    rows = ceil(len(legend) / ((width - em() / 2) // entry))
    below = (1.55 * rows + 1) * em() * bool(legend)
    figure = PaperFigure((width, height + below + 2.4 * em() * bool(title)), layout="constrained")
    if title:
        size = min(1.12, 0.97 * width / widest([title])) * 72 * em()
        figure.suptitle(drawable(title), fontsize=size, **as_typed([title]))
    if legend:
        lines = [Line2D([], [], **style) for style in legend.values()]
        labels, columns = list(map(drawable, legend)), ceil(len(legend) / rows)
        for text in figure.legend(lines, labels, loc="outside lower center", ncols=columns).get_texts():
            text.set(**as_typed(legend))
    return figure, below


def curves(grid: Grid, styles: dict[str, Style], title: str, width: float) -> PaperFigure:
    """An axes for each comparison, and a line for each measure."""
    every = [each for row in grid for each in row]
    legend = {
        each.label(label): styles[label] for each in every for label in each.values.dropna(axis=1, how="all")
    }
    if baselines := _baselines(every):
        legend[" or ".join(baselines)] = BASELINE
    height = len(grid) * min(2.7 if len(grid) == 1 else 2.2, max(1.9, 0.75 * width / len(grid[0])))
    figure, below = new_figure(title, width, height, legend)
    width, total = figure.get_size_inches()
    # Fixed margins, as a layout engine would nearly double the time that drawing takes.
    figure.set_layout_engine(None)
    for text in figure.texts:
        text.set_y(1 - 0.5 * em() / total)
    left, bottom, top = 5 * em(), 3.5 * em(), (0.6 + 1.6 * bool(every[0].title)) * em()
    across, up = (width - 1.2 * em()) / len(grid[0]) - left, height / len(grid) - bottom - top
    margins = {"left": left / width, "right": 1 - 1.2 * em() / width, "wspace": left / across}
    margins |= {"bottom": (below + bottom) / total, "top": (below + height - top) / total}
    figure.subplots_adjust(hspace=(bottom + top) / up, **margins)
    for axes, each in zip(np.ravel(figure.subplots(len(grid), len(grid[0]))), every, strict=True):
        _curves(axes, each, styles, across)
    return figure


def _baselines(comparisons: Sequence[Comparison]) -> list[str]:
    drawn = (str(each.baseline.name) for each in comparisons if each.baseline.count())
    return [BASELINE_NAMES[name] for name in dict.fromkeys(drawn)]


def _curves(axes: Axes, each: Comparison, styles: dict[str, Style], inches: float) -> None:
    values, index = each.values.dropna(axis=1, how="all"), each.values.index
    is_even = index.name in ("group", "kept") or not np.isfinite(index).all()
    xs = np.arange(len(index)) if is_even else index.to_numpy(float)
    for label, marked in marked_points(values).items():
        has = values[label].notna().to_numpy()
        look: Style = styles[label] | {"markevery": marked if has.all() else None}
        axes.plot(xs[has], values[label].to_numpy()[has], label=drawable(each.label(label)), **look)
    for name in _baselines([each]):
        axes.plot(xs, each.baseline.to_numpy(), label=name, **BASELINE)

    # A tick at each value that was run, as far as there is room.
    texts = list(map(value_text, index))
    room, ticks = (0.5 * max(map(len, texts)) + 0.8) * em() / inches * 1.1 * np.ptp(xs), [len(xs) - 1]
    for at in reversed(range(len(xs) - 1)):
        ticks += [at] * bool(xs[ticks[-1]] - xs[at] >= room)
    axes.set_xticks(xs[ticks[::-1]], [texts[at] for at in ticks[::-1]])
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.tick_params(labelsize=72 * em())
    axes.grid(axis="y")
    name = AXIS_NAMES.get(str(index.name), str(index.name))
    axes.set_xlabel(drawable(name), **as_typed([name]))
    axes.set_ylabel(each.name)
    axes.set_title(drawable(each.title), **as_typed([each.title]))


def marked_points(values: pd.DataFrame) -> dict[str, list[int]]:
    """Where each line has its markers. Lines that coincide take turns, so that each is seen."""
    lines, tolerance = values.to_numpy().T, _COINCIDING * (values.max(axis=None) - values.min(axis=None))
    groups: dict[int, list[str]] = {}
    for at, label in enumerate(values):
        near = (first for first in groups if np.abs(lines[first] - lines[at]).max() <= tolerance)
        groups.setdefault(next(near, at), []).append(label)
    turns = {label: (turn, len(group)) for group in groups.values() for turn, label in enumerate(group)}
    return {
        label: list(range(turns[label][0] % len(values), len(values), turns[label][1])) for label in values
    }


def dots(grid: Grid, styles: dict[str, Style], title: str, width: float) -> PaperFigure:
    """Each measure's mean as its marker, on a line with a tick for each fold."""
    [row] = grid
    measures = list(row[0].values)
    labels = list(map(row[0].label, measures))
    folds: Style = {"color": "0.45", "marker": "|", "markersize": 5, "markeredgewidth": 0.6, "linewidth": 0.6}
    has_folds = len(row[0].values) > 1
    legend = dict.fromkeys(["single folds"] * has_folds, folds) | dict.fromkeys(_baselines(row), BASELINE)
    width = max(width, widest(labels) + 1.7 * len(row))
    figure, _ = new_figure(title, width, (2 * len(labels) + 5) * em(), legend)
    for axes, each in zip(np.ravel(figure.subplots(1, len(row), sharey=True)), row, strict=True):
        for y, label in enumerate(measures):
            if has_folds:
                axes.plot(each.values[label].sort_values(), [y] * len(each.values), **folds)
            look = styles[label] | {"markersize": 7}
            axes.plot(each.values[label].mean(), y, label=drawable(labels[y]), **look)
        for name in _baselines([each]):
            axes.axvline(each.baseline.mean(), label=name, **BASELINE)
        better = "higher" if METRICS[each.metric].higher_is_better else "lower"
        axes.set(xlabel=f"{each.name} ({better} is better)", ylim=(len(labels) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
        axes.tick_params(labelsize=72 * em())
        axes.grid(axis="x")
    figure.axes[0].set_yticks(range(len(labels)), map(drawable, labels), **as_typed(labels))
    return figure


def warm_up() -> None:
    """Loads the fonts and both file formats, for a caller that has time to spare."""
    with figure_settings():
        figure, _ = new_figure("0", 0.1, 0.1, {})
    figure.png()
    figure.pdf()
