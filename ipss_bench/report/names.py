"""How numbers, metrics, settings and data sets are written, alike in figures, tables and sentences."""

from collections.abc import Mapping
from math import inf
from typing import Any

import pandas as pd

from ipss_bench.metrics import METRICS
from ipss_bench.results.folder import Results
from ipss_bench.results.schema import ALL, DIGITS

BASELINE_NAMES = {"bias": "bias model", "popularity": "popularity"}
AXIS_NAMES = {
    "k": "Neighbours, k",
    "n": "List length, N",
    "group": "Training ratings of the item",
    "kept": "Training ratings kept",
}
_SETTINGS = {"k": "k = {}", "n": "N = {}", "score": "by {}", "side": "new {}s", "kept": "{} kept"}


def number(value: float, form: str = f"z.{DIGITS}f") -> str:
    return "" if pd.isna(value) else format(value, form)


def value_text(value: Any) -> str:
    return ALL if value == inf else f"{value:.10g}" if isinstance(value, float) else str(value)


def setting_text(setting: Mapping[str, Any]) -> str:
    """Such as `by weighted sum, k = 40, N = 10`."""
    return ", ".join(_SETTINGS[key].format(value_text(v).replace("_", " ")) for key, v in setting.items())


def metric_title(results: Results, metric: str) -> str:
    convention = (results.info["config"].get("ranking") or {}).get("recall")
    return "Pooled recall" if (metric, convention) == ("recall", "pooled") else METRICS[metric].title


def heading(table: str, metric: str, setting: Mapping[str, Any]) -> str:
    """Such as `Prediction error (k = 10)`."""
    subject = "Prediction error" if METRICS[metric].kind == "errors" else "Top-N lists"
    return subject + " after tuning" * (table == "tuned") + f" ({setting_text(setting)})" * bool(setting)


def data_name(results: Results) -> str:
    data, paper = results.info.get("data") or {}, results.info.get("paper") or {}
    name = str(data.get("name") or "the ratings")
    if paper.get("protocol"):
        return f"{name} ({paper['protocol']} protocol)"
    return f"{name} (synthetic)" if data.get("synthetic") and "synthetic" not in name else name
