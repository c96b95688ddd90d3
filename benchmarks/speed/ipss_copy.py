"""IPSS as a user would write it from the paper, sharing no code with the built-in one."""

from math import exp, log, sqrt
from typing import Any

from ipss_bench import Measure


def logistic(t: float) -> float:
    return 1 / (1 + exp(-t))


def terms(r: Any) -> tuple[float]:
    apart, from_mean = abs(r.x - r.y), abs((r.x + r.y) / 2 - r.user.mean)
    return (
        logistic(-apart) * logistic(abs((r.x - r.scale.mid) * (r.y - r.scale.mid))) * logistic(-from_mean),
    )


def finish(sums: Any, pair: Any) -> float:
    return sums[0] * pair.n / log(1 + pair.n) / sqrt(pair.i.count * pair.j.count)


ipss_copy = Measure(terms, finish, symmetric=True)
