"""Panels drawn as curves, or as a row of dots for each measure when there is nothing to sweep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ipss_bench.report.means import ERRORS, METRIC_NAMES
from ipss_bench.report.panels import Grid, Panel
from ipss_bench.report.sheet import WIDTH, Sheet, widest
from ipss_bench.report.style import SANITY, Style, styles

_FRAME: Style = {"color": "0.15", "linewidth": 0.6, "zorder": 1}
_GRID: Style = {"color": "0.88", "linewidth": 0.5, "zorder": 0}
_TICK = 0.04
_COINCIDING = 0.02  # of a panel's height


@dataclass(frozen=True)
class _Scale:
    """Maps values to inches along one side of a panel."""

    limits: tuple[float, float]
    inches: tuple[float, float]

    @classmethod
    def around(cls, values: Any, inches: tuple[float, float]) -> _Scale:
        finite = np.asarray(values, float)
        finite = finite[np.isfinite(finite)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        margin = 0.05 * (high - low if high - low > 1e-6 else abs(high) or 1)
        return cls((low - margin, high + margin), inches)

    def __call__(self, values: Any) -> Any:
        return np.interp(np.asarray(values, float), self.limits, self.inches)

    def ticks(self, most: int, integer: bool = False) -> dict[float, str]:
        """Round values, by their place in inches."""
        values = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer).tick_values(*self.limits))
        digits = max(0, -int(np.floor(np.log10(values[1] - values[0]) + 1e-9)))
        shown = values[(values >= self.limits[0]) & (values <= self.limits[1])]
        return {self(value): f"{value:z.{digits}f}" for value in shown}


def draw_panels(grid: Grid, labels: Sequence[str], stressed: str | None, name: Callable[[str], str]) -> Sheet:
    """`labels` fixes the styles, and `name` gives the text shown for a label."""
    panels = [panel for row in grid for panel in row]
    shown = list(dict.fromkeys(label for panel in panels for label in panel.values))
    looks = styles(list(dict.fromkeys([*labels, *shown])), stressed)
    sanity = {panel.sanity_name: SANITY[panel.sanity_name] for panel in panels if panel.sanity is not None}
    if panels[0].is_by_fold:
        return _dots(panels, looks, sanity, stressed)
    legend = {name(label): looks[label] for label in shown} | sanity
    row_height = 2.95 if len(grid) == 1 else 2.3
    sheet = Sheet(WIDTH, row_height * len(grid), legend, stressed and name(stressed))
    titles = {panel.title for panel in panels}
    for row, panels_in_row in enumerate(grid):
        width = WIDTH / len(panels_in_row)
        for column, panel in enumerate(panels_in_row):
            left, top = column * width + 0.64, row * row_height + 0.28
            right, bottom = (column + 1) * width - 0.1, (row + 1) * row_height - 0.47
            _curves(sheet, panel, looks, (left, right), (bottom, top))
            if len(titles) > 1:
                sheet.text((left + right) / 2, top - 0.1, panel.title, size=9)
    if len(titles) == 1:
        sheet.text(WIDTH / 2, 0.14, panels[0].title, size=9)
    return sheet


def _numbers(panel: Panel) -> np.ndarray:
    return np.append(panel.values.to_numpy(float), [] if panel.sanity is None else panel.sanity)


def _frame(
    sheet: Sheet, across: tuple[float, float], up: tuple[float, float], ticks: dict, name: str
) -> None:
    """The left and bottom sides of a panel, with the bottom one's ticks and name."""
    (left, right), (bottom, top) = across, up
    sheet.line([left, left, right], [top, bottom, bottom], **_FRAME)
    sheet.segments([(x, bottom, x, bottom + _TICK) for x in ticks], **_FRAME)
    for x, text in ticks.items():
        sheet.text(x, bottom + 0.12, text)
    sheet.text((left + right) / 2, bottom + 0.3, name)


