"""Inverses, linear systems and leading eigenvectors."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from ipss_bench.models.algebra.blas import blas_threads
from ipss_bench.models.algebra.products import padded, times
from ipss_bench.util.random import draws
from ipss_bench.util.threads import Threads

_TILE = 256
_NEGLIGIBLE = 1e-6  # an eigenvalue this far below the largest is lost in single precision


def invert(matrix: np.ndarray, threads: Threads) -> None:
    """Inverts a symmetric positive definite matrix in place, by its Cholesky factor."""
    with blas_threads(threads, len(matrix) ** 3 / 2):
        # The transpose is the same matrix in LAPACK's order, which spares a copy.
        factor, failed = lapack.spotrf(matrix.T, clean=False, overwrite_a=True)
        if failed or lapack.spotri(factor, overwrite_c=True)[1]:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
    for first in range(0, len(matrix), _TILE):
        rows, below = slice(first, first + _TILE), slice(first + _TILE, None)
        matrix[rows, rows] = np.tril(matrix[rows, rows]) + np.tril(matrix[rows, rows], -1).T
        matrix[rows, below] = matrix[below, rows].T


def conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray],
    target: np.ndarray,
    solution: np.ndarray,
    diagonal: np.ndarray,
    tolerance: float,
    steps: int,
) -> bool:
    """Improves `solution` in place until `apply(solution)` is `target`, and says whether it got there.

    The system is symmetric and positive definite, and its `diagonal` preconditions it.
    """
    goal = tolerance**2 * (target @ (target / diagonal))
    residual = target - apply(solution)
    direction = residual / diagonal
    error = residual @ direction
    for _ in range(steps):
        if not error > goal:
            break
        change = apply(direction)
        length = error / (direction @ change)
        solution += length * direction
        change *= length
        residual -= change
        steepest = np.divide(residual, diagonal, out=change)
        previous, error = error, residual @ steepest
        direction *= error / previous
        direction += steepest
    return bool(error <= goal)


def eigen(symmetric: np.ndarray, rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """At most `rank` eigenvalues, the largest first and none negligible, and their vectors as columns."""
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    kept = np.flatnonzero(values > _NEGLIGIBLE * values.max(initial=0))[::-1][:rank]
    return values[kept].astype(np.float32), vectors[:, kept].astype(np.float32)


def leading_eigen(
    matrix: csr_array, rank: int, rounds: int, threads: Threads
) -> tuple[np.ndarray, np.ndarray]:
    """`eigen` of `matrix.T @ matrix`, without that product, by subspace iteration from a seeded start."""
    transposed, width = matrix.T.tocsr(), min(rank + 32, *matrix.shape)
    basis = random_columns(matrix.shape[0], width)
    for _ in range(rounds):
        basis = times(transposed, padded(basis), threads)
        with blas_threads(threads, basis.size * width):
            values, vectors = eigen(basis.T @ basis)
            directions = basis @ (vectors / np.sqrt(values))
        basis = times(matrix, padded(directions), threads)[:, : len(values)]
    with blas_threads(threads, basis.size * width):
        values, vectors = eigen(basis.T @ basis, rank)
        return values, directions @ vectors


def random_columns(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    """Uniform between -1 and 1."""
    return (draws(rows * columns, seed).view(np.int64) / 2.0**63).astype(np.float32).reshape(rows, columns)
