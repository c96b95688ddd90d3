"""Top-N lists under construction, and the way that every kNN kernel adds a candidate to one.

A readout is one pair of a score and a k. Each user has a list for each readout, and one pass over
the similarities fills them all. A candidate's weight is Σ |sim| over the neighbours that score it.
Lists are ordered by score, then by weight, and then by the order that breaks ties.

A candidate is only appended to its list. The list is sorted and cut to length when its spare room
runs out, and when it is read. That costs much less than keeping it in order.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import ONE, helper, kernel, prefetch_all
from ipss_bench.jit.simd import STRIP_LANES
from ipss_bench.models.histories import Candidates
from ipss_bench.models.keys import ITEM_BITS, PADDING, falling, value_of, values_of
from ipss_bench.models.knn.exact_sums import greatest_in_steps
from ipss_bench.models.knn.rules import Rule
from ipss_bench.models.knn.settings import Scoring
from ipss_bench.models.ranking import TopN
from ipss_bench.models.run_settings import K, Score, k_size
from ipss_bench.similarity.ties import tie_order

NO_READOUT = -1
LEAST_WEIGHT = float(np.finfo(np.float32).smallest_subnormal)
_OLD_ENTRY = np.uint32(0xFFFFFFFF)
_SOON = 4  # a list with no more free places than this is about to be sorted
_ROWS_PER_RUN = 2048  # for `rows_by_activity`
_HEAVY_COUNT = 40  # of a user's ratings
_LEAST_ROOM = 12  # for candidates that wait to be sorted into a list


class Profiles(NamedTuple):
    """The users to be given lists, with everyone's rated items and masks, as flat arrays."""

    users: np.ndarray
    # For a user-based model these two hold the fitted users, even when `users` are new ones.
    start: np.ndarray  # user u's rated items are item[start[u]:start[u + 1]]
    item: np.ndarray
    mask_start: np.ndarray  # and likewise for the mask
    mask_item: np.ndarray
    restricted: bool  # whether a mask holds the only items allowed, or those to leave out
    allowed: np.ndarray  # by item, whether any list may hold it; empty if all may

    @classmethod
    def of(cls, candidates: Candidates) -> "Profiles":
        """Return the candidates in the form that kernels take."""
        index = candidates.histories.rows.index
        return cls(
            users=candidates.users,
            start=index.user_start,
            item=index.item,
            mask_start=candidates.mask.start,
            mask_item=candidates.mask.item,
            restricted=candidates.restricted,
            allowed=np.zeros(0, bool) if candidates.allowed is None else candidates.allowed,
        )


class Sum(NamedTuple):
    """The sum of similarity × amount over k neighbours, and the readouts that rank by it."""

    k: int
    amounts: np.ndarray  # one for each rating
    greatest_steps: float  # of the amounts, for `exact_sums`
    factors: np.ndarray  # by item, what `trend` multiplies the plain score by; empty if it is off
    plain: int  # the readout whose score is the sum itself, or NO_READOUT
    prediction: int  # the readout whose score is the prediction made from it, or NO_READOUT


