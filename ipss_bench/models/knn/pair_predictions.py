"""kNN's predictions for given pairs of a user and an item, at every k from one running sum.

The pair's item is the target. An item's rank is its place on the target's list of neighbours, from
0 for the strongest. A user's items must be summed in order of rank. Their ranks are marked in a
bitmap, and reading that back gives them in order with no sort.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import unsigned
from ipss_bench.jit.kernels import ONE, helper, kernel, lowest_bit, prefetch
from ipss_bench.models.keys import item_of, value_of
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.rules import Rule, predicted
from ipss_bench.models.knn.settings import Scoring
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.run_settings import K, k_size
from ipss_bench.util.threads import Threads

_WORD_BITS = np.uint64(64)  # in a word of the bitmap
_UNRANKED = np.uint32(0xFFFFFFFF)
_PAIR_COST = 100
_ITEMS_PER_CACHE_LINE = 16
_MOST_ITEMS_PREFETCHED = 512


class _Departures(NamedTuple):
    """The training ratings as departures. User u's are `start[u]:start[u + 1]` of the other two."""

    start: np.ndarray
    item: np.ndarray
    value: np.ndarray


class _PairsByTarget(NamedTuple):
    """The pairs to predict. Those of target i are numbered `order[start[i]:start[i + 1]]`."""

    users: np.ndarray  # by pair
    start: np.ndarray
    order: np.ndarray


