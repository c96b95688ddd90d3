"""The base of the models whose scores are a user's profile times a matrix of weights.

A profile is a sparse row of one user's ratings. The matrix is items × items, and its entry (i, j)
is what a rating of item i adds to the score of item j. A subclass need never form it.
"""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import kernel
from ipss_bench.jit.simd import LANES
from ipss_bench.models.algebra.products import (
    csr_parts,
    rows_of,
    scaled,
    sparse_times_sparse,
    with_values,
)
from ipss_bench.models.connections import ROUNDING, Connections
from ipss_bench.models.histories import Histories
from ipss_bench.models.learned import Learned
from ipss_bench.models.likes import Likes
from ipss_bench.models.time_weights import Power, TimeWeights

Aim = Literal["any", "likes"]  # the items that a user will rate, or those that they will like

# A dislike counts against an item's neighbours. On its own it would also lift whatever nobody
# likes, so it is offset by this many times its weight of the average user's profile.
_DISLIKE_OFFSET = 2
_WEIGHTS_AT_ONCE = 1 << 23
# Keys of the cache that fits share while tuning.
_LAST_SETTINGS = "last settings"
_LAST_ARRAYS = "last arrays"
_AGREEMENT_SHRINKAGE = 25  # in ratings, so that a few raters cannot make two items agree
_LEAST_AGREEMENT = 0.02  # where the ratings' values say nothing, the weights alone give the order


