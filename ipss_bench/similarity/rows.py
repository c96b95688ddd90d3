"""To be deleted once kNN calls `make_source`."""

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.similarity.sources import BLOCK_ENTRIES, MIRROR_ENTRIES, Block
from ipss_bench.similarity.sources import make_source as Rows

__all__ = ["BLOCK_ENTRIES", "MIRROR_ENTRIES", "Block", "Rows", "row_capacity"]


def row_capacity(training: Training) -> np.ndarray:
    return np.minimum(training.corating_counts, training.item_count)