class Ranker:
    """The sums that lists are scored by. Readouts are numbered by score, and within that by k."""

    def __init__(
        self,
        train: Training,
        scoring: Scoring,
        rule: Rule,
        rows: Training,
        scores: Sequence[Score],
        ks: Sequence[K],
    ) -> None:
        """Plan the sums. `rows` holds the ratings that are summed."""
        self.train = train
        self.scoring = scoring
        self.rule = rule
        self.rows = rows
        self.depth = scoring.depth(ks)
        self.readout_count = len(scores) * len(ks)
        self.by_ties, self.tie_place = tie_order(train, scoring.ordering.ties)

        time_weights = scoring.time_weights
        self.factors = time_weights.of_items(train) if time_weights.trend else np.zeros(0)
        # Each rating's weight, or None. An item-based model has them in its plain sums' amounts.
        self.recency = self._recency_of(rows)

        def readout(score: Score | None, place: int) -> int:
            return NO_READOUT if score is None else scores.index(score) * len(ks) + place

        self.sums: list[list[Sum]] = []  # by amounts, and then by k
        for amounts, plain, prediction in self._amounts_needed(scores, rows):
            greatest_steps = greatest_in_steps(amounts)
            by_k = [
                Sum(
                    k=k_size(k),
                    amounts=amounts,
                    greatest_steps=greatest_steps,
                    factors=self.factors,
                    plain=readout(plain, place),
                    prediction=readout(prediction, place),
                )
                for place, k in enumerate(ks)
            ]
            self.sums.append(by_k)

    def for_new_users(self, rule: Rule, rows: Training) -> "Ranker":
        """Return a user-based model's sums, for the lists of new users with these ratings."""
        other = copy(self)
        other.rule = rule
        other.recency = self._recency_of(rows)
        other.rows = rows
        return other

    def _recency_of(self, rows: Training) -> np.ndarray | None:
        time_weights = self.scoring.time_weights
        return time_weights.of_ratings(rows.places) if time_weights.recency else None

    def _amounts_needed(
        self, scores: Sequence[Score], rows: Training
    ) -> list[tuple[np.ndarray, Score | None, Score | None]]:
        """Return each set of amounts, the score that is its sum, and the one made from that."""
        start, item, value = rows.index[:3]
        needed: list[tuple[np.ndarray, Score | None, Score | None]] = []
        if "similarity_sum" in scores:
            needed.append((self._with_recency(np.ones(len(value))), "similarity_sum", None))
        departures = self.rule.departures(start, item, value) if "prediction" in scores else None
        if "weighted_sum" in scores and departures is value and not self.scoring.time_weights.is_on:
            # Under `weighted_mean` a departure is the rating, so one sum serves two scores.
            needed.append((value, "weighted_sum", "prediction"))
            return needed
        if "weighted_sum" in scores:
            needed.append((self._with_recency(value), "weighted_sum", None))
        if departures is not None:
            needed.append((departures, None, "prediction"))
        return needed

    def _with_recency(self, amounts: np.ndarray) -> np.ndarray:
        """Return the amounts times their weights, if they are the ratings of a list's own user."""
        if self.recency is None or self.scoring.user_based:
            return amounts
        return amounts * self.recency


class _SortScratch(NamedTuple):
    """One thread's working arrays, each with as many places as a list."""

    not_better: np.ndarray  # by entry: how many entries have the same key or a worse one
    placed: np.ndarray  # by rank: how many entries of that rank have been placed
    entries: np.ndarray  # by place: the appended entry that goes there, or _OLD_ENTRY
    keys: np.ndarray  # the list in its new order
    ties: np.ndarray


class Best(NamedTuple):
    """Each list's entries, among them the best `n` so far. PADDING ends a short list."""

    keys: np.ndarray  # [user, readout, place]: the score in the upper half, the weight in the lower
    ties: np.ndarray  # [user, readout, place]: the item, as its place in the order that breaks ties
    counts: np.ndarray  # [user, readout]: the number of entries
    sorted_counts: np.ndarray  # [user, readout]: how many of the first entries are in order
    last_keys: np.ndarray  # [user, readout]: the key in place n when the list was last sorted
    tie_place: np.ndarray  # by item
    n: int
    scratch: _SortScratch


