"""The pairs to be predicted, and what turns any model's raw predictions into final ones."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ipss_bench.data.training import Training, group_by, unsigned
from ipss_bench.jit.kernels import kernel

Fallback = Literal["user", "item", "overall", "bias"]


class Pairs:
    """Pairs of a user and an item, as positions in a training set."""

    def __init__(self, training: Training, users: np.ndarray, items: np.ndarray) -> None:
        self.training = training
        self.users = users
        self.items = items

    @cached_property
    def by_item(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `start` and `order`: item i's pairs are `order[start[i]:start[i + 1]]`."""
        return group_by(unsigned(self.items), self.training.item_count)

    @cached_property
    def ratings_by_item(self) -> np.ndarray:
        """Return, for each item, the total number of ratings of the users it is paired with."""
        rating_counts = self.training.users["count"][self.users]
        return np.bincount(self.items, rating_counts, self.training.item_count)


class Finishing(NamedTuple):
    """What to predict where a model has no answer, and the step that predictions are rounded to."""

    fallback: Fallback
    step: float | None

    def apply(
        self, raw: np.ndarray, training: Training, users: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Return final predictions: NaN takes the fallback, and then all are clipped and rounded.

        `raw` is [pair, readout], and so is the result.
        """
        fallback = fallbacks(training, self.fallback, users, items)
        scale = training.scale
        final = np.empty(raw.shape)
        _clip(raw, fallback, scale.low, scale.high, final)
        if self.step:
            _round(final.ravel(), scale.low, scale.high, float(self.step))
        return final


def fallbacks(
    training: Training, kind: Fallback, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """Return a fallback's prediction for each pair. A position of -1 is an unknown id."""
    if kind == "user":
        return np.where(users < 0, training.mean, training.users["mean"][users])
    if kind == "item":
        return np.where(items < 0, training.mean, training.items["mean"][items])
    if kind == "bias":
        user_bias = np.where(users < 0, 0, training.users["bias"][users])
        item_bias = np.where(items < 0, 0, training.items["bias"][items])
        return training.mean + user_bias + item_bias
    return np.full(len(users), training.mean)


@kernel
def _clip(
    raw: np.ndarray, fallback: np.ndarray, low: float, high: float, final: np.ndarray
) -> None:
    """Fill `final` from `raw`, with the pair's fallback in place of NaN."""
    for pair in range(raw.shape[0]):
        for column in range(raw.shape[1]):
            single = raw[pair, column]
            if np.isnan(single):
                single = np.float32(fallback[pair])
            final[pair, column] = min(max(np.float64(single), low), high)


@kernel
def _round(values: np.ndarray, low: float, high: float, step: float) -> None:
    """Round each value to the nearest step above `low`, and halves upward."""
    for at in range(len(values)):
        steps = np.floor((values[at] - low) / step)
        # The half-way mark is rounded to float32 too, or 2.35 would fall short of itself.
        half_way = np.float32(low + (steps + 0.5) * step)
        if np.float32(values[at]) >= half_way:
            steps += 1
        values[at] = min(low + steps * step, high)
