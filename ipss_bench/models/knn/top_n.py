"""Top-N lists over every candidate, 64 candidates at a time."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from ipss_bench.data.training import spans
from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import aligned_zeros, helper, kernel, lowest_bit, prefetch
from ipss_bench.models.keys import falling, value_of, values_of
from ipss_bench.models.knn.cutoff import MOST_SORTED, cutoff_by_counting, cutoff_by_sorting
from ipss_bench.models.knn.neighbours import Neighbours, tie_order
from ipss_bench.models.knn.rules import Rule
from ipss_bench.models.knn.settings import Score
from ipss_bench.models.knn.tiles import Tiles, tile_count
from ipss_bench.models.ranking import Candidates
from ipss_bench.util.threads import Threads

_NONE, _ONE, _HALF, _EMPTY = np.uint64(0), np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFFFFFFFFFF)
_PREDICTION, _WEIGHTED_SUM, _SIMILARITY_SUM = range(len(get_args(Score)))
_LEAST_WEIGHT = float(np.finfo(np.float64).tiny)
_RATING_COST, _USER_COST = 10, 200


def _users_reached(candidates: Candidates, neighbours: Neighbours | None) -> np.ndarray:
    """The indices of the users who may have rated one of these neighbours: on sparse data, very few."""
    training, users = candidates.training, candidates.users
    if neighbours is None or neighbours.lengths.sum() > len(users):
        return np.arange(len(users))
    items = np.unique(neighbours.strongest(None)[1])
    first, counts = training.index.item_start[items], training.items["count"][items]
    if counts.sum() > len(users):
        return np.arange(len(users))
    raters = training.index.rater[spans(first, counts)]
    found = np.searchsorted(users, raters).clip(max=len(users) - 1)
    return np.unique(found[users[found] == raters])


class TopLists:
    """The best `n` items for each user, score and k."""

    def __init__(
        self,
        candidates: Candidates,
        rule: Rule,
        scores: Sequence[Score],
        ks: Sequence[int],
        n: int,
        is_global: bool,
        tie_seed: int | None,
    ) -> None:
        training, self._candidates = candidates.training, candidates
        self._costs = training.users["count"][candidates.users] * _RATING_COST + _USER_COST
        self._n = min(n, training.item_count)
        shape = len(candidates.users), len(scores), len(ks), tile_count(self._n) * v.LANES
        # A key is the score above the sum of weights, and the best comes first.
        self._keys, self._ties = aligned_zeros(shape, np.uint64), aligned_zeros(shape, np.uint32)
        self._keys.fill(_EMPTY)
        self._by_ties, tie_place = tie_order(training.item_count, tie_seed)
        kinds = np.array([get_args(Score).index(score) for score in scores])
        has_bases = "prediction" in scores and bool(rule.user_base.any() or rule.item_base.any())
        sizes = np.minimum(ks, training.item_count)
        self._given: tuple[Any, ...] = (
            candidates.users,
            *training.index[:3],
            *candidates.mask,
            candidates.restricted,
            *rule,
            has_bases,
        )
        self._given += (
            kinds,
            sizes,
            is_global,
            tie_place,
            self._keys.reshape(-1),
            self._ties.reshape(-1),
            self._n,
        )

    def consume(self, tiles: Tiles, neighbours: Neighbours | None, threads: Threads) -> None:
        seats = _users_reached(self._candidates, neighbours)
        costs = self._costs[seats] * len(tiles.targets)

        def rank(part: slice) -> None:
            best = aligned_zeros((MOST_SORTED, v.LANES), tiles.priority.dtype.type)
            lanes = np.empty(v.LANES), np.empty((2, v.LANES), np.float32)
            _rank(seats[part], *tiles, *self._given, *lanes, best, np.empty(tiles.weight.shape[1], np.uint32))

        threads.spread(rank, costs)

    def items(self) -> np.ndarray:
        """By user, score, k and place, with -1 after the end of a short list."""
        items = self._by_ties.view(np.int32)[self._ties[..., : self._n]]
        items[self._keys[..., : self._n] == _EMPTY] = -1
        return items

    def scores(self) -> np.ndarray:
        return values_of(self._keys[..., : self._n])


@helper
def _insert(keys: np.ndarray, ties: np.ndarray, first: int, last: int, key: Any, tie: Any) -> None:
    """Inserts into the sorted list in rows `first` to `last`. A row's last entry passes to the next."""
    for row in range(first, last):
        old_keys, old_ties = v.load(keys, row), v.load(ties, row)
        later = v.bits_of(v.at_least(old_keys, key)) & v.bits_of(v.at_least(old_ties, tie))
        later |= v.bits_of(v.at_least(old_keys, key + _ONE))
        if later:
            moves, stays = v.mask_of(later << _ONE), v.mask_of(~later)
            end = np.uint64(row * v.LANES + v.LANES - 1)
            last_key, last_tie = keys[end], ties[end]
            v.store(keys, row, v.where(stays, old_keys, v.where(moves, v.moved_up(old_keys), key)))
            v.store(ties, row, v.where(stays, old_ties, v.where(moves, v.moved_up(old_ties), tie)))
            if last_key == _EMPTY:
                break
            key, tie = last_key, last_tie


