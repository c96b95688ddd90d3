"""Neighbour lists laid out as tiles, so that one vector instruction serves many target items.

A target is an item that is being scored. A tile is a dense array of every item by LANES targets,
and each target has one lane, or column, of it. An item's priority for a target is its rank on the
target's list, counted from the weak end: the strongest neighbour has the list's length, the weakest
has 1, and an item that is not on the list has 0.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipss_bench.jit.kernels import aligned_zeros, kernel, prefetch
from ipss_bench.jit.simd import LANES
from ipss_bench.models.keys import item_of, value_of
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.util.threads import Threads

ALL_LANES = np.uint64(2**LANES - 1)  # a set of lanes is a word with a bit for each
_NEIGHBOUR = np.dtype([("item", "u4"), ("similarity", "f4")], align=True)
_RANKS_AHEAD = 32  # how early a neighbour's place in the tile starts to be loaded
_SCATTER_COST = 2
_ERASE_COST = 16  # erasing one neighbour takes as long as zeroing this many entries in a row
_CACHED_ENTRIES = 1 << 16  # so few stay in a core's own cache from being laid out to being read


class Tiles(NamedTuple):
    """Several tiles, with what the dense kernel needs to know of their targets."""

    targets: np.ndarray  # [tile, lane]
    lengths: np.ndarray  # [tile, lane]: how many neighbours the target has
    longest: np.ndarray  # [tile]: the greatest of those lengths
    priority: np.ndarray  # [tile, item, lane]
    similarity: np.ndarray  # [tile, item, lane]
    # [tile, lane, priority]: the item and its similarity. Priority 0 has the similarity 0.
    # It has no priorities at all in tiles that are kept, where it would double the memory.
    by_priority: np.ndarray
    own_lane: np.ndarray  # [tile, item]: the bit of the lane whose target this item is
    is_listed: np.ndarray  # [tile, item]: whether the item is any target's neighbour

    @classmethod
    def blank(cls, count: int, item_count: int, is_kept: bool) -> "Tiles":
        """Return `count` tiles without targets."""
        priority_type = np.uint16 if item_count < 1 << 16 else np.uint32
        return cls(
            targets=np.zeros((count, LANES), np.uint32),
            lengths=np.zeros((count, LANES), priority_type),
            longest=np.zeros(count, np.int64),
            priority=aligned_zeros((count, item_count, LANES), priority_type),
            similarity=aligned_zeros((count, item_count, LANES), np.float32),
            by_priority=np.zeros((count, LANES, 0 if is_kept else item_count + 1), _NEIGHBOUR),
            own_lane=np.zeros((count, item_count), np.uint64),
            is_listed=np.zeros((count, item_count), bool),
        )

    @classmethod
    def of(cls, neighbours: Neighbours, threads: Threads) -> "Tiles":
        """Return the tiles of these lists, which must be those of all the items."""
        item_count = len(neighbours.items)
        tiles = cls.blank(_tile_count(item_count), item_count, is_kept=True)
        tiles.fill(neighbours, threads)
        return tiles

    def part(self, tiles: slice) -> "Tiles":
        """Return a view of some of the tiles."""
        return Tiles._make(array[tiles] for array in self)

    def clear(self) -> None:
        """Make the tiles blank again. `by_priority` may stay, as no priority leads to it."""
        for array in self:
            if array is not self.by_priority:
                array.fill(0)

    def fill(self, neighbours: Neighbours, threads: Threads, erase: bool = False) -> None:
        """Write the lists into blank tiles. With `erase`, take the same lists out again."""

        def scatter(tiles: slice) -> None:
            rows = slice(tiles.start * LANES, tiles.stop * LANES)
            _scatter(neighbours.part(rows), self.part(tiles), erase)

        first_rows = np.arange(0, len(neighbours.items), LANES)
        entries_by_tile = np.add.reduceat(neighbours.lengths, first_rows)
        threads.spread(scatter, entries_by_tile * _SCATTER_COST)


class Tiler:
    """Lays lists out a few tiles at a time, in one buffer, since fresh memory is slow to get."""

    def __init__(self, item_count: int, threads: Threads) -> None:
        self._threads = threads
        self._item_count = item_count
        self._tiles_at_once = _tile_count(min(item_count, _CACHED_ENTRIES // item_count + 1))

    @cached_property
    def _buffer(self) -> Tiles:
        return Tiles.blank(self._tiles_at_once, self._item_count, is_kept=False)

    def tiled(self, neighbours: Neighbours) -> Iterator[Tiles]:
        """Yield the lists as batches of tiles. Each batch is valid until the next is asked for."""
        step = self._tiles_at_once * LANES
        for first in range(0, len(neighbours.items), step):
            rows = neighbours.part(slice(first, first + step))
            tiles = self._buffer.part(slice(_tile_count(len(rows.items))))
            tiles.fill(rows, self._threads)
            yield tiles
            if rows.lengths.sum() * _ERASE_COST < tiles.similarity.size:
                tiles.fill(rows, self._threads, erase=True)
            else:
                tiles.clear()


def _tile_count(targets: int) -> int:
    return (targets + LANES - 1) // LANES


@kernel
def _scatter(neighbours: Neighbours, tiles: Tiles, erase: bool) -> None:
    """Write each list into its lane, or with `erase`, write zeros in the same places."""
    item_count = np.uint64(tiles.priority.shape[1])
    for row in range(len(neighbours.items)):
        tile = np.uint64(row // LANES)
        lane = np.uint64(row % LANES)
        target = neighbours.items[row]
        first = neighbours.start[row]
        length = neighbours.lengths[row]
        tiles.targets[tile, lane] = target
        tiles.lengths[tile, lane] = 0 if erase else length
        tiles.longest[tile] = 0 if erase else max(tiles.longest[tile], length)
        tiles.own_lane[tile, target] = np.uint64(0) if erase else np.uint64(1) << lane
        for rank in range(length):
            later_rank = min(rank + _RANKS_AHEAD, length - 1)
            coming = item_of(neighbours.keys[np.uint64(first + later_rank)])
            place = np.int64((tile * item_count + coming) * np.uint64(LANES) + lane)
            prefetch(tiles.priority, place)
            prefetch(tiles.similarity, place)
            key = neighbours.keys[np.uint64(first + rank)]
            item = item_of(key)
            tiles.is_listed[tile, item] = not erase
            tiles.priority[tile, item, lane] = 0 if erase else length - rank
            tiles.similarity[tile, item, lane] = 0 if erase else value_of(key)
            if tiles.by_priority.size and not erase:
                neighbour = tiles.by_priority[tile, lane, np.uint64(length - rank)]
                neighbour["item"] = item
                neighbour["similarity"] = value_of(key)
