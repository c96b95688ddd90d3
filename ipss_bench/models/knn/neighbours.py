"""This module sorts rows of similarities into lists of neighbours, strongest first.

A list holds keys, each a similarity and an item packed into one integer (see `models/keys.py`),
because NumPy sorts integers with vector instructions.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import Training, spans
from ipss_bench.jit.kernels import kernel
from ipss_bench.models.keys import ITEM_BITS, ITEM_MASK, falling, keys_of, values_of
from ipss_bench.models.knn.floors import find_reaching, raised_floor
from ipss_bench.models.knn.settings import Adjustment, Ordering
from ipss_bench.models.run_settings import UNLIMITED
from ipss_bench.similarity.sources import Block
from ipss_bench.similarity.ties import tie_order

# These are the least and the greatest positive float32.
_LEAST = float(np.finfo(np.float32).smallest_subnormal)
_GREATEST = float(np.finfo(np.float32).max)
_ROWS_SORTED_TOGETHER = 16
_SAVED_DTYPES = {"lengths": "int64", "neighbours": "uint32", "similarities": "float32"}


class Neighbours(NamedTuple):
    """Some items' lists of neighbours. Row r is `keys[start[r] : start[r] + lengths[r]]`."""

    items: np.ndarray  # whose list each row is
    start: np.ndarray
    lengths: np.ndarray
    keys: np.ndarray

    @classmethod
    def blank(cls, room: np.ndarray) -> "Neighbours":
        """Return an empty list for every item, where item i has room for `room[i]` neighbours."""
        return cls(
            items=np.arange(len(room), dtype=np.uint32),
            start=np.cumsum(room) - room,
            lengths=np.zeros(len(room), np.int64),
            keys=np.empty(room.sum(), np.uint64),
        )

    def part(self, rows: slice | np.ndarray) -> "Neighbours":
        """Return some of the lists, without copying their keys."""
        return Neighbours(self.items[rows], self.start[rows], self.lengths[rows], self.keys)

    def cut(self, depth: int) -> "Neighbours":
        """Return the lists shortened to `depth`, without copying their keys."""
        return self._replace(lengths=np.minimum(self.lengths, depth))

    def strongest(self, depth: int = UNLIMITED) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the first `depth` of every list as three arrays: item, neighbour, similarity."""
        lengths = self.cut(depth).lengths
        keys = self.keys[spans(self.start, lengths)]
        # A key's lower 32 bits are its neighbour.
        return self.items.repeat(lengths), keys.astype(np.uint32), values_of(keys)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the lists of all items in the form in which they are saved."""
        _, neighbours, similarities = self.strongest()
        return {"lengths": self.lengths, "neighbours": neighbours, "similarities": similarities}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], count: int) -> "Neighbours":
        """Return the saved lists of `count` items.

        It raises ValueError for arrays that cannot be such lists, since kernels check no bounds.
        """
        dtypes = {name: array.dtype.name for name, array in arrays.items()}
        if dtypes != _SAVED_DTYPES or any(array.ndim != 1 for array in arrays.values()):
            names = ", ".join(_SAVED_DTYPES)
            raise ValueError(f"the neighbour lists must be the flat arrays {names}")
        lengths, neighbours, similarities = (
            np.require(arrays[name], dtype, ("C", "W")) for name, dtype in _SAVED_DTYPES.items()
        )
        lengths_fit = len(lengths) == count and ((lengths >= 0) & (lengths < count)).all()
        sizes_agree = lengths.sum() == len(neighbours) == len(similarities)
        are_items = (neighbours < count).all()
        are_similarities = (np.isfinite(similarities) & (similarities != 0)).all()
        if not (lengths_fit and sizes_agree and are_items and are_similarities):
            raise ValueError("the neighbour lists do not fit the ratings")
        return cls(
            items=np.arange(count, dtype=np.uint32),
            start=np.cumsum(lengths) - lengths,
            lengths=lengths,
            keys=keys_of(similarities, neighbours),
        )


def blank_keys(block: Block) -> np.ndarray:
    """Return the array that `sort_rows` needs, which is one column wider than the longest row."""
    return np.empty((len(block.items), block.lengths.max(initial=0) + 1), np.uint64)


