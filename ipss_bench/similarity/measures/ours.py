"""Measures of this project's own. They are not the paper's."""

from math import log

from ipss_bench.similarity.maths import cosine_of
from ipss_bench.similarity.measure import CoRating, Measure, Pair, Sums
from ipss_bench.similarity.measures.paper import pss, raters


def ipss_plus_terms(r: CoRating) -> Sums:
    return pss(r), r.x_residual * r.y_residual, r.x_residual**2, r.y_residual**2


def ipss_plus_finish(sums: Sums, pair: Pair) -> float:
    return sums[0] / (log(1 + pair.n) * raters(pair)) * max(cosine_of(*sums[1:]), 0.0) ** 0.5


ipss_plus = Measure(ipss_plus_terms, ipss_plus_finish, symmetric=True, formula="", source="")
