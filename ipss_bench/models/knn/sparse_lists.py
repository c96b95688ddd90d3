"""Item-based lists on sparse similarities, from an inverted index of the neighbour lists.

A target is an item that is being scored. The index says on which targets' lists each item stands,
so each of a user's rated items adds to just those targets. An item's rank on a list counts from 0
for the strongest neighbour.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.jit.kernels import ONE, helper, kernel, prefetch
from ipss_bench.models.keys import item_of, value_of, values_of
from ipss_bench.models.knn.exact_sums import least_exact
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.rules import Rule
from ipss_bench.models.knn.tally import Tally, add_neighbour, offer_reached
from ipss_bench.models.knn.top_lists import Best, Profiles, Sum, TopLists
from ipss_bench.models.run_settings import UNLIMITED
from ipss_bench.util.threads import Threads

# This kernel spends about as long on a neighbour as the dense one does on this many items.
ITEMS_PER_NEIGHBOUR = 32
_ENTRY = np.dtype([("target", "u4"), ("similarity", "f4")])
_ENTRIES_PER_CACHE_LINE = 8
_LINES_PREFETCHED = 8
_ENTRY_COST = 3
_RATING_COST = 10


def is_sparse(list_lengths: np.ndarray, rating_counts: np.ndarray, is_global: bool) -> bool:
    """Return whether the average rating's item has so few neighbours that this kernel is faster."""
    sparse_cost = ITEMS_PER_NEIGHBOUR * float(list_lengths @ rating_counts)
    if is_global:
        sparse_cost /= 2  # it need not first find each user's k nearest
    dense_cost = len(list_lengths) * rating_counts.sum()
    return bool(sparse_cost < dense_cost)


class _InvertedIndex(NamedTuple):
    """For each item, an entry for each target on whose list it stands.

    An item's entries come in bands, one for each of several rising values of k. A band has the
    entries whose ranks are within its k and beyond the k before.
    """

    start: np.ndarray  # band b of item i begins at entries[start[i * bands + b]]
    entries: np.ndarray
    ranks: np.ndarray  # each entry's rank, or empty if the ranks are not needed
    bands: int


