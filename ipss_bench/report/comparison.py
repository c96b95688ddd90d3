"""One metric's fold means by measure and setting. Every figure, table and conclusion is made from these."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.metrics import METRICS
from ipss_bench.report.means import AS_CONFIGURED
from ipss_bench.report.names import metric_title, setting_text
from ipss_bench.report.standings import DIGITS
from ipss_bench.results.folder import Results

BASELINES = {"errors": "bias", "lists": "popularity"}
LEVEL = 0.05
COVERAGE = "coverage"  # says how often a fallback was needed, so it has no winner and no baseline
_ANY = -1  # stands for an empty setting, such as a model's k, which holds for every value
_BASELINE_TABLES = {"popularity": "baselines-popularity", "cold-start": "cold-start", "audit": "audit"}
_TEST_TABLES = {"popularity": "", "cold-start": "cold-start-significance"}


@dataclass(frozen=True)
class Comparison:
    """Values are compared as they are printed, so that no mark or sentence rests on hidden digits."""

    metric: str
    name: str
    values: pd.DataFrame  # a row for each setting that varies, and a column for each measure
    baseline: pd.Series  # by the same settings, under the baseline's name; NaN where there is none
    fixed: dict[str, Any] = field(default_factory=dict)  # the settings that do not vary
    labels: dict[str, str] = field(default_factory=dict)  # of the measures that depart from `fixed`
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)  # its rows of the significance table

    def label(self, measure: str) -> str:
        return self.labels.get(measure, measure)

    def loss(self, values: Any) -> Any:
        return METRICS[self.metric].loss(values.round(DIGITS))

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """1 for the best value at each setting, 2 for the next, and so on."""
        return self.loss(self.values).rank(axis=1, method="dense")

    @cached_property
    def leads(self) -> pd.DataFrame:
        """By how much each measure is better than the baseline."""
        return self.loss(self.values).rsub(self.loss(self.baseline), axis=0)

    @cached_property
    def significant(self) -> pd.DataFrame:
        """1 where a measure is significantly better than the reference one, -1 where worse, else 0.

        NaN where the two values were not tested, as when the reference was taken at another k.
        """
        if self.tests.empty:
            return self.values * nan
        tested, p_holm = (
            _pivot(self.tests, column, self.values.index, self.values.columns)
            for column in ("difference", "p_holm")
        )
        shown = self.values.sub(self.values.get(self.tests["against"].iloc[0], nan), axis=0)
        signs = -np.sign(METRICS[self.metric].loss(tested)) * (p_holm < LEVEL)
        return signs.where((tested - shown).abs() < 10.0**-DIGITS)


def compare(results: Results, table: str, *by: str, **fixed: Any) -> dict[str, Comparison]:
    """Each metric of a table, by the columns `by`, at the reported k and N unless others are `fixed`."""
    rows, baselines, tests = (
        _with_numeric_k(results.tables.get(name, pd.DataFrame({"measure": [], "metric": []})))
        for name in (table, _BASELINE_TABLES.get(table, "baselines"), _TEST_TABLES.get(table, "significance"))
    )
    if table == "cold-start":
        rows = rows[~rows["measure"].isin(list(BASELINES.values()))]
    reported = {"k": 10, "n": 10} | (results.info.get("headline") or {})
    wanted = {key: float(inf if reported[key] == "all" else reported[key]) for key in "kn" if key not in by}
    rows, baselines, tests = (_nearest(each, fixed | wanted | fixed) for each in (rows, baselines, tests))
    fixed, labels = _common_setting(rows, [key for key in fixed | wanted if key in rows])
    index, found = _settings(rows, by), {}
    for metric in (name for name in rows if name in METRICS and rows[name].notna().any()):
        model = BASELINES[METRICS[metric].kind]
        baseline = pd.Series(nan, index, name=model)
        if metric in baselines and metric != COVERAGE:
            baseline = _pivot(baselines, metric, index, [model])[model]
        values = _pivot(rows, metric, index, rows["measure"].unique())
        own_tests = tests[tests["metric"] == metric]
        name = metric_title(results, metric)
        found[metric] = Comparison(metric, name, values, baseline, fixed, labels, own_tests)
    return found


def scores(results: Results) -> list[Any]:
    """The scores that lists were ordered by. Models have none, so a run of models alone gives one NaN."""
    found = results.ranking["score"] if len(results.ranking) else pd.Series()
    return sorted(found.dropna().unique(), key=lambda score: score != "prediction") or list(found[:1])


def sources(results: Results) -> list[tuple[str, dict[str, Any]]]:
    """The run's main tables, each with what to hold fixed in it."""
    found: list[tuple[str, dict[str, Any]]] = [("accuracy", {}), ("tuned", {})]
    found[1:1] = [("ranking", {"score": score}) for score in scores(results)]
    return [(table, fixed) for table, fixed in found if len(results.tables.get(table, ()))]


