"""Prediction rules: a base for the pair, plus a weighted mean of the neighbours' departures from theirs."""

from typing import NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import helper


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