class InvertedLists:
    """Some targets' neighbour lists, which are inverted when they are first used."""

    def __init__(self, neighbours: Neighbours, item_count: int) -> None:
        self._neighbours = neighbours
        self._item_count = item_count
        self._longest = neighbours.lengths.max(initial=0)
        self._scratch = threading.local()
        self._indexes: dict[tuple, _InvertedIndex] = {}

    def rank(self, top: TopLists, threads: Threads) -> None:
        """Offer the targets to every list of `top`."""
        is_global = top.ranker.scoring.is_global
        for by_k in top.ranker.sums:
            if is_global and len(by_k) > 1 and self._sums_are_exact(by_k[0], top):
                # The order of adding cannot matter, so each k's sum goes on from the one before.
                ks = tuple(wanted.k for wanted in by_k)
                self._rank(top, by_k[0], ks, threads, needs_ranks=False)
                continue
            for wanted in by_k:
                if is_global or wanted.k >= self._longest:
                    self._rank(top, wanted, (wanted.k,), threads, needs_ranks=False)
                else:  # a user's k nearest may stand anywhere on a list
                    self._rank(top, wanted, (UNLIMITED,), threads, needs_ranks=True)

    def _rank(
        self,
        top: TopLists,
        wanted: Sum,
        depths: tuple[int, ...],
        threads: Threads,
        needs_ranks: bool,
    ) -> None:
        """Offer the targets to the lists of one sum, from an index with a band for each depth."""
        if (depths, needs_ranks) not in self._indexes:
            self._indexes[depths, needs_ranks] = self._inverted(depths, needs_ranks)
        index = self._indexes[depths, needs_ranks]
        scratch = self._scratch

        def rank(rows: slice) -> None:
            if not hasattr(scratch, "tally"):  # in this thread
                scratch.tally = Tally.blank(self._item_count)
                scratch.found_ranks = np.empty(self._neighbours.lengths.sum(), np.uint32)
            _rank(
                first_row=rows.start,
                last_row=rows.stop,
                index=index,
                ranks=index.ranks if needs_ranks else None,
                profiles=top.profiles,
                wanted=wanted,
                rule=top.ranker.rule,
                best=top.best,
                tally=scratch.tally,
                found_ranks=scratch.found_ranks,
            )

        cost_per_rating = _ENTRY_COST * len(index.entries) / self._item_count + _RATING_COST
        threads.spread(rank, top.rating_counts * cost_per_rating)

    def _sums_are_exact(self, wanted: Sum, top: TopLists) -> bool:
        """Return whether float64 holds every sum of these amounts times one list's similarities."""
        if top.ordering.keep_negatives:
            return False
        lists = self._neighbours.part(self._neighbours.lengths > 0)
        strongest = values_of(lists.keys[lists.start]).astype(float)
        weakest = values_of(lists.keys[lists.start + lists.lengths - 1])
        terms = int(top.rating_counts.max(initial=1))
        return bool((weakest >= least_exact.py_func(strongest, terms, wanted.greatest_steps)).all())

    def _inverted(self, depths: tuple[int, ...], needs_ranks: bool) -> _InvertedIndex:
        """Return the index of the lists as far as the last depth, with a band for each depth."""
        lists = self._neighbours.cut(depths[-1])
        entry_count = lists.lengths.sum()
        index = _InvertedIndex(
            start=np.zeros(self._item_count * len(depths) + 2, np.uint64),
            entries=np.empty(entry_count, _ENTRY),
            ranks=np.empty(entry_count if needs_ranks else 0, np.uint32),
            bands=len(depths),
        )
        band_by_rank = np.searchsorted(depths, np.arange(self._longest), "right")
        _invert(lists, band_by_rank.astype(np.uint64), index)
        return index


@kernel
def _invert(lists: Neighbours, band_by_rank: np.ndarray, index: _InvertedIndex) -> None:
    """Fill a blank index by a counting sort of the lists' entries by item and band.

    The counts are written two places late. Summing them and then placing the entries each move
    them back by one, which leaves every band's start in its own place.
    """
    start, entries, ranks, _ = index
    bands = np.uint64(index.bands)
    for row in range(len(lists.items)):
        for rank in range(np.uint64(lists.lengths[row])):
            key = lists.keys[np.uint64(lists.start[row]) + rank]
            start[item_of(key) * bands + band_by_rank[rank] + np.uint64(2)] += ONE
    for slot in range(2, len(start)):
        start[slot] += start[slot - 1]
    for row in range(len(lists.items)):
        for rank in range(np.uint64(lists.lengths[row])):
            key = lists.keys[np.uint64(lists.start[row]) + rank]
            cursor = item_of(key) * bands + band_by_rank[rank] + ONE
            at = start[cursor]
            start[cursor] = at + ONE
            entries[at]["target"] = lists.items[row]
            entries[at]["similarity"] = value_of(key)
            if len(ranks):
                ranks[at] = rank


