"""Tallies as the result folder's tables. Each function takes every measure's tally on every fold."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.evaluation.fold import POPULARITY_GROUPS
from ipss_bench.evaluation.settings import ERROR_METRICS, LIST_METRICS
from ipss_bench.evaluation.tally import Tally

Tallies = Mapping[str, Sequence[Tally]]


def _each(tallies: Tallies) -> list[tuple[str, int, Tally]]:
    return [(label, fold, tally) for label, folds in tallies.items() for fold, tally in enumerate(folds, 1)]


def _rows(values: np.ndarray, *axes: Any) -> list[tuple[Any, ...]]:
    numbers = values.reshape(-1, values.shape[-1]).tolist()
    return [(*keys, *row) for keys, row in zip(product(*axes), numbers, strict=True)]


def accuracy_table(tallies: Tallies) -> pd.DataFrame:
    rows = [
        row
        for label, fold, (errors, _, _) in _each(tallies)
        if errors
        for row in _rows(errors.values(), [label], [fold], errors.ks.tolist())
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "k", *ERROR_METRICS])


def ranking_table(tallies: Tallies) -> pd.DataFrame:
    rows = [
        row
        for label, fold, (_, hits, _) in _each(tallies)
        if hits
        for row in _rows(
            hits.values(), [label], [fold], hits.scores.tolist(), hits.ks.tolist(), hits.ns.tolist()
        )
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "score", "k", "n", *LIST_METRICS])


def popularity_table(tallies: Tallies) -> pd.DataFrame:
    rows = [
        (label, fold, k, group, count, *metrics)
        for label, fold, (errors, _, _) in _each(tallies)
        if errors
        for k, (group, count), *metrics in _rows(
            errors.values_by_popularity().swapaxes(0, 1),
            errors.ks.tolist(),
            zip(POPULARITY_GROUPS, errors.group_counts.tolist(), strict=True),
        )
        if count
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "k", "group", "ratings", *ERROR_METRICS])


def baseline_tables(folds: Sequence[Tally]) -> dict[str, pd.DataFrame]:
    rows = [accuracy_table({"bias": folds}), ranking_table({"popularity": folds})]
    table = pd.concat([part for part in rows if len(part)], ignore_index=True)
    table = table.reindex(columns=["measure", "fold", "n", *ERROR_METRICS, *LIST_METRICS]).astype(
        {"n": "Int64"}
    )
    return {"baselines": table, "baselines-popularity": popularity_table({"bias": folds}).drop(columns="k")}


def tuned_table(tallies: Tallies, ranks: bool) -> pd.DataFrame:
    table = ranking_table(tallies) if ranks else accuracy_table(tallies)
    table = table[["measure", "fold", *(LIST_METRICS if ranks else ("mae", "rmse"))]]
    return table.assign(settings=[tally.settings for _, _, tally in _each(tallies)])
