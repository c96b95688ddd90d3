"""Tells when float64 holds a sum of similarity × amount exactly.

Every kernel must give the same score to the last digit, so they add in order of item. Where no
partial sum is rounded, the order cannot matter, and a kernel may take a quicker one.
"""

from typing import Any

import numpy as np

from ipss_bench.jit.kernels import helper, kernel

_STEPS_PER_UNIT = 2  # so that half stars are whole steps
_SPARE_RANGE = 2.0 ** (53 - 24 - 1)  # what float64's precision leaves over float32's


@kernel
def greatest_in_steps(amounts: np.ndarray) -> float:
    """Return the greatest size of an amount or of 1 in steps, or infinity if one is not whole."""
    greatest = float(_STEPS_PER_UNIT)
    for amount in amounts:
        steps = abs(amount) * _STEPS_PER_UNIT
        if steps != np.floor(steps):
            return np.inf
        greatest = max(greatest, steps)
    return greatest


@helper
def least_exact(strongest: Any, terms: Any, greatest_steps: float) -> Any:
    """Return how weak a similarity may be in an exact sum of so many terms, beside `strongest`."""
    return strongest * terms * greatest_steps / _SPARE_RANGE
