"""Estimates a kNN's time and memory, to announce a long job and refuse an absurd one."""

from functools import cached_property
from math import inf
from weakref import WeakKeyDictionary

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.jit.simd import LANES
from ipss_bench.models.knn.engine import KEPT_ENTRIES, batch_entries
from ipss_bench.models.knn.sparse_lists import ITEMS_PER_NEIGHBOUR
from ipss_bench.models.run_settings import UNLIMITED
from ipss_bench.similarity.sources import BLOCK_ENTRIES, MIRROR_ENTRIES

# Seconds of one core.
_CORATING_SECONDS = 1e-9  # to add one co-rating to a pair's sums
_PAIR_SECONDS = 1e-8  # to finish, sort and rank one pair
_WINDOWED_SECONDS = 4e-8  # the same as a co-rating, in plain Python within a window
_CUT_NEIGHBOUR_SECONDS = 2e-9  # to add one of an item's k neighbours to a user's scores
_ANY_NEIGHBOUR_SECONDS = 6e-9  # the same, where the user's k nearest must be found first
_DENSE_ITEM_SECONDS = 3.5e-10  # or to pass over one item, in the dense kernel
_LONG_SECONDS = 60
# Bytes for one similarity, by where it is held.
_BYTES_IN_BLOCK = 26
_BYTES_IN_MIRROR = 4
_BYTES_IN_LISTS = 24
_BYTES_IN_MATRIX = 24  # a sparse one, with the copies that are made on the way to it
_WORKLOADS: WeakKeyDictionary[Ratings, dict[tuple, "Workload"]] = WeakKeyDictionary()


class Workload:
    """The size of one pass over a similarity.

    The "compared" are items, and each "rater" is a user who links some of them. In a user-based
    model it is the other way round.
    """

    def __init__(
        self, ratings: Ratings, user_based: bool, all_pairs: bool, window: int | None = None
    ) -> None:
        """With a `window`, a rating is paired only with those within that many places of it."""
        self._window = window
        self._user_based = user_based
        if user_based:
            raters = ratings.item
            self._compared = ratings.user
            self._rater_ids = ratings.item_ids
            self._compared_count = len(ratings.user_ids)
        else:
            raters = ratings.user
            self._compared = ratings.item
            self._rater_ids = ratings.user_ids
            self._compared_count = len(ratings.item_ids)
        self._raters = raters
        self._all_pairs = all_pairs
        self._rating_counts = np.bincount(raters).astype(float)
        partners = self._rating_counts
        corating_seconds = _CORATING_SECONDS
        if window is not None:
            partners = np.minimum(partners, 2.0 * window)
            corating_seconds = _WINDOWED_SECONDS
        self._partners = partners
        self._coratings = float((self._rating_counts * partners).sum())
        self._pairs = float(self._compared_count**2)
        if not all_pairs:
            self._pairs = min(self._pairs, self._coratings)
        self.seconds = self._coratings * corating_seconds + self._pairs * _PAIR_SECONDS

    @classmethod
    def of(
        cls, ratings: Ratings, user_based: bool, all_pairs: bool, window: int | None
    ) -> "Workload":
        """Return a workload that all measures share, since making one reads every rating."""
        made = _WORKLOADS.setdefault(ratings, {})
        key = user_based, all_pairs, window
        if key not in made:
            made[key] = cls(ratings, user_based, all_pairs, window)
        return made[key]

    def memory(self, depth: int, tuning: bool) -> float:
        """Return the bytes for a block, a mirrored matrix, a batch of lists and tuning's cache."""
        rows = self._compared_count
        in_block = max(BLOCK_ENTRIES, LANES * rows)
        in_mirror = min(rows**2, MIRROR_ENTRIES)
        in_lists = min(
            self._pairs,
            rows * depth,
            batch_entries(int(self._rating_counts.sum())),
            rows**2 / ITEMS_PER_NEIGHBOUR,  # beyond this the lists are dense, and are not batched
        )
        if tuning:
            in_lists += min(self._pairs, KEPT_ENTRIES)
        needed = _BYTES_IN_BLOCK * in_block + _BYTES_IN_LISTS * in_lists
        if self._window is not None:
            return needed + _BYTES_IN_MATRIX * self._pairs
        return needed + _BYTES_IN_MIRROR * in_mirror

    def serving_seconds(self, depth: int) -> float:
        """Return the seconds that everyone's lists take from kept lists of `depth` neighbours.

        It is infinite if those are too many to keep, since each question then computes them anew.
        """
        if self._list_lengths(depth).sum() > KEPT_ENTRIES:
            return inf
        return self.ranking_seconds(depth)

    def ranking_seconds(self, depth: int) -> float:
        """Return the seconds that everyone's lists take, once `depth` neighbours are known."""
        rows = self._compared_count
        lengths = self._list_lengths(depth)
        neighbours_read = float(lengths @ self._row_rating_counts)
        each_seconds = _ANY_NEIGHBOUR_SECONDS if depth == UNLIMITED else _CUT_NEIGHBOUR_SECONDS
        dense_seconds = _DENSE_ITEM_SECONDS * len(self._compared) * rows
        return min(neighbours_read * each_seconds, dense_seconds)

    def _list_lengths(self, depth: int) -> np.ndarray:
        """Return the most neighbours that each row can have, up to `depth`."""
        rows = self._compared_count
        lengths = np.full(rows, min(rows, depth))
        if self._all_pairs:
            return lengths
        return np.minimum(lengths, self._row_coratings)

    @cached_property
    def _row_rating_counts(self) -> np.ndarray:
        return np.bincount(self._compared, minlength=self._compared_count)

    @cached_property
    def _row_coratings(self) -> np.ndarray:
        return np.bincount(self._compared, self._partners[self._raters], self._compared_count)

    def check(self, label: str) -> None:
        """Raise InputError if one rater alone makes the job a long one.

        Work grows with the square of a rater's number of ratings, so one stray id, such as that of
        all the guests, can outweigh the rest.
        """
        rater, compared = ("item", "user") if self._user_based else ("user", "item")
        most = self._rating_counts.max()
        duration = f"roughly {self.seconds / 60:,.0f} min of one core's time for each fit"
        is_long_alone = most**2 * _PAIR_SECONDS > 2 * _LONG_SECONDS
        is_most_of_the_work = most**2 > self._coratings / 2
        if is_long_alone and is_most_of_the_work and self._window is None:
            busiest = self._rater_ids[self._rating_counts.argmax()]
            other_side = "false" if self._user_based else "true"
            raise InputError(
                f"the {rater} '{busiest}' has {most:,.0f} ratings, which make {most**2:.1e} pairs "
                f"of {compared}s to compare, so {label} would need {duration}. "
                f"Remove that {rater}'s rows, or compare {rater}s with user_based: {other_side}."
            )
