"""What the paper says of its Figures 1 to 4, as data. Its lists are ranked by prediction."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import nan
from typing import Literal, NamedTuple

from ipss_bench.evaluation.settings import STEPS_OF_FIVE as SIZES

BASELINES = ("cc", "pcc", "acc", "cpcc", "wpcc", "spcc", "jmsd")
MEASURES = (*BASELINES, "ipss")
ERRORS, LISTS = ("mae", "rmse"), ("precision", "recall")

# Percent by which IPSS's error is lower at k = 10, in the order of BASELINES.
LOWER_BY = {
    "movielens": {
        "mae": (10.83, 14.24, 7.20, 1.39, 1.94, 15.52, 3.06),
        "rmse": (7.37, 9.42, 4.90, -0.18, 1.12, 10.51, 1.20),
    },
    "jester": {
        "mae": (11.01, 5.26, 6.97, 10.93, 5.26, 5.26, 17.07),
        "rmse": (9.42, 3.76, 4.00, 9.33, 3.76, 3.76, 13.80),
    },
}
_PRINTED_RMSE = {"ipss": 1.0985, "cpcc": 1.0965}
# The paper prints two of MovieLens's RMSEs at k = 10. The others follow from its gaps.
MOVIELENS_RMSE = {
    measure: round(_PRINTED_RMSE["ipss"] / (1 - gap / 100), 4)
    for measure, gap in zip(BASELINES, LOWER_BY["movielens"]["rmse"], strict=True)
} | _PRINTED_RMSE


class Best(NamedTuple):
    """The best value that any of these measures has at any of these k (errors) or N (lists)."""

    measures: tuple[str, ...]
    sizes: tuple[int, ...]


Leads = tuple[tuple[Best, Best], ...]  # in each pair the first is said to be the better


class Claim(NamedTuple):
    id: str
    kind: Literal["gap", "level", "ordering", "trend"]
    metric: str
    text: str
    paper: float = nan
    leads: Leads = ()
    steps: Leads = ()  # a trend's moves from each size to the next
    subject: Best | None = None  # whose level is stated

    @property
    def measures(self) -> set[str]:
        parts = [self.subject] if self.subject else [best for pair in self.leads for best in pair]
        return {measure for best in parts for measure in best.measures}


def _at(measure: str, size: int = 10) -> Best:
    return Best((measure,), (size,))


def _name(metric: str) -> str:
    return metric.upper() if metric in ERRORS else metric


def _gap(metric: str, baseline: str, percent: float) -> Claim:
    side = "lower" if metric in ERRORS else "higher"
    size = "k" if metric in ERRORS else "N"
    text = f"IPSS's {_name(metric)} is {side} than {baseline.upper()}'s at {size} = 10, in percent"
    return Claim(f"{metric}-gap-{baseline}", "gap", metric, text, percent, ((_at("ipss"), _at(baseline)),))


def _gaps(dataset: str, rival: str, gains: Mapping[str, float]) -> Iterator[Claim]:
    for metric, percents in LOWER_BY[dataset].items():
        yield from (_gap(metric, *pair) for pair in zip(BASELINES, percents, strict=True))
    yield from (_gap(metric, rival, gain) for metric, gain in gains.items())


def _ordering(
    metric: str,
    name: str,
    text: str,
    leaders: Sequence[str],
    others: Sequence[str],
    sizes: Sequence[int] = SIZES,
) -> Claim:
    leads = tuple(
        (_at(leader, size), _at(other, size))
        for leader in leaders
        for other in others
        if other not in leaders
        for size in sizes
    )
    return Claim(f"{metric}-{name}", "ordering", metric, text.format(_name(metric)), leads=leads)


def _list_orderings(runners_up: Sequence[str], words: str) -> Iterator[Claim]:
    for metric in LISTS:
        yield _ordering(metric, "best", "IPSS has the highest {} at every N", ["ipss"], BASELINES)
        yield _ordering(metric, "best-baselines", f"{words} in {{}} at every N", runners_up, BASELINES)


def _trends(metric: str, words: str, best_first: Sequence[int]) -> Iterator[Claim]:
    for name, whose, measures in ("ipss", "IPSS's", ["ipss"]), ("baselines", "Every baseline's", BASELINES):
        ends = tuple((_at(measure, best_first[0]), _at(measure, best_first[-1])) for measure in measures)
        steps = tuple(
            (_at(measure, better), _at(measure, worse))
            for measure in measures
            for better, worse in pairwise(best_first)
        )
        text = f"{whose} {_name(metric)} {words}"
        yield Claim(f"{metric}-trend-{name}", "trend", metric, text, leads=ends, steps=steps)


def _movielens() -> Iterator[Claim]:
    yield from _gaps("movielens", "jmsd", {"precision": 67.79, "recall": 67.86})
    for measure, rmse in MOVIELENS_RMSE.items():
        text = f"{measure.upper()}'s RMSE at k = 10" + ", implied by its gap" * (measure not in _PRINTED_RMSE)
        yield Claim(f"rmse-level-{measure}", "level", "rmse", text, rmse, subject=_at(measure))
    yield _ordering("mae", "best", "IPSS has the lowest {} at every k", ["ipss"], BASELINES)
    others = [baseline for baseline in BASELINES if baseline != "cpcc"]
    yield _ordering(
        "rmse", "best-but-cpcc", "IPSS has the lowest {} at every k, CPCC aside", ["ipss"], others
    )
    yield _ordering("rmse", "below-cpcc", "IPSS's {} is below CPCC's at k = 5", ["ipss"], ["cpcc"], SIZES[:1])
    yield _ordering(
        "rmse", "above-cpcc", "IPSS's {} is above CPCC's from k = 10", ["cpcc"], ["ipss"], SIZES[1:]
    )
    yield from _list_orderings(["wpcc", "jmsd"], "WPCC and JMSD are the best baselines")
    for metric in ERRORS:
        yield from _trends(metric, "falls as k grows", SIZES[::-1])
    yield from _trends("precision", "falls as N grows", SIZES)
    yield from _trends("recall", "rises as N grows", SIZES[::-1])


def _jester() -> Iterator[Claim]:
    yield from _gaps("jester", "acc", {"precision": 7.46, "recall": 7.45})
    ipss, baselines = Best(("ipss",), SIZES), Best(BASELINES, SIZES)
    for metric, own, theirs in ("mae", 3.4839, 3.6287), ("rmse", 4.4974, 4.5758):
        least = f"least {_name(metric)} over k"
        yield Claim(f"{metric}-level-ipss", "level", metric, f"IPSS's {least}", own, subject=ipss)
        yield Claim(
            f"{metric}-level-baselines", "level", metric, f"The baselines' {least}", theirs, subject=baselines
        )
        leads = tuple((ipss, Best((baseline,), SIZES)) for baseline in BASELINES)
        text = f"IPSS's {least} is below every baseline's"
        yield Claim(f"{metric}-best", "ordering", metric, text, leads=leads)
    yield from _list_orderings(["acc"], "ACC is the best baseline")


CLAIMS = {"movielens": tuple(_movielens()), "jester": tuple(_jester())}
