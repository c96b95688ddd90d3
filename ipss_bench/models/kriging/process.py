"""A Gaussian process whose covariances are dot products of features, solved as a ridge regression.

With user features p and item features q, a standardised rating is

    a[user] · q[item]  +  p[user] · b[item]  +  p[user] · C · q[item]  +  noise of variance 1

The coefficients a, b and C have independent normal priors, and are held end to end in one vector.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import saxpy
from scipy.sparse import csr_array

from ipss_bench.data.training import unsigned
from ipss_bench.errors import BenchError
from ipss_bench.jit.kernels import aligned_zeros, kernel
from ipss_bench.models.algebra.products import (
    add_product,
    padded,
    rows_of,
    sparse_times_dense,
    with_values,
)
from ipss_bench.models.algebra.tiled import by_thin_tiles, transposed_times
from ipss_bench.models.kriging.preconditioner import Preconditioner, Side
from ipss_bench.util.threads import Threads

MOST_STEPS = 2000
# Where one side has this many times the other's rows, a small residual can hide a larger error.
_LOPSIDED_RATIO = 10
_LOPSIDED_TOLERANCE_SHARE = 0.3


class Observed:
    """Standardised ratings, as a list and as sparse matrices by user and by item."""

    def __init__(self, matrix: csr_array) -> None:
        self.users = rows_of(matrix)
        self.items = matrix.indices
        self.values = matrix.data
        self.by_user = matrix
        places = np.arange(matrix.nnz, dtype=np.int32)
        # This holds each rating's place in `values`.
        self.by_item = csr_array((places, matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
        self.user_counts = np.diff(self.by_user.indptr)
        self.item_counts = np.diff(self.by_item.indptr)

    def transposed_with(self, values: np.ndarray) -> csr_array:
        """Return the items × users matrix that holds these values in place of the ratings."""
        transposed = with_values(self.by_item, 0)
        _take(values.astype(np.float32, copy=False), unsigned(self.by_item.data), transposed.data)
        return transposed


@kernel
def _take(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with `values[places]`, several times as fast as NumPy does."""
    for position in range(len(out)):
        out[position] = values[places[position]]


