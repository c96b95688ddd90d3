"""Top-N lists over every candidate, 64 candidates at a time."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import aligned_zeros, helper, kernel, lowest_bit
from ipss_bench.models.keys import falling, value_of, values_of
from ipss_bench.models.knn.cutoff import MOST_SORTED, cutoff_by_counting, cutoff_by_sorting
from ipss_bench.models.knn.neighbours import tie_order
from ipss_bench.models.knn.rules import Rule
from ipss_bench.models.knn.settings import Score, Scoring
from ipss_bench.models.knn.tiles import Tiles, tile_count
from ipss_bench.models.ranking import Candidates
from ipss_bench.util.threads import Threads

_NONE, _ONE, _HALF, _EMPTY = np.uint64(0), np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFFFFFFFFFF)
_PREDICTION, _WEIGHTED_SUM, _SIMILARITY_SUM = range(len(get_args(Score)))
_LEAST_WEIGHT = float(np.finfo(np.float64).tiny)
_RATING_COST, _USER_COST = 10, 200


class TopLists:
    """The best `n` items for each user, score and k."""

    def __init__(
        self,
        candidates: Candidates,
        scoring: Scoring,
        rule: Rule,
        scores: Sequence[Score],
        ks: Sequence[int],
        n: int,
    ) -> None:
        training, self.ordering = candidates.training, scoring.ordering
        self._costs = training.users["count"][candidates.users] * _RATING_COST + _USER_COST
        self._n = min(n, training.item_count)
        shape = len(candidates.users), len(scores) * len(ks), tile_count(self._n) * v.LANES
        # A key is the score above the sum of weights, and the best comes first.
        self._keys, self._ties = aligned_zeros(shape, np.uint64), aligned_zeros(shape, np.uint32)
        self._keys.fill(_EMPTY)
        self._by_ties, tie_place = tie_order(training.item_count, scoring.ordering.tie_seed)
        kinds = np.array([get_args(Score).index(score) for score in scores])
        has_bases = "prediction" in scores and scoring.rule != "weighted_mean"
        self._given = (
            (candidates.users, *training.index[:3], *candidates.mask, candidates.restricted),
            (*rule, has_bases, kinds, np.minimum(ks, training.item_count), scoring.is_global),
            (self._keys.reshape(-1), self._ties.reshape(-1), tie_place, self._n),
        )

    def consume(self, tiles: Tiles, threads: Threads) -> None:
        def rank(part: slice) -> None:
            best = aligned_zeros((MOST_SORTED, v.LANES), tiles.priority.dtype.type)
            lanes = np.empty(v.LANES), np.empty((2, v.LANES), np.float32)
            _rank(
                part.start,
                part.stop,
                tiles,
                *self._given,
                (*lanes, best, np.empty(tiles.weight.shape[1], np.uint32)),
            )

        threads.spread(rank, self._costs * len(tiles.targets))

    def items(self) -> np.ndarray:
        """By user, variant and place, with -1 after the end of a short list."""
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
    first_row: int, last_row: int, tiles: Tiles, profiles: tuple, method: tuple, lists: tuple, room: tuple
) -> None:
    """A user's k nearest are the rated items whose priority reaches a cutoff."""
    targets, lengths, priority, weight, own_lane = tiles
    users, user_start, item, value, mask_start, mask_item, restricted = profiles
    user_base, item_base, damping, has_bases, kinds, ks, is_global = method
    (keys, ties, tie_place, n), (target_base, scratch, best, places) = lists, room
    list_rows = (n + v.LANES - 1) // v.LANES
    for tile in range(len(targets)):
        offset, top_bit = tile * len(item_base), np.int64(1)
        for lane in range(v.LANES):
            target_base[lane] = item_base[targets[tile, lane]]
            while top_bit * 2 <= lengths[tile, lane]:
                top_bit *= 2
        for row in range(first_row, last_row):
            u, masked = users[row], _NONE
            for place in range(np.uint64(mask_start[u]), np.uint64(mask_start[u + 1])):
                masked |= own_lane[tile, mask_item[place]]
            first, rated = np.uint64(user_start[u]), item[user_start[u] : user_start[u + 1]]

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
                    start = ((row * len(kinds) + kind) * len(ks) + column) * list_rows
                    last = np.uint64(start * v.LANES + n - 1)
                    worst = -np.inf if keys[last] == _EMPTY else value_of(keys[last])
                    entrants = v.bits_of(v.at_least(v.narrow(score), worst)) & (
                        masked if restricted else ~masked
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
