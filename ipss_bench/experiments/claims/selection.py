"""Finds, among the numbers that a run will give, those that a written claim speaks of."""

from collections.abc import Iterable, Sequence
from itertools import product
from math import inf
from typing import Any

from ipss_bench.config.plan import Plan
from ipss_bench.errors import InputError, nearest
from ipss_bench.experiments.claims.forms import Statement
from ipss_bench.experiments.numbers import Number, numbers, reported_number
from ipss_bench.metrics import METRICS

BestOf = tuple[Number, ...]  # stands for whichever of these numbers turns out to be the best


def in_order(sizes: Iterable[Any]) -> list[Any]:
    """Return the distinct values of k or N in rising order, with words such as `all` last."""

    def place(size: Any) -> tuple[float, str]:
        if isinstance(size, int):
            return size, ""
        return inf, size

    return sorted(set(sizes), key=place)


class Selection:
    """The numbers that a run offers to one written claim.

    It raises InputError for a measure, metric, k, N or score that the run lacks.
    """

    def __init__(self, said: Statement, plan: Plan) -> None:
        self._said = said
        self._plan = plan
        labels = (*said.order, *said.ranking, *said.measure, *said.beats)
        self._offered = {label: self._numbers_of(label) for label in labels}
        self._found: dict[tuple, Number] = {}  # an ordering asks for each many times
        for key in ("k", "n", "score"):
            is_mentioned = bool(getattr(said, key)) or self._takes_together(key)
            if is_mentioned and not self._offered_values(key, labels):
                raise InputError(
                    f"{key} does not apply to this measure's {said.metric} in this run. Remove it."
                )

    def groups(self, values: Sequence[Any], axis: str) -> list[Sequence[Any]]:
        """Return the labels or sizes in the groups that are judged one after another.

        Each value is a group, unless the claim takes their best or follows their trend.
        """
        if self._takes_together(axis):
            return [values]
        return [[value] for value in values]

    def sizes(self) -> list[tuple[Sequence[Any], Sequence[Any]]]:
        """Return each pair of a group of k and a group of N at which the claim must hold."""
        k_groups = self.groups(self._claimed_sizes("k", self._offered), "k")
        n_groups = self.groups(self._claimed_sizes("n", self._offered), "n")
        return list(product(k_groups, n_groups))

    def best_of(self, labels: Sequence[str], ks: Sequence[Any], ns: Sequence[Any]) -> BestOf:
        """Return the numbers of these methods at these sizes."""
        found = []
        for label in labels:
            # Where the claim lists no k, each measure brings its own.
            own_ks = ks if self._said.k else self._claimed_sizes("k", [label])
            for k, n in product(own_ks, ns):
                if (label, k, n) not in self._found:
                    number = self._number(label, k=k, n=n, score=self._said.score)
                    self._found[label, k, n] = number
                found.append(self._found[label, k, n])
        return tuple(found)

    def _takes_together(self, axis: str) -> bool:
        """Return whether the claim is about the best value along this axis, or about its trend."""
        return axis == self._said.trend or axis in self._said.best_over

    def _offered_values(self, key: str, labels: Iterable[str]) -> list[Any]:
        """Return every k, N or score at which any of these methods has the claim's metric."""
        values = set()
        for label in labels:
            values |= {getattr(number.key, key) for number in self._offered[label]}
        return in_order(values - {None})

    def _claimed_sizes(self, axis: str, labels: Iterable[str]) -> list[Any]:
        """Return the values of k or N that the claim means. None is each method's reported one."""
        given = getattr(self._said, axis)
        means_all = given == ("every",) if given else self._takes_together(axis)
        sizes = self._offered_values(axis, labels) if means_all else in_order(given)
        if not sizes:
            return [None]
        return sizes

    def _numbers_of(self, label: str) -> list[Number]:
        """Return a method's numbers in the claim's metric, and refuse a method that has none."""
        plan = self._plan
        metric = self._said.metric
        labels = [*plan.labels, *plan.baselines]
        if label not in labels:
            raise InputError(
                f"the config has no measure labelled '{label}'. {nearest(label, labels)}"
            )
        found = numbers(plan, label, metric)
        if not found:
            others = [name for name in METRICS if numbers(plan, label, name)]
            raise InputError(
                f"the run gives no {metric} for {label}, only {', '.join(others) or 'nothing'}."
            )
        return found

    def _number(self, label: str, **wanted: Any) -> Number:
        """Return a method's number at the wanted k, N and score, or the reported one for None."""
        offered = self._offered[label]
        for key, value in wanted.items():
            if value is None:
                continue
            available = self._offered_values(key, [label])
            if not available:  # a model has no k or score, so any will do
                continue
            if value not in available:
                listed = ", ".join(map(str, available))
                raise InputError(
                    f"{label} is not run at {key} = {value}, only at {listed}. "
                    "Change the claim, or add that value to the config."
                )
            offered = [number for number in offered if getattr(number.key, key) == value]
        return reported_number(self._plan, offered)
