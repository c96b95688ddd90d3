"""One metric's fold means by measure and size, as a panel of the paper shows them, with their uncertainty."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from ipss_bench.evaluation.settings import STEPS_OF_FIVE, Key
from ipss_bench.evaluation.significance import LEVEL, Estimates, infer_from_squares
from ipss_bench.studies.claims.claims import ERRORS, MEASURES, Best, Leads

_PLACES = {point: place for place, point in enumerate(product(MEASURES, STEPS_OF_FIVE))}
_LIST_K = 10


class Finding(NamedTuple):
    value: float
    low: float
    high: float


def curve_keys(metric: str, score: str | None = "prediction") -> list[Key]:
    return [
        Key(metric, size) if metric in ERRORS else Key(metric, _LIST_K, size, score) for size in STEPS_OF_FIVE
    ]


class Curves(NamedTuple):
    """Without `products`, the means count as exact and every interval is a point."""

    metric: str
    values: np.ndarray  # by MEASURES, then size
    products: np.ndarray | None = None  # of each two values' influences, summed over users
    clusters: int = 0

    @classmethod
    def of(cls, metric: str, estimates: Mapping[str, Estimates]) -> "Curves":
        each = [estimates[measure] for measure in MEASURES]
        columns = [each[0].keys.index(key) for key in curve_keys(metric)]
        values = np.concatenate([own.values[columns] for own in each])
        influence = np.vstack([own.influence[columns] for own in each], dtype=np.float64)
        # Not BLAS, whose threads take longer to wake than these products take to compute.
        products = np.einsum("au,bu->ab", influence, influence)
        return cls(metric, values, products, each[0].clusters[columns[0]])

    def level(self, subject: Best) -> Finding:
        place = self._place(subject)
        return self._least(self.values[[place]], self._unit([place]))

    def gap(self, leader: Best, other: Best) -> Finding:
        """By what percentage of the other's value the leader is better."""
        places = [self._place(leader), self._place(other)]
        (first, second), scale = self.values[places], 100 * self._sign
        slopes = np.array([[1 / second, -first / second**2]]) @ self._unit(places)
        return self._least(np.array([scale * (first / second - 1)]), scale * slopes)

    def least_lead(self, leads: Leads) -> Finding:
        """The smallest amount by which a leader is better: positive only if all of them are."""
        first, second = np.array([[self._place(best) for best in pair] for pair in leads]).T
        differences = self._sign * (self.values[first] - self.values[second])
        return self._least(differences, self._unit(first) - self._unit(second))

    @property
    def _sign(self) -> int:
        return -1 if self.metric in ERRORS else 1

    def _place(self, best: Best) -> int:
        return max((_PLACES[point] for point in product(*best)), key=lambda at: self._sign * self.values[at])

    def _unit(self, places: np.ndarray | list[int]) -> np.ndarray:
        return np.eye(len(self.values))[places]

    def _least(self, values: np.ndarray, slopes: np.ndarray) -> Finding:
        """The least of several contrasts. Any of them can undercut the upper end, so that is corrected."""
        if self.products is None:
            return Finding(*[values.min()] * 3)
        squares = (np.einsum("ca,ab->cb", slopes, self.products) * slopes).sum(axis=1).clip(min=0)
        low = infer_from_squares(values, squares, np.array(self.clusters)).low
        high = infer_from_squares(
            values, squares, np.array(self.clusters), 1 - (1 - LEVEL) / len(values)
        ).high
        return Finding(values.min(), low.min(), high.min())
