"""The usual rivals, beyond the paper's."""

from math import sqrt

from ipss_bench.similarity.maths import NOISE, centred_cosine_of, centred_terms, denoised, sigmoid
from ipss_bench.similarity.measure import CoRating, Measure, Pair, Sums
from ipss_bench.similarity.measures.paper import pss


def product(r: CoRating) -> Sums:
    return (r.x * r.y,)


def nothing(r: CoRating) -> Sums:
    return ()


cosine = Measure(
    product,
    lambda sums, pair: denoised(sums[0] / (pair.i.norm * pair.j.norm)),
    symmetric=True,
    formula="Σxy / √(qᵢ · qⱼ), with norms over all raters",
    source="equals similaripy's cosine",
)

centred_cosine = Measure(
    lambda r: ((r.x - r.i.mean) * (r.y - r.j.mean),),
    lambda sums, pair: denoised(sums[0] / (pair.i.std * pair.j.std * sqrt(pair.i.count * pair.j.count))),
    symmetric=True,
    formula="Σ(x − μᵢ)(y − μⱼ) / (sᵢ√Nᵢ · sⱼ√Nⱼ)",
    source="equals the similarity of LensKit's item kNN",
)


def asymmetric_finish(sums: Sums, pair: Pair) -> float:
    full_cosine = denoised(sums[0] / (pair.i.norm * pair.j.norm))
    return full_cosine * (pair.j.norm / pair.i.norm) ** (2 * pair.params.alpha - 1)


asymmetric_cosine = Measure(
    product,
    asymmetric_finish,
    params={"alpha": 0.5},
    search={"alpha": (0.2, 0.35, 0.5, 0.65, 0.8)},
    formula="Σxy / (qᵢ^alpha · qⱼ^(1 − alpha))",
    source="Aiolli, 2013; equals similaripy's asymmetric_cosine",
)

msd = Measure(
    lambda r: ((r.x - r.y) ** 2,),
    lambda sums, pair: 1 / (1 + sums[0] / pair.n),
    symmetric=True,
    formula="1 / (1 + Σ(x − y)² / n)",
    source="equals Surprise's msd",
)

jaccard = Measure(
    nothing,
    lambda sums, pair: pair.n / (pair.i.count + pair.j.count - pair.n),
    symmetric=True,
    formula="n / (Nᵢ + Nⱼ − n)",
    source="Jaccard, 1901; equals similaripy's jaccard on binary data",
)

dice = Measure(
    nothing,
    lambda sums, pair: 2 * pair.n / (pair.i.count + pair.j.count),
    symmetric=True,
    formula="2n / (Nᵢ + Nⱼ)",
    source="Dice, 1945; equals similaripy's dice on binary data",
)


def tversky_finish(sums: Sums, pair: Pair) -> float:
    only_i, only_j = pair.i.count - pair.n, pair.j.count - pair.n
    return pair.n / (pair.n + pair.params.alpha * only_i + pair.params.beta * only_j)


tversky = Measure(
    nothing,
    tversky_finish,
    params={"alpha": 1, "beta": 1},
    search={"alpha": (0.1, 0.3, 1), "beta": (0.1, 0.3, 1)},
    formula="n / (n + alpha · (Nᵢ − n) + beta · (Nⱼ − n))",
    source="Tversky, 1977; equals similaripy's tversky on binary data",
)

rp3beta = Measure(
    lambda r: (r.user.count**-r.params.alpha,),
    lambda sums, pair: sums[0] / (pair.j.count**pair.params.alpha * pair.i.count**pair.params.beta),
    params={"alpha": 1, "beta": 0.5},
    search={"alpha": (0.4, 0.7, 1), "beta": (0, 0.2, 0.35, 0.5, 0.7)},
    formula="Σ a^−alpha / (Nⱼ^alpha · Nᵢ^beta); beta: 0 is P3α, and beta matters only to sums, not to means",
    source="Paudel et al., 2016; equals similaripy's rp3beta on binary data, transposed",
)

pearson_baseline = Measure(
    lambda r: centred_terms(r, r.x_residual, r.y_residual),
    lambda sums, pair: centred_cosine_of(sums) * (pair.n - 1) / (pair.n - 1 + pair.params.shrinkage),
    params={"shrinkage": 100},
    symmetric=True,
    formula="cos(x − bᵤᵢ, y − bᵤⱼ) · (n − 1) / (n − 1 + shrinkage)",
    source="Koren, 2010; equals Surprise's pearson_baseline",
)


def side(rating: float, centre: float, span: float) -> float:
    """How far a rating is from a centre. By rounding, a mean may miss a rating that it equals."""
    return 0.0 if abs(rating - centre) < NOISE * span else rating - centre


def pip_terms(r: CoRating) -> Sums:
    x, y = side(r.x, r.scale.mid, r.scale.span), side(r.y, r.scale.mid, r.scale.span)
    disagree = x * y < 0
    proximity = (2 * r.scale.span + 1 - abs(r.x - r.y) * (2 if disagree else 1)) ** 2
    impact = (abs(x) + 1) * (abs(y) + 1)
    x, y = side(r.x, r.user.mean, r.scale.span), side(r.y, r.user.mean, r.scale.span)
    popularity = 1 + ((x + y) / 2) ** 2 if x * y > 0 else 1.0
    return (proximity * (1 / impact if disagree else impact) * popularity,)


pip = Measure(
    pip_terms,
    lambda sums, pair: sums[0],
    symmetric=True,
    formula="Σ proximity · impact · popularity",
    source="Ahn, 2008, with users and items swapped",
)


def nhsm_finish(sums: Sums, pair: Pair) -> float:
    preference = sigmoid(-abs(pair.i.mean - pair.j.mean) * abs(pair.i.std - pair.j.std))
    return sums[0] * pair.n / (pair.i.count * pair.j.count) * preference


nhsm = Measure(
    pss,
    nhsm_finish,
    symmetric=True,
    formula="PSS · n / (Nᵢ · Nⱼ) · σ(−abs(μᵢ − μⱼ) · abs(sᵢ − sⱼ))",
    source="Liu et al., 2014, with users and items swapped",
)
