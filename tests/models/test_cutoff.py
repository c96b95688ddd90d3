"""The sort behind the dense kernel's cutoffs, against NumPy's."""

import numpy as np
import pytest

from ipss_bench.jit.kernels import kernel
from ipss_bench.jit.simd import LANES, STRIPS
from ipss_bench.models.knn.cutoff import MOST_SORTED, find_highest


@kernel
def sort(priority, items, k, highest):
    for strip in range(STRIPS):
        find_highest(priority, 0, strip, items, k, items, highest)


@pytest.mark.parametrize("kind", [np.uint16, np.uint32])
@pytest.mark.parametrize("listed_share", [0.05, 0.5, 1])
def test_each_lane_is_left_with_its_k_highest_in_order(kind, listed_share):
    random = np.random.default_rng(0)
    distinct = np.linspace(1, np.iinfo(kind).max, 200).astype(kind)
    priority = random.permuted(np.tile(distinct[:, None], LANES), axis=0)
    priority[random.random(priority.shape) > listed_share] = 0
    priority[:, 0].sort()  # so that every new item is the highest so far
    priority[::-1, 1].sort()
    highest = np.ones((MOST_SORTED, LANES), kind)
    for k in range(1, MOST_SORTED + 1):
        for count in k + 1, k + 2, k + 3, k + 4, 200:
            sort(priority, np.arange(count, dtype=np.uint32), k, highest)
            np.testing.assert_array_equal(highest[:k], np.sort(priority[:count], axis=0)[::-1][:k])
