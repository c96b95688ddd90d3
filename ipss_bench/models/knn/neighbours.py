"""Each item's neighbours, strongest first, as keys, since NumPy sorts integers with vector instructions."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import spans
from ipss_bench.jit.kernels import kernel
from ipss_bench.models.keys import ITEM_BITS, ITEM_MASK, PADDING, falling, values_of
from ipss_bench.models.knn.settings import UNLIMITED, Adjustment, Ordering
from ipss_bench.similarity.sources import Block
from ipss_bench.util.random import shuffled

_LEAST, _GREATEST = float(np.finfo(np.float32).smallest_subnormal), float(np.finfo(np.float32).max)
_ROWS_SORTED_TOGETHER = 16


class Neighbours(NamedTuple):
    """The list of `items[r]` is `lengths[r]` of the keys, from `start[r]`."""

    items: np.ndarray
    start: np.ndarray
    lengths: np.ndarray
    keys: np.ndarray

    def part(self, rows: slice | np.ndarray) -> "Neighbours":
        return Neighbours(self.items[rows], self.start[rows], self.lengths[rows], self.keys)

    def strongest(self, limit: int = UNLIMITED) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first `limit` of every list, as three flat arrays: item, neighbour, similarity."""
        lengths = np.minimum(self.lengths, limit)
        keys = self.keys[spans(self.start, lengths)]
        return self.items.repeat(lengths), keys.astype(np.uint32), values_of(keys)


@lru_cache(maxsize=4)
def tie_order(count: int, ties: str | int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in the order that breaks ties, and each position's place in it."""
    order = shuffled(count, ties) if isinstance(ties, int) else np.arange(count)[:: 1 if ties == "id" else -1]
    return order.astype(np.uint32), np.argsort(order).astype(np.uint32)


def sort_rows(
    block: Block, ordering: Ordering, item_count: int, keys: np.ndarray, lengths: np.ndarray
) -> None:
    """Writes the block's lists into `keys`, a rectangle with a column more than its longest row."""
    by_ties, tie_place = tie_order(item_count, ordering.ties)
    values = _adjusted(block, ordering.adjustment)
    _make_keys(block.columns, values, block.lengths, ordering.keep_negatives, tie_place, keys, lengths)
    firsts = np.arange(0, len(keys), _ROWS_SORTED_TOGETHER)
    for first, longest in zip(firsts, np.maximum.reduceat(lengths, firsts), strict=True):
        keys[first : first + _ROWS_SORTED_TOGETHER, :longest].sort(axis=1)
    if ordering.ties != "id":
        keys[:] = keys & ~ITEM_MASK | by_ties.take((keys & ITEM_MASK).view(np.int64), mode="clip")


def _adjusted(block: Block, adjustment: Adjustment) -> np.ndarray:
    if not adjustment.needs_counts and adjustment.exponent == 1:
        return block.values
    values, least = np.empty_like(block.values), adjustment.min_count * (adjustment.min_count > 1)
    settings = float(adjustment.shrinkage), least, float(adjustment.exponent)
    _adjust(block.values, block.counts, block.lengths, *settings, values)
    return values


@kernel
def _adjust(
    values: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    shrinkage: float,
    least: int,
    exponent: float,
    adjusted: np.ndarray,
) -> None:
    for row in range(len(sizes)):
        for slot in range(np.uint64(sizes[row])):
            size: Any = abs(np.float64(values[row, slot]))
            if least and counts[row, slot] < least:
                size = 0.0
            if shrinkage:
                size *= counts[row, slot] / (counts[row, slot] + shrinkage)
            if size:
                size = size if exponent == 1 else size * size if exponent == 2 else size**exponent
                size = min(max(size, _LEAST), _GREATEST)  # a high power may leave float32's range
            adjusted[row, slot] = np.copysign(size, values[row, slot])


@kernel
def _make_keys(
    columns: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    keep_negatives: bool,
    tie_place: np.ndarray,
    keys: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for row in range(len(sizes)):
        length, column_row = np.uint64(0), row if len(columns) > 1 else 0
        for slot in range(np.uint64(sizes[row])):
            value = values[row, slot]
            keys[row, length] = falling(value) << ITEM_BITS | tie_place[columns[column_row, slot]]
            length += np.uint64((value > 0) | (keep_negatives & (value < 0)))
        lengths[row] = length
        for slot in range(length, np.uint64(keys.shape[1])):
            keys[row, slot] = PADDING
