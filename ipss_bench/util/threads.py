"""Spreads compiled kernels over threads.

Plain threads leave room for progress bars and Ctrl-C, which numba's own do not.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import pairwise
from threading import get_ident
from typing import TypeVar

import numpy as np

from ipss_bench.util.pool import Pool, completed
from ipss_bench.util.progress import Step
from ipss_bench.util.resources import available_cores

Value = TypeVar("Value")

# Cost is counted in inner-loop steps of about a nanosecond. A smaller part costs more to hand over
# than to do.
_LEAST_PART_COST = 250_000
_PARTS_PER_THREAD = 4
_SHORT_COST = 200_000_000  # shorter work needs no progress, and cannot keep Ctrl-C waiting


def ahead(values: Iterator[Value]) -> Iterator[Value]:
    """Yield the values, making each in another thread while the one before it is in use.

    None of them may be None, which marks the end.
    """
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(values, None))
        while (value := coming.result()) is not None:
            coming = pool.submit(lambda: next(values, None))
            yield value


class Threads:
    """The threads that a run or a model may use: `jobs` of them, or by default one for each core.

    Pickling keeps only `jobs`, so on another machine the default follows that machine's cores.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or available_cores()
        self._asked = jobs
        self._pool = Pool(self.jobs)
        self._process = os.getpid()
        self._callers: set[int] = set()
        self._stopped = False

    def __reduce__(self) -> tuple[type, tuple[int | None]]:
        return Threads, (self._asked,)

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Within the block, count the calling thread as one that keeps a core busy."""
        self._callers.add(get_ident())
        try:
            yield
        finally:
            self._callers.remove(get_ident())

    def spread(self, work: Callable[[slice], object], costs: np.ndarray) -> None:
        """Call `work` on slices of the rows, which the threads share out by cost, and wait.

        `costs` has a number for each row, in steps of about a nanosecond.
        """
        total = int(costs.sum()) if len(costs) > 1 else 0  # one row, such as one user, is common
        count = min(total // _LEAST_PART_COST, self.jobs * _PARTS_PER_THREAD, len(costs))
        # Callers that fill the cores do best alone, since each keeps its data in its own cache.
        cores_are_full = len(self._callers) >= self.jobs
        is_forked = os.getpid() != self._process  # a fork does not inherit the pool's threads
        if count <= 1 or cores_are_full or is_forked:
            self._do(work, slice(0, len(costs)))
            return
        shares_left = 1 - np.arange(1, count) / count
        if count == self.jobs * _PARTS_PER_THREAD:
            shares_left **= 2  # the last parts are then small, so no thread waits long for another
        cuts = np.searchsorted(np.cumsum(costs), total * (1 - shares_left))
        edges = sorted({0, *cuts.tolist(), len(costs)})
        parts = [slice(start, stop) for start, stop in pairwise(edges)]
        if total < _SHORT_COST:
            self._do_with_helpers(work, parts)
            return
        futures = [self._pool.submit(self._do, work, part) for part in parts]
        with Step("computing", len(parts)) as step:
            for _ in completed(futures):
                step.advance()

    def stop(self) -> None:
        """Drop the parts that have not begun, so that each `spread` raises CancelledError."""
        self._stopped = True

    def _do_with_helpers(self, work: Callable[[slice], object], parts: list[slice]) -> None:
        """Do parts in the calling thread, while one thread fewer than `jobs` takes the others.

        If the caller only waited, the system would often start two of the threads on one core, and
        short work would end before it moved one.
        """
        remaining = iter(parts)

        def take_parts() -> None:
            for part in remaining:
                self._do(work, part)

        helpers = [self._pool.submit(take_parts) for _ in range(min(self.jobs, len(parts)) - 1)]
        try:
            take_parts()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()

    def _do(self, work: Callable[[slice], object], part: slice) -> None:
        if self._stopped:
            raise CancelledError
        work(part)
