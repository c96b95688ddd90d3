"""Similarities that a measure's compiled functions make from each pair's co-raters."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import aligned_zeros, kernel
from ipss_bench.similarity.compiler import packed, program_for
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.similarity.sources.base import Block, Source, block_rows
from ipss_bench.util.threads import Threads

# A symmetric measure on few enough items computes half its pairs in one piece of this size, and mirrors them.
MIRROR_ENTRIES = 1 << 24
_SMALL_TABLE = 1 << 20
_TILE = 32


class CoraterSource(Source):
    def __init__(
        self,
        train: Training,
        measure: Measure,
        params: Mapping[str, Value],
        threads: Threads,
        counts: bool = False,
    ) -> None:
        super().__init__(train.corating_counts, threads, counts)
        params = {**measure.params, **params}
        self.training, self._symmetric = train, measure.symmetric
        self._program, self._params = program_for(*measure.functions(params)), packed(params)
        self._table = self._tabulate()

    def blocks(self, items: np.ndarray | None = None, mirror: bool = True) -> Iterator[Block]:
        size, total = len(self.costs), self.costs.sum()
        wants_most = items is None or 2 * self.costs[items].sum() > total
        if mirror and self._symmetric and wants_most and size**2 <= min(MIRROR_ENTRIES, 4 * total):
            whole, step = self._mirrored(), block_rows(size)
            return (whole.part(slice(first, first + step)) for first in range(0, size, step))
        return self.rows(items)

    def columns(self, items: np.ndarray) -> Block | None:
        """A symmetric measure's columns are its rows."""
        size, work = len(self.costs), self.costs
        if not self._symmetric or size * len(items) > MIRROR_ENTRIES or 2 * work[items].sum() > work.sum():
            return None
        values = np.zeros((size, len(items)), np.float32)
        counts = np.zeros((size, len(items) * self._counts), np.uint32)
        for block in self.rows(items):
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

    def _fill(self, block: Block, upper: bool = False) -> None:
        train = self.training
        given = train.index, train.users, train.items, train.mean, train.scale, self._params, self._table
        scratch = np.empty(train.item_count + 1, np.uint32), np.zeros(train.item_count, bool)
        self._with_room(self._program.fill_rows, *given, block.items, upper, *block[1:], *scratch)

    def _mirrored(self) -> Block:
        size = len(self.costs)
        items = np.arange(size, dtype=np.uint32)
        counts = np.zeros((size, size * self._counts), np.uint32)
        block = Block(
            items, items[None], np.zeros((size, size), np.float32), counts, np.empty(size, np.int64)
        )
        self._spread(partial(self._fill, upper=True), block, (self.costs + 4 * size) * (1 - items / size))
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
