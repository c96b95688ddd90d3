"""Finds which of a user's rated items are the k nearest, for all the targets of a tile at once.

The answer is a cutoff in each lane: the kth highest priority among the rated items, or 0 if fewer
than k of them are the target's neighbours. `tiles` explains targets, lanes and priorities. Here
the tile's vector of priorities for item i is row `offset + i` of `priority`.
"""

from typing import Any

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import helper, prefetch
from ipss_bench.jit.networks import greatest_of
from ipss_bench.jit.simd import LANES, STRIPS

# A pass finds this many priorities. With the four that it is reading, they fill AVX2's registers.
_PER_PASS = 10
# Sorting costs in proportion to k, and counting to the bits of a priority. They meet about here.
MOST_SORTED = 4 * _PER_PASS


@helper
def find_highest(
    priority: np.ndarray,
    offset: int,
    strip: int,
    items: np.ndarray,
    k: int,
    next_items: np.ndarray,
    highest: np.ndarray,
) -> None:
    """Write the k highest priorities of each of a strip's lanes into `highest[level, lane]`.

    Each pass finds the highest priorities below the lowest of the pass before. Subtracting that
    one from them all does this, since those below it wrap round to the top of the unsigned range.
    """
    found = _highest_less(priority, offset, strip, items, v.zero_strip(priority), next_items)
    for level in range(_PER_PASS):
        v.store(highest, level * STRIPS + strip, found[level])
    for first_level in range(_PER_PASS, k, _PER_PASS):
        ceiling = v.load_strip(highest, (first_level - 1) * STRIPS + strip)
        found = _highest_less(priority, offset, strip, items, ceiling, next_items[:0])
        for level in range(_PER_PASS):
            # The lesser keeps a lane at 0 once it has run out of neighbours.
            priorities = v.lesser(v.add(found[level], ceiling), ceiling)
            v.store(highest, (first_level + level) * STRIPS + strip, priorities)


@helper
def _highest_less(
    priority: np.ndarray,
    offset: int,
    strip: int,
    items: np.ndarray,
    ceiling: Any,
    next_items: np.ndarray,
) -> Any:
    """Return the ten highest of the items' priorities less `ceiling`, in one strip of lanes.

    It also starts loading this strip's share of the priorities of `next_items`, a few at a time.
    """
    first_row = offset * STRIPS + strip
    zero = v.zero_strip(priority)
    spare = len(items) % 4  # the rest come in fours
    found = greatest_of(
        (zero, zero, zero, zero, zero, zero, zero, zero, zero, zero),
        (
            _less(priority, first_row, items[0], ceiling) if spare > 0 else zero,
            _less(priority, first_row, items[1], ceiling) if spare > 1 else zero,
            _less(priority, first_row, items[2], ceiling) if spare > 2 else zero,
        ),
    )
    for at in range(spare, len(items), 4):
        for turn in range(4 // STRIPS):
            coming = at - spare + turn * STRIPS + strip
            if coming < len(next_items):
                first = (offset + next_items[np.uint64(coming)]) * LANES
                prefetch(priority, first)
                prefetch(priority, first + LANES // 2)
        four = (
            _less(priority, first_row, items[np.uint64(at)], ceiling),
            _less(priority, first_row, items[np.uint64(at + 1)], ceiling),
            _less(priority, first_row, items[np.uint64(at + 2)], ceiling),
            _less(priority, first_row, items[np.uint64(at + 3)], ceiling),
        )
        found = greatest_of(found, four)
    return found


@helper
def _less(priority: np.ndarray, first_row: int, item: Any, ceiling: Any) -> Any:
    """Return an item's priorities less `ceiling`, in the strip where item 0 has `first_row`."""
    return v.subtract(v.load_strip(priority, first_row + item * STRIPS), ceiling)


@helper
def cutoff_by_counting(
    priority: np.ndarray, offset: int, items: np.ndarray, k: int, longest: Any
) -> Any:
    """Return the cutoffs by a binary search, where no priority exceeds `longest`.

    Each bit in turn is set in the lanes where k items would still reach the cutoff.
    """
    cutoff = v.zeros(priority)
    bit = 1
    while 2 * bit <= longest:
        bit *= 2
    while bit:
        trial = v.add(cutoff, bit)
        count = v.zeros(priority)
        for item in items:
            reaches = v.at_least(v.load(priority, offset + item), trial)
            count = v.where(reaches, v.add(count, 1), count)
        cutoff = v.where(v.at_least(count, k), trial, cutoff)
        bit >>= 1
    return cutoff
