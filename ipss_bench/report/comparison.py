"""One metric's fold means by measure and setting. Every figure, table and conclusion is made from these."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from math import inf, nan
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.metrics import METRICS
from ipss_bench.report.names import metric_title, setting_text
from ipss_bench.results.folder import Results
from ipss_bench.results.schema import ALL, AS_CONFIGURED, BASELINES, DIGITS

LEVEL = 0.05
COVERAGE = "coverage"  # says how often a fallback was needed, so it has no winner and no baseline
_BASELINE_TABLES = {"popularity": "baselines-popularity", "cold-start": "cold-start"}
_TEST_TABLES = {"popularity": "", "cold-start": "cold-start-significance"}

# A table as plain rows, which are far quicker than a DataFrame at this size. A row omits its empty cells.
Rows = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Comparison:
    """Values are compared as they are printed, so that no mark or sentence rests on hidden digits."""

    metric: str
    name: str
    values: pd.DataFrame  # a row for each setting that varies, and a column for each measure
    baseline: pd.Series  # by the same settings, under the baseline's name; NaN where there is none
    fixed: dict[str, Any] = field(default_factory=dict)  # the settings that do not vary
    labels: dict[str, str] = field(default_factory=dict)  # of the measures that depart from `fixed`
    tests: Rows = ()  # its rows of the significance table
    title: str = ""  # of its axes, where a figure has several of one metric

    def head(self) -> "Comparison":
        return replace(self, values=self.values[:1], baseline=self.baseline[:1])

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
        if not self.tests:
            return self.values * nan
        index, measures = self.values.index, self.values.columns
        tested, p_holm = (_means(self.tests, column, index, measures) for column in ("difference", "p_holm"))
        shown = self.values.sub(self.values.get(self.tests[0]["against"], nan), axis=0).to_numpy()
        signs = -np.sign(METRICS[self.metric].loss(tested)) * (p_holm < LEVEL)
        return pd.DataFrame(np.where(abs(tested - shown) < 10.0**-DIGITS, signs, nan), index, measures)


def compare(results: Results, table: str, *by: str, **fixed: Any) -> dict[str, Comparison]:
    """Each metric of a table, by the columns `by`, at the reported k and N unless others are `fixed`."""
    names = (table, _BASELINE_TABLES.get(table, "baselines"), _TEST_TABLES.get(table, "significance"))
    sizes = {key: inf if size == ALL else size for key, size in results.info["headline"].items()}
    fixed |= {key: size for key, size in sizes.items() if key not in (*by, *fixed)}
    rows, baselines, tests = (_rows(results.tables.get(name)) for name in names)
    rows, baselines = _nearest(rows, fixed), _nearest(baselines, fixed)
    if table == names[1]:
        rows = [row for row in rows if not _is_baseline(row)]
    own = {row["measure"]: {key: row[key] for key in fixed if key in row} for row in rows}
    tests = [test for test in tests if _is_of(test, own)]
    fixed, labels = _common_setting(own, fixed)
    index, measures = _settings(rows, by), list(own)
    return {
        metric: replace(
            _comparison(results, metric, metric, rows, baselines, index, measures),
            fixed=fixed,
            labels=labels,
            tests=[row for row in tests if row["metric"] == metric],
        )
        for metric in results.tables[table]
        if metric in METRICS and any(metric in row for row in rows)
    }


def _comparison(
    results: Results, metric: str, column: str, rows: Rows, baselines: Rows, index: pd.Index, measures: list
) -> Comparison:
    model = BASELINES[METRICS[metric].kind]
    values = pd.DataFrame(_means(rows, column, index, measures), index, measures)
    baseline = _means(() if metric == COVERAGE else baselines, column, index, [model])[:, 0]
    return Comparison(metric, metric_title(results, metric), values, pd.Series(baseline, index, name=model))


def reported_comparisons(results: Results) -> list[Comparison]:
    """Each metric at the reported k and N and the first score; after a cold start, at each side and count."""
    if (table := results.tables.get("cold-start")) is not None:
        cohorts = table[["side", "kept"]].drop_duplicates().to_dict("records")
        return [each for fixed in cohorts for each in compare(results, "cold-start", **fixed).values()]
    found: dict[str, Comparison] = {}
    for table, fixed in sources(results).values():
        found |= compare(results, table, **fixed) | found
    return list(found.values())


def reported(results: Results) -> pd.DataFrame:
    """Those values and their ranks, as a table. Baselines have no rank."""
    rows = []
    for each in reported_comparisons(results):
        cohort = {key: each.fixed[key] for key in ("side", "kept") if key in each.fixed}
        values = each.values.iloc[0].dropna()
        ranked = [*zip(values.index, values, each.loss(values).rank(method="min"), strict=True)]
        for label, value, rank in ranked + [(each.baseline.name, v, nan) for v in each.baseline.dropna()]:
            rows.append(cohort | {"measure": label, "metric": each.metric, "value": value, "rank": rank})
    return pd.DataFrame(rows).astype({"rank": "Int64"})


def sources(results: Results, *others: str) -> dict[str, tuple[str, dict[str, Any]]]:
    """The run's main tables and any `others`, each with what to hold fixed in it, by their figures' names."""
    found: dict[str, tuple[str, dict[str, Any]]] = {"accuracy": ("accuracy", {}), "ranking": ("ranking", {})}
    scores = results.ranking["score"].dropna().unique() if len(results.ranking) else []
    for at, score in enumerate(sorted(scores, key=lambda score: score != "prediction")):
        found[f"ranking-{score.replace('_', '-')}" if at else "ranking"] = ("ranking", {"score": score})
    found |= {table: (table, {}) for table in ("tuned", *others)}
    return {name: source for name, source in found.items() if len(results.tables.get(source[0], ()))}


def swept(rows: pd.DataFrame) -> list[str]:
    """Which of k and N some measure has several values of."""
    return [key for key in "kn" if key in rows and rows.groupby("measure")[key].nunique().max() > 1]


def audit_comparisons(results: Results, column: str = "result") -> dict[str, Comparison]:
    """The audit's `result` or `rank` by variant, the config as written first."""
    audit = sorted(_rows(results.tables["audit"]), key=lambda row: row["choice"] != AS_CONFIGURED)
    by_metric = defaultdict(list)
    for row in audit:
        variant = f"{row['choice']}: {row['value']}" if "value" in row else row["choice"]
        by_metric[row["metric"]].append(row | {"variant": variant})
    found = {}
    for metric, rows in by_metric.items():
        index = pd.Index([row["variant"] for row in rows], name="variant").unique()
        measures = list(
            dict.fromkeys(row["measure"] for row in rows if "rank" in row or not _is_baseline(row))
        )
        found[metric] = _comparison(results, metric, column, rows, rows, index, measures)
    return found


