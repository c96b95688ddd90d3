"""Item-based lists on dense similarities: every user scores every tile, LANES targets at a time.

`tiles` explains targets and lanes. `tile_sums` makes a user's sums for a tile, and `screen` spares
most of that work in a large catalogue.
"""

from collections.abc import Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import aligned_zeros, helper, kernel, lowest_bit, prefetch, prefetch_all
from ipss_bench.jit.simd import LANES, STRIP_LANES, STRIPS
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.rules import Rule
from ipss_bench.models.knn.screen import Screen, is_worth_screening, targets_to_screen
from ipss_bench.models.knn.tile_sums import (
    TileSums,
    first_strip,
    has_lane_in,
    prefetch_rows,
    start_tile,
    sum_nearest,
)
from ipss_bench.models.knn.tiles import ALL_LANES, Tiler, Tiles
from ipss_bench.models.knn.top_lists import (
    NO_READOUT,
    Best,
    Profiles,
    Sum,
    TopLists,
    may_enter,
    offer,
    prefetch_if_nearly_full,
)
from ipss_bench.util.threads import Threads

_SAMPLED_RATINGS = 64
_THIN_SHARE = 0.6  # a tile is thin if a smaller share of the ratings are of items on its lists
_LARGE_TILE_ITEMS = 4096  # a tile with fewer stays close to the processor
_MOST_PREFETCHED = 64  # items; for a user with more, the sort itself loads the priorities
_RATING_COST = 10
_USER_COST = 200


class _TileScratch(NamedTuple):
    """One thread's working arrays."""

    sums: TileSums
    bases: np.ndarray  # by lane: the rule's base for the target
    scales: np.ndarray  # by lane: the rule's scale for the target
    factors: np.ndarray  # by lane: what `trend` multiplies the target's score by
    scores: np.ndarray  # by lane
    listed_items: np.ndarray  # the user's items that are on some list of a thin tile
    listed_amounts: np.ndarray

    @classmethod
    def blank(cls, item_count: int, priority_type: type) -> "_TileScratch":
        """Return arrays that suit tiles of this size and type."""
        return cls(
            sums=TileSums.blank(item_count, priority_type),
            bases=aligned_zeros((LANES,), np.float64),
            scales=aligned_zeros((LANES,), np.float64),
            factors=aligned_zeros((LANES,), np.float64),
            scores=aligned_zeros((LANES,), np.float32),
            listed_items=np.empty(item_count, np.uint32),
            listed_amounts=np.empty(item_count),
        )


@lru_cache(maxsize=64)
def _scratch_of(thread: int, item_count: int, priorities: np.dtype) -> _TileScratch:
    """Return one thread's arrays. A pass asks for them once for each tile, so they are kept."""
    return _TileScratch.blank(item_count, priorities.type)


class DensePass:
    """One pass that fills lists from neighbours, which may arrive a block at a time."""

    def __init__(self, item_count: int, threads: Threads) -> None:
        self._tiler = Tiler(item_count, threads)
        self._threads = threads
        self._screens: dict[TopLists, list[Screen]] = {}

    def rank(self, neighbours: Neighbours, lists: Sequence[TopLists]) -> None:
        """Offer the targets whose neighbours these are to all the lists."""
        for tiles in self._tiler.tiled(neighbours):
            for top in lists:
                rank_densely(tiles, top, self._threads, self._screens_for(tiles, top))

    def _screens_for(self, tiles: Tiles, top: TopLists) -> list[Screen]:
        """Return a screen for each set of amounts, or none if screening would not help."""
        if len(tiles.targets) > 1 or not is_worth_screening(top):
            return []
        if top not in self._screens:
            self._screens[top] = [Screen(top, by_k) for by_k in top.ranker.sums]
        return self._screens[top]


def rank_densely(
    tiles: Tiles, top: TopLists, threads: Threads, screens: Sequence[Screen] = ()
) -> None:
    """Offer the targets of these tiles to every list of `top`, less any that screens rule out."""
    ranker = top.ranker
    targets = targets_to_screen(tiles, ranker) if screens else None

    def rank(turns: slice) -> None:
        scratch = _scratch_of(get_ident(), tiles.priority.shape[1], tiles.priority.dtype)
        best = top.best
        rows = top.rows_by_activity[turns]
        for at, by_k in enumerate(ranker.sums):
            for k_index, wanted in enumerate(by_k):
                lanes = np.full(len(rows), ALL_LANES)
                if targets is not None:
                    screens[at].close_lanes(targets, k_index, turns, best, lanes)
                is_open = lanes != 0
                _rank(
                    rows=rows.compress(is_open),
                    lanes_by_row=lanes.compress(is_open),
                    tiles=tiles,
                    profiles=top.profiles,
                    wanted=wanted,
                    rule=ranker.rule,
                    is_global=ranker.scoring.is_global,
                    best=best,
                    scratch=scratch,
                )

    passes = len(tiles.targets) * ranker.readout_count
    costs = top.rating_counts.take(top.rows_by_activity) * np.int64(_RATING_COST * passes)
    if targets is None:  # a screen turns most light users away at little cost
        costs += _USER_COST * passes
    threads.spread(rank, costs)


