"""Dense products and inverses on all cores, as fixed tiles that BLAS computes on one thread each.

The tiles are the same for any number of cores, so the results are too, to the last digit.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ipss_bench.models.algebra.blas_threads import serial_blas
from ipss_bench.util.progress import counted
from ipss_bench.util.threads import Threads

Value = TypeVar("Value")

_INVERSE_TILE = 256  # rows
_PRODUCT_TILE = 1024
_THIN_TILE = 512  # so many rows of a few thin matrices stay in the cache together
_MULTIPLICATIONS_PER_NANOSECOND = 40


def dense_times_dense(left: np.ndarray, right: np.ndarray, threads: Threads) -> np.ndarray:
    """Return `left @ right`, computed in tiles along the result's longer side."""
    out = np.empty((len(left), right.shape[1]), np.float32)
    if out.shape[0] >= out.shape[1]:
        _multiply_into(out, left, right, threads)
    else:
        _multiply_into(out.T, right.T, left.T, threads)
    return out


def transposed_times(left: np.ndarray, right: np.ndarray, threads: Threads) -> np.ndarray:
    """Return `left.T @ right` for two matrices that have many rows and few columns."""

    def multiply(rows: slice) -> np.ndarray:
        return left[rows].T @ right[rows]

    multiplications = left.shape[1] * right.shape[1]
    return np.sum(by_thin_tiles(multiply, len(left), multiplications, threads), axis=0)


def by_thin_tiles(
    work: Callable[[slice], Value], row_count: int, multiplications: int, threads: Threads
) -> list[Value]:
    """Return what `work` gives for each tile of rows, in order. A row takes `multiplications`."""
    return _by_tiles(work, np.full(row_count, multiplications), _THIN_TILE, threads)


def invert(matrix: np.ndarray, threads: Threads) -> None:
    """Invert a symmetric positive definite matrix in place, or raise LinAlgError.

    This is the sweep operator, applied to one block of the diagonal after another. It takes as
    many steps as an inverse by Cholesky's method, and it leaves minus the inverse.
    """
    firsts = range(0, len(matrix), _INVERSE_TILE)
    blocks = [slice(first, first + _INVERSE_TILE) for first in firsts]
    for block in counted(blocks, "inverting"):
        _sweep(matrix, block, threads)
    for block in blocks:
        matrix[block.start :, block] *= -1
        matrix[block, block.stop :] = matrix[block.stop :, block].T


def _sweep(matrix: np.ndarray, block: slice, threads: Threads) -> None:
    """Eliminate one block's rows and columns. Only the lower half is read and kept up to date."""
    before = slice(block.start)
    onward = slice(block.start, None)
    columns = np.vstack([matrix[block, before].T, matrix[onward, block]])
    with serial_blas():
        factor = cho_factor(columns[block].astype(float), check_finite=False)
        pivot_inverse = cho_solve(factor, np.eye(columns.shape[1]), check_finite=False)
    pivot_inverse = pivot_inverse.astype(np.float32)
    swept = dense_times_dense(columns, pivot_inverse, threads)
    subtract = partial(_subtract_lower_half, matrix, swept, columns)
    _by_tiles(subtract, _INVERSE_TILE * np.arange(len(matrix)), _INVERSE_TILE, threads)
    swept[block] = -pivot_inverse
    matrix[block, before] = swept[before].T
    matrix[onward, block] = swept[onward]


def _subtract_lower_half(
    matrix: np.ndarray, left: np.ndarray, right: np.ndarray, rows: slice
) -> None:
    """Subtract `left @ right.T` from these rows, as far as the end of their diagonal block."""
    matrix[rows, : rows.stop] -= left[rows] @ right[: rows.stop].T


def _multiply_into(out: np.ndarray, left: np.ndarray, right: np.ndarray, threads: Threads) -> None:
    def multiply(rows: slice) -> None:
        np.matmul(left[rows], right, out=out[rows])

    _by_tiles(multiply, np.full(len(out), right.size), _PRODUCT_TILE, threads)


def _by_tiles(
    work: Callable[[slice], Value], multiplications: np.ndarray, tile: int, threads: Threads
) -> list[Value]:
    """Return what `work` gives for each run of `tile` rows, given each row's multiplications."""
    firsts = np.arange(0, len(multiplications), tile)
    results: dict[int, Value] = {}

    def work_on(tiles: slice) -> None:
        with serial_blas():
            for first in firsts[tiles].tolist():
                results[first] = work(slice(first, first + tile))

    rows_each = min(tile, len(multiplications))
    threads.spread(work_on, multiplications[firsts] * rows_each // _MULTIPLICATIONS_PER_NANOSECOND)
    return [results[first] for first in firsts.tolist()]
