"""Top-N lists over every candidate, 64 candidates at a time."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from ipss_bench.compiled import helper, kernel, lowest_bit
from ipss_bench.data.ratings import Ratings
from ipss_bench.knn import vectors as v
from ipss_bench.knn.neighbours import Neighbours, falling, tie_order, value_of, values_of
from ipss_bench.knn.rules import Rule
from ipss_bench.knn.settings import Score
from ipss_bench.knn.tiles import Tiles
from ipss_bench.similarity.training import Training, spans, starts, unsigned
from ipss_bench.threads import Threads

_NONE, _ONE, _HALF, _EMPTY = np.uint64(0), np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFFFFFFFFFF)
_PREDICTION, _WEIGHTED_SUM, _SIMILARITY_SUM = range(len(get_args(Score)))
_LEAST_WEIGHT = float(np.finfo(np.float64).tiny)
_RATING_COST, _USER_COST = 10, 200


class Audience:
    """The users to be given lists, sorted. Candidates are all unrated items, or their items in `only`."""

    def __init__(self, training: Training, users: np.ndarray, only: Ratings | None = None) -> None:
        self.training, self.users, self.restricted = training, unsigned(users), only is not None
        self.costs = training.users["count"][users] * _RATING_COST + _USER_COST
        self.gate = (
            training.index[:2]
            if only is None
            else (starts(only.user, training.user_count), unsigned(only.item))
        )

    def seats_reached(self, neighbours: Neighbours | None) -> np.ndarray:
        """The positions of the users who may have rated one of these neighbours: on sparse data, very few."""
        training = self.training
        if neighbours is None or neighbours.lengths.sum() > len(self.users):
            return np.arange(len(self.users))
        items = np.unique(neighbours.strongest(None)[1])
        first, counts = training.index.item_start[items], training.items["count"][items]
        if counts.sum() > len(self.users):
            return np.arange(len(self.users))
        raters = training.index.rater[spans(first, counts)]
        seats = np.searchsorted(self.users, raters).clip(max=len(self.users) - 1)
        return np.unique(seats[self.users[seats] == raters])


class TopLists:
    """The best `n` items for each user, score and k."""

    def __init__(
        self,
        audience: Audience,
        rule: Rule,
        scores: Sequence[Score],
        ks: Sequence[int],
        n: int,
        is_global: bool,
        tie_seed: int | None,
    ) -> None:
        training, self._audience = audience.training, audience
        shape = len(audience.users), len(scores), len(ks), min(n, training.item_count)
        self._keys = np.full(shape, _EMPTY)  # the score above the sum of weights, best first
        self._tie_places = np.zeros(shape, np.uint32)
        self._by_ties, tie_place = tie_order(training.item_count, tie_seed)
        kinds = np.array([get_args(Score).index(score) for score in scores])
        has_bases = "prediction" in scores and bool(rule.user_base.any() or rule.item_base.any())
        sizes = np.minimum(ks, training.item_count)
        self._given: tuple[Any, ...] = (
            audience.users,
            *training.index[:3],
            *audience.gate,
            audience.restricted,
            *rule,
            has_bases,
        )
        self._given += (
            kinds,
            sizes,
            is_global,
            tie_place,
            self._keys.reshape(-1),
            self._tie_places.reshape(-1),
            shape[-1],
        )

    def consume(self, tiles: Tiles, neighbours: Neighbours | None, threads: Threads) -> None:
        seats = self._audience.seats_reached(neighbours)
        costs = self._audience.costs[seats] * len(tiles.targets)

        def rank(part: slice) -> None:
            _rank(seats[part], *tiles, *self._given, np.empty(v.LANES), np.empty((2, v.LANES), np.float32))

        threads.spread(rank, costs)

    def items(self) -> np.ndarray:
        """By user, score, k and place, with -1 after the end of a short list."""
        return np.where(self._keys == _EMPTY, np.int32(-1), self._by_ties.view(np.int32)[self._tie_places])

    def scores(self) -> np.ndarray:
        return values_of(self._keys)


@helper
def _cutoff(
    priority: np.ndarray, offset: int, item: np.ndarray, first: Any, last: Any, k: int, top_bit: int
) -> Any:
    """In each lane, the priority of the user's kth neighbour, or 0 with fewer, found bit by bit."""
    cutoff, bit = v.zeros(priority), top_bit
    while bit:
        trial, count, odd_count = v.add(cutoff, bit), v.zeros(priority), v.zeros(priority)
        place = first
        while place + _ONE < last:  # two counts, so that no addition waits for the one before
            count = v.where(v.at_least(v.load(priority, offset + item[place]), trial), v.add(count, 1), count)
            odd = v.at_least(v.load(priority, offset + item[place + _ONE]), trial)
            odd_count = v.where(odd, v.add(odd_count, 1), odd_count)
            place += _ONE + _ONE
        if place < last:
            count = v.where(v.at_least(v.load(priority, offset + item[place]), trial), v.add(count, 1), count)
        cutoff = v.where(v.at_least(v.add(count, odd_count), k), trial, cutoff)
        bit >>= 1
    return cutoff