@kernel
def _rank(
    rows: np.ndarray,
    lanes_by_row: np.ndarray,
    tiles: Tiles,
    profiles: Profiles,
    wanted: Sum,
    rule: Rule,
    is_global: bool,
    best: Best,
    scratch: _TileScratch,
) -> None:
    """Score each tile's targets for the users in these rows, and offer them to their lists.

    `lanes_by_row` has, for each of those, the only lanes that are worth scoring.
    """
    item_count = tiles.priority.shape[1]
    k = min(wanted.k, item_count - 1)
    for tile in range(len(tiles.targets)):
        open_lanes = _lanes_open_to_all(tiles, tile, profiles)
        if not open_lanes:
            continue
        for lane in range(LANES):
            scratch.bases[lane] = rule.item_base[tiles.targets[tile, lane]]
            scratch.scales[lane] = rule.item_scale[tiles.targets[tile, lane]]
            if len(wanted.factors):
                scratch.factors[lane] = wanted.factors[tiles.targets[tile, lane]]
        start_tile(tiles, tile, k, wanted.greatest_steps, scratch.sums)
        is_thin = _is_thin(tiles, tile, profiles.item)

        for at in range(len(rows)):
            row = _row_at(rows, at)
            user = profiles.users[row]
            _prefetch_coming_users(rows, at, profiles, wanted, rule, best)
            lanes = open_lanes & lanes_by_row[np.uint64(at)]
            if profiles.restricted:
                lanes &= _masked_lanes(tiles, tile, profiles, user)
            if not lanes:
                continue

            rated = profiles.item[_ratings_of(profiles, row)]
            amounts = wanted.amounts[_ratings_of(profiles, row)]
            if is_thin:
                count = _gather_listed(tiles, tile, rated, amounts, scratch)
                if count == 0:
                    continue
                rated = scratch.listed_items[:count]
                amounts = scratch.listed_amounts[:count]
            later_rated = profiles.item[_ratings_of(profiles, _row_at(rows, at + 2))]
            if len(rows) == 1:  # one user goes through every tile, and none is in the cache
                prefetch_rows(tiles, tile + 1, rated, k)
            elif item_count >= _LARGE_TILE_ITEMS and len(later_rated) <= _MOST_PREFETCHED:
                prefetch_rows(tiles, tile, later_rated, k)
            next_rated = profiles.item[_ratings_of(profiles, _row_at(rows, at + 1))]
            sum_nearest(tiles, tile, rated, amounts, k, is_global, lanes, next_rated, scratch.sums)
            _offer_lanes(tiles, tile, lanes, row, profiles, wanted, rule, best, scratch)


@helper
def _row_at(rows: np.ndarray, at: int) -> Any:
    """Return `rows[at]`, or the last row if there are too few."""
    return np.int64(rows[np.uint64(min(at, len(rows) - 1))])


@helper
def _ratings_of(profiles: Profiles, row: Any) -> slice:
    """Return where the ratings of one row's user stand."""
    user = profiles.users[row]
    return slice(np.int64(profiles.start[user]), np.int64(profiles.start[user + 1]))


@helper
def _prefetch_coming_users(
    rows: np.ndarray,
    at: int,
    profiles: Profiles,
    wanted: Sum,
    rule: Rule,
    best: Best,
) -> None:
    """Start loading what later rows need. Each step reads what the one above it loaded earlier."""
    prefetch(profiles.users, _row_at(rows, at + 16))

    user = profiles.users[_row_at(rows, at + 12)]
    prefetch(profiles.start, user)
    prefetch(profiles.mask_start, user)
    prefetch(rule.user_base, user)

    row = _row_at(rows, at + 6)
    prefetch(best.last_keys, row * best.last_keys.shape[1])
    prefetch(best.counts, row * best.counts.shape[1])
    prefetch_all(profiles.item[_ratings_of(profiles, row)])

    row = _row_at(rows, at + 2)
    user = profiles.users[row]
    prefetch_all(wanted.amounts[_ratings_of(profiles, row)])
    prefetch(profiles.mask_item, profiles.mask_start[user])
    for readout in wanted.plain, wanted.prediction:
        if readout != NO_READOUT:
            prefetch_if_nearly_full(best, row, readout)