class _PairScratch(NamedTuple):
    """One thread's working arrays."""

    rank_by_item: np.ndarray  # for the current target, and _UNRANKED between targets
    bitmap: np.ndarray  # a bit for each rank, and all zeros between pairs
    place_by_rank: np.ndarray  # where the user's rating of that neighbour stands
    ranks: np.ndarray  # of the user's items
    near_slots: np.ndarray  # the slots of `ranks` that may be among the nearest
    running_totals: np.ndarray  # Σ sim × departure, up to each neighbour
    running_weights: np.ndarray  # Σ |sim|, likewise

    @classmethod
    def blank(cls, item_count: int) -> "_PairScratch":
        """Return arrays for a catalogue of this size."""
        return cls(
            rank_by_item=np.full(item_count, _UNRANKED),
            bitmap=np.zeros(item_count // int(_WORD_BITS) + 1, np.uint64),
            place_by_rank=np.empty(item_count + 1, np.uint32),
            ranks=np.empty(item_count + 1, np.uint32),
            near_slots=np.empty(item_count + 1, np.uint32),
            running_totals=np.empty(item_count),
            running_weights=np.empty(item_count),
        )


class Predictions:
    """A buffer of predictions, which `consume` fills as the targets' neighbours arrive.

    `raw[pair, column]` is the prediction at `ks[column]`, or NaN where the pair has no neighbour.
    For a user-based kNN, the pairs, the rule and the departures are those of transposed ratings.
    """

    def __init__(
        self, pairs: Pairs, scoring: Scoring, rule: Rule, departures: np.ndarray, ks: Sequence[K]
    ) -> None:
        self.ordering = scoring.ordering
        self.depth = scoring.depth(ks)
        self.raw = np.full((len(pairs.users), len(ks)), np.nan, np.float32)
        pair_start, pair_order = pairs.by_item
        self.costs = pairs.ratings_by_item + _PAIR_COST * np.diff(pair_start)  # by target
        index = pairs.training.index
        self._departures = _Departures(start=index.user_start, item=index.item, value=departures)
        self._pairs = _PairsByTarget(unsigned(pairs.users), pair_start, pair_order)
        self._rule = rule
        self._ks = np.array([k_size(k) for k in ks], np.int64)
        self._is_global = scoring.is_global

    def consume(self, neighbours: Neighbours, threads: Threads) -> None:
        """Predict the pairs of every target that has a list in `neighbours`."""

        def predict(rows: slice) -> None:
            _predict(
                neighbours=neighbours.part(rows),
                departures=self._departures,
                pairs=self._pairs,
                rule=self._rule,
                ks=self._ks,
                is_global=self._is_global,
                raw=self.raw,
                scratch=_PairScratch.blank(len(self.costs)),
            )

        threads.spread(predict, self.costs[neighbours.items])


@kernel
def _predict(
    neighbours: Neighbours,
    departures: _Departures,
    pairs: _PairsByTarget,
    rule: Rule,
    ks: np.ndarray,
    is_global: bool,
    raw: np.ndarray,
    scratch: _PairScratch,
) -> None:
    """Write into `raw` the predictions of these targets' pairs. `ks` rises."""
    largest_k = ks[-1]
    for row in range(len(neighbours.items)):
        target = neighbours.items[row]
        if pairs.start[target] == pairs.start[target + 1]:
            continue
        whole_length = neighbours.lengths[row]
        length = np.uint64(min(whole_length, largest_k) if is_global else whole_length)
        keys = neighbours.keys[neighbours.start[row] :]
        for rank in range(length):
            scratch.rank_by_item[item_of(keys[rank])] = rank

        for at in range(pairs.start[target], pairs.start[target + 1]):
            pair = pairs.order[at]
            user = pairs.users[pair]
            prefetch(raw, pair * len(ks))
            _prefetch_coming_users(departures, pairs, at)
            limit = _mark_ranks(departures, user, length, largest_k, scratch)
            found = min(_read_ranks(limit, scratch), np.uint64(largest_k))
            _accumulate(keys, departures.value, found, scratch)

            used = np.uint64(0)
            for column in range(len(ks)):
                if is_global:  # the user's items among the target's own k strongest
                    while used < found and scratch.ranks[used] < ks[column]:
                        used += ONE
                else:
                    used = min(found, np.uint64(ks[column]))
                if used:
                    total = scratch.running_totals[used - ONE]
                    weight = scratch.running_weights[used - ONE]
                    raw[pair, column] = predicted(rule, user, target, total, weight)

        for rank in range(length):
            scratch.rank_by_item[item_of(keys[rank])] = _UNRANKED


@helper
def _prefetch_coming_users(departures: _Departures, pairs: _PairsByTarget, at: Any) -> None:
    """Start loading what the next pairs need, since each user's ratings lie far from the last's."""
    final = len(pairs.users) - 1
    prefetch(pairs.users, pairs.order[min(at + 3, final)])
    user = pairs.users[pairs.order[min(at + 1, final)]]
    first = departures.start[user]
    last = min(departures.start[user + 1], first + _MOST_ITEMS_PREFETCHED)
    for place in range(first, last, _ITEMS_PER_CACHE_LINE):
        prefetch(departures.item, place)


@helper
def _mark_ranks(
    departures: _Departures, user: Any, length: Any, k: int, scratch: _PairScratch
) -> Any:
    """Mark the ranks of the user's items that lie below a limit, and return the limit.

    The limit leaves out most of the items that are not among the user's k nearest.
    """
    ranks = scratch.ranks
    near_slots = scratch.near_slots
    first = np.uint64(departures.start[user])
    count = np.uint64(departures.start[user + 1] - departures.start[user])
    for slot in range(count):
        ranks[slot] = scratch.rank_by_item[departures.item[first + slot]]
    limit = _lowered_limit(ranks, count, np.uint32(length), k)
    near_count = np.uint64(0)
    for slot in range(count):
        near_slots[near_count] = slot
        near_count += np.uint64(ranks[slot] < limit)
    for near in range(near_count):
        rank = np.uint64(ranks[near_slots[near]])
        place = first + near_slots[near]
        scratch.bitmap[rank // _WORD_BITS] |= ONE << (rank % _WORD_BITS)
        scratch.place_by_rank[rank] = place
        prefetch(departures.value, np.int64(place))
    return limit


@helper
def _lowered_limit(ranks: np.ndarray, count: Any, limit: Any, k: int) -> Any:
    """Return the limit, halved for as long as well over k of the first `count` ranks lie below."""
    below = np.uint32(count)  # in 32 bits, a vector counts twice as many at once
    while below >= k + k // 2:
        half = np.uint32(limit >> 1)
        below = np.uint32(0)
        for slot in range(count):
            below = np.uint32(below + (ranks[slot] < half))
        if below >= k:
            limit = half
    return limit


@helper
def _read_ranks(limit: Any, scratch: _PairScratch) -> Any:
    """Move the marked ranks from the bitmap into `scratch.ranks` in order, and count them."""
    found = np.uint64(0)
    for word in range((np.uint64(limit) + _WORD_BITS - ONE) // _WORD_BITS):
        bits = scratch.bitmap[word]
        scratch.bitmap[word] = 0
        while bits:
            scratch.ranks[found] = word * _WORD_BITS + lowest_bit(bits)
            found += ONE
            bits &= bits - ONE  # clears the lowest bit
    return found


@helper
def _accumulate(
    keys: np.ndarray, departures: np.ndarray, count: Any, scratch: _PairScratch
) -> None:
    """Fill the running sums for the neighbours at the first `count` of `scratch.ranks`."""
    total = 0.0
    weight = 0.0
    for slot in range(count):
        rank = scratch.ranks[slot]
        similarity = value_of(keys[rank])
        total += similarity * departures[scratch.place_by_rank[rank]]
        weight += abs(similarity)
        scratch.running_totals[slot] = total
        scratch.running_weights[slot] = weight