class TopLists:
    """An empty list for each user and readout, which the kernels then fill."""

    def __init__(self, profiles: Profiles, ranker: Ranker, n: int) -> None:
        self.profiles = profiles
        self.ranker = ranker
        self.ordering = ranker.scoring.ordering
        self.depth = ranker.depth
        self.n = min(n, len(ranker.by_ties))
        room = max(_LEAST_ROOM, self.n // 4)
        strips_each = (self.n + room + STRIP_LANES - 1) // STRIP_LANES
        self._places = strips_each * STRIP_LANES
        lists = len(profiles.users), ranker.readout_count
        self._keys = np.full((*lists, self._places), PADDING)
        self._ties = np.zeros((*lists, self._places), np.uint32)
        self._counts = np.zeros(lists, np.uint32)
        self._sorted_counts = np.zeros(lists, np.uint32)
        self._last_keys = np.full(lists, PADDING)

    @property
    def best(self) -> Best:
        """Return the lists as kernels take them. Each thread must ask, to get its own scratch."""
        return Best(
            keys=self._keys,
            ties=self._ties,
            counts=self._counts,
            sorted_counts=self._sorted_counts,
            last_keys=self._last_keys,
            tie_place=self.ranker.tie_place,
            n=self.n,
            scratch=_SortScratch(
                not_better=np.empty(self._places, np.uint64),
                placed=np.empty(self._places, np.uint32),
                entries=np.empty(self._places, np.uint32),
                keys=np.empty(self._places, np.uint64),
                ties=np.empty(self._places, np.uint32),
            ),
        )

    @cached_property
    def rating_counts(self) -> np.ndarray:
        """Return the number of ratings of each user of an item-based model."""
        start = self.profiles.start
        return start[1:].take(self.profiles.users) - start.take(self.profiles.users)

    @cached_property
    def rows_by_activity(self) -> np.ndarray:
        """Return the rows in the order that suits the dense kernel, by their numbers of ratings.

        Heavy users come first, heaviest first, so each leaves time to load what the next needs.
        Among the others, equal numbers follow each other, which lets the processor predict its
        loops. They are sorted only within runs, so that their lists stay close together in memory.
        """
        counts = self.rating_counts.astype(np.int64)
        runs = 1 + np.arange(len(counts)) // _ROWS_PER_RUN
        runs[counts > _HEAVY_COUNT] = 0
        return np.lexsort((-counts, runs)).astype(np.uint32)

    def items(self) -> np.ndarray:
        """Return the items by user, readout and place, with -1 after the end of a short list."""
        if (self._sorted_counts < self._counts).any():
            _sort_all(self.best)
        items = self.ranker.by_ties.view(np.int32)[self._ties[..., : self.n]]
        items[self._keys[..., : self.n] == PADDING] = -1
        return items

    def top_n(self) -> TopN:
        """Return the items and their scores."""
        items = self.items()  # which sorts the keys
        return TopN(items, values_of(self._keys[..., : self.n]))


@helper
def _last_key(best: Best, row: Any, readout: Any) -> Any:
    return best.last_keys[np.uint64(row), np.uint64(readout)]


@helper
def worst_score(best: Best, row: Any, readout: Any) -> Any:
    """Return the score below which no candidate can enter the list."""
    key = _last_key(best, row, readout)
    return np.float32(-np.inf if key == PADDING else value_of(key))


@helper
def worst_weight(best: Best, row: Any, readout: Any) -> Any:
    """Return the weight that a candidate needs to enter a full list with its worst score."""
    return np.float32(value_of(_last_key(best, row, readout) << ITEM_BITS))


@helper
def may_enter(best: Best, row: Any, readout: Any, scores: Any, weights: Any) -> Any:
    """Return a bit for each lane, set if its candidate has weight and is no worse than the last."""
    key = _last_key(best, row, readout)
    is_full = key != PADDING
    last_score = value_of(key) if is_full else -np.inf
    next_higher_score = value_of(key - (ONE << ITEM_BITS)) if is_full else -np.inf
    scores_more = v.at_least(scores, next_higher_score)
    scores_as_much = v.at_least(scores, last_score)
    weighs_as_much = v.at_least(weights, worst_weight(best, row, readout))
    has_weight = v.at_least(weights, LEAST_WEIGHT)
    is_no_worse = (v.bits_of(scores_as_much) & v.bits_of(weighs_as_much)) | v.bits_of(scores_more)
    return is_no_worse & v.bits_of(has_weight)


@helper
def prefetch_if_nearly_full(best: Best, row: Any, readout: Any) -> None:
    """Start loading a list that will soon be sorted."""
    at = np.uint64(row), np.uint64(readout)
    if best.counts[at] + _SOON >= best.keys.shape[2]:
        prefetch_all(best.keys[at])
        prefetch_all(best.ties[at])


@helper
def offer(best: Best, row: Any, readout: Any, item: Any, score: Any, weight: Any) -> None:
    """Append the item to its list, unless `n` of the entries are known to be better."""
    key = (falling(score) << ITEM_BITS) | falling(weight)
    last_key = _last_key(best, row, readout)
    if key > last_key:
        return
    at = np.uint64(row), np.uint64(readout)
    tie = best.tie_place[item]
    if key == last_key and tie > best.ties[at][best.n - 1]:
        return
    count = best.counts[at]
    best.keys[at][count] = key
    best.ties[at][count] = tie
    best.counts[at] = count + ONE
    if count + 1 == best.keys.shape[2]:
        sort_list(best, row, readout)


@helper
def sort_list(best: Best, row: Any, readout: Any) -> None:
    """Put a list in order, best first, and cut it to `n` entries.

    The appended entries are given their places, and the older ones fill the gaps in their order.
    """
    at = np.uint64(row), np.uint64(readout)
    count = np.uint64(best.counts[at])
    first_appended = np.uint64(best.sorted_counts[at])
    if first_appended == count:
        return
    keys = best.keys[at]
    ties = best.ties[at]
    scratch = best.scratch
    _place_appended(keys, first_appended, count, scratch)

    next_old = np.uint32(0)
    for place in range(count):
        is_old = scratch.entries[place] == _OLD_ENTRY
        entry = next_old if is_old else scratch.entries[place]
        next_old = np.uint32(next_old + is_old)
        scratch.keys[place] = keys[entry]
        scratch.ties[place] = ties[entry]
    _order_ties(scratch.keys, scratch.ties, count)

    kept = min(count, np.uint64(best.n))
    for place in range(kept):
        keys[place] = scratch.keys[place]
    for place in range(kept):
        ties[place] = scratch.ties[place]
    best.counts[at] = kept
    best.sorted_counts[at] = kept
    best.last_keys[at] = keys[best.n - 1]


@helper
def _place_appended(keys: np.ndarray, first: Any, count: Any, scratch: _SortScratch) -> None:
    """Fill `scratch.entries` for the entries from `first` on, by counting the better keys.

    For lists of the usual lengths, comparing every pair with vector instructions is quicker than a
    sort, whose branches cannot be predicted.
    """
    last_strip = (np.int64(count) - 1) // STRIP_LANES
    for strip in range(np.int64(first) // STRIP_LANES, last_strip + 1):
        own = v.load_strip(keys, strip)
        not_better = v.zero_strip(scratch.not_better)
        for other in range(count):
            other_is_better = v.at_least(own, keys[other] + ONE)
            not_better = v.where(other_is_better, not_better, v.add(not_better, 1))
        v.store(scratch.not_better, strip, not_better)

    for place in range(count):
        scratch.placed[place] = 0
    for place in range(count):
        scratch.entries[place] = _OLD_ENTRY
    for entry in range(first, count):
        rank = count - scratch.not_better[entry]  # entries with equal keys share one
        scratch.entries[rank + scratch.placed[rank]] = entry
        scratch.placed[rank] += 1


@helper
def _order_ties(keys: np.ndarray, ties: np.ndarray, count: Any) -> None:
    """Sort the ties within each run of equal keys, by insertion."""
    has_ties = False
    for entry in range(count - ONE):  # a quick look first, with vector instructions
        has_ties |= keys[entry] == keys[entry + ONE]
    if not has_ties:
        return
    for entry in range(count):
        tie = ties[entry]
        place = np.uint64(entry)
        while place > 0 and keys[place - ONE] == keys[entry] and ties[place - ONE] > tie:
            ties[place] = ties[place - ONE]
            place -= ONE
        ties[place] = tie


@kernel
def _sort_all(best: Best) -> None:
    for row in range(best.keys.shape[0]):
        for readout in range(best.keys.shape[1]):
            sort_list(best, row, readout)
