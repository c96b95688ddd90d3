"""Similarities between users, or between items, as features whose dot products approximate them.

`counts` holds each one's number of ratings. The approximations are closest for those with the most.
"""

import numpy as np
from scipy.sparse import csr_array

from ipss_bench.models.algebra.products import padded, scaled, times, with_values
from ipss_bench.models.algebra.solvers import eigen, leading_eigen, random_columns
from ipss_bench.util.threads import Threads

_LANDMARKS = 512
_SHRINKAGE = 20
_CLOSENESS = 3  # how fast `nearness` falls with the cosine


def activity(counts: np.ndarray) -> np.ndarray:
    """One feature: the centred logarithm of the count."""
    logarithms = np.log1p(counts)
    return (logarithms - np.average(logarithms, weights=counts))[:, None]


def overlap(ratings: csr_array, rank: int, threads: Threads) -> np.ndarray:
    """The cosine of who rated what, between rows. A column counts by one over the root of its ratings."""
    column_counts = np.bincount(ratings.indices, minlength=ratings.shape[1])
    rated = scaled(with_values(ratings, 1), columns=np.maximum(column_counts, 1) ** -0.25)
    rated = scaled(rated, rows=np.maximum(rated.power(2).sum(axis=1), 1e-12) ** -0.5)
    return _projected(rated, scaled(rated, rows=np.diff(ratings.indptr) ** 0.5), rank, threads)


def agreement(residuals: csr_array, rank: int, threads: Threads) -> np.ndarray:
    """How alike the rows' residuals from the bias model are."""
    counts = np.diff(residuals.indptr)
    rows = (counts + _SHRINKAGE) ** -0.25
    columns = (np.bincount(residuals.indices, minlength=residuals.shape[1]) + _SHRINKAGE) ** -0.25
    residuals = scaled(residuals, rows, columns)
    return _levelled(_projected(scaled(residuals, rows), residuals, rank, threads), counts)


def taste(
    own: np.ndarray, other: np.ndarray, counts: np.ndarray, other_counts: np.ndarray, rank: int
) -> np.ndarray:
    """How alike the rows of the completed ratings `own @ other.T` are, once centred both ways."""
    own, other = own - _shares(counts) @ own, other - _shares(other_counts) @ other
    values, vectors = eigen(other.T * _shares(other_counts) @ other)
    return _levelled(_principal(own @ (vectors * np.sqrt(values)), counts, rank), counts)


def nearness(overlaps: np.ndarray, tastes: np.ndarray, counts: np.ndarray, rank: int) -> np.ndarray:
    """A similarity that is high only for close neighbours in both of the others, by Nyström's method."""
    points = _unit_rows(np.hstack([_unit_rows(overlaps[:, :30]), tastes / 2]))
    # The largest of these keys are a sample in proportion to the counts.
    keys = np.abs(random_columns(len(counts), 1)[:, 0], dtype=float) ** (1 / (counts + 1e-9))
    landmarks = np.argsort(-keys, kind="stable")[:_LANDMARKS]
    similarities = np.exp(_CLOSENESS * (points @ points[landmarks].T - 1))
    values, vectors = eigen(similarities[landmarks])
    return _principal(similarities @ (vectors / np.sqrt(values)), counts, rank)


def _projected(rows: csr_array, weighted: csr_array, rank: int, threads: Threads) -> np.ndarray:
    """The rows' coordinates along the leading directions of their weighted copy."""
    _, directions = leading_eigen(weighted, rank, 4, threads)
    return times(rows, padded(directions), threads)[:, : directions.shape[1]]


def _levelled(features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Part of the way to unit length, so that a row of which little is known stays near zero."""
    squares = np.vecdot(features, features)
    return features / np.sqrt((squares + _shares(counts) @ squares) / 2 + 1e-12)[:, None]


def _shares(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum()).astype(np.float32)


def _unit_rows(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-9)


def _principal(features: np.ndarray, counts: np.ndarray, rank: int) -> np.ndarray:
    return features @ eigen(features.T * _shares(counts) @ features, rank)[1]
