"""One user's sums for the targets of a tile, over each target's k nearest rated items.

`tiles` explains targets, lanes and priorities. A target's total is Σ sim × amount, and its weight
is Σ |sim|. The work is done a strip of lanes at a time, so that it stays in the registers.
"""

from typing import Any, NamedTuple

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import aligned_zeros, helper, lowest_bit, prefetch
from ipss_bench.jit.simd import LANES, STRIP_LANES, STRIPS
from ipss_bench.models.knn.cutoff import MOST_SORTED, cutoff_by_counting, find_highest
from ipss_bench.models.knn.exact_sums import least_exact
from ipss_bench.models.knn.tiles import Tiles

# With more rated items than this for each of the k nearest, it is quicker to look those up.
_MANY_PER_NEAREST = 5
_SIMILARITIES_PER_CACHE_LINE = 16


class TileSums(NamedTuple):
    """One thread's sums, and the arrays in which it works them out."""

    totals: np.ndarray  # by lane
    weights: np.ndarray  # by lane
    cutoffs: np.ndarray  # by lane: the lowest priority that counts
    exact_cutoffs: np.ndarray  # by lane: the lowest at which the nearest may be added in any order
    highest: np.ndarray  # [level, lane]: the priorities of the k nearest
    amount_by_item: np.ndarray  # valid for the user's own items

    @classmethod
    def blank(cls, item_count: int, priority_type: type) -> "TileSums":
        """Return arrays that suit tiles of this size and type."""
        return cls(
            totals=aligned_zeros((LANES,), np.float64),
            weights=aligned_zeros((LANES,), np.float64),
            cutoffs=aligned_zeros((LANES,), priority_type),
            exact_cutoffs=aligned_zeros((LANES,), priority_type),
            highest=aligned_zeros((MOST_SORTED, LANES), priority_type),
            amount_by_item=np.zeros(item_count),
        )


@helper
def first_strip(lanes: Any) -> Any:
    """Return the first strip that has any of the lanes, which are given as bits."""
    return np.int64(lowest_bit(lanes)) // STRIP_LANES


@helper
def has_lane_in(lanes: Any, strip: int) -> Any:
    """Return whether any of the lanes is in the strip."""
    return (lanes >> np.uint64(strip * STRIP_LANES)) & np.uint64((1 << STRIP_LANES) - 1)


@helper
def start_tile(tiles: Tiles, tile: int, k: int, greatest_steps: float, sums: TileSums) -> None:
    """Fill `sums.exact_cutoffs`, as `sum_nearest` needs for each tile."""
    if tiles.by_priority.size == 0 or greatest_steps == np.inf:
        v.store(sums.exact_cutoffs, 0, v.add(v.load(tiles.lengths, tile), 1))  # none reaches these
        return
    for lane in range(LANES):
        length = tiles.lengths[tile, lane]
        by_priority = tiles.by_priority[tile, lane]
        least = least_exact(abs(by_priority[length]["similarity"]), k, greatest_steps)
        too_weak = 0
        while too_weak < length and by_priority[too_weak + 1]["similarity"] < least:
            too_weak += 1
        sums.exact_cutoffs[lane] = too_weak + 1 if too_weak else 0


@helper
def prefetch_rows(tiles: Tiles, tile: int, rated: np.ndarray, k: int) -> None:
    """Start loading what `sum_nearest` will read of a tile for these items."""
    item_count = tiles.priority.shape[1]
    for item in rated:
        first = (tile * item_count + item) * LANES
        for lane in range(0, LANES, _SIMILARITIES_PER_CACHE_LINE):
            prefetch(tiles.similarity, first + lane)
        if len(rated) > k:
            prefetch(tiles.priority, first)
            prefetch(tiles.priority, first + LANES // 2)


@helper
def sum_nearest(
    tiles: Tiles,
    tile: int,
    rated: np.ndarray,
    amounts: np.ndarray,
    k: int,
    is_global: bool,
    lanes: Any,
    next_rated: np.ndarray,
    sums: TileSums,
) -> None:
    """Fill the totals and weights of these lanes. `next_rated` is the items of the next call."""
    offset = tile * tiles.priority.shape[1]
    has_cutoffs = is_global or len(rated) > k
    if is_global:  # the target's own k strongest neighbours, whatever the user rated
        length = v.load(tiles.lengths, tile)
        v.store(sums.cutoffs, 0, v.where(v.at_least(length, k), v.add(length, 1 - k), 0))
    elif has_cutoffs and k > MOST_SORTED:
        cutoffs = cutoff_by_counting(tiles.priority, offset, rated, k, tiles.longest[tile])
        v.store(sums.cutoffs, 0, cutoffs)
    elif has_cutoffs:
        for strip in range(first_strip(lanes), STRIPS):
            if has_lane_in(lanes, strip):
                find_highest(tiles.priority, offset, strip, rated, k, next_rated, sums.highest)
        cutoffs = v.load(sums.highest, k - 1)
        exact_lanes = v.bits_of(v.at_least(cutoffs, v.load(sums.exact_cutoffs, 0)))
        if len(rated) > _MANY_PER_NEAREST * k and not lanes & ~exact_lanes:
            _sum_highest(tiles, tile, rated, amounts, k, lanes, sums)
            return
        v.store(sums.cutoffs, 0, cutoffs)
    _sum_reaching(tiles, offset, rated, amounts, has_cutoffs, lanes, sums)


@helper
def _sum_reaching(
    tiles: Tiles,
    offset: int,
    rated: np.ndarray,
    amounts: np.ndarray,
    has_cutoffs: bool,
    lanes: Any,
    sums: TileSums,
) -> None:
    """Sum over all the rated items, or with `has_cutoffs`, over those that reach the cutoffs."""
    for strip in range(first_strip(lanes), STRIPS):
        if not has_lane_in(lanes, strip):
            continue
        cutoffs = v.load_strip(sums.cutoffs, strip)
        totals = v.zero_strip(amounts)
        weights = v.zero_strip(amounts)
        for at in range(np.uint64(len(rated))):
            row = (offset + rated[at]) * STRIPS + strip
            prefetch(tiles.similarity, (row + 1) * STRIP_LANES)  # for the next strip
            similarities = v.load_strip(tiles.similarity, row)
            if has_cutoffs:
                is_near = v.at_least(v.load_strip(tiles.priority, row), cutoffs)
                similarities = v.where(is_near, similarities, 0)
            widened = v.widen(similarities)
            totals = v.add(totals, v.multiply(widened, amounts[at]))
            weights = v.add(weights, v.magnitude(widened))
        v.store(sums.totals, strip, totals)
        v.store(sums.weights, strip, weights)


@helper
def _sum_highest(
    tiles: Tiles,
    tile: int,
    rated: np.ndarray,
    amounts: np.ndarray,
    k: int,
    lanes: Any,
    sums: TileSums,
) -> None:
    """Sum over the items whose priorities are in `sums.highest`, strongest first."""
    for at in range(np.uint64(len(rated))):
        sums.amount_by_item[rated[at]] = amounts[at]
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - np.uint64(1)  # clears that bit
        by_priority = tiles.by_priority[tile, lane]
        total = 0.0
        weight = 0.0
        for level in range(np.uint64(k)):
            neighbour = by_priority[sums.highest[level, lane]]
            similarity = np.float64(neighbour["similarity"])
            total += similarity * sums.amount_by_item[neighbour["item"]]
            weight += similarity  # an exact sum has no negative one
        sums.totals[lane] = total
        sums.weights[lane] = weight