def _is_baseline(row: dict[str, Any]) -> bool:
    return row["measure"] in BASELINES.values()


def _rows(table: pd.DataFrame | None) -> Rows:
    if table is None:
        return []
    names, cells = list(table), table.to_numpy(object)
    rows = [
        dict(compress(zip(names, row, strict=True), is_filled))
        for row, is_filled in zip(cells.tolist(), pd.notna(cells).tolist(), strict=True)
    ]
    return [row | {"k": inf} if row.get("k") == ALL else row for row in rows]


def _nearest(rows: Rows, setting: dict[str, Any]) -> Rows:
    """Each measure's rows at the setting. One that lacks it is taken at its nearest k or its first score."""
    for key, wanted in setting.items():
        own: dict[str, list] = defaultdict(list)
        for row in rows:
            own[row["measure"]] += [row[key]] if key in row else []
        chosen = {label: _closest(values, wanted) for label, values in own.items() if values}
        rows = [row for row in rows if key not in row or row[key] == chosen[row["measure"]]]
    return rows


def _closest(values: list[Any], wanted: Any) -> Any:
    if wanted in values:
        return wanted
    if isinstance(wanted, str):
        return values[0]
    return max(values) if wanted == inf else min(sorted(values), key=lambda size: abs(size - wanted))


def _is_of(test: dict[str, Any], own: dict[str, dict]) -> bool:
    """A test is at its measure's setting, or at the reference's if the measure is a model."""
    setting = own.get(test["against"], {}) | own.get(test["measure"], {})
    return all(test.get(key, value) == value for key, value in setting.items())


def _common_setting(own: dict[str, dict], keys: Iterable[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The setting that most measures are at, and a label that says so for each one at another."""
    counts = {key: Counter(row[key] for row in own.values() if key in row) for key in keys}
    common = {key: count.most_common(1)[0][0] for key, count in counts.items() if count}
    others = {
        label: {key: row[key] for key, value in common.items() if row.get(key, value) != value}
        for label, row in own.items()
    }
    return common, {label: f"{label} ({setting_text(other)})" for label, other in others.items() if other}


def _settings(rows: Rows, by: tuple[str, ...]) -> pd.Index:
    # A group of items is named by its range of counts, such as 5-19 or 100+.
    order = (lambda name: int(name.strip("+").split("-")[0])) if by == ("group",) else None
    levels = [pd.Index(sorted({row[key] for row in rows if key in row}, key=order), name=key) for key in by]
    return pd.MultiIndex.from_product(levels) if len(by) > 1 else levels[0] if by else pd.Index([None])


def _means(rows: Rows, column: str, index: pd.Index, measures: Iterable[str]) -> np.ndarray:
    """[setting, measure]. A row without the first setting, as a model is without k, fills all its values."""
    groups, keys = defaultdict(list), list(index.names)
    for row in rows:
        if column in row:
            groups[row["measure"], *map(row.get, keys)].append(row[column])
    found = [
        [groups.get((label, first, *rest)) or groups.get((label, None, *rest), [nan]) for label in measures]
        for first, *rest in (index if len(keys) > 1 else zip(index))
    ]
    return np.array([list(map(fmean, each)) for each in found])
