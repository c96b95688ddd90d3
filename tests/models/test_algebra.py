"""The shared linear algebra, against NumPy and SciPy."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, local

import numpy as np
import pytest
from scipy.sparse import csr_array

from ipss_bench.models.algebra import blas_threads
from ipss_bench.models.algebra.blas_threads import serial_blas
from ipss_bench.models.algebra.eigenvectors import exact_eigen, leading_eigen
from ipss_bench.models.algebra.products import (
    add_product,
    padded,
    product_at,
    sparse_times_dense,
    sparse_times_sparse,
    with_values,
    without_empty,
)
from ipss_bench.models.algebra.tiled import dense_times_dense, invert, transposed_times
from ipss_bench.util.threads import Threads
from tests.models.conftest import blas_threads_now

rng = np.random.default_rng(0)
SPARSE = csr_array(
    rng.normal(size=(900, 700)) * (rng.random((900, 700)) < 0.6) * (rng.random((900, 1)) < 0.9)
)


def positive_definite(size):
    half = np.random.default_rng(size).normal(size=(size, size))
    return (half @ half.T / size + np.eye(size)).astype(np.float32)


@pytest.mark.parametrize("width", [0, 1, 64, 150])
def test_products_of_any_width_are_the_same_on_any_number_of_threads(width):
    left, right = (np.random.default_rng(size).normal(size=(size, width)) for size in SPARSE.shape)
    rows, columns = SPARSE.nonzero()
    for found, expected in [
        (lambda threads: sparse_times_dense(SPARSE, right, threads), SPARSE @ right),
        (lambda threads: sparse_times_sparse(SPARSE, csr_array(right), threads), SPARSE @ right),
        (lambda threads: dense_times_dense(left, right.T, threads), left @ right.T),
        (lambda threads: dense_times_dense(right, left.T, threads), right @ left.T),
        (lambda threads: transposed_times(left, left[::-1], threads), left.T @ left[::-1]),
        (
            lambda threads: product_at(left, rows, right, columns, threads),
            (left @ right.T)[rows, columns],
        ),
    ]:
        np.testing.assert_allclose(found(Threads(1)), expected, atol=1e-3)
        np.testing.assert_array_equal(found(Threads(3)), found(Threads(1)))


@pytest.mark.parametrize("width", [1, 150])
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_product_is_added_only_where_values_are_stored(width, jobs):
    left, right = (np.random.default_rng(size).normal(size=(size, width)) for size in SPARSE.shape)
    sums = with_values(SPARSE, 2)
    add_product(sums, padded(left), padded(right), Threads(jobs))
    np.testing.assert_allclose(sums.data, 2 + (left @ right.T)[SPARSE.nonzero()], atol=1e-3)


@pytest.mark.parametrize("size", [1, 5, 256, 1100])
def test_the_inverse_is_the_same_on_any_number_of_threads(size):
    matrix = positive_definite(size)
    one = matrix.copy()
    three = matrix.copy()
    invert(one, Threads(1))
    invert(three, Threads(3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one @ matrix, np.eye(size), atol=1e-5)
    with pytest.raises(np.linalg.LinAlgError):
        invert(-matrix, Threads(1))


def test_blas_stays_serial_until_the_last_of_two_overlapping_tasks_ends(two_blas_threads):
    second_has_begun = Event()
    first_has_ended = Event()

    def second_task():
        with serial_blas():
            second_has_begun.set()
            assert first_has_ended.wait(60)
            return blas_threads_now()

    with ThreadPoolExecutor(1) as pool:
        with serial_blas():
            second = pool.submit(second_task)
            assert second_has_begun.wait(60)
        first_has_ended.set()
        assert second.result() == {1}
        assert blas_threads_now() == {2}


def test_accelerate_is_limited_in_each_thread_that_multiplies(monkeypatch):
    class Accelerate(local):
        """Stands in for Apple's library, which keeps its setting by thread."""

        setting = 0

        def BLASGetThreading(self):  # noqa: N802
            return self.setting

        def BLASSetThreading(self, setting):  # noqa: N802
            self.setting = setting

    accelerate = Accelerate()
    seen = []
    monkeypatch.setattr(blas_threads, "_accelerate", lambda: accelerate)
    monkeypatch.setattr(np, "matmul", lambda *_, out: seen.append(accelerate.setting))
    dense_times_dense(np.ones((3000, 300)), np.ones((300, 300)), Threads(2))
    assert seen == [1, 1, 1]
    dense_times_dense(np.ones((3, 3)), np.ones((3, 3)), Threads(1))
    assert accelerate.setting == 0


def test_empty_rows_and_columns_are_dropped_and_stored_zeros_are_not():
    matrix = csr_array(([1.0, 0, 2], [1, 3, 1], [0, 0, 2, 2, 3, 3]), shape=(5, 5))
    assert without_empty(matrix).toarray().tolist() == [[1, 0], [2, 0]]


def test_exact_eigenvectors_where_the_spectrum_is_flat():
    matrix = SPARSE[:150, :120]
    _, singular, directions = np.linalg.svd(matrix.toarray())
    values, vectors = exact_eigen(matrix, 10)
    np.testing.assert_allclose(values, singular[:10] ** 2, rtol=1e-5)
    np.testing.assert_allclose(np.abs(directions[:10] @ vectors), np.eye(10), atol=1e-4)


def test_leading_eigenvectors_and_no_more_than_the_matrix_has():
    low_rank = csr_array(rng.normal(size=(200, 6)) @ rng.normal(size=(6, 90)))
    _, singular, directions = np.linalg.svd(low_rank.toarray())
    values, vectors = leading_eigen(low_rank, 4, 3, Threads(1))
    np.testing.assert_allclose(values, singular[:4] ** 2, rtol=1e-4)
    np.testing.assert_allclose(np.abs(directions[:4] @ vectors), np.eye(4), atol=1e-3)
    assert leading_eigen(low_rank, 20, 3, Threads(1))[1].shape == (90, 6)
