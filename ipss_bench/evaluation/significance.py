"""Intervals and p-values for differences of fold means, clustered by user.

Every metric is a smooth function of sums over users, so to first order its fold mean is a sum of one
term for each user, their influence (the delta method). A user's terms from all folds are added before
squaring, since neither their ratings nor the folds are independent. The fitted models count as fixed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import Key

LEVEL = 0.95
COLUMNS = [
    "metric",
    "measure",
    "against",
    "k",
    "n",
    "difference",
    "ci_low",
    "ci_high",
    "p_value",
    "p_holm",
    "score",
]


class Estimates(NamedTuple):
    """One measure's fold means."""

    keys: list[Key]
    values: np.ndarray  # [key]
    influence: np.ndarray  # [user, key]
    clusters: np.ndarray  # [key]: how many users were tested


class Inference(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray


def estimates(folds: Sequence[FoldResult]) -> Estimates:
    user_count = 1 + max(int(part.users.max()) for fold_result in folds for part in fold_result.parts())
    keys, values, influences, clusters = [], [], [], []
    for parts in zip(*(fold_result.parts() for fold_result in folds), strict=True):
        names = parts[0].names()
        influence, is_tested = np.zeros((user_count, len(names)), np.float32), np.zeros(user_count, bool)
        for part in parts:
            influence[part.users] += part.influence().reshape(len(part.users), -1)
            is_tested[part.users] = True
        keys += names
        values.append(np.mean([part.values().ravel() for part in parts], axis=0))
        influences.append(influence)
        clusters += [is_tested.sum()] * len(names)
    return Estimates(
        keys, np.concatenate(values), np.hstack(influences) / np.float32(len(folds)), np.array(clusters)
    )


def infer(value: np.ndarray, influence: np.ndarray, clusters: np.ndarray) -> Inference:
    """A two-sided t test of any smooth function of estimates, from its value and influence [user, ...]."""
    squares = np.einsum("u...,u...->...", influence, influence, dtype=np.float64)
    return infer_from_squares(value, squares, clusters)


def infer_from_squares(
    value: np.ndarray, squares: np.ndarray, clusters: np.ndarray, level: float = LEVEL
) -> Inference:
    """The same, from the sum of the users' squared influences."""
    from scipy.special import stdtr, stdtrit  # a slow import, best paid while the figures are drawn

    freedom = np.where(clusters > 1, clusters - 1, np.nan)
    error = np.sqrt(squares * clusters / freedom)
    margin = stdtrit(freedom, (1 + level) / 2) * error
    with np.errstate(invalid="ignore", divide="ignore"):
        p_value = np.where(value == 0, 1.0, 2 * stdtr(freedom, -np.abs(value) / error))
    return Inference(value - margin, value + margin, p_value)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Each column is one family. A NaN is no member of it."""
    order = np.argsort(p_values, axis=0)
    remaining = np.isfinite(p_values).sum(axis=0) - np.indices(p_values.shape)[0]
    stepped = np.maximum.accumulate(np.take_along_axis(p_values, order, axis=0) * remaining, axis=0)
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), axis=0)
    return adjusted


def significance(
    fold_results: Mapping[str, Sequence[FoldResult]],
    against: str,
    known: Mapping[str, Estimates] | None = None,
) -> pd.DataFrame:
    """Each measure, given as its fold_result on each fold, against one of them.

    Estimates are large, so unless the caller has them all in `known`, only two are held at a time.
    """
    labels = [label for label in fold_results if label != against]
    if not labels:
        return pd.DataFrame(columns=COLUMNS)
    reference, found = known[against] if known else estimates(fold_results[against]), []
    for label in labels:
        own = known[label] if known else estimates(fold_results[label])
        difference = own.values - reference.values
        found.append([difference, *infer(difference, own.influence - reference.influence, own.clusters)])
    difference, low, high, p_value = np.transpose(found, (1, 0, 2))
    numbers = {
        "difference": difference,
        "ci_low": low,
        "ci_high": high,
        "p_value": p_value,
        "p_holm": holm(p_value),
    }
    table = pd.DataFrame(
        [(*key, label) for key in reference.keys for label in labels], columns=[*Key._fields, "measure"]
    )
    table = table.assign(against=against, **{name: column.T.ravel() for name, column in numbers.items()})
    return table.astype({"k": "Int64", "n": "Int64"})[COLUMNS]
