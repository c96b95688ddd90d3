"""Each item's neighbours, strongest first, as keys, since NumPy sorts integers with vector instructions."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ipss_bench.jit.kernels import kernel
from ipss_bench.models.keys import ITEM_BITS, ITEM_MASK, PADDING, falling, values_of
from ipss_bench.models.knn.settings import Ordering
from ipss_bench.similarity.sources import Block
from ipss_bench.util.random import shuffled
from ipss_bench.util.threads import Threads

_LEAST, _GREATEST = float(np.finfo(np.float32).smallest_subnormal), float(np.finfo(np.float32).max)
_ROWS_SORTED_TOGETHER = 16
_SORT_COST = 4


class Neighbours(NamedTuple):
    """Row r holds `lengths[r]` keys for item `items[r]`."""

    items: np.ndarray
    keys: np.ndarray
    lengths: np.ndarray

    def part(self, rows: slice | np.ndarray) -> "Neighbours":
        return Neighbours(self.items[rows], self.keys[rows], self.lengths[rows])

    def strongest(self, limit: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first `limit` of every row, as three flat arrays: item, neighbour, similarity."""
        keys = self.keys[:, :limit]
        rows, places = np.nonzero(np.arange(keys.shape[1]) < self.lengths[:, None])
        keys = keys[rows, places]
        return self.items[rows], (keys & ITEM_MASK).astype(np.uint32), values_of(keys)


@lru_cache(maxsize=4)
def tie_order(item_count: int, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The items in the order that breaks ties, and each item's place in it."""
    order = np.arange(item_count) if seed is None else shuffled(item_count, seed)
    return order.astype(np.uint32), np.argsort(order).astype(np.uint32)


def order_neighbours(block: Block, ordering: Ordering, item_count: int, threads: Threads) -> Neighbours:
    adjustment = ordering.adjustment
    by_ties, tie_place = tie_order(item_count, ordering.tie_seed)
    width = block.lengths.max(initial=0) + 1
    result = Neighbours(
        block.items, np.empty((len(block.items), width), np.uint64), np.empty_like(block.lengths)
    )
    settings = (
        float(adjustment.shrinkage),
        adjustment.min_count,
        float(adjustment.exponent),
        ordering.keep_negatives,
    )

    def order(rows: slice) -> None:
        _, keys, lengths = result.part(rows)
        _make_keys(*block.part(rows)[1:], *settings, tie_place, keys, lengths)
        firsts = np.arange(0, len(keys), _ROWS_SORTED_TOGETHER)
        for first, longest in zip(firsts, np.maximum.reduceat(lengths, firsts), strict=True):
            keys[first : first + _ROWS_SORTED_TOGETHER, :longest].sort(axis=1)
        if ordering.tie_seed is not None:
            keys[:] = keys & ~ITEM_MASK | by_ties.take((keys & ITEM_MASK).view(np.int64), mode="clip")

    threads.spread(order, block.lengths * _SORT_COST)
    return result


@kernel
def _make_keys(
    columns: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    shrinkage: float,
    min_count: int,
    exponent: float,
    keep_negatives: bool,
    tie_place: np.ndarray,
    keys: np.ndarray,
    lengths: np.ndarray,
) -> None:
    adjusted = shrinkage > 0 or min_count > 1 or exponent != 1
    for row in range(len(sizes)):
        length, column_row = np.uint64(0), row if len(columns) > 1 else 0
        for slot in range(np.uint64(sizes[row])):
            value = values[row, slot]
            wanted = (value > 0) | (keep_negatives & (value < 0))
            if adjusted and wanted:
                size = abs(np.float64(value))
                if counts.shape[1]:
                    wanted = counts[row, slot] >= min_count
                    size *= counts[row, slot] / (counts[row, slot] + shrinkage)
                size = size if exponent == 1 else size * size if exponent == 2 else size**exponent
                # A high power may leave float32's range; the pair stays neighbours.
                value = np.float32(np.copysign(min(max(size, _LEAST), _GREATEST), value))
            keys[row, length] = falling(value) << ITEM_BITS | tie_place[columns[column_row, slot]]
            length += np.uint64(wanted)
        lengths[row] = length
        for slot in range(length, np.uint64(keys.shape[1])):
            keys[row, slot] = PADDING
