"""The audit's figure: a cell is coloured where a choice moves a measure's rank."""

from __future__ import annotations

import pandas as pd

from ipss_bench.report import means
from ipss_bench.report.sheet import WIDTH, Sheet, widest

# Two by two, to fit a page. nDCG ranks the measures much as precision does.
_METRICS = (means.ERRORS, ("precision", "recall"))
_CELL_WIDTH, _CELL_HEIGHT, _GAP = 0.28, 0.18, 0.25
# By places moved. Rises are light and falls dark, so that they differ in greyscale too.
_RISES = ("#c6e2f5", "#9ccbeb", "#6fb1df")
_FALLS = ("#c8682a", "#a8440f", "#7f2704")
_UNMOVED = "#f4f4f4"


def draw_ranks(audit: pd.DataFrame, title: str, stressed: str | None) -> Sheet:
    present = set(audit["metric"])
    bands = [[metric for metric in family if metric in present] for family in _METRICS]
    bands = [band for band in bands if band]
    ranks = {metric: means.audit_grid(audit, metric, "rank") for band in bands for metric in band}
    variants = [list(dict.fromkeys(row for metric in band for row in ranks[metric].index)) for band in bands]
    labels = list(means.without_sanity(audit)["measure"].unique())

    margin = widest(row for rows in variants for row in rows) + 0.15
    head = widest([*labels, *means.SANITY_NAMES.values()]) + 0.3
    panel_width = (len(labels) + 1.3) * _CELL_WIDTH + _GAP
    needed = margin + max(map(len, bands)) * panel_width
    width = max(WIDTH, needed)
    margin += (width - needed) / 2
    heights = [head + len(rows) * _CELL_HEIGHT + 0.15 for rows in variants]
    sheet = Sheet(width, sum(heights) + 0.75, {}, stressed)
    sheet.text(width / 2, 0.16, title, size=9)
    top = 0.35
    for band, rows, height in zip(bands, variants, heights, strict=True):
        for row, variant in enumerate(rows):
            sheet.text(margin - 0.06, top + head + (row + 0.5) * _CELL_HEIGHT, variant, ha="right")
        for column, metric in enumerate(band):
            left = margin + column * panel_width
            sheet.text(left + (panel_width - _GAP) / 2, top + 0.08, means.METRIC_NAMES[metric], bold=True)
            _ranks(sheet, ranks[metric].reindex(index=rows, columns=labels), left, top + head)
            results = means.audit_grid(audit, metric, "result").reindex(rows)
            _sanity(sheet, results, labels, metric, left + (len(labels) + 0.3) * _CELL_WIDTH, top + head)
        top += height
    sheet.text(width / 2, top + 0.08, "Rank 1 is best. ↑ rose, ↓ fell, blank: as in the first row.")
    sheet.text(width / 2, top + 0.26, "Last column: how many measures lose to that simple model.")
    return sheet


def _ranks(sheet: Sheet, ranks: pd.DataFrame, left: float, top: float) -> None:
    for column, (label, places) in enumerate(ranks.items()):
        x = left + column * _CELL_WIDTH
        sheet.label(x + _CELL_WIDTH / 2, top - 0.05, str(label), rotation=90, va="bottom")
        for row, place in enumerate(places):
            y, rise = top + row * _CELL_HEIGHT, places.iloc[0] - place
            if pd.isna(place):
                continue
            if rise > 0:
                _cell(sheet, x, y, f"{place:.0f}↑", _RISES[min(int(rise), 3) - 1])
            elif rise < 0:
                _cell(sheet, x, y, f"{place:.0f}↓", _FALLS[min(int(-rise), 3) - 1], ink="white")
            else:
                _cell(sheet, x, y, f"{place:.0f}" if row == 0 or pd.isna(rise) else "", _UNMOVED)


def _sanity(
    sheet: Sheet, results: pd.DataFrame, labels: list[str], metric: str, x: float, top: float
) -> None:
    model = means.sanity_measure(metric)
    if model is None or model not in results:
        return
    sheet.text(x + _CELL_WIDTH / 2, top - 0.05, means.SANITY_NAMES[model], rotation=90, va="bottom")
    losses = means.loss(metric, results)
    for row, losers in enumerate(losses.reindex(columns=labels).gt(losses[model], axis=0).sum(axis=1)):
        if pd.notna(losses[model].iloc[row]):
            _cell(sheet, x, top + row * _CELL_HEIGHT, str(losers), "white")


def _cell(sheet: Sheet, x: float, y: float, text: str, fill: str, ink: str = "black") -> None:
    sheet.box(x, y, _CELL_WIDTH, _CELL_HEIGHT, fill)
    if text:
        sheet.text(x + _CELL_WIDTH / 2, y + _CELL_HEIGHT / 2, text, size=7, color=ink)