@helper
def _is_thin(tiles: Tiles, tile: int, rated: np.ndarray) -> Any:
    """Return whether it pays to pass over the items that are on no list, judging by a sample."""
    sample = rated[:: len(rated) // _SAMPLED_RATINGS + 1]
    listed = 0
    for item in sample:
        listed += tiles.is_listed[tile, item]
    return listed < _THIN_SHARE * len(sample)


@helper
def _gather_listed(
    tiles: Tiles, tile: int, rated: np.ndarray, amounts: np.ndarray, scratch: _TileScratch
) -> Any:
    """Copy out the rated items that are on some list of the tile, and return their number."""
    count = np.uint64(0)
    for at in range(np.uint64(len(rated))):
        scratch.listed_items[count] = rated[at]
        scratch.listed_amounts[count] = amounts[at]
        count += np.uint64(tiles.is_listed[tile, rated[at]])
    return count


@helper
def _lanes_open_to_all(tiles: Tiles, tile: int, profiles: Profiles) -> Any:
    """Return a bit for each lane, which is set unless no list may hold its target."""
    lanes = np.uint64(0)
    for lane in range(LANES):
        if len(profiles.allowed) == 0 or profiles.allowed[tiles.targets[tile, lane]]:
            lanes |= np.uint64(1) << np.uint64(lane)
    return lanes


@helper
def _masked_lanes(tiles: Tiles, tile: int, profiles: Profiles, user: Any) -> Any:
    """Return a bit for each lane, which is set if its target is in the user's mask."""
    masked = np.uint64(0)
    first = np.uint64(profiles.mask_start[user])
    last = np.uint64(profiles.mask_start[user + 1])
    for place in range(first, last):
        masked |= tiles.own_lane[tile, profiles.mask_item[place]]
    return masked


@helper
def _offer_lanes(
    tiles: Tiles,
    tile: int,
    lanes: Any,
    row: Any,
    profiles: Profiles,
    wanted: Sum,
    rule: Rule,
    best: Best,
    scratch: _TileScratch,
) -> None:
    """Score these lanes' targets from their sums, and offer those that could enter a list."""
    user = profiles.users[row]
    has_applied_mask = profiles.restricted
    for readout in wanted.plain, wanted.prediction:
        if readout == NO_READOUT or not lanes:
            continue
        entrants = np.uint64(0)
        for strip in range(first_strip(lanes), STRIPS):
            if has_lane_in(lanes, strip):
                scores = _scores(wanted, readout, rule, user, strip, scratch)
                v.store(scratch.scores, strip, scores)
                weights = v.narrow(v.load_strip(scratch.sums.weights, strip))
                in_strip = may_enter(best, row, readout, scores, weights)
                entrants |= in_strip << np.uint64(strip * STRIP_LANES)
        if entrants & lanes and not has_applied_mask:  # most tiles never need it
            lanes &= ~_masked_lanes(tiles, tile, profiles, user)
            has_applied_mask = True

        entrants &= lanes
        while entrants:
            lane = lowest_bit(entrants)
            entrants &= entrants - np.uint64(1)  # clears that bit
            target = tiles.targets[tile, lane]
            offer(best, row, readout, target, scratch.scores[lane], scratch.sums.weights[lane])


@helper
def _scores(
    wanted: Sum, readout: int, rule: Rule, user: Any, strip: int, scratch: _TileScratch
) -> Any:
    """Return the scores of a strip's lanes, as float32."""
    totals = v.load_strip(scratch.sums.totals, strip)
    if readout == wanted.prediction:
        # This is `rules.predicted`. An item-based rule has no scale for users.
        weights = v.load_strip(scratch.sums.weights, strip)
        mean_departures = v.divide(totals, v.add(weights, rule.damping))
        bases = v.add(v.load_strip(scratch.bases, strip), rule.user_base[user])
        totals = v.add(bases, v.multiply(mean_departures, v.load_strip(scratch.scales, strip)))
    elif len(wanted.factors):
        totals = v.multiply(totals, v.load_strip(scratch.factors, strip))
    return v.narrow(totals)
