"""A measure's similarities on one training set, a block of rows at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import aligned_zeros, kernel
from ipss_bench.similarity.compiler import packed, program_for
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.util.threads import Threads

BLOCK_ENTRIES = 1 << 19  # small enough to stay in the cache and on the heap
# A symmetric measure on few enough items computes half its pairs in one piece of this size, and mirrors them.
MIRROR_ENTRIES = 1 << 24
_SMALL_TABLE = 1 << 20
_TILE = 32
_FINISH_COST = 4


class Block(NamedTuple):
    """Row r holds `lengths[r]` entries for item `items[r]`. A value of 0 means not neighbours."""

    items: np.ndarray
    columns: np.ndarray  # each entry's item; a single row where all rows have the same
    values: np.ndarray
    counts: np.ndarray  # each entry's co-raters; no columns unless asked for
    lengths: np.ndarray

    def part(self, rows: slice) -> "Block":
        columns = self.columns if len(self.columns) == 1 else self.columns[rows]
        return Block(self.items[rows], columns, self.values[rows], self.counts[rows], self.lengths[rows])

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the slot of every entry."""
        rows, slots = np.nonzero(np.arange(self.values.shape[1]) < self.lengths[:, None])
        return rows, slots


def row_capacity(training: Training) -> np.ndarray:
    """The most entries that each item's row can have."""
    return np.minimum(training.corating_counts, training.item_count)


def _block_rows(width: int) -> int:
    """A multiple of 64, the rows that top-N scores at once."""
    return max(1, BLOCK_ENTRIES // width // 64) * 64


class Rows:
    def __init__(
        self,
        training: Training,
        measure: Measure,
        params: Mapping[str, Value],
        threads: Threads,
        counts: bool = False,
    ) -> None:
        params = {**measure.params, **params}
        self.training, self._threads, self._symmetric, self._counts = (
            training,
            threads,
            measure.symmetric,
            counts,
        )
        self._program, self._params = program_for(*measure.functions(params)), packed(params)
        self._table = self._tabulate()

    def blocks(self, items: np.ndarray | None = None, mirror: bool = True) -> Iterator[Block]:
        """The rows of these items (by default all), in no set order. Items with no rating have none."""
        size, work = self.training.item_count, self.training.corating_counts
        items = np.flatnonzero(work) if items is None else items[work[items] > 0]
        wants_most = 2 * work[items].sum() > work.sum()
        if mirror and self._symmetric and wants_most and size**2 <= min(MIRROR_ENTRIES, 4 * work.sum()):
            whole, step = self._mirrored(), _block_rows(size)
            for first in range(0, size, step):
                yield whole.part(slice(first, first + step))
            return
        # Rows of like length go together, so that a rectangle wastes little.
        items = items[np.argsort(-work[items], kind="stable")].astype(np.uint32)
        capacity = row_capacity(self.training)
        while len(items):
            width = capacity[items[0]]
            rows = _block_rows(width)
            yield self._filled(items[:rows], width, upper=False)
            items = items[rows:]

    def columns(self, items: np.ndarray) -> Block | None:
        """Every row, cut down to these items. None unless their own rows give that, and for less work."""
        size, work = self.training.item_count, self.training.corating_counts
        if not self._symmetric or size * len(items) > MIRROR_ENTRIES or 2 * work[items].sum() > work.sum():
            return None
        values = np.zeros((size, len(items)), np.float32)
        counts = np.zeros((size, len(items) * self._counts), np.uint32)
        for block in self.blocks(items, mirror=False):
            rows, slots = block.entries()
            turned = block.columns[rows, slots], np.searchsorted(items, block.items)[rows]
            values[turned] = block.values[rows, slots]
            if self._counts:
                counts[turned] = block.counts[rows, slots]
        return Block(np.arange(size, dtype=np.uint32), items[None], values, counts, np.full(size, len(items)))

    def _tabulate(self) -> tuple[np.ndarray, np.ndarray, int, int] | None:
        """Ratings take few values, so `terms` can be looked up, unless it reads the items."""
        training, program = self.training, self._program
        if program.reads_items or training.levels is None:
            return None
        level, values = training.levels
        user_stride = len(values) ** 2 if program.reads_user else 0
        if user_stride * training.user_count > max(len(level), _SMALL_TABLE):
            return None
        users = training.users if program.reads_user else None
        entries = self._with_room(program.tabulate, values, users, training.scale, self._params)
        return entries, level, len(values), user_stride

    def _with_room(self, driver: Any, *arguments: Any) -> np.ndarray:
        """Only the compiled code knows how many terms there are, so it is first asked for its size."""
        with self._program.explained():
            room = aligned_zeros((driver(*arguments, np.zeros(0)),), np.float64)
            driver(*arguments, room)
        return room

    def _filled(self, items: np.ndarray, width: int, upper: bool) -> Block:
        training, shape = self.training, (len(items), width)
        allocate: Any = np.zeros if upper else np.empty
        block = Block(
            items,
            np.arange(width, dtype=np.uint32)[None] if upper else np.empty(shape, np.uint32),
            allocate(shape, np.float32),
            allocate((len(items), width * self._counts), np.uint32),
            np.empty(len(items), np.int64),
        )
        given = training.index, training.users, training.items, training.mean, training.scale, self._params

        def fill(rows: slice) -> None:
            part = block.part(rows)
            scratch = np.empty(training.item_count + 1, np.uint32), np.zeros(training.item_count, bool)
            self._with_room(
                self._program.fill_rows, *given, self._table, part.items, upper, *part[1:], *scratch
            )

        costs = training.corating_counts[items] + _FINISH_COST * width
        self._threads.spread(fill, costs * (1 - items / width) if upper else costs)
        return block

    def _mirrored(self) -> Block:
        size = self.training.item_count
        block = self._filled(np.arange(size, dtype=np.uint32), size, upper=True)
        squares = [block.values.view(np.uint32), block.counts][: 1 + self._counts]
        self._threads.spread(
            lambda rows: [_mirror(square, rows.start, rows.stop) for square in squares], np.arange(size)
        )
        return block


@kernel
def _mirror(square: np.ndarray, first: int, last: int) -> None:
    for top in range(first, last, _TILE):
        for left in range(0, min(top + _TILE, last), _TILE):
            for i in range(top, min(top + _TILE, last)):
                for j in range(np.uint64(left), np.uint64(min(left + _TILE, i))):
                    square[np.uint64(i), j] = square[j, np.uint64(i)]
