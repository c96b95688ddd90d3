"""What the project aims for, worked out from the measurements."""

from collections.abc import Iterator
from math import isnan
from typing import NamedTuple

from benchmarks.speed.log import Log
from benchmarks.speed.workload import HAND_DRIVEN, LENSKIT, OURS, SIMILARIPY

_UNMEASURED = float("nan")
_WHOLE_JOB_FACTORS = {"ml-100k": 50, "ml-1m": 75, "jester-3": 200}
_MOVIELENS = "ml-100k", "ml-1m"


class Target(NamedTuple):
    what: str
    measured: float
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def verdict(self) -> str:
        if isnan(self.measured) or isnan(self.bound):
            return "not measured"
        is_met = self.measured >= self.bound if self.most is None else self.measured <= self.bound
        return "met" if is_met else "**missed**"

    @property
    def bound(self) -> float:
        return next(bound for bound in (self.least, self.most) if bound is not None)


def targets(log: Log) -> Iterator[Target]:
    def took(section: str, dataset: str, task: str, who: str = OURS) -> float:
        found = log.measurements.get((section, dataset, who, task))
        return found.seconds if found else _UNMEASURED

    def peak(section: str, dataset: str, task: str) -> float:
        found = log.measurements.get((section, dataset, OURS, task))
        return found.peak_mib if found and not isnan(found.seconds) else _UNMEASURED

    def lead(section: str, dataset: str, task: str, peer: str) -> float:
        return took(section, dataset, task, peer) / took(section, dataset, task)

    for dataset, factor in _WHOLE_JOB_FACTORS.items():
        for peer in LENSKIT, HAND_DRIVEN:
            yield Target(
                f"Whole job on {dataset}, faster than {peer}",
                lead("whole", dataset, "whole job", peer),
                "×",
                factor,
            )
    yield Target("Whole job on ml-100k, memory", peak("whole", "ml-100k", "whole job"), " MiB", most=1024)
    yield Target("`--help`", took("startup", "ml-100k", "--help"), " s", most=0.5)
    first, later = (took("startup", "ml-100k", task) for task in ("first run", "next run"))
    yield Target("First run after installing, less the next", first - later, " s", most=15)
    one, two = (took("cores", "ml-1m", task) for task in ("one core", "two cores"))
    yield Target("Two cores on ml-1m, faster than one", one / two, "×", 1.7)

    for dataset in _MOVIELENS:
        for measure, peers in ("cosine", [SIMILARIPY]), ("centred_cosine", [SIMILARIPY, LENSKIT]):
            least_lead = min(lead("similarity", dataset, measure, peer) for peer in peers)
            yield Target(f"`{measure}` on {dataset}, faster than the fastest peer", least_lead, "×", 2)
        ipss, cosine = (took("similarity", dataset, measure) for measure in ("ipss", "cosine"))
        yield Target(f"`ipss` on {dataset}, over the time of `cosine`", ipss / cosine, "×", most=2)
        copy, built_in = (took("plugin", dataset, task) for task in ("copy", "built-in"))
        yield Target(f"A user's IPSS on {dataset}, over the built-in's time", copy / built_in, "×", most=1.2)
        for task in "batch predict", "one user's recommend":
            for peer in LENSKIT, HAND_DRIVEN:
                what = f"{task.capitalize()} on {dataset}, faster than {peer}"
                yield Target(what, lead("serving", dataset, task, peer), "×", 5)
    for task in "sorted", "shuffled, with times":
        what = f"Reading a million ratings ({task}), over the time of `pandas.read_csv`"
        yield Target(what, 1 / lead("reading", "ml-1m", task, "pandas"), "×", most=1.5)

    run, tests = (took("studies", "ml-100k", task) for task in ("run", "significance and claims"))
    yield Target("Time that significance adds to a run", 100 * tests / (run - tests), "%", most=15)
    yield Target("The MovieLens audit", took("studies", "ml-100k", "audit"), " s", most=180)
    yield Target("`configs/best.yaml`", took("studies", "ml-100k", "tuning"), " s", most=120)

    largest = "synthetic-25m"
    ranked, unranked = (took("scale", largest, task) for task in ("run", "run without top-N"))
    fit, top_n = (took("scale", largest, task, HAND_DRIVEN) for task in ("fit", "top-N"))
    yield Target(f"Memory on {largest}", peak("scale", largest, "run"), " MiB", most=3072)
    yield Target(f"Run without top-N on {largest}, against LensKit's fit", unranked, " s", most=fit)
    yield Target(
        f"Top-N on {largest}, faster than {HAND_DRIVEN} (scaled)", top_n / (ranked - unranked), "×", 10
    )

    if (small := log.sizes.get("ml-1m")) and (large := log.sizes.get("synthetic-10m")):
        memory, time = (
            of("scale", large.dataset, "run") / of("scale", small.dataset, "run") for of in (peak, took)
        )
        work = (large.coratings + large.candidates) / (small.coratings + small.candidates)
        span = "from 1 to 10 million ratings"
        yield Target(
            f"Growth of memory {span}, against the ratings'", memory, "×", most=large.ratings / small.ratings
        )
        yield Target(f"Growth of time {span}, against co-ratings plus candidates", time, "×", most=work)
