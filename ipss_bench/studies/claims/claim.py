"""A written claim, tied to the numbers of a run that it speaks of."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from math import inf, nan
from typing import Any, NamedTuple

from ipss_bench.config.plan import Plan
from ipss_bench.errors import InputError, nearest
from ipss_bench.metrics import METRICS
from ipss_bench.studies.claims.forms import Statement
from ipss_bench.studies.numbers import Number, metric_name, numbers, reported

Side = tuple[Number, ...]  # stands for the best of these numbers
Leads = tuple[tuple[Side, Side], ...]  # in each pair the first is said to be the better
_AXES = {"k": "k", "n": "N"}


class Claim(NamedTuple):
    id: str
    text: str
    kind: str  # level, gap, ordering, trend or cold start
    said: Statement
    subject: Side = ()  # whose level is stated
    leads: Leads = ()
    steps: Leads = ()  # a trend's moves from each size to the next

    @property
    def figure(self) -> float:
        return next((it for it in (self.said.value, self.said.by_percent) if it is not None), nan)

    @property
    def numbers(self) -> list[Number]:
        sides = [self.subject, *(side for pair in self.leads + self.steps for side in pair)]
        return list(dict.fromkeys(number for side in sides for number in side))


def make_claim(said: Statement, plan: Plan, place: int) -> Claim:
    """Raises InputError if the run will not give a number that the claim needs."""
    _check_cold_start(said, plan)
    labels = said.order or said.measure + said.beats
    offered = {label: _offered(plan, label, said.metric) for label in labels}
    trend = said.falls_with or said.rises_with
    sizes = {axis: _sizes(said, axis, offered.values(), axis in (trend, *said.best_over)) for axis in _AXES}

    def groups(values: Sequence[Any], axis: str) -> list[Sequence[Any]]:
        return [values] if axis in said.best_over else [[value] for value in values]

    def side(names: Sequence[str], ks: Sequence[Any], ns: Sequence[Any]) -> Side:
        # Where the claim lists no k, each measure brings its own.
        wanted = [
            (name, k, n)
            for name in names
            for k in (
                ks if said.k or ks == [None] else sorted({key.k for _, key in offered[name]}, key=_place)
            )
            for n in ns
        ]
        return tuple(_number(plan, offered[name], k=k, n=n, score=said.score) for name, k, n in wanted)

    places = list(product(*(groups(sizes[axis], axis) for axis in _AXES)))
    owners = groups(said.measure, "measure")
    parts: dict[str, Any]
    if trend:
        kind, curves = "trend", []
        is_best_last = bool(said.rises_with) == METRICS[said.metric].higher_is_better
        for name, other in product(owners, sizes["n" if trend == "k" else "k"]):
            curve = side(name, *((sizes["k"], [other]) if trend == "k" else ([other], sizes["n"])))
            if len(set(curve)) < 2:
                raise InputError(f"a trend needs two values of {trend} or more, and {name[0]} has not.")
            curves.append([(number,) for number in (curve[::-1] if is_best_last else curve)])
        steps = tuple(step for curve in curves for step in pairwise(curve))
        parts = {"leads": tuple((curve[0], curve[-1]) for curve in curves), "steps": steps}
    elif said.value is not None:
        kind, parts = "level", {"subject": side(said.measure, *places[0])}
    else:
        rivals = groups([name for name in said.beats if name not in said.measure], "measure")
        pairs = list(pairwise([name] for name in said.order) if said.order else product(owners, rivals))
        if not pairs or not all(rival for _, rival in pairs):
            raise InputError("name two different measures to compare.")
        kind = "cold start" if said.new else "gap" if said.by_percent else "ordering"
        parts = {"leads": tuple((side(a, *at), side(b, *at)) for a, b in pairs for at in places)}
    if kind in ("level", "gap") and (len(places) * len(owners) > 1 or len(parts.get("leads", ())) > 1):
        raise InputError("one figure cannot stand for a list. Write a claim for each, or add best_over.")
    if said.new and len(owners) > 1:
        raise InputError("a claim on cold start is about one measure. Write a claim for each.")
    claim = Claim(said.id or f"claim-{place}", "", kind, said, **parts)
    return claim._replace(text=said.text or _text(claim))


def _check_cold_start(said: Statement, plan: Plan) -> None:
    sides = [f"{side}s" for side in plan.config.cold_start.sides] if plan.config.cold_start else []
    if sides and said.new not in sides:
        raise InputError(f"the run is of cold start, so the claim needs `new: {'` or `new: '.join(sides)}`.")
    if said.new and not sides:
        raise InputError("'new' needs a config with `cold_start`.")


def _offered(plan: Plan, label: str, metric: str) -> list[Number]:
    if label not in (labels := [*(entry.label for entry in plan.entries), *plan.baselines()]):
        raise InputError(f"the config has no measure labelled '{label}'. {nearest(label, labels)}")
    if not (found := numbers(plan, label, metric)):
        has = [name for name in METRICS if numbers(plan, label, name)]
        raise InputError(f"the run gives no {metric} for {label}, only {', '.join(has) or 'nothing'}.")
    return found


def _sizes(said: Statement, axis: str, offered: Iterable[list[Number]], is_swept: bool) -> list[Any]:
    """The values of k or N that the claim is about. None stands for each measure's reported one."""
    keys = [number.key for each in offered for number in each]
    for name in axis, "score":
        if (getattr(said, name) or (name == axis and is_swept)) and not any(
            getattr(key, name) for key in keys
        ):
            raise InputError(f"{name} does not apply to this measure's {said.metric} in this run. Remove it.")
    given = getattr(said, axis)
    if given == ("every",) or (is_swept and not given):
        given = {getattr(key, axis) for key in keys} - {None}
    return sorted(given, key=_place) or [None]


