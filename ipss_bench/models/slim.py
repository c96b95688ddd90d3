"""SLIM (Ning and Karypis, 2011): sparse, non-negative weights from an elastic net for each item."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from ipss_bench.data.training import Training
from ipss_bench.jit.simd import LANES
from ipss_bench.models.algebra.elastic_net import ElasticNet
from ipss_bench.models.algebra.products import sparse_times_sparse, without_empty
from ipss_bench.models.linear import Linear
from ipss_bench.util.ranges import Range

PenaltyOrZero = Annotated[float, Field(ge=0, le=1e9)]


@dataclass(eq=False, kw_only=True)
class Slim(Linear):
    """SLIM as published, in which every rating is worth 1."""

    l1: PenaltyOrZero = 0.1  # two items get a weight only if they share more raters than this
    l2: PenaltyOrZero = 100
    top_k: Annotated[int, Field(gt=0, le=10**9)] = 1000  # the most weights in predicting one item
    iterations: Annotated[int, Field(gt=0, le=10**6)] = 100
    tolerance: Annotated[float, Field(ge=1e-9, le=1)] = 1e-4

    name = "slim"
    alternative = "Lower its top_k, or use dlae."
    search = {
        "l2": (3, 10, 30, 100, 300, 1000, 3000),
        "l1": (0, 0.1, 0.5, 1, 3, 10),
    }
    ranges = {"l2": Range(1, 10_000, log=True), "l1": Range(0.01, 30, log=True)}
    # Item j is predicted from `predictors[start[j]:start[j + 1]]`, with those `weights`.
    _axes = {"weights": ("weights",)}

    def memory(self, users: int, items: int, ratings: int) -> float:
        """Return the bytes that a fit needs on data of this size."""
        descents = self.threads.jobs * LANES * (4.0 * users + 50 * items)
        weights = 24.0 * self._most_weights(users, items, ratings)
        sparse_copies = 60 * ratings
        return weights + descents + sparse_copies

    @staticmethod
    def cost(users: int, items: int, ratings: int) -> float:
        """Return the rough seconds that a fit takes on data of this size."""
        groups = 1 + items / LANES  # of items whose regressions are solved side by side
        seconds_per_group = 3e-8 * ratings + 2e-7 * items + 6e-8 * users
        return groups * seconds_per_group

    def score_cost(self, users: int, items: int, ratings: int) -> float:
        """Return the rough seconds that one user's scores take on data of this size."""
        weights_read = min(self.top_k, items) * ratings / users  # for a history of mean length
        return 1e-9 * items + 2e-10 * weights_read  # most items have far fewer than top_k

    def restore(self, train: Training, arrays: dict[str, np.ndarray]) -> None:
        """Take up the weights of an earlier fit, with the positions that make them a matrix."""
        super().restore(train, arrays)
        weight_count = len(arrays["weights"])
        if not _are_positions(arrays.get("predictors"), weight_count, train.item_count - 1):
            raise self._damaged("predictors")
        if not _are_positions(arrays.get("start"), train.item_count + 1, weight_count):
            raise self._damaged("start")
        start = arrays["start"]
        if start[0] != 0 or start[-1] != weight_count or (np.diff(start) < 0).any():
            raise self._damaged("start")
        self._arrays |= {"predictors": arrays["predictors"], "start": start}

    def _most_weights(self, users: int, items: int, ratings: int) -> float:
        """Return a rough upper limit on the weights, each of which needs a shared rater."""
        # Unequal activity multiplies the pairs that equally active users would give.
        shared_pairs = 10 * ratings**2 / users
        return min(items * min(self.top_k, items), shared_pairs)

    def _values(self, profiles: csr_array) -> float:
        return 1

    def _prepare(self, train: Training) -> None:
        super()._prepare(train)
        self._by_predictor: csr_array | None = None  # made when first needed

    def _learn(self, cache: dict) -> dict[str, np.ndarray]:
        """Return the three arrays of a sparse matrix with a row of weights for each item."""
        elastic_net = ElasticNet(
            l1=self.l1,
            l2=self.l2,
            top_k=self.top_k,
            tolerance=self.tolerance,
            passes=self.iterations,
        )
        among_rated = elastic_net.solve(without_empty(self._profiles).T.tocsr(), self.threads)
        rated = np.flatnonzero(self._is_rated).astype(np.int32)
        start = np.zeros(self._train.item_count + 1, np.int32)
        start[rated + 1] = np.diff(among_rated.indptr)
        return {
            "weights": among_rated.data,
            "predictors": rated[among_rated.indices],
            "start": np.cumsum(start, dtype=np.int32),
        }

    def _by_predicted(self) -> csr_array:
        """Return the transpose of the matrix of weights."""
        parts = self._arrays["weights"], self._arrays["predictors"], self._arrays["start"]
        return csr_array(parts, shape=(self._train.item_count, self._train.item_count))

    def _product(self, profiles: csr_array, transposed: bool = False) -> np.ndarray:
        if transposed:
            return sparse_times_sparse(profiles, self._by_predicted(), self.threads)
        if self._by_predictor is None:
            self._by_predictor = self._by_predicted().T.tocsr()
        return sparse_times_sparse(profiles, self._by_predictor, self.threads)

    def _weight_scale(self) -> float:
        return 0  # a missing weight is exactly zero, and the others cannot cancel


def _are_positions(array: np.ndarray | None, length: int, highest: int) -> bool:
    """Return whether an array holds this many 32-bit integers from 0 to `highest`."""
    if array is None or array.dtype != np.int32 or array.shape != (length,):
        return False
    return bool(((array >= 0) & (array <= highest)).all())
