"""Every measure's result on every fold, as tables."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.evaluation.fold import POPULARITY_GROUPS
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import ERROR_METRICS, LIST_METRICS

FoldResults = Mapping[str, Sequence[FoldResult]]


def _each(fold_results: FoldResults) -> list[tuple[str, int, FoldResult]]:
    return [
        (label, fold, fold_result)
        for label, folds in fold_results.items()
        for fold, fold_result in enumerate(folds, 1)
    ]


def _rows(values: np.ndarray, *axes: Any) -> list[tuple[Any, ...]]:
    numbers = values.reshape(-1, values.shape[-1]).tolist()
    return [(*keys, *row) for keys, row in zip(product(*axes), numbers, strict=True)]


def accuracy_table(fold_results: FoldResults) -> pd.DataFrame:
    rows = [
        row
        for label, fold, (errors, _, _) in _each(fold_results)
        if errors
        for row in _rows(errors.values(), [label], [fold], errors.ks.tolist())
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "k", *ERROR_METRICS])


def ranking_table(fold_results: FoldResults) -> pd.DataFrame:
    rows = [
        row
        for label, fold, (_, hits, _) in _each(fold_results)
        if hits
        for row in _rows(
            hits.values(), [label], [fold], hits.scores.tolist(), hits.ks.tolist(), hits.ns.tolist()
        )
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "score", "k", "n", *LIST_METRICS])


def popularity_table(fold_results: FoldResults) -> pd.DataFrame:
    rows = [
        (label, fold, k, group, count, *metrics)
        for label, fold, (errors, _, _) in _each(fold_results)
        if errors
        for k, (group, count), *metrics in _rows(
            errors.values_by_popularity().swapaxes(0, 1),
            errors.ks.tolist(),
            zip(POPULARITY_GROUPS, errors.group_counts.tolist(), strict=True),
        )
        if count
    ]
    return pd.DataFrame(rows, columns=["measure", "fold", "k", "group", "ratings", *ERROR_METRICS])


def baseline_tables(folds: Sequence[FoldResult]) -> dict[str, pd.DataFrame]:
    rows = [accuracy_table({"bias": folds}), ranking_table({"popularity": folds})]
    table = pd.concat([part for part in rows if len(part)], ignore_index=True)
    table = table.reindex(columns=["measure", "fold", "n", *ERROR_METRICS, *LIST_METRICS]).astype(
        {"n": "Int64"}
    )
    return {"baselines": table, "baselines-popularity": popularity_table({"bias": folds}).drop(columns="k")}


def tuned_table(fold_results: FoldResults, ranks: bool) -> pd.DataFrame:
    table = ranking_table(fold_results) if ranks else accuracy_table(fold_results)
    table = table[["measure", "fold", *(LIST_METRICS if ranks else ("mae", "rmse"))]]
    return table.assign(settings=[fold_result.settings for _, _, fold_result in _each(fold_results)])
