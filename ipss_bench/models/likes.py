"""Which ratings are likes and which are dislikes, on any scale."""

from typing import NamedTuple, Self

import numpy as np

from ipss_bench.data.ratings import Ratings

_LEAST_SHARE_IN_UPPER_HALF = 0.01


class Likes(NamedTuple):
    """A like is in the top third of the scale, and a dislike is below its middle. All clicks are likes."""

    neutral: float
    liked: float

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        if ratings.feedback == "implicit":
            return cls(-np.inf, -np.inf)
        low, high = ratings.scale[:2]
        if ratings.scale_is_inferred:
            low = min(low, 1)  # a file with only fours and fives holds no dislikes
            if np.mean(ratings.value >= (low + high) / 2) < _LEAST_SHARE_IN_UPPER_HALF:
                # Amounts with a long tail, such as minutes watched, have no scale to go by.
                return cls(*np.quantile(ratings.value, [1 / 3, 2 / 3]).tolist())
        return cls((low + high) / 2, (low + 2 * high) / 3)

    def signs(self, start: np.ndarray, values: np.ndarray) -> np.ndarray:
        """1 for a like, -1 for a dislike and else 0, where user u has `values[start[u]:start[u + 1]]`.

        A user who never reaches the top third likes what they rated highest, unless that is a dislike.
        """
        counts = np.diff(start).astype(np.intp)
        highest = np.maximum.reduceat(values, start[:-1][counts > 0].astype(np.intp))
        is_liked = values >= np.repeat(np.minimum(highest, self.liked), counts[counts > 0])
        return np.where(values < self.neutral, np.int8(-1), is_liked)
