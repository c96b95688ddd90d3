"""Computes cells on this machine."""

import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from ipss_bench.data.splits import Splitter
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.execution.memory import cells_at_once
from ipss_bench.execution.tasks import Cell
from ipss_bench.util.threads import Threads

Finished = Generator[tuple[str, list[FoldResult]], None, None]


class Bench:
    """Holds one fold at a time, for the cells that share it."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter, self._lock = splitter, threading.Lock()
        self._folds: dict[int, Fold] = {}

    def __reduce__(self) -> tuple[type, tuple[Splitter]]:
        return Bench, (self._splitter,)

    def compute(self, cell: Cell, threads: Threads) -> list[FoldResult]:
        with self._lock:
            if cell.fold not in self._folds:
                self._folds.clear()
                self._folds[cell.fold] = Fold(*self._splitter.parts(cell.fold))
            fold = self._folds[cell.fold]
        with threads.occupied():
            return cell.work(fold, threads)


def compute_here(splitter: Splitter, cells: Mapping[str, Cell], jobs: int | None) -> Finished:
    """Several cells feed the same threads, so that none idles while one cell is between two steps."""
    bench, threads = Bench(splitter), Threads(jobs)
    feeders = ThreadPoolExecutor(cells_at_once(splitter.ratings, threads.jobs))
    try:
        futures = {feeders.submit(bench.compute, cell, threads): name for name, cell in cells.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        threads.stop()
        feeders.shutdown(cancel_futures=True)
