"""The fold means that figures and tables show, and what their metrics are called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

ERRORS = ("mae", "rmse")
TOP_N = ("precision", "recall", "ndcg")
METRIC_NAMES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "coverage": "Coverage",
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "nDCG",
}
SANITY_NAMES = {"bias": "bias model", "popularity": "popularity"}
AS_CONFIGURED = "as configured"


def sanity_measure(metric: str) -> str | None:
    """The simple model that a measure ought to beat in this metric."""
    return "bias" if metric in ERRORS else "popularity" if metric in TOP_N else None


def loss(metric: str, value: Any) -> Any:
    """The value, signed so that lower is better."""
    return value if metric in ERRORS else -value


def where(frame: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    """The rows that have the wanted values."""
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame


def metrics_in(frame: pd.DataFrame) -> list[str]:
    return [metric for metric in METRIC_NAMES if metric in frame and frame[metric].notna().any()]


def headline(results: Results, frame: pd.DataFrame, column: str) -> int:
    """The k or N that summaries show: the run's headline, or the nearest that this table has."""
    wanted = (results.info.get("headline") or {}).get(column) or 10
    return int(min(frame[column].dropna().unique(), key=lambda value: abs(value - wanted)))


def scores(results: Results) -> list[str]:
    """The run's top-N scores, the paper's first."""
    found = results.ranking["score"].unique() if len(results.ranking) else []
    return sorted(found, key=lambda score: score != "prediction")


def means_by(frame: pd.DataFrame, metric: str, column: str) -> pd.DataFrame:
    """Fold means with a row for each value of `column` and a column for each measure."""
    means = frame.groupby([column, "measure"], sort=False)[metric].mean().unstack()
    return means.reindex(
        index=pd.Index(frame[column].unique(), name=column), columns=frame["measure"].unique()
    )


def sanity_rows(results: Results, metric: str, table: str = "baselines") -> pd.DataFrame | None:
    """The rows of the sanity model that has this metric, if the run has any."""
    if table not in results.tables:
        return None
    rows = where(results.tables[table], measure=sanity_measure(metric))
    return rows if len(rows) else None


def sanity_at_headline(results: Results, metric: str, n: int | None = None) -> pd.DataFrame | None:
    """`sanity_rows` at one list length, where the metric depends on it."""
    rows = sanity_rows(results, metric)
    if rows is None or metric in ERRORS:
        return rows
    return where(rows, n=n or headline(results, rows, "n"))


def without_sanity(frame: pd.DataFrame) -> pd.DataFrame:
    """The measures' rows of a table that holds the sanity models' too."""
    return frame[~frame["measure"].isin(list(SANITY_NAMES))]


def audit_grid(audit: pd.DataFrame, metric: str, column: str) -> pd.DataFrame:
    """`result` or `rank` with a row for each variant, the config as written first, by measure."""
    rows = where(audit, metric=metric)
    as_written = rows["choice"] == AS_CONFIGURED
    variant = (rows["choice"] + ": " + rows["value"].fillna("").astype(str)).mask(as_written, AS_CONFIGURED)
    rows = rows.assign(variant=variant)
    return means_by(pd.concat([rows[as_written], rows[~as_written]]), column, "variant")


def data_name(results: Results) -> str:
    data = results.info.get("data") or {}
    name = str(data.get("name") or "the ratings")
    if paper := results.info.get("paper"):
        return f"{name} ({paper['protocol']} protocol)"
    return f"{name} (synthetic)" if data.get("synthetic") and "synthetic" not in name else name


def printable(text: object) -> str:
    """One line of text, with control characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
