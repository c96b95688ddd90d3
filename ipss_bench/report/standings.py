"""How the measures stand at one setting: their means, the sanity model's, and the paired tests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from ipss_bench.report import means
from ipss_bench.report.means import headline, where

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

LEVEL = 0.05
DIGITS = 4


@dataclass(frozen=True)
class Standing:
    """One metric by measure. Values are compared as they are printed, so no mark rests on hidden digits."""

    metric: str
    name: str
    values: pd.Series
    sanity: float | None = None
    tests: pd.DataFrame | None = None

    @property
    def sanity_name(self) -> str | None:
        return None if self.sanity is None else means.SANITY_NAMES[means.sanity_measure(self.metric) or ""]

    @property
    def _losses(self) -> pd.Series:
        return means.loss(self.metric, self.values.astype(float).round(DIGITS))

    @property
    def best(self) -> list[str]:
        losses = self._losses
        return list(losses.index[losses == losses.min()])

    @property
    def losers(self) -> list[str]:
        """The measures that do worse than the sanity model."""
        if self.sanity is None:
            return []
        return list(self.values.index[self._losses > means.loss(self.metric, round(self.sanity, DIGITS))])

    @property
    def differences(self) -> dict[str, bool]:
        """Whether it is the better, for each measure that differs significantly from the reference one."""
        if self.tests is None:
            return {}
        tests = self.tests[self.tests["p_holm"] < LEVEL]
        return dict(zip(tests["measure"], means.loss(self.metric, tests["difference"]) < 0, strict=True))


def _standings(results: Results, rows: pd.DataFrame, **setting: Any) -> list[Standing]:
    by_measure = rows.groupby("measure", sort=False)
    standings = []
    for metric in means.metrics_in(rows):
        sanity, tests = (
            means.sanity_at_headline(results, metric, setting.get("n")),
            results.tables.get("significance"),
        )
        if tests is not None:
            tests = where(tests, metric=metric, **{key: setting[key] for key in setting if key in tests})
        standings.append(
            Standing(
                metric,
                means.METRIC_NAMES[metric],
                by_measure[metric].mean(),
                float(sanity[metric].mean()) if sanity is not None and len(sanity) else None,
                tests if tests is not None and len(tests) else None,
            )
        )
    return standings


def headline_standings(results: Results) -> dict[str, list[Standing]]:
    """The run's fold means at its headline k and N, under the title of each setting."""
    found = {}
    if len(rows := results.accuracy):
        k = headline(results, rows, "k")
        found[f"Errors at k = {k}"] = _standings(results, where(rows, k=k), k=k)
    for score in means.scores(results):
        rows = where(results.ranking, score=score)
        k, n = headline(results, rows, "k"), headline(results, rows, "n")
        title = f"Top {n} by {score.replace('_', ' ')} at k = {k}"
        found[title] = _standings(results, where(rows, k=k, n=n), k=k, n=n, score=score)
    if len(results.tuned):
        lists = means.sanity_rows(results, "ndcg") if "ndcg" in results.tuned else None
        title = "Errors" if lists is None else f"Top {headline(results, lists, 'n')}"
        found[f"{title} after tuning"] = _standings(results, results.tuned)
    return found


def audit_standing(audit: pd.DataFrame, metric: str) -> Standing:
    """The metric under the config as written."""
    row = means.audit_grid(audit, metric, "result").iloc[0]
    values = row.drop(list(means.SANITY_NAMES), errors="ignore")
    return Standing(metric, means.METRIC_NAMES[metric], values, row.get(means.sanity_measure(metric)))
