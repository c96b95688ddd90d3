"""Pieces that several measures share. Your own measures may import them too."""

from math import exp, log, sqrt

import numpy as np

from ipss_bench.data.statistics import NOISE
from ipss_bench.similarity.measure import CoRating, Pair, Sums

_LOGS = np.array([log(1 + count) for count in range(1024)])


def log_one_plus(count: int) -> float:
    """ln(1 + count). On sparse data, a logarithm would be half the work of a pair."""
    return _LOGS[count] if count < len(_LOGS) else log(1 + count)


def sigmoid(t: float) -> float:
    return 1 / (1 + exp(-t))


def denoised(value: float) -> float:
    """Zero for a ratio that differs from zero only by rounding."""
    return 0.0 if abs(value) < NOISE else value


def jaccard_of(pair: Pair) -> float:
    return pair.n / (pair.i.count + pair.j.count - pair.n)


def cosine_terms(r: CoRating) -> Sums:
    """The terms for `cosine_of`."""
    return r.x * r.y, r.x * r.x, r.y * r.y


def cosine_of(xy: float, xx: float, yy: float) -> float:
    return denoised(xy / sqrt(xx * yy))


def centred_terms(r: CoRating, x: float, y: float) -> Sums:
    """The terms for `centred_cosine_of`, given the two ratings less their centres."""
    return x * y, x * x, y * y, r.x * r.x, r.y * r.y


def centred_cosine_of(sums: Sums) -> float:
    """Zero where centring left nothing of one item's ratings but rounding noise."""
    xy, xx, yy, raw_xx, raw_yy = sums
    return 0.0 if xx < NOISE * raw_xx or yy < NOISE * raw_yy else cosine_of(xy, xx, yy)