@kernel
def _rank(
    seats: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    priority: np.ndarray,
    weight: np.ndarray,
    own_lane: np.ndarray,
    users: np.ndarray,
    user_start: np.ndarray,
    item: np.ndarray,
    value: np.ndarray,
    gate_start: np.ndarray,
    gate_item: np.ndarray,
    restricted: bool,
    user_base: np.ndarray,
    item_base: np.ndarray,
    damping: float,
    has_bases: bool,
    kinds: np.ndarray,
    ks: np.ndarray,
    is_global: bool,
    tie_place: np.ndarray,
    keys: np.ndarray,
    ties: np.ndarray,
    n: int,
    target_base: np.ndarray,
    scratch: np.ndarray,
    best: np.ndarray,
    places: np.ndarray,
) -> None:
    """A user's k nearest are the rated items whose priority reaches a cutoff."""
    list_rows = (n + v.LANES - 1) // v.LANES
    for tile in range(len(targets)):
        offset, top_bit = tile * len(item_base), np.int64(1)
        for lane in range(v.LANES):
            target_base[lane] = item_base[targets[tile, lane]]
            while top_bit * 2 <= lengths[tile, lane]:
                top_bit *= 2
        for seat in seats:
            u, gated = users[seat], _NONE
            for place in range(np.uint64(gate_start[u]), np.uint64(gate_start[u + 1])):
                gated |= own_lane[tile, gate_item[place]]
            first, rated = np.uint64(user_start[u]), item[user_start[u] : user_start[u + 1]]

            if len(seats) == 1:  # no other user brings the tiles into the cache
                for j in rated:
                    for lane in range(0, v.LANES, 16):
                        prefetch(weight, (offset + j) * v.LANES + lane)
                    for lane in range(0, v.LANES, 32):
                        prefetch(priority, (offset + len(item_base) + j) * v.LANES + lane)
                    prefetch(own_lane, offset + len(item_base) + j)

            for column in range(len(ks)):
                k, cutoff = ks[column], v.zeros(priority)
                if is_global:
                    length = v.load(lengths, tile)
                    cutoff = v.where(v.at_least(length, k), v.add(length, 1 - k), 0)
                elif k < len(rated) and k <= MOST_SORTED:
                    cutoff = cutoff_by_sorting(priority, offset, rated, k, best)
                elif k < len(rated):
                    cutoff = cutoff_by_counting(priority, offset, rated, k, top_bit)

                # Most rated items are near none of the targets, and need no sums.
                cutoff, count = v.greater(cutoff, 1), _NONE
                for place in range(first, first + np.uint64(len(rated))):
                    places[count] = place
                    count += np.uint64(
                        v.bits_of(v.at_least(v.load(priority, offset + item[place]), cutoff)) != 0
                    )
                if not count:
                    continue

                total, weights, summed = v.zeros(value), v.zeros(value), -1
                for kind in range(len(kinds)):
                    # Under the paper's rule a departure is the rating, so one pass serves both its scores.
                    summing = _WEIGHTED_SUM if kinds[kind] == _PREDICTION and not has_bases else kinds[kind]
                    if summing != summed:
                        total, weights, summed = v.zeros(value), v.zeros(value), summing
                        for at in range(count):
                            amount = 1.0 if summing == _SIMILARITY_SUM else value[places[at]]
                            if summing == _PREDICTION:
                                amount = amount - user_base[u] - item_base[item[places[at]]]
                            is_near = v.at_least(v.load(priority, offset + item[places[at]]), cutoff)
                            similarity = v.widen(
                                v.where(is_near, v.load(weight, offset + item[places[at]]), 0)
                            )
                            total = v.add(total, v.multiply(similarity, amount))
                            weights = v.add(weights, v.magnitude(similarity))

                    score = total
                    if kinds[kind] == _PREDICTION:
                        base = v.add(v.load(target_base, 0), user_base[u])
                        score = v.add(base, v.divide(total, v.add(weights, damping)))
                    start = ((seat * len(kinds) + kind) * len(ks) + column) * list_rows
                    last = np.uint64(start * v.LANES + n - 1)
                    worst = -np.inf if keys[last] == _EMPTY else value_of(keys[last])
                    entrants = v.bits_of(v.at_least(v.narrow(score), worst)) & (
                        gated if restricted else ~gated
                    )
                    if entrants:
                        entrants &= v.bits_of(v.at_least(weights, _LEAST_WEIGHT))
                        v.store(scratch, 0, v.narrow(score))
                        v.store(scratch, 1, v.narrow(weights))
                    while entrants:
                        lane = lowest_bit(entrants)
                        entrants &= entrants - _ONE
                        key = falling(scratch[0, lane]) << _HALF | falling(scratch[1, lane])
                        if key <= keys[last]:
                            _insert(keys, ties, start, start + list_rows, key, tie_place[targets[tile, lane]])