def _curves(
    sheet: Sheet, panel: Panel, looks: dict[str, Style], across: tuple[float, float], up: tuple[float, float]
) -> None:
    index = panel.values.index
    positions = np.arange(len(index)) if panel.evenly_spaced else index
    x_scale, y_scale = _Scale.around(positions, across), _Scale.around(_numbers(panel), up)
    xs = x_scale(positions)
    if panel.evenly_spaced or np.diff(xs).min() > 0.06 + 0.07 * len(str(index[-1])):
        x_ticks = dict(zip(xs, map(str, index), strict=True))
    else:
        x_ticks = x_scale.ticks(8, integer=True)
    _frame(sheet, across, up, x_ticks, panel.x_name)

    y_ticks = y_scale.ticks(9)
    sheet.segments([(across[0] - _TICK, y, across[1], y) for y in y_ticks], **_GRID)
    for y, text in y_ticks.items():
        sheet.text(across[0] - 0.06, y, text, ha="right")
    sheet.text(across[0] - 0.52, sum(up) / 2, METRIC_NAMES[panel.metric], rotation=90, va="center")

    for label, marked in marked_points(panel.values, _COINCIDING * np.ptp(y_scale.limits)).items():
        sheet.line(xs, y_scale(panel.values[label]), markevery=marked, gid=label, **looks[label])
    if panel.sanity is not None:
        sheet.line(xs, y_scale(panel.sanity), gid=panel.sanity_name, **SANITY[panel.sanity_name])


def marked_points(values: pd.DataFrame, tolerance: float) -> dict[str, list[int]]:
    """Where each line has its markers. Lines that coincide take turns, so that each is seen."""
    bundles: list[list[int]] = []
    lines = np.nan_to_num(values.to_numpy(float).T)
    for index, line in enumerate(lines):
        near = (bundle for bundle in bundles if np.abs(lines[bundle[0]] - line).max() <= tolerance)
        if bundle := next(near, None):
            bundle.append(index)
        else:
            bundles.append([index])
    points = len(values)
    return {
        values.columns[index]: list(range(turn % points, points, len(bundle)))
        for bundle in bundles
        for turn, index in enumerate(bundle)
    }


def _dots(
    panels: list[Panel], looks: dict[str, Style], sanity: dict[str, Style], stressed: str | None
) -> Sheet:
    """Each measure's mean as its marker, on a line with a tick for each fold."""
    labels = list(panels[0].values)
    margin, top, step = widest(labels) + 0.2, 0.3, 0.22
    width, bottom = max(WIDTH, margin + 5), top + step * (len(labels) + 0.5)
    folds: Style = {"color": "0.45", "marker": "|", "markersize": 5, "markeredgewidth": 0.6, "linewidth": 0.6}
    legend = {"single folds": folds | {"linestyle": "solid"}} if len(panels[0].values) > 1 else {}
    sheet = Sheet(width, bottom + 0.47, legend | sanity, stressed)
    sheet.text(width / 2, 0.14, panels[0].title, size=9)
    ys = {label: top + step * (row + 0.75) for row, label in enumerate(labels)}
    for label, y in ys.items():
        sheet.label(margin - 0.08, y, label, ha="right")
    panel_width = (width - margin) / len(panels)
    for column, panel in enumerate(panels):
        across = (margin + column * panel_width, margin + (column + 1) * panel_width - 0.25)
        scale = _Scale.around(_numbers(panel), across)
        ticks = scale.ticks(int(panel_width / 0.5))
        better = "lower" if panel.metric in ERRORS else "higher"
        _frame(sheet, across, (bottom, top), ticks, f"{METRIC_NAMES[panel.metric]} ({better} is better)")
        sheet.segments([(x, top, x, bottom) for x in ticks], **_GRID)
        for label, y in ys.items():
            values = panel.values[label]
            if legend:
                sheet.line(scale(values.sort_values()), [y] * len(values), **folds)
            sheet.line([scale(values.mean())], [y], gid=label, **looks[label] | {"markersize": 7})
        if panel.sanity is not None:
            sheet.line(
                [scale(panel.sanity.mean())] * 2,
                [top, bottom],
                gid=panel.sanity_name,
                **SANITY[panel.sanity_name],
            )
    return sheet
