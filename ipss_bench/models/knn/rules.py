"""Prediction rules: a base for the pair, plus a weighted mean of the neighbours' departures from theirs."""

from typing import NamedTuple

import numpy as np

from ipss_bench.data.ratings import Scale
from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import helper, kernel
from ipss_bench.models.knn.settings import Fallback


class Rule(NamedTuple):
    user_base: np.ndarray
    item_base: np.ndarray
    damping: float


def make_rule(training: Training, name: str, damping: float) -> Rule:
    """`damping` is in the similarity's own units."""
    user_base, item_base = np.zeros(training.user_count), np.zeros(training.item_count)
    if name == "mean_centred":
        item_base += training.items["mean"]
    elif name == "baseline":
        user_base += training.mean + training.users["bias"]
        item_base += training.items["bias"]
    return Rule(user_base, item_base, float(damping))


@helper
def predicted(base: float, weighted_departures: float, weights: float, damping: float) -> float:
    return base + weighted_departures / (weights + damping)


def fallbacks(training: Training, kind: Fallback, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """What to predict with no neighbour. A position of -1 is an unknown id."""
    if kind == "bias":
        user_bias = np.where(users < 0, 0, training.users["bias"][users])
        return training.mean + user_bias + np.where(items < 0, 0, training.items["bias"][items])
    if kind == "overall":
        return np.full(len(users), training.mean)
    table, positions = (training.users, users) if kind == "user" else (training.items, items)
    return np.where(positions < 0, training.mean, table["mean"][positions])


def settle(raw: np.ndarray, fallback: np.ndarray, scale: Scale, step: float | None) -> np.ndarray:
    """Final predictions from raw ones, a row for each pair: NaN takes the fallback, then clip, then round."""
    final = np.empty(raw.shape)
    _settle(raw, fallback, scale.low, scale.high, float(step or 0), final)
    return final


@kernel
def _settle(
    raw: np.ndarray, fallback: np.ndarray, low: float, high: float, step: float, final: np.ndarray
) -> None:
    for pair in range(raw.shape[0]):
        for column in range(raw.shape[1]):
            single = np.float32(fallback[pair]) if np.isnan(raw[pair, column]) else raw[pair, column]
            value = min(max(np.float64(single), low), high)
            if step:
                # The half-way mark is rounded to float32 too, or 2.35 would fall short of itself.
                steps = np.floor((value - low) / step)
                steps += np.float32(value) >= np.float32(low + (steps + 0.5) * step)
                value = min(low + steps * step, high)
            final[pair, column] = value
