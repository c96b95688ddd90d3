"""Computes tasks on this machine."""

import threading
from collections.abc import Generator, Mapping
from contextlib import closing

from ipss_bench.data.splits import Splitter
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.execution.memory import tasks_at_once
from ipss_bench.execution.tasks import Task
from ipss_bench.util.pool import Pool, completed
from ipss_bench.util.threads import Threads

Finished = Generator[tuple[str, list[FoldResult]], None, None]


class FoldCache:
    """Holds one fold at a time, for the tasks that share it."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter, self._lock = splitter, threading.Lock()
        self._folds: dict[int, Fold] = {}

    def __reduce__(self) -> tuple[type, tuple[Splitter]]:
        return FoldCache, (self._splitter,)

    def compute(self, task: Task, threads: Threads) -> list[FoldResult]:
        with self._lock:
            if task.fold not in self._folds:
                self._folds.clear()
                self._folds[task.fold] = Fold(*self._splitter.parts(task.fold))
            fold = self._folds[task.fold]
        with threads.occupied():
            return task.work(fold, threads)


def compute_here(splitter: Splitter, tasks: Mapping[str, Task], jobs: int | None) -> Finished:
    """Several tasks feed the same threads, so that none idles while one task is between two steps."""
    folds, threads = FoldCache(splitter), Threads(jobs)
    feeders = Pool(tasks_at_once(splitter.ratings, threads.jobs))
    names = {feeders.submit(folds.compute, task, threads): name for name, task in tasks.items()}
    with closing(completed(names, threads.stop)) as finished:
        yield from ((names[future], future.result()) for future in finished)
