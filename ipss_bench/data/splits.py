"""Ways to split ratings into training and test parts."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.util.log import note
from ipss_bench.util.random import draws


class Splitter(Protocol):
    """Ratings that are split in `count` ways, numbered from 1."""

    @property
    def ratings(self) -> Ratings: ...

    @property
    def count(self) -> int: ...

    def parts(self, fold: int) -> tuple[Ratings, Ratings]: ...


@dataclass(frozen=True, eq=False)
class Split:
    ratings: Ratings
    tested_in: np.ndarray  # each rating's fold, or 0 for one that is never tested
    count: int = 1

    def __post_init__(self) -> None:
        for fold in range(1, self.count + 1):
            if np.count_nonzero(self.tested_in == fold) in (0, len(self.ratings)):
                raise InputError(
                    f"split: fold {fold} would have no test or no training ratings, out of "
                    f"{len(self.ratings):,}. Use more ratings or another split."
                )

    def parts(self, fold: int) -> tuple[Ratings, Ratings]:
        is_test = self.tested_in == fold
        return self.ratings.subset(~is_test), self.ratings.subset(is_test)


def _bare(ratings: Ratings) -> Ratings:
    return replace(ratings, time=None, published_fold=None)


def given(ratings: Ratings, is_test: np.ndarray) -> Split:
    return Split(_bare(ratings), is_test.astype(np.uint8))


def supplied(ratings: Ratings, is_test: np.ndarray) -> Split:
    """`given`, for two files, in which the same id may be spelt in two ways."""
    split, is_new = given(ratings, is_test), np.zeros(len(ratings), bool)
    for role in "user", "item":
        column, ids = getattr(ratings, role), getattr(ratings, f"{role}_ids")
        lacking = np.bincount(column[~is_test], minlength=len(ids))[column] == 0
        if lacking.any():
            example = str(ids[column[lacking.argmax()]])
            note(f"Test ratings whose {role} has no training rating: {lacking.sum():,}, such as {example!r}.")
        is_new |= lacking
    if is_new[is_test].all():
        raise InputError(
            "split.test: no test rating has both its user and its item in the training ratings, so no "
            "measure can predict any. Check that both files spell ids alike and order their columns alike."
        )
    return split


def published(ratings: Ratings) -> Split:
    if ratings.published_fold is None:
        raise InputError("split.method: only ml-100k has published folds. Use kfold, holdout or temporal.")
    return Split(_bare(ratings), ratings.published_fold, int(ratings.published_fold.max()))


def kfold(ratings: Ratings, folds: int, seed: int) -> Split:
    keys = draws(len(ratings), seed)
    cuts = np.sort(keys)[np.arange(folds) * len(keys) // folds]
    return Split(_bare(ratings), np.searchsorted(cuts, keys, side="right").astype(np.uint16), folds)


def holdout(ratings: Ratings, fraction: float, seed: int) -> Split:
    keys = draws(len(ratings), seed)
    return given(ratings, keys >= _cut(keys, fraction))


def temporal(ratings: Ratings, fraction: float) -> Split:
    """The latest ratings are tested. Ratings made at the same moment stay together."""
    if ratings.time is None:
        raise InputError(
            "split.method: temporal needs a time for each rating. Name its column in dataset.columns."
        )
    cut = _cut(ratings.time, fraction)
    is_test = ratings.time >= cut
    split = given(ratings, ratings.time > cut if is_test.all() else is_test)
    return replace(split, ratings=replace(split.ratings, time=ratings.time))  # tuning cuts by time again


def _cut(values: np.ndarray, fraction: float) -> np.generic:
    place = min(max(len(values) - round(len(values) * fraction), 1), len(values) - 1)
    return np.partition(values, place)[place]
