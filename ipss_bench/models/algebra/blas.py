"""How many threads BLAS uses. Its limit belongs to the whole process, so tasks that change it take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, for the controller to find)
from threadpoolctl import ThreadpoolController

from ipss_bench.util.threads import Threads

# BLAS's threads spin while they wait, which on a busy machine makes small products many times slower.
_LEAST_PARALLEL_STEPS = 1e9
_LOCK = RLock()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads(threads: Threads, steps: float) -> Iterator[None]:
    """For work of about this many multiplications: the job's cores if they are worth waking, else one."""
    count = threads.jobs if steps >= _LEAST_PARALLEL_STEPS else 1
    if count == 1 and all(library.num_threads == 1 for library in _libraries().lib_controllers):
        yield
    else:
        with _LOCK, _libraries().limit(limits=count):
            yield


def product(left: np.ndarray, right: np.ndarray, threads: Threads) -> np.ndarray:
    """`left @ right`."""
    with blas_threads(threads, left.size * right.shape[1]):
        return left @ right
