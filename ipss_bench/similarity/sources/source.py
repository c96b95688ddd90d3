"""This module says what every source of similarities offers, and divides its work into blocks."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ipss_bench.util.progress import Step
from ipss_bench.util.threads import Threads

Result = TypeVar("Result")
BLOCK_ENTRIES = 1 << 19  # small enough to stay in the cache and on the heap
_ENTRY_COST = 6  # of finishing and consuming one entry, where that of one co-rating is 1
_ROW_MULTIPLE = 64  # top-N scores this many rows at once


class Block(NamedTuple):
    """A block holds the similarities of some items, a row for each, in rectangular arrays.

    Row r belongs to `items[r]`, and only its first `lengths[r]` slots are entries. They come in no
    set order, and a value of 0 means not neighbours.
    """

    items: np.ndarray
    columns: np.ndarray  # each entry's item; a single row where all rows have the same
    values: np.ndarray
    counts: np.ndarray  # each entry's number of co-raters; no columns unless asked for
    lengths: np.ndarray

    def part(self, rows: slice) -> "Block":
        """Return a view of some of the rows."""
        shares_columns = len(self.columns) == 1
        return Block(
            items=self.items[rows],
            columns=self.columns if shares_columns else self.columns[rows],
            values=self.values[rows],
            counts=self.counts[rows],
            lengths=self.lengths[rows],
        )

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the slot of every entry."""
        rows, slots = np.nonzero(np.arange(self.values.shape[1]) < self.lengths[:, None])
        return rows, slots


class Source(ABC):
    """A source gives a measure's similarities on one training set, a block of rows at a time.

    Row i holds sim(i, j), where i is the item being predicted. Values are finite. An item is never
    its own neighbour, and an item with no training rating has no neighbours and is nobody's.
    """

    def __init__(self, costs: np.ndarray, threads: Threads, counts: bool) -> None:
        self.costs = costs  # the work of each item's row, which is at least its number of entries
        self.capacity = np.minimum(costs, len(costs))  # the most entries that each row can have
        self._threads = threads
        self._has_counts = counts

    @abstractmethod
    def _fill(self, block: Block) -> None:
        """Write the rows of `block.items`. Several threads may call this at once."""

    def mirrors(self, items: np.ndarray | None) -> bool:
        """Return whether `blocks` would compute the whole matrix at once for these items."""
        return False

    def blocks(self, items: np.ndarray | None = None) -> Iterator[Block]:
        """Yield the rows of these items, by default all, and others too if that costs less.

        They come in no set order, and empty rows may be left out.
        """
        return self.rows(items)

    def rows(self, items: np.ndarray | None = None) -> Iterator[Block]:
        """Yield the rows of these items, by default all, and of no others.

        Long rows and short ones alternate. Lists by a sum favour popular items and lists by a
        prediction rare ones, so both soon hold good items, and turn most later ones away.
        """
        groups = deque(self._groups(self._by_cost(items), _ROW_MULTIPLE))
        for group in _from_both_ends(groups):
            block = self._blank(group)
            self._fill_in_threads(self._fill, block, self.costs[group])
            yield block

    def map(
        self, function: Callable[[Block], Result], items: np.ndarray | None = None
    ) -> list[Result]:
        """Return the result of `function` for each block of these items' rows, in no set order.

        One thread fills a block and consumes it while it is in that core's cache. This is the
        fastest way to reduce rows, such as to their k strongest. `function` must not use the
        source's threads.
        """
        wanted = self._by_cost(items)
        results = []

        def work(part: slice) -> None:
            for group in self._groups(wanted[part], multiple=1):
                block = self._blank(group)
                self._fill(block)
                results.append(function(block))
                step.advance(self.costs[group].sum())

        with Step("similarities", self.costs[wanted].sum()) as step:
            self._threads.spread(work, self.costs[wanted] + _ENTRY_COST * self.capacity[wanted])
        return results

    def columns(self, items: np.ndarray) -> Block | None:
        """Return every row cut down to these sorted items, or None if whole rows cost less."""
        return None

    def _fill_in_threads(
        self, fill: Callable[[Block], None], block: Block, costs: np.ndarray
    ) -> None:
        self._threads.spread(lambda rows: fill(block.part(rows)), costs)

    def _by_cost(self, items: np.ndarray | None) -> np.ndarray:
        """Return the items whose rows are not empty, longest first so blocks waste little."""
        if items is None:
            items = np.arange(len(self.costs))
        items = items[self.costs[items] > 0]
        return items[np.argsort(-self.costs[items], kind="stable")].astype(np.uint32)

    def _groups(self, items: np.ndarray, multiple: int) -> Iterator[np.ndarray]:
        """Yield the items of one block after another. They must come longest row first."""
        while len(items):
            count = block_rows(self.capacity[items[0]], multiple)
            yield items[:count]
            items = items[count:]

    def _blank(self, items: np.ndarray) -> Block:
        """Return an unwritten block for these items, of which the first has the longest row."""
        rows = len(items)
        width = self.capacity[items[0]]
        return Block(
            items=items,
            columns=np.empty((rows, width), np.uint32),
            values=np.empty((rows, width), np.float32),
            counts=np.empty((rows, width if self._has_counts else 0), np.uint32),
            lengths=np.empty(rows, np.int64),
        )


def _from_both_ends(groups: deque[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the first group, then the last, then the second, and so on."""
    while groups:
        yield groups.popleft()
        if groups:
            yield groups.pop()


def block_rows(width: int, multiple: int = _ROW_MULTIPLE) -> int:
    """Return how many rows of this width make a block, as a positive multiple of `multiple`."""
    return max(1, BLOCK_ENTRIES // width // multiple) * multiple
