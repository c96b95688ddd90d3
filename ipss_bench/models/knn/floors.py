"""Finds the few greatest of many values quickly, by a floor that little more than those reach.

Only the values that reach the floor then need sorting.
"""

from typing import Any

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import ONE, helper, lowest_bit
from ipss_bench.jit.simd import LANES

_INFINITY_BITS = 0x7F800000
# With this many groups for each value wanted, few groups have two of those.
_GROUPS_PER_WANTED = 3


@helper
def raised_floor(values: np.ndarray, wanted: int, floor: Any, scratch: np.ndarray) -> Any:
    """Return a positive float32 that `wanted` of the values reach and seldom many more, or `floor`.

    Many values are first dealt into groups, and only each group's greatest is searched: a floor
    that `wanted` of those reach is reached by at least as many values. `scratch` must be as long
    as `values`.
    """
    group_vectors = (_GROUPS_PER_WANTED * wanted + LANES - 1) // LANES
    value_vectors = len(values) // LANES
    if value_vectors < 2 * group_vectors:
        return _bisected(values, wanted, wanted + wanted // 4 + 4, floor)
    for group in range(group_vectors):
        greatest = v.zeros(values)
        for part in range(group, value_vectors, group_vectors):
            lanes = v.load(values, part)
            greatest = v.where(v.at_least(lanes, greatest), lanes, greatest)  # never a NaN
        v.store(scratch, group, greatest)
    return _bisected(scratch[: group_vectors * LANES], wanted, wanted + wanted // 16 + 1, floor)


@helper
def _bisected(values: np.ndarray, least: int, most: int, floor: Any) -> Any:
    """Return a positive float32 that `least` values reach and, but for ties, at most `most`.

    If there is none, return `floor`. It bisects the bits of the float, whose order is that of the
    positive floats themselves. That is quick because counting uses vector instructions.
    """
    low = 0
    high = _INFINITY_BITS
    reaching = len(values)  # at most so many values reach `floor`
    while reaching > most and high - low > 1:
        middle = (low + high) >> 1
        trial = np.uint32(middle).view(np.float32)
        count = np.uint32(0)
        for slot in range(np.uint64(len(values))):
            count = np.uint32(count + (values[slot] >= trial))
        if count >= least:
            low = middle
            floor = trial
            reaching = int(count)
        else:
            high = middle
    return floor


@helper
def find_reaching(values: np.ndarray, floor: Any, places: np.ndarray) -> Any:
    """Write the places of the values that reach `floor`, and return their number.

    `places` needs room for one more than that.
    """
    count = np.uint64(0)
    vectors = len(values) // LANES
    for part in range(vectors):
        reaching = v.bits_of(v.at_least(v.load(values, part), floor))
        while reaching:
            places[count] = np.uint64(part * LANES) + lowest_bit(reaching)
            count += ONE
            reaching &= reaching - ONE
    for place in range(np.uint64(vectors * LANES), np.uint64(len(values))):
        # Writing always and advancing at times spares a branch that cannot be predicted.
        places[count] = place
        count += np.uint64(values[place] >= floor)
    return count
