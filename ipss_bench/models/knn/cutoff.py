"""For one user and each target of a tile, the priority of the kth nearest rated item, or 0 with fewer."""

from typing import Any

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import helper

# Sorting costs in proportion to k, and counting to the bits of a priority. They meet about here.
MOST_SORTED = 24


@helper
def cutoff_by_sorting(priority: np.ndarray, offset: int, items: np.ndarray, k: int, best: np.ndarray) -> Any:
    """Sinks the items, four at a time, through the k best so far."""
    for level in range(k):
        v.store(best, level, v.zeros(priority))
    for at in range(0, len(items), 4):
        a = v.load(priority, offset + items[at])
        b = v.load(priority, offset + items[at + 1]) if at + 1 < len(items) else v.zeros(priority)
        c = v.load(priority, offset + items[at + 2]) if at + 2 < len(items) else v.zeros(priority)
        d = v.load(priority, offset + items[at + 3]) if at + 3 < len(items) else v.zeros(priority)
        for level in range(k):
            top = v.load(best, level)
            top, a = v.greater(top, a), v.lesser(top, a)
            top, b = v.greater(top, b), v.lesser(top, b)
            top, c = v.greater(top, c), v.lesser(top, c)
            top, d = v.greater(top, d), v.lesser(top, d)
            v.store(best, level, top)
    return v.load(best, k - 1)


@helper
def cutoff_by_counting(priority: np.ndarray, offset: int, items: np.ndarray, k: int, top_bit: Any) -> Any:
    """Sets each bit in turn, in the lanes where k items still reach the cutoff."""
    cutoff, bit = v.zeros(priority), top_bit
    while bit:
        trial, count = v.add(cutoff, bit), v.zeros(priority)
        for item in items:
            count = v.where(v.at_least(v.load(priority, offset + item), trial), v.add(count, 1), count)
        cutoff = v.where(v.at_least(count, k), trial, cutoff)
        bit >>= 1
    return cutoff
