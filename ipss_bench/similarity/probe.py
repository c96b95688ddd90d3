"""Tries a user's measure on a small part of the ratings before any long work."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training
from ipss_bench.errors import InputError
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.similarity.sources import make_source
from ipss_bench.util.log import note
from ipss_bench.util.pool import interruptible
from ipss_bench.util.threads import Threads

_ITEMS, _USERS = 128, 400


def probe(measure: Measure, params: Mapping[str, Value], ratings: Ratings, label: str) -> None:
    """Raises InputError if the measure does not compile, or claims a symmetry that it lacks."""
    part = _small_part(ratings)
    size = len(part.item_ids)
    matrix = np.zeros((size, size), np.float32)
    for block in interruptible(lambda: list(make_source(Training(part), measure, params, Threads(1)).rows())):
        rows, slots = block.entries()
        matrix[block.items[rows], block.columns[rows, slots]] = block.values[rows, slots]
    if not matrix.any():
        note(
            f"The measure {label} finds no neighbours in a sample of the ratings: each value is zero, "
            "undefined, or outside 1e-45 to 3e38 in size."
        )
        return
    noise = 1e-9 * np.median(np.abs(matrix[matrix != 0]))
    unequal = np.argwhere(~np.isclose(matrix, matrix.T, rtol=1e-6, atol=noise))
    if measure.symmetric and len(unequal):
        i, j = unequal[0]
        a, b = part.item_ids[i], part.item_ids[j]
        raise InputError(
            f"the measure {label} is declared symmetric, but on a sample of the ratings sim({a}, {b}) is "
            f"{matrix[i, j]:.7g} and sim({b}, {a}) is {matrix[j, i]:.7g}. Remove symmetric=True."
        )


def _small_part(ratings: Ratings) -> Ratings:
    """The most active users' ratings of some items, from the most popular to the rarest."""
    is_chosen = np.zeros(len(ratings.user_ids), bool)
    is_chosen[np.argsort(-np.bincount(ratings.user), kind="stable")[:_USERS]] = True
    part = ratings.subset(is_chosen[ratings.user])
    counts = np.bincount(part.item)
    by_popularity = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(by_popularity) > _ITEMS:
        ranks = np.linspace(0, 1, _ITEMS) ** 3 * (len(by_popularity) - _ITEMS) + np.arange(_ITEMS)
        part = part.subset(np.isin(part.item, by_popularity[ranks.astype(int)]))
    (users, user), (items, item) = (np.unique(side, return_inverse=True) for side in (part.user, part.item))
    return replace(part, user=user, item=item, user_ids=part.user_ids[users], item_ids=part.item_ids[items])
