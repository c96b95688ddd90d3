"""The rated items that weigh most in a recommendation."""

from collections.abc import Iterable

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import kernel, prefetch
from ipss_bench.models.keys import item_of
from ipss_bench.models.knn.neighbours import Neighbours


def find_reasons(
    training: Training,
    lists: Iterable[Neighbours],
    users: np.ndarray,
    items: np.ndarray,
    count: int,
    depth: int,
) -> np.ndarray:
    """By pair: `count` items that the user rated among the item's first `depth` neighbours, then -1."""
    reasons, rated_by = np.full((len(users), count), -1, np.int32), np.full(training.item_count, -1)
    for neighbours in lists:
        row_of = np.full(training.item_count, -1)
        row_of[neighbours.items] = np.arange(len(neighbours.items))
        _find(*neighbours[1:], *training.index[:2], users, row_of[items], depth, rated_by, reasons)
    return reasons


@kernel
def _find(
    start: np.ndarray,
    lengths: np.ndarray,
    keys: np.ndarray,
    user_start: np.ndarray,
    item: np.ndarray,
    users: np.ndarray,
    rows: np.ndarray,
    depth: int,
    rated_by: np.ndarray,
    reasons: np.ndarray,
) -> None:
    marked = -1
    for pair in range(len(users)):
        u, row, found = users[pair], rows[pair], 0
        if row < 0:
            continue
        prefetch(keys, start[rows[min(pair + 2, len(rows) - 1)]])
        if u != marked:
            marked = u
            for place in range(user_start[u], user_start[u + 1]):
                rated_by[item[place]] = u
        for rank in range(min(lengths[row], depth)):
            if rated_by[item_of(keys[start[row] + rank])] == u:
                reasons[pair, found] = item_of(keys[start[row] + rank])
                found += 1
                if found == reasons.shape[1]:
                    break
