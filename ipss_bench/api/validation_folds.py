"""Makes the folds on which the default recommender compares its candidates."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import starts
from ipss_bench.errors import InputError
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.protocol import Tune
from ipss_bench.evaluation.splits.holdout import Holdout
from ipss_bench.evaluation.splits.temporal import Temporal
from ipss_bench.evaluation.tuner import validation_fold
from ipss_bench.models.likes import Likes
from ipss_bench.util.random import sample

VALIDATION_USERS = 2000
_FEWEST_RATINGS = 500
_MOST_RATINGS = 1_000_000

# A cut in time judges only the users who are on both sides of it. Where they are few, earlier
# windows are added, and where even those have too few, each user is cut at a time of their own.
_WINDOW_SHARE = 0.1
_MOST_WINDOWS = 4
_ENOUGH_LISTS = 300
_FEWEST_LISTS = 50
_JUST_THE_LATEST = 1e-9  # as a share of a user's rows, of which at least one is always tested


class Validation(NamedTuple):
    """The folds whose mean result decides. By time, every tested user has a history."""

    folds: list[Fold]
    by_time: bool

    def folds_of_sample(self, user_count: int) -> list[Fold]:
        """Return the folds, each with at most this many of its tested users."""
        return [_testing(fold, sample(fold.test_users, user_count, 0)) for fold in self.folds]


def validation_of(ratings: Ratings, likes_only: bool, by_time: bool) -> Validation | None:
    """Return the folds for these ratings, or None if there are too few ratings.

    With `by_time` they test the latest ratings, unless the times tell too few of them apart.
    """
    if len(ratings) < _FEWEST_RATINGS:
        return None
    user_count = len(ratings.user_ids)
    wanted_users = max(VALIDATION_USERS, user_count * _MOST_RATINGS // len(ratings))
    if wanted_users < user_count:
        users = sample(np.arange(user_count), wanted_users, 0)
        ratings = ratings.subset(np.isin(ratings.user, users))
    likes = Likes.of(ratings) if likes_only else None

    if by_time:
        for latest_folds in _latest_windows, _each_users_latest:
            folds = latest_folds(ratings, likes)
            if list_count(folds) >= _FEWEST_LISTS:
                return Validation(folds, by_time=True)
    fold = validation_fold(ratings, Holdout(seed=1), Tune(users=VALIDATION_USERS))
    fold = _with_likes_alone(fold, likes)
    if not len(fold.test):
        return None
    return Validation([fold], by_time=False)


def fitted_share(ratings: Ratings) -> float:
    """Return roughly the share of the ratings that a candidate is fitted on, on a holdout."""
    return (1 - Holdout().fraction) * min(1, _MOST_RATINGS / len(ratings))


def _latest_windows(ratings: Ratings, likes: Likes | None) -> list[Fold]:
    """Return a fold for the latest rows, and one for each earlier window that is needed."""
    folds: list[Fold] = []
    most_windows = min(_MOST_WINDOWS, max(1, _MOST_RATINGS // len(ratings)))
    with suppress(InputError):  # there is no common clock, or nothing on one side of a cut
        for _ in range(most_windows):
            fold = Temporal(fraction=_WINDOW_SHARE).divide(ratings).fold(1)
            folds.append(_judged(fold, likes))
            if list_count(folds) >= _ENOUGH_LISTS:
                break
            ratings = fold.train
    return [fold for fold in folds if len(fold.test)]


def _each_users_latest(ratings: Ratings, likes: Likes | None) -> list[Fold]:
    """Return the fold that tests each user's latest moment, or none if nobody has two."""
    try:
        fold = Temporal(fraction=_JUST_THE_LATEST, per_user=True).divide(ratings).fold(1)
    except InputError:
        return []
    return [_judged(fold, likes)]


def list_count(folds: list[Fold]) -> int:
    """Return the number of lists that are judged on all these folds."""
    return sum(len(fold.test_users) for fold in folds)


def _judged(fold: Fold, likes: Likes | None) -> Fold:
    """Return the fold with only the test ratings that a list can be judged by."""
    return _testing(_with_likes_alone(fold, likes), fold.train.user)


def _testing(fold: Fold, users: np.ndarray) -> Fold:
    """Return the fold with the test ratings of these users alone."""
    return replace(fold, test=fold.test.subset(np.isin(fold.test.user, users)))


def _with_likes_alone(fold: Fold, likes: Likes | None) -> Fold:
    """Return the fold without the test ratings that are no likes. None keeps them all."""
    if likes is None:
        return fold
    # A user's best rating may be in either part, so likes are told from both.
    user = np.concatenate([fold.train.user, fold.test.user])
    value = np.concatenate([fold.train.value, fold.test.value])
    order = np.argsort(user, kind="stable")
    is_like = np.empty(len(user), bool)
    is_like[order] = likes.signs(starts(user[order], len(fold.train.user_ids)), value[order]) > 0
    return replace(fold, test=fold.test.subset(is_like[len(fold.train) :]))