def sort_rows(
    block: Block, ordering: Ordering, depth: int, side: Training, keys: np.ndarray
) -> np.ndarray:
    """Write each row's first `depth` neighbours into a row of `keys`, and return how many it has.

    A row's floor is the least value that is worth sorting. In a long row it is first raised until
    little more than `depth` values reach it. `side` is the training ratings, which are transposed
    for a user-based kNN.
    """
    by_ties, tie_place = tie_order(side, ordering.ties)
    values = adjusted_values(block, ordering.adjustment)
    floors = np.full(len(keys), -np.inf if ordering.keep_negatives else _LEAST, np.float32)
    if block.lengths.max(initial=0) > 2 * depth:
        _raise_floors(values, block.lengths, depth, floors, scratch=np.empty_like(values[0]))
    lengths = np.empty_like(block.lengths)
    # AVX2 compares signed integers faster, and only a negative value's key has the top bit set.
    key_type: Any = np.uint64 if ordering.keep_negatives else np.int64
    padding = np.uint64(np.iinfo(key_type).max)
    _make_keys(block.columns, values, block.lengths, floors, tie_place, padding, keys, lengths)

    group_starts = np.arange(0, len(keys), _ROWS_SORTED_TOGETHER)
    group_widths = np.maximum.reduceat(lengths, group_starts)
    for first, width in zip(group_starts.tolist(), group_widths.tolist(), strict=True):
        group = keys[first : first + _ROWS_SORTED_TOGETHER, :width]
        group.view(key_type).sort(axis=1)
        if ordering.ties != "id":
            # The keys were sorted with each item's place among ties, which now becomes the item.
            places = (group & ITEM_MASK).view(np.int64)
            group[:] = (group & ~ITEM_MASK) | by_ties.take(places, mode="clip")
    return np.minimum(lengths, depth)


def adjusted_values(block: Block, adjustment: Adjustment) -> np.ndarray:
    """Return the block's values after the adjustment, as a copy only if that changes any."""
    if not adjustment.needs_counts and adjustment.exponent == 1:
        return block.values
    adjusted = np.empty_like(block.values)
    _adjust(
        values=block.values,
        counts=block.counts,
        sizes=block.lengths,
        shrinkage=float(adjustment.shrinkage),
        # The default of 1 must not remove the pairs without a co-rater that some measures relate.
        min_count=adjustment.min_count if adjustment.min_count > 1 else 0,
        exponent=float(adjustment.exponent),
        adjusted=adjusted,
    )
    return adjusted


@kernel
def _adjust(
    values: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    shrinkage: float,
    min_count: int,
    exponent: float,
    adjusted: np.ndarray,
) -> None:
    """Adjust each value's magnitude and keep its sign. `counts` is read only where it matters."""
    for row in range(len(sizes)):
        for slot in range(np.uint64(sizes[row])):
            magnitude: Any = abs(np.float64(values[row, slot]))
            if min_count and counts[row, slot] < min_count:
                magnitude = 0.0
            if shrinkage:
                magnitude *= counts[row, slot] / (counts[row, slot] + shrinkage)
            if magnitude:
                if exponent == 2:
                    magnitude *= magnitude
                elif exponent != 1:
                    magnitude **= exponent
                # A high power may leave float32's range.
                magnitude = min(max(magnitude, _LEAST), _GREATEST)
            adjusted[row, slot] = np.copysign(magnitude, values[row, slot])


@kernel
def _raise_floors(
    values: np.ndarray, sizes: np.ndarray, depth: int, floors: np.ndarray, scratch: np.ndarray
) -> None:
    """Raise each row's floor to a value that little more than `depth` of its values reach."""
    for row in range(len(sizes)):
        floors[row] = raised_floor(values[row][: sizes[row]], depth, floors[row], scratch)


@kernel
def _make_keys(
    columns: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    floors: np.ndarray,
    tie_place: np.ndarray,
    padding: Any,
    keys: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Write a key for each value that is not 0 and reaches its row's floor, and count them.

    A key holds the item's place among ties. Rows that are sorted together are padded to one length.
    """
    for first in range(0, len(sizes), _ROWS_SORTED_TOGETHER):
        last = min(first + _ROWS_SORTED_TOGETHER, len(sizes))
        longest = np.uint64(0)
        for row in range(first, last):
            reaching = find_reaching(values[row][: sizes[row]], floors[row], keys[row])
            column_row = row if len(columns) > 1 else 0  # one row of columns may serve them all
            length = np.uint64(0)
            for at in range(reaching):
                slot = keys[row, at]
                place = tie_place[columns[column_row, slot]]
                # Writing always and advancing at times spares a branch that cannot be predicted.
                keys[row, length] = (falling(values[row, slot]) << ITEM_BITS) | place
                length += np.uint64(values[row, slot] != 0)
            lengths[row] = length
            longest = max(longest, length)
        for row in range(first, last):
            for slot in range(np.uint64(lengths[row]), longest):
                keys[row, slot] = padding


@kernel
def store_rows(items: np.ndarray, keys: np.ndarray, lengths: np.ndarray, into: Neighbours) -> None:
    """Copy sorted rows of keys into lists that have a row for every item."""
    for row in range(len(items)):
        first = np.uint64(into.start[items[row]])
        into.lengths[items[row]] = lengths[row]
        for rank in range(np.uint64(lengths[row])):
            into.keys[first + rank] = keys[row, rank]
