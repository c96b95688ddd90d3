"""Products of sparse and dense matrices. SciPy's own use one core and no wide vectors.

A kernel takes a CSR matrix as three arrays: row r's entries are `start[r]:start[r + 1]` of
`column` and `value`. A strip is a run of `LANES` columns, which one vector holds.
"""

import numpy as np
from scipy.sparse import csr_array

from ipss_bench.data.training import unsigned
from ipss_bench.jit.kernels import aligned_zeros, kernel
from ipss_bench.jit.simd import LANES, load, multiply, multiply_add, store, total, zeros
from ipss_bench.util.threads import Threads

_PAIRS_AT_ONCE = 4096
_COLUMNS_PER_STEP = 32  # vectors get through about this many in one step of `Threads`' costs


def with_values(matrix: csr_array, values: np.ndarray | float) -> csr_array:
    """Return a matrix that stores the same positions, with these values in single precision."""
    data = np.empty(matrix.nnz, np.float32)
    data[:] = values
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def without_empty(matrix: csr_array) -> csr_array:
    """Return the matrix less the rows and the columns that store nothing."""
    is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
    new_column = np.cumsum(is_used, dtype=np.int32) - 1
    start = np.unique(matrix.indptr)
    shape = len(start) - 1, int(is_used.sum())
    return csr_array((matrix.data, new_column[matrix.indices], start), shape=shape)


def rows_of(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def scaled(
    matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> csr_array:
    """Return the matrix with each value multiplied by its row's factor and by its column's."""
    values = matrix.data
    if rows is not None:
        values = values * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        values = values * columns[matrix.indices]
    return with_values(matrix, values)


def padded(dense: np.ndarray) -> np.ndarray:
    """Return a copy with columns of zeros added up to a whole strip, where kernels run fastest."""
    strips = (dense.shape[1] + LANES - 1) // LANES
    wide = aligned_zeros((len(dense), strips * LANES), np.float32)
    wide[:, : dense.shape[1]] = dense
    return wide


def sparse_times_dense(
    sparse: csr_array, dense: np.ndarray, threads: Threads, out: np.ndarray | None = None
) -> np.ndarray:
    """Return `sparse @ dense`, written to `out` if that is given."""
    start, column, value = csr_parts(sparse)
    dense = _single_precision(dense)
    if out is None:
        out = aligned_zeros((sparse.shape[0], dense.shape[1]), np.float32)

    def work(rows: slice) -> None:
        _times(start[rows.start :], column, value, dense, out[rows])

    row_lengths = np.diff(sparse.indptr).astype(np.int64)
    threads.spread(work, row_lengths * (1 + dense.shape[1] // _COLUMNS_PER_STEP))
    return out


def sparse_times_sparse(left: csr_array, right: csr_array, threads: Threads) -> np.ndarray:
    """Return the product of two sparse matrices as a dense array."""
    start, column, value = csr_parts(left)
    right_start, right_column, right_value = csr_parts(right)
    out = aligned_zeros((left.shape[0], right.shape[1]), np.float32)

    def work(rows: slice) -> None:
        _dense_product(
            start[rows.start :], column, value, right_start, right_column, right_value, out[rows]
        )

    steps_by_entry = np.diff(right.indptr)[left.indices]
    threads.spread(work, np.bincount(rows_of(left), steps_by_entry, left.shape[0]))
    return out


def product_at(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, columns: np.ndarray, threads: Threads
) -> np.ndarray:
    """Return `(left @ right.T)[rows, columns]`, without forming the whole product."""
    left = _single_precision(left)
    right = _single_precision(right)
    rows = unsigned(rows)
    columns = unsigned(columns)
    out = np.empty(len(rows), np.float32)

    def work(batches: slice) -> None:
        pairs = slice(batches.start * _PAIRS_AT_ONCE, batches.stop * _PAIRS_AT_ONCE)
        _product_at(left, rows[pairs], right, columns[pairs], out[pairs])

    batch_count = (len(rows) + _PAIRS_AT_ONCE - 1) // _PAIRS_AT_ONCE
    batch_cost = _PAIRS_AT_ONCE * (1 + left.shape[1] // _COLUMNS_PER_STEP)
    threads.spread(work, np.full(batch_count, batch_cost))
    return out


def add_product(sparse: csr_array, left: np.ndarray, right: np.ndarray, threads: Threads) -> None:
    """Add `left @ right.T` to the values that a matrix stores. Both factors are `padded`.

    It is quicker than `product_at`, since a row of `left` is read once for all its pairs.
    """
    start, column, value = csr_parts(sparse)

    def work(rows: slice) -> None:
        _add_product(start[rows.start :], column, value, left[rows], right)

    row_lengths = np.diff(sparse.indptr).astype(np.int64)
    threads.spread(work, row_lengths * (1 + left.shape[1] // _COLUMNS_PER_STEP))


def csr_parts(sparse: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a matrix's `start`, `column` and `value`, in the types that kernels take."""
    return unsigned(sparse.indptr), unsigned(sparse.indices), _single_precision(sparse.data)


def _single_precision(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float32, ("C", "W"))


@kernel
def _times(
    start: np.ndarray, column: np.ndarray, value: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the sparse matrix times the dense one."""
    width = out.shape[1]
    # One strip of columns at a time, so that the strip stays in the cache from row to row.
    for strip in range(width // LANES):
        for row in range(len(out)):
            sums = zeros(out)
            for place in range(start[row], start[row + 1]):
                sums = multiply_add(load(dense[column[place]], strip), value[place], sums)
            store(out[row], strip, sums)
    if width == 1:  # the sum can stay in a register
        for row in range(len(out)):
            dot = np.float32(0)
            for place in range(start[row], start[row + 1]):
                dot += value[place] * dense[column[place], 0]
            out[row, 0] = dot
    elif width % LANES:
        for row in range(len(out)):
            for rest in range(width - width % LANES, width):
                out[row, rest] = 0
            for place in range(start[row], start[row + 1]):
                for rest in range(np.uint64(width - width % LANES), np.uint64(width)):
                    out[row, rest] += value[place] * dense[column[place], rest]


@kernel
def _dense_product(
    start: np.ndarray,
    column: np.ndarray,
    value: np.ndarray,
    right_start: np.ndarray,
    right_column: np.ndarray,
    right_value: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the product of the two sparse matrices to `out`."""
    for row in range(len(out)):
        sums = out[row]
        for place in range(start[row], start[row + 1]):
            middle = column[place]
            factor = value[place]
            for other in range(right_start[middle], right_start[middle + 1]):
                sums[right_column[other]] += factor * right_value[other]


@kernel
def _add_product(
    start: np.ndarray, column: np.ndarray, value: np.ndarray, left: np.ndarray, right: np.ndarray
) -> None:
    """Add to each stored value the dot product of its row of `left` and its row of `right`."""
    for strip in range(left.shape[1] // LANES):
        for row in range(len(left)):
            own = load(left[row], strip)
            for place in range(start[row], start[row + 1]):
                value[place] += total(multiply(own, load(right[column[place]], strip)))


@kernel
def _product_at(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the dot product of each pair's row of `left` and its row of `right`."""
    width = left.shape[1]
    for pair in range(len(out)):
        one = left[rows[pair]]
        other = right[columns[pair]]
        sums = zeros(out)
        for strip in range(width // LANES):
            sums = multiply_add(load(one, strip), load(other, strip), sums)
        dot = total(sums)
        for rest in range(width - width % LANES, width):
            dot += one[rest] * other[rest]
        out[pair] = dot
