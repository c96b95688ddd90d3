"""Many small ridge regressions, each by conjugate gradients while its data is in the cache."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ipss_bench.jit.kernels import aligned_zeros, helper, kernel
from ipss_bench.jit.simd import (
    LANES,
    STRIP_LANES,
    load,
    multiply,
    multiply_add,
    store,
    total,
    zeros,
)
from ipss_bench.models.algebra.products import csr_parts
from ipss_bench.util.threads import Threads

_TOLERANCE = 1e-4  # of a residual's length, as a share of its target's
_HAS_WIDE_REGISTERS = STRIP_LANES > 16  # as with AVX-512


class _Systems(NamedTuple):
    """The matrices of `solve_rows`, with its sparse weights as the three arrays of a CSR matrix."""

    start: np.ndarray
    column: np.ndarray
    weight: np.ndarray
    features: np.ndarray
    shared: np.ndarray
    l2: np.float32


def solve_rows(
    *,
    weights: csr_array,
    shared: np.ndarray,
    l2: float,
    features: np.ndarray,
    targets: np.ndarray,
    solutions: np.ndarray,
    steps: int,
    threads: Threads,
) -> None:
    """Move each row x of `solutions` towards (Fᵀ W F + shared + l2 I) x = its row of `targets`.

    F is `features`, and W is diagonal with the row's `weights`. An empty `shared` stands for zero.
    All the dense arrays are `padded`. Each row takes at most `steps` steps.
    """
    start, column, weight = csr_parts(weights)
    width = features.shape[1]

    def work(rows: slice) -> None:
        systems = _Systems(
            start=start[rows.start :],
            column=column,
            weight=weight,
            features=features,
            shared=shared,
            l2=np.float32(l2),
        )
        scratch = aligned_zeros((4, width), np.float32)
        _solve_rows(systems, targets[rows], solutions[rows], steps, scratch)

    vectors_read = np.diff(weights.indptr) + np.int64(len(shared) + 8)
    threads.spread(work, vectors_read * (width // 4))


@kernel
def _solve_rows(
    systems: _Systems, targets: np.ndarray, solutions: np.ndarray, steps: int, scratch: np.ndarray
) -> None:
    """Run conjugate gradients on each row. `error` and `goal` are squared lengths."""
    residual = scratch[0]
    direction = scratch[1]
    change = scratch[2]
    factors = scratch[3]
    minus_one = np.float32(-1)
    for row in range(len(solutions)):
        solution = solutions[row]
        target = targets[row]
        _apply(systems, row, solution, change, factors)
        _add_multiple(residual, target, minus_one, change)
        _add_multiple(direction, target, minus_one, change)
        error = _dot(residual, residual)
        goal = _TOLERANCE**2 * _dot(target, target) + 1e-20
        for _ in range(steps):
            if error <= goal:
                break
            _apply(systems, row, direction, change, factors)
            length = error / _dot(direction, change)
            _add_multiple(solution, solution, length, direction)
            _add_multiple(residual, residual, -length, change)
            previous_error = error
            error = _dot(residual, residual)
            _add_multiple(direction, residual, error / previous_error, direction)


@helper
def _apply(
    systems: _Systems, row: int, vector: np.ndarray, out: np.ndarray, factors: np.ndarray
) -> None:
    """Set `out` to this row's matrix times the vector. `factors` is scratch space."""
    start, column, weight, features, shared, l2 = systems
    for strip in range(len(out) // LANES):
        sums = multiply(load(vector, strip), l2)
        for place in range(len(shared)):
            sums = multiply_add(load(shared[place], strip), vector[place], sums)
        store(out, strip, sums)
    if len(out) == LANES and _HAS_WIDE_REGISTERS:
        sums = load(out, 0)
        own = load(vector, 0)
        for place in range(start[row], start[row + 1]):
            feature = load(features, column[place])
            sums = multiply_add(feature, weight[place] * total(multiply(feature, own)), sums)
        store(out, 0, sums)
        return

    # The registers cannot hold both the vector and the sums, so each has a loop of its own.
    end = np.int64(start[row + 1])
    for first in range(np.int64(start[row]), end, LANES):
        columns = column[first : min(first + LANES, end)]
        weights = weight[first:]
        store(factors, 0, zeros(factors))
        for strip in range(len(out) // LANES):
            own = load(vector, strip)
            for at in range(np.uint64(len(columns))):
                factors[at] += total(multiply(load(features[columns[at]], strip), own))
        for strip in range(len(out) // LANES):
            sums = load(out, strip)
            for at in range(np.uint64(len(columns))):
                feature = load(features[columns[at]], strip)
                sums = multiply_add(feature, weights[at] * factors[at], sums)
            store(out, strip, sums)


@helper
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    sums = zeros(one)
    for strip in range(len(one) // LANES):
        sums = multiply_add(load(one, strip), load(other, strip), sums)
    return total(sums)


@helper
def _add_multiple(out: np.ndarray, base: np.ndarray, factor: float, added: np.ndarray) -> None:
    """Set `out` to `base + factor * added`."""
    for strip in range(len(out) // LANES):
        store(out, strip, multiply_add(load(added, strip), factor, load(base, strip)))