def swept(rows: pd.DataFrame) -> list[str]:
    """Which of k and N some measure has several values of."""
    return [key for key in "kn" if key in rows and rows.groupby("measure")[key].nunique().max() > 1]


def audit_comparisons(results: Results, column: str = "result") -> dict[str, Comparison]:
    """The audit's `result` or `rank` by variant, the config as written first."""
    audit = results.tables["audit"].sort_values(
        "choice", key=lambda all_: all_ != AS_CONFIGURED, kind="stable"
    )
    variants = audit["choice"] + (": " + audit["value"].dropna().astype(str)).reindex(audit.index).fillna("")
    found = {}
    for metric, rows in audit.assign(variant=variants).groupby("metric", sort=False):
        index, model = pd.Index(rows["variant"].unique(), name="variant"), BASELINES[METRICS[metric].kind]
        values = _pivot(rows, column, index, [label for label in rows["measure"].unique() if label != model])
        baseline = _pivot(rows, column, index, [model])[model]
        found[metric] = Comparison(metric, metric_title(results, metric), values, baseline)
    return found


def _with_numeric_k(rows: pd.DataFrame) -> pd.DataFrame:
    if "k" not in rows:
        return rows
    numbers = {k: inf if k == "all" else float(k) for k in rows["k"].dropna().unique()}
    return rows.assign(k=rows["k"].map(numbers).astype(float))


def _nearest(rows: pd.DataFrame, setting: dict[str, Any]) -> pd.DataFrame:
    """Each measure's rows at the setting. One that lacks it is taken at its nearest k or its first score."""
    for column, wanted in setting.items():
        if column not in rows:
            continue
        found = list(rows[column].dropna().unique())
        if column in ("k", "n"):
            found.sort(key=lambda size: (-size if wanted == inf else abs(size - wanted), size))
        places = rows[column].map({value: (value != wanted) * (1 + at) for at, value in enumerate(found)})
        nearest = places.astype(float).groupby(rows["measure"]).transform("min")
        rows = rows[places.isna() | (places == nearest)]
    return rows


def _common_setting(rows: pd.DataFrame, keys: list[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The setting that most measures are at, and a label that says so for each one at another."""
    first = rows.drop_duplicates("measure").set_index("measure")
    own = {key: first[key].dropna().to_dict() for key in keys}
    common = {key: Counter(own[key].values()).most_common(1)[0][0] for key in keys if own[key]}
    others = {
        label: {key: own[key][label] for key, value in common.items() if own[key].get(label, value) != value}
        for label in first.index
    }
    return common, {label: f"{label} ({setting_text(other)})" for label, other in others.items() if other}


def _settings(rows: pd.DataFrame, by: tuple[str, ...]) -> pd.Index:
    if not by:
        return pd.Index([_ANY])
    # A group of items is named by its range of counts, such as 5-19 or 100+.
    order = (lambda name: int(name.strip("+").split("-")[0])) if by == ("group",) else None
    levels = [pd.Index(sorted(rows[key].dropna().unique(), key=order), name=key) for key in by]
    return levels[0] if len(by) == 1 else pd.MultiIndex.from_product(levels)


def _pivot(rows: pd.DataFrame, column: str, index: pd.Index, measures: Any) -> pd.DataFrame:
    """Means of `column` by setting and measure. A row without the first setting fills all its values."""
    keys = [rows[key].fillna(_ANY) if key in rows else np.full(len(rows), _ANY) for key in index.names]
    means = rows[column].astype(float).groupby([rows["measure"], *keys], sort=False).mean().to_dict()
    values = [
        [means.get((label, first, *rest), means.get((label, _ANY, *rest), nan)) for label in measures]
        for first, *rest in (index if index.nlevels > 1 else zip(index))
    ]
    return pd.DataFrame(values, index, measures, dtype=float)