@kernel
def _rank(
    first_row: int,
    last_row: int,
    index: _InvertedIndex,
    ranks: np.ndarray | None,
    profiles: Profiles,
    wanted: Sum,
    rule: Rule,
    best: Best,
    tally: Tally,
    found_ranks: np.ndarray,
) -> None:
    """Score the targets that each of these users' items reach, and offer them to their lists.

    With `ranks`, a target takes only the user's k nearest items. Without, it takes every entry, and
    numba compiles the checks away, but only where `ranks is not None` is a condition on its own.
    Sums run in the same order as the dense kernel's, so the two agree to the last digit.
    """
    start, entries, _, bands = index
    cutoffs = tally.counts
    for row in range(first_row, last_row):
        user = profiles.users[row]
        first = np.uint64(profiles.start[user])
        last = np.uint64(profiles.start[user + ONE])
        has_cutoffs = False
        if ranks is not None:
            has_cutoffs = bool(np.int64(last - first) > wanted.k)
            if has_cutoffs:
                _find_cutoffs(profiles.item[first:last], index, wanted.k, tally, found_ranks)
        count = np.uint64(0)
        for band in range(bands):
            for place in range(first, last):
                slot = np.uint64(profiles.item[place] * bands + band)
                amount = wanted.amounts[place]
                _prefetch_entries(index, profiles.item, place, band)
                for at in range(start[slot], start[slot + ONE]):
                    target = entries[at]["target"]
                    if ranks is not None:  # noqa: SIM102
                        if has_cutoffs and ranks[at] > cutoffs[target]:
                            continue
                    similarity = np.float64(entries[at]["similarity"])
                    count = add_neighbour(tally, count, target, similarity, amount)
            is_last_band = band == bands - 1
            offer_reached(best, row, profiles, wanted, rule, tally, count, band, is_last_band)
        if has_cutoffs:
            for used in range(count):
                cutoffs[tally.reached[used]] = 0


@helper
def _prefetch_entries(index: _InvertedIndex, items: np.ndarray, place: Any, band: int) -> None:
    """Start loading the start of the band of the item four places on, and the entries of two on."""
    final = np.uint64(len(items) - 1)
    far_item = items[min(place + np.uint64(4), final)]
    near_item = items[min(place + np.uint64(2), final)]
    prefetch(index.start, far_item * index.bands + band)
    coming = np.int64(index.start[near_item * index.bands + band])
    for line in range(_LINES_PREFETCHED):
        prefetch(index.entries, coming + _ENTRIES_PER_CACHE_LINE * line)


@helper
def _find_cutoffs(
    rated: np.ndarray, index: _InvertedIndex, k: int, tally: Tally, found_ranks: np.ndarray
) -> None:
    """Set `tally.counts`, for each target reached, to the rank of its kth nearest rated item.

    The rated items' ranks are first grouped by target in `found_ranks`, by a counting sort.
    """
    start, entries, ranks, _ = index
    reached = tally.reached
    # This holds first a target's number of ranks, then where its next one goes, then its cutoff.
    by_target = tally.counts
    count = np.uint64(0)
    for item in rated:
        for at in range(start[item], start[item + ONE]):
            target = entries[at]["target"]
            reached[count] = target
            count += np.uint64(by_target[target] == 0)
            by_target[target] += 1

    first = np.uint64(0)
    for slot in range(count):
        size = by_target[reached[slot]]
        by_target[reached[slot]] = first
        first += size
    for item in rated:
        for at in range(start[item], start[item + ONE]):
            target = entries[at]["target"]
            found_ranks[by_target[target]] = ranks[at]
            by_target[target] += 1

    top_bit = np.int64(1)
    while top_bit < len(by_target) >> 1:
        top_bit <<= 1
    top_bit <<= 1
    first = np.uint64(0)
    for slot in range(count):
        last = np.uint64(by_target[reached[slot]])
        if np.int64(last - first) > k:
            by_target[reached[slot]] = _kth_lowest(found_ranks, first, last, k, top_bit)
        else:
            by_target[reached[slot]] = UNLIMITED
        first = last


@helper
def _kth_lowest(ranks: np.ndarray, first: Any, last: Any, k: int, top_bit: Any) -> Any:
    """Return the kth lowest of `ranks[first:last]`, by a binary search from `top_bit` down."""
    cutoff = np.int64(0)
    bit = top_bit
    while bit:
        trial = cutoff + bit
        below: Any = np.uint32(0)  # in 32 bits, a vector counts twice as many at once
        for at in range(first, last):
            below = np.uint32(below + (ranks[at] < np.uint32(trial)))
        if below < k:
            cutoff = trial
        bit >>= 1
    return cutoff
