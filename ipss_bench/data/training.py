"""Training ratings, indexed by user and by item, with every statistic that a measure may read."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ipss_bench.data.bias import fit_biases
from ipss_bench.data.ratings import Ratings
from ipss_bench.jit.kernels import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

USER_STATISTICS = np.dtype([("count", "i8"), ("mean", "f8"), ("std", "f8"), ("bias", "f8")])
ITEM_STATISTICS = np.dtype([*USER_STATISTICS.descr, ("norm", "f8"), ("residual_norm", "f8")])
NOISE = 1e-12  # a ratio below this differs from zero only by rounding
_MOST_LEVELS = 256


class Index(NamedTuple):
    """Unsigned throughout, which spares the kernels a check for negative positions."""

    user_start: np.ndarray  # user u's ratings are user_start[u]:user_start[u + 1] of `item` and `value`
    item: np.ndarray
    value: np.ndarray
    item_start: np.ndarray  # item i's are item_start[i]:item_start[i + 1] of `rater` and `place`
    rater: np.ndarray
    place: np.ndarray  # where the rating stands in `item` and `value`


class Training:
    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self.scale = ratings, ratings.scale
        self.user_ids, self.item_ids = ratings.user_ids, ratings.item_ids
        self.feedback = ratings.feedback
        self.user_count, self.item_count = len(ratings.user_ids), len(ratings.item_ids)
        self.user, item, value = (
            unsigned(ratings.user),
            unsigned(ratings.item),
            np.require(ratings.value, "f8", ("C", "W")),
        )
        self.mean = float(value.mean())
        item_start, place = group_by(item, self.item_count)
        self.index = Index(
            starts(self.user, self.user_count), item, value, item_start, self.user[place], place
        )

        self.users = np.zeros(self.user_count, USER_STATISTICS)
        self.items = np.zeros(self.item_count, ITEM_STATISTICS)
        for table, keys in ((self.users, self.user), (self.items, item)):
            table["count"], table["mean"], table["std"] = _moments(keys, value, len(table), self.mean)
        self.items["norm"] = np.sqrt(self.items["count"]) * np.hypot(self.items["mean"], self.items["std"])
        self.users["bias"], self.items["bias"], self.items["residual_norm"] = fit_biases(
            self.user, item, value, self.mean, self.users["count"].copy(), self.items["count"].copy()
        )
        # The work of each item's similarity row: its raters' ratings, all counted.
        self.corating_counts = np.bincount(item, self.users["count"][self.user], self.item_count).astype(
            np.int64
        )

    @cached_property
    def matrix(self) -> "csr_array":
        """Users by items. A stored 0 is a rating."""
        from scipy.sparse import csr_array

        start, item, value = self.index[:3]
        shape = self.user_count, self.item_count
        return csr_array((value.copy(), item.astype(np.int32), start.astype(np.int32)), shape=shape)

    @cached_property
    def transposed(self) -> "Training":
        """The same ratings with users and items exchanged. Both sides share one bias model."""
        ratings, place = self.ratings, self.index.place
        exchanged = replace(
            ratings,
            user=ratings.item[place],
            item=ratings.user[place],
            value=ratings.value[place],
            user_ids=ratings.item_ids,
            item_ids=ratings.user_ids,
            time=None if ratings.time is None else ratings.time[place],
            published_fold=None,
        )
        other = Training(exchanged)
        other.users["bias"], other.items["bias"] = self.items["bias"], self.users["bias"]
        residuals = (
            ratings.value - self.mean - self.users["bias"][self.user] - self.items["bias"][ratings.item]
        )
        other.items["residual_norm"] = np.sqrt(np.bincount(ratings.user, residuals**2, self.user_count))
        return other

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each rating's level and the levels' values, where ratings take few values."""
        codes, values = pd.factorize(self.index.value)
        return (codes.astype(np.uint8), values) if len(values) <= _MOST_LEVELS else None


def unsigned(positions: np.ndarray) -> np.ndarray:
    return np.require(positions, np.int32, ("C", "W")).view(np.uint32)


def starts(sorted_keys: np.ndarray, size: int) -> np.ndarray:
    return np.searchsorted(sorted_keys, np.arange(size + 1, dtype=sorted_keys.dtype)).astype(np.uint32)


def spans(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `first[n]:first[n] + lengths[n]`, end to end."""
    return np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def group_by(keys: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each key's run starts in a stable sort by key, and that sort's order."""
    start, order = np.zeros(size + 2, np.uint32), np.empty(len(keys), np.uint32)
    _counting_sort(keys, start, order)
    return start[:-1], order


@kernel
def _counting_sort(keys: np.ndarray, start: np.ndarray, order: np.ndarray) -> None:
    for key in keys:
        start[key + 2] += 1
    for key in range(2, len(start)):
        start[key] += start[key - 1]
    for place in range(len(keys)):
        order[start[keys[place] + 1]] = place
        start[keys[place] + 1] += 1


def _moments(keys: np.ndarray, value: np.ndarray, size: int, unseen_mean: float) -> tuple[np.ndarray, ...]:
    count, mean, variance = np.zeros(size), np.zeros(size), np.zeros(size)
    _add_moments(keys, value, count, mean, variance)
    variance[variance < NOISE * (variance + mean**2)] = 0
    return count, np.where(count > 0, mean, unseen_mean), np.sqrt(variance)


@kernel
def _add_moments(
    keys: np.ndarray, value: np.ndarray, count: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> None:
    for place in range(len(keys)):
        count[keys[place]] += 1
        mean[keys[place]] += value[place]
    for key in range(len(count)):
        mean[key] /= count[key]
    for place in range(len(keys)):
        key = keys[place]
        variance[key] += (value[place] - mean[key]) * (value[place] - mean[key]) / count[key]