class Process:
    """The regression of some ratings on given features, ready to be solved under any prior."""

    def __init__(
        self,
        observed: Observed,
        user_features: np.ndarray,
        item_features: np.ndarray,
        threads: Threads,
    ) -> None:
        self.observed = observed
        self.threads = threads
        self.user_features = padded(user_features)
        self.item_features = padded(item_features)
        users, user_width = self.user_features.shape
        items, item_width = self.item_features.shape
        self.size = users * item_width + items * user_width + user_width * item_width
        self.evidence = self.pulled_back(observed, observed.values)  # the right-hand side
        self.users = Side(self.user_features, observed.user_counts)
        self.items = Side(self.item_features, observed.item_counts)

    def parts(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a, b and C as views of the one vector."""
        users, user_width = self.user_features.shape
        items, item_width = self.item_features.shape
        a, b, c = np.split(coefficients, np.cumsum([users * item_width, items * user_width]))
        return (
            a.reshape(users, item_width),
            b.reshape(items, user_width),
            c.reshape(user_width, item_width),
        )

    def factors(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each user and one for each item, whose dot product is the prediction."""
        a, b = self._without_c(coefficients)
        return np.hstack([a, self.user_features]), np.hstack([self.item_features, b])

    def predicted(self, pairs: Observed, coefficients: np.ndarray) -> np.ndarray:
        """Return the standardised rating that the coefficients give each of these pairs."""
        a, b = self._without_c(coefficients)
        predictions = with_values(pairs.by_user, 0)
        add_product(predictions, a, self.item_features, self.threads)
        add_product(predictions, self.user_features, b, self.threads)
        return predictions.data

    def pulled_back(self, pairs: Observed, values: np.ndarray) -> np.ndarray:
        """Apply the transpose of `predicted`: from a value for each pair to one by coefficient."""
        result = np.empty(self.size, np.float32)
        a, b, c = self.parts(result)
        sparse_times_dense(with_values(pairs.by_user, values), self.item_features, self.threads, a)
        sparse_times_dense(pairs.transposed_with(values), self.user_features, self.threads, b)
        # Either side gives C, and the shorter one does so sooner.
        if len(a) < len(b):
            c[:] = transposed_times(self.user_features, a, self.threads)
        else:
            c[:] = transposed_times(b, self.item_features, self.threads)
        return result

    def _without_c(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a and b, with C's term added to whichever is shorter."""
        a, b, c = self.parts(coefficients)
        if len(a) < len(b):
            return self._plus_product(a, self.user_features, c), b
        return a, self._plus_product(b, self.item_features, c.T)

    def _plus_product(self, rows: np.ndarray, features: np.ndarray, c: np.ndarray) -> np.ndarray:
        """Return `rows + features @ c`."""
        result = aligned_zeros(rows.shape, np.float32)

        def fill(tile: slice) -> None:
            np.add(rows[tile], features[tile] @ c, out=result[tile])

        by_thin_tiles(fill, len(rows), c.size, self.threads)
        return result


class Solution(NamedTuple):
    """Solved coefficients, with what a solve under another prior needs to start from them."""

    coefficients: np.ndarray
    explained: np.ndarray  # their predictions, pulled back


class Solver:
    """A process's normal equations under one prior, given as the coefficients' deviations.

    SciPy's conjugate gradients will not do: they stop by the residual's plain length, which says
    little about the predictions when the coefficients' scales differ so much.
    """

    def __init__(self, process: Process, deviations: np.ndarray) -> None:
        self._process = process
        self._precisions = 1 / deviations**2
        self._preconditioner = Preconditioner(
            process.users, process.items, process.parts(deviations), process.threads
        )

    def solve(
        self, evidence: np.ndarray, tolerance: float, start: Solution | None = None
    ) -> Solution:
        """Return the coefficients' posterior mean, by conjugate gradients from `start` or from 0.

        `evidence` is the pulled-back ratings. A residual's `error` is its squared length under the
        preconditioner, and `tolerance` is the share of the evidence's length that may remain.
        """
        fewer_rows, more_rows = sorted(self._process.observed.by_user.shape)
        if more_rows > _LOPSIDED_RATIO * fewer_rows:
            tolerance *= _LOPSIDED_TOLERANCE_SHARE
        direction = self._rough_solution(evidence)
        goal = tolerance**2 * (evidence @ direction)
        if start is None:
            solution = np.zeros_like(evidence)
            residual = evidence.copy()
        else:
            solution = start.coefficients.copy()
            residual = evidence - start.explained - self._precisions * solution
            direction = self._rough_solution(residual)
        error = residual @ direction

        for _ in range(MOST_STEPS):
            if error <= goal:
                return Solution(solution, evidence - residual - self._precisions * solution)
            change = self._apply(direction)
            length = error / (direction @ change)
            solution = saxpy(direction, solution, a=length)  # adds a multiple in place
            residual = saxpy(change, residual, a=-length)
            correction = self._rough_solution(residual)
            previous_error = error
            error = residual @ correction
            direction = saxpy(direction, correction, a=error / previous_error)
        raise BenchError(
            f"kriging's solver did not converge in {MOST_STEPS:,} steps. "
            "Give it smaller `weights`, or use als."
        )

    def _apply(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the system's matrix times the coefficients."""
        process = self._process
        predictions = process.predicted(process.observed, coefficients)
        result = process.pulled_back(process.observed, predictions)
        result += self._precisions * coefficients
        return result

    def _rough_solution(self, residual: np.ndarray) -> np.ndarray:
        """Return the preconditioner's guess at the coefficients that would remove the residual."""
        parts = self._process.parts
        result = np.empty_like(residual)
        self._preconditioner.apply(parts(residual), out=parts(result))
        return result