def _number(plan: Plan, offered: list[Number], **wanted: Any) -> Number:
    """A model has no k and no score, so it is the same at each."""
    for name, value in wanted.items():
        has = dict.fromkeys(getattr(number.key, name) for number in offered)
        if value is not None and None not in has:
            if value not in has:
                raise InputError(
                    f"{offered[0].label} is not run at {name} = {value}, only at {', '.join(map(str, has))}. "
                    "Change the claim, or add that value to the config."
                )
            offered = [number for number in offered if getattr(number.key, name) == value]
    return reported(plan, offered)


def _text(claim: Claim) -> str:
    """Names the settings that the claim is judged at, written or not."""
    said, metric, judged = claim.said, metric_name(claim.said.metric), claim.numbers
    if said.new:
        return f"Rivals that {said.measure[0]} beats in {metric} on new {said.new}"
    labels = {number.label for number in judged}
    ks = {label: _setting([it for it in judged if it.label == label], "k") for label in labels}
    ks_differ = len({*ks.values()} - {""}) > 1
    own, rivals, order = (
        ", ".join(name + f" ({ks[name]})" * bool(ks_differ and ks[name]) for name in names)
        for names in (said.measure, [name for name in said.beats if name not in said.measure], said.order)
    )
    best = f"best {metric} over {' and '.join(said.best_over)}" if said.best_over else metric
    if axis := said.falls_with or said.rises_with:
        start = f"The {metric} of {own} {'falls' if said.falls_with else 'rises'} as {_AXES[axis]} grows,"
    elif order:
        start = f"From best to worst in {best}: {order},"
    else:
        better = "higher" if METRICS[said.metric].higher_is_better else "lower"
        start = f"The {best} of {own}" + f" is {better} than that of {rivals}" * bool(rivals)
    where = " and ".join(filter(None, [_setting(judged, "k") * (not ks_differ), _setting(judged, "n")]))
    text = f"{start} at {where}" if where else start.rstrip(",")
    scores = " or ".join(sorted({key.score for _, key in judged if key.score}))
    return text + f", ranked by {scores}" * bool(scores) + ", in percent" * (claim.kind == "gap")


def _setting(among: list[Number], axis: str) -> str:
    sizes = sorted({getattr(key, axis) for _, key in among} - {None}, key=_place)
    return f"{_AXES[axis]} = {', '.join(map(str, sizes))}" * bool(sizes)


def _place(size: int | str | None) -> float:
    """`all` comes after every number."""
    return size if isinstance(size, int) else inf