@helper
def _insert(keys: np.ndarray, places: np.ndarray, first: Any, at: Any, key: Any, place: Any) -> None:
    """Inserts into the sorted list from `first` to `at`, whose last entry drops out."""
    if key < keys[at] or (key == keys[at] and place < places[at]):
        while at > first and (
            key < keys[at - _ONE] or (key == keys[at - _ONE] and place < places[at - _ONE])
        ):
            keys[at], places[at] = keys[at - _ONE], places[at - _ONE]
            at -= _ONE
        keys[at], places[at] = key, place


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
    places: np.ndarray,
    n: int,
    target_base: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for tile in range(len(targets)):
        offset, top_bit = tile * len(item_base), 1
        for lane in range(v.LANES):
            target_base[lane] = item_base[targets[tile, lane]]
            while top_bit * 2 <= lengths[tile, lane]:
                top_bit *= 2
        for seat in seats:
            u, gated = users[seat], _NONE
            for place in range(np.uint64(gate_start[u]), np.uint64(gate_start[u + 1])):
                gated |= own_lane[tile, gate_item[place]]
            first, last = np.uint64(user_start[u]), np.uint64(user_start[u + 1])

            for column in range(len(ks)):
                cutoff = v.zeros(priority)
                if is_global:
                    length = v.load(lengths, tile)
                    cutoff = v.where(v.at_least(length, ks[column]), v.add(length, 1 - ks[column]), 0)
                elif np.int64(last - first) > ks[column]:
                    cutoff = _cutoff(priority, offset, item, first, last, ks[column], top_bit)

                total, weights = v.zeros(value), v.zeros(value)
                summed_departures = False
                for kind in range(len(kinds)):
                    # Under the paper's rule a departure is the rating, and one pass serves every score.
                    departures = has_bases and kinds[kind] == _PREDICTION
                    if kind == 0 or departures != summed_departures:
                        total, weights, summed_departures = v.zeros(value), v.zeros(value), departures
                        for place in range(first, last):
                            j, amount = item[place], value[place]
                            if departures:
                                amount = amount - user_base[u] - item_base[j]
                            is_near = v.at_least(v.load(priority, offset + j), cutoff)
                            similarity = v.widen(v.where(is_near, v.load(weight, offset + j), 0))
                            total = v.add(total, v.multiply(similarity, amount))
                            weights = v.add(weights, v.magnitude(similarity))

                    score = weights if kinds[kind] == _SIMILARITY_SUM else total
                    if kinds[kind] == _PREDICTION:
                        base = v.add(v.load(target_base, 0), user_base[u])
                        score = v.add(base, v.divide(total, v.add(weights, damping)))
                    start = np.uint64(((seat * len(kinds) + kind) * len(ks) + column) * n)
                    end = start + np.uint64(n - 1)
                    worst = -np.inf if keys[end] == _EMPTY else value_of(keys[end])
                    entrants = v.bits_of(v.at_least(v.narrow(score), worst)) & (
                        gated if restricted else ~gated
                    )
                    entrants &= v.bits_of(v.at_least(weights, _LEAST_WEIGHT))
                    v.store(scratch, 0, v.narrow(score))
                    v.store(scratch, 1, v.narrow(weights))
                    while entrants:
                        lane = lowest_bit(entrants)
                        entrants &= entrants - _ONE
                        key = falling(scratch[0, lane]) << _HALF | falling(scratch[1, lane])
                        _insert(keys, places, start, end, key, tie_place[targets[tile, lane]])
