"""What each figure shows, as tables of numbers. `charts` draws them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ipss_bench.report import means
from ipss_bench.report.means import ERRORS, METRIC_NAMES, headline, means_by, where

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

_AXIS_NAMES = {
    "k": "Neighbours, k",
    "n": "List length, N",
    "fold": "Fold",
    "group": "Training ratings of the item",
    "kept": "Training ratings kept",
}


@dataclass(frozen=True)
class Panel:
    """One metric: `values` has a column for each measure, and `sanity` shares its index."""

    title: str
    metric: str
    x_name: str
    values: pd.DataFrame
    sanity: pd.Series | None
    evenly_spaced: bool = False

    @property
    def is_by_fold(self) -> bool:
        return self.values.index.name == "fold"

    @property
    def sanity_name(self) -> str:
        return means.SANITY_NAMES[means.sanity_measure(self.metric) or ""]


Grid = list[list[Panel]]


def _panel(title: str, rows: pd.DataFrame, sanity: pd.DataFrame | None, metric: str, x: str) -> Panel:
    # A group of items is named by its range of counts, such as 5-19 or 100+.
    order = (lambda names: names.str.extract(r"(\d+)", expand=False).astype(int)) if x == "group" else None
    values = means_by(rows, metric, x).sort_index(key=order)
    line = None
    if sanity is not None and sanity[metric].notna().any():
        level = sanity.groupby(x)[metric].mean() if x in sanity else sanity[metric].mean()
        line = pd.Series(level, index=values.index)
    return Panel(title, metric, _AXIS_NAMES[x], values, line, evenly_spaced=x in ("group", "kept"))


def accuracy(results: Results) -> Grid:
    rows, title = results.accuracy, means.data_name(results)
    x = "k"
    if rows["k"].nunique() == 1:
        x, title = "fold", f"{title}, k = {headline(results, rows, 'k')}"
    is_papers = results.info.get("paper")
    sanity = None if is_papers else means.sanity_rows(results, "mae")
    return [[_panel(title, rows, sanity, metric, x) for metric in ERRORS]]


def ranking(results: Results, score: str) -> Grid:
    rows = where(results.ranking, score=score)
    x = next((column for column in ("n", "k") if rows[column].nunique() > 1), "fold")
    fixed = {column: headline(results, rows, column) for column in ("k", "n") if column != x}
    settings = [f"{column.replace('n', 'N')} = {value}" for column, value in fixed.items()]
    title = ", ".join([means.data_name(results), f"by {score.replace('_', ' ')}", *settings])
    if results.info.get("paper") and score == "prediction":
        sanity = None
    elif x == "n":
        sanity = means.sanity_rows(results, "recall")
    else:
        sanity = means.sanity_at_headline(results, "recall", fixed["n"])
    return [[_panel(title, where(rows, **fixed), sanity, metric, x) for metric in ("precision", "recall")]]


def tuned(results: Results) -> Grid:
    title = f"{means.data_name(results)}, tuned"
    metrics = ERRORS if "rmse" in means.metrics_in(results.tuned) else means.TOP_N
    sanity = means.sanity_at_headline(results, metrics[0])
    return [[_panel(title, results.tuned, sanity, metric, "fold") for metric in metrics]]


def popularity(results: Results) -> Grid:
    rows = results.tables["popularity"]
    k = headline(results, rows, "k")
    sanity = means.sanity_rows(results, "mae", "baselines-popularity")
    title = f"{means.data_name(results)}, k = {k}"
    return [[_panel(title, where(rows, k=k), sanity, metric, "group") for metric in ERRORS]]


def cold_start(results: Results) -> Grid:
    table = results.tables["cold-start"]
    metrics = [metric for metric in METRIC_NAMES if metric in means.metrics_in(table)]
    return [
        [
            _panel(
                f"New {side}s",
                means.without_sanity(rows),
                where(rows, measure=means.sanity_measure(metric)),
                metric,
                "kept",
            )
            for side, rows in table.groupby("side", sort=False)
        ]
        for metric in metrics
    ]
