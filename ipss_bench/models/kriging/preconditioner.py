"""A cheap approximate inverse of a process's normal equations, so that few steps solve them.

Two things make the equations hard. Features overlap, so the diagonal says little about a row of a
or b. And whatever C adds to a prediction, a or b could add instead, so only the prior decides
between them. The first is met by pretending that every user rates an average mix of items, and the
reverse. The second is met by a separate solve for the moves that change no prediction.
"""

from typing import NamedTuple

import numpy as np

from ipss_bench.models.algebra.blas_threads import serial_blas
from ipss_bench.models.algebra.tiled import by_thin_tiles
from ipss_bench.util.threads import Threads

_LEADING = 32  # directions of the features that get care. In the others, the prior dominates.

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # shaped as the coefficients a, b and C


class Side:
    """The users, or the items, with those sums over their features that no prior changes."""

    def __init__(self, features: np.ndarray, counts: np.ndarray) -> None:
        self.features = features
        self.counts = counts.astype(np.float32)
        shares = self.counts / self.counts.sum()
        with serial_blas():
            self.gram = features.T @ features
            self.mean_gram = features.T * shares @ features  # over the ratings


class _Directions(NamedTuple):
    """Combinations of features that are uncorrelated, and whose coefficients have a prior of 1."""

    strengths: np.ndarray  # their mean squares, or sums of squares, with the largest first
    vectors: np.ndarray  # a column for each


class Preconditioner:
    """The approximate inverse under one prior. It is symmetric and positive definite."""

    def __init__(self, users: Side, items: Side, deviations: Parts, threads: Threads) -> None:
        """Take the coefficients' prior deviations, in which all the rows of a or of b are equal."""
        a, b, c = deviations
        # C's deviations are the products of one for each user feature and one for each item's.
        users_in_c = c[:, 0]
        items_in_c = c[0] / c[0, 0]
        self._a = _Rows(users, items, a[0], users_in_c, items_in_c, threads)
        self._b = _Rows(items, users, b[0], items_in_c, users_in_c, threads)
        user_strengths, self._user_vectors = _directions(users.mean_gram, users_in_c)
        item_strengths, self._item_vectors = _directions(items.mean_gram, items_in_c)
        self._c_precisions = 1 + users.counts.sum() * np.outer(user_strengths, item_strengths)

    def apply(self, residual: Parts, out: Parts) -> None:
        """Fill `out` with the approximate inverse times the residual."""
        a, b, c = residual
        out_a, out_b, out_c = out
        rotated = self._user_vectors.T @ c @ self._item_vectors
        out_c[:] = self._user_vectors @ (rotated / self._c_precisions) @ self._item_vectors.T
        self._a.apply(a, c, out_a, out_c)
        self._b.apply(b, c.T, out_b, out_c.T)


class _Rows:
    """The preconditioner's part for a, or for b. Each row of `own` weighs `other`'s features."""

    def __init__(
        self,
        own: Side,
        other: Side,
        deviations: np.ndarray,
        own_in_c: np.ndarray,
        other_in_c: np.ndarray,
        threads: Threads,
    ) -> None:
        self._threads = threads
        self._features = own.features
        strengths, vectors = _directions(other.mean_gram, deviations)
        self._leading = np.ascontiguousarray(vectors[:, :_LEADING])

        # Ratings shrink a row's variance in each direction. The weak directions share one factor.
        counts = own.counts[:, None]
        self._weak_factors = 1 / (1 + counts * strengths[_LEADING:].mean())
        self._variances = deviations**2
        self._leading_extra = 1 / (1 + counts * strengths[:_LEADING]) - self._weak_factors

        # A move from C to the rows costs only what the two priors charge for it.
        cost_in_rows, self._move_vectors = _directions(own.gram, own_in_c)
        cost_in_c = ((self._leading / other_in_c[:, None]) ** 2).sum(axis=0)
        self._move_costs = cost_in_rows[:, None] + cost_in_c

    def apply(self, rows: np.ndarray, c: np.ndarray, out: np.ndarray, out_c: np.ndarray) -> None:
        """Fill `out` from the residual's rows and C, and take from `out_c` what moves to them."""
        leading = np.empty_like(self._leading_extra)
        multiplications = 2 * self._leading.size  # of a row, in each of the two functions

        def project(tile: slice) -> np.ndarray:
            np.matmul(rows[tile], self._leading, out=leading[tile])
            return self._features[tile].T @ leading[tile]

        by_feature = sum(by_thin_tiles(project, len(rows), multiplications, self._threads))
        pull = self._move_vectors.T @ (by_feature - c @ self._leading)
        move = self._move_vectors @ (pull / self._move_costs)
        out_c -= move @ self._leading.T

        def fill(tile: slice) -> None:
            along_leading = leading[tile] * self._leading_extra[tile] + self._features[tile] @ move
            np.multiply(rows[tile], self._variances, out=out[tile])
            out[tile] *= self._weak_factors[tile]
            out[tile] += along_leading @ self._leading.T

        by_thin_tiles(fill, len(rows), multiplications, self._threads)


def _directions(gram: np.ndarray, deviations: np.ndarray) -> _Directions:
    """Return all the directions of features with this Gram matrix and these prior deviations."""
    with serial_blas():
        values, vectors = np.linalg.eigh(gram * np.outer(deviations, deviations).astype(float))
    return _Directions(
        strengths=np.maximum(values[::-1], 0).astype(np.float32),
        vectors=(deviations[:, None] * vectors[:, ::-1]).astype(np.float32),
    )
