"""Spreads kernels over threads. Plain threads leave room for progress bars and Ctrl-C; numba's own do not."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

# Cost is counted in inner-loop steps of about a nanosecond. Smaller tasks cost more to hand over than to do.
_LEAST_TASK_COST = 1_000_000
_TASKS_PER_THREAD = 4


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or available_cores()
        self._pool, self._process = ThreadPoolExecutor(self.jobs), os.getpid()

    def spread(self, work: Callable[[slice], object], costs: np.ndarray) -> None:
        """Calls `work` on slices that cover `costs` in about equal shares."""
        total = int(costs.sum())
        tasks = min(total // _LEAST_TASK_COST, self.jobs * _TASKS_PER_THREAD, len(costs))
        if tasks <= 1 or os.getpid() != self._process:  # a forked child has none of the threads
            work(slice(0, len(costs)))
            return
        cuts = np.searchsorted(np.cumsum(costs), np.arange(1, tasks) * (total / tasks))
        edges = sorted({0, *cuts.tolist(), len(costs)})
        list(self._pool.map(work, [slice(*edge) for edge in pairwise(edges)]))

    def stop(self) -> None:
        """Drops the waiting tasks, which makes every `spread` under way raise."""
        self._pool.shutdown(wait=False, cancel_futures=True)
