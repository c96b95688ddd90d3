"""Fold means of one metric with their uncertainty, and the contrasts that claims make of them."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from ipss_bench.evaluation.fold_result import FoldResult, fold_means
from ipss_bench.evaluation.protocol import Key
from ipss_bench.evaluation.significance import CONFIDENCE, Estimates, infer_from_squares
from ipss_bench.experiments.claims.claim import Lead
from ipss_bench.experiments.claims.selection import BestOf
from ipss_bench.experiments.numbers import Number
from ipss_bench.metrics import METRICS


class Measured(NamedTuple):
    """Our figure for a claim, with the ends of its confidence interval."""

    value: float
    low: float
    high: float


def earned_means(folds: Sequence[FoldResult]) -> dict[Key, float]:
    """Return one method's means over the folds, with NaN for errors that are not its own.

    Where it predicted no test rating at all, its MAE and RMSE would be the fallback's.
    """
    means = fold_means(folds)
    earned = {}
    for key, mean in means.items():
        is_error = key.metric in ("mae", "rmse")
        if is_error and means.get(key._replace(metric="coverage")) == 0:
            earned[key] = nan
        else:
            earned[key] = mean
    return earned


class Means:
    """Some numbers' means in one metric, from which a level, a gap or a lead is measured.

    `covariance` has a row and a column for each number, and comes from `clusters` users. Without
    it the means count as exact, and every interval is a point.
    """

    def __init__(
        self,
        values: Mapping[Number, float],
        covariance: np.ndarray | None = None,
        clusters: int = 0,
    ) -> None:
        self._places = {number: place for place, number in enumerate(values)}
        self._values = np.array(list(values.values()))
        self._covariance = covariance
        self._clusters = np.array(clusters)
        metric = METRICS[next(iter(values)).key.metric]
        self._sign = 1 if metric.higher_is_better else -1  # makes the better value the greater

    @classmethod
    def with_intervals(
        cls, values: Mapping[Number, float], estimates: Mapping[str, Estimates]
    ) -> "Means":
        """Return the means with their covariance by user. `estimates` holds each label's."""
        influences = []
        clusters = []
        for label, key in values:
            own = estimates[label]
            row = own.keys.index(key)
            influences.append(own.influence[row])
            clusters.append(own.clusters[row])
        users = min(len(influence) for influence in influences)
        matrix = np.array([influence[:users] for influence in influences], np.float64)
        # Not BLAS, whose threads take longer to wake than these products take to compute.
        covariance = np.einsum("au,bu->ab", matrix, matrix)
        return cls(values, covariance, min(clusters))

    @property
    def has_intervals(self) -> bool:
        """Return whether the means have an uncertainty."""
        return self._covariance is not None

    def level(self, subject: BestOf) -> Measured:
        """Return the mean of the best of these numbers."""
        places = [self._best_place(subject)]
        return self._least(self._values[places], self._one_hot(places))

    @np.errstate(invalid="ignore", divide="ignore")
    def gap(self, lead: Lead) -> Measured:
        """Return by what percentage of the other's value the leader is better."""
        places = [self._best_place(lead.better), self._best_place(lead.worse)]
        leader, other = self._values[places]
        to_percent = 100 * self._sign
        gap = to_percent * (leader / other - 1)
        ratio_slopes = np.array([[1 / other, -leader / other**2]]) @ self._one_hot(places)
        return self._least(np.array([gap]), to_percent * ratio_slopes)

    def least_lead(self, leads: Sequence[Lead]) -> Measured:
        """Return the smallest amount by which a leader is better, so positive only if all are."""
        leaders = [self._best_place(lead.better) for lead in leads]
        others = [self._best_place(lead.worse) for lead in leads]
        differences = np.array([self.margin(lead) for lead in leads])
        return self._least(differences, self._one_hot(leaders) - self._one_hot(others))

    def margin(self, lead: Lead) -> float:
        """Return the amount by which the leader is better, without an interval."""
        leader = self._values[self._best_place(lead.better)]
        other = self._values[self._best_place(lead.worse)]
        return self._sign * (leader - other)

    def label_of(self, numbers: BestOf) -> str:
        """Return whose number is the best of these."""
        return list(self._places)[self._best_place(numbers)].label

    def _best_place(self, numbers: BestOf) -> int:
        """Return the place of the best of these numbers. NaN is the worst."""
        places = [self._places[number] for number in numbers]
        return max(places, key=lambda place: np.fmax(self._sign * self._values[place], -np.inf))

    def _one_hot(self, places: list[int]) -> np.ndarray:
        """Return a row for each place, which is 1 at that place and 0 at every other."""
        return np.equal.outer(places, np.arange(len(self._values))).astype(float)

    def _least(self, contrasts: np.ndarray, slopes: np.ndarray) -> Measured:
        """Return the least of some contrasts, which are functions of the means.

        Each has a row of `slopes`, its derivatives by the means, which give it a variance.
        """
        least = contrasts.min()
        if self._covariance is None:
            return Measured(value=least, low=least, high=least)
        weighted = np.einsum("ca,ab->cb", slopes, self._covariance)
        variances = (weighted * slopes).sum(axis=1).clip(min=0)
        lows = infer_from_squares(contrasts, variances, self._clusters).low
        # Any one contrast can pull the upper end down, so that end has Bonferroni's correction.
        confidence = 1 - (1 - CONFIDENCE) / len(contrasts)
        highs = infer_from_squares(contrasts, variances, self._clusters, confidence).high
        return Measured(value=least, low=lows.min(), high=highs.min())
