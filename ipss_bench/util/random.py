"""Seeded choices. They use a generator's raw bits, the one stream that NumPy promises never to change."""

import numpy as np


def draws(count: int, seed: int) -> np.ndarray:
    return np.random.PCG64(seed).random_raw(count)


def shuffled(count: int, seed: int) -> np.ndarray:
    return np.argsort(draws(count, seed), kind="stable")


def sample(values: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    """At most `size` of the values, in their own order."""
    if size is None or size >= len(values):
        return values
    return values[np.sort(shuffled(len(values), seed)[:size])]
