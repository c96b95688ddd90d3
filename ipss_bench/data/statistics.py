"""What is known of each user, or of each item, from the training ratings."""

from functools import cached_property

import numpy as np

from ipss_bench.data.bias import BiasModel
from ipss_bench.jit.kernels import kernel

NOISE = 1e-12  # a ratio below this differs from zero only by rounding


class Statistics:
    """An array for each statistic, by position, as `.count` or `["count"]`. Each is computed when first read.

    `side` is 0 for the bias model's users and 1 for its items.
    """

    def __init__(self, model: BiasModel, side: int) -> None:
        self._model, self._side = model, side
        self._keys, self._size = model.positions[side], model.shape[side]

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    def unread(self) -> "Statistics":
        """The same statistics in arrays of their own."""
        return Statistics(self._model, self._side)

    @cached_property
    def count(self) -> np.ndarray:
        return np.bincount(self._keys, minlength=self._size)

    @cached_property
    def mean(self) -> np.ndarray:
        """The overall mean where there is no rating."""
        return np.where(self.count > 0, self._moments[0], self._model.mean)

    @cached_property
    def std(self) -> np.ndarray:
        mean, variance = self._moments
        return np.sqrt(np.where(variance < NOISE * (variance + mean**2), 0, variance))

    @cached_property
    def norm(self) -> np.ndarray:
        return np.sqrt(self.count) * np.hypot(self.mean, self.std)

    @cached_property
    def bias(self) -> np.ndarray:
        return self._model.biases[self._side].copy()

    @cached_property
    def residual_norm(self) -> np.ndarray:
        return np.sqrt(np.bincount(self._keys, self._model.residuals() ** 2, self._size))

    @cached_property
    def _moments(self) -> np.ndarray:
        moments = np.zeros((2, self._size))
        _add_moments(self._keys, self._model.value, self.count, *moments)
        return moments


@kernel
def _add_moments(
    keys: np.ndarray, value: np.ndarray, count: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> None:
    for place in range(len(keys)):
        mean[keys[place]] += value[place]
    for key in range(len(count)):
        mean[key] /= count[key]
    for place in range(len(keys)):
        key = keys[place]
        variance[key] += (value[place] - mean[key]) * (value[place] - mean[key]) / count[key]
