"""The baseline for predicted ratings."""

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.models.predictions import fallbacks


class Bias:
    """The overall mean, plus the user's bias, plus the item's."""

    name = "bias"

    def fit(self, train: Training) -> None:
        self._train = train

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return fallbacks(self._train, "bias", users, items)