@dataclass(eq=False, kw_only=True)
class Linear(Learned):
    """Lists, reasons and similar items, all from a subclass's product with its weights."""

    recency: Power = 0  # a rating is worth (1 + its place from the end) to minus this power
    trend: Power = 0  # an item's score is multiplied by its trend to this power

    aim = "any"  # a subclass may make this a setting

    @abstractmethod
    def _values(self, profiles: csr_array) -> np.ndarray | float:
        """Return what each rating is worth when any rating is the aim."""

    @abstractmethod
    def _product(self, profiles: csr_array, transposed: bool = False) -> np.ndarray:
        """Return the profiles times the matrix of weights, or times its transpose."""

    @abstractmethod
    def _weight_scale(self) -> float:
        """Return the size of the largest terms in a weight, which sets its rounding error."""

    @abstractmethod
    def score_cost(self, users: int, items: int, ratings: int) -> float:
        """Return the rough seconds that one user's scores take on data of this size."""

    @property
    def needs_times(self) -> bool:
        """Return whether `recency` or `trend` is on."""
        return self._time_weights.is_on

    def fit_cached(self, train: Training, cache: dict) -> None:
        """Learn the weights, unless the last fit differed only in `recency` and `trend`."""
        learning_settings = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name not in TimeWeights._fields
        }
        if cache.get(_LAST_SETTINGS) == learning_settings:
            self._prepare(train)
            self._arrays = cache[_LAST_ARRAYS]
            return
        cache[_LAST_SETTINGS] = None
        cache[_LAST_ARRAYS] = None  # so that two sets of weights are never held at once
        super().fit_cached(train, cache)
        cache[_LAST_SETTINGS] = learning_settings
        cache[_LAST_ARRAYS] = self._arrays

    def scores(self, users: np.ndarray) -> np.ndarray:
        """Return each fitted user's score for every item, with -inf where there is no signal."""
        weighted = self._profiles[users]
        if self.recency:
            places = Histories.fitted(self._train, users).places()
            weighted = self._with_recency(weighted, places)
        return self._scores(weighted)

    def profile_scores(
        self, profiles: csr_array, *, places: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each new user's score for every item, with -inf where there is no signal."""
        return self._scores(self._with_recency(self._weighted(profiles), places))

    def contributions(
        self, profiles: csr_array, items: np.ndarray, *, places: np.ndarray | None = None
    ) -> np.ndarray:
        """Return what each stored rating adds to the score of each item on its user's list.

        `items` is [user, place], with -1 after a list's end. The result is [rating, place].
        """
        weighted = self._with_recency(self._weighted(profiles), places)
        items = np.maximum(items, 0)
        listed, index = np.unique(items, return_inverse=True)
        index_in_listed = index.reshape(items.shape)
        start, rated, worth = csr_parts(weighted)
        added = np.zeros((weighted.nnz, items.shape[1]), np.float32)
        step = LANES * max(1, _WEIGHTS_AT_ONCE // self._train.item_count // LANES)
        for first in range(0, len(listed), step):
            columns = self._weights_of(listed[first : first + step], transposed=True)
            _fill_added(start, rated, worth, index_in_listed - first, columns, added)
        if self._has_dislikes(weighted):
            dislikes = np.flatnonzero(worth < 0)
            offsets = self._dislike_offset()[items][rows_of(weighted)[dislikes]]
            added[dislikes] -= worth[dislikes, None] * offsets
        if self.trend:
            added *= self._item_factors()[items][rows_of(weighted)]
        return added

    def similarities(self, items: np.ndarray) -> np.ndarray:
        """Return each item's similarity to every item, with 0 where there is no signal.

        It is the geometric mean of the weights in both directions, so that being popular is not
        enough. Two hits still share many raters, so when likes are the aim, their ratings must
        also agree.
        """
        given = np.maximum(self._weights_of(items), 0)
        received = np.maximum(self._weights_of(items, transposed=True), 0)
        mutual = np.sqrt(given * received)
        if self._likes is None:
            return mutual
        return mutual * (_LEAST_AGREEMENT + np.maximum(self._agreement(items), 0))

    def _prepare(self, train: Training) -> None:
        """Weigh the fitted users' profiles, and forget what an earlier fit worked out."""
        super()._prepare(train)
        self._likes: Likes | None = None
        if self.aim == "likes" and train.feedback == "explicit":
            self._likes = Likes.of(train.ratings)
        self._profiles = self._weighted(train.matrix)
        # These are worked out when first needed, and must not outlive a fit.
        self._offset: np.ndarray | None = None
        self._residuals: tuple[csr_array, csr_array] | None = None
        self._connections: Connections | None = None
        self._weight_noise = 0.0

    def _edges(self) -> csr_array:
        """Return the training ratings that the weights are learned from."""
        return self._profiles

    def _weighted(self, profiles: csr_array) -> csr_array:
        """Return the profiles with each rating replaced by what it is worth to the model."""
        if self._likes is None:
            return with_values(profiles, self._values(profiles))
        return with_values(profiles, self._likes.preferences(profiles.indptr, profiles.data))

    def _scores(self, weighted: csr_array) -> np.ndarray:
        """Return the scores of profiles whose ratings have already been replaced by their worth."""
        scores = self._product(weighted)
        if self._has_dislikes(weighted):
            dislikes = with_values(weighted, np.maximum(-weighted.data, 0))
            scores += dislikes.sum(axis=1)[:, None] * self._dislike_offset()
        self._keep_signal(scores, weighted)
        if self.trend:
            scores *= self._item_factors()
        return scores

    @property
    def _time_weights(self) -> TimeWeights:
        return TimeWeights(recency=self.recency, trend=self.trend)

    def _with_recency(self, weighted: csr_array, places: np.ndarray | None) -> csr_array:
        """Return the weighted profiles with each rating weighted by its place as well."""
        if not self.recency or places is None:
            return weighted
        return with_values(weighted, weighted.data * self._time_weights.of_ratings(places))

    def _item_factors(self) -> np.ndarray:
        return self._time_weights.of_items(self._train).astype(np.float32)

    def _weights_of(self, items: np.ndarray, transposed: bool = False) -> np.ndarray:
        """Return these items' rows of weights, or their columns, with -inf for no signal."""
        ones = np.ones(len(items), np.float32)
        start = np.arange(len(items) + 1)
        single_items = csr_array((ones, items, start), shape=(len(items), self._train.item_count))
        weights = self._product(single_items, transposed)
        self._keep_signal(weights, single_items)
        return weights

    def _keep_signal(self, scores: np.ndarray, weighted: csr_array) -> None:
        """Put -inf in place of the scores that the weighted profiles do not support."""
        if self._connections is None:
            self._weight_noise = ROUNDING * self._weight_scale()
            self._connections = Connections(self._edges())
        # The weights' errors are independent, so they add up as a profile's length does.
        lengths = np.sqrt(np.bincount(rows_of(weighted), weighted.data**2, weighted.shape[0]))
        self._connections.keep_signal(scores, weighted, self._weight_noise * lengths, self.threads)

    def _has_dislikes(self, weighted: csr_array) -> bool:
        return self._likes is not None and bool((weighted.data < 0).any())

    def _dislike_offset(self) -> np.ndarray:
        """Return what a dislike of weight 1 adds to every item's score, whatever was disliked."""
        if self._offset is None:
            average = self._profiles.sum(axis=0) / self._profiles.nnz
            self._offset = _DISLIKE_OFFSET * self._product(csr_array(average[None]))[0]
        return self._offset

    def _agreement(self, items: np.ndarray) -> np.ndarray:
        """Return the shrunk cosine of the bias model's residuals, between these items and all."""
        if self._residuals is None:
            train = self._train
            squares = train.residuals**2
            totals = np.bincount(train.ratings.item, squares, train.item_count)
            mean_square = squares.mean() or 1
            norms = np.sqrt(totals + _AGREEMENT_SHRINKAGE * mean_square)
            by_user = scaled(with_values(train.matrix, train.residuals), columns=1 / norms)
            self._residuals = by_user.T.tocsr(), by_user
        by_item, by_user = self._residuals
        return sparse_times_sparse(by_item[items], by_user, self.threads)


@kernel
def _fill_added(
    start: np.ndarray,
    rated: np.ndarray,
    worth: np.ndarray,
    column_of: np.ndarray,
    columns: np.ndarray,
    added: np.ndarray,
) -> None:
    """Set `added[rating, place]` to the rating's worth times its weight for that listed item.

    `column_of` is [user, place], and gives each listed item's row of `columns`. An item whose row
    is outside them is passed over, and so is a weight of -inf.
    """
    for user in range(len(column_of)):
        for place in range(column_of.shape[1]):
            column = column_of[user, place]
            if column < 0 or column >= len(columns):
                continue
            for rating in range(start[user], start[user + 1]):
                weight = columns[column, rated[rating]]
                if weight > -np.inf:
                    added[rating, place] = worth[rating] * weight
