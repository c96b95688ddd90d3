"""The tables of who gains: list metrics and their tests, by groups of items and of users."""

from collections.abc import Iterator

import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.significance import significance
from ipss_bench.experiments.fold_tables import (
    FoldResults,
    Tables,
    as_long_table,
    each_fold,
    long_rows,
)
from ipss_bench.metrics.groups import GROUPS
from ipss_bench.results.long_table import views
from ipss_bench.results.tables import make_table


def tables_by_group(plan: Plan, results: FoldResults) -> Tables:
    """Return groups.csv and groups-significance.csv, from the entries' and baselines' results."""
    rows = []
    for label, fold, result in each_fold(results):
        for by, group in _groups():
            lists = result.lists.of_group(group) if result.lists else None
            if lists is not None:
                whose = {"entry": label, "fold": fold, "by": by, "group": group}
                rows += long_rows(lists.values(), users=len(lists.users), **whose)
    tables = views(as_long_table(rows, plan.baselines, extra="users"), ["groups"])

    tests = []
    for by, group in _groups():
        in_group = _in_group({label: results[label] for label in plan.labels}, group)
        if in_group:
            against = plan.against if plan.against in in_group else next(iter(in_group))
            tests.append(significance(in_group, against).assign(by=by, group=group))
    all_tests = pd.concat(tests, ignore_index=True) if tests else pd.DataFrame()
    return tables | {"groups-significance": make_table("groups-significance", all_tests)}


def _groups() -> Iterator[tuple[str, str]]:
    """Yield the name of each group, after that of its grouping."""
    for by, groups in GROUPS.items():
        for group in groups:
            yield by, group


def _in_group(results: FoldResults, group: str) -> FoldResults:
    """Return the results of the methods that make lists, on the folds where the group has users."""
    found: dict[str, list[FoldResult]] = {}
    for label, _, result in each_fold(results):
        lists = result.lists.of_group(group) if result.lists else None
        if lists is not None:
            found.setdefault(label, []).append(FoldResult(lists=lists))
    return found
